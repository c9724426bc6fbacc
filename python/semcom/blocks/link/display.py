"""A running link in a Qt window."""

from typing import Any

import numpy as np
import pmt

from semcom.blocks.link.monitor import MAX_WINDOW, LinkMonitor
from semcom.blocks.window import live_picture
from semcom.errors import require
from semcom.link.codecs.codec import DEFAULT_MODEL, Model
from semcom.link.messages import Values
from semcom.plots.live_link import SIZE, LinkPicture


class LinkDisplay(LinkMonitor):
    """A Link Monitor that draws the latest `window` readings of one sender, with their scores."""

    LABEL = "Link Display"

    def __init__(self, model: Model = DEFAULT_MODEL, window: int = 250) -> None:
        require(2 <= window <= MAX_WINDOW, f"the window holds 2 to {MAX_WINDOW:,} readings")
        super().__init__(report=False, model=model or DEFAULT_MODEL, window=window)
        self._picture = LinkPicture(self.codec, int(window))
        self._symbols = np.empty(0, np.complex64)
        self.pipeline.observers.append(self._note)
        self.add_input("constellation", self._on_constellation)

    def picture(self) -> Any:
        """The latest state as a Pillow image, from any thread."""
        return self._picture.draw(self._symbols, self.figures())

    def widget(self) -> Any:
        return live_picture(self.picture, SIZE)

    def _note(self, readings: Values, sent: Values | None) -> None:
        if sent:
            self._picture.add(sent, readings)

    def _on_constellation(self, message: Any) -> None:
        require(
            pmt.is_pair(message) and pmt.is_c32vector(pmt.cdr(message)),
            "a message holds no symbols: connect the Receiver's constellation",
        )
        self._symbols = np.array(pmt.c32vector_elements(pmt.cdr(message)), np.complex64)
