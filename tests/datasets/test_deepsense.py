import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from semcom.datasets import UNKNOWN, Dataset, import_dataset, split
from semcom.errors import InputError

CASES = Path(__file__).parent / "cases/deepsense"
BEST = [3, 10, 20, 50]
STAMPS = ["['23-59-59-950']", "['00-00-00-050']", "['00-01-00-000']", "['00-01-00-100']"]


def scenario(root, label="unit1_beam_index", step=1, first=1, whole=False, **changes):
    """Four rows in two passes. File numbers run against the rows."""
    folder = root / "download/Scenario7/DEV[95%]"
    (folder / "unit1").mkdir(parents=True)
    np.savetxt(folder / "unit1/station.txt", [45, 9])
    for row, best in enumerate(BEST):
        power = 1 / (1 + abs(np.arange(64) - best))
        power[0] = power[0] if whole else np.nan
        np.savetxt(folder / f"unit1/power_{9 - row}.txt", power[::step])
        np.savetxt(folder / f"unit1/raw_{9 - row}.txt", [45.001, 9])
        np.savetxt(folder / f"unit1/cal_{9 - row}.txt", [45 + row / 111_132, 9])
        np.savetxt(folder / f"unit1/label_{9 - row}.txt", [row % 2])
        Image.new("RGB", (8, 4), (60 * row,) * 3).save(folder / f"unit1/image_{9 - row}.jpg")
    files = {
        "unit1_rgb": "image_{}.jpg",
        "unit1_pwr_60ghz": "power_{}.txt",
        "unit1_loc": "station.txt",
        "unit1_lidar": "absent_{}.mat",
        "unit2_loc": "raw_{}.txt",
        "unit2_loc_cal": "cal_{}.txt",
        "unit1_blockage": "label_{}.txt",
    }
    columns = {"index": [1, 2, 3, 4], "": [""] * 4}
    columns |= {name: [f"./unit1/{file.format(9 - row)}" for row in range(4)] for name, file in files.items()}
    columns |= {label: [best + first for best in BEST], "seq_index": [1, 1, 2, 2], "time_stamp[UTC]": STAMPS}
    columns = {name: cells for name, cells in (columns | changes).items() if cells}
    rows = [columns, *zip(*columns.values(), strict=True)]
    (folder / "scenario7.csv").write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    return folder


def load(root):
    warned = []
    import_dataset(root / "download", root / "out", warn=warned.append)
    return Dataset(root / "out"), "\n".join(warned)


@pytest.mark.parametrize(
    ("changes", "warning"),
    [
        ({}, ""),
        ({"label": "unit1_beam"}, ""),
        ({"step": -1}, "reverse order"),
        ({"first": 0}, "counts from 0"),
        ({"unit1_beam_index": None, "whole": True}, "no beam labels"),
        ({"unit1_beam_index": [2, 11, 21, 51], "whole": True}, "in 1 rows"),
        ({"unit1_beam_index": [7] * 4, "whole": True}, "neither order"),
        ({"seq_index": None}, "new pass"),
        ({"unit1_blockage": [0, 1, "0.0", "1.0"]}, ""),
        ({"time_stamp[UTC]": ["1:00:00-0", "1:00:00-100000", "1:01:00-90000", "1:01:00-190000"]}, ""),
    ],
)
def test_every_form_of_a_download_gives_the_same(tmp_path, changes, warning):
    scenario(tmp_path, **changes)
    dataset, warned = load(tmp_path)
    assert warning in warned and bool(warned) == bool(warning)
    assert dataset.column("sequence").tolist() == [0, 0, 1, 1]
    assert dataset.column("truth.beam").tolist() == BEST
    assert np.nanargmax(dataset.column("truth.power"), 1).tolist() == BEST
    assert dataset.column("truth.blocked").tolist() == [0, 1, 0, 1]
    np.testing.assert_allclose(dataset.column("observed.position_m")[:, 1], range(4), atol=1e-4)
    assert [np.diff(dataset.observed(n).time_s)[0] for n in (0, 1)] == pytest.approx([0.1, 0.1])
    assert dataset.observed(1).image(0, 1).mean() == pytest.approx(180, abs=2)


def test_missing_and_broken_files_are_named_and_their_rows_kept(tmp_path):
    folder = scenario(tmp_path)
    for name in ("power_9.txt", "cal_8.txt", "image_7.jpg", "label_6.txt"):
        (folder / "unit1" / name).unlink()
    (folder / "unit1/power_6.txt").write_text("0.5\n")
    dataset, warned = load(tmp_path)
    assert all(name in warned for name in ("power_9", "cal_8", "image_7", "label_6", "power_6"))
    assert dataset.column("truth.beam").tolist() == BEST
    assert np.isnan(dataset.column("truth.power")).all(1).tolist() == [True, False, False, True]
    assert np.isnan(dataset.column("observed.position_m")[:, 0]).tolist() == [False, True, False, False]
    assert dataset.column("truth.blocked").tolist() == [0, 1, 0, UNKNOWN]


def test_a_test_set_has_no_labels_and_a_history_of_fixes(tmp_path):
    absent = dict.fromkeys(["unit1_beam_index", "unit1_pwr_60ghz", "unit2_loc", "unit2_loc_cal"])
    scenario(tmp_path, **absent, unit2_loc_1=["unit1/raw_9.txt"] * 4, unit2_loc_2=["unit1/cal_8.txt"] * 4)
    dataset, _ = load(tmp_path)
    assert dataset.column("truth.beam") is None and dataset.description.beams == 64
    np.testing.assert_allclose(dataset.column("observed.position_m")[:, 1], 1, atol=1e-4)


