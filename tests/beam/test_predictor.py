import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from semcom.beam.array import LinearArray
from semcom.beam.codebook import dft, steered
from semcom.beam.instant import Instant
from semcom.beam.methods.motion import Motion
from semcom.beam.model import BeamModel
from semcom.beam.predictor import Predictor
from semcom.errors import InputError

ARRAY = LinearArray(16, position_m=(1, 2, 3), boresight_deg=0)
USER = np.array([[3.0, 10.5, 1.65]])
EMPTY = np.zeros((1, 160, 320), bool)


@pytest.fixture(scope="module")
def street():
    return Predictor("street")


@given(
    st.floats(2, 60), st.floats(-60, 60), st.sampled_from([dft(16, 2), steered(ARRAY, [40, -50, 3, 0, -20])])
)
def test_the_geometric_predictor_points_any_codebook(x, y, codebook):
    position = np.array([x, y, 1.5])
    elements = ARRAY.position_m + np.outer(np.arange(16) - 7.5, (0, -1, 0)) * ARRAY.wavelength_m / 2
    far = ARRAY.position_m + 1e3 * (position - ARRAY.position_m)
    channel = np.exp(-2j * np.pi * np.linalg.norm(far - elements, axis=1) / ARRAY.wavelength_m)
    power = np.abs(codebook.weights @ channel) ** 2
    prediction = Predictor(BeamModel.geometric(ARRAY, codebook)).step(Instant(0, ["a"], position[None]))
    assert power[prediction.top(1)[0, 0]] == pytest.approx(power.max(), abs=0.01)


@given(st.lists(st.floats(0.02, 0.5), min_size=1, max_size=20))
def test_a_steady_course_has_one_velocity_and_mean_at_any_spacing(steps_s):
    times_s, pasts = 1.7e9 + np.cumsum([0, *steps_s]), []
    for chosen in (times_s, np.linspace(times_s[0], times_s[-1], 30)):
        motion = Motion()
        pasts.append([motion.step(t, ["a"], np.array([[7 * (t - 1.7e9)]])) for t in chosen][-1])
    assert pasts[0].velocity == pytest.approx(7, abs=0.01)
    assert pasts[0].mean == pytest.approx(pasts[1].mean, abs=1e-4)


def test_silent_and_stale_cameras_are_named_and_the_position_carries_on(street):
    street.reset()
    assert street.step(Instant(1, ["a"], USER, [EMPTY, EMPTY], [0.9, 0.5])).silent == ("far",)
    street.reset()
    blind = street.step(Instant(1, ["a"], USER))
    pointed = street.model.codebook.beam_towards(street.config.array, USER)
    assert blind.silent == ("near", "far")
    assert abs(blind.top(1)[0] - pointed) <= 2
    assert len(blind.sets(0.5)[0]) < len(blind.sets(0.95)[0])


coordinates = st.floats(-30, 30) | st.sampled_from([np.nan, np.inf, 1e300, 0.0])
instants = st.tuples(
    st.floats(-1, 1),
    st.dictionaries(st.integers(0, 3), st.tuples(coordinates, coordinates, coordinates)),
    st.lists(st.sampled_from([None, 0.0, 0.5, 0.97]), min_size=2, max_size=2),
)


@pytest.mark.slow
@given(st.lists(instants, max_size=4))
def test_any_stream_gives_probabilities(street, stream):
    street.reset()
    noise = np.random.default_rng(0).random((1, 40, 80))
    for time_s, users, fills in stream:
        masks = [None if fill is None else noise < fill for fill in fills]
        prediction = street.step(
            Instant(time_s, list(users), np.reshape(list(users.values()), (-1, 3)), masks)
        )
        assert prediction.probability.sum(1) == pytest.approx(np.ones(len(users)))
        assert prediction.blockage.shape == (len(users), 37)
        assert ((prediction.blockage >= 0) & (prediction.blockage <= 1)).all()
        assert prediction.located.tolist() == [abs(x) + abs(y) < 100 for x, y, _ in users.values()]


@pytest.mark.parametrize(
    ("instant", "cause"),
    [
        (Instant(np.nan, ["a"], USER), "finite time"),
        (Instant(0, ["a", "a"], USER[[0, 0]]), "twice"),
        (Instant(0, ["a", "b"], USER), "each of the 2 users"),
        (Instant(0, ["a"], USER, [EMPTY]), "2 cameras"),
        (Instant(0, ["a"], USER, [EMPTY[0], None]), "one mask for each of: vehicle"),
    ],
)
def test_a_malformed_instant_is_named(street, instant, cause):
    with pytest.raises(InputError, match=cause):
        street.step(instant)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"method": "later"}, "upgrade"),
        ({"beams": 32}, "does not fit"),
        ({"settings": {}}, "damaged"),
        ({"slots": 3}, "damaged"),
        ({"cameras": 3}, "damaged"),
    ],
)
def test_a_damaged_model_is_named(tmp_path, change, cause):
    folder = shutil.copytree(
        Path(__file__).parents[1] / "project/released/529dfba/scene-model", tmp_path / "m"
    )
    card = json.loads((folder / "card.json").read_text())
    card["configuration"] |= change
    (folder / "card.json").write_text(json.dumps(card))
    with pytest.raises(InputError, match=cause):
        Predictor(folder)
