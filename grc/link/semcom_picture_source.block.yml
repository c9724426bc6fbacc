id: semcom_picture_source
label: Picture Source
category: '[Semcom]/Link'
flags: [python, throttle]

parameters:
-   id: source
    label: Source
    dtype: file_open
    default: drive:pan
-   id: model
    label: Model
    dtype: string
    default: picture
-   id: rate_hz
    label: Pictures a Second
    dtype: real
    default: '30'
-   id: real_time
    label: Real Time
    dtype: bool
    default: 'True'
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
    hide: part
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

asserts:
- ${ 0 < rate_hz <= 1000 }

templates:
    imports: from gnuradio import semcom
    make: |-
        semcom.picture_source(
            source=${source},
            model=${model},
            rate_hz=${rate_hz},
            real_time=${real_time},
            repeat=${repeat},
        )

documentation: |-
    Gives pictures from a camera, a video or a folder, cropped about their centre and scaled to the
    model's size. While the link is busy, a newer picture takes the place of an older one. A Readout can
    show the counts pictures and dropped.

    Output
        Pictures as vectors, for a Transmitter and a Picture Display.

    Parameters
        Source: /dev/videoN, a camera's URL, a video or a folder of pictures. drive:pan is a slow pan over a
            photograph, which needs none of them. Cameras and videos need the video extra.
        Model: gives the pictures their shape.
        Pictures a Second: of a folder or the pan, and the most that are taken from a video or a camera.
        Real Time: with No, a file waits for the link, and so loses no picture to it. A camera never waits.
        Repeat: start a file again at its end.
        Vector Length: the floats in a picture. 0 asks the model, which must then exist while you edit.

file_format: 1
