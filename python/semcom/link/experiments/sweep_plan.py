"""A sweep as bursts: which scheme, items and level each has, and how a receiver follows by their count."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from semcom.array_types import ComplexArray, FloatArray
from semcom.errors import require
from semcom.link.budget import LinkBudget
from semcom.link.channel.emulation import Emulation
from semcom.link.channel.front_end import FrontEnd
from semcom.link.channel.spectrum import SpectrumMeter, at_peak, check_equal_peak
from semcom.link.codecs.codec import UNKNOWN, Codec, LinkState
from semcom.link.experiments import periods
from semcom.link.experiments.ideal import back_off_db
from semcom.link.experiments.runner import Scheme, Tally
from semcom.link.messages import Sent, Values
from semcom.link.payload_snr import MeanSnr
from semcom.link.scoring.counts import Counts
from semcom.link.sources.drives import MAX_READINGS
from semcom.modem.baseband import COUNT_BITS, DEFAULT_LEVEL_DBFS, DEFAULT_SAMPLE_RATE_HZ, SILENCE_DBFS
from semcom.modem.joining import joined
from semcom.modem.parts import shuffle
from semcom.modem.synchronising import Burst, Synchronising
from semcom.modem.waveform import Framing, named

MAX_HELD_SYMBOLS = 1 << 28
IN_FLIGHT = 1024  # bursts, more than a flowgraph's buffers hold
_FAR_DOWN_DBFS = -120.0  # no peak clips at this level
CLOCK_SLACK = 0.998  # of a recording's length, for the offset between two radios' clocks


@dataclass(frozen=True)
class Steps:
    """The SNRs of a sweep, which are reached by lowering the transmitter's level.

    Args:
        snrs_db: The Es/N0 of each step.
        full_snr_db: The link's, at full level.
        shadowing_db: Of a simulated channel.
        peak_db: If given, each burst's peak lies this far above the power at which its step holds.
    """

    snrs_db: tuple[float, ...]
    full_snr_db: float
    shadowing_db: float = 0.0
    peak_db: float | None = None

    def __post_init__(self) -> None:
        require(
            max(self.snrs_db) <= self.full_snr_db, "no step can lie above --full-snr, the SNR at full level"
        )
        require(self.gain_db(min(self.snrs_db)) >= -120, "a sweep spans at most 120 dB")

    def gain_db(self, snr_db: float) -> float:
        return Emulation(self.bench(), self.full_snr_db).gain_db(snr_db)

    def bench(self) -> LinkBudget:
        """A link that has the full SNR at any distance."""
        return LinkBudget(self.full_snr_db, exponent=0.0, shadowing_db=self.shadowing_db)


class Load:
    """What each scheme sends at each step: `rounds` groups of `group` items.

    Args:
        items: (N, *item_shape), which rounds take in order and begin again at their end. With None, each
            burst has its own stretch of its codec's test sequence.

    Attributes:
        mean: The readings that a lost group is scored as, or None for its codec's fallback.
        level: The codecs that are known never to go out lower, and so are not encoded to find out.
        shown: The round whose first item each tally keeps.
    """

    def __init__(self, items: FloatArray | None, rounds: int, group: int) -> None:
        self.items, self.rounds, self.group = items, rounds, group
        self.mean: Values | None = None
        self.level: list[Codec] = []
        self.shown = 0
        self._payloads: dict[tuple[Codec, int, LinkState], ComplexArray] = {}

    def items_of(self, round_: int) -> FloatArray:
        assert self.items is not None
        return self.items.take(range(round_ * self.group, (round_ + 1) * self.group), 0, mode="wrap")

    def payload(self, codec: Codec, round_: int, state: LinkState = UNKNOWN) -> ComplexArray:
        """Of one round's items, which are encoded once for each state that makes a difference."""
        key = codec, round_, state if codec.adapts else UNKNOWN
        if key not in self._payloads:
            self._payloads[key] = codec.encode(self.items_of(round_), key[2])[0]
        return self._payloads[key]


class Slot(NamedTuple):
    """What one burst of a plan is."""

    round: int
    tally: Tally
    part: int
    parts: int  # that its group has


