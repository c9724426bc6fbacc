"""The one reader of picture files, and of folders of them. See docs/codecs.md."""

import io
import os
import re
import struct
import threading
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps

from semcom.errors import InputError, require
from semcom.io.text import read_bytes

FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "PPM", "GIF")
PAGED_SUFFIXES = frozenset({".tif", ".tiff", ".gif", ".png", ".apng", ".webp"})
SUFFIXES = PAGED_SUFFIXES | {".jpg", ".jpeg", ".jpe", ".jfif", ".bmp", ".ppm", ".pgm", ".pbm", ".pnm"}
MAX_PIXELS = 40_000_000
MAX_BYTES = 64 << 20
MAX_FILES = 1_000_000
BACKGROUND = (128, 128, 128)  # behind what is transparent: neither black nor white drawings vanish on it
OVERSHOOT = 0.1  # by which floats may leave 0 to 1, as they do at a resampled edge

Warn = Callable[[str], None]

# What Pillow raises on a damaged file.
_UNREADABLE = (OSError, ValueError, SyntaxError, EOFError, TypeError, KeyError, IndexError, struct.error)
_LITTER = re.compile(r"\._.*|\.DS_Store|__MACOSX|Thumbs\.db|desktop\.ini", re.IGNORECASE)
_DEEP_COLOUR = re.compile(r"(RGB[AX]?|LA);16[BLN]")  # raw modes of which Pillow keeps the upper 8 bits
_TAGS = ExifTags.Base
_SEEKING = threading.Lock()


class Picture:
    """One decoded picture, upright as a viewer shows it."""

    def __init__(self, opened: Image.Image, name: str) -> None:
        """Decodes the page that `opened` is at. `name` is for messages."""
        require(
            opened.width * opened.height <= MAX_PIXELS,
            f"{name} is over the limit of {MAX_PIXELS // 10**6} megapixels: scale it down",
        )
        tiff = getattr(opened, "tag_v2", {})
        self.name, self._format = name, opened.format
        self._bits = tiff.get(_TAGS.BitsPerSample, (16,))[0]  # of a grey picture with more than 8
        self._signed = tiff.get(_TAGS.SampleFormat, (1,))[0] == 2
        self._inverted = tiff.get(_TAGS.PhotometricInterpretation) == 0
        deep_colour = _DEEP_COLOUR.search(str(getattr(opened, "tile", "")))
        opened.load()
        require(
            not (deep_colour and opened.getcolors(1) and not opened.convert("RGB").getbbox()),
            f"{name} holds 16-bit colours under 256, which would all be black: scale it to 8 bits",
        )
        self._turned = opened.getexif().get(_TAGS.Orientation) in range(2, 9)
        self._image: Image.Image = (self._turned and ImageOps.exif_transpose(opened)) or opened.copy()
        self.size = self._image.size  #: width and height

    @property
    def is_jpeg(self) -> bool:
        return self._format in ("JPEG", "MPO")

    @property
    def is_plain_jpeg(self) -> bool:
        """Whether its file gives these pixels to any decoder, also to one that reads no tags."""
        return self.is_jpeg and not self._turned and self._image.mode in ("L", "RGB")

    def convert(self, mode: str = "RGB") -> Image.Image:
        """With 8 bits a channel, in Pillow's `mode`: L, LA, RGB or RGBA."""
        image = self._eight_bits() if self._image.mode[0] in "IF" else self._image
        if image.mode in ("LA", "PA", "RGBA") or "transparency" in image.info or _has_clear_palette(image):
            image = image.convert("RGBA")
            if not mode.endswith("A"):
                image = on_background(image)
        elif image.mode not in ("L", "RGB"):
            image = image.convert("RGB")
        return image.convert(mode)

    def rgb(self) -> NDArray[np.uint8]:
        """(height, width, 3)."""
        return np.array(self.convert())

    def values(self) -> NDArray[Any]:
        """The numbers as they are stored, or a palette's indices: (height, width[, channels])."""
        return np.array(self._image)

    def labels(self) -> NDArray[np.uint8]:
        """(height, width) class numbers, which no depth or palette alters."""
        name, labels = self.name, self.values()
        require(not self.is_jpeg, f"{name} is a JPEG, which blurs class numbers: save label maps as PNG")
        if labels.ndim == 3:
            colours = labels[..., : 1 if labels.shape[2] == 2 else 3]
            require(
                (colours == labels[..., :1]).all(), f"{name} is in colour: save one class number per pixel"
            )
            labels = labels[..., 0]
        require(
            0 <= labels.min() <= labels.max() < 256 and (labels == labels.astype(np.uint8)).all(),
            f"{name} does not hold class numbers from 0 to 254, and 255 for no class: number them so",
        )
        return labels.astype(np.uint8)

    def _eight_bits(self) -> Image.Image:
        """Of a deep grey picture, which Pillow's `convert` would clip."""
        values = self.values()
        mend = "scale it to 8 bits, to all of 16 bits, or to floats from 0 to 1"
        if values.dtype.kind == "f":
            require(np.isfinite(values).all(), f"{self.name} holds floats that are not finite: fill them in")
            require_unit_range(values, self.name, mend)
            levels = values.clip(0, 1)
        else:
            kind = f"{'signed ' if self._signed else ''}{self._bits}-bit whole numbers"
            held = f"{self.name} holds {kind} from {values.min()} to {values.max()}"
            require(self._bits <= 16 and not self._signed, f"{held}, which have no agreed white: {mend}")
            levels = values / (2**self._bits - 1)
            require(not 0 < levels.max() < 1 / 255, f"{held}, which would all be black: {mend}")
        if self._inverted:
            levels = 1 - levels
        image = Image.fromarray(np.rint(255 * levels).astype(np.uint8))
        if "transparency" in self._image.info:
            image.putalpha(Image.fromarray(values != self._image.info["transparency"]))
        return image


