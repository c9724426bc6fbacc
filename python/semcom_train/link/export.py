"""Writing a model folder."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import save
from torch import Tensor, nn

from semcom.errors import require
from semcom.io import cards, npy
from semcom.io.files import atomic
from semcom.link.decoder import NEURAL_BATCH_LOGITS, NOISE_INPUT, OUTPUT, SYMBOLS_INPUT
from semcom.link.model import CONSTELLATION, DECODER_GRAPH, WEIGHTS, LinkConfig, LinkModel
from semcom_train.link.tensor.export import export as export_graph
from semcom_train.link.tensor.reference import Inputs

CHECKED_ROWS = 1024  # at once


def export(
    out: Path, config: LinkConfig, points: Tensor, receiver: nn.Module, encoder: nn.Module | None, **card: Any
) -> LinkModel:
    """Writes `out` whole or not at all, once the graph has been seen to give the network's own logits."""
    points = points.detach().cpu().float().contiguous()
    require(points.isfinite().all(), "the encoder's symbols are not finite: lower the learning rate")
    receiver = receiver.cpu().eval()
    networks = nn.ModuleDict({"decoder": receiver})
    if encoder is not None:
        networks["encoder"] = encoder
    weights = {name: tensor.cpu().contiguous().clone() for name, tensor in networks.state_dict().items()}
    with atomic(out) as folder:
        folder.mkdir()
        (folder / CONSTELLATION).write_bytes(npy.dumps(points.numpy().view(np.complex64)))
        (folder / WEIGHTS).write_bytes(save(weights))
        write_decoder(receiver, points, folder / DECODER_GRAPH)
        stored = asdict(config)
        if config.unit == "m":
            del stored["unit"]
        cards.write(folder, "link", configuration=stored, **card)
        LinkModel.load(folder)
    return LinkModel.load(out)


def write_decoder(receiver: nn.Module, points: Tensor, path: Path) -> None:
    """Checks the graph on every one of the `points`, with noise and without."""
    generator = torch.Generator().manual_seed(0)

    def received(symbols: Tensor, noisy: bool = True) -> Inputs:
        variance = torch.logspace(-2, 0, len(symbols))[:, None]
        noise = torch.randn(symbols.shape, generator=generator) * (variance / 2).sqrt()
        return {SYMBOLS_INPUT: symbols + noise if noisy else symbols, NOISE_INPUT: variance}

    rows = min(CHECKED_ROWS, NEURAL_BATCH_LOGITS // len(points))
    few = received(points[torch.linspace(0, len(points) - 1, 5).long()])
    data = (received(part, noisy) for part in points.split(rows) for noisy in (False, True))
    export_graph("decoder", receiver, few, path, data, rows, OUTPUT, one_row=False)
