"""What a receiver knows of one sender: its schedule, clock, carrier and distortion."""

import math
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import gammainccinv

from semcom.array_types import ComplexArray
from semcom.modem.baseband import SAMPLES_PER_SYMBOL
from semcom.modem.dsp.pulse import TAIL, matched_filter
from semcom.modem.stream import layout, slots
from semcom.modem.stream.clock import JITTER, Clock
from semcom.modem.stream.clutter import LEAD, SIDE, Clutter
from semcom.modem.waveform import Code

MAX_REACH = 48.0  # samples either side of a slot's expected time: a slot less certain than that is lost
SLIP_NATS = 6.0  # by so much a slot must fit better at another time to be taken for one that has slipped
#: After a slot that was read, and after one that was not: the chance that a reading is refused as another's
#: signal, and the share of its energy that may be echoes.
TRUSTING, WARY = (1e-4, 0.06), (1e-3, 0.03)
#: The chance that another's signal may have of passing for a reading. It is less, the likelier the slot is to
#: be empty: if the sender left none of its last `FULL_RUN` empty, if it did, if the last `LONG_SILENCE` went
#: unread, and if its beacon has then stayed away too.
FILLING, SPARSE, SILENT, GONE = 3e-4, 1e-5, 1e-6, 1e-8
FULL_RUN, LONG_SILENCE = 64, 8
#: A reading from a slot that may well be empty is doubtful unless that chance is under `SURE`. So is the
#: first after a long silence that no beacon has ended, from a sender that used to fill its slots. Either is
#: given so much noise that its payload is only `DOUBTFUL_NATS` likelier than chance: no decoder is confident.
SURE, DOUBTFUL_NATS = 1e-7, 2.0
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


@cache
def _misfit(symbols: int, chance: float) -> float:
    """The energy across the point sent, in units of a symbol's noise, that has this chance to be passed."""
    return float(gammainccinv(symbols - 1, chance))


