"""One episode, from its seed to its samples."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from semcom.array_types import FloatArray, IntArray
from semcom.beam.rates import beam_rates
from semcom.datasets import Description, Episode, Observed, Truth, encode_image, encode_labels
from semcom_street import blockage, gps, scenery, traffic
from semcom_street.cameras import Renderer
from semcom_street.daylight import PAUSE_S, Daylight, noisy
from semcom_street.filming import Film, Shot
from semcom_street.settings import HORIZON_SLOTS, SLOT_S, Settings
from semcom_street.tracer import Tracer

#: A building's corners on the ground, in order around it.
FOOTPRINT = [0, 4, 6, 2]


class Simulator:
    """Makes any episode of a dataset. What it made before has no effect on the next."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._tracer, self._renderer = Tracer(settings), Renderer(settings)

    def episodes(self, descriptions: Mapping[str, Description], index: int) -> dict[str, Episode]:
        """One episode as the array on each side has it. The pictures go with the near one's."""
        settings, description = self._settings, descriptions["near"]
        seeds = np.random.SeedSequence(description.seed, spawn_key=(index,)).spawn(4)
        traffic_rng, scenery_rng, film_rng, gps_rng = map(np.random.default_rng, seeds)
        movement = traffic.simulate(settings, traffic_rng)
        daylight = None
        if settings.episodes.one_site:
            scenery_rng = np.random.default_rng(description.seed)
            daylight = Daylight(scenery_rng)
        began_s = index * (settings.slots * SLOT_S + PAUSE_S)
        street = scenery.draw(settings, scenery_rng)
        film = Film(self._renderer, street.surfaces, movement, film_rng)
        antennas = movement.antennas(settings.users.above_roof_m)
        self._tracer.place("masonry", street.masonry)

        slots = np.arange(settings.episodes.frames) * settings.episodes.slots_per_frame
        rows, pictures = [], []
        channels = defaultdict(list)
        for frame, slot in enumerate(slots):
            if daylight:
                shot = film.shoot(slot, daylight.at(began_s + slot * SLOT_S))
                shot = replace(shot, images=noisy(shot.images, film_rng))
            else:
                shot = film.shoot(slot)
            pictures.append(self._encoded(shot))
            vehicles = movement.vehicles(slot)
            candidates = movement.vehicles(slot, settings.users.range_m)
            users = candidates[_in_view(description, antennas[slot, candidates])]
            self._tracer.place("vehicles", movement.hulls(slot))
            columns = {
                "frame": np.full(len(users), frame),
                "user": users,
                "box": shot.boxes(users),
                "vehicle_frame": np.full(len(vehicles), frame),
                "vehicle_id": vehicles,
                "vehicle_pose": movement.poses[slot, vehicles],
                "vehicle_size_m": movement.sizes_m[vehicles],
            }
            rows.append(columns)
            for side in descriptions:
                channels[side].append(self._channels(descriptions[side], side, antennas[slot, users]))

        truth = _joined(rows)
        frames, users = truth.pop("frame"), truth.pop("user")
        now = slots[frames]
        now_and_ahead = now[:, None] + np.arange(HORIZON_SLOTS + 1)
        error = gps.unit_error(settings.users, settings.slots, len(movement.kinds), gps_rng)[now, users]
        # From (frame, kind, camera) to a list of each kind by (camera, frame).
        images, labels, instances = (list(zip(*kind, strict=True)) for kind in zip(*pictures, strict=True))
        reported = antennas[now, users] + settings.users.gps_error_m * error
        episodes = {}
        for side in descriptions:
            blocked = blockage.blocked(settings, movement, side)[now_and_ahead, users[:, None]]
            episodes[side] = Episode(
                Observed(frames, frame_time_s=slots * SLOT_S, user=users, position_m=reported, images=images),
                Truth(
                    blocked=blocked[:, 0].astype(np.int8),
                    blocked_ahead=blocked[:, 1:].astype(np.int8),
                    position_m=antennas[now, users],
                    unit_gps_error=error,
                    building_outline_m=street.masonry[:, FOOTPRINT, :2],
                    labels=labels,
                    instances=instances,
                    **truth,
                    **_joined(channels[side]),
                ),
            )
            images, labels, instances = [], [], []
        return episodes

    def _encoded(self, shot: Shot) -> tuple[list[bytes], list[bytes], list[bytes]]:
        images = [encode_image(image, self._settings.cameras.jpeg_quality) for image in shot.images]
        return images, list(map(encode_labels, shot.labels)), list(map(encode_labels, shot.instances))

    def _channels(self, description: Description, side: str, antennas: FloatArray) -> dict[str, Any]:
        array, codebook, link = description.array, description.codebook, description.link
        assert array and codebook and link
        traced = self._tracer.trace(antennas, side)
        rates = beam_rates(traced.paths, array, codebook, link)
        return {
            "beam": rates.best,
            "rate": rates.rate,
            "path_vertices_m": traced.vertices_m,
            **{f"path_{name}": values for name, values in vars(traced.paths).items()},
        }


def _joined(frames: list[dict[str, Any]]) -> dict[str, Any]:
    return {name: np.concatenate([columns[name] for columns in frames]) for name in frames[0]}


def _in_view(description: Description, points: FloatArray) -> IntArray:
    places = np.array([camera.project(points) for camera in description.cameras])
    return np.flatnonzero(((places >= 0) & (places <= 1)).all(-1).any(0))
