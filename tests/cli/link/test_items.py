"""Vectors, pictures, classes and long items through the commands and the blocks."""

import csv
import json
import shutil
from xml.etree import ElementTree

import numpy as np
import pmt
import pytest
from gnuradio import blocks, semcom
from PIL import Image

from graphs import Graph
from semcom.errors import InputError
from semcom.link import measurements
from semcom.link.budget import LinkBudget
from semcom.link.codecs.codec import open_codec
from semcom.link.sources.feeds import ItemFeed
from semcom.link.traces import open_trace
from semcom.recording import open_recording
from toy_codecs import analog

RNG = np.random.default_rng(0)
ITEMS = {
    "vectors": RNG.uniform(-1, 1, (40, 8)).astype(np.float32),
    "pictures": RNG.integers(0, 256, (12, 3, 4, 6)).astype(np.float32) / 255,
    "long": RNG.uniform(-1, 1, (4, 70_002)).astype(np.float32),
}
VECTORS = ITEMS["vectors"]
AIR = "air.sigmf-meta"


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("codecs")
    for name, items in ITEMS.items():
        analog(folder / name, items, picture=name == "pictures")
        np.save(folder / f"{name}.npy", items)
    analog(folder / "classes", VECTORS, labels=VECTORS.argmax(1))
    return folder


def send(cli, models, name, *options):
    source, model = models / f"{name}.npy", models / name
    return cli.json("link", "transmit", source, "--model", model, "--to", AIR, *options)


def silence(cli, *bursts, start=0):
    annotations = open_recording(cli.folder / AIR).annotations
    samples = np.memmap(cli.folder / "air.sigmf-data", np.complex64)
    for each in (annotations[number] for number in bursts):
        samples[each.sample + int(start * each.length) : each.sample + each.length] = 0
    samples.flush()


@pytest.mark.slow
def test_a_simulation_has_the_error_of_its_snr(cli, models):
    command = "link", "simulate", models / "vectors.npy", "--model", models / "vectors"
    result = cli.json(*command, "--snr", 15, "--per-burst", 3, "-o", "out.npy")
    received = np.load(cli.folder / "out.npy")
    assert result["nmse"] == pytest.approx(np.square(received - VECTORS).sum() / np.square(VECTORS).sum())
    assert -10 * np.log10(result["nmse"]) == pytest.approx(15, abs=1.2) and result["readings"] == 40
    assert "NMSE" in cli(*command, "--distance", 10, "--senders", 2, "--total", 3, "--out", "two").stdout
    for name in ("items.npy", "items-sender-1.npy"):
        assert np.load(cli.folder / "two" / name).shape == (3, 8)
    assert "no tracker" in cli.error(*command, "--track")
    assert "(N, 8)" in cli.error("link", "simulate", models / "long.npy", "--model", models / "vectors")


def test_lost_items_are_nan_and_count_against_a_limit(cli, models):
    send(cli, models, "vectors", "--per-burst", 3)
    replay = "link", "receive", AIR, "--model", models / "vectors", "--max-distortion", 0.01
    assert cli.json(*replay, "-o", "out.csv", "-o", "out.jsonl")["passed"]
    lines = (cli.folder / "out.jsonl").read_text().splitlines()
    assert np.allclose([json.loads(line)["item"] for line in lines], VECTORS, atol=0.02)
    assert cli.json(*replay, "--truth", "out.csv", "--per-burst", 3)["nmse"] < 1e-10
    silence(cli, 0, 5, 13)
    result = cli.json(*replay, "-o", "out.npy", "--junit", "out.xml", status=1)
    lost, received = [0, 1, 2, 15, 16, 17, 39], np.load(cli.folder / "out.npy")
    assert np.flatnonzero(np.isnan(received).all(1)).tolist() == lost
    assert np.nanmax(np.abs(received - VECTORS)) < 0.02 and result["nmse"] < 1e-3
    share = np.square(VECTORS[lost]).sum() / np.square(VECTORS).sum()
    assert result["with_lost"]["nmse"] == pytest.approx(share, abs=1e-3)
    assert "nmse is" in ElementTree.parse(cli.folder / "out.xml").find(".//failure").get("message")
    assert "--min-psnr" in cli.error(*replay, "--min-psnr", 20)
    assert "--force" in cli.error(*replay, "-o", "out.npy")


def test_an_item_that_is_missing_shifts_no_other(cli, models):
    given = VECTORS[:8].copy()
    given[2, 3] = np.nan
    np.save(cli.folder / "in.npy", given)
    rows = np.column_stack([np.arange(8) / 10, given])
    header = "time,a,b,c,d,e,f,g,h"
    np.savetxt(cli.folder / "in.csv", np.delete(rows, 5, 0), delimiter=",", header=header, comments="")
    for name, holes in (("in.npy", [2]), ("in.csv", [2, 5])):
        cli("link", "simulate", name, "--model", models / "vectors", "--snr", 50, "-o", "out.npy", "--force")
        received = np.load(cli.folder / "out.npy")
        assert np.flatnonzero(np.isnan(received).all(1)).tolist() == holes
        assert np.nanmax(np.abs(received - given)) < 0.05


