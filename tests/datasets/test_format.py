import io
import json
import pickle
import tracemalloc
import zipfile
from dataclasses import fields, replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import toy_street as toy
from semcom.beam.codebook import dft, steered
from semcom.beam.rates import beam_rates
from semcom.datasets import (
    UNKNOWN,
    Camera,
    Dataset,
    DatasetWriter,
    Description,
    Episode,
    Observed,
    Truth,
    archive,
    decode_labels,
    encode_labels,
    folds,
    pack,
    split,
    summarise,
    write_dataset,
)
from semcom.errors import InputError

FIRST = "sequences/00000.zip"


@pytest.fixture
def folder(tmp_path):
    write_dataset(tmp_path / "data", toy.description(), map(toy.episode, range(4)))
    return tmp_path / "data"


def files(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def replace_member(path, name, data):
    with zipfile.ZipFile(path) as old:
        members = {member: old.read(member) for member in old.namelist()} | {name: data}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as new:
        for member, content in members.items():
            new.writestr(member, content)


def saved(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


def test_every_field_comes_back(folder):
    dataset, written = Dataset(folder), toy.episode(2)
    assert dataset.description.to_json() == toy.description().to_json()
    for given_part, read in ((written.observed, dataset.observed(2)), (written.truth, dataset.truth(2))):
        for field in fields(read):
            before, after = getattr(given_part, field.name), getattr(read, field.name)
            if "suffix" in field.metadata:
                assert [list(camera) for camera in after] == list(before)
            elif before is None:
                assert after is None
            else:
                np.testing.assert_allclose(after, before, rtol=1e-3 if after.dtype == np.float16 else 1e-6)
    assert pack(dataset.episode(2)) == (folder / "sequences/00002.zip").read_bytes()


def test_stored_paths_give_the_stored_rates_and_any_gps_error(folder):
    dataset = Dataset(folder)
    about, truth = dataset.description, dataset.truth(0)
    rates = beam_rates(truth.paths, about.array, about.codebook, about.link)
    np.testing.assert_allclose(rates.rate, truth.rate, atol=1e-3)
    error = dataset.observed(0).position_m - truth.position_m
    np.testing.assert_allclose(truth.gps_position_m(3) - truth.position_m, 3 * error, atol=1e-9)


def test_numpy_and_pillow_read_a_sequence_with_no_help(folder):
    with np.load(folder / FIRST) as stored:
        assert stored["truth/beam"].tolist() == toy.episode(0).truth.beam.tolist()
        assert Image.open(io.BytesIO(stored["observed/images/1/000004.jpg"])).size == (64, 32)


def test_what_a_predictor_sees_is_read_without_the_truth(folder):
    replace_member(folder / FIRST, "truth/position_m.npy", b"spoilt")
    observed = pickle.loads(pickle.dumps(Dataset(folder).observed(0)))  # as when sent to a worker
    assert observed.image(0, 0).shape == (32, 64, 3)
    assert observed.box is None and observed.label_map(0, 0) is None
    with pytest.raises(InputError, match=r"00000\.zip is damaged"):
        Dataset(folder).truth(0)


def test_a_resumed_dataset_is_the_same_byte_for_byte(folder, tmp_path):
    other = tmp_path / "resumed"
    DatasetWriter(other, toy.description()).put(2, pack(toy.episode(2)))
    (other / "sequences/.00001.zip.killed").mkdir()
    (other / "sequences/.00001.zip.killed/00001.zip").write_bytes(b"PK")
    with pytest.raises(InputError, match="1 of its 4 sequences"):
        Dataset(other)
    assert Dataset(other, partial=True).sequences == [2]
    writer = DatasetWriter(other, toy.description(command="toy --workers 9"))
    assert writer.missing() == [0, 1, 3]
    for index in (3, 0, 1):
        writer.put(index, pack(toy.episode(index)))
    assert files(other) == files(folder)


@pytest.mark.parametrize("change", [{"seed": 2}, {"codebook": steered(toy.ARRAY, range(16))}])
def test_another_dataset_is_not_resumed(folder, change):
    before = files(folder)
    with pytest.raises(InputError, match=f"differs in {next(iter(change))}"):
        DatasetWriter(folder, toy.description(**change))
    assert files(folder) == before
    assert DatasetWriter(folder, toy.description(**change), overwrite=True).missing() == [0, 1, 2, 3]


def test_nothing_but_a_dataset_is_replaced_and_only_by_a_whole_one(folder):
    before = files(folder)
    with pytest.raises(InputError, match="not a dataset"):
        DatasetWriter(folder.parent, toy.description(), overwrite=True)
    with pytest.raises(InputError, match="names 4 sequences"):
        write_dataset(folder, toy.description(), [toy.episode(0)], overwrite=True)
    assert files(folder) == before and list(folder.parent.iterdir()) == [folder]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"beam": np.full(10, 16)}, "outside"),
        ({"beam": np.full(10, 0.5)}, "does not fit"),
        ({"rate": np.zeros((10, 15))}, r"not \(10, 16\)"),
        ({"blocked": np.zeros(9)}, r"not \(10\)"),
    ],
)
def test_an_episode_that_does_not_fit_is_not_written(tmp_path, change, cause):
    writer, episode = DatasetWriter(tmp_path, toy.description()), toy.episode(0)
    for form in (lambda made: made, pack):
        with pytest.raises(InputError, match=cause):
            writer.put(0, form(Episode(episode.observed, replace(episode.truth, **change))))
    assert not any((tmp_path / "sequences").iterdir())


