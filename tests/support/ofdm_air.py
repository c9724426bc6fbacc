"""Radio paths for the OFDM waveform, written apart from the product, and the measures taken on them."""

import zlib
from typing import NamedTuple

import numpy as np

import air
from semcom.modem.ofdm import coding, signal_field
from semcom.modem.ofdm.waveform import Dot11Waveform

LEVEL_DBFS = -14.0
DC = air.LEVEL * (2 + 1j)
RIGHT_FCS = 0x2144DF1C  # the CRC-32 of any frame that ends with its own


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


def right_frames(samples):
    """The bursts of those 802.11 frames at 20 MS/s whose FCS is right."""
    right = []
    for burst in receive(Dot11Waveform(), samples, sample_rate_hz=20e6):
        field = signal_field.read(burst.payload[:48], burst.noise_variance[:48])
        if field and len(burst.payload) == 48 * (1 + field.data_symbols):
            frame = coding.decode_data(
                burst.payload[48:], burst.noise_variance[48:], field.rate, field.length
            )
            if zlib.crc32(frame) == RIGHT_FCS:
                right.append(burst)
    return right


def share_in_noise(samples, snr_db, runs, rng):
    """Of the right frames, with noise added over the whole band, so far below the frames' mean power."""
    clean, waveform = right_frames(samples), Dot11Waveform()
    frames = [samples[each.position :][: waveform.span_samples(len(each.payload))] for each in clean]
    deviation = np.sqrt(np.mean(np.abs(np.concatenate(frames)) ** 2)) * 10 ** (-snr_db / 20)
    found = [
        len(right_frames(samples + deviation * air.complex_noise(rng, len(samples)))) for _ in range(runs)
    ]
    return np.mean(found) / len(clean)
