"""What passes between the link's stages for each burst, under the names that messages and files use."""

from collections.abc import Mapping
from typing import Any, NoReturn

import numpy as np

from semcom.array_types import ComplexArray
from semcom.modem.synchronising import Burst, ScheduledBurst

#: Named arrays, each with one entry for each item.
Values = Mapping[str, Any]


class Sent(dict[str, Any]):
    """The truth about one burst. It goes to whatever scores or records, and never to a receiver.

    Attributes:
        payload: Its symbols, where they are at hand. They are no part of its message.
    """

    payload: ComplexArray | None = None

    def fields(self) -> "Sent":
        """The keys of its message."""
        return self

    def distance(self) -> dict[str, float]:
        """The tag by which a channel follows the sender: a burst has one distance, the mean of its items'."""
        if "distance_m" not in self:
            return {}
        return {"distance_m": float(self["distance_m"].sum()) / len(self["distance_m"])}


class Readings(dict[str, Any]):
    """What a receiver made of one burst. Many listeners share it, so neither it nor its arrays can change.

    Args:
        fields: The keys of `burst_fields`, and the decoder's arrays with one entry for each item.
        burst: The received payload, or None for readings that came as a message.
    """

    def __init__(self, fields: Values, burst: Burst | None = None) -> None:
        super().__init__(fields)
        self.burst = burst
        for value in self.values():
            if isinstance(value, np.ndarray):
                value.setflags(write=False)

    def fields(self) -> "Readings":
        """The keys of its message."""
        return self

    def tracked(self, track: Values) -> "Readings":
        """Other readings, which have these arrays in place of the posterior."""
        kept = {key: value for key, value in self.items() if key != "posterior"}
        return Readings({**kept, **track}, self.burst)

    def renumbered(self, run: int, number: int) -> "Readings":
        """Other readings, of the burst with this sender and count."""
        burst = self.burst._replace(run=run, number=number) if self.burst else None
        return Readings({**self, "run": run, "sender": run, "burst": number}, burst)

    def __reduce__(self) -> tuple[Any, ...]:
        return Readings, (dict(self), self.burst)

    def _refuse(self, *arguments: Any, **named: Any) -> NoReturn:
        raise TypeError("readings cannot be changed: make a copy with dict(readings)")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse


def burst_fields(burst: Burst) -> dict[str, Any]:
    """What was measured of a burst as a whole."""
    fields = {
        "run": burst.run,
        "burst": burst.number,
        "fingerprint": burst.fingerprint,
        "sample": burst.sample,
        "time_s": burst.time_s,
        "snr_db": burst.snr_db,
        "power_dbfs": burst.power_dbfs,
        "noise_dbfs": burst.noise_dbfs,
        "cfo_hz": burst.cfo_hz,
        "sender": burst.run,
    }
    if isinstance(burst, ScheduledBurst):
        fields.update(interval_s=burst.interval_s, taken_s=burst.taken_s)
    if burst.lost_parts:
        fields["lost_parts"] = burst.lost_parts
    return fields
