"""Moving pictures that need no camera and no download."""

import math
from pathlib import Path

import numpy as np
from PIL import Image

from semcom.io.cameras import EARLY_S, Shot
from semcom.io.pictures import Page

NAME = "drive:pan"
SIDE = 256  # of its pictures, in pixels
PERIODS_S = 5.0, 7.0, 11.0  # of the movement across, of that up and down, and of the zoom


class Pan:
    """A camera's feed that wanders for ever over the portrait of Grace Hopper in matplotlib's sample data."""

    live = False

    def __init__(self, rate_hz: float) -> None:
        from matplotlib import cbook

        path = cbook.get_sample_data("grace_hopper.jpg", asfileobj=False)
        self._photograph = Page(Path(str(path))).read().convert()
        self._rate_hz, self._given = rate_hz, -1
        self.passed_over = 0

    def at(self, time_s: float) -> Shot | None:
        index = int((time_s + EARLY_S) * self._rate_hz)
        if index <= self._given:
            return None
        self.passed_over += index - self._given - 1
        self._given, taken_s = index, index / self._rate_hz
        across, down, zoom = (math.sin(math.tau * taken_s / period_s) for period_s in PERIODS_S)
        width, height = self._photograph.size
        side = (0.78 + 0.08 * zoom) * min(width, height)
        left, top = (0.5 + 0.49 * across) * (width - side), (0.3 + 0.29 * down) * (height - side)
        view = left, top, left + side, top + side
        return taken_s, np.asarray(self._photograph.resize((SIDE, SIDE), Image.Resampling.HAMMING, view))

    def ended(self, time_s: float) -> bool:
        return False

    def close(self) -> None:
        """It holds nothing open."""
