"""The default street's traffic, over enough episodes to see its statistics."""

import numpy as np
import pytest

pytest.importorskip("sumo")

from semcom_street import blockage, traffic
from semcom_street.settings import SLOT_S, Settings

pytestmark = pytest.mark.slow

SETTINGS = Settings()


@pytest.fixture(scope="module")
def movements():
    return [traffic.simulate(SETTINGS, np.random.default_rng(seed)) for seed in range(40)]


def test_the_mix_and_the_gaps(movements):
    kinds, gaps = [], []
    for movement in movements:
        vehicles = movement.vehicles(0)
        kinds += [movement.kinds[vehicle] for vehicle in vehicles]
        y = movement.poses[0, vehicles, 1]
        for lane in range(4):
            inside = (y - 2) // 3.5 == lane
            gaps.append((140 - movement.sizes_m[vehicles[inside], 0].sum(), inside.sum()))
    shares = [kinds.count(kind) / len(kinds) for kind in ("car", "van", "bus")]
    assert shares == pytest.approx([0.6, 0.25, 0.15], abs=0.07)
    free_road_per_vehicle = np.divide(*np.sum(gaps, 0))
    assert free_road_per_vehicle == pytest.approx(15, rel=0.2)


def test_vehicles_keep_right_stop_and_change_lanes_smoothly(movements):
    poses = np.concatenate([movement.poses[:, movement.vehicles(0, 50)] for movement in movements], 1)
    velocity = np.diff(poses[..., :2], axis=0) / SLOT_S
    assert (velocity[..., 0] * np.sign(9 - poses[1:, :, 1]) > -0.1).all()
    assert np.abs(velocity[..., 0]).max() < 14 and np.abs(velocity[..., 1]).max() < 3
    assert (np.abs(velocity[..., 0]) < 0.01).any() and (np.ptp(poses[..., 1], axis=0) > 3).any()
    assert poses[..., 1].min() > 2 and poses[..., 1].max() < 16


def test_pedestrians_stay_on_the_sidewalks(movements):
    y = np.concatenate(
        [movement.poses[0, np.array(movement.kinds) == "pedestrian", 1] for movement in movements]
    )
    assert len(y) > 200 and (np.abs(np.abs(y - 9) - 8) <= 1).all()


def test_15_to_35_percent_are_blocked(movements):
    blocked = [
        row[movement.vehicles(slot, 25)]
        for movement in movements
        for slot, row in enumerate(blockage.blocked(SETTINGS, movement))
    ]
    assert 0.15 < np.concatenate(blocked).mean() < 0.35
