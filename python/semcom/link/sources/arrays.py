"""Items of any shape, from an `.npy` file, a table, a WAV file, pictures or a video."""

import math
import re
import tokenize
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from semcom.array_types import FloatArray
from semcom.errors import InputError, require
from semcom.io import pictures, video, wav
from semcom.io.tables import Table, read_table, units
from semcom.link.pictures import (
    OUTSIDE,
    aligned,
    channels_first,
    corner,
    from_bytes,
    sides,
    to_item,
    with_sides,
)
from semcom.link.sound import Cutting
from semcom.link.sources.gap_files import is_clock, row_places
from semcom.link.sources.source import Request, Source, Trace

MAX_BYTES = 2 << 30  # of items, which are held in memory
NO_LABEL = -1
_FITTED = "cropped and scaled"
#: Pictures that are not read, and are refused as such.
OTHER_PICTURES = {".heic", ".heif", ".avif", ".jxl", ".jp2", ".exr", ".dng", ".cr2", ".nef", ".svg", ".dcm"}


class Kind(NamedTuple):
    name: str  # of the model
    shape: tuple[int, ...]
    picture: bool
    unit: str = ""  # of a model that sends one quantity
    low: float = 0.0  # of a picture's values
    any_size: bool = False


class WrongShape(InputError):
    """The source is sound, and holds other items."""


class ArraySource(Source):
    """Reads items of one `shape`. A request's `column` names a table's columns, with commas between them.

    Args:
        model: The model's name, for messages.
        shape: Of one item.
        picture: Whether items are pictures, and so may come from picture files and as bytes.
        unit: Of a single value, to which a table's own is converted.
        low: Of pictures, the value of black. White is 1.
        any_size: Whether items may have another height and width than `shape`.
    """

    def __init__(
        self,
        model: str,
        shape: tuple[int, ...],
        picture: bool = False,
        unit: str = "",
        low: float = 0.0,
        any_size: bool = False,
    ) -> None:
        super().__init__(model, shape)
        self._picture, self._unit, self._low, self._any_size = picture, unit, low, any_size

    @property
    def takes_sound(self) -> bool:
        return not self._picture

    def open(self, name: str, request: Request) -> Trace:
        path = Path(name).expanduser()
        request.refuse_origin()
        items = "items of any height and width" if self._any_size else f"items of shape {self.shape}"
        require(
            path.exists(),
            f"no file or folder {name}: name one with {items} for {self.model}, as .npy, a table or pictures",
        )
        require(
            request.unit == "m", "--unit is for a text table of gaps: leave it out, and convert the items"
        )
        kind = Kind(self.model, self.shape, self._picture, units.spelt(self._unit), self._low)
        if self._any_size and request.own_size:
            trace = _read(path, kind._replace(any_size=True), request.column, request.most)
            return replace(trace, items=aligned(trace.items))
        hint = f"name another size as in {self.model}:size=768x512"
        try:
            trace = _read(path, kind, request.column, request.most)
        except WrongShape as error:
            raise WrongShape(f"{error}, or {hint}") if self._any_size else error from None
        notes = (
            f"{each}: {hint}" if self._any_size and each.startswith(_FITTED) else each for each in trace.notes
        )
        return replace(trace, notes=tuple(notes))

    def from_message(self, values: np.ndarray, given: Mapping[str, tuple[Any, ...]]) -> FloatArray | None:
        """Unless the message gives a shape, a picture's floats are in the model's order, and its bytes in a
        camera's, with the channels last."""
        own, shape = self.shape, given.get("shape")
        if (
            self._any_size
            and shape
            and len(shape) == len(own)
            and all(type(side) is int and side > 0 for side in shape)
        ):
            own = _at_size_of(own, shape)
            if not self._picture:
                return values.reshape(-1, *own) if shape == own and not values.size % math.prod(own) else None
        if not self._picture or values.size % math.prod(own):
            if own != self.shape:
                return None
            return super().from_message(values, given)
        turned = (*own[1:], own[0]) if channels_first(own) else (own[-1], *own[:-1])
        if values.dtype == np.uint8:
            values = from_bytes(values, self._low)
            shape = shape or (turned if channels_first(own) else own)
        if shape is None or shape == own:
            return values.reshape(-1, *own)
        if shape != turned or len(own) != 3:
            return None
        pictures = values.reshape(-1, *turned)
        return np.moveaxis(pictures, 3, 1) if channels_first(own) else np.moveaxis(pictures, 1, 3)


