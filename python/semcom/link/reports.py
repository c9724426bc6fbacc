"""The return path: what a receiver measured of a burst, and what an encoder makes of such reports."""

import math
import threading
from collections import deque
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple

from semcom.errors import require
from semcom.link.codecs.codec import UNKNOWN, LinkState
from semcom.modem.synchronising import Burst

DEFAULT_TIMEOUT_S = 1.0
MAX_DELAY_S = 60.0
MAX_ON_THE_WAY = 1 << 16  # reports. Beyond that, new ones are dropped.
MAX_SNR_DB = 100.0  # either way. A receiver of samples without noise measures more.


class Report(NamedTuple):
    """What a receiver measured of one burst, whether or not it could decode it.

    Args:
        snr_db: The Es/N0 of its known symbols.
        sender: Its sender's id, or None for a report to any sender.
        burst: Its count, if that is known.
    """

    snr_db: float
    sender: int | None = None
    burst: int | None = None

    @classmethod
    def of(cls, burst: Burst) -> "Report":
        return cls(float(burst.snr_db), int(burst.run), int(burst.number))

    @classmethod
    def read(cls, message: Any) -> "Report | None":
        """From a number, or a dictionary with `snr_db` and perhaps `sender`. None from anything else."""
        fields = message if isinstance(message, Mapping) else {"snr_db": message}
        snr_db, sender = fields.get("snr_db"), fields.get("sender")
        if not isinstance(snr_db, Real) or isinstance(snr_db, bool) or snr_db != snr_db:
            return None
        return cls(snr_db, sender) if sender is None or isinstance(sender, Real) else None  # type: ignore[arg-type]

    def fields(self) -> dict[str, Any]:
        """The keys of its message."""
        return self._asdict()


class ReturnPath:
    """Holds reports back for a delay, and says what an encoder knows at a given time.

    Times are in seconds, on any one clock. Reports may be added from any thread.

    Args:
        sender: Reports on any other are ignored. With None, all are taken.
        delay_s: After which a report is known.
        timeout_s: Once a burst has been out for so long with no report since, the last one is forgotten.

    Attributes:
        taken: How many reports on its sender have come.
        told: How many bursts have been encoded with a report.
        untold: How many without one, and so with their codec's default.
    """

    def __init__(
        self, sender: int | None = None, delay_s: float = 0.0, timeout_s: float = DEFAULT_TIMEOUT_S
    ) -> None:
        require(timeout_s > 0, f"a report cannot time out after {timeout_s:g} s: give more than 0")
        self.sender, self.delay_s, self._timeout_s = sender, delay_s, timeout_s
        self.taken = self.told = self.untold = 0
        self._on_the_way: deque[tuple[float, float]] = deque()
        self._known = UNKNOWN
        self._unanswered_s = math.inf  # when the first burst after the latest report went out
        self._lock = threading.Lock()

    @property
    def delay_s(self) -> float:
        return self._delay_s

    @delay_s.setter
    def delay_s(self, value: float) -> None:
        require(0 <= value <= MAX_DELAY_S, f"a report's delay lies between 0 and {MAX_DELAY_S:g} s")
        self._delay_s = value

    def add(self, report: Report, time_s: float) -> None:
        """Takes a report whose delay begins at this time."""
        if self.sender is not None and report.sender not in (None, self.sender):
            return
        with self._lock:
            self.taken += 1
            self._arrive(time_s - self._delay_s - self._timeout_s)  # so that an idle sender hoards none
            if len(self._on_the_way) < MAX_ON_THE_WAY:
                self._on_the_way.append((time_s, float(min(max(report.snr_db, -MAX_SNR_DB), MAX_SNR_DB))))

    def state(self, time_s: float) -> LinkState:
        """For a burst that goes out at this time."""
        with self._lock:
            self._arrive(time_s - self._delay_s)
            if time_s - self._unanswered_s > self._timeout_s:
                self._known = UNKNOWN
            self._unanswered_s = min(self._unanswered_s, time_s)
            if self._known.snr_db is None:
                self.untold += 1
            else:
                self.told += 1
            return self._known

    def clear(self) -> None:
        """Forgets every report."""
        with self._lock:
            self._on_the_way.clear()
            self._known, self._unanswered_s = UNKNOWN, math.inf

    def _arrive(self, begun_by_s: float) -> None:
        while self._on_the_way and self._on_the_way[0][0] <= begun_by_s:
            self._known, self._unanswered_s = LinkState(self._on_the_way.popleft()[1]), math.inf


def summarise(paths: Sequence[ReturnPath]) -> dict[str, Any]:
    """The counts of paths that share a delay, for JSON."""
    counts = {key: sum(getattr(path, key) for path in paths) for key in ("taken", "told", "untold")}
    return {"delay_s": paths[0].delay_s, **counts}
