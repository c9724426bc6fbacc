"""Tuning a Phaser to its source.

The kit's HB100 is sold as 10.525 GHz, but lies anywhere in the 700 MHz that ADI's own `phaser_find_hb100.py`
searches, and the Pluto hears only 10 MHz of that at a time.
"""

from collections.abc import Callable

import numpy as np

from semcom.beam.drivers.analog_devices import Phaser, Pluto
from semcom.errors import InputError, require

NOMINAL_HZ = 10.525e9
SEARCHED_HZ = (10.0e9, 10.7e9)
STEP_HZ = 4e6  # so that two steps hear each frequency, at least one of them away from DC
NEAR_HZ = 2e6  # from the frequency given, within which a tone needs no search
DRIFT_HZ = 20e6  # and within which one that the search finds is taken for the same source
TONE_RATIO = 100.0  # of a bin to the noise. Noise alone reaches about 16 somewhere in a whole search


def tune_to_source(
    phaser: Phaser, pluto: Pluto, given_hz: float | None, warn: Callable[[str], object]
) -> float:
    """Returns the source's frequency, to which the Phaser is then tuned.

    A frequency that was given is kept if a tone is heard there. Otherwise the band is searched. What is
    found far away replaces only the nominal frequency, since any other is the user's own measurement.
    """
    if given_hz and _hears_tone(phaser, pluto, given_hz):
        return given_hz
    found_hz = _search(phaser, pluto)
    if given_hz and given_hz != NOMINAL_HZ:
        if found_hz is None:
            warn("the Phaser hears no tone at that --freq: check that the source is on")
            phaser.tune(given_hz)
            return given_hz
        require(
            abs(found_hz - given_hz) <= DRIFT_HZ,
            f"the Phaser hears no source at that --freq, but one at {_as_option(found_hz)}: "
            "give that, or leave --freq out",
        )
    if found_hz is None:
        raise InputError(
            "the Phaser hears no source from 10.0 to 10.7 GHz: turn it on and point it at the array, "
            "raise --gain, or give its frequency with --freq"
        )
    warn(f"the source was found at {_as_option(found_hz)}: give that as --freq to skip the search")
    phaser.tune(found_hz)
    return found_hz


def _hears_tone(phaser: Phaser, pluto: Pluto, frequency_hz: float) -> bool:
    """Only one well inside the passband counts, since an HB100 drifts as it warms."""
    phaser.tune(frequency_hz)
    offsets_hz, power = pluto.spectrum()
    return bool(power.max() > TONE_RATIO * np.median(power) and abs(offsets_hz[power.argmax()]) <= NEAR_HZ)


def _search(phaser: Phaser, pluto: Pluto) -> float | None:
    """The strongest tone. A bin's noise is its median over all steps, so the Pluto's own spurs drop out."""
    steps_hz, spectra = np.arange(SEARCHED_HZ[0], SEARCHED_HZ[1] + STEP_HZ, STEP_HZ), []
    for step_hz in steps_hz:
        phaser.tune(float(step_hz))
        offsets_hz, power = pluto.spectrum()
        spectra.append(power)
    powers = np.array(spectra)
    tones = np.where(powers > TONE_RATIO * np.median(powers, axis=0), powers, 0)
    if not tones.any():
        return None
    step, peak = np.unravel_index(tones.argmax(), tones.shape)
    return float(steps_hz[step] - offsets_hz[peak])


def _as_option(frequency_hz: float) -> str:
    return f"{frequency_hz / 1e9:.4f}G"
