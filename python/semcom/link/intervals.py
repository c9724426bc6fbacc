"""Confidence intervals of error rates."""

import math

Z_95 = 1.959964


def wilson(errors: float, trials: float) -> tuple[float, float]:
    """Wilson's 95% score interval of the rate `errors / trials`."""
    rate, slack = errors / trials, Z_95**2 / trials
    middle, half = rate + slack / 2, math.sqrt(slack * rate * (1 - rate) + slack**2 / 4)
    return max((middle - half) / (1 + slack), 0.0), min((middle + half) / (1 + slack), 1.0)
