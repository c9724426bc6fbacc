"""The powers and the features of an instant. A model of a Set B is never given another beam's power."""

import numpy as np
from numpy.typing import NDArray

from semcom.array_types import FloatArray
from semcom.beam.instant import Instant
from semcom.beam.model import BeamConfig
from semcom.datasets.measurements import MAX_FEATURE
from semcom.errors import require

#: A sweep that lacks more than this share of the beams is sparse: its strongest is too seldom the best.
SPARSE_SHARE = 0.2
LEAST_POWER = 1e-30


def given_powers(instant: Instant, config: BeamConfig) -> FloatArray | None:
    """(users, beams), linear, with NaN for what is not measured, or is outside the model's Set B."""
    users, count = len(instant.users), len(config.set_b)
    if not users or instant.powers is None or "powers" not in config.inputs:
        return None
    powers = given = np.asarray(instant.powers, np.float64)
    if count < config.beams and count and given.shape == (users, count):
        powers = np.full((users, config.beams), np.nan)
        powers[:, config.set_b] = given
    alone = f", or those of the {count} of Set B" if count else ""
    require(
        powers.shape == (users, config.beams), f"give each user the powers of {config.beams} beams{alone}"
    )
    return only_set_b(np.where((powers >= 0) & (powers < np.inf), powers, np.nan), config)


def given_features(instant: Instant, config: BeamConfig) -> FloatArray | None:
    """(users, features), in single precision as a dataset holds them, with NaN for what is missing."""
    users = len(instant.users)
    if not users or instant.features is None or "features" not in config.inputs:
        return None
    features = np.asarray(instant.features, np.float64)
    require(features.shape == (users, config.features), f"give each user {config.features} features")
    return np.where(np.abs(features) <= MAX_FEATURE, features, np.nan).astype(np.float32)


def only_set_b(powers: FloatArray, config: BeamConfig) -> FloatArray:
    """(rows, beams), with NaN outside the model's Set B, if it has one."""
    if not config.set_b:
        return powers
    kept = np.full(powers.shape, np.nan, powers.dtype)
    kept[:, config.set_b] = powers[:, config.set_b]
    return kept


def set_b_db(instant: Instant, config: BeamConfig) -> FloatArray:
    """(users, beams of Set B) of a `completed` instant, as `filled_db`."""
    if instant.powers is None:
        return np.full((len(instant.users), len(config.set_b)), np.nan)
    return filled_db(instant.powers[:, config.set_b])


def filled_db(powers: FloatArray) -> FloatArray:
    """Each row in dB. A beam that was not reported counts as the weakest that was."""
    powers = np.where(np.isnan(powers), np.fmin.reduce(powers, 1, keepdims=True), powers)
    return np.asarray(10 * np.log10(np.maximum(powers, LEAST_POWER)))


def sparse_set(powers: FloatArray) -> tuple[int, ...]:
    """The beams that were ever measured, if most sweeps of (rows, beams) are sparse. Otherwise none."""
    swept = powers[~np.isnan(powers).all(1)]
    if not len(swept) or np.median(np.isnan(swept).mean(1)) <= SPARSE_SHARE:
        return ()
    return tuple(np.flatnonzero(~np.isnan(swept).all(0)).tolist())


def too_sparse(powers: FloatArray | None, config: BeamConfig) -> NDArray[np.bool_] | bool:
    """For each user, whether a model that goes by whole sweeps alone is given a sparse one."""
    if powers is None or config.set_b or config.inputs != ("powers",):
        return False
    lacking = np.isnan(powers).mean(1)
    return np.asarray((lacking > SPARSE_SHARE) & (lacking < 1))
