"""What is asked of a radio, and the checks that it was reached, whichever library drives it."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from semcom.blocks.base import check_sample_rate
from semcom.blocks.radio.packages import remedy
from semcom.errors import InputError, require

EXAMPLES = {"usrp": "usrp:serial=31A5F2B", "soapy": "soapy:driver=hackrf"}
RATE_TOLERANCE = 20e-6  # leaves the modem most of its 50 ppm
FREQUENCY_TOLERANCE = 0.005  # of the sample rate: a fifth of what the modem pulls in
LOCK_S = 2.0

Span = tuple[float, float]


def is_radio(device: object) -> bool:
    return str(device).split(":")[0].lower() in EXAMPLES


@dataclass(frozen=True)
class Tuning:
    device: str
    frequency_hz: float
    sample_rate_hz: float
    gain_db: float
    antenna: str
    lo_offset_hz: float
    clock_source: str
    occupancy: float  # the share of the sample rate that the signal takes up

    def __post_init__(self) -> None:
        require(is_radio(self.device), f"name a radio, such as {' or '.join(EXAMPLES.values())}")
        # Given no arguments, both libraries search the network and take whichever radio answers.
        require("=" in self.arguments, f"{self.device} names no device: write {EXAMPLES[self.driver]}")
        require(
            self.frequency_hz,
            "a radio needs a frequency: give one that you may use, with --freq in a command",
        )
        require(
            1e5 <= self.frequency_hz <= 1e12,
            f"{self.frequency_hz:g} Hz is no radio frequency: give it in hertz",
        )
        require(math.isfinite(self.gain_db + self.lo_offset_hz), "gain and LO offset must be finite")
        check_sample_rate(self.sample_rate_hz)

    @property
    def driver(self) -> str:
        return self.device.split(":")[0].lower()

    @property
    def arguments(self) -> str:
        return self.device.partition(":")[2].strip()

    @property
    def external_clock(self) -> bool:
        return self.clock_source not in ("", "internal")


class Driver:
    """A vendor's block, tuned, with the `settings` that the radio then reports."""

    block: Any

    def __init__(self, tuning: Tuning, transmit: bool) -> None:
        self.tuning, self.transmit = tuning, transmit
        self.settings: dict[str, Any] = {"device": tuning.device, "lo_offset_hz": tuning.lo_offset_hz}
        self.filters: list[Any] = []  # between the link's samples and the radio's, in the order of flow
        self.gain_span_db: Span | None = None  # if the radio reports one
        try:
            self._open()
            self.set_gain_db(tuning.gain_db)
        except InputError:
            raise
        except ImportError as error:
            raise InputError(
                f"this GNU Radio has no {tuning.driver} support ({error}): install it"
            ) from error
        except (RuntimeError, ValueError, LookupError) as error:
            raise InputError(f"cannot use {tuning.device} ({error}): {remedy(tuning.device)}") from error

    def _open(self) -> None:
        raise NotImplementedError

    def set_gain_db(self, gain_db: float) -> None:
        raise NotImplementedError

    def _require_gain(self, gain_db: float, span: Span) -> None:
        self.gain_span_db = span
        require(
            within(gain_db, [span]),
            f"{self.tuning.device} has no gain of {gain_db:g} dB: "
            f"choose one from {format_ranges([span], 1)} dB",
        )

    def _require_frequency(self, spans: list[Span]) -> None:
        """With no `spans`, only reading it back shows whether it was reached."""
        asked_hz, offset_hz = self.tuning.frequency_hz, self.tuning.lo_offset_hz
        require(
            not spans or within(asked_hz + offset_hz, spans),
            f"{self.tuning.device} cannot tune to {(asked_hz + offset_hz) / 1e6:.10g} MHz"
            f"{', the frequency plus the LO offset' if offset_hz else ''}: "
            f"choose a frequency within its range, {format_ranges(spans)} MHz",
        )

    def _require_choice(self, kind: str, name: str, names: list[str]) -> None:
        remedy = (
            f"choose one of {', '.join(names)}" if names else "its driver offers no choice, so leave it out"
        )
        require(name in names, f"{self.tuning.device} has no {kind} {name!r}: {remedy}")

    def _require_lock(self, locked: Callable[[], bool] | None) -> None:
        """`locked` reads the radio's sensor, if it has one."""
        until_s = time.monotonic() + LOCK_S
        while locked and not locked():
            require(
                time.monotonic() < until_s,
                f"{self.tuning.device} does not lock to its {self.tuning.clock_source} reference: "
                "check the reference's cable, frequency and level",
            )
            time.sleep(0.05)
        self.settings["ref_locked"] = True if locked else None

    def _require_reached(self, rate_hz: float, frequency_hz: float, rates: list[Span]) -> None:
        tuning = self.tuning
        known = f", within {format_ranges(rates)} MS/s" if rates else ""
        require(
            abs(rate_hz / tuning.sample_rate_hz - 1) <= RATE_TOLERANCE,
            f"{tuning.device} runs at {rate_hz:.10g} S/s when asked for {tuning.sample_rate_hz:.10g}: "
            f"choose a rate that both radios can make{known}",
        )
        require(
            abs(frequency_hz - tuning.frequency_hz) <= FREQUENCY_TOLERANCE * tuning.sample_rate_hz,
            f"{tuning.device} tunes to {frequency_hz:.12g} Hz when asked for {tuning.frequency_hz:.12g}: "
            "choose another frequency, or a smaller LO offset",
        )
        self.settings |= {"sample_rate_hz": rate_hz, "frequency_hz": frequency_hz}


def within(value: float, spans: list[Span]) -> bool:
    return any(low <= value <= high for low, high in spans)


def format_ranges(spans: list[Span], unit: float = 1e6) -> str:
    texts = []
    for span in spans:
        low, high = (f"{end / unit:.6g}" for end in span)
        texts.append(low if low == high else f"{low} to {high}")
    return ", ".join(texts)
