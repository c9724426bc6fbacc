id: semcom_synchroniser
label: Synchroniser
category: '[Semcom]/Link/Stages'
flags: [python]

parameters:
-   id: sample_rate_hz
    label: Sample Rate
    dtype: real
    default: samp_rate
-   id: waveform
    label: Waveform
    dtype: string
    default: burst
    hide: part
-   id: min_snr_db
    label: Lowest SNR (dB)
    dtype: raw
    default: None
    hide: ${ 'none' if waveform == 'ofdm' else 'part' }

inputs:
-   domain: stream
    dtype: complex

outputs:
-   domain: stream
    dtype: complex

asserts:
- ${ 1e3 <= sample_rate_hz <= 1e9 }

templates:
    imports: from gnuradio import semcom
    make: |-
        semcom.synchroniser(
            sample_rate_hz=${sample_rate_hz},
            waveform=${waveform},
            min_snr_db=${min_snr_db},
        )

documentation: |-
    Finds bursts at unknown time, frequency, phase and level, and equalises them.

    Input
        Samples, with no AGC before them. A jump in rx_time marks lost samples.

    Output
        Payloads at the scale that the Framer was given, each tagged packet_len, run, burst,
            fingerprint, sample, time_s, snr_db, power_dbfs, noise_dbfs and cfo_hz. If its channel was not
            steady, it has gain and noise_variance too, each with a value for each symbol.

    Parameters
        Sample Rate: in samples a second. Bursts and the stream have 2 samples a symbol.
        Waveform: burst, ofdm or a plug-in's name. The stream needs a Receiver.
        Lowest SNR (dB): for ofdm, that of the lowest sender. Bursts of any higher setting are taken too.

file_format: 1
