id: semcom_radio_link
label: Radio Link
category: '[Semcom]/Link'
flags: [python]

parameters:
-   id: to
    label: Transmit Device
    dtype: string
-   id: source
    label: Receive Device
    dtype: string
-   id: frequency_hz
    label: Frequency (Hz)
    dtype: real
    default: '0'
    hide: ${ 'none' if to else 'part' }
-   id: sample_rate_hz
    label: Sample Rate
    dtype: real
    default: samp_rate
-   id: tx_gain_db
    label: Transmit Gain (dB)
    dtype: real
    default: '0'
    hide: ${ 'none' if to else 'part' }
-   id: rx_gain_db
    label: Receive Gain (dB)
    dtype: real
    default: '0'
    hide: ${ 'none' if to else 'part' }
-   id: tx_antenna
    label: Transmit Antenna
    dtype: string
    hide: part
-   id: rx_antenna
    label: Receive Antenna
    dtype: string
    hide: part
-   id: lo_offset_hz
    label: LO Offset (Hz)
    dtype: real
    default: '0'
    hide: part
-   id: clock_source
    label: Clock Source
    dtype: string
    hide: part
-   id: waveform
    label: Waveform
    dtype: string
    hide: part
-   id: snr_db
    label: SNR (dB)
    category: Simulation
    dtype: real
    default: '20'
    hide: ${ 'part' if to else 'none' }
-   id: doppler_hz
    label: Doppler (Hz)
    category: Simulation
    dtype: real
    default: '0'
    hide: ${ 'part' if to else 'none' }
-   id: rician_k_db
    label: Rician K (dB)
    category: Simulation
    dtype: real
    default: '0'
    hide: part
-   id: interval_s
    label: Burst Interval (s)
    category: Simulation
    dtype: real
    default: '0'
    hide: part
-   id: seed
    label: Seed
    category: Simulation
    dtype: int
    default: '0'
    hide: part

inputs:
-   domain: stream
    dtype: complex

outputs:
-   domain: stream
    dtype: complex

asserts:
- ${ 1e3 <= sample_rate_hz <= 1e9 }
- ${ bool(to) == bool(source) }

templates:
    imports: from gnuradio import semcom
    make: |-
        semcom.radio_link(
            to=${to},
            source=${source},
            frequency_hz=${frequency_hz},
            sample_rate_hz=${sample_rate_hz},
            tx_gain_db=${tx_gain_db},
            rx_gain_db=${rx_gain_db},
            tx_antenna=${tx_antenna},
            rx_antenna=${rx_antenna},
            lo_offset_hz=${lo_offset_hz},
            clock_source=${clock_source},
            waveform=${waveform},
            snr_db=${snr_db},
            doppler_hz=${doppler_hz},
            rician_k_db=${rician_k_db},
            interval_s=${interval_s},
            seed=${seed},
        )
    callbacks:
    - set_snr_db(${snr_db})
    - set_doppler_hz(${doppler_hz})
    - set_tx_gain_db(${tx_gain_db})
    - set_rx_gain_db(${rx_gain_db})

documentation: |-
    Stands for a transmitting and a receiving radio on this host. With neither named, it is a simulated
    channel and opens no radio. A Readout of {channel} says which it is. Untested on hardware.

    Input
        Bursts from a Transmitter or a Framer.

    Output
        The samples that arrive, for a Receiver.

    Parameters
        Transmit Device: usrp:ARGS or soapy:ARGS, such as usrp:serial=31A5F2B. Empty to simulate.
        Receive Device: likewise. It may be the same radio.
        Frequency (Hz): there is no default. Choose one that you may use.
        Sample Rate: in samples a second.
        Transmit Gain (dB): may change while running.
        Receive Gain (dB): may change too.
        Transmit Antenna: such as TX/RX. Empty for the radio's own choice.
        Receive Antenna: such as RX2. Empty for the radio's own choice.
        LO Offset (Hz): moves the radios' DC spikes off the signal.
        Clock Source: internal, external or gpsdo, checked for lock. Empty for the radio's own choice.
        Waveform: a plug-in's name, for its bandwidth on radios. Empty does for burst, ofdm and stream.
        SNR (dB): the simulation's mean Es/N0. May change while running.
        Doppler (Hz): the widest shift of the simulated paths. At 0 the channel is steady. May change too.
        Rician K (dB): direct over scattered power, while it fades.
        Burst Interval (s): the least time from one burst to the next, by which the fading moves on.
        Seed: the same seed gives the same fading and noise.

file_format: 1
