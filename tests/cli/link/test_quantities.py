"""A table of speeds, from training to a replay."""

import csv

import numpy as np
import pytest
from scipy.special import erfc
from torch import nn

from semcom.link.budget import LinkBudget
from semcom.link.model import LinkConfig
from semcom_train.link.custom import make_model

STEP = 60 / 255


@pytest.mark.slow
def test_a_speed_goes_everywhere_that_a_gap_does(cli):
    span = "--min", -30, "--max", 30, "--unit", "m/s"
    card = cli.json("link", "train", "--scheme", "qam", *span, "--snr", 14, "--shadowing", 0, "-o", "speed")
    assert card["configuration"]["unit"] == "m/s" and "--unit m/s" in card["command"]
    model = "--model", "speed"

    scores = cli.json("link", "evaluate", *model)
    each_axis = 0.75 * erfc(np.sqrt(10**1.4 / 10))
    assert scores["bler"] == pytest.approx(1 - (1 - each_axis) ** 4, rel=0.03)
    slow, fast = np.split(np.array(scores["per_value"]["bler"]), 2)
    assert slow.mean() == pytest.approx(fast.mean(), rel=0.05) and scores["unit"] == "m/s"

    speeds = 25 * np.sin(np.arange(200) / 60 - 1)
    (cli.folder / "car.csv").write_text(
        "time,speed [m/s]\n" + "".join(f"{n},{v}\n" for n, v in enumerate(speeds))
    )
    result = cli.json("link", "simulate", "car.csv", *model, "--track", "--out", "run")
    assert result["track_rmse"] < result["rmse"] / 3 and (cli.folder / "run/drive.png").is_file()
    rows = list(csv.DictReader((cli.folder / "run/readings.csv").read_text().splitlines()))
    assert np.median([float(row["rate"]) for row in rows[40:80]]) == pytest.approx(25 / 6, rel=0.2)

    cli("link", "transmit", "car.csv", *model, "--to", "air.sigmf-meta")
    printed = cli("link", "receive", "air.sigmf-meta", "--max-distortion", 0.01, "-o", "out.npy").stdout
    assert "m/s" in printed and np.abs(np.load(cli.folder / "out.npy") - speeds).max() < 0.501 * STEP
    assert "another model" in cli.error("link", "receive", "air.sigmf-meta", "--model", "qam")
    assert cli.json("link", "simulate", "drive:follow", *model, "--snr", 30, "--total", 20)["bler"] == 0


def test_an_own_network_takes_a_signed_range(cli):
    config = LinkConfig(LinkBudget(20, 0, 0), 4, 1, -3, 3, decoder="map", unit="°C")
    make_model(nn.Embedding(4, 2), nn.Linear(2, 4), cli.folder / "own", config, steps=100, learning_rate=0.1)
    (cli.folder / "air.csv").write_text("temperature\n-2.9\n0.8\n9\n")
    done = cli("link", "simulate", "air.csv", "--model", "own", "--snr", 50, "-o", "out.npy")
    assert np.load(cli.folder / "out.npy").tolist() == [-3, 1] and "-3 to 3 °C" in done.stderr
