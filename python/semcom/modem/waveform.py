"""What a waveform offers to the rest of the package. docs/plugins.md shows how to write one."""

import secrets
from abc import ABC, abstractmethod
from typing import NamedTuple, Protocol

import numpy as np

from semcom.array_types import ComplexArray
from semcom.errors import InputError, require
from semcom.modem.baseband import FINGERPRINT_BITS, SENDER_BITS
from semcom.modem.schedule import BurstSchedule, Outlet, Schedule, Timing
from semcom.modem.synchronising import Synchronising
from semcom.plugins import WAVEFORMS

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


class Waveform(ABC):
    """Carries payloads of complex symbols as samples, and knows nothing of what they mean.

    The entry point that a card's `waveform` names is called with the codec's `code`, and gives one.

    Attributes:
        name: Its entry point's.
        version: Of its format on the air.
        samples_per_symbol: The sample rate over the symbol rate, in whose bandwidth an Es/N0 is stated.
        occupancy: The share of the sample rate that its signal takes up.
        max_symbols: The longest payload of one frame.
        scheduled: Whether one item goes out in each period, or none, and is read with phase and gain unknown.
    """

    name: str
    version: int
    samples_per_symbol: float
    occupancy: float
    max_symbols: int
    scheduled = False

    @abstractmethod
    def framer(self, level_dbfs: float, run: int | None, interval_s: float, sample_rate_hz: float) -> Framing:
        """A new sender.

        Args:
            level_dbfs: At which symbols of power 1 go out.
            run: Its id, or None to draw one.
            interval_s: From one item to the next, for a waveform that states it on the air.
            sample_rate_hz: Of its samples.
        """

    @abstractmethod
    def synchroniser(self, sample_rate_hz: float) -> Synchronising:
        """A new receiver of samples at this rate."""

    @abstractmethod
    def span_samples(self, payload_symbols: int) -> int:
        """The length of a burst or a slot with all its overhead, and without its silence."""

    def schedule(self, outlet: Outlet, timing: Timing, framer: Framing) -> Schedule:
        """Decides when each of `framer`'s frames goes out."""
        return BurstSchedule(outlet, timing)

    def warm_up(self, receiving: bool = True) -> None:  # noqa: B027
        """Loads the compiled kernels, so that no sample waits for them."""

    def symbol_rate_hz(self, sample_rate_hz: float) -> float:
        return sample_rate_hz / self.samples_per_symbol

    def bandwidth_hz(self, sample_rate_hz: float) -> float:
        return self.occupancy * sample_rate_hz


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
    """The waveform that a card names, set up for the payloads of `code`."""
    return WAVEFORMS.load(name)(code)
