"""The true Es/N0 of a simulated channel layer, whatever its label says."""

import math
import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from semcom.errors import InputError, require
from semcom.torch.symbols import power, require_signal

MIN_DRAWS, MAX_DRAWS = 32, 4096
MAX_VALUES = 1 << 26  # over all draws, once there have been `MIN_DRAWS`
TARGET_ERROR_DB = 0.03
MIN_BLOCK_VALUES = 32  # an item with fewer is too short to have a noise power of its own
DB_PER_RATIO = 10 / math.log(10)  # of a small relative error
FIRST_SEED = 0x5EC0C0DE  # unlike any from which a user drew `x`


@dataclass(frozen=True)
class LayerSnr:
    """What `measure_snr` found. It prints as a sentence, and `float()` gives `snr_db`.

    Attributes:
        snr_db: The mean power of the signal at the layer's output over that of its noise. That is the Es/N0
            of a complex symbol, however the layer pairs real values.
        error_db: Its standard error.
        gain_db: The signal's mean power at the output over that at the input.
        notes: Whatever qualifies the figure. There are none for plain white noise.
    """

    snr_db: float
    error_db: float
    gain_db: float
    notes: tuple[str, ...] = ()

    def __float__(self) -> float:
        return self.snr_db

    def __str__(self) -> str:
        return " ".join([f"Es/N0 is {self.snr_db:.2f} ± {self.error_db:.2f} dB.", *self.notes])


@torch.no_grad()
def measure_snr(layer: Callable[..., Any], x: Tensor, /, *args: Any, **kwargs: Any) -> LayerSnr:
    """Measures `layer(x, *args, **kwargs)`, so that `AirChannel(snr_db=...)` can be set to match it.

    Each draw calls the layer on x and on -x with the same random numbers. Half the difference is then the
    signal, with any fading or normalising, and half the sum is the noise. The random generators of torch,
    NumPy and Python are left as they were.

    Args:
        layer: A module, method or function. If it returns several things, the first is its output.
        x: What your encoder gives it. A layer with noise of a fixed power has an SNR only for a given power.

    >>> import torch
    >>> from semcom.torch import measure_snr
    >>> def halved(x, snr_db):
    ...     return x + torch.randn_like(x) * (x.square().mean() / 10 ** (snr_db / 10) / 2).sqrt()
    >>> round(measure_snr(halved, torch.ones(64, 512), 7).snr_db)
    10
    """
    require_signal(x)
    require(x.isfinite().all() and x.any(), "`x` is all zeros or not finite: give what your encoder gives")

    def run(given: Tensor, seed: int) -> Tensor:
        _seed(FIRST_SEED + seed)
        return _rows(_output(layer(given.detach().clone(), *args, **kwargs)), x)

    sent, draws = _rows(x, x), _Draws()
    with _generators_restored():
        mirrored = torch.equal(run(x, 0), run(x, 0))
        while not draws.enough(x.numel()):
            output = run(x, draws.count)
            signal = (output - run(-x, draws.count)) / 2 if mirrored else _projection(output, sent)
            draws.add(signal, output - signal)

    snr_db, error_db = draws.snr_db()
    notes = draws.notes(sent) if mirrored else [_UNREPEATABLE]
    zeros = float((x == 0).double().mean())
    if zeros > 0.01:
        notes.append(
            f"{zeros:.0%} of x is zeros, which count in its mean power: the other values have "
            f"{-10 * math.log10(1 - zeros):.1f} dB more."
        )
    return LayerSnr(snr_db, error_db, _db(draws.signal_power() / float(power(sent).mean())), tuple(notes))


_UNREPEATABLE = (
    "The layer's random numbers could not be repeated, so all but one gain for each call counts as noise."
)
_NOISELESS = "The layer adds no noise. Some add it only in `train()` mode."
_FADING = "The layer fades, and this is the mean over its fades."
_SHAPING = (
    "The layer scales values unequally, as by normalising each item or clipping, which counts as signal."
)
_UNSTEADY = (
    "The noise power changes between draws, as behind an equaliser or with a random SNR, and this is the "
    "mean of the SNRs as ratios."
)
_HEAVY_TAILS = (
    "The noise is not Gaussian, as when each symbol's fade is equalised. This is the SNR at the output, "
    "which is less than the Es/N0 before an equaliser: measure the layer without it."
)


