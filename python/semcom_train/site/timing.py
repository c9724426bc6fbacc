"""How late the GPS is against the sweeps, by which the best beams run ahead of the users' positions."""

from dataclasses import replace

import numpy as np
from scipy.special import xlogy

from semcom.array_types import FloatArray, IntArray
from semcom.site.camera import MAX_DELAY_S
from semcom_train.site.footage import Footage
from semcom_train.site.views import Sightings

STEP_S = 0.05
AZIMUTH_BINS = 40


def at_sweeps(footage: Footage, seen: Sightings, gps_delay_s: float) -> tuple[Sightings, IntArray]:
    """Each frame's vehicles at the sweep that was truly nearest in time, and their best beams then, or -1."""
    swept = footage.frames_later(-gps_delay_s)[seen.frame]
    later_s = footage.clock_s[swept] - footage.clock_s[seen.frame] + gps_delay_s
    beams = dict(zip(zip(footage.track, footage.frame, strict=True), footage.beam, strict=True))
    tracks = np.where(seen.sample >= 0, footage.track[seen.sample], -1)
    beam = np.array([beams.get(each, -1) for each in zip(tracks, swept, strict=True)])
    return replace(seen, x_m=seen.x_m + seen.speed_m_s * np.where(swept >= 0, later_s, 0)), beam


def rough_gps_delay_s(footage: Footage, seen: Sightings, array_m: FloatArray) -> float:
    """That at which the best beams have the most mutual information with the users' azimuths.

    It needs no pose of the array but its place, x and y. The information is summed over the samples, so a
    delay that leaves few of them with a beam gains nothing by chance.
    """

    def information(delay_s: float) -> float:
        then, beam = at_sweeps(footage, seen, delay_s)
        x, y = (then.vehicles[beam >= 0, :2] - array_m).T
        shares = np.argsort(np.argsort(np.arctan2(x, y))) / max(len(x), 1)
        counts = np.zeros((AZIMUTH_BINS, footage.beam.max() + 1))
        np.add.at(counts, ((shares * AZIMUTH_BINS).astype(int), beam[beam >= 0]), 1)
        joint, by_azimuth, by_beam, total = (
            xlogy(each, each).sum() for each in (counts, counts.sum(1), counts.sum(0), counts.sum())
        )
        return float(joint - by_azimuth - by_beam + total)

    delays_s = sorted(np.arange(-MAX_DELAY_S, MAX_DELAY_S + STEP_S / 2, STEP_S), key=abs)
    return float(max(delays_s, key=information))
