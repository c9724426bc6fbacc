"""From synchronised bursts to readings, through any codec."""

from collections import Counter

import numpy as np

from semcom.array_types import ComplexArray, FloatArray
from semcom.io import cards
from semcom.link.codecs.codec import Codec, Decoding, open_codec
from semcom.link.messages import Readings
from semcom.modem.baseband import SILENCE_DBFS
from semcom.modem.synchronising import Burst


class BurstReader:
    """Decodes the bursts of its own model, and counts the others by their fingerprint."""

    def __init__(self, codec: Codec, decoding: Decoding) -> None:
        self.codec, self.decoding = codec, decoding
        self.others: Counter[int] = Counter()

    def _own(self, bursts: list[Burst]) -> tuple[list[Burst], ComplexArray]:
        codec, ours = self.codec, []
        for burst in bursts:
            if burst.fingerprint == codec.fingerprint and len(burst.payload) % codec.symbols == 0:
                ours.append(burst)
            else:
                self.others[burst.fingerprint] += 1
        symbols = np.concatenate([np.empty(0, np.complex64), *(burst.payload for burst in ours)])
        return ours, symbols.reshape(-1, codec.symbols)

    def items(self, bursts: list[Burst]) -> FloatArray:
        """The items of `read` alone."""
        return self.own_items(bursts)[1]

    def own_items(self, bursts: list[Burst]) -> tuple[list[Burst], FloatArray]:
        """The bursts of its own model, and their items as `read` gives them, end to end."""
        ours, symbols = self._own(bursts)
        items = self.decoding.items(symbols)
        return ours, self._decode(ours, symbols)[1][self.codec.item_key] if items is None else items

    def read(self, bursts: list[Burst]) -> list[Readings]:
        if not bursts:
            return []
        ours, symbols = self._own(bursts)
        (counts, values), readings, start = self._decode(ours, symbols), [], 0
        for burst, count in zip(ours, counts, strict=True):
            part = slice(start, start := start + count)
            readings.append(Readings(burst, {key: array[part] for key, array in values.items()}))
        return readings

    def _decode(self, ours: list[Burst], symbols: ComplexArray) -> tuple[list[int], dict]:
        counts = [len(burst.payload) // self.codec.symbols for burst in ours]
        snrs_db = np.array([(burst.snr_db, link_snr_db(burst)) for burst in ours]).reshape(-1, 2)
        return counts, self.decoding.decode(symbols, *np.repeat(snrs_db, counts, axis=0).T)

    def others_warning(self) -> str | None:
        if not self.others:
            return None
        ((fingerprint, _),) = self.others.most_common(1)
        return (
            f"{self.others.total():,} bursts came from another model ({model_name(fingerprint)}) "
            f"and were not decoded with {self.codec.name}: receive with the transmitter's model"
        )


def link_snr_db(burst: Burst) -> float:
    """Power over the idle floor. A file without noise has none."""
    return burst.power_dbfs - burst.noise_dbfs if burst.noise_dbfs > SILENCE_DBFS else np.nan


def model_name(fingerprint: int) -> str:
    links = (name for name in cards.shipped_names() if cards.read(cards.locate(name))["kind"] == "link")
    matching = (name for name in links if open_codec(name).fingerprint == fingerprint)
    return next(matching, f"fingerprint {fingerprint}")