class Sender:
    """`clock` stands at the slot of `count`, which is the next to be read."""

    def __init__(self, sender: int, period: int, code: Code, sample_rate_hz: float) -> None:
        self.id, self.period, self._code, self._rate_hz = sender, period, code, sample_rate_hz
        self.count, self.clock, self.heard_at = 0, Clock(0, 0.0), 0.0
        self.cycles = 0.0
        self.reach = MAX_REACH  # either side of the slot: far enough to see one that overlaps its place
        self._anchor: Clock | None = None  # from beacons alone, in case a wrong slot has misled `clock`
        self._distortion, self._weight = 0.003, 0.003**-2
        self._trust, self._slips = WARY, 0
        self._slots = 0  # listened to so far
        self._unread, self._unread_share = 0, 0.0  # slots in a row, and of the recent ones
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
        self._unread = 0 if slot else self._unread + 1
        self._unread_share += (float(slot is None) - self._unread_share) / RECENT_SLOTS
        return slot

    def _false_chances(self) -> tuple[float, float]:
        """Those that noise and other signals may have of passing for the next reading."""
        if self._unread >= LONG_SILENCE:
            foreign = GONE if self.count - self._beacon_count >= self.beacon_every else SILENT
            return foreign, foreign
        faint = self.count - self._faint_count <= RECENT_SLOTS and self._unread_share <= FEW_UNREAD
        filling = self._unread < 2 and self.count - self._empty_count > FULL_RUN
        noise = NOISE_IF_FAINT if self._trust is TRUSTING and (filling or faint) else NOISE
        return noise, FILLING if filling else SPARSE

    def _doubtful(self, chance: float, limit: float, noise_chance: float) -> bool:
        """Of a reading that other signals, held to `limit`, and noise would give with these chances."""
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
        first = clock.time - half * slots.STEP - window.origin
        seen = slots.candidates(
            window.samples, first, 2 * half + 1, self._code.symbols, self.cycles, window.dc
        )
        row, _, along = slots.weigh(seen, spread, self._code.near(seen), noise, 0.0)[:3]
        return along / noise - 0.5 * ((row - half) * slots.STEP / spread) ** 2 - math.log(spread) + presence

    def _read(self, window: Window, clutter: Clutter, others: Iterable["Sender"]) -> Slot | None:
        samples, origin, dc, floor, before = window
        clock, symbols, trust = self.clock, self._code.symbols, self._trust
        false, foreign = self._false_chances()
        (refused, echoes), self._trust = trust, WARY
        if 4 * (spread := clock.spread) > MAX_REACH or self._slips > 2:
            return None
        wide, half = int(self.reach / slots.STEP), int(4 * spread / slots.STEP)
        around = slots.candidates(
            samples, clock.time - wide * slots.STEP - origin, 2 * wide + 1, symbols, self.cycles, dc
        )
        inner, first = slice(wide - half, wide + half + 1), clock.time - half * slots.STEP
        least, most, strongest, rival = slots.survey(around, inner.start, inner.stop)
        steady = before <= 2 * floor
        if not steady:  # another sender was there, or the floor has just risen and is high here too
            floor = max(floor, min(before, 3 * least / symbols))
        tries = self._code.size * (1 + 2 * spread)
        threshold = floor * math.log(tries / false)
        if strongest <= threshold:
            self._empty_count = self.count
        # A wide search may hold two slots, of which either may be another sender's.
        if not (threshold < strongest and most < math.inf) or rival > 2 * threshold + 0.01 * strongest:
            return None
        seen = around[inner]
        points = self._code.near(seen)
        distortion = min(max(self._distortion, 0.0), 0.1)
        row, point, along, across, noise, shift, left = slots.weigh(seen, spread, points, floor, distortion)
        # A slot that is much stronger than this one is another sender's, unless the last one was lost too.
        doubtful = most > along + across + noise or across > _misfit(symbols, 0.02) * noise
        if doubtful and along + SLIP_NATS * noise < most < (30 * along if trust is TRUSTING else math.inf):
            nearby = self._code.near(around)
            there, other, better, rest, blur = slots.weigh(around, MAX_REACH, nearby, floor, distortion)[:5]
            overlaps = (
                half < abs(there - wide) < slots.PHASES * (symbols - 0.25 if trust is TRUSTING else math.inf)
            )
            moved = (
                overlaps
                and rest < _misfit(symbols, refused) * blur + echoes * better
                and not np.array_equal(nearby[other], points[point])
            )
            if moved and better > along + SLIP_NATS * noise:
                self._slips += steady  # after three in a row, its clock waits for a beacon
                return None
        if along < threshold or across > _misfit(symbols, refused) * noise + echoes * along:
            return None
        time, stride = first + row * slots.STEP, float(SAMPLES_PER_SYMBOL)
        heard = matched_filter(
            samples, time - origin - stride * LEAD, stride, LEAD + symbols + SIDE, self.cycles, dc
        )[0]
        chance = clutter.chance(heard, along, window.floor, tries)
        if chance > foreign:
            return None
        claims = (other._claim(window, time, noise) for other in others if other is not self)
        claim = max(claims, default=-math.inf)
        if claim > -math.inf and self._claim(window, time, noise) < claim + CLAIM_NATS:
            return None
        self.clock, self.heard_at = clock.given(clock.time + shift, left), clock.time
        self._trust, self._slips = TRUSTING, 0
        if along < FAINT * threshold:
            self._faint_count = self.count
        gain = slots.gain_of(seen[row], points[point])
        noise = max(noise - slots.MISFIT * along / symbols, across / _misfit(symbols, 0.01))
        if self._doubtful(chance, foreign, tries * math.exp(-along / floor)):
            noise = max(noise, along / (math.log(self._code.size) + DOUBTFUL_NATS))
        self._filled = foreign == FILLING
        return Slot(time, seen[row] / np.complex64(gain), gain, noise)

    def advance(self) -> None:
        self._expect(self.count + 1, self.clock)

    def _expect(self, count: int, clock: Clock) -> None:
        self.count, self.clock = count, clock.at(self._slot_start(count), self._rate_hz)
        self.reach = min(max(4 * self.clock.spread, SAMPLES_PER_SYMBOL * (self._code.symbols + 1)), MAX_REACH)

    def _slot_start(self, count: int) -> int:
        return layout.slot_start(self.id, count, self.period, self._code.symbols)
