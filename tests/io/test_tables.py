"""Tables that real writers made are read back, and the files in cases/ give their right values."""

import csv
import io
from datetime import datetime, timedelta, timezone
from pathlib import Path

import numpy as np
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from semcom.beam.array import LinearArray
from semcom.beam.codebook import read_codebook, steered
from semcom.beam.weights import read_calibration
from semcom.datasets import Dataset, import_dataset
from semcom.errors import InputError
from semcom.io.tables import read_table
from semcom.io.tables.times import read_times
from semcom.link.sources.arrays import ArraySource
from semcom.link.sources.gap_files import read_gaps
from semcom.link.sources.source import Request

CASES = Path(__file__).parent / "cases"
ARRAY = LinearArray(4)
START = datetime(2024, 3, 31, 23, 59, 58)

METRES = {"": 1, " (m)": 1, "_ft": 0.3048, " [yd]": 0.9144, " in cm": 0.01}
NOTES = st.text('ab ,;|\t"\n#é°', max_size=8)
ROWS = st.lists(st.tuples(st.none() | st.floats(0, 999), NOTES), min_size=1, max_size=12).filter(
    lambda rows: any(gap is not None for gap, _ in rows)
)
TITLES = st.sampled_from([[], [["Drive of 4 March, 2024"], []], [["Car", "Volvo"], ["Rate", 10], []]])
ORDERS = st.permutations(range(3))


def sheet(rows, title, order, unit, first):
    table = [("time", f"Gap{unit}", "note"), *((first(n), *row) for n, row in enumerate(rows))]
    return title + [[row[index] for index in order] for row in table]


def check(path, rows, unit):
    gaps, table = read_gaps(path), read_table(path)
    assert gaps.rows.tolist() == [n for n, (gap, _) in enumerate(rows) if gap is not None]
    assert gaps.gaps_m == pytest.approx([gap * METRES[unit] for gap, _ in rows if gap is not None])
    notes = table.text(table.find("note"))
    assert ["".join(each.split()) for each in notes] == ["".join(note.split()) for _, note in rows]
    times_s = read_times(table, table.find("time"), [""] * len(rows), pytest.fail)
    assert times_s - times_s[0] == pytest.approx(np.arange(len(rows)) / 2, abs=1e-3)


@pytest.mark.slow
@settings(max_examples=200)
@given(
    rows=ROWS,
    title=TITLES,
    order=ORDERS,
    unit=st.sampled_from(list(METRES)),
    delimiter=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    first=st.sampled_from([lambda n: n / 2, lambda n: START + timedelta(seconds=n / 2)]),
)
def test_what_a_csv_writer_wrote_is_read_back(
    tmp_path, rows, title, order, unit, delimiter, quoting, encoding, first
):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, quoting=quoting).writerows(sheet(rows, title, order, unit, first))
    (tmp_path / "t.csv").write_bytes(text.getvalue().encode(encoding))
    check(tmp_path / "t.csv", rows, unit)


@pytest.mark.slow
@given(rows=ROWS, title=TITLES, order=ORDERS, unit=st.sampled_from(list(METRES)), corner=st.integers(0, 2))
def test_what_a_spreadsheet_writer_wrote_is_read_back(tmp_path, rows, title, order, unit, corner):
    options = {"default_date_format": "dd/mm/yyyy hh:mm", "in_memory": True}
    with xlsxwriter.Workbook(tmp_path / "t.xlsx", options) as book:
        book.add_worksheet("About").write(0, 0, "Gaps")
        page = book.add_worksheet()
        for n, row in enumerate(sheet(rows, title, order, unit, lambda n: START + timedelta(seconds=n / 2))):
            page.write_row(corner + n, corner, row)
    check(tmp_path / "t.xlsx", rows, unit)


@pytest.mark.parametrize(
    ("name", "column", "gaps_m", "skipped", "said"),
    [
        ("line-break-in-cell", None, [37.25 - 0.13 * n for n in range(12)], 0, "reading gap"),
        ("time-gap-beside-metres", None, [37.25, 37.19], 0, "reading Headway [m]"),
        ("yards", None, [34.0614, 34.0065], 0, "yd"),
        ("total-row", None, [37.25, 37.19], 0, "line 4, 'Total,74.44'"),
        ("title-block", None, [37.25, 37.19], 0, "line 3, 'Rate,10'"),
        ("utf-16", None, [37.25, 37.19], 0, "not read: time"),
        ("sumo-fcd", "vehicle_leaderGap", [80, 81, 82], 3, "3 rows are left out"),
    ],
)
def test_gap_cases(name, column, gaps_m, skipped, said):
    gaps = read_gaps(CASES / f"gaps/{name}.csv", column)
    assert gaps.gaps_m == pytest.approx(gaps_m, abs=1e-4) and gaps.skipped == skipped
    assert said in " ".join(gaps.notes)


def imported(name, folder):
    import_dataset(CASES / f"beam-tables/{name}.csv", folder, warn=lambda text: None)
    return Dataset(folder)


@pytest.mark.parametrize(
    ("name", "sequences", "x", "beams"),
    [
        ("hash-names", ("#1", "#2"), [1, 2, 3, 4], [3, 4, 5, 6]),
        ("line-break-in-cell", ("1",), [1, 2, 3], [3, 4, 5]),
        ("two-days", ("1",), [1, 2], [3, 4]),
        ("units-in-names", ("1",), [1.5, 1.6], [3, 3]),
        ("units-row-db", ("1",), [1, 2], [1, 0]),
    ],
)
def test_beam_table_cases(tmp_path, name, sequences, x, beams):
    dataset = imported(name, tmp_path)
    assert dataset.description.sequences == sequences
    assert dataset.column("observed.position_m")[:, 0] == pytest.approx(x)
    assert dataset.column("truth.beam").tolist() == beams


