"""From masks and positions to the network's inputs, and the method that runs it."""

import math
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from semcom.array_types import FloatArray
from semcom.beam.instant import Instant
from semcom.beam.method import Follower
from semcom.beam.methods.scene import obstacles, rays
from semcom.beam.methods.scene import vehicles as columns
from semcom.beam.methods.scene.boxed import is_boxed, plane_size, with_planes
from semcom.beam.methods.scene.clocks import Clocks, with_frames_of
from semcom.beam.methods.scene.delays import DelayWatch
from semcom.beam.methods.scene.finders import SilhouetteFinder, VehicleFinder
from semcom.beam.methods.scene.knocks import KnockWatch
from semcom.beam.methods.scene.matching import GATE, Matcher, Matches
from semcom.beam.methods.scene.mirrors import faces, images
from semcom.beam.methods.scene.vehicles import VehicleFilter
from semcom.beam.methods.track import LOCATION_GRAPH, OUTPUTS, Network, location_only
from semcom.beam.model import BeamConfig, BeamModel

PATHS = 20
#: The first two of a user's inputs are its place from the array, in these units.
PLACE_SCALE_M = (20, 10)

_FIRST_AND_LAST = np.eye(PATHS)[:, [0, -1]]

Inputs = dict[str, Any]


class _Found(NamedTuple):
    """What an instant showed."""

    vehicles: FloatArray
    matches: Matches
    position: FloatArray  # as reported, on the street
    silent: list[bool]  # by camera


