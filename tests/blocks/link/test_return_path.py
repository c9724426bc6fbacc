"""Reports from a Receiver or a Decoder to a Transmitter or an Encoder, over a message connection."""

import pmt
import pytest
from gnuradio import blocks, semcom

from graphs import Graph
from semcom.blocks.messages import report_of
from semcom.link.budget import LinkBudget
from semcom.link.reports import Report
from small_rival import small_pictures, small_rival
from waiting import wait_until


@pytest.fixture
def model(tmp_path):
    return str(small_rival(tmp_path / "rival"))


def channel(**settings):
    return semcom.distance_channel(LinkBudget(15.0, exponent=0.0, shadowing_db=0.0), **settings)


@pytest.mark.parametrize("stages", [False, True])
@pytest.mark.parametrize(("delay_s", "rises"), [(0.0, True), (60.0, False)])
def test_the_rate_rises_with_the_first_report_and_the_loop_ends_with_its_source(
    model, stages, delay_s, rises
):
    first, last = (semcom.encoder, semcom.decoder) if stages else (semcom.transmitter, semcom.receiver)
    sender, receiver = first(model, input_type="message", report_delay_s=delay_s), last(model)
    graph = Graph(sender, channel(symbol_level=stages), receiver)
    graph.join(receiver, "reports", sender)
    readings, reports = graph.collect(receiver, "readings"), graph.collect(receiver, "reports")
    graph.start()
    sender.submit(small_pictures(1))
    wait_until(lambda: sender.reports.taken)
    sender.submit(small_pictures(1))
    sender._post(
        pmt.intern("system"), pmt.cons(pmt.intern("done"), pmt.from_long(1))
    )  # as a source's end does
    graph.finish(started=True)
    before, after = (each["rate_bits"][0] for each in readings())
    assert after > 8 * before if rises else after == before
    assert [each["burst"] for each in reports()] == [0, 1]
    assert [each["snr_db"] for each in reports()] == [each["snr_db"] for each in readings()]


def test_a_burst_that_fails_its_check_is_reported_and_gives_no_item(model):
    sender, receiver = semcom.transmitter(model, run=5), semcom.receiver(model)
    source = blocks.vector_source_f(small_pictures(1).ravel().tolist(), vlen=3072)
    graph = Graph(source, sender, channel(), receiver)
    items, reports = graph.collect(receiver, "items"), graph.collect(receiver, "reports")
    for message in ({"sender": 5, "snr_db": 30.0}, {"sender": 6, "snr_db": 0.0}):
        sender._post(pmt.intern("reports"), pmt.to_pmt(message))
    graph.finish()
    (report,) = reports()
    assert not items() and report == {"sender": 5, "burst": 0, "snr_db": pytest.approx(15, abs=1.5)}


@pytest.mark.parametrize(
    ("message", "report"),
    [
        (4, Report(4)),
        ({"snr_db": 4.0, "sender": 2, "x": "y"}, Report(4, 2)),
        ({"a": 1, "b": 2}, None),
        ({"snr_db": 4.0, "sender": "2"}, None),
        ("a", None),
    ],
)
def test_what_counts_as_a_report(message, report):
    assert report_of(pmt.to_pmt(message)) == report
    assert report_of(pmt.cons(pmt.intern("snr"), pmt.from_double(2.0))) == Report(2.0)
    assert report_of(pmt.cons(pmt.make_dict(), pmt.init_f32vector(1, [1.0]))) is None
