"""What is sent keeps its time and its place, and what cannot be sent does not arrive as something else."""

import numpy as np
import pynmea2
import pytest

from semcom.link.codecs.codec import open_codec
from semcom.link.codecs.scalar import ScalarCodec
from semcom.link.model import LinkConfig
from semcom.link.sources import timing
from semcom.link.sources.positions import PositionFeed
from semcom.link.sources.source import Request
from semcom.link.traces import open_trace
from semcom.recording import open_recording

POSITION = "--model", "position", "--rate", "100k"


def readings(path):
    return np.genfromtxt(path, delimiter=",", names=True)


def write(cli, header, rows):
    (cli.folder / "in.csv").write_text("\n".join([header, *(",".join(map(str, row)) for row in rows), ""]))


def test_a_hole_in_a_position_log_stays(cli):
    write(cli, "time,x,y", [(n / 10, n, 5) for n in (*range(10), *range(30, 40))])
    assert cli.json("link", "simulate", "in.csv", *POSITION, "-o", "out.csv")["received"] == 20
    heard = readings(cli.folder / "out.csv")
    assert heard["taken_s"] == pytest.approx(heard["x"] / 10, abs=0.02)


def test_a_timed_gap_file_is_sent_at_its_own_pace_with_its_holes(cli):
    write(cli, "time,gap", [(n / 20, "" if n == 2 else 20 + n) for n in (*range(6), *range(10, 14))])
    cli("link", "transmit", "in.csv", "--model", "stream", "--rate", "100k", "--to", "air.sigmf-meta")
    cli("link", "receive", "air.sigmf-meta", "-o", "out.csv")
    heard = readings(cli.folder / "out.csv")
    assert len(heard) == 9 and (heard["distance_m"] == 20 + heard["burst"]).all()
    assert (heard["time_s"] // 0.05 == heard["burst"]).all()


def test_an_empty_cell_shifts_no_row_and_is_refused_within_a_burst(cli):
    write(cli, "gap", [(10,), ("NaN",), (30,), (-1,), (50,)])
    cli("link", "simulate", "in.csv", "--snr", 40, "-o", "out.npy")
    np.testing.assert_array_equal(np.load(cli.folder / "out.npy"), [10, np.nan, 30, np.nan, 50])
    assert "--per-burst 1" in cli.error("link", "simulate", "in.csv", "--per-burst", 2)


@pytest.mark.parametrize("seed", range(20))
def test_jitter_and_rounding_open_no_hole_and_close_none(seed):
    rng = np.random.default_rng(seed)
    step_s, kept = rng.choice([1 / 30, 0.1, 1.0]), np.r_[0:200, rng.integers(202, 300) : 600]
    times_s = np.round(1.7e9 + step_s * (kept + rng.uniform(-0.1, 0.1, len(kept))), 3)
    assert timing.places("log", times_s, timing.usual_step_s(times_s)).tolist() == kept.tolist()


def test_a_clock_of_whole_seconds_and_one_that_goes_back_open_no_hole():
    for times_s in (np.arange(3, 60) // 10 * 1.0, np.r_[0:9, 0:9] / 10):
        assert timing.places("log", times_s, timing.usual_step_s(times_s))[-1] == len(times_s) - 1


@pytest.mark.parametrize("seed", range(10))
def test_a_log_of_uneven_times_keeps_them(tmp_path, seed):
    """As from a watch that records a point only when the course changes."""
    times_s = np.r_[0, np.cumsum(np.random.default_rng(seed).integers(1, 9, 200))]
    np.savetxt(tmp_path / "log.csv", np.c_[times_s, times_s / 10, 0 * times_s], "%g", ",", header="time,x,y")
    trace = open_trace(tmp_path / "log.csv", open_codec("position"))
    slots = np.flatnonzero(np.isfinite(trace.items[:, 0]))
    assert slots * trace.interval_s == pytest.approx(times_s, abs=1.5 * trace.interval_s)
    assert trace.interval_s <= 2


def test_a_position_logs_change_of_rate_is_kept_and_a_gap_files_is_named(cli):
    times_s = [0, 1, 2, 3, 4, 5, 5.2, 5.4, 5.6, 5.8, 6, 7, 8]
    write(cli, "time,x,y,gap", [(each, each, 5, 20) for each in times_s])
    cli("link", "simulate", "in.csv", *POSITION, "-o", "out.csv")
    assert readings(cli.folder / "out.csv")["taken_s"] == pytest.approx(times_s, abs=0.01)
    assert "come unevenly" in cli("link", "simulate", "in.csv").stderr


@pytest.mark.parametrize("first", ["", "#REF!", "about 0", "inf"])
def test_one_unreadable_time_closes_no_hole(cli, first):
    write(cli, "time,gap", [(n / 10 or first, 10 + n) for n in (0, 1, 2, 3, 10, 11)])
    gaps_m = open_trace(cli.folder / "in.csv", open_codec()).items
    assert np.flatnonzero(np.isfinite(gaps_m)).tolist() == [0, 1, 2, 3, 10, 11]


def test_two_swapped_rows_shift_no_later_one():
    times_s = np.array([0, 1, 3, 2, 4, 5, 6]) / 10
    assert timing.places("log", times_s, timing.usual_step_s(times_s)).tolist() == list(range(7))


def test_a_log_that_begins_with_no_fix_keeps_its_rows(cli):
    write(cli, "x,y", [("nan", "nan"), (1, 5), (2, 5), (3, 5)])
    cli("link", "simulate", "in.csv", *POSITION, "-o", "out.csv")
    assert readings(cli.folder / "out.csv")["burst"].tolist() == [1, 2, 3]


def test_gga_and_rmc_with_other_digits_are_one_fix(tmp_path):
    lines = []
    for n in range(4):
        clock, latitude, rest = f"12000{n}.00", f"4800.00{n}0", ("N", "01100.0000", "E")
        lines.append(pynmea2.GGA("GP", "GGA", (clock, latitude, *rest, "1", "08", *[""] * 7)))
        lines.append(
            pynmea2.RMC("GP", "RMC", (clock, "A", latitude + "123", *rest, "0", "0", "010126", "", ""))
        )
    (tmp_path / "gps.nmea").write_text("".join(f"{line}\n" for line in lines))
    trace = open_trace(tmp_path / "gps.nmea", open_codec("position"), Request(origin_deg=(48, 11)))
    feed = PositionFeed("-", "m", (48, 11), print)
    assert (len(trace.items), trace.interval_s) == (4, 1)
    assert [len(feed.parse(str(line).encode())) for line in lines] == [1, 0] * 4


@pytest.mark.parametrize("inside", [0, 5])
def test_a_position_outside_the_area_gives_no_reading(cli, inside):
    write(cli, "time,x,y", [(n / 10, 400 if n < 10 else n, 20) for n in range(10 + inside)])
    done = cli("link", "simulate", "in.csv", *POSITION, "--track", "-o", "out")
    rows = (cli.folder / "out/readings.csv").read_text().splitlines()[1:]
    assert "10 positions were not sent" in done.stderr and len(rows) == inside


def test_a_value_outside_its_range_is_not_sent_and_a_gap_is():
    speed = object.__new__(ScalarCodec)
    speed.config = LinkConfig(open_codec().budget, min_distance_m=-30, max_distance_m=30, unit="m/s")
    assert speed.sendable(np.array([-31, -30.01, 30, 50])).tolist() == [False, True, True, False]
    assert open_codec().sendable(np.array([0, 900.0])).all()


@pytest.mark.parametrize(
    ("options", "sent"),
    [((), None), (("--interval", 0.03), 7), (("--model", "stream", "--interval", 0.05), 4)],
)
def test_a_recording_holds_the_duration_and_is_replaced_only_with_force(cli, options, sent):
    command = (
        "link",
        "transmit",
        "drive:test",
        *options,
        "--to",
        "x.sigmf-meta",
        "--duration",
        0.2,
        "--seed",
        1,
    )
    summary = cli.json(*command)
    assert open_recording(cli.folder / "x.sigmf-meta").samples == 200_000
    assert summary["sent"] == (sent or summary["sent"]) > 0 and summary["sender"] == 1
    assert cli.json("link", "receive", "x.sigmf-meta", "--max-lost", 0)["received"] == summary["sent"]
    assert "--force" in cli.error(*command)
    (cli.folder / "x.sigmf-meta").unlink()
    assert "--force" in cli.error(*command)


def test_a_seed_does_not_choose_a_live_senders_id(cli, monkeypatch):
    from gnuradio import blocks

    from semcom.flowgraphs.link.endpoints import Endpoint

    monkeypatch.setattr(Endpoint, "is_file", False)
    monkeypatch.setattr(Endpoint, "open_target", lambda *_: blocks.null_sink(8))
    command = "link", "transmit", "drive:test", "--total", 1, "--to", "air", "--seed", 5
    assert len({cli.json(*command)["sender"] for _ in range(3)}) > 1
    assert cli.json(*command, "--sender", 5)["sender"] == 5


def test_a_nan_in_an_array_shifts_no_row_and_is_not_lost_against_the_truth(cli):
    np.save(cli.folder / "in.npy", sent := [10, np.nan, 30, 40])
    cli("link", "transmit", "in.npy", "--to", "air.sigmf-meta")
    score = cli.json(
        "link", "receive", "air.sigmf-meta", "--truth", "in.npy", "--max-lost", 0, "-o", "out.npy"
    )
    np.testing.assert_array_equal(np.load(cli.folder / "out.npy"), sent)
    assert (score["sent"], score["bler"]) == (3, 0)


def test_a_simulation_keeps_a_logs_own_pace(cli):
    write(cli, "time,x,y", [(n / 2, n, 5) for n in (0, 1, 2, 5, 6)])
    cli("link", "simulate", "in.csv", *POSITION, "-o", "out.csv")
    assert readings(cli.folder / "out.csv")["taken_s"] == pytest.approx([0, 0.5, 1, 2.5, 3], abs=0.01)


@pytest.mark.parametrize("model", ["robust", "stream"])
def test_holes_at_the_ends_of_the_truth_leave_a_run_whole(cli, model):
    np.save(cli.folder / "in.npy", [np.nan, np.nan, 10, 11, 12, np.nan, 14, np.nan, np.nan])
    np.save(cli.folder / "more.npy", [np.nan, np.nan, 10, 11, 12, np.nan, 14, np.nan, np.nan, 17, 18, 19])
    cli("link", "transmit", "in.npy", "--model", model, "--rate", "100k", "--to", "air.sigmf-meta")
    receive = "link", "receive", "air.sigmf-meta", "--max-lost", 9, "--truth"
    assert cli.json(*receive, "in.npy")["whole"]
    assert not cli.json(*receive, "more.npy", status=1)["whole"]
