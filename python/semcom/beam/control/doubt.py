"""How far one user's predictions are to be believed, by how far off the probes have found them.

A poor GPS is wrong in the same way for a whole pass. Believed, it drags the probes onto a side lobe, where
they stay. With m the running mean of the prediction's miss, and r the roughness of its speed,

    doubt = max((m min(r, 1) / rough_miss)^2 + (m / miss_beams)^4 - 2, 0),      trust = 1 / (1 + doubt^2)

So one that jumps about is doubted before the probes can tell much, and a good one is not doubted at all.
The mean is slow, and each miss in it is limited, since a sudden one more often means that the probes have
lost the user. Such a prediction is put to the test by a probe.
"""

from semcom.beam.control.tuning import Tuning

ALLOWANCE = 2.0  # the 2 of the equation
FIRST_MISSES = 4  # as so many slots the first guess counts
MOST_RISE_BEAMS = 2.0  # over the mean, by which one miss counts
FAR_BEAMS, FAR_MISSES = 4.0, 2.0  # a prediction is far off beyond so many beams, and so many mean misses more
FIRST_TEST, TEST_EVERY = 3, 5  # the slots for which it has been so


class Doubt:
    """Of one user's predictions.

    Args:
        tuning: The constants.
        judged: Whether the probes can judge a prediction, which takes a site's own patterns, and users whom
            they can follow. If not, there is no doubt.
    """

    def __init__(self, tuning: Tuning, judged: bool) -> None:
        self._tuning, self._judged = tuning, judged
        self._miss_beams = tuning.first_miss_beams if judged else 0.0
        self._misses, self._far_slots = FIRST_MISSES, 0
        self._doubt = 0.0

    @property
    def trust(self) -> float:
        """From 0 to 1, by which the predicted place counts."""
        return 1 / (1 + self._doubt**2)

    @property
    def speed_error(self) -> float:
        """What the predicted speed's error grows by, in beams a slot: it is the speed of another place."""
        return self._tuning.miss_weight * self._doubt

    def weigh(self, roughness: float) -> None:
        """Takes a new prediction's, in beams a slot."""
        miss_beams, tuning = self._miss_beams, self._tuning
        rough = (miss_beams * min(roughness, 1) / tuning.rough_miss) ** 2
        self._doubt = max(rough + (miss_beams / tuning.miss_beams) ** 4 - ALLOWANCE, 0)

    def add(self, miss_beams: float) -> None:
        """Takes the distance between a prediction and where the probes then found the user."""
        if self._judged:
            self._misses += 1
            gain = max(self._tuning.miss_gain, 1 / self._misses)
            self._miss_beams += gain * min(miss_beams - self._miss_beams, MOST_RISE_BEAMS)

    def wants_test(self, apart_beams: float) -> bool:
        """Whether to probe a predicted beam that lies so far from the followed one. Ask once a slot."""
        is_far = self._judged and apart_beams >= FAR_BEAMS + FAR_MISSES * self._miss_beams
        self._far_slots = self._far_slots + 1 if is_far else 0
        return self._far_slots % TEST_EVERY == FIRST_TEST
