id: semcom_framer
label: Framer
category: '[Semcom]/Link/Stages'
flags: [python]

parameters:
-   id: payload_symbols
    label: Untagged Payload
    dtype: int
    default: '2'
-   id: level_dbfs
    label: Level (dBFS)
    dtype: real
    default: '-14'
    hide: part
-   id: run
    label: Run ID
    dtype: int
    default: '-1'
    hide: part
-   id: waveform
    label: Waveform
    dtype: string
    default: burst
    hide: part
-   id: min_snr_db
    label: Lowest SNR (dB)
    dtype: raw
    default: None
    hide: ${ 'none' if waveform == 'ofdm' else 'part' }
-   id: dft_spread
    label: DFT Spreading
    dtype: bool
    default: 'False'
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
    hide: ${ 'none' if waveform == 'ofdm' else 'part' }

inputs:
-   domain: stream
    dtype: complex

outputs:
-   domain: stream
    dtype: complex

asserts:
- ${ 1 <= payload_symbols and (payload_symbols <= 32768 or waveform != 'burst') }
- ${ level_dbfs <= 0 }
- ${ run <= 65535 }

templates:
    imports: from gnuradio import semcom
    make: |-
        semcom.framer(
            payload_symbols=${payload_symbols},
            level_dbfs=${level_dbfs},
            run=${run},
            waveform=${waveform},
            min_snr_db=${min_snr_db},
            dft_spread=${dft_spread},
        )

documentation: |-
    Wraps any complex payload in a burst: preamble, header and pilots, in the chosen waveform. A burst that would
    clip goes out lower.

    Input
        Symbols of mean power about 1. A packet_len packet makes one burst, and its fingerprint tag goes
            into the header.

    Output
        Bursts, each tagged packet_len.

    Parameters
        Untagged Payload: symbols in a burst, for input that has no packet_len tags.
        Level (dBFS): the mean power of a burst.
        Run ID: 0 to 65535, or -1 to draw one, by which a receiver knows a restart.
        Waveform: burst, ofdm or a plug-in's name. The stream needs a Transmitter.
        Lowest SNR (dB): for ofdm, the lowest Es/N0 at which its bursts must be found, from -10 up. None for its default.
        DFT Spreading: for ofdm, lowers the payload's peaks.

file_format: 1
