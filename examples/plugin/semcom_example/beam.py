"""An example beam method: the best beam's number follows from the user's bearing.

The beams of a linear array's DFT codebook are evenly spaced in the sine of the angle from broadside. So,
whichever way the array faces, the best one is near a + b cos(bearing) + c sin(bearing).
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from semcom.beam.instant import Instant
from semcom.beam.model import BeamConfig, BeamModel
from semcom.beam.predictor import completed
from semcom.beam.probabilities import ProbabilityFit
from semcom.beam.sensing.replay import Replay

Floats = NDArray[np.floating]


def bearing_terms(position_m: Floats, config: BeamConfig) -> Floats:
    """1, and the cosine and sine of each user's bearing from the array: (users, 3), NaN with no position."""
    array_m = config.array.position_m if config.array else (0.0, 0.0)
    bearing = np.arctan2(position_m[:, 1] - array_m[1], position_m[:, 0] - array_m[0])
    return np.column_stack([np.ones(len(bearing)), np.cos(bearing), np.sin(bearing)])


class BearingMethod:
    """A `semcom.beam.method.Method`. Its settings are the `weights` a, b and c, and a `spread` in beams."""

    trainer = "semcom_example.beam"  # this module, for it has `configured` and `train`

    def __init__(self, model: BeamModel) -> None:
        self._config = model.config
        self._weights = np.array(model.config.settings["weights"])
        self._spread = model.config.settings["spread"]

    def reset(self) -> None:
        """It keeps no past."""

    def step(self, instant: Instant) -> tuple[Floats, None]:
        """The logits of the beams, (users, beams), and none of blockage."""
        expected_beam = bearing_terms(instant.position_m, self._config) @ self._weights
        distance = np.abs(np.arange(self._config.beams) - expected_beam[:, None])
        return np.nan_to_num(-distance / self._spread), None  # with no position, all beams are as likely


def configured(replay: Replay, sequences: list[int]) -> BeamConfig | None:
    """Fits the weights, which are few enough to be kept in the card."""
    from scipy.optimize import least_squares

    best_beam = replay.dataset.column("truth.beam", sequences)
    if "position" not in replay.config.inputs or best_beam is None:
        return None
    config = BeamConfig(
        "bearing", replay.config.beams, array=replay.config.array, origin_deg=replay.config.origin_deg
    )
    instants = [completed(each, config) for sequence in sequences for each in replay.instants(sequence)]
    terms = bearing_terms(np.concatenate([each.position_m for each in instants]), config)
    usable = (best_beam >= 0) & np.isfinite(terms).all(axis=1)
    if not usable.any():
        return None
    # A blocked user's best beam is a reflection's, far from the line, so large errors count for less.
    fit = least_squares(
        lambda weights: terms[usable] @ weights - best_beam[usable], [0, 0, 0], loss="soft_l1"
    )
    spread = max(float(np.abs(fit.fun).mean()), 0.5)
    return replace(config, settings={"weights": fit.x.tolist(), "spread": spread})


def train(replay: Replay, sequences: list[int], path: Path, steps: int | None) -> list[ProbabilityFit]:
    """A larger method would write its network to `path` here. This one has no files and no calibration."""
    return []
