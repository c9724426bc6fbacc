"""A network's weights: those to start from, and the model folder that holds the trained ones."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor, nn

from semcom.errors import InputError, require
from semcom.io import cards
from semcom.io.files import atomic
from semcom.vision.config import SegmenterConfig
from semcom.vision.segmenter import GRAPH, KIND, Segmenter
from semcom_train.graphs import write_graph
from semcom_train.vision.pspnet import CELL, PspNet

WEIGHTS = "weights.safetensors"
HUB_FILE = "model.safetensors"
MAX_BYTES = 1 << 30


def load_pretrained(network: PspNet, name: str) -> None:
    """`name` is a safetensors file or a repository, such as timm/resnet18.a1_in1k, with a plain ResNet."""
    path = Path(name).expanduser()
    if path.suffix.lower() != ".safetensors":
        from huggingface_hub import hf_hub_download

        try:
            path = Path(hf_hub_download(name, HUB_FILE))
        except Exception as error:  # the client's errors, and those of its HTTP library
            raise InputError(
                f"cannot fetch {HUB_FILE} of {name} ({type(error).__name__}): "
                "check the name and the network, or give a .safetensors file"
            ) from error
    path = path.resolve()  # the hub's cache holds links
    weights = {
        key: value for key, value in _read(path.parent, path.name).items() if not key.startswith("fc.")
    }
    _load(network.trunk, weights, f"{name} does not fit the network: give timm's weights for the same ResNet")


def load_segmenter(network: PspNet, model: Segmenter, classes: tuple[str, ...]) -> None:
    """Classes of the same name keep their outputs. The others start afresh."""
    weights = _read(model.path.parent, WEIGHTS)
    misfit = f"{model.path.parent / WEIGHTS} does not fit its card"
    for key, fresh in network.head.state_dict(prefix="head.").items():
        shape = (len(model.classes) * CELL**2, *fresh.shape[1:])
        require(key in weights and weights[key].shape == shape, f"{misfit}: copy the model again")
        known = dict(zip(model.classes, weights[key].split(CELL**2), strict=True))
        for name, rows in zip(classes, fresh.split(CELL**2), strict=True):
            rows.copy_(known.get(name, rows))
        weights[key] = fresh
    _load(network, weights, f"{misfit}: copy the model again")


def _read(folder: Path, name: str) -> dict[str, Tensor]:
    try:
        return load_file(cards.member(folder, name, MAX_BYTES))
    except SafetensorError as error:
        raise InputError(f"{folder / name} is damaged ({error}): copy it again") from error


def _load(module: nn.Module, weights: dict[str, Tensor], message: str) -> None:
    try:
        module.load_state_dict(weights)
    except RuntimeError as error:
        raise InputError(message) from error


def export(
    out: Path, config: SegmenterConfig, network: PspNet, image: NDArray[np.uint8], /, **card: Any
) -> Segmenter:
    """Writes `out` whole or not at all, once the graph has given the network's own logits for `image`."""
    network.eval().to("cpu", memory_format=torch.contiguous_format)  # type: ignore[call-overload]
    images = normalised(image, config)
    with torch.no_grad():
        expected = network(images).numpy()
    with atomic(out) as folder:
        folder.mkdir()
        (folder / WEIGHTS).write_bytes(save(network.state_dict()))
        write_graph(network, {"images": images}, ["logits"], folder / GRAPH)
        cards.write(folder, KIND, configuration=asdict(config), **card)
        require(
            np.abs(Segmenter(folder).logits(image) - expected).max() <= 1e-3 * max(1, np.abs(expected).max()),
            "the exported graph does not give the network's logits: train again with another --seed",
        )
    return Segmenter(out)


def normalised(image: NDArray[np.uint8], config: SegmenterConfig) -> Tensor:
    """A batch of one."""
    return (
        torch.from_numpy((image / 255 - config.mean) / config.std).float().permute(2, 0, 1)[None].contiguous()
    )
