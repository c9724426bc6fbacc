"""When a block's run begins and ends, as far as GNU Radio tells a block.

GNU Radio calls `stop` at the end of a run and at a `lock`, and a block cannot tell the two apart. So `stop`
leaves everything valid, and `start` carries on. Each `start`, an `unlock`'s too, comes with empty buffers and
with offsets that count from 0 again: whatever was on its way between two blocks is lost.
"""

import sys
import traceback
from collections.abc import Callable
from typing import Any

import pmt
from gnuradio import gr

from semcom.blocks.messages import symbol
from semcom.errors import InputError

#: GNU Radio keeps no reference to a Python block, and crashes if it starts one that has been collected.
_CONNECTED: set["Lifecycle"] = set()


class Lifecycle(gr.basic_block):
    """A block that keeps itself alive, reports its errors, and ends when all that feed it have.

    Attributes:
        error: What ended its latest run, if anything went wrong.
        completed: Whether its latest run came to an end, as opposed to being stopped. True before the first.
        on_error: Called, in place of printing the error, by whoever reports errors and warnings itself.
    """

    def __init__(self, name: str, in_sig: Any, out_sig: Any) -> None:
        super().__init__(name, in_sig, out_sig)
        self.error: Exception | None = None
        self.completed = True
        self.on_error: Callable[[], None] | None = None
        self._ended = self._aborted = self._active = False
        self._detail: Any = None
        self._handlers: dict[str, Callable[[Any], None]] = {}
        self._ports_fed: set[str] = set()
        self._return_ports: set[str] = set()
        self._targets: list[tuple[str, str]] = []
        self._senders_done = 0
        self.set_msg_handler(symbol("system"), self._on_system)

    # What a block overrides.

    def prepare(self) -> None:
        """Sets up a run. An `unlock` does not call it. Heavy loading goes here: GRC builds blocks often."""

    def begin(self) -> None:
        """At every start, after `prepare`: takes up what `release` gives back, and drops half-read input."""

    def release(self) -> None:
        """At every stop, a `lock`'s too: leaves files valid, and gives back threads and sockets."""

    def senders_done(self) -> None:
        """Every block that sends messages here has ended."""

    # What a block or its owner calls.

    def add_input(
        self, port: str, handler: Callable[[Any], None], needed: bool = False, returning: bool = False
    ) -> None:
        """Registers a message port, each of whose PMTs goes to `handler`.

        A port that is `needed` is taken to have a sender, even before any message has shown that. One that is
        `returning` is fed from downstream, so its senders cannot end first and are not waited for.
        """
        if returning:
            self._return_ports.add(port)
        if needed:
            self._ports_fed.add(port)

        def guarded(message: Any) -> None:
            self._ports_fed.add(port)
            if not self._aborted:
                self._guard(handler, message)

        guarded.__name__ = f"_on_{port}_message"  # GNU Radio looks a handler up by its name
        setattr(self, guarded.__name__, guarded)
        self._handlers[port] = guarded
        self.message_port_register_in(symbol(port))
        self.set_msg_handler(symbol(port), guarded)

    def drain(self, *ports: str) -> None:
        """Handles the messages that wait at these ports."""
        for port in ports:
            while not self.empty_p(symbol(port)):
                self._handlers[port](self.delete_head_nowait(symbol(port)))

    def wake(self) -> None:
        """From any thread: has the scheduler call the block now, and not at its next poll."""
        self._post(symbol("system"), pmt.PMT_NIL)

    def end(self) -> None:
        """Ends the block once its output has gone out."""
        self._ended = True
        self._tell_scheduler_done()
        self.wake()

    def abort(self) -> None:
        """From any thread: ends the block at once, as after an error."""
        self._aborted = True
        self.wake()

    def forget(self) -> None:
        """Lets the block be collected like any other object. Call it after its last run."""
        _CONNECTED.discard(self)

    # What GNU Radio calls.

    def to_basic_block(self) -> Any:
        """Every kind of connection asks for this."""
        _CONNECTED.add(self)
        return self.gateway.to_basic_block()

    def start(self) -> bool:
        _CONNECTED.add(self)
        while self._detail is not None and not self.empty_p(symbol("system")):
            self.delete_head_nowait(symbol("system"))  # senders that have ended will say so again
        self._senders_done = 0
        self._targets = self._guard(self._subscriptions) or []
        if self.detail() is not self._detail:  # an unlock keeps a block's detail, and a start makes a new one
            self._detail = self.detail()
            self.error, self._ended, self._aborted = None, False, False
            self._guard(self.prepare)
        self._active = not (self._ended or self._aborted)
        if self._active:
            self._guard(self.begin)
        else:
            self.wake()
        return True

    def stop(self) -> bool:
        self.completed = self._ended or self._aborted or self._detail.done()
        if self._active:
            self._active = False
            self.drain(*self._handlers)
            self._guard(self.release)
        return True

    def _guard(self, action: Callable[..., Any], *arguments: Any) -> Any:
        """An exception would end this block's thread alone, and leave the flowgraph hanging."""
        try:
            return action(*arguments)
        except Exception as error:
            self.error = self.error or error
            self.abort()
            if self.on_error:
                self.on_error()
            else:
                text = error if isinstance(error, InputError | OSError) else traceback.format_exc()
                print(f"{self.name()}: {text}", file=sys.stderr, flush=True)
                self._abort_senders()
            return None

    def _abort_senders(self) -> None:
        """GNU Radio passes an end both ways along streams, but only downstream along messages."""
        for sender, _ in self._senders():
            if sender._active and not sender._aborted:
                sender.abort()
                sender._abort_senders()

    def _tell_scheduler_done(self) -> None:
        self.system_handler(pmt.cons(symbol("done"), pmt.from_long(1)))

    def _on_system(self, message: Any) -> None:
        """The stock handler ends a block at the first sender that is done, with messages still unread."""
        if self._aborted or self._ended:
            self._tell_scheduler_done()
        elif pmt.is_pair(message):
            self._senders_done += 1
            self.drain(*self._handlers)
            if self._senders_done >= self._count_senders():
                self._guard(self.senders_done)

    def _count_senders(self) -> int:
        """Our own blocks' connections can be counted. A port that any other has fed counts as one."""
        returning = self._return_ports
        ports = [port for block, port in self._senders() if port not in returning or block._detail.done()]
        return len(ports) + len(self._ports_fed - returning - set(ports))

    def _senders(self) -> list[tuple["Lifecycle", str]]:
        """Each of our own blocks that sends messages here, with the port that it sends them to."""
        alias = self.alias()
        return [(block, port) for block in list(_CONNECTED) for to, port in block._targets if to == alias]

    def _subscriptions(self) -> list[tuple[str, str]]:
        """The alias and the port of each block that this one sends messages to."""
        found = []
        for port in pmt.to_python(self.message_ports_out()):
            targets = self.message_subscribers(symbol(port))
            for place in range(pmt.length(targets)):
                target = pmt.nth(place, targets)
                found.append((str(pmt.car(target)), str(pmt.cdr(target))))
        return found
