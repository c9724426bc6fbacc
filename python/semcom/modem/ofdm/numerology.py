"""The OFDM symbol of IEEE 802.11a/g/p, with its training symbols and pilots.

A burst is a grid of cells, with a row for each OFDM symbol and a column for each of the 52 subcarriers. The
legacy preamble is four such rows: its fields are periodic, so any 80 samples of them are a symbol with its
prefix. Nothing here depends on the sample rate.
"""

import cmath

import numpy as np
from scipy import fft

from semcom.array_types import ComplexArray, FloatArray
from semcom.jit import kernel
from semcom.modem.ofdm import coding

FFT_SIZE, PREFIX = 64, 16
ROW_SAMPLES = FFT_SIZE + PREFIX

SUBCARRIERS = np.r_[-26:0, 1:27]
COLUMNS = len(SUBCARRIERS)
BINS = SUBCARRIERS % FFT_SIZE
PILOT_SUBCARRIERS = np.array([-21, -7, 7, 21])
PILOT_COLUMNS = np.searchsorted(SUBCARRIERS, PILOT_SUBCARRIERS)
DATA_COLUMNS = np.setdiff1d(np.arange(COLUMNS), PILOT_COLUMNS)
ROW_SYMBOLS = len(DATA_COLUMNS)

#: Cells are scaled so that one of power 1 has the energy of this many samples at the level. An Es/N0 that is
#: stated in the bandwidth of the symbol rate is then that of a subcarrier.
SAMPLES_PER_SYMBOL = 1.25
OCCUPANCY = (COLUMNS + 1) / FFT_SIZE

_TURNS_PER_SAMPLE = -2j * np.pi / FFT_SIZE * SUBCARRIERS


def _signs(text: str) -> FloatArray:
    return np.array([{"+": 1.0, "-": -1.0}[sign] for sign in text])


def power(values: ComplexArray) -> FloatArray:
    return np.square(np.abs(values))


def delayed(samples: FloatArray | float) -> ComplexArray:
    """(..., 52): `delay_ramp` of each delay, for tables that are made before any kernel is loaded."""
    return np.exp(np.multiply.outer(samples, _TURNS_PER_SAMPLE)).astype(np.complex64)


@kernel
def turn_rows(cells: ComplexArray, phases: FloatArray, slopes: FloatArray) -> None:
    """Turns subcarrier k of each row of `cells` (rows, 52) by `phase + k slope` radians, in place."""
    half = COLUMNS // 2
    for row in range(len(cells)):
        above = below = cmath.exp(1j * phases[row])
        step = cmath.exp(1j * slopes[row])
        for k in range(half):
            above, below = above * step, below * step.conjugate()
            cells[row, half + k] *= above
            cells[row, half - 1 - k] *= below


@kernel
def delay_ramp(samples: float) -> ComplexArray:
    """(52,): what a delay of so many samples does to each subcarrier."""
    ramp = np.ones((1, COLUMNS), np.complex64)
    turn_rows(ramp, np.zeros(1), np.full(1, -2 * np.pi / FFT_SIZE * samples))
    return ramp[0]


@kernel
def vertex(before: float, peak: float, after: float) -> float:
    """Where the parabola through three values has its top, in steps from the middle one."""
    curvature = 2 * peak - before - after
    return min(max(0.5 * (after - before) / curvature, -1.0), 1.0) if curvature > 0 else 0.0


SHORT_TRAINING = np.zeros(COLUMNS, np.complex64)
SHORT_TRAINING[SUBCARRIERS % 4 == 0] = np.sqrt(13 / 6) * (1 + 1j) * _signs("+-+--+--++++")
LONG_TRAINING = _signs("++--++-+-++++++--++-+-++++" + "+--++-+-+-----++--+-+-++++").astype(np.complex64)
#: The standard's long training field, which is a double prefix and two symbols, as two rows.
LONG_TRAINING_FIELD = np.stack([LONG_TRAINING * delayed(PREFIX), LONG_TRAINING])


_PILOTS = np.outer(1.0 - 2 * coding.scrambler(127), _signs("+++-"))


def pilot_rows(count: int) -> ComplexArray:
    """(count, 52): the rows after the long training field, with their pilots and nothing else."""
    cells = np.zeros((count, COLUMNS), np.complex64)
    cells[:, PILOT_COLUMNS] = _PILOTS[np.arange(count) % len(_PILOTS)]
    return cells


def modulate(cells: ComplexArray) -> ComplexArray:
    """The 80 rows + 1 samples of `cells` (rows, 52), at a level of 0 dBFS.

    As the standard suggests, neighbouring symbols overlap by one sample, at half their amplitude.
    """
    spectra = np.zeros((len(cells), FFT_SIZE), np.complex64)
    spectra[:, BINS] = cells
    bodies = fft.ifft(spectra, norm="ortho") * np.float32(np.sqrt(SAMPLES_PER_SYMBOL))
    samples = np.zeros(len(cells) * ROW_SAMPLES + 1, np.complex64)
    rows = samples[:-1].reshape(-1, ROW_SAMPLES)
    rows[:, :PREFIX], rows[:, PREFIX:] = bodies[:, -PREFIX:], bodies
    samples[ROW_SAMPLES::ROW_SAMPLES] += bodies[:, 0]
    samples[::ROW_SAMPLES] *= 0.5
    return samples
