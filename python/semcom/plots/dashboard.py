"""One picture of the closed loop: cameras, masks, predicted beams, blockage, and the array's pattern."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product, starmap
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageColor, ImageDraw

from semcom.beam.array import LinearArray
from semcom.beam.codebook import Codebook
from semcom.beam.messages.prediction import PredictionMessage
from semcom.datasets import Camera, Outline
from semcom.io.files import atomic
from semcom.plots.overhead import footprint
from semcom.plots.pillow import BLUE, FAINT, GREEN, INK, PAPER, RED, Place, dot, font, write
from semcom.vision import Masks

SIZE = WIDTH, HEIGHT = 976, 700
PICTURE, GAP, TOP = (320, 160), 4, 32
CHARTS = 664, 960  # their left and right edges
CHARTS_LEFT = 700  # of their plots, which leaves room for a scale
RATES_TOP, RATES_S = 364, 5.0
STREET_TOP, PIXELS_PER_M, SCALE_M = 452, 11.5, 10
ANNOUNCED_S = 1.5  # a handover stays in the banner for so long
MAX_NAMED = 32  # users
LOBE_M, LOBE_RANGE_DB = 12.0, 24.0  # a lobe is drawn this long, or as far as its user
MASK, LOBE, MARK, RIVAL, GREY = "#1d3fa8", "#9fd8c4", "#ffd60a", "#9c3d8c", "#707070"
PERCENT = "0", "50%", "100%"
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
    marks: Mapping[str, Sequence[float]] = field(default_factory=dict)  # the user's box, by camera
    rival_rates: Sequence[float] = ()  # one for each of `rates`
    other_predictions: Mapping[str, PredictionMessage] = field(default_factory=dict)  # by idle station
    handovers_s: Sequence[float] = ()  # when the user's began


class Dashboard:
    """Draws views of one site.

    Args:
        array: The one that faces up in the picture, if it is known.
        codebook: Its beams, and those of every station.
        street: What to draw of it from above.
        simulated: Whether the picture is to say so.
        rival: What `View.rival_rates` are of.
        stations: Where there are several, the array of each by its name.
    """

    def __init__(
        self,
        array: LinearArray | None,
        codebook: Codebook | None,
        street: Sequence[Outline] = (),
        simulated: bool = False,
        rival: str = "",
        stations: Mapping[str, LinearArray] | None = None,
    ) -> None:
        self._codebook, posed = codebook, array or LinearArray()
        self._simulated, self._rival, self._arrays = simulated, rival, dict(stations or {"": posed})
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
        _rates(pen, view, self._rival)
        _banner(pen, view, self._simulated)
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
        return [(WIDTH / 2 + x, HEIGHT - STREET_TOP - 22 - y) for x, y in seen.tolist()]

    def _overhead(self, view: View) -> Image.Image:
        picture = self._street.copy()
        pen, pixels = ImageDraw.Draw(picture), self._pixels
        serving = self._arrays.get(view.slot.get("station", ""))
        dots, served = self._dots(view), str(view.slot.get("user"))
        for corners, shade in starmap(footprint, view.vehicles):
            pen.polygon(pixels(corners), (int(255 * shade),) * 3, INK)
        if serving and self._gains is not None and view.slot.get("beam") in range(self._gains.shape[1]):
            station = complex(*serving.position_m[:2])
            gain_db = 10 * np.log10(self._gains[:, view.slot["beam"]] / self._gains.max() + 1e-12)
            away_m = math.dist(dots[served], *pixels(station)) / PIXELS_PER_M if served in dots else LOBE_M
            reach_m = max(away_m, LOBE_M) * np.maximum(1 + gain_db / LOBE_RANGE_DB, 0)
            lobes = station + reach_m * np.exp(1j * (np.radians(serving.boresight_deg) - self._angles))
            pen.polygon(pixels([station, *lobes]), None if view.slot.get("interrupted") else LOBE, GREEN)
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
        for name, array in self._arrays.items():
            self._draw_array(pen, name, array, array is serving)
        right, y = WIDTH - 16, HEIGHT - STREET_TOP - 16
        left = right - SCALE_M * PIXELS_PER_M
        pen.line((left, y - 4, left, y, right, y, right, y - 4), INK)
        write(pen, (left - 6, y - 2), f"{SCALE_M} m", anchor="rm")
        write(pen, (8, y - 2), "Dots are the positions that users report", anchor="lm")
        return picture

    def _draw_array(self, pen: ImageDraw.ImageDraw, name: str, array: LinearArray, serves: bool) -> None:
        facing = np.exp(1j * np.radians(array.boresight_deg))
        corners = complex(*array.position_m[:2]) + facing * np.array([0.5, -0.7 + 0.7j, -0.7 - 0.7j])
        pen.polygon(points := self._pixels(corners), INK if serves else PAPER, INK)
        x, y = np.mean(points, axis=0).tolist()
        label = f"Array {name[:16]}".strip() + (
            ", with the pattern of its beam" if serves else ", standing by"
        )
        write(pen, (x + 14, y), label, INK if serves else GREY, anchor="lm")


def marks_around(position_m: Sequence[float], cameras: Sequence[Camera]) -> dict[str, list[float]]:
    """For `View.marks`, where the user's true box is not known: what a car at its position would fill."""
    corners = np.array([*position_m[:2], 0.0]) + list(product((-2.0, 2.0), (-1.0, 1.0), (0.0, 2.0)))
    seen = {camera.name: camera.project(corners) for camera in cameras if camera.projection}
    return {name: [*places.min(0), *places.max(0)] for name, places in seen.items()}


