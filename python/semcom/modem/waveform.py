"""What a waveform offers to the rest of the package, and the table by which a model's card picks one."""

import pkgutil
import secrets
from typing import NamedTuple, Protocol

import numpy as np

from semcom.array_types import ComplexArray
from semcom.errors import InputError, require
from semcom.modem.baseband import FINGERPRINT_BITS, SENDER_BITS
from semcom.modem.synchronising import Synchronising

#: A card's `waveform` -> "module:class" under semcom.modem.
WAVEFORMS = {"burst": "burst.waveform:BurstWaveform", "stream": "stream.waveform:StreamWaveform"}
DEFAULT_WAVEFORM = "burst"


class Place(NamedTuple):
    """Of a frame, in samples."""

    start: int | None  # on its sender's clock, or None if it may go out at any time
    offset: int  # of its burst or slot, within the frame
    length: int


class Framing(Protocol):
    """One sender's payloads to samples."""

    run: int
    count: int
    period_samples: int | None  # on a schedule, each count has so many

    def place(self, payload_symbols: int) -> Place:
        """Of the next frame."""

    def frame(self, payload: ComplexArray, fingerprint: int = 0, gain_db: float = 0.0) -> ComplexArray: ...


class Sized(Protocol):
    @property
    def fingerprint(self) -> int: ...
    @property
    def symbols(self) -> int: ...


class Code(Sized, Protocol):
    """What a waveform without pilots must know of its payloads, to tell them from noise and to time them."""

    @property
    def size(self) -> int:
        """How many payloads can be told apart."""

    def near(self, seen: ComplexArray) -> ComplexArray:
        """Rows of payloads, among them those that fit the rows of `seen` best at any phase and gain."""


class PointCode:
    def __init__(self, fingerprint: int, points: ComplexArray) -> None:
        self.fingerprint, self._points = fingerprint, points
        self.size, self.symbols = points.shape

    def near(self, seen: ComplexArray) -> ComplexArray:
        return self._points


class Waveform(Protocol):
    name: str
    version: int
    scheduled: bool  # one item goes out in each period, or none, and is read with phase and gain unknown

    def framer(
        self, level_dbfs: float, run: int | None, interval_s: float, sample_rate_hz: float
    ) -> Framing: ...
    def synchroniser(self, sample_rate_hz: float) -> Synchronising: ...

    def span_samples(self, payload_symbols: int) -> int:
        """The length of a burst or a slot, without its silence."""

    def warm_up(self, receiving: bool = True) -> None:
        """Loads the compiled kernels, so that no sample waits for them."""


def sender_id(run: int | None) -> int:
    """With none given, a new one is drawn."""
    require(run is None or 0 <= run < 1 << SENDER_BITS, "a sender's run id lies between 0 and 65535")
    return secrets.randbits(SENDER_BITS) if run is None else int(run)


def one_antenna(values: ComplexArray, what: str) -> ComplexArray:
    """As complex64 of shape (N,). A single row or column is taken, and anything wider is refused."""
    array = np.asarray(values, np.complex64)
    if array.ndim == 1:
        return array
    if sum(size > 1 for size in array.shape) > 1:
        raise InputError(
            f"{what} must have shape (N,), not {array.shape}: this waveform has one antenna, so give one "
            "antenna's row, or call ravel() if the rows follow one another in time"
        )
    return array.ravel()


def check_frame(fingerprint: int, gain_db: float) -> None:
    require(0 <= fingerprint < 1 << FINGERPRINT_BITS, "a fingerprint has at most 20 bits")
    require(-400 <= gain_db <= 400, "a burst's gain must lie between -400 and 400 dB")


def named(name: str = DEFAULT_WAVEFORM, code: Sized | None = None) -> Waveform:
    require(name in WAVEFORMS, f"the waveform {name!r} is unknown here: upgrade gr-semcom")
    return pkgutil.resolve_name(f"semcom.modem.{WAVEFORMS[name]}")(code)
