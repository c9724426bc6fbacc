"""The one rule for outputs."""

import os
from contextlib import closing

import pytest
from matplotlib.figure import Figure

from semcom.cli import demo_pictures
from semcom.errors import InputError
from semcom.io.claims import claiming
from semcom.io.files import refuse_existing
from semcom.io.rows import RowFile, to_rows
from semcom.io.shipped import CAPTURES

RECEIVE = f"link receive {CAPTURES / 'simulated-clean.sigmf-meta'}"
SIMULATE = "link simulate drive:test --total 3"


def files(folder):
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("command", "name"),
    [
        *((f"{RECEIVE} -o new.csv -o {name}", name) for name in ("x.csv", "x.jsonl", "x.npy")),
        (f"{RECEIVE} --max-lost 0 --junit x.xml", "x.xml"),
        *((f"{RECEIVE} --record x.sigmf-meta", f"x.sigmf-{end}") for end in ("data", "items", "journal")),
        (f"{SIMULATE} -o x.csv", "x.csv"),
        *((f"{SIMULATE} -o out", f"out/{name}") for name in ("readings.csv", "drive.png")),
        *((f"link constellation -o {name}", name) for name in ("x.csv", "x.png")),
        ("link calibrate a.sigmf-meta -o b.json", "b.json"),
        ("link compare", "compare-out/compare.png"),
        ("link sweep", "sweep-out/sweep.csv"),
        *(("link reproduce", f"report/telemetry{end}") for end in (".md", ".json", "-reliability.png")),
        ("demo", "demo-out/beams.png"),
    ],
)
def test_a_file_that_exists_stops_the_command_before_it_writes_anything(cli, command, name):
    (cli.folder / name).parent.mkdir(exist_ok=True)
    (cli.folder / name).write_text("mine")
    assert f"{name} exists" in cli.error(*command.split())
    assert files(cli.folder) == {name: "mine"}


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (f"{RECEIVE} -o x.csv -o ./x.csv", "twice"),
        (f"{RECEIVE} -o x.json --max-lost 0 --junit x.json", "twice"),
        (f"{RECEIVE} --truth gaps.csv -o linked.csv", "input too"),
        (f"{RECEIVE} --budget b.json -o b.json", "input too"),
        ("link simulate gaps.csv -o gaps.csv", "input too"),
        (f"{RECEIVE} -o out.wav", ".csv, .jsonl"),
        (f"{SIMULATE} -o out.wav", ".csv, .jsonl"),
        (f"{SIMULATE} --record out.wav", ".sigmf-meta"),
        ("link constellation -o out.jpg", ".png"),
        *((f"{name} --out out.png", "writes a folder") for name in ("demo", "link sweep", "link compare")),
    ],
)
def test_what_force_does_not_allow(cli, command, cause):
    (cli.folder / "gaps.csv").write_text("10\n20\n")
    (cli.folder / "b.json").write_text('{"reference_snr_db": 60}')
    os.link(cli.folder / "gaps.csv", cli.folder / "linked.csv")
    before = files(cli.folder)
    assert cause in cli.error(*command.split(), "--force")
    assert files(cli.folder) == before and len(list(cli.folder.iterdir())) == 3


@pytest.mark.parametrize("folder", ["snr-2.5", "run.b/"])
def test_force_replaces_a_folders_results(cli, folder):
    cli(*SIMULATE.split(), "-o", folder)
    cli(*SIMULATE.split(), "-o", folder, "--total", 5, "--force")
    assert sorted(path.name for path in (cli.folder / folder).iterdir()) == ["drive.png", "readings.csv"]
    assert (cli.folder / folder / "readings.csv").read_text().count("\n") == 6


def test_a_live_writer_holds_its_file_before_its_first_row(tmp_path):
    path = tmp_path / "x.csv"
    with to_rows(path, "a\n") as write:
        for second in (lambda: refuse_existing(path, True), lambda: RowFile(path).write("2\n")):
            with pytest.raises(InputError, match="another command"):
                second()
        write("1\n")
    assert path.read_text() == "a\n1\n"


def test_a_claim_that_gets_no_row_changes_nothing(tmp_path):
    (tmp_path / "old.csv").write_text("mine")
    for name in ("old.csv", "new.csv"):
        with closing(RowFile(tmp_path / name, "a\n")) as file:
            file.check()
    assert files(tmp_path) == {"old.csv": "mine"}


def test_an_output_that_is_written_last_is_held_from_the_start(cli):
    with claiming([cli.folder / "x.npy"], overwrite=False):
        assert "another command" in cli.error(*SIMULATE.split(), "-o", "x.npy", "--force")
    assert files(cli.folder) == {}


def test_a_demo_owns_only_the_plots_that_are_as_it_left_them(tmp_path):
    demo_pictures.save(Figure(), path := tmp_path / "drive.png")
    assert demo_pictures.is_ours(path)
    path.write_bytes(path.read_bytes() + b"edited")
    assert not demo_pictures.is_ours(path)
