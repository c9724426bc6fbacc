"""Training a user's own network on windows of named inputs, and exporting it."""

import copy
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import save
from torch import Tensor, nn
from tqdm import tqdm

from semcom.array_types import FloatArray
from semcom.beam.boxes.users import UserBoxes
from semcom.beam.latency import outcomes_ahead, times_and_users
from semcom.beam.methods.window import INPUT, METHOD, OUTPUT, Layout, Windows
from semcom.beam.model import BeamConfig
from semcom.beam.predictor import completed
from semcom.beam.probabilities import ProbabilityFit
from semcom.beam.scoring.scores import Outcomes
from semcom.beam.sensing.replay import DEFAULT_STEP_S, Replay
from semcom.beam.stretches import stretches
from semcom.datasets import Dataset
from semcom.errors import InputError, require
from semcom.io.onnx_graph import ROWS
from semcom_train.beam.fitting import blockage_loss, mean_and_spread, optimise, soft_labels
from semcom_train.beam.track import shares
from semcom_train.link.tensor.arguments import unwrapped
from semcom_train.link.tensor.export import export
from semcom_train.link.tensor.pair import require_module
from semcom_train.runtime import choose_device

STEPS, BATCH, RATE, DECAY = 1000, 64, 0.01, 0.05
MAX_NUMBERS = 1 << 28  # in all the windows of a training, each of which takes about 20 bytes
CHECKED_WINDOWS = 256  # on which the graph is held to torch


