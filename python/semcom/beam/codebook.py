"""The beams that an array can form."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from semcom.array_types import ComplexArray, FloatArray, IntArray
from semcom.beam.array import MAX_ELEMENTS, LinearArray
from semcom.beam.array_table import ArrayTable
from semcom.errors import InputError, require
from semcom.io import npy

MAX_BEAMS = 4096
MAX_FILE_BYTES = 16 * MAX_BEAMS * MAX_ELEMENTS + 4096


@dataclass(frozen=True, eq=False)
class Codebook:
    """An array's beams.

    Args:
        weights: Complex, (beams, elements). Row b is beam b's w, applied as hᵀw with no conjugate. Each is
            scaled here to norm 1.

    >>> from semcom.beam.array import LinearArray
    >>> from semcom.beam.codebook import dft
    >>> int(dft(8).beam_towards(LinearArray(elements=8), [0.0, 10.0, 0.0]))
    4
    """

    weights: ComplexArray

    def __post_init__(self) -> None:
        weights = np.array(self.weights, np.complex128)
        require(
            weights.ndim == 2 and 1 <= len(weights) <= MAX_BEAMS and 1 <= weights.shape[1] <= MAX_ELEMENTS,
            f"a codebook has a row for each of 1 to {MAX_BEAMS} beams and a column for each of 1 to "
            f"{MAX_ELEMENTS} elements, not shape {weights.shape}",
        )
        norms = np.linalg.norm(weights, axis=1, keepdims=True)
        bad = np.flatnonzero(~(np.isfinite(norms) & (norms > 0)))
        if bad.size:
            raise InputError(f"beam {bad[0]} of the codebook is all zero or lacks a weight: fix that row")
        object.__setattr__(self, "weights", weights / norms)

    @property
    def beams(self) -> int:
        return len(self.weights)

    @property
    def elements(self) -> int:
        return int(self.weights.shape[1])

    def gains(self, array: LinearArray, sine: ArrayLike) -> FloatArray:
        """Each beam's power gain over one element towards `sine`, shape (..., beams)."""
        self.check_fits(array)
        return np.asarray(np.abs(array.response(sine) @ self.weights.T) ** 2)

    def beam_towards(self, array: LinearArray, position_m: ArrayLike) -> IntArray:
        """The strongest beam along the straight line to each position, shape (..., 3)."""
        return np.asarray(self.gains(array, array.sine_towards(position_m)).argmax(-1))

    def check_fits(self, array: LinearArray) -> None:
        require(
            self.elements == array.elements,
            f"the codebook is for {self.elements} elements and the array has {array.elements}: "
            "give it one row per beam and one weight per element",
        )


def dft(elements: int, oversampling: int = 1) -> Codebook:
    """B = elements × oversampling beams. At half-wave spacing beam b points at sine 2(b − B//2)/B.

    Args:
        elements: Of the array.
        oversampling: Beams for each element.

    >>> from semcom.beam.codebook import dft
    >>> dft(8, oversampling=2).weights.shape
    (16, 8)
    """
    beams = elements * oversampling
    require(
        oversampling >= 1 and 1 <= beams <= MAX_BEAMS,
        f"{elements} elements at an oversampling of {oversampling} do not give 1 to {MAX_BEAMS} beams",
    )
    turns = (np.arange(beams) - beams // 2) / beams
    return Codebook(np.exp(-2j * np.pi * np.outer(turns, np.arange(elements))))


def steered(array: LinearArray, angles_deg: ArrayLike) -> Codebook:
    """One beam at each angle.

    Args:
        array: Whose elements and spacing the beams are for.
        angles_deg: (beams,), from broadside: -90 to 90, and positive to the right.

    >>> from semcom.beam.array import LinearArray
    >>> from semcom.beam.codebook import steered
    >>> steered(LinearArray(elements=8), [-30, 0, 30]).beams
    3
    """
    angles = np.asarray(angles_deg, np.float64)
    require(angles.size <= MAX_BEAMS, f"a codebook has at most {MAX_BEAMS} beams, not {angles.size}")
    require((np.abs(angles) <= 90).all(), "every beam needs an angle from broadside, -90 to 90 degrees")
    return Codebook(array.response(np.sin(np.radians(angles))).conj())


def read_codebook(path: str | Path, array: LinearArray) -> Codebook:
    """From a complex `.npy` of shape (beams, elements), or a table with a row per beam.

    The table's columns are `angle_deg`; or `i0,q0,i1,q1,...`; or `phase_deg_0,...`, with or without
    `amplitude_0,...`. A column `beam` or `index` gives the order of the rows.

    Args:
        path: The file.
        array: The one that the codebook must fit, and for which angles become weights.

    >>> codebook = read_codebook("angles.csv", LinearArray(elements=8))  # doctest: +SKIP
    """
    path = Path(path).expanduser()
    weights = _stored_weights(path) if path.suffix.lower() == ".npy" else _tabled_weights(path, array)
    try:
        codebook = Codebook(weights)
        codebook.check_fits(array)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    return codebook


def _stored_weights(path: Path) -> ComplexArray:
    require(path.is_file(), f"there is no codebook file {path}")
    require(path.stat().st_size <= MAX_FILE_BYTES, f"{path} is over the limit of {MAX_FILE_BYTES >> 20} MiB")
    try:
        return npy.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is not an array of numbers ({error}): write it with numpy.save") from error


def _tabled_weights(path: Path, array: LinearArray) -> ComplexArray:
    table = ArrayTable(path, "beam")
    if "i_0" in table:
        real, imaginary = table.numbered("i"), table.numbered("q")
        require(real.shape == imaginary.shape, f"{path} needs a q column for each i column")
        weights = real + 1j * imaginary
    elif "phase_0" in table:
        phase = np.radians(table.numbered("phase"))
        amplitude = table.numbered("amplitude") if "amplitude_0" in table else np.ones_like(phase)
        if "gain_0" in table and "amplitude_0" not in table:
            amplitude = 10 ** (np.minimum(table.numbered("gain"), 400) / 20)
        require(phase.shape == amplitude.shape, f"{path} needs an amplitude column for each phase column")
        weights = amplitude * np.exp(1j * phase)
    else:
        require(
            "angle" in table,
            f"{path} is not a codebook: name its columns angle_deg, or i0,q0,i1,q1,..., or phase_deg_0,...",
        )
        weights = steered(array, table.numbers("angle")).weights
    table.report()
    return weights
