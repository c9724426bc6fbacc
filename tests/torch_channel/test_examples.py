"""The examples, as a user runs them. Each prints its figures in simulation and on the air."""

import re
import runpy
import sys
from pathlib import Path

import pytest

from stand_in_radios import RADIOS, stand_in_radios  # noqa: F401

pytestmark = pytest.mark.slow

EXAMPLES = Path(__file__).parents[2] / "examples"
PICTURES = EXAMPLES / "air_pictures.py"


@pytest.fixture
def run(monkeypatch, capsys):
    def run_example(path, *arguments):
        monkeypatch.setattr(sys, "argv", [path.name, *map(str, arguments)])
        runpy.run_path(str(path), run_name="__main__")
        return capsys.readouterr().out

    return run_example


def figures(pattern, printed):
    return [float(each) for each in re.findall(pattern, printed)]


def psnrs_db(title, printed):
    found = figures(rf"{title}, .*PSNR ([\d.]+)", printed)
    assert len(found) == 2
    return found


def test_pictures_of_two_sizes_arrive_as_in_simulation(run):
    printed = run(PICTURES)
    assert min(psnrs_db("On the air", printed)) > 25
    assert psnrs_db("On the air", printed) == pytest.approx(psnrs_db("Simulated", printed), abs=0.4)


def test_a_recorded_run_is_replayed(run, tmp_path):
    recording = tmp_path / "run.sigmf-meta"
    recorded = run(PICTURES, "--steps", 20, "--record", recording)
    assert psnrs_db("On the air", recorded)
    assert run(PICTURES, "--steps", 20, "--replay", recording) == recorded
    with pytest.raises(ValueError, match=r"run\.sigmf"):
        run(PICTURES, "--steps", 10, "--replay", recording)


@pytest.mark.parametrize("kind", RADIOS)
def test_pictures_arrive_through_radios(stand_in_radios, kind):  # noqa: F811
    radios = RADIOS[kind]
    options = ["--steps", 100, "--to", radios["to"], "--from", radios["source"], "--freq", radios["freq"]]
    printed, _ = stand_in_radios.finish(stand_in_radios.start([PICTURES, *options], kind))
    assert min(psnrs_db("On the air", printed)) > 18
    assert psnrs_db("On the air", printed) == pytest.approx(psnrs_db("Simulated", printed), abs=0.4)


def test_sentences_of_any_length_arrive_as_in_simulation(run):
    simulated, on_the_air = figures(r"(\d+) of 100", run(EXAMPLES / "air_text.py"))
    assert on_the_air > max(70, simulated - 10)


@pytest.mark.filterwarnings("ignore::semcom.air.AirWarning")
def test_a_constellation_learns_its_amplifier(run):
    _, before, after = figures(r"([\d.]+)%", run(EXAMPLES / "air_constellation.py"))
    assert after < before / 5
