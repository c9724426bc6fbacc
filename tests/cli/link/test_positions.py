"""Positions through the link's commands."""

import json
import random

import numpy as np
import pynmea2
import pytest
from PIL import Image

from semcom.link.sources.positions import PositionFeed

MODEL = "--model", "position", "--rate", "100k"
NORTH_M = 18.53  # in a hundredth of a minute of latitude, at 48° north


def sentences(step):
    place = f"48{step / 100:07.4f}", "N", "01100.0000", "E"
    clock = f"1200{step:02d}.00"
    yield pynmea2.GGA("GP", "GGA", (clock, *place, "1", "08", "0.9", "500", "M", "47", "M", "", ""))
    yield pynmea2.RMC("GP", "RMC", (clock, "A", *place, "0", "0", "010126", "", ""))


NMEA = "".join(f"{each}\n" for step in range(1, 6) for each in sentences(step))
DEGREES = "lat,lon\n" + "".join(f"{48 + step / 6000},11\n" for step in range(1, 6))


def places(path):
    table = np.genfromtxt(path, delimiter=",", names=True)
    return np.column_stack([table["x"], table["y"]])


@pytest.mark.slow
@pytest.mark.parametrize("text", [NMEA, DEGREES], ids=["nmea", "table"])
def test_degrees_are_measured_from_the_origin_or_else_the_first_fix(cli, text):
    (cli.folder / "gps.txt").write_text(text)
    north = np.arange(5)[:, None] * [0, NORTH_M]
    done = cli("link", "simulate", "gps.txt", *MODEL, "--interval", 1, "--origin", "48,11", "--out", "a")
    assert not done.stderr and "100.00% of the readings sent" in done.stdout
    assert places(cli.folder / "a/readings.csv") == pytest.approx(north + north[1], abs=0.3)
    assert "--origin LAT,LON" in cli("link", "simulate", "gps.txt", *MODEL, "--out", "b").stderr
    assert places(cli.folder / "b/readings.csv") == pytest.approx(north, abs=0.3)


def test_a_truth_in_degrees_warns_that_it_has_no_origin(cli):
    (cli.folder / "gps.txt").write_text(DEGREES)
    cli(
        "link", "transmit", "gps.txt", *MODEL, "--origin", "48,11", "--interval", 0.01, "--to", "a.sigmf-meta"
    )
    assert "--origin LAT,LON" in cli("link", "receive", "a.sigmf-meta", "--truth", "gps.txt").stderr


def test_each_user_of_a_table_is_a_sender_from_its_first_time(cli):
    rows = [f"{n / 10},{user},{n},{user}\n" for user, start in ((7, 0), (30, 10)) for n in range(start, 20)]
    (cli.folder / "fleet.csv").write_text("time,user,x,y\n" + "".join(rows))
    summary = cli.json("link", "simulate", "fleet.csv", *MODEL, "--track", "--out", "out")
    assert {each["sender"]: each["sent"] for each in summary["senders"]} == {7: 20, 30: 10}
    heard = np.genfromtxt(cli.folder / "out/readings.csv", delimiter=",", names=True)
    assert len(heard) > 27 and heard["y"] == pytest.approx(heard["sender"], abs=0.3)
    assert heard["x"] == pytest.approx(10 * heard["taken_s"], abs=0.3)
    assert Image.open(cli.folder / "out/drive.png").width > 500
    assert "one of 7, 30" in cli.error("link", "transmit", "fleet.csv", *MODEL, "--to", "a.sigmf-meta")
    sent = cli.json("link", "transmit", "fleet.csv", *MODEL, "--sender", 30, "--to", "a.sigmf-meta")
    assert sent["sent"] == 10


@pytest.mark.parametrize("source", ["drive:test", "drive:follow", "drive:sweep", "route.npy"])
def test_a_receiver_scores_itself_on_what_the_transmitter_was_given(cli, source):
    np.save(cli.folder / "route.npy", np.arange(80).reshape(-1, 2))
    cli("link", "transmit", source, *MODEL, "--total", 30, "--to", "air.sigmf-meta")
    summary = cli.json("link", "receive", "air.sigmf-meta", "--truth", source, "--total", 30)
    assert (summary["sent"], summary["within_2_m"]) == (30, 1) and summary["median_error_m"] < 0.02


@pytest.mark.slow
def test_standard_input_takes_every_spelling(cli):
    lines = ["x,y", "1,2", "3 4", "[5, 6]", '{"x": 7, "y": 8}', *map(str, sentences(1)), "nan,1"]
    options = "--origin", "48,11", "--to", "air.sigmf-meta"
    sent = cli.json("link", "transmit", "-", *MODEL, *options, input="\n".join(lines))
    assert (sent["sent"], sent["skipped"]) == (5, 2)
    cli("link", "receive", "air.sigmf-meta", "-o", "heard.csv")
    expected = np.array([[1, 2], [3, 4], [5, 6], [7, 8], [0, NORTH_M]])
    assert places(cli.folder / "heard.csv") == pytest.approx(expected, abs=0.05)


def test_a_feed_gives_a_finite_position_or_none_for_any_line():
    rng, feed = random.Random(0), PositionFeed("-", "m", (48, 11), print)
    seeds = ["1.5,2", "[1e9, 2]", json.dumps({"lat": 48, "lon": 11, "user": 0}), *map(str, sentences(1))]
    for _ in range(2000):
        line = bytearray(rng.choice(seeds).encode())
        line[rng.randrange(len(line))] = rng.choice(b'0e9,.[]{}"$ -\x07\xff')
        assert np.isfinite(np.reshape(feed.parse(bytes(line)) or [], (-1, 2))).all()


def test_what_holds_no_positions_is_refused(cli):
    (cli.folder / "gaps.csv").write_text("gap\n1\n2\n")
    np.save(cli.folder / "wide.npy", np.ones((3, 5)))
    assert "x,y or lat,lon" in cli.error("link", "simulate", "gaps.csv", *MODEL)
    assert "(3, 5)" in cli.error("link", "simulate", "wide.npy", *MODEL)
    assert "--model position" in cli.error("link", "simulate", "gaps.csv", "--origin", "48,11")
