"""Whether a dataset's sensors are worth using, and by which method. Sequences kept from training decide."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from semcom.beam.methods.scene.boxed import with_planes
from semcom.beam.methods.track import location_only
from semcom.beam.model import BeamConfig
from semcom.beam.predictor import completed
from semcom.beam.scoring.scores import Outcomes
from semcom.beam.sensing.replay import Replay

VALIDATION_SHARE = 0.2
MIN_SEQUENCES = 4
#: A trial needs no more than so many samples to tell the methods apart.
MAX_TRIAL_SAMPLES = 8000
SENSORS = {"cameras": {"box", "masks"}, "features": {"features"}}

#: Trains on some sequences, and returns the top-1 on the others.
Trial = Callable[[BeamConfig, list[int], list[int]], float]


@dataclass
class Choice:
    config: BeamConfig
    reasons: list[str] = field(default_factory=list)
    validation_top1: dict[str, float] = field(default_factory=dict)

    def to_json(self) -> dict[str, Any]:
        return {"reasons": self.reasons, "validation_top1": self.validation_top1}


def filmed(replay: Replay, sequence: int) -> bool:
    """Whether a camera sent masks or boxes at some time when a user had a position and a best beam."""
    beams = iter(Outcomes.read(replay.dataset, [sequence]).beam)
    for instant in replay.instants(sequence):
        whole = with_planes(completed(instant, replay.config), replay.config)
        served = [next(beams) >= 0 and np.isfinite(x_m) for x_m in np.asarray(whole.position_m)[:, 0]]
        if any(served) and any(each is not None for each in whole.masks):
            return True
    return False


def choose(offered: Iterable[BeamConfig], served: dict[int, int], trial: Trial, seed: int) -> Choice:
    """The first that beats position alone, or else that. `served` counts each sequence's best beams."""
    configs = list(offered)
    first = configs[0]
    order = np.random.default_rng(seed).permutation([n for n in served if served[n]]).tolist()
    sensors = " and ".join(name for name, inputs in SENSORS.items() if inputs & set(first.inputs))
    if "position" not in first.inputs or not sensors or first.set_b or not order:
        return Choice(first)
    if len(order) < MIN_SEQUENCES:
        return Choice(
            first, [f"Whether the {sensors} help is not tested: that takes {MIN_SEQUENCES} sequences."]
        )
    count = max(int((np.cumsum([served[n] for n in order]) <= MAX_TRIAL_SAMPLES).sum()), MIN_SEQUENCES)
    tested = max(round(VALIDATION_SHARE * count), 1)
    split = sorted(order[tested:count]), sorted(order[:tested])
    chosen = plain = location_only(first)
    top1 = {"position": trial(plain, *split)}
    for config in configs:
        top1[config.method] = trial(config, *split)
        if top1[config.method] > top1["position"]:
            chosen = config
            break
    figures = [
        f"{name} alone {share:.1%}" if name == "position" else f"{name} with {sensors} {share:.1%}"
        for name, share in top1.items()
    ]
    verdict = (
        f"the {sensors} do not help, and are left out"
        if chosen is plain
        else f"the method is {chosen.method}"
    )
    reason = f"Top-1 on validation, {tested} of {count} sequences: {', '.join(figures)}. So {verdict}."
    return Choice(chosen, [reason], top1)
