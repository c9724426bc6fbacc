"""What every beam receives from a user in each direction: from a site's sweeps, a codebook, or neither."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from semcom.array_types import FloatArray, IntArray
from semcom.beam import beam_graph
from semcom.beam.codebook import Codebook
from semcom.beam.tracks import Tracks
from semcom.errors import require

BINS_PER_BEAM, MAX_BINS = 4, 1024
MIN_SWEEPS, MAX_SWEEPS = 20, 8000
MAX_LEARNT_BEAMS, MAX_GRAPH_BEAMS = 256, 512  # on a line, and otherwise
MAX_STEPS = 20_000  # from one sweep to the next, from which neighbours are learnt
#: Other paths and noise fill a computed pattern's nulls, this far under its peak.
DEPTH_DB = 20.0
HALF_POWER_DB = 3.0
OUTRUN_SHARE = 0.75  # of the users' steps, which must stay within a lobe or the beam beside it
#: From a beam's axis to its first null, in beams: 1 is the DFT's, and 6 a DFT's oversampled six times.
WIDTHS = (1.0, 1.5, 2.2, 3.3, 5.0, 7.5, 11.0)


@dataclass(frozen=True, eq=False)
class BeamPatterns:
    """What a probe of each beam reads from a path in each angle bin. The bins lie on a ring.

    That is `mean_db + gain + slope * fade`, give or take `spread_db`. These three tables have the shape
    (patterns, bins, beams): where the array's pattern is not known, there are several candidates.

    Where the beams do not lie on a line, a bin is a best beam, and `moves_hz` takes the place of the ring.
    """

    mean_db: FloatArray
    slope: FloatArray  # less than 1 where noise or a saturated receiver hides a fade
    spread_db: FloatArray
    fade_db: FloatArray  # (bins,), the fade's standard deviation
    aims: IntArray  # (beams,), the bin that each points at
    measured: bool = False  # whether `mean_db` is in the probes' own unit
    moves_hz: FloatArray | None = None  # (beams, beams): how often a second a row's beam gives way to each
    tracks: Tracks | None = None  # how the site's users have moved along a line of beams

    @property
    def beams(self) -> int:
        return len(self.aims)

    @property
    def bins(self) -> int:
        return len(self.fade_db)

    @cached_property
    def peak_db(self) -> FloatArray:
        """(patterns, bins), on the best beam."""
        return np.asarray(self.mean_db.max(2))

    @cached_property
    def outrun(self) -> bool:
        """Whether the site's users often leave a lobe between two sweeps, too fast for probes to follow."""
        if self.tracks is None:
            return False
        lobe_beams = np.median((self.mean_db > self.peak_db[..., None] - HALF_POWER_DB).sum(2))
        return bool(self.tracks.step_beams(OUTRUN_SHARE) > lobe_beams + 1)

    def stored(self) -> FloatArray:
        """Of learnt patterns, shape (4, bins, beams). Any `moves_hz` is a fifth table."""
        fade_db = np.broadcast_to(self.fade_db[:, None], self.mean_db.shape)
        moves_hz = [] if self.moves_hz is None else [self.moves_hz[None]]
        return np.concatenate([self.mean_db, self.slope, self.spread_db, fade_db, *moves_hz]).astype(
            np.float32
        )

    @classmethod
    def from_stored(cls, tables: FloatArray, beams: int) -> "BeamPatterns":
        require(
            tables.shape in ((4, BINS_PER_BEAM * beams, beams), (5, beams, beams))
            and tables.dtype.kind == "f"
            and (np.abs(tables[:4]) < 1000).all()
            and (tables[2:4] > 0).all()
            and ((tables[4:] >= 0) & (tables[4:] < 1e9)).all()
            and tables[4:].any(2).all(),
            "its beam patterns do not fit the card",
        )
        mean_db, slope, spread_db, fade_db, *moves_hz = tables[:, None].astype(np.float64)
        aims = tables.shape[1] // beams * np.arange(beams)
        return cls(
            mean_db, slope, spread_db, fade_db[0, :, 0], aims, True, moves_hz[0][0] if moves_hz else None
        )


def of_codebook(codebook: Codebook) -> BeamPatterns:
    """An angle bin is a step of phase from one element to the next, so the array's spacing is not needed."""
    finest = max(codebook.beams, codebook.elements)
    bins = max(min(BINS_PER_BEAM * finest, MAX_BINS), finest)
    gains = np.abs(np.fft.ifft(codebook.weights.astype(np.complex64), bins)).T ** 2
    gains = (gains / gains.max()).astype(np.float32, order="C")
    return _computed(*_levels(gains[None]), gains.argmax(0))


