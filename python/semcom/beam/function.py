"""A plain Python function as a beam model."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from semcom.array_types import FloatArray
from semcom.beam.inputs import configure, observed_inputs
from semcom.beam.instant import Instant
from semcom.beam.model import BeamModel
from semcom.beam.sensing.replay import AnySegmenter
from semcom.datasets import Dataset
from semcom.errors import require

Function = Callable[[Instant], Any]
LEAST_PROBABILITY = 1e-30


def as_model(
    function: Function,
    dataset: Dataset,
    inputs: Sequence[str] | None = None,
    set_b: Sequence[int] | None = None,
    slots: int | None = None,
    classes: Sequence[str] | None = None,
    segmenter: AnySegmenter = None,
    latency_s: float = 0.0,
) -> BeamModel:
    """A model for `evaluate`, `predict`, a `Predictor` or the Beam Predictor block, with no folder.

    `evaluate` and `predict` call this for a bare function.

    Args:
        function: Is called with each `Instant` that has users, in order of time, and never with the truth.
            It gives logits or probabilities (users, beams), or one beam's number for each user. If it has a
            method `reset`, that is called before each sequence.
        dataset: Gives the beams, the cameras and the number of features.
        inputs: What the instants hold, among `position`, `box`, `masks`, `features` and `past_beam`. By
            default, all that the dataset has observed, with no image segmented.
        set_b: The beams whose present powers the instants hold too.
        slots: With this, the function gives a pair: the beams' scores, and the logits (users, 1 + slots) of a
            blockage now and in each slot ahead.
        classes: The names of the masks. By default, the vehicles'.
        segmenter: Makes masks from the dataset's images. Give `evaluate` the same.
        latency_s: How far ahead the function's answers look. The controller is told so, and `evaluate`
            charges that latency unless it is given another.

    >>> from semcom.beam.evaluate import evaluate
    >>> from semcom.beam.function import as_model
    >>> from semcom.datasets import Dataset
    >>> def strongest(instant):
    ...     return np.nanargmax(instant.powers, 1)
    >>> clip = Dataset("captures/street")
    >>> evaluate(clip, as_model(strongest, clip, set_b=range(4, 64, 8)))["top1"]  # doctest: +SKIP
    """
    if inputs is None:
        inputs = observed_inputs(dataset, segmenter is not None) or ["powers"]
    config = configure(dataset, inputs, classes, segmenter, set_b, past_beam=True)
    require(
        "powers" not in config.inputs or config.set_b,
        "a whole sweep holds the answer, so a function is given only the powers of a Set B: "
        "name one, as in as_model(function, dataset, set_b=[4, 12, 20])",
    )
    return BeamModel(
        getattr(function, "__name__", type(function).__name__),
        replace(config, method="function", slots=slots, latency_s=latency_s, ahead_s=latency_s),
        dataset.description.codebook,
        method=lambda model: _FunctionMethod(function, model),
    )


class _FunctionMethod:
    def __init__(self, function: Function, model: BeamModel) -> None:
        self._function, self._name, self._config = function, model.name, model.config
        self.reset = getattr(function, "reset", lambda: None)

    def step(self, instant: Instant) -> tuple[FloatArray, FloatArray | None]:
        users, beams, slots = len(instant.users), self._config.beams, self._config.slots
        if not users:
            return np.zeros((0, beams)), np.zeros((0, 1 + (slots or 0)))
        given = self._function(instant)
        require(
            isinstance(given, tuple) == (slots is not None),
            f"{self._name} must give a pair of beams and blockage if as_model has `slots`, and only then",
        )
        if slots is None:
            return self._logits(given, users), None
        blockage = np.asarray(given[1], np.float64)
        require(
            blockage.shape == (users, 1 + slots) and np.isfinite(blockage).all(),
            f"{self._name} must give finite logits of blockage in the shape {users, 1 + slots}",
        )
        return self._logits(given[0], users), blockage

    def _logits(self, given: Any, users: int) -> FloatArray:
        scores, beams = np.asarray(given, np.float64), self._config.beams
        if scores.shape == (users,):
            require(
                np.isin(scores, range(beams)).all(),
                f"{self._name} gave {scores[:4].tolist()}: a beam is a whole number from 0 to {beams - 1}",
            )
            scores = 1.0 * (scores[:, None] == np.arange(beams))
        require(
            scores.shape == (users, beams),
            f"{self._name} gave the shape {scores.shape}: give scores {users, beams}, or beams {(users,)}",
        )
        require((scores < np.inf).all(), f"{self._name} gave NaN or infinity: give every beam a score")
        if (scores >= 0).all() and np.allclose(scores.sum(1), 1, atol=1e-3):
            return np.asarray(np.log(np.maximum(scores, LEAST_PROBABILITY)))
        return np.asarray(np.maximum(scores, -1e30))
