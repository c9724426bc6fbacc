"""The source coder for any tensor: a KLT, bit allocation, and uniform quantisers of fitted range."""

import numpy as np

from semcom.array_types import FloatArray

MAX_BITS = 16  # for one coefficient
MAX_FIT_ITEMS, MAX_FIT_VALUES = 4096, 1 << 25
_TAIL = 8
_REACHES = np.geomspace(1.2, 8, 12)  # half of a quantiser's range, in standard deviations


def _cells(values: FloatArray, low: FloatArray, span: FloatArray, levels: FloatArray | int) -> FloatArray:
    return np.clip(np.floor((values - low) / span * levels), 0, levels - 1)


def _error(values: FloatArray, low: FloatArray, span: FloatArray, levels: int) -> FloatArray:
    return np.square(low + (_cells(values, low, span, levels) + 0.5) * span / levels - values).mean(0)


def _overload(values: FloatArray, edge: FloatArray) -> FloatArray:
    """The error from new values above all of these, if the highest few begin an exponential tail."""
    top = np.sort(values, axis=0)[-_TAIL:]
    scale = (top - top[0]).mean(0) + 1e-20
    return 2 * scale**2 * np.exp(-np.maximum(edge - top[-1], 0) / scale) / len(values)


class Quantisers:
    """For each coefficient and each number of bits, the range that suits the examples best."""

    def __init__(self, examples: FloatArray) -> None:
        spread = np.sqrt(np.mean(np.square(examples), 0)) + 1e-20
        ranges = [(-reach * spread, 2 * reach * spread) for reach in _REACHES]
        ranges.append((examples.min(0), np.ptp(examples, axis=0) + 1e-20))
        unmet = np.array(
            [_overload(examples, low + span) + _overload(-examples, -low) for low, span in ranges]
        )
        rows = [(-spread, 2 * spread, np.square(spread))]
        for bits in range(1, MAX_BITS + 1):
            errors = np.array([_error(examples, *each, 1 << bits) for each in ranges]) + unmet
            best = np.take_along_axis(np.array(ranges), errors.argmin(0)[None, None], 0)[0]
            rows.append((*best, errors.min(0)))
        self._low, self._span, self._errors = np.array(rows).swapaxes(0, 1)
        gains = np.minimum.accumulate(-np.diff(self._errors, axis=0))  # so that bits come in their order
        self._order = np.argsort(-gains.ravel(), kind="stable") % len(spread)

    def allocate(self, budget: int) -> tuple[np.ndarray, FloatArray, FloatArray, float]:
        """Each bit goes where it removes most error. Gives the bits, ranges and the error to expect."""
        bits = np.bincount(self._order[:budget], minlength=self._low.shape[1])
        chosen = bits, np.arange(len(bits))
        return bits, self._low[chosen], self._span[chosen], float(self._errors[chosen].sum())


class TransformCoder:
    """Takes the KLT, or the item's own axes where those serve the examples better."""

    name = family = "KLT"

    def __init__(self, examples: FloatArray) -> None:
        self._shape = examples.shape[1:]
        most = max(2, min(MAX_FIT_ITEMS, MAX_FIT_VALUES // examples[0].size))
        rows = examples[:: -(-len(examples) // most)].reshape(-1, examples[0].size).astype(np.float64)
        self._mean = rows.mean(0)
        rows -= self._mean
        # With few examples the basis fits them far better than it does new items, so others set the ranges.
        spare = np.arange(len(rows)) % 4 == 3 if 4 <= len(rows) < 8 * rows.shape[1] else None
        basis = np.linalg.svd(rows if spare is None else rows[~spare], full_matrices=False)[2]
        basis *= np.sign(basis[np.arange(len(basis)), np.abs(basis).argmax(1)])[:, None]  # alike on any host
        bases = [basis, np.eye(len(basis))] if len(basis) == rows.shape[1] else [basis]
        held = rows if spare is None else rows[spare]
        self._choices = [(each, Quantisers(held @ each.T)) for each in bases]

    def _plan(
        self, budget: int
    ) -> tuple[FloatArray, FloatArray, FloatArray, FloatArray, np.ndarray, np.ndarray]:
        plans = ((basis, *quantisers.allocate(budget)) for basis, quantisers in self._choices)
        basis, bits, low, span, _ = min(plans, key=lambda plan: plan[-1])
        used = bits > 0
        owners, places = np.nonzero(np.arange(MAX_BITS) < bits[used, None])
        return basis[used], low[used], span[used], 2.0 ** bits[used], owners, places

    def compress(self, items: FloatArray, budget: int) -> np.ndarray:
        basis, low, span, levels, owners, places = self._plan(budget)
        cells = _cells((items.reshape(len(items), -1) - self._mean) @ basis.T, low, span, levels).astype(int)
        return np.pad(cells[:, owners] >> places & 1, ((0, 0), (0, budget - len(owners)))).astype(np.uint8)

    def expand(self, bits: np.ndarray) -> FloatArray:
        basis, low, span, levels, owners, places = self._plan(bits.shape[1])
        cells = np.zeros((len(bits), len(basis)))
        np.add.at(cells.T, owners, (bits[:, : len(owners)].astype(int) << places).T)
        return ((low + (cells + 0.5) * span / levels) @ basis + self._mean).reshape(-1, *self._shape)
