"""Beams to commands for a USRP's GPIO pins. Checked against gr-uhd's source; untested on hardware."""

import time
from collections.abc import Callable, Sequence
from typing import Any

import pmt

from semcom.beam.drivers.gpio import PinMap, Write
from semcom.blocks.base import Block
from semcom.blocks.beam.messages import Fields, Steer, steer_of
from semcom.blocks.messages import symbol
from semcom.errors import require

LEAD_S = 0.002
STROBE_S = 10e-6
READ_BACK_S, POLL_S = 0.4, 0.0005

TimedWrite = tuple[Write, float | None]


class GpioSteering(Block):
    """`radio` gives the UHD block. Its pins are written through `command` if connected, or else directly.

    `steered` tells a Power Meter of a beam once the pins read back as set, and pins that do not are an
    error. If the radio does not take its commands in time, the probe is left out, and so fails. With only the
    radio's `clock` it cannot know, and allows `lead_s`. A `timed` change is ordered that far ahead.
    """

    def __init__(
        self,
        pins: Sequence[int] = PinMap.pins,
        strobe: int = -1,
        active_low: bool = False,
        bank: str = PinMap.bank,
        beams: int = 0,
        timed: bool = False,
        lead_s: float = LEAD_S,
        clock: Callable[[], float] | None = None,
        mboard: int = 0,
        radio: Callable[[], Any] | None = None,
    ) -> None:
        super().__init__("GPIO Steering")
        self.pins = PinMap(tuple(pins), None if strobe < 0 else strobe, active_low, bank)
        self._radio = radio
        if radio and not clock:
            clock = self._radio_time_s
        self.beams, self.refused = beams or self.pins.beams, 0
        require(
            0 < self.beams <= self.pins.beams, f"{len(pins)} pins cannot carry {beams} beams: name more pins"
        )
        require(clock or not timed, "timed commands need the radio's clock: name the USRP block")
        require(
            0 <= lead_s <= 1 and mboard >= 0, "the lead must lie between 0 and 1 s, and mboard count from 0"
        )
        self._timed, self._lead_s, self._clock, self._mboard = timed, lead_s, clock, mboard
        self._beam: int | None = None
        self._ready_s: float | None = None
        self._unconfirmed: Write | None = None  # the last write, until it has read back
        self.add_input("beam", self._on_beam)
        self.add_output("command")
        self.add_output("steered")

    def prepare(self) -> None:
        self._beam = self._unconfirmed = None

    def senders_done(self) -> None:
        self.end()

    def steer(self, steer: Steer) -> Steer:
        """Returns it with the radio's time at which the beam is in place, if there is a clock."""
        radio = self._radio() if self._radio else None
        direct = radio is not None and not self.heard("command")
        lead_s = 0.0 if direct and not self._timed else self._lead_s
        time_s = steer.time_s
        if time_s is None and self._clock:
            time_s = max(self._clock() + lead_s, self._ready_s or 0.0)
        if steer.beam != self._beam:
            writes: list[TimedWrite] = [(write, None) for write in self.pins.set_up() if self._beam is None]
            for write in self.pins.select(steer.beam):
                writes.append((write, time_s if self._timed else None))
                time_s = None if time_s is None else time_s + STROBE_S
            if direct:
                self._write(radio, writes)
            else:
                self._send(writes)
            # Reading would wait for a timed change, which a caller may have ordered for much later.
            readable = radio is not None and not (self._timed and steer.time_s is not None)
            self._unconfirmed = write if readable else None
            self._beam, self._ready_s = steer.beam, time_s
        if self._unconfirmed and self._clock:
            if not self._read_back(radio, self._unconfirmed):
                return steer._replace(probe=None, time_s=time_s)
            time_s = max(time_s or 0.0, self._clock() + (0.0 if direct else lead_s))
            self._unconfirmed, self._ready_s = None, time_s
        return steer._replace(time_s=time_s)

    def _radio_time_s(self) -> float:
        assert self._radio
        return float(self._radio().get_time_now(self._mboard).get_real_secs())

    def _write(self, radio: Any, writes: list[TimedWrite]) -> None:
        from gnuradio import uhd

        for write, time_s in writes:
            if time_s is not None:
                radio.set_command_time(uhd.time_spec(time_s), self._mboard)
            radio.set_gpio_attr(*write, self._mboard)
        if self._timed:  # or every later command to this radio would wait for that time too
            radio.clear_command_time(self._mboard)

    def _send(self, writes: list[TimedWrite]) -> None:
        clearing = [Fields(time=pmt.PMT_NIL, mboard=self._mboard)] if self._timed else []
        self.publish("command", [*(self._command(*each) for each in writes), *clearing])

    def _read_back(self, radio: Any, last: Write) -> bool:
        """Waits for the pins. False if the radio has not taken its commands yet, as on a busy host.

        A UHD source takes messages only between packets, and the radio carries a write out later still.
        """
        # The commands come first, since the pins look the same before a strobe as after it.
        if not _wait_until(lambda: radio.empty_p(symbol("command")), READ_BACK_S):
            return False

        def wrong_bits() -> int:
            return int(radio.get_gpio_attr(last.bank, "READBACK", self._mboard) ^ last.value) & last.mask

        if not _wait_until(lambda: not wrong_bits(), READ_BACK_S + self._lead_s):
            wrong = wrong_bits()
            pins = ", ".join(str(pin) for pin in range(wrong.bit_length()) if wrong >> pin & 1)
            require(
                not wrong,
                f"pins {pins} of {last.bank} do not read back as set, so the array is not on its beam: "
                "check that the radio has them, and what they are wired to",
            )
        return True

    def _command(self, write: Write, time_s: float | None = None) -> Fields:
        when = None if time_s is None else pmt.cons(pmt.from_uint64(int(time_s)), pmt.from_double(time_s % 1))
        return Fields(gpio=write._asdict(), mboard=self._mboard, time=when)

    def _on_beam(self, message: Any) -> None:
        if steer := steer_of(message, self.beams):
            self.publish("steered", [self.steer(steer)])
        else:
            self.refused += 1
            self.warn("refused", lambda: f"a beam was refused: send an index from 0 to {self.beams - 1}")


def _wait_until(condition: Callable[[], object], limit_s: float) -> bool:
    """Polls for at least `limit_s`. It counts the polls, so that a stall of the host uses none of them up."""
    for _ in range(round(limit_s / POLL_S)):
        if condition():
            return True
        time.sleep(POLL_S)
    return False
