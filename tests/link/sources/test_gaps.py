import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from semcom.errors import InputError
from semcom.io import tables
from semcom.link.sources.drives import drive
from semcom.link.sources.gap_feed import GapFeed
from semcom.link.sources.gap_files import read_gaps


@pytest.fixture
def read(tmp_path):
    def read(content, *arguments):
        path = tmp_path / "gaps.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_gaps(path, *arguments)

    return read


@pytest.mark.parametrize(
    ("text", "column"),
    [
        ("12.5\n13\n14.25", None),
        ("12,5\n13\n14,25\n", None),
        ("Abstand\n12,5\n13,0\n14,25\n", None),
        ("Drive 3\n\ngap\n12.5\n13\n14.25\n\n\n", "GAP"),
        ("0,12.5\n1,13\n2,14.25\n", "2"),
        ("Drive 3\n0,12.5\n1,13\n2,14.25\n", "2"),
        ("time,x\n0,12.5\n1,13\n2,14.25\n", None),
        ("time,speed,Gap (m)\n0,9,12.5\n1,9,13\n2,9,14.25\n", None),
        ("time,gap\ns,m\n0,12.5\n1,13\n2,14.25\n", "gap"),
        ("# t gap\n  0   12.5\n# pause\n  1   13\n  2   1.425e1\n", "gap"),
        (",gap\n0,12.5\n1,13\n2,14.25\n", None),
        ('time,gap\n0,"12,5"\n1,13\n2,"14,25"\n', None),
        (
            "Run,7\nwhen,who,x\n2024-01-01 10:00,a,12.5\n2024-01-01 10:01,b,13\n2024-01-01 10:02,c,14.25\n",
            "x",
        ),
        ("sep=;\nt;x;\n0;12,5;\n;;\n1;13;\n2;14,25;\n", None),
    ],
)
def test_layouts(read, text, column):
    gaps = read(text, column)
    assert (gaps.gaps_m.tolist(), gaps.rows.tolist(), gaps.skipped) == ([12.5, 13, 14.25], [0, 1, 2], 0)


@given(
    values=st.lists(st.none() | st.floats(0, 999).map(lambda x: round(x, 2)), min_size=1).filter(any),
    separator=st.sampled_from(",;\t|"),
    decimal_comma=st.booleans(),
    ending=st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    title=st.sampled_from(["", "\ufeff", "Test drive of 3 May\n\n"]),
    missing=st.sampled_from(["", "NaN", "NA", "#N/A"]),
)
def test_any_dialect_gives_the_same_gaps(read, values, separator, decimal_comma, ending, title, missing):
    mark = "," if decimal_comma and separator != "," else "."
    cells = [missing if value is None else str(value).replace(".", mark) for value in values]
    rows = [("Time", "Lead", "Note"), *((str(i), cell, "ok") for i, cell in enumerate(cells))]
    gaps = read(title + ending.join(map(separator.join, rows)), "lead")
    assert list(zip(gaps.rows, gaps.gaps_m, strict=True)) == [
        p for p in enumerate(values) if p[1] is not None
    ]
    assert (gaps.skipped, gaps.column) == (values.count(None), "Lead")


@given(st.text('01.,;\t "#-ea\n', max_size=40), st.sampled_from([None, "1", "2", "a"]))
def test_any_text_is_read_or_refused(read, text, column):
    try:
        assert np.isfinite(read(text, column).gaps_m).all()
    except InputError as error:
        assert "gaps.csv" in str(error)


@pytest.mark.parametrize(
    ("text", "gap_m"),
    [
        ("gap_ft\n10\n", 3.048),
        ("GAP_FT\n10\n", 3.048),
        ("t,gapCm\n0,10\n", 0.1),
        ("t,Gap in feet\n0,10\n", 3.048),
        ("t,gap/km\n0,0.01\n", 10),
        ("t,gap_in\n0,10\n", 0.254),
        ("t,gap_min\n0,10\n", 10),
        ("t,Gap (front)\n0,10\n", 10),
        ("t,gap (ground truth)\n0,10\n", 10),
        ("t,gap (ft corrected)\n0,10\n", 3.048),
        ("t,lane,dist_to_next_vehicle\n0,1,10\n", 10),
        ("t,lane,gap_between_cars\n0,1,10\n", 10),
        ("t,gap [hectometers]\n0,0.1\n", 10),
        ("Gap, mm\n10,5\n", 0.0105),
        ("t,gap\ns,ft\n0,10\n", 3.048),
        ("t,gap\n[s],[cm]\n0,10\n", 0.1),
        ("s,yd\nt,gap\n0,10\n", 9.144),
        ("t,gap\n0,10 ft\n", 3.048),
        ("gap\n10 ft\n", 3.048),
        ("t,gap,unit\n0,10,ft\n", 3.048),
        ("t,gap_mm_front\n0,10\n", 0.01),
        ("t,gapft\n0,10\n", 3.048),
        ("t,gap_hectometers\n0,0.1\n", 10),
        ("# t [s]  gap [ft]\n0  10\n", 3.048),
        ("# units: ft\ngap\n10\n", 3.048),
        ("Zeit in s;Abstand in cm\n0,5;10\n", 0.1),
        ("t,gap\nSince the start,To the car ahead\ns,ft\n0,10\n", 3.048),
        ("t,range_rate,distance_travelled,range\n0,1,2,10\n", 10),
        ("t;gap\n0;1.200,5\n", 1200.5),
        ('t,gap\n0,"1,200.5"\n', 1200.5),
    ],
)
def test_a_unit_is_honoured_wherever_it_stands(read, text, gap_m):
    assert read(text).gaps_m == pytest.approx([gap_m])


