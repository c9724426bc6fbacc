"""Pins what goes over the air. `reference` is written from docs/reference/burst-format.md alone."""

import binascii
import hashlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from air import LEVEL, complex_noise, receive
from semcom.errors import InputError
from semcom.modem import Framer, Synchroniser
from semcom.modem.burst import header, layout
from semcom.modem.dsp import pulse

WIDTHS = (4, 16, 24, 16, 20)
PREAMBLE_TURNS = 0x309AFC56C0950C599A3056FC6A3FA6F3
FIELDS = st.tuples(*(st.integers(0, 2**width - 1) for width in WIDTHS))


def sequence():
    bits = [int(bit) for bit in "100101010000000"]
    for _ in range(2048):
        bits.append(bits[-14] ^ bits[-15])
    return np.array(bits[15:])


def as_qpsk(bits):
    return (1 - 2 * bits[0::2] + 1j * (1 - 2 * bits[1::2])) / np.sqrt(2)


def header_symbols(fields):
    data = "".join(f"{value:0{width}b}" for value, width in zip(fields, WIDTHS, strict=True))
    crc = binascii.crc_hqx(int(data, 2).to_bytes(10, "big"), 0xFFFF)
    bits = [int(bit) for bit in f"{data}{crc:016b}"]
    coded = [np.convolve(bits, [int(tap) for tap in f"{g:07b}"]) % 2 for g in (0o133, 0o171, 0o165)]
    return as_qpsk(np.transpose(coded).ravel() ^ sequence()[:306])


def reference(fields, payload):
    pilots = as_qpsk(sequence())
    turns = [-1j if bit == "1" else 1j for bit in f"{PREAMBLE_TURNS:0128b}"]
    symbols = [*np.cumprod([1, *turns]), *header_symbols(fields), *pilots[282:298]]
    for index, symbol in enumerate(payload):
        if index and index % 4 == 0:
            symbols.append(pilots[len(symbols) % 1024])
        symbols.append(symbol)
    symbols += [pilots[(len(symbols) + k) % 1024] for k in range(8)]

    # The pulse by its definition: the square root of a raised-cosine spectrum.
    f = np.abs(np.fft.fftfreq(1 << 14, 0.5))
    taps = np.fft.ifft(2 * np.cos(np.pi / 2 * np.clip((f - 0.325) / 0.35, 0, 1))).real[np.arange(-16, 17)]
    return np.r_[np.zeros(48), LEVEL * signal.upfirdn(taps, symbols, 2), np.zeros(16)]


@pytest.mark.parametrize("length", [1, 2, 4, 5, 8, 1500])
def test_the_framer_sends_what_the_docs_state(length):
    payload = complex_noise(np.random.default_rng(length), length)
    framer = Framer(run=0xBEEF)
    framer.count = 0x123456
    expected = reference((1, 0xBEEF, 0x123456, length, 0xABCDE), payload)
    np.testing.assert_allclose(framer.frame(payload, 0xABCDE), expected, atol=1e-6)


def test_the_golden_burst():
    """If this fails, recordings and radios in the field no longer decode. Raise header.VERSION instead."""
    framer = Framer(run=0xBEEF)
    framer.count = 0x123456
    samples = framer.frame([1, -1j, 0.5, 0.25j, -1], 0xABCDE)
    signs = np.signbit(np.convolve(samples, pulse.TAPS)[80:704:2].astype(complex).view(float) + 0.02)
    assert len(samples) == 719
    assert hashlib.sha256(np.packbits(signs).tobytes()).hexdigest()[:16] == "68f44a7d4c5bc6c6"


@given(FIELDS, st.sets(st.integers(0, 305), max_size=7))
def test_the_header_survives_any_seven_wrong_bits(fields, wrong):
    symbols, decoded = np.empty(153, np.complex64), np.zeros(5, np.int64)
    header.encode(np.array(fields), symbols)
    np.testing.assert_allclose(symbols, header_symbols(fields), atol=1e-6)
    symbols.view(np.float32)[list(wrong)] *= -1
    assert header.decode(symbols, decoded)
    assert tuple(decoded) == fields


