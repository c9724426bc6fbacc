"""An impaired radio path written apart from the product, for testing the modem against."""

import numpy as np
from scipy import signal

from semcom.modem import Framer, Synchroniser

LEVEL = 10 ** (-14 / 20)
_UP = 16
_INTERPOLATOR = signal.firwin(24 * _UP + 1, 1 / _UP, window=("kaiser", 10))


def complex_noise(rng, shape):
    return (rng.standard_normal(shape) + 1j * rng.standard_normal(shape)) / np.sqrt(2)


def resample(samples, delay=0.0, ppm=0.0):
    fine = signal.resample_poly(np.r_[samples, np.zeros(8)], _UP, 1, window=_INTERPOLATOR)
    times = (np.arange(len(samples)) * (1 + ppm * 1e-6) - delay) * _UP
    return np.interp(times, np.arange(len(fine)), fine, left=0, right=0)


def impair(samples, rng, snr_db=None, cfo=None, ppm=None, walk=0.0, echo=None):
    """One burst at a random delay and phase. Offsets left out take an end of their specified range."""
    cfo = rng.choice([-0.05, 0.05, rng.uniform(-0.05, 0.05)]) if cfo is None else cfo
    ppm = rng.choice([-50, 50]) if ppm is None else ppm
    samples = np.r_[samples, np.zeros(rng.integers(8, 40))]
    delay = rng.uniform(0, 2)
    out = resample(samples, delay, ppm)
    if echo:
        gain, symbols_late = echo
        both = out + gain * resample(samples, delay + 2 * symbols_late, ppm)
        out = both * np.linalg.norm(out) / np.linalg.norm(both)
    wander = np.cumsum(rng.standard_normal(len(out))) * walk / np.sqrt(2)
    out = out * np.exp(1j * (np.pi * cfo * np.arange(len(out)) + wander + rng.uniform(0, 2 * np.pi)))
    if snr_db is not None:
        out = out + complex_noise(rng, len(out)) * LEVEL * np.sqrt(2) * 10 ** (-snr_db / 20)
    return out


def through_the_air(payloads, rng, dc=LEVEL * (2 + 1j), **impairments):
    """The bursts that the synchroniser finds when each payload goes out in a burst of its own."""
    framer, synchroniser = Framer(run=1), Synchroniser()
    bursts = []
    for payload in payloads:
        bursts += synchroniser.push(impair(framer.frame(payload), rng, **impairments) + dc)
    return bursts + synchroniser.flush()
