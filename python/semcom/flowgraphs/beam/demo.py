"""The closed loop on simulated clips, from their images, beside its rivals."""

from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from typing import Any

import numpy as np

from semcom.beam.control.settings import ControlSettings
from semcom.beam.latency import SEGMENTER_S
from semcom.beam.messages.prediction import PredictionMessage
from semcom.beam.model import DEFAULT_MODEL, BeamModel
from semcom.beam.model_choice import fitting_codebook
from semcom.beam.moving import for_station
from semcom.beam.sensing.joiner import AHEAD_S
from semcom.beam.simulation import rivals
from semcom.beam.simulation.clip import Scene
from semcom.beam.simulation.closed_loop import (
    NO_BEAM,
    RateScore,
    Run,
    arriving,
    play,
    score_beams,
)
from semcom.blocks.beam.predictor import BeamPredictor, Report
from semcom.blocks.beam.scene_source import SceneSource
from semcom.blocks.beam.segmenter import Segmenter
from semcom.errors import require
from semcom.flowgraphs.beam.lockstep import ControlProcess
from semcom.flowgraphs.beam.sensing import Sensing
from semcom.flowgraphs.beam.uplink import add_uplink
from semcom.vision import DEFAULT_SEGMENTER

POLICIES = ("oracle", "sweep", "tracker", "position", "semantic", "over_link")
LOCATION_MODEL = "street-location"

Predictions = dict[int, PredictionMessage]  # by the sample that each serves


@dataclass(frozen=True)
class Setup:
    model: str = DEFAULT_MODEL
    position_model: str = LOCATION_MODEL
    segmenter: str = DEFAULT_SEGMENTER
    probes_per_slot: float = 2.0
    seed: int = 0
    lockstep: bool = True  # with `beam control` and its blocks; otherwise the same controller runs here
    telemetry: bool = False  # whether a gap is also sent through the array, on each policy's beams
    latency_s: float = 0.2  # from a slot until its beam is in force, for every policy

    @property
    def words(self) -> str:
        return f"{self.probes_per_slot:g} probes a slot and {self.latency_s:g} s of latency"


