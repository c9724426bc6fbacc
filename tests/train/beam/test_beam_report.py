import json
import re
import subprocess
import sys

import numpy as np
import pytest

import toy_street
from commands import Cli
from semcom.beam.evaluate import evaluate
from semcom.beam.methods.feature_selection import Search, Selection, SetScore
from semcom.datasets import Camera, Dataset, write_dataset
from semcom.io import cards
from semcom.reports import beam_features, beam_tables
from toy_photos import write_graph

pytestmark = pytest.mark.slow

pytest.importorskip("torch")


@pytest.fixture(scope="module")
def retrained(tmp_path_factory):
    """The command's folder and its JSON, after a token training on a toy street."""
    cli = Cli(tmp_path_factory.mktemp("report"))
    uncalibrated = [Camera(each.name, each.size) for each in toy_street.CAMERAS]  # for the quicker method
    description = toy_street.description(6, held_out=(4, 5), cameras=uncalibrated)
    write_dataset(cli.folder / "street", description, (toy_street.episode(seed, 6) for seed in range(6)))
    (cli.folder / "colours").mkdir()
    write_graph(cli.folder / "colours" / "segmenter.onnx")
    cards.write(cli.folder / "colours", "segmenter", configuration={"classes": description.classes})
    arguments = "--segmenter", "colours", "--retrain", "--steps", 2, "--selection-steps", 1, "--workers", 1
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(cli.folder / "cache"))
        yield cli, cli.json("beam", "reproduce", "street", *arguments)


def test_the_page_shows_every_figure_and_table(retrained):
    report = retrained[0].folder / "report"
    page = (report / "beam.md").read_text()
    assert set(re.findall(r"\((beam-.*\.png)\)", page)) == {path.name for path in report.glob("*.png")}
    for words in (
        "Figure 7",
        "Figure 8",
        "Figure 9",
        "Table II,",
        "Table III",
        "Table IV",
        "Original images",
    ):
        assert words in page


def test_the_numbers_are_those_of_evaluate_and_of_plain_pointing(retrained):
    cli, numbers = retrained
    street = Dataset(cli.folder / "street")
    for name in beam_tables.LEARNT:
        scores = evaluate(street, cli.folder / "report/models" / name, None, cli.folder / "colours", 3.0)
        assert beam_tables.result(numbers, name, 3.0)["rate_ratio_top5"] == scores["rate_ratio_top5"]
    best, position = (street.column(name, [4, 5]) for name in ("truth.beam", "observed.position_m"))
    pointed = street.description.codebook.beam_towards(toy_street.ARRAY, position)
    assert beam_tables.result(numbers, "geometric")["top1"] == pytest.approx(np.mean(pointed == best))


def test_a_missed_target_is_called_missed(retrained):
    cli, numbers = retrained
    missed = [each for each in numbers["targets"] if not each["met"]]
    assert missed
    assert all(each["measured"] < each["goal"] for each in missed)
    assert (cli.folder / "report/beam.md").read_text().count("MISSED by") == len(missed)


def test_the_report_is_made_again_without_torch(retrained):
    cli, numbers = retrained
    program = "import sys; sys.modules['torch'] = None; from semcom.cli import main; main()"
    arguments = "beam reproduce street --segmenter colours --models report/models --out again"
    subprocess.run([sys.executable, "-c", program, *arguments.split()], cwd=cli.folder, check=True)
    assert json.loads((cli.folder / "again/beam.json").read_text())["results"] == numbers["results"]
    assert (cli.folder / "again/beam.md").read_text() == (cli.folder / "report/beam.md").read_text()


def test_bad_requests_are_named(retrained):
    cli, command = retrained[0], ("beam", "reproduce", "street", "--segmenter", "colours")
    assert "dataset generate" in cli.error("beam", "reproduce")
    assert "add --retrain" in cli.error(*command, "--steps", 3)
    assert "--force" in cli.error(*command, "--retrain")
    assert "holds no model street-location" in cli.error(*command, "--models", "colours", "--out", "other")


def test_table_2_ranks_classes_by_what_they_add():
    sets = {
        ("location",): 0.5,
        ("location", "vehicle"): 0.6,
        ("location", "a|b"): 0.52,
        ("location", "sky"): 0.01,
        ("location", "sky", "vehicle"): 0.58,
    }
    selection = Selection({}, 1, evaluations=[SetScore("beam", each, a) for each, a in sets.items()])
    selection.searches = {
        task: Search([("location", "sky", "vehicle")], 3, {}) for task in ("beam", "blockage")
    }
    assert [row[1] for row in beam_features.table_ii(selection)[1:]] == [
        "vehicle (+10.0)",
        r"a\|b (+2.0)",
        "sky",
    ]
