import numpy as np
import pytest
from scipy import stats

from semcom.link.budget import LinkBudget

pytestmark = pytest.mark.slow

RAYLEIGH = "--rician-k", -40


@pytest.fixture
def gaps(cli):
    (cli.folder / "gaps.csv").write_text("10\n" * 1000)
    return "gaps.csv"


def test_doppler_of_1_khz_loses_at_most_two_percent(cli, gaps):
    result = cli.json("link", "simulate", gaps, *RAYLEIGH, "--doppler", "1k")
    assert result["sent"] == 1000 and result["lost"] <= 20 and result["errors"] <= 5
    assert result["restarts"] == result["other_model"] == 0


def test_a_simulated_links_level_carries_on_from_burst_to_burst(cli, gaps):
    def likeness(*options):
        cli("link", "simulate", gaps, "--total", 300, "--out", "out", "--force", *options)
        level = np.genfromtxt(cli.folder / "out/readings.csv", delimiter=",", names=True)["power_dbfs"]
        return np.corrcoef(level[1:], level[:-1])[0, 1]

    assert likeness("--shadowing-time", 1) > 0.75
    assert likeness("--shadowing-time", 1, "--interval", 10) < 0.2


def test_evaluate_averages_over_the_fading_and_shows_runs_of_errors(cli):
    LinkBudget(20.0, 0.0, 0.0).save(cli.folder / "flat.json")
    command = "link", "evaluate", "--model", "qam", "--budget", "flat.json", *RAYLEIGH
    result = cli.json(*command, "--doppler", 10, "--continuous-fading", "--interval", 0.001)
    power = -np.log1p(-(np.arange(10_000) + 0.5) / 10_000)
    wrong_axis = 1.5 * stats.norm.sf(np.sqrt(100 * power / 5))  # two symbols of 16-QAM
    assert result["bler"] == pytest.approx(np.mean(1 - (1 - wrong_axis) ** 4), rel=0.06)
    assert result["bler_after_error"] > 3 * result["bler"]


def test_a_fading_sweep_has_one_axis_and_a_reference_that_fades(cli):
    models = "--model", "qam", "--model", "robust"
    options = "--snr", "10,20", "--bursts", 150, "--per-burst", 16, *RAYLEIGH, "--doppler", 300
    points = cli.json("link", "sweep", *models, *options)["points"]
    assert [point["snr_db"] for point in points] == [10, 20, 10, 20]
    assert points[1]["simulated_bler"] == pytest.approx(0.1, abs=0.015)
    for point in points:
        assert point["simulated_bler"] < point["bler_high"] and point["bler"] < 1.6 * point["simulated_bler"]


def test_bad_fading_options_name_their_remedy(cli):
    assert "highway-nlos" in cli.error("link", "simulate", "drive:sweep", "--profile", "motorway")
    assert "--continuous-fading" in cli.error("link", "evaluate", "--doppler", 100)
    assert "--shadowing," in cli.error("link", "sweep", "--shadowing-time", 1)
    assert "channel block" in cli.error("link", "sweep", "--profile", "rural-los", "--to", "x.sigmf-meta")
