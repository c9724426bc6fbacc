"""The example plug-in, installed by pip, through the commands and the blocks."""

import ast
import csv
import json
import math
import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from gnuradio import blocks, semcom
from hypothesis import given, settings
from hypothesis import strategies as st

from graphs import Graph
from semcom.datasets import Measurements, write_measurements
from semcom.io import cards, shipped
from semcom.link.codecs.codec import LinkState, open_codec
from semcom.link.sources.source import Request
from semcom.modem import waveform

pytestmark = pytest.mark.usefixtures("installed")

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples/plugin"
RELEASED = ROOT / "tests/project/released/306d651"
TEXT, MULTITONE, BEARING = (EXAMPLE / "models" / name for name in ("text", "text-multitone", "bearing"))
FILE = EXAMPLE / "lines.txt"
LINES = FILE.read_text("utf-8").splitlines()
on_each_waveform = pytest.mark.parametrize("model", [TEXT, MULTITONE], ids=["burst", "multitone"])


def column(path, name):
    with path.open(encoding="utf-8", newline="") as file:
        return [row[name] for row in csv.DictReader(file)]


def on_multitone(model, folder):
    """A copy of one of our own models, whose card names the example's waveform."""
    copy = shutil.copytree(cards.locate(model), folder / "copy")
    (copy / "card.json").write_text(json.dumps(cards.read(copy) | {"waveform": "multitone"}))
    return copy


def noise(count, variance):
    return np.random.default_rng(0).normal(0, np.sqrt(variance / 2), 2 * count).view(complex)


def test_it_imports_only_the_names_that_the_manual_promises():
    table = re.findall(r"^\| `(semcom\S*)` \|(.*?)\|", (ROOT / "docs/api.md").read_text(), re.MULTILINE)
    promised = {f"{module}.{name}" for module, cell in table for name in re.findall(r"\w+", cell)}
    nodes = [node for path in EXAMPLE.rglob("*.py") for node in ast.walk(ast.parse(path.read_text("utf-8")))]
    imports = [node for node in nodes if isinstance(node, ast.ImportFrom)]
    used = {f"{node.module}.{each.name}" for node in imports for each in node.names}
    assert {name for name in used if name.startswith("semcom.")} <= promised | {module for module, _ in table}


def test_models_lists_what_is_installed_and_describes_a_plugins_model(cli):
    listed = cli.json("models")
    assert {"table", "text"} <= {*listed["codecs"]} and {"burst", "multitone"} <= {*listed["waveforms"]}
    assert "bearing" in listed["beam_methods"] and "multitone" in cli("models").stdout
    assert cli.json("models", MULTITONE)["waveform"] == "multitone"


# The codec


def test_a_payload_grows_with_its_line_and_on_a_weak_link():
    codec = open_codec(TEXT)
    items = codec.source.open(str(FILE), Request()).items
    for state, copies, tail in [(LinkState(), 1, 0), (LinkState(20), 1, 0), (LinkState(3), 3, 1)]:
        lengths = [len(codec.encode(item[None], state)[0]) for item in items]
        assert lengths == [16 * copies * math.ceil(len(line.encode()) / 4) + tail for line in LINES]


@on_each_waveform
@pytest.mark.parametrize("per_burst", [1, 3])
def test_simulate_gives_the_lines_back(cli, model, per_burst):
    options = ("--snr", 25, "--per-burst", per_burst, "-o", "heard.csv")
    report = cli.json("link", "simulate", FILE, "--model", model, *options)
    assert (report["scored"], report["lost"], report["distortion"]) == (len(LINES), 0, 0)
    assert report["snr_db"] == pytest.approx(25, abs=0.7)
    assert column(cli.folder / "heard.csv", "text") == LINES


