"""From a codebook to the weights that real elements are given."""

from pathlib import Path

import numpy as np

from semcom.array_types import ComplexArray
from semcom.beam.array import LinearArray
from semcom.beam.array_table import ArrayTable
from semcom.beam.codebook import Codebook, dft, read_codebook
from semcom.errors import require

MAX_PHASE_BITS = 16
MAX_GAIN_ERROR_DB = 40


def choose_codebook(
    array: LinearArray, codebook: str | Path | Codebook | None, oversampling: int = 1
) -> Codebook:
    """The one given, or a file's, or else the DFT's."""
    if isinstance(codebook, Codebook):
        codebook.check_fits(array)
        return codebook
    return read_codebook(codebook, array) if codebook else dft(array.elements, oversampling)


def read_calibration(path: str | Path, elements: int) -> ComplexArray:
    """Each element's own gain as measured: a row each, with `phase_deg`, `gain_db` or both."""
    table = ArrayTable(Path(path).expanduser(), "element")
    require(
        "phase" in table or "gain" in table, f"{path} is no calibration: name a column phase_deg or gain_db"
    )
    phase_deg, gain_db = (
        table.numbers(key) if key in table else np.zeros(elements) for key in ("phase", "gain")
    )
    require(
        all(len(values) == elements and np.isfinite(values).all() for values in (phase_deg, gain_db)),
        f"{path} must have a full row for each of the array's {elements} elements",
    )
    require(
        np.ptp(gain_db) <= MAX_GAIN_ERROR_DB,
        f"the gains in {path} are over {MAX_GAIN_ERROR_DB} dB apart: check for a dead element",
    )
    table.report()
    return np.asarray(10 ** ((gain_db - gain_db.max()) / 20) * np.exp(1j * np.radians(phase_deg)))


def element_weights(
    codebook: Codebook, calibration: str | Path | None = None, phase_bits: int = 0
) -> ComplexArray:
    """Shape (beams, elements), each of norm 1. The calibration is divided out before phases are rounded."""
    require(
        phase_bits in range(MAX_PHASE_BITS + 1), f"phases have 1 to {MAX_PHASE_BITS} bits, or 0 for no limit"
    )
    weights = codebook.weights
    if calibration:
        weights = Codebook(weights / read_calibration(calibration, codebook.elements)).weights
    if phase_bits:
        step = 2 * np.pi / 2**phase_bits
        weights = np.abs(weights) * np.exp(1j * step * np.rint(np.angle(weights) / step))
    return weights
