id: semcom_wav_source
label: WAV Source
category: '[Semcom]/Link'
flags: [python]

parameters:
-   id: path
    label: File
    dtype: file_open
-   id: model
    label: Model
    dtype: string
-   id: repeat
    label: Repeat
    dtype: bool
    default: 'False'
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
-   id: vlen
    label: Vector Length
    dtype: int
    default: '0'
    hide: part

outputs:
-   domain: stream
    dtype: float
    vlen: ${ vlen or semcom._vector_length(model) }

templates:
    imports: from gnuradio import semcom
    make: |-
        semcom.wav_source(
            path=${path},
            model=${model},
            repeat=${repeat},
        )

documentation: |-
    Streams a WAV file as a model's items, and ends with it. Silence fills the last item.

    Output
        The items as vectors, with full scale at 1. An item of shape (channels, n) or (n, channels) holds
        every channel. Any other holds a stretch of one, and the channels take turns.

    Parameters
        File: of 8, 16, 24 or 32 bits, or of floats. It is not resampled.
        Model: gives the items their shape.
        Repeat: start again at the end.
        Vector Length: the floats in an item. 0 asks the model, which must then exist while you edit.

file_format: 1
