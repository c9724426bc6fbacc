"""PSPNet: a trunk, pyramid pooling over its last map, and a way back up to the image's size.

"Pyramid Scene Parsing Network" dilates the trunk and enlarges the logits eightfold. Here the trunk keeps its
strides, and its finer maps are added in on the way up. That costs a fraction, and keeps outlines sharp.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate, relu

from semcom.vision.resizing import Size
from semcom_train.vision.recipe import STRIDE
from semcom_train.vision.resnet import NarrowNet, ResNet, activated, normalised

BINS = (1, 3, 6)
CELL = 2  # the last features are at half size, and each place gives the logits of 2x2 pixels


class Level(nn.Module):
    """Averages a map over bins x bins regions, mixes the channels, and enlarges the result bilinearly.

    Pooling and enlarging are matrix products, because ONNX cannot pool over regions of unequal size.
    """

    pooling: Tensor
    spreading: Tensor

    def __init__(self, inputs: int, outputs: int, bins: int, rows: int, columns: int) -> None:
        super().__init__()
        self.mix = nn.Linear(inputs, outputs)
        self.register_buffer("pooling", torch.kron(_pool(rows, bins), _pool(columns, bins)), False)
        self.register_buffer("spreading", torch.kron(_spread(bins, rows), _spread(bins, columns)), False)

    def forward(self, features: Tensor) -> Tensor:
        regions = relu(self.mix((features.flatten(2) @ self.pooling).transpose(1, 2)))
        return (regions.transpose(1, 2) @ self.spreading).reshape(len(features), -1, *features.shape[2:])


class PspNet(nn.Module):
    """Normalised images (N, 3, H, W) to logits (N, classes * CELL**2, H / CELL, W / CELL)."""

    def __init__(self, network: str, classes: int, size: Size) -> None:
        super().__init__()
        narrow = network == "narrow"
        self.trunk = NarrowNet() if narrow else ResNet(network)
        widths = (16, 24, 32, 48, 64) if narrow else (32, 48, 64, 128, 256)  # on the way up, finest first
        deepest, pooled = self.trunk.widths[-1], widths[-1] // 2
        grid = size[1] // STRIDE, size[0] // STRIDE
        self.pyramid = nn.ModuleList(Level(deepest, pooled, bins, *grid) for bins in BINS)
        self.fuse = activated(deepest + len(BINS) * pooled, widths[-1], 1)
        self.narrowing = nn.ModuleList(normalised(widths[n + 1], widths[n], 1) for n in range(4))
        self.lateral = nn.ModuleList(normalised(self.trunk.widths[n], widths[n], 1) for n in range(4))
        self.blend = nn.ModuleList(activated(width, width, 3) for width in widths[:4])
        if narrow:  # at half size, full convolutions would take a quarter of its time
            self.lateral[0] = nn.Identity()
            depthwise = nn.Conv2d(widths[0], widths[0], 3, padding=1, groups=widths[0], bias=False)
            self.blend[0].add_module("0", depthwise)
        self.head = nn.Conv2d(widths[0], classes * CELL**2, 1)

    def features(self, images: Tensor) -> Tensor:
        *maps, deepest = self.trunk(images)
        features: Tensor = self.fuse(torch.cat([deepest, *(level(deepest) for level in self.pyramid)], 1))
        for n in reversed(range(4)):
            coarse = interpolate(self.narrowing[n](features), scale_factor=2.0, mode="nearest")
            features = self.blend[n](relu(self.lateral[n](maps[n]) + coarse, inplace=True))
        return features

    def forward(self, images: Tensor) -> Tensor:
        logits: Tensor = self.head(self.features(images))
        return logits


def _pool(length: int, bins: int) -> Tensor:
    return nn.functional.adaptive_avg_pool1d(torch.eye(length), bins)


def _spread(bins: int, length: int) -> Tensor:
    return interpolate(torch.eye(bins)[None], length, mode="linear")[0]
