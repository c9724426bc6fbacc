"""The networks of the paper's Table I."""

from collections.abc import Sequence
from copy import deepcopy

import torch
from torch import Tensor, nn
from torch.nn import functional

from semcom.beam.methods.paper import BEAM, FULL_SIZE, LOCATION, PAST_BEAM, SIZE

SEMANTIC_WIDTH = 8 * 5 * 10
AUXILIARY_WIDTH = 16
DROPOUT = 0.1


def dense(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, outputs, bias=False), nn.BatchNorm1d(outputs), nn.ReLU(True))


def convolution(inputs: int, outputs: int, stride: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU(True)
    )


class PooledResidual(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.body = nn.Sequential(convolution(inputs, outputs, stride), convolution(outputs, outputs, 1))
        self.shortcut: nn.Module = nn.Identity()
        if (inputs, stride) != (outputs, 1):
            self.shortcut = nn.Sequential(nn.AvgPool2d(stride), nn.Conv2d(inputs, outputs, 1))

    def forward(self, maps: Tensor) -> Tensor:
        return self.body(maps) + self.shortcut(maps)


def semantic_module(task: str, channels: int, full_size: bool) -> nn.Sequential:
    """Ends at the table's 8×5×10. At a quarter of the size, the beams' residual block keeps a stride of 1."""
    pool = nn.AvgPool2d(3, 2, 1)
    if task != BEAM:
        return nn.Sequential(convolution(channels, 16, 2), pool, PooledResidual(16, 8, 4))
    stem = convolution(channels, 32, 4), convolution(32, 16, 2)
    return nn.Sequential(*stem, pool, PooledResidual(16, 8, 4 if full_size else 1), PooledResidual(8, 8, 1))


class TaskNetwork(nn.Module):
    """The auxiliary, semantic and prediction modules of one task. A module with no feature is left out."""

    centre: Tensor

    def __init__(
        self,
        task: str,
        features: Sequence[str],
        channels: int,
        beams: int,
        outputs: int,
        centre: Tensor,
        full_size: bool = False,
    ) -> None:
        """`channels` counts the masks of all cameras.

        A missing coordinate is taken as the `centre`'s. One that training never had, NaN there, is ignored.
        """
        super().__init__()
        self.register_buffer("centre", centre)
        self.location = nn.BatchNorm1d(3) if LOCATION in features else None
        self.past_beams = beams if PAST_BEAM in features else 0
        given = (3 if LOCATION in features else 0) + self.past_beams
        self.auxiliary = nn.Sequential(dense(given, 256), dense(256, AUXILIARY_WIDTH)) if given else None
        self.semantic = semantic_module(task, channels, full_size) if channels else None
        self.stride = FULL_SIZE[0] // SIZE[0] if full_size and task != BEAM else 1
        width = (AUXILIARY_WIDTH if given else 0) + (SEMANTIC_WIDTH if channels else 0)
        hidden = 512 if task == BEAM else 64
        self.prediction = nn.Sequential(dense(width, hidden), nn.Dropout(DROPOUT), nn.Linear(hidden, outputs))

    def narrowed(self, outputs: slice) -> "TaskNetwork":
        """A copy with only these outputs."""
        copy = deepcopy(self)
        for parameter in copy.prediction[-1].parameters():
            parameter.data, parameter.grad = parameter.data[outputs].clone(), None
        return copy

    def forward(self, pictures: Tensor, frame: Tensor, position: Tensor, past_beam: Tensor) -> Tensor:
        """`pictures` is (frames, channels, height, width). Each is encoded once for all its users."""
        given, parts = [], []
        if self.location is not None:
            offset = position - self.centre
            given.append(self.location(torch.where(offset.isnan(), 0.0, offset)))
        if self.past_beams:
            given.append(functional.one_hot(past_beam.clamp(-1) + 1, self.past_beams + 1)[:, 1:].float())
        if self.auxiliary is not None:
            parts.append(self.auxiliary(torch.cat(given, 1)))
        if self.semantic is not None:
            stride = self.stride
            if stride > 1:
                pictures = pictures[..., stride // 2 :: stride, stride // 2 :: stride]
            parts.append(self.semantic(pictures).flatten(1).index_select(0, frame))
        return self.prediction(torch.cat(parts, 1))


class PaperNetwork(nn.Module):
    """Both tasks at one instant. They share the masks that the cameras send, and no weight."""

    def __init__(self, networks: Sequence[TaskNetwork], planes: Sequence[Sequence[int]]) -> None:
        """The beams' network, then those for blockage by rising slots, and the masks that each reads."""
        super().__init__()
        self.networks, self.planes = nn.ModuleList(networks), [list(each) for each in planes]

    def forward(self, masks: Tensor, position: Tensor, past_beam: Tensor) -> tuple[Tensor, Tensor]:
        """`masks` is (cameras, classes, height, width)."""
        frame = torch.zeros_like(past_beam)
        beams, *blockage = (
            network(masks[:, planes].flatten(0, 1)[None].float(), frame, position, past_beam)
            for network, planes in zip(self.networks, self.planes, strict=True)
        )
        return beams, torch.cat(blockage, 1) if blockage else 0 * beams[:, :1]
