"""The rows of a sweep of codecs that count errors: each BLER, beside that of ideal synchronisation."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from semcom.array_types import FloatArray
from semcom.link.budget import LinkBudget
from semcom.link.channel.fading import Fading
from semcom.link.channel.responses import Responses
from semcom.link.codecs.codec import LinkState
from semcom.link.experiments.ideal import Coded, batch_size
from semcom.link.experiments.runner import USUAL_ITEMS, Point, Tally, open_items
from semcom.link.experiments.sweep_plan import Reception
from semcom.link.intervals import wilson
from semcom.link.scoring.figures import figure_keys

ENOUGH_ERRORS = 1000  # the ideal figure stops at so many, or after the last batch
#: Items in a batch, and batches. A codec with an alphabet is quick to decode.
ALPHABET_EFFORT, OTHER_EFFORT = (1 << 13, 32), (1 << 9, 2)


@dataclass(frozen=True)
class Reference:
    """The ideal link that a sweep is held against.

    Args:
        bench: Its shadowing and its ceiling.
        fading: Drawn anew for each item.
        sample_rate_hz: Of the sweep, which says how far apart the echoes are in symbols.
        items: The file's that were sent, or None for each codec's own.
        slotted: Whether any scheme has one item in each slot of a schedule.
        equal_peak: Whether each burst was held to one peak. A row's SNR is then that before its back-off.
        responses: Measured channels, of which each item meets the power of one.
    """

    bench: LinkBudget
    fading: Fading
    sample_rate_hz: float
    items: FloatArray | None
    slotted: bool
    equal_peak: bool = False
    responses: Responses | None = None

    @property
    def counts_losses(self) -> bool:
        """Whether those that arrive would flatter a scheme, being the best fades or the luckiest slots."""
        return self.slotted or self.fading.fades or bool(self.responses) or self.bench.shadowing_db > 0

    def bler(self, swept: Tally, snr_db: float, rng: np.random.Generator) -> float:
        """Of that tally's scheme at this mean Es/N0."""
        codec, tally = swept.scheme.codec, Tally(swept.scheme, snr_db)
        items = open_items([codec], None)[0] if self.items is None else self.items[:USUAL_ITEMS]
        coded = Coded(codec, items, LinkState(snr_db=swept.condition))
        link = replace(self.bench, reference_snr_db=min(max(snr_db, -100), 250))
        if not self.counts_losses:  # a measured SNR has met the ceiling already
            link = replace(link, snr_ceiling_db=None)
        size, batches = OTHER_EFFORT if codec.alphabet is None else ALPHABET_EFFORT
        size, symbol_rate_hz = (
            min(size, batch_size(codec)),
            codec.waveform.symbol_rate_hz(self.sample_rate_hz),
        )
        powers = self.responses.powers(self.sample_rate_hz) if self.responses else None
        sent = 0
        while tally.errors < ENOUGH_ERRORS and sent < batches * size:
            sent += size
            chosen = rng.integers(len(items), size=size)
            fades_db = self.fading.power_db(self.fading.gains(rng, size), symbol_rate_hz)
            if powers is not None:
                fades_db += 10 * np.log10(rng.choice(powers, size) / powers.mean())
            variance = link.noise_variance(link.draw_snr_db(np.ones(size), rng) + fades_db)
            coded.send(tally, chosen, variance, np.full(size, np.nan), rng)
        return (tally.errors + tally.lost) / sent


def points(tallies: Sequence[Sequence[Tally]], reference: Reference, seed: int) -> list[Point]:
    """A row for each scheme at each step, at the SNR that was measured.

    Where the reference `counts_losses`, the SNR is the one asked for, and lost bursts count as wrong.
    """
    rng = np.random.default_rng(seed)
    return [_point(tally, reference, rng) for row in tallies for tally in row]


def _point(tally: Tally, reference: Reference, rng: np.random.Generator) -> Point:
    summary = tally.summary()
    readings, errors, lost = summary["scored"], tally.errors, tally.lost
    row: Point = {"model": tally.scheme.name, "requested_snr_db": tally.condition}
    row |= {"sent": tally.sent, "lost": lost, "readings": readings, "errors": errors}
    row |= dict.fromkeys(("snr_db", "bler", "bler_low", "bler_high", "simulated_bler"))
    row |= {key: summary[key] for key in figure_keys(tally.scheme.codec.measure) if key in summary}
    row |= tally.on_air()
    if not readings:
        return row
    if reference.counts_losses:
        snr_db, size = tally.condition, readings // tally.heard
        bler, low, high = _by_burst(
            errors / size + lost, tally.error_squares / size**2 + lost, tally.sent, size
        )
    else:
        snr_db = -10 * math.log10(
            (tally.noise_at_level if reference.equal_peak else tally.noise) / tally.heard
        )
        bler, (low, high) = errors / readings, wilson(errors, readings)
    lower_db = tally.back_off_db / tally.heard if reference.equal_peak else 0.0
    ideal = reference.bler(tally, snr_db - lower_db, rng)
    return row | {"snr_db": snr_db, "bler": bler, "bler_low": low, "bler_high": high, "simulated_bler": ideal}


def _by_burst(total: float, squares: float, bursts: int, per_burst: int) -> tuple[float, float, float]:
    """The mean of the bursts' BLERs, from their sum and that of their squares, with a 95% interval.

    A burst's messages share its fade, so they count for fewer than their number. One more burst, wholly
    unlike the rest, stands for the fades that a short run has not met.
    """
    bler = total / bursts
    unmet = float(bler < 0.5)
    mean = (total + unmet) / (bursts + 1)
    spread = (squares + unmet) / (bursts + 1) - mean**2
    worth = round(bursts * min(max(mean * (1 - mean) / max(spread, 1e-12), 1), per_burst))
    return bler, *wilson(bler * worth, worth)


def symbols(receptions: Sequence[Reception]) -> dict[str, np.ndarray]:
    """The kept bursts' equalised symbols and their truth, by burst and slot. NaN pads the shorter ones.

    A payload whose items differ in length fills its slots one after another.
    """
    kept = [(each.plan, burst) for each in receptions for burst in each.kept]
    tallies = [plan.slot(burst.number).tally for plan, burst in kept]
    slots = max(each.plan.load.group for each in receptions)
    width = max((tally.scheme.codec.symbols for tally in tallies), default=0)
    received, sent = np.full((2, len(kept), slots, width), np.nan, np.complex64)
    shape = tallies[0].scheme.codec.item_shape if tallies else ()
    items = np.full((len(kept), slots, *shape), np.nan)
    for row, ((plan, burst), tally) in enumerate(zip(kept, tallies, strict=True)):
        items[row, : plan.load.group] = plan.items(burst.number)
        for table, payload in ((received, burst.payload), (sent, plan.payload(burst.number))):
            table[row][np.divmod(np.arange(len(payload)), tally.scheme.codec.symbols)] = payload
    return {
        "model": np.array([tally.scheme.name for tally in tallies], str),
        "burst": np.array([burst.number for _, burst in kept], np.int64),
        "requested_snr_db": np.array([tally.condition for tally in tallies]),
        "snr_db": np.array([burst.snr_db for _, burst in kept]),
        "items" if shape else "distance_m": items,
        "sent": sent,
        "received": received,
    }
