"""Format 1 for payloads that take several bursts. Counts are of payloads."""

import numpy as np

from semcom.array_types import ComplexArray
from semcom.modem import parts
from semcom.modem.burst import layout
from semcom.modem.burst.framer import Framer
from semcom.modem.burst.synchroniser import Synchroniser
from semcom.modem.synchronising import Burst
from semcom.modem.waveform import Place, one_antenna


def span_samples(payload_symbols: int) -> int:
    *others, last = parts.part_lengths(payload_symbols)
    return sum(map(layout.padded_samples, others)) + layout.span_samples(last)


class DividingFramer(Framer):
    def place(self, payload_symbols: int) -> Place:
        return Place(None, layout.LEAD_GUARD, span_samples(payload_symbols))

    def frame(self, payload: ComplexArray, fingerprint: int = 0, gain_db: float = 0.0) -> ComplexArray:
        framer, pieces = Framer(self.level_dbfs, self.run), parts.split(one_antenna(payload, "a payload"))
        framer.count = self.count * len(pieces)
        samples = np.concatenate([framer.frame(piece, fingerprint, gain_db) for piece in pieces])
        self.count += 1
        return samples


class JoiningSynchroniser(Synchroniser):
    def __init__(self, sample_rate_hz: float, joiner: parts.Joiner) -> None:
        super().__init__(sample_rate_hz)
        self._joiner = joiner

    def push(self, samples: ComplexArray) -> list[Burst]:
        return self._joiner.push(super().push(samples))

    def flush(self) -> list[Burst]:
        return self._joiner.push(super().flush())
