"""Fitting a link budget to recordings with known distances.

Each received burst gives a link SNR, as its power over the noise floor before it, and an effective SNR. Lost
bursts are known from the annotations, or else from holes in the count. Far away only the lucky bursts arrive,
so a line through them is too flat. The fit therefore maximises a censored likelihood, in which a burst is
heard with probability Φ((SNR − threshold) / 1 dB). The threshold is fitted too, and so is a share of bursts
lost at any SNR, as to overflows. The known scatter of a reading is kept out of the shadowing. The ceiling is
then fitted to the pairs of SNRs, with a robust loss.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from semcom.array_types import FloatArray
from semcom.errors import require
from semcom.link.budget import NEAREST_M, LinkBudget
from semcom.link.measurements import measure, receive
from semcom.modem import Burst
from semcom.modem.baseband import SILENCE_DBFS
from semcom.recording import Recording
from semcom.recording.playback import waveform_in


class Meter(NamedTuple):
    """How a waveform's receiver measures a link, as found in white noise.

    Args:
        bias_db: Of one burst's link SNR.
        spread_db: Its standard deviation.
        threshold_db: At which half of the bursts are heard.
    """

    bias_db: float
    spread_db: float
    threshold_db: float


BURST_METER = Meter(0.08, 0.87, -1.35)
OFDM_METER = Meter(0.03, 0.65, -4.3)  # whose threshold counts from its `min_snr_db`
THRESHOLD_WIDTH_DB = 1.0  # a burst is heard with probability Φ((SNR - threshold) / width)
THRESHOLD_DOUBT_DB = 3.0  # how far a radio may move that threshold

MIN_BURSTS = 30
MIN_EXPONENT, MAX_EXPONENT_ERROR = 0.5, 0.5
MIN_AT_CEILING = 10  # bursts whose link SNR is above the ceiling, for it to count as seen
ENOUGH_SPOTS = 8


@dataclass(frozen=True)
class Observations:
    """One entry for each burst sent. Both SNRs are NaN where it was lost."""

    distance_m: FloatArray
    link_snr_db: FloatArray
    snr_db: FloatArray
    one_spot: bool = False  # the radios stood still, so all its bursts share one draw of the shadowing
    meter: Meter = BURST_METER


@dataclass(frozen=True)
class Calibration:
    budget: LinkBudget
    reference_error_db: float  # standard errors; 0 for a value that was given
    exponent_error: float
    bursts: int
    lost: int
    min_distance_m: float  # of the bursts received
    max_distance_m: float
    warnings: list[str]


def observe(
    recording: Recording,
    distance_m: float | None = None,
    symbol_rate_hz: float | None = None,
    frequency_hz: float | None = None,
) -> Observations:
    """A burst's distance is the mean of its gaps, or `distance_m` if the radios stood still."""
    require(
        distance_m is None or NEAREST_M <= distance_m <= 1e6, "a distance lies between 0.1 m and 1,000 km"
    )
    meter = _meter_of(recording)
    numbered = [truth for truth in recording.annotations if truth.burst is not None]
    require(
        distance_m or any(truth.distances_m for truth in numbered),
        f"{recording.path} does not say which distances were sent: record with `link receive --truth`, "
        "or give --distance if the radios stood still",
    )
    if numbered:
        rows = [
            (distance_m or float(np.mean(truth.distances_m or 0)), *_snrs_db(burst))
            for truth, burst in measure(recording, symbol_rate_hz, frequency_hz)
            if distance_m or truth.distances_m
        ]
    else:
        rows, numbers = [], defaultdict(set)
        for burst in receive(recording, symbol_rate_hz, frequency_hz):
            rows.append((distance_m or 0, *_snrs_db(burst)))
            numbers[burst.run].add(burst.number)
        require(rows, f"{recording.path} holds no burst: check --symbol-rate and --freq")
        holes = sum(max(run) - min(run) + 1 - len(run) for run in numbers.values())
        rows += [(distance_m or 0, *_snrs_db(None))] * holes
    table = np.array(rows)
    silent = np.isinf(table[:, 1])
    require(
        2 * silent.sum() <= np.sum(~np.isnan(table[:, 1])),
        f"{recording.path} has no noise between its bursts: give a receiver's recording, not a "
        "transmitter's, and raise the gain until the noise shows",
    )
    distances_m, link_snr_db, snr_db = table[~silent].T
    return Observations(distances_m, link_snr_db, snr_db, distance_m is not None, meter)


