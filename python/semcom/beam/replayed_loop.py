"""The closed loop replayed on a dataset's powers, beside its rivals. A policy reads only what it probes.

In each row a policy probes, and orders a beam. That is in force from the first row that is a latency later.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from tqdm import tqdm

from semcom.array_types import FloatArray
from semcom.beam.control.accuracy import Accuracy
from semcom.beam.control.controller import Controller
from semcom.beam.control.policy import run_slot
from semcom.beam.control.savings import Savings
from semcom.beam.control.settings import ControlSettings
from semcom.beam.latency import NO_ROW, Timing, can_be_moved, times_and_users
from semcom.beam.messages.prediction import TOP, PredictionMessage
from semcom.beam.model import BeamConfig, BeamModel, check_latency
from semcom.beam.patterns import BeamPatterns
from semcom.beam.rivals.neighbours import COUNTS
from semcom.beam.rivals.sensors import voters
from semcom.beam.scoring.scores import Outcomes, Predictions, Scores, score_held
from semcom.datasets import Dataset
from semcom.datasets.measurements import Warn
from semcom.errors import require

TITLES = {
    "controller": "The controller",
    "likeliest": "The likeliest beams",
    "prediction": "The prediction alone, aimed ahead",
    "nearest_neighbours": "Nearest neighbours",
    "tracker": "A tracker, from probes alone",
    "sweep": "A full sweep",
    "position_alone": "The controller, from position alone",
}
CURVE = (1, 2, 3, 4)
LATENCIES_S = (0.0, 0.1, 0.2, 0.3, 0.5)
NEIGHBOUR_FOLDS = 5


class Slots(NamedTuple):
    """An item for each sample."""

    held: list[int]
    probes: list[list[int]]


class ReplayedLoop:
    """Gathers parts of a dataset, each with its own model. Every slot has exactly `probes` probes.

    A model's Set B is measured before those, and counted with them. The tracker is given as many in all.

    Args:
        dataset: One with powers or rates.
        probes: In each slot.
        curve: Whether to replay the other numbers of probes in `CURVE` too, and the `LATENCIES_S`.
        latency_s: From a row until the beam that it orders is in force, for every policy.
    """

    def __init__(self, dataset: Dataset, probes: int, curve: bool = False, latency_s: float = 0.0) -> None:
        check_latency(latency_s)
        require(
            {"truth.power", "truth.rate"} & dataset.contents,
            f"{dataset.folder} has no powers to probe: add power_0, power_1, ..., or leave out --probes",
        )
        self.dataset, self._probes, self._beams = dataset, probes, dataset.description.beams or 1
        require(
            probes in range(1, min(self._beams, 1000) + 1),
            f"a slot has 1 to {min(self._beams, 1000)} probes, not {probes}: change --probes",
        )
        self._budgets = sorted({probes, *(each for each in CURVE if curve and each <= self._beams)})
        self.latency_s, self.latencies_s = latency_s, sorted({latency_s, *(LATENCIES_S if curve else ())})
        self._sequences: list[int] = []
        self.accuracy = Accuracy()  # the controller's, at the loop's own probes and latency
        self._slots: defaultdict[tuple[int, float, str], Slots] = defaultdict(lambda: Slots([], []))

    @property
    def slots(self) -> Slots:
        """The controller's, in the order in which sequences were added."""
        return self._slots[self._probes, self.latency_s, "controller"]

    def add(
        self,
        model: BeamModel,
        sequences: Sequence[int],
        predictions: Predictions,
        rivals: bool = True,
        gps_error_m: float | None = None,
        at_other_latencies: Mapping[float, Predictions] | None = None,
    ) -> None:
        """Replays some sequences.

        Args:
            model: Gives the beams' patterns. It must not have been trained on these sequences.
            sequences: Their numbers.
            predictions: The model's for the loop's latency, with a row for each of their samples.
            rivals: Whether to replay every policy of `TITLES`, or the controller alone.
            gps_error_m: As the model was given it. The rivals read only the inputs of the model.
            at_other_latencies: For a curve, the model's predictions for the rest of `latencies_s`.
        """
        self._sequences += sequences
        power, patterns = self._readings(sequences), model.patterns()
        given = {**(at_other_latencies or {}), self.latency_s: predictions}
        timings = {each: Timing.of(self.dataset, sequences, each) for each in given}
        messages = {each: _messages(given[each], timings[each], model.config) for each in given}
        alone = {each: [sent.fallback() for sent in messages[each]] for each in given}
        votes = cache(partial(self._votes, sequences, model.config, gps_error_m))
        set_b = model.config.set_b
        for probes in self._budgets:
            wanted = {each: timings[each] for each in (given if probes == self._probes else [self.latency_s])}
            accuracy = self.accuracy if probes == self._probes else Accuracy()
            control = partial(self._control, sequences, power, patterns, probes, wanted)
            played = {"controller": control(messages, accuracy)}
            if rivals and predictions.fallback:
                played["position_alone"] = control(alone)
            if rivals:
                as_many = min(probes + len(set_b), self._beams, 1000)
                played["tracker"] = self._control(sequences, power, patterns, as_many, wanted)
            for latency_s, timing in wanted.items():
                ordered = {name: each[latency_s] for name, each in played.items()}
                if rivals:
                    ordered |= _plain_rivals(power, probes, given[latency_s], votes, latency_s)
                for name, (beams, probed) in ordered.items():
                    in_force = np.append(beams, model.resting_beam)[timing.source]  # `NO_ROW` is the last
                    self._slots[probes, latency_s, name].held.extend(in_force.tolist())
                    self._slots[probes, latency_s, name].probes.extend(
                        probed if name == "tracker" else _after_set_b(set_b, probed)
                    )

    def scores(self, seed: int = 0) -> Scores:
        """Each policy's. With a curve, `curve` and `latency_curve` list the same for the other settings."""
        outcomes = Outcomes.read(self.dataset, self._sequences)
        foreseen = cache(lambda each: Timing.of(self.dataset, self._sequences, each).source != NO_ROW)
        points: dict[tuple[int, float], Scores] = {}
        for (probes, latency_s, name), slots in self._slots.items():
            point = points.setdefault((probes, latency_s), {"probes": probes, "latency_s": latency_s})
            made, policy = np.array([len(each) for each in slots.probes]), name.split()[0]
            scored = score_held(outcomes, np.array(slots.held), made, seed, foreseen(latency_s))
            variants = point.get(policy, scored), scored  # a rival counts at its best
            point[policy] = max(variants, key=lambda each: each["best_beam"] or 0)
        curves = {
            "curve": [points[key] for key in sorted(points) if key[1] == self.latency_s],
            "latency_curve": [points[key] for key in sorted(points) if key[0] == self._probes],
        }
        own = points[self._probes, self.latency_s] | self.accuracy.summary()
        return own | {key: each for key, each in curves.items() if each[1:]}

    def check_probes(self, set_b: Sequence[int], warn: Warn) -> None:
        """Says how many of the controller's probes met an empty power, and refuses if all did."""
        power = self._readings(self._sequences)
        rows = enumerate(self.slots.probes)
        empty = np.isnan([power[row, beam] for row, beams in rows for beam in beams if beam not in set_b])
        if empty.any():
            lacking = f"{self.dataset.folder} has no power for {empty.sum():,} of {len(empty):,} probes"
            require(not empty.all(), f"{lacking}, so the loop cannot be replayed: leave out --probes")
            warn(f"{lacking}: they count as failed, so `held` is worse than with whole sweeps")

    def _readings(self, sequences: Sequence[int]) -> FloatArray:
        """A simulated dataset has SNRs, to which a probe adds the noise."""
        power = Outcomes.read(self.dataset, sequences).power
        assert power is not None
        noise = 0.0 if "truth.power" in self.dataset.contents else 1.0
        return power.astype(np.float64) + noise

    def _control(
        self,
        sequences: Sequence[int],
        power: FloatArray,
        patterns: BeamPatterns | None,
        probes: int,
        timings: Mapping[float, Timing],
        messages: Mapping[float, list[PredictionMessage]] | None = None,
        accuracy: Accuracy | None = None,
    ) -> dict[float, Slots]:
        """The beam that each row orders, by latency. The probes are the same for all, so are made once.

        Each user of each sequence has a new controller. With no messages it begins with a sweep. They
        share only the `accuracy`, so a fallback lasts from one sequence into the next.
        """
        settings, probed = ControlSettings(probes, saves=False), list[list[int]]()
        ordered: dict[float, list[int]] = {each: [] for each in timings}
        for sequence in tqdm(sequences, "probing", unit="sequence", leave=False, disable=None):
            controllers: dict[int, Controller] = {}
            times_s, users = times_and_users(self.dataset.observed(sequence))
            for time_s, user in zip(times_s.tolist(), users.tolist(), strict=True):
                if user not in controllers:
                    savings = Savings(accuracy=accuracy or Accuracy())
                    controllers[user] = Controller(self._beams, settings, savings, patterns)
                row = len(probed)
                told = {each: messages[each][row] if messages else None for each in timings}
                slot = run_slot(controllers[user], time_s, told[self.latency_s], power[row].take)
                probed.append(list(slot.powers))
                for each, timing in timings.items():
                    ordered[each].append(controllers[user].aim(timing.ahead_s[row], told[each]) or 0)
        return {each: Slots(beams, probed) for each, beams in ordered.items()}

    def _votes(
        self,
        sequences: Sequence[int],
        config: BeamConfig,
        gps_error_m: float | None,
        count: int,
        latency_s: float,
    ) -> Predictions | None:
        """Of the dataset's other sequences. Where all are tested, of those in other folds."""
        dataset = self.dataset
        offered = list(voters(dataset, config.inputs, config.set_b, gps_error_m).values())
        if not offered or len(dataset.sequences) < 2:
            return None
        whole = len(sequences) == len(dataset.sequences)
        parts = np.array_split(sequences, min(NEIGHBOUR_FOLDS, len(sequences)) if whole else 1)
        return Predictions.joined(
            [
                offered[-1](sorted({*dataset.sequences} - {*part}), part.tolist(), count, latency_s=latency_s)
                for part in parts
            ]
        )


