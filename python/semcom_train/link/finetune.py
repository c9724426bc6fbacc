"""Adapting a model's neural receiver to the symbols that one radio really delivers."""

import copy
import math
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load
from torch import Tensor, nn
from tqdm import trange

from semcom.errors import InputError
from semcom.io import cards
from semcom.io.cards import check_destination
from semcom.io.onnx_graph import MAX_GRAPH_BYTES
from semcom.link.experiments.received_examples import Examples
from semcom.link.model import WEIGHTS, LinkModel
from semcom.modem.waveform import SETTINGS
from semcom_train.link.descent import BATCH, adam
from semcom_train.link.export import export
from semcom_train.link.losses import SOFTNESS
from semcom_train.link.receivers import AdaptedReceiver, DenseReceiver, MatchedReceiver
from semcom_train.runtime import choose_device, repeatable

LEARNING_RATE = 0.005
STEPS_PER_CHECK = 100
CHECKED_MESSAGES = 1 << 14


def finetune(
    model: LinkModel,
    learning: Examples,
    stopping: Examples,
    out: Path,
    steps: int,
    seed: int = 0,
    device: str = "auto",
    overwrite: bool = False,
    notes: Mapping[str, Any] | None = None,
) -> LinkModel:
    """Writes `model` with the receiver that did best on `stopping`. The constellation is not touched."""
    check_destination(out, overwrite)
    where = choose_device(device)
    points = torch.from_numpy(model.constellation.view(np.float32))
    with repeatable(seed):
        network = _receiver_of(model, points).to(where)
        network.receiver.requires_grad_(False)
        _descend(network, learning, stopping, steps, len(points))
    card = {
        key: model.card[key]
        for key in ("command", "seed", "training", "waveform", *SETTINGS)
        if key in model.card
    }
    own = model.card.get("architecture") == "custom"
    change = "its network replaced by a likelihood that is" if own else "its receiver"
    return export(
        out,
        replace(model.config, decoder="neural"),
        points,
        network,
        None,
        description=f"{model.name}, with {change} adapted to a recording",
        **card,
        architecture=network.receiver.architecture,
        finetuning=[*model.card.get("finetuning", []), {**(notes or {}), "steps": steps, "seed": seed}],
    )


def _receiver_of(model: LinkModel, points: Tensor) -> AdaptedReceiver:
    """A network of the user's own cannot be rebuilt from its folder, so the likelihood stands in for it."""
    dense = model.card.get("architecture") == DenseReceiver.architecture
    network = AdaptedReceiver(DenseReceiver(points) if dense else MatchedReceiver(points), points.shape[1])
    adapted = "finetuning" in model.card
    if dense or adapted:
        path = cards.member(model.folder, WEIGHTS, MAX_GRAPH_BYTES)
        try:
            weights = {
                name: value for name, value in load(path.read_bytes()).items() if "encoder." not in name
            }
            nn.ModuleDict({"decoder": network if adapted else network.receiver}).load_state_dict(weights)
        except (SafetensorError, RuntimeError) as error:
            raise InputError(f"{path} is damaged or does not fit its card: export the model again") from error
    return network


def _descend(network: nn.Module, learning: Examples, stopping: Examples, steps: int, messages: int) -> None:
    device = next(network.parameters()).device
    # With the recording's own frequencies added to the logits, the network gains nothing by learning them.
    log_share = torch.from_numpy(np.log(np.bincount(learning.message, minlength=messages) + 0.01)).float()
    log_share = log_share.to(device)

    def loss(symbols: Tensor, variance: Tensor, message: Tensor) -> Tensor:
        """Bounded, so that a burst hit by interference cannot steer the fit."""
        nats = nn.functional.cross_entropy(network(symbols, variance) + log_share, message, reduction="none")
        return (1 - (-SOFTNESS * nats).exp()).mean()

    rows = _tensors(learning, device)
    checked = torch.randperm(len(stopping), device=device)[:CHECKED_MESSAGES]
    check = [column[checked] for column in _tensors(stopping, device)]
    optimiser, schedule = adam([(network.parameters(), LEARNING_RATE)], steps)
    lowest, best = math.inf, copy.deepcopy(network.state_dict())
    for step in trange(steps + 1, desc="receiver", unit="step", leave=False, disable=None):
        if step % STEPS_PER_CHECK == 0 or step == steps:
            with torch.no_grad():
                value = loss(*check).item()
            if value < lowest:
                lowest, best = value, copy.deepcopy(network.state_dict())
        batch = torch.randint(len(learning), (BATCH,), device=device)
        optimiser.zero_grad()
        loss(*(column[batch] for column in rows)).backward()
        optimiser.step()
        schedule.step()
    network.load_state_dict(best)


def _tensors(examples: Examples, device: torch.device) -> list[Tensor]:
    variance = (10 ** (-examples.snr_db[:, None] / 10)).astype(np.float32)
    columns = (examples.symbols.view(np.float32), variance, examples.message)
    return [torch.from_numpy(column).to(device) for column in columns]
