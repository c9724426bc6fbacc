import json

import numpy as np
import pmt
import pytest
from gnuradio import blocks, gr, semcom

from semcom.beam.codebook import dft
from semcom.beam.messages.prediction import PredictionMessage
from semcom.beam.simulation.clip import Scene
from semcom.blocks.messages import to_pmt
from semcom.flowgraphs.beam.simulated_array import SimulatedArray
from semcom.flowgraphs.beam.steered_link import deliver
from waiting import wait_until


def tag(offset, key, value):
    return gr.tag_utils.python_to_tag((offset, pmt.intern(key), pmt.to_pmt(value), pmt.PMT_F))


@pytest.mark.parametrize(("elements", "receive"), [(4, False), (4, True), (1, False), (1, True)])
def test_a_beamformer_switches_at_the_exact_sample_of_a_tag_or_message(elements, receive):
    count, (wide_in, wide_out) = 300_000, (elements, 1) if receive else (1, elements)
    samples = np.random.default_rng(0).normal(size=(count, 2 * wide_in)).astype(np.float32).view(np.complex64)
    tags = [tag(5, "beam", 2), tag(9, "beam", 99), tag(11, "tx_time", 1.5), tag(250_001, "beam", 0)]
    source, sink = (
        blocks.vector_source_c(samples.ravel(), False, wide_in, tags),
        blocks.vector_sink_c(wide_out),
    )
    block, top = semcom.beamformer(elements, receive, oversampling=4, beam=1), gr.top_block()
    for message in ({"beam": 3, "sample": 200_003, "probe": 6}, {"beam": -1}, "left", {"beam": 1.5}):
        block._post(pmt.intern("beam"), pmt.to_pmt(message))
    top.connect(source, block, sink)
    top.run()
    beams = np.repeat([1, 2, 3, 0], np.diff([0, 5, 200_003, 250_001, count]))
    weighted = samples * dft(elements, 4).weights[beams]
    assert np.allclose(sink.data(), (weighted.sum(1) if receive else weighted).ravel(), atol=1e-5)
    assert {(11, "tx_time"), (200_003, "probe")} <= {(each.offset, str(each.key)) for each in sink.tags()}
    assert (block.refused, block.late) == (4, 0)


def test_the_channel_follows_a_user_frame_by_frame():
    scene, top = Scene(elements=8), gr.top_block()
    samples = max(scene.passages(), key=len)[:40]
    frames, beam = scene.observed.frame[samples], int(scene.snr[samples].sum(0).argmax())
    chain = [
        blocks.vector_source_c(np.full(2000 * (frames[-1] + 1), 0.1)),
        semcom.array_channel("street", 0, str(scene.user[samples[0]]), 8, True, 40e3, -20, -50),
        semcom.beamformer(8, True, beam=beam),
        blocks.vector_sink_c(),
    ]
    top.connect(*chain)
    top.run()
    power = (np.abs(np.reshape(chain[-1].data(), (-1, 2000))[frames, 20:]) ** 2).mean(1)
    assert np.allclose(power / 1e-5, 1 + scene.snr[samples, beam], rtol=0.1)


def test_probes_through_the_samples_measure_the_scenes_snr():
    array = SimulatedArray(scene := Scene())
    with array.flowgraph.running():
        for sample in (0, 500, 1000):
            array.stage(sample)
            expected = 1 + scene.snr[sample]
            error = np.array(array.measure(range(64))) / 1e-6 - expected
            assert (np.abs(error) < 5 * np.sqrt(2 * expected / 50) + 0.03 * expected).all()


@pytest.mark.slow
def test_an_array_with_coarse_phases_is_scored_by_the_beams_that_it_really_forms():
    array = SimulatedArray(scene := Scene(elements=8), phase_bits=1)
    steered = array.scene_as_steered()
    with array.flowgraph.running():
        array.stage(sample := int(scene.snr.max(1).argmax()))
        measured = np.array(array.measure(range(8))) / 1e-6
    assert np.allclose(measured, 1 + steered.snr[sample], rtol=0.2, atol=2)
    assert steered.rate.max(1).mean() < scene.rate.max(1).mean() - 0.3


