"""Where the users are, and what else they report: from a file, a GPS receiver, or ZeroMQ."""

import math
import os
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import zmq

from semcom.beam.instant import MAX_USERS
from semcom.beam.model import BeamConfig
from semcom.beam.sensing import reports
from semcom.beam.sensing.senders import HOLD_S, Heights, Lag, Reading, Senders
from semcom.datasets.measurements import Warn
from semcom.errors import InputError, require
from semcom.io import sockets
from semcom.io.cameras import EARLY_S
from semcom.io.messages import decode
from semcom.positions import files
from semcom.positions.fixes import (
    NO_ORIGIN,
    NOWHERE,
    Fix,
    Origin,
    Place,
    User,
    check_origin,
    parse_message,
)
from semcom.positions.receivers import REPORT, SPOKEN, Repeats, parse_report

MAX_BATCH = 4096  # messages or lines read at once, so that a flood cannot hold up a slot
READ_BYTES = 1 << 16
UNHEARD_BYTES = 1 << 13  # more than a receiver's binary messages between two sentences
#: In place of a source of positions: one user, of no known place, on the host's clock.
UNPLACED = "none"


class PositionFeed:
    """Holds each user's newest fix until it is too old."""

    live = True  # whether its times are Unix times, or else seconds from its start

    def __init__(self) -> None:
        self.refused = 0
        self.warn: Warn = lambda text: None
        self._held: dict[User, tuple[float, Place]] = {}
        self.reports = reports.HeldReports(self._refuse)

    def at(self, time_s: float) -> dict[User, Place]:
        """Times must not fall."""
        for fix in self._arrived(time_s):
            taken_s = time_s if fix.time_s is None else fix.time_s
            if self.live and abs(time_s - taken_s) > HOLD_S:
                self._refuse(f"it is {time_s - taken_s:.3g} s old: set the clocks, or leave time_s out")
            elif any(
                fix.user not in each and len(each) >= MAX_USERS for each in (self._held, self.reports.users)
            ):
                self._refuse(f"there are over {MAX_USERS} users")
            else:
                self.reports.put(fix.user, taken_s, fix.sensed or {})
                placed = math.isfinite(sum(fix.position_m[:2]))
                if placed and taken_s >= self._held.get(fix.user, (taken_s,))[0]:
                    self._held[fix.user] = taken_s, fix.position_m
        self._held = {user: held for user, held in self._held.items() if time_s - held[0] <= HOLD_S}
        self.reports.forget_old(time_s)
        places = {user: place for user, (_, place) in self._held.items()}
        places |= {user: NOWHERE for user in self.reports.users if user not in places}
        return dict(islice(places.items(), MAX_USERS))

    def ended(self, time_s: float) -> bool:
        return False

    def close(self) -> None:
        """Only a live source holds anything open."""

    def _arrived(self, time_s: float) -> Iterable[Fix]:
        raise NotImplementedError

    def _refuse(self, reason: str) -> None:
        self.refused += 1
        if self.refused == 1:
            self.warn(f"a position was refused: {reason}")


class Unplaced(PositionFeed):
    """For a model that goes by cameras alone."""

    def _arrived(self, time_s: float) -> Iterable[Fix]:
        return ()

    def at(self, time_s: float) -> dict[User, Place]:
        return {0: NOWHERE}


class Recorded(PositionFeed):
    live = False

    def __init__(self, fixes: Iterable[Fix]) -> None:
        super().__init__()
        self._coming = deque(fixes)

    def ended(self, time_s: float) -> bool:
        return not self._coming

    def _arrived(self, time_s: float) -> Iterator[Fix]:
        while self._coming and (self._coming[0].time_s or 0) <= time_s + EARLY_S:
            yield self._coming.popleft()