def _messages(predictions: Predictions, timing: Timing, config: BeamConfig) -> list[PredictionMessage]:
    """As `beam run` would send them."""
    if predictions.fallback:
        own = _messages(replace(predictions, fallback=None), timing, config)
        return list(
            map(PredictionMessage.with_fallback, own, _messages(predictions.fallback, timing, config))
        )
    issued = _listed(_issued(predictions))
    if predictions.now is None:
        ahead_s = 0.0 if can_be_moved(config) else config.ahead_s
        return [PredictionMessage(*each, ahead_s=ahead_s) for each in issued]
    return [
        PredictionMessage(*later, ahead_s=ahead_s, now_beams=now[0], now_probabilities=now[1])
        for later, now, ahead_s in zip(issued, _listed(predictions.now), timing.ahead_s.tolist(), strict=True)
    ]


def _issued(predictions: Predictions) -> FloatArray:
    return predictions.probability if predictions.issued is None else predictions.issued


def _listed(probability: FloatArray) -> list[tuple[Any, Any]]:
    """Each row's likeliest beams, and their probabilities."""
    beams = Predictions(probability).top(TOP)
    chances = np.nan_to_num(np.take_along_axis(probability, beams, 1)).clip(0, 1)
    return list(zip(beams.tolist(), chances.tolist(), strict=True))


