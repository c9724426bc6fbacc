"""Pictures of any size, and items whose length changes, through the commands and the blocks."""

import csv

import numpy as np
import pmt
import pytest
import torch
from gnuradio import blocks, semcom
from PIL import Image
from torch.nn import functional

from graphs import Graph
from semcom.link.codecs.codec import open_codec
from semcom.link.sources.source import Request
from semcom.link.traces import open_trace
from semcom.recording import open_recording
from semcom_train.link.custom import make_codec
from toy_codecs import module

RNG = np.random.default_rng(0)
VECTORS = RNG.uniform(-1, 1, (24, 12)).astype(np.float32)
SIZES = [(16, 16), (33, 21), (205, 217), (7, 50)]  # the third takes four bursts
PIXELS = [RNG.integers(0, 256, (*size, 3), np.uint8) for size in SIZES]
AIR = "air.sigmf-meta"


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder, settings = tmp_path_factory.mktemp("codecs"), {"steps": 0, "device": "cpu"}
    encoder = module(lambda self, x: functional.pixel_unshuffle(x - 0.5, 2))
    decoder = module(lambda self, y: functional.pixel_shuffle(y, 2) + 0.5)
    make_codec(encoder, decoder, folder / "pixels", RNG.random((6, 3, 16, 16)), **settings)
    encoder = module(lambda self, x, rate: x * (torch.arange(12) < 12 * rate))
    make_codec(encoder, torch.nn.Identity(), folder / "rated", VECTORS, rates=[1, 0.5], **settings)
    encoder = module(lambda self, x: (x, x > 0))
    make_codec(encoder, torch.nn.Identity(), folder / "masked", VECTORS, **settings)
    (folder / "in").mkdir()
    for index, pixels in enumerate(PIXELS):
        Image.fromarray(pixels).save(folder / "in" / f"{index}.png")
    np.save(folder / "vectors.npy", VECTORS)
    return folder