class LabelledSource(ArraySource):
    """A classifier's items, which are rows of its input's values and then its classes, which may be left out.

    Args:
        model: The model's name, for messages.
        input_shape: Of what is classified.
        picture: Whether that is a picture.
        labels: How many classes an item has: one, or one for each token.
        low: Of a picture, the value of black.
    """

    def __init__(
        self, model: str, input_shape: tuple[int, ...], picture: bool, labels: int = 1, low: float = 0.0
    ) -> None:
        super().__init__(model, (math.prod(input_shape) + labels,))
        self._unlabelled, self._labels = ArraySource(model, input_shape, picture, low=low), labels

    def open(self, name: str, request: Request) -> Trace:
        if not wav.is_wav(name):  # which would fit any shape, and has no labels
            with suppress(WrongShape):
                return super().open(name, request)
        trace = self._unlabelled.open(name, request)
        rows = trace.items.reshape(len(trace.items), -1)
        return replace(trace, items=np.pad(rows, ((0, 0), (0, self._labels)), constant_values=NO_LABEL))


def _read(path: Path, kind: Kind, column: str | None, readings: int | None) -> Trace:
    suffix = path.suffix.lower()
    if path.is_dir() or suffix in pictures.SUFFIXES | OTHER_PICTURES:
        return _read_pictures(path, kind, readings)
    require(
        suffix not in video.SUFFIXES,
        f"{path} is {suffix[1:].upper()} video, which is not read here: save its frames as pictures",
    )
    if wav.is_wav(path):
        require(not column, "--column is for tables, and every channel of a WAV file is sent: leave it out")
        return _read_sound(path, kind, readings)
    if suffix != ".npy":
        return _read_table(path, kind, column, readings)
    items = _read_array(path, kind, readings)
    if kind.picture and kind.low:
        signed = not (np.abs(items) > 1 + 2 * pictures.OVERSHOOT).any(where=np.isfinite(items))
        require(
            signed,
            f"{path} is not from -1 to 1, as {kind.name}'s pictures are: scale them, or save them as uint8",
        )
    elif kind.picture:
        pictures.require_unit_range(items, str(path), "scale them, or save them as uint8")
    return _with_holes(path, items)


def _read_pictures(path: Path, kind: Kind, readings: int | None) -> Trace:
    shape = kind.shape
    if not kind.picture:
        raise WrongShape(f"{kind.name} sends items of shape {shape}, not pictures: give .npy or a table")
    notes: list[str] = []
    files = pictures.picture_files(path, notes.append) if path.is_dir() else [path]
    pages = pictures.pages(files[:readings])[:readings]
    if kind.any_size:
        return Trace(_at_own_sizes(path, pages, kind), notes=tuple(notes))
    _require_room(path, len(pages), shape)
    items, fitted = np.empty((len(pages), *shape), np.float32), 0
    for index, page in enumerate(pages):
        items[index], changed = to_item(page.read(), shape, kind.low)
        fitted += changed
    if fitted:
        notes.append(f"{_FITTED} {fitted:,} pictures to the model's shape, {shape}")
    return Trace(items, notes=tuple(notes))


def _read_sound(path: Path, kind: Kind, readings: int | None) -> Trace:
    require(not kind.picture, f"{kind.name} sends pictures, and {path} is sound: give pictures or a video")
    notes: list[str] = []
    samples, sound = wav.read(path, notes.append)
    items = Cutting(kind.shape, sound.channels).items(samples)[:readings]
    return replace(_with_holes(path, items), notes=tuple(notes), sound=sound)


def _at_own_sizes(path: Path, pages: list[pictures.Page], kind: Kind) -> FloatArray:
    """In one array of the largest sides."""
    read, largest = [], (1,) * len(kind.shape)
    for page in pages:
        picture = page.read()
        shape = with_sides(kind.shape, picture.size[::-1])
        require(sides(shape) == picture.size[::-1], f"{picture.name} is too small: give a side of 5 or more")
        largest = tuple(map(max, largest, shape))
        _require_room(path, len(pages), largest)
        read.append(to_item(picture, shape, kind.low)[0])
    items = np.full((len(read), *largest), OUTSIDE, np.float32)
    for row, item in zip(items, read, strict=True):
        row[corner(item.shape)] = item
    return items


