"""From a recipe to a model folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from semcom.errors import require
from semcom.link.model import LinkModel, check_destination
from semcom.link.prior import SnrPrior
from semcom.link.qam import gray_qam
from semcom_train.link import ideal, losses
from semcom_train.link.channel import TrainingChannel
from semcom_train.link.encoders import PaperEncoder, PointTable, spiral
from semcom_train.link.export import export
from semcom_train.link.fit import Trainer
from semcom_train.link.receivers import DenseReceiver, MatchedReceiver
from semcom_train.link.recipe import Recipe

PLACING_SHARE = 0.4  # of an autoencoder's steps place the points, before the network joins
CALIBRATION_SHARE = 0.25  # as many again calibrate the confidence


def train(recipe: Recipe, out: Path, device: str = "auto", overwrite: bool = False) -> LinkModel:
    """Trains on `device` (`cpu`, `cuda` or `auto`) and writes the model folder `out`."""
    check_destination(out, overwrite)
    config, where = recipe.model_config, choose_device(device)
    encoder: nn.Module | None = None
    receiver: DenseReceiver | MatchedReceiver
    with repeatable(recipe.seed):
        channel = TrainingChannel(recipe.training_budget, config.distances_m, config.symbols, where)
        if recipe.scheme == "qam":
            points = torch.from_numpy(gray_qam(config.messages, config.symbols).view(np.float32))
            receiver = MatchedReceiver(points)
        elif config.decoder == "neural":
            trainer, receiver = _train_autoencoder(recipe, channel, where)
            points, encoder = trainer.points(), trainer.encoder
        else:
            points = _place_points(recipe, channel, where)
            receiver = MatchedReceiver(points)
        settings = recipe.settings
        training = {name: getattr(settings, name) for name in ("steps", "design_ceiling_db", "near_weight")}
        return export(
            out,
            config,
            points,
            receiver,
            encoder,
            description=settings.summary,
            command=recipe.command(out.resolve().name),
            seed=recipe.seed,
            architecture=receiver.architecture,
            training={"scheme": recipe.scheme, **training, "device": where.type, "torch": torch.__version__},
        )


def choose_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    require(name == "cpu" or torch.cuda.is_available(), "torch finds no CUDA device: train with --device cpu")
    return torch.device(name)


@contextmanager
def repeatable(seed: int) -> Iterator[None]:
    """Seeds torch and holds it to one thread, so that the count of cores does not change the model."""
    threads = torch.get_num_threads()
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        torch.set_num_threads(1)
        torch.set_flush_denormal(True)  # a sharp softmax is full of them, and each is a hundred times slower
        try:
            yield
        finally:
            torch.set_flush_denormal(False)
            torch.set_num_threads(threads)


def _starting_radius(channel: TrainingChannel) -> Tensor:
    """Messages that meet more noise start further out, roughly where they will end."""
    radius = channel.variance(channel.mean_snr_db).cpu() ** 0.25
    return radius / radius.square().mean().sqrt()


def _train_autoencoder(
    recipe: Recipe, channel: TrainingChannel, device: torch.device
) -> tuple[Trainer, DenseReceiver]:
    settings = recipe.settings
    loss = losses.weighted if recipe.scheme == "weighted" else losses.cross_entropy
    encoder = PaperEncoder(_starting_radius(channel), channel.symbols).to(device)
    trainer = Trainer(encoder, channel, settings.near_weight)
    placing = round(PLACING_SHARE * settings.steps)
    rates = [([encoder.embedding], 0.05), ([encoder.dense.weight], 0.001)]
    trainer.fit("constellation", ideal.blind(channel), loss, placing, rates)

    network = DenseReceiver(trainer.points().detach().cpu()).to(device)
    trainer.fit(
        "end to end",
        lambda received, points, batch: network.scores(received),
        loss,
        settings.steps - placing,
        [
            ([encoder.embedding], 0.002),
            (network.hidden.parameters(), 0.01),
            (network.output.parameters(), 0.1),
        ],
    )
    config = recipe.config
    link = TrainingChannel(config.budget, config.distances_m, config.symbols, device)
    encoder.requires_grad_(False)
    network.requires_grad_(False).sharpness.requires_grad_(True)
    Trainer(encoder, link).fit(
        "confidence",
        lambda received, points, batch: network(received, batch.variance),
        losses.cross_entropy,
        round(CALIBRATION_SHARE * settings.steps),
        [(network.sharpness.parameters(), 0.02)],
    )
    return trainer, network


def _place_points(recipe: Recipe, channel: TrainingChannel, device: torch.device) -> Tensor:
    settings, config = recipe.settings, recipe.model_config
    loss: losses.Loss
    if config.estimator == "mean":
        start, rate = spiral(config.messages, config.symbols), 0.005
        loss = losses.AverageRmse(config.messages, device)
    else:
        start, rate = (
            torch.randn(config.messages, 2 * config.symbols) * _starting_radius(channel)[:, None],
            0.03,
        )
        loss = losses.soft_errors
    trainer = Trainer(PointTable(start).to(device), channel, settings.near_weight)
    receiver = ideal.informed(
        SnrPrior(config.budget, config.distances_m) if config.snr_prior else None, device
    )
    trainer.fit("constellation", receiver, loss, settings.steps, [(trainer.encoder.parameters(), rate)])
    return trainer.points().detach().cpu()
