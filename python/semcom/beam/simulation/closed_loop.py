"""The closed loop on a scene's per-beam SNR, with no samples and no GNU Radio."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from semcom.array_types import FloatArray, IntArray
from semcom.beam.control.policy import PROBE_SHARE, Policy, Slot, run_slot
from semcom.beam.control.savings import Savings
from semcom.beam.latency import NO_ROW, ROUNDING_S, Timing
from semcom.beam.messages.prediction import PredictionMessage
from semcom.beam.simulation.clip import Scene
from semcom.beam.simulation.rivals import Maker

PROBE_SAMPLES = 50  # a probe's 50 µs at 1 MS/s
NO_BEAM = -1


def measured(snr: FloatArray, rng: np.random.Generator) -> FloatArray:
    """The mean power of a probe's samples, noise included, in units of the noise."""
    return rng.noncentral_chisquare(2 * PROBE_SAMPLES, 2 * PROBE_SAMPLES * snr) / (2 * PROBE_SAMPLES)


def net_rate(rates: FloatArray, beam: int | None, probes: int) -> float:
    """What is left of a beam's rate when the probes have taken their share of the slot."""
    return 0.0 if beam is None or beam == NO_BEAM else float(rates[beam]) * max(1 - PROBE_SHARE * probes, 0)


@dataclass
class RateScore:
    """Totals over slots, of any number of users and scenes."""

    slots: int = 0
    probes: int = 0
    rate: float = 0.0
    oracle_rate: float = 0.0
    outage_s: float = 0.0
    unserved_slots: int = 0

    def add(self, scene: Scene, sample: int, beam: int | None, probes: int) -> dict[str, float | bool]:
        """Returns the slot's own figures."""
        rates = scene.rate[sample]
        rate, best = net_rate(rates, beam, probes), float(rates.max())
        outage = net_rate(rates, beam, 0) < scene.outage_rate
        self.slots += 1
        self.probes += probes
        self.rate += rate
        self.oracle_rate += best
        if outage:
            self.outage_s += scene.frame_s
        return {"rate": round(rate, 4), "oracle_rate": round(best, 4), "outage": outage}

    def add_unserved(self, probes: int) -> None:
        """A slot that is too early for any order to be in force. It has no rate, but its probes count."""
        self.unserved_slots += 1
        self.probes += probes

    def summary(self) -> dict[str, float | None]:
        slots = max(self.slots, 1)
        return {
            "slots": self.slots,
            "rate_ratio": self.rate / self.oracle_rate if self.oracle_rate else None,
            "probes_per_slot": self.probes / (slots + self.unserved_slots),
            "mean_rate": self.rate / slots,
            "outage_s": round(self.outage_s, 6),
        }


@dataclass
class Run:
    """What happened in one scene. Predictions and slots are those of the semantic policy, by sample."""

    scene: Scene
    masks: dict[int, dict[str, bytes]] = field(default_factory=dict)  # by frame and camera
    predictions: dict[int, PredictionMessage] = field(default_factory=dict)
    slots: dict[int, dict[str, Any]] = field(default_factory=dict)
    beams: dict[str, IntArray] = field(default_factory=dict)  # by policy


def arriving(scene: Scene, messages: Iterable[PredictionMessage]) -> dict[int, PredictionMessage]:
    """By sample: each serves the first frame that is not before it was sent, unless its user has left."""
    served = {}
    for message in messages:
        frame = int(np.searchsorted(scene.time_s, (message.time_s or 0.0) + message.age_s - ROUNDING_S))
        if (sample := scene.samples(frame).get(str(message.user))) is not None:
            served[sample] = message
    return served


def timing(scene: Scene, latency_s: float) -> Timing:
    """Of the scene's samples. A user who comes back is a new one."""
    passage = np.zeros(len(scene.user), int)
    for number, samples in enumerate(scene.passages()):
        passage[samples] = number
    return Timing.of_rows(scene.time_s[scene.observed.frame], passage, latency_s)


def score_beams(
    scene: Scene, ordered: IntArray, probes: Sequence[int], score: RateScore, latency_s: float = 0.0
) -> IntArray:
    """Charges the latency, and adds to `score` every slot in which an order can have taken effect.

    Args:
        scene: The street.
        ordered: The beam that a policy chose in each sample, or `NO_BEAM`.
        probes: How many it made in each.
        score: The totals to add to.
        latency_s: From an order until its beam is in force.

    Returns:
        The beam in force in each sample, which is `NO_BEAM` at the start of a passage.
    """
    source = timing(scene, latency_s).source
    in_force = np.where(source == NO_ROW, NO_BEAM, np.asarray(ordered)[source])
    for sample, made in enumerate(probes):
        if source[sample] == NO_ROW:
            score.add_unserved(made)
        else:
            score.add(scene, sample, int(in_force[sample]), made)
    return in_force


def play(
    scene: Scene,
    policy: Maker,
    score: RateScore,
    predictions: Mapping[int, PredictionMessage] | None = None,
    seed: int = 0,
    latency_s: float = 0.0,
) -> IntArray:
    """Runs a new policy through each user's passage, and adds every slot to `score`.

    Args:
        scene: The street.
        policy: Makes each passage's policy.
        score: The totals to add to.
        predictions: By the sample that each serves, if the policy is to have any. A new user waits for one
            that is on its way.
        seed: Of the probes' noise. Policies given one seed meet the same.
        latency_s: From a slot until the beam that it chooses is in force. The policy must be made for it.

    Returns:
        The beam in force in each sample, or `NO_BEAM`.
    """
    powers = measured(scene.snr, np.random.default_rng(seed))
    beams, probes = np.full(len(powers), NO_BEAM), []
    policies: dict[int, Policy] = {}
    savings, passages = Savings(), {int(samples[0]): samples for samples in scene.passages()}
    waiting = _waiting(scene, predictions or {})
    for sample, time_s in enumerate(scene.time_s[scene.observed.frame].tolist()):
        if sample in passages:
            policies |= dict.fromkeys(passages[sample].tolist(), policy(scene, passages[sample], savings))
        prediction = (predictions or {}).get(sample)
        if sample in waiting:
            slot = Slot(None, {}, "open loop")
        else:
            slot = run_slot(policies[sample], time_s, prediction, partial(np.take, powers[sample]))
        probes.append(len(slot.powers))
        beams[sample] = NO_BEAM if slot.beam is None else slot.beam
    return score_beams(scene, beams, probes, score, latency_s)


def _waiting(scene: Scene, predictions: Mapping[int, PredictionMessage]) -> set[int]:
    """The samples at the start of a passage in which the prediction of its first is still on its way."""
    waiting: set[int] = set()
    for samples in (each.tolist() for each in scene.passages()):
        first = next((sample for sample in samples if sample in predictions), None)
        began_s = scene.time_s[scene.observed.frame[samples[0]]]
        if first is not None and (predictions[first].time_s or 0.0) <= began_s + ROUNDING_S:
            waiting.update(samples[: samples.index(first)])
    return waiting
