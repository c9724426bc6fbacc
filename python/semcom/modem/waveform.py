"""What a waveform offers to the rest of the package. docs/plugins.md shows how to write one."""

import inspect
import math
import secrets
from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cache
from numbers import Real
from typing import Any, NamedTuple, Protocol

import numpy as np

from semcom.array_types import ComplexArray
from semcom.errors import InputError, require
from semcom.modem.baseband import DEFAULT_LEVEL_DBFS, DEFAULT_SAMPLE_RATE_HZ, FINGERPRINT_BITS, SENDER_BITS
from semcom.modem.joining import Joiner, JoiningSynchroniser
from semcom.modem.parts import Division, division_of, parts_of
from semcom.modem.schedule import BurstSchedule, Outlet, Schedule, Timing
from semcom.modem.synchronising import Synchronising
from semcom.plugins import WAVEFORMS

DEFAULT_WAVEFORM = "burst"  # of a card, a recording or a block that names none
OWN_MODEL_WAVEFORM = "ofdm"  # the default of `Air` and of new tensor codecs
#: What a card or a recording keeps beside a waveform's name. Each is an attribute of `Waveform`.
SETTINGS = ("min_snr_db", "dft_spread")


class Place(NamedTuple):
    """Where a frame lies, in samples.

    Args:
        start: On its sender's clock, or None if it may go out at any time.
        offset: Of its burst or slot, within the frame.
        length: Of that burst or slot, as `Waveform.span_samples` gives it.
    """

    start: int | None
    offset: int
    length: int


class Framing(Protocol):
    """One sender's payloads to samples.

    Attributes:
        run: The sender's id, 0 to 65,535.
        count: Of its next frame. Each frame adds 1, and a caller may move it on to leave counts out.
        period_samples: On a schedule, the samples of each count. Otherwise None.
    """

    run: int
    count: int
    period_samples: int | None

    def place(self, payload_symbols: int) -> Place:
        """Of the next frame, if its payload has this length."""

    def frame(self, payload: ComplexArray, fingerprint: int = 0, gain_db: float = 0.0) -> ComplexArray:
        """The complex64 samples of the next frame with its silence, at a full scale of 1.0.

        Args:
            payload: (N,) symbols, at most `max_symbols`. Those of power 1 go out at the sender's level.
            fingerprint: 20 bits that name the payload's meaning, which the receiver gets back.
            gain_db: Added to the level, for this frame alone.
        """


class Sized(Protocol):
    """What any waveform may know of a model's payloads. Every codec is one."""

    @property
    def fingerprint(self) -> int:
        """The 20 bits that its frames carry."""

    @property
    def symbols(self) -> int:
        """The most that one item takes."""


class Code(Sized, Protocol):
    """What a waveform without pilots must know of its payloads, to tell them from noise and to time them."""

    @property
    def size(self) -> int:
        """How many payloads can be told apart."""

    def near(self, seen: ComplexArray) -> ComplexArray:
        """(M, symbols) payloads, among them those that fit the rows of `seen` best at any phase and gain."""


class Payloads(NamedTuple):
    """A `Sized` that is no more than that."""

    fingerprint: int
    symbols: int
    division: Division = Division.WHOLE


class PointCode:
    """The `Code` of a constellation, whose `points` are complex64 (size, symbols)."""

    def __init__(self, fingerprint: int, points: ComplexArray) -> None:
        self.fingerprint, self._points = fingerprint, points
        self.size, self.symbols = points.shape

    def near(self, seen: ComplexArray) -> ComplexArray:
        return self._points


