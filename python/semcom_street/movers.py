"""Vehicles and pedestrians, each about its own centre and facing +x."""

import numpy as np

from semcom.array_types import FloatArray
from semcom_street.solids import BACK, FRONT, LEFT, RIGHT, TOP, box, patch, tapered
from semcom_street.surfaces import Surfaces, blocks, join, panels, tint

#: Length, width and height in metres, from the paper.
SIZES = {"car": (3.71, 1.79, 1.55), "van": (5.20, 2.61, 2.47), "bus": (11.08, 3.25, 3.33)}
PEDESTRIAN = "pedestrian"
CLEARANCE_M = 0.25


#: The windows on the topmost solid: from and to what fraction of its height, and how many to a side.
GLAZING = {"car": ((0.15, 0.88), 2), "van": ((0.55, 0.88), 3), "bus": ((0.42, 0.82), 7)}


def _hull(kind: str) -> FloatArray:
    length, width, height = SIZES[kind]
    x = (-length / 2, length / 2)
    if kind == "car":
        body = box(x, (-width / 2, width / 2), (CLEARANCE_M, 0.92))
        return np.array(
            [body, tapered((-1.6, 1.05), width - 0.06, (0.88, height), (-1.15, 0.45), width - 0.3)]
        )
    rake_m = 0.8 if kind == "van" else 0.0
    return np.array([tapered(x, width, (CLEARANCE_M, height), (x[0], x[1] - rake_m), width)])


#: The solids of each kind of vehicle, which both the radio and the cameras see.
HULLS = {kind: _hull(kind) for kind in SIZES}


def appearance(kind: str, rng: np.random.Generator) -> Surfaces:
    return _pedestrian(rng) if kind == PEDESTRIAN else _vehicle(kind, rng)


def _vehicle(kind: str, rng: np.random.Generator) -> Surfaces:
    length, width, _ = SIZES[kind]
    body, top = HULLS[kind][0], HULLS[kind][-1]
    up, panes = GLAZING[kind]
    paint = tint(rng, saturation=(0, 0.1) if rng.random() < 0.45 else (0.2, 0.9), value=(0.12, 0.98))
    edges = np.linspace(0.04, 0.96, panes + 1)
    windows = [patch(top, side, (0.08, 0.92), up) for side in (BACK, FRONT)] + [
        patch(top, side, (edges[i] + 0.015, edges[i + 1] - 0.015), up)
        for side in (LEFT, RIGHT)
        for i in range(panes)
    ]
    radius = 0.2 + 0.028 * length
    axles = [(x - radius, x + radius) for x in (-0.31 * length, 0.31 * length)]
    tracks = [(side * (width / 2 - 0.25), side * (width / 2 + 0.01)) for side in (-1, 1)]
    lamps = {
        end: [patch(body, end, u, (0.25, 0.38)) for u in ((0.05, 0.25), (0.75, 0.95))]
        for end in (BACK, FRONT)
    }
    parts = [
        blocks("vehicle", HULLS[kind], paint),
        panels("vehicle", windows, tint(rng, (0.5, 0.65), (0.1, 0.5), (0.1, 0.45))),
        blocks("vehicle", [box(x, y, (0, 2 * radius)) for x in axles for y in tracks], (0.015, 0.015, 0.015)),
        panels("vehicle", lamps[FRONT], (0.9, 0.9, 0.7)),
        panels("vehicle", lamps[BACK], (0.6, 0.02, 0.02)),
    ]
    if kind != "car" and rng.random() < 0.6:
        livery = [patch(body, side, (0.02, 0.85), (0.22, 0.36)) for side in (LEFT, RIGHT)]
        parts.append(panels("vehicle", [*livery, patch(body, TOP, (0.2, 0.6), (0.25, 0.75))], tint(rng)))
    return join(parts)


def _pedestrian(rng: np.random.Generator) -> Surfaces:
    height = rng.uniform(1.5, 1.9)
    hips, neck = 0.48 * height, 0.86 * height
    legs = [box((x - 0.09, x + 0.09), (x - 0.08, x + 0.08), (0, hips)) for x in (-0.11, 0.11)]
    skin = tint(rng, (0.04, 0.1), (0.25, 0.6), (0.3, 0.95))
    parts = [
        blocks(PEDESTRIAN, legs, tint(rng, value=(0.1, 0.7))),
        blocks(PEDESTRIAN, box((-0.15, 0.15), (-0.25, 0.25), (hips, neck)), tint(rng, saturation=(0, 0.9))),
        blocks(PEDESTRIAN, box((-0.1, 0.1), (-0.09, 0.09), (neck, height)), skin),
    ]
    if rng.random() < 0.2:
        parts.append(blocks("dynamic", box((0.4, 1.1), (-0.25, 0.25), (0.15, 1.0)), tint(rng)))  # a pram
    return join(parts)
