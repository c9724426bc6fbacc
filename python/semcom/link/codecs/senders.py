"""Keeping a track for each sender."""

from typing import Generic, TypeVar

from semcom.errors import require
from semcom.link.messages import Readings
from semcom.link.tracker import MAX_SENDERS

Track = TypeVar("Track")


class BySender(Generic[Track]):
    """Past `MAX_SENDERS`, the one that has been silent longest loses its track."""

    def __init__(self) -> None:
        self._tracks: dict[int, Track] = {}

    def find(self, readings: Readings) -> Track | None:
        """The track of these readings' sender, if it has one."""
        require(
            "posterior" in readings, "these readings have no posterior: turn Posterior on in the receiver"
        )
        return self._tracks.get(readings["run"])

    def keep(self, readings: Readings, track: Track) -> None:
        self._tracks.pop(readings["run"], None)
        self._tracks[readings["run"]] = track
        if len(self._tracks) > MAX_SENDERS:
            del self._tracks[next(iter(self._tracks))]
