"""A fixed camera's background in the light of each frame, from frames that all have traffic in them.

A pixel's colour is a linear function of a few numbers that describe a frame's light. Both are fitted by
alternating least squares, reweighted so that whatever passes counts for nothing: a robust principal component
analysis. The frames need no order and no times.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from semcom.array_types import FloatArray, IntArray
from semcom.vision.resizing import resize_image
from semcom.vision.segmenter import Picture

Levels = NDArray[np.float32]

MIN_FRAMES = 24  # of one view
MIN_SIDE = 16  # pixels
THUMBNAIL = (80, 48)
ALIKE = 0.4  # the least correlation of two thumbnails' edges, in one view
LIGHTS = 3  # numbers that describe a frame's light, beside a constant
SAMPLED_PIXELS = 4000  # from which they are found
#: In each round, a pixel so many levels of 255 from the background has a weight of 1/e.
WIDTHS = (9, 8, 7, 7, 6)
NOISE_LEVELS = 4  # what a sensor and its JPEG leave unexplained, about
VOTERS, CANDIDATES = 100, 25  # frames, in the vote on each pixel's commonest colour
VOTE_LEVELS = (12, 16)  # at which a vote falls to nothing: in brightness, and in the sum of three tints
RIDGE = 1.0  # in frames: how firmly a pixel is held to the change of the whole picture
CHUNK = 1 << 21  # pixels of all frames that are fitted at once
STILL_LEVELS = 8  # the most by which a fixed camera's median pixel differs, of 255


@dataclass(frozen=True, eq=False)
class Background:
    gain: Levels  # (frames, 3): of each colour, over the whole picture
    light: Levels  # (frames, LIGHTS + 1), the first being 1
    basis: Levels  # (LIGHTS + 1, height, width, 3)

    @classmethod
    def fit(cls, frames: Picture) -> "Background":
        """From one view's frames (frames, height, width, 3)."""
        pixels = frames.reshape(len(frames), -1, 3)
        sampled = np.random.default_rng(0).permutation(pixels.shape[1])[:SAMPLED_PIXELS]
        gain, light = _lights(pixels[:, sampled].astype(np.float32))
        chunks = np.array_split(pixels, 1 + pixels[..., 0].size // CHUNK, axis=1)
        basis = np.concatenate([_basis(chunk / gain[:, None], light) for chunk in chunks], axis=1)
        return cls(gain, light, basis.reshape(-1, *frames.shape[1:]))

    def __getitem__(self, frame: int) -> Levels:
        """(height, width, 3), in levels of 255."""
        return np.asarray(np.tensordot(self.light[frame], self.basis, 1) * self.gain[frame])

    def explains(self, frames: Picture) -> bool:
        """Whether its edges stay where they are, which those of a creeping or shaking camera do not."""
        slope = np.hypot(*np.gradient(self.basis[0].mean(-1)))
        edges = slope >= np.quantile(slope, 0.9)
        misses = [np.abs(frame - self[n])[edges].mean(-1) for n, frame in enumerate(frames)]
        return bool(np.median(misses) <= STILL_LEVELS)


def views(frames: Sequence[Picture]) -> list[IntArray]:
    """The numbers of the frames of each camera that seems to be fixed, told apart by their edges."""
    by_shape = defaultdict(list)
    for number, frame in enumerate(frames):
        if min(frame.shape[:2]) >= MIN_SIDE:
            by_shape[frame.shape].append(number)
    found = []
    for numbers in by_shape.values():
        left = np.array(numbers)
        edges = np.array([_edges(frames[number]) for number in left])
        while len(left) >= MIN_FRAMES:
            alike = edges @ edges.T > ALIKE
            neighbours = alike[alike.sum(1).argmax()]
            if neighbours.sum() < MIN_FRAMES / 2:
                break
            members = edges @ _unit(np.median(edges[neighbours], axis=0)) > ALIKE
            if members.sum() < MIN_FRAMES:
                break
            found.append(left[members])
            left, edges = left[~members], edges[~members]
    return found


def squared_length(colours: Levels) -> Levels:
    """The mean square over the last axis, which holds red, green and blue."""
    return np.asarray(np.square(colours) @ np.full(3, 1 / 3, np.float32))


def _edges(frame: Picture) -> FloatArray:
    """Slopes of the brightness, softly limited so that weak edges count nearly as much as strong ones."""
    brightness = np.log(resize_image(frame, THUMBNAIL).mean(-1) + 16)
    return _unit(np.tanh(np.concatenate([np.diff(brightness, axis=axis).ravel() for axis in (0, 1)]) / 0.1))


def _unit(vector: FloatArray) -> FloatArray:
    return np.asarray(vector / (np.linalg.norm(vector) + 1e-9))


def _lights(pixels: Levels) -> tuple[Levels, Levels]:
    """Each frame's gain and light, from some of its pixels (frames, pixels, 3).

    As in factor analysis, a pixel counts by how well it is explained. Else the traffic would pass for light.
    """
    count = len(pixels)
    usual = np.median(pixels, axis=0)
    quiet = np.ones(pixels.shape[1], bool)
    for _ in range(2):
        gain = np.median((pixels[:, quiet] + 1) / (usual[quiet] + 1), axis=1)
        usual = np.median(pixels / gain[:, None], axis=0)
        unexplained = squared_length(pixels / gain[:, None] - usual).mean(0)
        quiet = unexplained <= np.median(unexplained)
    pixels = pixels / gain[:, None]
    expected = np.broadcast_to(usual, pixels.shape)
    for width in (40, 30, 20, 20):
        weight = _weights(pixels - expected, width)[..., None]
        cleaned = expected + weight * (pixels - expected)
        whitened = ((cleaned - cleaned.mean(0)) / (unexplained + NOISE_LEVELS**2)[:, None]).reshape(count, -1)
        components = np.linalg.eigh(whitened @ whitened.T)[1][:, -LIGHTS:]
        light = np.column_stack([np.ones(count), np.sqrt(count) * components]).astype(np.float32)
        expected = np.tensordot(light, _regressed(pixels, light, weight[..., 0], usual), 1)
        unexplained = squared_length(pixels - expected).mean(0)
    return gain, light


def _basis(pixels: Levels, light: Levels) -> Levels:
    """(LIGHTS + 1, pixels, 3) for pixels (frames, pixels, 3) that are divided by their frames' gain."""
    expected = usual = _commonest(pixels)
    for width in WIDTHS:
        basis = _regressed(pixels, light, _weights(pixels - expected, width), usual)
        expected, usual = np.tensordot(light, basis, 1), basis[0]
    return basis


def _commonest(pixels: Levels) -> Levels:
    """Each pixel's commonest colour. In a busy lane the road shows too seldom to be the median."""
    planes = np.ascontiguousarray(np.moveaxis(pixels[:: 1 + len(pixels) // VOTERS], -1, 0))
    candidates = planes[:, :: 1 + planes.shape[1] // CANDIDATES]
    votes = []
    for candidate in candidates.swapaxes(0, 1):
        difference = planes - candidate[:, None]
        grey = difference.mean(0)
        tint = np.abs(difference - grey).sum(0)
        votes.append(np.maximum(0, 1 - np.abs(grey) / VOTE_LEVELS[0] - tint / VOTE_LEVELS[1]).sum(0))
    return np.asarray(candidates[:, np.argmax(votes, axis=0), np.arange(pixels.shape[1])].T)


def _weights(difference: Levels, width: float) -> Levels:
    return np.asarray(np.exp(-np.minimum(squared_length(difference) / np.float32(width**2), 30)))


def _regressed(pixels: Levels, light: Levels, weight: Levels, usual: Levels) -> Levels:
    """Weighted ridge regression of each pixel on the light, drawn towards its `usual` colour."""
    terms = light.shape[1]
    products = (light[:, :, None] * light[:, None]).reshape(len(light), -1)
    normal = (weight.T @ products).reshape(-1, terms, terms) + RIDGE * np.eye(terms, dtype=np.float32)
    moments = np.tensordot(light.T, weight[..., None] * pixels, 1)
    moments[0] += RIDGE * usual
    return np.ascontiguousarray(np.linalg.solve(normal, moments.swapaxes(0, 1)).swapaxes(0, 1), np.float32)
