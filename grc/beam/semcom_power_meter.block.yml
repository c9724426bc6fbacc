id: semcom_power_meter
label: Power Meter
category: '[Semcom]/Beam'
flags: [python]

parameters:
-   id: sample_rate_hz
    label: Sample Rate
    dtype: real
    default: samp_rate
-   id: samples
    label: Samples
    dtype: int
    default: '50'
-   id: settle_s
    label: Settling (s)
    dtype: real
    default: '0'

inputs:
-   domain: stream
    dtype: complex
-   domain: message
    id: beam
    optional: true

outputs:
-   domain: message
    id: power
    optional: true

asserts:
- ${ samples >= 1 }
- ${ settle_s >= 0 }

templates:
    imports: from gnuradio import semcom
    make: |-
        semcom.power_meter(
            sample_rate_hz=${sample_rate_hz},
            samples=${samples},
            settle_s=${settle_s},
        )

documentation: |-
    Measures the received power for each of a Beam Controller's probes.

    Input
        Received samples. A Beamformer's probe tag begins a measurement.
        beam: where no such tag comes, connect GPIO Steering's steered, or the controller's beam.

    Output
        power: a dictionary with probe and the linear power.

    Parameters
        Sample Rate: in samples a second.
        Samples: in one measurement.
        Settling (s): passed over after the beam is set. Add the delay of a network between radio and host.

    With neither tags nor a radio's clock, a probe waits for samples that were taken after its message came.
    That takes one of the radio's buffers: 131 ms on a HackRF or an RTL-SDR at 1 MS/s, and four at the start.
    On a busy host it waits longer. A probe gets no answer if another beam is set before it is measured.
    A Beam Controller waits 2 s for its first probe and then 0.5 s, so run those radios at 1 MS/s or more.

file_format: 1
