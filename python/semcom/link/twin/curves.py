"""Fitting an amplifier and an IQ image to aligned pieces, by least squares."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from scipy import optimize

from semcom.array_types import ComplexArray, FloatArray
from semcom.link.channel.amplifier import Amplifier, MemoryPolynomial, Rapp
from semcom.link.twin.pieces import EDGE, Piece

ORDERS = 7
#: The shapes of polynomial that are tried, simplest first: samples of look-ahead, delays in all, and orders.
SHAPES = ((0, 1, 5), (0, 1, 7), (0, 4, 5), (0, 10, 5), (0, 10, 7), (3, 8, 5), (3, 13, 5), (3, 13, 7))
# The price of the power that the delayed terms would give to a white input. Outside the band that was
# measured, nothing else holds them, and a wider signal would meet any response at all.
RIDGE = 1e-3
WORTHWHILE = 0.98  # a larger model must leave less than this share of a smaller one's error
WORTH_A_DELAY = 0.9  # and less than this if it looks ahead, since the channel then delays the signal
NEGLIGIBLE = 1e-7  # an error this small is that of the arithmetic
_DELAYS = range(-3, 10)


@dataclass(frozen=True)
class Curve:
    """The part of a transmitter that is the same each time.

    Args:
        amplifier: Or None for a linear one.
        image: As `Hardware.iq_image`.
        lead: The samples by which a polynomial that looks ahead delays the signal.
    """

    amplifier: Amplifier | None = None
    image: complex = 0j
    lead: int = 0

    def __call__(self, sent: ComplexArray) -> ComplexArray:
        """The output (N,), without the delay, for an input (EDGE + N + EDGE,)."""
        out = sent + self.image * sent.conj()
        if self.amplifier:
            out = self.amplifier(out)
        return out[EDGE + self.lead : len(out) - EDGE + self.lead]


class Examples:
    """Pieces end to end, each weighted by the inverse of the error that `curve` leaves in it.

    Args:
        pieces: Aligned.
        curve: The best so far.
        steady: Whether all have one gain and one weight. Else each has its own.
        weighted: False for a score, in which a piece that is fitted badly must count in full.
    """

    def __init__(self, pieces: Sequence[Piece], curve: Curve, steady: bool, weighted: bool = True) -> None:
        self.pieces, self._steady = pieces, steady
        self.sent = np.concatenate([each.sent for each in pieces])
        self._lengths = np.array([len(each.heard) for each in pieces])
        self._starts = np.cumsum(self._lengths) - self._lengths
        places = np.arange(self._lengths.sum())
        self._places = places + 2 * EDGE * np.repeat(np.arange(len(pieces)), self._lengths)
        self.heard = np.concatenate([each.steadied for each in pieces])
        if weighted:
            power = self._mean(np.abs(self.heard) ** 2)
            error = self._mean(np.abs(self.residual(curve)) ** 2)
            self.heard = self.heard / np.sqrt(error + NEGLIGIBLE * power + 1e-300)

    def _mean(self, values: np.ndarray) -> np.ndarray:
        """For each sample, the mean over all that share its gain."""
        if self._steady:
            return np.full(len(values), values.mean())
        return np.repeat(np.add.reduceat(values, self._starts) / self._lengths, self._lengths)

    def expected(self, curve: Curve) -> ComplexArray:
        return curve(self.sent)[self._places]

    def gains(self, expected: ComplexArray) -> ComplexArray:
        """For each sample, the gain that fits best."""
        return self._mean(self.heard * expected.conj()) / self._mean(np.abs(expected) ** 2)

    def residual(self, curve: Curve) -> ComplexArray:
        expected = self.expected(curve)
        return self.heard - self.gains(expected) * expected

    def error(self, curve: Curve) -> float:
        """The residual's power over that of what was heard."""
        return float(np.sum(np.abs(self.residual(curve)) ** 2) / np.sum(np.abs(self.heard) ** 2))

    def split(self, values: np.ndarray) -> list[np.ndarray]:
        """One array for each piece."""
        return np.split(values, self._starts[1:])


