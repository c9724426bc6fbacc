"""Spends Sionna RT's rays where a street's paths are.

Rays only discover paths. The image method then makes each one exact, so no gain depends on how rays are
spread. Sionna has no arguments for this, which is why its version is pinned.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from unittest import mock

import numpy as np

from semcom_street.engines import dr, mi, rt

#: The sine of a launched ray's elevation follows a Cauchy law of this centre and scale.
RISE, SPREAD = -0.04, 0.09
#: Of rays that hit a face, those that try its edges. A user's own roof diffracts strongly, and is small.
DIFFRACTION_SHARE = 0.35
#: Candidates whose hashes collide are lost.
HASHES_PER_RAY = 200


@contextmanager
def aimed(rays: int, way: int) -> Iterator[None]:
    with (
        mock.patch("sionna.rt.path_solvers.sb_deterministic.fibonacci_lattice", partial(_lattice, way)),
        mock.patch.multiple(
            "sionna.rt.path_solvers.sb_candidate_generator.SBCandidateGenerator",
            DIFFRACTION_SAMPLING_PROBABILITY=DIFFRACTION_SHARE,
            MIN_SPEC_COUNT_SIZE=HASHES_PER_RAY * rays + 3,
        ),
    ):
        yield


def _lattice(way: int, count: int) -> "mi.Point2f":
    """Directions whose y has the sign of `way`, densest near the horizon, where roofs are seen edge on."""
    even = rt.utils.fibonacci_lattice(count)
    low, high = np.arctan((np.array([-1, 1]) - RISE) / SPREAD).tolist()
    rise = RISE + SPREAD * dr.tan(dr.lerp(low, high, even.y))
    return mi.Point2f(even.x / 2 + (1 - way) / 4, dr.clip((1 - rise) / 2, 0, 1))
