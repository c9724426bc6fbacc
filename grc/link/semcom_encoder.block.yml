id: semcom_encoder
label: Encoder
category: '[Semcom]/Link/Stages'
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
-   id: run
    label: Run ID
    dtype: int
    default: '-1'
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
- ${ 0 <= report_delay_s <= 60 }
- ${ report_timeout_s > 0 }

templates:
    imports: from gnuradio import semcom
    make: |-
        semcom.encoder(
            model=${model},
            per_burst=${per_burst},
            input_type="${input_type}",
            report_delay_s=${report_delay_s},
            report_timeout_s=${report_timeout_s},
            run=${run},
        )
    callbacks:
    - set_report_delay_s(${report_delay_s})

documentation: |-
    Maps gaps to the symbols of a learned constellation.

    Input
        Gaps in metres. A stream's last burst may be short if its last item has the tag last_gap, as the
            Gap Source's does. A message is a number or a vector: bare, in a pair or PDU, or under
            distance_m in a dictionary. Gaps outside the model's range are clamped and counted.
        An item that is NaN, or a position or value outside the range, is not sent and uses up its count.
        Any other model takes its items as vectors, or as PDUs of floats. The two message ports are alike.
        reports: a Receiver's or a Decoder's, or a bare SNR in dB, for a model that adapts, such as picture.
            With none, it encodes for its card's default SNR.

    Output
        Symbols of mean power 1, each burst's tagged packet_len, fingerprint and distance_m.
        sent: the truth about each burst, for a Link Monitor or a SigMF Sink.

    Parameters
        Model: a shipped name (see `gr-semcom models`) or a model folder. Settings may follow it, as in
            picture:size=768x512,provider=CUDA.
        Messages per Burst: 1 for live telemetry, up to 4096.
        Input: a stream of gaps, or live messages.
        Report Delay (s): for how long each report is held back, by the host's clock.
        Report Timeout (s): after bursts have had no report for so long, the default holds again.
        Run ID: the Framer's, so that reports on other senders are ignored. -1 takes all.
        Vector Length: the floats in an item. 0 asks the model, which must then exist while you edit.

file_format: 1
