id: semcom_transmitter
label: Transmitter
category: '[Semcom]/Link'
flags: [python]

parameters:
-   id: model
    label: Model
    dtype: string
    default: robust
-   id: per_burst
    label: Messages per Burst
    dtype: int
    default: '1'
-   id: input_type
    label: Input
    dtype: enum
    default: stream
    options: [stream, message]
    option_labels: [Stream, Message]
-   id: sample_rate_hz
    label: Sample Rate
    dtype: real
    default: samp_rate
-   id: interval_s
    label: Interval (s)
    dtype: real
    default: '0'
-   id: continuous
    label: Continuous
    dtype: bool
    default: 'False'
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
    hide: part
-   id: level_dbfs
    label: Level (dBFS)
    dtype: real
    default: '-14'
    hide: part
-   id: emulate_distance
    label: Emulate Distance
    dtype: bool
    default: 'False'
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
    hide: part
-   id: full_snr_db
    label: SNR at Full Level (dB)
    dtype: real
    default: '40'
    hide: ${ 'none' if emulate_distance else 'all' }
-   id: budget
    label: Link Budget
    dtype: string
    hide: ${ 'part' if emulate_distance else 'all' }
-   id: run
    label: Run ID
    dtype: int
    default: '-1'
    hide: part
-   id: report_delay_s
    label: Report Delay (s)
    dtype: real
    default: '0'
    hide: part
-   id: report_timeout_s
    label: Report Timeout (s)
    dtype: real
    default: '1'
    hide: part
-   id: vlen
    label: Vector Length
    dtype: int
    default: '0'
    hide: part

inputs:
-   domain: stream
    dtype: float
    vlen: ${ vlen or semcom._vector_length(model) }
    hide: ${ input_type != "stream" }
-   domain: message
    id: distances
    optional: true
    hide: ${ input_type != "message" }
-   domain: message
    id: items
    optional: true
    hide: ${ input_type != "message" }
-   domain: message
    id: reports
    optional: true

outputs:
-   domain: stream
    dtype: complex
-   domain: message
    id: sent
    optional: true

asserts:
- ${ 1 <= per_burst <= 4096 }
- ${ 1e3 <= sample_rate_hz <= 1e9 }
- ${ interval_s >= 0 }
- ${ level_dbfs <= 0 }
- ${ run <= 65535 }
- ${ 0 <= report_delay_s <= 60 }
- ${ report_timeout_s > 0 }

templates:
    imports: from gnuradio import semcom
    make: |-
        semcom.transmitter(
            model=${model},
            per_burst=${per_burst},
            input_type="${input_type}",
            sample_rate_hz=${sample_rate_hz},
            interval_s=${interval_s},
            continuous=${continuous},
            level_dbfs=${level_dbfs},
            emulate_distance=${emulate_distance},
            full_snr_db=${full_snr_db},
            budget=${budget},
            run=${run},
            report_delay_s=${report_delay_s},
            report_timeout_s=${report_timeout_s},
        )
    callbacks:
    - set_report_delay_s(${report_delay_s})

documentation: |-
    Encoder and Framer in one: sends gaps as bursts of a learned constellation.
    With a model of the stream waveform, such as stream, each reading takes the next slot, a slot with
    no reading stays empty, and zeros fill the time between.

    Input
        Gaps in metres. A stream's last burst may be short if its last item has the tag last_gap, as the
            Gap Source's does. A message is a number or a vector: bare, in a pair or PDU, or under
            distance_m in a dictionary. Gaps outside the model's range are clamped and counted.
        An item that is NaN, or a position or value outside the range, is not sent and uses up its count.
        Any other model takes its items as vectors, or as PDUs of floats. The two message ports are alike.
        reports: a Receiver's or a Decoder's, or a bare SNR in dB, for a model that adapts, such as picture.
            With none, it encodes for its card's default SNR.

    Output
        Bursts at 2 samples per symbol, each tagged packet_len and distance_m.
        sent: the truth about each burst, for a Link Monitor or a SigMF Sink.

    Parameters
        Model: a shipped name (see `gr-semcom models`) or a model folder. Settings may follow it, as in
            picture:size=768x512,provider=CUDA.
        Messages per Burst: 1 for live telemetry, up to 4096.
        Input: a stream of gaps, or live messages.
        Sample Rate: in samples a second, twice the symbol rate.
        Interval (s): from one reading to the next. 0 sends as fast as the samples are taken.
            On the stream it is the period, and 0 means 0.1.
        Continuous: fill the time between bursts with zeros. Otherwise the host's clock paces them. Set
            the Radio Sink alike.
        Level (dBFS): the mean power of a burst.
        Emulate Distance: scale each burst to the budget's SNR for its gap.
        SNR at Full Level (dB): as the receiver measures it without emulation.
        Link Budget: for emulation: a name or a budget file. Empty for the model's own.
        Run ID: 0 to 65535, or -1 to draw one, by which a receiver knows a restart. It is the sender's
            id: give each sender on a channel its own.
        Report Delay (s): for how long each report is held back, by the host's clock.
        Report Timeout (s): after bursts have had no report for so long, the default holds again.
        Vector Length: the floats in an item. 0 asks the model, which must then exist while you edit.

file_format: 1
