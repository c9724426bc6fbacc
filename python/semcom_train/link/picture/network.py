"""A small, fully convolutional pair that sends a picture in one complex symbol for every 12 values.

Each half has a linear path from end to end, so that it starts as a linear code and learns what to add.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

STRIDE = 16
CHANNELS = 128  # real values for each 16 × 16 × 3. The last channel tells the decoder the scale of the rest
WIDTHS = (48, 96, 192)  # at a quarter, an eighth and a sixteenth of the picture's sides
_CONDITION = 32
_TOLERANCE = 2.0  # the logarithm of how much noisier than the mean a symbol may be before it is scaled down
_SCALE_SLOPE = 1.5  # of the last channel, against the logarithm of the scale


class Mix(nn.Module):
    """A residual step: each channel is filtered in space, and the channels then pass a gated linear unit."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.spatial = nn.Conv2d(width, width, 3, padding=1, groups=width, bias=False)
        self.expand = nn.Conv2d(width, 2 * width, 1)
        self.project = nn.Conv2d(width, width, 1, bias=False)
        self.modulate = nn.Linear(_CONDITION, width)
        nn.init.zeros_(self.project.weight)

    def forward(self, x: Tensor, condition: Tensor) -> Tensor:
        value, gate = self.expand(self.spatial(x)).chunk(2, 1)
        return x + self.project(value * torch.sigmoid(gate + self.modulate(condition)[:, :, None, None]))


