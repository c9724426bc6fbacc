"""A video is read as a player shows it, and a camera's password is shown nowhere."""

import socket
import struct
import traceback
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from semcom.errors import InputError, redacted
from semcom.io import video
from semcom.io.cameras import open_camera

av = pytest.importorskip("av")

SCENE = np.zeros((32, 48, 3), np.uint8)
SCENE[:8, :24] = 240


def write(path, images, codec="mpeg4", aspect=1, **options):
    with av.open(str(path), "w") as file:
        height, width, _ = images[0].shape
        stream = file.add_stream(codec, 10, options, width=width, height=height)
        stream.codec_context.sample_aspect_ratio = Fraction(aspect)
        for image in images:
            file.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(image), "rgb24")))
        file.mux(stream.encode())
    return path


def read(path):
    said = []
    return list(video.frames(str(path), said.append)), said


@pytest.mark.parametrize(
    ("matrix", "stored"),
    [
        ((0, 1, -1, 0), np.rot90(SCENE)),  # as a phone that is held upright writes it
        ((-1, 0, 0, -1), np.rot90(SCENE, 2)),
        ((0, -1, 1, 0), np.rot90(SCENE, 3)),
        ((-1, 0, 0, 1), SCENE[:, ::-1]),
    ],
)
def test_a_video_tagged_as_turned_is_upright(tmp_path, matrix, stored):
    path = write(tmp_path / "v.mp4", [stored] * 3)
    data = bytearray(path.read_bytes())
    a, b, c, d = (each << 16 for each in matrix)
    struct.pack_into(">5i", data, data.index(b"tkhd") + 44, a, b, 0, c, d)
    path.write_bytes(data)
    frames, said = read(path)
    assert not said
    for image in (frames[-1].rgb(), open_camera(path, 10).at(0)[1]):
        assert np.array_equal(image > 120, SCENE > 120)


def test_pixels_are_made_square(tmp_path):
    (frame,), _ = read(write(tmp_path / "v.mp4", [SCENE[:, ::2][:, :24]], aspect=2))
    assert np.array_equal(frame.rgb() > 120, SCENE > 120)


def test_joined_clips_play_one_after_the_other(tmp_path):
    clip = write(tmp_path / "v.ts", [SCENE] * 10, "mpeg2video").read_bytes()
    (tmp_path / "both.ts").write_bytes(clip * 2)
    said = []
    camera = open_camera(tmp_path / "both.ts", 10, said.append)
    assert [camera.at(n / 10)[0] for n in range(20)] == pytest.approx(np.arange(20) / 10)
    assert len(said) == 1 and "goes back at 1.00 s" in said[0]


@pytest.mark.parametrize("name", ["v.avi", "v.mp4", "v.mkv", "v.ts"])
def test_frames_stored_out_of_order_keep_their_times(tmp_path, name):
    frames, said = read(write(tmp_path / name, [SCENE] * 20, "libx264", bf="2", b_strategy="0"))
    assert [each.time_s for each in frames] == pytest.approx(np.arange(20) / 10) and not said


def test_a_file_that_is_cut_short_says_so(tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (40, 32, 48, 3), np.uint8)
    data = write(tmp_path / "v.mkv", noise).read_bytes()
    (tmp_path / "v.mkv").write_bytes(data[: len(data) // 2])
    assert "of its 4.0 s" in read(tmp_path / "v.mkv")[1][-1]


@pytest.fixture
def closed():
    """A port of loopback that is ours, and refuses connections."""
    with socket.socket() as taken:
        taken.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{taken.getsockname()[1]}"


@pytest.mark.parametrize(
    "url",
    ["rtsp://admin:hunter2@{}/live", "http://{}/v?user=a&pwd=x hunter2", "rtsp://{}/user=a_password=hunter2"],
)
def test_no_traceback_holds_a_password(closed, url):
    with pytest.raises(InputError, match=closed) as caught:
        open_camera(url.format(closed), 10)
    assert "hunter2" not in "".join(traceback.format_exception(caught.value))
    assert caught.value.__context__ is None


@pytest.mark.parametrize(
    "command",
    [
        "beam run --positions p.csv --camera near={} -o out.jsonl",
        "beam run --positions {} --model geometric --elements 8 -o out.jsonl",
        "beam run {} -o out.jsonl",
        "beam run --fps {}",
        "segment run {}",
    ],
)
def test_no_command_prints_a_password(cli, closed, command):
    (cli.folder / "p.csv").write_text("x,y\n1,5\n2,5\n")
    done = cli(*command.format(f"rtsp://admin:hunter2@{closed}/live?key=hunter2").split(), status=2)
    assert "hunter2" not in done.stdout + done.stderr and closed in done.stderr


@given(
    st.text("ab1:/?#@=&%!$ ", max_size=6),
    st.sampled_from(["rtsp://me:p{}@cam/1", "HTTP:/me:p{}@cam:80", "near=rtsps://me:p{}@[::1]/a?b=c"]),
)
def test_any_password_is_hidden(start, url):
    assert "Z" not in redacted(
        f"cannot read {url.format(start.replace('@', '@@').replace('@ ', '') + 'Z')}: no"
    )


def test_addresses_without_a_login_stay_as_they_are():
    text = "give tcp://HOST:PORT, rtsp://... or tcp://127.0.0.1:5555, not sim:/runs/lr=1 or me@host: no"
    assert redacted(text) == text
    assert redacted("no admin:hunter2@10.0.0.2/live") == "no ***@10.0.0.2/live"
    assert redacted("no 10.0.0.2/video.cgi?u=me&pwd=hunter2: x") == "no 10.0.0.2/video.cgi?u=me&pwd=***: x"
