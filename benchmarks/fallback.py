"""How soon the controller leaves cameras that have failed, and returns to them. See docs/beam-control.md.

python benchmarks/fallback.py [DATA] [--probes K]

A simulated clip is played three times to one array: sound, with a flaw, and sound again.
"""

import argparse
from copy import deepcopy
from dataclasses import replace

import numpy as np
from tabulate import tabulate

from semcom.beam.control.accuracy import Accuracy
from semcom.beam.control.controller import Controller
from semcom.beam.control.settings import ControlSettings
from semcom.beam.messages.prediction import messages
from semcom.beam.model import BeamModel
from semcom.beam.predictor import Predictor
from semcom.beam.sensing.replay import Replay
from semcom.beam.simulation.clip import Scene
from semcom.beam.simulation.closed_loop import RateScore, arriving, play

SETTLED_S = 5.0
#: From the clip's instants and the number of one, the masks that are sent in its place.
FLAWS = {
    "Frozen": lambda clip, n: clip[0].masks,
    "2 s late": lambda clip, n: clip[max(n - round(2 / (clip[1].time_s - clip[0].time_s)), 0)].masks,
    "Moved by a tenth of the picture": lambda clip, n: [np.roll(each, 32, 2) for each in clip[n].masks],
    "Swapped": lambda clip, n: clip[n].masks[::-1],
    "Covered": lambda clip, n: [each & False for each in clip[n].masks],
}


def predicted(model, clip, flaw):
    predictor = Predictor(model)
    steps = (predictor.step(replace(each, masks=flaw(clip, n))) for n, each in enumerate(clip))
    return [message for step in steps for message in messages(step, model)]


def played(scene, sent, probes, accuracy):
    """The share of slots on the best beam before `SETTLED_S` and after, and the time of any first change."""
    changes_s, now = [], {}

    class Timed(Controller):
        def step(self, time_s, prediction, powers):
            now["s"] = time_s - scene.time_s[0]
            return super().step(time_s, prediction, powers)

    def make(scene, samples, savings):
        savings.accuracy = accuracy
        return Timed(scene.codebook.beams, ControlSettings(probes), savings, scene.patterns)

    accuracy.say = lambda text: changes_s.append(now["s"])
    best = play(scene, make, RateScore(), arriving(scene, sent)) == scene.rate.argmax(1)
    early = (scene.time_s - scene.time_s[0])[scene.observed.frame] < SETTLED_S
    return best[early].mean(), best[~early].mean(), min(changes_s, default=None)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("data", nargs="?", default="street")
    parser.add_argument("--probes", type=float, default=3)
    given = parser.parse_args()
    scene, model = Scene(given.data), BeamModel.load("street")
    clip = list(Replay(scene.dataset, model.config).instants(0))
    sound, settled = predicted(model, clip, lambda clip, n: clip[n].masks), Accuracy()
    table = [
        [
            "Position alone",
            *played(scene, [each.fallback() for each in sound], given.probes, Accuracy()),
            None,
        ],
        ["None", *played(scene, sound, given.probes, settled), None],
    ]
    for name, flaw in FLAWS.items():
        accuracy = deepcopy(settled)
        row = played(scene, predicted(model, clip, flaw), given.probes, accuracy)
        back_s = played(scene, sound, given.probes, accuracy)[2] if accuracy.fallen_back else None
        table.append([name, *row, back_s])
    print(
        tabulate(
            table, ("Flaw", "Best beam at first", "Later", "Falls back, s", "Returns, s"), floatfmt=".3f"
        )
    )
    right = [each.beams[0] == scene.rate[sample].argmax() for sample, each in arriving(scene, sound).items()]
    print(f"With no flaw, an accuracy of {np.mean(right):.3f} shows as {settled.summary()['accuracy']:.3f}.")
