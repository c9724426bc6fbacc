"""A user's own torch network as a beam model. docs/beam-prediction.md shows how."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from torch import nn

from semcom.array_types import FloatArray, IntArray
from semcom.beam.inputs import configure
from semcom.beam.latency import outcomes_ahead
from semcom.beam.methods.window import METHOD
from semcom.beam.model import BeamModel
from semcom.beam.scoring.tables import Comparison
from semcom.beam.sensing.replay import AnySegmenter, Replay
from semcom.datasets import Dataset
from semcom.errors import require
from semcom_train.beam import window
from semcom_train.beam.training import cross_validate, train

OURS = "Ours"


def make_predictor(
    network: nn.Module,
    folder: str | Path,
    dataset: Dataset | str | Path,
    *,
    inputs: Sequence[str],
    history: int = 1,
    set_b: Sequence[int] | None = None,
    latency_s: float = 0.0,
    steps: int = window.STEPS,
    batch_size: int = window.BATCH,
    learning_rate: float = window.RATE,
    standardise: bool | None = None,
    sequences: Sequence[int] | None = None,
    classes: Sequence[str] | None = None,
    segmenter: AnySegmenter = None,
    seed: int = 0,
    device: str = "auto",
    overwrite: bool = False,
) -> BeamModel:
    """Trains a copy of the network, or exports it as it is, and writes the model `folder`.

    Every block and command takes that folder, without torch. A network is refused if its graph would not
    give what torch gives.

    Args:
        network: Maps float32 windows (N, history, F), newest last, to logits (N, beams). Or to a pair of
            those and the logits (N, 1 + slots) of a blockage now and in each slot ahead.
        folder: The model folder to write.
        dataset: A `Dataset` or its folder, with 20 labelled samples or more. The model is unsure of users
            who are unlike all of its own.
        inputs: What F holds, in this order. `position` is x and y in metres. `features` are the table's.
            `powers` are in dB: those of `set_b`, or else the whole sweep of the row before. `past_beam` is
            the number of the best beam of the row before. `box` has 4 numbers for each camera, and `masks`
            32 for each camera and class. A missing number is 0 when the network gets it.
        history: The rows in a window, 1 to 256. A user's first row is repeated while it has too few.
        set_b: The beams whose powers are measured in each row. No other power reaches the network.
        latency_s: It learns, and is taken to give, the best beam of so much later.
        steps: Of AdamW. With 0 the network is exported as it is.
        batch_size: Windows in a step.
        learning_rate: The peak of a one-cycle schedule.
        standardise: Whether each of the F numbers reaches the network with a mean of 0 and a standard
            deviation of 1. By default it does, unless the network is exported as it is.
        sequences: Those to learn from. By default, all that are not held out.
        classes: The names of the masks. By default, the vehicles'.
        segmenter: Makes masks from the dataset's images: a shipped name, a folder or a `Segmenter`.
        seed: Of the batches, of dropout, and of the weights of lazy layers.
        device: Where it is trained: `cpu`, `cuda`, or `auto` for a GPU if there is one.
        overwrite: Whether to replace a model that `folder` holds.

    >>> from torch import nn
    >>> network = nn.Sequential(nn.Flatten(), nn.LazyLinear(128), nn.ReLU(), nn.Linear(128, 64))
    >>> make_predictor(network, "mine", "drive", inputs=["features"], history=4)  # doctest: +SKIP
    """
    options = _options(network, inputs, history, steps, standardise, batch_size, learning_rate, device)
    options |= {"sequences": sequences, "classes": classes, "segmenter": segmenter, "overwrite": overwrite}
    return train(
        _opened(dataset), Path(folder).expanduser(), seed=seed, set_b=set_b, latency_s=latency_s, **options
    )


def compare(
    networks: nn.Module | Mapping[str, nn.Module],
    dataset: Dataset | str | Path,
    *,
    inputs: Sequence[str],
    history: int = 1,
    set_b: Sequence[int] | None = None,
    latency_s: float = 0.0,
    folds: int = 5,
    probes: int | None = None,
    steps: int = window.STEPS,
    batch_size: int = window.BATCH,
    learning_rate: float = window.RATE,
    standardise: bool | None = None,
    our_steps: int | None = None,
    classes: Sequence[str] | None = None,
    segmenter: AnySegmenter = None,
    seed: int = 0,
    device: str = "auto",
) -> Comparison:
    """Scores networks beside our own method and the plain rivals, all on the same folds of whole sequences.

    For each fold a copy of each network is trained, from the weights that it has now. So a network that has
    already learnt from this dataset is flattered. The other arguments are those of `make_predictor`.

    Args:
        networks: One, or several by their names.
        dataset: With a sequence or more for each fold.
        inputs: What the networks read. Ours reads the same, but no `past_beam`.
        history: The rows in a window.
        set_b: The beams whose powers are measured in each row.
        latency_s: Is charged to every predictor and rival.
        folds: How many.
        probes: Also replays the closed loop, with this many probes a slot.
        steps: For the networks.
        batch_size: For the networks.
        learning_rate: For the networks.
        standardise: For the networks.
        our_steps: For our method. By default they go by the dataset's size, as in `beam train`.
        classes: The names of the masks.
        segmenter: Makes masks from the dataset's images.
        seed: Of the folds, the training and the intervals.
        device: Where the networks are trained.

    Returns:
        A dictionary of each predictor's scores, as `cross_validate` gives them. It prints as one table.

    >>> print(compare(network, "drive", inputs=["position"], probes=2, latency_s=0.2))  # doctest: +SKIP
    """
    dataset = _opened(dataset)
    named = networks if isinstance(networks, Mapping) else {type(networks).__name__: networks}
    require(OURS not in named, f"the table has a row {OURS} already: give that network another name")
    runs = {
        name: _options(each, inputs, history, steps, standardise, batch_size, learning_rate, device)
        for name, each in named.items()
    }
    runs[OURS] = {
        "inputs": [name for name in _names(inputs) if name != "past_beam"] or None,
        "steps": our_steps,
    }
    shared: dict[str, Any] = {"set_b": set_b, "latency_s": latency_s, "probes": probes}
    shared |= {"classes": classes, "segmenter": segmenter}
    return Comparison(
        {name: cross_validate(dataset, folds, seed, **shared, **own) for name, own in runs.items()}
    )


class Examples(NamedTuple):
    """A row for each sample. Where a label is not known, it is negative."""

    windows: FloatArray  # (samples, history, F), float32
    beam: IntArray  # the best, a latency later
    power: FloatArray | None  # (samples, beams), linear, a latency later
    blocked: IntArray | None  # (samples, 1 + slots)
    sequence: IntArray


def examples(
    dataset: Dataset | str | Path,
    *,
    inputs: Sequence[str],
    history: int = 1,
    set_b: Sequence[int] | None = None,
    latency_s: float = 0.0,
    sequences: Sequence[int] | None = None,
    classes: Sequence[str] | None = None,
    segmenter: AnySegmenter = None,
) -> Examples:
    """For a training loop of your own: the windows that a network gets if it is exported as it is.

    Args:
        dataset: A `Dataset` or its folder.
        inputs: As in `make_predictor`, like the next three.
        history: The rows in a window.
        set_b: The beams whose powers are measured in each row.
        latency_s: How much later the labels are.
        sequences: By default, all that are not held out.
        classes: The names of the masks.
        segmenter: Makes masks from the dataset's images.

    Returns:
        `windows` (samples, history, F), and their labels `beam` (samples,), `power` (samples, beams) and
        `blocked` (samples, 1 + slots), with each sample's `sequence`. An unknown label is negative or NaN.

    >>> windows, beam, *_ = examples("drive", inputs=["position"], history=4)  # doctest: +SKIP
    """
    dataset, names = _opened(dataset), _names(inputs)
    if sequences is None:
        sequences = [each for each in dataset.sequences if each not in dataset.held_out]
    chosen = list(sequences)
    require(chosen, f"all of {dataset.folder} is held out for testing: name the sequences")
    replay = Replay(dataset, configure(dataset, names, classes, segmenter, set_b, past_beam=True), segmenter)
    config = window.laid_out(replay, chosen, names, history)
    windows = np.nan_to_num(window.read(Replay(dataset, config, replay.segmenter), chosen))
    outcomes = outcomes_ahead(dataset, chosen, latency_s)
    return Examples(
        windows, outcomes.beam.astype(np.int64), outcomes.power, outcomes.blocked, outcomes.sequence
    )


def _options(
    network: nn.Module,
    inputs: Sequence[str],
    history: int,
    steps: int,
    standardise: bool | None,
    batch_size: int,
    learning_rate: float,
    device: str,
) -> dict[str, Any]:
    """Those of `train` that make it train this network."""
    require(steps >= 0, f"steps must be 0 or more, not {steps}")
    names, scaled = _names(inputs), steps > 0 if standardise is None else standardise
    trainer = window.WindowTrainer(network, names, history, scaled, batch_size, learning_rate, device)
    return {"inputs": names, "steps": steps, "method": METHOD, "trainer": trainer}


def _names(inputs: Sequence[str]) -> list[str]:
    names = [name.strip().lower() for name in (inputs.split(",") if isinstance(inputs, str) else inputs)]
    require(names, 'name what the network reads, such as inputs=["position", "features"]')
    return names


def _opened(dataset: Dataset | str | Path) -> Dataset:
    return dataset if isinstance(dataset, Dataset) else Dataset(dataset)
