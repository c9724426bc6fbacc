"""Live pictures in a Qt window."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from gnuradio import gr
from PIL import Image

from semcom.blocks.base import Block, stretches, vector
from semcom.blocks.window import live_picture
from semcom.errors import require
from semcom.link.codecs.codec import Codec, Model, open_codec
from semcom.link.scoring.screens import Screens
from semcom.plots.live_pictures import PictureWall

MAX_PANES = 6
SIDES = range(64, 2049)
REDRAW_MS = 33


class PictureInput(Block):
    """Hands `take` each picture of its stream, with its number among those that were sent."""

    def __init__(self, codec: Codec, take: Callable[[int, Image.Image], None]) -> None:
        super().__init__("Picture Display", [vector(codec.output_shape)])
        self._codec, self._take, self._number = codec, take, 0

    def step(self, items: np.ndarray, room: int) -> int:
        for piece, tags in stretches(self, items, ["lost"]):
            self._number += tags.get("lost", 0)
            for item in piece:
                picture = self._codec.sink.picture(item.reshape(self._codec.output_shape))
                assert picture
                self._take(self._number, picture)
                self._number += 1
        return len(items)


class PictureDisplay(gr.hier_block2):
    """Shows the latest picture of each input, side by side.

    Args:
        model: Gives the pictures their shape.
        titles: One for each input.
        scored: Whether the first input is what the transmitters are given. Each other one then gets its PSNR.
        side: The longer side of a picture in the window, in pixels.
    """

    def __init__(
        self,
        model: Model = "picture",
        titles: Sequence[str] = ("Sent", "Received"),
        scored: bool = True,
        side: int = 384,
    ) -> None:
        codec, count = open_codec(model), len(titles)
        require(
            not isinstance(titles, str) and 1 <= count <= MAX_PANES, f"give a list of 1 to {MAX_PANES} titles"
        )
        require(side in SIDES, f"a picture's side is {SIDES[0]} to {SIDES[-1]:,} pixels")
        blank = codec.sink.picture(np.zeros(codec.output_shape, np.float32))
        require(blank, f"{codec.name} gives no pictures: choose a model that does, or use a Link Display")
        assert blank
        inputs = gr.io_signature(count, count, gr.sizeof_float * math.prod(codec.output_shape))
        super().__init__("Picture Display", inputs, gr.io_signature(0, 0, 0))
        self.screens = Screens(count - 1 if scored else count)
        self._wall = PictureWall([str(each) for each in titles], scored, blank.size, side)
        takers: list[Callable[[int, Image.Image], None]] = []
        if scored:
            takers.append(lambda _, picture: self.screens.add_sent(picture))
        takers += [partial(self.screens.add_received, which) for which in range(count - len(takers))]
        self.members = [PictureInput(codec, take) for take in takers]
        for port, member in enumerate(self.members):
            self.connect((self, port), member)

    @property
    def figures(self) -> dict[str, float]:
        """`psnr_db_1`, `lost_1` and `frozen_1` of the first received picture, and so on for the others."""
        return {
            f"{key}_{number}": getattr(view, key)
            for number, view in enumerate(self.screens.views()[1], 1)
            for key in ("psnr_db", "lost", "frozen")
        }

    def status(self, key: str) -> float:
        """One of the `figures`. For a Readout or a Function Probe."""
        return self.figures[key]

    def picture(self) -> Image.Image:
        """The latest state, from any thread."""
        return self._wall.draw(*self.screens.views())

    def widget(self) -> Any:
        return live_picture(self.picture, self._wall.size, REDRAW_MS)
