"""Training through the user's own link. `semcom.torch` is not imported, so this needs no GNU Radio."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from semcom.errors import require
from semcom.modem.waveform import Waveform

#: From real symbols (N, 2n) to what is received of them, with a gradient. It may keep `noise_variance` and
#: `erased` for each complex symbol of its last call.
Air = Callable[[Tensor], Tensor]

MAX_LOST_STEPS = 20  # in a row


def waveform_of(air: Air | None) -> Waveform | None:
    """What an `AirChannel` sends, or None for any other layer."""
    waveform = getattr(getattr(air, "air", None), "waveform", None)
    return waveform if isinstance(waveform, Waveform) else None


@dataclass(frozen=True)
class Arrival:
    """What became of N items, at the scale at which they were given."""

    symbols: Tensor  # (N, 2n)
    variance: Tensor  # (N, 1), per complex symbol
    symbol_variance: Tensor  # (N, 2n): of the symbol that carried each value
    arrived: Tensor  # (N,), false for an item with an erased symbol


class Carrier:
    """Sends each step's batch through `air`, and ends a training in which nothing arrives."""

    def __init__(self, air: Air) -> None:
        require(callable(air), f"the channel is a {type(air).__name__}: give a `semcom.torch.AirChannel`")
        self._air = air
        self._lost_steps = 0

    def describe(self) -> str:
        """For a model's card."""
        is_module = isinstance(self._air, torch.nn.Module)
        return (
            " ".join(repr(self._air).split()) if is_module else getattr(self._air, "__name__", "a callable")
        )

    def send(self, symbols: Tensor) -> Arrival:
        """`symbols` (N, 2n) go at a mean power of 1, in the gradient too, so that shouting gains nothing."""
        rms = (2 * symbols.square().mean() + 1e-30).sqrt()
        unit = symbols / rms
        received = self._air(unit.clone())
        require(
            isinstance(received, Tensor) and received.shape == unit.shape,
            f"the channel must give one tensor in the shape that it is given, {tuple(unit.shape)}",
        )
        erased = self._for_each_symbol("erased", unit)
        arrived = torch.ones_like(unit[:, 0], dtype=torch.bool) if erased is None else ~erased.any(1)
        self._lost_steps = 0 if arrived.any() else self._lost_steps + 1
        require(
            self._lost_steps < MAX_LOST_STEPS,
            f"nothing arrived in {MAX_LOST_STEPS} steps: check the link, or raise its SNR",
        )
        variances = self._for_each_symbol("noise_variance", unit)
        if variances is None:
            variances = (2 * (received - unit).detach().square().mean()).expand(len(unit), 1)
        variance = torch.where(arrived, variances.mean(1), 1.0)[:, None]
        each = variances.repeat_interleave(unit.shape[1] // variances.shape[1], 1)
        each = torch.where(arrived[:, None], each, 1.0)
        return Arrival(received * rms, variance * rms.square(), each * rms.square(), arrived)

    def _for_each_symbol(self, name: str, sent: Tensor) -> Tensor | None:
        """(N, n), if the channel keeps such a thing."""
        values = getattr(self._air, name, None)
        if isinstance(values, Tensor) and 2 * values.numel() == sent.numel():
            return values.reshape(len(sent), -1)
        return None
