"""The control loop. A prediction or the host's clock begins a live slot, and a request one in lockstep."""

import json
import time
from collections.abc import Callable, Generator
from contextlib import closing, nullcontext
from typing import NamedTuple

import zmq

from semcom.beam.control.station import Record, Station
from semcom.errors import InputError, require
from semcom.io import sockets
from semcom.io.messages import MAX_TIME_S, decode, is_number
from semcom.io.publisher import VERSION
from semcom.io.subscriber import Subscriber

GATHER_S = 0.001  # for the other users' predictions of the same instant
#: In slots after the last one began. Predictions may come a little early or late and still set the pace.
EARLIEST, LATEST = 0.8, 1.5


class Upstream(NamedTuple):
    """Where predictions come from, beside those that are put into the inbox."""

    address: str = ""  # of a ZeroMQ socket, if any
    bind: bool = False  # whether to listen there, and not connect
    pull: bool = False  # whether the sender is a PUSH socket, and not a PUB
    lockstep: bool = False  # whether it is a REQ socket, each of whose requests is a slot


def slots(
    station: Station, upstream: Upstream, stopping: Callable[[], object]
) -> Generator[Record, None, None]:
    """Serves slots until `stopping` says so, and yields each one's line of the log."""
    address, bind, pull, in_lockstep = upstream
    if in_lockstep:
        yield from _lockstep(station, address, bind, stopping)
        return
    with closing(Subscriber(station.inbox.put, address, bind, pull)) if address else nullcontext():
        yield from _live(station, stopping)


def _live(station: Station, stopping: Callable[[], object]) -> Generator[Record, None, None]:
    """Times are Unix times, but never step."""
    station.go_live()
    slot_s, began_s, epoch_s = station.settings.slot_s, time.monotonic(), time.time() - time.monotonic()
    earliest_s, latest_s = began_s, began_s + station.settings.timeout_s
    while not stopping():
        now_s = time.monotonic()
        if now_s < earliest_s:
            time.sleep(min(earliest_s - now_s, sockets.POLL_MS / 1000))
            continue
        heard = station.inbox.wait(min(latest_s - now_s, sockets.POLL_MS / 1000))
        if heard:
            time.sleep(GATHER_S)
        began_s = time.monotonic()
        if (heard or began_s >= latest_s) and not stopping():
            yield from station.serve(station.now_s(epoch_s + began_s))
            if heard:
                earliest_s, latest_s = began_s + EARLIEST * slot_s, began_s + LATEST * slot_s
            else:
                earliest_s, latest_s = began_s, began_s + slot_s


def _lockstep(
    station: Station, address: str, bind: bool, stopping: Callable[[], object]
) -> Generator[Record, None, None]:
    """Each request is a slot: `{"time_s": ...}`, then a frame for each prediction. An empty one ends it."""
    socket = sockets.open_socket(zmq.REP, address, bind, RECONNECT_IVL=50)
    try:
        while not stopping():
            if not socket.poll(sockets.POLL_MS):
                continue
            first, *predictions = socket.recv_multipart()
            if not first:
                socket.send(json.dumps({"version": VERSION, **station.summary()}).encode())
                return
            try:
                time_s = decode(first).get("time_s")
                require(
                    is_number(time_s, -MAX_TIME_S, MAX_TIME_S), "a request's first frame must give time_s"
                )
            except InputError as error:
                station.inbox.counts["malformed"] += 1
                socket.send(json.dumps({"version": VERSION, "error": str(error)}).encode())
                continue
            for frame in predictions:
                station.inbox.put(frame)
            records = station.serve(float(time_s))  # type: ignore[arg-type]
            socket.send(json.dumps({"version": VERSION, "slots": records}).encode())
            yield from records
    finally:
        sockets.close(socket, 1000)
