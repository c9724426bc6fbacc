"""The class with the highest logit at each pixel. NumPy's argmax takes longer than the narrow network."""

import numpy as np
from numpy.typing import NDArray

from semcom.arrays import FloatArray
from semcom.jit import exact_kernel


def winners(logits: FloatArray, cell: int = 1) -> NDArray[np.uint8]:
    """(images, classes * cell**2, rows, columns) to (images, rows * cell, columns * cell)."""
    images, _, rows, columns = logits.shape
    planes = np.ascontiguousarray(logits, np.float32).reshape(images, -1, cell * cell, rows * columns)
    labels = np.empty((images, rows * cell, columns * cell), np.uint8)
    _winners(planes, cell, labels)
    return labels


@exact_kernel
def _winners(planes: FloatArray, cell: int, labels: NDArray[np.uint8]) -> None:
    images, classes, phases, places = planes.shape
    columns = labels.shape[2] // cell
    best, winner = np.empty(places, np.float32), np.empty(places, np.int32)
    for image in range(images):
        for phase in range(phases):
            best[:], winner[:] = -np.inf, 0
            for label in range(classes):
                plane, number = planes[image, label, phase], np.int32(label)
                for place in range(places):
                    logit, highest = plane[place], best[place]
                    winner[place] = max(winner[place], np.int32(number * (logit > highest)))
                    best[place] = max(highest, logit)
            for row in range(places // columns):
                line, found = (
                    labels[image, row * cell + phase // cell, phase % cell :],
                    winner[row * columns :],
                )
                for column in range(columns):
                    line[column * cell] = found[column]