@lru_cache(4)
def unknown(beams: int) -> BeamPatterns:
    """Even lobes in the order of their index. The probes will tell which of the widths they have."""
    step = int(np.clip(MAX_BINS // beams, 1, BINS_PER_BEAM))
    bins = step * beams
    apart = ((np.arange(2 * bins) + bins / 2) % bins - bins / 2) / step
    tables = _levels(np.sinc(apart / np.array(WIDTHS)[:, None]) ** 2)
    mean_db, spread_db = (sliding_window_view(t, bins + 1, 1)[:, :, :0:-step] for t in tables)
    return _computed(mean_db, spread_db, step * np.arange(beams))


def _levels(gains: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The deeper under the peak, the less the pattern says."""
    filled = gains + 10 ** (-DEPTH_DB / 10)
    return 10 * np.log10(filled), 0.3 / filled**0.6


def _computed(mean_db: FloatArray, spread_db: FloatArray, aims: IntArray) -> BeamPatterns:
    return BeamPatterns(
        mean_db, np.broadcast_to(1.0, mean_db.shape), spread_db, np.full(mean_db.shape[1], 1.0), aims
    )


def learn(power: FloatArray, steps: beam_graph.Steps | None = None) -> BeamPatterns | None:
    """From sweeps of linear power, shape (sweeps, beams). None if too few of them are whole.

    The `steps` from sweep to sweep show which beams are neighbours, and how users move. Without them,
    beams of adjacent index are taken to be neighbours.
    """
    whole, beams = (np.isfinite(power) & (power >= 0)).all(1) & (np.ptp(power, axis=1) > 0), power.shape[1]
    if whole.sum() < MIN_SWEEPS or beams > MAX_GRAPH_BEAMS:
        return None
    power, steps = power[whole], None if steps is None else steps.among(whole)
    if steps is not None and (graph := _of_a_graph(power, steps)):
        return graph
    if beams > MAX_LEARNT_BEAMS:
        return None
    line = _on_a_line(power[:: math.ceil(len(power) / MAX_SWEEPS)].astype(np.float64))
    return line if steps is None else replace(line, tracks=Tracks.of(_centres(power), steps, beams))


def _of_a_graph(power: FloatArray, steps: beam_graph.Steps) -> BeamPatterns | None:
    """None where the beams lie on a line."""
    few = slice(None, None, 1 + len(steps.earlier) // MAX_STEPS)
    steps = beam_graph.Steps(steps.earlier[few], steps.later[few], steps.time_s[few])
    stepped = np.isin(np.arange(len(power)), [steps.earlier, steps.later])
    power_db, steps = _decibels(power[stepped]), steps.among(stepped)
    if beam_graph.is_line(power_db, steps):
        return None
    return BeamPatterns.from_stored(beam_graph.tables(power_db, steps).astype(np.float32), power.shape[1])


def _decibels(power: FloatArray) -> FloatArray:
    return np.asarray(10 * np.log10(np.maximum(power, 1e-6 * power.max(1, keepdims=True)), dtype=np.float64))


def _on_a_line(power: FloatArray) -> BeamPatterns:
    """In each angle bin it fits the sweeps whose lobe lies there with a line in the lobe's height."""
    power_db = _decibels(power)
    beams, centres = power.shape[1], _centres(power)
    level_db = np.sort(power_db, 1)[:, -3:].mean(1)
    tables = np.empty((4, BINS_PER_BEAM * beams, beams))
    for angle_bin in range(BINS_PER_BEAM * beams):
        # Where the site has few sweeps, those from nearby are slid along the codebook to stand in.
        apart = centres - angle_bin / BINS_PER_BEAM
        reach = max(0.35, np.partition(np.abs(apart), 8)[8] / 1.5)
        near = np.flatnonzero(np.abs(apart) <= 3 * max(reach, 1))
        slid = np.where(np.abs(apart[near]) >= 1.5, np.rint(apart[near]), 0).astype(int)
        columns = np.clip(np.arange(beams) + slid[:, None], 0, beams - 1)
        shape_db = np.take_along_axis(power_db[near], columns, 1) - level_db[near, None]
        weight, wide = (np.exp(-0.5 * (apart[near] / each) ** 2) for each in (reach, max(reach, 1)))
        usual_db = np.average(level_db[near], weights=wide)
        terms = np.column_stack([np.ones(len(near)), apart[near] - slid, level_db[near] - usual_db])
        weighted = terms.T * weight
        line = np.linalg.solve(weighted @ terms + np.diag([0, 0.1, 1]), weighted @ shape_db)
        fitted = weight.sum() / max(weight.sum() - 2, 1)
        tables[0, angle_bin], tables[1, angle_bin] = line[0] + usual_db, line[2] + 1
        tables[2, angle_bin] = 1.25 * fitted * np.average(np.abs(shape_db - terms @ line), 0, weight) + 0.05
        tables[3, angle_bin] = np.sqrt(np.average(terms[:, 2] ** 2, weights=wide) + 0.25)
    return BeamPatterns.from_stored(tables.astype(np.float32), beams)


def _centres(power: FloatArray) -> FloatArray:
    """Of each sweep's strongest lobe, in beams."""
    floor = np.quantile(power, 0.4, axis=1, keepdims=True, method="lower")
    above = np.maximum(power - floor - 0.4 * (power.max(1, keepdims=True) - floor), 0)
    best, lobe = power.argmax(1)[:, None], np.cumsum(above == 0, 1)
    above = np.where(lobe == np.take_along_axis(lobe, best, 1), above, 0)
    above[np.arange(len(power)), best[:, 0]] += 1e-9 * power.max(1)
    return np.asarray(above @ np.arange(power.shape[1]) / above.sum(1))