class Page(NamedTuple):
    """Where a picture is: a file, or one of the pages of a TIFF or the frames of an animation."""

    path: Path
    number: int | None = None  #: from 0, in a file that has several

    def read(self) -> Picture:
        if self.number is None:
            return decode(read_bytes(self.path, MAX_BYTES), str(self.path))
        with _SEEKING, _decoding(str(self.path), FORMATS):
            opened = _last_opened(self.path, self.path.stat().st_mtime_ns)
            opened.seek(self.number)
            return Picture(opened, f"page {self.number + 1} of {self.path}")

    def rgb(self) -> NDArray[np.uint8]:
        """(height, width, 3)."""
        return self.read().rgb()


def decode(data: bytes, name: str) -> Picture:
    """The picture in a file that must hold one."""
    with _decoding(name, FORMATS):
        opened = Image.open(io.BytesIO(data), formats=FORMATS)
        numbers = _page_numbers(opened)
        require(len(numbers) == 1, f"{name} holds {len(numbers)} pictures, where one belongs: split it")
        opened.seek(numbers[0])
        return Picture(opened, name)


def decode_stored(data: bytes, name: str, kind: str) -> Image.Image:
    """A dataset's picture of the format `kind`, as it was stored: its boxes and label maps fit it so."""
    with _decoding(name, (kind,)):
        opened = Image.open(io.BytesIO(data), formats=(kind,))
        if opened.width * opened.height > MAX_PIXELS:
            raise Image.DecompressionBombError
        opened.load()
        return opened


def pages(files: Sequence[Path]) -> list[Page]:
    """Every picture in those files. A damaged file counts as one, and is refused when it is read."""
    found = []
    for path in files:
        numbers = [0]
        if path.suffix.lower() in PAGED_SUFFIXES:
            with suppress(InputError), _decoding("", FORMATS), Image.open(path, formats=FORMATS) as opened:
                numbers = _page_numbers(opened)
        found += [Page(path, number) for number in numbers] if len(numbers) > 1 else [Page(path)]
    return found


def picture_files(folder: Path, warn: Warn, suffixes: Collection[str] = SUFFIXES) -> list[Path]:
    """Those in the folder, below it and in linked folders, in `natural` order. `warn` is told of all else."""
    require(folder.is_dir(), f"there is no folder {folder}")
    found, left_out = [], Counter[str]()
    for count, (path, reason) in enumerate(_walk(folder)):
        require(count < MAX_FILES, f"{folder} holds over {MAX_FILES:,} files: give a smaller folder")
        if reason or path.suffix.lower() not in suffixes:
            left_out[reason or path.suffix.lower() or "with no suffix"] += 1
        else:
            found.append(path)
    kinds = ", ".join(f"{count:,} {kind}" for kind, count in left_out.most_common())
    only = f", only {kinds}" if left_out else ""
    require(found, f"{folder} holds no pictures that can be read{only}: give a folder of JPEG or PNG files")
    if left_out:
        total = sum(left_out.values())
        warn(f"left out {total:,} of the {total + len(found):,} files in {folder}: {kinds}")
    return sorted(found, key=lambda path: (natural(str(path)), str(path)))


