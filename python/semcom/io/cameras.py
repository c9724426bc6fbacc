"""Frames from an image folder, a video file or a live camera."""

import re
import threading
import time
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from semcom.errors import InputError, require
from semcom.io import pictures, video
from semcom.io.pictures import Warn
from semcom.io.video import VideoFrame

Image = NDArray[np.uint8]
Shot = tuple[float, Image]  # when it was taken, and its RGB pixels

EARLY_S = 1e-3  # by which a recorded item may lie after the time asked for, since times are rounded
RETRY_S = 1.0


class CameraFeed(Protocol):
    live: bool  # whether its times are Unix times, or else seconds from its start
    passed_over: int  # frames so far that gave way to newer ones

    def at(self, time_s: float) -> Shot | None:
        """The newest frame by that time, unless it has been given before. Times must not fall."""

    def ended(self, time_s: float) -> bool: ...

    def close(self) -> None: ...


def is_live(source: str | Path) -> bool:
    return "://" in str(source) or str(source).startswith("/dev/video")


def named(sources: Sequence[str], names: Sequence[str]) -> dict[str, str]:
    """Sources written as NAME=SOURCE keep their name, and the others take the `names` left, in order."""
    split = [re.fullmatch(r"(?:([\w -]+)=)?(.*)", source, re.DOTALL) for source in sources]
    pairs = [(each[1], each[2]) for each in split if each]
    left = iter([name for name in names if name not in dict(pairs)])
    found = {name or next(left, ""): source for name, source in pairs}
    require(
        len(found) == len(pairs) and found.keys() <= set(names),
        f"the model's cameras are {', '.join(names)}: give each once, as NAME=SOURCE",
    )
    return found


def open_camera(source: str | Path, rate_hz: float, warn: Warn = warnings.warn) -> CameraFeed:
    """`rate_hz` dates pictures, which have no times of their own. `warn` is told what is left out."""
    if is_live(source):
        return LiveCamera(str(source), warn)
    path = Path(source).expanduser()
    require(
        path.exists(), f"there is no {path}: give an image folder, a video file, /dev/videoN or rtsp://..."
    )
    if path.is_dir():
        return ImageFolder(pictures.picture_files(path, warn), rate_hz)
    if path.suffix.lower() in pictures.SUFFIXES - {".gif", ".apng"}:  # those two have times
        return ImageFolder([path], rate_hz)
    return Video(path, warn)


class ImageFolder:
    """In order of name, with numbers counted as numbers: 2.jpg comes before 10.jpg."""

    live = False

    def __init__(self, files: Sequence[Path], rate_hz: float) -> None:
        self._pages = pictures.pages(sorted(files, key=lambda path: pictures.natural(str(path).casefold())))
        self._rate_hz = rate_hz
        self._given = -1  # the last picture's index
        self.passed_over = 0

    def at(self, time_s: float) -> Shot | None:
        index = self._index(time_s)
        if index <= self._given:
            return None
        self.passed_over += max(min(index, len(self._pages)) - self._given - 1, 0)
        self._given = index
        if index >= len(self._pages):
            return None
        return index / self._rate_hz, self._pages[index].rgb()

    def ended(self, time_s: float) -> bool:
        return self._index(time_s) >= len(self._pages)

    def close(self) -> None:
        """It holds nothing open."""

    def _index(self, time_s: float) -> int:
        return int((time_s + EARLY_S) * self._rate_hz)


class Video:
    live = False

    def __init__(self, path: Path, warn: Warn) -> None:
        self._frames = video.frames(str(path.resolve()), warn)
        self._next = next(self._frames, None)
        self.passed_over = 0
        if self._next is None or self._next.time_s is None:
            self.close()
            raise InputError(f"{path} holds no frames with times: convert it to MP4")

    def at(self, time_s: float) -> Shot | None:
        newest = None
        while self._next is not None and (self._next.time_s or 0.0) <= time_s + EARLY_S:
            self.passed_over += newest is not None
            newest = self._next
            self._next = next(self._frames, None)
        return None if newest is None else (newest.time_s or 0.0, newest.rgb())

    def ended(self, time_s: float) -> bool:
        return self._next is None

    def close(self) -> None:
        self._frames.close()


class LiveCamera:
    """Keeps the newest frame alone. When the camera fails it gives none, and tries it again every second."""

    live = True

    def __init__(self, source: str, warn: Warn) -> None:
        self._source, self._warn = source, warn
        self._closing = threading.Event()
        frames = self._connect()
        require(next(frames, None), f"{video.shown(source)} sends no frames: check the camera")
        self._newest: list[tuple[float, VideoFrame]] = []
        self.passed_over = 0
        threading.Thread(target=self._read, args=(frames,), daemon=True).start()

    def at(self, time_s: float) -> Shot | None:
        if not self._newest:
            return None
        taken_s, frame = self._newest.pop()
        return taken_s, frame.rgb()

    def ended(self, time_s: float) -> bool:
        return False

    def close(self) -> None:
        self._closing.set()

    def _connect(self) -> Iterator[VideoFrame]:
        """A live stream is joined midway and dated by arrival, so its start and its clock are no news."""
        return video.frames(self._source, lambda text: None)

    def _read(self, frames: Iterator[VideoFrame]) -> None:
        working = True
        while True:
            fault = f"{video.shown(self._source)} has stopped sending"
            try:
                for frame in frames:
                    if self._closing.is_set():
                        return
                    self.passed_over += len(self._newest)
                    self._newest[:] = [(time.time(), frame)]
                    working = True
            except InputError as error:
                fault = str(error)
            if working and not self._closing.is_set():
                self._warn(f"{fault}; it is tried again every {RETRY_S:g} s")
            working = False
            if self._closing.wait(RETRY_S):
                return
            frames = self._connect()
