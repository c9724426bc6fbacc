"""Gradient descent through the user's encoder, the channel and the user's decoder."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import trange

from semcom.errors import require
from semcom.link.budget import LinkBudget
from semcom.link.channel.fading import Fading
from semcom.link.codecs.tensor.config import TensorConfig
from semcom_train.link import penalties
from semcom_train.link.air import Arrival
from semcom_train.link.descent import Additions, adam
from semcom_train.link.tensor import probe
from semcom_train.link.tensor.data import Data
from semcom_train.link.tensor.pair import Criterion, call


@dataclass(frozen=True)
class ItemChannel:
    """What the receiver leaves of the channel block: noise, at an SNR that is drawn for each item."""

    snr_db: tuple[float, float] | None  # None for no noise but that of the user's own link
    fading: Fading
    budget: LinkBudget | None  # gives shadowing and a ceiling

    def variance(self, rng: np.random.Generator, count: int) -> Tensor:
        """(count, 1), per complex symbol of power 1."""
        if self.snr_db is None:
            return torch.zeros(count, 1)
        snr_db = rng.uniform(*self.snr_db, count)
        if self.fading.fades:
            snr_db += self.fading.power_db(self.fading.gains(rng, count))
        budget = self.budget or LinkBudget(0, shadowing_db=0)
        snr_db += budget.shadowing_db * rng.standard_normal(count)
        return torch.tensor(budget.noise_variance(snr_db), dtype=torch.float32)[:, None]

    def best_snr_db(self, link_variance: float = 0.0) -> float:
        """Of a training in which the user's own link had `link_variance` at the least."""
        least = max(float(self.variance(np.random.default_rng(0), 1 << 14).min()), link_variance, 1e-12)
        return float(np.clip(-10 * np.log10(least), -60, 120).round(1))


def plain_loss(config: TensorConfig) -> Criterion:
    return nn.functional.cross_entropy if config.target == "class" else nn.functional.mse_loss


def fit(
    pair: nn.ModuleList,
    data: Data,
    config: TensorConfig,
    channel: ItemChannel,
    additions: Additions,
    loss: Criterion,
    steps: int,
    batch_size: int,
    learning_rate: float,
    device: torch.device,
) -> float:
    """Trains `pair` in place. Returns the best Es/N0 that it met, in dB."""
    sender, receiver = pair.to(device).train()
    weights = [weight for weight in pair.parameters() if weight.requires_grad]
    require(weights, "the pair has no weights to train: export it as it is, with steps=0")
    optimiser, schedule = adam([(weights, learning_rate)], steps)
    rng = np.random.default_rng(int(torch.randint(1 << 62, ())))
    link_variances = []
    for step in trange(steps, desc="end to end", unit="step", leave=False, disable=None):
        items, labels = data.draw(batch_size)
        targets = probe.targets(config, items, labels).to(device)
        symbols = sender(items.to(device, copy=True))
        # The noise follows the batch's power, in the gradient too, so that shouting gains nothing.
        power = 2 * symbols.square().mean() + 1e-30
        variance = channel.variance(rng, batch_size).to(device) * power
        if additions.carrier is None:
            received = symbols + torch.randn_like(symbols) * (variance / 2).sqrt()
        else:
            arrival = additions.carrier.send(symbols)
            if not arrival.arrived.any():
                continue
            received, variance = _topped_up(arrival, variance)
            received, variance, targets = (each[arrival.arrived] for each in (received, variance, targets))
            link_variances.append((arrival.variance[arrival.arrived].min() / power).item())
        value = call("loss", loss, receiver(received, variance), targets).mean()
        require(value.requires_grad, "the loss has no gradient: compute it from the output, with torch")
        if additions.penalty is not None:
            value = value + penalties.cost(additions.penalty, symbols)
        require(value.isfinite(), f"the loss is not finite at step {step}: lower the learning rate")
        optimiser.zero_grad()
        value.backward()
        optimiser.step()
        schedule.step()
    optimiser.zero_grad()
    pair.cpu().eval()
    require(additions.carrier is None or link_variances, "nothing arrived: check the link, or raise its SNR")
    return channel.best_snr_db(min(link_variances, default=0.0))


def _topped_up(arrival: Arrival, variance: Tensor) -> tuple[Tensor, Tensor]:
    """The symbols and their variance, with noise added to each item that has less than `variance`."""
    added = (variance - arrival.variance).clamp_min(1e-30)
    return arrival.symbols + torch.randn_like(arrival.symbols) * (added / 2).sqrt(), arrival.variance + added
