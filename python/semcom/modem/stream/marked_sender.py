"""A sender of marked slots, which are judged by their known symbols alone."""

import math

import numpy as np

from semcom.array_types import ComplexArray
from semcom.modem.stream import slots
from semcom.modem.stream.clutter import Standing, points_by_chance
from semcom.modem.stream.marked import KNOWN, MarkedSlots
from semcom.modem.stream.sender import Found, Sender, Slot, Trust, Window, misfit


class MarkedSender(Sender[MarkedSlots]):
    def _find(self, window: Window, trust: Trust, nats: float) -> Found | None:
        clock, floor = self.clock, window.floor
        half = int(4 * clock.spread / slots.STEP)
        seen = self._candidates(window, clock, half)
        if not np.isfinite(np.square(np.abs(seen)).sum()):
            return None
        fit = self._code.fit(seen, clock.spread, floor, self._expected_distortion)
        if fit.along + fit.across < KNOWN * floor:
            self._hollow += 1
        if fit.along < floor * (nats + math.log(fit.choices)):
            self._empty_count = self.count
            return None
        if fit.across > misfit(KNOWN, trust.refused) * fit.noise + trust.echoes * fit.along:
            return None
        payload = fit.payload / np.complex64(fit.gain)
        if not self._code.is_item(payload):
            return None
        # `MISFIT` is what the worst time leaves. On average it is a third of that.
        noise = max(fit.noise - 2 / 3 * slots.MISFIT * fit.along / KNOWN, fit.across / misfit(KNOWN, 0.01))
        time = clock.time + (fit.row - half) * slots.STEP
        # The error of the gain adds to that of each symbol.
        slot = Slot(time, payload, fit.gain, noise * (1 + 1 / KNOWN))
        return Found(slot, fit.along, fit.across, floor, fit.noise, fit.shift, fit.spread, fit.choices)

    def _best_fit(self, seen: ComplexArray, spread: float, noise: float) -> tuple[int, float]:
        fit = self._code.fit(np.nan_to_num(seen, posinf=0, neginf=0), spread, noise, 0.0)
        return fit.row, fit.along

    def _points_by_chance(self, found: Found, standing: Standing, tries: float) -> float:
        return points_by_chance(found.along, found.along + found.across, KNOWN, tries)
