"""A sweep of table models: which model and level each burst has, and the BLER that each comes to."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from semcom.array_types import ComplexArray, FloatArray
from semcom.errors import require
from semcom.link.budget import LinkBudget
from semcom.link.channel.fading import STEADY, SYMBOL_RATE_HZ, Fading
from semcom.link.codecs.codec import Codec, open_codec
from semcom.link.decoder import Decoder
from semcom.link.experiments.sweeps.steps import Steps
from semcom.link.intervals import wilson
from semcom.link.messages import Sent
from semcom.link.model import LinkModel
from semcom.link.scoring.counts import Counts
from semcom.link.sending import Sender
from semcom.link.sources import sequence
from semcom.link.sources.drives import MAX_READINGS
from semcom.modem.synchronising import Burst
from semcom.modem.waveform import Framing, Waveform

ENOUGH_ERRORS = 1000  # the simulated figure stops at so many, or after the last batch
BATCH, BATCHES = 1 << 13, 32


@dataclass(frozen=True)
class Plan:
    """Models change at every burst and the SNR after each round of them, so that drift favours none."""

    models: tuple[LinkModel, ...]
    steps: Steps
    bursts: int  # for each model at each SNR
    per_burst: int

    def __post_init__(self) -> None:
        require(
            not any(model.waveform.scheduled for model in self.models),
            "a sweep changes model and level with every burst, which needs format 1: "
            "measure the stream's models with `link compare`",
        )
        require(
            self.total * self.per_burst <= MAX_READINGS, f"a sweep sends at most {MAX_READINGS:,} messages"
        )

    @cached_property
    def codecs(self) -> list[Codec]:
        return [open_codec(model) for model in self.models]

    @property
    def waveform(self) -> Waveform:
        return self.codecs[0].waveform

    @property
    def cells(self) -> int:
        return len(self.models) * len(self.steps.snrs_db)

    @property
    def total(self) -> int:
        return self.cells * self.bursts

    def model(self, burst: int) -> LinkModel:
        return self.models[burst % len(self.models)]

    def snr_db(self, burst: int) -> float:
        return self.steps.snrs_db[burst % self.cells // len(self.models)]

    def distances_m(self, burst: int) -> FloatArray:
        return sequence.distances_m(self.model(burst).config, burst * self.per_burst, self.per_burst)

    def transmit(self, framer: Framing) -> tuple[ComplexArray, Sent]:
        burst = framer.count
        codec = self.codecs[burst % len(self.models)]
        samples, sent = Sender(codec).frame(framer, self.distances_m(burst))
        # The step stands for loss on the way, which comes after the back-off that a peak costs.
        gain_db = self.steps.emulation.gain_db(self.snr_db(burst))
        sent.update(gain_db=gain_db, requested_snr_db=self.snr_db(burst))
        return samples * np.float32(10 ** (gain_db / 20)), sent


class Tally:
    """Scores the bursts of a plan. The SNR is no evidence of distance here, so no decoder has a prior."""

    def __init__(self, plan: Plan, method: str | None, keep_symbols: bool) -> None:
        self.plan, self.counts = plan, Counts()
        self.unplanned = 0  # bursts whose count, model or length is not the plan's
        self.complete = False
        self.decoders = [Decoder(model, method, snr_prior=False) for model in plan.models]
        self._sums = np.zeros(
            (plan.cells, 5)
        )  # bursts, errors and their square, noise variance, square error
        self._kept: list[Burst] | None = [] if keep_symbols else None

    def add(self, bursts: list[Burst]) -> None:
        plan = self.plan
        for burst in bursts:
            decoder = self.decoders[burst.number % len(plan.models)]
            expected = decoder.model.fingerprint, plan.per_burst * decoder.model.config.symbols
            if burst.number >= plan.total or (burst.fingerprint, len(burst.payload)) != expected:
                self.unplanned += 1
                continue
            decided = decoder.decode(burst.payload.reshape(plan.per_burst, -1), np.array(burst.snr_db))
            miss_m = decided.distance_m - plan.distances_m(burst.number)
            errors = np.count_nonzero(miss_m)
            sums = 1, errors, errors**2, 10 ** (-burst.snr_db / 10), miss_m @ miss_m
            self._sums[burst.number % plan.cells] += sums
            self.counts.add(burst.run, burst.number, burst.time_s)
            self.complete = burst.number + 1 == plan.total
            if self._kept is not None:
                self._kept.append(burst)

    def points(
        self,
        seed: int,
        fading: Fading = STEADY,
        ceiling_db: float | None = None,
        symbol_rate_hz: float = SYMBOL_RATE_HZ,
    ) -> list[dict[str, Any]]:
        """One for each model at each SNR, beside the BLER of ideal synchronisation at the SNR measured.

        Under simulated fading or shadowing the SNR is the one asked for, and the reference meets the same
        channel. Lost bursts then count as wrong, since they are the deepest fades.
        """
        plan, rng, points = self.plan, np.random.default_rng(seed), []
        runs = [numbers for _, numbers in self.counts.expected(plan.total)]
        varies = fading.fades or plan.steps.shadowing_db > 0
        bench = replace(plan.steps.bench(), snr_ceiling_db=ceiling_db if varies else None)
        for cell in sorted(range(plan.cells), key=lambda cell: cell % len(plan.models)):
            bursts, errors, square_errors, variance, square_m2 = self._sums[cell].tolist()
            sent = sum(len(numbers[cell :: plan.cells]) for numbers in runs)
            readings, lost = int(bursts) * plan.per_burst, sent - int(bursts)
            figures: tuple[float | None, ...] = (None,) * 6
            if bursts:
                if varies:
                    snr_db, size = plan.snr_db(cell), plan.per_burst
                    measured = _by_burst(errors / size + lost, square_errors / size**2 + lost, sent, size)
                else:
                    snr_db = -10 * math.log10(variance / bursts)
                    measured = errors / readings, *wilson(errors, readings)
                link = replace(bench, reference_snr_db=min(max(snr_db, -100), 250))
                decoder = self.decoders[cell % len(plan.models)]
                ideal = simulated_bler(decoder, link, fading, symbol_rate_hz, rng)
                figures = snr_db, *measured, ideal, math.sqrt(square_m2 / readings)
            names = "snr_db", "bler", "bler_low", "bler_high", "simulated_bler", "rmse_m"
            counts = {"sent": sent, "lost": lost, "readings": readings, "errors": int(errors)}
            step = {"model": plan.model(cell).name, "requested_snr_db": plan.snr_db(cell)}
            points.append(step | counts | dict(zip(names, figures, strict=True)))
        return points

    def symbols(self) -> dict[str, np.ndarray]:
        """The equalised symbols and their truth, by burst and slot. Shorter messages are padded with NaN."""
        plan, kept = self.plan, self._kept or []
        width = max(model.config.symbols for model in plan.models)
        received, sent = np.full((2, len(kept), plan.per_burst, width), np.nan, np.complex64)
        distances_m = np.empty((len(kept), plan.per_burst))
        for row, burst in enumerate(kept):
            model, distances_m[row] = plan.model(burst.number), plan.distances_m(burst.number)
            messages = model.config.quantise(distances_m[row])
            received[row, :, : model.config.symbols] = burst.payload.reshape(plan.per_burst, -1)
            sent[row, :, : model.config.symbols] = model.constellation[messages]
        return {
            "model": np.array([plan.model(burst.number).name for burst in kept], str),
            "burst": np.array([burst.number for burst in kept], np.int64),
            "requested_snr_db": np.array([plan.snr_db(burst.number) for burst in kept]),
            "snr_db": np.array([burst.snr_db for burst in kept]),
            "distance_m": distances_m,
            "sent": sent,
            "received": received,
        }


def _by_burst(total: float, squares: float, bursts: int, per_burst: int) -> tuple[float, float, float]:
    """The mean of the bursts' BLERs, from their sum and that of their squares, with a 95% interval.

    A burst's messages share its fade, so they count for fewer than their number. One more burst, wholly
    unlike the rest, stands for the fades that a short run has not met.
    """
    bler = total / bursts
    unmet = float(bler < 0.5)
    mean = (total + unmet) / (bursts + 1)
    spread = (squares + unmet) / (bursts + 1) - mean**2
    worth = round(bursts * min(max(mean * (1 - mean) / max(spread, 1e-12), 1), per_burst))
    return bler, *wilson(bler * worth, worth)


def simulated_bler(
    decoder: Decoder, link: LinkBudget, fading: Fading, symbol_rate_hz: float, rng: np.random.Generator
) -> float:
    points, errors, count = decoder.model.constellation, 0, 0
    while errors < ENOUGH_ERRORS and count < BATCH * BATCHES:
        sent = rng.integers(len(points), size=BATCH)
        fades_db = fading.power_db(fading.gains(rng, BATCH), symbol_rate_hz)
        variance = link.noise_variance(link.draw_snr_db(np.ones(BATCH), rng) + fades_db)
        noise = rng.standard_normal((BATCH, 2 * points.shape[1]), np.float32).view(np.complex64)
        received = points[sent] + noise * np.sqrt(variance / 2).astype(np.float32)[:, None]
        errors += int(np.count_nonzero(decoder.decode(received, -10 * np.log10(variance)).message != sent))
        count += BATCH
    return errors / count
