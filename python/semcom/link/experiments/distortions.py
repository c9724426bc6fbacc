"""The rows of a sweep of codecs whose errors are a matter of degree, and their rival: separate coding."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from semcom.array_types import FloatArray
from semcom.errors import require
from semcom.link.codecs.codec import Codec
from semcom.link.codecs.conventional.adaptive import AdaptiveStandIn, Policy
from semcom.link.codecs.conventional.analog import Analog
from semcom.link.codecs.conventional.answers import answers, source_coder
from semcom.link.codecs.conventional.modulation import USUAL_RATES, Rate
from semcom.link.codecs.conventional.pictures import PictureCoder
from semcom.link.experiments.runner import WITH_LOST, Point, Tally, with_lost
from semcom.link.experiments.sweep_plan import Load
from semcom.link.scoring.limits import FLOORS

UNTOLD_SNR_DB = 0.0  # for which an adaptive rival encodes until it has a report


class Rival:
    """Separate coding at fixed rates, and with a code at capacity, in the symbols and energy of `learned`.

    Args:
        learned: The codec that it stands against.
        load: The items that both send.
        examples: Other items' `answers`, which it is fitted to.
        kind: Its source coder, `auto` or `klt`.
        rates: As in `16qam:1/2`. With none it has the usual ones.

    Attributes:
        codecs: One for each rate that differs in its bits, from the fewest.
        others: Those that have been added, whose bits are not fixed.
        symbols: For each item: the mean of what `learned` spends.
        power: The mean of those symbols.
    """

    def __init__(
        self, learned: Codec, load: Load, examples: FloatArray, kind: str, rates: Sequence[str]
    ) -> None:
        from semcom.link.codecs.conventional.codec import ConventionalCodec, item_bits  # needs an extra

        assert load.items is not None
        named = [Rate.named(rate) for rate in rates or USUAL_RATES]
        self._learned, self._load, self.source = learned, load, source_coder(learned, examples, kind)
        spent = np.concatenate([load.payload(learned, round_) for round_ in range(load.rounds)])
        self.symbols = max(round(len(spent) / (load.rounds * load.group)), 1)
        self.power = float(
            np.mean(np.square(np.abs(spent[: len(load.items) * self.symbols]), dtype=np.float64))
        )
        require(self.power > 0, f"{learned.name} sends only zeros for these items")
        distinct = {(rate.modulation, item_bits(rate, self.symbols)): rate for rate in reversed(named)}
        self._examples, mean = examples, examples.mean(0)
        self.others: list[Codec] = []
        self.codecs = [
            ConventionalCodec(learned, self.source, mean, rate, load.group, self.symbols, self.power)
            for (_, bits), rate in sorted(distinct.items(), key=lambda entry: entry[0][1])
            if bits
        ]
        require(self.codecs, "no --rival-rate gives an item a whole bit: add a higher one")

    def add_adaptive(self, margins_db: Sequence[float]) -> None:
        """For each margin, one whose rate suits so much less than the SNR that it is told."""
        sizes = self._load.group, self.symbols, self.power
        for margin_db in dict.fromkeys(margins_db):
            policy = Policy(UNTOLD_SNR_DB, margin_db)
            codec = AdaptiveStandIn(self._learned, self.source, self._examples.mean(0), policy, *sizes)
            codec.name = f"adaptive:{margin_db:g}dB"
            self.others.append(codec)

    def add_analog(self) -> None:
        self.others.append(Analog(self._learned, self._examples, self._load.group, self.symbols, self.power))

    def warning(self) -> str | None:
        """One line, if its lowest rate is too low for any picture file."""
        assert self._load.items is not None
        items, least = self._load.items[:4], self.codecs[0].bits
        if self.source.family != PictureCoder.family or self.source.compress(items, least).any():
            return None
        return (
            f"in {least} bits {self.source.name} can send only the mean picture, "
            "which flatters the learned code: try --rival klt"
        )

    def capacity_bits(self, snr_db: float) -> float:
        """For one item."""
        return self.symbols * math.log2(1 + self.power * 10 ** (snr_db / 10))

    def at_capacity(self, snrs_db: Sequence[float], progress: Callable[[int], object]) -> list[Point]:
        """The measure's figures at each SNR. A fraction of a bit is had by sharing time."""
        totals: Any = 0.0
        for round_ in range(self._load.rounds):
            items = self._load.items_of(round_)
            sent, rows = answers(self._learned, items), []
            for snr_db in snrs_db:
                bits, share = divmod(self.capacity_bits(snr_db), 1)
                fewer, more = (self._sums(items, sent, int(bits) + extra) for extra in (0, 1))
                rows.append(fewer * (1 - share) + more * share)
            totals += np.array(rows)
            progress(round_ + 1)
        measure = self._learned.measure
        return [measure.summary(sums) | with_lost(measure, sums) for sums in np.round(totals, 9)]

    def _sums(self, items: FloatArray, sent: FloatArray, bits: int) -> FloatArray:
        learned, outputs = self._learned, self.source.expand(self.source.compress(sent, bits))
        return np.array(learned.measure.sums(learned.truth(items), learned.readings_of(outputs) or {}))


