"""Gradients for a link, which has none of its own. Neither way changes the values that were received."""

import math

import torch
from torch import Tensor

from semcom.torch.symbols import from_symbols, power, to_symbols

KNEE = 4.0  # the power, over the mean, at which a symbol's bounded power is a half
MEMORY_SYMBOLS = 16384  # a symbol's weight falls by e over this many later ones
PRIOR_SYMBOLS = 0.1  # the pull towards the identity, as a number of symbols
TERMS = 6


def straight_through(sent: Tensor, received: Tensor, carried: Tensor) -> Tensor:
    """`received`, with the identity as its gradient on the `carried` symbols, (S,), and none elsewhere."""
    return _with_gradient_of(to_symbols(sent) * carried, received)


def _with_gradient_of(symbols: Tensor, received: Tensor) -> Tensor:
    return received + from_symbols(symbols - symbols.detach(), received)


class FittedLink:
    """y = sum over k = 0, 1, 2 of (a_k x + b_k conj(x)) s^k, with s = |x|² / (|x|² + 4), for x of power 1.

    That holds IQ imbalance and an amplifier's compression and phase. Bounding s keeps a rare strong symbol
    from getting a wild slope. The fit is least squares with forgetting, so that small calls add up.
    """

    def __init__(self) -> None:
        self._gram = torch.zeros(TERMS, TERMS, dtype=torch.complex128)
        self._correlation = torch.zeros(TERMS, dtype=torch.complex128)

    def attach(self, sent: Tensor, received: Tensor, carried: Tensor, noise_variance: Tensor) -> Tensor:
        """Learns from one call, and gives `received` with the fit's gradient.

        That gradient knows that a call's power is normalised, so that a stronger `sent` gains nothing.

        Args:
            sent: The channel's input.
            received: Its output, of the same shape.
            carried: Boolean (S,), the symbols that went on the air and arrived.
            noise_variance: (S,). A faded symbol counts for less.
        """
        symbols = to_symbols(sent)
        if not 0 < power(symbols.detach()[carried].cpu().to(torch.complex128)).sum() < math.inf:
            return straight_through(sent, received, carried)
        given = (symbols[carried], to_symbols(received)[carried], noise_variance[carried])
        modelled = self._model(*(each.cpu() for each in given)).to(sent.device)
        return _with_gradient_of(torch.zeros_like(symbols).index_put((carried,), modelled), received)

    def _model(self, sent: Tensor, received: Tensor, noise_variance: Tensor) -> Tensor:
        """`received` as the polynomial of `sent` plus noise, which both scale with the RMS of `sent`."""
        sent_wide = sent.to(torch.complex128)
        rms = power(sent_wide).mean().sqrt()
        unit = sent_wide / rms
        terms = _terms(unit)
        change = (received.to(torch.complex128) / rms - unit).detach()
        variance = (noise_variance.double() / rms.detach() ** 2).clamp_min(1e-12)
        weights = (variance.median() / variance).clamp_max(1)
        coefficients = self._fit(terms.detach(), change, weights)
        fitted_change = terms @ coefficients
        noise = (change - fitted_change).detach()
        return (rms * (unit + fitted_change + noise)).to(sent.dtype)

    def _fit(self, terms: Tensor, change: Tensor, weights: Tensor) -> Tensor:
        kept = math.exp(-len(terms) / MEMORY_SYMBOLS)
        weighted = terms.conj().T * weights
        self._gram = kept * self._gram + weighted @ terms
        self._correlation = kept * self._correlation + weighted @ change
        return torch.linalg.solve(self._gram + PRIOR_SYMBOLS * torch.eye(TERMS), self._correlation)


def _terms(unit: Tensor) -> Tensor:
    """(n, 6)."""
    bounded = power(unit) / (power(unit) + KNEE)
    factors = (torch.ones_like(bounded), bounded, bounded.square())
    return torch.stack([part * factor for factor in factors for part in (unit, unit.conj())], dim=1)
