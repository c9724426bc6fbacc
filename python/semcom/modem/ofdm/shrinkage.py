"""Wiener filtering under the prior that the data themselves make most likely (empirical Bayes).

In a basis where the prior is diagonal, coefficient i is signal of variance s_i plus noise of variance 1. Its
Wiener weight is w_i = s_i / (1 + s_i), and the log evidence of complex coefficients c, against there being no
signal at all, is the sum of w_i |c_i|^2 - log(1 + s_i).
"""

import numpy as np

from semcom.array_types import FloatArray
from semcom.jit import kernel

#: A prior's strengths, from well below the noise to that of a link with no noise but rounding.
STRENGTHS = 10 ** np.arange(-2.0, 10.1, 0.5)
MARGIN = 3.0  # of log evidence, by which a prior must beat no signal. It pays for the choice among many.


class Priors:
    """A family of priors.

    Args:
        shapes: (shapes, coefficients) variances, each of which is tried at all `strengths`.
        strengths: Their factors.

    Attributes:
        variances: (shapes, strengths, coefficients), s.
        left: Likewise, 1 - w. At a high SNR the weights round to 1, so the evidence is summed over this.
        cost: (shapes, strengths), the sum of log(1 + s).
    """

    def __init__(self, shapes: FloatArray, strengths: FloatArray = STRENGTHS) -> None:
        self.variances = (shapes[:, None, :] * strengths[:, None]).astype(np.float32)
        self.left = 1 / (1 + self.variances)
        self.cost = np.log1p(self.variances).sum(2)

    def best(
        self, powers: FloatArray, noise: float, draws: float = 1.0, margin: float = MARGIN
    ) -> tuple[int, FloatArray] | None:
        """The likeliest prior's shape and variances, or None if there seems to be no signal.

        Args:
            powers: float32 (shapes, coefficients), or one row for all shapes: the mean of |c|^2.
            noise: What noise alone gives each of them.
            draws: How many complex values each mean is of. A real value is half of one.
            margin: The log evidence by which the prior must beat no signal.
        """
        shape, strength, evidence = likeliest(powers, noise, self.left, self.cost)
        return (shape, self.variances[shape, strength]) if draws * evidence > margin else None


@kernel
def likeliest(powers: FloatArray, noise: float, left: FloatArray, cost: FloatArray) -> tuple[int, int, float]:
    """The shape and the strength with the most evidence, and that evidence."""
    best_shape, best_strength, least = 0, 0, np.inf
    for shape in range(left.shape[0]):
        seen = powers[shape % len(powers)]
        for strength in range(left.shape[1]):
            shares, unexplained = left[shape, strength], np.float32(0)
            for n in range(len(seen)):
                unexplained += shares[n] * seen[n]
            misfit = unexplained / noise + cost[shape, strength]
            if misfit < least:
                best_shape, best_strength, least = shape, strength, misfit
    total = 0.0
    for value in powers[best_shape % len(powers)]:
        total += value
    return best_shape, best_strength, total / noise - least
