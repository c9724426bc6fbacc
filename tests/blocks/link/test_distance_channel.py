import numpy as np
import pmt
import pytest
from gnuradio import blocks, semcom
from scipy import stats

from graphs import Graph, through
from semcom.link.budget import LinkBudget
from semcom.link.channel.hardware import Hardware

STEADY = LinkBudget(80.0, 3.0, 0.0)  # 20 dB at 100 m, and 50 dB at 10 m


def heard(channel, gaps, **transmitter):
    receiver, bursts = semcom.receiver(), []
    receiver.listen("readings", lambda readings: bursts.append(readings.burst))
    Graph(semcom.gap_source(gaps), semcom.transmitter(**transmitter), channel, receiver).finish()
    return {key: np.array([getattr(burst, key) for burst in bursts]) for key in bursts[0]._fields}


def test_a_receiver_measures_the_papers_snr_and_shadowing():
    found = heard(semcom.distance_channel(), [64.0] * 1000)
    expected_db = 20 + 95 + 10 * np.log10(0.05) - 28 * np.log10(4 * np.pi * 64) + 10 * np.log10(4)
    link_db = found["power_dbfs"] + 90
    assert stats.kstest(link_db, stats.norm(expected_db, 3).cdf).pvalue > 0.01
    assert np.mean(found["snr_db"] - link_db) == pytest.approx(0, abs=0.15)
    assert np.mean(found["noise_dbfs"]) == pytest.approx(-90, abs=0.15)


def test_the_distance_comes_from_the_stream_the_parameter_or_a_message():
    def link_db(channel):
        return heard(channel, [100.0, 10.0])["power_dbfs"] + 90

    assert link_db(semcom.distance_channel(STEADY)) == pytest.approx([20, 50], abs=0.2)
    assert link_db(semcom.distance_channel(STEADY, 100, follow_tags=False)) == pytest.approx(
        [20, 20], abs=0.2
    )
    channel = semcom.distance_channel(STEADY, 100, follow_tags=False)
    channel._post(pmt.intern("distance"), pmt.from_double(10))
    assert link_db(channel) == pytest.approx([50, 50], abs=0.2)


def test_a_ceiling_caps_the_residual_snr_and_leaves_the_idle_floor():
    found = heard(semcom.distance_channel(STEADY, snr_ceiling_db=25), [10.0] * 100)
    assert found["snr_db"].mean() == pytest.approx(25, abs=0.3)
    assert np.mean(found["power_dbfs"] - found["noise_dbfs"]) == pytest.approx(50, abs=0.4)


def test_offsets_show_in_the_receiver():
    channel = semcom.distance_channel(STEADY, doppler_hz=600, cfo_hz=-20e3, clock_ppm=50, dc_offset=0.01)
    found = heard(channel, [20.0] * 4, interval_s=0.1, continuous=True)
    assert found["cfo_hz"] == pytest.approx([-19_400] * 4, abs=5)
    assert np.diff(found["sample"]) == pytest.approx([99_995] * 3, abs=1)
    assert found["snr_db"].min() > 39


def test_fading_is_rician():
    amplitude = 10 ** (
        (heard(semcom.distance_channel(STEADY, rician_k_db=6), [10.0] * 600)["power_dbfs"] + 40) / 20
    )
    k = 10**0.6
    assert stats.kstest(amplitude, stats.rice(np.sqrt(2 * k), scale=(2 + 2 * k) ** -0.5).cdf).pvalue > 0.01


def test_no_tag_reaches_a_receiver_and_the_seed_alone_sets_the_output():
    def run(seed, max_items):
        sink = blocks.vector_sink_c()
        channel = semcom.distance_channel(
            seed=seed, snr_ceiling_db=30, doppler_hz=300, rician_k_db=3, clock_ppm=-40, cfo_hz=1e3
        )
        Graph(semcom.gap_source([5.0, 50.0, 200.0]), semcom.transmitter(run=0), channel, sink).finish(
            max_items
        )
        assert not sink.tags()
        return np.array(sink.data())

    np.testing.assert_allclose(run(1, 97), run(1, 100_000), rtol=1e-5, atol=1e-9)
    assert not np.allclose(run(1, 100_000), run(2, 100_000))


def test_a_stream_without_bursts_gets_the_parameters_snr():
    out, tags = through(np.ones(20_000), semcom.distance_channel(STEADY, 100, symbol_level=True))
    assert np.var(out) == pytest.approx(0.01, rel=0.03)
    assert {tag.key: tag.value for tag in tags}["snr_db"] == pytest.approx(20)


def test_hardware_comes_from_its_parameters_or_a_file(tmp_path):
    def run(**settings):
        samples = np.float32(10 ** (-14 / 20)) * np.array([0.01, 0.01j, 100])
        channel = semcom.distance_channel(LinkBudget(76, 0, 0), noise=False, **settings)
        return through(samples, channel)[0] / samples

    small_i, small_q, large = run(backoff_db=6, iq_gain_db=1)
    assert abs(small_q / small_i) == pytest.approx(10 ** (1 / 20), rel=1e-4)
    assert abs(large) == pytest.approx(10 ** (6 / 20) / 100, rel=1e-4)
    Hardware.of(backoff_db=6, iq_gain_db=1).save(tmp_path / "bench.json")
    assert run(hardware=tmp_path / "bench.json") == pytest.approx([small_i, small_q, large])
