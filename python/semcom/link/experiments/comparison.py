"""The link of `link compare`: each scheme's waveform through the simulated channel, at equal total energy.

Energy is measured on the samples, for each item. Its unit is a symbol of power 1, at which the budget holds.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from semcom.array_types import ComplexArray, FloatArray, IntArray
from semcom.errors import require
from semcom.link.budget import LinkBudget
from semcom.link.channel.distance import Impairments, WaveformChannel
from semcom.link.channel.fading import Fading
from semcom.link.codecs.codec import Codec
from semcom.link.codecs.conventional.plain import PacketCodec, ParityCodec
from semcom.link.codecs.dot11.frames import SEQUENCE_NUMBERS
from semcom.link.codecs.dot11.rival import VehicleCodec
from semcom.link.experiments import periods
from semcom.link.experiments.runner import Point, Scheme, Tally, distances_m
from semcom.link.intervals import wilson
from semcom.modem.baseband import SENDER_BITS
from semcom.modem.synchronising import Burst

LEVEL_DBFS, NOISE_DBFS = -40.0, -90.0  # so that no power control clips
RUN_S, RUN_READINGS = 60.0, (256, 6000)  # each run is a new sender, which the receiver must find
RUN_SYMBOLS = 1 << 22  # a run of large items is shorter
ENOUGH_ERRORS = 300
HEADER_SNR_DB, HEADER_SPREAD_DB = 0.0, 0.8  # about where half of the coded headers fail, and how sharply
VEHICLE_SNR_DB = 1.5  # likewise for the frames of 802.11p
PIECE = 1 << 16  # samples that the receiver gets at a time


class Contender(Scheme):
    """A scheme with the (N, *item_shape) `items` that it sends, each encoded once."""

    def __init__(self, codec: Codec, items: FloatArray) -> None:
        super().__init__(codec)
        self.items, self.payloads = items, codec.encode_singles(items)
        self.distances_m = distances_m(codec, items)
        self.fingerprints = [codec.fingerprint] * len(items)

    def gains_db(self, budget: LinkBudget, impairments: Impairments, power: float) -> FloatArray:
        """(N,): the gain of each item's whole frame, at this mean `power`."""
        return np.zeros(len(self.items))

    def payload(self, index: int, sender: int, count: int) -> ComplexArray:
        """Of the item at this index, as that sender's burst with this count."""
        return self.payloads[index]

    def heard(self, found: Sequence[Burst]) -> list[Burst]:
        """Those of one run's bursts that hold an item, with their sender and count."""
        return [burst for burst in found if self.codec.count_of(burst) == 1]


def power_control_db(
    budget: LinkBudget, fading: Fading, distances_m: FloatArray, power: float, cliff_db: float = HEADER_SNR_DB
) -> FloatArray:
    """Each distance's gain, at mean 1: it makes up the share of the path loss that loses fewest headers.

    Args:
        budget: The link at a `power` of 1.
        fading: That the headers will meet.
        distances_m: (N,), of the senders.
        power: The mean that they may spend.
        cliff_db: The Es/N0 at which half are lost.
    """
    snr_db = budget.mean_snr_db(distances_m)
    gains = 10 ** (np.linspace(0, 1, 11)[:, None] * (snr_db.min() - snr_db) / 10)
    gains_db = 10 * np.log10(gains / gains.mean(1, keepdims=True))
    fades_db = fading.power_db(fading.gains(np.random.default_rng(0), 2000 if fading.fades else 1))
    stride = math.ceil(len(snr_db) / 64)
    margins_db = (snr_db + gains_db)[:, ::stride, None] + fades_db + 10 * math.log10(power)
    lost = ndtr((cliff_db - margins_db) / math.hypot(budget.shadowing_db, HEADER_SPREAD_DB))
    return gains_db[lost.mean((1, 2)).argmin()]


class Packet(Contender):
    """The conventional packet: the item's number in a coded header, with the best power control."""

    def __init__(self, learned: Codec, items: FloatArray) -> None:
        codec = PacketCodec(learned)
        super().__init__(codec, items)
        self.fingerprints = [codec.number(item) for item in items]

    def gains_db(self, budget: LinkBudget, impairments: Impairments, power: float) -> FloatArray:
        return power_control_db(budget, impairments.fading, self.distances_m, power)