def test_gaps_go_from_and_to_npy_and_a_bare_file_needs_its_rate_alone(cli):
    np.save(cli.folder / "gaps.npy", [10, 20, 30, 40])
    cli("link", "transmit", "gaps.npy", "--to", AIR, "--rate", "2M")
    silence(cli, 1, 3)
    (cli.folder / "air.sigmf-data").rename(cli.folder / "air.iq")
    cli("link", "receive", "air.iq", "--rate", "2M", "--model", "robust", "--total", 4, "-o", "out.npy")
    np.testing.assert_array_equal(np.load(cli.folder / "out.npy"), [10, np.nan, 30, np.nan])


def test_pictures_go_from_folder_to_folder_and_their_truth_lies_beside_the_json(cli, models):
    (cli.folder / "in").mkdir()
    pixels = np.rint(255 * ITEMS["pictures"]).astype(np.uint8).transpose(0, 2, 3, 1)
    for index, each in enumerate(pixels):
        Image.fromarray(each).save(cli.folder / "in" / f"shot{index}.png")
    cli("link", "transmit", "in", "--model", models / "pictures", "--to", AIR)
    assert '"semcom:items"' not in (cli.folder / AIR).read_text()
    assert "'pictures'" in cli.error("link", "receive", AIR)
    shutil.copytree(models / "pictures", cli.folder / "renamed")
    silence(cli, 2)
    result = cli.json("link", "receive", AIR, "-o", "out", "--record", "again.sigmf-meta")
    grey_db = -10 * np.log10(np.square(ITEMS["pictures"][2] - 0.5).mean())
    assert result["with_lost"]["psnr_db"] == pytest.approx((11 * result["psnr_db"] + grey_db) / 12)
    assert result["psnr_db"] > 40 and result["model"] == "renamed"
    assert cli.json("link", "receive", "again.sigmf-meta")["with_lost"] == result["with_lost"]
    assert len(list((cli.folder / "out").iterdir())) == 11 and not (cli.folder / "out/000002.png").exists()
    assert np.abs(np.array(Image.open(cli.folder / "out/000010.png"), int) - pixels[10]).max() <= 3
    assert "--force" in cli.error("link", "receive", AIR, "-o", "out")
    assert "new folder" in cli.error("link", "receive", AIR, "-o", "in", "--force")

    (cli.folder / "air.sigmf-items").unlink()
    assert "--truth" in cli.error("link", "receive", AIR, "--min-psnr", 20)
    metadata = json.loads((cli.folder / AIR).read_text())
    metadata["global"]["semcom:truth"] = "in"
    (cli.folder / AIR).write_text(json.dumps(metadata))
    assert cli.json("link", "receive", AIR, "--min-psnr", 20)["with_lost"] == result["with_lost"]


def test_pictures_from_0_to_255_must_be_bytes(models, tmp_path):
    codec, pixels = open_codec(models / "pictures"), np.rint(255 * ITEMS["pictures"])
    np.save(tmp_path / "in.npy", pixels.astype(np.uint8))
    assert np.allclose(open_trace(tmp_path / "in.npy", codec).items, pixels / 255)
    np.save(tmp_path / "in.npy", pixels.astype(np.int64))
    with pytest.raises(InputError, match="to 255"):
        open_trace(tmp_path / "in.npy", codec)


def test_a_lost_class_is_wrong_and_items_may_come_without_labels(cli, models):
    rows = np.column_stack([VECTORS, VECTORS.argmax(1)])[VECTORS.argmax(1) == 0]
    np.save(cli.folder / "rows.npy", rows)
    model = "--model", models / "classes"
    cli("link", "transmit", "rows.npy", *model, "--to", AIR)
    silence(cli, 0)
    result = cli.json("link", "receive", AIR, *model, "--min-accuracy", 0.99, status=1)
    assert (result["accuracy"], result["with_lost"]["accuracy"]) == (1, (len(rows) - 1) / len(rows))
    result = cli.json("link", "simulate", models / "vectors.npy", *model, "--snr", 50, "-o", "out.csv")
    classes = [int(row["class"]) for row in csv.DictReader((cli.folder / "out.csv").read_text().splitlines())]
    assert result["scored"] == 0 and np.mean(classes == VECTORS.argmax(1)) > 0.9


