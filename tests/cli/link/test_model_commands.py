import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from semcom.link.model import LinkModel
from semcom.reports import telemetry


def test_models_lists_and_describes(cli):
    assert {"robust", "qam", "spl-s3"} <= {card["name"] for card in cli.json("models")["models"]}
    assert "link train --scheme spl --scenario 2" in cli("models", "SPL-s2").stdout
    assert "robust" in cli.error("models", "robst")


def test_evaluate(cli):
    result = cli.json("link", "evaluate", "--model", "qam", "--scenario", 2)
    assert result["bler"] == pytest.approx(0.038, rel=0.03)
    by_distance = result["per_distance"]
    assert by_distance["distance_m"] == list(range(1, 257))
    assert result["average_rmse_m"] == pytest.approx(np.mean(by_distance["rmse_m"]))
    assert result["rmse_m"] == pytest.approx(np.sqrt(np.mean(np.square(by_distance["rmse_m"]))))


def test_evaluate_reports_a_wrong_budget(cli):
    done = cli("link", "evaluate", "--model", "min-rmse", "--budget-error", 10, "--snr-ceiling", 35)
    assert "above the budget" in done.stderr
    assert re.search(r"Estimator +mean", done.stdout)
    assert "ceiling 35 dB" in done.stdout


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("evaluate", "--per-distance", 100), "4,000"),
        (("evaluate", "--snr-ceiling", "nan"), "ceiling"),
        (("evaluate", "--scenario", 1, "--budget", "log-distance"), "not both"),
        (("evaluate", "--budget", "none.json"), "scenario-1"),
        (("constellation", "-o", "."), "is a folder"),
        (("reproduce", "--models", "."), "holds no model"),
    ],
)
def test_bad_input(cli, arguments, words):
    assert words in cli.error("link", *arguments)


def test_constellation(cli, tmp_path):
    cli("link", "constellation", "--model", "spl-s3", "-o", "points.csv")
    table = np.genfromtxt(tmp_path / "points.csv", delimiter=",", names=True)
    assert table.dtype.names == ("distance_m", "i0", "q0", "i1", "q1", "i2", "q2", "i3", "q3")
    points = np.column_stack([table[f"i{k}"] + 1j * table[f"q{k}"] for k in range(4)])
    assert np.mean(np.abs(points) ** 2) == pytest.approx(1)
    np.testing.assert_allclose(points, LinkModel.load("spl-s3").constellation, rtol=1e-6)
    cli("link", "constellation", "-o", "points.png")
    assert (tmp_path / "points.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.slow
def test_reproduce_needs_no_torch_and_gives_the_report_in_the_docs(tmp_path):
    program = "import sys; sys.modules['torch'] = None; from semcom.cli import main; main()"
    command = [sys.executable, "-c", program, "link", "reproduce", "--out", tmp_path, "--json"]
    fresh = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["results"]
    pictures = re.findall(r"\]\((.+\.png)\)", (tmp_path / "telemetry.md").read_text(encoding="utf-8"))
    assert sorted(pictures) == sorted(path.name for path in tmp_path.glob("*.png"))
    assert sorted(tmp_path.iterdir()) == sorted(telemetry.files(tmp_path))
    assert sum("published" in row for row in fresh) == 9

    documented = json.loads((Path(__file__).parents[3] / "docs/report/telemetry.json").read_text())["results"]
    for new, old in zip(fresh, documented, strict=True):
        assert new["scheme"] == old["scheme"]
        assert new["bler"] == pytest.approx(old["bler"], rel=0.1, abs=1e-4)
        assert new["average_rmse_m"] == pytest.approx(old["average_rmse_m"], rel=0.1, abs=0.1)
