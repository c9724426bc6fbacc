"""Finding two radios' gains from the lowest up, by probes. It knows only what each probe measured."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from semcom.array_types import ComplexArray

STEP_DB, LEAST_STEP_DB = 6.0, 2.0
PEAK_DBFS = -6.0  # that no step aims above. The rest allows for uneven steps, and for peakier signals
TOO_STRONG_DBFS = -3.0
ENOUGH_DB = 40.0  # over the idle floor. Few radios give a better Es/N0
FLOOR_RISE_DB = 3.0  # at which a receiver's own noise has overtaken its converter's
WORSE_DB = 1.0
SILENT_DBFS = -150.0  # stands for samples that never change
CEILING_SHARE = 2 / 3  # of a transmitter's range of gains
WINDOW_SAMPLES = 512

Span = tuple[float, float]


@dataclass(frozen=True)
class Probe:
    """What one short burst showed.

    Args:
        tx_gain_db: With which it was sent.
        rx_gain_db: With which it was received.
        floor_dbfs: The power of the idle samples, without DC.
        level_dbfs: That of the strongest samples, whether or not they are the burst's.
        peak_dbfs: The largest sample.
        snr_db: The Es/N0 of its payload, or None if it was not found.
        cfo_hz: Likewise its carrier offset.
    """

    tx_gain_db: float
    rx_gain_db: float
    floor_dbfs: float
    level_dbfs: float
    peak_dbfs: float
    snr_db: float | None = None
    cfo_hz: float | None = None

    @property
    def over_floor_db(self) -> float:
        return self.level_dbfs - self.floor_dbfs

    @property
    def too_strong(self) -> bool:
        return self.peak_dbfs > TOO_STRONG_DBFS


def levels_dbfs(samples: ComplexArray) -> tuple[float, float, float]:
    """The floor, the level and the peak of (N,) samples, of which at least a tenth are idle."""
    samples = np.nan_to_num(samples, nan=1, posinf=1, neginf=1)
    windows = np.resize(samples, (max(len(samples) // WINDOW_SAMPLES, 1), WINDOW_SAMPLES))
    variances = windows.var(axis=1)
    powers = np.quantile(variances, 0.1), variances.max(), np.abs(samples).max(initial=0) ** 2
    floor, level, peak = (max(10 * math.log10(float(power) or 1e-30), SILENT_DBFS) for power in powers)
    return floor, level, peak


def usual_ceiling_db(tx_span_db: Span) -> float:
    low, high = tx_span_db
    return float(math.floor(low + CEILING_SHARE * (high - low)))


def find_gains(send: Callable[[float, float], Probe], tx_span_db: Span, rx_span_db: Span) -> Probe:
    """The probe of the best gains within these spans. `send` takes the transmit and the receive gain.

    The receive gain rises first, so that the transmitter need not drive a deaf receiver hard. It rises again
    at the end, if the transmitter could not give enough.
    """
    first = send(tx_span_db[0], rx_span_db[0])
    quietest_dbfs = math.inf

    def floor_has_risen(probe: Probe) -> bool:
        nonlocal quietest_dbfs
        if probe.floor_dbfs > SILENT_DBFS:
            quietest_dbfs = min(quietest_dbfs, probe.floor_dbfs)
        return probe.floor_dbfs >= quietest_dbfs + FLOOR_RISE_DB

    def strong_enough(probe: Probe) -> bool:
        return probe.floor_dbfs > SILENT_DBFS and probe.over_floor_db >= ENOUGH_DB

    best = _climb(send, first, (first.tx_gain_db, rx_span_db[1]), floor_has_risen)
    best = _climb(send, best, (tx_span_db[1], best.rx_gain_db), strong_enough)
    return _climb(send, best, (best.tx_gain_db, rx_span_db[1]), strong_enough)


def _climb(
    send: Callable[[float, float], Probe], probe: Probe, top_db: Span, enough: Callable[[Probe], bool]
) -> Probe:
    """Raises whichever gain lies below its top, while there is room below full scale and it does no harm."""
    while not enough(probe):
        step_db = math.floor(min(STEP_DB, PEAK_DBFS - probe.peak_dbfs))
        gains_db = min(probe.tx_gain_db + step_db, top_db[0]), min(probe.rx_gain_db + step_db, top_db[1])
        if step_db < LEAST_STEP_DB or gains_db == (probe.tx_gain_db, probe.rx_gain_db):
            break
        higher = send(*gains_db)
        if _worse(higher, probe) and not higher.too_strong:
            higher = send(*gains_db)  # one probe may fall into an overflow
        if _worse(higher, probe) or higher.too_strong:
            break
        probe = higher
    return probe


def _worse(probe: Probe, before: Probe) -> bool:
    return before.snr_db is not None and (probe.snr_db is None or probe.snr_db < before.snr_db - WORSE_DB)
