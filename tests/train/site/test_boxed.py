"""The `scene` method on a detector's boxes, from a street whose truth it is not told."""

import numpy as np
import pytest

from semcom.beam.array import LinearArray
from semcom.beam.codebook import dft
from semcom.beam.evaluate import predict
from semcom.datasets import Dataset, Measurements, write_measurements
from semcom.errors import InputError
from semcom.site.camera import Camera
from semcom_train.beam.training import train

CAMERA = Camera.looking("pole", (320, 180), (-2, -1, 6), (0, 12, 0), 100)
ARRAY, LANES_M, SIZE_M = LinearArray(32, position_m=(0, 0, 4), boresight_deg=90), (10, 14), (4.4, 1.8, 1.5)
CORNERS = np.array([(x, y, z) for x in (-0.5, 0.5) for y in (-0.5, 0.5) for z in (0.15, 1)]) * SIZE_M


def passes(folder, count):
    """One car at a time, whose GPS is off by a metre for a whole pass."""
    rng, sequence, time_s = (
        np.random.default_rng(0),
        np.arange(count).repeat(15),
        np.tile(np.arange(15), count) / 4,
    )
    lane = sequence % 2
    x_m = (rng.uniform(5, 6.5, count)[sequence] * time_s - 10) * (1 - 2 * lane)
    place_m = np.column_stack([x_m, np.take(LANES_M, lane), 0 * x_m])
    corners = CAMERA.project(place_m[:, None] + CORNERS)
    table = Measurements(
        sequence,
        time_s,
        position_m=place_m[:, :2] + rng.normal(0, 1, (count, 2))[sequence],
        beam=dft(32).beam_towards(ARRAY, place_m + np.array([0, 0, 1.6])),
        box=np.hstack([corners.min(1), corners.max(1)]).clip(0, 1),
    )
    write_measurements(folder, table)
    return Dataset(folder)


@pytest.mark.slow
def test_boxes_place_the_users_better_than_their_gps(tmp_path):
    data, tested = passes(tmp_path / "data", 30), range(24, 30)
    model = train(data, tmp_path / "model", sequences=range(24), steps=60, method="scene")
    assert (model.config.method, model.config.inputs) == ("scene", ("position", "box"))
    assert model.config.site.street.size_m == pytest.approx(np.array([SIZE_M]), rel=0.3)
    predicted, best = predict(data, model, tested), data.column("truth.beam", tested)
    assert np.mean(predicted.top(1)[:, 0] == best) > 0.6 > np.mean(predicted.fallback.top(1)[:, 0] == best)


def test_a_recording_that_cannot_tell_the_site_is_refused_where_the_method_is_named(tmp_path):
    with pytest.raises(InputError, match="users pass only 4 times"):
        train(passes(tmp_path / "data", 4), tmp_path / "model", method="scene")
