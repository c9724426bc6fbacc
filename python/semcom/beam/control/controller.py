"""The beam controller: it probes one beam at a time, for as long as a probe is expected to pay.

Received power, noise included, is in dB throughout, since a difference there is a difference in rate.

In each slot it:

1. Moves the `Belief` on by the prediction.
2. Probes the beam likeliest to be the best, updates the belief by the reading, and repeats while in doubt.
3. Probes `OtherPaths` where they promise more. Likely candidates are tried about once a second in any case.
4. Goes on with a `Sweep`, from its savings, if the power is far under its recent peak or close to the noise.
5. Makes the strongest its `HeldBeam`.
6. Under a latency, orders the beam that will be the best by then in its place.

Now and then its second probe is a check, for the `Accuracy` that decides whether the cameras are believed.
"""

import math
from collections import deque
from collections.abc import Mapping, Sequence

import numpy as np

from semcom.array_types import FloatArray
from semcom.beam.aiming import NEGLIGIBLE_S
from semcom.beam.control.belief import Belief
from semcom.beam.control.held_beam import HeldBeam
from semcom.beam.control.neighbours import Neighbours
from semcom.beam.control.other_paths import OtherPaths
from semcom.beam.control.policy import NOTHING_DB, Command, decibels
from semcom.beam.control.savings import Savings
from semcom.beam.control.settings import ControlSettings
from semcom.beam.control.sweep import Sweep
from semcom.beam.messages.prediction import PredictionMessage
from semcom.beam.patterns import HALF_POWER_DB, BeamPatterns, unknown
from semcom.errors import require

MAX_SAVED_SWEEPS = 8
MAX_OWED_SWEEPS = 4  # beyond which the end of predictions brings no further one
MIN_UNLISTED = 0.02  # the least probability of the beams that a prediction leaves out
MIN_LEADING = 0.02  # the probability down to which the prediction chooses the probes, where it leads
MIN_TESTED = 0.05  # the probability under which a far-off prediction is not worth a probe
MAX_FORESEEN = 1024  # predictions that wait for their time
MISAIMED = 0.33  # of the latency, by which a prediction may be for another moment and still count
SLOT_GAIN = 0.2  # of the running mean of the slots' length
TURN_SLOTS = 4  # after which a neighbour that read less is as likely as ever
CLIMB_PROBES = 3  # within a sweep, the belief has so many probes to climb a lobe that was just found


