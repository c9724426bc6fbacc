"""Adam in the eigenbasis of each weight's gradients.

It follows "SOAP: Improving and Stabilizing Shampoo using Adam".
"""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor, nn

MOMENTUM, DECAY = 0.9, 0.98
COVARIANCE_STEPS, COVARIANCE_DECAY = 3, 0.95  # a covariance takes every third gradient, to save time
BASIS_STEPS = 24  # between renewals of the bases


class Soap(torch.optim.Optimizer):
    """A weight has one basis for each of its axes, where a kernel's taps count as one axis."""

    def __init__(self, weights: Iterable[nn.Parameter], lr: float) -> None:
        super().__init__(weights, {"lr": lr})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for weight in group["params"]:
            gradient = weight.grad.flatten(2) if weight.ndim == 4 else weight.grad
            update = _update(self.state[weight], gradient.squeeze().contiguous())
            weight.sub_(update.view(weight.shape), alpha=group["lr"])


def _update(state: dict[str, Tensor], gradient: Tensor) -> Tensor:
    """Both of Adam's moments are kept in the bases."""
    if not state:
        state.update(step=torch.zeros(()), mean=torch.zeros_like(gradient), square=torch.zeros_like(gradient))
        for axis, side in enumerate(gradient.shape):
            state[f"covariance{axis}"] = gradient.new_zeros(side, side)
            state[f"basis{axis}"] = torch.eye(side).to(gradient)
    step, bases = int(state["step"].add_(1)), _bases(state)
    turned = _turned(gradient, bases)
    state["mean"].lerp_(turned, 1 - MOMENTUM)
    state["square"].lerp_(turned.square_(), 1 - DECAY)
    spread = (state["square"] / (1 - DECAY**step)).sqrt_().add_(1e-8)
    direction = (state["mean"] / spread).div_(1 - MOMENTUM**step).clamp_(-3, 3)
    if step % COVARIANCE_STEPS == 1:
        for axis, side in enumerate(gradient.shape):
            rows = gradient.movedim(axis, 0).reshape(side, -1)
            state[f"covariance{axis}"].addmm_(rows, rows.T, beta=COVARIANCE_DECAY)
    if step % BASIS_STEPS == 1:
        _renew(state)
    return _turned(direction, [basis.T for basis in bases])


def _renew(state: dict[str, Tensor]) -> None:
    """One step of orthogonal iteration, with the second moments kept in the order of the eigenvalues."""
    mean = _turned(state["mean"], [basis.T for basis in _bases(state)])
    for axis, basis in enumerate(_bases(state)):
        covariance = state[f"covariance{axis}"]
        moved = covariance @ basis / (covariance.trace() + 1e-30) + 1e-8 * basis
        order = (basis * moved).sum(0).argsort(descending=True)
        state["square"] = state["square"].index_select(axis, order)
        state[f"basis{axis}"] = torch.linalg.qr(moved[:, order]).Q.contiguous()
    state["mean"] = _turned(mean, _bases(state))


def _bases(state: dict[str, Tensor]) -> list[Tensor]:
    return [state[f"basis{axis}"] for axis in range(state["mean"].ndim)]


def _turned(values: Tensor, bases: Sequence[Tensor]) -> Tensor:
    """Each axis in turn is contracted with its basis, and comes last."""
    shape = values.shape
    for basis in bases:
        values = values.reshape(len(basis), -1).T @ basis
    return values.reshape(shape)
