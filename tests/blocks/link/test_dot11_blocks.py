import pmt
import pytest
from gnuradio import blocks, semcom

from graphs import Graph
from semcom.link.codecs.dot11.frames import Frame, broadcast, to_items

pytestmark = pytest.mark.slow

SHORT, LONG = broadcast(b"", 1, 0), broadcast(bytes(1500), 1, 1)


def pdu(data, **metadata):
    return pmt.cons(pmt.to_pmt(metadata), pmt.init_u8vector(len(data), list(data)))


def test_pdus_of_bytes_go_in_and_come_out():
    transmitter = semcom.transmitter("dot11", input_type="message", sample_rate_hz=10e6)
    receiver, monitor = semcom.receiver("dot11", 10e6), semcom.link_monitor(model="dot11", report=False)
    graph = Graph(transmitter, receiver)
    heard = graph.collect(receiver, "items")
    graph.join(transmitter, "sent", monitor)
    graph.join(receiver, "readings", monitor)
    unsendable = pdu(SHORT, rate_mbps=11), pdu(b""), pdu(bytes(4096))
    for message in (pdu(SHORT), *unsendable, pdu(SHORT[:-1]), pdu(LONG, rate_mbps=54)):
        transmitter.to_basic_block()._post(pmt.intern("items"), message)
    transmitter.to_basic_block()._post(pmt.intern("system"), pmt.cons(pmt.intern("done"), pmt.from_long(1)))
    graph.finish()
    assert [(data.tobytes(), about["rate_mbps"]) for about, data in heard()] == [(SHORT, 6), (LONG, 54)]
    assert transmitter.skipped == 3
    assert [monitor.summary()[key] for key in ("sent", "received", "lost", "errors")] == [3, 2, 1, 0]


def test_the_decoders_stream_has_only_the_right_frames():
    items = to_items([Frame(SHORT, 9), Frame(SHORT[:-1], 6), Frame(LONG, 36)])
    sink = blocks.vector_sink_f(items.shape[1])
    Graph(
        semcom.gap_source(items, model="dot11"), semcom.encoder("dot11"), semcom.decoder("dot11"), sink
    ).finish()
    assert list(sink.data()) == items[::2].ravel().tolist()
