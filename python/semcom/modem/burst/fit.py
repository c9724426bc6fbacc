"""Fits a burst's timing, clock offset, carrier offset and DC to its known symbols, by Gauss-Newton steps."""

import numpy as np

from semcom.array_types import ComplexArray, FloatArray
from semcom.jit import kernel
from semcom.modem.baseband import SAMPLES_PER_SYMBOL
from semcom.modem.burst import carrier, doppler, equaliser, peaks
from semcom.modem.burst.layout import HEAD_SYMBOLS
from semcom.modem.dsp import pulse
from semcom.modem.dsp.tones import power, scaled, tone

# The entries of a fit's state.
START = 0  # time of the first symbol, in samples
STRETCH = 1  # what the clock offset adds to each symbol's period, in samples
CYCLES = 2  # carrier offset per sample
DC_I, DC_Q = 3, 4
LEVEL = 5  # amplitude of a symbol of power 1
NOISE = 6  # residual per symbol, relative to LEVEL squared
WIDTH = 7  # of the tracker that follows a fading burst, or 0 if the burst is steady
FADE = 8  # by how much correcting the symbols after the head has raised their noise over NOISE
PEAKS = 9  # 1 if the pilots' own peaks help to time the burst. Echoes would move them
REFERENCE = 10  # the amplitude that the last step's corrections are relative to
STATE_SIZE = 11

_STRETCH_PRIOR = 60e-6 * SAMPLES_PER_SYMBOL  # one standard deviation: short, weak bursts cannot measure it
_MAX_STRETCH = 2e-3
_MAX_STEPS = 5
_LEAST_NOISE = 1e-9


@kernel
def _received(
    samples: ComplexArray, state: FloatArray, known: ComplexArray
) -> tuple[ComplexArray, ComplexArray]:
    """Symbols and their slopes in time, with the phase's slope taken out."""
    period, dc = SAMPLES_PER_SYMBOL + state[STRETCH], complex(state[DC_I], state[DC_Q])
    symbols, slopes = pulse.matched_filter(samples, state[START], period, len(known), state[CYCLES], dc)
    radians = carrier.phase_slope(symbols, known)
    state[CYCLES] += radians / (2 * np.pi * period)
    turns = tone(1 / state[LEVEL] + 0j, -radians, len(known))
    for k in range(len(known)):
        symbols[k] *= turns[k]
        slopes[k] *= turns[k]
    return symbols, slopes


@kernel
def wipe(symbols: ComplexArray, known: ComplexArray) -> tuple[ComplexArray, FloatArray]:
    wiped, weights = np.empty(len(known), np.complex64), np.empty(len(known), np.float32)
    for k in range(len(known)):
        wiped[k], weights[k] = symbols[k] * np.conj(known[k]), power(known[k])
    return wiped, weights


@kernel
def _corrections(
    symbols: ComplexArray, known: ComplexArray, state: FloatArray, tries: int
) -> tuple[ComplexArray, FloatArray]:
    """What each symbol is multiplied by to undo the channel's gain and phase, and how much the result then
    counts: 1, or in a fading burst its share of the power. Updates the level and the width."""
    count = len(known)
    wiped, weights = wipe(symbols, known)
    # Until the header is known the tracker has to bridge it, which takes a long window at any SNR.
    phasors = carrier.track_phase(wiped, state[NOISE] if tries > 1 else max(state[NOISE], 0.05), tries)
    amplitudes = np.empty(count, np.float32)
    for k in range(count):
        amplitudes[k] = (wiped[k] * np.conj(phasors[k])).real
    gains, moves = carrier.track_gain(amplitudes, weights, state[NOISE], tries)
    strengths = np.ones(count, np.float32)
    if moves or state[WIDTH]:
        fades, error, width = doppler.track(wiped, weights, state[WIDTH] or doppler.FIRST_WIDTH)
        for k in range(count):
            error -= weights[k] * power(wiped[k] - scaled(phasors[k], gains[k]))
        if error < 0 or state[WIDTH]:
            state[WIDTH] = width
            for k in range(count):
                gains[k] = np.sqrt(power(fades[k]) + np.float32(1e-12))
                phasors[k] = scaled(fades[k], np.float32(1) / gains[k])
    total = np.float32(0)
    for k in range(count):
        total += gains[k] * gains[k]
        phasors[k] = scaled(np.conj(phasors[k]), np.float32(1) / gains[k])
    if state[WIDTH]:
        for k in range(count):
            strengths[k] = gains[k] * gains[k] * (count / total)
    state[LEVEL] *= np.sqrt(total / count)
    return phasors, strengths


@kernel
def _unit_dc(state: FloatArray, taps: ComplexArray, count: int, level: float) -> ComplexArray:
    """What a DC offset of 1 adds to the output of `_received`, behind an equaliser if there are taps."""
    radians = -2 * np.pi * state[CYCLES] * (SAMPLES_PER_SYMBOL + state[STRETCH])
    response = 0j if len(taps) else 1 + 0j
    for i in range(len(taps)):
        seen = 1 + 0j if i < equaliser.VALUE_TAPS else 1j * radians / SAMPLES_PER_SYMBOL
        response += taps[i] * seen * np.exp(-1j * radians * equaliser.LAGS[i])
    return tone(response * (1 / level), radians, count)