class Comparison:
    """Totals over any number of scenes. Predictions come late by the segmenter's time and the link's wait."""

    def __init__(self, setup: Setup) -> None:
        self._setup, self._settings = setup, ControlSettings(setup.probes_per_slot, latency_s=setup.latency_s)
        self._models = BeamModel.load(setup.model), BeamModel.load(setup.position_model)
        self._scores = {name: RateScore() for name in POLICIES}
        self._readings: dict[str, Counter[str]] = {name: Counter() for name in POLICIES}

    def add(self, scene: Scene, progress: Callable[[], Any] = lambda: None) -> Run:
        """Calls `progress` after each frame."""
        setup, run = self._setup, Run(scene)
        for model in self._models:
            fitting_codebook(model, scene.array, scene.codebook, 1)
        by_position, by_link = self._sense(run, progress)
        ours = rivals.controller(self._settings)
        players = {
            "oracle": (rivals.oracle_ahead(setup.latency_s), None),
            "sweep": (rivals.sweep(), None),
            "tracker": (rivals.tracker(setup.probes_per_slot, setup.latency_s), None),
            "position": (ours, by_position),
            "over_link": (ours, by_link),
        } | ({} if setup.lockstep else {"semantic": (ours, run.predictions)})
        for name, (policy, predictions) in players.items():
            run.beams[name] = play(
                scene, policy, self._scores[name], predictions, setup.seed, setup.latency_s
            )
        if setup.lockstep:
            slots = [run.slots[sample] for sample in range(len(scene.user))]
            ordered = np.array([NO_BEAM if slot["beam"] is None else slot["beam"] for slot in slots])
            probes, score = [len(slot["probes"]) for slot in slots], self._scores["semantic"]
            run.beams["semantic"] = score_beams(scene, ordered, probes, score, setup.latency_s)
        if setup.telemetry:
            from semcom.flowgraphs.beam.steered_link import deliver

            names = [name for name in run.beams if name != "over_link"]
            served = np.flatnonzero(run.beams["oracle"] != NO_BEAM).tolist()
            policies = [{sample: int(run.beams[name][sample]) for sample in served} for name in names]
            for name, delivery in zip(names, deliver(scene, policies, seed=setup.seed), strict=True):
                self._readings[name].update(delivery.summary())
        return run

    def summary(self) -> dict[str, dict[str, Any]]:
        return {name: self._scores[name].summary() | dict(self._readings[name]) for name in POLICIES}

    def _sense(self, run: Run, progress: Callable[[], Any]) -> tuple[Predictions, Predictions]:
        """Fills in the run. Returns the predictions from position alone, and those over the link."""
        setup, scene, config = self._setup, run.scene, self._models[0].config
        source = SceneSource(scene.dataset, scene.sequence, speed=0)
        segmenting_s = SEGMENTER_S if "masks" in config.inputs else 0.0
        semantic = self._predictor(scene, self._models[0], segmenting_s)
        position = self._predictor(scene, self._models[1], 0.0)
        linked = self._predictor(scene, self._models[0], max(segmenting_s, AHEAD_S))
        segmenter = None
        if "masks" in config.inputs:
            require(
                "observed.images" in scene.dataset.contents,
                f"{scene.dataset.folder} has no images to segment",
            )
            segmenter = Segmenter(setup.segmenter, config.classes, size=config.mask_size)
            segmenter.listen(
                "masks",
                lambda m: run.masks.setdefault(scene.frame_at(m.time_s), {}).update({m.camera: m.masks}),
            )
        by_position, by_link = Predictions(), Predictions()
        linked.listen("predictions", lambda each: by_link.update(arriving(scene, [each])))
        position.listen("predictions", lambda each: by_position.update(arriving(scene, [each])))
        semantic.listen("predictions", lambda each: run.predictions.update(arriving(scene, [each])))
        semantic.listen("status", lambda report: progress())
        flowgraph = Sensing(source, segmenter, semantic, position)
        uplink = add_uplink(flowgraph, scene, linked, setup.seed)
        if segmenter:
            flowgraph.msg_connect(segmenter, "masks", linked, "masks")
        with ExitStack() as stack:
            if setup.lockstep:
                array = "--array", f"sim:{scene.dataset.folder.resolve()}", "--sequence", scene.sequence
                settings = (
                    "--probes",
                    setup.probes_per_slot,
                    "--latency",
                    setup.latency_s,
                    "--seed",
                    setup.seed,
                )
                control = stack.enter_context(closing(ControlProcess(*array, *settings)))
                sent: list[PredictionMessage] = []
                semantic.listen("predictions", sent.append)
                semantic.listen("status", lambda report: _serve(control, run, report, sent))
            try:
                flowgraph.execute()
            finally:
                if flowgraph.interrupted:  # Ctrl-C reaches the other process too, which is then no error
                    raise KeyboardInterrupt
        link = uplink.summary()
        delivered = link["scored"] - link["errors"]
        self._readings["over_link"].update(sent=link["sent"], received=link["received"], delivered=delivered)
        return by_position, by_link

    def _predictor(self, scene: Scene, model: BeamModel, age_s: float) -> BeamPredictor:
        latency_s, age_s = map(scene.in_whole_frames, (self._setup.latency_s, age_s))
        return BeamPredictor(for_station(model, scene.dataset), live=False, latency_s=latency_s, age_s=age_s)


def _serve(control: ControlProcess, run: Run, report: Report, sent: list[PredictionMessage]) -> None:
    """The simulated station holds each prediction back for its age."""
    run.slots |= {slot["sample"]: slot for slot in control.slot(report.time_s, sent)}
    sent.clear()
