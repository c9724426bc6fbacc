"""Gradient descent through encoder, channel and receiver."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn
from tqdm import trange

from semcom_train.link import penalties
from semcom_train.link.air import Air, Carrier
from semcom_train.link.channel import Batch, TrainingChannel
from semcom_train.link.ideal import Receiver
from semcom_train.link.losses import Loss

BATCH = 512
BETA2 = 0.99
WARM_UP_STEPS = 50
NEAR_SHARE = 0.08
PEAK_AMPLITUDE = 3.0  # stronger symbols are penalised: they would force a transmitter to back off
PEAK_PENALTY = 0.01

Rates = Iterable[tuple[Iterable[Tensor], float]]


def adam(
    rates: Rates, steps: int, beta2: float = BETA2
) -> tuple[torch.optim.Optimizer, torch.optim.lr_scheduler.LRScheduler]:
    """Adam on each group of parameters, from its learning rate down to zero."""
    groups = [{"params": list(parameters), "lr": rate} for parameters, rate in rates]
    optimiser = torch.optim.Adam(groups, betas=(0.9, beta2), fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / WARM_UP_STEPS, 1) * (1 - step / max(steps, 1))
    )
    return optimiser, schedule


class Additions:
    """What a user adds to a training: a link of their own, before the simulated noise, and a penalty."""

    def __init__(self, channel: Air | None = None, penalty: penalties.Penalty | None = None) -> None:
        self.carrier = None if channel is None else Carrier(channel)
        self.penalty = penalty

    def describe(self) -> dict[str, str]:
        """For a model's card."""
        described = {}
        if self.carrier is not None:
            described["channel"] = self.carrier.describe()
        if self.penalty is not None:
            described["penalty"] = penalties.describe(self.penalty)
        return described


@dataclass(frozen=True)
class Trainer:
    encoder: nn.Module
    channel: TrainingChannel
    additions: Additions
    near_weight: float = 1.0
    impair: Callable[[Tensor], Tensor] = torch.clone  # what symbols meet before the noise

    def points(self) -> Tensor:
        """Every message's symbols, at mean power 1 per complex symbol."""
        snr_db = self.channel.mean_snr_db
        points = self.encoder(torch.arange(len(snr_db), device=snr_db.device))
        return points / (2 * points.square().mean()).sqrt()

    def fit(
        self, title: str, receiver: Receiver, loss: Loss, steps: int, rates: Rates, beta2: float = BETA2
    ) -> None:
        optimiser, schedule = adam(rates, steps, beta2)
        importance = torch.ones_like(self.channel.mean_snr_db)
        importance[: round(NEAR_SHARE * len(importance))] = self.near_weight
        for _ in trange(steps, desc=title, unit="step", leave=False, disable=None):
            points = self.points()
            received, batch = self._send(points)
            logits = receiver(received, points, batch)
            mean = (loss(logits, batch) * batch.weight * importance[batch.message]).mean()
            optimiser.zero_grad()
            (mean + self._penalty(points)).backward()
            optimiser.step()
            schedule.step()

    def _send(self, points: Tensor) -> tuple[Tensor, Batch]:
        """Draws a batch and gives what is received of it. A message that was erased has no weight."""
        batch = self.channel.draw(BATCH)
        symbols = points[batch.message]
        if self.additions.carrier is not None:
            arrival = self.additions.carrier.send(symbols)
            symbols = arrival.symbols
            weight = torch.where(arrival.arrived, batch.weight, 0)
            batch = replace(batch, variance=batch.variance + arrival.variance.detach(), weight=weight)
        return self.impair(symbols) + batch.noise, batch

    def _penalty(self, points: Tensor) -> Tensor:
        excess = (points.reshape(-1, 2).square().sum(1) - PEAK_AMPLITUDE**2).relu()
        value = PEAK_PENALTY * excess.square().mean()
        if self.additions.penalty is not None:
            value = value + penalties.cost(self.additions.penalty, points)
        return value
