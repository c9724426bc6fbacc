"""The band that the modem's signal takes. Repeats two constants, since importing the modem loads numba."""

SAMPLES_PER_SYMBOL = 2
HALF_WIDTH = (1 + 0.35) / 2  # in symbol rates


def holds(sample_rate_hz: float, symbol_rate_hz: float, offset_hz: float) -> bool:
    """Whether a signal this far from a recording's centre lies wholly inside it."""
    return abs(offset_hz) + HALF_WIDTH * symbol_rate_hz <= sample_rate_hz / 2
