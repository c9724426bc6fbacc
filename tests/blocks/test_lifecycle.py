"""Locks, second runs, errors, Head blocks and references, as with stock blocks."""

import gc
import json
import subprocess
import sys
import time
import weakref

import numpy as np
import pmt
import pytest
from gnuradio import blocks, gr, semcom

from graphs import Graph, tag
from semcom.blocks.base import Block
from semcom.blocks.messages import time_tag
from semcom.errors import InputError, require
from semcom.flowgraphs.base import Flowgraph
from semcom.io.shipped import CAPTURES
from semcom.link.measurements import measure
from semcom.recording import open_recording
from waiting import wait_until

GAPS = 1.0 + np.arange(600) % 200


class Gate(Block):
    """Passes samples while `allowed` lasts, and keeps a log of its runs."""

    def __init__(self, allowed=0):
        super().__init__("Gate", [np.complex64], [np.complex64])
        self.allowed, self.passed, self.log = allowed, 0, []

    def prepare(self):
        self.log.append("prepare")

    def begin(self):
        self.log.append("begin")

    def release(self):
        self.log.append("release")

    def step(self, items, room):
        items = items[: self.allowed - self.passed].copy()
        self.emit(items)
        self.passed += len(items)
        time.sleep(0 if len(items) else 0.001)
        return len(items)


