"""Several stations under one controller: each follows every user, and one of them serves it."""

import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from semcom.beam.control.blockage import MAX_USERS, Announcement, BlockageWatch
from semcom.beam.control.handover import Handover, HandoverSettings, Outlook, Serving, outlook_of
from semcom.beam.control.inbox import Inbox
from semcom.beam.control.settings import ControlSettings
from semcom.beam.control.station import Record, Station
from semcom.beam.control.turns import LEFT_S
from semcom.beam.drivers.steering import SteeredArray
from semcom.beam.messages.prediction import VERSION, PredictionMessage
from semcom.errors import InputError, require
from semcom.io.messages import decode, is_name


class HandoverOrder(NamedTuple):
    """Tells whatever carries the user's data where to take it."""

    time_s: float
    user: str
    station: str
    left: str | None  # None for a user's first station
    in_s: float  # when it takes effect

    def fields(self) -> dict[str, Any]:
        return {"version": VERSION} | {key: item for key, item in self._asdict().items() if item is not None}


class StationInbox(Inbox):
    """One station's. It keeps what it last gave out, for the forecasts."""

    taken: Mapping[str, PredictionMessage] = {}

    def take(self) -> dict[str, PredictionMessage]:
        waiting = super().take()
        self.taken = {user: self.accuracy.trusted(each) for user, each in waiting.items()}
        return waiting


class SharedInbox(Inbox):
    """Passes each prediction to the inbox of the station that it names. It counts only what fits none."""

    def __init__(self, user: str | None, new_watch: Callable[[], BlockageWatch]) -> None:
        super().__init__(0, user=user)
        self._new_watch, self.counts["other_station"] = new_watch, 0
        self.inboxes: dict[str, StationInbox] = {}
        self.serving: dict[str, str] = {}  # by user. Only that station's warnings are announced

    def open(self, arrays: Mapping[str, SteeredArray]) -> None:
        """Makes an inbox for each station, by its name."""
        require(
            len(arrays) > 1 and all(map(is_name, arrays)),
            "a handover needs two stations or more, each with a name of its own",
        )
        self.inboxes = {name: self._inbox(name, array) for name, array in arrays.items()}

    def put(self, frame: bytes) -> None:
        try:
            name = decode(frame).get("station")
        except InputError as error:
            self._refuse("malformed", str(error))
            return
        if not (isinstance(name, str) and name in self.inboxes):
            names = " or ".join(self.inboxes)
            self._refuse("other_station", f"it is not for the station {names}: name its predictor's station")
            return
        self.inboxes[name].user = self.user
        self.inboxes[name].put(frame)

    def wait(self, timeout_s: float) -> bool:
        """Whether every station has a prediction. While one has none, slots begin by the clock."""
        until_s = time.monotonic() + timeout_s
        return all(each.wait(max(until_s - time.monotonic(), 0)) for each in self.inboxes.values())

    def _inbox(self, name: str, array: SteeredArray) -> StationInbox:
        def announce(announcement: Announcement) -> None:
            if self.serving.get(str(announcement.user), name) == name or not announcement.blocked:
                self.announce(announcement._replace(station=name))

        inbox = StationInbox(array.beams, array.codebook_id, self.user, self._new_watch())
        inbox.warn, inbox.announce = lambda text: self.warn(f"station {name}: {text}"), announce
        inbox.accuracy.say = lambda text: self.accuracy.say(f"station {name}: {text}")
        return inbox


@dataclass
class Followed:
    """One user: its choice of station, and each station's latest news of it with the time that it came."""

    handover: Handover
    powers: dict[str, tuple[float, list[float | None]]] = field(default_factory=dict)
    predictions: dict[str, tuple[float, PredictionMessage]] = field(default_factory=dict)
    time_s: float = -math.inf
    serving: Serving = field(default_factory=lambda: Serving(None))

    def outlook(self, name: str, time_s: float) -> Outlook:
        read_s, powers = self.powers.get(name, (-math.inf, []))
        heard_s, prediction = self.predictions.get(name, (time_s, None))
        fresh = time_s - heard_s <= LEFT_S
        return outlook_of(
            powers if time_s - read_s <= LEFT_S else [], prediction if fresh else None, time_s - heard_s
        )