@pytest.mark.slow
def test_readings_arrive_on_the_best_beam_at_its_snr_and_not_on_the_worst():
    scene = Scene()
    samples = np.flatnonzero(scene.snr.max(1) > 100)[:260]
    good, bad = samples[:240], samples[240:]
    best, worst = ({n: choose(scene.snr[n]) for n in samples} for choose in (np.argmax, np.argmin))
    delivery, rival = deliver(scene, [best | {n: worst[n] for n in bad}, best | {good[0]: None}])
    for each, received in ((delivery, 240), (rival, 259)):  # at 20 dB a few readings are wrong
        assert each.summary() == {
            "sent": 260,
            "received": received,
            "delivered": pytest.approx(received, 0.01),
        }
    assert abs(np.median(delivery.snr_db[good] - 10 * np.log10(scene.snr[good].max(1)))) < 0.3


@pytest.mark.parametrize("form", ["dictionary", "ours", "json"])
def test_the_controller_closes_the_loop_through_stock_blocks_and_warns_of_blockage(form):
    items = {"beams": [1, 6, 3], "blockage": [0.0, 0.9]}
    message = {
        "dictionary": pmt.to_pmt(items),
        "ours": to_pmt(PredictionMessage(**items, cameras=True).fields()),
        "json": pmt.cons(pmt.PMT_NIL, pmt.to_pmt(np.frombuffer(json.dumps(items).encode(), np.uint8))),
    }[form]
    arriving = blocks.vector_source_c(dft(8).weights[6].conj() + 0.01 * np.arange(8), True, 8)
    throttle, top = blocks.throttle(64, 200e3), gr.top_block()
    array, meter, controller = semcom.beamformer(8, True), semcom.power_meter(), semcom.beam_controller(8)
    strobe, warnings, log = blocks.message_strobe(message, 50), blocks.message_debug(), blocks.message_debug()
    top.connect(arriving, throttle, array, meter)
    top.msg_connect(strobe, "strobe", controller, "predictions")
    top.msg_connect(controller, "beam", array, "beam")
    top.msg_connect(meter, "power", controller, "power")
    top.msg_connect(controller, "blockage", warnings, "store")
    top.msg_connect(controller, "log", log, "store")
    top.start()
    try:
        for bad in (pmt.PMT_T, pmt.to_pmt({"beams": [8]})):
            controller._post(pmt.intern("predictions"), bad)
        wait_until(lambda: controller.status("beam") == 6 and warnings.num_messages() and log.num_messages())
    finally:
        top.stop()
        top.wait()
    assert (controller.status("malformed"), controller.status("out_of_range"), array.refused) == (1, 1, 0)
    warning = {"version": 1, "user": 0, "blocked": 1, "in_s": 0.05, "probability": 0.9}
    assert (warnings.num_messages(), pmt.to_python(warnings.get_message(0))) == (1, warning)
    assert controller.error is None and pmt.to_python(log.get_message(0))["probes"]


def test_the_controller_runs_a_users_driver(tmp_path):
    (tmp_path / "kit.py").write_text(
        "beams_set = []\nset_beam = beams_set.append\nmeasure_power = lambda: 1 + 99 * (beams_set[-1] == 5)\n"
    )
    controller, log, top = (
        semcom.beam_controller(8, driver=str(tmp_path / "kit.py")),
        blocks.message_debug(),
        gr.top_block(),
    )
    top.msg_connect(controller, "log", log, "store")
    top.start()
    try:
        wait_until(lambda: (controller.status("beam"), controller.status("power_db")) == (5, 20))
        wait_until(log.num_messages)
    finally:
        top.stop()
        top.wait()
    assert controller.error is None and pmt.to_python(log.get_message(0))["probes"]


def test_gpio_steering_sends_nothing_for_a_beam_that_the_array_lacks():
    block, commands, top = semcom.gpio_steering([0, 1], beams=3), blocks.message_debug(), gr.top_block()
    top.msg_connect(block, "command", commands, "store")
    top.start()
    try:
        for beam in (3, -1, 2):
            block._post(pmt.intern("beam"), pmt.cons(pmt.intern("beam"), pmt.from_long(beam)))
        wait_until(lambda: commands.num_messages() == 4)
    finally:
        top.stop()
        top.wait()
    gpio = {"bank": "FP0", "attr": "OUT", "value": 2, "mask": 3}
    assert (pmt.to_python(commands.get_message(3)), block.refused) == ({"gpio": gpio, "mboard": 0}, 2)
