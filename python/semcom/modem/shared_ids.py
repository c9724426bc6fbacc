"""Telling two senders with one id from one sender that restarts, by the counts of their bursts.

A sender's counts rise, and make a line. A restart begins a new line, and the old one never goes on. Two
senders' counts keep stepping back onto a line that had been left.
"""

from semcom.modem.synchronising import MAX_SENDERS

MAX_LINES = 4
LEAST_CALM = 16  # bursts without such a step, after which the id has one sender again


class Lines:
    """Of one id."""

    def __init__(self) -> None:
        self._ends: list[int] = []  # each line's last count, the latest line first
        self._steps_back = 0
        self._calm = 0  # bursts since the last step back
        self._pace = 0  # the longest calm between two of them

    def shared(self, count: int) -> bool:
        """Takes the next burst's count, and says whether the id has several senders now."""
        ends = self._ends
        self._calm += 1
        if len(ends) == 1 and ends[0] < count and self._steps_back < 2:  # the usual case, quickly
            ends[0] = count
            return False
        continued = max((end for end in ends if end < count), default=None)
        if continued is None:
            if self._steps_back < 2:  # a restart whose first bursts were lost can look like one step
                self._steps_back = self._pace = 0
        else:
            if count <= ends[0]:
                self._pace = max(self._pace, self._calm) if self._steps_back else 0
                self._steps_back, self._calm = self._steps_back + 1, 0
            ends.remove(continued)
        self._ends = [count, *ends[: MAX_LINES - 1]]
        if self._steps_back >= 2 and self._calm > max(LEAST_CALM, 3 * self._pace):
            self._ends, self._steps_back = [count], 0
        return self._steps_back >= 2


class SharedIds:
    """The lines of the ids that were heard most lately."""

    def __init__(self) -> None:
        self._lines: dict[int, Lines] = {}

    def shared(self, run: int, count: int) -> bool:
        """Takes the next burst's id and count, and says whether that id has several senders now."""
        lines = self._lines.pop(run, None) or Lines()
        self._lines[run] = lines
        if len(self._lines) > MAX_SENDERS:
            del self._lines[next(iter(self._lines))]
        return lines.shared(count)
