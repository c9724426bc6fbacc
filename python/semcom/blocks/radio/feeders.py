"""The last block before a radio: it hands bursts over in time, at their places, and sees the last one out."""

import time
from collections import deque
from collections.abc import Callable
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from semcom.blocks.base import Block, stretches
from semcom.blocks.messages import time_tag
from semcom.blocks.packets import LENGTH_TAG, PLACE_TAG, Packet
from semcom.errors import require

NAP_S = 0.002
BITE_S = 0.004  # of input, taken at a time
LEAD_S = 0.04  # a USRP gets its samples this long before their time
MARGIN_S = 0.001  # and a burst with less than this is late
RAMP_SAMPLES = 32  # of silence before a placed burst, in which a USRP comes on
BUFFER_S, LEAST_BUFFER = 0.004, 8192
QUEUE_S = 0.05  # of samples that wait for a streaming radio: so long may the host pause
SETTLE_S = 0.1  # for buffers that no driver tells of, and a radio's last reports
UNSEEN_S = 1.0  # allowed for what an unknown driver holds, beyond the queue that can be measured
REMEMBERED = 4096  # bursts, more than the buffers before a radio hold


class Handed(NamedTuple):
    number: int
    start_s: float  # on a USRP's clock
    stop: int  # in the feeder's output


class Feeder(Block):
    """Cuts its input into whole bursts and the samples between them, for `feed`.

    Listeners to `handed` hear of each burst in turn whether it went to the radio. Counted from 0 in that
    order, `unsent` has those that went to it and then not on the air.
    """

    def __init__(self, sample_rate_hz: float) -> None:
        super().__init__("Radio Sink", [np.complex64], [np.complex64])
        self._rate_hz = sample_rate_hz
        self.add_output("handed")
        self._probe: Any = None
        self._reader: Any = None
        self.prepare()
        self.begin()

    def watch(self, probe: Any, reader: Any) -> None:
        """GNU Radio would end this block with its input, before the radio has sent the last burst.

        So it never waits for input, and sees the end by `probe`, a sink on the same input that does end.
        `reader` is the block that takes its output.
        """
        self._probe, self._reader = probe, reader

    def feed(self, room: int) -> bool:
        """Works `_pieces` off. Returns whether it did anything."""
        raise NotImplementedError

    def drained(self) -> bool:
        """Called after the last piece, until it says that the radio may be stopped."""
        raise NotImplementedError

    def finish(self) -> None:
        """From any thread: takes no more input, and ends once what it has is on the air."""
        self._finishing = True

    def refused(self, time_s: float) -> None:
        """From any thread. A USRP says when it dropped a burst, not which: take the last one due."""
        due = [each.number for each in self._recent.copy() if each.start_s <= time_s]
        self.unsent.update([number for number in due if number not in self.unsent][-1:])

    def taken(self) -> int:
        """From any thread: how much of its output the radio has taken."""
        return int(self._reader.nitems_read(0)) if self._reader and self._reader.detail() else 0

    def abandon(self) -> int:
        """From any thread: gives up the bursts that a stalled radio has not sent, and says how many."""
        aired = self.taken() - self._held()
        stuck = {each.number for each in self._recent.copy() if each.stop > aired} - self.unsent
        self.unsent.update(stuck)
        return len(stuck)

    def prepare(self) -> None:
        self.late, self.delay_s = 0, 0.0
        self.unsent: set[int] = set()
        self._bursts = 0

    def begin(self) -> None:
        self._recent: deque[Handed] = deque(maxlen=REMEMBERED)
        self._pieces: deque[Packet] = deque()
        self._parts: list[np.ndarray] = []  # of a burst that still lacks samples
        self._tags: dict[str, Any] = {}
        self._lacking = 0
        self._origin: int | None = None  # where the sender's sample 0 lies on the radio's clock
        self._place = 0  # of the last burst that had one
        self._finishing = self._writer_done = False

    def busy(self) -> bool:
        return bool(self._probe or self._pieces or self._finishing)

    def step(self, items: np.ndarray, room: int) -> int:
        self._finishing |= self._writer_done and not len(items)
        self._writer_done = bool(self._probe and self._probe.detail().done())
        bite = max(round(BITE_S * self._rate_hz), self._lacking)
        items = items[: 0 if self._pieces or self._finishing else bite]
        if len(items):
            self._cut(items.copy())
        if self._finishing and not self._pieces:
            self.end() if self.drained() else time.sleep(NAP_S)
        elif not self.feed(room) and not len(items):
            time.sleep(NAP_S)
        return len(items)

    def _cut(self, items: np.ndarray) -> None:
        for samples, tags in stretches(self, items, [LENGTH_TAG, PLACE_TAG]):
            if LENGTH_TAG in tags:
                require(not self._lacking, f"a {LENGTH_TAG} tag came before the last burst was whole")
                self._lacking, self._tags = max(int(tags[LENGTH_TAG]), 0), tags
            if inside := min(self._lacking, len(samples)):
                self._parts.append(samples[:inside])
                self._lacking -= inside
                if not self._lacking:
                    self._pieces.append(Packet(np.concatenate(self._parts), self._tags))
                    self._parts = []
            if inside < len(samples):
                self._pieces.append(Packet(samples[inside:], {}))

    def _placed(self, tags: dict[str, Any], otherwise: int) -> int:
        """A burst's first sample. The first of a sender's clock goes at `otherwise`."""
        place = int(tags[PLACE_TAG])
        if self._origin is None or place < self._place:
            self._origin = otherwise - place
        self._place = place
        return self._origin + place

    def _hand(self, in_time: bool, start_s: float = 0.0) -> None:
        if in_time:
            self._recent.append(Handed(self._bursts, start_s, self.emitted))
        self._bursts += 1
        self.publish("handed", [in_time])

    def _held(self) -> int:
        """Samples that are known to wait beyond this block's own buffer."""
        return 0

    def _silence(self, count: int) -> None:
        self.emit(np.broadcast_to(np.complex64(0), max(count, 0)))