def _meter_of(recording: Recording) -> Meter:
    name = recording.info.get("semcom:waveform", "burst")
    require(
        name in ("burst", "ofdm"),
        f"{recording.path} holds the {name} waveform, and the fit knows only how the burst waveform's and "
        "OFDM's pilots measure a link: record with a model that uses one of those, such as robust",
    )
    setting_db = waveform_in(recording).min_snr_db
    if setting_db is None:
        return BURST_METER
    return OFDM_METER._replace(threshold_db=OFDM_METER.threshold_db + setting_db)


def _snrs_db(burst: Burst | None) -> tuple[float, float]:
    if burst is None:
        return math.nan, math.nan
    return burst.power_dbfs - burst.noise_dbfs if burst.noise_dbfs > SILENCE_DBFS else math.inf, burst.snr_db


def calibrate(
    observations: Sequence[Observations], exponent: float | None = None, shadowing_db: float | None = None
) -> Calibration:
    """Fits what is not given."""
    LinkBudget(0, exponent or 0, shadowing_db or 0)  # checks their ranges
    meter = observations[0].meter
    require(
        all(each.meter == meter for each in observations),
        "these recordings differ in their waveform or its min_snr_db: fit those of one kind together",
    )
    distance_m = np.maximum(np.concatenate([each.distance_m for each in observations]), NEAREST_M)
    link_db = np.concatenate([each.link_snr_db for each in observations]) - meter.bias_db
    heard = np.isfinite(link_db)
    require(
        heard.sum() >= MIN_BURSTS,
        f"only {heard.sum()} of {len(heard)} bursts were received and a fit takes {MIN_BURSTS}: "
        "record for longer or nearer, or check --symbol-rate and --freq",
    )
    # What each burst counts for, in independent draws of the shadowing.
    draws = np.concatenate(
        [np.ones(len(o.distance_m)) / len(o.distance_m) ** o.one_spot for o in observations]
    )
    loss_db = 10 * np.log10(distance_m)  # for each unit of the exponent
    near_m, far_m = float(distance_m[heard].min()), float(distance_m[heard].max())
    too_alike = (
        f"bursts were received from {near_m:.4g} to {far_m:.4g} m, which is too narrow or too few places to "
        "give the path-loss exponent: record over more distances, or state --exponent"
    )
    require(exponent is not None or far_m > 1.01 * near_m, too_alike)
    spots = sum(bool(np.isfinite(each.link_snr_db).any()) for each in observations)
    only_spots = shadowing_db is None and all(each.one_spot for each in observations)
    require(
        not only_spots or spots > 1 + (exponent is None),
        f"the law passes exactly through {spots} spot{'' if spots == 1 else 's'}, which leaves nothing to "
        "show the shadowing: record at more spots, or state --shadowing",
    )

    reference_db, slope, spread_db = _fit_law(
        loss_db, link_db, draws / draws.mean(), exponent, shadowing_db, meter
    )
    errors = _errors(loss_db[heard], draws[heard], math.hypot(spread_db, meter.spread_db), exponent is None)
    require(errors[1] <= MAX_EXPONENT_ERROR, too_alike)
    require(
        exponent is not None or slope >= MIN_EXPONENT,
        f"the SNR does not fall with these distances (exponent {slope:.2f}): if they are only what the "
        "bursts carried, give the radios' true --distance",
    )
    ceiling_db = _fit_ceiling(link_db[heard], np.concatenate([each.snr_db for each in observations])[heard])
    warnings = []
    if ceiling_db is None:
        warnings.append(
            f"no SNR ceiling shows up to a link SNR of {np.sort(link_db[heard])[-MIN_AT_CEILING]:.0f} dB, so "
            "the budget has none: add a recording made nearer to find it"
        )
    if only_spots and spots < ENOUGH_SPOTS:
        warnings.append(
            f"the shadowing rests on {spots} spots and may read low: record at {ENOUGH_SPOTS} or more"
        )
    budget = LinkBudget(reference_db, slope, spread_db, ceiling_db)
    return Calibration(budget, *errors, len(heard), int(np.sum(~heard)), near_m, far_m, warnings)


