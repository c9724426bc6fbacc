"""The beam controller: it probes one beam at a time, for as long as a probe is expected to pay.

Received power, noise included, is in dB throughout, since a difference there is a difference in rate.

In each slot it:

1. Moves the belief on. A prediction's change counts as a speed. Its place counts less, since a GPS error
lasts, and the offset that earlier probes revealed is taken off.

2. Probes the beam likeliest to be the best, weighs each direction by the reading, and repeats while in doubt.
Likely candidates on other paths are tried about once a second, however good the held beam seems.

3. Sweeps with its saved probes if the power is 15 dB under its recent peak, or close to the noise. After a
pass that finds nothing it pauses, twice as long each time, up to 32 slots.

4. Holds the strongest, unless that beats the held beam by less than `--hysteresis` (default 0).
"""

import math
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from semcom.array_types import FloatArray
from semcom.beam.control.belief import Belief
from semcom.beam.control.held_beam import HeldBeam
from semcom.beam.control.leads import Leads
from semcom.beam.control.policy import NOTHING_DB, Command, decibels
from semcom.beam.control.settings import ControlSettings
from semcom.beam.control.sweeps import Savings, Sweep
from semcom.beam.messages.prediction import PredictionMessage
from semcom.beam.patterns import BeamPatterns, unknown
from semcom.errors import require

SAVED_SWEEPS = 8  # the most that savings hold
LIKELY = 0.025
HALF_DB = 3.0
UNLISTED = 0.02  # the least probability of the beams that a prediction leaves out


