"""The error of a user's reported position."""

import numpy as np

from semcom.array_types import FloatArray
from semcom_street.settings import SLOT_S, Users


def unit_error(users: Users, slots: int, count: int, rng: np.random.Generator) -> FloatArray:
    """(slots, count, 3): stationary Gauss-Markov, of unit variance in x and y, held between fixes.

    From one fix to the next, e ← a e + √(1 − a²) n, with white noise n and a = exp(−Δt / correlation time).
    It is NaN in z where users report no height.
    """
    fix = np.floor(np.arange(slots) * SLOT_S * users.gps_rate_hz + 1e-9).astype(int)
    correlation = np.exp(-1 / (users.gps_rate_hz * users.gps_correlation_s))
    error = rng.standard_normal((fix[-1] + 1, count, 3)) * (1, 1, 0 if users.report_height else np.nan)
    for step in range(1, len(error)):
        error[step] = correlation * error[step - 1] + np.sqrt(1 - correlation**2) * error[step]
    return error[fix]