@on_each_waveform
def test_the_codecs_measure_agrees_with_qpsks_error_rate(cli, model):
    (cli.folder / "many.txt").write_text("The quick brown fox jumps over the lazy dog\n" * 60)
    report = cli.json("link", "simulate", "many.txt", "--model", model, "--snr", 8)
    assert report["snr_db"] == pytest.approx(8, abs=0.3)
    # A byte is wrong 4.7% of the time at 8 dB, and 13% at the 6.5 dB that the example's waveform leaves.
    assert report["distortion"] == pytest.approx(0.047 if model == TEXT else 0.13, rel=0.35)


@on_each_waveform
def test_a_recording_is_received_into_every_output_and_held_to_limits(cli, model):
    cli("link", "transmit", FILE, "--model", model, "--to", "air.sigmf-meta")
    outputs = ("-o", "heard.csv", "-o", "heard.jsonl", "-o", "heard.npy", "-o", "folder", "--junit", "ci.xml")
    receive = ("link", "receive", "air.sigmf-meta", "--model", model)
    report = cli.json(*receive, *outputs, "--max-distortion", 0, "--max-lost", 0)
    assert (report["scored"], report["distortion"]) == (len(LINES), 0)
    for table in ("heard.csv", "folder/readings.csv"):
        assert column(cli.folder / table, "text") == LINES
    assert [json.loads(row)["text"] for row in (cli.folder / "heard.jsonl").read_text().splitlines()] == LINES
    assert [bytes(row).rstrip(b"\0").decode() for row in np.uint8(np.load(cli.folder / "heard.npy"))] == LINES
    (cli.folder / "other.txt").write_text("\n".join(LINES).upper(), "utf-8")
    failed = cli(*receive, "--truth", "other.txt", "--max-distortion", 0.1, status=1)
    assert "distortion is" in failed.stdout + failed.stderr


@pytest.mark.parametrize(("snr_db", "copies"), [(-10, 3), (4, 3), (10, 1)])
def test_evaluate_tells_the_encoder_the_snr_and_agrees_with_theory(cli, snr_db, copies):
    (cli.folder / "in.txt").write_text("A line that fills its last word.\n")
    report = cli.json(
        "link", "evaluate", "--model", TEXT, "--items", "in.txt", "--snr", snr_db, "--total", 3000
    )
    wrong_bit = math.erfc(math.sqrt(copies * 10 ** (snr_db / 10) / 2)) / 2
    assert report["distortion"] == pytest.approx(1 - (1 - wrong_bit) ** 8, rel=0.12)


@on_each_waveform
def test_a_sweep_shows_the_copies_that_a_weak_link_gets(cli, model):
    options = ("--items", FILE, "--snr", "9,10,25", "--bursts", 80, "--out", "swept")
    weak, strong, clean = cli.json("link", "sweep", "--model", model, *options)["points"]
    assert weak["distortion"] < strong["distortion"] > clean["distortion"] == clean["lost"] == 0
    assert clean["measured_snr_db"] == pytest.approx(25, abs=0.5)


@pytest.mark.slow
def test_compare_sets_its_two_waveforms_side_by_side(cli):
    models = ("--model", TEXT, "--model", MULTITONE, "--items", FILE)
    channel = ("--cfo", "1k", "--dc", -100, "--budget", "scenario-1")  # that the example's waveform bears
    report = cli.json("link", "compare", *models, *channel, "--readings", 16, "--energy", 1, "--energy", 1000)
    assert report["own_energy"]["text"] < report["own_energy"]["text-multitone"]
    for scheme in ("text", "text-multitone"):
        low, high = (each["with_lost_distortion"] for each in report["points"] if each["scheme"] == scheme)
        assert low > 0.3 and high == 0


def test_a_limit_on_a_figure_that_it_lacks_is_refused(cli):
    cli("link", "transmit", FILE, "--model", TEXT, "--to", "air.sigmf-meta")
    assert "--min-psnr" in cli.error("link", "receive", "air.sigmf-meta", "--model", TEXT, "--min-psnr", 20)


