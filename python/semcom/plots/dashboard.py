"""One picture of the closed loop: cameras, masks, predicted beams, blockage, and the array's pattern."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import starmap
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageColor, ImageDraw

from semcom.beam.array import LinearArray
from semcom.beam.codebook import Codebook
from semcom.beam.messages.prediction import PredictionMessage
from semcom.datasets import Outline
from semcom.io.files import atomic
from semcom.plots.overhead import footprint
from semcom.plots.pillow import BLUE, FAINT, GREEN, INK, PAPER, RED, Place, dot, font, write
from semcom.vision import Masks

SIZE = WIDTH, HEIGHT = 976, 700
PICTURE, GAP, TOP = (320, 160), 4, 32
CHARTS = 664, 960  # their left and right edges
RATES_TOP, RATES_S = 364, 5.0
STREET_TOP, PIXELS_PER_M = 428, 14.0
MAX_NAMED = 32  # users
LOBE_M, LOBE_RANGE_DB = 12.0, 24.0  # a lobe is drawn this long, or as far as its user
MASK, LOBE = "#1d3fa8", "#9fd8c4"
GROUND = {"road": "#dcdcdc", "sidewalk": "#f0f0f0", "roadline": PAPER}


@dataclass
class View:
    """What is known at one instant. The slot is a record of the controller's, for the user that is shown."""

    time_s: float = 0.0
    images: dict[str, Any] = field(default_factory=dict)  # by camera
    masks: dict[str, bytes] = field(default_factory=dict)  # packed
    positions_m: Mapping[str, Sequence[float]] = field(default_factory=dict)  # by user
    prediction: PredictionMessage | None = None
    slot: Mapping[str, Any] = field(default_factory=dict)
    rates: Sequence[tuple[float, float, float]] = ()  # of the latest slots: time, rate, and the best beam's
    vehicles: Iterable[Sequence[float]] = ()  # x, y, azimuth, length, width, height: the truth, for the eye
    behind: bool = False  # positions keep coming, and slots do not


class Dashboard:
    def __init__(
        self, array: LinearArray | None, codebook: Codebook | None, street: Sequence[Outline] = ()
    ) -> None:
        self._codebook, posed = codebook, array or LinearArray()
        self._station = complex(*posed.position_m[:2])
        self._turn = np.exp(1j * np.radians(90 - posed.boresight_deg))  # the array always faces up
        self._angles = np.linspace(-np.pi / 2, np.pi / 2, 721)
        self._gains = codebook.gains(array, np.sin(self._angles)) if array and codebook else None
        self._street = Image.new("RGB", (WIDTH, HEIGHT - STREET_TOP), PAPER)
        pen = ImageDraw.Draw(self._street)
        for outline in street:
            points = self._pixels([complex(*point) for point in outline.points_m])
            (pen.polygon if len(points) > 2 else pen.line)(points, GROUND.get(outline.kind, FAINT))

    def draw(self, view: View) -> Image.Image:
        picture = Image.new("RGB", SIZE, PAPER)
        pen = ImageDraw.Draw(picture)
        picture.paste(self._overhead(view), (0, STREET_TOP))
        for row, camera in enumerate(sorted({*view.images, *view.masks})[:2]):
            _camera(picture, view, camera, TOP + row * (PICTURE[1] + GAP))
        _beams(pen, view, self._codebook.beams if self._codebook else 64)
        _blockage(pen, view)
        _rates(pen, view)
        _banner(pen, view)
        return picture

    def user_at(self, view: View, x: float, y: float) -> str | None:
        """Whose dot is nearest to a pixel of the street."""
        away = {user: math.dist(place, (x, y - STREET_TOP)) for user, place in self._dots(view).items()}
        return min(away, key=away.__getitem__) if away and y >= STREET_TOP else None

    def _dots(self, view: View) -> dict[str, Place]:
        known = {user: place[:2] for user, place in view.positions_m.items() if np.isfinite(place[:2]).all()}
        return dict(zip(known, self._pixels([complex(*place) for place in known.values()]), strict=True))

    def _pixels(self, places: Any) -> list[Place]:
        seen = ((np.ravel(places) - self._station) * self._turn).view(np.float64).reshape(-1, 2)
        seen = np.clip(seen, -1e3, 1e3) * PIXELS_PER_M
        return [(WIDTH / 2 + x, HEIGHT - STREET_TOP - 24 - y) for x, y in seen.tolist()]

    def _overhead(self, view: View) -> Image.Image:
        picture = self._street.copy()
        pen, pixels, station, turn = ImageDraw.Draw(picture), self._pixels, self._station, self._turn
        dots, served = self._dots(view), str(view.slot.get("user"))
        for corners, shade in starmap(footprint, view.vehicles):
            pen.polygon(pixels(corners), (int(255 * shade),) * 3, INK)
        if self._gains is not None and view.slot.get("beam") in range(self._gains.shape[1]):
            gain_db = 10 * np.log10(self._gains[:, view.slot["beam"]] / self._gains.max() + 1e-12)
            away_m = math.dist(dots[served], *pixels(station)) / PIXELS_PER_M if served in dots else LOBE_M
            reach_m = max(away_m, LOBE_M) * np.maximum(1 + gain_db / LOBE_RANGE_DB, 0)
            lobes = station + reach_m * 1j * np.exp(-1j * self._angles) / turn
            pen.polygon(pixels([station, *lobes]), LOBE, GREEN)
        for user, (x, y) in sorted(dots.items(), key=lambda item: item[0] == served):
            shown = user == served
            radius, colour = (8, RED if view.slot.get("warning") else BLUE) if shown else (3, INK)
            dot(pen, (x, y), radius, colour, PAPER)
            if shown or len(dots) <= MAX_NAMED:
                name = " ".join(user.split())[:16]
                pen.rectangle(
                    (x + radius + 2, y - 6, x + radius + 4 + font(12).getlength(name), y + 6), PAPER
                )
                write(pen, (x + radius + 3, y), name, colour, anchor="lm")
        ((x, y),) = pixels(station)
        pen.polygon([(x, y - 6), (x - 8, y + 8), (x + 8, y + 8)], INK)
        write(pen, (x + 14, y + 4), "Array, with the pattern of its beam", anchor="lm")
        write(pen, (8, y + 4), "Dots are the positions that users report", anchor="lm")
        return picture


