"""The part of a running link's picture that shows its latest items. A codec's sink decides which panel."""

import math
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator
from PIL import Image, ImageDraw, ImageOps

from semcom.array_types import FloatArray
from semcom.link.codecs.codec import Codec
from semcom.link.messages import Values
from semcom.link.scoring.figures import labelled, own_figures
from semcom.link.scoring.limits import figure_for
from semcom.plots.pillow import BLUE, FAINT, RED, Place, dot, font, write

WIDTH, SIDE = 1120, 216
TOP, BOTTOM, RIGHT = 52, 52 + SIDE, WIDTH - 10
TITLES, CAPTIONS = TOP - 18, BOTTOM + 4  # the rows of text above and below
TICKS_WIDTH = 56  # left of a chart, for its numbers
GAP = 12  # between two frames
GRID = "#eeeeee"

Pen = ImageDraw.ImageDraw
Limits = tuple[float, float]


class Panel(ABC):
    """Fills the picture from `left` to its right edge. One thread may `add` while another draws.

    Args:
        codec: The link's.
        span: How many of the latest items it shows.
        left: In pixels.
    """

    def __init__(self, codec: Codec, span: int, left: int) -> None:
        self._codec, self._span, self._left = codec, span, left

    @abstractmethod
    def add(self, sent: Values, readings: Values) -> None:
        """Takes one burst's truth and readings, whose arrays may be flat."""

    @abstractmethod
    def draw_background(self, pen: Pen) -> None:
        """What never changes."""

    @abstractmethod
    def draw(self, picture: Image.Image, pen: Pen) -> None:
        """The latest items, on a copy of the background."""


def panel_for(codec: Codec, span: int, left: int) -> Panel:
    sink = codec.sink
    if len(sink.axes) == 1:
        return ValueChart(codec, span, left)
    if len(sink.axes) == 2:
        return Plane(codec, span, left)
    if sink.picture(np.zeros(codec.output_shape, np.float32)) is not None:
        return Pictures(codec, span, left)
    return ErrorChart(codec, span, left)


class Coordinates(Panel):
    """Keeps each item as sent, as received and as tracked, along the sink's axes."""

    def __init__(self, codec: Codec, span: int, left: int) -> None:
        super().__init__(codec, span, left)
        self._axes = codec.sink.axes
        self._items: deque[FloatArray] = deque(maxlen=span)

    def add(self, sent: Values, readings: Values) -> None:
        given = np.reshape(self._codec.items_in(sent), (-1, len(self._axes)))
        untracked = np.full(len(given), math.nan)
        received = np.column_stack([readings[axis.column] for axis in self._axes])
        tracked = np.column_stack([readings.get(axis.track_column, untracked) for axis in self._axes])
        self._items.extend(list(np.stack([given, received, tracked], axis=1)))

    def _latest(self) -> FloatArray:
        """(3, N, axes): sent, received and tracked, which is NaN without a tracker."""
        return np.reshape(list(self._items), (-1, 3, len(self._axes))).transpose(1, 0, 2)

    def _draw_legend(self, pen: Pen) -> None:
        for x, text, colour in ((220, "▬ sent", "#909090"), (150, "● received", BLUE), (56, "― track", RED)):
            write(pen, (RIGHT - x, TITLES), text, colour)

    def _draw_paths(self, pen: Pen, pixels: FloatArray, sent_width: int) -> None:
        """`pixels` is (3, N, 2)."""
        sent, received, tracked = map(_places, pixels)
        pen.line(sent, FAINT, sent_width)
        for place in received:
            dot(pen, place, 2, BLUE)
        pen.line(tracked, RED, 2)


class ValueChart(Coordinates):
    """A single number against time.

    Attributes:
        noun: What that number is.
    """

    def __init__(self, codec: Codec, span: int, left: int) -> None:
        super().__init__(codec, span, left + TICKS_WIDTH)
        (self._axis,) = self._axes
        self.noun = codec.source.noun or self._axis.quantity.lower()

    def draw_background(self, pen: Pen) -> None:
        _draw_ticks(pen, self._left, self._axis.limits)
        _draw_time_frame(pen, self._left, f"The last {self._span:,} readings, scored above")
        write(pen, (self._left - 36, TITLES), _titled(self.noun.capitalize(), self._axis.unit))
        self._draw_legend(pen)

    def draw_scale(self, pen: Pen, values: FloatArray, colours: Sequence[str]) -> None:
        """A strip beside the chart, which has each value's colour at its height."""
        for y, colour in zip(_heights(values, self._axis.limits).tolist(), colours, strict=True):
            pen.rectangle((self._left - 9, max(y - SIDE / len(values), TOP), self._left - 3, y), colour)

    def draw(self, picture: Image.Image, pen: Pen) -> None:
        heights = _heights(self._latest()[..., 0], self._axis.limits)
        xs = _times(self._left, self._span, heights.shape[1])
        self._draw_paths(pen, np.stack(np.broadcast_arrays(xs, heights), axis=-1), sent_width=9)


