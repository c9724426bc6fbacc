import json
import math
import shutil
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

from air import complex_noise
from semcom.errors import InputError
from semcom.link.budget import LinkBudget
from semcom.link.decoder import Decoder
from semcom.link.experiments.monte_carlo import evaluate
from semcom.link.model import LinkModel
from semcom.link.table import qam


def noisy(model, count, seed=0):
    rng = np.random.default_rng(seed)
    sent = rng.integers(model.config.messages, size=count)
    snr_db = model.config.budget.draw_snr_db(model.config.distances_m[sent], rng).clip(max=35)
    noise = complex_noise(rng, (count, model.config.symbols)) * 10 ** (-snr_db[:, None] / 20)
    return model.constellation[sent] + noise, snr_db


def log_likelihood(model, symbols, snr_db):
    return -np.sum(np.abs(symbols[:, None] - model.constellation) ** 2, axis=2) * 10 ** (snr_db[:, None] / 10)


@pytest.mark.parametrize(("name", "method"), [("robust", "map"), ("robust", "neural"), ("spl-s3", "map")])
def test_the_posterior_is_bayes_rule(name, method):
    model = LinkModel.load(name)
    symbols, snr_db = noisy(model, 2000)
    expected = special.softmax(log_likelihood(model, symbols, snr_db), axis=1)
    decided = Decoder(model, method).decode(symbols, snr_db, posterior=True)
    np.testing.assert_allclose(decided.posterior, expected, atol=1e-4)
    np.testing.assert_array_equal(decided.message, expected.argmax(axis=1))
    np.testing.assert_allclose(decided.confidence, expected.max(axis=1), atol=1e-4)
    np.testing.assert_allclose(decided.estimate_m, expected @ np.arange(1, 257), atol=0.01)


def test_the_prior_is_the_budgets_shadowing():
    model = LinkModel.load("min-bler")
    decided = Decoder(model).decode(np.full((1, 2), np.nan), np.array([20]), np.array([20]), posterior=True)
    expected = stats.norm.pdf(20, 77.23 - 28 * np.log10(np.arange(1, 257)), 3.08)
    np.testing.assert_allclose(decided.posterior[0], expected / expected.sum(), atol=3e-4)


@pytest.mark.parametrize("name", ["spl-s1", "min-bler"])
@given(cuts=st.lists(st.integers(0, 700), max_size=4))
def test_decisions_do_not_depend_on_how_rows_are_grouped(name, cuts):
    model = LinkModel.load(name)
    decoder, (symbols, snr_db) = Decoder(model), noisy(model, 700)
    whole = decoder.decode(symbols, snr_db, snr_db)
    pieces = np.split(np.arange(700), sorted(cuts))
    parts = [decoder.decode(symbols[rows], snr_db[rows], snr_db[rows]) for rows in pieces]
    np.testing.assert_array_equal(np.concatenate([part.message for part in parts]), whole.message)
    np.testing.assert_allclose(
        np.concatenate([part.estimate_m for part in parts]), whole.estimate_m, atol=1e-3
    )


@pytest.mark.parametrize("name", ["spl-s1", "min-rmse"])
@given(values=st.lists(st.floats(width=32), min_size=6, max_size=6))
def test_any_input_gives_a_reading_in_range(name, values):
    symbols = np.array([values[:4]], np.float32).view(np.complex64)
    decided = Decoder(LinkModel.load(name)).decode(symbols, np.array(values[4:5]), np.array(values[5:]), True)
    assert 1 - 1e-3 <= decided.estimate_m[0] <= 256 + 1e-3
    assert 1 / 257 < decided.confidence[0] <= 1
    assert decided.posterior.sum() == pytest.approx(1, abs=1e-4)


def test_the_noise_variance_changes_no_decision_of_the_papers_receiver():
    model = LinkModel.load("spl-s1")
    symbols, snr_db = noisy(model, 2000)
    told, misled = (Decoder(model).decode(symbols, snr).message for snr in (snr_db, snr_db[::-1]))
    np.testing.assert_array_equal(told, misled)


