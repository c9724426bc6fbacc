"""From a recipe to a model folder."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from semcom.io.cards import check_destination
from semcom.link.model import LinkModel
from semcom.link.table.prior import SnrPrior
from semcom.link.table.qam import gray_qam
from semcom_train.link import ideal, losses, slots
from semcom_train.link.air import Air
from semcom_train.link.channel import TrainingChannel
from semcom_train.link.descent import BETA2, Additions, Rates, Trainer
from semcom_train.link.encoders import PaperEncoder, PointTable, spiral
from semcom_train.link.export import export
from semcom_train.link.penalties import PeakLimit
from semcom_train.link.receivers import BlindReceiver, DenseReceiver, MatchedReceiver
from semcom_train.link.recipe import Recipe
from semcom_train.runtime import choose_device, repeatable

PLACING_SHARE = 0.4  # of an autoencoder's steps place the points, before the network joins
UNMEASURED_ROWS = 16  # of each batch
CALIBRATION_SHARE = 0.25  # as many again calibrate the confidence


def train(
    recipe: Recipe,
    out: Path,
    device: str = "auto",
    overwrite: bool = False,
    channel: Air | None = None,
    channel_options: str = "",
) -> LinkModel:
    """Trains on `device` (`cpu`, `cuda` or `auto`) and writes the model folder `out`.

    The symbols pass through `channel`, if there is one, before they meet the budget's noise.
    `channel_options` are those of `link train` that name it, for the command in the card.
    """
    check_destination(out, overwrite)
    penalty = None if recipe.peak_limit_db is None else PeakLimit(recipe.peak_limit_db)
    additions = Additions(channel, penalty)
    config, where = recipe.model_config, choose_device(device)
    encoder: nn.Module | None = None
    receiver: DenseReceiver | MatchedReceiver
    with repeatable(recipe.seed):
        if recipe.scheme == "qam":
            points = torch.from_numpy(gray_qam(config.messages, config.symbols).view(np.float32))
            receiver = MatchedReceiver(points)
        elif recipe.settings.waveform == "stream":
            points = _place_slots(recipe, where, additions)
            receiver = BlindReceiver(points)
        elif config.decoder == "neural":
            trainer, receiver = _train_autoencoder(recipe, where, additions)
            points, encoder = trainer.points(), trainer.encoder
        else:
            points = _place_points(recipe, where, additions)
            receiver = MatchedReceiver(points)
        settings = recipe.settings
        waveform = recipe.waveform or settings.waveform
        training = {name: getattr(settings, name) for name in ("steps", "design_ceiling_db", "near_weight")}
        named_waveform = {} if waveform == "burst" else {"waveform": waveform, **recipe.carrier().settings}
        training |= additions.describe()
        return export(
            out,
            config,
            points,
            receiver,
            encoder,
            description=settings.summary,
            command=f"{recipe.command(out.resolve().name)} {channel_options}".strip(),
            seed=recipe.seed,
            **named_waveform,
            architecture=receiver.architecture,
            training={"scheme": recipe.scheme, **training, "device": where.type, "torch": torch.__version__},
        )


def _starting_radius(channel: TrainingChannel) -> Tensor:
    """Messages that meet more noise start further out, roughly where they will end."""
    radius = channel.variance(channel.mean_snr_db).cpu() ** 0.25
    return radius / radius.square().mean().sqrt()


def _train_autoencoder(
    recipe: Recipe, device: torch.device, additions: Additions
) -> tuple[Trainer, DenseReceiver]:
    settings, config = recipe.settings, recipe.config
    channel = TrainingChannel(recipe.training_budget, config, device, fading=recipe.fading)
    loss = losses.weighted if recipe.scheme == "weighted" else losses.cross_entropy
    encoder = PaperEncoder(_starting_radius(channel), channel.symbols).to(device)
    trainer = Trainer(encoder, channel, additions, settings.near_weight)
    placing = round(PLACING_SHARE * settings.steps)
    rates: Rates = [([encoder.embedding], 0.05), ([encoder.dense.weight], 0.001)]
    trainer.fit("constellation", ideal.blind(channel), loss, placing, rates)

    network = DenseReceiver(trainer.points().detach().cpu()).to(device)
    rates = [([encoder.embedding], 0.002), (network.hidden.parameters(), 0.01)]
    trainer.fit(
        "end to end",
        lambda received, points, batch: network.scores(received),
        loss,
        settings.steps - placing,
        [*rates, (network.output.parameters(), 0.1)],
    )

    encoder.requires_grad_(False)
    network.requires_grad_(False).sharpness.requires_grad_(True)
    true_channel = TrainingChannel(config.budget, config, device, fading=recipe.fading)
    Trainer(encoder, true_channel, additions).fit(
        "confidence",
        lambda received, points, batch: network(received, batch.variance),
        losses.cross_entropy,
        round(CALIBRATION_SHARE * settings.steps),
        [(network.sharpness.parameters(), 0.02)],
    )
    return trainer, network


def _place_points(recipe: Recipe, device: torch.device, additions: Additions) -> Tensor:
    """Moves free points against the `map` decoder."""
    settings, config = recipe.settings, recipe.model_config
    prior = SnrPrior(config.budget, config.distances_m) if config.snr_prior else None
    loss: losses.Loss
    if config.estimator == "mean":
        # Rare large errors decide an RMSE: draw them more often, and keep Adam from damping their gradients.
        channel = TrainingChannel(recipe.training_budget, config, device, harshness=1.8, fading=recipe.fading)
        start, rate, beta2 = spiral(config.messages, config.symbols), 0.007, 0.999
        loss = losses.AverageRmse(config.messages, device)
        receiver = ideal.informed(prior, device)
    else:
        channel = TrainingChannel(recipe.training_budget, config, device, fading=recipe.fading)
        start = torch.randn(config.messages, 2 * config.symbols) * _starting_radius(channel)[:, None]
        loss, rate, beta2 = losses.soft_errors, 0.03, BETA2
        receiver = ideal.informed(prior, device, UNMEASURED_ROWS)
    trainer = Trainer(PointTable(start).to(device), channel, additions, settings.near_weight)
    rates = [(trainer.encoder.parameters(), rate)]
    trainer.fit("constellation", receiver, loss, settings.steps, rates, beta2)
    return trainer.points().detach().cpu()


def _place_slots(recipe: Recipe, device: torch.device, additions: Additions) -> Tensor:
    config = recipe.config
    channel = TrainingChannel(recipe.training_budget, config, device, fading=recipe.fading)
    radius = _starting_radius(channel)
    encoder = (
        slots.PilotedQpsk(config.messages, config.symbols, radius)
        if recipe.scheme == "stream-qpsk"
        else PointTable(torch.randn(config.messages, 2 * config.symbols) * radius[:, None])
    )
    trainer = Trainer(encoder.to(device), channel, additions, recipe.settings.near_weight, slots.impaired)
    trainer.fit(
        "constellation", slots.read, losses.soft_errors, recipe.settings.steps, [(encoder.parameters(), 0.02)]
    )
    return trainer.points().detach().cpu()