class Waveform(ABC):
    """Carries payloads of complex symbols as samples, and knows nothing of what they mean.

    The entry point that a card's `waveform` names is called with the codec's `Sized`, and gives one. It is
    called with None where only rates and bandwidth matter, or payloads of any model are carried. Those of
    `SETTINGS` that a user gives are passed as keyword arguments, if it has arguments of their names.

    Attributes:
        name: Its entry point's.
        version: Of its format on the air.
        samples_per_symbol: The sample rate over the symbol rate, in whose bandwidth an Es/N0 is stated.
        occupancy: The share of the sample rate that its signal takes up.
        max_symbols: The longest payload of one frame. `named` divides a model's longer ones among several.
        scheduled: Whether one item goes out in each period, or none.
        coherent: Whether known symbols give a payload its phase and gain. If not, decoders do without.
        numbered: Whether its frames carry a sender, a count and a fingerprint. If not, it carries only the
            frames of a standard, whose codec has the fingerprint 0.
        peak_share: Of a lone symbol's amplitude, that its largest sample has. Less if it is spread in time.
        min_snr_db: The lowest Es/N0 that it is set to be received at, or None if it has no such setting.
        dft_spread: Whether a multicarrier waveform spreads its payload by a DFT, which lowers its peaks.
    """

    name: str
    version: int
    samples_per_symbol: float
    occupancy: float
    max_symbols: int
    scheduled = False
    coherent = True
    numbered = True
    peak_share = 1.0
    min_snr_db: float | None = None
    dft_spread = False

    @property
    def settings(self) -> dict[str, Any]:
        """With which `named` gives this waveform again."""
        return settings_in({key: getattr(self, key) for key in SETTINGS})

    def for_snr(self, snr_db: float) -> "Waveform":
        """One of its kind that can be received at this Es/N0, as far as it has a setting for that."""
        return self

    def down_to(self, snr_db: float) -> "Waveform":
        """As `for_snr`, but never set higher than it is."""
        return self if self.min_snr_db is None or self.min_snr_db <= snr_db else self.for_snr(snr_db)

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
        """Decides when each frame goes out.

        Args:
            outlet: The transmitter that it directs.
            timing: What that transmitter asks for.
            framer: Makes the frames.
        """
        return BurstSchedule(outlet, timing)

    def warm_up(self, receiving: bool = True) -> None:  # noqa: B027
        """Loads the compiled kernels, so that no sample waits for them. A receiver's too, if `receiving`."""

    def sample_rate_hz(self, symbol_rate_hz: float) -> float:
        """At which it is sent and received, for this symbol rate."""
        return self.samples_per_symbol * symbol_rate_hz

    def symbol_rate_hz(self, sample_rate_hz: float) -> float:
        """The inverse of `sample_rate_hz`."""
        return sample_rate_hz / self.samples_per_symbol

    def bandwidth_hz(self, sample_rate_hz: float) -> float:
        """The whole width of its signal, which is centred on 0 Hz."""
        return self.occupancy * sample_rate_hz


class DividedWaveform(Waveform):
    """Sends each payload of `code` as frames of `inner`, back to back. Counts are of payloads."""

    def __init__(self, inner: Waveform, code: Sized) -> None:
        require(
            not inner.scheduled,
            f"an item of {code.symbols:,} symbols does not fit the {inner.name} waveform, which sends up to "
            f"{inner.max_symbols:,} in a period: use the burst waveform, or fewer symbols",
        )
        self.name, self.version, self.coherent = inner.name, inner.version, inner.coherent
        self.samples_per_symbol, self.occupancy = inner.samples_per_symbol, inner.occupancy
        self.max_symbols = inner.max_symbols
        self.min_snr_db, self.dft_spread = inner.min_snr_db, inner.dft_spread
        self.peak_share = inner.peak_share
        self.parts = parts_of(code, inner.max_symbols)
        self._inner, self._code = inner, Payloads(code.fingerprint, code.symbols, division_of(code))
        self._frame_samples = cache(self._count_frame_samples)

    def for_snr(self, snr_db: float) -> Waveform:
        return DividedWaveform(self._inner.for_snr(snr_db), self._code)

    def framer(self, level_dbfs: float, run: int | None, interval_s: float, sample_rate_hz: float) -> Framing:
        return DividingFramer(self, self._inner.framer(level_dbfs, run, interval_s, sample_rate_hz))

    def synchroniser(self, sample_rate_hz: float) -> Synchronising:
        joiner = Joiner(self._code.fingerprint, self.parts, self._frame_samples)
        return JoiningSynchroniser(self._inner.synchroniser(sample_rate_hz), joiner)

    def span_samples(self, payload_symbols: int) -> int:
        *others, last = self.parts.lengths_of(payload_symbols)
        return sum(map(self._frame_samples, others)) + self._inner.span_samples(last)

    def schedule(self, outlet: Outlet, timing: Timing, framer: Framing) -> Schedule:
        return self._inner.schedule(outlet, timing, framer)

    def warm_up(self, receiving: bool = True) -> None:
        self._inner.warm_up(receiving)

    def _count_frame_samples(self, payload_symbols: int) -> int:
        """With its silence."""
        framer = self._inner.framer(DEFAULT_LEVEL_DBFS, 0, 0.0, DEFAULT_SAMPLE_RATE_HZ)
        return len(framer.frame(np.ones(payload_symbols, np.complex64)))


