"""The method for any dataset: small networks on the course of whatever is sensed of each user.

It follows position, box, mask centroids, Set B and features by running means and velocities. Below 12,000
samples, half of an ensemble also get sines of the position and box centre, for sharper edges between beams.
Each of the ensemble's small networks says where along the codebook the best beam lies and how surely, and a
learnt table says which beams win there. Labels are soft: a beam nearly as strong as the best shares its
label. Each network is kept from a tenth of the sequences, and those calibrate the ensemble.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from semcom.array_types import FloatArray
from semcom.beam.boxes.users import UserBoxes
from semcom.beam.instant import Instant
from semcom.beam.methods.track_features import TrackFeatures, table
from semcom.beam.model import GRAPH, BeamConfig, BeamModel

LOCATION_GRAPH = "location.onnx"
INPUT = "features"
OUTPUTS = ("beam_logits", "blockage_logits")


def has_location_network(config: BeamConfig) -> bool:
    """Whether it answers from the position when its other sensors are silent. Set B is always measured."""
    return "position" in config.inputs and len(config.inputs) > 1 and not config.set_b


def location_only(config: BeamConfig) -> BeamConfig:
    blind: dict[str, Any] = {"cameras": (), "classes": (), "mask_size": None, "site": None}
    blind |= {"features": 0, "set_b": ()}
    return replace(config, method="track", inputs=("position",), settings={}, **blind)


def position_alone(model: BeamModel) -> BeamModel | None:
    """The location network of a model of cameras, as a model of its own. None if it holds none."""
    config = model.config
    if not (config.method in ("track", "scene") and config.cameras and has_location_network(config)):
        return None
    familiar = model.familiar()
    return replace(
        model,
        config=location_only(config),
        calibrations=model.calibrations[-1:],
        card={"familiar": {"places_m": familiar.places_m, "margin_m": familiar.margin_m}},
        method=partial(TrackMethod, graph=LOCATION_GRAPH),
    )


class Network:
    """Follows the users at every instant, and runs its graph when asked."""

    def __init__(self, model: BeamModel, config: BeamConfig, graph: str) -> None:
        self._config, self._graph = config, model.graph(graph)
        self.reset()

    def reset(self) -> None:
        self._features = TrackFeatures(self._config)

    def follow(self, instant: Instant) -> FloatArray:
        return table(self._features.step(instant))

    def keep_up(self, instant: Instant) -> None:
        """In place of `follow`, for a network of the position alone that will not be asked."""
        self._features.course(instant)

    def logits(self, features: FloatArray) -> tuple[FloatArray, FloatArray]:
        if not len(features):
            return np.zeros((0, self._config.beams)), np.zeros((0, (self._config.slots or 0) + 1))
        beams, blockage = self._graph.run_rows({INPUT: features}, *OUTPUTS)
        return beams, blockage


class TrackMethod:
    trainer = "semcom_train.beam.track"
    takes_stretches = True

    def __init__(self, model: BeamModel, graph: str = GRAPH) -> None:
        self._config, self._inputs = model.config, model.config.inputs
        self._boxes = UserBoxes(model.config)
        self._networks = [Network(model, model.config, graph)]
        if has_location_network(model.config):
            self._networks.append(Network(model, location_only(model.config), LOCATION_GRAPH))

    def reset(self) -> None:
        self._boxes = UserBoxes(self._config)
        for network in self._networks:
            network.reset()

    def step(self, instant: Instant) -> tuple[FloatArray, FloatArray]:
        instant = self._boxes.step(instant)
        self.box = instant.box
        main, *spares = self._networks
        beams, blockage = main.logits(main.follow(instant))
        for spare in spares:
            features, unseen = spare.follow(instant), ~seen(instant, self._inputs)
            beams[unseen], blockage[unseen] = spare.logits(features[unseen])
        return beams, blockage


def seen(instant: Instant, inputs: tuple[str, ...]) -> np.ndarray:
    """Whether a camera or another sensor says anything about each user."""
    assert instant.box is not None
    if "box" in inputs:
        known = np.asarray(np.isfinite(instant.box).any((1, 2)))
    else:
        known = np.full(len(instant.users), any(masks is not None for masks in instant.masks))
    return known if instant.features is None else known | np.isfinite(instant.features).any(1)
