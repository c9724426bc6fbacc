"""The blocks between a radio and the sockets of a program on another host."""

import time
from collections.abc import Callable

import numpy as np
import zmq

from semcom.array_types import ComplexArray
from semcom.blocks.base import Block
from semcom.blocks.radio.tcp import FRAME_SAMPLES, QUEUED_FRAMES
from semcom.io import sockets

END_ZEROS = 16  # in a row end a burst
LEAD_ZEROS = 32  # at least so many go before one, in which a radio comes on
LONGEST_SILENCE = 1 << 12  # that is kept before a burst
LONGEST_BURST = 1 << 22
NAP_S = 0.01


class Cutter:
    """Finds whole bursts in samples that have lost their tags, by the exact zeros that follow each.

    No sample is dropped or added between bursts, unless the silence is very long or very short.
    """

    def __init__(self) -> None:
        self._held: ComplexArray = np.zeros(0, np.complex64)

    def push(self, samples: ComplexArray) -> list[ComplexArray]:
        held = np.concatenate([self._held, samples])
        loud = np.flatnonzero(held != 0)
        ends = loud[np.diff(loud, append=len(held)) > END_ZEROS] + 1 + END_ZEROS
        bursts = [_led_in(piece) for piece in np.split(held, ends)[:-1]]
        rest = held[ends[-1] if len(ends) else 0 :]
        self._held = _shortened(rest)
        if len(self._held) > LONGEST_BURST:
            bursts.append(_led_in(np.pad(self._held, (0, END_ZEROS))))
            self._held = rest[:0]
        return bursts


def _zeros_before(samples: ComplexArray) -> int:
    loud = samples != 0
    return int(loud.argmax()) if loud.any() else len(samples)


def _shortened(samples: ComplexArray) -> ComplexArray:
    return samples[max(_zeros_before(samples) - LONGEST_SILENCE, 0) :]


def _led_in(burst: ComplexArray) -> ComplexArray:
    return np.pad(_shortened(burst), (max(LEAD_ZEROS - _zeros_before(burst), 0), 0))


class BurstTagger(Block):
    """Makes a `packet_len` packet of each burst, so that no delay of the network reaches the air inside one.

    It holds its input back until `ready` says so.
    """

    def __init__(self, ready: Callable[[], bool]) -> None:
        super().__init__("Burst Tagger", [np.complex64], [np.complex64])
        self._cutter, self._ready = Cutter(), ready
        self.bursts = 0

    def step(self, items: np.ndarray, room: int) -> int:
        if not self._ready():
            time.sleep(NAP_S)
            return 0
        for burst in self._cutter.push(items):
            self.emit(burst, packet_len=len(burst))
            self.bursts += 1
        return len(items)


class LiveTcpSink(Block):
    """A TCP Sink for a radio, which cannot wait: it drops samples while nobody takes them.

    Attributes:
        taken: Whether the latest samples were taken.
        sent: How many samples were.
    """

    def __init__(self, address: str) -> None:
        super().__init__("Live TCP Sink", [np.complex64])
        self._socket = sockets.open_socket(zmq.PUSH, address, True, SNDHWM=4 * QUEUED_FRAMES)
        self.taken, self.sent = False, 0

    def step(self, items: np.ndarray, room: int) -> int:
        frame = items[:FRAME_SAMPLES]
        self._socket.sndtimeo = sockets.POLL_MS if self.taken else 0
        try:
            self._socket.send(frame.tobytes())
            self.taken, self.sent = True, self.sent + len(frame)
        except zmq.Again:
            self.taken = False
        return len(frame)

    def close(self) -> None:
        """After the run."""
        sockets.close(self._socket)
