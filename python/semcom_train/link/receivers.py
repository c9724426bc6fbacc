"""The neural receivers that model folders hold: from symbols (N, 2n) to logits (N, messages)."""

import torch
from torch import Tensor, nn

from semcom_train.link.ideal import squared_distances

DENSE_WIDTH = 256
SHARPNESS_WIDTH = 16
CORRECTION_WIDTH = 64
SMALLEST_VARIANCE = 1e-5  # below it, rounding in float32 would show in the logits


class DenseReceiver(nn.Module):
    """The paper's feed-forward network, whose choice of message rests on the symbols alone.

    The noise variance only scales a row's logits by one positive factor, so that its confidence is calibrated.
    """

    architecture = "dense"

    def __init__(self, points: Tensor) -> None:
        """Each hidden unit starts with its kink on a point, so that crowded regions get many."""
        super().__init__()
        messages, width = points.shape
        self.hidden = nn.Linear(width, DENSE_WIDTH)
        self.output = nn.Linear(DENSE_WIDTH, messages)
        self.sharpness = nn.Sequential(nn.Linear(2, SHARPNESS_WIDTH), nn.Tanh(), nn.Linear(SHARPNESS_WIDTH, 1))
        with torch.no_grad():
            directions = nn.functional.normalize(torch.randn(DENSE_WIDTH, width), dim=1)
            anchors = points[torch.linspace(0, messages - 1, DENSE_WIDTH).round().long()]
            self.hidden.weight.copy_(directions)
            self.hidden.bias.copy_(-(directions * anchors).sum(1))
            for parameter in [*self.output.parameters(), *self.sharpness[-1].parameters()]:
                parameter.zero_()

    def scores(self, symbols: Tensor) -> Tensor:
        """The paper's logits."""
        logits: Tensor = self.output(self.hidden(symbols).relu())
        return logits

    def forward(self, symbols: Tensor, noise_variance: Tensor) -> Tensor:
        powers = torch.cat([noise_variance, symbols.square().mean(1, keepdim=True)], 1)
        log_sharpness: Tensor = self.sharpness(powers.clamp_min(SMALLEST_VARIANCE).log() / 2 + 1)
        return self.scores(symbols) * log_sharpness.exp()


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
