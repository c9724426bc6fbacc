"""From ray paths to the rate of every beam: equations 2, 4 and 5 of the environment-semantics paper."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from semcom.array_types import ComplexArray, FloatArray, IntArray
from semcom.beam.array import LinearArray
from semcom.beam.codebook import Codebook
from semcom.errors import require

OUTAGE = -1  # in place of a beam index
MAX_SUBCARRIERS = 4096
_BLOCK = 1 << 20  # complex numbers worked on at a time


@dataclass(frozen=True, eq=False)
class Paths:
    """Rays from the array's centre to a user, each field of shape (..., paths). Pad with a gain of 0."""

    gain: ComplexArray  # amplitude and phase at the carrier, the antennas' patterns included
    delay_s: FloatArray
    azimuth_rad: FloatArray  # of departure, in the world's frame
    zenith_rad: FloatArray

    def __getitem__(self, index: int | slice | IntArray) -> "Paths":
        return Paths(self.gain[index], self.delay_s[index], self.azimuth_rad[index], self.zenith_rad[index])


@dataclass(frozen=True)
class Downlink:
    """The OFDM link. Its power is set by the SNR of a matched beam at `reference_m` in free space.

    Args:
        bandwidth_hz: Of all subcarriers together.
        subcarriers: From 1 to 4,096.
        snr_db: On each subcarrier, of a matched beam at `reference_m`.
        reference_m: The distance at which `snr_db` holds.
        outage_snr_db: A best beam whose mean SNR over the subcarriers is below this is an outage.

    >>> from semcom.beam.rates import Downlink
    >>> link = Downlink(bandwidth_hz=400e6, snr_db=25)
    """

    bandwidth_hz: float = 100e6
    subcarriers: int = 128
    snr_db: float = 20.0
    reference_m: float = 30.0
    outage_snr_db: float = -5.0

    def __post_init__(self) -> None:
        require(0 < self.bandwidth_hz < math.inf, f"bandwidth_hz must be above 0, not {self.bandwidth_hz}")
        require(
            isinstance(self.subcarriers, int) and 1 <= self.subcarriers <= MAX_SUBCARRIERS,
            f"a link has 1 to {MAX_SUBCARRIERS} subcarriers, not {self.subcarriers}",
        )
        require(0 < self.reference_m < math.inf, f"reference_m must be above 0, not {self.reference_m}")
        require(
            abs(self.snr_db) <= 200 and abs(self.outage_snr_db) <= 200,
            "snr_db and outage_snr_db must lie between -200 and 200",
        )

    @property
    def offsets_hz(self) -> FloatArray:
        """Each subcarrier's distance from the carrier."""
        return (np.arange(self.subcarriers) - self.subcarriers // 2) * (self.bandwidth_hz / self.subcarriers)

    def power_over_noise(self, array: LinearArray) -> float:
        """P/σ² of equation 4, for isotropic elements."""
        free_space = (array.wavelength_m / (4 * math.pi * self.reference_m)) ** 2
        return float(10 ** (self.snr_db / 10) / (array.elements * free_space))


class BeamRates(NamedTuple):
    rate: FloatArray  # (..., beams), bit/s/Hz
    snr: FloatArray  # (..., beams), linear, the mean over subcarriers
    best: IntArray  # (...), the beam of highest rate, or OUTAGE


def channel(paths: Paths, array: LinearArray, offsets_hz: ArrayLike) -> ComplexArray:
    """Equation 2 of the environment-semantics paper: the channel h to each element.

    Args:
        paths: Has `gain`, `delay_s`, `azimuth_rad` and `zenith_rad`, each (..., paths), as a dataset's
            `truth(n).paths` does.
        array: From which the paths leave.
        offsets_hz: (offsets,), from the carrier.

    Returns:
        Complex, (..., offsets, elements).
    """
    offsets = np.atleast_1d(np.asarray(offsets_hz, np.float64))[:, None]
    present = paths.gain != 0  # the delay and angles of padding may be anything
    delay_s = np.where(present, paths.delay_s, 0)[..., None, :]
    sine = np.where(present, array.sine(paths.azimuth_rad, paths.zenith_rad), 0)[..., None, :]
    gain = paths.gain[..., None, :] * np.exp(-2j * np.pi * offsets * delay_s)
    return np.asarray((gain[..., None, :] @ array.response(sine, offsets))[..., 0, :])


def beam_rates(paths: Paths, array: LinearArray, codebook: Codebook, link: Downlink) -> BeamRates:
    """Equations 4 and 5, for any number of users. The best beam's SNR decides an outage.

    Args:
        paths: As for `channel`, each field (..., paths).
        array: From which the paths leave.
        codebook: The beams, which must fit the array.
        link: The subcarriers, the power and the limit of an outage.

    Returns:
        `rate` in bit/s/Hz and the linear `snr`, each (..., beams), and `best` (...), or -1 for an outage.

    >>> from semcom.beam.codebook import dft
    >>> from semcom.beam.rates import beam_rates
    >>> from semcom.datasets import Dataset
    >>> street = Dataset("captures/street")
    >>> about = street.description
    >>> beam_rates(street.truth(0).paths, about.array, dft(64), about.link).rate.shape[-1]
    64
    """
    codebook.check_fits(array)
    *shape, count = paths.gain.shape
    users = math.prod(shape)
    fields = (paths.gain, paths.delay_s, paths.azimuth_rad, paths.zenith_rad)
    flat = Paths(*(np.reshape(field, (users, count)) for field in fields))  # type: ignore[arg-type]
    rate, snr = np.empty((2, users, codebook.beams))
    step = max(1, _BLOCK // (link.subcarriers * max(count * array.elements, codebook.beams)))
    for start in range(0, users, step):
        part = slice(start, start + step)
        received = channel(flat[part], array, link.offsets_hz) @ codebook.weights.T
        each = link.power_over_noise(array) * np.abs(received) ** 2
        rate[part], snr[part] = np.log2(1 + each).mean(1), each.mean(1)
    best = rate.argmax(1)
    best[snr[np.arange(users), best] < 10 ** (link.outage_snr_db / 10)] = OUTAGE
    return BeamRates(
        rate.reshape(*shape, codebook.beams), snr.reshape(*shape, codebook.beams), best.reshape(shape)
    )
