"""The street's direction and its lanes."""

import numpy as np
from scipy.signal import find_peaks

from semcom.array_types import FloatArray, IntArray
from semcom.site.street import MAX_LANES
from semcom_train.site.footage import Footage

MIN_TRAVEL_M = 6.0
#: A longer track is cut, since it may change lanes or turn round.
MAX_TRACK = 16
MIN_WIDTH_M = 2.6
#: Of the busiest lane's vehicles.
MIN_LANE_SHARE = 0.12
#: Of the angle between two directions that count as one: 15 degrees.
MAX_SINE_APART = 0.26
GRID_M = 0.05


def moving_tracks(footage: Footage) -> list[IntArray]:
    """Stretches of the users' tracks that go somewhere, each as the numbers of its samples."""
    found = []
    for track in footage.tracks():
        for stretch in np.array_split(track, len(track) // (MAX_TRACK + 1) + 1):
            if len(stretch) > 2 and np.linalg.norm(_travel(footage, stretch)) > MIN_TRAVEL_M:
                found.append(stretch)
    return found


def _travel(footage: Footage, track: IntArray) -> FloatArray:
    return np.asarray(footage.gps_m[track[-1]] - footage.gps_m[track[0]])


def heading(footage: Footage, tracks: list[IntArray]) -> tuple[float, float]:
    """The azimuth of the street's x, with the street on its left, and the share of tracks along it.

    It is the mean of axial data. With each track's travel as a complex number d, the axis is √(Σ d²), in
    which opposite directions agree. The sum is taken again without the tracks that cross that axis.
    """
    travel = np.array([_travel(footage, each) for each in tracks]) @ (1, 1j)
    axis = np.sqrt((travel**2).sum())
    along = np.abs(np.sin(np.angle(travel / axis))) < MAX_SINE_APART
    if along.any():
        axis = np.sqrt((travel[along] ** 2).sum())
    side = np.median((footage.gps_m @ (1, 1j) / axis).imag)
    return float(np.degrees(np.angle(-axis if side < 0 else axis))), float(along.mean())


def centres(y_m: FloatArray, bandwidth_m: float) -> FloatArray:
    """The lanes' y, rising: the peaks of a Gaussian kernel density estimate of the vehicles' `y_m`."""
    places = np.arange(y_m.min() - 1, y_m.max() + 1, GRID_M)
    density = np.exp(-0.5 * ((places[:, None] - y_m) / bandwidth_m) ** 2).sum(1)
    peaks, _ = find_peaks(density, MIN_LANE_SHARE * density.max(), distance=MIN_WIDTH_M / GRID_M)
    highest = peaks[np.argsort(-density[peaks])[:MAX_LANES]]
    return np.asarray(np.sort(places[highest]))


def speeds(lanes_y_m: FloatArray, y_m: FloatArray, speed_m_s: FloatArray) -> FloatArray:
    """The usual speed in each lane: that of the tracks in it, or else of the nearest ones."""
    medians = []
    for apart_m in np.abs(lanes_y_m[:, None] - y_m):
        third_nearest_m = np.sort(apart_m)[:3].max()
        medians.append(np.median(speed_m_s[apart_m <= max(third_nearest_m, 1.5)]))
    return np.array(medians)
