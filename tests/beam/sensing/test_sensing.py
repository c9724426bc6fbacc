"""Cameras, positions and the joiner, without GNU Radio."""

import os
import time
from contextlib import closing, suppress
from functools import reduce

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from semcom.beam.model import BeamConfig
from semcom.beam.sensing.joiner import Joiner
from semcom.beam.sensing.moments import Inputs, OwnFeeds
from semcom.beam.sensing.observations import MaskMessage, Tick
from semcom.beam.sensing.positions import open_positions
from semcom.datasets import Camera
from semcom.errors import InputError
from semcom.io import cameras
from semcom.positions import fixes
from semcom.positions.receivers import parse_report
from semcom.vision import Masks

ORIGIN = (48.0, 11.0)
NORTH_M, EAST_M = 18.532, 12.438  # of 0.01 minutes of arc there, by WGS 84's radii of curvature
CONFIG = BeamConfig("track", 8, ("position", "masks"), (Camera("near"), Camera("far")), ("vehicle",), (8, 4))


def sentence(body):
    return f"${body}*{reduce(int.__xor__, body.encode()):02X}\r\n"


def gga(clock="120000.00", north="4800.0100", quality=1):
    return sentence(f"GNGGA,{clock},{north},N,01100.0100,E,{quality},08,0.9,545.4,M,46.9,M,,")


def grey(level):
    return np.full((16, 32, 3), level, np.uint8)


def write_video(path, levels, rate_hz):
    av = pytest.importorskip("av")
    with av.open(str(path), "w") as video:
        stream = video.add_stream("mpeg4", rate_hz, width=32, height=16)
        for level in levels:
            video.mux(stream.encode(av.VideoFrame.from_ndarray(grey(level), "rgb24")))
        video.mux(stream.encode())


def played(**inputs):
    with closing(OwnFeeds(Inputs(**{"cameras": {}, **inputs}), print)) as site:
        return [get() for _, get in site.moments()]


def test_a_folder_plays_in_numerical_order_beside_its_positions(tmp_path):
    for n in range(11):
        Image.fromarray(grey(n)).save(tmp_path / f"{n}.png")
    (tmp_path / "p.csv").write_text("Time;User;X;Y\n7,0;a;1;2\n7,5;a;3;4\n7,5;5;6;7\n")
    moments = played(cameras={"near": tmp_path}, positions=tmp_path / "p.csv", rate_hz=10)
    assert [frames[0].image[0, 0, 0] for _, frames in moments] == list(range(11))
    assert [tick.users for tick, _ in moments] == [["a"]] * 5 + [["a", 5]] * 6
    assert [tick.position_m[0, 0] for tick, _ in moments[4:6]] == [1, 3]
    assert moments[3][0].frames == {"near": pytest.approx(0.3)}


def test_a_video_is_sampled_by_its_own_times(tmp_path):
    write_video(tmp_path / "v.mp4", range(20, 200, 20), 30)
    frames = [each[0] for _, each in played(cameras={"near": tmp_path / "v.mp4"}, rate_hz=10)]
    assert [each.time_s for each in frames] == pytest.approx([0, 0.1, 0.2, 8 / 30])
    assert [each.image.mean() for each in frames] == pytest.approx([20, 80, 140, 180], abs=4)
    (tmp_path / "x.mp4").write_text("no video")
    with pytest.raises(InputError, match=r"cannot read .*x\.mp4"):
        cameras.open_camera(tmp_path / "x.mp4", 10)


def test_a_live_camera_gives_its_newest_frame_once_and_is_tried_again(tmp_path, monkeypatch):
    write_video(tmp_path / "v.mp4", [20, 100, 180], 30)
    monkeypatch.setattr(cameras, "RETRY_S", 0.3)
    with closing(cameras.open_camera((tmp_path / "v.mp4").as_uri(), 10)) as camera:
        shots, until_s = [], time.time() + 30
        while sum(image.mean() > 170 for _, image in shots) < 2 and time.time() < until_s:
            shots += filter(None, [camera.at(time.time())])
            time.sleep(0.05)
    times_s = [taken_s for taken_s, image in shots if image.mean() > 170]
    assert camera.live and 0.3 <= times_s[1] - times_s[0] < 30 and abs(times_s[1] - time.time()) < 30


def test_cameras_take_the_models_names():
    assert cameras.named(["rtsp://a/b?c=d", "near=x"], ["near", "far"]) == {
        "far": "rtsp://a/b?c=d",
        "near": "x",
    }
    for sources in (["a", "b", "c"], ["side=a"], ["near=a", "near=b"]):
        with pytest.raises(InputError, match="near, far"):
            cameras.named(sources, ["near", "far"])


def test_an_nmea_log_runs_through_midnight_and_names_a_damaged_line(tmp_path):
    lines = [gga("235959.50"), gga(quality=0), gga().replace("545", "546"), sentence("GPGSV,1,1,00")]
    lines.append(sentence("GPRMC,000000.50,A,4800.0200,N,01100.0000,E,0.0,0.0,010126,,"))
    (tmp_path / "gps.log").write_text("".join(lines))
    said = []
    gps = open_positions(tmp_path / "gps.log", ORIGIN, warn=said.append)
    assert gps.at(0.9)[0][:2] == pytest.approx((EAST_M, NORTH_M), abs=0.01)
    assert gps.at(1.0)[0][:2] == pytest.approx((0, 2 * NORTH_M), abs=0.01)
    assert gps.at(3.0) == {} and gps.ended(3.0) and "line 3" in said[0]
    with pytest.raises(InputError, match="--origin"):
        open_positions(tmp_path / "gps.log")


