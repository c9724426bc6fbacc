"""Scene Source, Segmenter and Beam Predictor, on the shipped clip's first frames."""

import sys
from dataclasses import replace

import numpy as np
import pmt
import pytest
from gnuradio import blocks, semcom

from graphs import Graph
from semcom.beam.messages.prediction import messages, parse
from semcom.beam.predictor import Predictor
from semcom.beam.sensing.replay import Replay, open_dataset
from semcom.datasets import Dataset, DatasetWriter, Episode, Observed
from semcom.vision import Masks
from waiting import wait_until

FRAMES = 12


def cut(folder, lost=()):
    """The cameras in `lost` give their first frame alone."""
    whole = open_dataset("street")
    observed = whole.observed(0)
    kept = observed.frame < FRAMES
    images = [[each[n] for n in range(1 if c in lost else FRAMES)] for c, each in enumerate(observed.images)]
    columns = observed.frame[kept], observed.frame_time_s[:FRAMES], observed.user[kept]
    part = Observed(*columns, position_m=observed.position_m[kept], images=images)
    DatasetWriter(folder, replace(whole.description, held_out=())).put(0, Episode(part))
    return Dataset(folder)


def sensing(source, predictor):
    segmenter = semcom.segmenter()
    graph = Graph(source, segmenter)
    graph.join(source, "positions", predictor)
    graph.join(segmenter, "masks", predictor)
    return graph, segmenter


@pytest.mark.parametrize(("options", "max_items"), [({"top": 3}, 50_000), ({"coverage": 0.9}, 10_000_000)])
def test_the_blocks_predict_what_the_offline_replay_does(tmp_path, monkeypatch, options, max_items):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    clip, block = cut(tmp_path / "clip"), semcom.beam_predictor(live=False, **options)
    graph, segmenter = sensing(semcom.scene_source(clip.folder, speed=0), block)
    got, sent = graph.collect(block, "predictions"), graph.collect(segmenter, "masks")
    graph.finish(max_items)
    predictor = Predictor()
    steps = map(predictor.step, Replay(clip, predictor.config).instants(0))
    assert [parse(each) for each in got()] == [
        m for each in steps for m in messages(each, predictor.model, **options)
    ]
    assert len(got()) == len(clip.observed(0)) and len(sent()) == 2 * FRAMES
    assert sent()[0].keys() == {"version", "camera", "time_s", "masks"}
    assert Masks.unpack(bytes(sent()[0]["masks"])).classes == ("vehicle",)


def test_it_carries_on_from_position_when_the_cameras_go_silent(tmp_path, capfd):
    clip, block = cut(tmp_path / "clip", lost=(0, 1)), semcom.beam_predictor(live=False)
    graph, _ = sensing(semcom.scene_source(clip.folder, speed=0), block)
    got, status = graph.collect(block, "predictions"), graph.collect(block, "status")
    graph.finish()
    assert [status()[n]["silent"] for n in (0, 4, 6, -1)] == [[], [], ["near", "far"], ["near", "far"]]
    assert len(got()) == len(clip.observed(0)) and got()[0]["cameras"] and not got()[-1]["cameras"]
    assert capfd.readouterr().err.count("no masks from near or far: carrying on from position") == 1


def test_a_slow_live_predictor_drops_instants_and_ends_on_the_newest(tmp_path):
    (tmp_path / "p.csv").write_text("x,y\n" + "".join(f"{n / 10},10\n" for n in range(100)))
    source = semcom.scene_source(positions=tmp_path / "p.csv", rate_hz=200, speed=0)
    block, times_s = semcom.beam_predictor("geometric", array={"elements": 8}), []
    block.listen("predictions", lambda each: times_s.append(each.time_s))
    block.listen("predictions", lambda _: wait_until(lambda: source.instants == 100))
    graph = Graph(source, blocks.null_sink(1))
    graph.join(source, "positions", block)
    for junk in (pmt.intern("junk"), pmt.to_pmt({"time_s": 1.0, "users": [1, 1], "position_m": [0.0] * 4})):
        block._post(pmt.intern("positions"), junk)
    graph.finish()
    assert times_s[-1] == pytest.approx(99 / 200) and np.all(np.diff(times_s) > 0)
    assert block.status("stale") == 100 - len(times_s) >= 98 and block.status("refused") == 2


class Clock:
    """Stands in for the module `time`, and moves only when something sleeps."""

    now_s = 0.0

    def monotonic(self):
        return self.now_s

    def sleep(self, seconds):
        self.now_s += seconds


def test_a_source_keeps_real_time_by_dropping_what_it_is_late_for(tmp_path, monkeypatch):
    (tmp_path / "p.csv").write_text("x,y\n" + "1,10\n" * 20)
    source, clock, sent = semcom.scene_source(positions=tmp_path / "p.csv"), Clock(), {}
    monkeypatch.setattr(sys.modules[semcom.scene_source.__module__], "time", clock)

    def slow_at_first(tick):
        sent[tick.time_s] = clock.now_s
        clock.sleep(0.32 * (not tick.time_s))

    source.listen("positions", slow_at_first)
    Graph(source, blocks.null_sink(1)).finish()
    due_s = np.arange(7, 20) / 20
    assert list(sent) == pytest.approx([0, 0.3, *due_s]) and source.dropped == 5
    assert list(sent.values()) == pytest.approx([0, 0.32, *due_s])
