import csv
import json
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
import sigmf
from scipy import signal

from semcom.io.shipped import CAPTURES

CLEAN, OVERFLOW = (CAPTURES / f"simulated-{name}.sigmf-meta" for name in ("clean", "overflow"))


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def column(path, key):
    return [float(row[key]) for row in rows(path)]


@pytest.mark.parametrize("path", sorted(CAPTURES.rglob("*.sigmf-meta")), ids=lambda path: path.stem)
def test_every_capture_keeps_its_limits(cli, path):
    info = json.loads(path.read_text())["global"]
    limits = "--max-bler", info.get("semcom:max_bler", 0.01), "--max-lost", info.get("semcom:max_lost", 0)
    if "semcom:max_failure_rate" in info:
        limits = "--max-failure-rate", info["semcom:max_failure_rate"]
    assert cli.json("link", "receive", path, *limits)["passed"]


@pytest.mark.slow
def test_the_documented_command_makes_valid_captures_that_say_what_they_are(tmp_path):
    subprocess.run([sys.executable, CAPTURES / "make.py", tmp_path], check=True, capture_output=True)
    made = sorted(tmp_path.glob("*.sigmf-meta"))
    assert [path.name for path in made] == [path.name for path in sorted(CAPTURES.glob("simulated-*meta"))]
    for path in made:
        recording = sigmf.sigmffile.fromfile(path)
        recording.validate()
        assert recording.get_global_field("core:description").startswith("Simulated")


def test_gaps_go_to_a_recording_and_come_back(cli):
    (cli.folder / "gaps.txt").write_text("100\n200\n300\n")
    options = "--unit", "ft", "--model", "spl-s1", "--per-burst", 2, "--interval", 0.05, "--rate", "2M"
    assert cli.json("link", "transmit", "gaps.txt", "--to", "x.sigmf-meta", *options)["sent"] == 2
    result = cli.json("link", "receive", "x.sigmf-meta", "-o", "r.csv", "-o", "r.jsonl")
    assert (result["model"], result["sent"], result["lost"], result["bler"]) == ("spl-s1", 2, 0, 0)
    table = rows(cli.folder / "r.csv")
    assert list(table[0])[:11] == [
        *("burst", "slot", "sample", "time_s", "distance_m", "estimate_m", "confidence"),
        *("snr_db", "power_dbfs", "noise_dbfs", "cfo_hz"),
    ]
    assert [(row["burst"], row["slot"], row["sample"], float(row["distance_m"])) for row in table] == [
        *(("0", "0", "48", 30), ("0", "1", "48", 61), ("1", "0", "200048", 91))
    ]
    lines = (cli.folder / "r.jsonl").read_text().splitlines()
    assert [{key: str(value) for key, value in json.loads(line).items()} for line in lines] == table
    assert "--force" in cli.error("link", "transmit", "gaps.txt", "--to", "x.sigmf-meta")
    assert "another model (spl-s1)" in cli.error(
        "link", "receive", "x.sigmf-meta", "--model", "qam", "-o", "r.csv", "--force"
    )
    assert rows(cli.folder / "r.csv") == table


def test_a_miss_exits_1_and_shows_in_junit(cli):
    done = cli("link", "receive", OVERFLOW, "--max-bler", 0.01, "--max-lost", 0, "--junit", "j.xml", status=1)
    assert "lost is 4" in done.stderr
    cases = ElementTree.parse(cli.folder / "j.xml").findall("testsuite/testcase")
    assert {case.get("name"): case.find("failure") is not None for case in cases} == {
        "bler": False,
        "lost": True,
    }
    cli("link", "receive", CLEAN, "--model", "qam", "--max-lost", 1000, status=1)


def test_annotations_score_and_never_steer_the_receiver(cli):
    document = json.loads(CLEAN.read_text())
    for note in document["annotations"]:
        note["core:sample_start"] += 300
        note["semcom:distances_m"] = [distance % 256 + 1 for distance in note["semcom:distances_m"]]
    (cli.folder / "x.sigmf-meta").write_text(json.dumps(document))
    shutil.copy(CLEAN.with_suffix(".sigmf-data"), cli.folder / "x.sigmf-data")
    assert cli.json("link", "receive", "x.sigmf-meta", "-o", "x.csv")["bler"] == 1
    cli("link", "receive", CLEAN, "-o", "clean.csv")
    assert rows(cli.folder / "x.csv") == rows(cli.folder / "clean.csv")


def test_a_raw_file_at_another_rate_and_centre_gives_the_same_readings(cli):
    fast = signal.resample_poly(np.fromfile(CLEAN.with_suffix(".sigmf-data"), np.complex64), 12, 5)
    fast = fast * np.exp(2j * np.pi * 400e3 / 2.4e6 * np.arange(len(fast)))
    np.rint(fast.view(float) * 127 + 127.5).astype(np.uint8).tofile(cli.folder / "rtl.bin")
    options = "--format", "cu8", "--rate", "2.4M", "--centre", "915M", "--freq", "915.4M"
    cli("link", "receive", "rtl.bin", *options, "-o", "rtl.csv")
    cli("link", "receive", CLEAN, "-o", "clean.csv")
    rtl, clean = cli.folder / "rtl.csv", cli.folder / "clean.csv"
    assert column(rtl, "distance_m") == column(clean, "distance_m")
    assert column(rtl, "sample") == pytest.approx(2.4 * np.array(column(clean, "sample")), abs=2)
    assert "--truth" in cli.error("link", "receive", "rtl.bin", *options, "--max-bler", 0)
    assert (
        cli.json("link", "receive", "rtl.bin", *options, "--truth", "drive:test", "--total", 100)["lost"] == 4
    )


def test_a_copy_scores_as_its_original(cli):
    original = cli.json("link", "receive", OVERFLOW, "--record", "copy.sigmf-meta", "-o", "a.csv")
    copy = cli.json("link", "receive", "copy.sigmf-meta", "-o", "b.csv")
    assert copy | {"source": None} == original | {"source": None} and copy["lost"] == 4
    assert rows(cli.folder / "a.csv") == rows(cli.folder / "b.csv")
    assert "input too" in cli.error(
        "link", "receive", "copy.sigmf-data", "--record", "copy.sigmf-meta", "--force"
    )
    assert "recording" in cli.error("link", "receive", "copy.sigmf-meta", "-o", "copy.sigmf-data")
