"""The known values are those of the worked example in IEEE 802.11a, Annex G."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import ndtr

from semcom.errors import InputError
from semcom.modem.ofdm import coding, signal_field
from semcom.modem.ofdm.signal_field import SignalField
from semcom.modem.waveform import named

EXAMPLE_HEADER = bytes.fromhex("0402002e006008cd37a60020d6013cf1006008ad3baf0000")
RATES = st.sampled_from(list(coding.RATES.values()))


def bits_of(text):
    return np.unpackbits(np.frombuffer(bytes.fromhex(text), np.uint8))


def noisy(symbols, variance, seed=0):
    noise = np.random.default_rng(seed).standard_normal(2 * len(symbols)).view(complex)
    return symbols + noise * np.sqrt(variance / 2)


def test_the_signal_field_is_the_standards_example():
    symbols = signal_field.write(SignalField(36, 100))
    assert symbols.tolist() == (2.0 * bits_of("94d014832494") - 1).tolist()
    assert signal_field.read(symbols, 0.1).data_symbols == 6


def test_the_first_data_symbol_is_the_standards_example():
    levels = np.array([-3, -1, 3, 1])[
        bits_of("77f0efc47300bf11109a1d126e38f5691b6b9843000db36d").reshape(-1, 2) @ [2, 1]
    ]
    symbols = coding.encode_data(EXAMPLE_HEADER.ljust(100), coding.RATES[36], 0b1011101)
    assert symbols[:48] * np.sqrt(10) == pytest.approx(levels[::2] + 1j * levels[1::2], abs=1e-5)


def test_the_scrambler_is_the_standards_and_cannot_be_left_at_zero():
    assert coding.scrambler(127)[:32].tolist() == bits_of("0ef2c902").tolist()
    with pytest.raises(InputError, match="seed"):
        coding.encode_data(b"frame", coding.RATES[6], 0)


@settings(max_examples=30)
@given(st.binary(min_size=1, max_size=200), RATES, st.integers(1, 127))
def test_any_frame_comes_back_at_any_rate(frame, rate, seed):
    field, symbols = SignalField(rate.mbps, len(frame)), coding.encode_data(frame, rate, seed)
    assert signal_field.read(signal_field.write(field), 0.0) == field
    assert len(symbols) == 48 * field.data_symbols
    assert coding.decode_data(symbols, 0.0, rate, len(frame)) == frame


@pytest.mark.parametrize(
    ("mbps", "snr_db"), [(6, 3), (9, 5), (12, 6), (18, 8), (24, 11), (36, 15), (48, 19), (54, 21)]
)
def test_the_longest_frame_is_corrected_where_many_raw_bits_are_wrong(mbps, snr_db):
    frame, rate = np.random.default_rng(0).bytes(4095), coding.RATES[mbps]
    sent, variance = coding.encode_data(frame, rate, 1), 10 ** (-snr_db / 10)
    received = noisy(sent, variance)
    clean, raw = (coding.demodulate(each, variance, rate.depth) < 0 for each in (sent, received))
    assert np.mean(np.abs(sent) ** 2) == pytest.approx(1, abs=0.03)
    assert np.count_nonzero(clean != raw) > 100
    assert coding.decode_data(received, variance, rate, 4095) == frame


def test_the_ratios_of_qpsk_meet_the_closed_form():
    ratios = coding.demodulate(noisy(coding.modulate(np.zeros(100_000, np.uint8), 2), 0.5), 0.5, 2)
    assert (ratios.mean(), np.mean(ratios < 0)) == pytest.approx((4, ndtr(-np.sqrt(2))), rel=0.03)


def test_subcarriers_that_are_known_to_be_bad_are_left_out():
    frame, rate = bytes(range(200)), coding.RATES[24]
    sent = coding.encode_data(frame, rate, 5)
    variance = np.resize(np.where(np.arange(48) < 10, 100.0, 0.005), len(sent))
    received = noisy(sent, variance)
    received[[20, 80]] = np.nan, np.inf
    assert coding.decode_data(received, variance, rate, 200) == frame
    assert coding.decode_data(received, 1.0, rate, 200) != frame


def test_one_in_eight_of_noise_passes_for_a_signal_field():
    passed = sum(signal_field.read(noisy(np.zeros(48), 1, seed), 1.0) is not None for seed in range(800))
    assert 70 < passed < 130


def test_a_signal_field_is_not_believed_where_no_frame_could_be_decoded():
    symbols = signal_field.write(SignalField(6, 4095))
    assert signal_field.read(symbols, np.full(48, 2.0)) and not signal_field.read(symbols, np.full(48, 4.0))


def test_frames_sent_back_to_back_leave_the_standards_shortest_space():
    framer = named("dot11").framer(-14, 0, 0.0, 20e6)
    samples = np.concatenate([framer.frame(np.ones(96)) for _ in range(2)])
    assert np.diff(np.flatnonzero(samples)).max() - 1 == 320
