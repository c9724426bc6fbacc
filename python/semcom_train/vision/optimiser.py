"""Muon for the convolutions of a small network: Nesterov momentum, orthogonalised before each step.

It follows "Muon: An optimizer for hidden layers in neural networks".
"""

import torch
from torch import Tensor, nn

MOMENTUM = 0.9
QUINTIC = (3.4445, -4.7750, 2.0315)  # Muon's Newton-Schulz coefficients
ITERATIONS = 5


class Muon(torch.optim.Optimizer):
    """torch's own Muon takes no convolutions and works in bfloat16, which most CPUs emulate."""

    def __init__(self, weights: list[nn.Parameter], lr: float, weight_decay: float) -> None:
        super().__init__(weights, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for weight in group["params"]:
            momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
            momentum.mul_(MOMENTUM).add_(weight.grad)
            update = orthogonalise(weight.grad.add(momentum, alpha=MOMENTUM).flatten(1))
            weight.mul_(1 - group["lr"] * group["weight_decay"])
            weight.sub_(update.view(weight.shape), alpha=group["lr"])


def orthogonalise(matrix: Tensor) -> Tensor:
    """Brings all singular values near 1, by Newton-Schulz steps X ← a X + (b G + c G²) X, G = X Xᵀ."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalise(matrix.T).T
    linear, cubic, quintic = QUINTIC
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(ITERATIONS):
        gram = matrix @ matrix.T
        polynomial = torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic)
        matrix = torch.addmm(matrix, polynomial, matrix, beta=linear)
    return matrix
