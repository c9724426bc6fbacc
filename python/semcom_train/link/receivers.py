"""The neural receivers that model folders hold: from symbols (N, 2n) to logits (N, messages)."""

import torch
from torch import Tensor, nn

from semcom_train.link.ideal import squared_distances

CORRECTION_WIDTH = 64
SMALLEST_VARIANCE = 1e-5  # below it, rounding in float32 would show in the logits


class DenseReceiver(nn.Module):
    """The paper's: a feed-forward network that is told nothing of the SNR."""

    architecture = "dense"

    def __init__(self, points: Tensor) -> None:
        """Each hidden unit starts with its kink on a point, so that crowded regions get many."""
        super().__init__()
        messages, width = points.shape
        units = 64 * max(width, 4)
        self.hidden = nn.Linear(width, units)
        self.output = nn.Linear(units, messages)
        with torch.no_grad():
            directions = nn.functional.normalize(torch.randn(units, width), dim=1)
            anchors = points[torch.linspace(0, messages - 1, units).round().long()]
            self.hidden.weight.copy_(directions)
            self.hidden.bias.copy_(-(directions * anchors).sum(1))
            self.output.weight.zero_()
            self.output.bias.zero_()

    def forward(self, symbols: Tensor) -> Tensor:
        logits: Tensor = self.output(self.hidden(symbols).relu())
        return logits


class MatchedReceiver(nn.Module):
    """A small network that corrects the symbols, then a Gaussian likelihood around points that can move.

    It starts as the exact posterior of `points`. Training on a radio's symbols teaches it that radio's flaws.
    """

    architecture = "matched"

    def __init__(self, points: Tensor) -> None:
        super().__init__()
        width = points.shape[1]
        self.hidden = nn.Linear(width, CORRECTION_WIDTH)
        self.correction = nn.Linear(CORRECTION_WIDTH, width)
        self.points = nn.Parameter(points.clone())
        self.log_sharpness = nn.Parameter(torch.zeros(()))
        nn.init.zeros_(self.correction.weight)
        nn.init.zeros_(self.correction.bias)

    def forward(self, symbols: Tensor, noise_variance: Tensor) -> Tensor:
        corrected = symbols + self.correction(self.hidden(symbols).relu())
        snr = self.log_sharpness.exp() / noise_variance.clamp_min(SMALLEST_VARIANCE)
        return -snr * squared_distances(corrected, self.points)
