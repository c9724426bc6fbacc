"""A sender of bare slots, which hold a point of its code and nothing else."""

import math

import numpy as np

from semcom.array_types import ComplexArray
from semcom.modem.stream import slots
from semcom.modem.stream.clutter import Standing, points_by_chance
from semcom.modem.stream.sender import MAX_REACH, TRUSTING, Found, Sender, Slot, Trust, Window, misfit
from semcom.modem.waveform import Code

SLIP_NATS = 6.0  # by so much a slot must fit better at another time to be taken for one that has slipped
#: A code of more points is a continuum, or nearly so, and a search of it finds a fit between those counted.
LARGE_CODE, MORE_TRIES = 4096, 4.0
#: The chance that such a code fits a signal which runs on past the slot. That is no random direction: it may
#: be a tone or have a constant envelope, as some of the points have.
SMOOTH_FIT = 0.1


class BareSender(Sender[Code]):
    def _find(self, window: Window, trust: Trust, nats: float) -> Found | None:
        clock, symbols, floor = self.clock, self._code.symbols, window.floor
        spread, distortion = clock.spread, self._expected_distortion
        wide, half = int(self.reach / slots.STEP), int(4 * spread / slots.STEP)
        around, inner = self._candidates(window, clock, wide), slice(wide - half, wide + half + 1)
        least, most, strongest, rival = slots.survey(around, inner.start, inner.stop)
        steady = window.before <= 2 * floor
        if not steady:  # another sender was there, or the floor has just risen and is high here too
            floor = max(floor, min(window.before, 3 * least / symbols))
        threshold = floor * nats
        if strongest <= threshold:
            self._empty_count = self.count
        if strongest < symbols * window.floor:
            self._hollow += 1
        # A wide search may hold two slots, of which either may be another sender's.
        if not (threshold < strongest and most < math.inf) or rival > 2 * threshold + 0.01 * strongest:
            return None
        seen = around[inner]
        points = self._code.near(seen)
        row, point, along, across, noise, shift, left = slots.weigh(seen, spread, points, floor, distortion)

        # A slot that is much stronger than this one is another sender's, unless the last one was lost too.
        strongest_own = 30 * along if trust is TRUSTING else math.inf
        fits_badly = most > along + across + noise or across > misfit(symbols, 0.02) * noise
        better = along + SLIP_NATS * noise
        if fits_badly and better < most < strongest_own:
            moved = self._fit_elsewhere(around, half, points[point], floor, trust)
            if moved > better:
                if steady:
                    self._slips += 1  # after three in a row, its clock waits for a beacon
                return None
        if along < threshold or across > misfit(symbols, trust.refused) * noise + trust.echoes * along:
            return None
        gain = slots.gain_of(seen[row], points[point])
        own_noise = max(noise - slots.MISFIT * along / symbols, across / misfit(symbols, 0.01))
        time = clock.time - half * slots.STEP + row * slots.STEP
        slot = Slot(time, seen[row] / np.complex64(gain), gain, own_noise)
        return Found(slot, along, across, floor, noise, shift, left)

    def _fit_elsewhere(
        self, around: ComplexArray, half: int, point: ComplexArray, floor: float, trust: Trust
    ) -> float:
        """The energy along another point than this, if one fits well over `half` rows from the middle."""
        symbols, points = self._code.symbols, self._code.near(around)
        fit = slots.weigh(around, MAX_REACH, points, floor, self._expected_distortion)
        row, other, along, across, noise = fit[:5]
        furthest = slots.PHASES * (symbols - 0.25) if trust is TRUSTING else math.inf
        overlaps = half < abs(row - len(around) // 2) < furthest
        fits = across < misfit(symbols, trust.refused) * noise + trust.echoes * along
        return along if overlaps and fits and not np.array_equal(points[other], point) else 0.0

    def _best_fit(self, seen: ComplexArray, spread: float, noise: float) -> tuple[int, float]:
        row, _, along = slots.weigh(seen, spread, self._code.near(seen), noise, 0.0)[:3]
        return row, along

    def _fits_too_easily(self, standing: Standing) -> bool:
        return standing.runs_on and self._code.size > LARGE_CODE

    def _points_by_chance(self, found: Found, standing: Standing, tries: float) -> float:
        if self._code.size <= LARGE_CODE or self._is_filling():
            return points_by_chance(found.along, standing.energy, self._code.symbols, tries)
        chance = points_by_chance(found.along, standing.energy, self._code.symbols, MORE_TRIES * tries)
        return max(chance, SMOOTH_FIT) if standing.runs_on else chance
