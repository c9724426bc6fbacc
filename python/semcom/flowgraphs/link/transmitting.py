"""Items to a radio, a socket or a recording."""

import threading
import time
from collections import deque
from collections.abc import Callable
from itertools import islice
from typing import Any

import numpy as np

from semcom.blocks.link.item_source import ItemSource
from semcom.blocks.link.transmitter import Transmitter
from semcom.blocks.radio.hardware import RadioSink
from semcom.blocks.radio.sigmf_sink import SigmfSink
from semcom.flowgraphs.base import POLL_S, STUCK_S, Flowgraph
from semcom.flowgraphs.link.endpoints import close_target, stalled
from semcom.link.channel.spectrum import SpectrumMeter
from semcom.link.messages import Sent
from semcom.link.recorded_model import naming
from semcom.link.scoring.shortfall import CUT_SHORT
from semcom.link.sound import sound_metadata
from semcom.link.sources.feeds import Feed
from semcom.link.sources.source import Trace


class Transmitting(Flowgraph):
    """A live feed stops after `total` bursts. A trace has its own length.

    Through a radio, only bursts that reach the air count as sent.
    """

    def __init__(
        self, source: Trace | Feed, transmitter: Transmitter, target: Any, per_burst: int, total: int | None
    ) -> None:
        super().__init__()
        self.transmitter, self._target = transmitter, target
        self.sent = self.readings = self.capped = 0
        self.meter = transmitter.sender.meter = SpectrumMeter(transmitter.codec.waveform.occupancy)
        self._per_burst = per_burst
        self._made: deque[Sent | None] = deque()  # and not yet handed to the radio
        self._handed = 0
        self._empty_frames: set[int] = set()  # by their place among the frames handed to it
        if isinstance(target, RadioSink):
            transmitter.listen("sent", self._made.append)
            transmitter.on_empty_frame = lambda: self._made.append(None)
            target.feeder.listen("handed", self._on_handed)
        else:
            transmitter.listen("sent", self._count)
        if isinstance(target, SigmfSink):
            sound = source.sound if isinstance(source, Trace) else None
            target.writer.update(naming(transmitter.codec) | sound_metadata(sound))
            transmitter.listen("sent", target.annotate)
        if isinstance(source, Trace):
            self.chain(ItemSource(source.items, model=transmitter.codec), transmitter, target)
        else:
            self.chain(transmitter, target)
            threading.Thread(target=self._feed, args=(source, per_burst, total), daemon=True).start()

    def transmit(self, progress: Callable[[int], object], duration_s: float | None) -> None:
        """`duration_s` is by the host's clock, from when the transmitter is ready."""
        self.transmitter.codec.waveform.warm_up(receiving=False)
        try:
            with self.running(duration_s) as over:
                while not (over() or stalled(self._target)):
                    progress(self.sent)
                    self._ended.wait(POLL_S)
                if isinstance(self._target, RadioSink):
                    self._drain(self._target)
            cut_short = self.interrupted and not self.transmitter.live
            if cut_short and isinstance(self._target, SigmfSink) and not self._target.completed:
                self._target.writer.update({CUT_SHORT: True})
        finally:
            close_target(self._target, hurry=self.stopping or self.transmitter.error is not None)

    def _drain(self, radio: RadioSink) -> None:
        self.stopping = not self.ended
        radio.drain()
        self.stop_patience_s = STUCK_S if radio.gave_up else None
        unsent = len(radio.feeder.unsent - self._empty_frames)
        self.sent -= unsent
        self.readings = max(self.readings - unsent * self._per_burst, 0)

    def _on_handed(self, in_time: bool) -> None:
        sent = self._made.popleft()
        if sent is None:
            self._empty_frames.add(self._handed)
        elif in_time:
            self._count(sent)
        self._handed += 1

    def _count(self, sent: Sent) -> None:
        self.sent += 1
        self.readings += len(self.transmitter.codec.items_in(sent))
        if "requested_snr_db" in sent and sent["gain_db"] == 0:
            self.capped += 1

    def _feed(self, feed: Feed, per_burst: int, total: int | None) -> None:
        try:
            items = iter(feed)
            for burst in islice(iter(lambda: list(islice(items, per_burst)), []), total):
                while feed.waits and self.transmitter.waiting >= self.transmitter.sender.max_waiting:
                    time.sleep(0.01)
                self.transmitter.submit(np.array(burst, np.float32))
        except Exception as error:
            self.transmitter.error = error
        self.transmitter.finish()
