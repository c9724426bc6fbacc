"""What calibration reads of a recording: masks, reported positions and best beams. Nothing is surveyed."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation
from tqdm import tqdm

from semcom.array_types import FloatArray, IntArray
from semcom.beam.methods.scene.boxed import is_boxed, plane_size, with_planes
from semcom.beam.predictor import completed
from semcom.beam.scoring.scores import Outcomes
from semcom.beam.sensing.replay import Replay
from semcom.site.street import MAX_REACH_M

#: Frames closer in time tell little that is new, and more than so many only cost time.
MIN_STEP_S = 0.2
MAX_FRAMES = 1500
#: Nor do frames whose users all stand still, or are out of the array's reach.
MIN_STEP_M = 0.5
#: A user who is not heard of for so long starts a new track.
GAP_S = 1.5
#: A velocity is smoothed over the samples so many before and after, and over about so long either way.
SMOOTHED_SAMPLES, SMOOTHED_S = 6, 0.6


class _LastFix(NamedTuple):
    track: int
    time_s: float
    position_m: FloatArray


_NO_FIX = _LastFix(0, -np.inf, np.full(2, np.inf))


@dataclass(frozen=True, eq=False)
class Footage:
    """A sample is one user in one frame. They are in order of track, then time."""

    planes: NDArray[np.uint8]  # (frames, cameras, height, width): 1 on a vehicle
    live: NDArray[np.bool_]  # (frames, cameras)
    source: IntArray  # (frames, 2): the sequence, and the frame within it
    frame: IntArray  # (samples,)
    track: IntArray
    time_s: FloatArray
    gps_m: FloatArray  # (samples, 2)
    beam: IntArray  # the best, or negative
    frame_time_s: FloatArray  # (frames,), within its sequence
    boxed: bool = False  # whether the planes hold a detector's boxes

    @classmethod
    def read(cls, replay: Replay, sequences: list[int]) -> "Footage":
        config = replay.config
        empty_mask = np.zeros(plane_size(config)[::-1], bool)
        planes: list[list[NDArray[np.bool_]]] = []
        live, source, samples, frame_time_s = [], [], [], []
        track_count = 0
        for sequence in tqdm(sequences, "segmenting", unit="sequence", leave=False, disable=None):
            beams = iter(Outcomes.read(replay.dataset, [sequence]).beam)
            last_kept_s = -np.inf
            last_fixes: dict[object, _LastFix] = {}
            for number, instant in enumerate(replay.instants(sequence)):
                best_beams = [next(beams) for _ in instant.users]
                time_s = instant.time_s
                if time_s - last_kept_s < MIN_STEP_S - 1e-3 or len(planes) == MAX_FRAMES:
                    continue
                whole = with_planes(completed(instant, config), config)
                places = np.asarray(whole.position_m)[:, :2]
                before = [last_fixes.get(user, _NO_FIX) for user in whole.users]
                near = np.flatnonzero(np.hypot(*places.T) < MAX_REACH_M)
                all_still = all(math.dist(places[row], before[row].position_m) < MIN_STEP_M for row in near)
                if before and all_still:
                    continue
                for row in near:
                    track = before[row].track
                    if time_s - before[row].time_s > GAP_S:
                        track = track_count
                        track_count += 1
                    last_fixes[whole.users[row]] = _LastFix(track, time_s, places[row])
                    samples.append((track, time_s, len(planes), best_beams[row], *places[row]))
                last_kept_s = time_s
                planes.append([empty_mask if each is None else each.any(0) for each in whole.masks])
                live.append([each is not None for each in whole.masks])
                source.append((sequence, number))
                frame_time_s.append(time_s)
            if len(planes) == MAX_FRAMES:
                break
        table = np.array(sorted(samples)).reshape(-1, 6)
        return cls(
            planes=np.array(planes).view(np.uint8),
            live=np.array(live),
            source=np.array(source),
            track=table[:, 0].astype(int),
            time_s=table[:, 1],
            frame=table[:, 2].astype(int),
            beam=table[:, 3].astype(int),
            gps_m=table[:, 4:],
            frame_time_s=np.array(frame_time_s),
            boxed=is_boxed(config),
        )

    @cached_property
    def occupancy(self) -> FloatArray:
        """(cameras, height, width): how often each pixel shows a vehicle."""
        return np.asarray(self.planes.sum(0) / np.maximum(self.live.sum(0), 1)[:, None, None])

    @cached_property
    def velocity_m_s(self) -> FloatArray:
        """(samples, 2), by local linear regression along each track with Gaussian weights."""
        own = np.arange(len(self.track))[:, None]
        near = own + np.arange(-SMOOTHED_SAMPLES, SMOOTHED_SAMPLES + 1)
        inside = near.clip(0, len(own) - 1)
        apart_s = self.time_s[inside] - self.time_s[own]
        weights = np.exp(-0.5 * (apart_s / SMOOTHED_S) ** 2)
        weights *= (near == inside) & (self.track[inside] == self.track[own])
        apart_s -= np.average(apart_s, 1, weights)[:, None]
        moments = np.einsum("nk,nkd->nd", weights * apart_s, self.gps_m[inside] - self.gps_m[own])
        return np.asarray(moments / ((weights * apart_s**2).sum(1, keepdims=True) + 1e-9))

    @cached_property
    def clock_s(self) -> FloatArray:
        """(frames,): times that rise throughout, with a long pause between sequences."""
        steps_s = np.where(np.diff(self.source[:, 0]) == 0, np.diff(self.frame_time_s), 1000)
        return np.append(0, np.cumsum(steps_s))

    def frames_later(self, later_s: float) -> IntArray:
        """For each frame the one that is nearest to so much later, or -1 if none is about then."""
        clock_s = self.clock_s
        nearest = np.searchsorted((clock_s[:-1] + clock_s[1:]) / 2, clock_s + later_s)
        near = np.abs(clock_s[nearest] - clock_s - later_s) <= 0.6 * np.median(np.diff(clock_s))
        return np.where(near, nearest, -1)

    def turned(self, angle_deg: float) -> "Footage":
        """With positions in a frame whose x is at this azimuth."""
        return replace(self, gps_m=turned(self.gps_m, -angle_deg))

    def spread_frames(self, count: int) -> IntArray:
        """Up to so many frames, evenly spread."""
        return np.unique(np.linspace(0, len(self.planes) - 1, count).astype(int))

    def tracks(self) -> list[IntArray]:
        """The numbers of each track's samples."""
        return np.split(np.arange(len(self.track)), np.flatnonzero(np.diff(self.track)) + 1)


def turned(points_m: FloatArray, angle_deg: float) -> FloatArray:
    """Points (..., 2), turned anticlockwise about the origin."""
    return np.asarray(points_m @ Rotation.from_euler("z", angle_deg, degrees=True).as_matrix()[:2, :2].T)
