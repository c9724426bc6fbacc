"""The contract of a beam method's trainer, which is optional. docs/plugins.md shows how to add one."""

import pkgutil
from pathlib import Path
from typing import Protocol

from semcom.beam.method import method_named
from semcom.beam.model import BeamConfig
from semcom.beam.probabilities import ProbabilityFit
from semcom.beam.sensing.replay import Replay
from semcom.errors import InputError


class Trainer(Protocol):
    """Makes a model of one method for `beam train`. A module with these two functions is one.

    Both are given a `replay` of the dataset and the `sequences` to learn from. `replay.config` is the
    model's configuration. `replay.instants(sequence)` gives the instants, which
    `semcom.beam.predictor.completed(instant, replay.config)` makes into what `Method.step` is given. Their
    users, one after another, are the rows of `replay.dataset.column("truth.beam", sequences)`.
    Where `replay.config.ahead_s` is above 0, the beams to learn are those of so much later, which
    `semcom.beam.latency.outcomes_ahead` gives.
    """

    def configured(self, replay: Replay, sequences: list[int]) -> BeamConfig | None:
        """`replay.config` with the `inputs`, `slots` and `settings` that the method's card shall have.

        Returns:
            None if the method cannot learn from this data.
        """

    def train(
        self, replay: Replay, sequences: list[int], path: Path, steps: int | None
    ) -> list[ProbabilityFit]:
        """Writes the method's files, if it has any. `replay.config` is now what `configured` returned.

        Args:
            path: The model folder's `predictor.onnx`, which `BeamModel.graph()` opens. Files of other
                names go beside it.
            steps: The user's `--steps`, or None for the trainer's own number.

        Returns:
            The calibration of the logits, by the number of silent cameras. With none, they count as they are.
        """


def trainer_of(name: str) -> Trainer:
    """Imports the trainer of the method of this name."""
    where = getattr(method_named(name), "trainer", None)
    if where is None:
        raise InputError(f"the beam method {name!r} has no trainer: choose another, or leave out --method")
    try:
        trainer: Trainer = pkgutil.resolve_name(where)
    except (ImportError, AttributeError) as error:
        raise InputError(
            f"the trainer of the beam method {name!r} cannot be loaded from {where} ({error}): "
            "install what it needs"
        ) from error
    return trainer
