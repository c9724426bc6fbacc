"""What a receiving end knows of what was sent. It scores readings and has no part in making them."""

import threading
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Container, Iterator
from functools import cached_property

import numpy as np

from semcom.array_types import FloatArray
from semcom.errors import InputError, require
from semcom.link.codecs.codec import Codec, has_fixed_length
from semcom.link.measurements import Pairing, annotated_items
from semcom.link.messages import Values
from semcom.link.scoring.counts import Counts
from semcom.link.scoring.recogniser import Identity, Recogniser
from semcom.link.scoring.shortfall import CUT_SHORT
from semcom.link.traces import KnownBursts
from semcom.recording import Annotation, Recording

MAX_UNANSWERED = 100_000  # a sender's bursts kept for their readings, which a flowgraph's buffers delay

#: Sender, count, and the truth if it is known.
Missed = tuple[int | None, int, Values | None]


class Truth:
    """Knows no items. Losses show as holes in the count, and at both ends too if a `total` is declared."""

    knows_items = False
    knows_senders = False  # so that any other's bursts are not counted

    def __init__(self, total: int | None = None) -> None:
        self.total = total
        #: The counts from the first burst that is sent to the last, if they are known.
        self.due = None if total is None else range(total)
        self._arrivals = 0

    def recognise(self, items: FloatArray) -> Identity | None:
        """The sender and count of a burst that carries neither, or None if none was sent with these items.

        Where no items are known, bursts are counted as they arrive.
        """
        self._arrivals += 1
        return 0, self._arrivals - 1

    def missing(self, counts: Counts, start_s: float, end_s: float, burst_s: float) -> int | None:
        """The bursts of the run that lie outside samples of these times. None if its length is unknown."""
        return None if self.due is None else counts.outside(self.due, start_s, end_s, burst_s)

    def take(self, readings: Values, count: int) -> Values | None:
        """For a burst that arrived with `count` items."""
        return None

    def lose(self, sent: Values) -> None:
        """Counts as lost after all the burst whose truth `take` has just given."""

    def sent_and_lost(self, counts: Counts, ended: bool) -> tuple[Counter, Counter]:
        """Bursts, by sender."""
        sent: Counter = Counter()
        for sender, numbers in counts.expected(self.total):
            sent[sender] += len(numbers)
        lost = sent.copy()
        for span in counts.spans:
            lost[span.sender] -= span.received
        return sent, lost

    def missed(self, counts: Counts, heard: Container[tuple[int, int]], count: int) -> Iterator[Missed]:
        """The bursts not `heard`, where a burst that was has `count` items."""
        for sender, numbers in counts.expected(self.total):
            yield from ((sender, n, self._sent_in(n, count)) for n in numbers if (sender, n) not in heard)

    def _sent_in(self, number: int, count: int) -> Values | None:
        return None


class GivenTruth(Truth):
    """The transmitter's own source, opened at the receiving end."""

    knows_items = True

    def __init__(self, codec: Codec, bursts: KnownBursts) -> None:
        super().__init__(bursts.total)
        self._codec, self._items, self._holes = codec, bursts.items, bursts.holes
        if self.due and self._holes:  # those at either end are no part of the run
            first = next((number for number in self.due if number not in self._holes), 0)
            last = next((number for number in reversed(self.due) if number not in self._holes), -1)
            self.due = range(first, last + 1)

    def recognise(self, items: FloatArray) -> Identity | None:
        return self._recogniser.find(items)

    @cached_property
    def _recogniser(self) -> Recogniser:
        require(self.total, f"{self._codec.name}'s bursts carry no count: give the transmitter's --total")
        sent = (((0, number), self._items(number, 1)) for number in range(self.total or 0))
        return Recogniser((identity, items) for identity, items in sent if items is not None)

    def take(self, readings: Values, count: int) -> Values | None:
        sent = self._sent_in(readings["burst"], count)
        given = len(self._codec.items_in(sent)) if sent else 0
        require(
            given == count or (given and not has_fixed_length(self._codec)),
            f"burst {readings['burst']} has {count} messages and the truth has {given} for it: "
            "give the transmitter's source, --per-burst and --total",
        )
        return sent

    def sent_and_lost(self, counts: Counts, ended: bool) -> tuple[Counter, Counter]:
        """A hole in the source was not sent, so it is not lost."""
        sent, lost = super().sent_and_lost(counts, ended)
        for sender, numbers in counts.expected(self.total):
            holes = sum(number in numbers for number in self._holes)
            sent[sender] -= holes
            lost[sender] -= holes
        return sent, lost

    def missed(self, counts: Counts, heard: Container[tuple[int, int]], count: int) -> Iterator[Missed]:
        return (each for each in super().missed(counts, heard, count) if each[1] not in self._holes)

    def _sent_in(self, number: int, count: int) -> Values | None:
        items = self._items(number, count)
        return None if items is None else self._codec.truth(items)


