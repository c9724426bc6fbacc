import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from semcom.datasets import OUTAGE, UNKNOWN, Dataset, Measurements, import_dataset, write_measurements
from semcom.errors import InputError

GPS = "sequence,lat,lon,bs_lat,bs_lon\n"


@pytest.fixture
def warned():
    return []


@pytest.fixture
def load(tmp_path, warned):
    def load(text, **options):
        (tmp_path / "table.csv").write_text(text)
        import_dataset(
            tmp_path / "table.csv", tmp_path / "out", overwrite=True, warn=warned.append, **options
        )
        return Dataset(tmp_path / "out")

    return load


def test_degrees_become_metres_about_the_base_station(load, warned):
    """At 45° a degree of latitude is 111,132 m long, and one of longitude 78,847 m."""
    dataset = load(GPS + "1,45.001,180,45,180\n1,45,-179.999,,\n1,,,,\n1,0,0,45,180\n")
    expected = [(0, 111.132, np.nan), (78.847, 0, np.nan), [np.nan] * 3, [np.nan] * 3]
    np.testing.assert_allclose(dataset.column("observed.position_m"), expected, atol=2e-3)
    assert dataset.description.origin_deg == (45, 180)
    assert "line 5" in warned[0]
    assert dataset.column("truth.beam") is None and dataset.description.beams is None


@pytest.mark.slow
@given(st.lists(st.tuples(*[st.integers(0, 3)] * 3, st.floats(-99, 99)), min_size=1, max_size=25))
def test_rows_come_back_in_input_order(load, rows):
    dataset = load("sequence,user,time,x,y\n" + "".join(f"pass {s},{u},{t},{x},0\n" for s, u, t, x in rows))
    about, order = dataset.description, dataset.input_order()
    times = np.concatenate([dataset.observed(index).time_s for index in dataset.sequences])
    found = zip(
        [int(about.sequences[index][-1]) for index in dataset.column("sequence")[order]],
        [int(about.users[index]) for index in dataset.column("observed.user")[order]],
        times[order],
        dataset.column("observed.position_m")[order, 0],
        strict=True,
    )
    assert list(found) == rows
    assert all((np.diff(dataset.observed(index).time_s) >= 0).all() for index in dataset.sequences)


def test_a_missing_height_is_unknown_and_so_is_the_0_that_the_first_importer_stored(load):
    dataset = load("sequence,x,y,z\n1,0,0,\n1,0,0,0\n1,0,0,1.5\n")
    np.testing.assert_equal(dataset.column("observed.position_m")[:, 2], [np.nan, 0, 1.5])
    path = dataset.folder / "dataset.json"
    path.write_text(path.read_text().replace(',\n  "zero_height_unknown": false', ""))
    old = Dataset(dataset.folder)
    for position in old.column("observed.position_m"), old.observed(0).position_m:
        np.testing.assert_equal(position, [[0, 0, np.nan], [0, 0, np.nan], [0, 0, 1.5]])


def test_a_spreadsheets_table_reads_like_a_clean_one(load):
    text = "Drive 3\r\n\r\nSequence;X;Y;Blocked;Power 1;Power 0\r\n"
    text += "7;1,5;2;TRUE;0,3;0,1\r\n;;;;;\r\n7,0;2,5;2;no;;\r\n"
    dataset = load(text)
    assert dataset.description.sequences == ("7",)
    np.testing.assert_equal(dataset.column("observed.position_m"), [[1.5, 2, np.nan], [2.5, 2, np.nan]])
    assert dataset.column("truth.beam").tolist() == [1, UNKNOWN]
    assert dataset.column("truth.blocked").tolist() == [1, 0]