class Logits(nn.Module):
    """A network's logits of beams, and after them any of blockage."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, window: Tensor) -> Tensor:
        given = self.network(window)
        if isinstance(given, Tensor):
            return given
        beams, blockage = given
        return torch.cat([beams, blockage[:, None] if blockage.ndim == 1 else blockage], 1)


@dataclass(frozen=True)
class WindowTrainer:
    """A `semcom.beam.trainer.Trainer` that holds its network. The fields are those of `make_predictor`."""

    network: nn.Module
    inputs: Sequence[str]
    history: int = 1
    standardise: bool = True
    batch_size: int = BATCH
    learning_rate: float = RATE
    device: str = "auto"

    def __post_init__(self) -> None:
        require_module("network", self.network)
        require(self.batch_size >= 2, f"a batch has 2 windows or more, not {self.batch_size}")
        require(0 < self.learning_rate < math.inf, "the learning rate must be above 0")

    def configured(self, replay: Replay, sequences: list[int]) -> BeamConfig:
        config = laid_out(replay, sequences, self.inputs, self.history)
        layout = Layout.of(config)
        if self.standardise:
            newest = replace(config, settings=asdict(replace(layout, history=1)))
            rows = read(Replay(replay.dataset, newest, replay.segmenter), sequences)[:, 0]
            mean, spread = mean_and_spread(rows, rows.shape[1])
            layout = replace(layout, mean=tuple(mean.tolist()), spread=tuple(spread.tolist()))
        return replace(config, settings=asdict(layout), slots=self._slots(config, layout))

    def train(
        self, replay: Replay, sequences: list[int], path: Path, steps: int | None
    ) -> list[ProbabilityFit]:
        """A tenth of the sequences is kept from the network, and calibrates it. With 0 steps nothing does."""
        config = replay.config
        windows = torch.from_numpy(Windows(config).prepared(read(replay, sequences)))
        network, fits = self._copy(windows[:2]), []
        if steps != 0:
            outcomes = outcomes_ahead(replay.dataset, sequences, config.ahead_s)
            fits.append(self._fit(network, windows, outcomes, config, steps or STEPS))
        checked = windows[torch.linspace(0, len(windows) - 1, CHECKED_WINDOWS).long()]
        few = {INPUT: checked[:: CHECKED_WINDOWS // 8].clone()}
        export(
            "network", network.cpu(), few, path, [{INPUT: each} for each in checked.split(ROWS)], ROWS, OUTPUT
        )
        weights = {name: each.contiguous().clone() for name, each in network.network.state_dict().items()}
        path.with_suffix(".safetensors").write_bytes(save(weights))
        return fits

    def _copy(self, example: Tensor) -> Logits:
        """The user's network stays as it is, so that every fold starts from the same weights."""
        network = Logits(copy.deepcopy(unwrapped(self.network))).cpu().float().eval()
        with torch.no_grad():
            network(example)  # lazy layers find their shapes
        return network

    def _slots(self, config: BeamConfig, layout: Layout) -> int | None:
        """Tries the network on windows of zeros, and refuses shapes that do not fit."""
        widths = layout.widths(config)
        shape = (3, layout.history, sum(widths.values()))
        network = copy.deepcopy(unwrapped(self.network)).cpu().float().eval()
        try:
            with torch.random.fork_rng(), torch.no_grad():
                given = network(torch.zeros(shape))
        except (RuntimeError, TypeError, ValueError, IndexError, AssertionError) as error:
            held = ", ".join(f"{width} of {name}" for name, width in widths.items())
            raise InputError(
                f"the network fails on windows of shape (N, {shape[1]}, {shape[2]}), whose rows hold {held} "
                f"({str(error).strip().splitlines()[0] if str(error).strip() else repr(error)}): "
                "fit its first layer to them"
            ) from error
        paired = isinstance(given, tuple | list) and len(given) == 2
        beams, blockage = given if paired else (given, None)
        require(
            _shape(beams) == (3, config.beams),
            f"the network gives {_shape(beams)} for 3 windows: give logits (N, {config.beams}), one for each "
            "beam. Of a recurrent layer take the last step, as in `output[:, -1]`",
        )
        if not paired:
            return None
        require(
            isinstance(blockage, Tensor) and blockage.shape[:1] == (3,) and blockage.ndim <= 2,
            f"the network's second output is {_shape(blockage)}: give blockage logits (N, 1 + slots)",
        )
        assert blockage is not None
        return int(blockage.numel() // 3 - 1)

    def _fit(
        self, network: Logits, windows: Tensor, outcomes: Outcomes, config: BeamConfig, steps: int
    ) -> ProbabilityFit:
        device, beams = choose_device(self.device), config.beams
        labels, blocked = soft_labels(outcomes, beams), _blockage_targets(outcomes, config.slots)
        kept = shares(outcomes.sequence) == 0
        known = outcomes.beam >= 0 if blocked is None else (outcomes.beam >= 0) | (blocked >= 0).any(1)
        require(known.any(), "the dataset has no best beams to learn from: add `beam`, or every beam's power")
        if not (known & ~kept).any():
            kept[:] = False
        pool = torch.from_numpy(np.flatnonzero(known & ~kept))
        require(
            any(each.requires_grad for each in network.parameters()),
            "the network has no weights to train: export it as it is, with steps=0",
        )

        def loss() -> Tensor:
            rows = pool[torch.randint(len(pool), (self.batch_size,))]
            logits = network(windows[rows].to(device))
            total: Tensor = -(labels[rows].to(device) * logits[:, :beams].log_softmax(1)).sum(1).mean()
            if blocked is not None:
                total = total + blockage_loss(logits[:, beams:], torch.from_numpy(blocked)[rows].to(device))
            require(total.isfinite(), "the loss is no longer finite: lower learning_rate")
            return total

        optimise(network.to(device).train(), loss, steps, self.learning_rate, DECAY)
        if not kept.any():
            return ProbabilityFit()
        with torch.no_grad():
            logits = np.concatenate([network(each.to(device)).cpu() for each in windows[kept].split(1024)])
        states = None if blocked is None else blocked[kept]
        return ProbabilityFit.fit(logits[:, :beams], outcomes.beam[kept], logits[:, beams:], states)


def laid_out(replay: Replay, sequences: list[int], inputs: Sequence[str], history: int) -> BeamConfig:
    """`replay.config` as a window's, with the numbers as they are. A Set B that is not named comes last."""
    config, dataset = replay.config, replay.dataset
    require(len(set(inputs)) == len(inputs), f"name each input once, not {', '.join(inputs)}")
    order = tuple(dict.fromkeys([*inputs, *config.inputs]))
    layout = Layout(
        order, int(history) if isinstance(history, Integral) else history, _usual_step_s(dataset, sequences)
    )
    size = dataset.samples(sequences) * history * sum(layout.widths(config).values())
    require(
        size <= MAX_NUMBERS,
        f"the windows of {dataset.folder} hold over {MAX_NUMBERS:,} numbers: shorten the history",
    )
    return replace(config, method=METHOD, settings=asdict(layout))


def read(replay: Replay, sequences: list[int]) -> FloatArray:
    """(samples, history, F), in the inputs' own units, with NaN for what is missing."""
    config, parts = replay.config, []
    for sequence in tqdm(sequences, "reading", unit="sequence", leave=False, disable=None):
        windows, boxes = Windows(config), UserBoxes(config)
        parts += [
            windows.raw(boxes.step(completed(each, config))) for each in stretches(replay.instants(sequence))
        ]
    return np.concatenate(parts)


def _usual_step_s(dataset: Dataset, sequences: list[int]) -> float:
    """The median time between a user's rows."""
    steps = []
    for sequence in sequences:
        time_s, user = times_and_users(dataset.observed(sequence))
        order = np.lexsort((time_s, user))
        steps.append(np.diff(time_s[order])[np.diff(user[order]) == 0])
    steps_s = np.concatenate(steps)
    steps_s = steps_s[steps_s > 0]
    return float(np.median(steps_s)) if len(steps_s) else DEFAULT_STEP_S


def _blockage_targets(outcomes: Outcomes, slots: int | None) -> Any:
    if slots is None:
        return None
    require(
        outcomes.blocked is not None,
        "the network gives blockage too, and the dataset has none to learn from: add a column `blocked`",
    )
    assert outcomes.blocked is not None
    most = outcomes.blocked.shape[1]
    require(
        slots < most, f"the dataset has blockage now and {most - 1} slots ahead: give at most {most} logits"
    )
    return outcomes.blocked[:, : slots + 1]


def _shape(given: Any) -> Any:
    return tuple(given.shape) if isinstance(given, Tensor) else f"a {type(given).__name__}"
