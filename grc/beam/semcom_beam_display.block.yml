id: semcom_beam_display
label: Beam Display
category: '[Semcom]/Beam'
flags: [python, need_qt_gui]

parameters:
-   id: model
    label: Model
    dtype: string
    default: street
-   id: dataset
    label: Dataset
    dtype: string
-   id: truth
    label: Truth
    dtype: bool
    default: 'False'
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
-   id: sequence
    label: Sequence
    dtype: int
    default: '0'
    hide: part
-   id: rival_probes
    label: Rival's Probes
    dtype: real
    default: '3'
    hide: part
-   id: gui_hint
    label: GUI Hint
    dtype: gui_hint
    hide: part

inputs:
-   domain: stream
    dtype: byte
    label: frames
-   domain: message
    id: positions
    optional: true
-   domain: message
    id: masks
    optional: true
-   domain: message
    id: predictions
    optional: true
-   domain: message
    id: log
    optional: true

outputs:
-   domain: message
    id: user
    optional: true

templates:
    imports: from gnuradio import semcom
    make: |-
        semcom.beam_display(
            model=${model},
            dataset=${dataset},
            truth=${truth},
            sequence=${sequence},
            rival_probes=${rival_probes},
        )
        self._${id}_win = self.${id}.widget()
        ${gui_hint() % ('self._%s_win' % id)}

documentation: |-
    Shows the cameras, their masks, the predicted beams, the chance of blockage, the array's pattern and the
    power, for the user that the controller serves. That user is framed in the pictures.

    Input
        frames, positions: from a Scene Source.
        masks: from a Segmenter.
        predictions: from a Beam Predictor, or one for each station.
        log: from a Beam Controller or a Handover Controller.

    Output
        user: the one that was picked in the window, for a Beam Controller and a Scene Sounder. While it
            is out of view, the latest to arrive.

    Parameters
        Model: gives the array and its codebook.
        Dataset: gives the street's outline and its stations, and whether the window says "Simulated". May be empty.
        Truth: for an array that is simulated on the dataset, also show its vehicles and the rate, net of
            probes, beside the best beam's and that of a tracker with no camera.
        Sequence: which of the dataset's, from 0.
        Rival's Probes: that tracker's budget a slot. Give it the controller's.
        GUI Hint: its place in the window.

file_format: 1
