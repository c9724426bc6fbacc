id: semcom_scene_source
label: Scene Source
category: '[Semcom]/Beam'
flags: [python, throttle]

parameters:
-   id: dataset
    label: Dataset
    dtype: string
    default: street
    hide: ${ 'all' if cameras or positions else 'none' }
-   id: sequence
    label: Sequence
    dtype: int
    default: '0'
    hide: ${ 'all' if cameras or positions else 'part' }
-   id: cameras
    label: Cameras
    dtype: raw
    default: '{}'
    hide: ${ 'part' if not (cameras or positions) else 'none' }
-   id: positions
    label: Positions
    dtype: string
    hide: ${ 'part' if not (cameras or positions) else 'none' }
-   id: origin_deg
    label: Origin (lat, lon)
    dtype: raw
    default: None
    hide: part
-   id: rate_hz
    label: Rate (Hz)
    dtype: real
    default: '20'
    hide: part
-   id: speed
    label: Speed
    dtype: real
    default: '1'
-   id: repeat
    label: Repeat
    dtype: bool
    default: 'False'
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
-   id: heights_m
    label: Antenna Heights (m)
    dtype: raw
    default: '{}'
    hide: ${ 'part' if positions else 'all' }
-   id: model
    label: For Model
    dtype: string
    hide: ${ 'none' if model else 'part' }

outputs:
-   domain: stream
    dtype: byte
    label: frames
-   domain: message
    id: positions
    optional: true

asserts:
- ${ sequence >= 0 }
- ${ 0 < rate_hz <= 1000 }
- ${ speed >= 0 }

templates:
    imports: from gnuradio import semcom
    make: |-
        semcom.scene_source(
            dataset=${dataset},
            sequence=${sequence},
            cameras=${cameras},
            positions=${positions},
            origin_deg=${origin_deg},
            rate_hz=${rate_hz},
            speed=${speed},
            repeat=${repeat},
            heights_m=${heights_m},
            model=${model},
        )

documentation: |-
    Camera frames and users' positions, from a dataset or from your own site.

    Output
        frames: RGB bytes, row by row, with a frame tag on the first. Without a Segmenter, connect a
            Null Sink.
        positions: every user's at each instant, with any features and powers, for a Beam Predictor.

    Parameters
        Dataset: a dataset's folder, or street for the shipped clip. It is played unless cameras or
            positions are given.
        Sequence: which of the dataset's, from 0.
        Cameras: sources by the names of the model's cameras, such as {"near": "/dev/video0"}. Each is
            an image folder, a video file, /dev/videoN or rtsp://...
        Positions: a table, an NMEA log or serial port, or the tcp://HOST:PORT of a publisher. Tables and
            messages may hold features or powers too, or instead. With cameras alone there is one user.
        Origin (lat, lon): of x = y = 0, for positions in degrees.
        Rate (Hz): instants a second, unless a dataset gives them.
        Speed: 1 is real time, and drops what it is too late for. 0 is as fast as the frames are taken:
            turn the predictor's Live off. Live inputs always keep real time.
        Repeat: start a recording again at its end.
        Antenna Heights (m): by sender, such as {7: 1.65}, for positions from `link receive`.
        For Model: the predictor's model, if it reads powers or past beams. They are then taken from the
            dataset or the table: for a model of a Set B, those beams alone.

file_format: 1
