"""Whether enough users bear out a change of delay, for it to be no error of the GPS.

A real GPS can be metres off for several passes in a row. That puts the users who drive one way ahead of their
vehicles and the others behind, where a delay puts all of them on the same side. So a change needs a witness
who drives each way or, where all drive one way, several.
"""

import math
from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from semcom.array_types import FloatArray
from semcom.beam.methods.scene.matching import ERROR_MEMORY_S

#: The passes that are remembered beside those under way.
PAST_PASSES = 6
ONE_WAY_WITNESSES = 3
#: The share of a pass's misfit that is kept from one look to the next.
MISFIT_KEPT = 0.6
#: In squared GPS errors, how much better a change must fit a pass that is its witness.
LEAST_GAIN = 0.25


@dataclass(eq=False)
class _Pass:
    user: Hashable
    forwards: bool
    time_s: float  # of its last look
    misfit: FloatArray  # for each change


class Witnesses:
    def __init__(self) -> None:
        self._passes: list[_Pass] = []  # the latest last
        self._time_s = -math.inf

    def reset(self) -> None:
        """Ends every pass."""
        for each in self._passes:
            each.time_s = -math.inf

    def see(self, time_s: float, looks: dict[Hashable, tuple[float, FloatArray]]) -> None:
        """Each user's speed, and its squared distance from the nearest vehicle for each change."""
        self._time_s, now = time_s, []
        under_way = {
            (each.user, each.forwards): each for each in self._passes if time_s - each.time_s < ERROR_MEMORY_S
        }
        for user, (speed, misfit) in looks.items():
            each = under_way.get((user, speed > 0)) or _Pass(user, speed > 0, time_s, misfit)
            each.time_s, each.misfit = time_s, MISFIT_KEPT * each.misfit + (1 - MISFIT_KEPT) * misfit
            now.append(each)
        self._passes = [each for each in self._passes if each not in now][-PAST_PASSES:] + now

    def bear_out(self, change: int, present: int) -> bool:
        """Whether they prefer one change to the present one. Both are places in a misfit."""
        passes = self._passes
        prefers = np.array([each.misfit[present] - each.misfit[change] > LEAST_GAIN for each in passes])
        forwards = np.array([each.forwards for each in passes])
        if forwards.all() or not forwards.any():
            return bool(prefers.sum() >= ONE_WAY_WITNESSES)
        speaks = np.array([each.time_s == self._time_s for each in passes])
        for way in (forwards, ~forwards):
            speaks[np.flatnonzero(way)[-1]] = True
        return bool((prefers & speaks)[forwards].any() and (prefers & speaks)[~forwards].any())
