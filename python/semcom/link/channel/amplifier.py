"""Two models of a power amplifier. Both take and give samples whose nominal level is a power of 1."""

import cmath
import math
from dataclasses import dataclass

import numpy as np

from semcom.array_types import ComplexArray
from semcom.errors import require

MAX_DELAYS, MAX_ORDERS = 64, 12


def _check_backoff(backoff_db: float) -> None:
    require(-20 <= backoff_db <= 100, "the amplifier's back-off must lie between -20 and 100 dB")


@dataclass(frozen=True)
class Rapp:
    """Rapp's AM/AM curve, with Saleh's AM/PM curve. It has no memory, and a gain of 1 for small signals.

    With r = |x| / saturation,  y = x / (1 + r^2p)^(1/2p) · exp(j am_pm r² / (1 + r²)).

    Args:
        backoff_db: The input back-off: the saturation power over the nominal power.
        smoothness: p. About 2 for a solid-state amplifier, and large for a hard limiter.
        am_pm_deg: The phase shift that the strongest samples approach. At r = 1 it is half of this.
    """

    backoff_db: float
    smoothness: float = 2.0
    am_pm_deg: float = 0.0

    def __post_init__(self) -> None:
        _check_backoff(self.backoff_db)
        require(0.1 <= self.smoothness <= 100, "the amplifier's smoothness must lie between 0.1 and 100")
        require(abs(self.am_pm_deg) <= 180, "the amplifier's AM/PM must lie within ±180 degrees")

    @property
    def memory(self) -> int:
        """How many earlier samples an output depends on."""
        return 0

    def __call__(self, samples: ComplexArray) -> ComplexArray:
        """The output for samples (N,)."""
        drive = np.abs(samples).astype(float) ** 2 / 10 ** (self.backoff_db / 10)  # r²
        larger, smaller = np.maximum(drive, 1), np.minimum(drive, 1)  # so that no power overflows
        gain = larger**-0.5 * (1 + (smaller / larger) ** self.smoothness) ** (-0.5 / self.smoothness)
        if self.am_pm_deg:
            gain = gain * np.exp(1j * math.radians(self.am_pm_deg) * drive / (1 + drive))
        return samples * gain

    def describe(self) -> str:
        curve = f"smoothness {self.smoothness:.3g}, AM/PM {self.am_pm_deg:.3g}°"
        return f"Rapp amplifier (back-off {self.backoff_db:.3g} dB, {curve})"


@dataclass(frozen=True)
class MemoryPolynomial:
    """y[n] = peak · Σ_m Σ_k c[m][k] · u[n-m] |u[n-m]|^k,  where u = x / peak, limited to |u| ≤ 1.

    It is the model of Kim and Konstantinou, "Digital predistortion of wideband signals based on power
    amplifier model with memory". The limit makes it saturate where its measurements end.

    Args:
        backoff_db: The power of `peak`, the strongest input that was measured, over the nominal power.
        coefficients: c, with a row for each delay in samples, and a column for each order.
    """

    backoff_db: float
    coefficients: tuple[tuple[complex, ...], ...]

    def __post_init__(self) -> None:
        _check_backoff(self.backoff_db)
        rows = tuple(tuple(complex(value) for value in row) for row in self.coefficients)
        object.__setattr__(self, "coefficients", rows)
        require(
            1 <= len(rows) <= MAX_DELAYS and all(1 <= len(row) == len(rows[0]) <= MAX_ORDERS for row in rows),
            f"a memory polynomial has 1 to {MAX_DELAYS} delays, each with the same 1 to {MAX_ORDERS} orders",
        )
        finite = all(cmath.isfinite(value) for row in rows for value in row)
        require(finite, "a memory polynomial's coefficients must be finite")

    @property
    def memory(self) -> int:
        """How many earlier samples an output depends on."""
        return len(self.coefficients) - 1

    def __call__(self, samples: ComplexArray) -> ComplexArray:
        """The output for samples (N,) that follow silence."""
        peak = 10 ** (self.backoff_db / 20)
        limited = samples.astype(complex) / np.maximum(np.abs(samples), peak)
        envelope = np.abs(limited)
        out = np.zeros(len(samples), complex)
        for delay, row in enumerate(self.coefficients[: len(samples)]):
            term = limited * np.polynomial.polynomial.polyval(envelope, row)
            out[delay:] += term[: len(samples) - delay]
        return peak * out

    def describe(self) -> str:
        size = f"{len(self.coefficients)} by {len(self.coefficients[0])} terms"
        return f"memory polynomial ({size}, back-off {self.backoff_db:.3g} dB)"


Amplifier = Rapp | MemoryPolynomial