class AnnotatedTruth(Truth):
    """A recording's annotations. Those of other models count only if there are no others.

    A burst that arrives was sent, annotated or not. A receiver notes its losses last, so in a recording
    that it left `unfinished` the holes in the count stand in for them. Annotations do not say how long
    the run was meant to be, which is what a `declared` total does.
    """

    def __init__(
        self,
        codec: Codec,
        annotations: list[Annotation],
        unfinished: bool = False,
        declared: int | None = None,
    ) -> None:
        numbered = [each for each in annotations if each.burst is not None]
        ours = [each for each in numbered if each.fingerprint in (None, codec.fingerprint)] or numbered
        super().__init__(len(ours))
        self.knows_items = any(each.numbers for each in ours)
        self._codec, self._pairing = codec, Pairing(ours)
        self._known = {(each.run, each.burst) for each in ours} if unfinished else None
        self._declared = declared
        self._taken: Annotation | None = None
        self._given_back: list[Annotation] = []
        self._annotated = max((each.burst or 0 for each in ours), default=-1) + 1
        self._ours = ours

    def recognise(self, items: FloatArray) -> Identity | None:
        return self._recogniser.find(items) if self.knows_items else super().recognise(items)

    @cached_property
    def _recogniser(self) -> Recogniser:
        in_order = sorted(self._ours, key=lambda each: (each.sample, each.burst))
        return Recogniser(((each.run or 0, each.burst or 0), each.numbers or ()) for each in in_order)

    def missing(self, counts: Counts, start_s: float, end_s: float, burst_s: float) -> int | None:
        if self._declared is None:
            return None
        reached = max([self._annotated, *(span.last + 1 for span in counts.spans)])
        return max(self._declared - reached, 0)

    def take(self, readings: Values, count: int) -> Values | None:
        self._taken = annotation = self._pairing.take(readings["run"], readings["burst"], readings["sample"])
        if self._known is not None:
            self._known.add((readings["run"], readings["burst"]))
        sent = self._values(annotation) if annotation else None
        given = len(self._codec.items_in(sent)) if sent else count
        require(
            given == count or not has_fixed_length(self._codec),
            f"burst {readings['burst']} has {count} messages and its annotation {given}: fix the annotation",
        )
        return sent

    def lose(self, sent: Values) -> None:
        assert self._taken
        self._given_back.append(self._taken)

    def sent_and_lost(self, counts: Counts, ended: bool) -> tuple[Counter, Counter]:
        lost = Counter(each.run for each in self._left())
        lost.update(sender for sender, _, _ in self._holes(counts))
        sent = lost.copy()
        for span in counts.spans:
            sent[span.sender] += span.received
        return sent, lost

    def missed(self, counts: Counts, heard: Container[tuple[int, int]], count: int) -> Iterator[Missed]:
        for each in self._left():
            ours = each.fingerprint in (None, self._codec.fingerprint) or not self._codec.item_shape
            yield each.run, each.burst or 0, self._values(each) if ours else None
        yield from self._holes(counts)

    def _left(self) -> list[Annotation]:
        return [*self._pairing.left(), *self._given_back]

    def _holes(self, counts: Counts) -> Iterator[Missed]:
        known = self._known or set()
        for sender, numbers in counts.expected(None) if known else ():
            yield from ((sender, n, None) for n in numbers if known.isdisjoint([(sender, n), (None, n)]))

    def _values(self, annotation: Annotation) -> Values | None:
        if annotation.numbers is None:
            return None
        items, shape = annotated_items(self._codec, annotation), self._codec.item_shape
        if items is None or not np.isfinite(items).all():
            raise InputError(
                f"the truth of burst {annotation.burst} is no items of shape {shape}: "
                "give the sender's --model"
            )
        return self._codec.truth(items)


