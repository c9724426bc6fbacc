"""An 802.11 frame with its rate, and the same as an item."""

import struct
import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from semcom.array_types import FloatArray
from semcom.modem.ofdm.coding import MAX_BYTES, RATES

FCS_BYTES = 4
#: An item is the rate in Mb/s, then the frame's bytes, and then `NO_BYTE` to its end.
ITEM_SHAPE = (1 + MAX_BYTES,)
NO_BYTE = -1
RATE_NAMES = ", ".join(map(str, RATES))

_BROADCAST = b"\xff" * 6
_DATA_FRAME = b"\x08\x00"
_OWN_ADDRESS = b"\x02\x00\x00\x00"  # locally administered. A sender's id completes it
_SNAP = bytes.fromhex("aaaa0300000088b5")  # with the EtherType that IEEE 802 sets aside for experiments
#: Frame control, duration, receiver, the two parts of the transmitter, BSSID, sequence control, LLC and SNAP.
_HEADER = struct.Struct("<2sH6s4s2s6sH8s")
SEQUENCE_NUMBERS = 4096


class Frame(NamedTuple):
    """What one burst carries.

    Args:
        data: 1 to 4,095 bytes, from the MAC header to the FCS.
        rate_mbps: One of the eight, by its name in a channel of 20 MHz.
    """

    data: bytes
    rate_mbps: int

    @classmethod
    def of(cls, item: FloatArray) -> "Frame":
        """From an item that `are_frames` accepts."""
        return cls(item[1:][item[1:] != NO_BYTE].astype(np.uint8).tobytes(), int(item[0]))


def to_items(frames: Sequence[Frame]) -> FloatArray:
    """float32 (N, 4096)."""
    items = np.full((len(frames), *ITEM_SHAPE), NO_BYTE, np.float32)
    for item, frame in zip(items, frames, strict=True):
        item[0] = frame.rate_mbps
        item[1 : 1 + len(frame.data)] = np.frombuffer(frame.data, np.uint8)
    return items


def are_frames(items: FloatArray) -> np.ndarray:
    """(N,): which of these (N, 4096) have a rate, one byte or more, and nothing after their last byte."""
    return np.array([_is_frame(item) for item in items], bool)


def _is_frame(item: FloatArray) -> bool:
    data = item[1 : 1 + np.count_nonzero(item[1:] != NO_BYTE)]
    are_bytes = np.array_equal(data, np.clip(np.rint(data), 0, 255))
    return float(item[0]) in RATES and len(data) > 0 and are_bytes


def with_fcs(data: bytes) -> bytes:
    """These bytes and their frame check sequence, which is CRC-32 with its lowest byte first."""
    return data + zlib.crc32(data).to_bytes(FCS_BYTES, "little")


def has_right_fcs(data: bytes) -> bool:
    """Whether its last four bytes check the one or more before them."""
    return len(data) > FCS_BYTES and with_fcs(data[:-FCS_BYTES]) == data


def broadcast(body: bytes, sender: int, count: int) -> bytes:
    """A data frame to all and outside any BSS, as vehicles send: 36 bytes around the `body`.

    Args:
        body: What follows the LLC and SNAP header.
        sender: 16 bits, which end the transmitter's address.
        count: Its lowest 12 bits are the sequence number.
    """
    transmitter, sequence = (_OWN_ADDRESS, sender.to_bytes(2, "big")), count % SEQUENCE_NUMBERS << 4
    return with_fcs(
        _HEADER.pack(_DATA_FRAME, 0, _BROADCAST, *transmitter, _BROADCAST, sequence, _SNAP) + body
    )


def read_broadcast(data: bytes) -> tuple[bytes, int, int]:
    """The body, the sender and the sequence number of a frame that `broadcast` made."""
    *_, sender, _, sequence, _ = _HEADER.unpack_from(data)
    return data[_HEADER.size : -FCS_BYTES], int.from_bytes(sender, "big"), sequence >> 4
