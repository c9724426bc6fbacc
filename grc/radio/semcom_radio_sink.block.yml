id: semcom_radio_sink
label: Radio Sink
category: '[Semcom]/Radios and Files'
flags: [python]

parameters:
-   id: device
    label: Device
    dtype: string
-   id: frequency_hz
    label: Frequency (Hz)
    dtype: real
    default: '0'
-   id: sample_rate_hz
    label: Sample Rate
    dtype: real
    default: samp_rate
-   id: gain_db
    label: Gain (dB)
    dtype: real
    default: '0'
-   id: antenna
    label: Antenna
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
-   id: continuous
    label: Continuous
    dtype: bool
    default: 'False'
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
    hide: part
-   id: waveform
    label: Waveform
    dtype: string
    default: burst
    hide: part

inputs:
-   domain: stream
    dtype: complex

asserts:
- ${ 1e3 <= sample_rate_hz <= 1e9 }

templates:
    imports: from gnuradio import semcom
    make: |-
        semcom.radio_sink(
            device=${device},
            frequency_hz=${frequency_hz},
            sample_rate_hz=${sample_rate_hz},
            gain_db=${gain_db},
            antenna=${antenna},
            lo_offset_hz=${lo_offset_hz},
            clock_source=${clock_source},
            continuous=${continuous},
            waveform=${waveform},
        )
    callbacks:
    - set_gain_db(${gain_db})

documentation: |-
    Transmits through gr-uhd or gr-soapy. A Readout can show, and a Function Probe call, delay_s, and on a
    USRP underflows and late. Untested on hardware.

    Input
        Bursts from a Transmitter or a Framer. Those with a tx_sample tag go on the air exactly as
        many samples apart as the tags say.

    Parameters
        Device: usrp:ARGS or soapy:ARGS, such as usrp:serial=31A5F2B. Without one no radio is opened.
        Frequency (Hz): there is no default. Choose one that you may use.
        Sample Rate: in samples a second. Bursts and the stream have 2 samples a symbol.
        Gain (dB): may change while running. One outside the radio's range is refused.
        Antenna: such as TX/RX or RX2. Empty for the radio's own choice.
        LO Offset (Hz): moves the radio's DC spike off the signal. A Soapy radio then runs at a multiple
            of the sample rate.
        Clock Source: internal, external or gpsdo, checked for lock. Empty for the radio's own choice.
        Continuous: keep a USRP on between bursts. Set the Transmitter alike. Other radios always stream.
        Waveform: burst, stream or a plug-in's name, for the signal's bandwidth.

file_format: 1