def curves(
    tallies: Sequence[Sequence[Tally]],
    rival: Rival | None,
    measure: str,
    simulated: bool,
    progress: Callable[[int], object],
) -> list[list[Point]]:
    """A curve for each model and each of the rival's codecs, and with a rival its envelope and its bound.

    Args:
        tallies: By scheme and step. The rival's schemes are the last.
        rival: If there is one.
        measure: The key of the figure by which the envelope takes the best of those, after the event.
        simulated: Whether a row's SNR is the one asked for. If not, it is the one measured.
        progress: Is given the count of rounds whose bound is known.
    """
    steps = [_step(column, simulated) for column in zip(*tallies, strict=True)]
    kinds: list[tuple[str, int | None]] = []
    if rival:
        kinds += [("fixed", codec.bits) for codec in rival.codecs]
        kinds += [("adaptive" if codec.adapts else "analog", None) for codec in rival.others]
    learned = len(tallies) - len(kinds)
    found = []
    for index, row in enumerate(tallies):
        scheme, own_bits = ("learned", None) if index < learned else kinds[index - learned]
        head = {"scheme": scheme, "model": row[0].scheme.name}
        found.append(
            [
                head | step | {"bits": own_bits} | _figures(tally)
                for step, tally in zip(steps, row, strict=True)
            ]
        )
    if not rival:
        return found
    sign = 1 if measure in FLOORS else -1
    envelope = [
        max(rates, key=lambda point: sign * (point[WITH_LOST + measure] or 0)) | {"scheme": "envelope"}
        for rates in zip(*found[learned:], strict=True)
    ]
    head = {"scheme": "capacity", "model": rival.source.name}
    counts = dict.fromkeys(("sent", "lost", "failed", "back_off_db"))
    unknown = dict.fromkeys((*tallies[0][0].on_air(), "partial", "symbols_per_item"))
    bounds = zip(steps, rival.at_capacity([step["snr_db"] for step in steps], progress), strict=True)
    bound = [
        head | step | {"bits": rival.capacity_bits(step["snr_db"])} | counts | each | unknown
        for step, each in bounds
    ]
    return [*found, envelope, bound]


def _step(column: Sequence[Tally], simulated: bool) -> Point:
    """The SNR is measured over all schemes, as it would be with no back-off, which is a scheme's own cost."""
    asked_db, heard = column[0].condition, sum(tally.heard for tally in column)
    measured_db = -10 * math.log10(sum(tally.noise_at_level for tally in column) / heard) if heard else None
    snr_db = asked_db if simulated or measured_db is None else measured_db
    return {"requested_snr_db": asked_db, "snr_db": snr_db, "measured_snr_db": measured_db}


def _figures(tally: Tally) -> Point:
    back_off_db = tally.back_off_db / tally.heard if tally.heard else None
    counts = {"sent": tally.sent, "lost": tally.lost, "failed": tally.failed, "back_off_db": back_off_db}
    spent = {
        "partial": tally.partial,
        "symbols_per_item": tally.symbols / tally.heard if tally.heard else None,
    }
    return counts | tally.summary() | tally.with_lost() | tally.on_air() | spent
