import time

import numpy as np
import pmt
import pytest
from gnuradio import blocks, semcom
from hypothesis import given, settings
from hypothesis import strategies as st

from graphs import Graph, tag, through
from semcom.errors import InputError
from semcom.link.model import LinkModel

GAPS = [1.0, 17.2, 99.6, 256.0, 42.0, 180.0, 3.0]
ROUNDED = [1, 17, 100, 256, 42, 180, 3]


def distances_through(*chain, max_items=10_000_000):
    sink = blocks.vector_sink_f()
    Graph(*chain, sink).finish(max_items)
    return list(sink.data())


@settings(max_examples=8)
@given(st.sampled_from([1, 2, 3, 64]), st.sampled_from([7, 333, 4096]), st.booleans(), st.booleans())
def test_whole_blocks_and_single_stages_agree_however_the_stream_is_cut(per_burst, items, whole_tx, whole_rx):
    front = [semcom.transmitter(per_burst=per_burst)]
    if not whole_tx:
        front = [semcom.encoder(per_burst=per_burst), semcom.framer()]
    back = [semcom.receiver()] if whole_rx else [semcom.synchroniser(), semcom.decoder()]
    assert distances_through(semcom.gap_source(GAPS), *front, *back, max_items=items) == ROUNDED


def test_the_longest_burst_fits_any_buffer():
    gaps = np.arange(4096 + 5) % 256 + 1.0
    stages = [semcom.encoder("baseline-s3", 4096), semcom.framer(), blocks.copy(8), semcom.synchroniser()]
    assert distances_through(semcom.gap_source(gaps), *stages, semcom.decoder("baseline-s3")) == list(gaps)


@pytest.mark.parametrize("method", ["neural", "map"])
def test_the_decoder_takes_plain_symbols(method):
    points = LinkModel.load("spl-s1").constellation
    decoder = semcom.decoder("spl-s1", method, snr_db=40)
    graph = Graph(blocks.vector_source_c(points.ravel().tolist()), decoder)
    readings = graph.collect(decoder, "readings")
    graph.finish(101)
    assert [(each["burst"], *each["distance_m"]) for each in readings()] == [(n, n + 1) for n in range(256)]


def test_the_modem_carries_any_payload_and_stock_blocks_read_its_packets():
    payload = np.random.default_rng(0).standard_normal(60).view(complex) * 0.7
    out, tags = through(
        payload, semcom.framer(10, run=5), blocks.multiply_const_cc(0.01j), semcom.synchroniser()
    )
    assert np.abs(out - payload).max() < 0.02
    assert [(t.offset, t.value) for t in tags if t.key == "packet_len"] == [(0, 10), (10, 10), (20, 10)]
    assert [t.value for t in tags if t.key == "burst"] == [0, 1, 2]
    assert [t.value for t in tags if t.key == "power_dbfs"] == pytest.approx([-54] * 3, abs=0.05)


def test_a_readings_message_has_the_documented_keys():
    transmitter, receiver = semcom.transmitter(per_burst=4, run=9), semcom.receiver()
    graph = Graph(semcom.gap_source(GAPS), transmitter, semcom.distance_channel(cfo_hz=5e3), receiver)
    sent, readings = graph.collect(transmitter, "sent"), graph.collect(receiver, "readings")
    graph.finish()
    first, last = readings()
    assert set(first) == {"run", "burst", "fingerprint", "sample", "time_s", "distance_m", "estimate_m"} | {
        *("confidence", "snr_db", "power_dbfs", "noise_dbfs", "cfo_hz", "sender")
    }
    assert (last["run"], last["burst"], len(last["confidence"])) == (9, 1, 3)
    assert last["sample"] == sent()[1]["sample"] == pytest.approx(last["time_s"] * 1e6)
    assert last["cfo_hz"] == pytest.approx(5e3, abs=50) == receiver.status("cfo_hz")
    assert list(sent()[0]["distance_m"]) == ROUNDED[:4]


def test_live_messages_in_every_documented_form_are_sent_and_others_are_counted(capfd):
    transmitter, sink = semcom.transmitter(per_burst=8, input_type="message"), blocks.vector_sink_f()
    graph = Graph(transmitter, semcom.receiver(), sink)
    vector = pmt.init_f32vector(2, [30.0, 31.0])
    good = [pmt.from_double(10.2), pmt.from_long(20), vector, pmt.cons(pmt.make_dict(), vector)]
    good += [pmt.cons(pmt.intern("gap"), pmt.from_double(900)), pmt.to_pmt({"distance_m": 50.0})]
    bad = [pmt.intern("far"), pmt.PMT_NIL, pmt.PMT_T, pmt.from_double(np.nan), pmt.to_pmt({"other": 1})]
    for message in bad + good:
        transmitter._post(pmt.intern("distances"), message)
    transmitter._post(pmt.intern("system"), pmt.cons(pmt.intern("done"), pmt.from_long(1)))
    graph.finish()
    assert list(sink.data()) == [10, 20, 30, 31, 30, 31, 256, 50]
    assert (transmitter.skipped, transmitter.clamped) == (5, 1)
    assert "clamped 1 gaps" in capfd.readouterr().err


def test_a_full_live_queue_drops_its_oldest_and_counts_them():
    transmitter = semcom.transmitter(input_type="message")
    transmitter.submit(np.r_[np.full(100, 5.0), np.full(1024, 7.0)])
    transmitter.finish()
    assert distances_through(transmitter, semcom.receiver()) == [7] * 1024
    assert transmitter.dropped == 100


