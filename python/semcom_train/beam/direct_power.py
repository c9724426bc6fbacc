"""Blockage labels from the power on the beam that points at the user.

A drop in the best beam's power misses a blockage that a reflection covers, and takes a fade for one. Once the
site is known, the direct path can be read alone.
"""

import numpy as np

from semcom.array_types import FloatArray, IntArray
from semcom.beam.scoring.scores import Outcomes
from semcom.beam.sensing.replay import Replay, frame_times_s
from semcom.datasets import UNKNOWN, Dataset
from semcom.datasets.sequencing import states_ahead

DROP_DB = 11.0
CLEAR_QUANTILE = 0.75
NEAREST_BEAMS = 3
#: With the labels from the best beam. Below it, powers do not fall with distance as is assumed here.
MIN_AGREEMENT = 0.75


def sharpened(
    replay: Replay,
    sequences: list[int],
    outcomes: Outcomes,
    rows: np.ndarray,
    sines: FloatArray,
    reach_m: FloatArray,
) -> IntArray | None:
    """In place of `outcomes.blocked`, if the import derived that. The `rows` have sines and distances."""
    dataset, site, blocked = replay.dataset, replay.config.site, outcomes.blocked
    derived = dataset.description.settings.get("blockage", {}).get("derived")
    if not (derived and site and site.beam_deg) or outcomes.power is None or blocked is None:
        return blocked
    now, beam_sines = blocked[:, 0].copy(), np.sin(np.radians(np.array(site.beam_deg, np.float64)))
    now[rows] = blocked_now(outcomes.power[rows], beam_sines, sines, reach_m)
    return with_ahead(now, dataset, sequences) if np.mean(now == blocked[:, 0]) >= MIN_AGREEMENT else blocked


def blocked_now(
    power: FloatArray, beam_sines: FloatArray, sines: FloatArray, reach_m: FloatArray
) -> IntArray:
    """For users at these sines and distances from the array."""
    nearest = np.argsort(np.abs((sines[:, None] - beam_sines + 1) % 2 - 1), 1)[:, :NEAREST_BEAMS]
    level = np.fmax.reduce(np.take_along_axis(power, nearest, 1), 1) * reach_m**2
    clear = np.nanquantile(level, CLEAR_QUANTILE)
    return np.where(np.isnan(level), UNKNOWN, level < clear * 10 ** (-DROP_DB / 10))


def with_ahead(now: IntArray, dataset: Dataset, sequences: list[int]) -> IntArray:
    """(samples, 1 + slots): each sample's state, and that of its user in the slots that follow."""
    ends = np.cumsum([dataset.samples([each]) for each in sequences])
    parts = []
    for sequence, own in zip(sequences, np.split(now, ends[:-1]), strict=True):
        observed = dataset.observed(sequence)
        user = np.zeros(len(own), int) if observed.user is None else observed.user
        time_s = frame_times_s(observed)[observed.frame]
        parts.append(np.column_stack([own, states_ahead(own, user, time_s, dataset.description.slot_s)]))
    return np.concatenate(parts)
