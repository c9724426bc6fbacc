"""A sweep of a file's items: which scheme, items and level each burst has."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from semcom.array_types import ComplexArray, FloatArray
from semcom.errors import require
from semcom.link.codecs.codec import Codec
from semcom.link.codecs.tensor.codec import TensorCodec
from semcom.link.experiments.back_off import back_off_db
from semcom.link.experiments.sweeps.steps import Steps
from semcom.link.messages import Sent
from semcom.modem.baseband import COUNT_BITS, MAX_PAYLOAD_SYMBOLS
from semcom.modem.waveform import Framing

USUAL_SYMBOLS, USUAL_ROUNDS = 1024, 128  # in a burst of small items; and the most that a sweep has unasked
MAX_HELD_SYMBOLS = 1 << 28


class Slot(NamedTuple):
    round: int
    step: int
    scheme: int
    part: int
    span: slice  # of the group's symbols


class ItemPlan:
    """In each round every scheme sends the same group of items at every step.

    A group has one burst, or as few as hold it. Rounds take the items in order, and begin again at their end.
    """

    def __init__(
        self, schemes: Sequence[Codec], items: FloatArray, steps: Steps, rounds: int, group: int
    ) -> None:
        self.schemes, self.steps, self.rounds, self.group = schemes, steps, rounds, group
        self.waveform, self._items = schemes[0].waveform, items
        self.parts = [math.ceil(group * scheme.symbols / MAX_PAYLOAD_SYMBOLS) for scheme in schemes]
        self._turns = [(scheme, part) for scheme, parts in enumerate(self.parts) for part in range(parts)]
        self.total = rounds * len(steps.snrs_db) * len(self._turns)
        self.symbols = rounds * group * sum(scheme.symbols for scheme in schemes)  # at each step
        require(
            self.symbols <= MAX_HELD_SYMBOLS and self.total < 1 << COUNT_BITS - 1,
            "this sweep is too long to hold: give fewer --bursts",
        )
        self._payloads: list[list[ComplexArray]] = []
        self._back_offs_db: dict[tuple[int, int, int], float] = {}

    def items(self, round_: int) -> FloatArray:
        return self._items.take(range(round_ * self.group, (round_ + 1) * self.group), 0, mode="wrap")

    def slot(self, burst: int) -> Slot:
        cell, turn = divmod(burst, len(self._turns))
        scheme, part = self._turns[turn]
        symbols, parts = self.group * self.schemes[scheme].symbols, self.parts[scheme]
        span = slice(part * symbols // parts, (part + 1) * symbols // parts)
        return Slot(*divmod(cell, len(self.steps.snrs_db)), scheme, part, span)

    def encode(self, progress: Callable[[int], object]) -> None:
        """Before any burst is sent, so that no radio waits for a coder."""
        for round_ in range(self.rounds):
            self._payloads.append([scheme.encode(self.items(round_))[0] for scheme in self.schemes])
            progress(round_ + 1)

    def transmit(self, framer: Framing) -> tuple[ComplexArray, Sent]:
        slot = self.slot(framer.count)
        payload, snr_db = self._payloads[slot.round][slot.scheme][slot.span], self.steps.snrs_db[slot.step]
        place, fingerprint = framer.place(len(payload)), self.schemes[slot.scheme].fingerprint
        sent = Sent(run=framer.run, burst=framer.count, fingerprint=fingerprint, sample=place.offset)
        sent.update(length=place.length, gain_db=self.steps.emulation.gain_db(snr_db))
        # The step stands for loss on the way, which comes after the back-off that a peak costs.
        return framer.frame(payload, fingerprint) * np.float32(10 ** (sent["gain_db"] / 20)), sent

    def back_off_db(self, burst: int) -> float:
        """How far below its step a burst goes out. The rival's QAM has no such peaks, and is slow to code."""
        round_, _, scheme, part, span = self.slot(burst)
        if (round_, scheme, part) not in self._back_offs_db:
            codec, lower_db = self.schemes[scheme], 0.0
            if self._payloads:
                lower_db = back_off_db(self.waveform, self._payloads[round_][scheme][span])
            elif isinstance(codec, TensorCodec):
                lower_db = back_off_db(self.waveform, codec.encode(self.items(round_))[0][span])
            self._back_offs_db[round_, scheme, part] = lower_db
        return self._back_offs_db[round_, scheme, part]


def usual_group(symbols: int, items: int) -> int:
    return max(1, min(USUAL_SYMBOLS // symbols, items))


def usual_rounds(group: int, items: int) -> int:
    return max(1, min(items // group, USUAL_ROUNDS))
