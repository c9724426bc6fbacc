id: semcom_decoder
label: Decoder
category: '[Semcom]/Link/Stages'
flags: [python]

parameters:
-   id: model
    label: Model
    dtype: string
    default: robust
-   id: decoder
    label: Decoder
    dtype: enum
    default: '""'
    options: ['""', '"neural"', '"map"']
    option_labels: [The model's, Neural, Exact posterior]
-   id: snr_db
    label: Assumed Es/N0 (dB)
    dtype: real
    default: '20'
    hide: part
-   id: budget
    label: Link Budget
    dtype: string
    hide: part
-   id: posterior
    label: Posterior
    dtype: bool
    default: 'False'
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
    hide: part
-   id: vlen
    label: Vector Length
    dtype: int
    default: '0'
    hide: part

inputs:
-   domain: stream
    dtype: complex

outputs:
-   domain: stream
    dtype: float
    vlen: ${ vlen or semcom._vector_length(model, True) }
    optional: true
-   domain: message
    id: readings
    optional: true
-   domain: message
    id: constellation
    optional: true
-   domain: message
    id: items
    optional: true
-   domain: message
    id: reports
    optional: true

templates:
    imports: from gnuradio import semcom
    make: |-
        semcom.decoder(
            model=${model},
            decoder=${decoder},
            snr_db=${snr_db},
            budget=${budget},
            posterior=${posterior},
        )

documentation: |-
    Turns symbols into readings.

    Input
        Gain-corrected symbols. Each packet_len packet is a burst; outside a packet each message is.

    Output
        The most likely distance of each reading, in metres, or the model's item as a vector.
        The tag lost says how many items are missing before an item, and burst gives its count.
        readings: a dictionary for each burst, with vectors distance_m, estimate_m and confidence.
        constellation: the latest symbols, as a PDU for a QT GUI Constellation Sink.
        items: a PDU of floats for each item, with sender, burst, slot, time_s and snr_db.
        reports: sender, burst and the measured snr_db of each burst, decoded or not, for a Transmitter or
            an Encoder. A ZMQ PUB Message Sink takes them to another host.

    Parameters
        Model: a shipped name (see `gr-semcom models`) or a model folder. Settings may follow it, as in
            picture:size=768x512,provider=CUDA.
        Decoder: the trained network, or the exact posterior of the constellation.
        Assumed Es/N0 (dB): where no snr_db tag gives it. It bears on confidence and estimate_m.
        Link Budget: for a model with an SNR prior: a name or a budget file. Empty for the model's own.
        Posterior: adds each reading's posterior to the messages, which the Tracker needs.
        Vector Length: the floats in an item. 0 asks the model, which must then exist while you edit.

file_format: 1