def _fit_law(
    loss_db: FloatArray,
    link_db: FloatArray,
    weights: FloatArray,
    exponent: float | None,
    shadowing_db: float | None,
    meter: Meter,
) -> tuple[float, float, float]:
    """Reference SNR, exponent and shadowing, by the likelihood of the readings and of the losses."""
    heard = np.isfinite(link_db)
    centre_db = float(loss_db[heard].mean())  # about here, level and exponent are nearly independent
    heard_at, lost_at, read_db = loss_db[heard] - centre_db, loss_db[~heard] - centre_db, link_db[heard]

    def cost(values: FloatArray) -> float:
        level_db, slope, variance, threshold_db, mishap_logit = values
        mishap = special.expit(mishap_logit)  # the share lost at any SNR: overflows, interference
        total = variance + meter.spread_db**2
        mean_db = level_db - slope * heard_at
        true_db = mean_db + (read_db - mean_db) * variance / total  # the true SNR, given the reading
        edge_db = math.sqrt(THRESHOLD_WIDTH_DB**2 + variance * meter.spread_db**2 / total)
        of_heard = special.log_ndtr((true_db - threshold_db) / edge_db) + math.log1p(-mishap)
        of_heard -= ((read_db - mean_db) ** 2 / total + math.log(total)) / 2
        too_weak = (threshold_db - level_db + slope * lost_at) / math.sqrt(THRESHOLD_WIDTH_DB**2 + variance)
        of_lost = np.log(mishap + (1 - mishap) * special.ndtr(too_weak))
        doubt = ((threshold_db - meter.threshold_db) / THRESHOLD_DOUBT_DB) ** 2 / 2
        return float(doubt - weights[heard] @ of_heard - weights[~heard] @ of_lost) / len(link_db)

    slope = float(-(heard_at @ read_db) / (heard_at @ heard_at)) if exponent is None else exponent
    bounds = [
        (-100, 250),
        (-10, 10) if exponent is None else (exponent, exponent),
        (0, 30**2) if shadowing_db is None else (shadowing_db**2, shadowing_db**2),
        (-20, 40),
        (-12, 4),
    ]
    start = np.clip(
        [read_db.mean(), slope, np.var(read_db + slope * heard_at), meter.threshold_db, -3],
        *np.transpose(bounds),
    )
    level_db, slope, variance, *_ = optimize.minimize(cost, start, bounds=bounds, tol=1e-10).x.tolist()
    return level_db + slope * centre_db, slope, math.sqrt(variance)


def _errors(loss_db: FloatArray, draws: FloatArray, spread_db: float, free: bool) -> tuple[float, float]:
    """Those of a straight line through the bursts received."""
    centre_db = float(np.average(loss_db, weights=draws))
    exponent_error = spread_db / math.sqrt(draws @ (loss_db - centre_db) ** 2) if free else 0.0
    return math.hypot(spread_db / math.sqrt(draws.sum()), centre_db * exponent_error), exponent_error


def _fit_ceiling(link_db: FloatArray, snr_db: FloatArray) -> float | None:
    """From 1 / effective SNR = 1 / link SNR + 1 / ceiling, with a loss that disregards spoiled bursts."""

    def residuals_db(ceiling_db: FloatArray) -> FloatArray:
        return snr_db + 10 * np.log10(10 ** (-link_db / 10) + 10 ** (-ceiling_db[0] / 10))

    start = np.clip(np.percentile(snr_db, 95), -19, 199)
    ceiling_db = float(optimize.least_squares(residuals_db, start, bounds=(-20, 200), loss="cauchy").x[0])
    return ceiling_db if np.sum(link_db > ceiling_db) >= MIN_AT_CEILING else None
