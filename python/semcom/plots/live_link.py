"""One picture of a running link, for any codec: the received symbols, the latest items, and their scores."""

from collections.abc import Mapping
from typing import Any

import matplotlib
import numpy as np
from matplotlib.colors import to_hex
from PIL import Image, ImageDraw

from semcom.array_types import ComplexArray, FloatArray
from semcom.link.codecs.codec import Codec
from semcom.link.messages import Values
from semcom.link.scoring import figures as known_figures
from semcom.plots.live_items import BOTTOM, CAPTIONS, SIDE, TITLES, TOP, WIDTH, ValueChart, panel_for
from semcom.plots.pillow import FAINT, INK, PAPER, RED, Place, dot, write

SIZE = WIDTH, 290
PLANES = 8, 236  # the left edges of the planes of symbols
FIGURES_LEFT = 484
SHOWN_READINGS = 60  # in the planes of a model's points
PROBES = 8192  # values that are tried along an axis: two for each point of the largest table
REACH = 2.5  # of a plane with no points, in the RMS of a payload
#: Those of `scoring.figures` that are not here follow, under their own labels.
FIGURES = {
    "snr_db": "Es/N0 {snr_db:.1f} dB",
    "bler": "BLER {bler:.3f}",
    "lost": "lost {lost}",
    "rmse_m": "RMSE {rmse_m:.2f} m",
    "track_rmse_m": "tracked {track_rmse_m:.2f} m",
}


class LinkPicture:
    """Takes bursts in one thread, and draws in any other.

    Args:
        codec: The link's. Its sink decides how its items are drawn.
        span: How many of the latest items are drawn.
    """

    def __init__(self, codec: Codec, span: int) -> None:
        self._codec = codec
        self._points = Points.of(codec)
        self._latest: FloatArray = np.empty(0)  # the last number that was sent, if any was
        self._figure_keys = known_figures.figure_keys(codec.measure)
        self._background = Image.new("RGB", SIZE, PAPER)
        pen = ImageDraw.Draw(self._background)
        self._panel = panel_for(codec, span, PLANES[1] + SIDE + 12 if self._points else PLANES[1])
        if self._points and isinstance(self._panel, ValueChart):
            self._points.draw_background(pen, self._panel.noun)
            self._panel.draw_scale(pen, self._points.values, self._points.colours)
        else:
            pen.rectangle((PLANES[0], TOP, PLANES[0] + SIDE, BOTTOM), outline=FAINT)
            write(pen, (PLANES[0], TITLES), "Received symbols")
            write(pen, (PLANES[0], CAPTIONS), f"I and Q, from −{REACH:g} to {REACH:g}")
        self._panel.draw_background(pen)
        write(pen, (PLANES[0], 14), f"Model {codec.name[:40]}", size=16, anchor="lm")

    def add(self, sent: Values, readings: Values) -> None:
        """Takes one burst's truth, and what was made of it."""
        self._panel.add(sent, readings)
        self._latest = np.ravel(self._codec.items_in(sent))[-1:]

    def draw(self, symbols: ComplexArray, figures: Mapping[str, Any]) -> Image.Image:
        """`symbols` are the latest that were received, up to the end of a reading."""
        picture = self._background.copy()
        pen = ImageDraw.Draw(picture)
        if self._points:
            self._points.draw(pen, symbols, self._latest)
        else:
            for place in in_plane(symbols, PLANES[0], REACH):
                dot(pen, place, 1, INK)
        self._panel.draw(picture, pen)
        write(
            pen, (FIGURES_LEFT, 14), "     ".join(_in_words(figures, self._figure_keys)), size=15, anchor="lm"
        )
        return picture


class Points:
    """The symbols that stand for each value of a single number, drawn behind those that are received.

    Args:
        values: (M,), rising.
        symbols: (M, symbols).
    """

    def __init__(self, values: FloatArray, symbols: ComplexArray) -> None:
        self.values, self.symbols = values, symbols
        self._reach = 0.4 + float(np.abs(symbols[:, :2].copy().view(np.float32)).max())
        colours = matplotlib.colormaps["viridis"](np.linspace(0.15, 0.95, len(values)))
        self.colours = [to_hex(0.7 * each + 0.3) for each in colours]

    @classmethod
    def of(cls, codec: Codec) -> "Points | None":
        """Found by encoding values all along the codec's one axis. None if they differ in length."""
        if len(codec.sink.axes) != 1:
            return None
        tried = np.linspace(*codec.sink.axes[0].limits, PROBES).reshape(-1, *codec.item_shape)
        values = np.unique(codec.items_in(codec.truth(tried[codec.sendable(tried)])), axis=0)
        payload, _ = codec.encode(values)
        if len(payload) != len(values) * codec.symbols:
            return None
        return cls(values.ravel(), np.asarray(payload, np.complex64).reshape(len(values), -1))

    def places(self, rows: ComplexArray, symbol: int) -> list[Place]:
        """Where one symbol of each row lies in its plane."""
        return in_plane(rows[:, symbol], PLANES[symbol], self._reach)

    def draw_background(self, pen: ImageDraw.ImageDraw, noun: str) -> None:
        count = self.symbols.shape[1]
        for symbol, left in enumerate(PLANES[:count]):
            pen.rectangle((left, TOP, left + SIDE, BOTTOM), outline=FAINT)
            write(pen, (left, TITLES), f"Symbol {symbol + 1} of {count}")
            _, point = np.unique(self.symbols[:, symbol], return_inverse=True)
            means = np.bincount(point, np.arange(len(point))) / np.bincount(point)  # in QAM, values share one
            for place, index in zip(self.places(self.symbols, symbol), means[point], strict=True):
                dot(pen, place, 3, self.colours[round(index)])
        legend = f"Coloured by {noun}: the model's points. Black: received. Ringed: sent"
        write(pen, (PLANES[0], CAPTIONS), legend)

    def draw(self, pen: ImageDraw.ImageDraw, received: ComplexArray, sent: FloatArray) -> None:
        count = self.symbols.shape[1]
        rows = received[len(received) % count :].reshape(-1, count)[-SHOWN_READINGS:]
        ringed = self.symbols[np.abs(self.values - sent[:, None]).argmin(axis=1)]
        for symbol in range(len(PLANES[:count])):
            for place in self.places(rows, symbol):
                dot(pen, place, 1, INK)
            for x, y in self.places(ringed, symbol):
                pen.ellipse((x - 6, y - 6, x + 6, y + 6), None, RED, 2)


def in_plane(symbols: ComplexArray, left: int, reach: float) -> list[Place]:
    """The pixels of symbols (N,). One whose I or Q is beyond `reach` lies on the edge."""
    parts = np.nan_to_num(np.stack([symbols.real, -symbols.imag], axis=1))
    pixels = SIDE / 2 * (1 + np.clip(parts, -reach, reach) / reach) + (left, TOP)
    return list(map(tuple, np.rint(pixels).tolist()))


def _in_words(figures: Mapping[str, Any], keys: list[str]) -> list[str]:
    known = {key: value for key, value in figures.items() if value is not None}
    words = [form.format_map(known) for key, form in FIGURES.items() if key in known]
    for key in keys:
        if key in known and key not in FIGURES:
            label, unit = known_figures.labelled(key)
            words.append(f"{label} {known[key]:.3g} {unit.format(unit=known.get('unit', ''))}".rstrip())
    return words
