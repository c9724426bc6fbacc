"""The score of a link: counts, errors and means, for each sender and for all."""

import math
from collections import Counter, defaultdict
from collections.abc import Container, Iterator
from typing import Any

import numpy as np

from semcom.array_types import FloatArray
from semcom.link.codecs.codec import Codec, Measure
from semcom.link.messages import Values
from semcom.link.scoring.counts import Counts
from semcom.link.scoring.truth import Missed, Truth

MEANS = ("snr_db", "power_dbfs", "noise_dbfs", "cfo_hz")


class MiscountError(Exception):
    """A burst's readings hold more or fewer items than were sent in it, so it has been counted as lost."""


class Score:
    """Errors are those of the readings that arrived. Whoever reports them adds the bursts lost."""

    def __init__(self, codec: Codec, truth: Truth, measure: Measure | None = None) -> None:
        self.truth, self.counts = truth, Counts()
        self.measure = measure or codec.measure
        self._codec = codec
        self._parts: defaultdict[int, Counter[str]] = defaultdict(Counter)  # of long or changing payloads
        self._errors: dict[int, FloatArray] = {}
        self._heard: dict[int, FloatArray] = {}  # bursts, readings, and the sums of MEANS

    def add(self, readings: Values) -> Values | None:
        """Returns the burst's truth, if that is known. May raise `MiscountError`."""
        sender, count = (
            readings.get("run", 0),
            _count(self._codec.items_in(readings), self._codec.output_shape),
        )
        sent = self.truth.take(readings, count)
        if sent is None and self.truth.knows_senders:
            return None
        if sent is not None:
            if self._miscounted(sent, readings, count):
                self.truth.lose(sent)
                raise MiscountError
            self._errors[sender] = self.added(self._errors.get(sender), sent, readings)
        heard = [1, count, *(readings.get(key, np.nan) for key in MEANS)]
        self._heard[sender] = np.add(self._heard.get(sender, 0.0), heard)
        if readings.get("lost_parts"):
            self._parts[sender].update(partial=1, lost_parts=readings["lost_parts"])
        if "sent_symbols" in readings:
            self._parts[sender]["symbols"] += round(float(np.sum(readings["sent_symbols"])))
        self.counts.add(sender, readings["burst"], readings.get("time_s", np.nan))
        return sent

    def added(self, sums: FloatArray | None, sent: Values, readings: Values) -> FloatArray:
        return np.add(0.0 if sums is None else sums, self.measure.sums(sent, readings))

    def sums(self) -> FloatArray | None:
        """The measure's, over all senders."""
        return np.sum(list(self._errors.values()), axis=0) if self._errors else None

    def missed(self, heard: Container[tuple[int, int]], count: int, cut_short: bool) -> Iterator[Missed]:
        """In a run that was `cut_short`, what follows a sender's last burst had no chance to arrive."""
        missed = self.truth.missed(self.counts, heard, count)
        return (each for each in missed if not cut_short or self.counts.passed(*each[:2]))

    def summary(self, ended: bool = True) -> dict[str, Any]:
        """`sent`, `received` and `lost` count bursts. Until it has `ended`, some may be on their way."""
        sent, lost = self.truth.sent_and_lost(self.counts, ended)
        senders = sorted(sender for sender in {*sent, *self._heard} if sender is not None)
        return self._figures([*senders, None], sent, lost) | {
            "restarts": self.counts.restarts,
            "senders": [{"sender": sender} | self._figures([sender], sent, lost) for sender in senders],
        }

    def _miscounted(self, sent: Values, readings: Values, count: int) -> bool:
        """Or of another size than was sent."""
        codec = self._codec
        if codec.fixed_length:
            return False
        wanted, given = codec.items_in(sent), codec.items_in(readings)
        if codec.item_shape == codec.output_shape and wanted.ndim == given.ndim:
            return wanted.shape != given.shape
        return _count(wanted, codec.item_shape) != count

    def _figures(self, senders: list, sent: Counter, lost: Counter) -> dict[str, Any]:
        errors = [self._errors[sender] for sender in senders if sender in self._errors]
        heard = sum((self._heard.get(sender, 0.0) for sender in senders), np.zeros(2 + len(MEANS)))
        bursts, readings, *sums = np.asarray(heard).tolist()
        total, missing = np.sum(errors, axis=0) if errors else None, sum(lost[sender] for sender in senders)
        parts = sum((self._parts.get(sender, Counter()) for sender in senders), Counter[str]())
        symbols = parts.pop("symbols", 0)
        return {
            "sent": sum(sent[sender] for sender in senders),
            "received": int(bursts),
            "lost": missing,
            **parts,
            "readings": int(readings),
            **({"symbols_per_item": symbols / readings} if symbols and readings else {}),
            **self.measure.summary(total),
            **self.measure.with_losses(total, missing),
            **{key: value / bursts if bursts else None for key, value in zip(MEANS, sums, strict=True)},
        }


def _count(items: FloatArray, shape: tuple[int, ...]) -> int:
    """Items that came as a message may be flat."""
    return len(items) if items.ndim == len(shape) + 1 else items.size // math.prod(shape)