class Interpreter:
    """Turns instants into the network's inputs, a row for each user.

    With a `watch`, it follows cameras whose delay has changed.
    """

    def __init__(self, config: BeamConfig, finder: VehicleFinder, watch: DelayWatch | None = None) -> None:
        assert config.site is not None
        self._site, self._finder, self._array = config.site, finder, config.site.aligned.array
        self.street, self._match_limit = config.site.street, config.settings.get("match_limit", GATE)
        self.traffic = VehicleFilter(self.street, finder)
        self._clocks, self._watch = Clocks(config.site), watch
        self._ahead_s = np.arange((config.slots or 0) + 1) * (config.slot_s or 0.0)
        azimuth = math.radians(self._array.boresight_deg)
        self._facing = math.cos(azimuth), math.sin(azimuth), 0.0
        self._across_m = np.ptp(self.street.lane_y_m)
        self._low_m = min(
            self.street.size_m[:, 2].min() + self.street.antenna_m[0], self._array.position_m[2]
        )
        self.reset()

    def reset(self) -> None:
        self.traffic.reset()
        self._clocks.reset()
        if self._watch:
            self._watch.reset()
        self._matcher = Matcher(self.street, self._match_limit)
        self._found: _Found | None = None

    def step(self, instant: Instant) -> Inputs | None:
        """For the users that have a position. None if there are none, or all cameras are silent."""
        assert instant.position_m is not None
        rows = np.flatnonzero(np.isfinite(instant.position_m[:, 0]))
        users, position = [instant.users[row] for row in rows], self._site.on_street(instant.position_m[rows])
        by_camera = self._finder.taken_s(instant)
        aligned = self._clocks.aligned(instant, by_camera)
        taken_s = [time_s for time_s in self._finder.taken_s(aligned) if time_s is not None]
        if taken_s:
            self.traffic.see(sum(taken_s) / len(taken_s), aligned)
        if self._watch and taken_s:
            self._follow_delays(self._watch, instant, users, position, by_camera)
        vehicles = self.traffic.at(instant.time_s)
        matches = self._matcher.step(instant.time_s, users, position, vehicles, self._clocks.delays_s.max())
        silent = [time_s is None for time_s in by_camera]
        self._found = _Found(vehicles, matches, position, silent) if taken_s and len(rows) else None
        return self.later(0.0)

    def later(self, ahead_s: float) -> Inputs | None:
        """As the last `step` gave them, but with every vehicle driven on for so long."""
        if self._found is None:
            return None
        vehicles, matches, position, silent = self._found
        ahead_s += self._clocks.gps_delay_s
        if ahead_s:
            own = _driven(matches.own, ahead_s)
            position = position.copy()
            position[:, 0] += own[:, columns.X] - matches.own[:, columns.X]
            vehicles, matches = _driven(vehicles, ahead_s), matches._replace(own=own)
        paths, horizons = self._traced(vehicles, matches)
        own = matches.own
        place = own[:, :2] - self._array.position_m[:2]
        user = [
            place / PLACE_SCALE_M,
            matches.height_m - self._array.position_m[2],
            own[:, columns.Y] - self.street.lane_y_m[self.street.lane(own[:, columns.Y])],
            np.log(own[:, [columns.SPREAD, columns.SPEED_VARIANCE]]) / 2,
            own[:, [columns.SPEED, columns.ACCELERATION, columns.DRIFT, columns.UNSEEN_S]] / (8, 2, 1, 1),
            np.tanh(own[:, [columns.SUPPORT, columns.SEEN_S]] / (100, 1)),
            matches.doubts,
            np.full((len(own), len(silent)), silent),
            horizons[:, 0, 2:5],
        ]
        inputs = {
            "user": np.column_stack(user).clip(-5, 5),
            **self._described(paths, matches, position),
            "horizons": horizons,
        }
        return {name: values.astype(np.float32, copy=False) for name, values in inputs.items()}

    def _follow_delays(
        self,
        watch: DelayWatch,
        instant: Instant,
        users: list[Hashable],
        position: FloatArray,
        taken_s: list[float | None],
    ) -> None:
        def alone(camera: int) -> FloatArray:
            sources = [instant if each == camera else None for each in range(len(taken_s))]
            return self._finder.find(with_frames_of(instant, sources), np.zeros((0, columns.COLUMNS)))[0]

        before_s = watch.changes_s
        watch.see(instant.time_s, users, position, self.traffic.last_found, taken_s, alone)
        self._clocks.shift(watch.changes_s)
        self.traffic.backdate(float(np.mean(watch.changes_s - before_s)))

    def _boxes(self, vehicles: FloatArray) -> FloatArray:
        street = self.street
        x, y, kind, way = vehicles[:, :4].T
        (length, width, height), roof = street.size_m[kind.astype(int)].T, street.hull_m[kind.astype(int), -1]
        lean = length[:, None] / 2 + roof[:, 1:3] * (1, -1)
        lean = np.where(lean > 0.3, lean, 0)
        drift = np.where(np.abs(y - street.lane_y_m[street.lane(y)]) > 0.1, vehicles[:, columns.DRIFT], 0)
        ahead = (street.lane_y_m - y[:, None]) * np.sign(drift)[:, None]
        boxes = [
            *(x - length / 2, x + length / 2, y - width / 2, y + width / 2, height),
            *np.where(way[:, None] > 0, lean, lean[:, ::-1]).T,
            *(vehicles[:, column] for column in (columns.SPREAD, columns.SUPPORT, columns.SPEED)),
            np.sqrt(vehicles[:, columns.SPEED_VARIANCE]),
            vehicles[:, columns.ACCELERATION],
            drift,
            np.where(ahead > 0, ahead, self._across_m).min(1),
        ]
        return np.array(boxes).T.copy()

    def _traced(self, vehicles: FloatArray, matches: Matches) -> tuple[FloatArray, FloatArray]:
        station, street = self._array.position_m, self.street
        both = self._boxes(np.concatenate([vehicles, matches.own]))
        boxes, owns = both[: len(vehicles)], both[len(vehicles) :]
        tall = boxes[:, obstacles.TOP] > self._low_m
        row_among_tall = np.append(np.where(tall, tall.cumsum() - 1, -1), -1)  # the last is for no vehicle
        index, boxes = row_among_tall[matches.vehicle], boxes[tall]
        mirrors = faces(boxes, street.wall_y_m, street.lane_y_m[0])
        tree = images(mirrors, station, 3)
        everyone, wavelength_m = np.concatenate([boxes, owns[:1]]), self._array.wavelength_m
        traced: dict[tuple[int, float], int] = {}  # users in one vehicle share their paths
        paths: list[FloatArray] = []
        horizons: list[FloatArray] = []
        rows = []
        users = (
            matches.vehicle.tolist(),
            index.tolist(),
            matches.own[:, :2].tolist(),
            matches.height_m.tolist(),
        )
        for row, (vehicle, n, (x, y), height_m) in enumerate(zip(*users, strict=True)):
            carrier = vehicle if vehicle >= 0 else -1 - row  # an unmatched user shares with nobody
            rows.append(traced.setdefault((carrier, height_m), len(paths)))
            if rows[-1] == len(paths):
                everyone[-1] = owns[row]
                among, own = (boxes, n) if n >= 0 else (everyone, len(boxes))
                horizons.append(obstacles.forecast(among, own, height_m, station, self._ahead_s))
                paths.append(
                    rays.propose(
                        boxes, mirrors, tree, (x, y, height_m), self._facing, wavelength_m, PATHS - 1
                    )
                )
        return np.array(paths)[rows], np.array(horizons)[rows]

    def _described(self, paths: FloatArray, matches: Matches, position: FloatArray) -> Inputs:
        """Adds the straight line to the reported position, in case the user's vehicle is mistaken."""
        paths = np.concatenate([paths, paths[:, :1]], 1)
        paths[:, -1, :2] = position[:, :2]
        sines = self._array.sine_towards(paths[..., :3])
        real = paths[..., rays.RANK] > rays.WEAKEST_DB
        real[:, [0, -1]] = True
        rank = np.maximum(paths[..., rays.RANK], rays.WEAKEST_DB)
        bent = paths[..., rays.UPRIGHT_EDGE] + paths[..., rays.LEVEL_EDGE] > 0
        spread_m = np.where(bent, paths[..., rays.DOUBT], matches.own[:, columns.SPREAD, None])
        spread_m[:, -1] = self.street.gps_error_m[0]
        reach_m = np.linalg.norm(paths[..., :3] - self._array.position_m, axis=2)
        reach_m = (
            np.where(paths[..., rays.UPRIGHT_EDGE] > 0, reach_m, np.maximum(reach_m, reach_m[:, :1])) + 0.1
        )
        margins = paths[..., [rays.CLEARANCE, rays.APERTURE]]
        features = [
            (paths[..., rays.GAIN_DB, None] + 40) / 10,
            (rank - rank[:, :-1].max(1, keepdims=True))[..., None] / 10,
            np.tanh(margins / 0.15),
            np.tanh(margins),
            paths[..., rays.REFLECTIONS : rays.LEVEL_EDGE + 1],
            np.tanh(paths[..., [rays.DOUBT, rays.LEAST_SUPPORT]] / (0.5, 100)),
            np.full((*sines.shape, 2), _FIRST_AND_LAST),
            *(each[..., None] for each in (sines, np.tanh(20 * np.abs(sines - sines[:, :1])), real)),
        ]
        spreads = 0.002 + spread_m * (1.02 - sines**2) / reach_m
        return {"paths": np.concatenate(features, 2, dtype=np.float32), "sines": sines, "spreads": spreads}