@pytest.mark.parametrize(
    "times",
    [
        ("86399.5", "86400.25"),
        ("2024-01-31T23:59:59.500Z", "2024-02-01T01:00:00.250+01:00"),
        ("31/01/2024 23:59:59.5", "01/02/2024 00:00:00.25"),
        ("11:59:59.5 PM", "12:00:00.25 AM"),
    ],
)
def test_times_in_any_spelling_run_through_midnight(load, times):
    observed = load("sequence,time,x,y\n" + "".join(f"1,{time},0,0\n" for time in times)).observed(0)
    assert np.diff(observed.time_s) == pytest.approx(0.75)
    assert observed.row.tolist() == [0, 1]


def test_a_pass_spelt_two_ways_is_one_pass(load, warned):
    assert load("sequence,user,x,y\nNorth,,1,2\nnorth.,,1,2\n").description.sequences == ("North",)
    assert warned == ["reading the sequence 'north.' as 'North'"]


def test_future_blockage_follows_each_user_and_stops_at_gaps(load):
    rows = [(0, "a", 0), (0, "b", 1), (0.1, "a", 1), (0.11, "b", 0), (0.2, "a", 0), (0.4, "a", 1)]
    dataset = load("sequence,x,y,time,user,blocked\n" + "".join(f"1,0,0,{t},{u},{b}\n" for t, u, b in rows))
    assert dataset.description.slot_s == pytest.approx(0.1, abs=0.01)
    ahead = dataset.truth(0).blocked_ahead
    assert ahead[0, :5].tolist() == [1, 0, UNKNOWN, 1, UNKNOWN]
    assert ahead[1, :2].tolist() == [0, UNKNOWN]


def test_users_share_a_frame_and_bad_pictures_are_named(load, warned, tmp_path):
    (tmp_path / "p").mkdir()
    Image.new("RGB", (8, 4), "red").save(tmp_path / "p/0.jpg")
    Image.new("RGBA", (8, 4), "blue").save(tmp_path / "p/1.png")
    Image.fromarray(np.eye(4, 8, dtype=np.uint8)).save(tmp_path / "p/m.png")
    (tmp_path / "p/cut.jpg").write_bytes((tmp_path / "p/0.jpg").read_bytes()[:300])
    rows = [
        "a,p/0.jpg,p/m.png,3",
        "b,p/0.jpg,p/m.png,-1",
        "a,p\\1.png,,",
        "a,p/gone.jpg,,0",
        "a,p/cut.jpg,,0",
    ]
    text = "sequence,user,image_mast,labels_mast,beam\n" + "".join(f"1,{row}\n" for row in rows)
    dataset = load(text, beams=8, classes=["road", "car", "bus"])
    observed, about = dataset.observed(0), dataset.description
    assert observed.frame.tolist() == [0, 0, 1, 2, 3]
    assert observed.images[0][0] == (tmp_path / "p/0.jpg").read_bytes()
    assert observed.image(0, 1)[0, 0].argmax() == 2 and observed.images[0][2:] == [None, None]
    assert (observed.label_map(0, 0) == np.eye(4, 8)).all()
    assert dataset.column("truth.beam").tolist() == [3, OUTAGE, UNKNOWN, 0, 0]
    assert (about.cameras[0].name, about.cameras[0].size, about.absent_classes) == ("mast", (8, 4), ("bus",))
    assert ["missing" in warned[0], "gone.jpg" in warned[0], "cut.jpg" in warned[1]] == [True] * 3


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x,y\n1,2\n", "no column `sequence`"),
        ("sequence,beam\n1,2\n", "nothing to predict from"),
        ("sequence,lat,lon\n1,2,3\n", "lacks the column bs_lat, bs_lon"),
        ("sequence,x,y,x\n1,2,3,4\n", "two columns named x"),
        (GPS + "1,-111.9,33.4,33.4,-111.9\n", "line 2: .*decimal degrees"),
        ("sequence,x,y\n1,2,3\n,2,3\n", "line 3: the sequence is empty"),
        ("sequence,x,y,time\n1,2,3,0\n1,2,3,\n", "line 3: no time"),
        ("sequence,x,y,time\n1,2,3,45356.5\n1,2,3,45356.500012\n", "count of days"),
        ("sequence,x,y,time\n1,2,3,20240304100005\n", "too large to be in seconds"),
        ("sequence,x (px),y (px)\n1,2,3\n", r"x \(px\) is in pixel"),
        ("sequence,x,y,timestamp,utc\n1,2,3,4,5\n1,2,3,5,7\n", "timestamp and utc"),
        ("sequence,x,y,power_0 (dBm),power_1\n1,2,3,4,5\n", "power_1 has no unit"),
        ("sequence,x,y,power_1,power_2\n1,2,3,4,5\n", "lacks power_0"),
        ("sequence,x,y,power_0,power_1\n1,2,3,-70,-60\n", "line 2: .*decibels"),
        ("sequence,x,y,beam,power_0,power_1\n1,2,3,1,9,5\n", "count beams from 0"),
        ("sequence,x,y,beam\n1,2,3,4\n\n1,2,3,4.5\n", "line 4: a beam"),
        ("sequence,x,y,blocked\n1,2,3,2\n", "line 2: blocked"),
        ("sequence,box_x0,box_y0,box_x1,box_y1\n1,20,30,40,50\n", "line 2: a box outside"),
        ("sequence,box_x0,box_y0,box_x1,box_y1\n1,.5,.5,.1,.1\n", "two corners"),
    ],
)
def test_a_bad_table_is_refused_and_leaves_nothing(load, tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        load(text)
    assert [path.name for path in tmp_path.iterdir()] == ["table.csv"]


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        (np.uint8([[0, 255]]), "as 0 and 1"),
        (np.uint8([[0, 2]]), "holds class 2"),
        (np.ones((2, 2)), "class index"),
    ],
)
def test_doubtful_label_maps_are_refused(tmp_path, labels, cause):
    with pytest.raises(InputError, match=cause):
        write_measurements(tmp_path / "out", Measurements([1], labels={"c": [labels]}, classes=["a", "b"]))
    assert not any(tmp_path.iterdir())


