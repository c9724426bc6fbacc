"""Which beams lie beside which, for the searches that go from one beam to the next."""

import numpy as np

from semcom.array_types import IntArray


class Neighbours:
    """Beams of neighbouring index, on a ring, as those of a DFT are.

    Attributes:
        adjacent: Shape (2, beams). Column b holds the beams on either side of beam b.
    """

    def __init__(self, beams: int) -> None:
        self.beams = beams
        self.adjacent: IntArray = np.add.outer((-1, 1), np.arange(beams)) % beams

    def distances(self, beam: int) -> IntArray:
        """The steps from this beam to each, shape (beams,)."""
        steps = np.abs(np.arange(self.beams) - beam)
        return np.asarray(np.minimum(steps, self.beams - steps))