def _driven(vehicles: FloatArray, ahead_s: float) -> FloatArray:
    moved = vehicles.copy()
    moved[:, columns.X] += ahead_s * vehicles[:, columns.SPEED]
    return moved


def interpreter_for(
    config: BeamConfig, watch: KnockWatch | None = None, delays: DelayWatch | None = None
) -> Interpreter:
    """With the finder that reads the model's inputs. Training and prediction both come here."""
    assert config.site is not None
    boxed = is_boxed(config)  # a knock is told from edges that a box does not have
    finder = SilhouetteFinder(config.site, plane_size(config), None if boxed else watch, boxed)
    return Interpreter(config, finder, delays)


class SceneMethod:
    """With no camera at all, or no position, the location network answers.

    A camera that was knocked, or whose delay has changed, stays so: `reset` keeps what is known of that.
    """

    trainer = "semcom_train.beam.scene"

    def __init__(self, model: BeamModel) -> None:
        assert model.config.site is not None
        self._watch = KnockWatch(model.config.site)
        self._delays = DelayWatch(model.config.site)
        self._interpreter = interpreter_for(model.config, self._watch, self._delays)
        self._graph = model.graph()
        self._model = model
        self._spare = self._location_network()

    @property
    def knocked_deg(self) -> FloatArray:
        return self._watch.knocked_deg

    @property
    def delayed_s(self) -> FloatArray:
        return self._delays.changes_s

    def reset(self) -> None:
        self._interpreter.reset()
        self._spare.reset()

    def step(self, instant: Instant) -> tuple[FloatArray, FloatArray]:
        inputs = self._interpreter.step(with_planes(instant, self._model.config))
        return self._logits(instant, inputs, self._spare)

    def follower(self) -> Follower:
        """The vehicles that `step` has found drive on, so no mask is searched twice."""
        spare = self._location_network()
        return lambda moved, ahead_s: self._logits(moved, self._interpreter.later(ahead_s), spare)[0]

    def _location_network(self) -> Network:
        return Network(self._model, location_only(self._model.config), LOCATION_GRAPH)

    def _logits(
        self, instant: Instant, inputs: Inputs | None, spare: Network
    ) -> tuple[FloatArray, FloatArray]:
        assert instant.position_m is not None
        located = np.isfinite(instant.position_m[:, 0])
        if inputs is None:
            return spare.logits(spare.follow(instant))
        traced = self._graph.run_rows(inputs, *OUTPUTS)
        if located.all():
            spare.keep_up(instant)
            return traced[0], traced[1]
        beams, blockage = spare.logits(spare.follow(instant))
        beams[located], blockage[located] = traced
        return beams, blockage
