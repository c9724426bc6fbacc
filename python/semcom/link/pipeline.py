"""The receive pipeline: bursts are decoded into readings, which may be tracked, and may be scored.

A command holds one with all of its stages. In a flowgraph the Receiver, the Tracker and the Link Monitor each
hold one, with the stage that they stand for.
"""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from semcom.array_types import FloatArray
from semcom.errors import require
from semcom.io import cards
from semcom.link.budget import LinkBudget
from semcom.link.codecs.codec import FAILED, Codec, Decoding, Measure, Tracking, has_fixed_length, open_codec
from semcom.link.messages import Readings, Values, burst_fields
from semcom.link.scoring.score import MiscountError, Score
from semcom.link.scoring.truth import Truth
from semcom.modem.synchronising import Burst

#: Is given each burst's readings, and its truth if that is known.
Observer = Callable[[Readings, Values | None], object]


class Pipeline:
    """Decodes one model's bursts. `add_tracker` and `add_score` add the later stages.

    Args:
        codec: The model's.
        decoder: One of the codec's `methods`, or None for the model's own.
        budget: The link that the decoder believes, or None for the model's own.
        posterior: Whether readings keep their posterior, for a tracker elsewhere.

    Attributes:
        others: How many bursts of other models have come, by their fingerprints.
        miscounted: Its own model's bursts that held no items, or not as many as their truth. They are lost.
        partial: Long payloads that were decoded with a part missing.
        failed: Bursts that its decoder gave up on. They give no readings.
        strays: Bursts with no count of ours, whose items the truth lacks. They are not scored.
        observers: Called by the scoring stage.
    """

    def __init__(
        self,
        codec: Codec,
        decoder: str | None = None,
        budget: LinkBudget | None = None,
        posterior: bool = False,
    ) -> None:
        methods = " or ".join(codec.methods)
        require(not decoder or decoder in codec.methods, f"no decoder {decoder!r}: choose {methods}")
        self.codec = codec
        self.tracking: Tracking | None = None
        self.others: Counter[int] = Counter()
        self.miscounted = self.partial = self.failed = self.strays = 0
        self.observers: list[Observer] = []
        self._method, self._budget, self._posterior = decoder or None, budget, posterior
        self._decoding: Decoding | None = None
        self._score: Score | None = None

    def add_tracker(self, interval_s: float) -> Tracking:
        """Before any burst: follows each sender, whose readings are `interval_s` apart."""
        self.tracking, self._posterior = self.codec.tracking(interval_s), True
        return self.tracking

    def add_score(self, truth: Truth, measure: Measure | None = None) -> Score:
        """Before any burst: scores the readings against `truth`, by default with the codec's measure."""
        self._score = Score(self.codec, truth, measure)
        return self._score

    @property
    def decoding(self) -> Decoding:
        """It is loaded when first asked for, since GRC builds blocks while the user edits."""
        if self._decoding is None:
            self._decoding = self.codec.decoding(self._method, self._budget, self._posterior)
        return self._decoding

    def warm_up(self) -> None:
        """Loads the decoder and the tracker, so that damage shows now and no burst waits for them."""
        self.decoding.warning()
        if self.tracking:
            self.tracking.warm_up()

    def push(self, bursts: Sequence[Burst]) -> list[Readings]:
        """Takes bursts through every stage, and gives the readings of those that are its model's."""
        readings = self.decode(bursts)
        if self.tracking:
            readings = [self.track(each) for each in readings]
        if self._score:
            for each in readings:
                self.score(each)
        return readings

    def decode(self, bursts: Sequence[Burst]) -> list[Readings]:
        """The first stage alone."""
        decoded = self._decoded(self._own(bursts))
        return [Readings({**burst_fields(burst), **values}, burst) for burst, values in decoded]

    def decode_items(self, bursts: Sequence[Burst]) -> tuple[list[Burst], FloatArray]:
        """For a caller that wants no readings: its model's bursts, and their items end to end."""
        ours = self._own(bursts)
        items = self.decoding.items(ours) if ours else None
        if items is not None:
            return ours, items
        decoded = self._decoded(ours)
        if not decoded:
            return [], np.empty((0, *self.codec.output_shape))
        items = np.concatenate([self.codec.items_in(values) for _, values in decoded])
        return [burst for burst, _ in decoded], items

    def track(self, readings: Readings) -> Readings:
        """The second stage alone: the readings with their sender's track in place of their posterior."""
        assert self.tracking, "call add_tracker first"
        require(
            readings["fingerprint"] == self.codec.fingerprint,
            f"these readings are not {self.codec.name}'s: set the model",
        )
        return readings.tracked(self.tracking.push(readings))

    def score(self, readings: Readings) -> Values | None:
        """The last stage alone. Returns the burst's truth, if that is known."""
        assert self._score, "call add_score first"
        if not self.codec.waveform.numbered:
            identity = self._score.truth.recognise(self.codec.items_in(readings))
            if identity is None:
                self.strays += 1
                return None
            readings = readings.renumbered(*identity)
        try:
            sent = self._score.add(readings)
        except MiscountError:
            self.miscounted += 1
            return None
        for observer in self.observers:
            observer(readings, sent)
        return sent

    def others_warning(self) -> str | None:
        """One line, if bursts of another model have come."""
        if not self.others:
            return None
        ((fingerprint, _),) = self.others.most_common(1)
        return (
            f"{self.others.total():,} bursts came from another model ({model_name(fingerprint)}) "
            f"and were not decoded with {self.codec.name}: receive with the transmitter's model"
        )

    def miscount_warning(self) -> str | None:
        """One line, if bursts have been `miscounted`."""
        if not self.miscounted:
            return None
        return (
            f"{self.miscounted:,} bursts held another number or size of items than was sent, and count as "
            "lost: noise can do that, and so can a --per-burst that is not the transmitter's"
        )

    def partial_warning(self) -> str | None:
        """One line, if items have been decoded from only some of their parts."""
        if not self.partial:
            return None
        return f"{self.partial:,} items lacked some of their bursts, and were decoded from the rest"

    def _decoded(self, ours: Sequence[Burst]) -> list[tuple[Burst, Values]]:
        pairs = zip(ours, self.decoding.decode(ours) if ours else [], strict=True)
        kept = [(burst, values) for burst, values in pairs if not (FAILED in values and values[FAILED].any())]
        self.failed += len(ours) - len(kept)
        return kept

    def _own(self, bursts: Sequence[Burst]) -> list[Burst]:
        ours = []
        for burst in bursts:
            is_ours = burst.fingerprint == self.codec.fingerprint
            if is_ours and self.codec.count_of(burst):
                ours.append(burst)
                self.partial += burst.lost_parts > 0
            elif is_ours and not has_fixed_length(self.codec):
                self.miscounted += 1
            else:
                self.others[burst.fingerprint] += 1
        return ours


def model_name(fingerprint: int) -> str:
    """The shipped model that has this fingerprint, or else the number."""
    links = (name for name in cards.shipped_names() if cards.read(cards.locate(name))["kind"] == "link")
    codecs = map(open_codec, links)
    matching = (
        codec.name for codec in codecs if codec.waveform.numbered and codec.fingerprint == fingerprint
    )
    return next(matching, f"fingerprint {fingerprint}")
