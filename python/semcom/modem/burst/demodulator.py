"""Takes one candidate from the detector to a header and a gain-corrected payload, or to a refusal."""

import numpy as np

from semcom.array_types import ComplexArray, FloatArray, IntArray
from semcom.jit import kernel
from semcom.modem import baseband
from semcom.modem.baseband import SAMPLES_PER_SYMBOL
from semcom.modem.burst import carrier, doppler, equaliser, fit, header, layout, peaks, reliability
from semcom.modem.burst.layout import HEAD_SYMBOLS, PREAMBLE_SYMBOLS, TAIL
from semcom.modem.dsp import pulse
from semcom.modem.dsp.tones import power

# What becomes of a candidate.
DECODED, NO_BURST, INCOMPLETE, DAMAGED, OTHER_VERSION = range(5)

#: A candidate's samples start this far before its first symbol, where its guard does.
LEAD = layout.LEAD_GUARD + TAIL
_IDLE_SAMPLES = layout.LEAD_GUARD - 8
HEAD_SAMPLES = LEAD + SAMPLES_PER_SYMBOL * HEAD_SYMBOLS + TAIL
# The last samples of the last pulse hold next to nothing. Not waiting for them lets a burst that ends a
# file decode although GNU Radio tells no block that its input has ended.
_SPARED_SAMPLES = 5
_LEAST_MATCH = 0.17  # of the power, by the preamble: it has 0.33 at -3 dB
_FIRST_REACH = 2048  # symbols over which an unknown clock offset stays well inside one symbol
_TAIL_PILOTS = 24
_LONG_PAYLOAD = 256  # symbols, among which lie enough pilots to measure what their fades left
_MOST_NOISE = 0.4  # with more of its power than this, a header is too weak for a second try

#: A payload's symbols, their gains and noise variances, and the idle floor before it.
Received = tuple[ComplexArray, ComplexArray, FloatArray, float]


@kernel
def _mean(samples: ComplexArray) -> complex:
    real = imag = 0.0
    for n in range(len(samples)):
        real, imag = real + samples[n].real, imag + samples[n].imag
    return complex(real, imag) * (1 / len(samples))


@kernel
def _acquire(samples: ComplexArray, fraction: float, cycles: float, state: FloatArray) -> bool:
    """A first state from the preamble, if it is there."""
    if not abs(fraction) <= 1:
        return False
    dc = _mean(samples[LEAD:])
    symbols, _ = pulse.matched_filter(
        samples, LEAD + fraction, 1.0 * SAMPLES_PER_SYMBOL, PREAMBLE_SYMBOLS, cycles, dc
    )
    offset, match = carrier.search_frequency(symbols)
    energy = 0.0
    for symbol in symbols:
        energy += power(symbol) / PREAMBLE_SYMBOLS
    state[fit.START], state[fit.STRETCH] = LEAD + fraction, 0.0
    state[fit.CYCLES] = cycles + offset / SAMPLES_PER_SYMBOL
    state[fit.DC_I], state[fit.DC_Q] = dc.real, dc.imag
    state[fit.LEVEL], state[fit.NOISE] = np.sqrt(energy * match), max(1 / match - 1, 1e-3)
    state[fit.WIDTH], state[fit.FADE], state[fit.PEAKS] = 0.0, 1.0, 0.0
    state[fit.REFERENCE] = 0.0
    return match > _LEAST_MATCH


@kernel
def _read_header(head: ComplexArray, state: FloatArray, fields: IntArray) -> bool:
    """As from a steady channel, and failing that as from one that fades within the header."""
    known, acquired = layout.known_symbols(1)[:HEAD_SYMBOLS], state.copy()
    symbols, _ = fit.fit(head, state, known, np.zeros(0, np.complex64), False)
    if fit.is_sane(state) and header.decode(symbols[PREAMBLE_SYMBOLS:], fields):
        return True
    for i in range(len(state)):
        state[i] = acquired[i]
    if not fit.is_sane(state):
        return False
    dc = _mean(head[:_IDLE_SAMPLES])  # the burst's own mean would drown a faded stretch
    state[fit.DC_I], state[fit.DC_Q] = dc.real, dc.imag
    symbols, _ = pulse.matched_filter(
        head, state[fit.START], 1.0 * SAMPLES_PER_SYMBOL, HEAD_SYMBOLS, state[fit.CYCLES], dc
    )
    heard = 0.0
    for k in range(HEAD_SYMBOLS):
        symbols[k] /= state[fit.LEVEL]
        heard += power(symbols[k]) / HEAD_SYMBOLS
    wiped, weights = fit.wipe(symbols, known)
    gains, error, state[fit.WIDTH] = doppler.track(wiped, weights, doppler.FIRST_WIDTH)
    state[fit.NOISE] = noise = error / (HEAD_SYMBOLS - layout.HEADER_SYMBOLS)
    if not noise < _MOST_NOISE * heard:
        return False
    for decided in (False, True):
        if decided:
            gains = doppler.decide(symbols, wiped, weights, state[fit.WIDTH], noise)
        for k in range(HEAD_SYMBOLS):
            gains[k] = symbols[k] * np.conj(gains[k])  # a faded symbol counts for little
        if header.decode(gains[PREAMBLE_SYMBOLS:], fields):
            return True
    return False