def test_the_option_is_for_a_column_without_a_unit(read):
    assert read("gap_ft\n10\n", None, "ft").gaps_m == read("delta_s\n10\n", None, "ft").gaps_m == [3.048]
    with pytest.raises(InputError, match="is in m: leave --unit out"):
        read("gap (m)\n10\n", None, "ft")


@pytest.mark.parametrize(
    "row", ["Mean,1.5", "Gesamt:,3", "合计,3", "time,gap", "End of run", "#2,7", ",3", "2,-999", "2,9999"]
)
def test_a_row_that_is_left_out_is_shown(read, row):
    gaps = read(f"time,gap\n0,1\n1,2\n{row}\n")
    assert gaps.gaps_m.tolist() == [1, 2]
    assert "1 row is left out" in gaps.notes[0] and "line 4" in gaps.notes[0]


def test_a_marker_is_one_beside_other_negative_numbers(read):
    assert read("gap\n40\n-9999\n-1\n-99.99\n").gaps_m.tolist() == [40]
    assert read("gap\n40\n-9999\n-1\n-2.5\n").gaps_m.tolist() == [40, -1, -2.5]


@pytest.mark.parametrize("rows", [3, 6000])
@pytest.mark.parametrize("later", ["ok", '"a, b"', '"open too'])
def test_a_quote_that_is_never_closed_ends_with_its_row(read, rows, later):
    text = 't,gap,note\n0,0,"open, ever\n' + "".join(f"{n},{n},all is well here\n" for n in range(1, rows))
    assert read(f"{text}{rows},{rows},{later}\n").gaps_m.tolist() == list(range(rows + 1))


def test_summaries_are_told_from_names(read):
    assert read("time,gap\n0,1\n1,2\nMin,1\nMax,2\nMean,1.5\nStd Dev,0.7\n").gaps_m.tolist() == [1, 2]
    assert read("gap,note\n1,\n2,\n3,Total\n").gaps_m.tolist() == [1, 2]
    assert read("driver,gap\nAnn,1\nMax,2\n").gaps_m.tolist() == [1, 2]


def test_a_table_that_is_piped_in_keeps_its_unit_and_markers():
    feed = GapFeed("-")
    assert [feed.parse(line) for line in (b"10", b"gap (ft)", b"10")] == [[10], None, [3.048]]
    assert str([feed.parse(line) for line in (b"-1", b"nan", b"[null, 0]")]) == "[[nan], [nan], [nan, 0.0]]"


def test_the_columns_that_were_chosen_are_named(read):
    assert read("time,speed,gap\n0,1,2\n").notes[0].endswith("reading gap; not read: time, speed")
    assert read("gap\n2\n").notes == ()


def test_an_empty_line_of_a_lone_column_is_an_empty_cell(read):
    gaps = read("gap\nNaN\n10\n\n30\n\n")
    assert (gaps.rows.tolist(), gaps.skipped) == ([1, 3], 2)


