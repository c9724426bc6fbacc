"""A transmitter's `Hardware`, applied to a stream of samples."""

import math

import numpy as np

from semcom.array_types import ComplexArray, FloatArray, IntArray
from semcom.jit import exact_kernel
from semcom.link.channel.hardware import Hardware
from semcom.link.channel.silence import sounding


@exact_kernel
def _wander(
    steps: IntArray, draws: FloatArray, diffusion: float, spread: float, decay: float, state: FloatArray
) -> FloatArray:
    """The sum of a Wiener and an Ornstein-Uhlenbeck process, each updated exactly over `steps` samples."""
    phases = np.empty(len(steps))
    for n in range(len(steps)):
        kept = math.exp(-decay * steps[n])
        state[0] += math.sqrt(diffusion * steps[n]) * draws[n, 0]
        state[1] = kept * state[1] + spread * math.sqrt(1 - kept * kept) * draws[n, 1]
        phases[n] = state[0] + state[1]
    return phases


class Oscillator:
    """Phase noise that runs on through silence, and draws nothing for it."""

    def __init__(self, hardware: Hardware, sample_rate_hz: float, rng: np.random.Generator) -> None:
        self._rng = rng
        self._diffusion = math.tau * hardware.linewidth_hz / sample_rate_hz  # rad² a sample
        self._spread = math.radians(hardware.phase_noise_deg)
        self._decay = math.tau * hardware.phase_noise_bandwidth_hz / sample_rate_hz
        self._state = np.array([0.0, self._spread * rng.standard_normal()])
        self._position = 0

    def phases(self, positions: IntArray) -> FloatArray:
        """In radians, at samples whose positions rise, within a call and from each call to the next."""
        steps = np.diff(positions, prepend=self._position)
        self._position += int(steps.sum())
        draws = self._rng.standard_normal((len(steps), 2))
        return _wander(steps, draws, self._diffusion, self._spread, self._decay, self._state)


class FrontEnd:
    """Gives one sample for each that it takes, however the stream is cut up. Silence stays silence.

    Args:
        hardware: What to apply.
        sample_rate_hz: Sets the pace of the phase noise.
        rng: Draws the phase noise.
    """

    def __init__(self, hardware: Hardware, sample_rate_hz: float, rng: np.random.Generator) -> None:
        self._image, self._amplifier = hardware.iq_image, hardware.amplifier
        self._oscillator = Oscillator(hardware, sample_rate_hz, rng) if hardware.has_phase_noise else None
        self._held = np.zeros(self._amplifier.memory if self._amplifier else 0, complex)
        self._position = 0

    def push(self, samples: ComplexArray, level_dbfs: float = 0.0) -> ComplexArray:
        """Samples (N,) as they leave the antenna. The amplifier's back-off counts from `level_dbfs`."""
        level = 10 ** (level_dbfs / 20)
        out = np.zeros(len(samples), np.complex64)
        for start, stop in sounding(samples, len(self._held), ringing=bool(self._held.any())):
            piece = samples[start:stop].astype(complex) / level
            piece = self._amplify(piece + self._image * piece.conj())
            if self._oscillator:
                places = piece.nonzero()[0]
                piece[places] *= np.exp(1j * self._oscillator.phases(self._position + start + places))
            out[start:stop] = level * piece
        self._position += len(samples)
        return out

    def _amplify(self, piece: ComplexArray) -> ComplexArray:
        if not self._amplifier:
            return piece
        line = np.concatenate([self._held, piece])
        self._held = line[len(piece) :].copy()
        return self._amplifier(line)[len(self._held) :]
