"""An example waveform: bursts of OFDM, in blocks of 32 tones out of 80, each behind a cyclic prefix.

A burst is silence, a block to find it by, blocks to learn the channel from, a header, the payload, and
silence. Each block of the header and the payload has four pilots, which give its phase.
"""

import math
import struct
import zlib
from typing import NamedTuple

import numpy as np

from semcom.modem import Burst
from semcom.modem.synchronising import Synchronising
from semcom.modem.waveform import Place, Sized, Waveform, sender_id
from semcom_example import qpsk

FFT, PREFIX = 80, 16  # samples
BLOCK = PREFIX + FFT
GUARD = 2 * BLOCK  # of silence, at each end
TONES = np.r_[-16:0, 1:17]
IS_PILOT = np.arange(len(TONES)) % 8 == 4
DATA_TONES = np.count_nonzero(~IS_PILOT)
#: A phase for each tone, so that equal symbols add up to a chirp, which has no tall peak.
CHIRP = np.exp(1j * np.pi * TONES**2 / len(TONES))
TRAINING_BLOCKS = 4
HEADER = struct.Struct("<HIIH")  # the sender, the count, the fingerprint and the payload's length
HEADER_COPIES = 4
HEADER_SYMBOLS = (HEADER.size + 4) * qpsk.SYMBOLS_PER_BYTE * HEADER_COPIES  # with a CRC-32
MAX_PEAK = 0.95
THRESHOLD = 0.25  # the share of the energy that must match the first block
TINY = 1e-30  # in place of 0, in a divisor


def to_samples(tones: np.ndarray) -> np.ndarray:
    """From (blocks, tones). Symbols of power 1 give samples of mean power 1."""
    spectrum = np.zeros((len(tones), FFT), complex)
    spectrum[:, TONES] = tones * CHIRP
    blocks = np.fft.ifft(spectrum) * FFT / math.sqrt(len(TONES))
    return np.hstack([blocks[:, -PREFIX:], blocks]).ravel()


