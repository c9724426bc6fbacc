"""The Transmitter on the stream waveform."""

import time

import numpy as np
import pytest
from gnuradio import blocks, semcom

from graphs import Graph
from waiting import wait_until

RATE_HZ, PERIOD = 1e5, 2000
GAPS_M = np.arange(10.0, 40.0)


def link(**options):
    transmitter = semcom.transmitter("stream", sample_rate_hz=RATE_HZ, interval_s=0.02, run=7, **options)
    receiver, heard = semcom.receiver("stream", RATE_HZ), []
    receiver.listen("readings", lambda readings: heard.append((readings["burst"], *readings["distance_m"])))
    return transmitter, semcom.distance_channel(sample_rate_hz=RATE_HZ), receiver, heard


def test_a_finite_source_ends_with_its_last_reading_and_runs_again():
    *chain, heard = link()
    graph = Graph(semcom.gap_source(GAPS_M), *chain)
    for _ in range(2):
        graph.finish()
        assert heard == list(enumerate(GAPS_M))
        heard.clear()


def test_a_stock_block_before_the_receiver_gets_a_larger_buffer_and_a_short_input_is_still_read():
    transmitter, receiver = semcom.transmitter("stream", interval_s=0.002), semcom.receiver("stream")
    stock = blocks.multiply_const_cc(1)
    graph = Graph(semcom.gap_source(GAPS_M[:3]), transmitter, semcom.distance_channel(), stock, receiver)
    for run in (1, 2):
        graph.finish()
        assert receiver.status("received") == 3 * run
    sizes, receiver = [], semcom.receiver("stream")
    receiver.step = lambda items, room: sizes.append(len(items)) or len(items)
    Graph(blocks.vector_source_c(np.zeros(200_000, np.complex64)), receiver).finish()
    assert max(sizes) >= 30_000  # a stock buffer holds 8,192


def test_a_slot_with_no_reading_is_silent():
    transmitter, channel, receiver, heard = link()
    gaps_m, sink = np.where(np.arange(30) == 9, np.nan, GAPS_M), blocks.vector_sink_c()
    graph = Graph(semcom.gap_source(gaps_m), transmitter, channel, receiver)
    graph.chain(transmitter, sink)
    graph.finish()
    assert heard == [each for each in enumerate(GAPS_M) if each[0] != 9]
    assert not np.any(sink.data()[9 * PERIOD : 10 * PERIOD]) and receiver.status("lost") == 1


def test_a_live_reading_takes_the_next_slot_and_the_host_keeps_the_pace():
    transmitter, channel, receiver, heard = link(input_type="message")
    graph, sent = Graph(transmitter, channel, receiver), []
    transmitter.listen("sent", sent.append)
    began_s = time.monotonic()
    graph.start()
    for count, gap_m in enumerate(GAPS_M[:3], 1):
        wait_until(lambda since=transmitter.emitted: transmitter.emitted > since + 3 * PERIOD)
        before = transmitter.emitted
        transmitter.submit(np.array([gap_m]))
        after = transmitter.emitted
        wait_until(lambda count=count: len(heard) == count)
        assert before <= sent[-1]["sample"] and sent[-1]["burst"] <= after // PERIOD + 1
    assert transmitter.emitted < 1.002 * (time.monotonic() - began_s) * RATE_HZ + PERIOD
    transmitter.finish()
    graph.finish(started=True)
    assert heard == [(each["burst"], gap_m) for each, gap_m in zip(sent, GAPS_M[:3], strict=True)]


@pytest.mark.parametrize("live", [False, True])
def test_after_a_lock_the_stream_is_found_again_and_each_count_has_its_own_reading(live):
    *chain, heard = link(input_type="message" if live else "stream")
    gaps_m, sent = np.tile(GAPS_M, 30), {}
    chain[0].listen("sent", lambda truth: sent.update({truth["burst"]: truth["distance_m"][0]}))
    graph = Graph(*([] if live else [semcom.gap_source(gaps_m, repeat=True)]), *chain)

    def has_heard(count):
        if live and not chain[0].waiting:
            chain[0].submit(GAPS_M[len(sent) % len(GAPS_M) :][:1])
        return len(heard) > count

    graph.start()
    wait_until(lambda: has_heard(3))
    graph.lock()
    graph.unlock()
    before = len(heard)
    wait_until(lambda: has_heard(before + 10))
    graph.stop()
    graph.wait()
    assert heard == sorted(set(heard)) and all(sent[count] == gap_m for count, gap_m in heard)


def test_messages_tracks_and_scores_are_per_sender():
    graph, adder = Graph(), blocks.add_vcc(1)
    receiver, tracker = semcom.receiver("stream", RATE_HZ, posterior=True), semcom.tracker("stream")
    monitor = semcom.link_monitor(report=False)
    for index, gap_m in enumerate((30.0, 50.0)):
        transmitter = semcom.transmitter("stream", sample_rate_hz=RATE_HZ, run=index)
        channel = semcom.distance_channel(seed=index, sample_rate_hz=RATE_HZ, noise=not index)
        graph.chain(semcom.gap_source(np.full(20, gap_m)), transmitter, channel, (adder, index))
    graph.chain(adder, receiver)
    graph.join(transmitter, "sent", monitor)
    graph.join(receiver, "readings", tracker)
    graph.join(tracker, "track", monitor, "readings")
    tracks = graph.collect(tracker, "track")
    graph.finish()
    assert {(each["sender"], round(float(each["track_m"][0]))) for each in tracks()} == {(0, 30), (1, 50)}
    assert [monitor.status(key) for key in ("sent", "received", "lost", "bler")] == [20, 20, 0, 0]
