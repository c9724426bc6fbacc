"""Values that both ends of a link derive from a count, so that a receiver can score itself.

Recordings depend on them, so they never change. They are SplitMix64, which no library release alters.
"""

from statistics import NormalDist

import numpy as np

from semcom.array_types import FloatArray
from semcom.link.model import LinkConfig

_SHADOWING_STREAM = 1 << 62


def _uniform(first: int, count: int) -> FloatArray:
    """Outputs `first` onwards of SplitMix64 with seed 0, by their top 32 bits, between 0 and 1."""
    z = np.arange(first + 1, first + 1 + count, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ z >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ z >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return (((z ^ z >> np.uint64(31)) >> np.uint64(32)) + 0.5) / 2**32


def distances_m(config: LinkConfig, first: int, count: int) -> FloatArray:
    """Readings `first` onwards of the test sequence, in which every message is equally likely."""
    return config.distances_m[(_uniform(first, count) * config.messages).astype(np.int64)]


def positions_m(area_m: tuple[float, ...], first: int, count: int) -> FloatArray:
    """The same for positions, which are spread evenly over the area."""
    low, high = np.reshape(area_m, (2, 2))
    return low + (high - low) * _uniform(2 * first, 2 * count).reshape(-1, 2)


def shadowing(burst: int) -> float:
    """A standard normal value for each burst."""
    return NormalDist().inv_cdf(float(_uniform(_SHADOWING_STREAM + burst, 1)[0]))