@kernel
def _step(
    samples: ComplexArray, state: FloatArray, known: ComplexArray, taps: ComplexArray, tries: int
) -> tuple[ComplexArray, ComplexArray, ComplexArray, FloatArray, bool]:
    """One step: the corrected symbols, their slopes, corrections and strengths, and if they have settled."""
    count, assumed_noise = len(known), state[NOISE]
    symbols, slopes = _received(samples, state, known)
    level = state[REFERENCE] = state[LEVEL]
    corrections, strengths = _corrections(equaliser.apply(taps, symbols, slopes), known, state, tries)
    for k in range(count):
        symbols[k] *= corrections[k]
        slopes[k] *= corrections[k]
    if len(taps):
        equaliser.train(symbols, slopes, known, strengths, taps)
        # The slopes of the slopes are not at hand, and the timing needs only a rough gradient.
        symbols, slopes = equaliser.apply(taps, symbols, slopes), equaliser.apply(taps, slopes, slopes[:0])
    unit_dc = _unit_dc(state, taps, count, level)
    for k in range(count):
        unit_dc[k] *= corrections[k]

    # Regress the residual on what an error in each parameter would add. Using the measured slope, which
    # holds the payload's share, keeps the unknown payload from acting as noise on the timing.
    members = residual = dc_power = dc_i = dc_q = s0 = s1 = s2 = g0 = g1 = np.float32(0)
    for k in range(count):
        weight, place = power(known[k]) * strengths[k], np.float32(k)
        error = scaled(symbols[k] - known[k], weight)
        members, residual = members + power(known[k]), residual + weight * power(symbols[k] - known[k])
        along_dc = error * np.conj(unit_dc[k])
        dc_i, dc_q, dc_power = (
            dc_i + along_dc.real,
            dc_q + along_dc.imag,
            dc_power + weight * power(unit_dc[k]),
        )
        steep, pull = weight * power(slopes[k]), (error * np.conj(slopes[k])).real
        s0, s1, s2 = s0 + steep, s1 + steep * place, s2 + steep * place * place
        g0, g1 = g0 + pull, g1 + pull * place
    noise = max(float(residual / members), _LEAST_NOISE)
    dc = np.complex64(complex(dc_i / dc_power, dc_q / dc_power))
    signal = 1 / (1 + noise)  # the share of the slopes' power that is not noise
    prior = noise / (2 * signal * _STRETCH_PRIOR**2)
    a, b, c, h = s0 * signal, s1 * signal, s2 * signal + prior, g1 + prior * state[STRETCH]
    if state[PEAKS] and not state[WIDTH]:
        more = peaks.timing_sums(slopes, known, noise)
        a, b, c, g0, h = a + more[0], b + more[1], c + more[2], g0 + np.float32(more[3]), h + more[4]
    shift, stretch = (
        np.float32((b * h - c * g0) / (a * c - b * b)),
        np.float32((b * g0 - a * h) / (a * c - b * b)),
    )

    state[START] += shift
    state[STRETCH] += stretch
    state[DC_I] += dc.real
    state[DC_Q] += dc.imag
    change = residual = np.float32(0)
    for k in range(count):
        update = scaled(slopes[k], shift + stretch * np.float32(k)) - unit_dc[k] * dc
        symbols[k] += update
        change += strengths[k] * power(update)
        residual += power(known[k]) * strengths[k] * power(symbols[k] - known[k])
    state[NOISE] = max(residual / members, _LEAST_NOISE)
    settled = float(change) < 0.05 * noise * count and 0.5 < noise / assumed_noise < 2
    return symbols, slopes, corrections, strengths, settled


@kernel
def is_sane(state: FloatArray) -> bool:
    """False once NaN or interference has run away with a fit, whose times must then not index anything."""
    return abs(state[START]) < 1e3 and abs(state[STRETCH]) < _MAX_STRETCH and np.isfinite(state.sum())


@kernel
def fit(
    samples: ComplexArray, state: FloatArray, known: ComplexArray, taps: ComplexArray, whole: bool
) -> tuple[ComplexArray, ComplexArray]:
    """Refines `state` over as many symbols as `known` has. Check `is_sane` after.

    Returns the symbols corrected, and what each was multiplied by to undo the channel's gain and phase.

    `taps` is empty, or an equaliser that each step trains anew. A fit that is not of the `whole` burst
    serves only to read the header: it takes one step, and assumes how fast phase and gain wander.
    """
    symbols, tries = np.zeros(len(known), np.complex64), len(carrier.PHASE_WALKS) if whole else 1
    slopes, corrections, strengths = symbols, symbols, np.zeros(0, np.float32)
    for _ in range(_MAX_STEPS):
        if not is_sane(state):
            break
        symbols, slopes, corrections, strengths, settled = _step(samples, state, known, taps, tries)
        if settled or not whole:
            break
    if state[WIDTH] and is_sane(state):
        left = doppler.cancel_echoes(symbols, slopes, known, strengths)
        state[NOISE] = max(left / np.count_nonzero(known), _LEAST_NOISE)
        state[FADE] = np.mean(1 / (strengths[HEAD_SYMBOLS:] + state[NOISE])) * (1 + state[NOISE])
    return symbols, corrections
