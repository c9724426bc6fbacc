"""Gradient descent through the user's encoder, the channel and the user's decoder."""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import trange

from semcom.errors import require
from semcom.link.budget import LinkBudget
from semcom.link.channel.fading import Fading
from semcom.link.codecs.tensor.config import SNR_LIMITS_DB, TensorConfig
from semcom.link.codecs.tensor.payload import sent_values
from semcom.modem.synchronising import ERASED_VARIANCE
from semcom_train.link import penalties
from semcom_train.link.air import Carrier
from semcom_train.link.descent import Additions, adam
from semcom_train.link.tensor import probe
from semcom_train.link.tensor.arguments import MASK, NOISE_VARIANCE, RATE, SNR_DB, SYMBOL_VARIANCE
from semcom_train.link.tensor.data import Data
from semcom_train.link.tensor.link import Link
from semcom_train.link.tensor.pair import Criterion, Inputs, call, in_pairs

#: For a decoder that takes each symbol's variance: the shares of the items in which each symbol has a fade of
#: its own, and in which up to half of the symbols are erased.
SELECTIVE_SHARE, ERASED_SHARE = 0.25, 0.125
_IGNORED = -100  # the label that torch's losses leave out
_CLASSES_SECOND = (nn.functional.cross_entropy, nn.functional.nll_loss)


@dataclass(frozen=True)
class ItemChannel:
    """What the receiver leaves of the channel block: noise, at an SNR that is drawn for each item."""

    snr_db: tuple[float, float] | None  # None for no noise but that of the user's own link
    fading: Fading
    budget: LinkBudget | None  # gives shadowing and a ceiling

    def draw(self, rng: np.random.Generator, count: int) -> tuple[np.ndarray, Tensor]:
        """The mean Es/N0 (count,), which an encoder may know, and the `variance` after the fade."""
        if self.snr_db is None:
            return np.full(count, SNR_LIMITS_DB[1]), torch.zeros(count, 1)
        snr_db = mean_db = rng.uniform(*self.snr_db, count)
        if self.fading.fades:
            snr_db = snr_db + self.fading.power_db(self.fading.gains(rng, count))
        budget = self.budget or LinkBudget(0, shadowing_db=0)
        snr_db = snr_db + budget.shadowing_db * rng.standard_normal(count)
        return mean_db, torch.tensor(budget.noise_variance(snr_db), dtype=torch.float32)[:, None]

    def variance(self, rng: np.random.Generator, count: int) -> Tensor:
        """(count, 1), per complex symbol of power 1."""
        return self.draw(rng, count)[1]

    def best_snr_db(self, link_variance: float = 0.0) -> float:
        """Of a training in which the user's own link had `link_variance` at the least."""
        least = max(float(self.variance(np.random.default_rng(0), 1 << 14).min()), link_variance, 1e-12)
        return float(np.clip(-10 * np.log10(least), *SNR_LIMITS_DB).round(1))


@dataclass(frozen=True)
class Training:
    channel: ItemChannel
    additions: Additions
    loss: Criterion | None
    rate_penalty: float
    steps: int
    batch_size: int
    learning_rate: float
    device: torch.device


def cross_entropy(config: TensorConfig, output: Tensor, classes: Tensor, loss: Criterion) -> Tensor:
    """torch's losses want the classes on the second axis, and leave out only one negative label."""
    return loss(output.movedim(config.classes_at, 1), torch.where(classes < 0, _IGNORED, classes))


