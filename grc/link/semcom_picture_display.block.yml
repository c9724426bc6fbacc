id: semcom_picture_display
label: Picture Display
category: '[Semcom]/Link'
flags: [python, need_qt_gui]

parameters:
-   id: model
    label: Model
    dtype: string
    default: picture
-   id: titles
    label: Titles
    dtype: raw
    default: '["Sent", "Received"]'
-   id: scored
    label: First Is Sent
    dtype: bool
    default: 'True'
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
-   id: side
    label: Side (pixels)
    dtype: int
    default: '384'
    hide: part
-   id: vlen
    label: Vector Length
    dtype: int
    default: '0'
    hide: part
-   id: gui_hint
    label: GUI Hint
    dtype: gui_hint
    hide: part

inputs:
-   domain: stream
    dtype: float
    vlen: ${ vlen or semcom._vector_length(model, True) }
    multiplicity: ${ len(titles) }

asserts:
- ${ 1 <= len(titles) <= 6 }
- ${ 64 <= side <= 2048 }

templates:
    imports: from gnuradio import semcom
    make: |-
        semcom.picture_display(
            model=${model},
            titles=${titles},
            scored=${scored},
            side=${side},
        )
        self._${id}_win = self.${id}.widget()
        ${gui_hint() % ('self._%s_win' % id)}

documentation: |-
    Shows live pictures side by side, with the PSNR of each that was received. Where a picture is lost,
    the one before it stays, and is scored against the lost one. A Readout can show psnr_db_1, lost_1 and
    frozen_1 of the first received picture, and so on.

    Input
        Pictures from a Picture Source, and from Receivers or Decoders of one sender each.

    Parameters
        Model: gives the pictures their shape.
        Titles: a list, with one for each input.
        First Is Sent: the first input is the stream that the transmitters are given, from its start.
            With No, as on a host that only receives, nothing is scored.
        Side (pixels): the longer side of a picture in the window.
        Vector Length: the floats in a picture. 0 asks the model, which must then exist while you edit.
        GUI Hint: its place in the window.

file_format: 1
