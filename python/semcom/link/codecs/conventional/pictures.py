"""The source coder for images: whichever format, size and quality fits the bits with the least error."""

import bisect
import io
from functools import cache, lru_cache

import numpy as np
from PIL import Image

from semcom.array_types import FloatArray
from semcom.link.codecs.conventional.picture_formats import Jpeg, Webp
from semcom.link.pictures import channels_first, to_picture

FORMATS = Webp(), Jpeg()
QUALITIES = range(1, 101)
SIZES_PER_OCTAVE = 3
_SMALLEST = 4  # pixels along the longer side
_KEPT_VALUES = 1 << 21  # of the images whose search is kept


class PictureCoder:
    """The first byte names the format and the size. It is 0 for the mean image, which always fits."""

    name = "JPEG or WebP"

    def __init__(self, examples: FloatArray) -> None:
        self._shape = examples.shape[1:]
        self._mean = to_picture(examples.mean(0))
        full = np.array(self._mean.size)
        steps = range(max(1, int(SIZES_PER_OCTAVE * np.log2(full.max() / _SMALLEST)) + 1))
        scaled = (np.maximum(np.rint(full * 2 ** (-step / SIZES_PER_OCTAVE)), 1) for step in steps)
        self._sizes = list(dict.fromkeys((int(width), int(height)) for width, height in scaled))
        self._search = lru_cache(1 + _KEPT_VALUES // examples[0].size)(lambda pixels: _Search(self, pixels))

    def compress(self, items: FloatArray, budget: int) -> np.ndarray:
        rows = np.zeros((len(items), budget), np.uint8)
        for row, item in zip(rows, items, strict=True):
            data = self._search(to_picture(item).tobytes()).best(budget // 8)
            row[: 8 * len(data)] = np.unpackbits(np.frombuffer(data, np.uint8))
        return rows

    def expand(self, bits: np.ndarray) -> FloatArray:
        pixels = np.array([np.asarray(self.picture(np.packbits(row).tobytes())) for row in bits]) / 255
        if pixels.ndim == 4 and channels_first(self._shape):
            pixels = np.moveaxis(pixels, 3, 1)
        return pixels.reshape(-1, *self._shape)

    def picture(self, data: bytes) -> Image.Image:
        mean = self._mean
        if len(data) < 2 or not 0 < data[0] <= len(FORMATS) * len(self._sizes):
            return mean
        step, kind = divmod(data[0] - 1, len(FORMATS))
        try:
            small = Image.open(io.BytesIO(FORMATS[kind].file(data[1:], mean.mode, self._sizes[step])))
            return small.convert(mean.mode).resize(mean.size, Image.Resampling.LANCZOS)
        except (OSError, ValueError):  # wrong bits that passed the parity checks
            return mean


class _Search:
    """For one image, with what it has tried kept for the next budget."""

    def __init__(self, coder: PictureCoder, pixels: bytes) -> None:
        self._coder, self._original = coder, Image.frombytes(coder._mean.mode, coder._mean.size, pixels)
        self._values = np.asarray(self._original, np.float32)
        self._smaller = [self._original.resize(size, Image.Resampling.LANCZOS) for size in coder._sizes]
        self._packed, self._error = cache(self._pack), cache(self._measure)

    def _pack(self, step: int, kind: int, quality: int) -> bytes:
        return bytes([1 + step * len(FORMATS) + kind]) + FORMATS[kind].pack(self._smaller[step], quality)

    def _measure(self, data: bytes) -> float:
        return float(np.square(np.asarray(self._coder.picture(data)) - self._values).sum())

    def best(self, budget: int) -> bytes:
        found = [b""]
        for kind in range(len(FORMATS)):
            errors: list[float] = []
            for step in range(len(self._smaller)):
                if len(self._packed(step, kind, QUALITIES[0])) > budget:
                    continue
                fits = bisect.bisect(QUALITIES, budget, 1, key=lambda q: len(self._packed(step, kind, q)))
                found.append(self._packed(step, kind, QUALITIES[fits - 1]))
                errors.append(self._error(found[-1]))
                if len(errors) - np.argmin(errors) > 2:  # two smaller sizes have done no better
                    break
        return min(found, key=self._error)
