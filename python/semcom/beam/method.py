"""The contract of a beam method, and of its trainer. docs/plugins.md shows how to add one.

A method is a class, registered under the entry-point group `semcom.beam_methods`. A model's card names it.
"""

import pkgutil
from pathlib import Path
from typing import Protocol

from semcom.array_types import FloatArray
from semcom.beam.instant import Instant
from semcom.beam.model import BeamConfig, BeamModel
from semcom.beam.probabilities import ProbabilityFit
from semcom.beam.sensing.replay import Replay
from semcom.errors import InputError
from semcom.plugins import BEAM_METHODS


class Method(Protocol):
    """Scores the beams of each user, one instant after another. It need inherit from nothing.

    The `Predictor` checks what goes in, and turns the scores into probabilities. A method may also have:

    - `trainer`, on the class: where its `Trainer` is, as `"module"` or `"module:object"`. Only training
      imports that, so it may need torch.
    - `knocked_deg`: how far each camera is found to have turned since training, or 0.
    - `box`: (users, cameras, 4), the boxes that its last step picked from the detections.
    - `takes_stretches`: true if `step` may be given a `Stretch`, which is several instants at once.

    Args:
        model: Its `config` is the card's configuration, with the method's own numbers in `config.settings`.
            Any other files of the method lie in `model.folder`.
    """

    def __init__(self, model: BeamModel) -> None: ...

    def reset(self) -> None:
        """Forgets the earlier instants. It is called before each sequence, and when time runs backwards."""

    def step(self, instant: Instant) -> tuple[FloatArray, FloatArray | None]:
        """Scores one instant, which may have no users.

        Args:
            instant: Has every field in the model's shapes: `position_m` (users, 3), `box`
                (users, cameras, 4), `past_beam` (users,), `powers` (users, beams) or None, and `masks` and
                `detections` for each camera. What is missing, or not among `config.inputs`, is NaN, -1
                for a beam, and None for a camera.

        Returns:
            The logits of the beams, (users, beams), and those of a blockage now and in each slot ahead,
            (users, 1 + slots). The second is None where `config.slots` is. Logits are finite natural
            logarithms, also for a user of whom nothing is known.
        """


class Trainer(Protocol):
    """Makes a model of one method for `beam train`. A module with these two functions is one.

    Both are given a `replay` of the dataset and the `sequences` to learn from. `replay.config` is the
    model's configuration. `replay.instants(sequence)` gives the instants, which
    `semcom.beam.predictor.completed(instant, replay.config)` makes into what `Method.step` is given. Their
    users, one after another, are the rows of `replay.dataset.column("truth.beam", sequences)`.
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


def method_named(name: str) -> type[Method]:
    method: type[Method] = BEAM_METHODS.load(name)
    return method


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