def to_tones(samples: np.ndarray) -> np.ndarray:
    """The reverse, but for a phase on each tone: it reads from inside the prefix, to forgive bad timing."""
    blocks = samples.reshape(-1, BLOCK)[:, PREFIX // 2 : PREFIX // 2 + FFT]
    return np.fft.fft(blocks)[:, TONES] * math.sqrt(len(TONES)) / FFT / CHIRP


def blocks_for(payload_symbols: int) -> int:
    return 1 + TRAINING_BLOCKS + math.ceil((HEADER_SYMBOLS + payload_symbols) / DATA_TONES)


#: A chirp that falls where the others rise, so that no later block looks like it.
FIRST_TONES = CHIRP.conj() ** 2
FIRST_BLOCK = to_samples(FIRST_TONES[None])


class MultitoneWaveform(Waveform):
    name, version = "multitone", 1
    samples_per_symbol = FFT / len(TONES)  # so an Es/N0 is one tone's, and the prefix is overhead
    occupancy = 36 / FFT  # the tones, the empty one in the middle, and their skirts
    max_symbols = 8192

    def __init__(self, code: Sized | None = None) -> None:
        """Its bursts carry any payload, so it needs to know nothing of the codec."""

    def framer(
        self, level_dbfs: float, run: int | None, interval_s: float, sample_rate_hz: float
    ) -> "Framer":
        return Framer(level_dbfs, run)

    def synchroniser(self, sample_rate_hz: float) -> "Synchroniser":
        return Synchroniser(sample_rate_hz)

    def span_samples(self, payload_symbols: int) -> int:
        return blocks_for(payload_symbols) * BLOCK


class Framer:
    """A `semcom.modem.waveform.Framing`."""

    period_samples = None  # its bursts may go out at any time

    def __init__(self, level_dbfs: float, run: int | None) -> None:
        self.run, self.count, self._level_dbfs = sender_id(run), 0, level_dbfs

    def place(self, payload_symbols: int) -> Place:
        return Place(None, GUARD, blocks_for(payload_symbols) * BLOCK)

    def frame(self, payload: np.ndarray, fingerprint: int = 0, gain_db: float = 0.0) -> np.ndarray:
        fields = HEADER.pack(self.run, self.count % 2**32, fingerprint, len(payload))
        self.count += 1
        symbols = np.concatenate([qpsk.modulate(checked(fields), HEADER_COPIES), payload])
        tones = np.ones((blocks_for(len(payload)), len(TONES)), complex)
        tones[0] = FIRST_TONES
        data = tones[1 + TRAINING_BLOCKS :]
        data[:, ~IS_PILOT] = np.resize(symbols, (len(data), DATA_TONES))  # the first ones fill the last block
        samples = to_samples(tones)
        amplitude = min(10 ** ((self._level_dbfs + gain_db) / 20), MAX_PEAK / np.abs(samples).max())
        return np.pad(amplitude * samples, GUARD).astype(np.complex64)


def checked(fields: bytes) -> bytes:
    return fields + zlib.crc32(fields).to_bytes(4, "little")


class Synchroniser(Synchronising):
    """Keeps the samples in which a burst may still begin, and the silence before them."""

    def __init__(self, sample_rate_hz: float) -> None:
        super().__init__(sample_rate_hz)
        self._kept = np.zeros(GUARD, complex)

    def push(self, samples: np.ndarray) -> list[Burst]:
        self._kept = np.concatenate([self._kept, np.where(np.isfinite(samples), samples, 0)])
        self.position += len(samples)
        match = matches(self._kept)
        done = GUARD  # no burst that is still to be read begins before this
        ready = len(self._kept) - (blocks_for(0) + 1) * BLOCK  # one that begins before this has its header
        bursts = []
        for rise in np.flatnonzero(match > THRESHOLD).tolist():
            if not done <= rise < ready:
                continue
            start = rise + int(match[rise : rise + BLOCK].argmax())
            header = self._header(start)
            if header is None:
                done = start + 1
            elif start + blocks_for(header[-1]) * BLOCK <= len(self._kept):
                bursts.append(self._burst(start, *header))
                done = start + blocks_for(header[-1]) * BLOCK
            else:
                ready = rise  # its payload is still to come
        self._kept = self._kept[max(done, ready) - GUARD :]
        return bursts

    def flush(self) -> list[Burst]:
        """A whole burst is read as soon as its closing silence has come, so what is kept was cut off."""
        self._kept = np.zeros(GUARD, complex)
        return []

    def _header(self, start: int) -> tuple[int, ...] | None:
        symbols = demodulate(self._kept[start : start + blocks_for(0) * BLOCK]).symbols
        data = qpsk.demodulate(symbols[:HEADER_SYMBOLS], HEADER_COPIES)
        fields = data[: HEADER.size]
        return HEADER.unpack(fields) if checked(fields) == data else None

    def _burst(self, start: int, run: int, count: int, fingerprint: int, length: int) -> Burst:
        heard = demodulate(self._kept[start : start + blocks_for(length) * BLOCK])
        payload = slice(HEADER_SYMBOLS, HEADER_SYMBOLS + length)
        floor = np.mean(np.abs(to_tones(self._kept[start - GUARD : start])) ** 2)
        position, sample, time_s = self.locate(self.position - len(self._kept) + start)
        return Burst(
            run=run,
            number=count,
            fingerprint=fingerprint,
            payload=heard.symbols[payload].astype(np.complex64),
            position=position,
            sample=sample,
            time_s=time_s,
            snr_db=decibels(heard.power) - decibels(heard.noise),
            power_dbfs=decibels(heard.power),
            noise_dbfs=decibels(floor),
            cfo_hz=heard.turns * self.sample_rate_hz,
            gain=heard.gains[payload] / math.sqrt(heard.power),
            noise_variance=heard.noise / np.abs(heard.gains[payload]) ** 2,
        )


def matches(samples: np.ndarray) -> np.ndarray:
    """For each place, the share of the next block's energy that fits the first block of a burst."""
    energy = np.convolve(np.abs(samples) ** 2, np.ones(BLOCK), "valid") * np.sum(np.abs(FIRST_BLOCK) ** 2)
    return np.abs(np.correlate(samples, FIRST_BLOCK, "valid")) ** 2 / np.maximum(energy, TINY)


class Heard(NamedTuple):
    symbols: np.ndarray  # of the header and the payload, equalised
    gains: np.ndarray  # of the channel, for each of them
    power: float  # of a tone, on average
    noise: float  # in a tone
    turns: float  # of the carrier offset, in each sample


def demodulate(samples: np.ndarray) -> Heard:
    """`samples` are whole blocks, from a burst's first."""
    blocks = samples.reshape(-1, BLOCK)
    turns = float(np.angle(np.vdot(blocks[:, :PREFIX], blocks[:, FFT:]))) / math.tau / FFT
    tones = to_tones(samples * np.exp(-1j * math.tau * turns * np.arange(len(samples))))[1:]
    training, data = tones[:TRAINING_BLOCKS], tones[TRAINING_BLOCKS:]
    training = training * np.exp(-1j * np.angle(training @ training[0].conj()))[:, None]
    channel = training.mean(axis=0)
    phases = np.angle(data[:, IS_PILOT] @ channel[IS_PILOT].conj())
    gains = (np.exp(1j * phases)[:, None] * channel)[:, ~IS_PILOT].ravel()
    gains[gains == 0] = TINY
    noise = training.var(axis=0, ddof=1).mean()
    power = np.mean(np.abs(channel) ** 2) - noise / TRAINING_BLOCKS
    return Heard(data[:, ~IS_PILOT].ravel() / gains, gains, max(power, TINY), noise, turns)


def decibels(power: float) -> float:
    """Exact silence is -200 dB, as `Burst` asks."""
    return 10 * math.log10(max(power, 1e-20))
