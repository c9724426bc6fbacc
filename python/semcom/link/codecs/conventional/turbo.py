"""A turbo code of any length and rate, which needs no extra and decodes as fast as live video comes.

It has the two eight-state encoders of cdma2000, with feedback 1 + D² + D³ and outputs 1 + D + D³ and
1 + D + D² + D³, so that its lowest rate is 1/5. Neither is terminated. The interleaver is an almost regular
permutation. The decoder is max-log-MAP with scaled extrinsic values, and stops when a CRC-32 holds.
"""

import math
import zlib

import numpy as np

from semcom.array_types import FloatArray, IntArray
from semcom.jit import kernel

CRC_BITS = 32
WINDOWS = 32  # of the trellis, which are decoded side by side. A block has a multiple of so many bits.
ITERATIONS = 12
_LEAST_WINDOW = 128  # bits
_CLASSES = 8  # of the interleaver: bits so far apart have the same offset
_EXTRINSIC_SCALE, _SURE = 0.75, 50.0


def _branch(state: int, bit: int) -> tuple[int, int]:
    """The next state, and as one number the bit and its two parity bits."""
    s1, s2, s3 = state >> 2, state >> 1 & 1, state & 1
    fed = bit ^ s2 ^ s3
    return fed << 2 | state >> 1, bit << 2 | (fed ^ s1 ^ s3) << 1 | (fed ^ s1 ^ s2 ^ s3)


_NEXT, _LABEL = np.array([[_branch(state, bit) for bit in (0, 1)] for state in range(8)]).transpose(2, 0, 1)
_NEXT, _LABEL = _NEXT.copy(), _LABEL.copy()
_ARRIVING = np.argsort(_NEXT.ravel(), kind="stable").reshape(8, 2)  # branches, as 2 * state + bit


def shuffled(count: int, seed: int) -> IntArray:
    """A permutation that is the same on every host and in every version of NumPy."""
    return np.argsort(np.random.PCG64(seed).random_raw(count), kind="stable")


@kernel
def _parities(bits: np.ndarray) -> np.ndarray:
    parities, state = np.empty((2, len(bits)), np.uint8), 0
    for place, bit in enumerate(bits):
        parities[0, place], parities[1, place] = _LABEL[state, bit] >> 1 & 1, _LABEL[state, bit] & 1
        state = _NEXT[state, bit]
    return parities