def save_animation(pictures: Iterable[Image.Image], path: Path, frame_s: float) -> None:
    """A GIF that loops. Every frame takes the first one's colours, and those of the charts."""
    frames: list[Image.Image] = []
    for picture in pictures:
        if not frames:
            own = picture.quantize(240).getpalette() or []
            palette = Image.new("P", (1, 1))
            fixed = (PAPER, INK, FAINT, MASK, BLUE, RED, GREEN, LOBE, MARK, RIVAL, GREY)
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
        _mark(pen, view.marks.get(camera), x, top)
        pen.rectangle((x + 1, top + 1, x + 10 + font(12).getlength(text), top + 18), PAPER)
        write(pen, (x + 5, top + 3), text)


def _mark(pen: ImageDraw.ImageDraw, box: Sequence[float] | None, left: int, top: int) -> None:
    """Frames the user in a picture, as far as it is in view."""
    if box is None or not np.isfinite(box).all():
        return
    x0, y0, x1, y1 = (np.clip(np.reshape(box, (2, 2)), 0, 1) * PICTURE).ravel().tolist()
    if x0 < x1 and y0 < y1:
        x0, y0 = left + max(x0 - 4, 0), top + max(y0 - 4, 0)
        x1, y1 = left + min(x1 + 4, PICTURE[0] - 1), top + min(y1 + 4, PICTURE[1] - 1)
        pen.rectangle((x0, y0, x1, y1), outline=INK, width=3)
        pen.rectangle((x0 + 1, y0 + 1, x1 - 1, y1 - 1), outline=MARK, width=2)


def _scale(
    pen: ImageDraw.ImageDraw, left: float, right: float, top: float, bottom: float, labels: Sequence[str]
) -> None:
    """Evenly spaced lines, labelled from the bottom up."""
    for y, label in zip(np.linspace(bottom, top, len(labels)).tolist(), labels, strict=True):
        pen.line((left - 3, y, right, y), FAINT)
        write(pen, (left - 5, y), label, GREY, 11, "rm")


def _beams(pen: ImageDraw.ImageDraw, view: View, beams: int) -> None:
    left, right, top, bottom = CHARTS_LEFT, CHARTS[1], TOP + 28, TOP + 124
    step, prediction = (right - left) / beams, view.prediction
    write(pen, (CHARTS[0], TOP + 3), "Chance that each beam is the best")
    _scale(pen, left, right, top, bottom, PERCENT)
    for beam, chance in zip(prediction.beams, prediction.probabilities, strict=False) if prediction else ():
        x = left + step * beam
        pen.rectangle((x, bottom - chance * (bottom - top), x + max(step - 2, 0), bottom), BLUE)
    pen.line((left, bottom, right, bottom), INK)
    for x in (left + step * beam for beam in view.slot.get("probes", ())):
        pen.rectangle((x, bottom + 3, x + max(step - 2, 0), bottom + 7), INK)
    if view.slot.get("beam") is not None:
        x = left + step * (view.slot["beam"] + 0.5) - 1
        pen.polygon([(x, bottom + 9), (x - 5, bottom + 18), (x + 5, bottom + 18)], GREEN)
    write(pen, (left, bottom + 21), "beam 0")
    write(pen, (right, bottom + 21), str(beams - 1), anchor="ra")
    write(pen, (left + 85, bottom + 21), "▪ probed")
    write(pen, (left + 160, bottom + 21), "▲ held", GREEN)


