"""Any complex payload to bursts."""

from collections import deque

import numpy as np

from semcom.blocks.base import Block
from semcom.blocks.packets import SKIPPED_TAG, Packet, Packets, waveform_tags
from semcom.errors import require
from semcom.modem import baseband
from semcom.modem.waveform import DEFAULT_WAVEFORM, Waveform, named


class Framer(Block):
    """Makes a burst of each `packet_len` packet.

    Args:
        payload_symbols: Items that have no such tag make a burst for each so many.
        level_dbfs: At which symbols of power 1 go out.
        run: The sender's id, or -1 to draw one.
        waveform: The name of one that sends bursts.
        min_snr_db: On OFDM, the lowest Es/N0 at which its bursts must be found. A lower one costs time.
        dft_spread: On OFDM, spreads the payload by a DFT, which lowers its peaks.
    """

    def __init__(
        self,
        payload_symbols: int = 2,
        level_dbfs: float = baseband.DEFAULT_LEVEL_DBFS,
        run: int = -1,
        waveform: str | Waveform = DEFAULT_WAVEFORM,
        min_snr_db: float | None = None,
        dft_spread: bool = False,
    ) -> None:
        super().__init__("Framer", [np.complex64], [np.complex64])
        self._waveform = waveform = named(waveform, min_snr_db=min_snr_db, dft_spread=dft_spread)
        require(
            not waveform.scheduled,
            f"a Framer cannot keep the schedule of the {waveform.name} waveform: use a Transmitter",
        )
        most = waveform.max_symbols
        require(payload_symbols in range(1, most + 1), f"a burst carries 1 to {most} symbols")
        self.framer = waveform.framer(
            level_dbfs, None if run < 0 else run, 0.0, baseband.DEFAULT_SAMPLE_RATE_HZ
        )
        self._payload_symbols = int(payload_symbols)
        self._waiting: deque[Packet] = deque()
        self.begin()

    def prepare(self) -> None:
        self._waveform.warm_up(receiving=False)

    def begin(self) -> None:
        self._packets = Packets(self._payload_symbols, self._waveform.max_symbols)
        self._waiting.clear()
        self._first_tags = waveform_tags(self._waveform)

    def busy(self) -> bool:
        return bool(self._waiting)

    def step(self, items: np.ndarray, room: int) -> int:
        used = 0 if self._waiting else len(items)
        for packet in self._packets.push(items[:used], self.tags_in(used)):
            size = len(packet.items) if packet.tags else self._payload_symbols
            self._waiting.extend(Packet(payload, packet.tags) for payload in packet.items.reshape(-1, size))
        stop = self.emitted + room
        while self._waiting and self.emitted < stop:
            payload, tags = self._waiting.popleft()
            self.framer.count += tags.get(SKIPPED_TAG, 0)
            samples = self.framer.frame(payload, tags.get("fingerprint", 0))
            distance = {"distance_m": tags["distance_m"]} if "distance_m" in tags else {}
            self.emit(samples, packet_len=len(samples), **distance, **self._first_tags)
            self._first_tags = {}
        return used
