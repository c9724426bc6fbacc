"""One sequence of a simulated dataset, as the world that a simulated array stands in."""

import math
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from semcom.array_types import FloatArray, IntArray
from semcom.beam.codebook import Codebook, dft
from semcom.beam.patterns import BeamPatterns, of_codebook
from semcom.beam.rates import beam_rates, channel
from semcom.beam.sensing.replay import open_dataset
from semcom.datasets import Dataset
from semcom.errors import InputError, require

DEFAULT_CLIP = "street"
#: Of the held-out clips, the one in which the cameras gain the median over position alone.
DEMO_CLIP = "street-median"


class Scene:
    """A sample is one user in one frame. Paths run from the array's centre, so any array fits.

    Args:
        dataset: One with ray paths, or its folder, or the name of a shipped clip.
        sequence: Its number, from 0.
        elements: Of another array than the dataset's, in the same place.
        codebook: By default the dataset's, or the DFT's for another array.
    """

    def __init__(
        self,
        dataset: str | Path | Dataset = DEFAULT_CLIP,
        sequence: int = 0,
        elements: int | None = None,
        codebook: Codebook | None = None,
    ) -> None:
        self.dataset, self.sequence = open_dataset(dataset), sequence
        description = self.dataset.description
        self.observed, self._truth = self.dataset.observed(sequence), self.dataset.truth(sequence)
        paths, time_s = self._truth.paths, self.observed.frame_time_s
        if paths is None or time_s is None or not (description.array and description.link):
            raise InputError(f"{self.dataset.folder} has no ray paths: give one made by `dataset generate`")
        require(len(time_s), f"sequence {sequence} of {self.dataset.folder} is empty: choose another")
        self.paths, self.time_s, self.link = paths, time_s, description.link
        self.array = replace(description.array, elements=elements or description.array.elements)
        own = description.codebook if self.array == description.array else None
        self.codebook = codebook or own or dft(self.array.elements)
        self.codebook.check_fits(self.array)
        self._labelled = own is not None and np.array_equal(own.weights, self.codebook.weights)
        self.user = np.zeros(len(self.observed), int) if self.observed.user is None else self.observed.user
        self.frame_s = float(np.median(np.diff(time_s))) if len(time_s) > 1 else description.slot_s or 0.05
        require(self.frame_s > 0, f"the frames of {self.dataset.folder} have no times that rise")
        self.duration_s = float(time_s[-1] - time_s[0]) + self.frame_s

    def frame_at(self, time_s: float) -> int:
        """The nearest frame. Past its end the scene starts again."""
        within_s = (time_s - self.time_s[0] + self.frame_s / 2) % self.duration_s + self.time_s[0]
        return int(np.searchsorted(self.time_s, within_s, "right")) - 1

    def in_whole_frames(self, latency_s: float) -> float:
        """The time until the first frame in which a beam is in force, and so how far ahead to aim."""
        return math.ceil(latency_s / self.frame_s - 1e-4) * self.frame_s

    def samples(self, frame: int) -> dict[str, int]:
        """The sample of each user in a frame."""
        start, stop = np.searchsorted(self.observed.frame, [frame, frame + 1]).tolist()
        return {str(self.user[sample]): sample for sample in range(start, stop)}

    def vehicles(self, frame: int) -> FloatArray:
        """The true x, y, azimuth, length, width and height of each, to draw."""
        truth = self._truth
        if truth.vehicle_pose is None or truth.vehicle_size_m is None:
            return np.empty((0, 6))
        return np.asarray(np.hstack([truth.vehicle_pose, truth.vehicle_size_m])[truth.vehicle_frame == frame])

    def boxes(self, sample: int) -> dict[str, list[float]]:
        """The user's true x0, y0, x1, y1 in each camera, from 0 to 1, to draw."""
        if self._truth.box is None:
            return {}
        cameras = (camera.name for camera in self.dataset.description.cameras)
        return dict(zip(cameras, self._truth.box[sample].tolist(), strict=True))

    def check_user(self, user: str) -> None:
        users = [str(each) for each in np.unique(self.user)]
        require(user in users, f"the scene has no user {user}: choose one of {', '.join(users[:30])}")

    def passages(self) -> list[IntArray]:
        """The samples of each user's stay in view."""
        found: list[IntArray] = []
        for user in np.unique(self.user):
            samples = np.flatnonzero(self.user == user)
            found += np.split(samples, np.flatnonzero(np.diff(self.observed.frame[samples]) > 1) + 1)
        return found

    @cached_property
    def rate(self) -> FloatArray:
        """Of each sample on each beam, in bit/s/Hz over the whole band."""
        if self._labelled and self._truth.rate is not None:
            return self._truth.rate.astype(np.float64)
        return beam_rates(self.paths, self.array, self.codebook, self.link).rate

    @cached_property
    def snr(self) -> FloatArray:
        """Of each sample on each beam, at the carrier, where a probe measures it."""
        received = channel(self.paths, self.array, 0.0)[:, 0] @ self.codebook.weights.T
        return np.asarray(self.link.power_over_noise(self.array) * np.abs(received) ** 2)

    @cached_property
    def patterns(self) -> BeamPatterns:
        return of_codebook(self.codebook)

    @property
    def outage_rate(self) -> float:
        return float(np.log2(1 + 10 ** (self.link.outage_snr_db / 10)))