def _blockage(pen: ImageDraw.ImageDraw, view: View) -> None:
    left, right, top, bottom = CHARTS_LEFT, CHARTS[1], TOP + 200, TOP + 304
    write(pen, (CHARTS[0], top - 25), "Chance that the direct path is blocked")
    _scale(pen, left, right, top, bottom, PERCENT)
    write(pen, (left, bottom + 4), "now")
    if not view.prediction or len(view.prediction.blockage) < 2:
        return
    span_s = (len(view.prediction.blockage) - 1) * view.prediction.slot_s

    def curve(prediction: PredictionMessage) -> list[Place]:
        along = (step * prediction.slot_s / span_s for step in range(len(prediction.blockage)))
        points = zip(along, prediction.blockage, strict=True)
        return [(left + x * (right - left), bottom - y * (bottom - top)) for x, y in points if x < 1.001]

    colour = RED if view.slot.get("warning") else BLUE
    pen.polygon([(left, bottom), *curve(view.prediction), (right, bottom)], colour)
    write(pen, (right, bottom + 4), f"in {span_s:.2g} s", anchor="ra")
    for prediction in view.other_predictions.values():
        pen.line(curve(prediction), INK, 2)
    if view.other_predictions:
        write(pen, (left + 50, bottom + 4), "■ serving", colour)
        write(pen, (left + 118, bottom + 4), "— standing by")


def _rates(pen: ImageDraw.ImageDraw, view: View, rival: str) -> None:
    left, right, top, bottom = 2 * GAP + 250, CHARTS[1], RATES_TOP + 4, STREET_TOP - 20
    if not view.rates:
        return
    time_s, held, best = np.transpose(view.rates)
    recent = time_s >= time_s[-1] - RATES_S
    most = 4 * max(math.ceil(best[recent].max() / 4), 1)

    def along(moments_s: Any) -> list[float]:
        return list((right - (time_s[-1] - np.asarray(moments_s)) / RATES_S * (right - left)).tolist())

    def curve(rates: Any) -> list[Place]:
        ys = bottom - np.minimum(np.asarray(rates)[recent] / most, 1) * (bottom - top)
        return list(zip(along(time_s[recent]), ys.tolist(), strict=True))

    pen.polygon([(curve(best)[0][0], bottom), *curve(best), (right, bottom)], GROUND["road"])
    _scale(pen, left, right, top, bottom, ("0", f"{most // 2}", f"{most}"))
    for ago_s in range(int(RATES_S) + 1):
        (x,) = along([time_s[-1] - ago_s])
        write(pen, (x, bottom + 3), f"−{ago_s} s" if ago_s else "now", GREY, 11, "ma")
    write(pen, (2 * GAP, top - 4), "Simulated rate, bit/s/Hz")
    write(pen, (2 * GAP, top + 15), f"{held[-1]:.1f} on the held beam", GREEN, 14)
    write(pen, (2 * GAP, top + 33), f"{best[-1]:.1f} on the best beam", GREY, 14)
    if len(view.rival_rates):
        pen.line(curve(view.rival_rates), RIVAL)
        write(pen, (2 * GAP, top + 51), f"{view.rival_rates[-1]:.1f} {rival}", RIVAL, 14)
    pen.line(curve(held), GREEN, 2)
    for x in along(view.handovers_s):
        if x >= left:
            pen.line((x, top, x, bottom), BLUE, 2)
            write(pen, (max(x, left + 64) - 4, bottom - 2), "handover", BLUE, anchor="rd")


def _banner(pen: ImageDraw.ImageDraw, view: View, simulated: bool) -> None:
    slot = view.slot
    parts = ["Simulated"] if simulated else []
    parts.append(f"{view.time_s % 1e4:.1f} s")
    if slot.get("away"):
        parts.append(f"user {str(slot['user'])[:16]} is out of view")
    elif slot.get("beam") is not None:
        parts.append(f"user {str(slot['user'])[:16]}")
        parts.append(f"{str(slot.get('station', ''))[:16]} beam {slot['beam']}".strip())
        parts.append(f"probes {len(slot['probes'])}")
    if "power_db" in slot:
        parts.append(f"power {slot['power_db']:.1f} dBFS")
    write(pen, (GAP + 4, TOP / 2), "    ".join(parts), size=15, anchor="lm")
    if view.behind:
        text, colour = "The controller is falling behind", INK
    elif view.handovers_s and slot.get("time_s", math.inf) - view.handovers_s[-1] < ANNOUNCED_S:
        text, colour = f"Handover to {str(slot.get('station', ''))[:16]}", BLUE
    elif slot.get("warning"):
        text, colour = "Blockage warning", RED
    else:
        return
    pen.rectangle((CHARTS[0], 3, CHARTS[1], TOP - 5), colour)
    write(pen, (sum(CHARTS) / 2, TOP / 2 - 1), text, PAPER, 15, "mm")