def _at_size_of(own: tuple[int, ...], given: tuple[int, ...]) -> tuple[int, ...]:
    """The shape `own` with the sides of a picture whose channels may be at the other end."""
    as_own = with_sides(own, sides(given, own))
    if as_own == given or len(own) < 3:
        return as_own
    return with_sides(own, given[:2] if channels_first(own) else given[1:])


def _read_table(path: Path, kind: Kind, column: str | None, readings: int | None) -> Trace:
    table = read_table(path, column and column.split(",")[0].strip())
    indices = _columns(table, kind, column)
    values, (_, own, marked) = table.matrix(indices), table.headings[indices[0]]
    converted = {}
    if kind.unit and own not in ("", kind.unit):
        if units.fits(own, kind.unit):
            values, converted = units.convert(values, own, kind.unit), {indices[0]: f"{own}, in {kind.unit}"}
        elif marked:
            table.notes.append(f"{path}: column {table.names[indices[0]]} is in {own}, not {kind.unit}")
    places, interval_s, clock = row_places(table, indices)
    notes = table.notes if column and not converted else table.report([*indices, *clock], converted)
    trace = _with_holes(path, values.reshape(-1, *kind.shape))
    count = int(min(places[-1] + 1, readings or math.inf))
    _require_room(path, count, kind.shape)
    items = np.full((count, *kind.shape), np.nan)
    items[places[places < count]] = trace.items[places < count]
    return Trace(items, trace.skipped, tuple(notes), interval_s)


def _require_room(path: Path, count: int, shape: tuple[int, ...]) -> None:
    require(
        4 * count * math.prod(shape) <= MAX_BYTES,
        f"{path} holds over {MAX_BYTES >> 30} GiB of items: send a part of it with --total",
    )


def _with_holes(path: Path, items: FloatArray) -> Trace:
    """An item that lacks a number becomes all NaN, so that those after it keep their places."""
    whole = (np.abs(items) <= 1e30).all(axis=tuple(range(1, items.ndim)))
    require(whole.any(), f"{path} holds no item whose numbers are all there and finite: fix it")
    items[~whole] = np.nan
    return Trace(items, int(np.count_nonzero(~whole)))


def _read_array(path: Path, kind: Kind, readings: int | None) -> FloatArray:
    try:
        array = np.lib.format.open_memmap(path, "r")
    except (OSError, ValueError, SyntaxError, OverflowError, tokenize.TokenError) as error:
        raise InputError(f"{path} is not a whole array of numbers: write it with numpy.save") from error
    require(array.dtype.kind in "biuf", f"{path} holds {array.dtype}: save real numbers")
    name, shape, picture = kind[:3]
    if kind.any_size and array.ndim in (len(shape), len(shape) + 1) and array.size:
        sized = _at_size_of(shape, array.shape[-len(shape) :])
        shape = sized if sorted(sized) == sorted(array.shape[-len(shape) :]) else shape
        array = array[None] if array.ndim == len(shape) and shape == sized else array
    items = array[None] if array.shape == shape else array
    if picture and items.ndim == 4 and items.shape[1:] != shape:
        items = np.moveaxis(items, 3, 1) if channels_first(shape) else np.moveaxis(items, 1, 3)
    lengths, wanted = ([side for side in each if side != 1] for each in (items.shape[1:], shape))
    if not (items.ndim and lengths in (wanted, [math.prod(shape)])):
        raise WrongShape(
            f"{path} has shape {array.shape}, and {name} sends items of shape {shape}: "
            f"save an array of ({', '.join(['N', *map(str, shape)])})"
        )
    items = items[:readings]
    _require_room(path, len(items), shape)
    with np.errstate(over="ignore"):
        values = np.array(items, np.float32).reshape(-1, *shape)
    return from_bytes(values, kind.low) if picture and array.dtype == np.uint8 else values


def _columns(table: Table, kind: Kind, column: str | None) -> list[int]:
    size, names = math.prod(kind.shape), table.names
    if column:
        choices = [[table.find(name) for name in ([column] if size == 1 else column.split(","))]]
    else:
        received = [index for index, name in enumerate(names) if re.fullmatch(r"item_\d+|value", name)]
        choices = [received, [i for i in table.numeric if not is_clock(table, i)]]
    for choice in choices:
        if len(choice) == size:
            return choice
    listed = ",".join(names[:12])
    if len(names) > 12:
        listed += ",..."
    raise WrongShape(
        f"{table.path}: {kind.name} takes {size:,} of its columns, not {len(choices[-1]):,}: "
        f"pass --column with that many of {listed}"
    )
