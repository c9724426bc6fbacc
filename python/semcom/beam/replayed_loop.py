"""The closed loop replayed on a dataset's powers, beside its rivals. A policy reads only what it probes."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from semcom.array_types import FloatArray
from semcom.beam.control.controller import Controller
from semcom.beam.control.policy import run_slot
from semcom.beam.control.settings import ControlSettings
from semcom.beam.messages.prediction import TOP, PredictionMessage
from semcom.beam.model import BeamModel
from semcom.beam.patterns import BeamPatterns
from semcom.beam.scoring.neighbours import COLUMNS, COUNTS, nearest_neighbours
from semcom.beam.scoring.scores import Outcomes, Predictions, Scores, score_held
from semcom.beam.sensing.replay import frame_times_s
from semcom.datasets import Dataset
from semcom.errors import require

TITLES = {
    "controller": "The controller",
    "likeliest": "The likeliest beams",
    "nearest_neighbours": "Nearest neighbours",
    "tracker": "A tracker, from probes alone",
    "sweep": "A full sweep",
}
CURVE = (1, 2, 3, 4)
NEIGHBOUR_FOLDS = 5


class Slots(NamedTuple):
    """An item for each sample."""

    held: list[int]
    probes: list[list[int]]


class ReplayedLoop:
    """Gathers parts of a dataset, each with its own model. Every slot has exactly `probes` probes.

    Args:
        dataset: One with powers or rates.
        probes: In each slot.
        curve: Whether to replay the other numbers of probes in `CURVE` too.
    """

    def __init__(self, dataset: Dataset, probes: int, curve: bool = False) -> None:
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
        self._sequences: list[int] = []
        self._slots: defaultdict[tuple[int, str], Slots] = defaultdict(lambda: Slots([], []))

    @property
    def slots(self) -> Slots:
        """The controller's, in the order in which sequences were added."""
        return self._slots[self._probes, "controller"]

    def add(
        self,
        model: BeamModel,
        sequences: Sequence[int],
        predictions: Predictions,
        rivals: bool = True,
        gps_error_m: float | None = None,
    ) -> None:
        """Replays some sequences.

        Args:
            model: Gives the beams' patterns. It must not have been trained on these sequences.
            sequences: Their numbers.
            predictions: The model's, with a row for each of their samples.
            rivals: Whether to replay every policy of `TITLES`, or the controller alone.
            gps_error_m: As the model was given it. The rivals read only the inputs of the model.
        """
        self._sequences += sequences
        power, patterns = self._readings(sequences), model.patterns()
        votes = {
            count: self._votes(sequences, count, model.config.inputs, gps_error_m)
            for count in COUNTS
            if rivals
        }
        for probes in self._budgets:
            played = {"controller": self._control(sequences, power, predictions, patterns, probes)}
            if rivals:
                played["likeliest"] = _strongest(predictions.top(probes), power)
                for count, each in votes.items():
                    if each is not None:
                        played[f"nearest_neighbours {count}"] = _strongest(each.top(probes), power)
                played["tracker"] = self._control(sequences, power, None, patterns, probes)
                played["sweep"] = _strongest(np.broadcast_to(np.arange(self._beams), power.shape), power)
            for name, slots in played.items():
                self._slots[probes, name].held.extend(slots.held)
                self._slots[probes, name].probes.extend(slots.probes)

    def scores(self, seed: int = 0) -> Scores:
        outcomes = Outcomes.read(self.dataset, self._sequences)
        curve: dict[int, Scores] = {probes: {"probes": probes} for probes in self._budgets}
        for (probes, name), slots in self._slots.items():
            made = np.array([len(each) for each in slots.probes])
            scored, policy = score_held(outcomes, np.array(slots.held), made, seed), name.split()[0]
            variants = curve[probes].get(policy, scored), scored  # a rival counts at its best
            curve[probes][policy] = max(variants, key=lambda each: each["best_beam"] or 0)
        return curve[self._probes] | ({"curve": list(curve.values())} if len(curve) > 1 else {})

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
        predictions: Predictions | None,
        patterns: BeamPatterns | None,
        probes: int,
    ) -> Slots:
        """A new controller for each user of each sequence. With no predictions it begins with a sweep."""
        settings, slots = ControlSettings(probes, saves=False), Slots([], [])
        messages = None if predictions is None else iter(_messages(predictions))
        for sequence in tqdm(sequences, "probing", unit="sequence", leave=False, disable=None):
            observed, controllers = self.dataset.observed(sequence), {}
            for frame, time_s in enumerate(frame_times_s(observed).tolist()):
                for user in observed.users_in(frame)[1]:
                    if user not in controllers:
                        controllers[user] = Controller(self._beams, settings, patterns=patterns)
                    prediction = None if messages is None else next(messages)
                    slot = run_slot(controllers[user], time_s, prediction, power[len(slots.held)].take)
                    slots.held.append(slot.beam or 0)
                    slots.probes.append(list(slot.powers))
        return slots

    def _votes(
        self, sequences: Sequence[int], count: int, inputs: Sequence[str], gps_error_m: float | None
    ) -> Predictions | None:
        """Of the dataset's other sequences. Where all are tested, of those in other folds."""
        dataset = self.dataset
        columns = [
            column for name, column in COLUMNS.items() if name in inputs and column in dataset.contents
        ]
        if not columns or len(dataset.sequences) < 2:
            return None
        whole = len(sequences) == len(dataset.sequences)
        parts = np.array_split(sequences, min(NEIGHBOUR_FOLDS, len(sequences)) if whole else 1)
        return Predictions.joined(
            [
                nearest_neighbours(
                    dataset,
                    sorted({*dataset.sequences} - {*part}),
                    part.tolist(),
                    count,
                    columns[0],
                    gps_error_m,
                )
                for part in parts
            ]
        )


def _messages(predictions: Predictions) -> Iterable[PredictionMessage]:
    """As `beam run` would send them."""
    for beams, probability in zip(predictions.top(TOP), predictions.probability, strict=True):
        yield PredictionMessage(beams.tolist(), np.nan_to_num(probability[beams]).clip(0, 1).tolist())


def _strongest(beams: np.ndarray, power: FloatArray) -> Slots:
    read = np.nan_to_num(np.take_along_axis(power, beams, 1), nan=-1)
    return Slots(beams[np.arange(len(beams)), read.argmax(1)].tolist(), list(beams))