def save_animation(pictures: Iterable[Image.Image], path: Path, frame_s: float) -> None:
    """A GIF that loops. Every frame takes the first one's colours, and those of the charts."""
    frames: list[Image.Image] = []
    for picture in pictures:
        if not frames:
            own = picture.quantize(240).getpalette() or []
            palette = Image.new("P", (1, 1))
            fixed = (PAPER, INK, FAINT, MASK, BLUE, RED, GREEN, LOBE)
            palette.putpalette(
                [part for colour in fixed for part in ImageColor.getrgb(colour)] + own[: 3 * 240]
            )
        frames.append(picture.quantize(palette=palette, dither=Image.Dither.NONE))
    with atomic(path) as staged:
        frames[0].save(
            staged, save_all=True, append_images=frames[1:], duration=1e3 * frame_s, loop=0, optimize=False
        )


def _camera(picture: Image.Image, view: View, camera: str, top: int) -> None:
    pen, left = ImageDraw.Draw(picture), 2 * GAP + PICTURE[0]
    if camera in view.images:
        picture.paste(Image.fromarray(view.images[camera]).resize(PICTURE), (GAP, top))
    pen.rectangle((left, top, left + PICTURE[0] - 1, top + PICTURE[1] - 1), PAPER, FAINT)
    caption = "Silent"
    if camera in view.masks:
        masks = Masks.unpack(view.masks[camera])
        picture.paste(MASK, (left, top), Image.fromarray(masks.planes.any(0)).resize(PICTURE))
        caption = f"What it sends: {', '.join(masks.classes)[:18]}, {len(view.masks[camera]):,} bytes"
    for x, text in ((GAP, f"Camera {camera[:24]}"), (left, caption)):
        pen.rectangle((x + 1, top + 1, x + 10 + font(12).getlength(text), top + 18), PAPER)
        write(pen, (x + 5, top + 3), text)