def test_a_receiver_may_split_a_sentence(tmp_path):
    os.mkfifo(tmp_path / "gps")
    with closing(open_positions(tmp_path / "gps", ORIGIN)) as gps, (tmp_path / "gps").open("w") as port:
        for part, users in ((gga()[:30], []), (gga()[30:], [0])):
            print(part, end="", file=port, flush=True)
            assert list(gps.at(100.0)) == users
        assert gps.live and gps.at(102.0) == {}


def test_a_tables_sequences_follow_one_another(tmp_path):
    rows = ["sequence,time,lat,lon", "a,5,48,11", "b,5,48.0001667,11", "b,5.1,,"]
    (tmp_path / "p.csv").write_text("\n".join(rows))
    north = [
        tick.position_m[:, 1].round(1).tolist()
        for tick, _ in played(positions=tmp_path / "p.csv", origin_deg=ORIGIN, rate_hz=1)
    ]
    assert north == [[0], [0], [], [18.5]]


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3), st.lists, max_leaves=6
)
KEYS = (
    "time_s",
    "user",
    "x",
    "y",
    "z",
    "lat",
    "lon",
    "users",
    "position_m",
    "cameras",
    "frame_time_s",
    "box",
    "camera",
    "masks",
)


@given(st.dictionaries(st.sampled_from(KEYS), VALUES), st.integers(0, 60), st.text(max_size=3))
def test_parsers_raise_nothing_but_input_errors(items, place, text):
    sound = {
        "time_s": 1,
        "lat": 48,
        "lon": 11,
        "users": [1],
        "position_m": [1, 2],
        "camera": "a",
        "masks": [1],
    }
    for parse in (
        lambda: fixes.parse_message(sound | items, ORIGIN),
        lambda: parse_report(("$" + gga()[1:place] + text + gga()[place + 1 :]).partition("*")[0], ORIGIN),
        lambda: Tick.parse(sound | items),
        lambda: MaskMessage.parse(sound | items),
    ):
        with suppress(InputError):
            assert parse() != ()


def tick(n, *announced):
    return Tick(n / 20, [0], np.zeros((1, 3)), dict.fromkeys(announced, n / 20))


def sent(camera, n, classes=("road", "vehicle")):
    """The vehicle mask has n + 1 pixels."""
    planes = np.stack([np.ones(32, bool), np.arange(32) <= n]).reshape(2, 4, 8)
    return MaskMessage(camera, n / 20, Masks(classes, planes).pack())


def seen(instants):
    return [
        (round(each.time_s * 20), *(m if m is None else m.sum() - 1 for m in each.masks)) for each in instants
    ]


@given(st.permutations(["tick", "near", "far"] * 5))
def test_however_messages_interleave_each_tick_gets_its_own_masks(order):
    joiner, instants, counts = Joiner(CONFIG, live=False), [], dict.fromkeys(order, 0)
    for kind in order:
        n, counts[kind] = counts[kind], counts[kind] + 1
        joiner.put_tick(tick(n, "near", "far")) if kind == "tick" else joiner.put_masks(sent(kind, n))
        instants += joiner.take()
    assert seen(instants) == [(n, n, n) for n in range(5)]


def test_a_live_joiner_drops_stale_ticks_and_does_not_wait_for_a_silent_camera():
    joiner, instants = Joiner(CONFIG), []
    for n in range(12):
        joiner.put_tick(tick(n, "near", "far"))
        joiner.put_masks(sent("near", n))
        if n == 0 or n >= 10:
            joiner.put_masks(sent("far", n))
        instants += joiner.take()
    found = seen(instants)
    assert found[0] == (0, 0, 0) and found[-4:] == [(8, 8, None), (9, 9, None), (10, 10, 10), (11, 11, 11)]
    assert joiner.counts["stale"] == 12 - len(found) >= 5


def test_a_remote_camera_is_joined_by_time_and_wrong_masks_are_counted():
    joiner = Joiner(CONFIG)
    for message in (
        sent("near", 1),
        sent("near", 2),
        sent("near", 4),
        sent("side", 2),
        sent("far", 2, ("a", "b")),
    ):
        joiner.put_masks(message)
    joiner.put_tick(tick(3))
    assert seen(joiner.take()) == [(3, 2, None)] and joiner.counts["refused"] == 2


def test_masks_left_from_before_a_restart_do_not_hold_up_new_ones():
    joiner = Joiner(CONFIG)
    for n in (30, 0):
        joiner.put_masks(sent("near", n))
    joiner.put_tick(tick(0, "near"))
    assert seen(joiner.take()) == [(0, 0, None)]


def test_no_camera_goes_silent_when_a_clip_starts_again_before_its_last_masks_came():
    joiner, instants = Joiner(CONFIG), []
    for n in (99, 0):
        joiner.put_tick(tick(n, "near", "far"))
        instants += joiner.take()
    for n in (99, 0):
        for camera in ("near", "far"):
            joiner.put_masks(sent(camera, n))
            instants += joiner.take()
    assert seen(instants) == [(0, 0, 0)]
