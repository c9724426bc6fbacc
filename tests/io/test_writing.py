"""What is on the disk after it has filled, or after its writer was killed."""

import os
import signal
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from disks import full_at
from semcom.beam.recorder import TORN, Recorder, SweptFrame
from semcom.io import files
from semcom.io.files import atomic
from semcom.io.rows import HangUp, Unwritable, to_rows
from semcom.link.codecs.codec import open_codec
from semcom.link.sinks.items import ItemOutput

ROWS = [f"{number},3.1234e-07\n" for number in range(100)]
#: A command that has begun a folder, and then hangs as its argument says.
COMMAND = """
import ctypes, sys, time, pathlib
from semcom import cli
from semcom.io.files import atomic

@cli.cli.command()
def hang():
    with atomic(pathlib.Path("model")) as staged:
        staged.mkdir()
        print(flush=True)
        {}

sys.argv[1:] = ["hang"]
cli.main()
"""
DEADLOCK = (
    "lock = ctypes.create_string_buffer(64); [ctypes.CDLL(None).pthread_mutex_lock(lock) for _ in 'ab']"
)


def names(folder):
    return sorted(each.name for each in folder.iterdir())


@given(st.integers(20, 1000), st.booleans())
def test_a_full_disk_leaves_every_whole_row_under_the_name_asked_for(tmp_path, size, live):
    path = tmp_path / "x.csv"
    with pytest.raises(Unwritable) as error, full_at(size), to_rows(path, "a,b\n", live) as write:
        for row in ROWS:
            write(row)
    fitting = ("a,b\n" + "".join(ROWS))[:size]
    assert path.read_text() == fitting[: fitting.rindex("\n") + 1] and names(tmp_path) == ["x.csv"]
    assert f"cannot write {path} " in str(error.value)
    assert f"the {fitting.count(chr(10)) - 1} whole rows" in str(error.value)


@pytest.mark.parametrize(
    ("ending", "overwrite", "kept"),
    [(HangUp, True, "new"), (HangUp, False, "old"), (KeyboardInterrupt, True, "old")],
)
def test_a_part_of_a_replay_replaces_a_file_only_if_asked(tmp_path, ending, overwrite, kept):
    (path := tmp_path / "x.csv").write_text("old\n")
    with pytest.raises(ending), to_rows(path, live=False, overwrite=overwrite) as write:
        write("new\n")
        raise ending
    assert path.read_text() == f"{kept}\n" and names(tmp_path) == ["x.csv"]


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(path := tmp_path / "pipe")
    with os.fdopen(os.open(path, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        with to_rows(path, live=False) as write:
            write("1\n")
        with atomic(path) as staged:
            staged.write_text("2\n")
        assert reader.read() == "1\n2\n" and path.is_fifo()


def test_a_full_disk_names_the_file_and_keeps_the_old_one(tmp_path):
    (path := tmp_path / "model").mkdir()
    with pytest.raises(OSError) as error, full_at(10), atomic(path) as folder, atomic(folder / "a") as staged:
        staged.write_bytes(bytes(100))
    assert error.value.filename == str(path) and names(tmp_path) == ["model"]


def test_a_full_disk_leaves_the_whole_items(tmp_path):
    codec, path = open_codec("position"), tmp_path / "x.npy"
    with closing(ItemOutput(path, codec.sink, codec.output_shape, False)) as sink, full_at(1003):
        with pytest.raises(Unwritable, match=r"x\.npy"):
            for burst in range(0, 1000, 2):
                sink.add({"sender": 1, "burst": burst}, [[burst, 0]])
        with pytest.raises(Unwritable, match="109 whole items"):
            sink.write([])
    np.testing.assert_array_equal(np.load(path)[:, 0], [np.nan if n % 2 else n for n in range(109)])


def record(folder, count, append):
    with closing(Recorder(folder, 2, [], append, False)) as table:
        for frame in range(count):
            table.add(SweptFrame(0, frame, [], [(0, (1, 2, 3), (1e-6, 3.1234e-07))]))
    return table


@pytest.mark.parametrize("torn", [b"", b"0,9.000,0,1.000,2.000,3.000,1e-06,3.123"])
def test_no_sweep_is_torn_or_glued_to_another(tmp_path, torn):
    with pytest.raises(Unwritable, match=r"beams\.csv"), full_at(59 + 3 * 45 + 39):
        record(tmp_path, 10, False)
    with (tmp_path / "beams.csv").open("ab") as file:
        file.write(torn)  # as a power cut may leave it
    assert record(tmp_path, 2, True).torn == torn
    _, *rows = [line.split(",") for line in (tmp_path / "beams.csv").read_text().splitlines()]
    assert [(row[0], len(row), row[-1]) for row in rows] == [(n, 8, "3.1234e-07") for n in "00011"]
    assert not torn or (tmp_path / TORN).read_bytes() == torn + b"\n"


@pytest.fixture
def hanging(tmp_path):
    processes = []

    def start(how="time.sleep(99)"):
        command = [sys.executable, "-c", COMMAND.format(how)]
        processes.append(subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE))
        processes[-1].stdout.readline()
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.communicate()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_no_scratch_folder(tmp_path, hanging, number):
    (process := hanging()).send_signal(number)
    assert process.wait(60) == 128 + number and names(tmp_path) == []


def test_the_scratch_of_a_killed_writer_is_visible_and_swept_and_a_living_ones_is_not(tmp_path, hanging):
    process = hanging()
    files.sweep(tmp_path)
    process.kill()
    process.wait()
    (left,) = names(tmp_path)
    assert left.startswith("model.unfinished-")
    with atomic(tmp_path / "other") as staged:
        staged.touch()
    assert names(tmp_path) == ["other"]


def test_a_second_ctrl_c_ends_a_command_that_is_stuck_in_c(hanging):
    process = hanging(DEADLOCK)
    with pytest.raises(subprocess.TimeoutExpired):
        process.wait(0.3)
    process.send_signal(signal.SIGINT)
    with pytest.raises(subprocess.TimeoutExpired):
        process.wait(0.5)
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 130
