"""JPEG, WebP and AVIF without the bytes that both ends know. Zeros may follow what `pack` gives."""

import io
import struct
from functools import lru_cache
from typing import Any

from PIL import Image

Size = tuple[int, int]


def _saved(picture: Image.Image, kind: str, **settings: Any) -> bytes:
    file = io.BytesIO()
    picture.save(file, kind, **settings)
    return file.getvalue()


class Jpeg:
    """One byte of quality, and the scan. The tables are the standard's."""

    qualities = range(1, 101)

    @staticmethod
    @lru_cache(4096)
    def _head(mode: str, size: Size, quality: int) -> bytes:
        data, end = _saved(Image.new(mode, size), "JPEG", quality=quality), 2
        while True:
            marker, length = struct.unpack_from(">HH", data, end)
            end += 2 + length
            if marker == 0xFFDA:
                return data[:end]

    def pack(self, picture: Image.Image, quality: int) -> bytes:
        head = self._head(picture.mode, picture.size, quality)
        return bytes([quality]) + _saved(picture, "JPEG", quality=quality)[len(head) : -2]

    def file(self, data: bytes, mode: str, size: Size) -> bytes:
        return self._head(mode, size, min(data[0], 100)) + data[1:] + b"\xff\xd9"


class Webp:
    """The length of the first partition, in one to three bytes of seven bits, and the two partitions."""

    qualities = range(1, 101)

    def pack(self, picture: Image.Image, quality: int) -> bytes:
        data = _saved(picture, "WEBP", quality=quality, method=4)
        length, tag = struct.unpack_from("<II", data, 16)
        first = (tag & 0xFFFFFF) >> 5
        shifts = [shift for shift in (14, 7) if first >> shift]
        lead = bytes([*(first >> shift & 127 | 128 for shift in shifts), first & 127])
        return lead + data[30 : 20 + length].rstrip(b"\0")

    def file(self, data: bytes, mode: str, size: Size) -> bytes:
        first = 0
        for start, byte in enumerate(data[:3], 1):  # noqa: B007
            first = first << 7 | byte & 127
            if byte < 128:
                break
        tag = (first << 5 | 0x10) & 0xFFFFFF  # a key frame, to be shown
        frame = tag.to_bytes(3, "little") + b"\x9d\x01\x2a" + struct.pack("<HH", *size) + data[start:]
        frame += bytes(64 + len(frame) % 2)
        return b"RIFF" + struct.pack("<I8sI", len(frame) + 12, b"WEBPVP8 ", len(frame)) + frame


class Avif:
    """The AV1 stream alone, with full colour and tuned for PSNR. Its last byte is never 0."""

    qualities = tuple(round(step * 100 / 63) for step in range(63))  # one for each of the lossy quantisers

    @staticmethod
    def _parts(picture: Image.Image, quality: int) -> tuple[bytes, bytes]:
        """The boxes before the one that holds the stream, and the stream."""
        settings = {"speed": 6, "subsampling": "4:4:4", "max_threads": 1, "advanced": {"tune": "psnr"}}
        data = _saved(picture, "AVIF", quality=quality, **settings)
        start = data.index(b"mdat")
        return data[: start - 4], data[start + 4 :]

    @staticmethod
    @lru_cache(256)
    def _head(mode: str, size: Size) -> bytes:
        return Avif._parts(Image.new(mode, size), 50)[0]

    def pack(self, picture: Image.Image, quality: int) -> bytes:
        return self._parts(picture, quality)[1]

    def file(self, data: bytes, mode: str, size: Size) -> bytes:
        head, stream = bytearray(self._head(mode, size)), data.rstrip(b"\0")
        box = head.index(b"iloc") - 4  # which ends with the length of the stream
        struct.pack_into(">I", head, box + struct.unpack_from(">I", head, box)[0] - 4, len(stream))
        return bytes(head) + struct.pack(">I4s", len(stream) + 8, b"mdat") + stream
