"""Live pictures side by side, above the course of each one's PSNR."""

import math
from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageOps

from semcom.link.scoring.screens import HISTORY, View
from semcom.plots.pillow import BLUE, FAINT, GREEN, INK, PAPER, RED, write

GAP = 12  # around and between the pictures
TITLE, CAPTION, CHART = 34, 34, 150  # the heights of what lies above and below them
TICKS_WIDTH = 48
TICKS_DB = 10, 20, 30, 40
LIMITS_DB = 5.0, 45.0
COLOURS = BLUE, RED, GREEN, "#cc79a7", "#e69f00"
EMPTY, GRID = "#808080", "#eeeeee"

Pen = ImageDraw.ImageDraw


class PictureWall:
    """Draws one pane for each title.

    Args:
        titles: From left to right.
        scored: Whether the first pane shows what is sent, against which the others are scored.
        picture_size: The width and height of a picture.
        side: The longer side of a pane, in pixels.

    Attributes:
        size: Of the whole, in pixels.
    """

    def __init__(self, titles: Sequence[str], scored: bool, picture_size: tuple[int, int], side: int) -> None:
        self._pane = width, height = ImageOps.contain(Image.new("1", picture_size), (side, side)).size
        self._lefts = [GAP + place * (width + GAP) for place in range(len(titles))]
        self._scored, self._charted = scored, scored and len(titles) > 1
        self._below = TITLE + height
        self.size = self._lefts[-1] + width + GAP, self._below + (CAPTION + CHART if self._charted else GAP)
        self._chart = TICKS_WIDTH, self._below + CAPTION + 6, self.size[0] - GAP, self.size[1] - 22
        self._kept: dict[int, tuple[Image.Image, Image.Image]] = {}
        self._background = Image.new("RGB", self.size, PAPER)
        pen = ImageDraw.Draw(self._background)
        colours = [INK, *COLOURS] if scored else [INK] * len(titles)
        for title, left, colour in zip(titles, self._lefts, colours, strict=False):
            write(pen, (left, 8), title, colour, 18)
            pen.rectangle((left, TITLE, left + width - 1, self._below - 1), EMPTY)
            write(pen, (left + width / 2, TITLE + height / 2), "No picture yet", PAPER, 16, "mm")
        if self._charted:
            self._draw_axes(pen)

    def draw(self, sent: Image.Image | None, views: Sequence[View]) -> Image.Image:
        wall = self._background.copy()
        pictures = [view.picture for view in views]
        for picture, left in zip([sent, *pictures] if self._scored else pictures, self._lefts, strict=True):
            if picture:
                wall.paste(self._fitted(picture, left), (left, TITLE))
        if self._charted:
            pen = ImageDraw.Draw(wall)
            newest = max((max(view.scores, default=0) for view in views), default=0)
            for view, left, colour in zip(views, self._lefts[1:], COLOURS, strict=False):
                self._draw_figures(pen, view, left, colour)
                self._draw_course(pen, view, newest, colour)
        return wall

    def _fitted(self, picture: Image.Image, left: int) -> Image.Image:
        """Scaling is most of the cost of a wall, so a pane's picture is kept until another comes."""
        given, fitted = self._kept.get(left, (None, picture))
        if given is not picture:
            tiny = 3 * picture.width < self._pane[0]  # then each pixel stays a square
            fitted = picture.resize(
                self._pane, Image.Resampling.NEAREST if tiny else Image.Resampling.BILINEAR
            )
            self._kept[left] = picture, fitted
        return fitted

    def _draw_figures(self, pen: Pen, view: View, left: int, colour: str) -> None:
        if math.isnan(view.psnr_db):
            return
        right = left + self._pane[0]
        write(pen, (left, self._below + 24), f"PSNR {view.psnr_db:.1f} dB", colour, 18, "ls")
        write(pen, (right, self._below + 16), f"mean {view.mean_psnr_db:.1f} dB", anchor="rs")
        write(pen, (right, self._below + 31), f"lost {view.lost} of {len(view.scores)}", anchor="rs")
        if view.frozen and view.picture:
            pen.rectangle((left, TITLE, left + 84, TITLE + 26), colour)
            write(pen, (left + 42, TITLE + 13), "FROZEN", PAPER, 16, "mm")

    def _draw_axes(self, pen: Pen) -> None:
        left, _, right, bottom = self._chart
        for tick_db in TICKS_DB:
            y = self._height(tick_db)
            pen.line((left, y, right, y), GRID)
            write(pen, (left - 4, y), f"{tick_db} dB", anchor="rm")
        pen.rectangle(self._chart, outline=FAINT)
        caption = f"The PSNR of the last {HISTORY} pictures, each against what was shown in its place"
        write(pen, (left, bottom + 4), caption)
        write(pen, (right, bottom + 4), "now", anchor="ra")

    def _draw_course(self, pen: Pen, view: View, newest: int, colour: str) -> None:
        left, _, right, _ = self._chart
        step = (right - left) / HISTORY
        recent = [
            (newest - number, each) for number, each in view.scores.items() if newest - number < HISTORY
        ]
        pen.line([(right - age * step, self._height(each.psnr_db)) for age, each in recent], colour, 2)

    def _height(self, psnr_db: float) -> int:
        """A value beyond the limits lies on the edge."""
        (low, high), (_, top, _, bottom) = LIMITS_DB, self._chart
        return round(bottom - (bottom - top) * min(max((psnr_db - low) / (high - low), 0), 1))
