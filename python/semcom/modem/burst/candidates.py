"""Walks through the detector's candidates in one call: from Python, each would cost a tenth more."""

import numpy as np

from semcom.array_types import ComplexArray, FloatArray, IntArray
from semcom.jit import kernel
from semcom.modem.baseband import SAMPLES_PER_SYMBOL, SILENCE_DBFS
from semcom.modem.burst import demodulator, fit, header, layout
from semcom.modem.burst.demodulator import LEAD

# What `demodulate` tells of its walk. Places are in its samples.
FREE_FROM = 0  # candidates before this place lie in the head of a burst. It is read as well as written
DONE = 1  # how many candidates are settled
WAIT_FOR = 2  # the samples that the next one needs
DAMAGED, OTHER_VERSION = 3, 4  # counts
WALK_SIZE = 5

_FIELDS = len(header.FIELD_BITS)


#: Symbols, and their gains and noise variances.
Payload = tuple[ComplexArray, ComplexArray, FloatArray]


@kernel
def _end_to_end(payloads: list[Payload]) -> Payload:
    """Handing each burst's own arrays to Python would cost a short burst a tenth more."""
    size = 0
    for payload in payloads:
        size += len(payload[0])
    symbols, gains, variances = (
        np.empty(size, np.complex64),
        np.empty(size, np.complex64),
        np.empty(size, np.float32),
    )
    at = 0
    for own_symbols, own_gains, own_variances in payloads:
        for k in range(len(own_symbols)):
            symbols[at + k], gains[at + k], variances[at + k] = own_symbols[k], own_gains[k], own_variances[k]
        at += len(own_symbols)
    return symbols, gains, variances


@kernel
def demodulate(
    samples: ComplexArray, candidates: FloatArray, ending: bool, walk: IntArray
) -> tuple[IntArray, FloatArray, Payload]:
    """Fills `walk`, and returns the whole bursts.

    For each there is a row of its run, count, fingerprint, place and length, and a row of its SNR, power and
    idle floor in dB and its carrier offset in cycles per sample. Their payloads come end to end.
    """
    labels, levels = np.empty((len(candidates), 5), np.int64), np.empty((len(candidates), 4))
    fields, state = np.zeros(_FIELDS, np.int64), np.zeros(fit.STATE_SIZE)
    payloads: list[Payload] = []
    for index in range(len(candidates)):
        at, fraction, cycles = int(candidates[index, 0]), candidates[index, 1], candidates[index, 2]
        if at >= walk[FREE_FROM]:
            own = samples[at - LEAD :]
            outcome, needed, received = demodulator.demodulate(own, fraction, cycles, fields, state)
            payload, gains, variances, floor = received
            if outcome == demodulator.INCOMPLETE and not ending:
                walk[WAIT_FOR] = at - LEAD + needed
                break
            if outcome == demodulator.DECODED:
                label, level = labels[len(payloads)], levels[len(payloads)]
                label[0], label[1], label[2], label[4] = fields[1], fields[2], fields[4], fields[3]
                label[3] = at - LEAD + int(np.rint(state[fit.START])) - layout.TAIL
                level[0], level[1] = -10 * np.log10(state[fit.NOISE]), 20 * np.log10(state[fit.LEVEL])
                level[2] = 10 * np.log10(floor) if 1e-20 < floor < np.inf else SILENCE_DBFS
                level[3] = state[fit.CYCLES]
                payloads.append((payload, gains, variances))
            walk[OTHER_VERSION] += outcome == demodulator.OTHER_VERSION
            walk[DAMAGED] += needed > demodulator.HEAD_SAMPLES and outcome != demodulator.DECODED
            if outcome != demodulator.NO_BURST:
                # Only the head is skipped: after lost samples the next burst begins inside this one's span.
                walk[FREE_FROM] = at + SAMPLES_PER_SYMBOL * layout.HEAD_SYMBOLS
        walk[DONE] = index + 1
    return labels[: len(payloads)], levels[: len(payloads)], _end_to_end(payloads)
