import os
from dataclasses import fields, replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from semcom.errors import InputError
from semcom_street import gps, llvm
from semcom_street.description import describe
from semcom_street.settings import Radio, Settings, Users
from semcom_street.settings_file import read_settings, to_toml


def read(folder, text):
    (folder / "street.toml").write_text(text, encoding="utf-8", errors="replace")
    return read_settings(folder / "street.toml")


def tables(kind):
    numbers = {bool: st.booleans, int: st.integers, float: st.floats}
    values = {f.name: numbers[type(f.default)](*f.metadata.get("range", ())) for f in fields(kind)}
    return st.builds(kind, **values)


@pytest.mark.slow
@given(tables(Radio), tables(Users))
def test_printed_settings_read_back(tmp_path, radio, users):
    settings = Settings(radio=radio, users=users)
    assert read(tmp_path, to_toml(settings)) == settings


@pytest.mark.slow
@given(st.integers(0, 900), st.integers(0, 9), st.text(max_size=6) | st.sampled_from(["nan", "[", "9" * 400]))
def test_a_mangled_file_is_read_or_refused_in_one_line(tmp_path, place, cut, insert):
    text = to_toml(Settings())
    try:
        settings = read(tmp_path, text[:place] + insert + text[place + cut :])
    except InputError as error:
        assert "street.toml" in str(error)
    else:
        assert read(tmp_path, to_toml(settings)) == settings


def test_a_file_as_typed_on_windows(tmp_path):
    settings = read(
        tmp_path, '\ufeff# mine\r\n[Array]\r\nHeight-m = 4\r\n\r\nELEMENTS=16.0\r\ncodebook="DFT"'
    )
    assert settings == Settings(array=replace(Settings().array, height_m=4.0, elements=16))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[array]\nelemnts = 8", "try elements"),
        ("elements = 8", "is no table"),
        ("array = 8", "write [array]"),
        ("[array]\nelements = 8.5", "whole number"),
        ("[array]\nelements = 8\nElements = 9", "twice"),
        ('[array]\nheight_m = "3 m"', "without quotes"),
        ("[array]\nheight_m = 3,5", "line 2"),
        ("[array]\nbehind_kerb_m = 5", "sidewalk_m"),
        ('[array]\ncodebook = "none.csv"', "none.csv"),
        ("[radio]\ncarrier_hz = 28", "from 1e+09 to 4e+10"),
        ("[traffic]\ncars = 0\nvans = 0\nbuses = 0", "traffic is empty"),
        ("[episodes]\nframes = 2400\nslots_per_frame = 20", "more episodes"),
        ("[episodes]\nframes = 2400\nslots_per_frame = 1\n[cameras]\ncolumns = 1920\nrows = 1080", "pixels"),
    ],
)
def test_bad_settings_are_named_and_nothing_is_written(cli, tmp_path, text, cause):
    (tmp_path / "street.toml").write_text(text)
    assert cause in cli.error("dataset", "generate", "out", "--config", "street.toml")
    assert not (tmp_path / "out").exists()


def test_flags_override_the_file(cli, tmp_path):
    (tmp_path / "mine.toml").write_text("[episodes]\ncount = 7\nframes = 9")
    printed = cli("dataset", "generate", "--config", "mine.toml", "--frames", 3, "--print-config").stdout
    episodes = read(tmp_path, printed).episodes
    assert (episodes.count, episodes.frames) == (7, 3)


def test_codebooks_come_from_the_settings(tmp_path):
    assert describe(read(tmp_path, "[array]\nelements = 16\noversampling = 4"), 0).codebook.weights.shape == (
        64,
        16,
    )
    (tmp_path / "beams.csv").write_text("angle_deg\n-30\n0\n30\n")
    about = describe(read(tmp_path, '[array]\nelements = 8\ncodebook = "beams.csv"'), 0)
    assert about.codebook.beam_towards(about.array, (10, 17.3, 3)) == 2


def test_the_default_holds_out_50_of_300_and_a_shorter_dataset_agrees():
    full = describe(Settings(), 0)
    short = describe(Settings(episodes=replace(Settings().episodes, count=20)), 0)
    assert (len(full.sequences), len(full.held_out)) == (300, 50)
    assert short.held_out == full.held_out[:3]


def test_gps_error_is_gauss_markov_at_10_hz():
    error = gps.unit_error(Users(report_height=True), 202, 4000, np.random.default_rng(0))
    assert error[[0, -1], :, :2].std(1) == pytest.approx(1, abs=0.04)
    assert np.mean(error[0, :, :2] * error[200, :, :2]) == pytest.approx(np.exp(-1), abs=0.04)
    assert abs(np.mean(error[0, :, 0] * error[0, :, 1])) < 0.05
    assert (error[::2] == error[1::2]).all() and (error[0, :, 0] != error[2, :, 0]).all()


@pytest.fixture
def libraries(tmp_path, monkeypatch):
    monkeypatch.setattr(llvm, "ROOTS", (tmp_path,))
    monkeypatch.delenv(llvm.VARIABLE, raising=False)
    (folder := tmp_path / "lib" / "x86_64-linux-gnu").mkdir(parents=True)
    (folder / "libLLVM-15.so.1").touch()
    return folder


def test_the_newest_llvm_is_found(libraries):
    for name in ("libLLVM.so.19.1", "libLLVM-9.so", "libLLVMSPIRVLib.so.21"):
        (libraries / name).touch()
    assert llvm.find().name == "libLLVM.so.19.1"


def test_an_llvm_that_would_abort_is_refused(libraries, cli):
    with pytest.raises(InputError, match="apt install libllvm19"):
        llvm.find()
    pytest.importorskip("sumo")
    environment = os.environ | {llvm.VARIABLE: str(libraries / "libLLVM-15.so.1")}
    assert "LLVM 15" in cli.error("dataset", "generate", "out", env=environment)
