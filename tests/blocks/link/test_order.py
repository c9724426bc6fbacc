"""No item moves up, goes out under another's count, or is lost without a mark."""

import numpy as np
import pmt
import pytest
from gnuradio import blocks, gr, semcom

from graphs import Graph
from semcom.link.codecs.codec import open_codec
from semcom.link.sources.arrays import ArraySource
from waiting import wait_until

GAPS_M = np.arange(20.0, 32.0)
HOLED_M = np.where(np.isin(np.arange(12), (0, 5, 6)), np.nan, GAPS_M)
CHAINS = {
    "burst": lambda: [semcom.transmitter(), semcom.receiver()],
    "stream": lambda: [semcom.transmitter("stream", interval_s=0.002), semcom.receiver("stream")],
    "stages": lambda: [semcom.encoder(), semcom.framer(), semcom.synchroniser(), semcom.decoder()],
    "symbols": lambda: [
        semcom.encoder(),
        semcom.distance_channel(symbol_level=True, distance_m=1, follow_tags=False),
        semcom.decoder(),
    ],
}


def listen(block):
    heard = []
    block.listen("readings", lambda each: heard.append((each["burst"], *each["distance_m"])))
    return heard


@pytest.mark.parametrize("name", CHAINS)
def test_a_missing_item_uses_up_its_count(name):
    chain = CHAINS[name]()
    heard = listen(chain[-1])
    Graph(semcom.gap_source(HOLED_M), *chain).finish()
    assert heard == [each for each in enumerate(HOLED_M) if np.isfinite(each[1])]


@pytest.mark.parametrize("name", CHAINS)
def test_the_stream_output_has_a_tag_where_items_are_missing(name):
    sink = blocks.vector_sink_f()
    Graph(semcom.gap_source(HOLED_M), *CHAINS[name](), sink).finish()
    tags = {(tag.offset, tag.key, tag.value) for tag in map(gr.tag_to_python, sink.tags())}
    marks = {tag for tag in tags if tag[1] != "sender"}
    assert marks == {(0, "lost", 1), (0, "burst", 1), (4, "lost", 2), (4, "burst", 7)}
    assert sink.data() == HOLED_M[np.isfinite(HOLED_M)].tolist()


def test_a_missing_item_uses_up_its_time():
    transmitter, sents = semcom.transmitter(interval_s=0.002, continuous=True), []
    transmitter.listen("sent", sents.append)
    Graph(semcom.gap_source(HOLED_M), transmitter, blocks.null_sink(8)).finish()
    assert [sent["sample"] // 2000 for sent in sents] == np.flatnonzero(np.isfinite(HOLED_M)).tolist()


def test_a_burst_of_several_with_a_missing_item_is_left_out_and_counted(capfd):
    transmitter, receiver = semcom.transmitter(per_burst=4), semcom.receiver()
    heard = listen(receiver)
    Graph(semcom.gap_source(HOLED_M), transmitter, receiver).finish()
    assert heard == [(2, *GAPS_M[8:])] and "5 good items were not sent" in capfd.readouterr().err


def test_a_burst_that_a_full_queue_drops_uses_up_its_count():
    transmitter, receiver = semcom.transmitter(input_type="message"), semcom.receiver()
    heard, transmitter.sender.max_waiting = listen(receiver), 4
    transmitter.submit(GAPS_M)
    transmitter.finish()
    Graph(transmitter, receiver).finish()
    assert heard == list(enumerate(GAPS_M))[8:]


@pytest.mark.parametrize("model", ["stream", "robust"])
def test_after_a_stop_no_count_carries_another_counts_item(model):
    """A run may carry on, or begin again. Either way, it has the source's items in the source's order."""
    gaps_m = np.arange(20.0, 250.0)
    transmitter = semcom.transmitter(model, interval_s=0.01, continuous=True, run=3)
    sents = []
    transmitter.listen("sent", lambda sent: sents.append((sent["burst"], int(sent["gap_m"][0]) - 20)))
    throttle = blocks.throttle(8, 1e6)
    graph = Graph(semcom.gap_source(gaps_m), transmitter, throttle, blocks.null_sink(8))
    graph.start()
    wait_until(lambda: len(sents) > 3)
    graph.stop()
    graph.wait()
    before = len(sents)
    throttle.set_sample_rate(1e9)
    graph.finish()
    counts, items = np.array(sents[before:]).T
    assert before < len(gaps_m) and items[0] in (0, before) and items[-1] == len(gaps_m) - 1
    assert (np.diff(counts) == 1).all() and (np.diff(items) % len(gaps_m) == 1).all()
    if items[0] == 0:
        assert len(items) == len(gaps_m)
    assert counts[0] == before or counts[0] == items[0]


@pytest.mark.parametrize("own", [(3, 2, 5), (5, 6, 3)])
def test_a_pictures_bytes_are_a_cameras_unless_the_pdu_gives_a_shape(own):
    codec = open_codec("position")
    codec.item_shape, codec.source = own, ArraySource("pictures", own, picture=True)
    encoder = semcom.encoder(codec, input_type="message")
    submitted = []
    encoder.submit = submitted.append
    picture = np.arange(np.prod(own), dtype=np.uint8).reshape(own)
    camera = picture.transpose(1, 2, 0) if own[0] == 3 else picture
    planes = camera.transpose(2, 0, 1)
    for values, shape in ((camera, None), (camera, camera.shape), (planes, planes.shape), (planes, (9, 9))):
        metadata = pmt.to_pmt({"shape": shape} if shape else {})
        encoder._on_message(pmt.cons(metadata, pmt.to_pmt(values.ravel())))
    assert (len(submitted), encoder.skipped) == (3, 1)
    assert all(np.allclose(255 * each.reshape(own), picture) for each in submitted)
