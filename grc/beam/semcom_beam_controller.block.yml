id: semcom_beam_controller
label: Beam Controller
category: '[Semcom]/Beam'
flags: [python]

parameters:
-   id: beams
    label: Beams
    dtype: int
    default: '64'
-   id: address
    label: Address
    dtype: string
-   id: user
    label: User
    dtype: string
    hide: part
-   id: model
    label: Model
    dtype: string
    hide: part
-   id: probe
    label: Probe
    dtype: bool
    default: 'True'
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
    hide: part
-   id: probes_per_slot
    label: Probes per Slot
    dtype: real
    default: '3'
-   id: hysteresis_db
    label: Hysteresis (dB)
    dtype: real
    default: '0'
    hide: part
-   id: slot_s
    label: Slot (s)
    dtype: real
    default: '0.05'
    hide: part
-   id: timeout_s
    label: Timeout (s)
    dtype: real
    default: '0.25'
    hide: part
-   id: latency_s
    label: Latency (s)
    dtype: real
    default: '0'
-   id: warning_probability
    label: Warning Probability
    dtype: real
    default: '0.5'
    hide: part
-   id: warning_horizon_s
    label: Warning Horizon (s)
    dtype: real
    default: '0.5'
    hide: part
-   id: driver
    label: Driver
    dtype: file_open
    hide: part

inputs:
-   domain: message
    id: predictions
    optional: true
-   domain: message
    id: power
    optional: true
-   domain: message
    id: user
    optional: true

outputs:
-   domain: message
    id: beam
    optional: true
-   domain: message
    id: blockage
    optional: true
-   domain: message
    id: log
    optional: true

asserts:
- ${ 1 <= beams <= 4096 }
- ${ probes_per_slot >= 1 }
- ${ hysteresis_db >= 0 }
- ${ slot_s >= 0.001 and timeout_s > 0 }
- ${ 0 <= latency_s <= 10 }
- ${ 0 < warning_probability <= 1 }

templates:
    imports: from gnuradio import semcom
    make: |-
        semcom.beam_controller(
            beams=${beams},
            address=${address},
            user=${user},
            model=${model},
            probe=${probe},
            probes_per_slot=${probes_per_slot},
            hysteresis_db=${hysteresis_db},
            slot_s=${slot_s},
            timeout_s=${timeout_s},
            warning_probability=${warning_probability},
            warning_horizon_s=${warning_horizon_s},
            driver=${driver},
            latency_s=${latency_s},
        )

documentation: |-
    Probes the beams that predictions and earlier probes make likeliest, holds the strongest, and sweeps
    when predictions stop or power collapses. While the probes show that a model's cameras do worse than
    position alone, it steers by that, and says so.

    Input
        predictions: a dictionary with beams, best first, and perhaps probabilities, blockage and user;
            or the same as JSON in a PDU. What is malformed or out of range is counted and goes no
            further.
        power: a Power Meter's answers.
        user: the one to serve from now on: a name or a number, bare, in a pair or under the key user.

    Output
        beam: for a Beamformer or GPIO Steering.
        blockage: when a user's warning is raised or lifted.
        log: a dictionary for each slot, with the predictions' running accuracy, and fallback.

    Parameters
        Beams: how many the array has.
        Address: a predictor's ZeroMQ publisher, such as tcp://127.0.0.1:5555. Empty for the port alone.
        User: the one to serve. Empty for all, who take turns.
        Model: the predictor's. It tells how the beams overlap, and is refused if it does not fit. May be empty.
        Probe: measure candidates. Otherwise each prediction's first beam is taken.
        Probes per Slot: the budget, on average.
        Hysteresis (dB): by which a new beam must be stronger than the one held.
        Slot (s): the time from one decision to the next.
        Timeout (s): with no prediction for this long, it sweeps and tracks on its own.
        Latency (s): from choosing a beam until it is in force. The controller aims so far ahead, and further
            by the time that it takes itself. At 0 it aims as far as the predictions do.
        Warning Probability: of blockage, at which a warning is raised.
        Warning Horizon (s): how far ahead warnings look.
        Driver: a Python file with set_beam(index) and measure_power(), used in place of the beam and
            power ports.

file_format: 1
