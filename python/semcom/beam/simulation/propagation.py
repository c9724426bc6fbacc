"""A scene's ray paths, applied to samples."""

import math
from dataclasses import replace
from functools import lru_cache

import numpy as np

from semcom.array_types import ComplexArray, FloatArray
from semcom.beam.rates import channel
from semcom.beam.simulation.clip import Scene
from semcom.errors import require

DELAY = 6  # samples from input to output, along the shortest path
BAND = 0.8  # the share of the sample rate within which the filters are exact
MAX_TAPS = 512
DEFAULT_NOISE_DBFS = -60.0
#: What a probe reads at the default street's outage, an SNR of -5 dB, with that noise.
DEFAULT_OUTAGE_DBFS = -58.8


class Propagation:
    """From the elements to one antenna, (n, elements) to (n,), or the other way for a `receive` array.

    Through a beam, an input of `level_dbfs` comes out at the scene's SNR per sample.
    """

    def __init__(
        self,
        scene: Scene,
        sample_rate_hz: float,
        receive: bool,
        level_dbfs: float,
        noise_dbfs: float,
        seed: int,
    ) -> None:
        require(
            math.isfinite(level_dbfs + noise_dbfs) and seed >= 0,
            "levels must be finite, and the seed 0 or more",
        )
        self.scene, self._rate_hz, self._receive = scene, sample_rate_hz, receive
        self._scale = (
            scene.link.power_over_noise(scene.array) * 10 ** ((noise_dbfs - level_dbfs) / 10)
        ) ** 0.5
        self._deviation = 10 ** (noise_dbfs / 20) / math.sqrt(2)
        self._rng = np.random.default_rng(seed)
        self._sample: int | None = None
        self._taps = np.zeros((1, scene.array.elements), np.complex64)
        self._tail = np.zeros((0, scene.array.elements) if receive else 0, np.complex64)

    def move_to(self, sample: int | None) -> None:
        """None where the user is not in the scene."""
        if sample != self._sample:
            require(
                sample is None or sample in range(len(self.scene.user)), f"the scene has no sample {sample}"
            )
            self._sample, self._taps = sample, self._design(sample).astype(np.complex64)

    def push(self, items: ComplexArray) -> ComplexArray:
        count, taps = len(items), self._taps
        out = np.zeros((max(count + len(taps) - 1, len(self._tail)), *self._tail.shape[1:]), np.complex64)
        out[: len(self._tail)] = self._tail
        parts = (np.outer(items, tap) for tap in taps) if self._receive else taps @ items.T
        for lag, part in enumerate(parts):
            out[lag : lag + count] += part
        out, self._tail = out[:count], out[count:]
        noise = self._rng.standard_normal(2 * out.size, np.float32).view(np.complex64)
        return out + np.float32(self._deviation) * noise.reshape(out.shape)

    def _design(self, sample: int | None) -> ComplexArray:
        """Fits a filter for each element to the same equation that gave the dataset its rates."""
        paths = None if sample is None else self.scene.paths[sample]
        if paths is None or not paths.gain.any():
            return np.zeros((1, self.scene.array.elements), np.complex64)
        delays_s = paths.delay_s[paths.gain != 0].astype(np.float64)
        spread = float(np.ptp(delays_s)) * self._rate_hz
        require(
            spread + 2 * DELAY < MAX_TAPS,
            f"the paths spread over more than {MAX_TAPS - 2 * DELAY} samples: lower the sample rate",
        )
        turns, fit = _fit(2 * DELAY + math.ceil(spread))
        shifted = replace(
            paths, delay_s=paths.delay_s.astype(np.float64) - delays_s.min() + DELAY / self._rate_hz
        )
        return np.asarray(self._scale * fit @ channel(shifted, self.scene.array, turns * self._rate_hz))


@lru_cache(maxsize=64)
def _fit(taps: int) -> tuple[FloatArray, ComplexArray]:
    """Frequencies in turns a sample, and the least-squares map from a response there to the taps."""
    turns = np.linspace(-BAND / 2, BAND / 2, 2 * taps + 1)
    basis = np.exp(-2j * np.pi * np.outer(turns, np.arange(taps)))
    return turns, np.linalg.solve(basis.conj().T @ basis + 1e-5 * taps * np.eye(taps), basis.conj().T)
