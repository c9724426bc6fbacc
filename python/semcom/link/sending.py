"""From items to the samples of a burst, through any codec and waveform."""

import threading
from collections import deque

import numpy as np

from semcom.array_types import ComplexArray, FloatArray
from semcom.errors import require
from semcom.link.channel.emulation import Emulation
from semcom.link.channel.spectrum import SpectrumMeter, at_peak, check_equal_peak
from semcom.link.codecs.codec import UNKNOWN, Codec
from semcom.link.messages import Sent
from semcom.link.sources.source import are_finite
from semcom.modem.schedule import Turn
from semcom.modem.waveform import Framing

MAX_PER_BURST = 4096
MAX_WAITING_BURSTS = 1024


class Sender:
    """Gathers items into bursts, which wait for their turn and are then encoded, each once.

    Args:
        codec: Encodes them.
        per_burst: Items in each burst.

    Attributes:
        state: What the encoder is told of the link.
        meter: If one is set, it is given each burst's samples, before any emulated loss.
        max_waiting: The most bursts that `submit` lets wait.
        clamped: Items outside the model's range, whether or not the codec sends them.
        skipped: Items that were not finite, and inputs that held none.
        withheld: Good items in a burst that could not be sent.
        dropped: Live bursts that gave way to newer ones.
    """

    def __init__(self, codec: Codec, per_burst: int = 1) -> None:
        require(per_burst in range(1, MAX_PER_BURST + 1), f"a burst carries 1 to {MAX_PER_BURST:,} messages")
        most = max(codec.waveform.max_symbols // codec.symbols, 1)
        fits = per_burst <= most or codec.waveform.scheduled  # a schedule's transmitter has its own rule
        require(fits, f"a burst holds {most:,} of {codec.name}'s items at most: ask for fewer")
        self.codec, self.per_burst = codec, int(per_burst)
        self.state = UNKNOWN
        self._peak_dbfs: float | None = None
        self.meter: SpectrumMeter | None = None
        self.max_waiting = MAX_WAITING_BURSTS
        self.clamped = self.skipped = self.withheld = self.dropped = 0
        self._waiting: deque[Turn] = deque()
        self._partial: FloatArray = np.empty((0, *codec.item_shape), np.float32)
        self._dropped_since_taken = 0
        self._lock = threading.Lock()

    @property
    def waiting(self) -> int:
        """How many whole bursts wait."""
        return len(self._waiting)

    @property
    def left_over(self) -> int:
        """How many items wait for others to fill their burst."""
        return len(self._partial)

    def hold_peaks(self, peak_dbfs: float) -> None:
        """From now on each burst goes out with its largest sample at this level, whatever its mean power."""
        check_equal_peak(peak_dbfs, self.codec.waveform)
        self._peak_dbfs = peak_dbfs

    def gather(self, items: FloatArray, last: bool) -> None:
        """Takes (N, *item_shape), or the same flat. If they are the `last`, a burst need not be full."""
        codec, size = self.codec, self.per_burst
        items = codec.as_items(items)
        finite = items[are_finite(items)]
        if not codec.waveform.scheduled:  # where it is, an empty slot is nothing to warn of
            self.skipped += len(items) - len(finite)
        self.clamped += codec.count_outside(finite)
        items = np.concatenate([self._partial, items] if len(self._partial) else [items])
        stop = len(items) if last else len(items) - len(items) % size
        sendable = codec.sendable(items[:stop])
        holed = set((np.flatnonzero(~sendable) // size * size).tolist())
        self.withheld += sum(int(sendable[start : start + size].sum()) for start in holed)
        self._waiting.extend(
            Turn(items[start : start + size], start not in holed) for start in range(0, stop, size)
        )
        self._partial = items[stop:]

    def submit(self, items: FloatArray) -> None:
        """From any thread: live items, to go as soon as they can. A full queue drops its oldest burst."""
        with self._lock:
            self.gather(items, last=True)
            while len(self._waiting) > self.max_waiting:
                self._waiting.popleft()
                self.dropped += 1
                self._dropped_since_taken += 1

    def take(self) -> Turn:
        """The burst that has waited longest."""
        with self._lock:
            turn, dropped = self._waiting.popleft(), self._dropped_since_taken
            self._dropped_since_taken = 0
        return turn._replace(dropped_before=dropped) if dropped else turn

    def clear(self) -> None:
        """Forgets all that waits."""
        with self._lock:
            self._waiting.clear()
            self._partial, self._dropped_since_taken = self._partial[:0], 0

    def encode(self, items: FloatArray, burst: int) -> tuple[ComplexArray, Sent]:
        """The payload of one burst's items, and the truth of the burst with this count."""
        payload, truth = self.codec.encode(items, self.state)
        self.clamped += self.codec.count_peaky(payload)
        sent = Sent(truth, burst=burst, fingerprint=self.codec.fingerprint)
        sent.payload = payload
        return payload, sent

    def frame(
        self, framer: Framing, items: FloatArray, emulation: Emulation | None = None
    ) -> tuple[ComplexArray, Sent]:
        """The framer's next burst, and its truth, whose `sample` and `length` say where in these it lies.

        With `emulation` it goes out lower, by as much as its sender's distance would take from it.
        """
        payload, sent = self.encode(items, framer.count)
        place = framer.place(len(payload))
        sent.update(sample=place.offset, length=place.length, run=framer.run, sender=framer.run, gain_db=0.0)
        samples = framer.frame(payload, self.codec.fingerprint)
        if self._peak_dbfs is not None:
            samples = at_peak(samples, self._peak_dbfs)
        if self.meter:
            self.meter.push(samples)
        if emulation:  # a loss on the way, which comes after any back-off that a peak has cost
            snr_db = emulation.requested_snr_db(sent["burst"], sent["distance_m"])
            sent.update(gain_db=emulation.gain_db(snr_db), requested_snr_db=snr_db)
            samples = samples * np.float32(10 ** (sent["gain_db"] / 20))
        return samples, sent

    def warnings(self) -> dict[str, str]:
        """By topic, what the user should know of the items that did not go out as they came."""
        found = {}
        if self.clamped:
            found["clamped"] = self.codec.outside_warning(self.clamped)
        if self.skipped:
            found["skipped"] = f"skipped {self.skipped:,} inputs that were no {self.codec.source.describe()}"
        if self.withheld:
            found["withheld"] = (
                f"{self.withheld:,} good items were not sent, since their bursts held one that could not be: "
                "send one in each burst"
            )
        if self.dropped:
            found["dropped"] = f"dropped {self.dropped:,} bursts that came too fast"
        return found