class Controller:
    """A `Policy`. Without `patterns`, beams of neighbouring index should point in neighbouring directions.

    It keeps to its budget at every moment, but for the one whole sweep that it makes when predictions stop.

    Args:
        beams: The codebook's size.
        settings: `probes_per_slot`, `hysteresis_db`, `slot_s` and `timeout_s`.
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
        self._beams, self._settings = beams, settings or ControlSettings()
        self._savings, self._patterns = savings or Savings(), patterns or unknown(beams)
        require(
            self._patterns.beams == beams, f"the patterns are of {self._patterns.beams} beams, not {beams}"
        )
        self._tuning = self._settings.tuning
        self._deference = self._tuning.deference if patterns else self._tuning.blind_deference
        self._held = HeldBeam(self._settings.hysteresis_db)
        self._reset()

    def _reset(self) -> None:
        self._held.forget()
        self._belief, self._sweep = Belief(self._patterns, self._tuning), Sweep(self._beams, self._tuning)
        self._slot, self._ages = 0, np.full(self._beams, np.inf)  # slots since each beam was probed
        self._unseen = self._ages.copy()  # and since one that overlaps it was
        self._time_s = self._heard_s = -math.inf
        self._listed = np.zeros(self._beams)
        self._leads, self._blind, self._lost = Leads(self._beams, self._tuning), False, False
        self._peak_db = self._last_db = NOTHING_DB  # the best of late, and of the last slot

    def step(
        self, time_s: float, prediction: PredictionMessage | None, powers: Mapping[int, float]
    ) -> Command:
        """A call with no `powers` begins a slot, with the prediction that has come since the last, if any.

        `powers` answers the last command's probes: linear, in any one unit, and NaN where a probe failed.
        When time runs backwards it starts afresh.

        Returns:
            `probes`, to measure before stepping again at the same time. When there are none, hold `beam`.
        """
        if not powers:
            self._begin(time_s, prediction)
        for beam, power in powers.items():
            self._ages[beam] = self._unseen[self._belief.lobe(beam, HALF_DB)] = 0
            if (power_db := decibels(power)) > NOTHING_DB:
                self._powers_db[beam] = power_db
                self._savings.floor.hear(power_db)
                self._leads.hear(beam, power_db)
            else:
                self._held.note_failure()
        probes = self._probes()
        self._savings.probes -= len(probes)
        if not probes:
            self._settle()
        return Command(self._held.beam, probes, self._state)

    def _begin(self, time_s: float, prediction: PredictionMessage | None) -> None:
        if time_s < self._time_s:
            self._reset()
        fresh = False
        if prediction and max(prediction.beams) < self._beams:
            self._listed, self._heard_s, fresh = _listed(prediction, self._beams), time_s, True
        blind = time_s - self._heard_s > self._settings.timeout_s
        self._stopped, self._blind = blind and not self._blind, blind
        self._time_s, self._slot = time_s, self._slot + 1
        earned = self._settings.probes_per_slot
        kept = self._savings.probes if self._settings.saves else 0
        self._savings.probes = min(kept + earned, max(SAVED_SWEEPS * self._beams, earned))
        self._ages += 1
        self._unseen += 1
        self._powers_db: dict[int, float] = {}
        listed = self._listed * (not blind)
        self._predicted = listed + max(1 - listed.sum(), UNLISTED) / self._beams
        self._belief.begin(None if blind else listed, fresh)
        self._state = "tracking" if blind else "predicted"
        self._weighed, self._searching = 0, False

    def _probes(self) -> tuple[int, ...]:
        made, tuning, budget = int((self._ages == 0).sum()), self._tuning, self._settings.probes_per_slot
        floor = self._savings.floor
        if not made:
            if self._stopped and self._savings.probes > -self._beams * SAVED_SWEEPS / 2:
                self._state, self._followed = "sweep", 0
                return tuple(range(self._beams))
            chance = self._belief.outlook().chance
            self._followed = self._likeliest(chance, self._belief.lobe(int(chance.argmax())))
            if self._held.unread_slots and self._savings.probes < 2 and self._held.outweighs({}):
                return (self._held.beam or 0,)
            if self._lost and self._searches and not self._blind:  # the followed path is hidden
                return (int(self._candidates_db(floor.noise_db).argmax()),)
            return (self._followed,)
        # In debt it still follows its path, with what leaves something over to repay.
        affords = self._savings.probes >= 1 or (self._savings.probes < 0 and made + 1 < budget)
        if made == self._beams or not affords:
            return ()
        if self._held.outweighs(self._powers_db) and self._ages[self._held.beam or 0]:
            return (self._held.beam or 0,)
        if not self._powers_db or self._held.outweighs(self._powers_db):
            return (self._likeliest(self._belief.outlook().chance),) if made + 1 <= budget else ()
        best, best_db = self._best()
        if self._blind and self._searches and best_db < self._last_db - tuning.step_db:
            # A user who has moved by one beam lies in the last one's null, and seems to be hidden.
            for near in (((self._held.beam or 0) + step) % self._beams for step in (0, -1, 1)):
                if self._ages[near]:
                    return (near,)
        heard, lobe = floor.is_signal(best_db, tuning.signal_db), self._belief.lobe(best)
        if heard:
            self._leads.explain(best, lobe)
        gains_db = self._candidates_db(best_db) * ~(lobe & (heard or not self._searches))
        if heard and (not self._searching or best in [*self._powers_db][-3:]):
            self._weigh()
            outlook = self._belief.outlook()
            doubt = tuning.doubt if self._searches else -1
            if made + 1 <= budget and outlook.chance.sum() > doubt and gains_db.max() < tuning.urgent_db:
                return (self._likeliest(outlook.chance),)
            gains_db += outlook.gain_db * (self._ages > 0)
        if gains_db.max() > tuning.price_db:
            return (int(gains_db.argmax()),)
        if best_db >= self._peak_db - tuning.collapse_db and floor.is_signal(best_db, tuning.weak_db):
            self._sweep.cancel()
        elif self._savings.probes >= 1 + tuning.reserve * self._settings.saves:
            around = best if self._blind else int(self._predicted.argmax())
            if (
                beam := self._sweep.next(self._slot, self._ages, around, best_db, self._savings.held)
            ) is not None:
                self._state, self._searching = "sweep", True
                return (beam,)
        if made + 1 <= budget and not self._settings.saves:
            return (self._likeliest(np.zeros(self._beams)),)
        return ()

    @property
    def _searches(self) -> bool:
        """Whether it saves probes to look for other paths. That takes telling a lost path from a weak one."""
        return self._savings.floor.known and self._settings.saves

    def _likeliest(self, chance: FloatArray, among: NDArray[np.bool_] | bool = True) -> int:
        """A prediction knows which beams tend to win, so it has a say beside the belief."""
        say = (self._predicted + self._tuning.say_floor) ** self._deference
        return int(((chance + self._tuning.chance_floor) * say * (self._ages > 0) * (among + 1e-9)).argmax())

    def _candidates_db(self, best_db: float) -> FloatArray:
        """What probing each beam may gain, as that of another path than the one that is followed."""
        tuning, floor = self._tuning, self._savings.floor
        wanted_db = max(self._peak_db, floor.noise_db + tuning.weak_db)
        headroom_db = max(wanted_db - best_db, 0) + tuning.candidate_db
        changed = -np.expm1(-self._unseen / tuning.recheck_slots)
        gains_db = self._predicted * changed * (tuning.candidate_weight * headroom_db)
        # However good the best seems, every likely candidate elsewhere is tried now and then.
        overdue = (self._predicted > LIKELY) & (self._unseen > tuning.overdue_slots) & (not self._blind)
        gains_db += overdue * (tuning.price_db + self._predicted)
        if self._searches:
            gains_db += self._leads.gains_db(best_db, floor.noise_db + tuning.signal_db, self._ages, changed)
        return np.asarray(gains_db * (self._ages > 0))

    def _weigh(self) -> None:
        if self._weighed < len(self._powers_db):
            best, best_db = self._best()
            followed_db = self._powers_db.get(self._followed, NOTHING_DB)
            if best_db > followed_db + self._tuning.found_db and not self._belief.lobe(self._followed)[best]:
                self._belief.divert(best)
                self._followed = best
            self._belief.weigh(self._powers_db)
            self._weighed = len(self._powers_db)

    def _settle(self) -> None:
        predicted = None if self._blind else int(self._predicted.argmax())
        if not self._powers_db or self._held.outweighs(self._powers_db):
            self._held.coast(predicted)
            return
        best, best_db = self._best()
        self._lost = not self._savings.floor.is_signal(best_db, self._tuning.signal_db)
        if self._lost:
            self._belief.rule_out(self._powers_db)
        else:
            self._weigh()
            self._leads.explain(best, self._belief.lobe(best))
            if best != self._held.beam and self._searches:
                self._savings.held.append(best)
        self._belief.end()
        self._held.choose(self._powers_db, not self._lost, predicted)
        self._peak_db = max(self._peak_db - self._tuning.peak_decay_db, best_db)
        self._last_db = best_db
        self._savings.floor.age()

    def _best(self) -> tuple[int, float]:
        return max(self._powers_db.items(), key=lambda item: item[1])


def _listed(prediction: PredictionMessage, beams: int) -> FloatArray:
    """A bare list counts each beam as half as likely as the last."""
    listed = np.zeros(beams)
    listed[list(prediction.beams)] = prediction.probabilities or 0.5 ** np.arange(
        1, len(prediction.beams) + 1
    )
    return listed