def test_a_bench_link_sets_off_the_priors_warning():
    model = LinkModel.load("min-bler")
    decoder = Decoder(model)
    decoder.decode(model.constellation[:40], np.full(40, 35), 30 + np.arange(40) / 100)
    assert "link calibrate" in decoder.warning()


def test_qam_is_gray_labelled():
    points = qam.gray_qam(256, 2)
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    first, second = np.nonzero(np.isclose(distances, 2 / math.sqrt(10)))
    assert len(first) == 256 * 6
    assert {int(bits).bit_count() for bits in first ^ second} == {1}
    np.testing.assert_array_equal(LinkModel.load("qam").constellation, points)


def test_the_monte_carlo_and_its_interval_meet_the_textbook_16_qam():
    per_axis = 1.5 * stats.norm.sf(math.sqrt(10**1.4 / 5))
    expected, model, link = 1 - (1 - per_axis) ** 4, LinkModel.load("qam"), LinkBudget(14, 0, 0)
    result = evaluate(Decoder(model), link)
    low, high = result.bler_interval
    assert low < expected < high
    exact = stats.binomtest(round(result.bler * result.sent), result.sent).proportion_ci(method="wilson")
    assert (low, high) == pytest.approx(exact)
    assert qam.bler(link, model.config) == pytest.approx(expected, rel=1e-4)


@pytest.mark.slow
def test_the_rmse_interval_is_as_wide_as_runs_scatter():
    model = LinkModel.load("qam")
    small = replace(
        model, config=replace(model.config, messages=16, symbols=1), constellation=qam.gray_qam(16, 1)
    )
    runs = [evaluate(Decoder(small), LinkBudget(12, 0, 3), seed=seed).accuracy for seed in range(60)]
    low, high = runs[0].average_rmse_interval_m
    assert (high - low) / 2 == pytest.approx(1.96 * np.std([run.average_rmse_m for run in runs]), rel=0.25)


def test_power_control_spends_the_same_mean_power_and_helps():
    config = LinkModel.load("qam").config
    controlled = qam.power_controlled(config.budget, config)
    power_db = controlled.mean_snr_db(config.distances_m) - config.budget.mean_snr_db(config.distances_m)
    assert np.mean(10 ** (power_db / 10)) == pytest.approx(1)
    assert qam.bler(controlled, config) < qam.bler(config.budget, config) / 2


def test_the_budgets_give_the_known_snrs():
    assert LinkBudget.scenario(1).mean_snr_db(256) == pytest.approx(9.80, abs=0.01)
    # 20 dBm, less 47.86 dB of free space at 5.9 GHz and 56 dB to 100 m, over a floor of -108.01 dBm
    assert LinkBudget.log_distance().mean_snr_db(100) == pytest.approx(24.15, abs=0.01)


def test_a_budget_file_comes_back_as_it_was_saved(tmp_path):
    budget = LinkBudget(61.5, 2.2, 4, 28)
    budget.save(tmp_path / "b.json")
    assert LinkBudget.named(tmp_path / "b.json") == budget


@pytest.mark.parametrize(
    ("file", "content", "words"),
    [
        ("card.json", b"{", "damaged"),
        ("card.json", json.dumps({"format_version": 99}).encode(), "upgrade"),
        ("card.json", json.dumps({"format_version": 1, "kind": "link"}).encode(), "damaged"),
        ("constellation.npy", b"", "damaged"),
        ("decoder.onnx", b"not a graph", "cannot run"),
    ],
)
def test_a_damaged_model_is_refused(tmp_path, file, content, words):
    folder = shutil.copytree(LinkModel.load("spl-s1").folder, tmp_path / "model")
    (folder / file).write_bytes(content)
    with pytest.raises(InputError, match=words):
        Decoder(LinkModel.load(folder)).decode(np.zeros((1, 2)), np.zeros(1))
