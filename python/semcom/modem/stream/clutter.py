"""The chance that what lies in a slot is someone else's signal.

To pass for a reading, a signal must stand out of its surroundings as a slot does, and point the way of a
payload. The first is counted where the sender is silent, so it holds for any kind of signal at any level.
The second is geometry. Where nothing else is on the air, the first is zero, and no reading is lost.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc, gammainccinv

from semcom.array_types import ComplexArray, FloatArray
from semcom.jit import kernel
from semcom.modem.dsp.tones import power

SIDE = 6  # symbols before and after a slot, in which its own sender is always silent
APPROACH = 32  # symbols before that side, which show whether a longer signal is under way
LEAD = APPROACH + SIDE
#: The energies of those two, over the floor, that noise all but never reaches.
_LOUD_SIDE, _LOUD_APPROACH = float(gammainccinv(SIDE, 1e-4)), float(gammainccinv(APPROACH, 1e-4))
_KEPT = 1 - 1 / 512  # of the counts, from one quiet stretch to the next
_CLEAR = 3e-4  # with no more than this share of loud places, the air holds only noise
_SETTINGS, _OCTAVES = 4, 24


@kernel
def _energy(symbols: ComplexArray, start: int, stop: int) -> float:
    total = 0.0
    for k in range(start, stop):
        total += power(symbols[k])
    return total


@kernel
def _place(symbols: ComplexArray, start: int, size: int, floor: float) -> tuple[int, int, float, float]:
    """Describes the `size` symbols from `start`.

    Returns their setting (1 if a side is loud, plus 2 if the approach is), the octaves by which their energy
    tops the power of the louder side, that energy, and the power of the quieter side. A side that is not loud
    has the power `floor`.
    """
    before, after = _energy(symbols, start - SIDE, start), _energy(symbols, start + size, start + size + SIDE)
    before = before / SIDE if before > _LOUD_SIDE * floor else floor
    after = after / SIDE if after > _LOUD_SIDE * floor else floor
    setting = 1 if max(before, after) > floor else 0
    if _energy(symbols, start - LEAD, start - SIDE) > _LOUD_APPROACH * floor:
        setting += 2
    energy, octave, step = _energy(symbols, start, start + size), 0, 2 * max(before, after)
    while octave < _OCTAVES - 1 and energy >= step:
        octave, step = octave + 1, 2 * step
    return setting, octave, energy, min(before, after)


@kernel
def _count(symbols: ComplexArray, size: int, floor: float, loud: float, counts: FloatArray) -> int:
    """Moves `Clutter`'s counts on by one stretch, and gives the places in it where a slot could lie."""
    for setting in range(_SETTINGS):
        for octave in range(_OCTAVES):
            counts[setting, octave] *= _KEPT
    places = len(symbols) - LEAD - size - SIDE + 1
    if places < 1:
        return 0
    energy = _energy(symbols, LEAD, LEAD + size - 1)
    for start in range(LEAD, LEAD + places):
        energy += power(symbols[start + size - 1])
        if energy > loud * floor:
            setting, octaves, _, _ = _place(symbols, start, size, floor)
            for octave in range(octaves + 1):
                counts[setting, octave] += 1
        energy -= power(symbols[start])
    return places


class Standing(NamedTuple):
    chance: float  # that an empty slot holds something which stands out as far
    energy: float  # in the slot
    runs_on: bool  # whether a side is about as loud as the slot


class Clutter:
    """What has lately been heard where no slot was due."""

    def __init__(self, symbols: int) -> None:
        self._symbols, self._loud = symbols, float(gammainccinv(symbols, 1e-6))
        #: By setting, the places louder than noise that stood out by so many octaves or more.
        self._counts, self._places = np.zeros((_SETTINGS, _OCTAVES)), 0.0

    def hear(self, quiet: ComplexArray, floor: float) -> None:
        """Takes the symbols of a quiet stretch, and the noise in one."""
        self._places = _KEPT * self._places + _count(quiet, self._symbols, floor, self._loud, self._counts)

    def stands_out(self, heard: ComplexArray, floor: float) -> Standing:
        """How far a slot stands out.

        Args:
            heard: The slot's symbols, with `LEAD` more before them and `SIDE` more after.
            floor: The noise in a symbol.
        """
        size = self._symbols
        setting, octave, energy, quieter = _place(heard, LEAD, size, floor)
        if not 0 < energy < math.inf:
            return Standing(1.0, energy, False)
        chance = 0.0
        if setting & 1 or sum(self._counts[:, 0].tolist()) > _CLEAR * self._places:
            chance = (self._counts[setting, octave] + 1) / (self._places + 1)  # one more than was counted
        if quieter > floor:  # something is on both sides now, and may go on through the slot
            chance = max(chance, fdtrc(2 * size, 2 * SIDE, energy / size / quieter))
        return Standing(float(chance), energy, bool(setting & 1) and 2**octave <= size)


def points_by_chance(along: float, energy: float, symbols: int, tries: float) -> float:
    """That a random signal has so much of its energy along the best of so many payloads and times.

    A random direction in n complex dimensions leaves a share s across a given one with chance s^(n-1).
    """
    if not 0 < energy < math.inf:
        return 1.0
    return min(tries * max(1 - along / energy, 0.0) ** (symbols - 1), 1.0)
