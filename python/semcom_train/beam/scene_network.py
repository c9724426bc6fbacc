"""The `scene` method's network: it weighs the proposed paths, and reads the forecast clearances."""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from semcom.beam.codebook import Codebook
from semcom.site.site import Site

DIRECTIONS = 4096


def layers(*widths: int) -> nn.Sequential:
    parts: list[nn.Module] = []
    for inputs, outputs in pairwise(widths):
        parts += [nn.SiLU(), nn.Linear(inputs, outputs)]
    return nn.Sequential(*parts)


class SceneNetwork(nn.Module):
    """The best beam is that of one of the paths. Which one, and how its direction errs, is what is learnt."""

    centres: Tensor
    halves: Tensor

    def __init__(
        self, widths: dict[str, int], site: Site, codebook: Codebook | None, width: int = 64
    ) -> None:
        super().__init__()
        #: Directions this far apart in sine look the same to the array.
        self.period = 1 / site.array.spacing
        centres, halves = cells(site, codebook)
        self.register_buffer("centres", torch.tensor(centres, dtype=torch.float32))
        self.register_buffer("halves", torch.tensor(halves, dtype=torch.float32))
        self.user = nn.Sequential(nn.Linear(widths["user"], width), *layers(width, width))
        self.path, self.path_more = nn.Linear(widths["paths"] + 1, width), layers(width, width)
        self.rivals, self.verdict = nn.Linear(2 * width, width), layers(width, width, 3)
        self.elsewhere = layers(width, 1 + len(centres))
        self.horizon, self.horizon_user = nn.Linear(widths["horizons"], width // 2), layers(width, width // 2)
        self.blocked = layers(width // 2, width // 2, 1)

    def beams(self, user: Tensor, paths: Tensor, sines: Tensor, spreads: Tensor, asked: Tensor) -> Tensor:
        """The log probability of the beams `asked`, which is (users, any) or (1, any)."""
        off_centre = (
            self._apart(sines[..., None] - self.centres).abs().amin(-1, keepdim=True) / self.halves.mean()
        ).clamp(max=2)
        absent = 30 * (paths[..., -1] - 1)
        context = self.user(user)
        each = self.path(torch.cat([paths, off_centre], -1)) + context[:, None]
        each = each + self.path_more(each)
        context = context + self.rivals(torch.cat([(each + absent[..., None]).amax(1), each[:, 0]], -1))
        weight, shift, widening = self.verdict(each + context[:, None]).unbind(-1)
        elsewhere = self.elsewhere(context)
        shares = torch.cat([elsewhere[:, :1] - 3, 3 * weight + absent], 1).softmax(1)
        scale = (0.5 * spreads * torch.exp(3 * torch.tanh(widening / 3)))[..., None]
        apart = self._apart((sines + shift * spreads)[..., None] - self.centres[asked][:, None]).abs()
        half = self.halves[asked][:, None]
        within = torch.sigmoid((half - apart) / scale) - torch.sigmoid((-half - apart) / scale)
        rest = elsewhere[:, 1:].softmax(1).gather(1, asked.expand(user.shape[0], -1))
        # A runtime's approximate sigmoid is not monotonic, so `within` can fall just below 0.
        return torch.log((shares[:, 1:, None] * within.clamp(min=0)).sum(1) + shares[:, :1] * rest + 1e-9)

    def blockage(self, user: Tensor, horizons: Tensor) -> Tensor:
        return 2 * self.blocked(self.horizon(horizons) + self.horizon_user(self.user(user))[:, None])[..., 0]

    def forward(
        self, user: Tensor, paths: Tensor, sines: Tensor, spreads: Tensor, horizons: Tensor
    ) -> tuple[Tensor, Tensor]:
        return self.beams(user, paths, sines, spreads, torch.arange(len(self.centres))[None]), self.blockage(
            user, horizons
        )

    def _apart(self, sines: Tensor) -> Tensor:
        return sines - self.period * torch.round(sines / self.period)


def cells(site: Site, codebook: Codebook | None) -> tuple[np.ndarray, np.ndarray]:
    """The middle and half width, in sine, of the directions about its peak that each beam serves best."""
    period = 1 / site.array.spacing
    sines = (np.arange(DIRECTIONS) + 0.5) * period / DIRECTIONS - period / 2
    if site.beam_deg or codebook is None:
        apart = sines[:, None] - np.sin(np.radians(np.array(site.beam_deg, np.float64)))
        gains = np.nan_to_num(-np.abs(apart - period * np.round(apart / period)), nan=-period)
    else:
        gains = codebook.gains(site.array, sines)
    peaks, winners = gains.argmax(0), gains.argmax(1)
    reach = np.arange(1, DIRECTIONS // 2)
    below, above = (
        np.cumprod(
            winners[(peaks[:, None] + way * reach) % DIRECTIONS] == np.arange(len(peaks))[:, None], 1
        ).sum(1)
        for way in (-1, 1)
    )
    step = period / DIRECTIONS
    return sines[peaks] + step * (above - below) / 2, step * (above + below + 1) / 2