def test_the_interval_is_kept_in_samples_or_by_the_clock():
    transmitter, receiver = (
        semcom.transmitter(per_burst=2, interval_s=0.01, continuous=True),
        semcom.receiver(),
    )
    graph = Graph(semcom.gap_source(GAPS), transmitter, receiver)
    readings = graph.collect(receiver, "readings")
    graph.finish()
    assert np.diff([each["sample"] for each in readings()]).tolist() == [20_000] * 3

    transmitter, times = semcom.transmitter(interval_s=0.05), []
    transmitter.listen("sent", lambda sent: times.append(time.monotonic()))
    began = time.monotonic()
    assert distances_through(semcom.gap_source(GAPS), transmitter, semcom.receiver()) == ROUNDED
    assert times[-1] - began >= 0.3


def test_another_models_bursts_are_reported_and_not_decoded(capfd):
    chain = semcom.gap_source(GAPS), semcom.transmitter("spl-s1"), semcom.receiver("baseline-s1")
    assert distances_through(*chain) == []
    assert "another model (spl-s1)" in capfd.readouterr().err


def test_the_monitor_counts_every_burst_and_scores_as_numpy_does():
    gaps = np.linspace(1, 256, 600)
    transmitter, receiver, monitor = semcom.transmitter("qam"), semcom.receiver("qam"), semcom.link_monitor()
    weak = semcom.distance_channel(distance_m=520, follow_tags=False)
    graph = Graph(semcom.gap_source(gaps), transmitter, weak, receiver)
    graph.join(transmitter, "sent", monitor)
    graph.join(receiver, "readings", monitor)
    heard = []
    receiver.listen("readings", heard.append)
    graph.finish()
    miss = np.array([each["distance_m"][0] - round(gaps[each["burst"]] - 1) - 1 for each in heard])
    summary = monitor.summary()
    assert summary["sent"] == 600 and summary["lost"] == 600 - len(heard) > 20
    assert (summary["bler"], summary["rmse_m"]) == pytest.approx(
        (np.mean(miss != 0), np.mean(miss**2) ** 0.5)
    )


def test_the_tracker_block_mends_errors_and_finds_the_closing_speed():
    gaps = 250 - 0.2 * np.arange(400)
    transmitter, receiver = semcom.transmitter(), semcom.receiver(posterior=True)
    tracker, monitor = semcom.tracker(), semcom.link_monitor()
    graph = Graph(semcom.gap_source(gaps), transmitter, semcom.distance_channel(), receiver)
    graph.join(receiver, "readings", tracker)
    graph.join(tracker, "track", monitor, "readings")
    graph.join(transmitter, "sent", monitor)
    tracks = graph.collect(tracker, "track")
    graph.finish()
    assert monitor.summary()["track_rmse_m"] < 0.4 < 2 < monitor.summary()["rmse_m"]
    assert np.median([each["closing_speed_m_s"] for each in tracks()]) == pytest.approx(2, abs=0.2)


def test_an_error_in_a_block_ends_an_endless_flowgraph_with_its_message(capfd):
    receiver, tracker = semcom.receiver(), semcom.tracker()
    graph = Graph(semcom.gap_source(GAPS, repeat=True), semcom.transmitter(), receiver)
    graph.join(receiver, "readings", tracker)
    graph.finish()
    assert isinstance(tracker.error, InputError)
    assert "Tracker: these readings have no posterior" in capfd.readouterr().err


def test_an_error_in_work_ends_the_flowgraph(capfd):
    framer = semcom.framer()
    Graph(blocks.vector_source_c([np.nan] * 4, True), framer, blocks.null_sink(8)).finish()
    assert "NaN" in str(framer.error) and "NaN" in capfd.readouterr().err


def test_overlapping_packets_are_refused():
    framer = semcom.framer()
    through([1] * 9, framer, tags=[tag(0, "packet_len", 6), tag(4, "packet_len", 5)])
    assert "before the last packet was whole" in str(framer.error)


def test_clipping_is_counted():
    receiver = semcom.receiver()
    Graph(blocks.vector_source_c([0.5, 1, -1j, 1 + 1j, np.nan, 0]), receiver).finish()
    assert receiver.status("clipped") == 3


@pytest.mark.parametrize(
    ("block", "arguments", "cause"),
    [
        ("transmitter", {"per_burst": 4097}, "4,096"),
        ("transmitter", {"model": "nothing"}, "no model"),
        ("receiver", {"sample_rate_hz": 0}, "sample rate"),
        ("receiver", {"decoder": "best"}, "no decoder"),
        ("gap_source", {"source": "drive:fast"}, "drive:follow"),
        ("distance_channel", {"distance_m": -1}, "0 m or more"),
        ("distance_channel", {"symbol_level": True, "cfo_hz": 1}, "waveform"),
        ("radio_sink", {}, "name a radio"),
        ("radio_sink", {"device": "usrp:", "frequency_hz": 1e9}, "names no device"),
        ("radio_source", {"device": "soapy:driver=none"}, "needs a frequency"),
    ],
)
def test_bad_arguments_are_refused_by_their_cause(block, arguments, cause, monkeypatch):
    for driver in ("Usrp", "Soapy"):
        monkeypatch.setattr(
            f"semcom.blocks.radio.hardware.{driver}", lambda *_: pytest.fail("it opened a radio")
        )
    with pytest.raises(InputError, match=cause):
        getattr(semcom, block)(**arguments)
