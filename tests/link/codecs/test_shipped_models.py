"""The shipped models, held to the figures that the documentation promises."""

import functools
from dataclasses import replace

import numpy as np
import pytest

from air import complex_noise
from semcom.io import cards
from semcom.link.budget import LinkBudget
from semcom.link.decoder import Decoder
from semcom.link.experiments import paper
from semcom.link.experiments.monte_carlo import evaluate
from semcom.link.model import DECODERS, LinkModel

SEED = 2305
PUBLISHED = {  # tables IV and III, typed apart from the product's copy
    "baseline": [(0.07, 20.04), (0.0282, 11.42), (0.0239, 10.63)],
    "spl": [(0.0129, 4.79), (0.0018, 1.54), (0.0015, 1.68)],
    "weighted": [(0.016, 4.26), (0.0023, 1.45), (0.0016, 1.51)],
}


@functools.cache
def score(name, ceiling_db=None, offset_db=0, per_distance=4000):
    model = LinkModel.load(name)
    budget = replace(model.config.budget, snr_ceiling_db=ceiling_db)
    link = replace(budget, reference_snr_db=budget.reference_snr_db + offset_db)
    return evaluate(Decoder(model, budget=budget), link, per_distance, SEED)


@pytest.mark.slow
@pytest.mark.parametrize("scenario", [1, 2, 3])
@pytest.mark.parametrize("scheme", PUBLISHED)
def test_the_papers_tables(scheme, scenario):
    name, published = f"{scheme}-s{scenario}", PUBLISHED[scheme][scenario - 1]
    config = LinkModel.load(name).config
    assert (config.decoder, config.snr_prior, config.estimator) == ("neural", False, "most-likely")
    assert (config.budget, config.symbols) == (LinkBudget.scenario(scenario), [2, 2, 4][scenario - 1])
    assert paper.PUBLISHED[scheme, scenario] == published
    measured = (score(name).bler, score(name).accuracy.average_rmse_m)
    if scheme == "baseline":
        assert measured == pytest.approx(published, rel=0.2)
    else:
        assert max(np.divide(measured, published)) <= 1.15


@pytest.mark.slow
def test_robust_bears_a_25_db_ceiling():
    assert score("robust", 25).bler <= 0.017
    assert score("robust", 25).bler_by_distance[:20].mean() <= 0.001
    assert score("spl-s1", 25).bler_by_distance[:20].mean() > 0.02


def test_robust_on_a_bench_link_of_25_db():
    assert evaluate(Decoder(LinkModel.load()), LinkBudget(25, 0, 0), seed=SEED).bler < 3e-5


def test_min_bler():
    assert score("min-bler").bler <= 0.0075


@pytest.mark.slow
def test_min_rmse():
    result = score("min-rmse", per_distance=20_000)
    assert result.estimator == "mean"
    assert result.accuracy.average_rmse_m <= 0.5


@pytest.mark.slow
def test_spl_keeps_its_lead_under_a_45_db_ceiling():
    assert score("spl-s1", 45).bler < score("baseline-s1").bler / 6


def test_min_bler_bears_a_35_db_ceiling_and_noisy_snr_estimates():
    model, rng = LinkModel.load("min-bler"), np.random.default_rng(SEED)
    sent = np.tile(np.arange(256), 2000)
    link_db = 77.23 - 28 * np.log10(sent + 1) + 3 * rng.standard_normal(len(sent))
    variance = 10 ** (-link_db / 10) + 10**-3.5
    received = model.constellation[sent] + complex_noise(rng, (len(sent), 2)) * np.sqrt(variance)[:, None]
    errors_db = 0.5 * rng.standard_normal((2, len(sent)))
    decoder = Decoder(model)
    decided = decoder.decode(received, -10 * np.log10(variance) + errors_db[0], link_db + errors_db[1])
    assert np.mean(decided.message != sent) < 0.008
    assert decoder.warning() is None


@pytest.mark.parametrize("name", ["min-bler", "min-rmse"])
@pytest.mark.parametrize(("offset_db", "word"), [(-10, "below"), (10, "above")])
def test_a_budget_that_is_10_db_wrong_is_reported(name, offset_db, word):
    assert f"dB {word} the budget" in score(name, offset_db=offset_db).warning
    assert score(name).warning is None


@pytest.mark.parametrize("name", paper.MODELS)
def test_confidence_is_calibrated(name):
    result = score(name)
    bands = result.reliability
    assert bands.calibration_error < 0.005
    assert bands.expected_bler == pytest.approx(result.bler, rel=0.2)
    chance = 3 * np.sqrt(bands.confidence * (1 - bands.confidence) / bands.readings)
    assert np.all(np.abs(bands.correct - bands.confidence) < 0.05 + chance)


@pytest.mark.parametrize("method", DECODERS)
@pytest.mark.parametrize("name", paper.MODELS)
def test_clean_symbols_decode_whatever_the_link_snr_suggests(name, method):
    model = LinkModel.load(name)
    for link_db in (np.nan, 10, 45, 100):
        decided = Decoder(model, method).decode(model.constellation, np.full(256, 45), np.full(256, link_db))
        assert decided.distance_m.tolist() == list(range(1, 257))


def test_the_folders_are_small_distinct_and_fit_to_transmit():
    models = [LinkModel.load(name) for name in paper.MODELS]
    assert max(np.abs(model.constellation).max() for model in models) < 3.2
    assert sum(path.stat().st_size for model in models for path in model.folder.iterdir()) < 6e6
    # The baseline learns at one Eb/N0 whatever the power, so scenarios 1 and 2 share its constellation.
    assert len({model.fingerprint for model in models if model.name != "baseline-s2"}) == 12
    assert {name for name in cards.shipped_names() if cards.read(cards.locate(name))["kind"] == "link"} == {
        *paper.MODELS,
        "stream",
        "stream-qpsk",
        "position",
        "position-qam",
        "dot11",
        "picture",
        "picture-rival",
    }
