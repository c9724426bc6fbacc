"""Beam tables of several base stations."""

import json

import numpy as np
import pytest

from semcom.datasets import Dataset, station_folders
from semcom.errors import InputError

PLACES = {"North": "48.0002,11", "South": "48.0000,11"}


def write(cli, heading="station", names=("North", "South"), gps=False):
    """Both sweep at the same times. The first's best beam is 0, and the second's 1."""
    lines = [f"sequence,time,{heading},{'lat,lon,bs_lat,bs_lon' if gps else 'x,y'},power_0,power_1"]
    for n in range(6):
        for name, at, powers in zip(names, PLACES.values(), ("1,0.1", "0.2,2"), strict=True):
            place = f"48.0001,11,{at if gps == 'always' or not n else ','}" if gps else f"{n},5"
            lines.append(f"1,{n / 10},{name},{place},{powers}")
    (cli.folder / "t.csv").write_text("\n".join(lines) + "\n")


@pytest.mark.parametrize("heading", ["station", "Base Station", "BS_ID", "gNB", "stationName"])
def test_each_station_gets_a_dataset_of_its_own_rows(cli, heading):
    write(cli, heading)
    stations = cli.json("dataset", "import", "t.csv", "d")["stations"]
    assert {name: each["beam_counts"] for name, each in stations.items()} == {
        "North": [6, 0],
        "South": [0, 6],
    }
    assert Dataset(cli.folder / stations["South"]["folder"]).column("observed.row").tolist() == [
        *range(1, 12, 2)
    ]


def test_the_folder_of_several_is_no_dataset_and_is_replaced_only_if_asked(cli):
    write(cli)
    assert "Station South, in d/South" in cli("dataset", "import", "t.csv", "d").stdout
    assert "d/North or d/South" in cli.error("dataset", "show", "d")
    assert "--force" in cli.error("dataset", "import", "t.csv", "d")
    write(cli, names=("A", "a"))
    assert cli.json("dataset", "import", "t.csv", "d", "--force")["samples"] == 12
    assert not station_folders(cli.folder / "d")


def test_positions_count_from_each_rows_own_station(cli):
    write(cli, gps=True)
    cli("dataset", "import", "t.csv", "d")
    north, south = (Dataset(cli.folder / "d" / name).column("observed.position_m")[:, 1] for name in PLACES)
    assert np.allclose(north, -11.1, atol=0.1) and np.allclose(south, 11.1, atol=0.1)


def test_a_name_is_no_path(cli):
    write(cli, names=("../up", "/up"))
    cli("dataset", "import", "t.csv", "d")
    assert [each.name for each in station_folders(cli.folder / "d").values()] == ["0-up", "1-up"]


def test_stations_that_no_known_column_names_are_not_taken_for_one_in_silence(cli):
    write(cli, "mast", gps="always")
    assert "line 3: a second base station" in cli("dataset", "import", "t.csv", "d", status=2).stderr
    write(cli, "mast")
    assert "which mast tells apart" in cli("dataset", "import", "t.csv", "d").stderr
    write(cli, "note", names=("", ""))
    assert "of several stations" in cli("dataset", "import", "t.csv", "e").stderr


def test_a_row_with_no_station_is_named(cli):
    write(cli, names=("North", ""))
    assert "line 3: the station is empty" in cli.error("dataset", "import", "t.csv", "d")


@pytest.mark.parametrize("listed", [{"a": "a", "b": "../b"}, {"a": "a"}, {"a": "a", "b": 1}, ["a", "b"]])
def test_a_damaged_list_is_refused(tmp_path, listed):
    (tmp_path / "stations.json").write_text(json.dumps({"format_version": 1, "stations": listed}))
    with pytest.raises(InputError, match="does not list"):
        station_folders(tmp_path)


def test_a_name_that_could_not_be_opened_again_is_refused(cli):
    write(cli, names=("North", "So\u200duth"))
    assert "line 3: the station 'So\\u200duth' has a hidden character" in cli.error(
        "dataset", "import", "t.csv", "d"
    )
