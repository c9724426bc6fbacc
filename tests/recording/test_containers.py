"""NumPy's arrays are read, and no other container is taken for bare samples."""

import bz2
import gzip
import json
import lzma
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import savemat

from semcom.errors import InputError
from semcom.recording import open_recording, replay

CASES = Path(__file__).parent / "cases"
ROWS = np.random.default_rng(0).integers(-100, 100, (2, 3000, 2)) / 128 @ [1, 1j]


def read(path, chunk=1 << 16, **options):
    recording = open_recording(path, sample_rate_hz=1e6, **options)
    return np.concatenate([each.samples for each in replay(recording, 5e5, chunk=chunk)])


@given(st.sampled_from(["<c8", ">c8", "<c16"]), st.sampled_from("CF"), st.booleans(), st.integers(50, 4000))
def test_rows_or_columns_are_channels(tmp_path, dtype, order, columns, chunk):
    np.save(tmp_path / "a.npy", np.array(ROWS.T if columns else ROWS, dtype, order=order))
    for channel in (0, 1):
        np.testing.assert_array_equal(read(tmp_path / "a.npy", chunk, channel=channel), ROWS[channel])


@pytest.mark.parametrize("shape", [(-1,), (1, -1), (-1, 1), (1, -1, 1)])
def test_one_vector_in_any_shape(tmp_path, shape):
    np.save(tmp_path / "a.npy", ROWS[0].reshape(shape))
    np.testing.assert_array_equal(read(tmp_path / "a.npy"), ROWS[0])


@pytest.mark.parametrize(("counts", "scale"), [(2048, 1), (32768, 1), (128, 1 / 16)])
def test_floats_that_hold_counts_get_a_converters_full_scale(tmp_path, counts, scale):
    (ROWS[0] * counts).astype(np.complex64).tofile(tmp_path / "a.cf32")
    np.testing.assert_array_equal(read(tmp_path / "a.cf32"), ROWS[0] * scale)


def test_a_plutos_array_gives_its_bursts_unclipped(cli):
    heard = cli.json("link", "receive", CASES / "pluto.npy", "--rate", "1M")
    assert (heard["received"], heard["clipped"]) == (2, 0)
    samples = np.load(CASES / "pluto.npy")
    np.save(cli.folder / "two.npy", [np.zeros_like(samples), samples])
    assert cli.json("link", "receive", "two.npy", "--rate", "1M", "--channel", 1)["received"] == 2


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (ROWS.real, "array of float64"),
        (np.array([ROWS[0], None], object), "array of object"),
        (ROWS.reshape(20, 300), "numpy.concatenate"),
        (ROWS.reshape(2, 2, -1), r"shape \(2, 2, 1500\)"),
    ],
)
def test_an_array_that_is_not_plainly_iq_is_refused(tmp_path, array, cause):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(InputError, match=cause):
        read(tmp_path / "a.npy")


@pytest.mark.parametrize(("array", "size", "cause"), [(ROWS, 9000, "cut off"), (ROWS[0], 40, "header")])
def test_an_array_that_is_cut_beyond_reading_is_refused(tmp_path, array, size, cause):
    np.save(path := tmp_path / "a.npy", array)
    path.write_bytes(path.read_bytes()[:size])
    with pytest.raises(InputError, match=cause):
        read(path)


def test_a_cut_vector_ends_early_and_a_second_array_is_not_dropped(tmp_path):
    np.save(path := tmp_path / "a.npy", ROWS[0])
    whole = path.read_bytes()
    path.write_bytes(whole[: -16 * 1000])
    assert "by at least 1,000 samples" in open_recording(path, sample_rate_hz=1e6).warnings[0]
    path.write_bytes(2 * whole)
    with pytest.raises(InputError, match="more follows"):
        read(path)


def tar(file):
    folder = Path(file.name).parent
    (folder / "in").mkdir()
    ROWS.tofile(folder / "in/a.cf64")
    file.write(Path(shutil.make_archive(str(folder / "packed"), "tar", folder / "in")).read_bytes())


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("MATLAB file", lambda file: savemat(file, {"rx": ROWS[0]})),
        ("MATLAB 7.3", lambda file: file.write(b"MATLAB 7.3 MAT-file".ljust(512) + b"\x89HDF\r\n\x1a\n")),
        ("HDF5", lambda file: file.write(b"\x89HDF\r\n\x1a\n" + ROWS.tobytes())),
        (".npz", lambda file: np.savez(file, rx=ROWS[0])),
        (".npz", lambda file: np.savez_compressed(file, ROWS[0])),
        ("pickle", lambda file: pickle.dump(ROWS, file)),
        ("gzip", lambda file: file.write(gzip.compress(ROWS.tobytes()))),
        ("bzip2", lambda file: file.write(bz2.compress(ROWS.tobytes()))),
        ("xz", lambda file: file.write(lzma.compress(ROWS.tobytes()))),
        ("tar", tar),
        ("Sun AU", lambda file: file.write(b".snd\0\0\0\x18" + ROWS.tobytes())),
        ("text", lambda file: np.savetxt(file, ROWS[0], delimiter=",")),
    ],
)
@pytest.mark.parametrize("datatype", [None, "cf32"])
def test_other_containers_are_refused_by_name(tmp_path, name, write, datatype):
    with (tmp_path / "capture").open("wb") as file:
        write(file)
    with pytest.raises(InputError, match=name):
        read(tmp_path / "capture", datatype=datatype)


def test_the_oldest_matlab_format_is_known_by_its_suffix(cli):
    savemat(cli.folder / "capture.mat", {"rx": ROWS[0]}, format="4")
    assert "MATLAB" in cli.error("link", "receive", "capture.mat", "--rate", "1M")


def test_a_table_in_utf_16_is_known_by_its_suffix(cli):
    (cli.folder / "capture.csv").write_text("I,Q\n" + "0.1,0.2\n" * 99, "utf-16")
    assert "text file" in cli.error("link", "receive", "capture.csv", "--rate", "1M")


def pair(folder, info, captures, annotations=()):
    ROWS[0].astype(np.complex64).tofile(folder / "a.sigmf-data")
    info = {"core:datatype": "cf32_le", "core:sample_rate": 1e6, "core:version": "1.0.0"} | info
    document = {"global": info, "captures": captures, "annotations": annotations}
    (folder / "a.sigmf-meta").write_text(json.dumps(document))
    return folder / "a.sigmf-meta"


@pytest.mark.parametrize("centre_hz", [915e6, 915.4e6])
def test_a_recording_that_stored_its_lo_as_its_centre_replays(tmp_path, centre_hz):
    source = {"device": "soapy:driver=rtlsdr", "lo_offset_hz": 400e3}
    captures = [{"core:sample_start": 0, "core:frequency": centre_hz}]
    path = pair(tmp_path, {"semcom:frequency": 915e6, "semcom:source": source}, captures)
    np.testing.assert_array_equal(read(path), ROWS[0])


@pytest.mark.parametrize(("start", "warnings"), [(2990, 0), (5000, 1)])
def test_another_programs_annotation_shows_that_the_data_is_cut(tmp_path, start, warnings):
    path = pair(tmp_path, {}, [], [{"core:sample_start": start, "core:sample_count": 100}])
    assert len(open_recording(path).warnings) == warnings