@pytest.mark.parametrize(
    ("content", "column", "message"),
    [
        ("time,a,b\n0,1,2\n", None, "one of a, b$"),
        ("gap_front,gap_rear\n1,2\n", None, "one of gap_front, gap_rear$"),
        ("12,5\n13,5\n", None, "decimal commas"),
        ("a,b\n1,2\n", "c", "no column 'c'.*a, b"),
        ("a,a\n1,2\n", "a", "columns 1 and 2"),
        ("t,gap\n0,1\n\n1,far\n2,3\n", None, "line 4: 'far'"),
        ("t,gap\n0,far\n1,2\n2,3\n", None, "line 2: 'far'"),
        ("gap\n1\n1e999\n", None, "line 3"),
        ("gap\n1\n#DIV/0!\n", None, "line 3"),
        ("t,gap\n0,1\n1,2,5\n2,3\n", None, "line 3: 3 cells"),
        ("t,gap\n0,1,5\n1,2,5\n", "gap", "line 2: 3 cells"),
        ("gap\nfar\n1\n", "gap", "line 2: 'far'"),
        ('t,gap\n0,999\n1,"1,002"\n', None, "line 3.*thousands"),
        ("t,gap\n0,\n", "gap", "is empty"),
        ("gap\nabout 1.5\n2\n3\n", None, "line 2: 'about 1.5'"),
        ("gap\n#REF!\n2\n3\n", None, "line 2: '#REF!'"),
        ("inf\n2\n3\n", None, "line 1: 'inf'"),
        ("time,speed\n0,21\n", None, "one of time, speed$"),
        ("t,gap (blips)\n0,10\n", None, "unknown unit 'blips'"),
        ("t,gap\ns,car lengths\n0,10\n", None, "unknown unit 'car lengths'"),
        ("t,gap\n,blips\n0,10\n", None, "unknown unit 'blips'"),
        ("t,gap (0.1 m)\n0,10\n", None, "unknown unit"),
        ("t,gap (9**9**9**9)\n0,10\n", None, "unknown unit"),
        ("t,gap_s\n0,1.8\n", "gap_s", "is in s"),
        ("t,gap [s],temperature\n0,1.8,20\n", None, r"gap \[s\] is in s"),
        ("t,gap_ft\ns,m\n0,10\n", None, "ft and m"),
        ("t,gap,unit\n0,10,ft\n1,3,m\n", None, "ft and m"),
        ("t,time_gap\n0,1.8\n", None, "cannot tell"),
        ("t,total_distance,ivs,x\n0,900,1,2\n", None, "one of ivs, x$"),
        ('t,note,gap\n0,"two\nlines" ,1\n1,,2\n', None, "line 2: .*quotation mark"),
        ("t,range_bins\n0,10\n", None, "unknown unit 'bins'"),
        ('t,gap,note\n0,1,"\n1,2,"\n2,3,\n', None, "line 2: .*quotation mark"),
        ("t,gap\n0,1\n1,2\ngap,t\n3,2\n", None, "line 4: other names"),
        ("t;gap\n0,1;999\n0,2;1.002\n", None, "line 3.*thousands"),
        ("gap\n(45.5)\n2\n", None, r"line 2: '\(45.5\)'"),
        pytest.param("1," * 70000, None, "65,536 columns", id="wide"),
        ("", None, "no column of numbers"),
        (np.arange(99, dtype="<f4").tobytes(), None, "neither text nor"),
        (b"PK\3\4 cut short", None, "no whole .xlsx"),
    ],
)
def test_refusals_name_the_cause(read, content, column, message):
    with pytest.raises(InputError, match=message):
        read(content, column)


def test_size_limit(read, monkeypatch):
    monkeypatch.setattr(tables, "MAX_BYTES", 10)
    with pytest.raises(InputError, match="over the limit"):
        read("1\n" * 6)


@pytest.mark.parametrize(
    ("name", "column", "index", "unit", "metres"),
    [("platoon.csv", "ivs1", 6, "m", 1), ("shuttle_feet.csv", "delta_s", 3, "ft", 0.3048)],
)
def test_measured_files(shared_data, name, column, index, unit, metres):
    path = shared_data / "gaps" / name
    expected = np.genfromtxt(path, delimiter=",", skip_header=1, usecols=index) * metres
    np.testing.assert_array_equal(read_gaps(path, column, unit).gaps_m, expected[~np.isnan(expected)])
    with pytest.raises(InputError, match=f"(?i){column}"):
        read_gaps(path)


def test_sweep_meets_every_message_equally():
    assert drive("sweep", 256, 1, 256, 0).tolist() == list(range(1, 257))


@pytest.mark.parametrize(("low", "high"), [(1, 256), (150, 256), (2, 10), (5, 5)])
def test_follow_is_seeded_and_stays_in_range(low, high):
    gaps = drive("follow", 3000, low, high, 1)
    assert low <= gaps.min() <= gaps.max() <= high
    np.testing.assert_array_equal(gaps, drive("follow", 3000, low, high, 1))


def test_follow_moves_like_a_car_between_cut_ins():
    change_m = np.diff(drive("follow", 6000, 1, 256, 2))
    cut_in = change_m < -19
    assert 3 <= cut_in.sum() <= 20
    assert 0.4 < np.abs(change_m[~cut_in]).max() < 1.5
