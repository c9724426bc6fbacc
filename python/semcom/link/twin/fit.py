"""From pieces of what was sent and received to `Hardware`, and its error on pieces that were held out."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import fft

from semcom.errors import require
from semcom.link.channel.amplifier import MemoryPolynomial
from semcom.link.channel.hardware import Hardware
from semcom.link.twin import curves
from semcom.link.twin.curves import Curve, Examples
from semcom.link.twin.oscillator import fit_phase_noise
from semcom.link.twin.pairs import Pairs
from semcom.link.twin.pieces import Piece

HELD_OUT = 4  # one in so many bursts
MIN_PIECES, MIN_SAMPLES = 4, 4000  # to fit to
WORST_ERROR_DB = -3.0  # beyond this, what was received is not what was sent
_ROUNDS = 3  # of fitting a curve and aligning the pieces with it


@dataclass(frozen=True)
class Twin:
    """Errors are the power of what is left unexplained over the power received, in the pieces held out.

    Args:
        hardware: What was fitted.
        error_db: With that hardware.
        linear_error_db: With a plain gain in its place.
        noise_db: What the receiver's idle floor alone would leave, if that is known.
        snr_db: The Es/N0 at which the channel adds as much noise as was left, if the waveform is known.
        fitted_samples: How many the fit has seen.
        held_out_samples: How many it has not.
    """

    hardware: Hardware
    error_db: float
    linear_error_db: float
    noise_db: float | None
    snr_db: float | None
    fitted_samples: int
    held_out_samples: int


def fit_hardware(pairs: Sequence[Pairs], test: Sequence[Pairs] = ()) -> Twin:
    """Fits `pairs` and scores on `test`. Without one, a quarter of `pairs` is held out in its place."""
    everything = [*pairs, *test]
    require(
        all(math.isclose(each.sample_rate_hz, pairs[0].sample_rate_hz, rel_tol=1e-3) for each in everything),
        "these files differ in their rates, and an amplifier's memory counts samples: fit each alone",
    )
    fitted, held_out = _divide(pairs, test)
    steady = len(pairs) == 1 and all(each.steady for each in everything)
    curve, phase_noise = _fit(fitted, steady, pairs[0].sample_rate_hz)

    def aligned(curve: Curve) -> Examples:
        if not steady:
            _align(held_out, curve, bool(phase_noise))
        return Examples(held_out, curve, steady, weighted=False)

    linear_error = aligned(Curve()).error(Curve())
    examples = aligned(curve)
    error_db = _db(examples.error(curve))
    require(
        error_db < WORST_ERROR_DB,
        f"the best fit leaves an error of {error_db:.1f} dB, so these samples are mostly noise or not "
        "what was sent: check the truth, or record at a higher SNR",
    )
    hardware = Hardware(curve.amplifier, curve.image, **phase_noise)
    sizes = [sum(len(each.heard) for each in pieces) for pieces in (fitted, held_out)]
    noise_db = _noise_db(examples, (test or pairs)[0])
    return Twin(hardware, error_db, _db(linear_error), noise_db, _snr_db(examples, curve, pairs[0]), *sizes)


def _divide(pairs: Sequence[Pairs], test: Sequence[Pairs]) -> tuple[list[Piece], list[Piece]]:
    """Whole bursts are held out, unless there are too few of them."""
    groups = [burst for each in pairs for burst in each.bursts]
    if len(groups) < HELD_OUT:
        groups = [[piece] for burst in groups for piece in burst]
    held_out = [piece for each in test for burst in each.bursts for piece in burst]
    fitted: list[Piece] = []
    for index, group in enumerate(groups):
        (held_out if not test and index % HELD_OUT == HELD_OUT - 1 else fitted).extend(group)
    count = sum(len(each.heard) for each in fitted)
    require(
        held_out and len(fitted) >= MIN_PIECES and count >= MIN_SAMPLES,
        f"{count:,} samples of known bursts are too few to fit hardware to: give 20 bursts or 12,000 samples",
    )
    return fitted, held_out


def _fit(pieces: list[Piece], steady: bool, sample_rate_hz: float) -> tuple[Curve, dict[str, float]]:
    curve, rapp = Curve(), Curve()
    phase_noise: dict[str, float] = {}
    for round_ in range(_ROUNDS):
        examples = Examples(pieces, curve, steady)
        rapp = curves.fit_rapp(examples, rapp)
        found = [curves.fit_image(examples, Curve(image=rapp.image)), rapp]
        if round_:  # before that, a polynomial would learn the errors of the alignment
            start = (
                curves.fit_image(examples, curve) if isinstance(curve.amplifier, MemoryPolynomial) else rapp
            )
            found.append(curves.fit_polynomial(examples, start))
        curve = curves.simplest(examples, found)
        if not steady:
            _align(pieces, curve, bool(phase_noise))
        heard, expected = [each.heard for each in pieces], [curve(each.sent) for each in pieces]
        scaled = [
            each * np.vdot(each, y) / np.vdot(each, each) for each, y in zip(expected, heard, strict=True)
        ]
        phase_noise = fit_phase_noise(heard, scaled, sample_rate_hz)
    return curve, phase_noise


def _align(pieces: list[Piece], curve: Curve, follow_phase: bool) -> None:
    for piece in pieces:
        piece.align(curve(piece.sent), follow_phase)


def _noise_db(examples: Examples, pairs: Pairs) -> float | None:
    if pairs.noise_power is None:
        return None
    return _db(pairs.noise_power / float(np.mean(np.abs(examples.heard) ** 2)))


def _snr_db(examples: Examples, curve: Curve, pairs: Pairs) -> float | None:
    """The median over pieces. Only what lies in the band counts, and of that only what is no phase noise."""
    if pairs.waveform is None:
        return None
    expected = examples.expected(curve)
    gains, residual = examples.gains(expected), examples.residual(curve)
    radial = (residual * np.exp(-1j * np.angle(gains * expected))).real
    additive = min(2 * float(radial @ radial / np.vdot(residual, residual).real), 1.0)
    snrs = []
    for gain, error in zip(examples.split(gains), examples.split(residual), strict=True):
        in_band = np.abs(fft.fftfreq(len(error))) <= pairs.waveform.occupancy / 2
        density = additive * np.mean(np.abs(fft.fft(error)[in_band]) ** 2) / len(error)
        snrs.append(abs(gain[0]) ** 2 * pairs.waveform.samples_per_symbol / density)
    return _db(float(np.median(snrs)))


def _db(ratio: float) -> float:
    return 10 * math.log10(max(ratio, 1e-20))