def test_a_line_that_looks_like_a_formula_stays_text(cli):
    (cli.folder / "in.txt").write_text("=1+1\n")
    cli("link", "simulate", "in.txt", "--model", TEXT, "--snr", 25, "-o", "heard.csv")
    assert column(cli.folder / "heard.csv", "text") == ["'=1+1"]


@pytest.mark.parametrize(
    ("content", "cause"), [(b"x" * 49, "over 48"), (b"\n", "no text"), (b"\xff", "UTF-8")]
)
def test_its_sources_errors_reach_the_user(cli, content, cause):
    (cli.folder / "in.txt").write_bytes(content)
    assert cause in cli.error("link", "simulate", "in.txt", "--model", TEXT)


def test_it_says_why_it_is_not_tracked(cli):
    assert "no tracker" in cli.error("link", "simulate", FILE, "--model", TEXT, "--track")


@on_each_waveform
@pytest.mark.parametrize("state", [LinkState(), LinkState(3)])
def test_the_blocks_carry_score_and_draw_the_lines(model, state):
    transmitter, receiver = semcom.transmitter(model), semcom.receiver(model)
    transmitter.sender.state = state
    display, sink = semcom.link_display(model), blocks.vector_sink_f(48)
    graph = Graph(semcom.gap_source(FILE, model=model), transmitter, receiver, sink)
    graph.join(transmitter, "sent", display)
    graph.join(receiver, "readings", display)
    graph.join(receiver, "constellation", display)
    before = display.picture()
    graph.finish()
    assert bytes(np.uint8(sink.data())).replace(b"\0", b"").decode() == "".join(LINES)
    assert (display.summary()["scored"], display.summary()["distortion"]) == (len(LINES), 0)
    assert display.picture() != before and display._picture._panel._columns == f"text {LINES[-1]!r}"


def test_the_single_stages_carry_payloads_of_any_length():
    decoder = semcom.decoder(TEXT)
    stages = semcom.encoder(TEXT), semcom.framer(), semcom.synchroniser(), decoder
    graph = Graph(semcom.gap_source(FILE, model=TEXT), *stages)
    readings = graph.collect(decoder, "readings")
    graph.finish()
    assert [each["text"][0] for each in readings()] == LINES


# The waveform


@settings(max_examples=20)
@given(st.lists(st.integers(0, 9000), max_size=8))
def test_its_bursts_are_the_same_however_the_samples_are_cut(cuts):
    multitone = waveform.named("multitone")
    framer, payloads = multitone.framer(-14, 5, 0, 1e6), [noise(length, 1) for length in (1, 300, 29)]
    frames = [framer.frame(payload, 7) for payload in payloads]
    samples = np.concatenate(frames)
    samples = samples * np.exp(2e-3j * np.pi * np.arange(len(samples))) + noise(len(samples), 1e-6)
    synchroniser = multitone.synchroniser(1e6)
    bursts = [burst for part in np.split(samples, sorted(cuts)) for burst in synchroniser.push(part)]
    assert [(each.run, each.number, each.fingerprint) for each in bursts] == [(5, n, 7) for n in range(3)]
    starts = np.cumsum([0, *map(len, frames[:-1])]) + framer.place(1).offset
    assert [each.sample for each in bursts] == starts.tolist()
    for burst, payload in zip(bursts, payloads, strict=True):
        assert burst.payload == pytest.approx(payload, abs=0.05) and burst.cfo_hz == pytest.approx(
            1000, abs=5
        )


def test_its_power_lies_within_the_band_that_it_states():
    multitone, ours = waveform.named("multitone"), waveform.named()
    assert multitone.samples_per_symbol != ours.samples_per_symbol and multitone.occupancy != ours.occupancy
    samples = multitone.framer(-14, 5, 0, 1e6).frame(noise(4000, 1))
    power, inside = abs(np.fft.fft(samples)) ** 2, abs(np.fft.fftfreq(len(samples))) < multitone.occupancy / 2
    assert power[inside].sum() > 0.99 * power.sum()


