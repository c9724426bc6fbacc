import numpy as np
import pytest

from semcom.link.channel.fading import noise
from semcom.link.payload_snr import MAX_SNR_DB, payload_snr_db, short_bias_db


def test_a_wrong_gain_is_an_error_too():
    sent = np.array([2, 2j])
    assert payload_snr_db(sent, 0.9 * sent) == pytest.approx(20)
    assert payload_snr_db(sent, 0.9 * sent, power=0.4) == pytest.approx(10)
    assert payload_snr_db(sent, sent) == MAX_SNR_DB
    assert np.isnan(payload_snr_db([], []))


def test_short_payloads_average_to_the_true_snr():
    errors = noise(np.random.default_rng(0), 8000, 0.1).reshape(-1, 2)
    mean_db = np.mean([payload_snr_db(np.ones(2), 1 + each) for each in errors])
    assert mean_db - short_bias_db(2) == pytest.approx(10, abs=0.15)
