"""The receiver along a stream: cuts, gaps, other signals and other senders."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import air
import ofdm_air
from semcom.modem.ofdm import signal_field
from semcom.modem.ofdm.waveform import Dot11Waveform, OfdmWaveform

LOWEST = OfdmWaveform(None, -10)


def three_bursts(rng, symbols=2000):
    sender, payloads = ofdm_air.framer(OfdmWaveform()), air.qpsk(rng, (3, symbols))
    return payloads, [ofdm_air.impair(sender.frame(payload), rng, 25, dc=0) for payload in payloads]


@pytest.fixture(scope="module")
def mixed():
    """Every setting, weak and strong, among noise, NaN and a burst that is cut off."""
    rng, pieces = np.random.default_rng(3), []
    for count, (setting_db, snr_db) in enumerate([(0, 20), (-10, -9), (-4, 30), (0, 20), (-7, -6), (0, 2)]):
        sender = ofdm_air.framer(OfdmWaveform(None, setting_db, count == 2))
        sender.count = count
        samples = sender.frame(air.qpsk(rng, 300))
        pieces.append(ofdm_air.impair(samples[:-400] if count == 3 else samples, rng, snr_db))
    pieces[2][2000:2003] = np.nan
    samples = np.concatenate(pieces)
    return samples, ofdm_air.receive(LOWEST, samples)


def test_a_receiver_takes_every_higher_setting(mixed):
    assert [burst.number for burst in mixed[1]] == [0, 1, 2, 4, 5]


@pytest.mark.slow
@settings(max_examples=20, derandomize=True, deadline=None)
@given(cuts=st.lists(st.integers(0, 22_000), max_size=30), run=st.integers(0, 22_000))
def test_bursts_do_not_depend_on_how_the_samples_are_cut(mixed, cuts, run):
    samples, whole = mixed
    bursts = ofdm_air.receive(LOWEST, samples, [*cuts, *range(run, run + 300)])
    for burst, expected in zip(bursts, whole, strict=True):
        assert burst[:3] + burst[4:] == expected[:3] + expected[4:]
        for name in ("payload", "gain", "noise_variance"):
            np.testing.assert_array_equal(getattr(burst, name), getattr(expected, name))


@pytest.mark.parametrize("setting_db", [0, -4, -7, -10])
def test_a_frame_comes_out_before_its_silence_ends(setting_db):
    sender, synchroniser = ofdm_air.framer(OfdmWaveform(None, setting_db)), LOWEST.synchroniser(1e6)
    for count in range(4):
        samples = sender.frame([1j])
        assert [burst.number for burst in synchroniser.push(samples[:-64])] == [count]
        assert synchroniser.push(samples[-64:]) == []


@pytest.mark.parametrize(("value", "rows"), [(np.nan, 2), (np.inf, 2), (0, 2), (1e30, 2), (np.nan, 28)])
def test_bad_samples_cost_only_their_own_rows(value, rows):
    payloads, frames = three_bursts(np.random.default_rng(4))
    frames[1][1500 : 1540 + 80 * rows] = value
    bursts = ofdm_air.receive(OfdmWaveform(), np.concatenate(frames))
    for burst, payload in zip(bursts, payloads, strict=True):
        sound = burst.noise_variance < 0.01
        assert np.isfinite(burst.payload).all()
        assert np.count_nonzero(~sound) <= ((rows + 2) * 48 if burst.number == 1 else 0)
        assert air.error_db(burst.payload[sound], payload[sound]) < -24


@pytest.mark.slow
@pytest.mark.filterwarnings("error::RuntimeWarning")
@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    waveform=st.sampled_from([OfdmWaveform(), OfdmWaveform(None, -4, True), Dot11Waveform()]),
    start=st.integers(0, 1200),
    length=st.integers(1, 3000),
    value=st.sampled_from([np.nan, 0, 1e-30, 1, 1e11j]),
)
def test_any_damage_leaves_finite_numbers_and_the_next_burst_whole(waveform, start, length, value):
    field = signal_field.SignalField(6, 20)
    payload, sender = np.tile(signal_field.write(field), 1 + field.data_symbols), ofdm_air.framer(waveform)
    damaged, whole = sender.frame(payload), sender.frame(payload)
    damaged[start : start + length] = value
    bursts = ofdm_air.receive(waveform, np.r_[damaged, whole])
    for burst in bursts:
        assert np.isfinite(np.r_[burst.payload, burst.gain, burst.noise_variance, burst[4:]]).all()
    assert bursts[-1].position == len(damaged) + 64
    np.testing.assert_allclose(bursts[-1].payload, payload, atol=1e-3)


def test_a_clipped_pulse_shows_in_the_variances():
    payloads, frames = three_bursts(np.random.default_rng(5))
    frames[1][2000:2200] = air.qpsk(np.random.default_rng(6), 200) * np.sqrt(2)
    burst = ofdm_air.receive(OfdmWaveform(), np.concatenate(frames))[1]
    sound = burst.noise_variance < 0.01
    assert np.count_nonzero(~sound) <= 4 * 48
    assert air.error_db(burst.payload[sound], payloads[1][sound]) < -24


@pytest.mark.parametrize("lost", [37, 80, 1000, 2500])
def test_lost_samples_damage_their_burst_and_no_other(lost):
    _, frames = three_bursts(np.random.default_rng(7))
    frames[1] = np.delete(frames[1], slice(1800, 1800 + lost))
    synchroniser = OfdmWaveform().synchroniser(1e6)
    bursts = synchroniser.push(np.concatenate(frames)) + synchroniser.flush()
    assert ([burst.number for burst in bursts], synchroniser.damaged) == ([0, 2], 1)


def test_what_the_end_of_a_stream_cuts_off_counts_once():
    field = signal_field.SignalField(6, 100)
    frame = np.tile(signal_field.write(field), 1 + field.data_symbols)
    for waveform in (LOWEST, Dot11Waveform()):
        samples, synchroniser = ofdm_air.framer(waveform).frame(frame), waveform.synchroniser(1e6)
        assert (synchroniser.push(samples[:-1000]) + synchroniser.flush(), synchroniser.damaged) == ([], 1)
        (burst,) = synchroniser.push(samples[:-80]) + synchroniser.flush()
        assert burst.position == len(samples) - 1000 + 64


def test_senders_that_share_an_id_are_left_out():
    first, second = ofdm_air.framer(OfdmWaveform()), ofdm_air.framer(OfdmWaveform())
    second.count = 1000
    synchroniser = OfdmWaveform().synchroniser(1e6)
    bursts = synchroniser.push(np.concatenate([each.frame([1]) for each in (first, second) * 8]))
    assert len(bursts) + synchroniser.shared_ids[1] == 16
    assert len(bursts) <= 6
    assert "one id" in synchroniser.warning()


def test_noise_tones_and_pulses_make_no_burst():
    rng, time = np.random.default_rng(8), np.arange(100_000)
    others = (
        np.exp(0.4j * time),
        np.exp(1j * np.cumsum(0.4 * np.sign(np.sin(time / 9)))),
        9.0 * (time % 16 == 0),
    )
    samples = np.concatenate([air.complex_noise(rng, len(time)) * 0.1 + each for each in (0, 5, *others)])
    assert ofdm_air.receive(LOWEST, samples) == ofdm_air.receive(Dot11Waveform(), samples) == []


@pytest.mark.slow
def test_recorded_signals_of_other_kinds_make_no_burst(shared_data):
    paths = sorted(shared_data.glob("iq/*"))
    assert [ofdm_air.receive(LOWEST, ofdm_air.read_iq(path)) for path in paths] == [[]] * 4
