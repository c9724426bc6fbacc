"""An impaired radio path written apart from the product, for testing the modem against."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from semcom.modem import Framer, Synchroniser

LEVEL = 10 ** (-14 / 20)
_REACH, _PHASES = 12, 4096
_LAGS = np.arange(1 - _REACH, _REACH + 1) - (np.arange(_PHASES)[:, None] + 0.5) / _PHASES
_SINC = (np.sinc(_LAGS) * np.i0(10 * np.sqrt(1 - (_LAGS / _REACH) ** 2)) / np.i0(10)).astype(np.float32)


def complex_noise(rng, shape):
    return (rng.standard_normal(shape) + 1j * rng.standard_normal(shape)) / np.sqrt(2)


def resample(samples, delay=0.0, ppm=0.0):
    """Band-limited interpolation by a Kaiser-windowed sinc, exact to -70 dB."""
    times = np.arange(len(samples)) * (1 + ppm * 1e-6) - delay
    whole = np.floor(times).astype(int)
    margin = _REACH + max(0, -whole[0], whole[-1] - len(samples) + 1)
    windows = sliding_window_view(np.pad(samples, margin), 2 * _REACH)[whole + margin + 1 - _REACH]
    return np.einsum("ij,ij->i", windows, _SINC[((times - whole) * _PHASES).astype(int)])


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


def receive(samples, cuts=()):
    """The bursts in `samples`, pushed in pieces that end at `cuts`."""
    synchroniser = Synchroniser()
    bursts = [burst for piece in np.split(samples, sorted(cuts)) for burst in synchroniser.push(piece)]
    return bursts + synchroniser.flush()


def qpsk(rng, shape):
    return np.exp(0.25j * np.pi * (2 * rng.integers(4, size=shape) + 1))


def error_db(received, sent):
    return 10 * np.log10(np.mean(np.abs(np.asarray(received) - sent) ** 2))


def count_errors(points, messages, symbols):
    """Decides for the nearest of `points` (messages, symbols), which is the best rule in white noise."""
    real = points.astype(np.complex64).view(np.float32)
    received = np.asarray(symbols, np.complex64).reshape(len(messages), -1).view(np.float32)
    parts = np.array_split(received, len(received) // 4096 + 1)
    decided = [np.argmax(part @ real.T - np.sum(real**2, axis=1) / 2, axis=1) for part in parts]
    return int(np.count_nonzero(np.concatenate(decided) != messages))


def perfect_bler(points, snr_db, count, rng):
    """With no waveform: the symbols and white noise."""
    messages = rng.integers(len(points), size=count)
    noise = complex_noise(rng, points[messages].shape) * 10 ** (-snr_db / 20)
    return count_errors(points, messages, points[messages] + noise) / count


def modem_bler(points, per_burst, bursts, rng, **impairments):
    """With uniform messages. Each message of a lost burst counts as wrong."""
    messages = rng.integers(len(points), size=(bursts, per_burst))
    found = through_the_air(points[messages].reshape(bursts, -1), rng, **impairments)
    sent = messages[[burst.number for burst in found]].ravel()
    wrong = count_errors(points, sent, [burst.payload for burst in found])
    return (wrong + messages.size - sent.size) / messages.size
