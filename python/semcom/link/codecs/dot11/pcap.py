"""Frames in capture files: `.pcap` with radiotap headers is written, and `.pcapng` is read too."""

import io
import math
import struct
from collections.abc import Iterator
from pathlib import Path

from semcom.errors import InputError, require
from semcom.link.codecs.dot11.frames import Frame, has_right_fcs, with_fcs

PLAIN, RADIOTAP = 105, 127  # link types
SNAP_BYTES = 65535

# A radiotap header is its version, its length and words that say which fields follow (radiotap.org).
_START = struct.Struct("<BxHI")
_HAS_TIMER, _HAS_FLAGS, _HAS_RATE, _HAS_NEXT_WORD = 1 << 0, 1 << 1, 1 << 2, 1 << 31
_TIMER_BYTES = 8
_ENDS_IN_FCS, _PADDED = 0x10, 0x20  # flags
_RATE_STEP_MBPS = 0.5


def header() -> bytes:
    """Of a file whose times are in nanoseconds."""
    from dpkt import pcap

    return bytes(pcap.LEFileHdr(magic=pcap.TCPDUMP_MAGIC_NANO, snaplen=SNAP_BYTES, linktype=RADIOTAP))


def record(frame: Frame, time_s: float) -> bytes:
    """One packet. A time that is not known is written as 0."""
    from dpkt import pcap

    fields = bytes([_ENDS_IN_FCS, round(frame.rate_mbps / _RATE_STEP_MBPS)])
    packet = _START.pack(0, _START.size + len(fields), _HAS_FLAGS | _HAS_RATE) + fields + frame.data
    seconds, nanoseconds = divmod(round(time_s * 1e9) if 0 < time_s < math.inf else 0, 10**9)
    size = len(packet)
    return bytes(pcap.LEPktHdr(tv_sec=seconds, tv_usec=nanoseconds, caplen=size, len=size)) + packet


def read(content: bytes, path: Path) -> Iterator[tuple[bytes, float | None]]:
    """Each frame with its FCS, which is added where the capture left it out, and any stated rate."""
    import dpkt

    try:
        packets = dpkt.pcap.UniversalReader(io.BytesIO(content))
        require(
            packets.datalink() in (PLAIN, RADIOTAP),
            f"{path} holds no 802.11 frames (its link type is {packets.datalink()}): capture in monitor mode",
        )
        for _, packet in packets:
            data, flags, rate_mbps = (
                _unwrapped(packet) if packets.datalink() == RADIOTAP else (packet, 0, None)
            )
            require(
                not (flags & _PADDED and _needs_padding(data)),
                f"{path} has padding inside its frames, which was not on the air: capture with another card",
            )
            yield data if flags & _ENDS_IN_FCS or has_right_fcs(data) else with_fcs(data), rate_mbps
    except InputError:
        raise
    except (dpkt.Error, ValueError, IndexError, struct.error) as error:
        raise InputError(f"{path} is no whole capture file: save it again from Wireshark") from error


def _unwrapped(packet: bytes) -> tuple[bytes, int, float | None]:
    """The frame, flags and rate of a radiotap packet. dpkt's own parser overlooks the fields' alignment."""
    _, length, present = _START.unpack_from(packet)
    at, word = _START.size, present
    while word & _HAS_NEXT_WORD:
        (word,) = struct.unpack_from("<I", packet, at)
        at += 4
    if present & _HAS_TIMER:
        at += -at % _TIMER_BYTES + _TIMER_BYTES
    flags = 0
    if present & _HAS_FLAGS:
        flags, at = packet[at], at + 1
    return packet[length:], flags, packet[at] * _RATE_STEP_MBPS if present & _HAS_RATE else None


def _needs_padding(data: bytes) -> bool:
    """Whether it is a data frame whose header is no multiple of four bytes."""
    is_data, has_qos, has_four_addresses = data[0] & 0x0C == 0x08, data[0] & 0x80 > 0, data[1] & 3 == 3
    return is_data and has_qos != has_four_addresses
