"""Pictures from a camera, a video or a folder, as a model's items."""

import math
import time
from pathlib import Path

import numpy as np
from PIL import Image

from semcom.blocks.base import Block, flat, vector
from semcom.blocks.link.item_source import LAST_TAG
from semcom.errors import InputError, require
from semcom.io.cameras import CameraFeed, Shot, is_live, open_camera
from semcom.io.pictures import Picture
from semcom.link.codecs.codec import Model, open_codec
from semcom.link.pictures import to_item
from semcom.link.sinks.sink import PictureSink
from semcom.link.sources import pan

MAX_RATE_HZ = 1000.0
LEAST_BUFFER = 4  # pictures, which is GNU Radio's least. A picture that waits there only grows old
LOOK_S = 0.002  # between two looks for a picture that is due
NAP_S = 0.05  # after which the scheduler has its turn


class PictureSource(Block):
    """Gives the newest picture, cropped and scaled to the model's size, whenever the link can take one.

    Args:
        source: `/dev/videoN`, a camera's URL, a video, a folder of pictures, or `drive:pan`.
        model: Gives the pictures their shape.
        rate_hz: The pictures a second of a folder or the pan, and the most of a video or a camera.
        real_time: If false, a file waits for the link and loses no picture to it. A camera never waits.
        repeat: Whether a file starts again at its end.

    Attributes:
        pictures: How many it has given.
        dropped: How many more it would have given, had the link kept up.
    """

    def __init__(
        self,
        source: str | Path = pan.NAME,
        model: Model = "picture",
        rate_hz: float = 30.0,
        real_time: bool = True,
        repeat: bool = False,
    ) -> None:
        codec = open_codec(model)
        super().__init__("Picture Source", None, [vector(codec.item_shape)])
        if not isinstance(codec.sink, PictureSink) or codec.item_shape != codec.output_shape:
            raise InputError(f"{codec.name} sends no pictures: choose a model that does")
        self._shape, self._black = codec.item_shape, codec.sink.low
        require(0 < rate_hz <= MAX_RATE_HZ, f"give above 0 and up to {MAX_RATE_HZ:g} pictures a second")
        require(str(source), f"name a camera, a video, a folder of pictures or {pan.NAME}")
        self.set_max_output_buffer(0, LEAST_BUFFER)
        self._source, self._rate_hz, self._repeat = source, rate_hz, repeat
        self._real_time = real_time or is_live(source)
        self._feed: CameraFeed | None = None
        self.pictures = self.dropped = 0

    def status(self, key: str) -> int:
        """`pictures` or `dropped`. For a Readout."""
        return {"pictures": self.pictures, "dropped": self.dropped}[key]

    def prepare(self) -> None:
        if self.completed:
            self._close()

    def begin(self) -> None:
        self._zero_s = math.nan  # a pause makes no picture late
        if not self._feed:
            self._open()

    def release(self) -> None:
        if is_live(self._source) or self._ended:
            self._close()
        if self.dropped:
            late = (
                f"{self.dropped:,} of {self.dropped + self.pictures:,} pictures, for which the link was busy"
            )
            self.warn("dropped", lambda: f"dropped {late}: lower the rate, or turn Real Time off for a file")

    def step(self, items: np.ndarray, room: int) -> int:
        assert self._feed
        if not self.emitted:  # so it is called only while its buffer has as much room as when it is empty
            self.set_min_noutput_items(room)
        self.wake()
        until_s = time.monotonic() + NAP_S
        while True:
            if self._advance():
                shot = self._feed.at(self._time_s)
                if shot or self._feed.ended(self._time_s):
                    break
            if time.monotonic() > until_s:
                return 0
            time.sleep(min(max(self._due_s - self._time_s, LOOK_S), NAP_S) if self._real_time else 0)
        self._count_dropped(self._feed.passed_over)
        if shot and not self._repeat and self._feed.ended(shot[0] + 1 / self._rate_hz):
            self._give(shot, **{LAST_TAG: True})
            self.end()
        elif shot:
            self._give(shot)
        elif self._repeat:
            self._close()
            self._open()
        else:
            self.end()
        return 0

    def _open(self) -> None:
        if str(self._source).lower() == pan.NAME:
            self._feed = pan.Pan(self._rate_hz)
        else:
            self._feed = open_camera(self._source, self._rate_hz, lambda text: self.warn(text, lambda: text))
        self._zero_s, self._passed_over = math.nan, 0
        self._time_s = self._due_s = self._given_s = 0.0  # on the feed's clock, from its start

    def _close(self) -> None:
        if self._feed:
            self._feed.close()
            self._feed = None

    def _advance(self) -> bool:
        """Moves the feed's clock on, and says whether another picture may go."""
        if not self._real_time:
            self._time_s, self._due_s = self._due_s, self._due_s + 1 / self._rate_hz
            return True
        if math.isnan(self._zero_s):
            self._zero_s = time.monotonic() - self._time_s
        self._time_s = time.monotonic() - self._zero_s
        return self._time_s >= self._due_s

    def _count_dropped(self, passed_over: int) -> None:
        """A feed that is faster than the rate passes pictures over too, and those are no loss."""
        missed_turns = round((self._time_s - self._given_s) * self._rate_hz) - 1
        self.dropped += max(min(missed_turns, passed_over - self._passed_over), 0)
        self._given_s, self._passed_over = self._time_s, passed_over

    def _give(self, shot: Shot, **tags: bool) -> None:
        item, _ = to_item(Picture(Image.fromarray(shot[1]), "a picture"), self._shape, self._black)
        self.emit(flat(item[None]), **tags)
        self.pictures += 1
        if self._real_time:  # half a turn of slack, so that a camera at this very rate never waits
            self._due_s = max(self._due_s + 1 / self._rate_hz, self._time_s + 0.5 / self._rate_hz)
