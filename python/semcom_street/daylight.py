"""The light of one site as it drifts, and the noise of its cameras' sensors."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from semcom_street.cameras import Light

#: From the end of an episode to the start of the next.
PAUSE_S = 60.0
SUN_RAD_PER_S = 2 * np.pi / 86_400
WAVES = 6
PERIODS_S = (30, 1500)
#: Standard deviations of the logarithm: of the sunlight under clouds, of the sky's, and of each colour.
CLOUDS, SKY, COLOUR = 0.6, 0.15, 0.03
#: Standard deviations in levels of 255: at black, and at white.
NOISE_LEVELS = (4.0, 2.0)


class Daylight:
    """The sun goes round, clouds dim it, and the sky's brightness and colour wander."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._first = Light.draw(rng)
        shortest, longest = np.log(PERIODS_S)
        self._periods_s = np.exp(rng.uniform(shortest, longest, (5, WAVES)))
        self._phases = rng.uniform(0, 2 * np.pi, (5, WAVES))

    def at(self, time_s: float) -> Light:
        waves = np.sin(2 * np.pi * time_s / self._periods_s + self._phases)
        clouds, sky, *colour = waves.sum(1) * np.sqrt(2 / WAVES)  # each of unit variance
        gain = np.exp(SKY * sky + COLOUR * np.array(colour))
        first = self._first
        return replace(
            first,
            sun_direction=Rotation.from_euler("z", -SUN_RAD_PER_S * time_s).apply(first.sun_direction),
            sun=first.sun * gain * np.exp(min(0, CLOUDS * clouds)),
            ambient=first.ambient * gain,
            zenith=first.zenith * gain,
            horizon=first.horizon * gain,
        )


def noisy(images: NDArray[np.uint8], rng: np.random.Generator) -> NDArray[np.uint8]:
    """Independent in each pixel and colour. The gamma curve makes it strongest in the dark."""
    black, white = NOISE_LEVELS
    deviation = black + (white - black) * images.astype(np.float32) / 255
    drawn = images + deviation * rng.standard_normal(images.shape, np.float32)
    return np.asarray(drawn.round().clip(0, 255), np.uint8)