def silence(cli, annotation):
    """Its first eighth, and so the header of its first burst."""
    burst = open_recording(cli.folder / AIR).annotations[annotation]
    samples = np.memmap(cli.folder / "air.sigmf-data", np.complex64)
    samples[burst.sample : burst.sample + burst.length // 8] = 0
    samples.flush()


def test_pictures_keep_their_sizes_and_a_lost_burst_erases_scattered_pixels(cli, models):
    model = "--model", models / "pixels"
    cli("link", "transmit", models / "in", *model, "--to", AIR)
    silence(cli, 2)
    result = cli.json("link", "receive", AIR, *model, "-o", "out", "-o", "out.csv")
    assert [result[key] for key in ("received", "scored", "lost", "partial", "lost_parts")] == [4, 4, 0, 1, 1]
    rows = list(csv.DictReader((cli.folder / "out.csv").read_text().splitlines()))
    assert [(int(row["height_px"]), int(row["width_px"])) for row in rows] == SIZES
    assert [float(row["sent_symbols"]) for row in rows[:2]] == [16 * 16 * 3 / 2, 34 * 22 * 3 / 2 + 4 * 32]
    received = [np.array(Image.open(cli.folder / f"out/{index:06}.png"), int) for index in range(4)]
    right = [np.abs(given - sent) <= 1 for given, sent in zip(received, PIXELS, strict=True)]
    assert right[0].all() and right[1].all() and right[3].all()
    for corner in right[2][:60, :60], right[2][-60:, -60:]:
        assert corner.mean() == pytest.approx(0.75, abs=0.03)
    assert np.abs(received[2][~right[2]] - 127.5).max() < 1
    told = cli.json("link", "receive", AIR, *model, "--truth", models / "in")
    assert told["psnr_db"] == pytest.approx(result["psnr_db"])


def test_a_picture_of_odd_sides_fills_whole_pages_on_a_stream(models):
    codec = open_codec(models / "pixels")
    items = open_trace(models / "in/2.png", codec, Request(own_size=True)).items
    assert items.nbytes % 4096 == 0
    np.testing.assert_allclose(255 * codec.truth(items)["items"][0], PIXELS[2].transpose(2, 0, 1), atol=1e-3)


def test_settings_follow_a_models_name(cli, models):
    command = "link", "simulate", models / "in", "--snr", 30, "--model"
    cli(*command, f"{models / 'pixels'}:size=20x10,provider=cpu", "-o", "out.npy")
    assert np.load(cli.folder / "out.npy").shape == (4, 3, 10, 20)
    for setting, remedy in [
        ("provider=abacus", "CPU"),
        ("size=big", "size=768x512"),
        ("rate=2", "leave `rate` out"),
        ("colour=red", "choose from size, rate, provider"),
    ]:
        assert remedy in cli.error(*command, f"{models / 'pixels'}:{setting}")


def test_the_symbols_of_a_choice_are_counted(cli, models):
    command = "link", "simulate", models / "vectors.npy", "--snr", 40, "-o", "out.npy", "--force", "--model"
    assert cli.json(*command, f"{models / 'rated'}:rate=0.5")["symbols_per_item"] == 3
    np.testing.assert_allclose(np.load(cli.folder / "out.npy"), VECTORS * (np.arange(12) < 6), atol=0.05)
    spent = np.mean(((VECTORS > 0).sum(1) + 1) // 2) + 4 * 32
    assert cli.json(*command, models / "masked")["symbols_per_item"] == pytest.approx(spent)
    np.testing.assert_allclose(np.load(cli.folder / "out.npy"), VECTORS.clip(0), atol=0.05)


def test_a_sweep_counts_each_rates_symbols_under_its_own_name(cli, models):
    rates = [word for rate in (1, 0.5) for word in ("--model", f"{models / 'rated'}:rate={rate}")]
    sweep = "link", "sweep", *rates, "--items", models / "vectors.npy", "--rival", "none", "--snr", 20
    points = cli.json(*sweep, "--bursts", 2)["points"]
    assert {each["model"]: each["symbols_per_item"] for each in points} == {
        "rated:rate=1": 6,
        "rated:rate=0.5": 3,
    }


@pytest.mark.parametrize("lost_part", [0, 2])
def test_a_sweep_decodes_a_picture_that_lacks_a_burst(cli, models, lost_part):
    np.save(cli.folder / "in.npy", np.stack([PIXELS[2]] * 4))
    model = f"{models / 'pixels'}:size=217x205"
    sweep = "link", "sweep", "--model", model, "--items", "in.npy", "--rival", "none", "--snr", 40
    cli(*sweep, "--to", AIR, "--out", "sent")
    silence(cli, 3 + lost_part)  # of the second picture, which takes three
    (point,) = cli.json(*sweep, "--from", AIR)["points"]
    assert (point["sent"], point["lost"], point["partial"]) == (2, 0, 1)
    values = PIXELS[2] / 255
    assert point["nmse"] == pytest.approx(np.mean((values - 0.5) ** 2) / np.mean(values**2) / 6, rel=0.03)


@pytest.mark.parametrize("stages", [0, 2, 4])
def test_the_blocks_carry_pictures_of_any_size_as_pdus(models, stages):
    model = models / "pixels"
    middle = [semcom.framer(waveform="ofdm"), semcom.synchroniser(waveform="ofdm")] if stages == 4 else []
    first, last = (semcom.encoder, semcom.decoder) if stages else (semcom.transmitter, semcom.receiver)
    first, last = first(model, input_type="message"), last(model)
    graph = Graph(first, *middle, last)
    received = graph.collect(last, "items")
    for pixels in PIXELS:
        metadata = pmt.to_pmt({"shape": pixels.shape})
        first._handlers["items"](pmt.cons(metadata, pmt.to_pmt(pixels.ravel())))
    first.finish()
    graph.finish()
    assert [metadata["burst"] for metadata, _ in received()] == [0, 1, 2, 3]
    for (metadata, values), pixels in zip(received(), PIXELS, strict=True):
        np.testing.assert_allclose(255 * values.reshape(metadata["shape"]), pixels.transpose(2, 0, 1), atol=1)


@pytest.mark.parametrize("setting", [":size=20x10", ""])
def test_a_stream_has_the_size_that_its_model_is_named_with(models, setting, capsys):
    model, sink = f"{models / 'pixels'}:size=20x10", blocks.vector_sink_f(600 if setting else 768)
    items, receiver = RNG.random((3, 3, 10, 20), np.float32), semcom.receiver(f"{models / 'pixels'}{setting}")
    Graph(semcom.gap_source(items, model=model), semcom.transmitter(model), receiver, sink).finish()
    np.testing.assert_allclose(sink.data(), items.ravel() if setting else [], atol=0.01)
    assert ("pixels:size=20x10" in capsys.readouterr().err) != bool(setting)


@pytest.mark.parametrize("stages", [0, 2])
def test_the_blocks_stream_items_whose_length_changes(models, stages):
    model, sink = models / "masked", blocks.vector_sink_f(12)
    first, last = (semcom.encoder, semcom.decoder) if stages else (semcom.transmitter, semcom.receiver)
    Graph(semcom.gap_source(VECTORS, model=model), first(model, per_burst=3), last(model), sink).finish()
    np.testing.assert_allclose(np.reshape(sink.data(), VECTORS.shape), VECTORS.clip(0), atol=0.01)


def test_a_missing_folder_asks_for_no_one_size(cli):
    error = cli.error("link", "simulate", "photos/", "--model", "picture")
    assert "no file or folder photos/" in error and "any height and width" in error