class StreamFeeder(Feeder):
    """For a radio that only streams, and whose driver holds `queue_s` back. Its pull sets the pace.

    Where that is less than `QUEUE_S`, this block's own buffer holds the rest. The end is played out for
    `longest_queue_s`, if another version of the driver holds that much.
    """

    def __init__(self, sample_rate_hz: float, queue_s: float | None, longest_queue_s: float = 0.0) -> None:
        super().__init__(sample_rate_hz)
        self._queue_s, self._longest_queue_s = queue_s, longest_queue_s
        buffer_s = BUFFER_S if queue_s is None else max(BUFFER_S, QUEUE_S - queue_s)
        self._buffer = max(round(buffer_s * sample_rate_hz), LEAST_BUFFER)
        self.set_min_output_buffer(0, self._buffer)

    def begin(self) -> None:
        super().begin()
        self._unbroken = False  # the input has pauses of its own, to which nothing may be added
        self._began_s = self._until_s = 0.0

    def feed(self, room: int) -> bool:
        self._began_s = self._began_s or time.monotonic()
        if self._queue_s is None:
            self.delay_s = max(self.emitted / self._rate_hz - (time.monotonic() - self._began_s), 0.0)
        else:
            self.delay_s = self._queue_s + self._buffer / self._rate_hz
        before = self.emitted
        if not (self._pieces or self._lacking or self._unbroken or self._writer_done):
            self._silence(min(room, round(BITE_S * self._rate_hz)))
        while self._pieces:
            samples, tags = self._pieces.popleft()
            if PLACE_TAG in tags:
                self._silence(self._placed(tags, self.emitted) - self.emitted)
            self._unbroken |= PLACE_TAG in tags or not tags
            self.emit(samples)
            if tags:
                self._hand(True)
        return self.emitted > before

    def drained(self) -> bool:
        """A driver sends only full buffers, and throws away those that wait when its stream is closed."""
        if self._queue_s is not None:
            held_s = self.delay_s + self._longest_queue_s
            self._silence(round((1.25 * held_s + SETTLE_S) * self._rate_hz))
            return True
        self._until_s = self._until_s or time.monotonic() + self.delay_s + UNSEEN_S
        self._silence(round(SETTLE_S * self._rate_hz))
        return time.monotonic() >= self._until_s

    def _held(self) -> int:
        return round((self.delay_s if self._queue_s is None else self._queue_s) * self._rate_hz)


