"""Cars that pass an array of 16 beams, as beam tables."""

from dataclasses import replace

import numpy as np

from semcom.datasets import Dataset, Measurements, write_measurements

BEAMS, ROWS = 16, 30
SET_B = (2, 6, 10, 14)


def passes(seed, count=8):
    """A radar reads the bearing exactly, in watts or so, beside a useless number. The GPS is poor."""
    rng = np.random.default_rng(seed)
    sequence, step = np.repeat(np.arange(count), ROWS), np.tile(np.arange(ROWS), count)
    x = (step - ROWS / 2 + rng.random(count)[sequence]) * np.where(sequence % 2, 0.5, -0.5)
    return Measurements(
        sequence,
        0.1 * step,
        position_m=np.c_[x + 2 * rng.normal(size=count)[sequence], 10 + 0 * x],
        power=1e-3 + np.exp(-(((x[:, None] + 7.5 - np.arange(BEAMS)) / 3) ** 2)),
        features=np.c_[1e-9 * x, rng.normal(size=len(x))],
    )


def sparse(table):
    """With the best beams, and only the powers of `SET_B`."""
    kept = np.where(np.isin(np.arange(BEAMS), SET_B), table.power, np.nan)
    return replace(table, beam=table.power.argmax(1), power=kept)


def stored(folder, table, **changes):
    write_measurements(folder, replace(table, **changes))
    return Dataset(folder)