@kernel
def _posterior(prior: FloatArray, parities: FloatArray, starts: FloatArray, ends: FloatArray) -> FloatArray:
    """One encoder's BCJR pass, with costs in place of probabilities.

    Args:
        prior: (steps, windows): log(P(0) / P(1)) of each bit, as the result is.
        parities: (2, steps, windows): the same of its parity bits.
        starts: (8, windows): each state's cost where a window begins, which it updates for the next pass.
        ends: Likewise where a window ends.
    """
    steps, windows = prior.shape
    costs, forward = np.empty((steps, 8, windows), np.float32), np.empty((steps + 1, 8, windows), np.float32)
    zero, result = np.float32(0), np.empty_like(prior)
    for state in range(8):
        for w in range(windows):
            forward[0, state, w] = starts[state, w]
    for t in range(steps):
        for label in range(8):
            a, b, c = (
                np.float32(label // 4 * 2 - 1),
                np.float32((label & 2) - 1),
                np.float32(label % 2 * 2 - 1),
            )
            for w in range(windows):
                cost = max(a * prior[t, w], zero) + max(b * parities[0, t, w], zero)
                costs[t, label, w] = cost + max(c * parities[1, t, w], zero)
        for state in range(8):
            i, j = _ARRIVING[state, 0], _ARRIVING[state, 1]
            from_i, from_j = forward[t, i >> 1], forward[t, j >> 1]
            by_i, by_j = costs[t, _LABEL[i >> 1, i & 1]], costs[t, _LABEL[j >> 1, j & 1]]
            for w in range(windows):
                forward[t + 1, state, w] = min(from_i[w] + by_i[w], from_j[w] + by_j[w])
    later, now = ends.copy(), np.empty_like(ends)
    if_0, if_1 = np.empty(windows, np.float32), np.empty(windows, np.float32)
    for t in range(steps - 1, -1, -1):
        for w in range(windows):
            if_0[w] = if_1[w] = 1e30
        for state in range(8):
            to_0, to_1 = later[_NEXT[state, 0]], later[_NEXT[state, 1]]
            by_0, by_1 = costs[t, _LABEL[state, 0]], costs[t, _LABEL[state, 1]]
            for w in range(windows):
                on_0, on_1, before = to_0[w] + by_0[w], to_1[w] + by_1[w], forward[t, state, w]
                now[state, w] = min(on_0, on_1)
                if_0[w], if_1[w] = min(if_0[w], before + on_0), min(if_1[w], before + on_1)
        for w in range(windows):
            result[t, w] = if_1[w] - if_0[w]
        later, now = now, later
    for state in range(8):
        for w in range(1, windows):
            starts[state, w] = forward[steps, state, w - 1] - forward[steps, 0, w - 1]
            ends[state, w - 1] = later[state, w] - later[0, w]
    return result


class Turbo:
    """One block of at most `size` bits, its CRC among them, in `length` coded bits.

    Attributes:
        bits: Of data, which is a whole number of bytes.
    """

    def __init__(self, size: int, length: int) -> None:
        self._size = size = size // WINDOWS * WINDOWS
        self.bits = size - CRC_BITS
        self._windows = min(1 << max(size // _LEAST_WINDOW, 1).bit_length() - 1, WINDOWS)
        stride = next(p for p in range(round(size**0.5), 2 * size) if math.gcd(p, 7 * size) == 1)
        offsets = np.random.PCG64(0).random_raw(_CLASSES) % (size // _CLASSES) * _CLASSES
        self._interleaver = (stride * np.arange(size) + np.resize(offsets.astype(int), size)) % size
        self._sent = self._kept(length)
        # Where each encoder's bits lie among the data, with its windows side by side.
        self._places = [self._windowed(each) for each in (np.arange(size), self._interleaver)]

    def encode(self, bits: np.ndarray) -> np.ndarray:
        """From (bits,) to (length,), which begin with the data."""
        word = np.concatenate([bits, _crc(bits)]).astype(np.uint8)
        return np.vstack([word, _parities(word), _parities(word[self._interleaver])]).ravel()[self._sent]

    def decode(self, ratios: FloatArray) -> np.ndarray | None:
        """The data, from log(P(0) / P(1)) of each coded bit. None if its CRC does not come to hold."""
        streams = np.bincount(self._sent, ratios, 5 * self._size).clip(-_SURE, _SURE).astype(np.float32)
        own, *others = streams.reshape(5, -1)
        parities = np.array([self._windowed(each) for each in others]).reshape(2, 2, -1, self._windows)
        edges = np.zeros((2, 2, 8, self._windows), np.float32)
        edges[:, 0, 1:, 0] = 1e6  # both encoders begin in state 0
        belief, word, sureness = own.copy(), np.empty(self._size, bool), 0.0
        for iteration in range(ITERATIONS):
            for places, parity, (starts, ends) in zip(self._places, parities, edges, strict=True):
                prior = belief[places]
                posterior = _posterior(prior, parity, starts, ends)
                extrinsic = _EXTRINSIC_SCALE * (posterior - prior)
                belief[places] = own[places] + extrinsic.clip(-4 * _SURE, 4 * _SURE)
            word[self._places[1]] = posterior < 0
            if np.array_equal(_crc(word[: self.bits]), word[self.bits :]):
                return word[: self.bits].astype(np.uint8)
            before, sureness = sureness, float(np.abs(extrinsic).mean())
            if iteration > 2 and sureness < 1.005 * before:  # it has stalled
                break
        return None

    def _windowed(self, values: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(values.reshape(self._windows, -1).T)

    def _kept(self, length: int) -> IntArray:
        """Of the five streams end to end: the data, both first parities, both second ones, and again."""
        size, kept, left = self._size, [], length
        while left:
            for streams in ((0,), (1, 3), (2, 4)):
                count = min(left, len(streams) * size)
                for index, stream in enumerate(streams):
                    share = (count + index) // len(streams)
                    kept.append(stream * size + _spread(share, size))
                left -= count
        return np.concatenate(kept)


def _spread(count: int, size: int) -> IntArray:
    """So many of `size` places, nearly evenly. Exact steps could keep time with the encoders' period of 7."""
    edges = np.arange(count + 1) * size // max(count, 1)
    return edges[:-1] + (np.random.PCG64(1).random_raw(count) >> 32).astype(int) % np.minimum(
        np.diff(edges), 2
    )


def _crc(bits: np.ndarray) -> np.ndarray:
    return np.unpackbits(np.frombuffer(zlib.crc32(np.packbits(bits).tobytes()).to_bytes(4, "big"), np.uint8))
