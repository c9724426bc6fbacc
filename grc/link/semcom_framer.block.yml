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
        )

documentation: |-
    Wraps any complex payload in a burst: preamble, header, pilots and pulse shaping. A burst that would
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
        Waveform: burst, or a plug-in's name. The stream needs a Transmitter.

file_format: 1
