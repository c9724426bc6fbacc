"""The contract of a beam method. docs/plugins.md shows how to add one.

A method is a class, registered under the entry-point group `semcom.beam_methods`. A model's card names it.
"""

from typing import Protocol

from semcom.array_types import FloatArray
from semcom.beam.instant import Instant
from semcom.beam.model import BeamModel
from semcom.plugins import BEAM_METHODS


class Method(Protocol):
    """Scores the beams of each user, one instant after another. It need inherit from nothing.

    The `Predictor` checks what goes in, and turns the scores into probabilities. A method may also have:

    - `trainer`, on the class: where its `semcom.beam.trainer.Trainer` is, as `"module"` or
      `"module:object"`. Only training imports that, so it may need torch.
    - `knocked_deg`: how far each camera is found to have turned since training, or 0.
    - `delayed_s`: how much later against the positions each camera is found to be than in training, or 0.
    - `box`: (users, cameras, 4), the boxes that its last step picked from the detections.
    - `takes_stretches`: true if `step` may be given a `Stretch`, which is several instants at once.
    - `follower()`: makes a `Follower`, which scores a later moment from what `step` found.
      Without it, a model of positions and boxes is aimed ahead by a second method, given the moved users.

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
                (users, cameras, 4), `past_beam` (users,), `powers` (users, beams) or None, `features`
                (users, features) or None, and `masks` and `detections` for each camera. What is missing, or
                not among `config.inputs`, is NaN, -1 for a beam, and None for a camera. So are the powers
                outside a `config.set_b`.

        Returns:
            The logits of the beams, (users, beams), and those of a blockage now and in each slot ahead,
            (users, 1 + slots). The second is None where `config.slots` is. Logits are finite natural
            logarithms, also for a user of whom nothing is known.
        """


class Follower(Protocol):
    """Scores the beams of a later moment, after its method's `step` of each instant."""

    def __call__(self, moved: Instant, ahead_s: float) -> FloatArray:
        """From the instant with its users moved on by `ahead_s`, to logits of shape (users, beams)."""


def method_named(name: str) -> type[Method]:
    method: type[Method] = BEAM_METHODS.load(name)
    return method