def _plain_rivals(
    power: FloatArray,
    probes: int,
    predictions: Predictions,
    votes: Callable[[int, float], Predictions | None],
    latency_s: float,
) -> dict[str, Slots]:
    """The beam that each row orders. A space in a name sets off a variant of one rival."""
    now = _issued(predictions) if predictions.now is None else predictions.now
    played = {
        "likeliest": _strongest(Predictions(now).top(probes), power),
        "sweep": _strongest(np.broadcast_to(np.arange(power.shape[1]), power.shape), power),
    }
    if latency_s:
        played["prediction"] = _unprobed(predictions)
    for count in COUNTS:
        if nearest := votes(count, 0.0):
            played[f"nearest_neighbours {count}"] = _strongest(nearest.top(probes), power)
        if latency_s and (nearest := votes(count, latency_s)):
            played[f"nearest_neighbours {count} ahead"] = _unprobed(nearest)
    return played


def _after_set_b(set_b: Sequence[int], probed: list[list[int]]) -> list[list[int]]:
    """No beam is measured twice in a slot."""
    return [list(dict.fromkeys([*set_b, *each])) for each in probed] if set_b else probed


def _unprobed(predictions: Predictions) -> Slots:
    beams = _issued(predictions).argmax(1).tolist()
    return Slots(beams, [[] for _ in beams])


def _strongest(beams: np.ndarray, power: FloatArray) -> Slots:
    read = np.nan_to_num(np.take_along_axis(power, beams, 1), nan=-1)
    return Slots(beams[np.arange(len(beams)), read.argmax(1)].tolist(), list(beams))
