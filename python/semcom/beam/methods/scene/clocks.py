"""Brings the cameras' frames onto the clock of the users' positions, which is the scene's own."""

from collections import deque
from collections.abc import Sequence
from copy import copy
from dataclasses import replace

import numpy as np

from semcom.array_types import FloatArray
from semcom.beam.instant import Instant
from semcom.site.site import Site

#: Frames are kept for as long as one camera can be ahead of the sweeps or of another, and no more than these.
KEPT_S, MAX_KEPT = 3.0, 256


class Clocks:
    """`delays_s` has how late each camera is against the GPS, and `gps_delay_s` how late that is itself."""

    def __init__(self, site: Site) -> None:
        self._calibrated_s = np.array([camera.delay_s for camera in site.cameras])
        self._calibrated_gps_s = site.gps_delay_s
        self.delays_s, self.gps_delay_s = self._calibrated_s, site.gps_delay_s
        #: By camera: the time that each frame bore, and an instant that holds it.
        self._frames = [deque[tuple[float, Instant]](maxlen=MAX_KEPT) for _ in site.cameras]

    def reset(self) -> None:
        """Forgets the frames, and keeps the delays."""
        for frames in self._frames:
            frames.clear()

    def shift(self, changes_s: FloatArray) -> None:
        """Takes each camera to be so much later against the GPS than it was in training.

        No camera sees the future. So if one seems to run ahead of the sweeps, the GPS has fallen behind.
        """
        self.delays_s = self._calibrated_s + changes_s
        spare_s = np.maximum(self._calibrated_s + self._calibrated_gps_s, 0)
        self.gps_delay_s = self._calibrated_gps_s - min((spare_s + changes_s).min(), 0)

    def aligned(self, instant: Instant, taken_s: Sequence[float | None]) -> Instant:
        """With each camera's frame of the latest moment that all have seen, and the true times of those.

        `taken_s` has the times that the instant's frames bear, and None for a camera that is silent.
        """
        live = {camera: time_s for camera, time_s in enumerate(taken_s) if time_s is not None}
        if not live:
            return instant
        if not (self.delays_s.any() or self.gps_delay_s):
            return replace(instant, mask_time_s=[sum(live.values()) / len(live)] * len(taken_s))
        moment_s = min(time_s - self.delays_s[camera] for camera, time_s in live.items())
        moment_s = min(moment_s, instant.time_s + self.gps_delay_s)
        times_s, sources = [moment_s] * len(taken_s), [instant] * len(taken_s)
        for camera, time_s in live.items():
            frames = self._frames[camera]
            if not frames or time_s != frames[-1][0]:
                frames.append((time_s, _kept(instant, camera)))
            while time_s - frames[0][0] > KEPT_S:
                frames.popleft()
            true_s = np.array([each[0] for each in frames]) - self.delays_s[camera]
            nearest = int(np.abs(true_s - moment_s).argmin())
            times_s[camera], sources[camera] = float(true_s[nearest]), frames[nearest][1]
        return replace(with_frames_of(instant, sources), mask_time_s=times_s)


def _kept(instant: Instant, camera: int) -> Instant:
    """With only a copy of one camera's masks, since a caller may fill one array with every frame."""
    masks = [copy(each) if number == camera else None for number, each in enumerate(instant.masks)]
    return replace(instant, masks=masks)


def with_frames_of(instant: Instant, sources: Sequence[Instant | None]) -> Instant:
    """The instant with each camera's frame from its own source. None silences that camera."""
    masks = [source.masks[camera] if source else None for camera, source in enumerate(sources)]
    detections = [
        source.detections[camera] if source else None
        for camera, source in enumerate(sources)
        if instant.detections
    ]
    return replace(instant, masks=masks, detections=detections)