class TimedFeeder(Feeder):
    """For a USRP, whose clock `now_s` reads. Unless `continuous`, it sends nothing between bursts."""

    def __init__(self, sample_rate_hz: float, now_s: Callable[[], float], continuous: bool) -> None:
        self._now_s, self._continuous = now_s, continuous
        super().__init__(sample_rate_hz)
        self._lead = round(LEAD_S * sample_rate_hz)
        self._margin = 0 if continuous else round(MARGIN_S * sample_rate_hz)

    def begin(self) -> None:
        super().begin()
        self._timed = self._continuous  # once gr-uhd has had a time, it gives one to every burst
        self._next = self._sent = 0  # on the radio's clock: the next input sample, and the end of those sent

    def feed(self, room: int) -> bool:
        count = len(self._pieces)
        now = self._now() if count else 0
        while self._pieces:
            samples, tags = self._pieces[0]
            start = self._start(tags, now)
            if start > now + self._lead:
                break
            self._pieces.popleft()
            self._timed |= PLACE_TAG in tags
            in_time = start >= max(now + self._margin * self._timed, self._sent)
            if in_time and (tags or self._continuous):
                ramp = min(self._ramp(samples, tags), start - max(now + self._margin, self._sent))
                self._send(np.pad(samples, (ramp, 0)) if ramp > 0 else samples, start - max(ramp, 0))
                self.delay_s = max(self.delay_s, (start - now) / self._rate_hz)
            self._next = start + len(samples)
            self.late += bool(tags) and not in_time
            if tags:
                self._hand(in_time, start / self._rate_hz)
        return len(self._pieces) < count

    def drained(self) -> bool:
        now = self._now()
        return now >= self._sent + SETTLE_S * self._rate_hz

    def _ramp(self, samples: np.ndarray, tags: dict[str, Any]) -> int:
        """The zeros to put before a placed burst that has none of its own, such as a slot of the stream."""
        bare = PLACE_TAG in tags and not self._continuous and samples[: RAMP_SAMPLES // 2].any()
        return RAMP_SAMPLES if bare else 0

    def _now(self) -> int:
        """Reads the clock. Bursts without a time end that much later if gr-uhd has yet to take them."""
        now = round(self._now_s() * self._rate_hz)
        if self._reader and not self._timed:
            unread = self.emitted - self.taken()
            if unread:
                self._sent = max(self._sent, now + unread)
        return now

    def _start(self, tags: dict[str, Any], now: int) -> int:
        if PLACE_TAG in tags:
            follows = self._continuous and self._next >= now
            return self._placed(tags, self._next if follows else max(self._sent, now + self._lead))
        if self._origin is not None and not tags:
            return self._next
        start = max(self._next, self._sent)
        if not self._timed:
            return max(start, now)
        return start if start >= now + self._margin else now + self._lead

    def _send(self, samples: np.ndarray, start: int) -> None:
        tags: dict[str, Any] = {} if self._continuous else {LENGTH_TAG: len(samples)}
        if self._timed and not (self._continuous and start == self._sent):
            seconds, fraction = divmod(start / Fraction(self._rate_hz), 1)
            tags["tx_time"] = time_tag(seconds, float(fraction))
        self.emit(samples, **tags)
        self._sent = start + len(samples)
