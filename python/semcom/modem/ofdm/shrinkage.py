"""Wiener filtering under the prior that the data themselves make most likely (empirical Bayes).

In a basis where the prior is diagonal, coefficient i is signal of variance s_i plus noise of variance 1. Its
Wiener weight is w_i = s_i / (1 + s_i), and the log evidence of complex coefficients c, against there being no
signal at all, is the sum of w_i |c_i|^2 - log(1 + s_i).
"""

import numpy as np

from semcom.array_types import FloatArray

#: A prior's strengths, from well below the noise to that of a link with no noise but rounding.
STRENGTHS = 10 ** np.arange(-2.0, 10.1, 0.5)
_MARGIN = 3.0  # of log evidence, by which a prior must beat no signal. It pays for the choice among many.


class Priors:
    """A family of priors.

    Args:
        shapes: (shapes, coefficients) variances, each of which is tried at all `strengths`.
        strengths: Their factors.
    """

    def __init__(self, shapes: FloatArray, strengths: FloatArray = STRENGTHS) -> None:
        self.variances = shapes[:, None, :] * strengths[:, None]
        # At a high SNR the weights round to 1, so the evidence is summed over what they leave.
        self._left = 1 / (1 + self.variances)
        self._cost = np.log1p(self.variances).sum(2)

    def best(self, powers: FloatArray, draws: float = 1.0) -> tuple[int, FloatArray] | None:
        """The likeliest prior's shape and variances, or None if there seems to be no signal.

        Args:
            powers: (shapes, coefficients) or (coefficients,): the mean of |c|^2, where noise gives 1.
            draws: How many complex values each mean is of. A real value is half of one.
        """
        powers = np.asarray(powers, float)
        misfit = (self._left @ powers[..., None])[..., 0] + self._cost
        shape, strength = divmod(int(misfit.argmin()), misfit.shape[1])
        unexplained = powers[shape].sum() if powers.ndim == 2 else powers.sum()
        if not draws * (unexplained - misfit[shape, strength]) > _MARGIN:
            return None
        return shape, self.variances[shape, strength]
