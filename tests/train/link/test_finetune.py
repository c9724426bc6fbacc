import numpy as np
import pytest

from air import LEVEL, complex_noise, impair
from semcom.link.decoder import Decoder
from semcom.link.experiments.received_examples import collect
from semcom.link.measurements import measure
from semcom.link.model import LinkModel
from semcom.modem import Framer
from semcom.recording import Annotation, Writer, open_recording
from semcom_train.link.finetune import finetune


def poor_transmitter(samples):
    """2 dB and 15° of IQ imbalance, then Rapp's amplifier, saturating 4 dB above the mean power."""
    skewed = samples.real * 10 ** (2 / 40) + 1j * samples.imag * 10 ** (-2 / 40) * np.exp(np.radians(15) * 1j)
    return skewed / (1 + (np.abs(skewed) / (10 ** (4 / 20) * LEVEL)) ** 4) ** 0.25


def record(path, model, radio, seed, bursts=300, per_burst=64, messages=256, snr_db=20):
    rng, framer = np.random.default_rng(seed), Framer(run=seed)
    with Writer(path, 1e6) as writer:
        for number in range(bursts):
            sent = rng.integers(messages, size=per_burst)
            frame = framer.frame(model.constellation[sent].ravel(), model.fingerprint)
            samples = impair(radio(frame), rng, snr_db)
            truth = (seed, number, model.fingerprint, model.config.distances_m[sent])
            writer.annotate(Annotation(writer.samples_written, len(samples), *truth))
            writer.write(samples)
    return open_recording(path)


def examples(path, model, radio, seed, **options):
    found, lost = collect(measure(record(path, model, radio, seed, **options)), model)
    assert lost == 0
    return found


@pytest.mark.slow
@pytest.mark.parametrize(("name", "snr_db"), [("robust", 21), ("baseline-s1", 15)])
def test_it_wins_back_half_of_what_a_poor_radio_costs(cli, tmp_path, name, snr_db):
    model = LinkModel.load(name)
    record(tmp_path / "bench", model, poor_transmitter, 1, snr_db=snr_db)
    result = cli.json(
        "link", "finetune", "bench.sigmf-meta", "--model", name, "--out", "tuned", "--steps", 600
    )
    tuned = LinkModel.load(tmp_path / "tuned")
    assert tuned.fingerprint == model.fingerprint

    ideal = examples(tmp_path / "ideal", model, lambda x: x, 2, snr_db=snr_db).score(Decoder(model))["bler"]
    unseen = examples(tmp_path / "unseen", model, poor_transmitter, 3, snr_db=snr_db)
    before, after = (unseen.score(Decoder(receiver))["bler"] for receiver in (model, tuned))
    assert before >= 3 * ideal
    assert before - after >= (before - ideal) / 2
    assert result["held_out"] == 60 * 64
    for stated, bler in ((result["before"], before), (result["after"], after)):
        assert stated["bler"] == pytest.approx(bler, abs=4 * np.sqrt(bler / result["held_out"]))


@pytest.mark.slow
def test_a_recording_of_near_gaps_does_not_spoil_the_far_ones(tmp_path):
    model = LinkModel.load("baseline-s1")
    learning, stopping, _ = examples(
        tmp_path / "a", model, poor_transmitter, 1, messages=60, snr_db=15
    ).split(0)
    tuned = finetune(model, learning, stopping, tmp_path / "tuned", 500)
    again = finetune(tuned, learning, stopping, tmp_path / "again", 1)
    everywhere = examples(tmp_path / "b", model, poor_transmitter, 2, snr_db=15)
    before, after, later = (everywhere.score(Decoder(each))["bler"] for each in (model, tuned, again))
    assert after < before
    assert later == pytest.approx(after, rel=0.05)
    assert len(again.card["finetuning"]) == 2


def test_the_three_parts_share_no_burst(tmp_path):
    parts = examples(tmp_path / "a", LinkModel.load(), lambda x: x, 1, bursts=12).split(0)
    assert sorted(burst for part in parts for burst in set(part.burst)) == list(range(12))
    assert [len(part) for part in parts] == [8 * 64, 2 * 64, 2 * 64]


def test_a_recording_that_cannot_teach_is_refused(cli, tmp_path):
    record(tmp_path / "short", LinkModel.load("qam"), lambda x: x, 1, bursts=3)
    with Writer(tmp_path / "bare", 1e6) as writer:
        writer.write(complex_noise(np.random.default_rng(0), 1000))
    refusal = ("link", "finetune", "--out", "tuned")
    assert "another model (qam)" in cli.error(*refusal, "short.sigmf-meta")
    assert "at least 500 messages" in cli.error(*refusal, "short.sigmf-meta", "--model", "qam")
    assert "no annotations" in cli.error(*refusal, "bare.sigmf-meta")
    assert not (tmp_path / "tuned").exists()