def natural(name: str) -> str:
    """A key that sorts numbers by value: 2.jpg comes before 10.jpg."""
    return re.sub(r"\d+", lambda number: number[0].zfill(24), name)


def on_background(image: Image.Image) -> Image.Image:
    """RGB, from RGBA."""
    return Image.alpha_composite(Image.new("RGBA", image.size, BACKGROUND), image).convert("RGB")


def require_unit_range(values: NDArray[Any], name: str, mend: str) -> None:
    """Refuses pixels that do not go from 0 for black to 1 for white. It judges the finite ones."""
    finite = np.isfinite(values)
    low, high = values.min(initial=np.inf, where=finite), values.max(initial=-np.inf, where=finite)
    require(
        low >= -OVERSHOOT and high <= 1 + OVERSHOOT,
        f"{name} has a range from {low:.3g} to {high:.3g}, and pictures go from 0 to 1: {mend}",
    )


def _has_clear_palette(image: Image.Image) -> bool:
    return image.palette is not None and image.palette.mode == "RGBA"


def _page_numbers(opened: Image.Image) -> list[int]:
    """Without the previews that cameras put in a JPEG, or a TIFF's smaller copies of its pages."""
    if opened.format == "MPO":
        return [0]
    numbers = list(range(getattr(opened, "n_frames", 1)))
    if opened.format != "TIFF":
        return numbers
    full_size = []
    for number in numbers:
        opened.seek(number)
        if not opened.getexif().get(_TAGS.NewSubfileType, 0) & 1:
            full_size.append(number)
    return full_size or numbers


@lru_cache(maxsize=1)
def _last_opened(path: Path, changed_ns: int) -> Image.Image:
    """Kept, since a page is found only by way of all before it."""
    return Image.open(io.BytesIO(read_bytes(path, MAX_BYTES)), formats=FORMATS)


@contextmanager
def _decoding(name: str, formats: Sequence[str]) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Image.DecompressionBombError as error:
        limit = f"{MAX_PIXELS // 10**6} megapixels"
        raise InputError(f"{name} is over the limit of {limit}: scale it down") from error
    except _UNREADABLE as error:
        suffix = Path(name).suffix.lower()
        if formats != FORMATS or not suffix:
            raise InputError(f"{name} is not a whole {' or '.join(formats)} picture: replace it") from error
        kind = suffix[1:].upper()
        if suffix not in SUFFIXES:
            raise InputError(f"{name}: {kind} files are not read as pictures: save it as PNG") from error
        raise InputError(
            f"{name} is not a whole {kind} picture of a kind that can be read: save it as an 8-bit PNG"
        ) from error


def _walk(root: Path) -> Iterator[tuple[Path, str]]:
    """Each file, and each folder that is not entered, with the reason if it is no plain file in view."""

    def refuse(error: OSError) -> None:
        raise InputError(f"cannot read {error.filename}: {error.strerror}") from error

    top = root.resolve()
    seen = {top}
    for parent, folders, files in os.walk(root, onerror=refuse, followlinks=True):
        for name in sorted([*folders]):
            path = Path(parent, name)
            real = path.resolve()
            loops = path.is_symlink() and top.is_relative_to(real)
            inside = path.is_symlink() and real.is_relative_to(top) and "/." not in str(real)[len(str(top)) :]
            if _LITTER.fullmatch(name):
                folders.remove(name)
            elif name.startswith(".") or loops or inside or real in seen:
                folders.remove(name)
                yield path, "hidden folder" if name.startswith(".") else "second link to a folder"
            else:
                seen.add(real)
        folders.sort()
        for name in files:
            path = Path(parent, name)
            if _LITTER.fullmatch(name):
                continue
            if name.startswith("."):
                yield path, "hidden"
            else:
                yield path, "" if path.is_file() else "broken link or device"
