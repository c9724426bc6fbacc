"""What a receiver knows of one sender: its schedule, clock, carrier and distortion."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from functools import cache
from typing import Generic, NamedTuple, TypeVar

from scipy.special import gammainccinv

from semcom.array_types import ComplexArray
from semcom.modem.baseband import SAMPLES_PER_SYMBOL
from semcom.modem.dsp.pulse import TAIL, matched_filter
from semcom.modem.stream import layout, slots
from semcom.modem.stream.clock import JITTER, Clock
from semcom.modem.stream.clutter import LEAD, SIDE, Clutter, Standing
from semcom.modem.stream.marked import MarkedSlots
from semcom.modem.waveform import Code

Slots = TypeVar("Slots", Code, MarkedSlots)


class Trust(NamedTuple):
    refused: float  # the chance that a reading is refused as another's signal
    echoes: float  # the share of its energy that may be echoes


MAX_REACH = 48.0  # samples either side of a slot's expected time: a slot less certain than that is lost
TRUSTING, WARY = Trust(1e-4, 0.06), Trust(1e-3, 0.03)  # after a slot that was read, and one that was not
#: The chance that another's signal may have of passing for a reading. It is less, the likelier the slot is to
#: be empty: if the sender left none of its last `FULL_RUN` empty, if it did, if the last `LONG_SILENCE` went
#: unread, and if its beacon has then stayed away too.
FILLING, SPARSE, SILENT, GONE = 3e-4, 3e-6, 1e-6, 1e-8
FULL_RUN, LONG_SILENCE = 64, 8
#: A reading from a slot that may well be empty is doubtful unless that chance is under `SURE`. So is the
#: first after a long silence that no beacon has ended, from a sender that used to fill its slots. Either is
#: given so much noise that its payload is only `DOUBTFUL_NATS` likelier than chance: no decoder is confident.
SURE, DOUBTFUL_NATS = 1e-7, 2.0
#: A sender that is faint among other signals looks as if it left slots empty. It shows that it does not by
#: the slots that it lately had: hardly any held less energy than noise does on average, as a third or more of
#: empty ones would, and many times more held a reading that `SPARSE` refuses, as few empty ones would. Until
#: `STRUGGLING_RUN` in a row go unread, it then has the limit `STRUGGLING`, and what that adds is doubtful.
STRUGGLING, STRUGGLING_RUN = 1e-3, 4
LATE_SLOTS, HOLLOW_SHARE, MARGINAL_RATIO = 512, 0.016, 4.0
NEW_SLOTS = 8  # until so many show its habits, a reading that a sparse sender would lose is doubtful too
#: The same chance for noise. The first holds after a slot that was read, where a faint one is likelier than
#: an empty one: the sender fills its slots, or few of the recent ones went unread and one of them was faint.
NOISE_IF_FAINT, NOISE = 3e-4, 1e-6
RECENT_SLOTS, FEW_UNREAD = 32, 0.25
FAINT = 2.0  # times the least energy that is read
CLAIM_NATS = 3.0  # by so much a slot must be likelier this sender's than another's that is due there too


class Window(NamedTuple):
    """The samples about a slot, and what the quiet stretch before it held."""

    samples: ComplexArray
    origin: int  # the position of the first
    dc: complex
    floor: float  # the noise in a symbol
    before: float  # the power that was just there


class Slot(NamedTuple):
    time: float
    payload: ComplexArray  # at the phase and scale of the likeliest point
    gain: complex  # of a unit symbol
    noise: float


class Found(NamedTuple):
    """A slot that is shaped like a reading. Energies are along and across what it is known to hold."""

    slot: Slot
    along: float
    across: float
    floor: float  # that it was held against
    noise: float  # that a symbol should have
    shift: float  # the posterior mean of its time, in samples from the clock's
    spread: float  # and its standard deviation
    choices: int = 1  # by so many times its payload had more rivals than the code's `size` says


@cache
def misfit(symbols: int, chance: float) -> float:
    """The energy across the point sent, in units of a symbol's noise, that has this chance to be passed."""
    return float(gammainccinv(symbols - 1, chance))