def fit(link: Link, data: Data, config: TensorConfig, training: Training) -> TensorConfig:
    """Trains the pair in place. Returns the config with the Es/N0 that each end met."""
    pair, device = nn.ModuleList([link.sender, link.receiver]), training.device
    weights = [weight for weight in pair.to(device).train().parameters() if weight.requires_grad]
    require(weights, "the pair has no weights to train: export it as it is, with steps=0")
    optimiser, schedule = adam([(weights, training.learning_rate)], training.steps)
    trial = _Trial(link, config, training)
    for step in trange(training.steps, desc="end to end", unit="step", leave=False, disable=None):
        items, labels = data.draw(training.batch_size)
        value = trial.loss(items.to(device, copy=True), probe.targets(config, items, labels).to(device))
        if value is None:
            continue
        require(value.isfinite(), f"the loss is not finite at step {step}: lower the learning rate")
        optimiser.zero_grad()
        value.backward()
        optimiser.step()
        schedule.step()
    optimiser.zero_grad()
    pair.cpu().eval()
    met, channel = trial.link_variances, training.channel
    require(training.additions.carrier is None or met, "nothing arrived: check the link, or raise its SNR")
    told_db = np.array(channel.snr_db or (math.inf, math.inf))
    if met:
        told_db = np.minimum(told_db, -10 * np.log10(np.maximum([max(met), min(met)], 1e-12)))
    return replace(
        config,
        best_snr_db=channel.best_snr_db(min(met, default=0.0)),
        encoder_snr_db=tuple(told_db.clip(*SNR_LIMITS_DB).round(1).tolist()),
    )


