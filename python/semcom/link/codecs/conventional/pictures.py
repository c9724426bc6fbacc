"""The source coder for images: whichever format, size and quality fits the bits with the least error."""

import io
import math
from functools import cache, lru_cache

import numpy as np
from PIL import Image, features

from semcom.array_types import FloatArray
from semcom.errors import require
from semcom.link.codecs.conventional.picture_formats import Avif, Jpeg, Webp
from semcom.link.pictures import channels_first, from_bytes, to_picture

FORMATS: tuple[Webp | Jpeg | Avif, ...] = Webp(), Jpeg(), Avif()
WEBP, JPEG, AVIF = range(3)
HAS_AVIF = "avif" in features.get_supported_modules()
SIZES_PER_OCTAVE = 3
_SMALLEST = 4  # pixels along the longer side
_KEPT_VALUES = 1 << 23  # of the images whose search is kept
_LIVE_QUALITY, _LIVE_BITS = 40, 0.7  # near which WebP does best when it may shrink a picture; for each pixel
_LIVE_FILL = 0.9  # of the budget, which ends a live search


def _first_byte(step: int, kind: int) -> int:
    return 128 + step if kind == AVIF else 1 + 2 * step + kind


class PictureCoder:
    """The first byte names the format and the size. It is 0 for the mean image, which always fits.

    Args:
        examples: Pictures, which give the mean image.
        live: Whether to try only WebP, and that a few times, so as to keep up with video.
        low: The value of black. White is 1.
    """

    family = "JPEG or WebP"

    def __init__(self, examples: FloatArray, live: bool = False, low: float = 0.0) -> None:
        self.name = "WebP" if live else "AVIF, WebP or JPEG" if HAS_AVIF else "JPEG or WebP"
        self._live, self._low = live, low
        self._shape = examples.shape[1:]
        self._mean = to_picture(examples.mean(0), low)
        full = np.array(self._mean.size)
        steps = range(max(1, int(SIZES_PER_OCTAVE * np.log2(full.max() / _SMALLEST)) + 1))
        scaled = (np.maximum(np.rint(full * 2 ** (-step / SIZES_PER_OCTAVE)), 1) for step in steps)
        self._sizes = list(dict.fromkeys((int(width), int(height)) for width, height in scaled))
        self._named = {
            _first_byte(step, kind): (each, size)
            for step, size in enumerate(self._sizes)
            for kind, each in enumerate(FORMATS)
        }
        kept = 0 if live else 1 + _KEPT_VALUES // examples[0].size
        self._search = lru_cache(kept)(lambda pixels: _Search(self, pixels))

    def compress(self, items: FloatArray, budget: int) -> np.ndarray:
        rows = np.zeros((len(items), budget), np.uint8)
        for row, item in zip(rows, items, strict=True):
            search = self._search(to_picture(item, self._low).tobytes())
            data = search.quick(budget // 8) if self._live else search.best(budget // 8)
            row[: 8 * len(data)] = np.unpackbits(np.frombuffer(data, np.uint8))
        return rows

    def expand(self, bits: np.ndarray) -> FloatArray:
        pixels = np.array([np.asarray(self.picture(np.packbits(row).tobytes())) for row in bits])
        if pixels.ndim == 4 and channels_first(self._shape):
            pixels = np.moveaxis(pixels, 3, 1)
        return from_bytes(pixels, self._low).reshape(-1, *self._shape)

    def picture(self, data: bytes) -> Image.Image:
        mean = self._mean
        if len(data) < 2 or data[0] not in self._named:
            return mean
        form, size = self._named[data[0]]
        require(
            HAS_AVIF or form is not FORMATS[AVIF], "the rival has sent AVIF, which needs Pillow 11.3 or later"
        )
        try:
            small = Image.open(io.BytesIO(form.file(data[1:], mean.mode, size)))
            return small.convert(mean.mode).resize(mean.size, Image.Resampling.LANCZOS)
        except (OSError, ValueError, RuntimeError, SyntaxError):  # wrong bits that passed the parity checks
            return mean


class _Search:
    """For one image, with what it has tried kept for the next budget."""

    def __init__(self, coder: PictureCoder, pixels: bytes) -> None:
        self._coder, self._original = coder, Image.frombytes(coder._mean.mode, coder._mean.size, pixels)
        self._smaller = cache(
            lambda step: self._original.resize(coder._sizes[step], Image.Resampling.LANCZOS)
        )
        self._tried: dict[tuple[int, int], dict[int, bytes]] = {}  # by step and kind, then by quality's rank
        self._error = cache(self._measure)

    def best(self, budget: int) -> bytes:
        found = [b""]
        for kind in (WEBP, JPEG, AVIF) if HAS_AVIF else (WEBP, JPEG):
            errors: list[float] = []
            for step in range(len(self._coder._sizes)):
                if data := self._fullest(step, kind, budget):
                    found.append(data)
                    errors.append(self._error(data))
                    if len(errors) - np.argmin(errors) > (1 if kind == AVIF else 2):  # smaller is no better
                        break
        return min(found, key=self._error)

    def quick(self, budget: int) -> bytes:
        """One try at a likely size shows which size suits the picture."""
        last = len(self._coder._sizes) - 1

        def shrunk(step: int, excess: float) -> int:
            return min(max(step + round(SIZES_PER_OCTAVE / 2 * math.log2(excess)), 0), last)

        budget = max(budget, 1)
        likely = shrunk(0, math.prod(self._original.size) * _LIVE_BITS / 8 / budget)
        suited = shrunk(likely, len(self._packed(likely, WEBP, _LIVE_QUALITY)) / budget)
        tries = (self._fullest(step, WEBP, budget, _LIVE_FILL) for step in range(suited, last + 1))
        return next(filter(None, tries), b"")

    def _packed(self, step: int, kind: int, rank: int) -> bytes:
        tried, form = self._tried.setdefault((step, kind), {}), FORMATS[kind]
        if rank not in tried:
            tried[rank] = bytes([_first_byte(step, kind)]) + form.pack(
                self._smaller(step), form.qualities[rank]
            )
        return tried[rank]

    def _fullest(self, step: int, kind: int, budget: int, enough: float = math.inf) -> bytes:
        """The highest quality that fits, or the first to fill `enough` of the budget, or nothing.

        Each try goes where the logarithm of the length would meet the budget's, were it straight. The same
        tries are made whatever is known already, since a length does not always rise with the quality.
        """
        count = len(FORMATS[kind].qualities)
        low, high, fitting = -1, count, b""
        rank, under, over = count * _LIVE_QUALITY // 100, None, None
        while high - low > 1 and len(fitting) < enough * max(budget, 1):
            data = self._packed(step, kind, rank)
            excess = math.log(len(data) / max(budget, 1))
            if len(data) <= budget:
                low, under, fitting = rank, excess, data
            else:
                high, over = rank, excess
            slope = 3 / count if under is None or over is None else (over - under) / (high - low)
            rank = min(max(math.floor(rank - excess / max(slope, 1e-9)), low + 1), high - 1)
        return fitting

    def _measure(self, data: bytes) -> float:
        errors = np.asarray(self._coder.picture(data), np.float32) - np.asarray(self._original)
        return float(np.square(errors).sum())
