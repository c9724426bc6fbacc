"""`beam run` and `beam record` replace nothing unasked, and refuse before they open anything."""

from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest

from semcom.beam.recorder import CODEBOOK, TABLE, Recorder, SweptFrame, measured
from semcom.datasets import Dataset
from semcom.errors import InputError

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


def released_table(path, time_s):
    """As `beam record` of 0.1 wrote it for a real array, with powers that might be dB."""
    path.parent.mkdir(exist_ok=True)
    rows = (f"{n // 2},{time_s + n:.3f},0,{n}.000,5.000,,20,{40 + n}\n" for n in range(4))
    path.write_text("sequence,time,user,x,y,z,power_0,power_1\n" + "".join(rows))


def test_a_recorded_table_says_that_its_powers_are_linear(cli, tmp_path):
    with closing(Recorder(tmp_path / "out", 2, [], False, False)) as table:
        table.add(SweptFrame(0, 0.0, [], [(0, (1, 2, 3), (20, 40))]))
    cli("dataset", "import", table.path, "data")
    assert Dataset(tmp_path / "data").column("truth.power")[0] == pytest.approx([20, 40])


def test_a_released_table_is_added_to_and_imported_with_no_question(cli, tmp_path):
    released_table(tmp_path / "out" / TABLE, 1.8e9)
    with closing(Recorder(tmp_path / "out", 2, [], True, False)) as table:
        table.add(SweptFrame(0, 1.8e9 + 9, [], [(0, (1, 2, np.nan), (30, 60))]))
    cli("dataset", "import", table.path, "data")
    assert Dataset(tmp_path / "data").column("truth.power")[:, 1] == pytest.approx([40, 41, 42, 43, 60])


def test_a_users_own_table_with_the_same_columns_is_still_asked_about(cli, tmp_path):
    released_table(tmp_path / "own.csv", 0)
    assert "Are these dB?" in cli.error("dataset", "import", "own.csv", "data")


@pytest.mark.parametrize("append", [False, True])
def test_a_table_is_claimed_before_its_first_row(tmp_path, append):
    with closing(Recorder(tmp_path, 2, [], False, False)), pytest.raises(InputError, match="writ"):
        Recorder(tmp_path, 2, [], append, not append)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "command",
    [
        "segment run clip.mp4 -o out.mp4",
        "segment train photos -o out.onnx",
        "beam train data -o out.pt",
        "beam record out.csv --array sim:street",
        "dataset import table.csv out.npz",
        "dataset generate out.zip",
    ],
)
def test_a_files_name_does_not_become_a_folder(cli, command):
    assert "names a file, and this writes a folder" in cli.error(*command.split())
    assert not list(cli.folder.iterdir())