class _Draws:
    """The signal's and the noise's power in each block of each draw. A block is an item, or a whole call."""

    def __init__(self) -> None:
        self._signal_powers: list[Tensor] = []
        self._noise_powers: list[Tensor] = []
        self._kurtoses: list[float] = []
        self._first_signal = torch.empty(0)
        self._fades = False
        self._freedom = 0  # real values in a block

    @property
    def count(self) -> int:
        return len(self._signal_powers)

    def add(self, signal: Tensor, noise: Tensor) -> None:
        """Both are (blocks, values)."""
        if not self.count:
            self._first_signal = signal
        self._fades |= bool(power(signal - self._first_signal).mean() > 1e-3 * power(signal).mean())
        values = torch.view_as_real(noise).flatten(1) if noise.is_complex() else noise
        self._freedom = values.shape[1]
        self._signal_powers.append(power(signal).mean(1))
        self._noise_powers.append(power(noise).mean(1))
        kurtoses = values.pow(4).mean(1) / values.square().mean(1).square()
        self._kurtoses.append(float(kurtoses.nanmean()))

    def enough(self, values: int) -> bool:
        """Is decided each time that the count has doubled."""
        if self.count < MIN_DRAWS or self.count.bit_count() > 1:
            return False
        spent = self.count >= MAX_DRAWS or self.count * values >= MAX_VALUES
        return spent or self.snr_db()[1] <= TARGET_ERROR_DB

    def signal_power(self) -> float:
        return float(torch.stack(self._signal_powers).mean())

    def snr_db(self) -> tuple[float, float]:
        """The figure and its standard error."""
        signal, noise = torch.stack(self._signal_powers), torch.stack(self._noise_powers)
        if not noise.any():
            return math.inf, 0.0
        require(signal.any(), "the layer's output does not follow its input's sign: give the channel alone")
        if self._is_unsteady():
            # The inverse of a mean of k squared Gaussian values is too great by k / (k - 2).
            ratios = (signal / noise).nanmean(1) * (self._freedom - 2) / self._freedom
            snr, deviations = ratios.mean(), ratios / ratios.mean()
        else:
            snr = signal.mean() / noise.mean()
            deviations = signal.mean(1) / signal.mean() - noise.mean(1) / noise.mean()
        return _db(float(snr)), DB_PER_RATIO * float(deviations.std()) / math.sqrt(self.count)

    def notes(self, sent: Tensor) -> list[str]:
        if not torch.stack(self._noise_powers).any():
            return [_NOISELESS]
        notes, signal = [], self._first_signal
        if self._fades:
            notes.append(_FADING)
        elif signal.shape == sent.shape and signal.dtype == sent.dtype:
            unexplained = power(signal - _projection(signal, sent)).mean() / power(signal).mean()
            if unexplained > 1e-3:
                notes.append(_SHAPING)
        if self._has_heavy_tails():
            notes.append(_HEAVY_TAILS)
        elif self._is_unsteady():
            notes.append(_UNSTEADY)
        return notes

    def _has_heavy_tails(self) -> bool:
        return float(np.mean(self._kurtoses)) > 4  # a Gaussian's is 3

    def _is_unsteady(self) -> bool:
        """Whether a block's noise power varies between draws by much more than chance would have it."""
        if self._freedom <= 4 or self._has_heavy_tails():
            return False
        spread = float(torch.stack(self._noise_powers).log().var(0).nanmean())
        by_chance = float(torch.special.polygamma(1, torch.tensor(self._freedom / 2)))
        return spread > 2.5 * by_chance + 0.01


def _output(result: Any) -> Tensor:
    if isinstance(result, tuple | list) and result:
        result = result[0]
    if not isinstance(result, Tensor):
        raise InputError(f"the layer gives a {type(result).__name__}: wrap it so that it gives a tensor")
    require(result.isfinite().all(), "the layer's output is not finite: look for a division by zero")
    return result


def _rows(values: Tensor, x: Tensor) -> Tensor:
    """(blocks, values) in double precision: a row for each item of `x`, or one row where items are short."""
    items = len(x) if x.ndim > 1 else 1
    if values.numel() % items or values.numel() < items * MIN_BLOCK_VALUES:
        items = 1
    wide = torch.complex128 if values.is_complex() else torch.float64
    return values.detach().cpu().to(wide).reshape(items, -1)


def _projection(output: Tensor, sent: Tensor) -> Tensor:
    """The multiple of `sent` that lies nearest to `output`."""
    require(
        output.shape == sent.shape and output.dtype == sent.dtype,
        "the layer changes its input's size or type, and its noise cannot be repeated: let it draw from "
        "torch's own generator",
    )
    return sent * (sent.conj() * output).sum() / power(sent).sum()


def _seed(seed: int) -> None:
    torch.default_generator.manual_seed(seed)  # `torch.manual_seed` would take most of a draw's time
    if torch.cuda.is_initialized():
        torch.cuda.manual_seed_all(seed)
    np.random.seed(seed)  # noqa: NPY002
    random.seed(seed)


@contextmanager
def _generators_restored() -> Iterator[None]:
    numpy_state, python_state = np.random.get_state(), random.getstate()  # noqa: NPY002
    with torch.random.fork_rng():
        try:
            yield
        finally:
            np.random.set_state(numpy_state)  # noqa: NPY002
            random.setstate(python_state)


def _db(ratio: float) -> float:
    return 10 * math.log10(ratio) if ratio > 0 else -math.inf
