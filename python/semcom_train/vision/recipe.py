"""What decides a segmenter's training, apart from the data. It needs no torch."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from semcom.errors import require
from semcom.vision.resizing import Size

NETWORKS = ("narrow", "resnet18", "resnet34", "resnet50", "resnet101")
STRIDE = 32  # of a network's last map; the sides of its input are multiples of it
DEFAULT_STEPS = 2000
DEFAULT_PIXELS = 320 * 240
MAX_BATCH_PIXELS = 1 << 25
MAX_TAUGHT_FRAMES = 2000  # they are held in memory
LOWEST_SCORE = 0.1  # of the boxes that are taken from a detector


@dataclass(frozen=True)
class SegmenterRecipe:
    """Training ends after `steps` or `minutes`, whichever comes first. With neither, after DEFAULT_STEPS."""

    network: str = "narrow"
    size: Size | None = None  # None takes the first image's, scaled down to DEFAULT_PIXELS
    steps: int | None = None
    minutes: float | None = None
    batch: int = 4
    pretrained: str | None = None  # ImageNet weights for the trunk: a name on the Hugging Face Hub, or a file
    start: str | None = None  # a model whose weights to go on from
    seed: int = 0

    def __post_init__(self) -> None:
        require(self.network in NETWORKS, f"the network is one of {', '.join(NETWORKS)}")
        require(self.steps is None or 1 <= self.steps <= 10**9, "give from 1 to a billion steps")
        require(self.minutes is None or 0 < self.minutes < math.inf, "give a number of minutes above 0")
        require(1 <= self.batch <= 256, "a batch has 1 to 256 images")
        require(not (self.pretrained and self.start), "give --pretrained or --from, not both")
        require(
            not self.pretrained or self.network != "narrow",
            "the narrow network has no ImageNet weights: choose a ResNet with --network",
        )
        if self.size is not None:
            require(
                all(2 * STRIDE <= side <= 2048 and side % STRIDE == 0 for side in self.size),
                f"the size's sides are multiples of {STRIDE}, from {2 * STRIDE} to 2048, as in 320x160",
            )
            require(
                self.batch * math.prod(self.size) <= MAX_BATCH_PIXELS,
                f"a batch is over {MAX_BATCH_PIXELS:,} pixels: lower --batch or --size",
            )

    def progress(self, step: int, seconds: float) -> float:
        """From 0 to 1."""
        steps = self.steps or (math.inf if self.minutes else DEFAULT_STEPS)
        return min(1.0, max(step / steps, seconds / 60 / (self.minutes or math.inf)))


@dataclass(frozen=True)
class Teaching:
    """How images with no labels get theirs."""

    teacher: str  # a detector or a segmenter: a name on the Hugging Face Hub, or a folder
    #: Its classes that count as a vehicle. By default they are car, bus, truck and the like.
    vehicles: Sequence[str] = ()
    frames: int = 400  # the most that it labels
    confidence: float = 0.7  # the score from which a detector's box is a vehicle

    def __post_init__(self) -> None:
        require(1 <= self.frames <= MAX_TAUGHT_FRAMES, f"a teacher labels 1 to {MAX_TAUGHT_FRAMES:,} frames")
        require(LOWEST_SCORE <= self.confidence < 1, f"the confidence is from {LOWEST_SCORE} to below 1")


def default_size(image: Size) -> Size:
    scale = min(1, math.sqrt(DEFAULT_PIXELS / math.prod(image)))
    width, height = (min(2048, STRIDE * max(2, math.ceil(side * scale / STRIDE - 0.5))) for side in image)
    return width, height
