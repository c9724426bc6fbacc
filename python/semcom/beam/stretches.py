"""Several instants as one. With few users a step costs nearly the same for one instant as for hundreds."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from semcom.array_types import FloatArray
from semcom.beam.instant import Instant

MAX_ROWS = 512
BY_USER = ("position_m", "box", "past_beam", "powers", "features")


@dataclass(frozen=True, eq=False)
class Stretch(Instant):
    """The rows of one instant after another, so that a user may come again. `time_s` is the first's."""

    times_s: FloatArray = field(kw_only=True)  # of each row


def row_times_s(instant: Instant) -> FloatArray:
    return instant.times_s if isinstance(instant, Stretch) else np.full(len(instant.users), instant.time_s)


def stretches(instants: Iterable[Instant]) -> Iterator[Instant]:
    """Joins a dataset's instants while time rises. One with masks or detections stays as it is."""
    held: list[Instant] = []
    rows = 0
    for instant in instants:
        users = len(instant.users)
        seen = any(each is not None for each in (*instant.masks, *instant.detections))
        alone = seen or len(set(instant.users)) < users or not np.isfinite(instant.time_s)
        if held and (alone or rows + users > MAX_ROWS or instant.time_s < held[-1].time_s):
            yield _joined(held)
            held, rows = [], 0
        if alone:
            yield instant
        else:
            held.append(instant)
            rows += users
    if held:
        yield _joined(held)


def _joined(instants: list[Instant]) -> Stretch:
    given: dict[str, Any] = {
        name: np.concatenate([getattr(each, name) for each in instants])
        for name in BY_USER
        if getattr(instants[0], name) is not None
    }
    times_s = np.repeat([float(each.time_s) for each in instants], [len(each.users) for each in instants])
    users = [user for each in instants for user in each.users]
    return Stretch(instants[0].time_s, users, times_s=times_s, **given)
