"""Training crops from a few dozen large photographs."""

from collections.abc import Sequence

import numpy as np
import torch
from PIL import Image
from torch import Tensor

LONG_SIDES = (1280, 900, 640, 460)  # a large photograph is soft at its own size
CANDIDATES = 2  # of which the most detailed is taken, since so much of a photograph is sky or blur


class Crops:
    """Crops at several scales, mirrored, turned, and with their colours changed."""

    def __init__(self, photographs: Sequence[Image.Image]) -> None:
        self._pictures = [_shrunk(each, side) for each in photographs for side in LONG_SIDES]

    def batch(self, count: int, side: int, random: np.random.Generator) -> Tensor:
        """(count, 3, side, side), from 0 to 1."""
        large = [each for each in self._pictures if min(each.shape[:2]) >= side]
        crops = []
        for _ in range(count):
            drawn = [_crop(large[random.integers(len(large))], side, random) for _ in range(CANDIDATES)]
            crops.append(_varied(max(drawn, key=_detail), random))
        return torch.from_numpy(np.stack(crops)).permute(0, 3, 1, 2)


def _shrunk(photograph: Image.Image, long_side: int) -> np.ndarray:
    shrunk = photograph.convert("RGB")
    shrunk.thumbnail((long_side, long_side), Image.Resampling.LANCZOS)
    return np.asarray(shrunk)


def _crop(picture: np.ndarray, side: int, random: np.random.Generator) -> np.ndarray:
    top, left = (random.integers(length - side + 1) for length in picture.shape[:2])
    return picture[top : top + side, left : left + side]


def _detail(crop: np.ndarray) -> float:
    green = crop[::4, :, 1].astype(np.float32)
    return float(np.abs(np.diff(green)).mean())


def _varied(crop: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Wallpapers are more saturated than most pictures, so most crops lose some colour."""
    crop = crop[:: random.choice([1, -1]), :: random.choice([1, -1])]
    if random.random() < 0.3:
        crop = crop.transpose(1, 0, 2)
    saturation = random.uniform(0.3, 1.0)
    colours = saturation * np.eye(3) + (1 - saturation) * np.array([[0.3], [0.59], [0.11]])
    if random.random() < 0.25:
        colours = colours[:, random.permutation(3)]
    colours *= random.uniform(0.92, 1.08, 3) * random.uniform(0.8, 1.4) / 255
    varied = crop.astype(np.float32) @ colours.astype(np.float32)
    return (varied + np.float32(random.uniform(-0.1, 0.1))).clip(0, 1)