def test_columns_fill_in_for_sequences_that_lack_them(tmp_path):
    episodes = [
        Episode(Observed([0, 1]), Truth(beam=[1, 2], path_gain=[[1], [2]])),
        Episode(Observed([])),
        Episode(Observed([0], position_m=[[1, 2, 3]]), Truth(path_gain=[[3, 4]])),
    ]
    write_dataset(tmp_path, Description("abc", False, codebook=dft(4)), episodes)
    dataset = Dataset(tmp_path)
    assert dataset.column("sequence").tolist() == [0, 0, 2]
    assert dataset.column("truth.beam").tolist() == [1, 2, UNKNOWN]
    assert dataset.column("truth.path_gain").tolist() == [[1, 0], [2, 0], [3, 4]]
    assert np.isnan(dataset.column("observed.position_m")).all(1).tolist() == [True, True, False]
    assert dataset.column("truth.rate") is None
    assert summarise(dataset)["samples"] == 3


def test_pictures_stay_on_disk_until_asked_for(tmp_path):
    episode = Episode(Observed(np.arange(40), images=[[bytes(1 << 20)] * 40]))
    write_dataset(tmp_path, Description("a", False, cameras=(Camera("c"),)), [episode])
    tracemalloc.start()
    assert len(Dataset(tmp_path).episode(0).observed.images[0][39]) == 1 << 20
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 << 20


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format_version": 2, "cameras": 0}, "version 2 .* upgrade"),
        ({"held_out": [9]}, "damaged"),
        ({"cameras": [7]}, "damaged"),
        ({"beams": 10**12}, "damaged"),
        ({"array": {"elements": 10**12}}, "damaged"),
        ({"command": "x" * (17 << 20)}, "over the limit"),
    ],
    ids=range(6),
)
def test_a_bad_description_is_refused_by_name(folder, change, cause):
    path = folder / "dataset.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(InputError, match=rf"dataset\.json .*{cause}"):
        Dataset(folder)


@pytest.mark.parametrize(
    "data",
    [
        saved(np.array([print])),
        saved(np.zeros(10, "<i2")).replace(b"(10,), }" + b" " * 10, b"(999999999999,), }"),
        saved(np.zeros(10)),
        saved(np.full(10, 99, "<i2")),
    ],
    ids=["pickle", "false size", "type", "range"],
)
def test_a_bad_array_is_refused(folder, data):
    replace_member(folder / FIRST, "truth/beam.npy", data)
    with pytest.raises(InputError, match=r"00000\.zip is damaged"):
        Dataset(folder).column("truth.beam")


def test_arrays_over_the_limit_are_not_unpacked(folder, monkeypatch):
    monkeypatch.setattr(archive, "MAX_ARRAY_BYTES", 1 << 20)
    replace_member(folder / FIRST, "truth/rate.npy", bytes(2 << 20))
    with pytest.raises(InputError, match=r"truth/rate\.npy is over the limit"):
        Dataset(folder).truth(0)


@pytest.mark.parametrize("name", [FIRST, "sequences", "codebook.npy"])
def test_a_link_out_of_the_folder_is_refused(folder, name):
    (folder / name).symlink_to((folder / name).rename(folder.parent / "outside"))
    with pytest.raises(InputError, match="leads out"):
        Dataset(folder).truth(0)


@given(st.floats(0, 1, exclude_max=True), st.integers(1, 255), st.booleans())
def test_a_changed_byte_or_a_cut_is_an_input_error_or_harmless(tmp_path_factory, place, flip, cut):
    folder = tmp_path_factory.mktemp("data")
    write_dataset(folder, toy.description(1), [toy.episode(0, frames=1)])
    whole = (folder / FIRST).read_bytes()
    at = int(place * len(whole))
    (folder / FIRST).write_bytes(whole[:at] + (b"" if cut else bytes([whole[at] ^ flip]) + whole[at + 1 :]))
    try:
        read = pack(Dataset(folder).episode(0))
    except InputError as error:
        assert "00000.zip" in str(error)
    else:
        assert read == whole


def test_instance_ids_may_pass_255():
    assert decode_labels(encode_labels(np.array([[0, 300, 65535]]))).tolist() == [[0, 300, 65535]]


def test_a_camera_projects_as_a_pinhole():
    camera = Camera.looking("c", (200, 100), (1, 0, 5), (1, 10, 5), 90)
    places = camera.project([(1, 10, 5), (11, 10, 5), (1, 10, 10), (1, -1, 5)])
    np.testing.assert_allclose(places, [(0.5, 0.5), (1, 0.5), (0.5, 0), (np.nan, np.nan)], atol=1e-12)
    np.testing.assert_allclose(camera.position_m, (1, 0, 5), atol=1e-12)


def test_splits_share_no_sequence_and_respect_the_held_out(tmp_path):
    for held_out, tested in (((), 4), ((3, 7), 2)):
        about = Description(range(20), True, held_out=held_out)
        write_dataset(tmp_path, about, [Episode(Observed([0]))] * 20, overwrite=True)
        dataset = Dataset(tmp_path)
        parts = split(dataset)
        assert sorted(parts.train + parts.validation + parts.test) == list(range(20))
        assert len(parts.test) == tested and set(held_out) <= set(parts.test) and parts.validation
        assert parts == split(dataset) != split(dataset, seed=1)
    five = folds(dataset, 5, validation=0.1)
    assert sorted(index for fold in five for index in fold.test) == list(range(20))
    assert all(sorted(fold.train + fold.validation + fold.test) == list(range(20)) for fold in five)
    with pytest.raises(InputError, match="20 sequences"):
        folds(dataset, 21)
