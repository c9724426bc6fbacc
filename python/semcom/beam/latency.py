"""Latency: the time from knowing to using.

In recorded data, a row's beam may depend on its user's rows that are at least that much older, and on no
others. Live, it is measured.
"""

import statistics
from collections import deque
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from semcom.array_types import FloatArray, IntArray
from semcom.beam.beam_graph import Steps
from semcom.beam.methods.motion import FORGET_S
from semcom.beam.model import MAX_LATENCY_S, BeamConfig, check_latency
from semcom.beam.scoring.scores import Outcomes, Predictions
from semcom.beam.sensing.replay import frame_times_s
from semcom.datasets import UNKNOWN, Dataset, Observed

NO_ROW = -1
ROUNDING_S = 1e-6  # of a time: 0.3 less 0.1 falls short of 0.2 by less
SOONEST_S = 1e-4  # rows that are closer are of one moment
#: What a loop that is not live charges for segmenting an instant's frames, with the prediction from them.
SEGMENTER_S = 0.05
TIMINGS = 9  # enough that one stall or one sweep does not count
ENTRY_S = 0.5  # the start of a pass, from which `resting_beam` is learnt


class Timing(NamedTuple):
    """An item for each sample."""

    source: IntArray  # its user's newest row that is at least the latency older, or `NO_ROW`
    target: IntArray  # its user's first row that is at least the latency later, or `NO_ROW`
    ahead_s: FloatArray  # how much later that is, and so how far ahead to aim

    @classmethod
    def of_rows(cls, time_s: FloatArray, user: IntArray, latency_s: float) -> "Timing":
        """From each row's time and user."""
        check_latency(latency_s)
        source, target = np.arange(len(user)), np.arange(len(user))
        if not latency_s:
            return cls(source, target, np.zeros(len(user)))
        wait_s, order = max(latency_s - ROUNDING_S, ROUNDING_S), np.lexsort((time_s, user))
        for rows in np.split(order, np.flatnonzero(np.diff(user[order])) + 1):
            times_s, padded = time_s[rows], np.append(rows, NO_ROW)
            source[rows] = padded[np.searchsorted(times_s + wait_s, times_s, "right") - 1]
            target[rows] = padded[np.searchsorted(times_s, times_s + wait_s)]
        ahead_s = np.where(target == NO_ROW, latency_s, time_s[target] - time_s)
        return cls(source, target, np.minimum(ahead_s, latency_s + FORGET_S).round(6))

    @classmethod
    def of(cls, dataset: Dataset, sequences: Iterable[int], latency_s: float) -> "Timing":
        """Of the sequences' samples, one sequence after another. No row bears on another sequence."""
        parts, first = [cls(np.zeros(0, int), np.zeros(0, int), np.zeros(0))], 0
        for sequence in sequences:
            source, target, ahead_s = cls.of_rows(*times_and_users(dataset.observed(sequence)), latency_s)
            source, target = (np.where(rows == NO_ROW, NO_ROW, rows + first) for rows in (source, target))
            parts.append(cls(source, target, ahead_s))
            first += len(source)
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


class Stopwatch:
    """The usual length of something that a live block does again and again: the median of its last times."""

    def __init__(self) -> None:
        self._times_s: deque[float] = deque(maxlen=TIMINGS)
        self.usual_s = 0.0

    def add(self, time_s: float) -> None:
        self._times_s.append(min(max(time_s, 0.0), MAX_LATENCY_S))
        self.usual_s = statistics.median_low(self._times_s)


def sent_late(made: Predictions, timing: Timing) -> Predictions:
    """Gives each row the beams of the newest prediction that has been sent by then."""
    now = None if made.now is None else delayed(Predictions(made.now), timing).probability
    return replace(delayed(made, timing), now=now, foreseen=None, issued=None)


def delayed(issued: Predictions, timing: Timing) -> Predictions:
    """Gives each row the beams that were foreseen for it. Its blockage has horizons of its own, and stays."""
    source = timing.source
    foreseen, beams = source != NO_ROW, issued.probability.shape[1]
    return replace(
        issued,
        probability=np.where(foreseen[:, None], issued.probability[source], 1 / beams),
        set_size=None if issued.set_size is None else np.where(foreseen, issued.set_size[source], beams),
        unsure=None if issued.unsure is None else issued.unsure[source] | ~foreseen,
        foreseen=foreseen,
        issued=issued.probability,
    )


def can_be_moved(config: BeamConfig) -> bool:
    """Whether the model is aimed at any moment by moving what it sees on to then.

    That runs its method a second time, which would confuse a function that keeps a past of its own.
    """
    if config.method in ("scene", "function"):
        return config.method == "scene"
    return set(config.inputs) <= {"position", "box"}


def for_latency(config: BeamConfig, latency_s: float) -> BeamConfig:
    """The configuration to train for this latency. A model that cannot be moved learns the later beams.

    So does a user's own network, since its foresight is what the user wants to try.
    """
    moved = can_be_moved(config) and config.method != "window"
    return replace(config, latency_s=latency_s, ahead_s=0.0 if moved else latency_s)


def outcomes_ahead(dataset: Dataset, sequences: Iterable[int], ahead_s: float) -> Outcomes:
    """Training targets: each row has the beam, powers and rates of `ahead_s` later, and its own blockage."""
    chosen = list(sequences)
    now = Outcomes.read(dataset, chosen)
    if not ahead_s:
        return now
    target = Timing.of(dataset, chosen, ahead_s).target
    known = target != NO_ROW
    rate, power = (
        None if table is None else np.where(known[:, None], table[target], np.nan)
        for table in (now.rate, now.power)
    )
    return replace(now, beam=np.where(known, now.beam[target], UNKNOWN), rate=rate, power=power)


def resting_beam(dataset: Dataset, sequences: list[int]) -> int | None:
    """The beam that serves a user best when it first appears. None without powers."""
    power = Outcomes.read(dataset, sequences).power
    if power is None:
        return None
    entering = power[Timing.of(dataset, sequences, ENTRY_S).source == NO_ROW]
    entering = entering[(entering > 0).all(1)]
    return int(np.log(entering).mean(0).argmax()) if len(entering) else None


def steps_of(dataset: Dataset, sequences: list[int]) -> Steps:
    """From each sample to its user's next, unless the user was away in between."""
    _, later, time_s = Timing.of(dataset, sequences, SOONEST_S)
    earlier = np.flatnonzero((later != NO_ROW) & (time_s <= FORGET_S))
    return Steps(earlier, later[earlier], time_s[earlier])


def times_and_users(observed: Observed) -> tuple[FloatArray, IntArray]:
    """Of each sample."""
    frame, user = observed.frame, observed.user
    if user is None:
        user = np.arange(len(frame)) - np.searchsorted(frame, frame)
    return frame_times_s(observed)[frame], user
