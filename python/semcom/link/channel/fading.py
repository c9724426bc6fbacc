"""How a moving link varies: its paths, their gains over time, and its shadowing. Needs no numba.

Each echo is Rayleigh, with the half of Jakes' spectrum that lies between 0 and its Doppler. With no Doppler,
a tap that carries on from burst to burst keeps one value for the whole run. The shadowing of bursts t apart
has the correlation exp(-t / shadowing_time_s).
"""

import cmath
import math
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from semcom.array_types import ComplexArray, FloatArray
from semcom.errors import require
from semcom.modem import baseband

#: The vehicle-to-vehicle models at 5.9 GHz of docs/measuring.md. Each has a first tap at 0 dB, and then
#: these Rayleigh echoes: delay in ns, power in dB, and the far edge in Hz of a one-sided Doppler spectrum.
PROFILES = {
    "rural-los": ((83, -14, 492), (183, -17, -295)),
    "urban-los": ((117, -8, 236), (183, -10, -157), (333, -15, 492)),
    "urban-nlos": ((267, -3, 295), (400, -5, -98), (533, -10, 591)),
    "highway-los": ((100, -10, 689), (167, -15, -492), (500, -20, 886)),
    "highway-nlos": ((200, -2, 689), (433, -5, -492), (700, -7, 886)),
}
SCATTERERS = 16  # of a tap, in one burst
LASTING_SCATTERERS = 32  # of a tap that is drawn once for the whole run
# What a study at symbol level assumes where it is given no waveform.
SYMBOL_RATE_HZ = baseband.DEFAULT_SAMPLE_RATE_HZ / baseband.SAMPLES_PER_SYMBOL
ROLL_OFF = baseband.ROLL_OFF


class Paths(NamedTuple):
    """One tap, as a sum of tones."""

    gains: ComplexArray
    shifts_hz: FloatArray


def noise(rng: np.random.Generator, count: int, variance: float) -> ComplexArray:
    parts = rng.standard_normal(2 * count, np.float32)
    parts *= np.float32(math.sqrt(variance / 2))
    return parts.view(np.complex64)


def _pulse(symbols: FloatArray, roll_off: float) -> FloatArray:
    """The signal's autocorrelation at lags in symbols: a raised cosine, and with no roll-off OFDM's sinc."""
    edge = roll_off * symbols
    return np.sinc(symbols) * np.pi / 4 * (np.sinc(edge + 0.5) + np.sinc(edge - 0.5))


@dataclass(frozen=True)
class Fading:
    """A first tap, which `doppler_hz` and `rician_k_db` describe, and a profile's echoes. Mean power is 1."""

    doppler_hz: float = 0.0  # the shift of the direct path, and the widest of those scattered around it
    rician_k_db: float | None = None  # direct over scattered power; None for a steady first tap
    profile: str = ""
    continuous_fading: bool = False  # paths and carrier phase last the whole run, and not one burst
    shadowing_time_s: float = 0.0  # over which the shadowing's correlation falls to 1/e
    interval_s: float = 0.0  # bursts begin at least this far apart, whatever the stream between them holds

    def __post_init__(self) -> None:
        require(math.isfinite(self.doppler_hz), "the Doppler shift must be finite")
        require(abs(self.rician_k_db or 0) <= 100, "the Rician K factor must lie within ±100 dB")
        known = not self.profile or self.profile in PROFILES
        require(
            known,
            f"no delay profile {self.profile!r}: choose one of {', '.join(PROFILES)}, or give a Rician K of "
            "-40 dB for flat Rayleigh fading",
        )
        require(0 <= self.shadowing_time_s <= 1e6, "the shadowing time must lie between 0 and 1e6 s")
        require(0 <= self.interval_s <= 1e6, "the time between bursts must lie between 0 and 1e6 s")

    @property
    def fades(self) -> bool:
        return self.rician_k_db is not None or bool(self.profile)

    @property
    def lasts(self) -> bool:
        """Whether one burst's channel says anything of the next one's."""
        return self.continuous_fading or self.shadowing_time_s > 0

    @property
    def _echoes(self) -> tuple[tuple[int, int, int], ...]:
        return PROFILES.get(self.profile, ())

    @property
    def delays_s(self) -> FloatArray:
        return np.array([0, *(delay_ns for delay_ns, _, _ in self._echoes)]) * 1e-9

    @property
    def _powers(self) -> tuple[float, list[float]]:
        """Of the direct path, and of what each tap scatters."""
        echoes = [10 ** (power_db / 10) for _, power_db, _ in self._echoes]
        share = 0.0 if self.rician_k_db is None else 1 / (1 + 10 ** (self.rician_k_db / 10))
        total = 1 + sum(echoes)
        return (1 - share) / total, [power / total for power in (share, *echoes)]

    def describe(self) -> str:
        parts = [self.profile] if self.profile else []
        if self.rician_k_db is not None:
            parts.append(f"Rician K {self.rician_k_db:g} dB")
        if self.doppler_hz:
            parts.append(f"Doppler {self.doppler_hz:g} Hz")
        if self.continuous_fading:
            parts.append("continuous")
        if self.shadowing_time_s:
            parts.append(f"shadowing time {self.shadowing_time_s:g} s")
        return ", ".join(parts)

    def paths(self, rng: np.random.Generator) -> list[Paths]:
        """One draw of every tap."""
        if not self.fades:
            gain = cmath.rect(1, math.tau * rng.random())
            return [Paths(np.array([gain]), np.array([self.doppler_hz], float))]
        direct, scattered = self._powers
        first = cmath.rect(math.sqrt(direct), math.tau * rng.random())
        spectra = [(self.doppler_hz, math.tau), *((edge_hz, math.pi / 2) for _, _, edge_hz in self._echoes)]
        taps = [self._scatter(rng, power, *each) for power, each in zip(scattered, spectra, strict=True)]
        taps[0] = Paths(np.append(first, taps[0].gains), np.append(self.doppler_hz, taps[0].shifts_hz))
        return taps

    def _scatter(self, rng: np.random.Generator, power: float, edge_hz: float, arc: float) -> Paths:
        """Paths that arrive from any angle within `arc` of the direction of travel."""
        if not power:
            return Paths(np.zeros(0, complex), np.zeros(0))
        if self.continuous_fading and edge_hz:  # equal and evenly spread, so that one run has the statistics
            count = LASTING_SCATTERERS
            angles = min(arc, math.pi) * (np.arange(count) + rng.random(count)) / count
            gains = math.sqrt(power / count) * np.exp(1j * math.tau * rng.random(count))
        else:
            count = SCATTERERS if edge_hz else 1
            angles = arc * rng.random(count)
            gains = noise(rng, count, power / count).astype(complex)
        return Paths(gains, edge_hz * np.cos(angles))

    def gains(self, rng: np.random.Generator, count: int) -> ComplexArray:
        """(count, taps): the gains that independent bursts meet, with the direct path's phase as 0."""
        direct, scattered = self._powers
        gains = np.zeros((count, len(scattered)), complex)
        for tap, power in enumerate(scattered):
            if power:
                gains[:, tap] = noise(rng, count, power)
        gains[:, 0] += math.sqrt(direct)
        return gains

    def power_db(
        self, gains: ComplexArray, symbol_rate_hz: float = SYMBOL_RATE_HZ, roll_off: float = ROLL_OFF
    ) -> FloatArray:
        """(count,): what `gains` add to a burst's Es/N0, for a receiver that gathers every echo."""
        overlap = _pulse(np.subtract.outer(self.delays_s, self.delays_s) * symbol_rate_hz, roll_off)
        return 10 * np.log10(np.maximum(((gains @ overlap) * gains.conj()).real.sum(1), 1e-20))

    def symbol_taps(
        self,
        gains: ComplexArray,
        times: FloatArray,
        symbol_rate_hz: float = SYMBOL_RATE_HZ,
        roll_off: float = ROLL_OFF,
    ) -> ComplexArray:
        """(count, lags): what the matched filter gives at `times`, in symbols, after a symbol of 1 was sent.

        `times` is (lags,), or (count, lags) to give each burst its own timing error.
        """
        late = np.asarray(times)[..., None] - self.delays_s * symbol_rate_hz
        return (_pulse(late, roll_off) * gains[:, None, :]).sum(-1)


