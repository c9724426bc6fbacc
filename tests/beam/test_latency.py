import csv
import io
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from semcom.beam.array import LinearArray
from semcom.beam.codebook import dft
from semcom.beam.evaluate import evaluate
from semcom.beam.evaluate import predict as predicted
from semcom.beam.instant import Instant
from semcom.beam.latency import NO_ROW, Timing
from semcom.beam.messages.prediction import PredictionMessage, messages, parse
from semcom.beam.model import BeamModel
from semcom.beam.predictor import Predictor
from semcom.beam.sensing.replay import Replay
from semcom.cli.beam.predict import predict
from semcom.datasets import Dataset, Measurements, write_measurements
from semcom.errors import InputError

ARRAY, ROWS = LinearArray(16), 30
MODEL = BeamModel.geometric(ARRAY, dft(16), 0.1)


def drive():
    """Two passes at 10 m/s, abreast of the array. A power is the probability that its beam is best."""
    along = np.tile(np.arange(ROWS) - ROWS / 2, 2)
    facing = np.exp(1j * np.radians(ARRAY.boresight_deg))
    place = complex(*ARRAY.position_m[:2]) + facing * (10 + 1j * along)
    position_m = np.column_stack([place.real, place.imag, 0 * along + ARRAY.position_m[2]])
    broad = Predictor(BeamModel.geometric(ARRAY, dft(16), 1.0))
    power = broad.step(Instant(0.0, range(2 * ROWS), position_m)).probability + 0.01
    return Measurements(
        np.arange(2 * ROWS) // ROWS, 0.1 * np.arange(2 * ROWS), position_m=position_m, power=power
    )


@given(st.lists(st.tuples(st.integers(1, 40), st.integers(0, 2)), max_size=30), st.integers(1, 60))
def test_a_rows_source_is_its_users_newest_that_is_old_enough(rows, latency):
    ticks, user = np.cumsum([each[0] for each in rows], dtype=int), np.array([each[1] for each in rows], int)
    timing = Timing.of_rows(0.01 * ticks, user, 0.01 * latency)
    for row in range(len(rows)):
        own = np.flatnonzero(user == user[row])
        assert timing.source[row] == max(own[ticks[own] <= ticks[row] - latency], default=NO_ROW)
        assert timing.target[row] == min(own[ticks[own] >= ticks[row] + latency], default=NO_ROW)


def test_a_prediction_is_for_where_the_user_will_be():
    position_m, predictor = drive().position_m, Predictor(MODEL)
    for row in range(13):
        prediction = predictor.step(Instant(0.1 * row, [0], position_m[[row]]), ahead_s=0.5, age_s=0.2)
    sent, later = Predictor(MODEL).step(Instant(0.0, [0, 1], position_m[[14, 17]])).top(1)[:, 0]
    (message,) = messages(prediction, MODEL)
    assert (message.now_beams[0], message.beams[0], message.lead_s) == (sent, later, pytest.approx(0.3))
    assert sent != later and parse(message.encode()) == message


def test_a_message_with_no_latency_has_no_new_keys():
    assert not {"age_s", "ahead_s", "now_beams", "now_probabilities"} & PredictionMessage((1,)).plain().keys()


def test_every_rival_is_charged(tmp_path):
    table = drive()
    write_measurements(tmp_path / "drive", table)
    loop = evaluate(Dataset(tmp_path / "drive"), MODEL, [0, 1], warn=print, probes=2, latency_s=0.3)[
        "closed_loop"
    ]
    power = table.power[:ROWS]
    held = power[np.arange(3, ROWS), power[:-3].argmax(1)]
    assert loop["sweep"]["power_loss_db"] == pytest.approx(
        np.mean(10 * np.log10(power[3:].max(1) / held)), 1e-3
    )
    assert loop["likeliest"]["power_loss_db"] == pytest.approx(loop["sweep"]["power_loss_db"], 0.1)
    assert (
        loop["controller"]["power_loss_db"]
        < loop["tracker"]["power_loss_db"]
        < loop["sweep"]["power_loss_db"]
    )
    with pytest.raises(InputError, match="lower --latency"):
        evaluate(Dataset(tmp_path / "drive"), MODEL, [0, 1], latency_s=5)


def test_a_segmenters_time_is_charged_on_top_and_aimed_for(tmp_path, monkeypatch):
    class Segmenting(Replay):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            self.segmenter, self.instants = "stands in for one", Replay(*arguments).instants

    write_measurements(tmp_path / "drive", drive())
    dataset = Dataset(tmp_path / "drive")
    a_row_more = predicted(dataset, MODEL, warn=print, latency_s=0.3)
    monkeypatch.setattr("semcom.beam.evaluate.Replay", Segmenting)
    segmented = predicted(dataset, MODEL, warn=print, latency_s=0.2)
    assert segmented.probability == pytest.approx(a_row_more.probability, abs=1e-4)


def test_the_beam_in_force_depends_on_no_newer_row(tmp_path):
    (tmp_path / "model").mkdir()
    MODEL.write_card(tmp_path / "model")

    def listed(name, table):
        write_measurements(tmp_path / name, table)
        words = [tmp_path / name, "--model", tmp_path / "model", "--probes", 2, "--latency", 0.3]
        printed = CliRunner().invoke(predict, list(map(str, words)), catch_exceptions=False).stdout
        return [(row["held"], row["beam_1"]) for row in csv.DictReader(io.StringIO(printed))][:ROWS]

    table, changed = drive(), np.arange(2 * ROWS)[:, None] >= 12
    power, position_m = np.where(changed, table.power[::-1], table.power), table.position_m + 4 * changed
    before, after = listed("a", table), listed("b", replace(table, power=power, position_m=position_m))
    assert before[:15] == after[:15] and before[15] != after[15]


def test_a_table_with_no_times_is_told_what_its_latency_means(cli):
    MODEL.write_card(cli.folder)
    write_measurements(cli.folder / "timed", drive())
    write_measurements(cli.folder / "untimed", replace(drive(), time_s=None))
    for command in ("predict", "evaluate"):
        assert "0.1 s apart" in cli("beam", command, "untimed", "--model", ".", "--latency", "0.2").stderr
        assert "0.1 s apart" not in cli("beam", command, "untimed", "--model", ".").stderr
        assert "0.1 s apart" not in cli("beam", command, "timed", "--model", ".", "--latency", "0.2").stderr


def test_probes_of_empty_powers_give_no_held_beam_in_silence(cli):
    MODEL.write_card(cli.folder)
    table, row = drive(), np.arange(2 * ROWS)[:, None]
    for name, kept in (("some", row >= 5), ("none", np.arange(16) == 0)):
        write_measurements(
            cli.folder / name, replace(table, power=np.where(kept, table.power, np.nan)), warn=print
        )
    words = "--model", ".", "--probes", "2"
    assert "no power for 10 of 120 probes" in cli("beam", "predict", "some", *words).stderr
    assert "leave out --probes" in cli("beam", "predict", "none", *words, status=2).stderr
