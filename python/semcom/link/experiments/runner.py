"""The one runner: each scheme under each condition, over a link, into a tally.

A scheme is any codec with a decoder. A condition is whatever the link varies. There are three links:

- `ideal.IdealLink` adds noise to symbols, under a budget.
- `comparison.EqualEnergyLink` runs the waveform through the simulated channel, at an energy.
- `flowgraphs.link.sweeping.SweptLink` runs it through the channel block, radios or a recording, at an SNR.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from semcom.array_types import FloatArray
from semcom.errors import InputError, require
from semcom.link.budget import LinkBudget
from semcom.link.codecs.codec import FAILED, Breakdown, Codec, Measure
from semcom.link.messages import Values
from semcom.link.model import LINK_DISTANCE_M
from semcom.link.payload_snr import MeanSnr
from semcom.link.scoring.figures import FIGURES, figure_keys, own_figures
from semcom.link.sinks.sink import black_of
from semcom.link.traces import open_trace

WITH_LOST = "with_lost_"  # before a figure's key: over all that was sent
USUAL_ITEMS = 1024  # that are taken of a test sequence

#: One row of results.
Point = dict[str, Any]


class Scheme:
    """A codec, and the one decoder that reads it under every condition.

    Args:
        codec: Any.
        method: One of its `methods`, or None for its own.
        budget: The link that the decoder believes, or None for its own.

    Attributes:
        spectrum: The PAPR and out-of-band power of its samples, once a link has sent any.
    """

    def __init__(self, codec: Codec, method: str | None = None, budget: LinkBudget | None = None) -> None:
        require(
            not method or method in codec.methods,
            f"{codec.name} has no decoder {method}: choose {' or '.join(codec.methods)}",
        )
        self.codec, self.name = codec, codec.name
        self.decoding = codec.decoding(method, budget, False)
        self.spectrum: Point = dict.fromkeys(("papr_db", "out_of_band_db"))


class Tally:
    """What one scheme came to under one condition, by its codec's measure.

    A group is the items that arrive together, or are lost together.

    Attributes:
        heard: Groups that arrived.
        lost: Groups that did not.
        failed: Groups that arrived, and that their decoder gave up on.
        partial: Groups that arrived without some of their bursts, and were decoded.
        symbols: In a sweep, the sum over the groups that arrived of the symbols that an item took.
        strays: Bursts that were received and had not been sent.
        errors: Wrong items, if the measure counts those.
        error_squares: The sum over the groups of the square of their errors.
        noise: The sum over the groups of the noise variance that their receiver measured.
        noise_at_level: The same, had no group gone out lower so as not to clip.
        back_off_db: The sum of how much lower they went out.
        payload_snr: Of the groups that arrived, where the link has a waveform.
        first: What became of the one item that is shown, or None if it was lost.
        breakdown: If one is set, it is given all that arrives too.
    """

    def __init__(self, scheme: Scheme, condition: Any) -> None:
        self.scheme, self.condition = scheme, condition
        self.heard = self.lost = self.failed = self.strays = self.errors = self.error_squares = 0
        self.partial, self.symbols = 0, 0.0
        self.noise = self.noise_at_level = self.back_off_db = 0.0
        self.payload_snr = MeanSnr()
        self.first: FloatArray | None = None
        self.breakdown: Breakdown | None = None
        self._measure, self._counts_errors = scheme.codec.measure, all_count_errors([scheme.codec])
        self._sums: Any = 0.0
        self._lost_sums: Any = 0.0

    @property
    def sent(self) -> int:
        """Groups."""
        return self.heard + self.lost

    def add(self, sent: Values, readings: Values) -> None:
        """Scores a group that arrived against its truth."""
        sums = np.array(self._measure.sums(sent, readings), np.float64)
        self._sums = self._sums + sums
        self.heard += 1
        self.failed += bool(np.any(readings.get(FAILED, False)))
        if self._counts_errors:
            errors = self._measure.summary(sums)["errors"]
            self.errors += errors
            self.error_squares += errors**2
        if self.breakdown:
            self.breakdown.add(sent, readings)

    def lose(self, sent: Values, readings: Values | None = None) -> None:
        """Scores a lost group as these `readings`, or else as its codec's fallback."""
        readings = readings or self.scheme.codec.fallback_for_lost(sent)
        self._lost_sums = self._lost_sums + np.array(self._measure.sums(sent, readings), np.float64)
        self.lost += 1

    def summary(self) -> Point:
        """The measure's figures of what arrived."""
        return self._measure.summary(self._sums if self.heard else None)

    def on_air(self) -> Point:
        """The payload's Es/N0, and its scheme's `spectrum`."""
        return {"payload_snr_db": self.payload_snr.db, **self.scheme.spectrum}

    def with_lost(self) -> Point:
        """Its figures of all that was sent."""
        return with_lost(self._measure, self._sums + self._lost_sums if self.sent else None)


