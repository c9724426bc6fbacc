"""Nearest neighbours on features and on a Set B."""

import numpy as np
import pytest

from semcom.beam.rivals.neighbours import votes_of_nearest
from semcom.beam.rivals.sensors import voters
from toy_passes import ROWS, SET_B, passes, stored

TABLE = passes(0, 12)


def test_wide_points_have_the_neighbours_that_a_tree_finds():
    rng = np.random.default_rng(0)
    known, asked, best = rng.normal(size=(200, 3)), rng.normal(size=(50, 3)), rng.integers(8, size=200)
    wide = (np.pad(each, ((0, 0), (0, 40))) for each in (known, asked))
    np.testing.assert_allclose(
        votes_of_nearest(*wide, best, 5, 8), votes_of_nearest(known, asked, best, 5, 8)
    )


@pytest.mark.parametrize(("name", "set_b"), [("features", ()), ("powers", SET_B)])
def test_they_find_the_beam_by_the_sensor_alone(tmp_path, name, set_b):
    data = stored(tmp_path / "data", TABLE, features=TABLE.features[:, :1])
    offered = voters(data, ["position", name], set_b)
    assert list(offered) == ["position", name, f"{name} and position"]
    best = TABLE.power[-2 * ROWS :].argmax(1)
    top1 = {
        key: np.mean(vote(list(range(10)), [10, 11], 5).top(1)[:, 0] == best) for key, vote in offered.items()
    }
    assert top1[name] > 0.7 and top1["position"] < 0.4  # the GPS is two beams off
