id: semcom_sigmf_source
label: SigMF Source
category: '[Semcom]/Radios and Files'
flags: [python]

parameters:
-   id: path
    label: Recording
    dtype: file_open
-   id: sample_rate_hz
    label: Output Rate
    dtype: real
    default: '0'
-   id: frequency_hz
    label: Signal Frequency (Hz)
    dtype: real
    default: '0'
    hide: part
-   id: channel
    label: Channel
    dtype: int
    default: '0'
    hide: part
-   id: datatype
    label: Raw Format
    dtype: string
    hide: part
-   id: file_rate_hz
    label: Raw Sample Rate
    dtype: real
    default: '0'
    hide: part
-   id: repeat
    label: Repeat
    dtype: bool
    default: 'False'
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
-   id: invert
    label: Invert Spectrum
    dtype: bool
    default: 'False'
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
    hide: part
-   id: waveform
    label: Waveform
    dtype: string
    hide: part

outputs:
-   domain: stream
    dtype: complex

asserts:
- ${ channel >= 0 }

templates:
    imports: from gnuradio import semcom
    make: |-
        semcom.sigmf_source(
            path=${path},
            sample_rate_hz=${sample_rate_hz},
            frequency_hz=${frequency_hz},
            channel=${channel},
            datatype=${datatype},
            file_rate_hz=${file_rate_hz},
            repeat=${repeat},
            invert=${invert},
            waveform=${waveform},
        )

documentation: |-
    Replays a recording, resampled and shifted as the Receiver needs it. Annotations are truth, and stay
    behind.

    Output
        Samples, tagged rx_time at the start and after each gap.

    Parameters
        Recording: a .sigmf-meta file, a .sigmf archive, IQ WAV, a .npy array, a File Meta Sink's file or raw IQ.
        Output Rate: the waveform's, such as twice the symbol rate. 0 takes it from the metadata.
        Signal Frequency (Hz): is shifted to 0 Hz. 0 takes it from the metadata.
        Channel: of a recording with several.
        Raw Format: such as cf32, sc16 or cu8, for a file without metadata.
        Raw Sample Rate: for a file without metadata.
        Repeat: start again at the end.
        Invert Spectrum: for a recording in which I and Q are swapped.
        Waveform: burst, ofdm, dot11, stream or a plug-in's name. Empty takes it from the metadata.

file_format: 1
