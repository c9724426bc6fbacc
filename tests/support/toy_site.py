"""A fixed camera's frames, drawn in a moment: vehicles with shadows, and a person, in light that changes."""

import numpy as np
from scipy import ndimage

ROWS, COLUMNS = 64, 96
SHADOW = np.array([0.55, 0.58, 0.66])


def scenery(rng):
    """Blocks of colour above a grey road, twice as wide as a frame."""
    blocks = rng.uniform(40, 200, (ROWS // 4, COLUMNS // 2, 3))
    blocks[6:] = rng.uniform(120, 160, (ROWS // 4 - 6, COLUMNS // 2, 1))
    return ndimage.zoom(blocks, (4, 4, 1), order=0)


def filmed(seed, count=40, lefts=(0, 72), pan=0.0):
    """Frames and their masks. A vehicle starts between `lefts`, and the view moves by `pan` each frame."""
    rng = np.random.default_rng(seed)
    wide = scenery(rng)
    frames, masks = [], np.zeros((count, ROWS, COLUMNS), bool)
    for number, mask in enumerate(masks):
        frame = ndimage.shift(wide, (0, -pan * number, 0), order=1, mode="grid-wrap")[:, :COLUMNS]
        left, person = rng.integers(*lefts), rng.integers(COLUMNS - 4)
        mask[26:38, left : left + 24] = True
        frame[38:46, left : left + 24] *= SHADOW
        frame[mask] = rng.permutation([20, rng.uniform(20, 200), 200])
        frame[29:33, left + 2 : left + 22] = rng.uniform(0, 50, 3)  # its windows
        frame[50:62, person : person + 4] = (200, 30, 30)
        frame *= rng.uniform(0.7, 1.2)
        frame[24:] *= rng.uniform(0.9, 1.1)  # the road alone is in the sun
        frames.append((frame + rng.normal(0, 2, frame.shape)).clip(0, 255).astype(np.uint8))
    return frames, masks