def annotated_total(recording: Recording) -> int | None:
    """The length of the run, if the recording is whole and annotates one run from its first burst."""
    numbers = sorted(each.burst for each in recording.annotations if each.burst is not None)
    whole = not (recording.warnings or recording.info.get(CUT_SHORT))
    return len(numbers) if whole and numbers and numbers == list(range(len(numbers))) else None


class SentTruth(Truth):
    """The `sent` messages of transmitters in the same flowgraph. An Encoder's name no sender."""

    knows_items = knows_senders = True

    def __init__(self) -> None:
        super().__init__()
        self.kept: list[Missed] | None = None  # the lost bursts, once this is made a list
        self._waiting: defaultdict[int | None, OrderedDict[int, Values]] = defaultdict(OrderedDict)
        self._sent: Counter = Counter()
        self._lost: Counter = Counter()
        self._lock = threading.Lock()

    def add(self, sent: Values) -> None:
        with self._lock:
            sender = sent.get("run")
            self._sent[sender] += 1
            self._waiting[sender][sent["burst"]] = sent
            if len(self._waiting[sender]) > MAX_UNANSWERED:
                self._give_up(sender)

    def recognise(self, items: FloatArray) -> Identity | None:
        """Of the senders whose waiting bursts hold these items, the one that would have lost fewest."""
        found = []
        with self._lock:
            for sender, waiting in self._waiting.items():
                for lost, (number, sent) in enumerate(waiting.items()):
                    if np.array_equal(np.ravel(sent["items"]).astype(np.float32), np.ravel(items)):
                        found.append((lost, number, sender or 0))
                        break
        if not found:
            return None
        _, number, sender = min(found)
        return sender, number

    def take(self, readings: Values, count: int) -> Values | None:
        with self._lock:
            sender = readings.get("run") if readings.get("run") in self._waiting else None
            waiting = self._waiting.get(sender, OrderedDict())
            if readings["burst"] not in waiting:
                return None
            while next(iter(waiting)) != readings["burst"]:
                self._give_up(sender)
            return waiting.pop(readings["burst"])

    def lose(self, sent: Values) -> None:
        with self._lock:
            self._count_lost(sent.get("run"), sent)

    def sent_and_lost(self, counts: Counts, ended: bool) -> tuple[Counter, Counter]:
        with self._lock:
            left = Counter({sender: len(waiting) for sender, waiting in self._waiting.items()})
            return self._sent.copy(), self._lost + left if ended else self._lost.copy()

    def missed(self, counts: Counts, heard: Container[tuple[int, int]], count: int) -> Iterator[Missed]:
        yield from self.kept or ()
        yield from ((sender, *each) for sender, waiting in self._waiting.items() for each in waiting.items())

    def _give_up(self, sender: int | None) -> None:
        _, sent = self._waiting[sender].popitem(last=False)
        self._count_lost(sender, sent)

    def _count_lost(self, sender: int | None, sent: Values) -> None:
        self._lost[sender] += 1
        if self.kept is not None:
            self.kept.append((sender, sent["burst"], sent))