@pytest.mark.parametrize(("end", "beam"), [(",3.123", -2), ("", -2), (",3.1234e-05", 2), (",3.123\n", 2)])
def test_a_torn_last_row_names_no_best_beam(tmp_path, end, beam):
    text = "sequence,x,y,power_0,power_1,power_2\n1,0,9,1e-05,2e-06,1e-07\n1,1,9,1e-06,2e-05"
    (tmp_path / "t.csv").write_text(text + end)
    said = []
    import_dataset(tmp_path / "t.csv", tmp_path / "d", warn=said.append)
    assert Dataset(tmp_path / "d").column("truth.beam").tolist() == [0, beam]
    assert any("line 3: the row looks cut off" in each for each in said) == (beam < 0)


def test_powers_in_decibels_become_linear(tmp_path):
    power = imported("units-row-db", tmp_path).column("truth.power")
    assert 10 * np.log10(power[:, 1] / power[:, 0]) == pytest.approx([20, -23])


@pytest.mark.parametrize(
    ("name", "angles_deg"), [("index-column", [-20, 20]), ("trailing-comma", [-45.5, -20.25, 0, 20.25, 45.5])]
)
def test_codebook_cases(name, angles_deg):
    weights = read_codebook(CASES / f"codebooks/{name}.csv", ARRAY).weights
    np.testing.assert_allclose(weights, steered(ARRAY, angles_deg).weights)


def test_a_number_in_brackets_is_named():
    with pytest.raises(InputError, match=r"line 2: '\(45.5\)'"):
        read_codebook(CASES / "codebooks/brackets.csv", ARRAY)


def test_an_arrays_tables_may_have_any_unit(tmp_path):
    gains = read_calibration(CASES / "codebooks/calibration-units.csv", 4)
    assert 20 * np.log10(abs(gains)) == pytest.approx([0, -3, -6, 0])
    (tmp_path / "c.csv").write_text("Beam,Angle (rad),note\n1,0.5,a\n0,-0.5,b\n")
    with pytest.warns(UserWarning, match="not read: note"):
        weights = read_codebook(tmp_path / "c.csv", ARRAY).weights
    np.testing.assert_allclose(weights, steered(ARRAY, np.degrees([-0.5, 0.5])).weights)
    (tmp_path / "c.csv").write_text("phase_deg,gain\n0,1\n0,0.5\n")
    with pytest.raises(InputError, match="gain has no unit"):
        read_calibration(tmp_path / "c.csv", 2)


@pytest.mark.parametrize(
    "spell",
    [
        "{:%Y-%m-%dT%H:%M:%S.%fZ}".format,
        "{:%Y%m%dT%H%M%S.%fZ}".format,
        "{:%d/%m/%Y %H:%M:%S.%f}".format,
        "{:%m/%d/%Y %I:%M:%S.%f %p}".format,
        "{:%d.%m.%Y %H:%M:%S,%f}".format,
        "{:%Y/%m/%d %H:%M:%S.%f UTC}".format,
        "{:%a, %d %b %Y %H:%M:%S.%f +0000}".format,
        lambda moment: moment.astimezone(timezone(timedelta(hours=5.5))).isoformat(),
        lambda moment: str(round(moment.timestamp() * 1000)),
    ],
)
def test_dates_in_any_spelling_give_unix_time(tmp_path, spell):
    moments = [START.replace(tzinfo=timezone.utc) + timedelta(days=n, seconds=1.25 * n) for n in range(3)]
    (tmp_path / "t.csv").write_text("time;x\n" + "".join(f"{spell(each)};1\n" for each in moments))
    times_s = read_times(read_table(tmp_path / "t.csv"), 0, [""] * 3, lambda text: None)
    assert times_s == pytest.approx([each.timestamp() for each in moments], abs=1e-5)


def test_deepsenses_stamps_are_times_in_any_table(tmp_path):
    (tmp_path / "t.csv").write_text("time_stamp,x\n['23-59-59-90'],1\n['00-00-00-190'],1\n")
    times_s = read_times(read_table(tmp_path / "t.csv"), 0, ["", ""], pytest.fail)
    assert times_s == pytest.approx([86399.09, 86400.19], abs=1e-6)


def test_dates_of_doubtful_order_are_read_as_closest_together(tmp_path):
    for first, second, order in (("04/03", "05/03", "day"), ("03/04", "03/05", "month")):
        (tmp_path / "t.csv").write_text(f"time,x\n{first}/2024 10:00:05,1\n{second}/2024 10:00:01,2\n")
        said = []
        times_s = read_times(read_table(tmp_path / "t.csv"), 0, ["", ""], said.append)
        assert np.diff(times_s) == [86396] and f"the {order} first" in said[0]


def test_a_quantity_is_converted_to_its_models_unit(tmp_path):
    (tmp_path / "t.csv").write_text("time,speed (km/h)\n0,36\n")
    source = ArraySource("speed", (), unit="m/s")
    assert source.open(str(tmp_path / "t.csv"), Request()).items == pytest.approx([10])


def test_blank_lines_hold_no_table(tmp_path):
    (tmp_path / "t.csv").write_text("\n" * 2_000_000)
    with pytest.raises(InputError, match="no column of numbers"):
        read_table(tmp_path / "t.csv")