class Subscribed(PositionFeed):
    """Position messages, or the readings of `link receive`."""

    def __init__(self, address: str, origin_deg: Origin, heights_m: Heights | None = None) -> None:
        super().__init__()
        self._senders, self._link = Senders(heights_m), Lag(replays=True)
        self._socket, self._origin_deg = sockets.open_socket(zmq.SUB, address, False), origin_deg

    def at(self, time_s: float) -> dict[User, Place]:
        places = super().at(time_s) | self._senders.at(time_s - self._link.lag_s)
        return dict(islice(places.items(), MAX_USERS))

    def close(self) -> None:
        sockets.close(self._socket)

    def _arrived(self, time_s: float) -> Iterator[Fix]:
        for frame in waiting(self._socket):
            try:
                if "sender" in (items := decode(frame)) and "burst" in items:
                    self._senders.put(reading := Reading.parse(items))
                    self._link.see(reading.time_s, time_s)
                else:
                    yield parse_message(items, self._origin_deg, reports.in_message(items) or None)
            except InputError as error:
                self._refuse(str(error))


class GpsReceiver(PositionFeed):
    """NMEA or gpsd's JSON from a serial port or a pipe. A fix counts from when it arrives."""

    def __init__(self, path: Path, origin_deg: Origin) -> None:
        super().__init__()
        require(origin_deg is not None, NO_ORIGIN)
        require(os.name == "posix", "Windows cannot read a GPS port: send the positions over ZeroMQ")
        self._port = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
        self._origin_deg, self._rest = origin_deg, ""
        self._unheard = 0  # characters since the last sentence
        self._repeats = Repeats()

    def close(self) -> None:
        os.close(self._port)

    def _arrived(self, time_s: float) -> Iterator[Fix]:
        text = self._rest[-READ_BYTES:]
        with suppress(OSError):  # nothing new, or unplugged
            while len(text) < 2 * READ_BYTES and (data := os.read(self._port, READ_BYTES)):
                text += data.decode("ascii", "replace")
        lines, _, self._rest = text.replace("\r", "\n").rpartition("\n")
        self._unheard = 0 if SPOKEN.search(lines) else self._unheard + len(lines)
        if self._unheard > UNHEARD_BYTES:
            self._unheard = 0
            self._refuse("the port gives no NMEA: check the baud rate, and that the receiver sends NMEA")
        for report in REPORT.findall(lines):
            try:
                if (fix := parse_report(report, self._origin_deg)) and not self._repeats.has(report, fix):
                    yield Fix(None, 0, fix.position_m)
            except InputError as error:
                self._refuse(str(error))


def waiting(socket: Any) -> Iterator[bytes]:
    """The messages that have come, without their topics."""
    return (socket.recv_multipart()[-1] for _ in islice(iter(lambda: socket.poll(0), 0), MAX_BATCH))


def is_live(source: str | Path) -> bool:
    path = Path(source).expanduser()
    return source == UNPLACED or sockets.is_address(source) or path.is_char_device() or path.is_fifo()


def open_positions(
    source: str | Path,
    origin_deg: Origin = None,
    rate_hz: float = 20.0,
    warn: Warn = lambda text: None,
    heights_m: Heights | None = None,
    config: BeamConfig | None = None,
) -> PositionFeed:
    """`rate_hz` dates the rows of a table that has no times. Its powers are read for the model `config`."""
    check_origin(origin_deg)
    path = Path(source).expanduser()
    positions: PositionFeed
    if source == UNPLACED:
        positions = Unplaced()
    elif sockets.is_address(source):
        positions = Subscribed(str(source), origin_deg, heights_m)
    elif is_live(source):
        positions = GpsReceiver(path, origin_deg)
    else:
        require(
            path.is_file(), f"there is no file {path}: give a table, an NMEA log or port, or tcp://HOST:PORT"
        )
        sense = partial(reports.in_table, config=config, warn=warn)
        positions = Recorded(files.read(path, origin_deg, rate_hz, 2 * HOLD_S, warn, sense))
    positions.warn = warn
    return positions
