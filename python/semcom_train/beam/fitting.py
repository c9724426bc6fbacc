"""What the methods' trainers share: targets, the optimiser's loop, and the export to ONNX."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import save
from torch import Tensor, nn
from torch.nn import functional
from torch.optim.lr_scheduler import OneCycleLR
from tqdm import trange

from semcom.array_types import FloatArray
from semcom.beam.data_checks import fingerprint, has_heights
from semcom.beam.familiar import places_of, strongest_db
from semcom.beam.methods.track import OUTPUTS
from semcom.beam.model import BeamModel
from semcom.beam.scoring.scores import Outcomes
from semcom.beam.sensing.replay import measured_powers
from semcom.datasets import Dataset
from semcom.errors import require
from semcom.io.onnx_graph import Graph
from semcom.vision import Segmenter
from semcom_train.graphs import write_graph

#: A beam this much weaker than another gets 1/e of its share of a soft label.
SOFTNESS_DB = 0.25
HARD_SHARE = 0.3


def soft_labels(outcomes: Outcomes, beams: int, softness_db: float = SOFTNESS_DB) -> Tensor:
    """(samples, beams): the best beam, blended with those nearly as strong. All 0 where none is best."""
    labels = (outcomes.beam[:, None] == np.arange(beams)).astype(np.float32)
    if outcomes.power is not None:
        power = np.nan_to_num(outcomes.power)
        rows = (labels * power).any(1)  # the others are weighed against the best, so its power must be known
        weights = (power[rows] / power[rows].max(1, keepdims=True)) ** (10 / np.log(10) / softness_db)
        labels[rows] = HARD_SHARE * labels[rows] + (1 - HARD_SHARE) * weights / weights.sum(1, keepdims=True)
    return torch.from_numpy(labels)


def mean_and_spread(rows: FloatArray | None, width: int) -> tuple[FloatArray, FloatArray]:
    """Of each column's known values. A column that never changes has a spread of its own size, or 1."""
    known = np.ma.masked_invalid(np.zeros((1, width)) if rows is None else rows.astype(np.float64))
    mean, spread = known.mean(0).filled(0), known.std(0).filled(0)
    return mean, np.where(spread > 1e-7 * np.abs(mean), spread, np.where(mean, np.abs(mean), 1))


def blockage_loss(logits: Tensor, blocked: Tensor) -> Tensor:
    each = functional.binary_cross_entropy_with_logits(logits, (blocked == 1).float(), reduction="none")
    return (each * (blocked >= 0)).mean()


def one_cycle(parameters: Any, steps: int, rate: float, decay: float) -> Callable[[Tensor], None]:
    """What takes one of AdamW's steps down a loss."""
    optimiser = torch.optim.AdamW(parameters, rate, (0.9, 0.99), weight_decay=decay, fused=True)
    schedule = OneCycleLR(optimiser, rate, max(steps, 20), pct_start=0.1, cycle_momentum=False)

    def descend(loss: Tensor) -> None:
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()

    return descend


def optimise(network: nn.Module, loss: Callable[[], Tensor], steps: int, rate: float, decay: float) -> None:
    """Biases, and a layer named `straight`, do not decay."""
    groups: dict[float, list[nn.Parameter]] = {}
    for name, parameter in network.named_parameters():
        groups.setdefault(0.0 if "bias" in name or "straight" in name else decay, []).append(parameter)
    settings = [{"params": parameters, "weight_decay": each} for each, parameters in groups.items()]
    descend = one_cycle(settings, steps, rate, decay)
    for _ in trange(steps, desc="training", unit="step", leave=False, disable=None):
        descend(loss())
    network.eval()


def provenance(dataset: Dataset, segmenter: Segmenter | None, samples: int, sequences: int) -> dict[str, Any]:
    """The `training` of a card."""
    about = {"data": fingerprint(dataset), "simulated": dataset.description.simulated}
    about |= {"heights": has_heights(dataset)}
    about |= {"samples": samples, "sequences": sequences, "torch": str(torch.__version__)}
    return about | ({"segmenter": segmenter.fingerprint[:16]} if segmenter else {})


def familiar(model: BeamModel, dataset: Dataset, sequences: list[int]) -> dict[str, Any]:
    """The `familiar` of a card, for a model whose folder holds its weights."""
    found: dict[str, Any] = {}
    position_m = dataset.column("observed.position_m", sequences)
    if "position" in model.config.inputs and position_m is not None:
        found |= places_of(position_m)
    features = dataset.column("observed.features", sequences) if "features" in model.config.inputs else None
    if features is not None:
        found["features"] = np.nan_to_num([np.fmin.reduce(features), np.fmax.reduce(features)])
    power = measured_powers(dataset, model.config, sequences)
    if power is not None and (power > 0).any():
        found["strongest_db"] = np.nanmin(strongest_db(power)), np.nanmax(strongest_db(power))
        if model.config.set_b:
            reported = np.isfinite(power).sum(1)
            found["fewest_powers"] = np.quantile(reported[reported > 0], 0.01)
    return asdict(replace(model.familiar(), **found))


def export(
    network: nn.Module, examples: Mapping[str, Tensor], path: Path, shared: Collection[str] = ()
) -> None:
    """Writes the graph and its weights, and checks one against the other on the examples.

    An input has a row for each user, unless it is `shared` by all.
    """
    weights = {name: tensor.contiguous().clone() for name, tensor in network.state_dict().items()}
    path.with_suffix(".safetensors").write_bytes(save(weights))
    few = {name: each if name in shared else each[[0, -1, 0]] for name, each in examples.items()}
    rows = {name: {0: "users"} for name in [*examples, *OUTPUTS] if name not in shared}
    write_graph(network, few, OUTPUTS, path, rows)
    with torch.no_grad():
        beams, blockage = network(*examples.values())
    offered = {name: example.numpy() for name, example in examples.items()}
    ran = [torch.from_numpy(each) for each in Graph(path.parent, path.name).run(offered, *OUTPUTS)]
    require(
        (ran[0].softmax(1) - beams.softmax(1)).abs().max() < 1e-3 and (ran[1] - blockage).abs().max() < 1e-2,
        "the exported graph does not give the network's outputs: train again with another --seed",
    )
