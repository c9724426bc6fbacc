"""A linear analog code, after "SoftCast: One-Size-Fits-All Wireless Video". It needs no reports."""

import math
import zlib
from collections.abc import Sequence

import numpy as np
from scipy import fft

from semcom.array_types import ComplexArray, FloatArray
from semcom.errors import require
from semcom.link.budget import LinkBudget
from semcom.link.codecs.codec import UNKNOWN, Codec, Decoding, LinkState
from semcom.link.codecs.conventional.answers import StandIn, answers
from semcom.link.codecs.conventional.ladder import LEAST_SYMBOLS
from semcom.link.codecs.conventional.turbo import shuffled
from semcom.link.messages import Values
from semcom.link.sinks.sink import black_of
from semcom.modem.baseband import FINGERPRINT_BITS
from semcom.modem.parts import Division
from semcom.modem.synchronising import Burst

MOST_LEVEL_SYMBOLS = 256
LEVEL_RANGE = 6.0  # either way, of a group's RMS over the examples'
BANDS_PER_OCTAVE = 2
MAX_FIT_VALUES = 1 << 25


def band_variances(coefficients: FloatArray) -> FloatArray:
    """From `(N, *shape)` to the flat mean square of each one's band, which few examples suffice for."""
    shape = coefficients.shape[1:]
    axes = [(BANDS_PER_OCTAVE * np.log2(np.arange(1, size + 1))).astype(int) for size in shape]
    bands = np.ravel_multi_index(np.ix_(*axes), [axis[-1] + 1 for axis in axes]).ravel()
    squares = np.square(coefficients).mean(0).ravel()
    return np.bincount(bands, squares)[bands] / np.bincount(bands)[bands] + 1e-20


class Analog(StandIn, Decoding):
    """The strongest DCT coefficients as symbols, with linear MMSE estimates at the receiver.

    A coefficient whose variance in the examples is λ is scaled by λ^(-1/4), which gives the least error for
    the power. A DFT spreads each over the whole payload, against peaks and fades. Every group goes out at the
    same power, and the phase of a few more symbols says what level it had.

    Args:
        learned: Whose items, waveform and measure it takes.
        examples: Other items' `answers`.
        group: So many items are coded as one.
        symbols: For each item.
        power: The mean of its symbols.
    """

    method = "mmse"
    methods = (method,)
    adapts = False
    division = Division.IN_ORDER  # it spreads its symbols itself

    def __init__(self, learned: Codec, examples: FloatArray, group: int, symbols: int, power: float) -> None:
        super().__init__(learned, "analog", symbols)
        size = symbols * group
        require(
            size >= LEAST_SYMBOLS,
            f"an analog rival needs {LEAST_SYMBOLS} symbols in a burst, not {size}: send more in each",
        )
        self._group, self._amplitude = group, math.sqrt(power)
        self._levels = min(size // 32, MOST_LEVEL_SYMBOLS)
        self._order, self._mixing = shuffled(size, 7), shuffled(2 * (size - self._levels), 8)
        self._carrier = np.exp(0.5j * np.pi * shuffled(size, 9))
        examples = examples[:: math.ceil(examples.size / MAX_FIT_VALUES)]
        self._mean, self._axes = float(examples.mean()), tuple(range(1, examples.ndim))
        low = black_of(self.sink)
        self._range = (low, 1) if low <= examples.min() <= examples.max() <= 1 else (-np.inf, np.inf)
        variances = np.tile(band_variances(self._transformed(examples)), group)
        self._kept = np.argsort(-variances, kind="stable")[: len(self._mixing)]
        self._variances = variances[self._kept]
        self._gains = self._variances**-0.25
        self._gains *= math.sqrt(len(self._mixing) / 2 / np.sum(self._gains**2 * self._variances))
        settings = learned.fingerprint, self.name, group
        self.fingerprint = zlib.crc32(repr(settings).encode()) >> 32 - FINGERPRINT_BITS

    def encode(self, items: FloatArray, state: LinkState = UNKNOWN) -> tuple[ComplexArray, Values]:
        require(len(items) == self._group, f"{self.name} codes {self._group} items at a time")
        values = np.zeros(len(self._mixing))
        coefficients = self._transformed(answers(self._learned, items)).ravel()
        values[self._mixing[: len(self._kept)]] = coefficients[self._kept] * self._gains
        level = max(math.sqrt(2 * np.mean(np.square(values))), 1 / LEVEL_RANGE)
        turn = min(math.log(level, LEVEL_RANGE), 1) * 0.9 * math.pi  # noise must not wrap it round
        spread = fft.fft(values.view(complex) / level, norm="ortho")
        payload = np.concatenate([np.full(self._levels, np.exp(1j * turn)), spread]) * self._carrier
        return (payload[self._order] * self._amplitude).astype(np.complex64), self.truth(items)

    def decoding(self, method: str | None, budget: LinkBudget | None, posterior: bool) -> "Analog":
        return self

    def decode(self, bursts: Sequence[Burst]) -> list[Values]:
        return [self.readings_of(self._estimate(burst)) for burst in bursts]

    def _transformed(self, items: FloatArray) -> FloatArray:
        return fft.dctn(items - self._mean, axes=self._axes, norm="ortho")

    def _estimate(self, burst: Burst) -> FloatArray:
        """Symbols are weighed by their MMSE gains μ. Unspread, all then have the variance 1/mean(μ) - 1."""
        symbols, weights = np.empty(len(self._order), complex), np.empty(len(self._order))
        symbols[self._order] = np.nan_to_num(burst.payload, posinf=0, neginf=0) / self._amplitude
        variance = np.nan_to_num(burst.noise_variance / self._amplitude**2, nan=1e6).clip(1e-6, 1e6)
        weights[self._order] = 1 / (1 + variance.astype(float))
        symbols *= weights * self._carrier.conj()
        level = LEVEL_RANGE ** (np.angle(symbols[: self._levels].sum()) / (0.9 * math.pi))
        share = weights[self._levels :].mean()
        values = fft.ifft(symbols[self._levels :] / share, norm="ortho").view(float)
        signal, noise = self._gains**2 * self._variances, (1 / share - 1) / 2
        coefficients = np.zeros((self._group, *self.output_shape))
        coefficients.flat[self._kept] = (
            values[self._mixing[: len(self._kept)]] * level / self._gains * signal / (signal + noise)
        )
        items = fft.idctn(coefficients, axes=self._axes, norm="ortho") + self._mean
        return items.clip(*self._range).astype(np.float32)
