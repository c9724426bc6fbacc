"""Locks, stops and second runs of the beam blocks."""

import gc

import pytest
from gnuradio import blocks, gr, semcom

from waiting import wait_until


def lock(top):
    top.lock()
    top.unlock()


def restart(top):
    top.stop()
    top.wait()
    top.start()


def build(positions):
    """Keeps no reference to the predictor. The source goes on only while `allowed[0]` lasts."""
    top, allowed, times_s = gr.top_block(), [10], []
    source = semcom.scene_source(positions=positions, speed=0)
    source.held = lambda: source.instants >= allowed[0]
    predictor = semcom.beam_predictor("geometric", array={"elements": 8}, live=False)
    predictor.listen("predictions", lambda each: times_s.append(each.time_s))
    controller = semcom.beam_controller(8, probe=False)
    top.connect(source, blocks.null_sink(1))
    top.msg_connect(source, "positions", predictor, "positions")
    top.msg_connect(predictor, "predictions", controller, "predictions")
    return top, controller, allowed, times_s


@pytest.mark.parametrize("pause", [lock, restart])
def test_positions_are_predicted_once_each_across_a_pause_and_again_in_a_second_run(tmp_path, pause):
    (tmp_path / "p.csv").write_text("x,y\n" + "".join(f"{n},10\n" for n in range(20)))
    top, controller, allowed, times_s = build(tmp_path / "p.csv")
    gc.collect()
    top.start()
    wait_until(lambda: len(times_s) == 10)
    pause(top)
    slots = controller.status("slots")
    allowed[0] = 15
    wait_until(lambda: len(times_s) == 15 and controller.status("slots") > slots)
    allowed[0] = 100
    top.wait()
    once = [n / 20 for n in range(20)]
    assert times_s == pytest.approx(once)
    top.run()
    assert times_s == pytest.approx(2 * once) and controller.error is None


@pytest.mark.parametrize("pause", [lock, restart])
def test_a_segmenter_carries_on_across_a_pause(pause):
    top, allowed, seen = gr.top_block(), [1], []
    source, segmenter = semcom.scene_source(speed=0), semcom.segmenter()
    source.held = lambda: source.instants >= allowed[0]
    segmenter.listen("masks", lambda each: seen.append((each.camera, each.time_s)))
    top.connect(source, segmenter)
    top.start()
    wait_until(lambda: len(seen) == 2)
    pause(top)
    allowed[0] = 2
    wait_until(lambda: len(seen) == 4)
    top.stop()
    top.wait()
    assert len(set(seen)) == 4 and segmenter.error is None