class DividingFramer:
    def __init__(self, waveform: DividedWaveform, inner: Framing) -> None:
        self.run, self.count, self.period_samples = inner.run, 0, inner.period_samples
        self._waveform, self._inner = waveform, inner

    def place(self, payload_symbols: int) -> Place:
        first = self._inner.place(self._waveform.parts.lengths_of(payload_symbols)[0])
        return first._replace(length=self._waveform.span_samples(payload_symbols))

    def frame(self, payload: ComplexArray, fingerprint: int = 0, gain_db: float = 0.0) -> ComplexArray:
        parts, payload = self._waveform.parts, one_antenna(payload, "a payload")
        self._inner.count = parts.first_count(self.count, len(payload))
        frames = [self._inner.frame(*piece, gain_db) for piece in parts.split(payload, fingerprint)]
        self.count += 1
        return frames[0] if len(frames) == 1 else np.concatenate(frames)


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
    """Refuses what no `Framing.frame` takes."""
    require(0 <= fingerprint < 1 << FINGERPRINT_BITS, "a fingerprint has at most 20 bits")
    require(-400 <= gain_db <= 400, "a burst's gain must lie between -400 and 400 dB")


def settings_in(stored: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Those of `SETTINGS` that a card has, or that a recording has under a prefix."""
    return _given({key: stored.get(prefix + key) for key in SETTINGS})


def _given(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if value is not None and value is not False}


def require_numbered(waveform: Waveform) -> None:
    """Refuses one that cannot carry a user's own payloads."""
    require(
        waveform.numbered,
        f"the {waveform.name} waveform carries only its standard's frames: use ofdm or burst",
    )


def named(name: str | Waveform = DEFAULT_WAVEFORM, code: Sized | None = None, **settings: Any) -> Waveform:
    """The waveform of an entry point.

    Args:
        name: As a card or a block gives it. A waveform stands for itself.
        code: The model whose payloads it is set up for, however long they are. None for any payload that
            fits one frame.
        **settings: Such as OFDM's `min_snr_db` and `dft_spread`. One that is None or False is left out.
    """
    settings = _given(settings)
    if isinstance(name, Waveform):
        require(not settings, f"this waveform is set up already: give its name with {', '.join(settings)}")
        return name
    make = WAVEFORMS.load(name)
    for key in settings:
        require(
            key in inspect.signature(make).parameters,
            f"the {name} waveform has no setting {key}: leave it out, or use the ofdm waveform",
        )
    snr_db, spread = settings.get("min_snr_db", 0), settings.get("dft_spread", True)
    require(
        isinstance(snr_db, Real) and math.isfinite(snr_db),
        f"min_snr_db is a number of dB, not {snr_db!r:.60}",
    )
    require(spread in (True, False), f"dft_spread is true or false, not {spread!r:.60}")
    waveform = make(code, **settings)
    if code is not None and parts_of(code, waveform.max_symbols).count > 1:
        return DividedWaveform(waveform, code)
    return waveform
