"""Stream senders on a simulated radio path. Frames are added straight to noise, so a minute is cheap."""

from functools import cache
from typing import NamedTuple

import numpy as np

from semcom.link.budget import LinkBudget
from semcom.link.codecs.codec import open_codec
from semcom.link.model import LinkModel
from semcom.modem import waveform

FINGERPRINT, LEVEL_DBFS, CEILING_DB = 5, -14, 25
LEVEL, FLOOR = 10 ** (LEVEL_DBFS / 10), 1e-9  # of a symbol
DC = 0.003 + 0.002j  # 41 dB above the floor
BUDGET = LinkBudget.scenario(1)


class Score(NamedTuple):
    missed: set  # wrong or lost, as (sender, count)
    wrong: int
    invented: int
    doubt: float  # the number wrong that the posteriors expect


@cache
def points(model="stream"):
    """Of a position model, those of 256 places."""
    if model.startswith("position"):
        places = np.random.default_rng(0).uniform(-128, 128, (256, 2))
        return open_codec(model).encode(places)[0].reshape(256, -1)
    return LinkModel.load(model).constellation


@cache
def stream(model="stream"):
    if model.startswith("position"):
        codec = open_codec(model)
        codec.fingerprint = FINGERPRINT
        return waveform.named("stream", codec)
    return waveform.named("stream", waveform.PointCode(FINGERPRINT, points(model)))


def receive(samples, rate_hz=1e6, cuts=None, synchroniser=None):
    synchroniser = synchroniser or stream().synchroniser(rate_hz)
    pieces = np.split(samples, range(1 << 16, len(samples), 1 << 16) if cuts is None else cuts)
    return [burst for piece in pieces for burst in synchroniser.push(piece)]


class Air:
    """Scenario 1. Each sender is 50 ppm and 5% of the symbol rate off, or with `worst=False` up to that."""

    def __init__(self, seed, seconds, rate_hz=1e6, fingerprint=FINGERPRINT, model="stream"):
        self.model = model
        self.rng, self.rate_hz, self.fingerprint = np.random.default_rng(seed), rate_hz, fingerprint
        parts = self.rng.standard_normal(2 * (int(seconds * rate_hz * 1.0001) + 1000), np.float32)
        parts *= np.float32(FLOOR**0.5)
        self.samples = parts.view(np.complex64)
        self.samples += np.complex64(DC)
        self.truth, self.places = {}, {}

    def send(self, sender, interval_s, metres, start=0, first=0, worst=True, doppler_hz=0):
        """A distance of 0 leaves its slot empty."""
        rng, framer = self.rng, stream(self.model).framer(LEVEL_DBFS, sender, interval_s, self.rate_hz)
        offsets = rng.choice([-1, 1], 2) if worst else rng.uniform(-1, 1, 2)
        stretch, cycles = 1 + 50e-6 * offsets[0], 0.025 * offsets[1]
        framer.count = first
        for count, distance in enumerate(metres, first):
            payload = points(self.model)[distance - 1] if distance else np.empty(0)
            place, frame = framer.place(len(payload)), framer.frame(payload, self.fingerprint)
            at = start + (place.start - first * framer.period_samples) * stretch
            if distance:
                self.truth[sender, count], self.places[sender, count] = distance - 1, at + place.offset
            if len(frame):
                spread = (LEVEL * 10 ** (-CEILING_DB / 10)) ** 0.5
                frame = np.pad(
                    frame + (frame != 0) * spread * rng.normal(size=2 * len(frame)).view(complex), 16
                )
                late = np.exp(-2j * np.pi * np.fft.fftfreq(len(frame)) * (at % 1))
                gain = (FLOOR / LEVEL * 10 ** (BUDGET.draw_snr_db(float(distance or 50), rng) / 10)) ** 0.5
                turns = (cycles + doppler_hz / self.rate_hz * rng.uniform(-1, 1)) * np.arange(len(frame))
                frame = np.fft.ifft(np.fft.fft(frame) * late) * np.exp(2j * np.pi * (turns + rng.random()))
                self.samples[int(at) - 16 : int(at) - 16 + len(frame)] += gain * frame
        return self

    def anywhere(self, count):
        return self.rng.integers(1, 257, count)

    def crowd(self, senders, readings):
        """At 10 Hz, all from the same sample. One is at 1 m, and one at 256 m."""
        ids = self.rng.choice(1 << 16, senders, replace=False).tolist()
        for sender, distance in zip(ids, [256, 1, *self.anywhere(senders)], strict=False):
            self.send(sender, 0.1, [distance] * readings, worst=False)
        return self

    def score(self, bursts=None):
        bursts = receive(self.samples, self.rate_hz) if bursts is None else bursts
        units = np.conj(points() / np.linalg.norm(points(), axis=1)[:, None])
        missed, wrong, invented, doubt = set(self.truth), 0, 0, 0.0
        for burst in bursts:
            key, nats = (
                (burst.run, burst.number),
                np.abs(units @ burst.payload) ** 2 * 10 ** (burst.snr_db / 10),
            )
            doubt += 1 - 1 / np.exp(nats - nats.max()).sum()
            if key not in self.truth:
                invented += 1
            elif self.truth[key] == nats.argmax():
                missed.discard(key)
            else:
                wrong += 1
        return Score(missed, wrong, invented, doubt)
