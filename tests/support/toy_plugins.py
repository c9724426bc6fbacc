"""A codec whose items differ in length, and waveforms with other rates and shorter frames than our own."""

import json
from importlib.metadata import EntryPoint
from pathlib import Path

import numpy as np
from scipy.signal import resample_poly

from semcom import plugins
from semcom.link.budget import LinkBudget
from semcom.link.codecs.codec import UNKNOWN, Codec, Decoding, Measure
from semcom.link.sinks.sink import ArraySink
from semcom.link.sources.arrays import ArraySource
from semcom.modem import Framer, Synchroniser, waveform
from semcom.modem.burst.waveform import BurstWaveform


class Tally(Codec):
    """An item is a length and a value, and its payload is so many symbols of that value."""

    item_shape = output_shape = (2,)
    methods = ("mean",)
    fingerprint = 77

    def __init__(self, model):
        card = json.loads(Path(model, "card.json").read_text())
        self.name, self.symbols, self.budget = Path(model).name, card["symbols"], LinkBudget(30, exponent=0)
        self.waveform = waveform.named(card["waveform"], self)
        self.source, self.sink = ArraySource(self.name, (2,), False), ArraySink((2,))
        self.measure = Distance()

    def encode(self, items, state=UNKNOWN):
        ((length, value),) = items
        return np.float32(value) * signs(int(length)), self.truth(items)

    def count_in(self, payload):
        return int(0 < len(payload) <= self.symbols)

    def decoding(self, method, budget, posterior):
        return TallyDecoding()


def signs(length):
    return np.random.default_rng(0).choice([1, 1j, -1, -1j], length).astype(np.complex64)


class TallyDecoding(Decoding):
    method = "mean"

    def decode(self, bursts):
        means = [np.mean(burst.payload / signs(len(burst.payload))).real for burst in bursts]
        return [
            {"items": np.float32([[len(b.payload), mean]])} for b, mean in zip(bursts, means, strict=True)
        ]


class Distance(Measure):
    def sums(self, sent, readings):
        return 1, np.abs(np.ravel(sent["items"]) - np.ravel(readings["items"])).max()

    def summary(self, sums):
        return {
            "scored": 0 if sums is None else int(sums[0]),
            "distortion": None if sums is None else sums[1],
        }


class Dense(BurstWaveform):
    """Our own samples, counted as 1.25 to a symbol."""

    name, samples_per_symbol, max_symbols = "dense", 1.25, 100


class Narrow(BurstWaveform):
    """Our own bursts at twice the samples, of which its receiver needs every other one."""

    name, samples_per_symbol, occupancy, max_symbols = "narrow", 4, 1.35 / 4, 100

    def framer(self, level_dbfs, run, interval_s, sample_rate_hz):
        return NarrowFramer(level_dbfs, run)

    def synchroniser(self, sample_rate_hz):
        return NarrowSynchroniser(sample_rate_hz)

    def span_samples(self, payload_symbols):
        return 2 * super().span_samples(payload_symbols)


class NarrowFramer(Framer):
    def place(self, payload_symbols):
        _, offset, length = super().place(payload_symbols)
        return waveform.Place(None, 2 * offset, 2 * length)

    def frame(self, payload, fingerprint=0, gain_db=0.0):
        return resample_poly(super().frame(payload, fingerprint, gain_db), 2, 1).astype(np.complex64)


class NarrowSynchroniser(waveform.Synchronising):
    def __init__(self, sample_rate_hz):
        super().__init__(sample_rate_hz)
        self._inner = Synchroniser(sample_rate_hz / 2)

    def push(self, samples):
        first, self.position = self.position % 2, self.position + len(samples)
        return self._dated(self._inner.push(np.ascontiguousarray(samples[first::2])))

    def flush(self):
        return self._dated(self._inner.flush())

    def _dated(self, bursts):
        keys = "position", "sample", "time_s"
        return [b._replace(**dict(zip(keys, self.locate(2 * b.position), strict=True))) for b in bursts]


def install(monkeypatch):
    """For one test, in this process."""
    installed = plugins._entry_points
    added = {"semcom.codecs": ["Tally"], "semcom.waveforms": ["Dense", "Narrow"]}

    def entry_points(group):
        ours = (EntryPoint(name.lower(), f"toy_plugins:{name}", group) for name in added.get(group, []))
        return (*installed(group), *ours)

    monkeypatch.setattr(plugins, "_entry_points", entry_points)


def tally(folder, symbols, waveform):
    """Writes a model's folder, and gives its path."""
    from semcom.io import cards

    folder.mkdir()
    cards.write(folder, "link", codec="tally", symbols=symbols, waveform=waveform)
    return str(folder)