def _beams(pen: ImageDraw.ImageDraw, view: View, beams: int) -> None:
    left, right, top, bottom = *CHARTS, TOP + 24, TOP + 124
    step, prediction = (right - left) / beams, view.prediction
    write(pen, (left, TOP + 3), "Chance that each beam is the best")
    for beam, chance in zip(prediction.beams, prediction.probabilities, strict=False) if prediction else ():
        x = left + step * beam
        pen.rectangle((x, bottom - chance * (bottom - top), x + max(step - 2, 0), bottom), BLUE)
    pen.line((left, bottom, right, bottom), INK)
    for x in (left + step * beam for beam in view.slot.get("probes", ())):
        pen.rectangle((x, bottom + 3, x + max(step - 2, 0), bottom + 7), INK)
    if view.slot.get("beam") is not None:
        x = left + step * (view.slot["beam"] + 0.5) - 1
        pen.polygon([(x, bottom + 9), (x - 5, bottom + 18), (x + 5, bottom + 18)], GREEN)
    write(pen, (left, bottom + 21), "0")
    write(pen, (right, bottom + 21), str(beams - 1), anchor="ra")
    write(pen, (left + 90, bottom + 21), "▪ probed")
    write(pen, (left + 165, bottom + 21), "▲ held", GREEN)


def _blockage(pen: ImageDraw.ImageDraw, view: View) -> None:
    left, right, top, bottom = *CHARTS, TOP + 200, TOP + 304
    write(pen, (left, top - 22), "Chance that the direct path is blocked")
    pen.rectangle((left, top, right, bottom), outline=FAINT)
    write(pen, (left, bottom + 4), "now")
    if view.prediction and len(chances := view.prediction.blockage) > 1:
        xs = np.linspace(left, right, len(chances)).tolist()
        curve = [(x, bottom - chance * (bottom - top)) for x, chance in zip(xs, chances, strict=True)]
        pen.polygon([(left, bottom), *curve, (right, bottom)], RED if view.slot.get("warning") else BLUE)
        write(
            pen, (right, bottom + 4), f"in {(len(chances) - 1) * view.prediction.slot_s:.2g} s", anchor="ra"
        )


def _rates(pen: ImageDraw.ImageDraw, view: View) -> None:
    left, right, top, bottom = 2 * GAP + 190, CHARTS[1], RATES_TOP + 2, STREET_TOP - 8
    if not view.rates:
        return
    time_s, held, best = np.transpose(view.rates)
    write(pen, (2 * GAP, top), f"Rate in the last {RATES_S:g} s, bit/s/Hz")
    write(pen, (2 * GAP, top + 19), f"{held[-1]:.1f} on the held beam", GREEN, 14)
    write(pen, (2 * GAP, top + 37), f"{best[-1]:.1f} on the best beam", "#808080", 14)
    recent = time_s >= time_s[-1] - RATES_S
    xs = (right - (time_s[-1] - time_s[recent]) / RATES_S * (right - left)).tolist()
    scale = (bottom - top - 4) / max(best[recent].max(), 1)
    held, best = ([*zip(xs, (bottom - scale * each[recent]).tolist(), strict=True)] for each in (held, best))
    pen.polygon([(xs[0], bottom), *best, (right, bottom)], GROUND["road"])
    pen.line(held, GREEN, 2)
    pen.rectangle((left, top, right, bottom), outline=FAINT)


def _banner(pen: ImageDraw.ImageDraw, view: View) -> None:
    slot, warned = view.slot, view.slot.get("warning")
    parts = [f"{view.time_s % 1e4:.1f} s"]
    if slot.get("away"):
        parts.append(f"user {str(slot['user'])[:16]} is out of view")
    elif slot.get("beam") is not None:
        parts += [f"user {str(slot['user'])[:16]}", f"beam {slot['beam']}", f"probes {len(slot['probes'])}"]
    if "power_db" in slot:
        parts.append(f"power {slot['power_db']:.1f} dBFS")
    write(pen, (GAP + 4, TOP / 2), "    ".join(parts), size=15, anchor="lm")
    if warned or view.behind:
        text, colour = ("The controller is falling behind", INK) if view.behind else ("Blockage warning", RED)
        pen.rectangle((CHARTS[0], 3, CHARTS[1], TOP - 5), colour)
        write(pen, (sum(CHARTS) / 2, TOP / 2 - 1), text, PAPER, 15, "mm")