def fit_rapp(examples: Examples, start: Curve) -> Curve:
    """A Rapp amplifier and an image, by nonlinear least squares."""

    def curve(values: FloatArray) -> Curve:
        backoff_db, log_smoothness, am_pm_deg, real, imag = values.tolist()
        return Curve(Rapp(backoff_db, math.exp(log_smoothness), am_pm_deg), complex(real, imag))

    rapp = start.amplifier if isinstance(start.amplifier, Rapp) else Rapp(8.0)
    bounds = np.array([(-15, 40), (-1, 4), (-179, 179), (-0.7, 0.7), (-0.7, 0.7)]).T
    first = [rapp.backoff_db, math.log(rapp.smoothness), rapp.am_pm_deg, start.image.real, start.image.imag]
    found = optimize.least_squares(
        lambda values: examples.residual(curve(values)).view(float),
        np.clip(first, *bounds),
        bounds=bounds,
        x_scale=[1, 0.2, 5, 0.02, 0.02],
        ftol=1e-4,
        max_nfev=25,
    )
    return curve(found.x)


def fit_image(examples: Examples, curve: Curve) -> Curve:
    """One Gauss-Newton step on the image alone."""
    step, residual = 1e-4, examples.residual(curve).view(float)
    moved = [replace(curve, image=curve.image + step * direction) for direction in (1, 1j)]
    slopes = np.stack([(residual - examples.residual(each).view(float)) / step for each in moved], 1)
    image = curve.image + complex(*np.linalg.lstsq(slopes, residual, rcond=None)[0])
    return replace(curve, image=image) if abs(image) < 1 else curve


def fit_polynomial(examples: Examples, start: Curve) -> Curve:
    """A memory polynomial behind the image of `start`, whose best linear gain is 1.

    Its shape is chosen on every fourth piece, from fits to the others. Then all are fitted.
    """
    image = start.image
    peak = float(np.abs(Curve(image=image)(np.pad(examples.sent, EDGE))).max())
    size = len(_DELAYS) * ORDERS
    # The normal equations of the two parts, with what was heard as the last column.
    learning, checking = np.zeros((2, size + 1, size + 1), complex)
    gains = examples.split(examples.gains(examples.expected(start)))
    for index, (piece, heard) in enumerate(zip(examples.pieces, examples.split(examples.heard), strict=True)):
        driven = (piece.sent + image * piece.sent.conj()) / peak
        terms = peak * gains[index][0] * driven[:, None] * np.abs(driven)[:, None] ** np.arange(ORDERS)
        columns = np.column_stack([*(terms[EDGE - delay :][: len(heard)] for delay in _DELAYS), heard])
        part = checking if index % 4 == 1 else learning
        part += columns.conj().T @ columns

    def checked_error(shape: tuple[int, int, int]) -> float:
        weights = np.append(_solve(learning, shape), -1)
        return float(np.vdot(weights, checking @ weights).real)

    shape, *others = SHAPES
    least = checked_error(shape)
    for other in others:
        error = checked_error(other)
        if error < least * (WORTH_A_DELAY if other[0] > shape[0] else WORTHWHILE):
            shape, least = other, error
    lead, delays, orders = shape
    table = _solve(learning + checking, shape).reshape(-1, ORDERS)
    table = table[_DELAYS.index(-lead) :][:delays, :orders]

    def curve(scale: complex) -> Curve:
        return Curve(MemoryPolynomial(20 * math.log10(peak), tuple(map(tuple, table * scale))), image, lead)

    linear, output = examples.expected(Curve(image=image)), examples.expected(curve(1))
    return curve(complex(np.vdot(linear, linear) / np.vdot(linear, output)))


def _solve(normal: ComplexArray, shape: tuple[int, int, int]) -> ComplexArray:
    """Coefficients for all of the delays and orders, which are 0 outside the shape."""
    lead, delays, orders = shape
    delay, order = np.array(list(product(_DELAYS, range(ORDERS)))).T
    used = np.flatnonzero((delay >= -lead) & (delay < delays - lead) & (order < orders))
    undelayed = np.flatnonzero(delay == 0)
    prices = np.kron(
        np.diag([RIDGE if each else 0 for each in _DELAYS]), normal[np.ix_(undelayed, undelayed)]
    )
    gram = (normal[:-1, :-1] + prices)[np.ix_(used, used)]
    gram += 1e-11 * np.diag(gram.diagonal())  # a constant envelope makes all orders alike
    coefficients = np.zeros(len(delay), complex)
    coefficients[used] = np.linalg.solve(gram, normal[used, -1])
    return coefficients


def simplest(examples: Examples, curves: Sequence[Curve]) -> Curve:
    """Of curves in order of size, each with and without its image, the last whose size is worthwhile."""
    best, least = Curve(), examples.error(Curve())
    for curve in curves:
        for each in (replace(curve, image=0j), curve):
            error = examples.error(each)
            if error < WORTHWHILE * least - NEGLIGIBLE:
                best, least = each, error
    return best