class Controller:
    """A `Policy` for one user. Without `patterns`, beams of neighbouring index should be neighbours.

    It keeps to its budget at every moment, but for the one whole sweep that it makes when predictions stop.

    Args:
        beams: The codebook's size.
        settings: `probes_per_slot`, `hysteresis_db`, `slot_s` and `timeout_s`.
        savings: Shared by the controllers of one array's users, who then draw on one budget.
        patterns: How the beams overlap, from `BeamModel.patterns()`.

    >>> from semcom.beam.control.controller import Controller
    >>> controller = Controller(beams=8)
    >>> command = controller.step(0.0, None, {})
    >>> while command.probes:  # measure these, here with a peak at beam 5
    ...     command = controller.step(0.0, None, {beam: 0.1 ** abs(beam - 5) for beam in command.probes})
    >>> command.beam
    5
    """

    def __init__(
        self,
        beams: int,
        settings: ControlSettings | None = None,
        savings: Savings | None = None,
        patterns: BeamPatterns | None = None,
    ) -> None:
        self._beams = beams
        self._settings = settings or ControlSettings()
        self._savings = savings or Savings()
        self._patterns = patterns or unknown(beams)
        require(
            self._patterns.beams == beams, f"the patterns are of {self._patterns.beams} beams, not {beams}"
        )
        tuning = self._settings.tuning
        self._tuning = tuning if self._patterns.moves_hz is None else tuning.for_a_walk()
        self._neighbours = Neighbours(self._patterns)
        self._prior_exponent = self._tuning.prior_exponent if patterns else 1.0
        self._held = HeldBeam(self._settings.hysteresis_db)
        self.latency_s = self._settings.latency_s  # a station sets it anew, with what it has measured
        self._reset()

    def step(
        self, time_s: float, prediction: PredictionMessage | None, powers: Mapping[int, float]
    ) -> Command:
        """A call with no `powers` begins a slot.

        Args:
            time_s: The slot's time. When it runs backwards, the controller starts afresh.
            prediction: The one that has come since the last slot, if any. It is read when a slot begins.
            powers: The answers to the last command's probes, by beam: linear, in any one unit, and NaN where
                a probe failed.

        Returns:
            `probes`, to measure before stepping again at the same time. When there are none, hold `beam`.
        """
        if powers:
            for beam, power in powers.items():
                self._add_reading(beam, decibels(power))
            beam_to_probe = self._next_probe()
            probes: tuple[int, ...] = () if beam_to_probe is None else (beam_to_probe,)
        else:
            probes = self._begin_slot(time_s, prediction)
        self._savings.probes -= len(probes)
        if probes:
            return Command(self._held.beam, probes, self._state)
        self._end_slot()
        return Command(self.aim(self.latency_s, self._prediction), (), self._state)

    def aim(self, latency_s: float, prediction: PredictionMessage | None) -> int | None:
        """The beam to be in force so long after the slot that has just ended. Asking changes nothing."""
        if latency_s < NEGLIGIBLE_S or self._held.beam is None or self._probes_failed():
            return self._held.beam
        predicted, due_s = None, self._time_s + latency_s
        if prediction and abs(self._predicted_s + prediction.lead_s - due_s) <= MISAIMED * latency_s:
            prediction = self._savings.accuracy.trusted(prediction)
            predicted = _listed_probabilities(prediction.beams, prediction.probabilities, self._beams)
        if self._patterns.outrun and predicted is not None and predicted.max() >= MIN_LEADING:
            later = int(predicted.argmax())
            stands = later == self._listed.argmax() == self._likeliest_before
            return self._held.beam if stands else later
        beam = self._belief.beam_ahead(latency_s, predicted)
        return self._held.beam if beam is None else beam

    def _reset(self) -> None:
        self._belief = Belief(self._patterns, self._neighbours, self._tuning)
        self._other_paths = OtherPaths(self._neighbours, self._tuning)
        self._sweep = Sweep(self._neighbours, self._tuning)
        self._held.forget()
        self._slot, self._slot_s = 0, self._settings.slot_s  # and the mean time from one to the next
        self._prediction: PredictionMessage | None = None  # the last, unless they have stopped
        self._foreseen: deque[tuple[float, FloatArray]] = deque(maxlen=MAX_FORESEEN)  # by when they are due
        self._time_s = self._predicted_s = -math.inf
        self._offered = np.zeros((1, self._beams))  # by the last prediction, and by any fallback of its
        self._listed = self._offered[0]  # each beam's probability in the one of those that is trusted
        self._likeliest_before: int | None = None  # by the prediction before that one
        self._ages = np.full(self._beams, np.inf)  # the slots since each beam was probed
        self._predictions_stopped = self._path_lost = False
        self._peak_db = self._last_best_db = NOTHING_DB  # the strongest of late, and of the last slot

    # The course of a slot.

    def _begin_slot(self, time_s: float, prediction: PredictionMessage | None) -> tuple[int, ...]:
        """Returns the first probes."""
        if time_s < self._time_s:
            self._reset()
        elapsed_s = time_s - self._time_s if self._slot and time_s > self._time_s else self._slot_s
        self._slot_s += max(1 / max(self._slot, 1), SLOT_GAIN) * (elapsed_s - self._slot_s)
        self._time_s = time_s
        self._slot += 1
        self._ages += 1
        self._other_paths.begin_slot()
        self._powers_db: dict[int, float] = {}  # this slot's readings, in the order made
        self._readings_used = 0  # by the belief
        self._sweeping = False
        self._earn_probes()
        had_stopped = self._predictions_stopped
        self._take_prediction(prediction, elapsed_s)
        self._check = self._savings.accuracy.beam_to_check(self._offered) if self._is_new else None
        self._state = "tracking" if self._predictions_stopped else "predicted"
        just_stopped = self._predictions_stopped and not had_stopped
        if just_stopped and self._savings.probes > -MAX_OWED_SWEEPS * self._beams:
            self._state, self._followed = "sweep", 0
            return tuple(range(self._beams))
        return (self._first_probe(),)

    def _earn_probes(self) -> None:
        earned = self._settings.probes_per_slot
        if self._settings.saves:
            most = max(MAX_SAVED_SWEEPS * self._beams, earned)
            self._savings.probes = min(self._savings.probes + earned, most)
        else:
            self._savings.probes = earned

    def _take_prediction(self, prediction: PredictionMessage | None, elapsed_s: float) -> None:
        self._is_new = False
        if prediction and prediction.highest_beam < self._beams:
            offered = self._for_now(prediction)
            self._is_new, self._offered = offered is not self._offered, offered
            self._likeliest_before = int(self._listed.argmax())
            self._listed = offered[-1 if self._savings.accuracy.fallen_back else 0]
            self._predicted_s, self._prediction = self._time_s, prediction
        self._predictions_stopped = self._time_s - self._predicted_s > self._settings.timeout_s
        if self._predictions_stopped:
            self._prediction = None
            self._predicted_pdf = np.full(self._beams, 1 / self._beams)
            self._belief.begin_slot(None, self._is_new, elapsed_s)
        else:
            self._predicted_pdf = self._listed + max(1 - self._listed.sum(), MIN_UNLISTED) / self._beams
            self._belief.begin_slot(self._listed, self._is_new, elapsed_s)

    def _for_now(self, prediction: PredictionMessage) -> FloatArray:
        """Each beam's probability in this slot, with a second row for a fallback.

        A prediction of a later moment alone waits for its time.
        """
        both = [prediction, prediction.fallback()] if prediction.fallback_beams else [prediction]
        listed = np.array([_listed_probabilities(*each.soonest, self._beams) for each in both])
        if prediction.now_beams:
            return listed
        self._foreseen.append((self._time_s + prediction.lead_s, listed))
        while len(self._foreseen) > 1 and self._foreseen[1][0] <= self._time_s + self._slot_s / 2:
            self._foreseen.popleft()
        return self._foreseen[0][1]

    def _add_reading(self, beam: int, power_db: float) -> None:
        self._ages[beam] = 0
        self._other_paths.add(beam, power_db, self._belief.lobe(beam, HALF_POWER_DB))
        if power_db > NOTHING_DB:
            self._powers_db[beam] = power_db
            self._savings.floor.add(power_db)
        else:
            self._held.note_failure()

    def _end_slot(self) -> None:
        predicted = None if self._predictions_stopped else int(self._predicted_pdf.argmax())
        if self._probes_failed():
            self._held.coast(predicted)
            return
        best, best_db = self._best()
        self._path_lost = best_db <= self._signal_db
        if self._path_lost:
            self._belief.update_unheard(self._powers_db)
        else:
            self._update_belief()
            if self._is_new:
                checked = self._check in self._powers_db and len(self._powers_db) > 1
                self._savings.accuracy.add(self._time_s, self._offered, best, checked)
            self._other_paths.drop_leads_near(best, self._belief.lobe(best))
            if best != self._held.beam and self._can_search:
                self._savings.chosen_beams.append(best)
        self._belief.end_slot()
        self._held.choose(self._powers_db, not self._path_lost, predicted)
        self._peak_db = max(self._peak_db - self._tuning.peak_decay_db, best_db)
        self._last_best_db = best_db
        self._savings.floor.end_slot()

    def _update_belief(self) -> None:
        if self._readings_used == len(self._powers_db):
            return
        best, best_db = self._best()
        to_beat_db = self._powers_db.get(self._followed, NOTHING_DB) + self._tuning.switch_margin_db
        if best_db > to_beat_db and not self._belief.lobe(self._followed)[best]:
            self._belief.switch_path(best)
            self._followed = best
        self._belief.update(self._powers_db)
        self._readings_used = len(self._powers_db)

    # Which beam to probe.

    def _first_probe(self) -> int:
        if (leading := self._leading_probe()) is not None:
            self._followed = leading
            return leading
        probability_best = self._belief.probe_values().probability_best
        in_lobe = self._belief.lobe(int(probability_best.argmax()))
        self._followed = int(np.where(in_lobe, self._merits(probability_best), 0).argmax())
        only_probe = self._savings.probes < 2
        if (
            only_probe
            and self._held.beam is not None
            and self._held.unread_slots
            and self._held.outweighs({})
        ):
            return self._held.beam
        if self._path_lost and self._can_search and not self._predictions_stopped:
            return int(self._other_path_gains_db(self._savings.floor.noise_db).argmax())
        return self._followed

    def _next_probe(self) -> int | None:
        """None ends the slot."""
        made, budget = int((self._ages == 0).sum()), self._settings.probes_per_slot
        within_budget = made + 1 <= budget
        # In debt it still follows its path, with what leaves something over to repay.
        affordable = self._savings.probes >= 1 or (self._savings.probes < 0 and made + 1 < budget)
        if made == self._beams or not affordable:
            return None
        if self._probes_failed():
            return self._probe_after_failure(within_budget)
        if self._check is not None and self._ages[self._check] > 0:
            return self._check
        beam = self._leading_probe() if within_budget else None
        if beam is None:
            beam = self._probe_beside_held()
        if beam is None and within_budget and made == 1:
            beam = self._probe_of_prediction()
        if beam is None:
            beam = self._probe_that_pays(within_budget)
        if beam is None:
            beam = self._probe_of_sweep()
        if beam is None and within_budget and not self._settings.saves:
            beam = int(self._merits(np.zeros(self._beams)).argmax())
        return beam

    def _leading_probe(self) -> int | None:
        """Where users outrun the probes, the last slot says little of this one, so the prediction leads."""
        if not (self._patterns.outrun and self._is_new):
            return None
        unprobed = self._unprobed_only(self._listed)
        return int(unprobed.argmax()) if unprobed.max() >= MIN_LEADING else None

    def _probe_after_failure(self, within_budget: bool) -> int | None:
        held = self._held.beam
        if held is not None and self._ages[held] > 0 and self._held.outweighs(self._powers_db):
            return held
        if within_budget:
            return int(self._merits(self._belief.probe_values().probability_best).argmax())
        return None

    def _probe_beside_held(self) -> int | None:
        """With no predictions, a user who has moved by one beam lies in the last one's null, and only seems
        to be hidden."""
        fell = self._best()[1] < self._last_best_db - self._tuning.null_drop_db
        if not (fell and self._predictions_stopped and self._can_search):
            return None
        held = self._held.beam or 0
        near = [held, *self._neighbours.adjacent[:, held].tolist()]
        return next((beam for beam in near if self._ages[beam] > 0), None)

    def _probe_of_prediction(self) -> int | None:
        """With no savings to search from, this is the way back for probes that have lost the user."""
        predicted = int(self._listed.argmax())
        if self._can_search or self._predictions_stopped or self._listed[predicted] < MIN_TESTED:
            return None
        return predicted if self._belief.wants_test(self._best()[0], predicted) else None

    def _probe_that_pays(self, within_budget: bool) -> int | None:
        """On the followed path while the belief is in doubt, or else wherever the gain is worth the price."""
        tuning, (best, best_db) = self._tuning, self._best()
        heard, lobe = best_db > self._signal_db, self._belief.lobe(best)
        if heard:
            self._other_paths.drop_leads_near(best, lobe)
        gains_db = self._other_path_gains_db(best_db)
        if heard or not self._can_search:
            gains_db[lobe] = 0
        if heard and (not self._sweeping or best in list(self._powers_db)[-CLIMB_PROBES:]):
            self._update_belief()
            values = self._belief.probe_values()
            in_doubt = not self._can_search or values.probability_best.sum() > tuning.skip_probe_below
            # A site's own patterns make a second probe of the followed path worth more than any guess.
            may_leave = self._can_search or not self._patterns.measured or len(self._powers_db) > 1
            if within_budget and in_doubt and not (may_leave and gains_db.max() >= tuning.urgent_gain_db):
                return int(self._merits(self._in_turn(values.probability_best)).argmax())
            gains_db += self._unprobed_only(values.expected_improvement_db)
        return int(gains_db.argmax()) if gains_db.max() > tuning.probe_price_db else None

    def _probe_of_sweep(self) -> int | None:
        tuning, (best, best_db) = self._tuning, self._best()
        if best_db >= self._peak_db - tuning.collapse_db and best_db > self._weak_db:
            self._sweep.cancel()
            return None
        reserve = tuning.reserve_probes if self._settings.saves else 0
        if self._savings.probes < 1 + reserve or not self._sweep.take_probe(self._slot, best_db):
            return None
        self._state, self._sweeping = "sweep", True
        direct_beam = best if self._predictions_stopped else int(self._predicted_pdf.argmax())
        return self._sweep.next_beam(self._ages, direct_beam, self._savings.chosen_beams)

    def _merits(self, probability_best: FloatArray) -> FloatArray:
        """Of probing each beam. The prediction counts beside the belief, as it knows which tend to win."""
        prior = (self._predicted_pdf + self._tuning.min_prior) ** self._prior_exponent
        return self._unprobed_only((probability_best + self._tuning.min_probability_best) * prior)

    def _in_turn(self, probability_best: FloatArray) -> FloatArray:
        """Off a line and with no prediction, nothing tells which way a user goes: neighbours take turns."""
        if self._patterns.moves_hz is None or not self._predictions_stopped:
            return probability_best
        return probability_best * (np.minimum(self._ages, TURN_SLOTS) / TURN_SLOTS) ** 2

    def _other_path_gains_db(self, best_db: float) -> FloatArray:
        wanted_db = max(self._peak_db, self._weak_db)
        gains_db = self._other_paths.candidate_gains_db(self._predicted_pdf, wanted_db - best_db)
        if not self._predictions_stopped:
            gains_db += self._other_paths.overdue_gains_db(self._predicted_pdf)
        if self._can_search:
            gains_db += self._other_paths.lead_gains_db(best_db, self._signal_db, self._ages)
        return self._unprobed_only(gains_db)

    def _unprobed_only(self, values: FloatArray) -> FloatArray:
        return np.where(self._ages > 0, values, 0)

    # What the slot has shown so far.

    def _best(self) -> tuple[int, float]:
        """The beam and the power of the strongest reading."""
        return max(self._powers_db.items(), key=lambda reading: reading[1])

    def _probes_failed(self) -> bool:
        """Whether failures have left it with nothing better to go by than the held beam's last reading."""
        return not self._powers_db or self._held.outweighs(self._powers_db)

    @property
    def _can_search(self) -> bool:
        """Whether it saves probes to look for other paths. That takes telling a lost path from a weak one."""
        return self._savings.floor.is_known and self._settings.saves

    @property
    def _signal_db(self) -> float:
        return self._savings.floor.noise_db + self._tuning.signal_margin_db

    @property
    def _weak_db(self) -> float:
        return self._savings.floor.noise_db + self._tuning.weak_margin_db


def _listed_probabilities(likeliest: Sequence[int], probabilities: Sequence[float], beams: int) -> FloatArray:
    """Shape (beams,). A bare list counts each beam as half as likely as the one before."""
    halving = 0.5 ** np.arange(1, len(likeliest) + 1)
    listed = np.zeros(beams)
    listed[list(likeliest)] = probabilities or halving
    return listed
