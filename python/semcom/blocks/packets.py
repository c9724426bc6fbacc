"""Gathering the packets of a tagged stream, however long they are against GNU Radio's buffers."""

from typing import Any, NamedTuple

import numpy as np

from semcom.errors import require
from semcom.modem.waveform import DEFAULT_WAVEFORM, Waveform, named, settings_in

LENGTH_TAG = "packet_len"
PLACE_TAG = "tx_sample"  # where a burst that must keep its place begins, on its sender's clock
SKIPPED_TAG = "skipped"  # how many packets an Encoder left out before this one, whose counts are used up
CLIPPED_TAG = "clipped_samples"  # how many of a radio's own samples have been at full scale so far
WAVEFORM_TAG = "waveform"  # on a run's first burst: the `name` and the settings of its waveform


def waveform_tags(waveform: Waveform) -> dict[str, Any]:
    """For a run's first burst. There is none where the rates are those that blocks assume without it."""
    if waveform.name in (DEFAULT_WAVEFORM, "stream"):
        return {}
    return {WAVEFORM_TAG: {"name": waveform.name, **waveform.settings}}


def tagged_waveform(tags: dict[str, Any]) -> Waveform | None:
    """The inverse of `waveform_tags`. Another block's tag of the same key is none of ours."""
    value = tags.get(WAVEFORM_TAG)
    if not isinstance(value, dict) or "name" not in value:
        return None
    return named(str(value["name"]), **settings_in(value))


class Packet(NamedTuple):
    items: np.ndarray
    tags: dict[str, Any]  # empty for a stretch outside any packet


class Packets:
    """Gathers packets.

    Args:
        loose: Items outside a packet come out too, in stretches of a multiple of so many.
        longest: A packet of more items is refused.
    """

    def __init__(self, loose: int, longest: int) -> None:
        self._loose, self._longest = loose, longest
        self._held = np.empty(0, np.complex64)
        self._tags: dict[str, Any] = {}

    def push(self, items: np.ndarray, tags: list[tuple[int, dict[str, Any]]]) -> list[Packet]:
        packets: list[Packet] = []
        start = 0
        for offset, group in tags:
            if LENGTH_TAG in group:
                self._take(items[start:offset], packets)
                require(not len(self._held), f"a {LENGTH_TAG} tag came before the last packet was whole")
                require(
                    group[LENGTH_TAG] in range(1, self._longest + 1),
                    f"a packet has 1 to {self._longest} symbols, not {group[LENGTH_TAG]}",
                )
                self._tags, start = group, offset
        self._take(items[start:], packets)
        return packets

    def _take(self, items: np.ndarray, packets: list[Packet]) -> None:
        held = np.concatenate([self._held, items])
        if self._tags and len(held) >= self._tags[LENGTH_TAG]:
            length = int(self._tags[LENGTH_TAG])
            packets.append(Packet(held[:length], self._tags))
            held, self._tags = held[length:], {}
        if not self._tags and len(held) >= self._loose:
            length = len(held) - len(held) % self._loose
            packets.append(Packet(held[:length], {}))
            held = held[length:]
        self._held = held