class VehicleFrame(Contender):
    """The item's number in an 802.11p broadcast, with the packet's power control, which vehicles lack."""

    codec: VehicleCodec

    def __init__(self, learned: Codec, items: FloatArray) -> None:
        super().__init__(VehicleCodec(learned), items)
        self._numbers = [self.codec.number(item) for item in items]

    def gains_db(self, budget: LinkBudget, impairments: Impairments, power: float) -> FloatArray:
        return power_control_db(budget, impairments.fading, self.distances_m, power, VEHICLE_SNR_DB)

    def payload(self, index: int, sender: int, count: int) -> ComplexArray:
        return self.codec.payload(self._numbers[index], sender, count)

    def heard(self, found: Sequence[Burst]) -> list[Burst]:
        bursts, count = [], 0
        for burst in filter(None, map(self.codec.identified, found)):
            count += (burst.number - count) % SEQUENCE_NUMBERS  # a run may be longer than those go
            bursts.append(burst._replace(number=count))
        return bursts


def contenders(codecs: Sequence[Codec], items: FloatArray, piloted: Sequence[Codec] = ()) -> list[Contender]:
    """The codecs, and if all have an alphabet the packet, 802.11p and, on the stream, QPSK with parity.

    Args:
        codecs: Those that have an alphabet have the same.
        items: (N, *item_shape), which all send.
        piloted: Those of them whose power control suits QPSK best.
    """
    first, alphabets = codecs[0], [codec.alphabet for codec in codecs if codec.alphabet is not None]
    require(len({codec.name for codec in codecs}) == len(codecs), "two models have one name: give each once")
    require(
        all(np.array_equal(each, alphabets[0]) for each in alphabets),
        "the models cover different distances: train them with the same range and count of messages",
    )
    for codec in codecs:
        require(
            codec.waveform.numbered,
            f"{codec.name}'s bursts carry no count to score them by: leave it out, or use link simulate",
        )
    slotted = [codec for codec in codecs if codec.waveform.scheduled]
    bursts = [codec for codec in codecs if not codec.waveform.scheduled]
    if len(alphabets) < len(codecs) or first.readings_of(alphabets[0]) is None:
        return [Contender(codec, items) for codec in (*slotted, *bursts)]
    parity = [ParityCodec((piloted or slotted)[0])] if slotted else []
    learned = [Contender(codec, items) for codec in (*slotted, *parity, *bursts)]
    return [*learned, Packet(first, items), VehicleFrame(first, items)]


class _Run(NamedTuple):
    """One sender's frames."""

    chosen: IntArray  # the item in each
    frames: list[tuple[int, ComplexArray]]  # where each begins in its period, and its samples
    period: int | None
    energy: float  # for each item


