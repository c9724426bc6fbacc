"""The classical rivals of a learned constellation."""

from dataclasses import replace

import numpy as np

from semcom.arrays import ComplexArray, FloatArray
from semcom.errors import require
from semcom.link.budget import NEAREST_M, LinkBudget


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


def power_controlled(budget: LinkBudget, distances_m: FloatArray, share: float) -> LinkBudget:
    """The link when the transmit power makes up `share` of the path loss in dB, at the same mean power."""
    exponent = share * budget.exponent
    mean_power = float(np.mean(np.maximum(distances_m, NEAREST_M) ** exponent))
    reference_snr_db = budget.reference_snr_db - 10 * np.log10(mean_power)
    return replace(budget, reference_snr_db=float(reference_snr_db), exponent=budget.exponent - exponent)
