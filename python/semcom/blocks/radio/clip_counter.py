"""Counting a radio's samples at full scale, before a filter on the host smooths them away."""

import numpy as np
from gnuradio import gr

from semcom.blocks.base import Block
from semcom.blocks.packets import CLIPPED_TAG
from semcom.modem.dsp.clipping import count_clipped


class ClipCounter(Block):
    """Passes on samples and their tags, and tags the count so far at the start and whenever it grows."""

    def __init__(self) -> None:
        super().__init__("Radio Source", [np.complex64], [np.complex64])
        self.set_tag_propagation_policy(gr.TPP_ONE_TO_ONE)
        self.clipped = 0
        count_clipped(np.zeros(1, np.complex64))  # loads the kernel before the radio streams

    def step(self, items: np.ndarray, room: int) -> int:
        clipped = count_clipped(items)
        self.clipped += clipped
        tags = {CLIPPED_TAG: self.clipped} if clipped or not self.emitted else {}
        self.emit(items.copy(), **tags)
        return len(items)