class Gain(nn.Module):
    """Scales each value by the energy around it, as a compander or as a Wiener filter."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.spatial = nn.Conv2d(width, width, 3, padding=1, groups=width, bias=False)
        self.across = nn.Conv2d(width, width, 1)
        self.modulate = nn.Linear(_CONDITION, width)
        nn.init.constant_(self.spatial.weight, 1 / 9)
        for weight in (*self.across.parameters(), *self.modulate.parameters()):
            nn.init.zeros_(weight)

    def forward(self, x: Tensor, condition: Tensor, log_noise: Tensor | None = None) -> Tensor:
        """With `log_noise`, the gain is s / (s + noise), where it estimates log s. Without, it is 0 to 2."""
        energy = self.across(self.spatial(torch.log1p(4 * x * x)))
        odds = energy + self.modulate(condition)[:, :, None, None]
        return 2 * x * torch.sigmoid(odds) if log_noise is None else x * torch.sigmoid(odds - log_noise)


class Stage(nn.ModuleList):
    def forward(self, x: Tensor, condition: Tensor) -> Tensor:
        for step in self:
            x = step(x, condition)
        return x


class Encoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        fine, middle, coarse = WIDTHS
        self.condition = _condition()
        self.analysis = nn.ModuleList(
            [
                nn.Conv2d(3, fine, 8, 4, 2, bias=False),
                nn.Conv2d(fine, middle, 2, 2, bias=False),
                nn.Conv2d(middle, coarse, 2, 2, bias=False),
            ]
        )
        self.stages = nn.ModuleList(
            [
                Stage([Mix(fine)]),
                Stage([Mix(middle), Gain(middle), Mix(middle)]),
                Stage([Mix(coarse), Mix(coarse)]),
            ]
        )
        self.out, self.compand = nn.Conv2d(coarse, CHANNELS - 1, 1), Gain(CHANNELS - 1)

    def forward(self, pictures: Tensor, snr_db: Tensor) -> Tensor:
        """(N, 3, H, W) from 0 to 1 and (N, 1), to (N, 128, H/16, W/16). Each has symbols of power 1."""
        x = 4 * (pictures - 0.45)
        detail = _mean((x[:, :, 1:, 1:] - x[:, :, :-1, :-1]).square())
        state = torch.cat([snr_db.clamp(-8, 22) / 10 - 0.7, torch.log(detail + 1e-3) / 2 + 1], 1)
        condition = self.condition(state)
        for analyse, stage in zip(self.analysis, self.stages, strict=True):
            x = stage(analyse(x), condition)
        x = self.compand(self.out(x), condition).float()
        scale = (2 * _mean(x.square()) + 1e-4).sqrt()[:, :, None, None]
        told = _SCALE_SLOPE * scale.log().clamp(-3, 3)
        rest = (
            (CHANNELS - 2 * told.square()) / (2 * x.square().sum(1, keepdim=True).mean((2, 3), True) + 1e-9)
        ).sqrt()
        return torch.cat([x * rest, told.expand_as(x[:, :1])], 1)


class Decoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        fine, middle, coarse = WIDTHS
        self.condition = _condition()
        self.filter, self.into = Gain(CHANNELS - 1), nn.Conv2d(CHANNELS - 1, coarse, 1)
        self.stages = nn.ModuleList(
            [
                Stage([Mix(coarse), Gain(coarse), Mix(coarse), Mix(coarse)]),
                Stage([Mix(middle), Gain(middle), Mix(middle), Mix(middle)]),
                Stage([Mix(fine)]),
            ]
        )
        self.synthesis = nn.ModuleList(
            [
                nn.ConvTranspose2d(coarse, middle, 2, 2, bias=False),
                nn.ConvTranspose2d(middle, fine, 2, 2, bias=False),
                nn.Conv2d(fine, 3 * 4 * 4, 3, padding=1),
            ]
        )

    def forward(self, symbols: Tensor, symbol_variance: Tensor) -> Tensor:
        """Both are (N, 128, H/16, W/16). Gives (N, 3, H, W)."""
        variance = symbol_variance.clamp(3e-3, 1e6)
        weight = 1 / variance[:, -1:]
        told = _mean(weight * symbols[:, -1:]) / (_mean(weight) + 1e-3)
        log_scale = (told / _SCALE_SLOPE).clamp(-3, 3)
        rest = (1 - 2 * (_SCALE_SLOPE * log_scale).square() / CHANNELS).sqrt()
        log_scale = log_scale - rest.log()

        trust = 1 / (1 + variance[:, :-1])
        mean_trust = _mean(trust).clamp(1e-3, 0.999)
        log_mean_noise = torch.log(1 / mean_trust - 1)
        condition = self.condition(torch.cat([log_mean_noise / 2.3 + 0.7, log_scale], 1))

        # A symbol that is much noisier than the others must not pass for energy.
        relative = variance[:, :-1].log() - log_mean_noise[:, :, None, None]
        tamed = torch.sigmoid(_TOLERANCE - relative) * (1 + math.exp(-_TOLERANCE))
        x = symbols[:, :-1] * tamed * log_scale.exp()[:, :, None, None]
        log_noise = relative.clamp(max=_TOLERANCE) + (log_mean_noise + 2 * log_scale)[:, :, None, None]
        x = self.into(self.filter(x, condition, log_noise))
        for stage, synthesise in zip(self.stages, self.synthesis, strict=True):
            x = synthesise(stage(x, condition))
        return functional.pixel_shuffle(x, 4).float() / 4 + 0.45


@torch.no_grad()
def start_as_linear_code(encoder: Encoder, decoder: Decoder, pictures: Tensor) -> None:
    """Sets the linear path to principal components, each scaled by its variance to the power of -1/4.

    That is the best linear code in white noise. The components are found stage by stage, from `pictures`.
    """
    x, earlier = 4 * (pictures - 0.45), pictures.new_ones(3)
    for stage, (side, width) in enumerate(zip((4, 2, 2), WIDTHS, strict=True)):
        patches = functional.pixel_unshuffle(x, side).transpose(0, 1).flatten(1)
        variances, axes = torch.linalg.eigh(patches @ patches.T / patches.shape[1])
        variances, axes = (
            variances.flip(0)[:width] + 1e-3,
            axes.flip(1).T[:width].unflatten(1, (-1, side, side)),
        )
        gains = variances**-0.25 / variances.sqrt().mean().sqrt()
        change = (gains[:, None] / earlier)[:, :, None, None]
        analysis = encoder.analysis[stage].get_parameter("weight")
        synthesis = decoder.synthesis[-1 - stage].get_parameter("weight")
        if stage == 0:
            analysis.copy_(functional.pad(axes * change, (2, 2, 2, 2)))
            synthesis.copy_(functional.pad((axes / change).flatten(1).T[:, :, None, None], (1, 1, 1, 1)))
        else:
            analysis.copy_(axes * change)
            synthesis.copy_(axes / change)
        x, earlier = functional.conv2d(x, axes, stride=side), gains
    nn.init.dirac_(encoder.out.weight)
    nn.init.dirac_(decoder.into.weight)
    for layer in (encoder.out, decoder.into, decoder.synthesis[-1]):
        layer.get_parameter("bias").zero_()
    decoder.filter.across.get_parameter("bias").copy_(
        torch.log(2 * variances * gains.square())[: CHANNELS - 1]
    )


def _condition() -> nn.Module:
    return nn.Sequential(nn.Linear(2, _CONDITION), nn.SiLU(), nn.Linear(_CONDITION, _CONDITION), nn.SiLU())


def _mean(values: Tensor) -> Tensor:
    """(N, 1), over each picture."""
    return values.mean((1, 2, 3))[:, None]
