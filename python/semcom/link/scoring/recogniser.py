"""Telling which burst has arrived by what it holds, where bursts carry no sender or count of ours."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from hashlib import blake2b

import numpy as np
from numpy.typing import ArrayLike

#: A burst's sender and count.
Identity = tuple[int, int]


def digest(items: ArrayLike) -> bytes:
    """Equal for equal items, whether or not they are flat."""
    return blake2b(np.asarray(items, np.float32).tobytes(), digest_size=16).digest()


class Recogniser:
    """Of bursts that hold the same, it takes the first after the one that arrived last.

    That may mistake one such burst for another, but it never passes over one that is still to come. If none
    comes later, the sender has begun again.

    Args:
        sent: Each burst's identity and items, in the order in which they were sent.
    """

    def __init__(self, sent: Iterable[tuple[Identity, ArrayLike]]) -> None:
        self._identities: list[Identity] = []
        self._places: defaultdict[bytes, list[int]] = defaultdict(list)
        self._next = 0
        for place, (identity, items) in enumerate(sent):
            self._identities.append(identity)
            self._places[digest(items)].append(place)

    def find(self, items: ArrayLike) -> Identity | None:
        """Of the burst that has arrived with these items, or None if none was sent with them."""
        places = self._places.get(digest(items))
        if not places:
            return None
        place = places[bisect_left(places, self._next) % len(places)]
        self._next = place + 1
        return self._identities[place]