STEADY = Fading()


class Course:
    """One link's shadowing and fading, from each burst to the next."""

    def __init__(self, fading: Fading, rng: np.random.Generator) -> None:
        self._fading, self._rng = fading, rng
        self._lasting = fading.paths(rng) if fading.continuous_fading else None
        self._shadowing = rng.standard_normal() if fading.shadowing_time_s else 0.0
        self._time_s = 0.0

    def advance(self, elapsed_s: float, count: int = 1) -> tuple[FloatArray, FloatArray]:
        """The times of the next bursts, each `elapsed_s` after the last, and their shadowing in sigmas."""
        step_s = max(elapsed_s, self._fading.interval_s)
        times_s = self._time_s + step_s * np.arange(1, count + 1)
        fresh = self._rng.standard_normal(count)
        self._time_s = float(times_s[-1])
        if not self._fading.shadowing_time_s:
            return times_s, fresh
        kept = math.exp(-step_s / self._fading.shadowing_time_s)
        steps = (math.sqrt(1 - kept**2) * fresh).tolist()
        _, *values = accumulate(steps, lambda last, step: kept * last + step, initial=self._shadowing)
        self._shadowing = values[-1]
        return times_s, np.array(values)

    def paths(self, time_s: float, cfo_hz: float) -> list[Paths]:
        """The taps of a burst that begins at `time_s`, with a carrier offset."""
        taps = self._lasting or self._fading.paths(self._rng)
        if cfo_hz:
            taps = [Paths(gains, hz + cfo_hz) for gains, hz in taps]
        if not self._lasting:
            return taps
        return [Paths(gains * np.exp(1j * math.tau * time_s * hz), hz) for gains, hz in taps]

    def offsets_db(
        self,
        shadowing_db: float,
        count: int,
        elapsed_s: float = 0.0,
        symbol_rate_hz: float = SYMBOL_RATE_HZ,
        roll_off: float = ROLL_OFF,
    ) -> FloatArray:
        """What shadowing and fading add to the Es/N0 of each of the next bursts, as it begins."""
        times_s, shadowing = self.advance(elapsed_s, count)
        if not self._fading.fades:
            return shadowing_db * shadowing
        if self._lasting:
            taps = [np.exp(1j * math.tau * np.outer(times_s, hz)) @ gains for gains, hz in self._lasting]
            gains = np.stack(taps, 1)
        else:
            gains = self._fading.gains(self._rng, count)
        return shadowing_db * shadowing + self._fading.power_db(gains, symbol_rate_hz, roll_off)