@pytest.mark.slow
def test_importing_the_blocks_changes_nothing_in_gnu_radio():
    script = """
from gnuradio import gr
kinds = gr.top_block, gr.hier_block2, gr.basic_block, gr.sync_block, gr.gateway.gateway_block
before = [dict(vars(kind)) for kind in kinds]
from gnuradio import semcom
semcom.receiver(), semcom.transmitter()
assert [dict(vars(kind)) for kind in kinds] == before
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=100)


@pytest.mark.slow
@pytest.mark.parametrize("model", ["robust", "stream"])
def test_locks_send_nothing_twice_and_close_no_recording(tmp_path, model):
    gaps = 1.0 + np.arange(1000) % 200
    transmitter = semcom.transmitter(model, interval_s=0.001, continuous=True)
    gate, receiver = Gate(), semcom.receiver(model)
    sink, monitor = (
        semcom.sigmf_sink(tmp_path / "x.sigmf-meta"),
        semcom.link_monitor(report=False, model=model),
    )
    graph = Graph(semcom.gap_source(gaps), transmitter, gate, receiver)
    graph.chain(transmitter, sink)
    graph.join(transmitter, "sent", sink)
    graph.join(transmitter, "sent", monitor)
    graph.join(receiver, "readings", monitor)
    got = graph.collect(receiver, "readings")
    graph.start()
    for gate.allowed in (10_000, 50_001, 100_000):
        wait_until(lambda: gate.passed == gate.allowed and receiver.nitems_read(0) == gate.emitted)
        graph.lock()
        graph.unlock()
    gate.allowed = 10**9
    graph.finish(started=True)

    assert gate.log == ["prepare", *["begin", "release"] * 4] and sink.error is None
    counts = [each["burst"] for each in got()]
    assert counts == sorted(set(counts)) and counts[0] == 0
    assert [each["distance_m"][0] for each in got()] == list(gaps[counts])
    assert (monitor.status("sent"), monitor.status("received")) == (len(gaps), len(counts))
    recording = open_recording(sink.writer.path)
    assert not recording.warnings and recording.annotations[-1].burst == len(gaps) - 1
    heard = [(truth, burst) for truth, burst in measure(recording, model=model) if burst]
    assert heard and all(abs(truth.sample - burst.sample) < 20 for truth, burst in heard)
    assert model == "stream" or counts[-1] == heard[-1][1].number == len(gaps) - 1


def test_a_source_that_has_ended_does_not_play_again_at_an_unlock():
    gate, out = Gate(), blocks.vector_sink_f()
    graph = Graph(source := semcom.gap_source(GAPS), out)
    graph.chain(blocks.vector_source_c([0j]), gate, blocks.null_sink(8))
    graph.start()
    wait_until(lambda: len(out.data()) == len(GAPS) and source.detail().done())
    graph.lock()
    graph.unlock()
    wait_until(lambda: source.detail().done())
    graph.stop()
    graph.wait()
    assert list(out.data()) == list(GAPS)


def test_a_stopped_recording_is_whole_and_a_start_carries_it_on(tmp_path):
    gate, sink = Gate(), semcom.sigmf_sink(tmp_path / "x.sigmf-meta")
    graph = Graph(blocks.null_source(8), gate, sink)
    for gate.allowed in (5, 12):
        graph.start()
        wait_until(lambda: sink.writer.samples_written == gate.allowed)
        graph.stop()
        graph.wait()
        recording = open_recording(sink.writer.path)
        assert (recording.samples, recording.warnings, sink.error) == (gate.allowed, (), None)
    assert [each["core:sample_start"] for each in json.loads(sink.writer.path.read_text())["captures"]] == [
        0,
        5,
    ]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["x.sigmf-data", "x.sigmf-meta"]


def test_a_block_that_is_swapped_under_a_lock_is_released():
    source, old, new, out = blocks.null_source(8), Gate(10), Gate(10), blocks.null_sink(8)
    top = gr.top_block()
    top.connect(source, old, out)
    top.start()
    top.lock()
    top.disconnect(source, old, out)
    top.connect(source, new, out)
    top.unlock()
    assert (old.log, new.log) == (["prepare", "begin", "release"], ["prepare", "begin"])
    top.stop()
    top.wait()
    assert new.log == old.log


@pytest.mark.parametrize("kind", ["gaps", "recording", "scene"])
def test_a_second_run_plays_a_file_again(kind):
    if kind == "scene":
        source = semcom.scene_source(speed=0)
        chain = (source, head := blocks.head(1, 2_000_000), out := blocks.vector_sink_b())
    elif kind == "gaps":
        chain = (semcom.gap_source(GAPS), out := blocks.vector_sink_f())
    else:
        source = semcom.sigmf_source(CAPTURES / "simulated-clean.sigmf-meta")
        chain = (source, receiver := semcom.receiver(), out := blocks.vector_sink_f())
    graph = Graph(*chain)
    graph.finish()
    first = out.data()
    out.reset()
    if kind == "scene":
        head.reset()
    graph.finish()
    assert len(first) >= len(GAPS) and out.data() == first
    assert kind != "recording" or receiver.overflows == 0


def test_a_continuous_transmitter_begins_its_second_run_as_it_did_the_first():
    transmitter, out = semcom.transmitter(interval_s=0.002, continuous=True), blocks.vector_sink_c()
    sents = []
    transmitter.listen("sent", sents.append)
    graph = Graph(semcom.gap_source(GAPS[:3]), transmitter, out)
    graph.finish()
    graph.finish()
    assert [sent["sample"] - sents[0]["sample"] for sent in sents] == [0, 2000, 4000] * 2
    assert "requested_snr_db" not in sents[0]


def test_a_live_encoder_that_was_finished_runs_again():
    encoder, out = semcom.encoder(input_type="message"), blocks.vector_sink_c()
    graph = Graph(encoder, out)
    encoder.finish()
    graph.finish()
    graph.start()
    for count in (1, 2):
        encoder.submit(GAPS[:1])
        wait_until(lambda count=count: len(out.data()) == count * encoder.codec.symbols)
    encoder.finish()
    graph.finish(started=True)


def test_a_users_block_needs_no_hash():
    class Copy(gr.sync_block):
        __hash__ = None  # as a dataclass has

        def work(self, inputs, outputs):
            outputs[0][:] = inputs[0]
            return len(outputs[0])

    copy, out = Copy("copy", [np.complex64], [np.complex64]), blocks.vector_sink_c()
    Graph(blocks.vector_source_c([1j, 2j]), copy, Gate(allowed=2), out).finish()
    assert list(out.data()) == [1j, 2j]


@pytest.mark.parametrize("overwrite", [False, True])
def test_a_second_run_replaces_a_recording_only_if_asked(tmp_path, overwrite):
    source = blocks.vector_source_c([1] * 5)
    graph = Graph(source, sink := semcom.sigmf_sink(tmp_path / "x.sigmf-meta", overwrite=overwrite))
    graph.finish()
    source.set_data([1] * 7)
    graph.finish()
    assert open_recording(sink.writer.path).samples == (7 if overwrite else 5)
    assert sink.error is None if overwrite else "exists" in str(sink.error)


def test_an_error_is_printed_and_ends_its_own_flowgraph_and_no_other(capsys):
    gate, out = Gate(), blocks.vector_sink_f()
    other = Graph(semcom.gap_source(GAPS[:20]), semcom.transmitter(), gate, semcom.receiver(), out)
    other.start()
    broken, receiver, monitor = Gate(), semcom.receiver(), semcom.link_monitor(report=False)
    broken.step = lambda *_: require(False, "no good")
    failing = Graph(semcom.gap_source(GAPS, repeat=True), semcom.transmitter(), broken, receiver)
    failing.join(receiver, "readings", monitor)
    failing.finish()
    gate.allowed = 10**9
    other.finish(started=True)
    assert isinstance(broken.error, InputError) and list(out.data()) == list(GAPS[:20])
    assert capsys.readouterr().err == "Gate: no good\n"


def test_in_a_commands_flowgraph_an_error_ends_an_endless_stock_chain_too():
    flowgraph, gate = Flowgraph(), Gate()
    gate.prepare = lambda: 1 / 0
    flowgraph.chain(blocks.null_source(1), blocks.null_sink(1))
    flowgraph.chain(blocks.null_source(8), gate, blocks.null_sink(8))
    with pytest.raises(ZeroDivisionError):
        flowgraph.execute()


def test_a_monitor_waits_for_a_stock_sender_too():
    """The readings pass a stock block, and come long after the transmitter has ended."""
    gate, receiver = Gate(), semcom.receiver()
    monitor = semcom.link_monitor(report=False)

    class Relay(gr.basic_block):
        def __init__(self):
            super().__init__("relay", None, None)
            self.message_port_register_in(pmt.intern("in"))
            self.message_port_register_out(pmt.intern("out"))
            self.set_msg_handler(pmt.intern("in"), self.relay)

        def relay(self, message):
            self.message_port_pub(pmt.intern("out"), message)

    graph = Graph(transmitter := semcom.transmitter(input_type="message"), gate, receiver)
    graph.join(transmitter, "sent", monitor)
    graph.join(receiver, "readings", relay := Relay(), "in")
    graph.join(relay, "out", monitor, "readings")
    graph.start()
    transmitter.submit(GAPS[:10])
    gate.allowed = 2000
    wait_until(lambda: monitor.status("received"))
    transmitter.finish()
    wait_until(lambda: transmitter.detail().done())
    gate.allowed = 10**9
    wait_until(lambda: monitor.status("received") >= 9)
    graph.stop()
    graph.wait()


@pytest.mark.slow
def test_a_head_ends_the_run_once_a_buffer_of_the_usual_size_is_full():
    transmitter, receiver, out = semcom.transmitter(), semcom.receiver(), blocks.vector_sink_f()
    graph = Graph(semcom.gap_source(GAPS, repeat=True), transmitter, receiver, blocks.head(4, 10), out)
    graph.join(receiver, "readings", semcom.link_monitor(report=False))
    graph.finish()
    assert list(out.data()) == list(GAPS[:10]) and transmitter.framer.count < 20_000


@pytest.mark.slow
def test_a_flowgraph_runs_with_no_reference_to_its_blocks():
    script = """
