"""A burst whose items are miscounted is lost, and a measure's own figure is shown wherever figures are."""

import json

import numpy as np
import pytest
from gnuradio import blocks, semcom
from scipy.special import erfc

from graphs import Graph
from semcom.link.budget import LinkBudget
from semcom.link.codecs.codec import open_codec
from semcom.link.scoring.figures import own_figures

THROWS = np.random.default_rng(0).integers(6, size=(60, 2)).astype(np.float32)
DICE = "--model", "dice"


@pytest.fixture(autouse=True)
def dice(cli, add_site):
    package, model = cli.folder / "site/dice-1.dist-info", cli.folder / "dice"
    package.mkdir(parents=True)
    (package / "METADATA").write_text("Name: dice\nVersion: 1\n")
    (package / "entry_points.txt").write_text("[semcom.codecs]\ndice = dice_plugin:Dice\n")
    add_site(package.parent)
    model.mkdir()
    card = {"format_version": 1, "kind": "link", "codec": "dice", "waveform": "burst", "configuration": {}}
    (model / "card.json").write_text(json.dumps(card))
    np.save(cli.folder / "throws.npy", THROWS)
    return model


@pytest.mark.parametrize("model", ["robust", "position"])
def test_our_own_measures_have_labels_for_all_their_figures(model):
    assert own_figures(open_codec(model).measure) == []


def test_evaluate_loses_as_many_as_the_header_has_errors(cli):
    command = "link", "evaluate", *DICE, "--items", "throws.npy", "--snr", 6, "--total", 3000
    result = cli.json(*command)
    wrong = erfc(np.sqrt(10**0.6) * np.sin(np.pi / 6))  # of 6-PSK
    assert result["lost"] / 3000 == pytest.approx(wrong, abs=0.025)
    assert result["scored"] + result["lost"] == 3000
    assert result["wrong_dice"] == pytest.approx(wrong, abs=0.025)
    assert result["with_lost"]["wrong_dice"] > result["wrong_dice"]
    shown = cli(*command).stdout
    assert "wrong_dice" in shown and "with those lost" in shown


def test_a_run_and_its_replays_lose_the_same_bursts(cli):
    run = "link", "simulate", "throws.npy", *DICE, "--snr", 6, "--per-burst", 2
    live = cli.json(*run, "--record", "air")
    assert live["sent"] == 30 and 0 < live["lost"] < 15 and live["other_model"] == 0
    assert live["scored"] == 2 * live["received"] and live["with_lost"]["scored"] == 60
    replay = "link", "receive", "air.sigmf-meta", *DICE
    for truth in [(), ("--truth", "throws.npy", "--per-burst", 2)]:
        again = cli.json(*replay, *truth)
        assert [again[key] for key in ("sent", "lost")] == [30, live["lost"]]
        assert again["with_lost"] == pytest.approx(live["with_lost"])
    shown = cli(*replay)
    assert "wrong_dice" in shown.stdout and "another number or size of items" in shown.stderr


def test_sweep_and_compare_draw_its_figure(cli):
    items = *DICE, "--items", "throws.npy"
    sweep = "link", "sweep", *items, "--snr", "6,20", "--bursts", 8
    assert "wrong_dice" in cli(*sweep, "--out", "swept").stdout
    compare = "link", "compare", *items, "--energy", 900, "--readings", 1
    assert "wrong_dice" in cli(*compare, "--out", "compared").stdout


def test_the_display_scores_and_draws_it(dice):
    source = blocks.vector_source_f(THROWS.ravel(), vlen=2)
    transmitter, receiver = semcom.transmitter(dice), semcom.receiver(dice)
    channel = semcom.distance_channel(LinkBudget(6, exponent=0, shadowing_db=0))
    graph, display = Graph(source, transmitter, channel, receiver), semcom.link_display(dice)
    graph.join(transmitter, "sent", display)
    graph.join(receiver, "readings", display)
    graph.finish()
    summary = display.summary()
    assert display.error is None and 0 < summary["lost"] < 30 and 0 < summary["wrong_dice"] < 0.4
    assert np.asarray(display.picture()).std() > 0
