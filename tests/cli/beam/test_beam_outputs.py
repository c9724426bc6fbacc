"""`beam run` and `beam record` replace nothing unasked, and refuse before they open anything."""

from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest

from semcom.beam.recorder import CODEBOOK, TABLE, Recorder, SweptFrame, measured

PICTURE = "images/near/0000_0000000.jpg"


def record(folder, image, append=False, force=False):
    with closing(Recorder(folder, 2, ["near"], append, force)) as table:
        table.add(SweptFrame(0, 0.0, [image], [(0, (1, 2, 3), (1, 2))]))


def test_run_checks_all_its_outputs_first(cli):
    (cli.folder / "old.jsonl").write_text("mine")
    run = ("beam", "run", "--model", "missing", "-o", "new.jsonl", "-o")
    assert "--force" in cli.error(*run, "old.jsonl")
    assert "twice" in cli.error(*run, "./new.jsonl")
    assert [(path.name, path.read_text()) for path in cli.folder.iterdir()] == [("old.jsonl", "mine")]


@pytest.mark.parametrize("name", [TABLE, CODEBOOK, PICTURE])
def test_record_keeps_each_part_of_an_earlier_recording(cli, name):
    path = cli.folder / "out" / name
    path.parent.mkdir(parents=True)
    path.write_text("mine")
    assert "--force" in cli.error("beam", "record", "out", "--array", "kit.py:Kit", "--camera", "frames")
    assert path.read_text() == "mine"


@pytest.mark.parametrize("given", [("--positions", f"out/{TABLE}"), ("--camera", "out/images/near")])
def test_record_never_replaces_its_input(cli, tmp_path, given):
    record(tmp_path / "out", b"first")
    assert "input" in cli.error("beam", "record", "out", "--array", "kit.py:Kit", *given, "--force")


def test_appending_keeps_pictures_whose_rows_are_gone(tmp_path):
    record(tmp_path, b"first")
    (tmp_path / TABLE).write_text((tmp_path / TABLE).read_text().splitlines(True)[0])
    record(tmp_path, b"second", append=True)
    assert [path.read_bytes() for path in sorted(tmp_path.glob("images/*/*"))] == [b"first", b"second"]


def test_a_replaced_recording_does_not_inherit_a_codebook(tmp_path):
    np.save(tmp_path / CODEBOOK, np.eye(2))
    record(tmp_path, b"new", force=True)
    assert not (tmp_path / CODEBOOK).exists()


@pytest.mark.parametrize(("age_s", "kept"), [(0.1, True), (30, False)])
def test_the_last_frame_of_a_failed_camera_goes_with_no_later_sweep(age_s, kept):
    image = np.zeros((8, 8, 3), np.uint8)
    camera = SimpleNamespace(live=True, ended=lambda _: False, at=lambda time_s: (time_s - age_s, image))
    array = SimpleNamespace(beams=2, measure=list, stopping=lambda: False)
    assert bool(next(measured(array, {"near": camera}, None, None, 0.1, 20, lambda: False)).images[0]) == kept
