"""Each sender's count of its bursts, which tells losses from restarts."""

import math
from dataclasses import dataclass


@dataclass
class Span:
    """Counts that rose, from one sender. `began` and `ended` are places in the order of all arrivals."""

    sender: int
    first: int
    began: int
    last: int = 0
    ended: int = 0
    received: int = 0
    restarted: bool = False  # its count fell afterwards
    first_s: float = math.nan
    last_s: float = math.nan
    pace_s: float = 0.0  # the longest that a burst has taken, or 0 if that is not known


class Counts:
    def __init__(self) -> None:
        self.received = 0
        self.spans: list[Span] = []
        self.stopped_s: float | None = None  # when the samples ended, if that was before their sender did
        self._latest: dict[int, Span] = {}

    def add(self, sender: int, burst: int, time_s: float = math.nan) -> None:
        self.received += 1
        span = self._latest.get(sender)
        if span is None or burst <= span.last:
            if span:
                span.restarted = True
            # Another thread may be reading: whatever is in `spans` is whole, and its sender is known.
            self._latest[sender] = span = Span(sender, burst, self.received, last=burst, first_s=time_s)
            self.spans.append(span)
        elif time_s > span.last_s:
            span.pace_s = max(span.pace_s, (time_s - span.last_s) / (burst - span.last))
        span.last, span.last_s, span.ended, span.received = burst, time_s, self.received, span.received + 1

    def _current(self) -> set[int]:
        """The senders that no other has replaced.

        A transmitter draws a new id when it restarts, so a new id is taken to replace one not heard since.
        """
        current: dict[int, Span] = {}
        for span in self.spans:
            if span.sender not in current:
                silent = (sender for sender in current if self._latest[sender].ended < span.began)
                current.pop(next(silent, span.sender), None)
            current[span.sender] = span
        return set(current)

    @property
    def restarts(self) -> int:
        return len(self.spans) - len(self._current())

    def expected(self, total: int | None) -> list[tuple[int | None, range]]:
        """The counts that each sender is known to have sent.

        With a declared `total`, each began at 0 and went on to the end, or at its pace until `stopped_s`.
        Nothing says how far one that was cut short by a restart had come, beyond the last burst heard of it.
        """
        if total is None:
            return [(span.sender, range(span.first, span.last + 1)) for span in self.spans]
        current = self._current()
        expected: list[tuple[int | None, range]] = []
        for span in self.spans:
            end = self._due(span, total) if span.sender in current and not span.restarted else 0
            expected.append((span.sender, range(max(span.last + 1, end))))
        return expected or [(None, range(total if self.stopped_s is None else 0))]

    def _due(self, span: Span, total: int) -> int:
        """How many bursts have had the time to arrive whole."""
        if self.stopped_s is None:
            return total
        return min(total, span.last + int((self.stopped_s - span.last_s) / span.pace_s) if span.pace_s else 0)

    def outside(self, due: range, start_s: float, end_s: float, burst_s: float) -> int:
        """How many of each sender's `due` bursts, of `burst_s` each, lie outside `start_s` to `end_s`.

        A sender is taken to have kept its mean pace. With no pace to go by, only those heard lie inside.
        """
        missing = 0
        for span in (self._latest[sender] for sender in self._current()):
            before = after = 0
            if span.last_s > span.first_s:
                pace_s = (span.last_s - span.first_s) / (span.last - span.first)
                before = max(round((span.first_s - start_s) / pace_s), 0)
                after = max(int((end_s - span.last_s - burst_s) / pace_s), 0)
            missing += max(min(span.first, due.stop) - due.start - before, 0)
            missing += max(due.stop - span.last - 1 - after, 0)
        return missing if self.spans else len(due)

    def passed(self, sender: int | None, burst: int) -> bool:
        """Whether a later burst of this sender, or of any if it is None, has come."""
        return any(span.last > burst for span in self.spans if sender in (None, span.sender))

    def reached(self, due: range | None) -> bool:
        """Whether the last of the `due` bursts has come from every sender."""
        if due is None or not self.spans:
            return False
        return all(self._latest[each].last + 1 == due.stop for each in self._current())

    @property
    def holes(self) -> int:
        return sum(span.last + 1 - span.first for span in self.spans) - self.received
