"""The likely cause of a failed self-test, in words that name no device."""

from typing import Any

from semcom.selftest.gains import Probe

HEARD_DB = 6.0  # over the idle floor, which noise alone does not reach
NEEDED_DB = 20.0  # the Es/N0 at which every waveform passes
DISTORTED_DB = 8.0  # by which the Es/N0 falls short of the level over the floor
PULL_IN = 0.025  # the carrier offset that every waveform takes, as a share of the sample rate

RETUNE = "raise --rate, or share a reference with --clock-source external."
STALLED = "A radio stopped taking or giving samples. Check its connection and its power, or lower --rate."
TOO_STRONG = (
    "The receiver is near full scale at the lowest gains, so nothing more was sent. "
    "Put at least 30 dB of attenuation between the radios, or leave a frequency that is in use."
)
NOT_UNDERSTOOD = (
    "A signal arrived, but no burst was found in it. The two oscillators probably differ by more than the "
    f"receiver pulls in: {RETUNE}"
)


def likely_cause(
    chosen: Probe,
    results: list[dict[str, Any]],
    losses: dict[str, Any],
    ceiling_db: float,
    sample_rate_hz: float,
) -> str:
    """From the probe at the chosen gains, each waveform's figures, and what the radios reported."""
    if chosen.too_strong:
        return TOO_STRONG
    remedy = "take some attenuation out"
    if chosen.tx_gain_db >= ceiling_db:
        remedy += f", or raise --max-tx-gain above {ceiling_db:g} dB if the receiver can take that"
    if chosen.snr_db is None and not any(each["received"] for each in results):
        if chosen.over_floor_db >= HEARD_DB:
            return NOT_UNDERSTOOD
        return (
            f"Nothing arrived. Check the cable, --tx-antenna and --rx-antenna. If they are right, {remedy}."
        )
    failed = [each for each in results if not each["passed"]]
    if any(each["overflows"] for each in failed) or losses.get("underflows") or losses.get("late"):
        return "The host did not keep up, and samples were lost. Lower --rate, or free the host and its USB."
    if chosen.cfo_hz and abs(chosen.cfo_hz) > PULL_IN * sample_rate_hz:
        return (
            f"The two oscillators differ by {abs(chosen.cfo_hz) / 1e3:,.0f} kHz, which is too much: {RETUNE}"
        )
    if any(each["clipped"] for each in failed):
        return "The receiver clipped on a signal that the probes did not meet. Try a quieter frequency."
    if chosen.snr_db is not None and chosen.snr_db < NEEDED_DB:
        figure = f"The Es/N0 is {chosen.snr_db:.0f} dB, where {NEEDED_DB:g} dB is needed"
        if chosen.over_floor_db - chosen.snr_db < DISTORTED_DB:
            return f"{figure}. The signal is too weak: {remedy}."
        return (
            f"{figure}, though the signal lies {chosen.over_floor_db:.0f} dB over the idle floor. "
            "That points to LO leakage, compression, phase noise or interference: "
            "add --lo-offset, or lower --max-tx-gain."
        )
    return "The probes show no fault of the bench, so the fault may be ours. Please send us this folder."
