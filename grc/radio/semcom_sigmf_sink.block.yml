id: semcom_sigmf_sink
label: SigMF Sink
category: '[Semcom]/Radios and Files'
flags: [python]

parameters:
-   id: path
    label: Recording
    dtype: file_save
-   id: sample_rate_hz
    label: Sample Rate
    dtype: real
    default: samp_rate
-   id: frequency_hz
    label: Frequency (Hz)
    dtype: real
    default: '0'
    hide: part
-   id: datatype
    label: Datatype
    dtype: enum
    default: cf32_le
    options: [cf32_le, ci16_le, ci8]
    option_labels: [Float 32, Integer 16, Integer 8]
    hide: part
-   id: description
    label: Description
    dtype: string
    hide: part
-   id: overwrite
    label: Overwrite
    dtype: bool
    default: 'False'
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
-   id: waveform
    label: Waveform
    dtype: string
    default: ''
    hide: part
-   id: min_snr_db
    label: Lowest SNR (dB)
    dtype: raw
    default: None
    hide: ${ 'none' if waveform == 'ofdm' else 'part' }

inputs:
-   domain: stream
    dtype: complex
-   domain: message
    id: sent
    optional: true

asserts:
- ${ 1e3 <= sample_rate_hz <= 1e9 }

templates:
    imports: from gnuradio import semcom
    make: |-
        semcom.sigmf_sink(
            path=${path},
            sample_rate_hz=${sample_rate_hz},
            frequency_hz=${frequency_hz},
            datatype="${datatype}",
            description=${description},
            overwrite=${overwrite},
            waveform=${waveform},
            min_snr_db=${min_snr_db},
        )

documentation: |-
    Writes a SigMF recording, which replays even if the flowgraph is killed.

    Input
        Samples. A jump in rx_time, or a retune, starts a new capture segment.
        sent: from the Transmitter that made the samples, to annotate them with the truth.

    Parameters
        Recording: a name that ends in .sigmf-meta.
        Sample Rate: in samples a second. Bursts and the stream have 2 samples a symbol.
        Frequency (Hz): the centre, or 0 for none.
        Datatype: of the samples on disk.
        Description: goes into the metadata.
        Overwrite: replace a recording of that name, unless it is still being written.
        Waveform: burst, ofdm, stream or a plug-in's name, for the symbol rate and the bandwidth. Empty takes
            the Transmitter's or the Framer's, or else burst.
        Lowest SNR (dB): for ofdm, the sender's, by which a replay sets its receiver.

file_format: 1
