"""What a codec's source offers: items from files, from built-in drives, from live feeds and from messages."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from semcom.array_types import FloatArray
from semcom.errors import require
from semcom.io.wav import Sound
from semcom.link.sources.feeds import Feed, ItemFeed

DEFAULT_BURSTS = 1000  # of a drive


def are_finite(items: np.ndarray) -> NDArray[np.bool_]:
    """Which of `(N, *item_shape)` have all their numbers."""
    return np.asarray(np.isfinite(items).all(axis=tuple(range(1, items.ndim))))


@dataclass(frozen=True)
class Trace:
    """One sender's items, and what their source has to say about them.

    Args:
        items: `(N, *item_shape)`. An item of NaN is a hole, which keeps the place of a missing one.
        skipped: How many of the holes are empty cells.
        notes: Warnings for the user.
        interval_s: From one item to the next, or 0 if the source has no times.
        sound: What a WAV file says of the samples that the items hold.
    """

    items: FloatArray
    skipped: int = 0
    notes: tuple[str, ...] = ()
    interval_s: float = 0.0
    sound: Sound | None = None

    @property
    def whole(self) -> FloatArray:
        """The items without the holes."""
        finite = are_finite(self.items)
        return self.items if finite.all() else self.items[finite]


@dataclass(frozen=True)
class Request:
    """How the user asked for a source to be read.

    Args:
        column: A table's column or columns, or the user to take of a table of several.
        unit: Of a table of lengths whose header names none.
        bursts: The length of a drive, and the most that are taken from a file.
        per_burst: Items in each burst.
        seed: Of a drive.
        origin_deg: The latitude and longitude that become (0, 0).
        interval_s: At which the items will be sent, or 0 for the source's own pace.
        sender: The id that they will be sent under, if one was given.
        own_size: Whether pictures keep their size, for a model that takes any. See `Codec.sized_for`.
    """

    column: str | None = None
    unit: str = "m"
    bursts: int | None = None
    per_burst: int = 1
    seed: int = 0
    origin_deg: tuple[float, float] | None = None
    interval_s: float = 0.0
    sender: int | None = None
    own_size: bool = False

    def __post_init__(self) -> None:
        require(self.bursts is None or self.bursts >= 1, "ask for one reading or more")

    @property
    def most(self) -> int | None:
        """Items to take from a file, or None for all."""
        return None if self.bursts is None else self.bursts * self.per_burst

    @property
    def drive_length(self) -> int:
        """Items in a drive."""
        return (self.bursts or DEFAULT_BURSTS) * self.per_burst

    def refuse_origin(self) -> None:
        """For a source that holds no positions."""
        require(not self.origin_deg, "--origin is for positions: add --model position")


class Source(ABC):
    """Reads one codec's items.

    Args:
        model: The model's name, for messages.
        shape: Of one item.

    Attributes:
        noun: What a display calls one item, or None for the name of the sink's axis.
        message_keys: The keys of a message's metadata that `from_message` is given.
    """

    noun: str | None = None
    message_keys: tuple[str, ...] = ("shape",)

    def __init__(self, model: str, shape: tuple[int, ...]) -> None:
        self.model, self.shape = model, shape

    @property
    def takes_sound(self) -> bool:
        """Whether its items may be the samples of a WAV file."""
        return False

    @abstractmethod
    def open(self, name: str, request: Request) -> Trace:
        """One sender's items, from the file, folder or `drive:` that `name` is."""

    def senders(self, name: str, request: Request) -> dict[int, Trace]:
        """By sender id, the items of each of the several senders that a file holds. Empty if it holds one."""
        return {}

    def test_sequence(self, first: int, count: int) -> FloatArray | None:
        """Items `first` onwards of `drive:test`, which both ends can derive. None if it has none."""
        return None

    def feed(self, name: str, request: Request, warn: Callable[[str], None]) -> Feed:
        """Live items, from standard input if `name` is `-`, and else from the ZeroMQ publisher at `name`."""
        require(request.unit == "m", "--unit is for gap files: leave it out")
        return ItemFeed(name, math.prod(self.shape))

    def from_message(self, values: np.ndarray, given: Mapping[str, tuple[Any, ...]]) -> FloatArray | None:
        """The items in a message, or None if it holds no whole ones.

        Args:
            values: Its flat vector, of floats or of bytes.
            given: Those of the `message_keys` that its metadata has, each with its values as a flat tuple.
        """
        fits = values.dtype != np.uint8 and values.size % math.prod(self.shape) == 0
        return values if fits else None

    def describe(self) -> str:
        """What an item is, for a warning about inputs that were none."""
        return f"finite floats of shape {self.shape}"