def test_a_recording_states_the_waveforms_own_rate_and_band(cli):
    cli("link", "transmit", FILE, "--model", MULTITONE, "--to", "air.sigmf-meta", "--freq", "2.4e9")
    stored = json.loads((cli.folder / "air.sigmf-meta").read_text())
    rate_hz, first = stored["global"]["core:sample_rate"], stored["annotations"][0]
    assert stored["global"]["semcom:symbol_rate"] == rate_hz / 2.5
    assert first["core:freq_upper_edge"] - first["core:freq_lower_edge"] == pytest.approx(0.45 * rate_hz)


@pytest.mark.parametrize(("model", "most_m"), [("robust", 0.1), ("position", 0.2)])
def test_our_own_codecs_run_on_it(cli, model, most_m):
    copy = on_multitone(model, cli.folder)
    report = cli.json(
        "link", "simulate", "drive:follow", "--model", copy, "--total", 30, "--snr", 35, "--track"
    )
    assert (report["received"], report["lost"]) == (30, 0) and report["rmse_m"] < most_m
    assert report["snr_db"] == pytest.approx(35, abs=0.5)


@pytest.mark.parametrize("network", ["vector-model", "long-model"])  # an item of the second takes many bursts
def test_a_users_network_runs_on_it_through_a_recording(cli, network):
    copy = on_multitone(RELEASED / network, cli.folder)
    np.save(cli.folder / "items.npy", np.ones((4, *open_codec(copy).item_shape)))
    reports = []
    for name, model in (("ours", RELEASED / network), ("its", copy)):
        cli("link", "transmit", "items.npy", "--model", model, "--to", f"{name}.sigmf-meta")
        reports.append(cli.json("link", "receive", f"{name}.sigmf-meta", "--model", model))
    assert reports[1]["scored"] == 4 and reports[1]["nmse"] == pytest.approx(reports[0]["nmse"], abs=0.01)


def test_calibrate_names_it_when_it_refuses_its_recording(cli):
    model = on_multitone("robust", cli.folder)
    cli("link", "simulate", "drive:test", "--model", model, "--total", 2, "--snr", 20, "--record", "air")
    assert "holds the multitone waveform" in cli.error("link", "calibrate", "air.sigmf-meta", "-o", "b.json")


def test_our_own_codec_is_swept_on_it(cli):
    options = ("--model", on_multitone("robust", cli.folder), "--snr", 30, "--bursts", 30)
    point = cli.json("link", "sweep", *options)["points"][0]
    assert (point["lost"], point["bler"]) == (0, 0) and point["snr_db"] == pytest.approx(30, abs=0.5)


# The beam method


def test_the_beam_commands_run_its_method(cli):
    street = shipped.CAPTURES / "street"
    assert cli.json("beam", "evaluate", street, "--model", BEARING)["top5"] > 0.7  # by chance, 0.08
    cli("beam", "predict", street, "--model", BEARING, "-o", "predicted.csv")
    cli("beam", "run", "--model", BEARING, "-o", "live.jsonl")  # through the blocks, on the same street
    _, *rows = (cli.folder / "predicted.csv").read_text().splitlines()
    live = [json.loads(row)["beams"][0] for row in (cli.folder / "live.jsonl").read_text().splitlines()]
    assert live == [int(row.partition(",")[0]) for row in rows]


def test_beam_train_finds_its_trainer(cli):
    bearings = np.linspace(0.3, 2.8, 60)
    positions_m = 20 * np.column_stack([np.cos(bearings), np.sin(bearings)])
    beams = np.rint(16 + 15 * np.cos(bearings)).astype(int)
    write_measurements(cli.folder / "data", Measurements([0] * 60, position_m=positions_m, beam=beams))
    # In a new process, since the option's choices are those installed when the command was imported.
    cli("beam", "train", "data", "--method", "bearing", "--out", "mine", env=os.environ)
    weights = cards.read(cli.folder / "mine")["configuration"]["settings"]["weights"]
    assert weights == pytest.approx([16, 15, 0], abs=0.5)
