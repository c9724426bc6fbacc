id: semcom_link_display
label: Link Display
category: '[Semcom]/Link'
flags: [python, need_qt_gui]

parameters:
-   id: model
    label: Model
    dtype: string
    default: robust
-   id: window
    label: Window
    dtype: int
    default: '250'
-   id: gui_hint
    label: GUI Hint
    dtype: gui_hint
    hide: part

inputs:
-   domain: message
    id: sent
-   domain: message
    id: readings
-   domain: message
    id: constellation
    optional: true

asserts:
- ${ 2 <= window <= 5000 }

templates:
    imports: from gnuradio import semcom
    make: |-
        semcom.link_display(
            model=${model},
            window=${window},
        )
        self._${id}_win = self.${id}.widget()
        ${gui_hint() % ('self._%s_win' % id)}

documentation: |-
    Shows the received symbols, the latest items and their scores. It is a Link Monitor with a picture,
    for one sender.

    Gaps and other single numbers are drawn against time, as sent, received and tracked, with the
    model's points behind the received ones. Positions are drawn in the plane, and a picture beside
    the one that was sent. For any other item it draws the error, by the model's own measure.

    Input
        sent: from a Transmitter or an Encoder.
        readings: from a Receiver, a Decoder or a Tracker.
        constellation: from a Receiver or a Decoder.

    Parameters
        Model: the link's, of any codec.
        Window: the latest readings that are drawn, and the bursts that are scored.
        GUI Hint: its place in the window.

file_format: 1
