from types import SimpleNamespace

import numpy as np
import pytest

from semcom.link.channel.amplifier import Rapp
from semcom.link.channel.fading import noise
from semcom.link.codecs.codec import UNKNOWN, open_codec
from semcom.link.messages import Readings, Sent
from semcom.link.payload_snr import MAX_SNR_DB, MeanSnr, PayloadSnr, payload_snr_db
from semcom.modem import Burst, Framer, Synchroniser
from semcom.modem.waveform import named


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


@pytest.mark.parametrize(("follows", "expected_db"), [(False, pytest.approx(20)), (True, None)])
def test_a_truth_is_encoded_again_unless_the_encoder_follows_the_link(follows, expected_db):
    def encode(items, state=UNKNOWN):
        return items * (2 if follows and state.snr_db else 1), {}

    codec = SimpleNamespace(adapts=True, waveform=named(), encode=encode, items_in=lambda sent: sent["items"])
    meter, burst = PayloadSnr(codec), Burst(7, 0, 0, np.full(4, 1.1), 0, 0, 0.0, 30.0, 0.0, 0.0, 0.0)
    meter.add(Readings({}, burst), {"items": np.ones(4)})
    assert meter.mean_db() == expected_db


def test_a_gaussian_payload_behind_an_amplifier_is_worse_than_its_pilots():
    rng, total = np.random.default_rng(0), MeanSnr()
    for _ in range(30):
        sent = noise(rng, 512, 1)
        samples = Rapp(4 - 14)(Framer().frame(sent))
        synchroniser = Synchroniser()
        (burst,) = synchroniser.push(samples + noise(rng, len(samples), 2 * 10**-3.9)) + synchroniser.flush()
        total += MeanSnr.of(sent, burst)
    assert total.db == pytest.approx(17.8, abs=0.3)
    assert total.pilots_db / total.bursts > total.db + 4
