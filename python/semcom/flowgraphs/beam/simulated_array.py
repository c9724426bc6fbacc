"""A digital array in a dataset's street: its probes go through the blocks of `beam_live.grc`."""

import math
import queue
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from semcom.beam.control.inbox import Inbox
from semcom.beam.control.settings import ControlSettings
from semcom.beam.control.station import Record, Station
from semcom.beam.drivers.steering import SteeredArray
from semcom.beam.latency import ROUNDING_S
from semcom.beam.messages.prediction import PredictionMessage, codebook_id
from semcom.beam.simulation.clip import Scene
from semcom.beam.simulation.closed_loop import PROBE_SAMPLES, RateScore
from semcom.beam.weights import element_weights
from semcom.blocks.beam.array_channel import ArrayChannel
from semcom.blocks.beam.beamformer import Beamformer
from semcom.blocks.beam.messages import Steer
from semcom.blocks.beam.power_meter import PowerMeter
from semcom.blocks.beam.scene_sounder import SceneSounder
from semcom.flowgraphs.base import POLL_S, Flowgraph

MAX_COMING = 4096  # predictions that are held back


class SimulatedArray(SteeredArray):
    """It measures while its `flowgraph` runs. `calibration` and `phase_bits` are the Beamformer's."""

    def __init__(self, scene: Scene, seed: int = 0, calibration: str = "", phase_bits: int = 0) -> None:
        super().__init__(
            scene.codebook.beams, lambda beam: None, lambda: math.nan, codebook_id(scene.codebook)
        )
        self.scene, self.flowgraph, self.patterns = scene, Flowgraph(), scene.patterns
        self._sounder, meter = SceneSounder(scene, user=None), PowerMeter(samples=PROBE_SAMPLES)
        self._powers: queue.SimpleQueue[float] = queue.SimpleQueue()
        meter.listen("power", lambda answer: self._powers.put(answer["power"]))
        self._calibration, self._phase_bits = calibration, phase_bits
        array = Beamformer(
            scene.array.elements, codebook=scene.codebook, calibration=calibration, phase_bits=phase_bits
        )
        self._channel = ArrayChannel(scene, seed=seed)
        self.flowgraph.chain(self._sounder, array, self._channel, meter)

    def scene_as_steered(self) -> Scene:
        """With the weights that the elements really get, so that its rates are those of the samples."""
        scene = self.scene
        if not (self._calibration or self._phase_bits):
            return scene
        weights = element_weights(scene.codebook, self._calibration, self._phase_bits)
        codebook = replace(scene.codebook, weights=weights)
        return Scene(scene.dataset, scene.sequence, scene.array.elements, codebook)

    def stage(self, sample: int, scene: Scene | None = None) -> None:
        """Puts the array before a sample of its scene, or of another sequence, between probes."""
        self._sounder.sample = sample
        if scene is not None and scene is not self.scene:
            self.scene = self._channel.propagation.scene = scene
            self._channel.propagation.move_to(None)

    def measure(self, beams: Sequence[int]) -> list[float]:
        self._sounder.ask([Steer(int(beam), probe) for probe, beam in enumerate(beams)])
        return [self._next_power() for _ in beams]

    def _next_power(self) -> float:
        while not self.stopping():
            try:
                return self._powers.get(timeout=POLL_S)
            except queue.Empty:
                continue
        return math.nan


class SimulatedStation(Station):
    """Serves every user of a scene, each with a slot of its own in every frame, and scores them.

    A beam is scored from when it is in force, which is the latency after its slot, on the street's clock.
    On that clock too a prediction is held back for its age, and a new user waits for one that is on its way.
    """

    def __init__(self, inbox: Inbox, array: SimulatedArray, settings: ControlSettings) -> None:
        super().__init__(inbox, array, settings)
        if inbox.user is not None:
            array.scene.check_user(inbox.user)
        self.scene, self.score = array.scene, RateScore()
        self._scored_scene = array.scene_as_steered()
        self.beams: dict[int, int | None] = {}  # in force, by sample
        self._orders: dict[str, deque[tuple[float, int | None]]] = {}  # by user: when due, and the beam
        self._coming: deque[PredictionMessage] = deque(maxlen=MAX_COMING)
        self._stage, self._frame = array.stage, -2

    @property
    def latency_s(self) -> float:
        return self.scene.in_whole_frames(super().latency_s)

    def go_live(self) -> None:
        """Its probes take none of the street's time, however slow the host is."""

    def now_s(self, host_s: float) -> float:
        return self.inbox.sender_time_s()

    def serve(self, time_s: float) -> list[Record]:
        frame, waiting, records = self.scene.frame_at(time_s), self._arrived(time_s), []
        if frame == self._frame:
            return []
        if frame < self._frame:
            self._orders.clear()
        time_s, self._frame = float(self.scene.time_s[frame]), frame
        before, self._controllers = self._controllers, {}
        for user, sample in self.scene.samples(frame).items():
            if self.inbox.user in (None, user):
                controller = before.get(user)
                if controller or user in waiting or all(str(each.user) != user for each in self._coming):
                    controller = self._controllers[user] = controller or self._new_controller()
                self._stage(sample)
                record = self._steer(controller, time_s, user, waiting.get(user))
                figures = self._scored(user, sample, time_s, record)
                records.append(record | {"frame": frame, "sample": sample} | figures)
        self._orders = {
            user: each for user, each in self._orders.items() if user in self.scene.samples(frame)
        }
        return records

    def _arrived(self, time_s: float) -> dict[str, PredictionMessage]:
        """Each user's newest prediction that has been sent by then."""
        arrived, coming = {}, [*self._coming, *self.inbox.take().values()]
        self._coming.clear()
        for each in coming:
            if (
                each.time_s is not None
                and ROUNDING_S < each.time_s + each.age_s - time_s <= each.age_s + ROUNDING_S
            ):
                self._coming.append(each)
            else:
                arrived[str(each.user)] = each
        return arrived

    def _scored(self, user: str, sample: int, time_s: float, record: Record) -> Record:
        """Places the slot's order, and scores the one that is in force. A new user has none yet."""
        orders, probes = self._orders.setdefault(user, deque()), len(record["probes"])
        orders.append((time_s + self.latency_s - ROUNDING_S, record["beam"]))
        while len(orders) > 1 and orders[1][0] <= time_s:
            orders.popleft()
        due_s, beam = orders[0]
        if due_s > time_s:
            self.beams[sample] = None
            self.score.add_unserved(probes)
            unscored = RateScore().add(self._scored_scene, sample, None, 0)
            return {"in_force": None} | unscored | {"outage": False}
        self.beams[sample] = beam
        return {"in_force": beam} | self.score.add(self._scored_scene, sample, beam, probes)

    def summary(self) -> dict[str, Any]:
        return super().summary() | self.score.summary()