def test_a_live_line_holds_whole_items():
    parse = ItemFeed("-", 2).parse
    assert np.array_equal(parse(b"[[1, 2], [3, 4.5]]"), [[1, 2], [3, 4.5]])
    assert np.array_equal(parse(b'{"item": [1, 2]}'), [[1, 2]])
    assert not any(map(parse, (b"[1]", b'["1", "2"]', b"{}", b"[[1], [1, 2]]", b"1 2")))
    assert np.isnan(parse(b"[1, NaN, null, 2]")).tolist() == [[False, True], [True, False]]


def test_a_lost_part_is_erased_and_the_rest_of_its_item_is_decoded(cli, models):
    assert send(cli, models, "long")["sent"] == 4
    silence(cli, 1, start=0.5)
    recording = open_recording(cli.folder / AIR)
    with pytest.raises(InputError, match="'long'"):
        next(measurements.receive(recording))
    shutil.copytree(models / "long", cli.folder / "long")
    heard = [(each.number, len(each.payload), each.lost_parts) for each in measurements.receive(recording)]
    assert heard == [(0, 35_001, 0), (1, 35_001, 1), (2, 35_001, 0), (3, 35_001, 0)]
    result = cli.json("link", "receive", AIR, "-o", "out.npy")
    counts = [result[key] for key in ("sent", "lost", "partial", "lost_parts", "other_model")]
    assert counts == [4, 0, 1, 1, 0]
    received = np.load(cli.folder / "out.npy")
    erased = received == 0
    assert erased.sum(1).tolist() == [0, 2 * 17_500, 0, 0]
    assert np.abs(received - ITEMS["long"])[~erased].max() < 0.05
    assert erased[1, :7000].mean() == pytest.approx(0.5, abs=0.05)  # scattered, and not the second half
    assert not cli.json("link", "receive", AIR, "--max-lost", 0, status=1)["passed"]
    assert (cli.folder / AIR).stat().st_size < 2000


@pytest.mark.parametrize("name", ["vectors", "long"])
@pytest.mark.parametrize("stages", [0, 2, 4])
def test_the_blocks_carry_vector_streams(models, name, stages):
    model, items = models / name, ITEMS[name]
    middle = [semcom.framer(), semcom.synchroniser()] if stages == 4 else []
    first, last = (semcom.encoder, semcom.decoder) if stages else (semcom.transmitter, semcom.receiver)
    first, last, sink = first(model), last(model), blocks.vector_sink_f(items.shape[1])
    graph = Graph(semcom.gap_source(items, model=model), first, *middle, last, sink)
    if name == "vectors":
        monitor = semcom.link_monitor(model=model)
        graph.join(first, "sent", monitor)
        graph.join(last, "readings", monitor)
    graph.finish()
    assert np.abs(np.reshape(sink.data(), items.shape) - items).max() < 0.05
    assert name == "long" or (monitor.status("nmse") < 1e-3 and monitor.status("received") == 40)


def test_the_blocks_carry_pdus(models):
    model, items = models / "pictures", ITEMS["pictures"][:2].reshape(2, -1)
    transmitter, receiver = semcom.transmitter(model, input_type="message"), semcom.receiver(model)
    graph = Graph(transmitter, semcom.distance_channel(LinkBudget(50, 0, 0)), receiver)
    received, camera = graph.collect(receiver, "items"), ITEMS["pictures"][1].transpose(1, 2, 0).ravel()
    for vector in (items[0], items[0][:5], np.rint(255 * camera).astype(np.uint8)):
        transmitter._handlers["items"](pmt.cons(pmt.make_dict(), pmt.to_pmt(vector)))
    transmitter.finish()
    graph.finish()
    assert [metadata["burst"] for metadata, _ in received()] == [0, 1] and transmitter.skipped == 1
    assert np.allclose([item for _, item in received()], items, atol=0.02)
    assert semcom._vector_length(str(model)) == 72 and semcom._vector_length("nothing") == 1


def test_a_folder_takes_a_vector_models_items_and_readings(cli, models):
    send(cli, models, "vectors")
    cli("link", "receive", AIR, "--model", models / "vectors", "-o", "outdir")
    np.testing.assert_allclose(np.load(cli.folder / "outdir/items.npy"), VECTORS, atol=0.05)
    assert len((cli.folder / "outdir/readings.csv").read_text().splitlines()) == 1 + len(VECTORS)


def test_a_nan_item_shifts_no_later_row(cli, models):
    items = VECTORS[:6].copy()
    items[2, 1] = np.nan
    np.save(cli.folder / "in.npy", items)
    result = cli.json(
        "link", "simulate", "in.npy", "--model", models / "vectors", "--snr", 50, "-o", "out.npy"
    )
    items[2] = np.nan
    np.testing.assert_allclose(np.load(cli.folder / "out.npy"), items, atol=0.05)
    assert (result["sent"], result["skipped"], result["clamped"]) == (5, 1, 0)