import gc
from gnuradio import blocks, gr, semcom
top, out, inner = gr.top_block(), blocks.vector_sink_f(), gr.hier_block2("inner", gr.io_signature(0, 0, 0), gr.io_signature(1, 1, 4))
inner.connect(semcom.gap_source([1.0, 2.0]), inner)
top.connect(inner, out)
del inner
gc.collect()
top.run()
print(list(out.data()))
"""  # noqa: E501
    assert subprocess.check_output([sys.executable, "-c", script], text=True, timeout=100) == "[1.0, 2.0]\n"


@pytest.mark.parametrize("kind", [gr.top_block, Flowgraph])
def test_a_block_is_collected_once_it_is_forgotten_which_a_commands_flowgraph_does(kind):
    top, gate = kind(), Gate(15)
    chain = blocks.null_source(8), gate, blocks.head(8, 10), blocks.null_sink(8)
    if kind is Flowgraph:
        top.chain(*chain)
        top.execute(lambda: gate.passed)
    else:
        top.connect(*chain)
        gate.forget()
    gate = weakref.ref(gate)
    del top, chain
    wait_until(lambda: gc.collect() >= 0 and gate() is None)


@pytest.mark.parametrize(
    ("lost", "frequency_hz", "readings", "starts"),
    [(0, 1e9, 4, [0]), (0, 2e9, 4, [0, 1050]), (1, 1e9, 3, [0, 1050])],
)
def test_a_time_tag_is_an_overflow_only_if_the_clock_jumps(tmp_path, lost, frequency_hz, readings, starts):
    Graph(semcom.gap_source(GAPS[:4]), semcom.transmitter(), air := blocks.vector_sink_c()).finish()
    tags = [tag(1050, "rx_freq", frequency_hz)]
    for offset, sample in ((0, 0), (1050, 1050 + lost)):
        tags.append(
            gr.python_to_tag(
                (offset, pmt.intern("rx_time"), time_tag(1_700_000_000, sample / 1e6), pmt.PMT_F)
            )
        )
    radio, receiver = blocks.vector_source_c(air.data(), tags=tags), semcom.receiver(sample_rate_hz=1e6)
    graph = Graph(radio, receiver, out := blocks.vector_sink_f())
    graph.chain(radio, sink := semcom.sigmf_sink(tmp_path / "x.sigmf-meta", 1e6, 1e9))
    graph.finish()
    assert (len(out.data()), receiver.overflows) == (readings, lost)
    assert [
        each["core:sample_start"] for each in json.loads(sink.writer.path.read_text())["captures"]
    ] == starts
