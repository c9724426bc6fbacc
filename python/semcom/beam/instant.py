"""What a predictor is given at one instant. It has no place for the truth."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from semcom.array_types import FloatArray, IntArray

#: One camera's masks, shape (classes, rows, columns), in the order of the model's classes.
Masks = NDArray[np.bool_]
MAX_BOXES = 256  # from one camera at one instant
MAX_USERS = 1024
MAX_AGE_S = 0.25  # of a frame, features or powers that still count as of this instant


@dataclass(frozen=True, eq=False)
class Instant:
    """All that a predictor is told at one time. It has no field for the truth.

    Cameras come in the order of the model's. NaN marks a number that is missing.

    Args:
        time_s: On any one clock.
        users: Their names, each of which stays the same from one instant to the next.
        position_m: (users, 2 or 3), as reported.
        masks: For each camera None, or booleans (classes, rows, columns) in the order of the model's classes.
        mask_time_s: When each camera took its frame, if not at `time_s`.
        box: (users, cameras, 4), from a detector. A box is x0, y0, x1, y1, from 0 to 1 from the top left.
        past_beam: (users,), the best beam at the instant before. Negative if it is not known.
        detections: For each camera None, or (boxes, 4) where it is not known whose they are.
        powers: (users, beams), linear, measured now, with NaN for a beam that was not. A model of a Set B
            reads only those beams, and also takes them alone, in its order: (users, beams of Set B).
        features: (users, features), any other sensor's numbers, as in the table that the model learnt from.
    """

    time_s: float
    users: Sequence[Hashable]
    position_m: FloatArray | None = None
    masks: Sequence[Masks | None] = ()
    mask_time_s: Sequence[float] = ()
    box: FloatArray | None = None
    past_beam: IntArray | None = None
    detections: Sequence[FloatArray | None] = ()
    powers: FloatArray | None = None
    features: FloatArray | None = None
