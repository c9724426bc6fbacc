"""A causal Bayesian filter over the decoder's posteriors: gap, closing speed and uncertainty.

The belief is a mixture with one Gaussian over (gap, speed, acceleration) for each likely message. A reading
cuts each Gaussian at the borders between messages, weighs the pieces by the posterior, and merges those
that fall on one message. Any message may also be reached by a jump, which is how a cut-in is found.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.linalg import expm

from semcom.array_types import FloatArray, IntArray
from semcom.errors import require
from semcom.link.table import mixture

MAX_SENDERS = 1024  # past this, the one that has been silent longest loses its track
MEMORY_S = 10.0  # after a longer silence the track starts afresh
JUMPS_PER_S = 0.002  # cut-ins and departures
MANOEUVRES_PER_S = 0.1

SPEED_MEMORY_S = 20.0
ACCELERATION_MEMORY_S = 2.0
ACCELERATION_M_S2 = 0.7  # standard deviation, in steady following
FRESH = np.diag([0.0, 3.0, 1.0]) ** 2  # covariance of (m, m/s, m/s²) after a jump
MANOEUVRE = np.diag([0.5, 1.0, 3.0]) ** 2  # what hard braking or a slip of the range sensor adds


@dataclass(frozen=True)
class Track:
    """One entry per reading."""

    track_m: FloatArray
    closing_speed_m_s: FloatArray  # positive when the gap shrinks
    uncertainty_m: FloatArray  # the RMS error that the filter expects of `track_m`


class Tracker:
    """Follows one gap. The result does not depend on how the readings are cut into calls.

    >>> import numpy as np
    >>> from semcom.link.tracker import Tracker
    >>> tracker = Tracker(np.arange(1.0, 257.0), interval_s=0.1)
    >>> posterior = np.eye(256)[[49, 49, 49]]  # or `Decoder.decode(..., posterior=True).posterior`
    >>> tracker.push(posterior, steps=np.ones(3, int)).track_m.round().tolist()
    [50.0, 50.0, 50.0]
    """

    def __init__(self, distances_m: FloatArray, interval_s: float = 0.1) -> None:
        """`distances_m` is the distance of each message, rising evenly; `interval_s` parts two readings."""
        require(1e-6 <= interval_s <= 3600, "the interval must lie between 1 µs and an hour, in seconds")
        self._distances_m = np.array(distances_m, np.float64)
        spacing_m = np.diff(self._distances_m)
        require(
            len(spacing_m) and spacing_m[0] > 0 and np.allclose(spacing_m, spacing_m[0], rtol=1e-3),
            "the tracker needs two or more distances that rise evenly",
        )
        self.interval_s = float(interval_s)
        self._belief = np.zeros((mixture.HYPOTHESES, 4, 4))

    def reset(self) -> None:
        """Forgets the track, as when another transmitter takes over."""
        self._belief[:] = 0

    def push(self, posterior: FloatArray, steps: IntArray) -> Track:
        """Takes (N, messages) posteriors, each `steps` intervals after the one before.

        A step below 1 starts the track afresh. A row that is not a distribution says nothing.

        Returns:
            `track_m`, `closing_speed_m_s` (positive when the gap shrinks) and `uncertainty_m`, each (N,).
        """
        posterior, steps = np.array(posterior, np.float32, order="C"), np.asarray(steps)
        shape = (steps.size, len(self._distances_m))
        require(
            steps.ndim == 1 and posterior.shape == shape,
            f"the tracker needs N steps and posteriors of shape (N, {shape[1]}), not {posterior.shape}",
        )
        result = np.empty((3, len(steps)))
        if len(steps):
            distinct, which = np.unique(steps, return_inverse=True)
            motions = np.array([_motion(count * self.interval_s) for count in distinct.tolist()])
            mixture.run(self._belief, posterior, motions, which, self._distances_m, FRESH, result)
        return Track(*result)


@lru_cache(maxsize=256)
def _motion(elapsed_s: float) -> FloatArray:
    """For steady following and for a manoeuvre: how the state moves, and the noise that it gains.

    The shape is (way, 2, 4, 4), in the layout of `mixture`. What the two ways' chances leave is a jump's.
    """
    ways = np.zeros((2, 2, 4, 4))
    if not 0 < elapsed_s <= MEMORY_S:
        return ways
    drift = np.array([[0, 1, 0], [0, -1 / SPEED_MEMORY_S, 1], [0, 0, -1 / ACCELERATION_MEMORY_S]])
    diffusion = np.diag([0, 0, 2 * ACCELERATION_M_S2**2 / ACCELERATION_MEMORY_S])
    blocks = expm(np.block([[-drift, diffusion], [np.zeros((3, 3)), drift.T]]) * elapsed_s)  # Van Loan
    move, half = blocks[3:, 3:].T, expm(drift * elapsed_s / 2)
    steady = math.exp(-MANOEUVRES_PER_S * elapsed_s)
    ways[:, 0, :3, :3] = move
    ways[:, 1, :3, :3] = move @ blocks[:3, 3:]
    ways[1, 1, :3, :3] += half @ MANOEUVRE @ half.T
    ways[:, 0, 3, 3] = math.exp(-JUMPS_PER_S * elapsed_s) * np.array([steady, 1 - steady])
    return ways
