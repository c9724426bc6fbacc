import csv
import shutil
import sys

import numpy as np
import pytest
from gnuradio import semcom

from graphs import Graph
from semcom.io.shipped import MODELS
from semcom.link.budget import LinkBudget
from semcom.link.codecs.codec import open_codec
from semcom.link.decoder import Decoder
from semcom.link.experiments.ideal import back_off_db
from semcom.link.experiments.monte_carlo import evaluate
from semcom.link.model import LinkModel
from semcom.link.sources.gap_files import read_gaps


@pytest.mark.slow
def test_the_demo_needs_no_torch_and_shows_the_gains(cli):
    cli.program = (sys.executable, "-c", "import sys; sys.modules['torch'] = None; import semcom.__main__")
    rows = {(row["channel"], row["model"]): row for row in cli.json("demo", "--out", "plots")["link"]}
    paper = {model: row for (channel, model), row in rows.items() if "paper" in channel}
    assert paper["spl-s1"]["bler"] <= paper["baseline-s1"]["bler"] / 3
    assert paper["robust"]["track_rmse_m"] < 0.35
    assert rows["25 dB ceiling", "robust"]["bler"] < rows["25 dB ceiling", "spl-s1"]["bler"]
    assert all(row["lost"] <= 4 for row in rows.values())
    assert {"drive.png", "bler.png"} <= {path.name for path in (cli.folder / "plots").iterdir()}


@pytest.mark.slow
def test_a_real_trace_scores_as_it_does_at_symbol_level(cli, shared_data):
    path = shared_data / "gaps/platoon.csv"
    result = cli.json("link", "simulate", path, "--column", "IVS1", "--add", 200)
    model = LinkModel.load()
    by_distance = evaluate(Decoder(model)).bler_by_distance
    expected = by_distance[model.config.quantise(read_gaps(path, "IVS1").gaps_m + 200)].mean()
    assert result["sent"] == 19_840 and result["lost"] < 20
    assert result["bler"] == pytest.approx(expected, rel=0.2)


@pytest.mark.slow
def test_min_bler_holds_through_the_waveform_under_a_ceiling(cli):
    options = "--total", 25_600, "--model", "min-bler", "--snr-ceiling", 35
    assert cli.json("link", "simulate", "drive:sweep", *options)["bler"] < 0.01


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "ceiling_db", "bler", "near_bler", "average_rmse_m"),
    [
        ("spl-s1", None, 0.0129 * 1.15, 1, 4.79 * 1.15),
        ("robust", 25, 0.017, 0.001, 10),
        ("min-bler", None, 0.0075, 1, 10),
        ("min-rmse", None, 1, 1, 0.5),
    ],
)
def test_the_symbol_level_flowgraph_meets_the_figures(name, ceiling_db, bler, near_bler, average_rmse_m):
    per_burst, bursts = 32, 125  # 4,000 messages at each distance
    distances_m, measure, sums = np.arange(1.0, 257), open_codec(name).measure, np.zeros((256, 5))
    decoder = semcom.decoder(name)

    def score(readings):
        index = readings.burst.number // bursts
        sent_m = np.full(per_burst, distances_m[index])
        sums[index] += measure.sums({"distance_m": sent_m}, readings)

    decoder.listen("readings", score)
    source = semcom.gap_source(np.repeat(distances_m, per_burst * bursts))
    channel = semcom.distance_channel(symbol_level=True, snr_ceiling_db=ceiling_db)
    Graph(source, semcom.encoder(name, per_burst), channel, decoder).finish()
    found = {
        key: np.array([measure.summary(each)[key] for each in sums]) for key in ("scored", "bler", "rmse_m")
    }
    assert (found["scored"] == 4000).all()
    assert found["bler"].mean() <= bler and found["bler"][:20].mean() <= near_bler
    assert found["rmse_m"].mean() <= average_rmse_m


def test_odd_gaps_are_counted_and_the_seed_repeats_a_run(cli):
    (cli.folder / "gaps.csv").write_text("time;gap\n0;12,4\n1;\n2;300\n3;0,2\n4;250\n")
    done = cli("link", "simulate", "gaps.csv", "--track", "--out", "a", "--seed", 3)
    assert "clamped 2 gaps" in done.stderr and "skipped 1 empty" in done.stderr and "0 lost" in done.stdout
    result = cli.json("link", "simulate", "gaps.csv", "--track", "--out", "b", "--seed", 3)
    assert (result["sent"], result["clamped"], result["skipped"]) == (4, 2, 1)
    text = (cli.folder / "a/readings.csv").read_text()
    assert text == (cli.folder / "b/readings.csv").read_text() and (cli.folder / "a/drive.png").exists()
    assert [float(row["distance_m"]) for row in csv.DictReader(text.splitlines())][:3] == [12, 256, 1]


@pytest.mark.slow
def test_a_wrong_budget_is_noticed(cli):
    cli("link", "simulate", "drive:sweep", "--model", "min-bler", "--record", "x.sigmf-meta")
    assert not cli("link", "receive", "x.sigmf-meta").stderr
    LinkBudget(LinkBudget.scenario(1).reference_snr_db + 10).save(cli.folder / "wrong.json")
    assert "below the budget" in cli("link", "receive", "x.sigmf-meta", "--budget", "wrong.json").stderr


def test_an_evaluation_charges_a_peaky_table_its_back_off(cli):
    shutil.copytree(MODELS / "qam", folder := cli.folder / "peaky")
    points = np.load(folder / "constellation.npy")
    points[-1] = 100, 0
    np.save(folder / "constellation.npy", points / np.sqrt(np.mean(np.abs(points) ** 2)))
    model, link = LinkModel.load(folder), LinkBudget(-15, exponent=0.0, shadowing_db=0.0)
    lower_db = back_off_db(model.waveform, model.constellation[-1])
    (cli.folder / "far.csv").write_text("256\n" * 50)
    simulated = cli.json("link", "simulate", "far.csv", "--model", folder, "--snr", 30)
    assert lower_db > 10 and simulated["snr_db"] == pytest.approx(30 - lower_db, abs=1)
    assert evaluate(Decoder(model), link).bler_by_distance[-1] > 0.2  # 0.0015 with no back-off


def test_bad_input_names_its_cause(cli):
    (cli.folder / "two.csv").write_text("front,rear\n1,2\n")
    assert "front, rear" in cli.error("link", "simulate", "two.csv")
    assert "absent.csv" in cli.error("link", "simulate", "absent.csv")
    assert "interval" in cli.error("link", "simulate", "drive:sweep", "--track", "--interval", 0)
