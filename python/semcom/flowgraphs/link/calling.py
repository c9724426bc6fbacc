"""Flowgraphs that stay up inside someone else's program, and carry one call at a time."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, nullcontext
from typing import Any

from semcom.array_types import ComplexArray
from semcom.blocks.link.calls import CallSink, CallSource, Listener
from semcom.blocks.link.distance_channel import DistanceChannel
from semcom.blocks.radio.hardware import RadioSink
from semcom.errors import InputError, require
from semcom.flowgraphs.base import POLL_S, STUCK_S, Flowgraph
from semcom.flowgraphs.link import endpoints
from semcom.flowgraphs.link.endpoints import Endpoint

CHANNEL_TAIL, SOCKET_TAIL = 256, 4096  # zeros that push a call's last burst through whatever holds some back
CHANNEL_BUFFER_ITEMS = 1 << 19  # several long bursts, since each call of a block costs a quarter of a ms
SETTLE_S = 0.5  # of a receiving radio's first samples, before which nothing is sent
LONGEST_POLL_S = 0.25  # a longer pause is the host's own, as after Ctrl-Z


class Calling(Flowgraph):
    """Leaves signals alone. A call that is interrupted is dropped, and the next one starts afresh."""

    def __init__(self, sample_rate_hz: float, tail: int) -> None:
        super().__init__()
        self._source = CallSource(sample_rate_hz, tail)
        self._sink = CallSink(sample_rate_hz, self._on_step)
        self._held = ExitStack()
        self._awaited: Callable[[], bool] = lambda: False
        self._news = threading.Event()
        self._hung_up = False

    def open(self) -> None:
        self._held.enter_context(self.running())

    def carry(self, frames: Iterator[ComplexArray], listener: Listener, **tags: float) -> None:
        """Sends the frames with these tags, and returns when the listener has had all that will arrive."""
        self._settle()
        try:
            self._sink.hand_to(listener)
            self._source.send(frames, **tags)
            self._await(listener)
        except BaseException:
            self._source.send(iter(()))
            raise
        finally:
            self._sink.hand_to(None)

    def hang_up(self) -> None:
        """From any thread: ends the call that is under way with an error."""
        self._hung_up = True
        self._news.set()

    def close(self) -> None:
        """Raises the error of a block that failed."""
        self._source.abort()
        self._source.send(iter(()))  # ends its nap
        self._held.close()

    def counts(self) -> dict[str, Any]:
        """What its radios or its meter report. Ask between calls."""
        return {}

    def setup(self) -> dict[str, Any]:
        """Its radios' settings, for the record of a measurement."""
        return {}

    def _settle(self) -> None:
        """Before a call: lets the one before leave the flowgraph."""

    def _await(self, listener: Listener) -> None:
        raise NotImplementedError

    def _wait_for(self, condition: Callable[[], bool], give_up: Callable[[], bool] = lambda: False) -> None:
        self._awaited = condition
        try:
            while True:
                self._news.clear()
                self._require_running()
                if condition() or give_up():
                    return
                self._news.wait(POLL_S)
        finally:
            self._awaited = lambda: False

    def _on_step(self) -> None:
        if self._awaited():
            self._news.set()

    def _require_running(self) -> None:
        for member in self.members:
            if member.error:
                raise member.error
        require(not (self._hung_up or self.ended), "the link was closed during the call: open a new one")

    def _hearing_signals(self) -> Any:
        return nullcontext()


class ChannelCalling(Calling):
    """Through a Distance Channel. A call ends by the count of samples, and so never waits for a clock."""

    def __init__(self, sample_rate_hz: float, spectrum: bool = False, **channel: Any) -> None:
        link = DistanceChannel(sample_rate_hz=sample_rate_hz, **channel)
        super().__init__(sample_rate_hz, max(CHANNEL_TAIL, 2 * link.memory))
        self._channel = link
        for block in (self._source, self._channel):
            block.set_min_output_buffer(0, CHANNEL_BUFFER_ITEMS)
        self._meter = self._channel.measure_output() if spectrum else None
        self.chain(self._source, self._channel, self._sink)

    def counts(self) -> dict[str, Any]:
        return dict(self._meter.figures()) if self._meter else {}

    def _settle(self) -> None:
        self._wait_for(self._drained)

    def _await(self, listener: Listener) -> None:
        self._wait_for(self._drained)

    def _drained(self) -> bool:
        """Looks at the blocks in their order, so that no count can grow after it was compared."""
        source, channel = self._source, self._channel
        return (
            source.idle and channel.nitems_read(0) == source.emitted and self._sink.taken == channel.emitted
        )


class RadioCalling(Calling):
    """Between radios or sockets. A call ends with its last burst, or `timeout_s` after that was due."""

    def __init__(self, target: Endpoint, source: Endpoint, timeout_s: float) -> None:
        super().__init__(target.sample_rate_hz, 0 if target.is_radio else SOCKET_TAIL)
        endpoints.require_duplex(target, source)
        self._ends, self._timeout_s = (target, source), timeout_s
        self._samples = source.open_source(stay=True)
        try:
            self._target = target.open_target(False, False)
        except BaseException:
            for block in getattr(self._samples, "members", [self._samples]):
                block.release()
                block.forget()
            raise
        self._held.callback(endpoints.close_target, self._target, hurry=True)
        self.stop_patience_s = STUCK_S
        self.chain(self._source, self._target)
        self.chain(self._samples, self._sink)

    def open(self) -> None:
        super().open()
        self.let_settle()

    def let_settle(self) -> None:
        """Lets the samples pass that a receiving radio took as it started, or before its gain changed."""
        if self._ends[1].is_radio:
            settled = self._sink.taken + SETTLE_S * self._ends[1].sample_rate_hz
            self._wait_for(lambda: self._sink.taken >= settled, self._timer(lambda: self._sink.taken))

    def close(self) -> None:
        try:
            if isinstance(self._target, RadioSink) and not self.ended:
                self._target.drain()
        finally:
            super().close()

    def counts(self) -> dict[str, Any]:
        return {"overflows": self._sink.overflows, **endpoints.losses(self._target)}

    def setup(self) -> dict[str, Any]:
        target, source = self._ends
        return {
            "transmitter": endpoints.describe(target, self._target),
            "receiver": endpoints.describe(source, self._samples),
        }

    def _await(self, listener: Listener) -> None:
        taken = self._sink.taken
        self._wait_for(
            lambda: listener.complete, self._timer(lambda: (listener.arrived, self._source.emitted))
        )
        target, source = (end.name for end in self._ends)
        if not (listener.complete or self._source.idle):
            raise InputError(f"{target} takes no samples: check its connection, and that its other end runs")
        if self._sink.taken == taken:
            raise InputError(
                f"no samples come from {source}: check its connection, and that its other end runs"
            )

    def _timer(self, progress: Callable[[], object]) -> Callable[[], bool]:
        """Gives what says whether nothing has made progress for the timeout, since all sent was due."""
        seen, asked_s, waited_s = progress(), time.monotonic(), 0.0

        def expired() -> bool:
            nonlocal seen, asked_s, waited_s
            now, now_s = progress(), time.monotonic()
            late = now == seen and now_s > self._source.due_s
            waited_s = waited_s + min(now_s - asked_s, LONGEST_POLL_S) if late else 0.0
            seen, asked_s = now, now_s
            return waited_s > self._timeout_s + endpoints.delay(self._target).get("delay_s", 0.0)

        return expired
