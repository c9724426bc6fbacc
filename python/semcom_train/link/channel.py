"""The channel that training sees: the link budget's, with rare deep fades drawn often and weighted down."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from semcom.link.budget import LinkBudget
from semcom.link.channel.fading import STEADY, Fading
from semcom.link.model import LinkConfig

TILTED_SHARE = 0.75  # of draws come from the harsher channel; the rest keep every weight under 4
FADE_SIGMAS = 1.2  # how much deeper its shadowing is
EXTRA_NOISE_ENERGY = 3.0  # and how much stronger its noise, in variances of one real dimension
FADES = 1 << 18  # draws of the fading, from which each batch picks


@dataclass(frozen=True)
class Batch:
    """N messages and what the channel does to each. A mean over the true channel is a mean with `weight`."""

    message: Tensor  # (N,)
    link_snr_db: Tensor  # (N,)
    variance: Tensor  # (N, 1), of noise and distortion per complex symbol
    noise: Tensor  # (N, 2n)
    weight: Tensor  # (N,)


class TrainingChannel:
    """Importance sampling: errors at a BLER of 0.001 would otherwise show once in a batch."""

    def __init__(
        self,
        budget: LinkBudget,
        config: LinkConfig,
        device: torch.device,
        harshness: float = 1.0,
        fading: Fading = STEADY,
    ) -> None:
        self.budget = budget
        self.symbols = config.symbols
        self.harshness = harshness
        self.mean_snr_db = torch.tensor(
            budget.mean_snr_db(config.link_distances_m), dtype=torch.float32, device=device
        )
        self.fades_db: Tensor | None = None
        if fading.fades:
            gains = fading.gains(np.random.default_rng(int(torch.randint(1 << 62, ()))), FADES)
            self.fades_db = torch.tensor(fading.power_db(gains), dtype=torch.float32, device=device)

    @property
    def spread_db(self) -> float:
        """The standard deviation of a message's link SNR."""
        return math.hypot(
            self.budget.shadowing_db, 0 if self.fades_db is None else float(self.fades_db.std())
        )

    def variance(self, link_snr_db: Tensor) -> Tensor:
        return self.budget.noise_variance(link_snr_db)  # type: ignore[arg-type, return-value]

    def draw(self, size: int) -> Batch:
        """Each message as often as the next, give or take one."""
        device, messages, width = self.mean_snr_db.device, len(self.mean_snr_db), 2 * self.symbols
        message = torch.randperm(messages, device=device)[torch.arange(size, device=device) % messages]
        tilted = (torch.rand(size, device=device) < TILTED_SHARE).float()
        shift = self.harshness * FADE_SIGMAS if self.budget.shadowing_db else 0.0
        boost = 1 + self.harshness * EXTRA_NOISE_ENERGY / width
        fade = torch.randn(size, device=device) - shift * tilted
        unit = torch.randn(size, width, device=device) * (1 + (boost**0.5 - 1) * tilted)[:, None]
        log_ratio = -shift * fade - shift**2 / 2  # of the harsher channel's density to the true one's
        log_ratio += unit.square().sum(1) * (1 - 1 / boost) / 2 - self.symbols * math.log(boost)
        weight = 1 / (1 - TILTED_SHARE + TILTED_SHARE * log_ratio.exp())
        link_snr_db = self.mean_snr_db[message] + self.budget.shadowing_db * fade
        if self.fades_db is not None:
            link_snr_db += self.fades_db[torch.randint(FADES, (size,), device=device)]
        variance = self.variance(link_snr_db)[:, None]
        return Batch(message, link_snr_db, variance, unit * (variance / 2).sqrt(), weight)
