import numpy as np
import pytest

from semcom.link.channel.fading import noise
from semcom.link.codecs.codec import open_codec
from semcom.link.messages import Readings, Sent
from semcom.link.payload_snr import MAX_SNR_DB, PayloadSnr, payload_snr_db
from semcom.modem import Burst


def test_a_wrong_gain_is_an_error_too():
    sent = np.array([2, 2j])
    assert payload_snr_db(sent, 0.9 * sent) == pytest.approx(20)
    assert payload_snr_db(sent, 0.9 * sent, power=0.4) == pytest.approx(10)
    assert payload_snr_db(sent, sent) == MAX_SNR_DB
    assert np.isnan(payload_snr_db([], []))


def test_a_runs_figure_is_true_for_short_bursts_whose_snr_varies():
    rng, meter = np.random.default_rng(0), PayloadSnr(open_codec("robust"))
    snrs_db = rng.uniform(0, 40, 4000)
    for snr_db in snrs_db:
        sent = Sent()
        sent.payload = np.array([1, 1j])
        received = sent.payload + noise(rng, 2, 10 ** ((3 - snr_db) / 10))
        meter.add(Readings({}, Burst(7, 0, 0, received, 0, 0, 0.0, snr_db, 0.0, 0.0, 0.0)), sent)
    assert meter.mean_db() == meter.mean_db(7) == pytest.approx(snrs_db.mean() - 3, abs=0.15)
    assert meter.mean_db(8) is None
