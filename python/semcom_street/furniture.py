"""What stands on a sidewalk, each about its own foot, with the road towards +y."""

import numpy as np

from semcom_street.solids import box
from semcom_street.surfaces import Surfaces, blocks, join, mottled, panels, tint


def foliage(rng: np.random.Generator, radius_m: float, bottom_m: float) -> Surfaces:
    """A rough ball of leaves, of any season."""
    polar, around = np.meshgrid(np.linspace(0, np.pi, 7), np.linspace(0, 2 * np.pi, 11))
    radii = radius_m * rng.uniform(0.75, 1.1, polar.shape)
    radii[-1], radii[:, 0], radii[:, -1] = radii[0], radius_m, radius_m
    ring = radii * np.sin(polar)
    grid = np.stack(
        [ring * np.cos(around), ring * np.sin(around), bottom_m + radius_m + radii * np.cos(polar)], -1
    )
    quads = np.stack([grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]], 2).reshape(-1, 4, 3)
    leaves = tint(rng, (0.05, 0.4), (0.4, 0.9), (0.25, 0.65))
    return panels("vegetation", quads, mottled(rng, leaves, len(quads), 0.35))


def tree(rng: np.random.Generator) -> Surfaces:
    bottom_m = rng.uniform(3.5, 4.2)
    trunk = box((-0.15, 0.15), (-0.15, 0.15), (0, bottom_m + 0.5))
    bark = tint(rng, (0.05, 0.12), (0.2, 0.6), (0.15, 0.45))
    return join([blocks("vegetation", trunk, bark), foliage(rng, rng.uniform(1.2, 2.2), bottom_m)])


def bush(rng: np.random.Generator) -> Surfaces:
    return foliage(rng, rng.uniform(0.45, 0.8), -0.1)


def pole(rng: np.random.Generator, height_m: float, arm_m: float = 0.08) -> Surfaces:
    post = box((-0.08, 0.08), (-0.08, 0.08), (0, height_m))
    arm = box((-0.1, 0.1), (-0.1, arm_m), (height_m, height_m + 0.15))
    return blocks("pole", [post, arm], tint(rng, saturation=(0, 0.3), value=(0.15, 0.8)))


def lamp(rng: np.random.Generator) -> Surfaces:
    return pole(rng, rng.uniform(6, 8), arm_m=2.0)


def sign(rng: np.random.Generator) -> Surfaces:
    half_m, height_m = rng.uniform(0.3, 0.5), rng.uniform(2.2, 3)
    plate = box((-half_m, half_m), (0.11, 0.14), (height_m - half_m, height_m + half_m))
    return join([pole(rng, height_m), blocks("trafficsign", plate, tint(rng, (0, 1), (0.5, 1), (0.6, 1)))])


def signal(rng: np.random.Generator) -> Surfaces:
    lit = rng.integers(3)
    lens = box((-0.22, 0.22), (0.13, 0.52), (3.75 - 0.35 * lit, 4.0 - 0.35 * lit))
    return join(
        [
            pole(rng, 4.0),
            blocks("trafficlight", box((-0.2, 0.2), (0.1, 0.5), (2.95, 4.1)), tint(rng, value=(0.05, 0.4))),
            blocks("trafficlight", lens, [(1, 0.02, 0.02), (1, 0.6, 0.02), (0.02, 1, 0.2)][lit]),
        ]
    )


def fixture(rng: np.random.Generator) -> Surfaces:
    """Anything from a bin to a bench or a cabinet."""
    half_m = rng.uniform(0.25, 1.0)
    return blocks("static", box((-half_m, half_m), (-0.25, 0.25), (0, rng.uniform(0.5, 1.4))), tint(rng))
