id: semcom_handover_controller
label: Handover Controller
category: '[Semcom]/Beam'
flags: [python]

parameters:
-   id: stations
    label: Stations
    dtype: raw
    default: '["near", "far"]'
-   id: outage_db
    label: Outage Level (dB)
    dtype: real
    default: '-58.8'
-   id: handover_s
    label: Handover Time (s)
    dtype: real
    default: '0.2'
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
-   id: speed
    label: Speed
    dtype: real
    default: '1'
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
    id: second_beam
    optional: true
-   domain: message
    id: handover
    optional: true
-   domain: message
    id: blockage
    optional: true
-   domain: message
    id: log
    optional: true

asserts:
- ${ len(stations) == 2 }
- ${ 0 <= handover_s <= 60 and speed > 0 }
- ${ 1 <= beams <= 4096 }
- ${ probes_per_slot >= 1 }
- ${ hysteresis_db >= 0 }
- ${ slot_s >= 0.001 and timeout_s > 0 }
- ${ 0 <= latency_s <= 10 }
- ${ 0 < warning_probability <= 1 }

templates:
    imports: from gnuradio import semcom
    make: |-
        semcom.handover_controller(
            stations=${stations},
            outage_db=${outage_db},
            handover_s=${handover_s},
            beams=${beams},
            address=${address},
            user=${user},
            model=${model},
            probes_per_slot=${probes_per_slot},
            hysteresis_db=${hysteresis_db},
            slot_s=${slot_s},
            timeout_s=${timeout_s},
            warning_probability=${warning_probability},
            warning_horizon_s=${warning_horizon_s},
            latency_s=${latency_s},
            speed=${speed},
        )

documentation: |-
    A Beam Controller for two like arrays. Each follows every user, and one of them serves it. It hands a
    user over when the forecasts of blockage and the measured powers promise to save more outage than the
    handover costs.

    Input
        predictions: from a Beam Predictor for each station, which names it.
        power: the answers of both stations' Power Meters, in one unit.
        user: the one to serve from now on.

    Output
        beam, second_beam: for the Beamformer or GPIO Steering of the first station, and of the second.
        handover: time_s, user, the station to serve from, the one that it left, and in_s until then.
            A user's first station is announced too, with no left.
        blockage: when a user's warning at its serving station is raised, or one is lifted.
        log: a dictionary for each slot of each station.

    Parameters
        Stations: their two names, as the predictions have them.
        Outage Level (dB): a probe that reads less means an outage. The default fits an Array Channel's.
        Handover Time (s): for how long a handover interrupts the link.
        Beams: how many each array has.
        Address: a ZeroMQ publisher of both stations' predictions. Empty for the port alone.
        User: the one to serve. Empty for all, who take turns.
        Model: the predictors'. It tells how the beams overlap. May be empty.
        Probes per Slot: each station's budget, on average.
        Hysteresis (dB): by which a new beam must be stronger than the one held.
        Slot (s): the time from one decision to the next.
        Timeout (s): with no prediction for this long, a station sweeps and tracks on its own.
        Warning Probability: of blockage, at which a warning is raised.
        Warning Horizon (s): how far ahead warnings look.
        Latency (s): from an order, of a beam or a handover, until it takes effect. At 0, the predictions'.
        Speed: that of a simulated Scene Source. Leave it at 1 for a real street.

file_format: 1