class Link(Protocol):
    def carry(self, tallies: list[list[Tally]]) -> None:
        """Fills each tally. There is a row for each scheme, and in it a tally for each condition."""


def run(schemes: Sequence[Scheme], conditions: Sequence[Any], link: Link) -> list[list[Tally]]:
    """The filled tallies, by scheme and then by condition."""
    tallies = [[Tally(scheme, condition) for condition in conditions] for scheme in schemes]
    link.carry(tallies)
    return tallies


def all_count_errors(codecs: Sequence[Codec]) -> bool:
    """Whether their measures call each item right or wrong, and not only nearer or further."""
    return all("errors" in codec.measure.summary(None) for codec in codecs)


def with_lost(measure: Measure, sums: FloatArray | None) -> Point:
    """The figures of these sums, under the keys that say that losses are counted."""
    summary = measure.summary(sums)
    return {WITH_LOST + key: summary[key] for key in figure_keys(measure) if key in summary}


def shared_measure(codecs: Sequence[Codec], asked: str | None = None) -> str:
    """The key of the figure that ranks them: the one `asked` for, or the most telling that all have."""
    order = dict.fromkeys(("distortion", "accuracy", "psnr_db", *FIGURES, *own_figures(codecs[0].measure)))
    shared = [key for key in order if all(key in codec.measure.summary(None) for codec in codecs)]
    require(shared, "these models have no measure in common: run them one at a time")
    require(
        asked in (None, *shared), f"{codecs[0].name} has no measure {asked}: choose from {', '.join(shared)}"
    )
    return asked or shared[0]


def distances_m(codec: Codec, items: FloatArray) -> FloatArray:
    """(N,): how far away the sender of each item is."""
    return codec.truth(items)["distance_m"] if codec.has_distance else np.full(len(items), LINK_DISTANCE_M)


def open_items(codecs: Sequence[Codec], source: Path | None) -> tuple[FloatArray, list[str]]:
    """The items that all of `codecs` can send, and warnings.

    With no `source` they are the first codec's alphabet, or the beginning of its test sequence.
    """
    first, warnings = codecs[0], []
    require(
        len({(codec.item_shape, codec.output_shape) for codec in codecs}) == 1,
        "these models take or give different items: run them one at a time",
    )
    require(
        len({black_of(codec.sink) for codec in codecs}) == 1,
        "only some of these models take pictures from -1 to 1: run them one at a time",
    )
    items = first.source.test_sequence(0, USUAL_ITEMS) if first.alphabet is None else first.alphabet
    if source:
        trace = open_trace(source, first)
        items, warnings = trace.whole, list(trace.notes)
        if trace.skipped:
            warnings.append(f"skipped {trace.skipped:,} empty cells")
    if items is None:
        raise InputError(f"{first.name} sends items of your own: give --items")
    for codec in codecs:
        outside = codec.count_outside(items)
        if outside:
            warnings.append(codec.outside_warning(outside))
        items = items[codec.sendable(items)]
        require(len(items), f"none of these items is within the range of {codec.name}: give others")
    return items, warnings
