"""The classical rivals of a learned constellation."""

import math
from dataclasses import replace

import numpy as np
from scipy.special import erfc

from semcom.array_types import ComplexArray
from semcom.errors import require
from semcom.link.budget import NEAREST_M, LinkBudget
from semcom.link.model import LinkConfig


def gray_qam(messages: int, symbols: int) -> ComplexArray:
    """The message number's bits, dealt over i0, q0, i1, ... as Gray-labelled levels, at mean power 1."""
    bits = messages.bit_length() - 1
    require(messages == 1 << bits, f"QAM carries whole bits: give a power of two, not {messages} messages")
    levels = np.zeros((messages, 2 * symbols), np.float32)
    for axis, mine in enumerate(np.array_split(np.arange(bits)[::-1], 2 * symbols)):
        if len(mine):
            rank = np.arange(1 << len(mine))
            rank_of_label = np.argsort(rank ^ (rank >> 1))
            levels[:, axis] = rank_of_label[(np.arange(messages) >> mine[-1]) % len(rank)] - rank.mean()
    return (levels / np.sqrt(2 * np.mean(levels**2))).view(np.complex64)


def bler(budget: LinkBudget, config: LinkConfig) -> float:
    """Gray QAM's BLER over all distances in closed form, with shadowing by Gauss-Hermite quadrature."""
    fades, weights = np.polynomial.hermite_e.hermegauss(40)
    snr_db = budget.mean_snr_db(config.link_distances_m)[:, None] + budget.shadowing_db * fades
    right = np.ones_like(snr_db)
    for axis in gray_qam(config.messages, config.symbols).view(np.float32).T:
        levels = np.unique(axis)
        if len(levels) > 1:
            margin = (levels[1] - levels[0]) / 2 / np.sqrt(budget.noise_variance(snr_db))
            right *= 1 - (1 - 1 / len(levels)) * erfc(margin)
    return 1 - float(np.average(right.mean(axis=0), weights=weights))


def power_controlled(budget: LinkBudget, config: LinkConfig) -> LinkBudget:
    """The link when the power sent rises as d^k, at the same mean power, with the k that serves QAM best."""

    def controlled(k: float) -> LinkBudget:
        mean_power = np.mean(np.maximum(config.link_distances_m, NEAREST_M) ** k)
        reference_snr_db = budget.reference_snr_db - 10 * math.log10(mean_power)
        return replace(budget, reference_snr_db=reference_snr_db, exponent=budget.exponent - k)

    links = map(controlled, np.linspace(0, budget.exponent, 29).tolist())
    return min(links, key=lambda link: bler(link, config))