class Plane(Coordinates):
    """Two numbers as a point: in the model's whole range, and from close by at one scale for both."""

    def __init__(self, codec: Codec, span: int, left: int) -> None:
        super().__init__(codec, span, left)
        self._low, self._high = np.transpose([axis.limits for axis in self._axes])
        self._whole = left, left + SIDE
        self._close = left + SIDE + GAP + TICKS_WIDTH, RIGHT

    def draw_background(self, pen: Pen) -> None:
        across, up = self._axes
        pen.rectangle((self._whole[0], TOP, self._whole[1], BOTTOM), outline=FAINT)
        write(pen, (self._left, TITLES), "The model's whole range")
        write(pen, (self._left, CAPTIONS), "{:g} to {:g}, by {:g} to {:g}".format(*across.limits, *up.limits))
        title = f"The last {self._span:,} readings: {up.label} against {across.label}"
        write(pen, (self._close[0] - 36, TITLES), _shortened(title, RIGHT - 190 - self._close[0]))
        self._draw_legend(pen)

    def draw(self, picture: Image.Image, pen: Pen) -> None:
        points = self._latest()
        low, high = self._close_view(points[0])
        left, right = self._close
        _draw_ticks(pen, left, (low[1], high[1]))
        for tick in _ticks((low[0], high[0])):
            x = round(float(np.interp(tick, (low[0], high[0]), self._close)))
            pen.line((x, TOP, x, BOTTOM), GRID)
            write(pen, (x, CAPTIONS), f"{tick:g}", anchor="ma")
        pen.rectangle((left, TOP, right, BOTTOM), outline=FAINT)
        self._draw_paths(pen, _in_frame(points, low, high, self._close), sent_width=9)
        self._draw_paths(pen, _in_frame(points, self._low, self._high, self._whole), sent_width=5)

    def _close_view(self, sent: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The least and the greatest corner of a view that holds what was sent, with a margin."""
        low, high = (sent.min(axis=0), sent.max(axis=0)) if len(sent) else (self._low, self._high)
        pixels = np.array([self._close[1] - self._close[0], SIDE])
        extent = np.maximum(1.2 * (high - low), (self._high - self._low) / 50)
        half = pixels / 2 * (extent / pixels).max()
        return (low + high) / 2 - half, (low + high) / 2 + half


class ErrorChart(Panel):
    """Each item's error against time, by the codec's own measure, under the latest item's columns."""

    def __init__(self, codec: Codec, span: int, left: int) -> None:
        super().__init__(codec, span, left + TICKS_WIDTH)
        self._errors: deque[float] = deque(maxlen=span)
        self._columns = ""
        self._unscored = codec.measure.summary(None)
        self._figure = self._choose_figure()

    def add(self, sent: Values, readings: Values) -> None:
        codec = self._codec
        items = codec.as_items(codec.items_in(sent))
        errors = []
        for index in range(max(len(items) - self._span, 0), len(items)):
            own = _of_one_item(readings, index, len(items))
            sums = np.array(codec.measure.sums(codec.truth(items[index : index + 1]), own), np.float64)
            error = codec.measure.summary(sums).get(self._figure or "")
            errors.append(math.nan if error is None else error)
        self._errors.extend(errors)
        self._columns = "     ".join(_column_in_words(key, readings[key]) for key in codec.columns)

    def draw_background(self, pen: Pen) -> None:
        write(pen, (self._left - 36, TITLES), self._title())

    def draw(self, picture: Image.Image, pen: Pen) -> None:
        errors = np.array(list(self._errors), np.float64)
        errors[np.isinf(errors)] = math.nan
        limits = _round_limits(errors)
        _draw_ticks(pen, self._left, limits)
        _draw_time_frame(pen, self._left, f"The last {self._span:,} items")
        xs = _times(self._left, self._span, len(errors))
        for place in _places(np.column_stack([xs, _heights(errors, limits)])):
            dot(pen, place, 2, BLUE)
        if self._columns:
            room = RIGHT - self._left - font(12).getlength(self._title())
            write(pen, (RIGHT, TITLES), _shortened(f"Latest: {self._columns}", room), anchor="ra")

    def _choose_figure(self) -> str | None:
        """The one that `--max-distortion` is on, unless the measure has a PSNR and none of its own."""
        if "psnr_db" in self._unscored and "distortion" not in self._unscored:
            return "psnr_db"
        known = figure_for("distortion", self._unscored) or figure_for("accuracy", self._unscored)
        return known or next(iter(own_figures(self._codec.measure)), None)

    def _title(self) -> str:
        if self._figure is None:
            return "This model's measure gives no figure"
        label, unit = labelled(self._figure)
        return _titled(f"{label} of each item", unit.format(unit=self._unscored.get("unit", "")))


class Pictures(Panel):
    """The latest picture as sent and as decoded, beside each one's error."""

    def __init__(self, codec: Codec, span: int, left: int) -> None:
        super().__init__(codec, span, left)
        self._lefts = {"Sent": left, "Decoded": left + SIDE + GAP}
        self._errors = ErrorChart(codec, span, left + 2 * (SIDE + GAP))
        self._latest: dict[str, FloatArray] = {}

    def add(self, sent: Values, readings: Values) -> None:
        codec = self._codec
        if codec.item_shape == codec.output_shape:
            both = {"Decoded": readings, "Sent": sent}
            self._latest = {title: codec.as_items(codec.items_in(each))[-1] for title, each in both.items()}
        else:  # what was sent is no such picture
            self._latest = {"Decoded": np.reshape(codec.items_in(readings), (-1, *codec.output_shape))[-1]}
        self._errors.add(sent, readings)

    def draw_background(self, pen: Pen) -> None:
        for title, left in self._lefts.items():
            pen.rectangle((left, TOP, left + SIDE, BOTTOM), outline=FAINT)
            write(pen, (left, TITLES), title)
        self._errors.draw_background(pen)

    def draw(self, picture: Image.Image, pen: Pen) -> None:
        for title, item in self._latest.items():
            if (shown := self._codec.sink.picture(item)) is None:
                continue
            enlarges = max(shown.size) < SIDE  # then each pixel stays a square
            method = Image.Resampling.NEAREST if enlarges else Image.Resampling.BOX
            shown = ImageOps.contain(shown.convert("RGBA"), (SIDE - 1, SIDE - 1), method)
            corner = self._lefts[title] + (SIDE + 1 - shown.width) // 2, TOP + (SIDE + 1 - shown.height) // 2
            picture.paste(shown, corner, shown)
        self._errors.draw(picture, pen)


def _of_one_item(readings: Values, index: int, count: int) -> Values:
    """Of a burst of `count` items. What holds for the whole burst stays as it is."""
    own = dict(readings)
    for key, value in readings.items():
        if isinstance(value, np.ndarray | list):
            size = len(value) // count
            own[key] = value[index * size : (index + 1) * size]
    return own


def _column_in_words(key: str, column: Any) -> str:
    last = np.ravel(column)[-1].item()
    return f"{key} {last:.4g}" if isinstance(last, float) else f"{key} {last!r}"


def _titled(name: str, unit: str) -> str:
    return f"{name} ({unit})" if unit else name


def _shortened(text: str, width: float) -> str:
    """To so many pixels."""
    if font(12).getlength(text) <= width:
        return text
    text = text[: int(width) // 3]  # no letter is narrower
    while text and font(12).getlength(f"{text}…") > width:
        text = text[:-2]
    return f"{text}…"


def _round_limits(values: FloatArray) -> Limits:
    """They hold 0 and all of these."""
    low, high = float(np.nanmin(values, initial=0.0)), float(np.nanmax(values, initial=0.0))
    ticks = MaxNLocator(6, steps=[1, 2, 5]).tick_values(low, high if high > low else 1.0)
    return ticks[0], ticks[-1]


def _ticks(limits: Limits) -> Iterator[float]:
    low, high = limits
    return (tick for tick in MaxNLocator(6, steps=[1, 2, 5]).tick_values(low, high) if low <= tick <= high)


def _draw_ticks(pen: Pen, left: int, limits: Limits) -> None:
    for tick in _ticks(limits):
        y = _heights(np.array(tick), limits).item()
        pen.line((left, y, RIGHT, y), GRID)
        write(pen, (left - 13, y), f"{tick:g}", anchor="rm")


def _draw_time_frame(pen: Pen, left: int, caption: str) -> None:
    pen.rectangle((left, TOP, RIGHT, BOTTOM), outline=FAINT)
    write(pen, (left, CAPTIONS), caption)
    write(pen, (RIGHT, CAPTIONS), "now", anchor="ra")


def _times(left: int, span: int, count: int) -> FloatArray:
    """Where the latest `count` items lie across a chart with room for `span`."""
    return np.linspace(left + 3, RIGHT - 3, span)[span - count :]


def _heights(values: FloatArray, limits: Limits) -> FloatArray:
    """A value beyond the limits lies on the edge."""
    return np.rint(np.interp(values, limits, (BOTTOM, TOP)))


def _in_frame(points: FloatArray, low: FloatArray, high: FloatArray, edges: tuple[int, int]) -> FloatArray:
    """The pixels of points (..., 2), in a frame between these `edges` that shows `low` to `high`."""
    xs = np.rint(np.interp(points[..., 0], (low[0], high[0]), edges))
    return np.stack([xs, _heights(points[..., 1], (low[1], high[1]))], axis=-1)


def _places(pixels: FloatArray) -> list[Place]:
    """Those rows of (N, 2) that are known."""
    return list(map(tuple, pixels[np.isfinite(pixels).all(axis=1)].tolist()))
