"""The search for gains and the cause of a failure, on a bench that is a few equations."""

import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from semcom.selftest import causes
from semcom.selftest.gains import Probe, find_gains, levels_dbfs, usual_ceiling_db

TX_SPAN, RX_SPAN, PAPR_DB = (-12.0, 59.0), (0.0, 76.0), 11


def summed_db(*levels_db):
    return 10 * math.log10(sum(10 ** (level / 10) for level in levels_db))


def search(path_db, converter_dbfs=-80, compresses_db=math.inf, understood=True, loses=()):
    """The best probe, and all that were sent. A signal at gains of 0 dB arrives at `path_db` dBFS."""
    sent = []

    def send(tx_db, rx_db):
        floor, signal = summed_db(converter_dbfs, -105 + rx_db), path_db + tx_db + rx_db
        snr_db = -summed_db(floor - signal, 2 * (tx_db - compresses_db) - 30)
        level = summed_db(signal, floor)
        found = understood and snr_db > 0 and len(sent) not in loses
        sent.append(Probe(tx_db, rx_db, floor, level, min(level + PAPR_DB, 0), snr_db if found else None))
        return sent[-1]

    return find_gains(send, TX_SPAN, RX_SPAN), sent


@given(path_db=st.floats(-200, 10), converter_dbfs=st.floats(-90, -42), understood=st.booleans())
def test_the_gains_rise_from_the_lowest_and_never_clip(path_db, converter_dbfs, understood):
    best, sent = search(path_db, converter_dbfs, understood=understood)
    gains = np.array([(probe.tx_gain_db, probe.rx_gain_db) for probe in sent])
    assert gains[0].tolist() == [-12, 0] and (gains <= (59, 76)).all()
    assert (np.diff(gains, axis=0).sum(axis=1) <= 6).all()
    assert all(probe.peak_dbfs <= -6 + 1e-9 for probe in sent[1:])
    assert best.too_strong == sent[0].too_strong and len(sent) < 30


@pytest.mark.parametrize(("converter_dbfs", "least_db"), [(-80, 40), (-45, 20)])
@pytest.mark.parametrize("path_db", [-60, -90, -110])
def test_a_good_bench_gets_a_good_snr_with_any_converter(path_db, converter_dbfs, least_db):
    assert search(path_db, converter_dbfs)[0].snr_db >= least_db - 0.1


def test_it_steps_back_from_compression_but_not_from_one_lost_probe():
    assert search(-110, compresses_db=30)[0].tx_gain_db == 30
    best, sent = search(-90)
    assert search(-90, loses=[len(sent) - 2])[0] == best


@pytest.mark.parametrize(
    ("bench", "words"),
    [
        ({"path_db": 5}, "near full scale"),
        ({"path_db": -250}, "Nothing arrived"),
        ({"path_db": -90, "understood": False}, "oscillators"),
        ({"path_db": -152}, "too weak: take some attenuation out, or raise --max-tx-gain above 59"),
        ({"path_db": -60, "compresses_db": -22}, "compression"),
        ({"path_db": -90}, "may be ours"),
    ],
)
def test_a_failure_is_given_its_cause(bench, words):
    failed = {"passed": False, "received": 0, "overflows": 0, "clipped": False}
    assert words in causes.likely_cause(search(**bench)[0], [failed], {}, TX_SPAN[1], 1e6)


def test_lost_samples_and_a_large_offset_are_named():
    failed = {"passed": False, "received": 9, "overflows": 2, "clipped": False}
    assert "host" in causes.likely_cause(search(-90)[0], [failed], {}, TX_SPAN[1], 1e6)
    off_tune = replace(search(-90)[0], cfo_hz=-120e3)
    assert "120 kHz" in causes.likely_cause(off_tune, [failed | {"overflows": 0}], {}, TX_SPAN[1], 1e6)


def test_levels_leave_dc_out_of_the_floor_and_in_the_peak():
    samples = 1e-3 * np.random.default_rng(0).standard_normal(40_000).view(complex) / np.sqrt(2) + 0.1
    samples[5000:9000] += 0.1 * 1j ** np.arange(4000)
    assert levels_dbfs(samples) == pytest.approx((-60, -20, -14), abs=0.5)
    assert levels_dbfs(np.zeros(0, np.complex64)) == (-150, -150, -150)
    assert usual_ceiling_db((0, 89.75)) == 59
