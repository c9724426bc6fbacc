"""Which beams lie beside which, for the searches that go from one beam to the next."""

from functools import lru_cache

import numpy as np

from semcom.array_types import IntArray
from semcom.beam.patterns import BeamPatterns

LEARNT = 4  # neighbours of each beam, as on a grid


class Neighbours:
    """Beams of neighbouring index, on a ring, as those of a DFT are. Or else those that users move between.

    Attributes:
        adjacent: Shape (neighbours, beams). Column b holds the beams beside beam b.
    """

    def __init__(self, patterns: BeamPatterns) -> None:
        self.beams = beams = patterns.beams
        self._steps: IntArray | None = None
        self.adjacent: IntArray = np.add.outer((-1, 1), np.arange(beams)) % beams
        if patterns.moves_hz is not None:
            self.adjacent, self._steps = _learnt(patterns)

    def distances(self, beam: int) -> IntArray:
        """The steps from this beam to each, shape (beams,)."""
        if self._steps is not None:
            return np.asarray(self._steps[beam])
        steps = np.abs(np.arange(self.beams) - beam)
        return np.asarray(np.minimum(steps, self.beams - steps))


@lru_cache(4)
def _learnt(patterns: BeamPatterns) -> tuple[IntArray, IntArray]:
    """Each beam's neighbours, and the steps between any two beams."""
    from scipy.sparse.csgraph import shortest_path

    assert patterns.moves_hz is not None
    adjacent = np.argsort(-(patterns.moves_hz + patterns.moves_hz.T), 0)[:LEARNT]
    linked = np.zeros(patterns.moves_hz.shape)
    np.put_along_axis(linked, adjacent, 1, 0)
    steps = shortest_path(linked, directed=False, unweighted=True)
    return adjacent, np.minimum(steps, patterns.beams).astype(int)
