"""The symbol-level link: noise on each item's symbols, with ideal synchronisation and both SNRs known."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from semcom.array_types import ComplexArray, FloatArray, IntArray
from semcom.link.budget import LinkBudget
from semcom.link.channel.fading import STEADY, Course, Fading
from semcom.link.codecs.codec import UNKNOWN, Codec, LinkState, has_fixed_length
from semcom.link.experiments.runner import Tally, distances_m
from semcom.modem.baseband import DEFAULT_LEVEL_DBFS, DEFAULT_SAMPLE_RATE_HZ
from semcom.modem.waveform import Waveform

BATCH_ITEMS, BATCH_VALUES = 1 << 16, 1 << 22  # the most that are decoded in one call
_FAR_DOWN_DB = -120.0  # nothing clips at this gain


def back_off_db(waveform: Waveform, payload: ComplexArray) -> float:
    """How far below the default level this payload's frame goes out, so that its peak does not clip."""

    def peak(gain_db: float) -> float:
        framer = waveform.framer(DEFAULT_LEVEL_DBFS, 0, 0.1, DEFAULT_SAMPLE_RATE_HZ)
        return float(np.abs(framer.frame(payload, 0, gain_db)).max()) / 10 ** (gain_db / 20)

    sent = peak(0.0)
    return max(0.0, round(20 * math.log10(peak(_FAR_DOWN_DB) / sent), 3)) if sent else 0.0


def constellation(codec: Codec, items: FloatArray) -> ComplexArray:
    """(N, symbols): each item's payload. NaN pads one that is shorter."""
    table = np.full((len(items), codec.symbols), complex(np.nan, np.nan), np.complex64)
    for row, payload in zip(table, codec.encode_singles(items), strict=True):
        row[: len(payload)] = payload
    return table


class Coded:
    """Items that are each encoded once, however often they are sent.

    Args:
        codec: Encodes them.
        items: (N, *item_shape).
        state: What it is told of the link.
    """

    def __init__(self, codec: Codec, items: FloatArray, state: LinkState = UNKNOWN) -> None:
        self.items, self.payloads = items, codec.encode_singles(items, state)
        one_length = len({len(payload) for payload in self.payloads}) == 1
        self._rows = np.array(self.payloads, np.complex64) if one_length else None

    def send(
        self,
        tally: Tally,
        chosen: IntArray,
        variance: FloatArray,
        link_snr_db: FloatArray,
        rng: np.random.Generator,
    ) -> None:
        """Sends some through white noise, and scores them as one group. One that is miscounted is lost alone.

        Args:
            tally: Whose scheme decodes them.
            chosen: (K,), their indices.
            variance: (K,), of the noise on each complex symbol.
            link_snr_db: (K,), the power over the idle floor that the decoder is told, or NaN.
            rng: Draws the noise.
        """
        deviations = np.sqrt(variance / 2).astype(np.float32)
        received: ComplexArray | list[ComplexArray]
        if self._rows is not None:
            noise = rng.standard_normal((len(chosen), 2 * self._rows.shape[1]), np.float32).view(np.complex64)
            received = self._rows[chosen] + noise * deviations[:, None]
        else:
            received = []
            for index, deviation in zip(chosen, deviations, strict=True):
                noise = rng.standard_normal(2 * len(self.payloads[index]), np.float32).view(np.complex64)
                received.append(self.payloads[index] + noise * deviation)
        codec = tally.scheme.codec
        if not has_fixed_length(codec):
            kept = np.array([codec.count_in(payload) == 1 for payload in received])
            for index in chosen[~kept]:
                tally.lose(codec.truth(self.items[index : index + 1]))
            if not kept.any():
                return
            received = [received[index] for index in np.flatnonzero(kept)]
            chosen, variance, link_snr_db = chosen[kept], variance[kept], link_snr_db[kept]
        readings = tally.scheme.decoding.decode_singles(received, -10 * np.log10(variance), link_snr_db)
        tally.add(codec.truth(self.items[chosen]), readings)


def batch_size(codec: Codec) -> int:
    """How many of its items are sent at a time."""
    return max(1, min(BATCH_ITEMS, BATCH_VALUES // (codec.symbols + math.prod(codec.item_shape))))


@dataclass(frozen=True)
class IdealLink:
    """Sends the items in turn, each in a burst of its own. Its conditions are `LinkBudget`s.

    Args:
        items: (N, *item_shape).
        total: How many are sent under each condition.
        fading: From burst to burst.
        seed: Of the fading and the noise, which are the same for every scheme and condition.
        state: What the encoder is told.
        breakdown: Whether the tallies get their codecs' breakdowns.
        progress: Is given the count of each batch that has been scored.
    """

    items: FloatArray
    total: int
    fading: Fading = STEADY
    seed: int = 0
    state: LinkState = UNKNOWN
    breakdown: bool = False
    progress: Callable[[int], object] = lambda count: None

    def carry(self, tallies: list[list[Tally]]) -> None:
        for row in tallies:
            codec = row[0].scheme.codec
            coded = Coded(codec, self.items[: self.total], self.state)
            lower_db = np.array([back_off_db(codec.waveform, payload) for payload in coded.payloads])
            for tally in row:
                tally.breakdown = codec.breakdown() if self.breakdown else None
                self._fill(tally, coded, lower_db)

    def _fill(self, tally: Tally, coded: Coded, lower_db: FloatArray) -> None:
        budget: LinkBudget = tally.condition
        codec, rng = tally.scheme.codec, np.random.default_rng(self.seed)
        mean_snr_db = budget.mean_snr_db(distances_m(codec, coded.items)) - lower_db
        course, size = Course(self.fading, rng), batch_size(codec)
        for start in range(0, self.total, size):
            chosen = np.arange(start, min(start + size, self.total)) % len(coded.items)
            link_snr_db = mean_snr_db[chosen] + course.offsets_db(budget.shadowing_db, len(chosen))
            coded.send(tally, chosen, budget.noise_variance(link_snr_db), link_snr_db, rng)
            self.progress(len(chosen))
