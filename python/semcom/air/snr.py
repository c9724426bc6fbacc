"""Reaching an SNR on a link that has its own: by added noise, or by the transmitter's level.

Variances are per complex symbol, for a payload of power 1.
"""

import math
from collections.abc import Callable

import numpy as np

MEMORY_SYMBOLS = 1024  # over which short calls are pooled, since each says too little by itself
TRUST_SYMBOLS = 16  # the receiver's own figure counts for so many
TOLERANCE_DB = 0.5
LADDER_STEP_DB, LADDER_DEPTH_DB, LADDER_END_DB = 3.0, 60.0, 8.0
_SIGMAS = 4.0


def variance_of(snr_db: float) -> float:
    return 10 ** (-snr_db / 10)


def agrees(measured_db: float, requested_db: float, symbols: float) -> bool:
    """Whether the two differ by no more than the tolerance, and what chance does to so many symbols.

    The energy of Gaussian noise is gamma distributed, and its cube root is nearly normal (Wilson and
    Hilferty, "The distribution of chi-square").
    """
    excess_db = requested_db - measured_db
    ratio = 10 ** (math.copysign(max(abs(excess_db) - TOLERANCE_DB, 0), excess_db) / 10)
    spread = 1 / (9 * symbols)
    return abs(ratio ** (1 / 3) - (1 - spread)) <= _SIGMAS * math.sqrt(spread)


class OwnError:
    """The variance of the link's own error on the payload, distortion included.

    It is the receiver's figure for this call, times how far the true error lay above that figure in the
    latest symbols. For a long call that is its own true error. A short one does not choose its noise by it.
    """

    def __init__(self) -> None:
        self._true = self._stated = 0.0

    def update(self, true_energy: float, stated_energy: float, symbols: float) -> float:
        stated_energy = max(stated_energy, 1e-20 * symbols)
        kept = math.exp(-symbols / MEMORY_SYMBOLS)
        self._true = kept * self._true + true_energy / stated_energy * symbols
        self._stated = kept * self._stated + symbols
        return stated_energy / symbols * (self._true + TRUST_SYMBOLS) / (self._stated + TRUST_SYMBOLS)


class Ladder:
    """The SNR that the link gives at each level, measured once, and then corrected by every call.

    Args:
        probe: Sends known symbols at a gain in dB, and gives their SNR, or NaN if they were lost.
    """

    def __init__(self, probe: Callable[[float], float]) -> None:
        self._gains_db: list[float] = []
        self._snrs_db: list[float] = []
        self._drift_db = 0.0
        for gain_db in np.arange(0, -LADDER_DEPTH_DB - 1, -LADDER_STEP_DB).tolist():
            snr_db = probe(gain_db)
            if math.isnan(snr_db):
                break
            while self._snrs_db and self._snrs_db[0] <= snr_db:  # an amplifier does worse at a higher level
                del self._gains_db[0], self._snrs_db[0]
            self._gains_db.insert(0, gain_db)
            self._snrs_db.insert(0, snr_db)
            if snr_db < LADDER_END_DB:
                break

    @property
    def measured(self) -> bool:
        return bool(self._gains_db)

    def gain_db(self, snr_db: float) -> float | None:
        """None if the link is too clean for any level to give so low an SNR."""
        wanted_db = snr_db - self._drift_db
        below_db = min(wanted_db - self._snrs_db[0], 0.0)
        if below_db and self._gains_db[0] <= -LADDER_DEPTH_DB:
            return None
        return float(np.interp(wanted_db, self._snrs_db, self._gains_db)) + below_db

    def reaches(self, snr_db: float) -> bool:
        return snr_db - self._drift_db <= self._snrs_db[-1] + TOLERANCE_DB

    def correct(self, requested_db: float, measured_db: float, symbols: float) -> None:
        """After a call. One that is far off, as when a peak lowered its burst, counts as about 3 dB off."""
        expected_db = min(requested_db, self._snrs_db[-1] + self._drift_db)
        excess = min(10 ** ((expected_db - measured_db) / 10), 2 + 8 / symbols)
        weight = symbols / (symbols + MEMORY_SYMBOLS)
        self._drift_db -= 10 * math.log10(1 + weight * (excess - 1))
