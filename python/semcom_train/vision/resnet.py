"""The trunks: "Deep Residual Learning for Image Recognition", and a narrow one of the same kind.

The ResNets' parameters have the customary names, so that published ImageNet weights load as they are.
"""

from torch import Tensor, nn
from torch.nn.functional import relu

#: Blocks in each stage, and whether they are bottlenecks.
RESNETS = {
    "resnet18": ((2, 2, 2, 2), False),
    "resnet34": ((3, 4, 6, 3), False),
    "resnet50": ((3, 4, 6, 3), True),
    "resnet101": ((3, 4, 23, 3), True),
}


def convolution(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False)


def normalised(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(convolution(inputs, outputs, kernel, stride), nn.BatchNorm2d(outputs))


def activated(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Sequential:
    return normalised(inputs, outputs, kernel, stride).append(nn.ReLU(inplace=True))


class Residual(nn.Module):
    """Convolutions, each given as (outputs, kernel, stride), and a shortcut around them."""

    def __init__(self, inputs: int, *layers: tuple[int, int, int]) -> None:
        super().__init__()
        self._depth = len(layers)
        width, stride = inputs, max(layer[2] for layer in layers)
        for number, layer in enumerate(layers, 1):
            self.add_module(f"conv{number}", convolution(width, *layer))
            width = layer[0]
            self.add_module(f"bn{number}", nn.BatchNorm2d(width))
        self.downsample = (
            nn.Identity() if (width, stride) == (inputs, 1) else normalised(inputs, width, 1, stride)
        )

    def forward(self, features: Tensor) -> Tensor:
        shortcut = self.downsample(features)
        for number in range(1, self._depth + 1):
            features = getattr(self, f"bn{number}")(getattr(self, f"conv{number}")(features))
            features = relu(features + shortcut if number == self._depth else features, inplace=True)
        return features


class ResNet(nn.Module):
    """Gives feature maps of `widths` channels, at 1/2 to 1/32 of the image's size."""

    def __init__(self, name: str) -> None:
        super().__init__()
        counts, bottleneck = RESNETS[name]
        self.conv1, self.bn1 = convolution(3, 64, 7, 2), nn.BatchNorm2d(64)
        self.maxpool = nn.MaxPool2d(3, 2, 1)
        self.widths = [64]
        for stage, count in enumerate(counts):
            width, inputs, blocks = 64 << stage, self.widths[-1], []
            for block in range(count):
                spatial = width, 3, 2 if stage and not block else 1
                layers = (
                    [(width, 1, 1), spatial, (4 * width, 1, 1)] if bottleneck else [spatial, (width, 3, 1)]
                )
                blocks.append(Residual(inputs, *layers))
                inputs = layers[-1][0]
            self.add_module(f"layer{stage + 1}", nn.Sequential(*blocks))
            self.widths.append(inputs)

    def forward(self, images: Tensor) -> list[Tensor]:
        maps = [relu(self.bn1(self.conv1(images)))]
        features = self.maxpool(maps[0])
        for stage in range(1, 5):
            features = getattr(self, f"layer{stage}")(features)
            maps.append(features)
        return maps


class NarrowNet(nn.Module):
    """Like a ResNet with few channels, and with most of its layers where the maps are small."""

    def __init__(self) -> None:
        super().__init__()
        self.widths = [16, 24, 40, 64, 96]
        self.stages = nn.ModuleList([activated(3, 16, 4, 2), activated(16, 24, 3, 2)])
        for inputs, width, depth in zip(self.widths[1:-1], self.widths[2:], (1, 2, 1), strict=True):
            block = Residual(width, *[(width, 3, 1)] * depth)
            self.stages.append(nn.Sequential(activated(inputs, width, 3, 2), block))

    def forward(self, images: Tensor) -> list[Tensor]:
        maps = [images]
        for stage in self.stages:
            maps.append(stage(maps[-1]))
        return maps[1:]
