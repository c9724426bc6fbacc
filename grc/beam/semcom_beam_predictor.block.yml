id: semcom_beam_predictor
label: Beam Predictor
category: '[Semcom]/Beam'
flags: [python]

parameters:
-   id: model
    label: Model
    dtype: string
    default: street
-   id: top
    label: Beams (G)
    dtype: int
    default: '8'
    hide: ${ 'all' if coverage else 'none' }
-   id: coverage
    label: Coverage
    dtype: real
    default: '0'
    hide: ${ 'none' if coverage else 'part' }
-   id: latency_s
    label: Latency (s)
    dtype: raw
    default: None
-   id: age_s
    label: Age of Inputs (s)
    dtype: real
    default: '0'
    hide: part
-   id: live
    label: Live
    dtype: bool
    default: 'True'
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
    hide: part
-   id: max_age_s
    label: Frame Age Limit (s)
    dtype: real
    default: '0.25'
    hide: part
-   id: remote_cameras
    label: Remote Cameras
    dtype: raw
    default: '[]'
    hide: part
-   id: array
    label: Array
    dtype: raw
    default: '{"elements": 8}'
    hide: ${ 'none' if model == 'geometric' else 'all' }
-   id: codebook
    label: Codebook
    dtype: file_open
    hide: ${ 'none' if model == 'geometric' else 'all' }
-   id: heights_m
    label: Antenna Heights (m)
    dtype: raw
    default: '{}'
    hide: part
-   id: one_clock
    label: One Clock
    dtype: bool
    default: 'False'
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
    hide: part
-   id: station
    label: Station
    dtype: string
    hide: part
-   id: moved_to
    label: Moved To
    dtype: raw
    default: '[]'
    hide: part

inputs:
-   domain: message
    id: positions
-   domain: message
    id: masks
    optional: true

outputs:
-   domain: message
    id: predictions
    optional: true
-   domain: message
    id: status
    optional: true
-   domain: message
    id: users
    optional: true

asserts:
- ${ top >= 1 }
- ${ 0 <= coverage < 1 }
- ${ max_age_s > 0 }

templates:
    imports: from gnuradio import semcom
    make: |-
        semcom.beam_predictor(
            model=${model},
            top=${top},
            coverage=${coverage},
            live=${live},
            max_age_s=${max_age_s},
            remote_cameras=${remote_cameras},
            array=${array},
            codebook=${codebook},
            heights_m=${heights_m},
            one_clock=${one_clock},
            latency_s=${latency_s},
            age_s=${age_s},
            station=${station},
            moved_to=${moved_to},
        )

documentation: |-
    Joins masks and positions by time, and predicts each user's likeliest beams and coming blockage.
    When a camera goes silent it carries on without, and says so. So it does when it corrects for a
    camera that was knocked.

    Input
        positions: from a Scene Source, or the readings of a Receiver or a Tracker with a position model.
            Each sender is then a user.
        masks: from one or more Segmenters.

    Output
        predictions: a dictionary for each user and instant, for a Beam Controller or a ZMQ PUB Message
            Sink.
        status: after each instant, its time_s, the number of users, the silent cameras, the knocked
            ones, and in knocked_deg how far those have turned.
        users: their positions at each instant, as a Beam Display takes them.

    Parameters
        Model: a shipped name (see `gr-semcom models`), a model folder, or geometric, which points at
            the position and needs no training.
        Beams (G): in each prediction.
        Coverage: above 0, each prediction holds the fewest beams that include the best with this
            probability.
        Latency (s): from sending a prediction until its beam is in force. The beams are for that moment.
            None takes the model's.
        Age of Inputs (s): a delay before the prediction that the block cannot see. A live one measures the
            wait for masks and readings, and its own work, and adds them.
        Live: predict for the newest instant alone, and drop stale ones. Turn it off for a Scene Source
            at speed 0.
        Frame Age Limit (s): a camera whose newest frame is older counts as silent.
        Remote Cameras: addresses that publish masks, such as ["tcp://127.0.0.1:5560"].
        Array: for the geometric model: elements, spacing, position_m and boresight_deg.
        Codebook: for the geometric model. Empty for the DFT's.
        Antenna Heights (m): by sender, such as {7: 1.65}, since only x and y cross a link.
        One Clock: the link's samples and the frames start together, as behind a Fleet. Otherwise a live
            predictor matches them by when they arrive.
        Station: the name that its predictions carry, for a Handover Controller. Empty for none.
        Moved To: x, y in metres and the boresight in degrees of a like array from which the site looks
            the same, such as [0, 18, 270] across the simulated street. Empty for the model's own array.

file_format: 1
