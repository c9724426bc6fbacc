id: semcom_distance_channel
label: Distance Channel
category: '[Semcom]/Link'
flags: [python]

parameters:
-   id: budget
    label: Link Budget
    dtype: string
    default: scenario-1
-   id: distance_m
    label: Distance (m)
    dtype: real
    default: '50'
    hide: ${ 'part' if follow_tags else 'none' }
-   id: follow_tags
    label: Distance from Tags
    dtype: bool
    default: 'True'
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
-   id: seed
    label: Seed
    dtype: int
    default: '0'
-   id: symbol_level
    label: Symbol Level
    dtype: bool
    default: 'False'
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
    hide: ${ 'none' if symbol_level else 'part' }
-   id: sample_rate_hz
    label: Sample Rate
    dtype: real
    default: samp_rate
    hide: part
-   id: snr_ceiling_db
    label: SNR Ceiling (dB)
    category: Impairments
    dtype: raw
    default: None
    hide: part
-   id: doppler_hz
    label: Doppler (Hz)
    category: Impairments
    dtype: real
    default: '0'
    hide: part
-   id: rician_k_db
    label: Rician K (dB)
    category: Impairments
    dtype: raw
    default: None
    hide: part
-   id: cfo_hz
    label: Carrier Offset (Hz)
    category: Impairments
    dtype: real
    default: '0'
    hide: part
-   id: clock_ppm
    label: Clock Offset (ppm)
    category: Impairments
    dtype: real
    default: '0'
    hide: part
-   id: dc_offset
    label: DC Offset
    category: Impairments
    dtype: complex
    default: '0'
    hide: part
-   id: level_dbfs
    label: Input Level (dBFS)
    category: Levels
    dtype: real
    default: '-14'
    hide: part
-   id: noise_dbfs
    label: Noise Floor (dBFS)
    category: Levels
    dtype: real
    default: '-90'
    hide: part
-   id: profile
    label: Delay Profile
    category: Impairments
    dtype: string
    default: ''
    options: ['', rural-los, urban-los, urban-nlos, highway-los, highway-nlos]
    option_labels: [None, Rural LOS, Urban LOS, Urban NLOS, Highway LOS, Highway NLOS]
    hide: ${ 'none' if profile else 'part' }
-   id: continuous_fading
    label: Continuous Fading
    category: Impairments
    dtype: bool
    default: 'False'
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
    hide: part
-   id: shadowing_time_s
    label: Shadowing Time (s)
    category: Impairments
    dtype: real
    default: '0'
    hide: part
-   id: interval_s
    label: Burst Interval (s)
    category: Impairments
    dtype: real
    default: '0'
    hide: part
-   id: noise
    label: Add Noise and DC
    category: Levels
    dtype: bool
    default: 'True'
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
    hide: ${ 'part' if noise else 'none' }
-   id: waveform
    label: Waveform
    dtype: string
    default: ''
    hide: ${ 'none' if waveform else 'part' }
-   id: impulse_responses
    label: Impulse Responses
    category: Impairments
    dtype: file_open
    default: ''
    hide: ${ 'none' if impulse_responses else 'part' }
-   id: response_rate_hz
    label: Response Rate
    category: Impairments
    dtype: raw
    default: None
    hide: part
-   id: hardware
    label: Hardware File
    category: Hardware
    dtype: file_open
    default: ''
    hide: ${ 'none' if hardware else 'part' }
-   id: backoff_db
    label: Back-off (dB)
    category: Hardware
    dtype: raw
    default: None
    hide: part
-   id: smoothness
    label: Smoothness
    category: Hardware
    dtype: raw
    default: None
    hide: part
-   id: am_pm_deg
    label: AM/PM (deg)
    category: Hardware
    dtype: raw
    default: None
    hide: part
-   id: iq_gain_db
    label: IQ Gain (dB)
    category: Hardware
    dtype: raw
    default: None
    hide: part
-   id: iq_phase_deg
    label: IQ Phase (deg)
    category: Hardware
    dtype: raw
    default: None
    hide: part
-   id: iq_image
    label: IQ Image
    category: Hardware
    dtype: raw
    default: None
    hide: part
-   id: linewidth_hz
    label: Linewidth (Hz)
    category: Hardware
    dtype: raw
    default: None
    hide: part
-   id: phase_noise_deg
    label: Phase Noise (deg)
    category: Hardware
    dtype: raw
    default: None
    hide: part
-   id: phase_noise_bandwidth_hz
    label: Phase Noise Bandwidth (Hz)
    category: Hardware
    dtype: raw
    default: None
    hide: part

