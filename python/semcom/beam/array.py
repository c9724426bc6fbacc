"""A horizontal uniform linear array, and its response to a direction.

The world is in metres with z up. Azimuth runs from +x towards +y, and zenith down from +z.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from semcom.array_types import ComplexArray, FloatArray
from semcom.errors import require

SPEED_OF_LIGHT = 299_792_458.0
MAX_ELEMENTS = 1024


@dataclass(frozen=True)
class LinearArray:
    """A horizontal uniform linear array.

    Seen from behind, looking along the boresight, elements are numbered from left to right.

    With the default boresight they lie along +x, as in equation 3 of the environment-semantics paper.

    Args:
        elements: From 1 to 1,024.
        carrier_hz: The carrier's frequency.
        spacing: Between elements, in wavelengths at the carrier.
        position_m: The x, y and z of its centre.
        boresight_deg: The azimuth that it faces: 0 is +x, and 90 is +y.

    >>> from semcom.beam.array import LinearArray
    >>> array = LinearArray(elements=8, carrier_hz=28e9)
    >>> array.response(array.sine_towards([5.0, 10.0, 0.0])).shape
    (8,)
    """

    elements: int = 64
    carrier_hz: float = 28e9
    spacing: float = 0.5
    position_m: tuple[float, float, float] = (0.0, 0.0, 0.0)
    boresight_deg: float = 90.0

    def __post_init__(self) -> None:
        require(
            isinstance(self.elements, int) and 1 <= self.elements <= MAX_ELEMENTS,
            f"an array has 1 to {MAX_ELEMENTS} elements, not {self.elements}",
        )
        require(0 < self.carrier_hz < 1e15, f"carrier_hz must be a radio frequency, not {self.carrier_hz}")
        require(0 < self.spacing < math.inf, f"spacing must be above 0 wavelengths, not {self.spacing}")
        object.__setattr__(self, "position_m", tuple(map(float, self.position_m)))
        require(
            len(self.position_m) == 3 and np.isfinite([*self.position_m, self.boresight_deg]).all(),
            "an array's position_m is three numbers, and its boresight_deg one",
        )

    @property
    def wavelength_m(self) -> float:
        return SPEED_OF_LIGHT / self.carrier_hz

    def sine(self, azimuth_rad: ArrayLike, zenith_rad: ArrayLike = math.pi / 2) -> FloatArray:
        """The sine of a direction's angle from broadside, positive to the right. It alone matters."""
        return np.asarray(
            np.sin(zenith_rad) * np.sin(math.radians(self.boresight_deg) - np.asarray(azimuth_rad))
        )

    def sine_towards(self, position_m: ArrayLike) -> FloatArray:
        """`sine` of the straight line to each position, shape (..., 3)."""
        x, y, z = np.moveaxis(np.asarray(position_m, np.float64) - self.position_m, -1, 0)
        return self.sine(np.arctan2(y, x), np.arctan2(np.hypot(x, y), z))

    def response(self, sine: ArrayLike, offset_hz: ArrayLike = 0.0) -> ComplexArray:
        """Equation 3 at `offset_hz` from the carrier, shape (..., elements), so beams squint.

        Phase is counted from the array's centre, to which paths are traced. The elements' own pattern
        belongs to a path's gain.
        """
        turns = self.spacing * np.asarray(sine, np.float64) * (1 + np.asarray(offset_hz) / self.carrier_hz)
        steps = np.empty((*turns.shape, self.elements), np.complex128)
        steps[...] = np.exp(2j * np.pi * turns)[..., None]
        steps[..., 0] = np.exp(-1j * np.pi * turns * (self.elements - 1))
        return np.cumprod(steps, -1, out=steps)  # far cheaper than an exponential per element