class Plan:
    """Schemes change with every group and the step after each turn of them, so that drift favours none.

    A group has one burst, or as few as hold it.

    Args:
        tallies: By scheme and step. The schemes share one waveform, and each condition is an SNR in dB.
        steps: Gives the level of each SNR.
        load: What they send.
        lowest_snr_db: That the waveform is set for, if it has such a setting and no model's is lower.

    Attributes:
        front_end: If one is set, each scheme's samples are measured behind it.
    """

    def __init__(
        self, tallies: Sequence[Sequence[Tally]], steps: Steps, load: Load, lowest_snr_db: float = math.inf
    ) -> None:
        codecs = [row[0].scheme.codec for row in tallies]
        self.steps, self.load, self.waveform = steps, load, codecs[0].waveform
        if not self.waveform.scheduled:  # set up for no one model, since it carries them all
            settings_db = [
                each.waveform.min_snr_db for each in codecs if each.waveform.min_snr_db is not None
            ]
            self.waveform = named(self.waveform.name, **self.waveform.settings).down_to(
                min([lowest_snr_db, *settings_db])
            )
        if steps.peak_db is not None:
            check_equal_peak(DEFAULT_LEVEL_DBFS + steps.peak_db, self.waveform)
        self.front_end: FrontEnd | None = None
        self._meters: dict[Scheme, SpectrumMeter] = {
            row[0].scheme: SpectrumMeter(self.waveform.occupancy) for row in tallies
        }
        self._recent: dict[int, ComplexArray] = {}  # of the test sequence's payloads, which are scored too
        self._turn: list[tuple[Tally, int, int]] = []
        for column in zip(*tallies, strict=True):
            for codec, tally in zip(codecs, column, strict=True):
                parts = math.ceil(load.group * codec.symbols / self.waveform.max_symbols)
                self._turn += [(tally, part, parts) for part in range(parts)]
        self.total = load.rounds * len(self._turn)
        widths = [load.rounds * load.group * codec.symbols for codec in codecs]
        self.symbols = sum(widths) * len(tallies[0])
        if load.items is None:
            require(
                self.total * load.group <= MAX_READINGS, f"a sweep sends at most {MAX_READINGS:,} messages"
            )
        else:
            held = self.symbols if any(codec.adapts for codec in codecs) else sum(widths)
            require(
                held <= MAX_HELD_SYMBOLS and self.total < 1 << COUNT_BITS - 1,
                "this sweep is too long to hold: give fewer --bursts",
            )

    def slot(self, burst: int) -> Slot:
        round_, place = divmod(burst, len(self._turn))
        return Slot(round_, *self._turn[place])

    def items(self, burst: int) -> FloatArray:
        """Of this burst's group."""
        slot, group = self.slot(burst), self.load.group
        if self.load.items is not None:
            return self.load.items_of(slot.round)
        items = slot.tally.scheme.codec.source.test_sequence((burst - slot.part) * group, group)
        assert items is not None
        return items

    def payload(self, burst: int) -> ComplexArray:
        """This burst's share of its group's."""
        _, tally, part, parts = self.slot(burst)
        whole = self.group_payload(burst - part)
        self._recent.pop(burst - IN_FLIGHT, None)
        own = slice(part * len(whole) // parts, (part + 1) * len(whole) // parts)
        return whole[shuffle(len(whole))[own] if parts > 1 and tally.scheme.codec.division.shuffled else own]

    def lengths(self, first: int) -> list[int]:
        """Of the parts of the group that begins here. Outside a sweep, any part's header tells them."""
        parts = self.slot(first).parts
        return np.diff(np.arange(parts + 1) * len(self.group_payload(first)) // parts).tolist()

    def group_payload(self, first: int) -> ComplexArray:
        """Of the group that begins with this burst. The encoder is told the step."""
        round_, tally, _, _ = self.slot(first)
        codec, state = tally.scheme.codec, LinkState(snr_db=tally.condition)
        if self.load.items is not None:
            return self.load.payload(codec, round_, state)
        whole = self._recent.get(first)
        if whole is None:
            whole = self._recent[first] = codec.encode(self.items(first), state)[0]
        return whole

    def hear(self, burst: Burst) -> None:
        """Is given each of its bursts that arrives, for a plan that has a return path."""

    def encode(self, progress: Callable[[int], object]) -> None:
        """Encodes a file's items before any burst is sent, so that no radio waits for a coder."""
        if self.load.items is not None:
            for burst in range(self.total):
                self.payload(burst)
                progress(burst + 1)

    def transmit(self, framer: Framing) -> tuple[ComplexArray, Sent]:
        """The framer's next burst, and its truth. That has the items only if they are the test sequence's."""
        burst, tally = framer.count, self.slot(framer.count).tally
        codec, payload, gain_db = tally.scheme.codec, self.payload(burst), self.steps.gain_db(tally.condition)
        place, start = framer.place(len(payload)), periods.start_in_period(framer, payload)
        sent = Sent(codec.truth(self.items(burst)) if self.load.items is None else {})
        sent.update(run=framer.run, sender=framer.run, burst=burst, fingerprint=codec.fingerprint)
        sent.update(sample=start + place.offset, length=place.length)
        sent.update(gain_db=gain_db, requested_snr_db=tally.condition)
        period = framer.period_samples
        if period and burst + 1 == self.total:  # a receiver looks beyond a slot
            period += periods.SHORTEST_PERIOD
        frame = framer.frame(payload, codec.fingerprint)
        if self.steps.peak_db is not None:
            frame = at_peak(frame, DEFAULT_LEVEL_DBFS + self.steps.peak_db)
        aired = self.front_end.push(frame, DEFAULT_LEVEL_DBFS) if self.front_end else frame
        self._meters[tally.scheme].push(aired)
        samples = periods.whole_period(frame, start, period)
        # The step stands for loss on the way, which comes after the back-off that a peak costs.
        return samples * np.float32(10 ** (gain_db / 20)), sent

    def finish(self) -> None:
        """After the last burst was sent: gives each scheme its `spectrum`."""
        for scheme, meter in self._meters.items():
            scheme.spectrum = meter.figures()

    def back_off_db(self, burst: int) -> float:
        """How far below its step a burst goes out: at an equal peak, or else if a file's items would clip."""
        if self.steps.peak_db is not None:
            framer = self.waveform.framer(_FAR_DOWN_DBFS, 0, 0.0, DEFAULT_SAMPLE_RATE_HZ)
            framer.count = burst
            frame = framer.frame(self.payload(burst), self.slot(burst).tally.scheme.codec.fingerprint)
            return 20 * math.log10(np.abs(frame).max()) - _FAR_DOWN_DBFS - self.steps.peak_db
        if self.load.items is None or self.slot(burst).tally.scheme.codec in self.load.level:
            return 0.0
        return back_off_db(self.waveform, self.payload(burst))


class Reception:
    """Scores the bursts of a plan into its tallies.

    Args:
        plan: The transmitter's.
        live: Whether decoding must not hold the samples up. A file's items then wait for `finish`.
        keep: Whether the bursts are kept.

    Attributes:
        unplanned: Bursts whose count, model or length is not the plan's.
        complete: Whether the plan's last burst has come.
        kept: The bursts, if they are kept.
    """

    def __init__(self, plan: Plan, live: bool, keep: bool) -> None:
        self.plan, self.counts, self.unplanned, self.complete = plan, Counts(), 0, False
        self.kept: list[Burst] = []
        self._keep, self._waits = keep, live and plan.load.items is not None
        require(
            not self._waits or plan.symbols <= MAX_HELD_SYMBOLS,
            "this sweep is too long to hold from a radio: give fewer --bursts, or record it first",
        )
        self._heard = np.zeros(plan.total, np.int32)  # how often the group that begins with each burst came
        self._parts: list[Burst] = []
        self._whole: deque[list[Burst]] = deque()
        self._first: Burst | None = None
        self._last: Burst | None = None
        self._shortest: dict[Codec, int] = {}  # of each codec's payloads
        self._due_from = 0

    def add(self, bursts: list[Burst]) -> None:
        for burst in bursts:
            _, tally, part, parts = self.plan.slot(burst.number)
            codec, length = tally.scheme.codec, len(burst.payload)
            fits = parts > 1 or codec.count_of(burst) == self.plan.load.group
            if burst.number >= self.plan.total or burst.fingerprint != codec.fingerprint or not fits:
                self.unplanned += 1
                continue
            self.plan.hear(burst)
            self.counts.add(burst.run, burst.number, burst.time_s)
            self.complete = burst.number + 1 == self.plan.total
            self._first = self._first or burst
            self._shortest[codec] = min(self._shortest.get(codec, length), length)
            if self._keep:
                self.kept.append(burst)
            last, self._last = self._last, burst
            if not (last and last.run == burst.run and burst.number - part <= last.number < burst.number):
                self._close()
            self._parts.append(burst)
            if part == parts - 1:
                self._close()
        while self._whole and not self._waits:
            self._score(self._whole.popleft())

    def check_length(self, synchroniser: Synchronising) -> bool:
        """Whether a recording that has ended has room for the bursts before and after those that it gave.

        Where it has not, those count as neither sent nor lost.
        """
        if not (self._first and self._last):
            before, room_before = 0, 0
            after, room_after = 0, synchroniser.position
        else:
            last = self._last
            before, room_before = self._first.number, self._first.position
            after = last.number + 1
            room_after = (
                synchroniser.position - last.position - self.plan.waveform.span_samples(len(last.payload))
            )
        begins = room_before >= self._least_samples(range(before), synchroniser.sample_rate_hz)
        ends = room_after >= self._least_samples(range(after, self.plan.total), synchroniser.sample_rate_hz)
        if not begins:
            self._due_from = before
        if not ends:
            self.counts.stopped_s = synchroniser.time_s
        return begins and ends

    def finish(self) -> None:
        """After the last burst: scores what still waits, and each group that was due and did not come."""
        if self.counts.stopped_s is None:
            self._close()
        while self._whole:
            self._score(self._whole.popleft())
        plan, sent = self.plan, np.zeros_like(self._heard)
        for _, numbers in self.counts.expected(plan.total):
            sent[self._due_from : len(numbers)] += 1
        for burst in np.flatnonzero(sent > self._heard).tolist():
            _, tally, part, parts = plan.slot(burst)
            if part:
                continue
            due = burst if self.counts.stopped_s is None else burst + parts - 1
            for _ in range(sent[due] - self._heard[burst]):
                tally.lose(tally.scheme.codec.truth(plan.items(burst)), plan.load.mean)

    def _least_samples(self, bursts: range, rate_hz: float) -> float:
        """That these bursts take, with their guards."""
        framer = self.plan.waveform.framer(DEFAULT_LEVEL_DBFS, 0, 0.0, rate_hz)
        lengths = {
            size: len(framer.frame(np.ones(size, np.complex64))) for size in {1, *self._shortest.values()}
        }
        codecs = (self.plan.slot(burst).tally.scheme.codec for burst in bursts)
        return CLOCK_SLACK * sum(lengths[self._shortest.get(codec, 1)] for codec in codecs)

    def _close(self) -> None:
        """Ends the latest group. One that lacks a part is lost, unless its codec takes erasures."""
        heard, self._parts = self._parts, []
        if heard:
            slot = self.plan.slot(heard[0].number)
            if len(heard) == slot.parts or slot.tally.scheme.codec.division.erasures:
                self._whole.append(heard)

    def _score(self, parts: list[Burst]) -> None:
        plan = self.plan
        round_, tally, place, count = plan.slot(parts[0].number)
        codec, number = tally.scheme.codec, parts[0].number - place
        heard = {part.number - number: part for part in parts}
        lengths = plan.lengths(number) if len(parts) < count else [len(part.payload) for part in parts]
        if any(len(part.payload) != lengths[place] for place, part in heard.items()):
            self.unplanned += len(parts)
            return
        # It has no idle floor, since a step is no evidence of how far away a sender is.
        whole = joined(heard, lengths, codec.division.shuffled)._replace(noise_dbfs=SILENCE_DBFS)
        if codec.count_of(whole) != plan.load.group:
            self.unplanned += len(parts)
            return
        (readings,) = tally.scheme.decoding.decode([whole])
        tally.add(codec.truth(plan.items(number)), readings)
        self._heard[number] += 1
        tally.partial += len(parts) < count
        tally.symbols += len(whole.payload) / plan.load.group
        snrs_db = np.array([part.snr_db for part in parts])
        lower_db = np.array([plan.back_off_db(part.number) for part in parts])
        tally.noise += float(np.mean(10 ** (-snrs_db / 10)))
        tally.noise_at_level += float(np.mean(10 ** (-(snrs_db + lower_db) / 10)))
        for part in parts:
            tally.payload_snr += MeanSnr.of(plan.payload(part.number), part)
        tally.back_off_db += float(lower_db.mean())
        if round_ == plan.load.shown:
            tally.first = codec.items_in(readings)[0]