class _Trial:
    """Takes a batch from end to end."""

    def __init__(self, link: Link, config: TensorConfig, training: Training) -> None:
        self._link, self._config, self._training = link, config, training
        self._rng = np.random.default_rng(int(torch.randint(1 << 62, ())))
        self.link_variances: list[float] = []  # the least of each step, on the user's own link

    def loss(self, items: Tensor, targets: Tensor) -> Tensor | None:
        """None if nothing arrived."""
        training, receiver = self._training, self._link.receiver
        mean_db, variance = training.channel.draw(self._rng, len(items))
        told = {name: rows.to(items.device) for name, rows in self._told(mean_db).items()}
        symbols, mask, kept = self._encoded(items, told)
        # The noise follows the batch's power, in the gradient too, so that shouting gains nothing.
        power = 2 * symbols.square().mean() / kept.mean().clamp_min(1e-9) + 1e-30
        given, arrived = self._received(symbols, kept, variance.to(items.device) * power, power)
        if not arrived.any():
            return None
        output = receiver(*({**told, **given}[name][arrived] for name in receiver.inputs))
        value = self._error(output, targets[arrived])
        require(value.requires_grad, "the loss has no gradient: compute it from the output, with torch")
        if SNR_DB in self._link.sender.inputs:
            value = value + value.detach().abs() * _tilt(symbols, kept, told[SNR_DB], power)
        if training.additions.penalty is not None:
            value = value + penalties.cost(training.additions.penalty, symbols)
        return value + training.rate_penalty * mask.mean()

    def _told(self, mean_db: np.ndarray) -> Inputs:
        """On the user's own link, the encoder knows the SNR of the last step that arrived."""
        if self.link_variances:
            mean_db = np.minimum(mean_db, -10 * math.log10(max(self.link_variances[-1], 1e-12)))
        elif self._training.channel.snr_db is None:
            mean_db = np.full_like(mean_db, np.mean(self._link.snr_db))
        told = {SNR_DB: mean_db}
        if self._link.rates:
            told[RATE] = self._rng.choice(self._link.rates, len(mean_db))
        return {name: torch.tensor(values, dtype=torch.float32)[:, None] for name, values in told.items()}

    def _encoded(self, items: Tensor, told: Inputs) -> tuple[Tensor, Tensor, Tensor]:
        """Each (N, 2n): the symbols, the encoder's own mask with its gradient, and which values are sent."""
        sender = self._link.sender
        values, mask = sender.parts(items, *(told[name] for name in sender.inputs[1:]))
        symbols = in_pairs(values, sender.form)
        if mask is None:
            return symbols, torch.zeros_like(symbols), torch.ones_like(symbols)
        mask = in_pairs(mask, sender.form)
        kept = sent_values(self._config, (mask > 0.5).cpu().numpy())
        return symbols, mask, torch.from_numpy(kept).to(symbols)

    def _received(
        self, symbols: Tensor, kept: Tensor, variance: Tensor, power: Tensor
    ) -> tuple[Inputs, Tensor]:
        """The decoder's inputs, and which items arrived."""
        carrier, each = self._training.additions.carrier, variance
        heard, arrived = kept, torch.ones_like(kept[:, 0], dtype=torch.bool)
        if carrier is not None:
            received, variance, each, arrived = self._carried(carrier, symbols, kept, variance, power)
        else:
            if SYMBOL_VARIANCE in self._link.receiver.inputs:
                spread, present = _fades_and_erasures(symbols)
                each, heard = variance * spread, kept * present
                variance = (
                    variance * (spread * heard).sum(1, True).clamp_min(1) / heard.sum(1, True).clamp_min(1)
                )
            received = symbols + torch.randn_like(symbols) * (each / 2).sqrt()
        # What is not sent is 0 already, and keeps its gradient, by which a mask learns.
        received = received * heard + symbols * (1 - kept)
        inputs = {"symbols": received, NOISE_VARIANCE: variance, MASK: kept}
        inputs[SNR_DB] = -10 * (variance / power).detach().clamp(1e-12, ERASED_VARIANCE).log10()
        if SYMBOL_VARIANCE in self._link.receiver.inputs:
            inputs[SYMBOL_VARIANCE] = torch.where(heard > 0, each, ERASED_VARIANCE * power.detach())
        return inputs, arrived

    def _carried(
        self, carrier: Carrier, symbols: Tensor, kept: Tensor, variance: Tensor, power: Tensor
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Noise is added to each item that has less than `variance`, and fills in for unsent values."""
        if self._config.choice:
            symbols = symbols + (1 - kept) * torch.randn_like(symbols) * (power / 2).sqrt()
        arrival = carrier.send(symbols)
        if arrival.arrived.any():
            self.link_variances.append((arrival.variance[arrival.arrived].min() / power).item())
        added = (variance - arrival.variance).clamp_min(1e-30)
        received = arrival.symbols + torch.randn_like(symbols) * (added / 2).sqrt()
        return received, arrival.variance + added, arrival.symbol_variance + added, arrival.arrived

    def _error(self, output: Tensor, targets: Tensor) -> Tensor:
        config, loss = self._config, self._training.loss
        if config.target != "class":
            return call("loss", loss or nn.functional.mse_loss, output, targets).mean()
        loss = loss or nn.functional.cross_entropy
        if isinstance(loss, nn.CrossEntropyLoss | nn.NLLLoss) or loss in _CLASSES_SECOND:
            loss = partial(cross_entropy, config, loss=loss)
        return call("loss", loss, output, targets).mean()


def _fades_and_erasures(symbols: Tensor) -> tuple[Tensor, Tensor]:
    """Each (N, 2n): how far a symbol's variance lies above its item's, and whether it is not erased."""
    per_item, per_symbol = torch.rand_like(symbols[:, :1]), torch.rand_like(symbols[:, ::2])
    rayleigh = 1 / torch.empty_like(per_symbol).exponential_().clamp_min(1e-3)
    spread = torch.where(per_item > 1 - SELECTIVE_SHARE, rayleigh, 1.0)
    present = (per_item > ERASED_SHARE) | (per_symbol > per_item / ERASED_SHARE / 2)
    return spread.repeat_interleave(2, 1), present.repeat_interleave(2, 1).float()


def _tilt(symbols: Tensor, kept: Tensor, snr_db: Tensor, power: Tensor) -> Tensor:
    """How far the power differs between the halves of a batch with the worse and the better SNR.

    An encoder that knows the SNR would otherwise learn to save its power for the worse.
    """
    worse = snr_db[:, 0] < snr_db.mean()
    if worse.all() or not worse.any():
        return symbols.new_zeros(())
    low, high = (2 * symbols[half].square().sum() / kept[half].sum().clamp_min(1) for half in (worse, ~worse))
    return ((low - high) / power).square()
