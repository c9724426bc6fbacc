"""The items that a source gave, and what it has to say about them."""

from dataclasses import dataclass

from semcom.array_types import FloatArray
from semcom.link.codecs.codec import Codec
from semcom.link.to_bursts import are_finite


@dataclass(frozen=True)
class Trace:
    """An item of NaN is a hole, which keeps the place of one that the source lacks."""

    items: FloatArray
    skipped: int = 0  # empty cells
    notes: tuple[str, ...] = ()
    interval_s: float = 0.0  # from one item to the next, where the source has times

    @property
    def whole(self) -> FloatArray:
        """The items without the holes."""
        finite = are_finite(self.items)
        return self.items if finite.all() else self.items[finite]

    def warnings(self, codec: Codec) -> list[str]:
        found = [f"skipped {self.skipped:,} empty cells"] if self.skipped else []
        outside = codec.count_outside(self.whole)
        return [*found, *self.notes, *([codec.outside_warning(outside)] if outside else [])]
