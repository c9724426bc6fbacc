"""A digital array."""

import heapq
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import pmt
from gnuradio import gr

from semcom.beam.array import LinearArray
from semcom.beam.codebook import Codebook
from semcom.beam.weights import choose_codebook, element_weights
from semcom.blocks.base import Block
from semcom.blocks.beam.messages import Steer, steer_of
from semcom.blocks.messages import symbol
from semcom.errors import require

VECTOR_BUFFER_BYTES = 1 << 22
MAX_WAITING = 4096


class ArrayBlock(Block):
    """Has a vector with a sample for each element on one side, and a plain stream on the other."""

    def __init__(self, name: str, elements: int, vector_in: bool) -> None:
        vector = (np.complex64, (elements,)) if elements > 1 else np.complex64
        if vector_in:
            super().__init__(name, [vector], [np.complex64])
        else:
            super().__init__(name, [np.complex64], [vector])
        self._elements, self._vector_in = elements, vector_in
        if not vector_in:
            self.set_min_output_buffer(0, VECTOR_BUFFER_BYTES // (8 * elements))

    def shaped(self, items: np.ndarray) -> np.ndarray:
        return items.reshape(-1, self._elements) if self._vector_in else items

    def put_out(self, items: np.ndarray) -> None:
        self.emit(items.ravel() if self._elements == 1 else items)


class Beamformer(ArrayBlock):
    """Weights a stream for each element, or sums the elements if it is to `receive`.

    It switches at a `beam` tag, or at a message's `sample`, or else at the next sample.
    """

    def __init__(
        self,
        elements: int = 64,
        receive: bool = False,
        codebook: str | Path | Codebook = "",
        oversampling: int = 1,
        spacing: float = 0.5,
        calibration: str | Path = "",
        phase_bits: int = 0,
        beam: int = 0,
    ) -> None:
        chosen = choose_codebook(LinearArray(elements, spacing=spacing), codebook, oversampling)
        super().__init__("Beamformer", elements, vector_in=receive)
        self._weights = element_weights(chosen, calibration, phase_bits).astype(np.complex64)
        self.beams, self.refused, self.late = chosen.beams, 0, 0
        require(beam in range(self.beams), f"there is no beam {beam}: count from 0 to {self.beams - 1}")
        self.beam = int(beam)
        self._waiting: list[tuple[int, int, Steer]] = []
        self._order = count()
        self.set_tag_propagation_policy(gr.TPP_ALL_TO_ALL)
        self.add_input("beam", self._on_beam)

    def set_beam(self, beam: int) -> None:
        self._post(symbol("beam"), pmt.to_pmt(beam))

    def begin(self) -> None:
        """Offsets count from 0 again, so a change that still waits takes effect at once."""
        self._waiting = sorted((0, order, steer._replace(sample=None)) for _, order, steer in self._waiting)

    def step(self, items: np.ndarray, room: int) -> int:
        items, first = self.shaped(items[:room]), self.nitems_read(0)
        tags = self.get_tags_in_window(0, 0, len(items), symbol("beam"))
        switches = [(tag.offset - first, steer.beam) for tag in tags if (steer := self._checked(tag.value))]
        while self._waiting and self._waiting[0][0] < first + len(items):
            steer = heapq.heappop(self._waiting)[2]
            if steer.sample is not None and steer.sample < first:
                self.late += 1
            place = max(steer.sample or 0, first)
            switches.append((place - first, steer.beam))
            for key, value in Steer(steer.beam, steer.probe).fields().items():
                self.add_item_tag(0, place, symbol(key), pmt.from_long(value))
        start = 0
        for stop, beam in [*sorted(switches, key=lambda switch: switch[0]), (len(items), None)]:
            part, weights = items[start:stop], self._weights[self.beam]
            self.put_out(part @ weights if self._vector_in else np.outer(part, weights))
            start = stop
            if beam is not None:
                self.beam = beam
        return len(items)

    def _on_beam(self, message: Any) -> None:
        if len(self._waiting) >= MAX_WAITING:
            self.refused += 1
        elif steer := self._checked(message):
            place = max(steer.sample or 0, self.nitems_read(0))
            heapq.heappush(self._waiting, (place, next(self._order), steer))

    def _checked(self, message: Any) -> Steer | None:
        if (steer := steer_of(message, self.beams)) is None:
            self.refused += 1
            self.warn("refused", lambda: f"a beam was refused: send an index from 0 to {self.beams - 1}")
        return steer
