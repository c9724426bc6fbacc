"""Penalties on the symbols, which training adds to its loss."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from semcom.errors import require

#: From complex symbols (N, n) at a mean power of 1 to a tensor, whose mean is added to the loss.
Penalty = Callable[[Tensor], Tensor]


@dataclass(frozen=True)
class PeakLimit:
    """A penalty on symbols more than `limit_db` over the mean power: `weight · max(|x|² / limit - 1, 0)²`.

    It bounds the symbols. Pulse shaping adds to the peaks of the waveform.

    Args:
        limit_db: The greatest power of a symbol, over the mean. 0 asks for a constant modulus.
        weight: Raise it if symbols still pass the limit.

    >>> import torch
    >>> from semcom_train.link.custom import PeakLimit
    >>> PeakLimit(0, weight=1)(torch.tensor([[0.5, 2j]]))
    tensor([[0., 9.]])
    """

    limit_db: float
    weight: float = 100.0

    def __post_init__(self) -> None:
        require(0 <= self.limit_db <= 30, "the peak limit must lie between 0 and 30 dB over the mean power")
        require(self.weight > 0, "the peak limit's weight must be above 0")

    def __call__(self, symbols: Tensor) -> Tensor:
        power = symbols.real.square() + symbols.imag.square()
        return self.weight * (power / 10 ** (self.limit_db / 10) - 1).relu().square()


def cost(penalty: Penalty, symbols: Tensor) -> Tensor:
    """The penalty's mean on real `symbols` (N, 2n) of any power."""
    require(
        callable(penalty), f"the penalty is a {type(penalty).__name__}: give a function, or a `PeakLimit`"
    )
    unit = symbols / (2 * symbols.square().mean() + 1e-30).sqrt()
    value = penalty(torch.complex(unit[:, 0::2], unit[:, 1::2]))
    require(
        isinstance(value, Tensor) and value.is_floating_point(),
        "the penalty must give a real tensor: compute it with torch, from `symbols.abs()` for one",
    )
    return value.mean()


def describe(penalty: Penalty) -> str:
    """For a model's card."""
    return repr(penalty) if isinstance(penalty, PeakLimit) else getattr(penalty, "__name__", "a callable")
