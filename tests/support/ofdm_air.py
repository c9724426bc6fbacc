"""Radio paths for the OFDM waveform, written apart from the product, and the measures taken on them."""

from typing import NamedTuple

import numpy as np

import air

LEVEL_DBFS = -14.0
DC = air.LEVEL * (2 + 1j)


def framer(waveform, run=1):
    return waveform.framer(LEVEL_DBFS, run, 0.0, 1e6)


def receive(waveform, samples, cuts=(), sample_rate_hz=1e6):
    """The bursts in `samples`, pushed in pieces that end at `cuts`."""
    synchroniser = waveform.synchroniser(sample_rate_hz)
    bursts = [burst for piece in np.split(samples, sorted(cuts)) for burst in synchroniser.push(piece)]
    return bursts + synchroniser.flush()


def noise(rng, count, snr_db):
    """For this Es/N0 on a subcarrier."""
    return air.complex_noise(rng, count) * air.LEVEL * np.sqrt(1.25) * 10 ** (-snr_db / 20)


def impair(samples, rng, snr_db, cycles=0.004, ppm=40.0, dc=DC):
    """One burst at a random delay and phase, with offsets of these sizes and either sign."""
    samples = np.r_[np.zeros(rng.integers(300)), samples, np.zeros(16)]
    out = air.resample(samples, rng.uniform(0, 1), rng.choice([-ppm, ppm]))
    out = out * np.exp(2j * np.pi * (rng.choice([-cycles, cycles]) * np.arange(len(out)) + rng.random()))
    return (out + noise(rng, len(out), snr_db) + dc).astype(np.complex64)


class Outcome(NamedTuple):
    """Of many bursts.

    Args:
        lost: Their share.
        errors: The mean squared error of each that arrived.
        calibration_db: For each, the mean of a symbol's squared error over its stated variance.
        numbers: Of each.
    """

    lost: float
    errors: np.ndarray
    calibration_db: np.ndarray
    numbers: np.ndarray

    @property
    def error_db(self):
        return 10 * np.log10(self.errors.mean())


def send(waveform, path, count, symbols, rng, receiver=None):
    """Sends Gaussian payloads of power 1 through `path`, a function of each frame's samples."""
    sender, synchroniser = framer(waveform), (receiver or waveform).synchroniser(1e6)
    payloads, bursts = air.complex_noise(rng, (count, symbols)).astype(np.complex64), []
    for payload in payloads:
        bursts += synchroniser.push(path(sender.frame(payload)))
    bursts += synchroniser.flush()
    squares = [np.abs(burst.payload - payloads[burst.number]) ** 2 for burst in bursts]
    ratios = [np.mean(each / burst.noise_variance) for each, burst in zip(squares, bursts, strict=True)]
    errors, numbers = np.array([each.mean() for each in squares]), np.array([each.number for each in bursts])
    return Outcome(1 - len(bursts) / count, errors, 10 * np.log10(ratios), numbers)


def read_iq(path):
    """A file of ci16, cu8 or cf32, at a full scale of 1."""
    kind, zero, scale = {".ci16": ("<i2", 0, 32768), ".cu8": ("u1", 127.5, 128), ".cf32": ("<f4", 0, 1)}[
        path.suffix
    ]
    return ((np.fromfile(path, kind).astype(np.float32) - zero) / scale).astype(np.float32).view(np.complex64)
