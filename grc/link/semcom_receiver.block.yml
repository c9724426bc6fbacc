id: semcom_receiver
label: Receiver
category: '[Semcom]/Link'
flags: [python]

parameters:
-   id: model
    label: Model
    dtype: string
    default: robust
-   id: sample_rate_hz
    label: Sample Rate
    dtype: real
    default: samp_rate
-   id: decoder
    label: Decoder
    dtype: enum
    default: '""'
    options: ['""', '"neural"', '"map"']
    option_labels: [The model's, Neural, Exact posterior]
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
-   id: sender
    label: Sender
    dtype: int
    default: '-1'
    hide: ${ 'part' if sender < 0 else 'none' }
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
    id: gain
    optional: true
-   domain: message
    id: reports
    optional: true

asserts:
- ${ 1e3 <= sample_rate_hz <= 1e9 }

templates:
    imports: from gnuradio import semcom
    make: |-
        semcom.receiver(
            model=${model},
            sample_rate_hz=${sample_rate_hz},
            decoder=${decoder},
            budget=${budget},
            posterior=${posterior},
            sender=${sender},
        )

documentation: |-
    Synchroniser and Decoder in one: finds bursts and turns them into readings. Bursts of another model
    are reported, not decoded. A Readout can show, and a Function Probe get from status, distance_m,
    confidence,
    snr_db, evm_percent, cfo_hz, power_dbfs, noise_dbfs, received, lost, restarts, overflows and
    clipped. The model sets the waveform.

    Input
        Samples at the waveform's rate, with no AGC before them. A jump in rx_time marks lost samples.

    Output
        The most likely distance of each reading, in metres, or the model's item as a vector.
        The tag lost says how many items are missing before an item, and burst gives its count.
        readings: a dictionary for each burst or slot, with its sender and vectors distance_m,
            estimate_m and confidence.
        constellation: the latest symbols, as a PDU for a QT GUI Constellation Sink.
        items: a PDU of floats for each item, with sender, burst, slot, time_s and snr_db.
        gain: the channel's complex gain on each of the latest burst's first 1,024 symbols, as a PDU.
        reports: sender, burst and the measured snr_db of each burst, decoded or not, for a Transmitter or
            an Encoder. A ZMQ PUB Message Sink takes them to another host.

    Parameters
        Model: a shipped name (see `gr-semcom models`) or a model folder. Settings may follow it, as in
            picture:size=768x512,provider=CUDA.
        Sample Rate: in samples a second. Bursts and the stream have 2 samples a symbol.
        Decoder: the trained network, or the exact posterior of the constellation.
        Link Budget: for a model with an SNR prior: a name or a budget file. Empty for the model's own.
        Posterior: adds each reading's posterior to the messages, which the Tracker needs.
        Sender: a Transmitter's Run ID, whose bursts alone it takes. -1 for every sender on the channel.
        Vector Length: the floats in an item. 0 asks the model, which must then exist while you edit.

file_format: 1
