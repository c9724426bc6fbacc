import numpy as np
import pytest
import torch
from torch import nn

from air import LEVEL, impair
from semcom.errors import InputError
from semcom.link.codecs.codec import open_codec
from semcom.link.experiments.received_items import ReceivedItems, collect
from semcom.link.measurements import measure
from semcom.modem import Framer
from semcom.recording import Annotation, Writer, open_recording
from semcom_train.link.custom import make_codec
from semcom_train.link.tensor.adapt import adapt

X = np.random.default_rng(0).standard_normal((4000, 4)).astype(np.float32)


def skewed(samples):
    """2 dB and 15° of IQ imbalance, then Rapp's amplifier."""
    mixed = samples.real * 10 ** (2 / 40) + 1j * samples.imag * 10 ** (-2 / 40) * np.exp(np.radians(15) * 1j)
    return mixed / (1 + (np.abs(mixed) / (2 * LEVEL)) ** 4) ** 0.25


def record(path, codec, items, radio):
    rng, framer = np.random.default_rng(1), Framer(run=1)
    with Writer(path, 1e6) as writer:
        for number, part in enumerate(np.array_split(items, 20)):
            samples = impair(radio(framer.frame(codec.encode(part)[0], codec.fingerprint)), rng, 25)
            place = writer.samples_written, len(samples)
            writer.annotate(Annotation(*place, 1, number, codec.fingerprint, items=part.ravel()))
            writer.write(samples)
    return open_recording(path)


def test_it_wins_back_what_a_poor_radio_costs(cli, tmp_path):
    codec = make_codec(nn.Identity(), nn.Identity(), tmp_path / "mine", X, steps=0, waveform="burst")
    record(tmp_path / "bench", codec, X[:2000], skewed)
    result = cli.json(
        "link", "finetune", "bench.sigmf-meta", "--model", "mine", "-o", "tuned", "--steps", 450
    )
    tuned = open_codec(tmp_path / "tuned")
    assert tuned.fingerprint == codec.fingerprint
    ideal, unseen = (
        collect(measure(record(tmp_path / name, codec, X[2000:], radio)), codec)[0]
        for name, radio in (("ideal", lambda x: x), ("unseen", skewed))
    )
    best, before, after = (
        ideal.score(codec)["nmse"],
        unseen.score(codec)["nmse"],
        unseen.score(tuned)["nmse"],
    )
    assert before > 5 * best and before - after > 0.75 * (before - best)
    assert result["held_out"] == 400
    assert result["after"]["nmse"] == pytest.approx(after, rel=0.3)


@pytest.mark.slow
def test_the_decoders_own_weights_are_trained_and_a_second_round_keeps_the_first(tmp_path):
    torch.manual_seed(0)
    labels = X.argmax(1)
    decoder = nn.Sequential(nn.Linear(4, 16), nn.ReLU(), nn.Linear(16, 4))
    codec = make_codec(nn.Identity(), decoder, tmp_path / "untrained", X, labels=labels, steps=0)
    items = np.column_stack([X, labels]).astype(np.float32)
    received = ReceivedItems(items, codec.encode(items)[0].reshape(-1, 2), np.full(len(X), 30.0))
    learning, stopping, held_out = received.split(0)
    once = adapt(codec, learning, stopping, tmp_path / "once", 600)
    twice = adapt(once, learning, stopping, tmp_path / "twice", 3)
    assert held_out.score(codec)["accuracy"] < 0.5
    assert min(held_out.score(each)["accuracy"] for each in (once, twice)) > 0.9
    assert len(twice.card["finetuning"]) == 2


def test_an_item_that_was_sent_again_is_never_both_learned_and_held_out():
    items = np.tile(X[:20], (5, 1))
    parts = ReceivedItems(items, items.view(np.complex64), np.zeros(100)).split(0)
    assert [len(np.unique(part.items, axis=0)) for part in parts] == [12, 4, 4]
    with pytest.raises(InputError, match="4 different items"):
        parts[1].split(0)


def test_another_models_recording_is_refused(tmp_path):
    ours, theirs = (
        make_codec(nn.Identity(), nn.Identity(), tmp_path / str(k), k * X, steps=0) for k in (1, 2)
    )
    with pytest.raises(InputError, match="another model"):
        collect(measure(record(tmp_path / "bench", theirs, X[:40], lambda x: x)), ours)


def test_a_table_of_speeds_is_found_beside_its_recording_and_adapted(cli, tmp_path):
    np.save(tmp_path / "speeds.npy", np.linspace(-30, 30, 600))
    cli.json("link", "train", "--scheme", "qam", "--min", -30, "--max", 30, "--unit", "m/s", "--out", "speed")
    cli.json("link", "transmit", "speeds.npy", "--model", "speed", "--to", "bench.sigmf-meta")
    result = cli.json("link", "finetune", "bench.sigmf-meta", "--out", "tuned", "--steps", 5)
    assert (result["messages"], result["after"]) == (600, {"bler": 0, "rmse": 0})
    assert open_codec(tmp_path / "tuned").config.unit == "m/s"
