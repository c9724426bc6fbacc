"""Which station serves a user, and when the user is handed over.

Every station probes every user, so each slot tells the power that each could give. A handover is an order
like a beam's: it takes effect after the latency, and the link is then out for `handover_s`.

`Foreseeing` weighs that cost against the outage that it expects. With the margin m of a station's power over
the outage level, and its forecast p(t) of a blocked direct path, the chance of an outage at t is

    q(t) = falls r(m - loss) + rises r(m + loss) + (1 - falls - rises) r(m)
    r(m) = 1 / (1 + exp(m / spread))

where falls = max(p(t) - p(0), 0) and rises = max(p(0) - p(t), 0). So a blockage that a reflection already
makes up for is no reason to leave, and nor is one that will soon be over.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import expit

from semcom.array_types import FloatArray
from semcom.beam.control.policy import NOTHING_DB, SLOT_S, decibels
from semcom.beam.messages.prediction import PredictionMessage
from semcom.errors import require

HANDOVER_S = 0.2
#: Every station listens to a new user for so long, before one of them is chosen at no cost.
ATTACH_S = 0.2
ROUNDING_S = 1e-6
#: The moments from now that a rule looks at. Past its end, a forecast stays as it ended.
AHEAD_S = np.arange(0, 1.85, SLOT_S)
UNHEARD_DB = -10.0  # the margin of a station that has no reading


class Outlook(NamedTuple):
    """What one station knows of one user."""

    power_db: float  # the strongest probe of its latest slot, or NaN
    blockage: Sequence[float] | FloatArray = ()  # item h is the chance of a blocked path h slots from now
    slot_s: float = SLOT_S


def outlook_of(
    powers: Iterable[float | None], prediction: PredictionMessage | None, age_s: float = 0
) -> Outlook:
    """From a slot's linear readings, and a prediction that arrived `age_s` ago. Its past is cut off."""
    read_db = [each for power in powers if power is not None and (each := decibels(power)) > NOTHING_DB]
    power_db = max(read_db, default=math.nan)
    if prediction is None:
        return Outlook(power_db)
    past = round((prediction.age_s + age_s) / prediction.slot_s)
    return Outlook(power_db, prediction.blockage[past:], prediction.slot_s)


@dataclass(frozen=True)
class HandoverSettings:
    """What a handover costs, and what it is to avoid.

    Args:
        outage_db: A probe that reads less means an outage. It is 10 log10 of the probes' own unit, which all
            stations must share.
        handover_s: How long the link is out for a handover.
    """

    outage_db: float
    handover_s: float = HANDOVER_S

    def __post_init__(self) -> None:
        require(abs(self.outage_db) < 290, f"the outage level is a power in dB, not {self.outage_db}")
        require(0 <= self.handover_s <= 60, f"a handover takes from 0 to 60 s, not {self.handover_s}")


class Rule(Protocol):
    """Ranks the stations. The lower a station's cost, the more the rule wants it."""

    @property
    def memory_s(self) -> float:
        """The time constant over which powers are averaged, in dB."""

    @property
    def trigger_s(self) -> float:
        """For how long the rule must want another station before the handover is ordered."""

    def first(self, margins_db: FloatArray, blockage: FloatArray) -> int:
        """The station for a new user, from margins (stations,) and forecasts (stations, `AHEAD_S`)."""

    def wanted(
        self, serving: int, margins_db: FloatArray, blockage: FloatArray, latency_s: float, handover_s: float
    ) -> int:
        """The station to go to, or `serving` to stay."""


@dataclass(frozen=True)
class Reacting:
    """Goes by measured power alone, as 3GPP's events A3 and A5 do.

    Args:
        below_db: The serving station's margin must be less than this.
        hysteresis_db: And another station must beat it by this much.
        trigger_s: Both for so long.
        memory_s: Of the powers' running mean.
    """

    below_db: float = 4.0
    hysteresis_db: float = 6.0
    trigger_s: float = 0.0
    memory_s: float = 0.4

    def first(self, margins_db: FloatArray, blockage: FloatArray) -> int:
        return int(margins_db.argmax())

    def wanted(
        self, serving: int, margins_db: FloatArray, blockage: FloatArray, latency_s: float, handover_s: float
    ) -> int:
        best, own_db = int(margins_db.argmax()), margins_db[serving]
        return best if own_db < self.below_db and margins_db[best] > own_db + self.hysteresis_db else serving


