"""The bursts that a run lost, and its score with them counted."""

from collections.abc import Iterator
from typing import Any

from semcom.link.codecs.codec import Codec
from semcom.link.messages import Values
from semcom.link.scoring.figures import figure_keys
from semcom.link.scoring.score import Score
from semcom.link.scoring.truth import Missed


class Losses:
    def __init__(self, codec: Codec, score: Score) -> None:
        self._codec, self._score = codec, score
        self._heard: set[tuple[int, int]] = set()
        self._count = 1

    def add(self, readings: Values, sent: Values | None) -> None:
        self._heard.add((readings["run"], readings["burst"]))
        self._count = len(self._codec.items_in(readings))

    def missed(self, cut_short: bool = False) -> Iterator[Missed]:
        return self._score.missed(self._heard, self._count, cut_short)

    def figures(self) -> dict[str, Any]:
        """Each lost item is scored as the codec's fallback for it."""
        measure, sums = self._codec.measure, self._score.sums()
        heard, lost = measure.summary(sums), 0
        for _, _, sent in self.missed():
            lost += self._count if sent is None else len(self._codec.items_in(sent))
            if sent is not None:
                sums = self._score.added(sums, sent, self._codec.fallback_for_lost(sent))
        summary = measure.summary(sums)
        keys = (key for key in ("scored", *figure_keys(measure)) if not key.startswith("track_"))
        figures = {key: summary[key] for key in keys if key in summary}
        if "bler" in heard:
            scored = heard["scored"]
            figures["failure_rate"] = (heard["errors"] + lost) / (scored + lost) if scored else None
        return figures