inputs:
-   domain: stream
    dtype: complex
-   domain: message
    id: distance
    optional: true

outputs:
-   domain: stream
    dtype: complex

asserts:
- ${ distance_m >= 0 }
- ${ seed >= 0 }
- ${ abs(clock_ppm) <= 1000 }
- ${ shadowing_time_s >= 0 }
- ${ interval_s >= 0 }

templates:
    imports: from gnuradio import semcom
    make: |-
        semcom.distance_channel(
            budget=${budget},
            distance_m=${distance_m},
            follow_tags=${follow_tags},
            seed=${seed},
            symbol_level=${symbol_level},
            sample_rate_hz=${sample_rate_hz},
            snr_ceiling_db=${snr_ceiling_db},
            doppler_hz=${doppler_hz},
            rician_k_db=${rician_k_db},
            cfo_hz=${cfo_hz},
            clock_ppm=${clock_ppm},
            dc_offset=${dc_offset},
            level_dbfs=${level_dbfs},
            noise_dbfs=${noise_dbfs},
            profile=${profile},
            continuous_fading=${continuous_fading},
            shadowing_time_s=${shadowing_time_s},
            interval_s=${interval_s},
            noise=${noise},
            waveform=${waveform},
            impulse_responses=${impulse_responses},
            response_rate_hz=${response_rate_hz},
            hardware=${hardware},
            backoff_db=${backoff_db},
            smoothness=${smoothness},
            am_pm_deg=${am_pm_deg},
            iq_gain_db=${iq_gain_db},
            iq_phase_deg=${iq_phase_deg},
            iq_image=${iq_image},
            linewidth_hz=${linewidth_hz},
            phase_noise_deg=${phase_noise_deg},
            phase_noise_bandwidth_hz=${phase_noise_bandwidth_hz},
        )
    callbacks:
    - set_distance_m(${distance_m})

documentation: |-
    Path loss, log-normal shadowing, fading and noise, behind a transmitter's amplifier, IQ imbalance and phase noise.

    Input
        Bursts or symbols.
        distance: a number, in metres.

    Output
        The same through the channel, without the tags that tell the truth.

    Parameters
        Link Budget: scenario-1, -2, -3, log-distance, or a budget file.
        Distance (m): for bursts whose tag is absent or not followed. May change while running.
        Distance from Tags: take each burst's distance from its distance_m tag.
        Seed: the same seed gives the same draws.
        Symbol Level: between an Encoder and a Decoder: adds noise to symbols whose gain is already
            removed.
        Sample Rate: in samples a second.
        SNR Ceiling (dB): the radio's best SNR. None for the budget's own.
        Doppler (Hz): the shift of the direct path, and the widest of the scattered ones.
        Rician K (dB): direct over scattered power. None for no fading.
        Carrier Offset (Hz): between the oscillators.
        Clock Offset (ppm): between the sample clocks.
        DC Offset: added to the output.
        Input Level (dBFS): the transmitter's, at which the budget holds.
        Noise Floor (dBFS): stays fixed, while the signal's level follows the distance.
        Delay Profile: the echoes of a vehicle-to-vehicle model at 5.9 GHz, each with its own Doppler.
        Continuous Fading: paths and carrier phase carry on from burst to burst. Else each burst draws its own.
        Shadowing Time (s): over which the shadowing's correlation falls to 1/e. With 0 each burst draws its own.
        Burst Interval (s): the least time from one burst to the next, for a stream that has no idle samples.
        Add Noise and DC: to add several senders' channels, leave this on in only one.
        Waveform: an Es/N0 is stated at its symbol rate. Empty takes the Transmitter's or the Framer's, or else burst.
        Impulse Responses: a .npy file of measured channels, with a row of taps for each burst in turn.
        Response Rate: of those taps, in taps a second. None for the sample rate.
        Hardware File: as `link calibrate` writes it. Each setting below that is not None replaces the file's.
        Back-off (dB): the amplifier's saturation power over the input level. None for no amplifier.
        Smoothness: Rapp's p. None for 2.
        AM/PM (deg): the phase shift that the strongest samples approach.
        IQ Gain (dB): the Q branch's gain over the I branch's.
        IQ Phase (deg): the Q branch's phase error.
        IQ Image: the complex weight of the mirror image, in place of that gain and phase.
        Linewidth (Hz): of a free-running oscillator.
        Phase Noise (deg): the RMS phase error of a locked oscillator.
        Phase Noise Bandwidth (Hz): up to which the locked oscillator's noise is flat. None for 10 kHz.

file_format: 1