@dataclass(frozen=True)
class EqualEnergyLink:
    """Its schemes are `Contender`s, and its conditions are energies. All meet the same runs.

    Args:
        budget: The link of a symbol of power 1.
        impairments: Their offsets change sign from run to run.
        interval_s: From one item to the next.
        readings: Whole runs go out until so many items have, or until the errors are enough.
        seed: Of the items' order, the senders' ids and the channel.
        keep_idle: Whether a schedule's periods have their true length. See `periods`.
        progress: Is given 1 for each tally that is full.
    """

    budget: LinkBudget
    impairments: Impairments
    interval_s: float
    readings: int
    seed: int = 0
    keep_idle: bool = False
    progress: Callable[[int], object] = lambda count: None

    def __post_init__(self) -> None:
        require(0.001 <= self.interval_s <= 10, "the interval must lie between 0.001 and 10 s")

    def own_energy(self, contender: Contender) -> float:
        """For each item, at the budget's power."""
        chosen = self._choose(contender, np.random.default_rng(0))
        return self._frame(contender, 0, chosen, np.zeros(len(contender.items))).energy

    def carry(self, tallies: list[list[Tally]]) -> None:
        for row in tallies:
            contender = row[0].scheme
            assert isinstance(contender, Contender)
            own_energy = self.own_energy(contender)
            for tally in row:
                require(0.01 <= tally.condition <= 1e9, "an energy must lie between 0.01 and 1e9 symbols")
                gains_db = contender.gains_db(self.budget, self.impairments, tally.condition / own_energy)
                self._fill(tally, contender, gains_db)
                self.progress(1)

    def _fill(self, tally: Tally, contender: Contender, gains_db: FloatArray) -> None:
        rng, sign, codec = np.random.default_rng(self.seed), 1, contender.codec
        while tally.sent < self.readings and tally.errors + tally.lost < ENOUGH_ERRORS:
            chosen, sender = self._choose(contender, rng), int(rng.integers(1 << SENDER_BITS))
            run = self._frame(contender, sender, chosen, gains_db)
            channel = self._channel(codec, tally.condition / run.energy, sign, int(rng.integers(1 << 62)))
            found = self._receive(codec, self._air(channel, run, contender.distances_m, gains_db))
            bursts = contender.heard(found)
            waiting = {
                (sender, number): codec.truth(contender.items[index : index + 1])
                for number, index in enumerate(chosen.tolist())
            }
            for burst, readings in zip(
                bursts, contender.decoding.decode(bursts) if bursts else (), strict=True
            ):
                sent = waiting.pop((burst.run, burst.number), None)
                if sent is None:
                    tally.strays += 1
                else:
                    tally.add(sent, readings)
            for sent in waiting.values():
                tally.lose(sent)
            sign = -sign

    def _rate_hz(self, codec: Codec) -> float:
        """That both ends are told."""
        if self.keep_idle or not codec.waveform.scheduled:
            return codec.usual_sample_rate_hz
        return periods.told_rate_hz(self.interval_s)

    def _choose(self, contender: Contender, rng: np.random.Generator) -> IntArray:
        """The items of one run: each as often as the next, give or take one."""
        count = int(np.clip(round(RUN_S / self.interval_s), *RUN_READINGS))
        count = min(count, max(RUN_SYMBOLS // contender.codec.symbols, 1))
        return rng.permutation(np.resize(rng.permutation(len(contender.items)), count))

    def _frame(self, contender: Contender, sender: int, chosen: IntArray, gains_db: FloatArray) -> _Run:
        waveform, frames = contender.codec.waveform, []
        framer = waveform.framer(LEVEL_DBFS, sender, self.interval_s, self._rate_hz(contender.codec))
        for count, index in enumerate(chosen.tolist()):
            payload = contender.payload(index, sender, count)
            start = periods.start_in_period(framer, payload)
            frames.append((start, framer.frame(payload, contender.fingerprints[index], gains_db[index])))
        total = sum(float(np.vdot(samples, samples).real) for _, samples in frames)
        energy = total / len(frames) / waveform.samples_per_symbol / 10 ** (LEVEL_DBFS / 10)
        return _Run(chosen, frames, framer.period_samples, energy)

    def _channel(self, codec: Codec, power: float, sign: int, seed: int) -> WaveformChannel:
        budget, given = self.budget, self.impairments
        return WaveformChannel(
            replace(budget, reference_snr_db=budget.reference_snr_db + 10 * math.log10(power)),
            replace(given, cfo_hz=sign * given.cfo_hz, clock_ppm=sign * given.clock_ppm),
            seed,
            codec.usual_sample_rate_hz,
            LEVEL_DBFS,
            NOISE_DBFS,
            codec.waveform,
        )

    def _air(
        self, channel: WaveformChannel, run: _Run, distances_m: FloatArray, gains_db: FloatArray
    ) -> Iterator[ComplexArray]:
        for (start, samples), index in zip(run.frames, run.chosen, strict=True):
            channel.begin(distances_m[index], gains_db[index])
            yield channel.push(periods.whole_period(samples, start, run.period))
        yield channel.push(np.zeros(periods.SHORTEST_PERIOD, np.complex64))

    def _receive(self, codec: Codec, air: Iterator[ComplexArray]) -> list[Burst]:
        synchroniser = codec.waveform.synchroniser(self._rate_hz(codec))
        bursts, held = [], []
        for samples in air:
            held.append(samples)
            if len(held) * len(samples) >= PIECE:
                bursts += synchroniser.push(np.concatenate(held))
                held = []
        bursts += synchroniser.push(np.concatenate([np.empty(0, np.complex64), *held]))
        return bursts + synchroniser.flush()


def point(tally: Tally, by_errors: bool) -> Point:
    """A tally's row, by its errors or else by its measure.

    A burst that was never sent counts as wrong, and as standing in for a lost one.
    """
    row: Point = {"scheme": tally.scheme.name, "energy": tally.condition, "sent": tally.sent}
    if not by_errors:
        return row | {"lost": tally.lost} | tally.summary() | tally.with_lost()
    errors = tally.errors + tally.lost
    return row | {
        "wrong": tally.errors + tally.strays,
        "lost": max(tally.lost - tally.strays, 0),
        "error_rate": errors / tally.sent,
        "error_interval": wilson(errors, tally.sent),
    }
