"""The one reader of video files and live cameras, through PyAV. See docs/codecs.md."""

from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from semcom.errors import InputError, redacted, require
from semcom.io.pictures import MAX_PIXELS, on_background

SUFFIXES = {".mp4", ".m4v", ".mov", ".mkv", ".avi", ".webm", ".mpg", ".mpeg", ".ts", ".mts", ".wmv", ".flv"}
SUFFIXES |= {".h264", ".h265", ".264", ".hevc", ".mjpeg", ".mjpg", ".ogv", ".m2ts", ".3gp", ".mxf", ".y4m"}
TIMEOUT_S = 5.0
SHORT_S = 0.5  # by which the frames may end before the length that a file states


class Turn(NamedTuple):
    """What a display matrix asks for, in this order."""

    transpose: bool = False
    mirror: bool = False
    upside_down: bool = False


class VideoFrame(NamedTuple):
    """It costs little until its pixels are asked for."""

    time_s: float | None  #: from the first frame, and never falling; None in a format without times
    decoded: Any  #: PyAV's
    turn: Turn
    pixel_aspect: Fraction  #: a stored pixel's width over its height

    def rgb(self) -> NDArray[np.uint8]:
        """(height, width, 3) as a player shows it: upright, and with square pixels."""
        frame = self.decoded
        size = {"width": max(1, round(frame.width * self.pixel_aspect)), "height": frame.height}
        if any(each.is_alpha for each in frame.format.components):
            pixels = np.asarray(on_background(Image.fromarray(frame.to_ndarray(format="rgba", **size))))
        else:
            pixels = frame.to_ndarray(format="rgb24", **size)
        if self.turn.transpose:
            pixels = pixels.transpose(1, 0, 2)
        if self.turn.mirror:
            pixels = pixels[:, ::-1]
        if self.turn.upside_down:
            pixels = pixels[::-1]
        return np.ascontiguousarray(pixels)


def frames(source: str, warn: Callable[[str], None]) -> Generator[VideoFrame, None, None]:
    """Of a file, /dev/videoN or a URL. `warn` is told what is left out, and of a clock that goes back."""
    name = shown(source)
    with _opened(source) as (video, streams):
        stream, clock, turn = streams[0], _Clock(), Turn()
        if len(streams) > 1:
            warn(f"{name} holds {len(streams)} video tracks: all but the first are left out")
        aspect = stream.sample_aspect_ratio or Fraction(1)
        packets = decoded = damaged = 0
        interlaced = False  # a frame may then take two packets
        for packet in video.demux(stream):
            packets += _holds_frame(packet)
            for frame in packet.decode():
                require(
                    frame.width * frame.height * max(aspect, 1) <= MAX_PIXELS,
                    f"{name} is over the limit of {MAX_PIXELS // 10**6} megapixels: scale it down",
                )
                if frame.key_frame or not decoded:
                    turn = _turn(frame, name) or turn
                stamp = frame.dts if video.format.name == "avi" else frame.pts  # AVI stores no other
                time_s = clock.advance(None if stamp is None else float(stamp * stream.time_base))
                if clock.went_back and clock.restarts == 1:
                    warn(f"the clock of {name} goes back at {time_s:.2f} s: its frames play on, in order")
                decoded, damaged = decoded + 1, damaged + frame.is_corrupt
                interlaced = interlaced or frame.interlaced_frame
                yield VideoFrame(time_s, frame, turn, aspect)
        if decoded < packets and not interlaced:
            warn(f"{packets - decoded:,} of the {packets:,} frames of {name} cannot be decoded: left out")
        if damaged:
            warn(f"{damaged:,} of the frames of {name} are damaged: check it in a player")
        stated_s = _stated_length_s(video, stream)
        if clock.time_s is not None and clock.time_s + 2 * clock.step_s + SHORT_S < stated_s:
            warn(f"the frames of {name} end after {clock.time_s:.1f} of its {stated_s:.1f} s: it may be cut")


def frame_count(path: str) -> int:
    """Counts packets, since few formats state it and decoding is slow."""
    with _opened(path) as (video, streams):
        return sum(map(_holds_frame, video.demux(streams[0])))


def shown(source: str) -> str:
    """A source as a message may name it."""
    return redacted("%20".join(source.split())) if "://" in source else source


class _Clock:
    """Where the stamps go back, as between joined clips, time goes on by the last step."""

    def __init__(self) -> None:
        self.time_s: float | None = None
        self.step_s, self.restarts, self.went_back = 0.0, 0, False
        self._zero_s = 0.0

    def advance(self, stamp_s: float | None) -> float | None:
        self.went_back = False
        if self.time_s is None:
            if stamp_s is not None:
                self.time_s, self._zero_s = 0.0, stamp_s
        elif stamp_s is None:
            self.time_s += self.step_s
        elif stamp_s - self._zero_s < self.time_s - 1e-6:
            self.time_s += self.step_s
            self._zero_s = stamp_s - self.time_s
            self.went_back, self.restarts = True, self.restarts + 1
        else:
            self.step_s = max(0.0, stamp_s - self._zero_s - self.time_s)
            self.time_s += self.step_s
        return self.time_s


def _turn(frame: Any, name: str) -> Turn | None:
    """FFmpeg's display matrix takes the pixel (p, q) to (a p + c q, b p + d q)."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return None
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    if b == c == 0:
        return Turn(False, a < 0, d < 0)
    require(a == d == 0, f"{name} is tagged as turned by {frame.rotation}°, no right angle: encode it again")
    return Turn(True, c < 0, b < 0)


def _holds_frame(packet: Any) -> bool:
    return bool(packet.size and not packet.is_discard)


def _stated_length_s(video: Any, stream: Any) -> float:
    if stream.duration:
        return float(stream.duration * stream.time_base)
    if video.duration and len(video.streams) == 1:  # the length of any other may be its sound's
        return float(video.duration / 1e6 - (stream.start_time or 0) * stream.time_base)
    return 0.0


@contextmanager
def _opened(source: str) -> Iterator[tuple[Any, list[Any]]]:
    """The container, and its video streams without any cover picture."""
    try:
        import av
    except ImportError as error:
        raise InputError("video files and cameras need PyAV: install gr-semcom's video extra") from error
    kind = "v4l2" if source.startswith("/dev/video") else None
    try:
        with av.open(source, format=kind, timeout=TIMEOUT_S, metadata_errors="replace") as video:
            cover = av.stream.Disposition.attached_pic
            streams = [each for each in video.streams.video if not each.disposition & cover]
            require(streams, f"{shown(source)} holds no video: give a video file or a camera")
            yield video, streams
        return
    except av.FFmpegError as error:
        cause = error.strerror
    # Raised out here, since PyAV's error holds the address with its password.
    raise InputError(f"cannot read {shown(source)} as video ({cause}): check it in a player")