class Sender(ABC, Generic[Slots]):
    """`clock` stands at the slot of `count`, which is the next to be read."""

    def __init__(self, sender: int, period: int, code: Slots, sample_rate_hz: float) -> None:
        self.id, self.period, self._rate_hz = sender, period, sample_rate_hz
        self._code: Slots = code
        self.count, self.clock, self.heard_at = 0, Clock(0, 0.0), 0.0
        self.cycles = 0.0
        self.reach = MAX_REACH  # either side of the slot: far enough to see one that overlaps its place
        self._anchor: Clock | None = None  # from beacons alone, in case a wrong slot has misled `clock`
        self._distortion, self._weight = 0.003, 0.003**-2
        self._trust, self._slips = WARY, 0
        self._slots = 0  # listened to so far
        self._unread, self._unread_share = 0, 0.0  # slots in a row, and of the recent ones
        self._late = self._hollow = self._marginal = 0.0  # late slots in all, and of those two kinds
        #: The last counts that had a beacon, no energy, and a faint reading.
        self._beacon_count, self._empty_count, self._faint_count = 0, -math.inf, -math.inf
        self._filled = False  # whether it filled its slots up to the last reading, with no beacon since
        self.beacon_every = layout.beacon_every(period, sample_rate_hz / SAMPLES_PER_SYMBOL)
        self._last = self.clock, 0.0  # the last slot's clock and `_log_presence`, from before it was read

    def expects(self, period: int, count: int, time: float) -> bool:
        """Whether a beacon is this sender's next, give or take a few lost samples or an echo."""
        if period != self.period or count <= self._beacon_count or self._anchor is None:
            return False
        due = self._anchor.at(self._slot_start(count) - layout.BEACON_LEAD, self._rate_hz)
        return abs(time - due.time) < MAX_REACH + 6 * due.spread

    def beacon(self, count: int, time: float, cycles: float, gain: float, noise: float, floor: float) -> None:
        """`time` is its first symbol's. One that fits no clock starts afresh, as after a restart."""
        symbol = self._slot_start(count) - layout.BEACON_LEAD
        spread = math.sqrt(noise / gain / layout.BEACON_SYMBOLS + (JITTER / 4) ** 2)
        fresh = Clock(symbol, time, time_variance=JITTER**2 + spread**2)
        anchor = clock = None
        if self._anchor and symbol > self._anchor.symbol:
            anchor, clock = (each.at(symbol, self._rate_hz) for each in (self._anchor, self.clock))
            anchor, clock = anchor.measured(time, spread), clock.measured(time, spread)
        self._anchor = anchor or clock or fresh
        self._expect(count, clock or self._anchor)
        self.cycles, self.heard_at, self._trust, self._slips = cycles, time, TRUSTING, 0
        self._beacon_count, self._filled = count, False
        unit = gain / (layout.BEACON_POWER if count else layout.FIRST_BEACON_POWER)
        weight = (0.15 * noise / unit + 1e-6) ** -2
        self._weight = self._weight * 0.8 + weight
        self._distortion += ((noise - floor) / unit - self._distortion) * weight / self._weight

    @property
    def needs(self) -> int:
        """The sample up to which the next slot may extend."""
        return int(self.clock.time + self.reach) + SAMPLES_PER_SYMBOL * (self._code.symbols + SIDE) + TAIL + 2

    def read(self, window: Window, clutter: Clutter, others: Iterable["Sender"]) -> Slot | None:
        """None for a slot that is empty, or holds something else. `others` may have slots due close by."""
        self._last = self.clock, self._log_presence()
        slot = self._read(window, clutter, others)
        self._slots += 1
        kept = 1 - 1 / LATE_SLOTS
        self._late = kept * self._late + 1
        self._hollow, self._marginal = kept * self._hollow, kept * self._marginal
        self._unread = 0 if slot else self._unread + 1
        self._unread_share += (float(slot is None) - self._unread_share) / RECENT_SLOTS
        return slot

    def _false_chances(self) -> tuple[float, float]:
        """Those that noise and other signals may have of passing for the next reading."""
        if self._unread >= LONG_SILENCE:
            foreign = GONE if self.count - self._beacon_count >= self.beacon_every else SILENT
            return foreign, foreign
        faint = self.count - self._faint_count <= RECENT_SLOTS and self._unread_share <= FEW_UNREAD
        filling = self._is_filling()
        noise = NOISE_IF_FAINT if self._trust is TRUSTING and (filling or faint) else NOISE
        return noise, FILLING if filling else SPARSE

    def _is_filling(self) -> bool:
        return self._unread < 2 and self.count - self._empty_count > FULL_RUN

    def _is_struggling(self) -> bool:
        hollow = self._hollow + 2  # more than were counted, since a short run proves little
        fills = hollow <= HOLLOW_SHARE * self._late and self._marginal >= MARGINAL_RATIO * hollow
        return fills and self._unread < STRUGGLING_RUN

    def _doubtful(self, chance: float, limit: float, noise_chance: float) -> bool:
        """Of a reading that other signals, held to `limit`, and noise would give with these chances."""
        if chance > limit:
            return True
        if limit < FILLING:
            return chance > SURE or (self._filled and self._unread >= LONG_SILENCE)
        return self._slots < NEW_SLOTS and (chance > SPARSE or noise_chance > NOISE)

    def _log_presence(self) -> float:
        """Of the chance that the next slot is filled, by Laplace's rule of succession on those unread."""
        return math.log(max(1 - self._unread_share, 1 / RECENT_SLOTS) / (1 + self._unread))

    def _claim(self, window: Window, time: float, noise: float) -> float:
        """In nats, how well this sender's last or next slot explains what was found at `time`."""
        clock, presence = self._last
        if abs(self.clock.time - time) < abs(clock.time - time):
            clock, presence = self.clock, self._log_presence()
        spread = clock.spread
        if 4 * spread > MAX_REACH or abs(clock.time - time) > 4 * spread + SAMPLES_PER_SYMBOL * SIDE:
            return -math.inf
        half = int(4 * spread / slots.STEP)
        row, along = self._best_fit(self._candidates(window, clock, half), spread, noise)
        return along / noise - 0.5 * ((row - half) * slots.STEP / spread) ** 2 - math.log(spread) + presence

    def _candidates(self, window: Window, clock: Clock, half: int) -> ComplexArray:
        """The slot at the clock's time, in the middle row, and at `half` steps to either side."""
        first = clock.time - half * slots.STEP - window.origin
        return slots.candidates(
            window.samples, first, 2 * half + 1, self._code.symbols, self.cycles, window.dc
        )

    def _read(self, window: Window, clutter: Clutter, others: Iterable["Sender"]) -> Slot | None:
        clock, trust = self.clock, self._trust
        false, foreign = self._false_chances()
        self._trust = WARY
        if 4 * clock.spread > MAX_REACH or self._slips > 2:
            return None
        tries = self._code.size * (1 + 2 * clock.spread)
        nats = math.log(tries / false)
        found = self._find(window, trust, nats)
        if not found:
            return None
        tries *= found.choices
        stride = float(SAMPLES_PER_SYMBOL)
        first, count = found.slot.time - window.origin - stride * LEAD, LEAD + self._code.symbols + SIDE
        heard = matched_filter(window.samples, first, stride, count, self.cycles, window.dc)[0]
        standing = clutter.stands_out(heard, window.floor)
        chance = standing.chance * self._points_by_chance(found, standing, tries)
        refused = chance > (STRUGGLING if self._is_struggling() else foreign)
        if chance > SPARSE:
            self._marginal += 1
        if refused or self._is_anothers(window, found, others):
            return None
        self.clock, self.heard_at = clock.given(clock.time + found.shift, found.spread), clock.time
        self._trust, self._slips = TRUSTING, 0
        if found.along < FAINT * found.floor * nats:
            self._faint_count = self.count
        slot = found.slot
        noise_chance = tries * math.exp(-found.along / found.floor)
        if self._doubtful(chance, foreign, noise_chance) or self._fits_too_easily(standing):
            slot = slot._replace(
                noise=max(slot.noise, found.along / (math.log(self._code.size) + DOUBTFUL_NATS))
            )
        self._filled = foreign == FILLING
        return slot

    def _is_anothers(self, window: Window, found: Found, others: Iterable["Sender"]) -> bool:
        """Whether another sender's slot is due there too, and this one's claim is not clearly better."""
        time, noise = found.slot.time, found.noise
        claim = max(
            (each._claim(window, time, noise) for each in others if each is not self), default=-math.inf
        )
        return claim > -math.inf and self._claim(window, time, noise) < claim + CLAIM_NATS

    @property
    def _expected_distortion(self) -> float:
        return min(max(self._distortion, 0.0), 0.1)

    # What depends on the kind of slot.

    def _fits_too_easily(self, standing: Standing) -> bool:
        """Whether a good fit says little of a slot that stands out like this."""
        return False

    @abstractmethod
    def _find(self, window: Window, trust: Trust, nats: float) -> Found | None:
        """What lies in the next slot, if it is shaped like a reading and has `nats` times the floor."""

    @abstractmethod
    def _best_fit(self, seen: ComplexArray, spread: float, noise: float) -> tuple[int, float]:
        """The row of `seen` that is most like a slot, and its energy along what a slot is known to hold."""

    @abstractmethod
    def _points_by_chance(self, found: Found, standing: Standing, tries: float) -> float:
        """That a random signal in the slot would fit as well."""

    def advance(self) -> None:
        self._expect(self.count + 1, self.clock)

    def _expect(self, count: int, clock: Clock) -> None:
        self.count, self.clock = count, clock.at(self._slot_start(count), self._rate_hz)
        self.reach = min(max(4 * self.clock.spread, SAMPLES_PER_SYMBOL * (self._code.symbols + 1)), MAX_REACH)

    def _slot_start(self, count: int) -> int:
        return layout.slot_start(self.id, count, self.period, self._code.symbols)