def test_an_index_without_its_files_is_refused(tmp_path):
    shutil.rmtree(scenario(tmp_path) / "unit1")
    with pytest.raises(InputError, match=r"missing.*cal_9\.txt"):
        load(tmp_path)


def test_two_scenarios_are_not_guessed_between(tmp_path):
    folder = scenario(tmp_path)
    shutil.copy(folder / "scenario7.csv", folder / "scenario8.csv")
    with pytest.raises(InputError, match=r"several .*scenario7\.csv.*scenario8\.csv"):
        load(tmp_path)


@pytest.mark.slow
def test_a_real_index_agrees_with_the_beam_table_of_its_scenario(shared_data, tmp_path):
    warned = []
    import_dataset(shared_data / "beams/deepsense-layout", tmp_path / "folder", warn=warned.append)
    import_dataset(shared_data / "beams/scenario9.csv", tmp_path / "table")
    assert len(warned) == 1 and warned[0].startswith("83 image files are missing")
    for name in ("sequence", "truth.beam", "truth.power", "observed.position_m"):
        ours, theirs = (
            Dataset(tmp_path / "folder").column(name),
            Dataset(tmp_path / "table").column(name, [0, 1]),
        )
        np.testing.assert_allclose(ours, theirs, atol=1e-3)


def task(root):
    """The position task: shuffled rows in three indices, none of which names the base station's file."""
    folder = root / "Scenario7/development_dataset"
    (folder / "unit1/GPS_data").mkdir(parents=True)
    np.savetxt(folder / "unit1/GPS_data/gps_location.txt", [45, 9])
    for name, rows in {"train": [3, 0], "val": [2], "test": [1]}.items():
        lines = ["index,unit2_loc_1,unit1_pwr_1,beam_index_1"]
        for index, row in enumerate(rows, 1):
            np.savetxt(folder / f"gps_{row}.txt", [45 + row / 111_132, 9])
            np.savetxt(folder / f"power_{row}.txt", np.arange(64) == BEST[row])
            lines.append(f"{index},./gps_{row}.txt,./power_{row}.txt,{BEST[row] + 1}")
        (folder / f"scenario7_dev_{name}.csv").write_text("\n".join(lines))
    return folder


def test_a_zipped_task_keeps_its_official_splits(tmp_path):
    (task(tmp_path / "source") / "power_0.txt").unlink()
    archive, warned = shutil.make_archive(tmp_path / "task", "zip", tmp_path / "source"), []
    import_dataset(archive, tmp_path / "out", warn=warned.append)
    dataset = Dataset(tmp_path / "out")
    assert dataset.description.sequences == ("train-1", "train-2", "val-1", "test-1")
    assert split(dataset) == ([0, 1], [2], [3])
    assert dataset.column("truth.beam").tolist() == [50, 3, 20, 10]
    np.testing.assert_allclose(dataset.column("observed.position_m")[:, 1], [3, 0, 2, 1], atol=1e-4)
    assert "task.zip/Scenario7/development_dataset/power_0.txt" in warned[0]
    assert {path.name for path in tmp_path.iterdir()} == {"source", "task.zip", "out"}
    (tmp_path / "cut.zip").write_bytes((tmp_path / "task.zip").read_bytes()[:500])
    with pytest.raises(InputError, match="download it again"):
        import_dataset(tmp_path / "cut.zip", tmp_path / "cut")


def test_each_row_of_the_blockage_task_is_a_sequence_with_its_labels(tmp_path):
    folder = tmp_path / "download"
    (folder / "unit1").mkdir(parents=True)
    for number in range(4):
        np.savetxt(folder / f"unit1/{number}.txt", [1, number])
    for slots in (1, 2):
        (folder / f"future-{slots}").mkdir()
        for name, first, labels in (("train", 0, "0,1"), ("test", 2, "1,0")):
            (folder / f"future-{slots}/scenario7_dev_series_{name}.csv").write_text(
                f"index,unit1_pwr_60ghz_1,unit1_pwr_60ghz_2,{'blockage_1,blockage_2'[: 11 * slots - 1]}\n"
                f"7,./unit1/{first}.txt,./unit1/{first + 1}.txt,{labels[: 2 * slots - 1]}\n"
            )
    dataset, warned = load(tmp_path)
    assert "future-1" in warned and dataset.held_out == [1]
    assert dataset.column("truth.power")[:, 1].tolist() == [0, 1, 2, 3]
    assert dataset.column("truth.blocked_ahead").tolist() == [[UNKNOWN] * 2, [0, 1], [UNKNOWN] * 2, [1, 0]]


def test_a_drone_has_its_height_and_several_arrays_are_refused(tmp_path):
    import_dataset(CASES / "drone", tmp_path / "drone")
    assert Dataset(tmp_path / "drone").column("observed.position_m")[:, 2].tolist() == list(range(40, 46))
    with pytest.raises(InputError, match="several arrays"):
        import_dataset(CASES / "four-arrays", tmp_path / "four")


def test_the_real_blockage_task(shared_data, tmp_path):
    import_dataset(shared_data / "beams/deepsense-layout/scenario17", tmp_path / "out", warn=pytest.fail)
    dataset = Dataset(tmp_path / "out")
    assert dataset.column("truth.power").shape == (12 * 8, 64)
    assert dataset.truth(2).blocked_ahead[-1].tolist() == [0, 1, 1, 1, 1, 1, 0, 0, 0, 0]


def test_a_sweep_that_lacks_a_power_does_not_replace_a_wrong_label(tmp_path):
    scenario(tmp_path, unit1_beam_index=[2, 11, 21, 51])
    dataset, warned = load(tmp_path)
    assert dataset.column("truth.beam").tolist() == [UNKNOWN, *BEST[1:]]
    assert "1 of 4 rows lack some powers" in warned
