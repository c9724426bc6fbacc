import shlex

import numpy as np
import pytest
import torch
from scipy import stats

from semcom.errors import InputError
from semcom.link.budget import LinkBudget
from semcom.link.channel.fading import Fading
from semcom.link.decoder import Decoder
from semcom.link.experiments.monte_carlo import evaluate
from semcom.link.model import LinkConfig, LinkModel
from semcom_train.link import catalogue, losses
from semcom_train.link.channel import Batch, TrainingChannel
from semcom_train.link.recipe import Recipe
from semcom_train.link.training import train

SMALL = LinkConfig(LinkBudget(54), messages=32, symbols=1, min_distance_m=2, max_distance_m=33)


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    """Each scheme's score on a budget, a range and a size that are not the paper's."""
    folder = tmp_path_factory.mktemp("models")
    schemes = ("baseline", "spl", "weighted", "robust", "min-bler", "min-rmse", "qam")
    models = [train(Recipe(scheme, SMALL, steps=800), folder / scheme) for scheme in schemes]
    return {model.name: evaluate(Decoder(model)) for model in models}


@pytest.mark.slow
def test_each_scheme_does_its_job_on_another_budget(small):
    bler = {name: result.bler for name, result in small.items()}
    rmse_m = {name: result.accuracy.average_rmse_m for name, result in small.items()}
    for name in ("spl", "weighted", "robust"):
        assert bler[name] < 0.7 * min(bler["baseline"], bler["qam"])
    assert min(bler, key=bler.get) == "min-bler"
    assert min(rmse_m, key=rmse_m.get) == "min-rmse"


def test_the_command_in_a_card_makes_the_same_model(cli, tmp_path):
    LinkBudget(60, 2.2, 4, 30).save(tmp_path / "site.json")
    options = ("--messages", 20, "--symbols", 3, "--max-distance", 50, "--steps", 60, "--seed", 5)
    card = cli.json("link", "train", "--scheme", "spl", "--budget", "site.json", *options, "--out", "a/m")
    cli(*shlex.split(card["command"])[1:])
    first, second = LinkModel.load(tmp_path / "a/m"), LinkModel.load(tmp_path / "m")
    assert first.config == second.config == LinkConfig(LinkBudget(60, 2.2, 4, 30), 20, 3, 1, 50)
    np.testing.assert_array_equal(first.constellation, second.constellation)


def test_each_shipped_card_names_the_present_recipe(tmp_path):
    for job in catalogue.jobs(tmp_path):
        model, settings = LinkModel.load(job.out.name), job.recipe.settings
        assert model.card["command"] == job.recipe.command(model.name)
        assert model.config == job.recipe.model_config
        for name in ("steps", "design_ceiling_db", "near_weight"):
            assert model.card["training"][name] == getattr(settings, name)


@pytest.mark.slow
def test_the_default_recipe_reproduces_spl_from_another_seed(tmp_path):
    model = train(Recipe("spl", LinkConfig(LinkBudget.scenario(1)), seed=1), tmp_path / "m")
    result = evaluate(Decoder(model))
    assert result.bler < 0.0129
    assert result.accuracy.average_rmse_m < 4.79


@pytest.mark.slow
def test_retraining_makes_all_models_and_replaces_none_unasked(tmp_path):
    folders = list(map(catalogue.make, catalogue.jobs(tmp_path, steps=3)))
    assert [LinkModel.load(folder).config.symbols for folder in folders] == [2, 2, 4] * 3 + [2] * 4
    with pytest.raises(InputError, match="--force"):
        catalogue.jobs(tmp_path)


@pytest.mark.parametrize("harshness", [1, 1.8])
def test_importance_weights_give_the_true_channel(harshness):
    budget = LinkBudget(10, exponent=0)
    torch.manual_seed(0)
    batch = TrainingChannel(budget, LinkConfig(budget), torch.device("cpu"), harshness).draw(4_000_000)
    assert batch.weight.mean() == pytest.approx(1, rel=0.01)
    assert (batch.weight * (batch.link_snr_db < 1)).mean() == pytest.approx(stats.norm.sf(3), rel=0.05)
    energy = batch.noise.square().sum(1) / (batch.variance[:, 0] / 2)
    assert (batch.weight * (energy > 18)).mean() == pytest.approx(stats.chi2.sf(18, 4), rel=0.05)


def test_training_meets_the_fading_that_it_is_asked_to():
    budget, fading = LinkBudget(10, 0, 0), Fading(rician_k_db=-100)
    torch.manual_seed(0)
    batch = TrainingChannel(budget, LinkConfig(budget), torch.device("cpu"), fading=fading).draw(200_000)
    assert (batch.weight * (batch.link_snr_db < 0)).mean() == pytest.approx(stats.expon.cdf(0.1), rel=0.05)


def test_the_weighted_loss_is_the_papers_with_a_plus():
    batch = Batch(torch.tensor([1]), *[torch.zeros(1)] * 4)
    loss = losses.weighted(torch.tensor([[0.1, 0.6, 0.1, 0.2]]).log(), batch)
    assert loss.item() == pytest.approx(-np.log(0.6) + np.sqrt(0.1 + 0.1 + 0.2 * 4) / 2, rel=1e-5)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("--messages", 1), "2 to 4096"),
        (("--min-distance", 300), "must rise"),
        (("--scenario", 1, "--reference-snr", 70), "once"),
        (("--steps", 0), "steps"),
        (("--out", "notes"), "not a model folder"),
    ],
)
def test_bad_input_is_refused_and_loses_nothing(cli, tmp_path, arguments, words):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/keep").write_text("mine")
    assert words in cli.error("link", "train", "--out", "m", "--force", *arguments)
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["keep", "notes"]
