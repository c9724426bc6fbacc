"""A plain function as a model."""

import numpy as np
import pytest

from semcom.beam.evaluate import evaluate, predict
from semcom.beam.function import as_model
from semcom.errors import InputError
from toy_passes import BEAMS, ROWS, SET_B, passes, stored

TABLE = passes(0, 3)
BEST = TABLE.power.argmax(1)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return stored(tmp_path_factory.mktemp("passes") / "data", TABLE, blocked=1 * (BEST < 4))


def off_by(instant):
    """How far each beam points from the radar's bearing."""
    return np.abs(1e9 * instant.features[:, :1] + 7.5 - np.arange(BEAMS))


def probabilities(instant):
    return np.exp(-off_by(instant)) / np.exp(-off_by(instant)).sum(1, keepdims=True)


@pytest.mark.parametrize(
    "function", [lambda now: -off_by(now), probabilities, lambda now: off_by(now).argmin(1).tolist()]
)
def test_it_gives_logits_probabilities_or_beams(data, function):
    scores = evaluate(data, function, probes=2)
    assert scores["top1"] == 1 and scores["closed_loop"]["likeliest"]["best_beam"] == 1


def test_logits_and_their_probabilities_come_to_the_same(data):
    logits, given = (predict(data, each).probability for each in (lambda now: -off_by(now), probabilities))
    np.testing.assert_allclose(logits, given, atol=1e-6)


def test_it_sees_no_power_but_those_of_set_b(data):
    seen = []

    def spy(instant):
        seen.append(instant)
        return [0]

    evaluate(data, spy)
    assert all(each.powers is None and each.past_beam == -1 for each in seen) and len(seen) == len(BEST)
    seen.clear()
    evaluate(data, as_model(spy, data, set_b=SET_B))
    assert all(np.flatnonzero(np.isfinite(each.powers[0])).tolist() == list(SET_B) for each in seen)
    assert all(each.powers.base is None and each.features.base is None for each in seen)
    with pytest.raises(InputError, match="a whole sweep holds the answer"):
        as_model(spy, data, ["powers"])


def test_a_closed_loop_gives_it_set_b_and_no_best_beam_of_a_sweep(data):
    def cheat(instant):
        return np.where(instant.past_beam < 0, np.nanargmax(instant.powers, 1), instant.past_beam)

    model = as_model(cheat, data, ["past_beam"], set_b=SET_B)
    assert set(predict(data, model, swept=False).top(1)[:, 0]) == set(SET_B)
    assert len(set(predict(data, model).top(1)[:, 0])) > len(SET_B)


def test_it_is_reset_for_each_sequence_and_may_give_blockage(data):
    class Counter:
        def reset(self):
            self.count = 0

        def __call__(self, instant):
            self.count += 1
            return [self.count // 2], 4 - off_by(instant).argmin(1, keepdims=True) - 0.5

    model = as_model(Counter(), data, slots=0)
    assert predict(data, model).top(1)[:, 0].tolist() == 3 * [(n + 1) // 2 for n in range(ROWS)]
    assert evaluate(data, model)["blockage"][0]["accuracy"] == 1


def test_it_may_say_how_far_it_looks_ahead(data):
    assert evaluate(data, as_model(probabilities, data, latency_s=0.2))["latency_s"] == 0.2


def test_under_a_latency_its_answer_is_used_that_much_later(data):
    said = []
    late = predict(data, lambda now: -off_by(now), latency_s=0.2, warn=said.append).top(1)[:, 0]
    assert (late[2:ROWS] == BEST[: ROWS - 2]).all() and not said


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (np.zeros((1, 3)), r"give scores \(1, 16\)"),
        ([BEAMS], "a whole number from 0 to 15"),
        (np.full((1, BEAMS), np.nan), "NaN"),
        (([0], [[0.0]]), "slots"),
    ],
)
def test_what_is_wrong_with_its_answer_is_named(data, given, cause):
    with pytest.raises(InputError, match=cause):
        evaluate(data, lambda instant: given)
