"""Scene Source and Beam Predictor, for models that need no position."""

import numpy as np
import pytest
from gnuradio import blocks, semcom
from PIL import Image

from graphs import Graph
from semcom.beam.function import as_model
from semcom.beam.sensing.replay import open_dataset
from toy_passes import ROWS, SET_B, passes, stored

TABLE = passes(0, 2)
BEST = TABLE.power.argmax(1)[:ROWS]
BEST_OF_SET_B = np.array(SET_B)[TABLE.power[:ROWS, SET_B].argmax(1)]


@pytest.mark.parametrize(
    ("function", "options", "expected"),
    [
        (lambda now: np.round(1e9 * now.features[:, 0] + 7.5), {"inputs": ["features"]}, BEST),
        (lambda now: np.nanargmax(now.powers, 1), {"inputs": ["powers"], "set_b": SET_B}, BEST_OF_SET_B),
        (lambda now: now.past_beam.clip(0), {"inputs": ["past_beam"]}, [0, *BEST[:-1]]),
    ],
)
def test_a_dataset_plays_what_the_model_reads(tmp_path, function, options, expected):
    data = stored(tmp_path / "data", TABLE, position_m=None)
    model = as_model(function, data, **options)
    source, block = (
        semcom.scene_source(data.folder, speed=0, model=model),
        semcom.beam_predictor(model, live=False),
    )
    graph = Graph(source, blocks.null_sink(1))
    graph.join(source, "positions", block)
    got, sent = graph.collect(block, "predictions"), graph.collect(source, "positions")
    graph.finish()
    assert [each["beams"][0] for each in got()] == list(expected)
    assert np.isfinite(sent()[0].get("powers", [])).sum() == len(options.get("set_b", ()))


def test_cameras_alone_make_one_user(tmp_path):
    clip = open_dataset("street")
    Image.fromarray(clip.observed(0).image(0, 0)).save(tmp_path / "0.png")
    model = as_model(lambda now: [7 * now.masks[0].any()], clip, ["masks"])
    source, segmenter = semcom.scene_source(cameras={"near": tmp_path}, speed=0), semcom.segmenter()
    graph, block = Graph(source, segmenter), semcom.beam_predictor(model, live=False)
    graph.join(source, "positions", block)
    graph.join(segmenter, "masks", block)
    got = graph.collect(block, "predictions")
    graph.finish()
    assert [(each["user"], each["beams"][0], "unsure" in each) for each in got()] == [(0, 7, False)]
