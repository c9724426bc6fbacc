"""What finds the street's vehicles in one instant's view of it."""

from itertools import pairwise, product
from typing import Protocol

import numpy as np

from semcom.array_types import FloatArray
from semcom.beam.instant import Instant
from semcom.beam.methods.scene import search, silhouettes
from semcom.beam.methods.scene.knocks import KnockWatch, angles_deg
from semcom.beam.methods.scene.silhouettes import SPREAD, SUPPORT, optics_of
from semcom.site import lens
from semcom.site.site import Site

STEP_M = 0.25
PLACES_BETWEEN_LANES = 4
LANE_CHANGE_COST = 35.0
EXPECTED_BONUS = 55.0
MAX_STRAY_SHARE = 0.35
MIN_SUPPORT = 10.0
#: The candidates are slow to draw and only start the search, so they may lag this far behind a turn.
REDRAW_DEG = 0.3
#: The same for the cameras' lags, whose running mean takes this share of each new one.
REDRAW_M, LAG_SHARE = 0.15, 0.1


class VehicleFinder(Protocol):
    """Keeps no vehicles. A vehicle is a row of X, Y, KIND, WAY, SPREAD and SUPPORT, in the street's frame."""

    def taken_s(self, instant: Instant) -> list[float | None]:
        """When each camera saw what the instant holds. None for one that is silent."""

    def find(self, instant: Instant, known: FloatArray) -> tuple[FloatArray, np.ndarray]:
        """The vehicles in view, and for each `known` one whether it could be there unseen."""


class SilhouetteFinder:
    """Explains the masks by the outlines of vehicles in the lanes. Every class counts as vehicle.

    With a `watch`, it follows cameras that have been knocked. `boxed` masks are a detector's boxes.
    """

    def __init__(
        self,
        site: Site,
        mask_size: tuple[int, int] | None,
        watch: KnockWatch | None = None,
        boxed: bool = False,
    ) -> None:
        street, self._watch = site.street, watch
        self._calibrated = self._optics = optics_of(site, mask_size)._replace(boxed=boxed)
        size = self._optics.width, self._optics.height
        self._sources = [lens.source_pixels(each.barrel, each.aspect, size) for each in site.cameras]
        self._usual_m_s = np.abs(street.lane_speed_m_s).mean()
        self._usual_lags_m = self._drawn_lags_m = self._optics.lags_m
        places = [(y, search.VEHICLE_COST) for y in street.lane_y_m]
        for a, b in pairwise(street.lane_y_m):
            if np.ptp(street.way(np.array([a, b]))) == 0:
                between = np.linspace(a, b, PLACES_BETWEEN_LANES + 2)[1:-1]
                places += [(y, search.VEHICLE_COST + LANE_CHANGE_COST) for y in between]
        grid = product(
            np.arange(street.span_m[0], street.span_m[1], STEP_M), places, range(len(street.size_m))
        )
        x, y, kind, cost = np.array([(x, y, kind, cost) for x, (y, cost), kind in grid]).T
        # A long vehicle between lanes can pass for several others, so its price grows as its outline does.
        lengths = street.size_m[kind.astype(int), 0] / street.size_m[:, 0].min()
        cost = search.VEHICLE_COST + (cost - search.VEHICLE_COST) * lengths**2
        vehicles = np.column_stack([x, y, kind, street.way(y)])
        self._candidates = silhouettes.candidates(self._optics, vehicles, cost)
        self._drawn = np.zeros((len(site.cameras), 3))

    def taken_s(self, instant: Instant) -> list[float | None]:
        cameras = zip(instant.mask_time_s, instant.masks, strict=True)
        return [None if masks is None else time_s for time_s, masks in cameras]

    def find(self, instant: Instant, known: FloatArray) -> tuple[FloatArray, np.ndarray]:
        live = np.array([each is not None for each in instant.masks])
        planes = np.zeros((len(live), self._optics.height, self._optics.width), np.uint8)
        for plane, masks, source in zip(planes, instant.masks, self._sources, strict=True):
            if masks is not None:
                plane[:] = masks.any(0).take(source)
        optics = self._optics._replace(lags_m=self._lags_m(instant, live))
        canvas = silhouettes.blank(optics, planes, live)
        expected = known[:, :6].copy()
        expected[:, SPREAD] += STEP_M
        expected[:, SUPPORT] = EXPECTED_BONUS * np.tanh(known[:, SUPPORT] / 60)
        found = search.explain(optics, canvas, self._candidates, expected)
        # What explains next to nothing was kept only because it was expected.
        found = found[found[:, SUPPORT] > MIN_SUPPORT]
        if self._watch and self._watch.see(instant.time_s, optics, canvas, found):
            self._turn(self._watch)
        return found, silhouettes.stray_shares(optics, canvas, known) < MAX_STRAY_SHARE

    def _lags_m(self, instant: Instant, live: np.ndarray) -> FloatArray:
        """Frames of different times show the vehicles apart, by about their usual speed."""
        if live.sum() < 2 or not len(instant.mask_time_s):
            return np.zeros(len(live))
        taken_s = np.array(instant.mask_time_s)
        lags_m = np.asarray(self._usual_m_s * (taken_s[live].mean() - taken_s) * live)
        self._usual_lags_m = self._usual_lags_m + LAG_SHARE * (lags_m - self._usual_lags_m)
        if np.abs(self._usual_lags_m - self._drawn_lags_m).max() > REDRAW_M:
            self._drawn_lags_m = self._usual_lags_m
            self._redraw()
        return lags_m

    def _turn(self, watch: KnockWatch) -> None:
        self._optics = self._optics._replace(projections=watch.turned(self._calibrated.projections))
        if angles_deg(watch.turns - self._drawn).max() > REDRAW_DEG:
            self._drawn = watch.turns
            self._redraw()

    def _redraw(self) -> None:
        optics = self._optics._replace(lags_m=self._drawn_lags_m)
        self._candidates = silhouettes.candidates(optics, *self._candidates[:2])
