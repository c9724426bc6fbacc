id: semcom_gpio_steering
label: GPIO Steering
category: '[Semcom]/Beam'
flags: [python]

parameters:
-   id: pins
    label: Index Pins
    dtype: int_vector
    default: '[0, 1, 2, 3, 4, 5]'
-   id: strobe
    label: Strobe Pin
    dtype: int
    default: '-1'
-   id: active_low
    label: Strobe Active Low
    dtype: bool
    default: 'False'
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
    hide: ${ 'part' if strobe >= 0 else 'all' }
-   id: bank
    label: Bank
    dtype: string
    default: FP0
-   id: beams
    label: Beams
    dtype: int
    default: '0'
    hide: part
-   id: clock
    label: USRP Block
    dtype: string
-   id: timed
    label: Timed
    dtype: bool
    default: 'False'
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
-   id: lead_s
    label: Lead (s)
    dtype: real
    default: '0.002'
    hide: part
-   id: mboard
    label: Motherboard
    dtype: int
    default: '0'
    hide: part

inputs:
-   domain: message
    id: beam
    optional: true

outputs:
-   domain: message
    id: command
    optional: true
-   domain: message
    id: steered
    optional: true

asserts:
- ${ 1 <= len(pins) <= 12 }
- ${ strobe not in pins }
- ${ bool(clock) or not timed }

templates:
    imports: from gnuradio import semcom
    make: |-
        semcom.gpio_steering(
            pins=${pins},
            strobe=${strobe},
            active_low=${active_low},
            bank=${bank},
            beams=${beams},
            radio=${ "lambda: getattr(self, %s)" % clock if clock.strip("'\"") else None },
            clock=None,
            timed=${timed},
            lead_s=${lead_s},
            mboard=${mboard},
        )

documentation: |-
    Puts a beam's index on a USRP's GPIO pins. Untested on hardware.

    Input
        beam: an index, or a dictionary with beam and perhaps time_s on the radio's clock. One out of
            range is counted and ignored.

    Output
        command: for the command port of a UHD block. Left unconnected, the USRP Block is called directly,
            which is faster and keeps timed changes on time.
        steered: for a Power Meter, once the pins read back as set. Pins that do not are an error.

    Parameters
        Index Pins: lowest bit first.
        Strobe Pin: latches the index. -1 for none.
        Strobe Active Low: it rests high.
        Bank: as UHD names it.
        Beams: higher indices are refused. 0 for all that the pins can carry.
        USRP Block: the id of the UHD block, whose pins are read back and whose clock dates each change.
            May be empty if not timed, but a Power Meter then cannot know when the beam is in place.
        Timed: have the radio make each change at a set time.
        Lead (s): how far ahead a timed change is ordered.
        Motherboard: from 0.

file_format: 1