@kernel
def _pilot_error(symbols: ComplexArray, known: ComplexArray, most: int) -> float:
    """The mean squared error of the last pilots, as many as `most`."""
    members = error = 0.0
    for k in range(len(known) - 1, HEAD_SYMBOLS - 1, -1):
        if known[k] != 0:
            members, error = members + 1, error + power(symbols[k] - known[k])
            if members == most:
                break
    return error / members


@kernel
def _whole_burst(
    samples: ComplexArray, state: FloatArray, known: ComplexArray
) -> tuple[ComplexArray, ComplexArray]:
    """Fits ever more of the burst, so that the clock offset is known before it matters."""
    taps = np.zeros(0, np.complex64)
    reach = min(_FIRST_REACH, len(known))
    symbols, corrections = fit.fit(samples, state, known[:reach], taps, True)
    if equaliser.is_needed(symbols, known):
        taps = equaliser.untrained()
        symbols, corrections = fit.fit(samples, state, known[:reach], taps, True)
    elif not state[fit.WIDTH] and peaks.is_smooth(symbols, known, state[fit.NOISE]):
        state[fit.PEAKS] = 1.0
        symbols, corrections = fit.fit(samples, state, known[:reach], taps, True)
    while reach < len(known):
        reach = min((2 if state[fit.WIDTH] else 4) * reach, len(known))
        symbols, corrections = fit.fit(samples, state, known[:reach], taps, True)
    return symbols, corrections


@kernel
def _idle_floor(samples: ComplexArray) -> float:
    """Noise power in the bandwidth of the symbol rate, without DC.

    Adding neighbours leaves out the edges of the band, where a radio's or a resampler's filter cuts in.
    """
    pairs = np.empty(len(samples) - 1, np.complex64)
    for n in range(len(pairs)):
        pairs[n] = samples[n + 1] + samples[n]
    mean, total = _mean(pairs), 0.0
    for pair in pairs:
        total += power(pair - mean)
    return total / (2 * (len(pairs) - 2)) / SAMPLES_PER_SYMBOL


@kernel
def demodulate(
    samples: ComplexArray, fraction: float, cycles: float, fields: IntArray, state: FloatArray
) -> tuple[int, int, Received]:
    """`samples` start LEAD before the candidate and run as far as is known. Fills `fields` and `state`.

    Returns the outcome, the number of samples that it rests on or waits for, and what was received.
    Nothing past that number is read, so the result does not depend on how much has arrived.
    """
    empty = np.zeros(0, np.complex64)
    nothing = empty, empty, np.zeros(0, np.float32), 0.0
    if len(samples) < HEAD_SAMPLES:
        return INCOMPLETE, HEAD_SAMPLES, nothing
    head = samples[:HEAD_SAMPLES]
    if not _acquire(head, fraction, cycles, state):
        return NO_BURST, 0, nothing
    if not _read_header(head, state, fields):
        return NO_BURST, 0, nothing
    version, length = fields[0], fields[3]
    if version != header.VERSION:
        return OTHER_VERSION, HEAD_SAMPLES, nothing
    if not 1 <= length <= baseband.MAX_PAYLOAD_SYMBOLS:
        return NO_BURST, 0, nothing

    needed = layout.LEAD_GUARD + layout.span_samples(length) - _SPARED_SAMPLES
    if len(samples) < needed:
        return INCOMPLETE, needed, nothing
    known = layout.known_symbols(length)
    header.encode(fields, known[PREAMBLE_SYMBOLS:])
    noise = state[fit.NOISE]
    symbols, corrections = _whole_burst(samples[:needed], state, known)
    if state[fit.WIDTH]:  # the head's figure holds its fading
        noise = min(noise, state[fit.NOISE])
    # The last pilots are out of place when samples were lost inside the burst.
    if not (fit.is_sane(state) and _pilot_error(symbols, known, _TAIL_PILOTS) < 0.35 + 3.5 * noise):
        return DAMAGED, needed, nothing
    state[fit.NOISE] *= state[fit.FADE]  # both as the payload met them
    state[fit.LEVEL] /= np.sqrt(state[fit.FADE])
    long_fading = state[fit.WIDTH] != 0 and length >= _LONG_PAYLOAD
    if long_fading:
        state[fit.NOISE] = _pilot_error(symbols, known, length)
    payload = np.empty(length, np.complex64)
    for index in range(length):
        payload[index] = symbols[layout.payload_position(index)]
    scale = state[fit.REFERENCE] / state[fit.LEVEL]
    gains, variances = reliability.of_payload(symbols, known, corrections, scale, length, long_fading)
    return DECODED, needed, (payload, gains, variances, _idle_floor(samples[:_IDLE_SAMPLES]))
