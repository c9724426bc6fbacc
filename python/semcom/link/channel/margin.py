"""The SNR that a waveform is set for, so that a link of a known mean SNR loses hardly any burst."""

from collections.abc import Mapping
from typing import Any

SPARE_DB = 2.0  # at its setting's own SNR, a waveform may lose one burst in a hundred
FADE_DB = 15.0  # Rayleigh fading is deeper for 3% of bursts
SHADOWING_SIGMAS = 2.5
PEAK_DB = 12.0  # of a long burst of Gaussian samples, over its mean power


def lowest_snr_db(
    mean_snr_db: float, channel: Mapping[str, Any], shadowing_db: float = 0.0, peak_db: float | None = None
) -> float:
    """Below which a burst will rarely arrive.

    Args:
        mean_snr_db: The Es/N0 that is asked for.
        channel: The Distance Channel's arguments, or none on a radio.
        shadowing_db: Its budget's.
        peak_db: If each burst's peak is held so far above the power at which that SNR is stated.
    """
    responses, ceiling_db = channel.get("impulse_responses"), channel.get("snr_ceiling_db")
    measured = responses != "" if isinstance(responses, str) else responses is not None
    snr_db = mean_snr_db - SHADOWING_SIGMAS * shadowing_db
    if measured or channel.get("profile") or channel.get("rician_k_db") is not None:
        snr_db -= FADE_DB
    if peak_db is not None:
        snr_db -= max(PEAK_DB - peak_db, 0.0)
    if ceiling_db is not None:
        snr_db = min(snr_db, ceiling_db)
    return snr_db - SPARE_DB