def test_noise_passes_for_a_header_as_rarely_as_the_crc_allows():
    noise = complex_noise(np.random.default_rng(0), (20_000, 153)).astype(np.complex64)
    assert sum(header.decode(symbols, np.zeros(5, np.int64)) for symbols in noise) <= 3  # 0.3 expected


@given(
    st.sampled_from([1, 1, 1, 0, 2, 15]),
    FIELDS,
    st.sampled_from([0, 1, 2, 3, 50, 32768, 32769, 65535]) | st.integers(0, 65535),
)
def test_a_header_with_any_fields_harms_no_other_burst(version, fields, length):
    _, run, count, _, fingerprint = fields
    odd = reference((version, run, count, length, fingerprint), [1, 1j])
    synchroniser, framer = Synchroniser(), Framer(run=run ^ 1)
    bursts = synchroniser.push(np.r_[odd, framer.frame([1j]), framer.frame([1j])]) + synchroniser.flush()
    assert [burst.number for burst in bursts if burst.run != run] == [0, 1]
    assert synchroniser.other_version == (version != 1)
    claimed = [(burst.number, burst.fingerprint, len(burst.payload)) for burst in bursts if burst.run == run]
    if version == 1 and length == 2:
        assert claimed == [(count, fingerprint, 2)]
    elif version != 1 or not 1 <= length <= 4:
        assert claimed == []


def test_the_count_carries_on_through_its_wrap_and_a_restart_shows():
    framer, restarted = Framer(run=1), Framer(run=2)
    framer.count = 2**24 - 2
    bursts = receive(np.concatenate([each.frame([1]) for each in [framer] * 3 + [restarted, framer]]))
    assert [(burst.run, burst.number) for burst in bursts] == [
        *((1, 2**24 + n) for n in (-2, -1, 0)),
        (2, 0),
        (1, 2**24 + 1),
    ]
    assert len({Framer().run for _ in range(5)}) > 1


def test_each_burst_names_its_model():
    framer, fingerprints = Framer(), [0, 0xFFFFF, 0x12345]
    bursts = receive(np.concatenate([framer.frame([1, 1], each) for each in fingerprints]))
    assert [burst.fingerprint for burst in bursts] == fingerprints


@given(st.floats(-30, 0), st.floats(0, 1e4), st.integers(1, 200))
def test_no_burst_clips_and_the_receiver_follows_the_backoff(level_dbfs, scale, length):
    rng = np.random.default_rng(length)
    payload = complex_noise(rng, length) * scale
    samples = Framer(level_dbfs, run=1).frame(payload)
    assert np.abs(samples).max() <= 0.9501
    assert not samples[: layout.LEAD_GUARD].any() and not samples[-layout.TRAIL_GUARD :].any()
    if scale <= 3:
        (burst,) = receive(samples)
        np.testing.assert_allclose(burst.payload, payload, atol=0.01 * (1 + scale))


@pytest.mark.parametrize("payload", [[1, 1j], np.ones(500), np.tile([3, -3], 500), np.zeros(500)])
def test_over_99_percent_of_the_power_lies_within_the_stated_bandwidth(payload):
    spectrum = np.abs(np.fft.fft(Framer(run=1).frame(payload), 1 << 14)) ** 2
    width = 2 * np.abs(np.fft.fftfreq(len(spectrum), 0.5))  # in symbol rates
    assert spectrum[width <= 1.35].sum() > 0.9998 * spectrum.sum()


@pytest.mark.parametrize(
    ("payload", "fingerprint", "gain_db", "cause"),
    [
        ([], 0, 0, "1 to 32768 symbols"),
        (np.ones(32769), 0, 0, "1 to 32768 symbols"),
        ([1, np.nan], 0, 0, "NaN or infinity"),
        ([np.inf], 0, 0, "NaN or infinity"),
        ([1], 1 << 20, 0, "20 bits"),
        ([1], 0, np.nan, "gain"),
        ([1], 0, 1e9, "gain"),
    ],
)
def test_what_cannot_be_framed_is_refused_and_not_counted(payload, fingerprint, gain_db, cause):
    framer = Framer()
    with pytest.raises(InputError, match=cause):
        framer.frame(payload, fingerprint, gain_db)
    assert framer.count == 0
