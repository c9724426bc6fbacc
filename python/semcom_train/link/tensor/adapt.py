"""Adapting a tensor codec's decoder to the symbols that one radio really delivers.

A quarter of the steps learn one warp for all symbols. The rest train every weight of the graph, at three
learning rates in turn, and the best on the stopping part is kept. An item that was sent again stays in one
part.
"""

import copy
import math
import shutil
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor
from tqdm import trange

from semcom.errors import InputError, require
from semcom.io import cards
from semcom.io.files import atomic
from semcom.link.codecs.tensor.codec import TensorCodec
from semcom.link.codecs.tensor.config import DECODER, ENCODER, MEASURE
from semcom.link.codecs.tensor.network import Network
from semcom.link.experiments.received_items import ReceivedItems
from semcom_train.link.descent import adam
from semcom_train.link.tensor.fit import cross_entropy
from semcom_train.link.tensor.reference import Inputs, Reference
from semcom_train.link.tensor.trainable import WARP, TrainableGraph, add_warp
from semcom_train.runtime import repeatable

WARP_RATE = 0.01
RATES = (0.1, 0.01, 0.001)  # of each tensor's RMS, since nothing says how far off the decoder is
CHECKS = 20
COMPARED_ROWS = 256


def adapt(
    codec: TensorCodec,
    learning: ReceivedItems,
    stopping: ReceivedItems,
    out: Path,
    steps: int,
    seed: int = 0,
    overwrite: bool = False,
    notes: Mapping[str, Any] | None = None,
) -> TensorCodec:
    """Writes `codec` with the decoder that did best on `stopping`. The encoder is not touched."""
    cards.check_destination(out, overwrite)
    rows = np.linspace(0, len(learning) - 1, np.clip(codec.config.rows, 3, COMPARED_ROWS)).astype(int)
    arrays = codec.decoder_inputs(learning.symbols[rows], learning.snr_db[rows])
    inputs = {name: torch.tensor(values) for name, values in arrays.items()}
    network = _open(codec, inputs)
    with repeatable(seed):
        _descend(network, codec, learning, stopping, steps)
    card = {key: value for key, value in codec.card.items() if key not in ("format_version", "kind")}
    earlier = card.get("finetuning")
    card["description"] = f"{codec.name}, with its decoder adapted to a recording"
    card["finetuning"] = [
        *(earlier if isinstance(earlier, list) else []),
        {**(notes or {}), "steps": steps, "seed": seed},
    ]
    with atomic(out) as folder:
        folder.mkdir()
        shutil.copyfile(codec.folder / ENCODER, folder / ENCODER)
        if codec.config.own_measure:
            shutil.copyfile(codec.folder / MEASURE, folder / MEASURE)
        (folder / DECODER).write_bytes(network.serialised())
        cards.write(folder, "link", **card)
        require(
            _same(network, folder, codec, inputs),
            "the adapted decoder's graph does not give what torch gives",
        )
    return TensorCodec(out)


def _open(codec: TensorCodec, inputs: Inputs) -> TrainableGraph:
    codec.decoding(None, None, False)  # a damaged graph is refused here
    try:
        model = onnx.load_from_string((codec.folder / DECODER).read_bytes())
        config = codec.config
        odd = config.resizing and all(
            length % 2 for axis, length in enumerate(config.latent_shape) if axis not in config.resizing.axes
        )
        require(not odd, "its values do not pair up at every size")
        add_warp(model, config.scale)
        network = TrainableGraph(model)
        require(_same(network, codec.folder, codec, inputs), "torch does not give what its graph gives")
    except (InputError, RuntimeError, TypeError, LookupError, AttributeError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(
            f"the decoder of {codec.name} cannot be trained from its graph ({cause}): "
            "train it in torch on `semcom.link.measurements.measure`, and export it with steps=0"
        ) from error
    return network


class _Decoder(torch.nn.Module):
    def __init__(self, graph: TrainableGraph, names: list[str]) -> None:
        super().__init__()
        self.graph, self._names = graph, names

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.graph(**dict(zip(self._names, inputs, strict=True)))


def _same(network: TrainableGraph, folder: Path, codec: TensorCodec, inputs: Inputs) -> bool:
    graph, reference = (
        Network(folder, DECODER),
        Reference("decoder", _Decoder(network, [*inputs]), inputs, rows=1),
    )
    return reference.is_met_by(lambda **given: graph.run(given, codec.config.rows, codec.config.output_shape))


def _descend(
    network: TrainableGraph, codec: TensorCodec, learning: ReceivedItems, stopping: ReceivedItems, steps: int
) -> None:
    """First the warp alone, and then every weight at each rate, each from the best so far."""
    config = codec.config

    def losses(part: ReceivedItems, rows: np.ndarray) -> Tensor:
        inputs = codec.decoder_inputs(part.symbols[rows], part.snr_db[rows])
        output = network(**{name: torch.tensor(values) for name, values in inputs.items()})
        target = torch.tensor(config.targets(part.items[rows]))
        if config.target == "class":
            each = partial(torch.nn.functional.cross_entropy, reduction="none")
            return cross_entropy(config, output, target.long(), each).reshape(len(rows), -1).mean(1)
        squares = (output - target).square().reshape(len(rows), -1).mean(1)
        return (squares + 1e-10).log() if codec.picture else squares

    @torch.no_grad()
    def checked() -> float:
        rows = np.arange(min(len(stopping), 16 * config.rows))
        return sum(
            float(losses(stopping, part).sum()) for part in np.split(rows, rows[config.rows :: config.rows])
        )

    warp = network.weights[WARP]
    others = [weight for weight in network.weights.values() if weight is not warp]
    sizes = [max(float(weight.detach().square().mean().sqrt()), 1e-3) for weight in others]
    lowest, best = checked(), copy.deepcopy(network.state_dict())
    stages = [[([warp], WARP_RATE)]]
    for rate in RATES:
        stages.append([([weight], rate * size) for weight, size in zip(others, sizes, strict=True)])
    length = math.ceil(steps / len(stages))
    for stage, rates in enumerate(filter(None, stages)):
        network.requires_grad_(stage > 0)
        warp.requires_grad_(stage == 0)
        optimiser, schedule = adam(rates, length)
        for step in trange(1, length + 1, desc=f"decoder, stage {stage + 1}", leave=False, disable=None):
            optimiser.zero_grad()
            batch = torch.randint(len(learning), (min(config.rows, 256),)).numpy()
            losses(learning, batch).mean().backward()
            optimiser.step()
            schedule.step()
            if step % math.ceil(length / CHECKS) == 0 or step == length:
                value = checked()
                if value < lowest:
                    lowest, best = value, copy.deepcopy(network.state_dict())
        network.load_state_dict(best)
