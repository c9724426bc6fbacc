"""What a user reports beside its position, or in place of one: a sensor's features, and beams' powers."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from semcom.array_types import FloatArray
from semcom.beam.codebook import MAX_BEAMS
from semcom.beam.instant import MAX_AGE_S
from semcom.beam.model import BeamConfig
from semcom.beam.sensors import only_set_b
from semcom.datasets.beam_table import read_features, read_powers
from semcom.datasets.columns import Columns
from semcom.datasets.measurements import MAX_FEATURES, Warn
from semcom.errors import require
from semcom.io.messages import is_number
from semcom.positions.fixes import Sensed, User

#: The keys of a message, which are also those of a `Tick`, and how many numbers each may have.
LIMITS = {"features": MAX_FEATURES, "powers": MAX_BEAMS}


def in_message(items: Mapping[str, Any]) -> Sensed:
    """Raises InputError, and nothing else. A null is a missing number."""
    sensed = {}
    for key, most in LIMITS.items():
        values = items.get(key)
        if isinstance(values, np.ndarray):
            values = values.tolist()
        if values is not None:
            require(
                isinstance(values, list | tuple)
                and 0 < len(values) <= most
                and all(each is None or isinstance(each, float) or _is_whole(each) for each in values),
                f"{key} must be a list of 1 to {most} numbers",
            )
            sensed[key] = np.array(values, np.float64)
    return sensed


def in_table(columns: Columns, config: BeamConfig | None, warn: Warn) -> list[Sensed]:
    """Each row's, or nothing if the table has none. Powers are read only for a model that takes them."""
    found = {}
    if config is None or "features" in config.inputs:
        found["features"] = read_features(columns)
    if config and "powers" in config.inputs:
        powers = read_powers(columns, warn, None, config.beams)
        whole = powers is not None and powers.shape[1] == config.beams
        found["powers"] = only_set_b(powers, config) if powers is not None and whole else powers
    tables = {key: values for key, values in found.items() if values is not None}
    return [
        {key: values[row] for key, values in tables.items() if not np.isnan(values[row]).all()}
        for row in range(len(columns.lines) if tables else 0)
    ]


class HeldReports:
    """Each user's newest of each kind. They age as a camera's frames do, much sooner than a position."""

    def __init__(self, refuse: Callable[[str], None]) -> None:
        self._refuse = refuse
        self._held: dict[User, dict[str, tuple[float, FloatArray]]] = {}

    @property
    def users(self) -> Mapping[User, object]:
        return self._held

    def put(self, user: User, time_s: float, sensed: Sensed) -> None:
        for key, values in sensed.items():
            own = self._held.setdefault(user, {})
            if time_s >= own.get(key, (time_s,))[0]:
                own[key] = time_s, values

    def forget_old(self, time_s: float) -> None:
        fresh = {
            user: {key: held for key, held in own.items() if time_s - held[0] <= MAX_AGE_S}
            for user, own in self._held.items()
        }
        self._held = {user: own for user, own in fresh.items() if own}

    def of(self, users: Sequence[User]) -> dict[str, FloatArray]:
        """By kind, (users, numbers), with NaN for a user who has sent none."""
        tables = {}
        for key in LIMITS:
            sent = {row: self._held[u][key][1] for row, u in enumerate(users) if key in self._held.get(u, ())}
            if sent:
                width = Counter(map(len, sent.values())).most_common(1)[0][0]
                tables[key] = table = np.full((len(users), width), np.nan)
                for row, values in sent.items():
                    if len(values) == width:
                        table[row] = values
                    else:
                        self._refuse(f"user {users[row]} sends {len(values)} {key}, and the others {width}")
                        del self._held[users[row]][key]
        return tables


def _is_whole(value: Any) -> bool:
    return is_number(value, -1e300, 1e300)
