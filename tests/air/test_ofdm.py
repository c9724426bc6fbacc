"""`Air` on the OFDM waveform, whose setting follows each call's SNR."""

import numpy as np
import pytest

from semcom.air import Air, AirWarning
from semcom.errors import InputError
from semcom.link.measurements import receive
from semcom.recording import open_recording

pytestmark = pytest.mark.filterwarnings("error::semcom.air.AirWarning")
X = np.random.default_rng(0).standard_normal(8000)


def test_each_call_gets_the_setting_that_its_snr_needs_and_replays(tmp_path):
    path, snrs_db = tmp_path / "run.sigmf-meta", (20, -10, 3, 20)
    with Air(waveform="ofdm", record=path) as air:
        calls = [air.exchange(X, snr_db) for snr_db in snrs_db]
    settings_db = [each.min_snr_db for each in calls]
    assert settings_db[1] == -10 < settings_db[2] <= settings_db[0] == settings_db[3]
    assert [each.snr_db for each in calls] == pytest.approx(snrs_db, abs=0.5)
    with Air(replay=path) as air:
        for snr_db, before in zip(snrs_db, calls, strict=True):
            assert np.array_equal(air.send(X, snr_db), before.payload)
            assert air.last.min_snr_db == before.min_snr_db
    assert len(list(receive(open_recording(path)))) == len(calls)


@pytest.mark.slow
def test_noise_is_not_taken_for_a_fade_and_divided_by():
    x = np.random.default_rng(1).normal(size=2 * 65536).view(complex)
    with Air(waveform="ofdm", burst_symbols=512, snr_db=-10, seed=5) as air:
        heard = air.exchange(x)
    assert heard.snr_db == pytest.approx(-10, abs=0.3) and np.abs(heard.payload).max() < 25


def test_a_setting_that_is_given_stays():
    with Air(waveform="ofdm", min_snr_db=5) as air, pytest.warns(AirWarning, match="min_snr_db"):
        lost = air.exchange(X, -10)
    assert lost.erased.all() and lost.min_snr_db == air.waveform.min_snr_db > -10


def test_added_noise_needs_no_low_setting():
    with Air(waveform="ofdm", snr_by="noise") as air:
        heard = air.exchange(X, -20)
    assert heard.reached and heard.min_snr_db == air.waveform.min_snr_db


def test_fading_lowers_the_setting():
    with Air(waveform="ofdm") as steady, Air(waveform="ofdm", rician_k_db=10) as fading:
        assert fading.exchange(X, 10).min_snr_db < steady.exchange(X, 10).min_snr_db


def test_dft_spreading_lowers_the_peaks_and_replays(tmp_path):
    path, qpsk = tmp_path / "run.sigmf-meta", np.sign(np.tile(X, 5))
    with Air(waveform="ofdm") as plain, Air(waveform="ofdm", dft_spread=True, record=path) as spread:
        usual, lower = plain.exchange(qpsk, 20), spread.exchange(qpsk, 20)
    assert lower.reached and lower.papr_db < usual.papr_db - 1
    with Air(replay=path) as air:
        assert np.array_equal(air.send(qpsk), lower.payload) and air.last.papr_db == lower.papr_db


def test_a_measured_channel_shows_in_the_gains_and_variances():
    rows = np.array([[1, 0, 0, 0], [0.8, 0, 0, 0.6j]])
    with Air(waveform="ofdm", rate=20e6, impulse_responses=rows, response_rate_hz=20e6) as air:
        flat = air.exchange(X, 25)
        with pytest.warns(AirWarning, match="not reached"):
            notched = air.exchange(X, 25)
    assert np.ptp(np.abs(flat.gain)) < 0.1 and np.ptp(np.abs(notched.gain)) == pytest.approx(1.2, abs=0.1)
    errors = np.abs(notched.received - notched.sent) ** 2
    assert np.mean(errors / notched.noise_variance) == pytest.approx(1, abs=0.25)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"waveform": "burst", "min_snr_db": 0}, "no setting min_snr_db"),
        ({"waveform": "burst", "dft_spread": True}, "no setting dft_spread"),
        ({"waveform": "ofdm", "min_snr_db": "low"}, "a number of dB"),
        ({"waveform": "ofdm", "min_snr_db": np.nan}, "a number of dB"),
        ({"waveform": "dot11"}, "use ofdm or burst"),
    ],
)
def test_what_cannot_be_set_is_refused(arguments, words):
    with pytest.raises(InputError, match=words):
        Air(**arguments)


@pytest.mark.parametrize(("burst_symbols", "own_fades"), [(None, False), (250, True)])
def test_items_share_a_fade_unless_each_has_its_own_burst(burst_symbols, own_fades):
    with (
        Air(snr_db=40, rician_k_db=-40, burst_symbols=burst_symbols) as air,
        pytest.warns(AirWarning, match="not reached"),
    ):
        gains = np.abs(air.exchange(X.reshape(16, 500)).gain).reshape(16, 250)
    assert gains.std(axis=1).max() < 0.05
    assert (np.ptp(gains.mean(axis=1)) > 0.2) == own_fades


def test_rayleigh_as_a_profile_is_told_the_right_setting():
    with pytest.raises(InputError, match="Rician K of -40 dB"):
        Air(profile="rayleigh").open()