def test_force_does_not_delete_the_source(load, tmp_path):
    load("sequence,x,y\n1,2,3\n")
    source = (tmp_path / "table.csv").rename(tmp_path / "out/table.csv")
    with pytest.raises(InputError, match="would delete"):
        import_dataset(source, tmp_path / "out", overwrite=True)
    assert source.exists()


@pytest.mark.parametrize("name", ["1", "5", "5_boxes", "6", "9"])
def test_measured_tables(shared_data, tmp_path, name):
    source = shared_data / f"beams/scenario{name}.csv"
    import_dataset(source, tmp_path, warn=pytest.fail)
    dataset, rows = Dataset(tmp_path), np.loadtxt(source, delimiter=",", skiprows=1)
    assert len(dataset.sequences) == len(set(rows[:, 0]))
    assert dataset.column("truth.beam").tolist() == rows[:, -64:].argmax(1).tolist()
    metres_per_degree = (93_000, 110_912)  # at Tempe
    flat = (rows[:, [2, 1]] - rows[:, [4, 3]]) * metres_per_degree
    np.testing.assert_allclose(dataset.column("observed.position_m")[:, :2], flat, atol=0.02)


@pytest.mark.slow
def test_measured_masks(shared_data, tmp_path):
    data = dict(np.load(shared_data / "beams/scenario41_masks.npz"))
    table = Measurements(
        data["sequence"],
        data["time"],
        box=data["box"],
        beam=data["beam"],
        labels={"roadside": data["mask"]},
        beams=64,
    )
    write_measurements(tmp_path, table)
    dataset = Dataset(tmp_path)
    assert dataset.column("truth.beam")[dataset.input_order()].tolist() == data["beam"].tolist()
    observed = dataset.observed(46)
    assert all(
        (observed.label_map(0, f) == data["mask"][r]).all()
        for f, r in zip(observed.frame, observed.row, strict=True)
    )
