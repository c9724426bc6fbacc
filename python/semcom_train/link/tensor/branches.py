"""A Python `if` on the data, as a graph for one item that computes both ways and chooses between them."""

import torch
from torch import Tensor, nn

from semcom.errors import InputError, require
from semcom_train.link.tensor.reads import Reads

MAX_PATHS = 16


class BranchError(InputError):
    """A network's result depends on a Python `if` or loop on its data."""


class Alone(nn.Module):
    """Gives a network each item by itself, so that each takes its own branches."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, *inputs: Tensor) -> Tensor:
        return torch.cat(
            [self.network(*row) for row in zip(*(each.split(1) for each in inputs), strict=True)]
        )


class EveryPath(nn.Module):
    """Runs a network on one item along each path through its tests. A path that raises is never chosen."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network
        self._paths = 0

    def forward(self, *inputs: Tensor) -> Tensor | None:
        self._paths = 0
        return self._after([], inputs)

    def _after(self, answers: list[bool], inputs: tuple[Tensor, ...]) -> Tensor | None:
        """The result, given these answers to the first tests."""
        self._paths += 1
        require(self._paths <= MAX_PATHS, f"it has more than {MAX_PATHS} paths")
        copies = [each.clone() for each in inputs]
        with Reads(copies, answers=answers) as reads:
            try:
                result = self.network(*copies)
            except (InputError, SystemExit):
                result = None
        for depth in reversed(range(len(answers), len(reads.answers))):
            answer = reads.answers[depth]
            other = self._after([*reads.answers[:depth], not answer], inputs)
            if result is None or other is None:
                result = other if result is None else result
            else:
                test = reads.conditions[depth].reshape(()).bool()
                result = torch.where(test, result, other) if answer else torch.where(test, other, result)
        return result