@dataclass(frozen=True)
class Foreseeing:
    """Hands over when that saves more outage than it costs, by the forecasts and the measured powers.

    Args:
        loss_db: What a blockage takes from a station's power.
        spread_db: How uncertain a coming power is.
        price_s: The outage that a handover must be expected to save, beyond its own.
        trigger_s: For how long the saving must be expected.
        memory_s: Of the powers' running mean.
        penalty_db: What a path that is forecast to be blocked counts against a station, for a new user.
    """

    loss_db: float = 25.0
    spread_db: float = 6.0
    price_s: float = 0.4
    trigger_s: float = 0.15
    memory_s: float = 0.2
    penalty_db: float = 10.0

    def first(self, margins_db: FloatArray, blockage: FloatArray) -> int:
        return int((margins_db - self.penalty_db * blockage.mean(1)).argmax())

    def wanted(
        self, serving: int, margins_db: FloatArray, blockage: FloatArray, latency_s: float, handover_s: float
    ) -> int:
        outages_s = self._outages_s(margins_db, blockage)
        staying_s = outages_s[serving, min(latency_s, AHEAD_S[-1]) - ROUNDING_S <= AHEAD_S].sum()
        after = min(latency_s + handover_s, AHEAD_S[-1]) - ROUNDING_S <= AHEAD_S
        leaving_s = handover_s + self.price_s + outages_s[:, after].sum(1)
        return int(leaving_s.argmin()) if leaving_s.min() < staying_s else serving

    def _outages_s(self, margins_db: FloatArray, blockage: FloatArray) -> FloatArray:
        """The expected outage of each station in each step of `AHEAD_S`."""
        change = blockage - blockage[:, :1]
        falls, rises = np.maximum(change, 0), np.maximum(-change, 0)
        fallen, same, risen = (
            expit(-(margins_db[:, None] + step_db) / self.spread_db)
            for step_db in (-self.loss_db, 0, self.loss_db)
        )
        return np.asarray(SLOT_S * (falls * fallen + rises * risen + (1 - falls - rises) * same))


class Serving(NamedTuple):
    """A user's link in one slot."""

    station: int | None  # the one in force, or being gone to. None until the user has one
    interrupted: bool = False  # by a handover
    ordered: int | None = None  # the station that a handover was ordered to in this slot


class Handover:
    """One user's choice of station. It has no clock and no I/O: the same calls give the same answers.

    Args:
        settings: The outage level, and what a handover costs.
        latency_s: From an order until it takes effect.
        rule: By default, `Foreseeing()`.

    >>> from semcom.beam.control.handover import Handover, HandoverSettings, Outlook
    >>> handover = Handover(HandoverSettings(outage_db=0))
    >>> handover.step(0.0, [Outlook(20), Outlook(15)]).station is None
    True
    >>> handover.step(0.2, [Outlook(20), Outlook(15)]).station
    0
    """

    def __init__(self, settings: HandoverSettings, latency_s: float = 0.0, rule: Rule | None = None) -> None:
        self._settings, self._latency_s = settings, latency_s
        self._rule: Rule = rule or Foreseeing()
        self._time_s = math.inf
        self._margins_db: FloatArray = np.zeros(0)
        #: The station of the latest order, which may not be in force yet.
        self.chosen: int | None = None

    def step(self, time_s: float, outlooks: Sequence[Outlook]) -> Serving:
        """Takes a slot's news from each station. When time runs backwards, the user is a new one."""
        margins_db = np.array([each.power_db for each in outlooks]) - self._settings.outage_db
        margins_db = np.fmax(margins_db, UNHEARD_DB)
        if time_s < self._time_s:
            self._begin(time_s, margins_db)
        memory_s = self._rule.memory_s
        kept = math.exp((self._time_s - time_s) / memory_s) if memory_s else 0.0
        self._margins_db, self._time_s = kept * self._margins_db + (1 - kept) * margins_db, time_s
        ordered = self._decide(time_s, outlooks) if time_s >= self._free_s - ROUNDING_S else None
        if time_s < self._effect_s - ROUNDING_S:
            return Serving(self._left, False, ordered)
        return Serving(self.chosen, self._left is not None and time_s < self._free_s - ROUNDING_S, ordered)

    def _begin(self, time_s: float, margins_db: FloatArray) -> None:
        self._time_s = self._content_s = self._effect_s = time_s
        self._free_s = time_s + ATTACH_S  # when the rule is next asked
        self._margins_db = margins_db
        self.chosen = None
        self._left: int | None = None

    def _decide(self, time_s: float, outlooks: Sequence[Outlook]) -> int | None:
        """Returns the station that a handover is ordered to."""
        blockage, handover_s = np.array([_forecast(each) for each in outlooks]), self._settings.handover_s
        if self.chosen is None:
            self.chosen = self._rule.first(self._margins_db, blockage)
            self._content_s = self._effect_s = self._free_s = time_s + self._latency_s
            return None
        wanted = self._rule.wanted(self.chosen, self._margins_db, blockage, self._latency_s, handover_s)
        if wanted == self.chosen:
            self._content_s = time_s
        if wanted == self.chosen or time_s - self._content_s < self._rule.trigger_s - ROUNDING_S:
            return None
        self._left, self.chosen, self._effect_s = self.chosen, wanted, time_s + self._latency_s
        self._content_s = self._free_s = self._effect_s + handover_s
        return wanted


def _forecast(outlook: Outlook) -> FloatArray:
    """At the moments of `AHEAD_S`. With no forecast, no change is expected."""
    if not len(outlook.blockage):
        return np.zeros(len(AHEAD_S))
    return np.interp(AHEAD_S, outlook.slot_s * np.arange(len(outlook.blockage)), outlook.blockage)
