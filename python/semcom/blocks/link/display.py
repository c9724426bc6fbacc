"""A running link in a Qt window."""

import math
from collections import deque
from pathlib import Path
from typing import Any

import numpy as np
import pmt

from semcom.blocks.link.monitor import MAX_WINDOW, LinkMonitor
from semcom.blocks.window import live_picture
from semcom.errors import require
from semcom.link.codecs.codec import DEFAULT_MODEL
from semcom.link.messages import Values
from semcom.link.model import LinkModel
from semcom.plots.live_link import SIZE, Gap, LinkPicture


class LinkDisplay(LinkMonitor):
    """A Link Monitor that draws the latest `window` readings of one sender, with their scores."""

    LABEL = "Link Display"

    def __init__(self, model: str | Path = DEFAULT_MODEL, window: int = 250) -> None:
        loaded = LinkModel.load(model)
        require(loaded.config.is_gap, f"{loaded.name} sends no gaps: score it with a Link Monitor")
        require(2 <= window <= MAX_WINDOW, f"the window holds 2 to {MAX_WINDOW:,} readings")
        super().__init__(loaded.config.estimator, report=False, window=window)
        self._picture = LinkPicture(loaded, int(window))
        self._symbols = np.empty(0, np.complex64)
        self._gaps: deque[Gap] = deque(maxlen=int(window))
        self.pipeline.observers.append(self._note)
        self.add_input("constellation", self._on_constellation)

    def picture(self) -> Any:
        """The latest state as a Pillow image, from any thread."""
        return self._picture.draw(self._symbols, list(self._gaps), self.figures())

    def widget(self) -> Any:
        return live_picture(self.picture, SIZE)

    def _note(self, readings: Values, sent: Values | None) -> None:
        if sent:
            track_m = readings.get("track_m", np.full(len(sent["distance_m"]), math.nan))
            self._gaps.extend(list(map(Gap, sent["distance_m"], readings["distance_m"], track_m)))

    def _on_constellation(self, message: Any) -> None:
        require(
            pmt.is_pair(message) and pmt.is_c32vector(pmt.cdr(message)),
            "a message holds no symbols: connect the Receiver's constellation",
        )
        self._symbols = np.array(pmt.c32vector_elements(pmt.cdr(message)), np.complex64)
