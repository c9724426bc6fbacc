"""How well an array's predictions agree with its probes, and whether the cameras are worth believing.

A prediction from cameras brings a second one from position alone. The beam b that a slot's probes find is
evidence between the two, as the log-likelihood ratio

    log((p_cameras(b) + FLOOR) / (p_position(b) + FLOOR)) - HANDICAP_NATS

The floor keeps one slot from deciding, as when both miss a reflection. The handicap gives a tie to position
alone, since the controller learns its lasting errors. The evidence of all users is summed, and fades with
`MEMORY_S`. It is a sequential probability ratio test that forgets, with a threshold each way.

Probes go where the trusted prediction points, and so flatter it. In a check, one goes to the other's first
beam. The checks are tested by themselves too, and come more often while the lead is slight.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from semcom.array_types import FloatArray
from semcom.beam.messages.prediction import PredictionMessage

MEMORY_S = 2.0
FLOOR = 0.01
HANDICAP_NATS = 0.15
#: In nats, the evidence that it takes to change: at the least, from all slots or from the checks, and more
#: for each slot that is remembered, since slots that follow one another closely tell much the same.
LEAST_NATS, NATS_A_SLOT = np.array([5.0, 3.5]), 0.05
#: The cameras are not tried again sooner.
REST_S = 2.0
#: In nats a slot, the lead that leaves no doubt: of the cameras, and of position alone, which is the vaguer.
CLEAR_NATS = (0.8, 0.3)
#: The checks in each `MEMORY_S`, with no doubt and in doubt, and the fewest slots from one to the next.
CHECKS, CHECK_SLOTS = (2, 16), 3

FELL_BACK = (
    "the probes show that the cameras do worse than position alone, which now steers: "
    "check their views and clocks"
)
RETURNED = "the cameras do better than position alone again, and steer"


class Accuracy:
    """One for all users of an array.

    Attributes:
        fallen_back: Whether position alone steers.
        say: Is told of each change, in a sentence.
    """

    def __init__(self) -> None:
        self.fallen_back = False
        self.say: Callable[[str], None] = lambda text: None
        self._time_s, self._rest_s = -math.inf, 0.0
        self._unchecked_slots = 0
        # Over all slots, and over the checks: the evidence for the cameras, and the slots that gave it.
        self._nats, self._slots = np.zeros(2), np.zeros(2)
        # The slots that were right, and those that were judged: for the predictions, and for position alone.
        self._lately, self._in_all = np.zeros((2, 2)), np.zeros((2, 2))
        self._fallbacks = self._fallback_slots = 0

    def trusted(self, prediction: PredictionMessage) -> PredictionMessage:
        """The message to act on: itself, or its fallback."""
        return prediction.fallback() if self.fallen_back else prediction

    def beam_to_check(self, predicted: FloatArray) -> int | None:
        """The first beam of the prediction that is not trusted, if a check is due. `predicted` is `add`'s."""
        if len(predicted) < 2:
            return None
        doubt = int(self._lead_nats[0] < CLEAR_NATS[self.fallen_back] * self._slots[0])
        if self._unchecked_slots + 1 < max(self._slots[0] / CHECKS[doubt], CHECK_SLOTS):
            return None
        return int(predicted[0 if self.fallen_back else 1].argmax())

    def add(self, time_s: float, predicted: FloatArray, found: int, checked: bool) -> None:
        """Takes a slot's strongest beam, and whether a `beam_to_check` was among its probes.

        `predicted` has each beam's probability: (1, beams), or (2, beams) with position alone's as well.
        """
        # A pause in the traffic, or a clock that starts again, shows nothing of the cameras.
        elapsed_s = min(max(time_s - self._time_s, 0), MEMORY_S / 4)
        self._time_s, self._rest_s = time_s, self._rest_s - elapsed_s
        for sums in (self._nats, self._slots, self._lately):
            sums *= math.exp(-elapsed_s / MEMORY_S)
        for counts in (self._lately, self._in_all):
            counts[0, : len(predicted)] += predicted.argmax(1) == found
            counts[1, : len(predicted)] += 1
        if len(predicted) < 2:
            return
        self._fallback_slots += self.fallen_back
        self._unchecked_slots = 0 if checked else self._unchecked_slots + 1
        by_cameras, by_position = predicted[:, found] + FLOOR
        self._nats[: 1 + checked] += math.log(by_cameras / by_position) - HANDICAP_NATS
        self._slots[: 1 + checked] += 1
        if self._rest_s <= 0 and (self._lead_nats < -LEAST_NATS - NATS_A_SLOT * self._slots).any():
            self._change()

    def lately(self) -> dict[str, Any]:
        """For a slot's line of the log."""
        return _shares(self._lately) | {"fallback": self.fallen_back}

    def summary(self) -> dict[str, Any]:
        share = self._fallback_slots / max(self._in_all[1, 1], 1)
        return _shares(self._in_all) | {"fallbacks": self._fallbacks, "fallback_share": float(share)}

    @property
    def _lead_nats(self) -> FloatArray:
        """For the one that is trusted."""
        return -self._nats if self.fallen_back else self._nats

    def _change(self) -> None:
        """The evidence that flattered the other is dropped."""
        self.fallen_back = not self.fallen_back
        self._fallbacks += self.fallen_back
        self._nats[self._lead_nats < 0] = 0
        self._rest_s = REST_S if self.fallen_back else 0.0
        self.say(FELL_BACK if self.fallen_back else RETURNED)


def _shares(counts: FloatArray) -> dict[str, float | None]:
    return {
        name: round(right / slots, 4) if slots else None
        for name, (right, slots) in zip(("accuracy", "position_accuracy"), counts.T.tolist(), strict=True)
    }
