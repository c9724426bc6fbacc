"""One contender through its waveform and the channel, at a total energy that is measured on its samples.

Energy is in symbols of power 1, at which the budget holds. A period on the stream is cut to the shortest
there is, unless `keep_idle`: both ends are told a sample rate at which that is the interval, so beacons come
as often as they would. The channel keeps the true rate, for its offsets and fading.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from semcom.array_types import ComplexArray, FloatArray, IntArray
from semcom.errors import require
from semcom.link.budget import LinkBudget
from semcom.link.channel.distance import Impairments, WaveformChannel
from semcom.link.experiments.contenders import Contender, power_control_db
from semcom.link.intervals import wilson
from semcom.modem.baseband import DEFAULT_SAMPLE_RATE_HZ, SAMPLES_PER_SYMBOL, SENDER_BITS
from semcom.modem.synchronising import Burst

LEVEL_DBFS, NOISE_DBFS = -40.0, -90.0  # so that no power control clips
SHORTEST_PERIOD = 1000  # samples
RUN_S, RUN_READINGS = 60.0, (256, 6000)  # each run is a new sender, which the receiver must find
ENOUGH_ERRORS = 300
PIECE = 1 << 16

Frame = tuple[int, ComplexArray]  # its start in its period, and its samples


@dataclass(frozen=True)
class Comparison:
    budget: LinkBudget
    impairments: Impairments  # the offsets change sign from run to run
    distances_m: FloatArray
    interval_s: float
    readings: int
    seed: int = 0
    keep_idle: bool = False

    def __post_init__(self) -> None:
        require(0.001 <= self.interval_s <= 10, "the interval must lie between 0.001 and 10 s")

    @property
    def _rate_hz(self) -> float:
        return DEFAULT_SAMPLE_RATE_HZ if self.keep_idle else SHORTEST_PERIOD / self.interval_s

    def own_energy(self, contender: Contender) -> float:
        """Per reading, at the budget's power."""
        count = len(self.distances_m)
        messages = self._messages(np.random.default_rng(0))
        frames = self._frames(contender, 0, messages, np.zeros(count))[0]
        return _energy(frames)

    def measure(self, contender: Contender, energy: float) -> dict[str, Any]:
        """Whole runs, until `readings` are sent or the errors are enough. They are the same for all."""
        require(0.01 <= energy <= 1e6, "an energy must lie between 0.01 and 1e6 symbols")
        gains_db = np.zeros(len(self.distances_m))
        if contender.controls_power:
            power = energy / self.own_energy(contender)
            gains_db = power_control_db(self.budget, self.impairments.fading, self.distances_m, power)
        rng, sent, right, wrong, sign = np.random.default_rng(self.seed), 0, 0, 0, 1
        while sent < self.readings and sent - right < ENOUGH_ERRORS:
            messages, sender = self._messages(rng), int(rng.integers(1 << SENDER_BITS))
            frames, period = self._frames(contender, sender, messages, gains_db)
            channel = self._channel(energy / _energy(frames), sign, int(rng.integers(1 << 62)))
            bursts = self._receive(contender, self._air(channel, frames, period, messages, gains_db))
            truth = {(sender, number): message for number, message in enumerate(messages.tolist())}
            for burst, message in zip(bursts, contender.read(bursts), strict=True):
                is_right = truth.pop((burst.run, burst.number), None) == message
                right, wrong = right + is_right, wrong + (not is_right)
            sent, sign = sent + len(messages), -sign
        errors = sent - right
        return {
            "scheme": contender.name,
            "energy": energy,
            "sent": sent,
            "wrong": wrong,
            "lost": max(errors - wrong, 0),
            "error_rate": errors / sent,
            "error_interval": wilson(errors, sent),
        }

    def _messages(self, rng: np.random.Generator) -> IntArray:
        """Of one run: each as often as the next, give or take one."""
        count = int(np.clip(round(RUN_S / self.interval_s), *RUN_READINGS))
        return rng.permutation(np.resize(rng.permutation(len(self.distances_m)), count))

    def _frames(
        self, contender: Contender, sender: int, messages: IntArray, gains_db: FloatArray
    ) -> tuple[list[Frame], int]:
        framer = contender.waveform.framer(LEVEL_DBFS, sender, self.interval_s, self._rate_hz)
        period, frames = framer.period_samples or 0, []
        for number, message in enumerate(messages.tolist()):
            start = (framer.place(1).start or 0) - number * period
            frames.append((start, contender.frame(framer, message, gains_db[message])))
        return frames, period

    def _channel(self, power: float, sign: int, seed: int) -> WaveformChannel:
        budget, given = self.budget, self.impairments
        return WaveformChannel(
            replace(budget, reference_snr_db=budget.reference_snr_db + 10 * math.log10(power)),
            replace(given, cfo_hz=sign * given.cfo_hz, clock_ppm=sign * given.clock_ppm),
            seed,
            DEFAULT_SAMPLE_RATE_HZ,
            LEVEL_DBFS,
            NOISE_DBFS,
        )

    def _air(
        self, channel: WaveformChannel, frames: list[Frame], period: int, sent: IntArray, gains_db: FloatArray
    ) -> Iterator[ComplexArray]:
        for (start, samples), message in zip(frames, sent, strict=True):
            padded = np.zeros(max(period, start + len(samples)), np.complex64)
            padded[start : start + len(samples)] = samples
            channel.begin(self.distances_m[message], gains_db[message])
            yield channel.push(padded)
        yield channel.push(np.zeros(SHORTEST_PERIOD, np.complex64))

    def _receive(self, contender: Contender, air: Iterator[ComplexArray]) -> list[Burst]:
        synchroniser = contender.waveform.synchroniser(self._rate_hz)
        bursts, held = [], []
        for samples in air:
            held.append(samples)
            if len(held) * len(samples) >= PIECE:
                bursts += synchroniser.push(np.concatenate(held))
                held = []
        bursts += synchroniser.push(np.concatenate([np.empty(0, np.complex64), *held]))
        return bursts + synchroniser.flush()


def _energy(frames: list[Frame]) -> float:
    total = sum(float(np.vdot(samples, samples).real) for _, samples in frames)
    return total / len(frames) / SAMPLES_PER_SYMBOL / 10 ** (LEVEL_DBFS / 10)
