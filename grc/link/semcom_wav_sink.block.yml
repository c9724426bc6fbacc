id: semcom_wav_sink
label: WAV Sink
category: '[Semcom]/Link'
flags: [python]

parameters:
-   id: path
    label: File
    dtype: file_save
-   id: model
    label: Model
    dtype: string
-   id: like
    label: Sent File
    dtype: file_open
-   id: rate_hz
    label: Sound's Rate (Hz)
    dtype: real
    default: '0'
    hide: ${ 'part' if like else 'none' }
-   id: channels
    label: Channels
    dtype: int
    default: '1'
    hide: ${ 'part' if like else 'none' }
-   id: overwrite
    label: Overwrite
    dtype: bool
    default: 'False'
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
-   id: vlen
    label: Vector Length
    dtype: int
    default: '0'
    hide: part

inputs:
-   domain: stream
    dtype: float
    vlen: ${ vlen or semcom._vector_length(model, True) }

asserts:
- ${ bool(like) != bool(rate_hz) }
- ${ 1 <= channels <= 64 }

templates:
    imports: from gnuradio import semcom
    make: |-
        semcom.wav_sink(
            path=${path},
            model=${model},
            like=${like},
            rate_hz=${rate_hz},
            channels=${channels},
            overwrite=${overwrite},
        )

documentation: |-
    Writes decoded items as a WAV file when the flowgraph stops. A lost item leaves silence of its own
    length. Until then the sound is held in memory, up to 2 GiB.

    Input
        The items of a Receiver or a Decoder. Of several senders, it takes the first.

    Parameters
        File: ends in .wav.
        Model: the link's.
        Sent File: the WAV Source's, which gives the rate, the channels, the depth and the length.
        Sound's Rate (Hz): samples a second, where the sent file is not at hand. The file then holds floats.
        Channels: likewise.
        Overwrite: replace an earlier file.
        Vector Length: the floats in an item. 0 asks the model, which must then exist while you edit.

file_format: 1