class Stations(Station):
    """Runs a slot of each station in turn, and then decides which serves whom.

    Args:
        inbox: Where the predictions of all stations wait.
        arrays: By the station's name. Each must measure power, and all in one unit.
        settings: Those of every station, each of which has its own budget of probes.
        handover: The outage level, and what a handover costs.
        speed: How fast a simulated scene runs against the slots' clock. A handover goes by the scene's time.
    """

    def __init__(
        self,
        inbox: SharedInbox,
        arrays: Mapping[str, SteeredArray],
        settings: ControlSettings,
        handover: HandoverSettings,
        speed: float = 1.0,
    ) -> None:
        super().__init__(inbox, next(iter(arrays.values())), settings)
        require(
            all(array.measures for array in arrays.values()),
            "a handover goes by measured power: give every station something that measures it",
        )
        require(0 < speed < math.inf, f"the speed must be above 0, not {speed}")
        self._shared, self._handover, self._speed = inbox, handover, speed
        self._stations = {
            name: Station(inbox.inboxes[name], array, settings) for name, array in arrays.items()
        }
        self._names = list(arrays)
        self._followed: dict[str, Followed] = {}
        self._handovers = 0
        self.announce: Callable[[HandoverOrder], None] = lambda order: None

    @property
    def stated_latency_s(self) -> float:
        return max(station.stated_latency_s for station in self._stations.values())

    def go_live(self) -> None:
        for station in self._stations.values():
            station.go_live()

    def serve(self, time_s: float) -> list[Record]:
        """Returns every station's lines, with `station`, `serving`, `interrupted` and `handover` added."""
        records, moved = list[Record](), dict[str, float]()
        for name, station in self._stations.items():
            inbox = self._shared.inboxes[name]
            inbox.user = self.inbox.user
            for record in station.serve(time_s):
                records.append(record | {"station": name})
                if (user := record["user"]) is not None:
                    moved[user] = at_s = self._speed * record["time_s"]
                    self._follow(user, at_s).powers[name] = at_s, record["powers"]
            if records:
                self._keep_forecasts(name, inbox.taken, self._speed * records[-1]["time_s"])
        for user, at_s in moved.items():
            self._decide(user, at_s)
        records = [self._marked(record) for record in records]
        while len(self._followed) > MAX_USERS:
            del self._followed[(oldest := next(iter(self._followed)))]
            self._shared.serving.pop(oldest, None)
        return records

    def summary(self) -> dict[str, Any]:
        """The counts of all stations added up, and each one's own summary under `stations`."""
        each = {name: station.summary() for name, station in self._stations.items()}
        first = each[self._names[0]]
        counts = {
            key: self.inbox.counts[key] + sum(summary.get(key, 0) for summary in each.values())
            for key in (*self.inbox.counts, "failed_probes")
        }
        figures = {
            "slots": first["slots"],
            "probes_per_slot": sum(summary["probes_per_slot"] for summary in each.values()) / len(each),
            "handovers": self._handovers,
            "serving": self._shared.serving.copy(),
        }
        return figures | counts | {"stations": each}

    def _follow(self, user: str, time_s: float) -> Followed:
        """A user who has been away for long is a new one. The latest comes last."""
        followed = self._followed.pop(user, None)
        if followed is None or not 0 <= time_s - followed.time_s <= self._gone_s():
            followed = Followed(Handover(self._handover, self._speed * self.stated_latency_s))
            self._shared.serving.pop(user, None)
        followed.time_s, self._followed[user] = time_s, followed
        return followed

    def _gone_s(self) -> float:
        """Users take turns, and slots may be slow, so the wait grows with their number."""
        return LEFT_S * (1 + len(self._followed)) if self.inbox.user is None else LEFT_S

    def _keep_forecasts(self, name: str, taken: Mapping[str, PredictionMessage], time_s: float) -> None:
        for user in taken.keys() & self._followed.keys():
            self._followed[user].predictions[name] = time_s, taken[user]

    def _decide(self, user: str, time_s: float) -> None:
        followed = self._followed[user]
        outlooks = [followed.outlook(name, time_s) for name in self._names]
        heard = any(each.power_db >= self._handover.outage_db for each in outlooks)
        if followed.handover.chosen is None and not heard:
            return  # it has not come yet
        followed.serving = followed.handover.step(time_s, outlooks)
        chosen, left = followed.handover.chosen, self._shared.serving.get(user)
        if chosen is not None and self._names[chosen] != left:
            self._shared.serving[user] = self._names[chosen]
            self._handovers += left is not None
            when_s = round(time_s / self._speed, 6)
            self.announce(HandoverOrder(when_s, user, self._names[chosen], left, self.stated_latency_s))

    def _marked(self, record: Record) -> Record:
        followed = self._followed.get(record["user"])
        station, interrupted, ordered = followed.serving if followed else Serving(None)
        serving, to = (None if each is None else self._names[each] for each in (station, ordered))
        return record | {"serving": serving, "interrupted": interrupted, "handover": to}
