import numpy as np
import pytest

import traffic

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("column", ["IVS1", "IVS2", "IVS3", "IVS4"])
def test_measured_platoon(cli, shared_data, column):
    path = shared_data / "gaps" / "platoon.csv"
    result = cli.json("link", "simulate", path, "--column", column, "--add", 150, "--track")
    assert result["lost"] < 0.01 * result["sent"]
    assert result["track_rmse_m"] <= 0.35 < 5 < result["rmse_m"]


def test_cut_ins_show_by_the_second_burst_received(cli, tmp_path):
    gaps_m = traffic.cut_ins(1000, np.random.default_rng(0))
    np.savetxt(tmp_path / "gaps.csv", gaps_m.ravel(), "%.3f")
    cli("link", "simulate", "gaps.csv", "--track", "--out", "out")
    readings = np.genfromtxt(tmp_path / "out" / "readings.csv", delimiter=",", names=True)
    track_m = np.full(gaps_m.size, np.nan)
    track_m[readings["burst"].astype(int)] = readings["track_m"]
    assert np.mean(traffic.errors_after_cut_ins(gaps_m, track_m)[:, 1] <= 2) >= 0.99
