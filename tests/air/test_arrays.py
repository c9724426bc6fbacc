"""Any array through the channel block."""

import dataclasses
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from semcom.air import Air, AirWarning
from semcom.errors import InputError

RNG = np.random.default_rng(0)


@pytest.fixture(scope="module")
def air():
    with Air() as opened:
        yield opened


def snr_db(x, y):
    return 10 * np.log10(np.mean(np.abs(x) ** 2) / np.mean(np.abs(y - x) ** 2))


def gaussian(symbols):
    return RNG.standard_normal(2 * symbols).view(complex)


@given(
    shape=arrays.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=7),
    dtype=st.sampled_from(["f2", "f4", ">f4", "f8", "g", "c8", "c16", "i1", "u1", "i8", "?"]),
    transposed=st.booleans(),
)
def test_shape_type_and_values_come_back(air, shape, dtype, transposed):
    values = np.random.default_rng(1).integers(0, 20, (2, *shape))
    x = np.asarray(values[0] + 1j * values[1] if dtype[0] == "c" else values[0]).astype(dtype)
    x = x.T if transposed else x
    before = x.copy()
    y = air.send(x)
    assert (type(y), y.shape, y.dtype) == (np.ndarray, x.shape, x.dtype)
    assert np.allclose(y, x, atol=0.2) and np.array_equal(x, before)


@pytest.mark.parametrize(
    ("dtype", "scale"), [("f4", 1e-36), ("f4", 1e37), ("f8", 1e-300), ("f8", 1e300), ("f2", 1e3)]
)
def test_any_power(air, dtype, scale):
    x = RNG.standard_normal(8000)
    y = air.send((x * scale).astype(dtype), 15)
    assert snr_db(x, y.astype(float) / scale) == pytest.approx(15, abs=0.3)


def test_noise_overflows_no_type(air):
    for x in (np.full(999, 6e4, "f2"), np.full(999, 3e38, "f4")):
        assert np.isfinite(air.send(x, 5)).all()
    assert air.send(np.full(999, np.iinfo("i8").max), 20).min() > 0
    assert air.send(np.full(999, 255, "u1"), 20).min() > 100


def test_real_values_pair_up_in_the_flattened_order(air):
    air.send(np.array([[1.0, 2, 3], [4, 5, 6], [7, 8, 9]]).T)
    assert air.last.sent.tolist() == [1 + 4j, 7 + 2j, 5 + 8j, 3 + 6j, 9]


def spike(size):
    return np.eye(1, size, int(RNG.integers(size)))[0]


PAYLOADS = {
    "one value": (lambda: np.array([3.0]), 400),
    "short": (lambda: gaussian(16), 400),
    "several bursts": (lambda: gaussian(70_001), 1),
    "constant": (lambda: np.ones(40_000), 1),
    "sparse": (lambda: RNG.standard_normal(4000) * (RNG.random(4000) < 0.02), 20),
    "spike": (lambda: spike(2000), 60),
    "falling": (lambda: np.exp(-np.arange(100_000) / 3000), 1),
}


@pytest.mark.filterwarnings("ignore::semcom.air.AirWarning")
@pytest.mark.parametrize("wanted_db", [2, 25])
@pytest.mark.parametrize("name", PAYLOADS)
def test_the_loss_against_white_noise_is_under_0_3_db(name, wanted_db):
    make, calls = PAYLOADS[name]
    with Air(snr_db=wanted_db) as air:
        payloads = [make() for _ in range(calls)]
        ratios = [10 ** (-snr_db(x, air.send(x)) / 10) for x in payloads]
    chance_db = 3 * 4.34 / np.sqrt(calls * payloads[0].view(float).size / 2)
    most_db = chance_db if name == "one value" else 0.3  # the benchmark has calls enough for that one
    assert -chance_db < wanted_db + 10 * np.log10(np.mean(ratios)) < most_db


def test_the_noise_is_white_unbiased_and_new_at_each_call(air):
    x = np.full(30_000, 1 + 1j)
    first, second = (air.send(x, 5) - x for _ in range(2))
    power, limit = np.mean(np.abs(first) ** 2), 4 / np.sqrt(len(x))
    assert abs(first.mean()) < 0.03
    for other in (second, first.conj(), *(np.roll(first, lag) for lag in (1, 2, 4, 5))):
        assert abs(np.mean(first * other.conj())) / power < limit + 0.01
    assert np.mean(np.abs(first) ** 4) / power**2 == pytest.approx(2, abs=0.1)


@pytest.mark.filterwarnings("ignore::semcom.air.AirWarning")
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"clock_ppm": 40, "cfo_hz": 9e3, "dc_offset": 0.01, "snr_ceiling_db": 30},
        {"profile": "urban-los", "rician_k_db": 10, "doppler_hz": 20, "continuous_fading": True},
        {"backoff_db": 6, "iq_image": 0.02j, "linewidth_hz": 5, "budget": "scenario-1"},
    ],
)
def test_a_seed_repeats_with_any_setting(settings):
    def run(seed):
        with Air(snr_db=20, seed=seed, **settings) as air:
            return np.concatenate([air.send(part) for part in np.split(x, [1, 500, 40_000])])

    x = gaussian(41_000)
    assert np.array_equal(first := run(1), run(1)) and not np.array_equal(first, run(2))
    assert snr_db(x, first) > 8


def test_the_snr_changes_between_calls(air):
    x = gaussian(8000)
    air.snr_db = 5
    measured = [snr_db(x, y) for y in (air.send(x), air.send(x, snr_db=20), air.send(x))]
    air.snr_db = None
    assert measured == pytest.approx([5, 20, 5], abs=0.3)
    last = air.last
    assert (last.requested_snr_db, last.snr_by, last.reached) == (5, "channel", True)
    assert last.snr_db == pytest.approx(measured[-1], abs=1e-3)
    assert snr_db(x, air.send(x)) > 45 and air.last.snr_by is None


def test_a_budget_and_a_distance_give_the_snr():
    from semcom.link.budget import LinkBudget

    with Air(budget=LinkBudget(72, exponent=3, shadowing_db=0), distance_m=100) as air:
        assert air.exchange(gaussian(8000)).snr_db == pytest.approx(12, abs=0.3)


def test_the_snr_is_the_payloads_behind_an_amplifier():
    x = gaussian(8000)
    with Air(snr_db=30, backoff_db=3) as air, pytest.warns(AirWarning, match="30 dB was not reached"):
        y = air.send(x)
    assert air.last.snr_db == pytest.approx(snr_db(x, y), abs=1e-3)
    assert air.last.snr_db < 18 and not air.last.reached and air.summary()["not_reached"] == 1


@pytest.mark.filterwarnings("ignore::semcom.air.AirWarning")
def test_each_symbol_has_its_gain_and_noise_variance():
    x = 7 * gaussian(30_000)
    with Air(snr_db=20, rician_k_db=3, doppler_hz=60, seed=2) as air:
        got = air.exchange(x)
    error, floor = np.abs(got.payload - x) ** 2, np.mean(np.abs(x) ** 2) / 100
    assert got.lost == 0 and np.abs(got.gain).max() > 2 * np.abs(got.gain).min()
    for part in np.array_split(np.argsort(got.noise_variance), 3):
        assert error[part].mean() / got.noise_variance[part].mean() == pytest.approx(1, abs=0.35)
    assert np.mean(np.abs(got.unequalised - got.gain * got.sent) ** 2) == pytest.approx(floor, rel=0.35)
    with pytest.raises(dataclasses.FrozenInstanceError):
        got.gain = None


def test_the_papr_is_the_samples(air):
    constant = np.exp(2j * np.pi * RNG.random(8000))
    with Air(waveform="burst") as single:
        assert 2 < single.exchange(constant).papr_db < 5 and single.exchange(gaussian(8000)).papr_db > 7
    assert air.exchange(constant).papr_db > 7


def test_skipped_zeros_cost_no_time_and_flatter_nothing():
    x = gaussian(40_000)
    kept = RNG.random(len(x)) < 0.25
    x[~kept] = 0
    with Air(snr_db=10, skip_zeros=True) as air:
        got = air.exchange(x)
    assert not got.payload[~kept].any() and not got.noise_variance[~kept].any() and not got.erased.any()
    assert snr_db(x[kept], got.payload[kept]) == pytest.approx(10, abs=0.3)
    summary = json.loads(json.dumps(air.summary(), allow_nan=False))
    assert (summary["symbols"], summary["skipped"], summary["bursts"]) == (kept.sum(), (~kept).sum(), 1)
    assert summary["samples"] < 2.6 * kept.sum()


def test_zeros_have_no_power_and_so_get_no_noise(air):
    assert not air.send(np.zeros((3, 5)), 0).any()
    assert air.last.bursts == 0 and np.isnan(air.last.snr_db) and air.last.noise_variance.tolist() == [0] * 8


def test_below_the_waveforms_range_bursts_are_erased(air):
    with pytest.warns(AirWarning, match="2 of 2 bursts were lost"):
        got = air.exchange(gaussian(40_000), -25)
    assert not got.payload.any() and got.erased.all() and np.isinf(got.noise_variance).all()
    assert np.isnan(got.snr_db) and not got.reached


@pytest.mark.parametrize(
    ("x", "cause"),
    [
        ([1, np.nan], "NaN"),
        ([complex(0, -np.inf)], "NaN or infinity"),
        (["a"], "give numbers"),
        (np.broadcast_to(1j, (1 << 26) + 1), "at most 67,108,864"),
    ],
)
def test_bad_arrays_are_refused_and_the_link_goes_on(air, x, cause):
    with pytest.raises(InputError, match=cause):
        air.send(x)
    assert air.send([2.0]) == pytest.approx(2, abs=0.05)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"snr": 3}, "snr is no argument.*did you mean snr_db"),
        ({"rician_k": 0}, "did you mean rician_k_db"),
        ({"channel": "rayleigh"}, "the block's are .*doppler_hz, rician_k_db"),
        ({"snr_db": np.nan}, "snr_db lies between"),
        ({"snr_db": [1, 2]}, "one number"),
        ({"waveform": "stream"}, "use ofdm or burst"),
        ({"symbol_level": True}, "leaves out the modem"),
        ({"burst_symbols": 0}, "a burst carries"),
        ({"source": "usrp:serial=B"}, "name the transmitter"),
        ({"to": "out.sigmf-meta"}, "no radio or socket"),
        ({"to": "usrp:serial=A", "doppler_hz": 3}, "for the channel block"),
        ({"record": "a", "replay": "b"}, "not both"),
    ],
)
def test_bad_arguments_are_refused_at_once(arguments, cause):
    with pytest.raises(InputError, match=cause):
        Air(**arguments)


@pytest.mark.filterwarnings("ignore::semcom.air.AirWarning")
def test_at_equal_peak_power_a_peaky_payload_pays_in_snr():
    with Air(snr_db=20, equal_peak_db=4, waveform="burst") as air:
        steady, peaky = (
            air.exchange(x).snr_db for x in (np.exp(2j * np.pi * RNG.random(8000)), gaussian(8000))
        )
    assert steady == pytest.approx(20, abs=1) and peaky < steady - 4


def test_an_amplifier_lowers_the_peaks_and_spreads_the_spectrum():
    def figures(**settings):
        with Air(waveform="burst", spectrum=True, **settings) as air:
            air.send(gaussian(8000))
        return air.summary()

    clean, driven = figures(), figures(backoff_db=3)
    assert (
        driven["papr_db"] < clean["papr_db"] - 2 and driven["out_of_band_db"] > clean["out_of_band_db"] + 10
    )


@pytest.mark.parametrize("scale", [1e-30, 1e-20, 1e20, 1e30])
def test_the_stated_variance_holds_beyond_single_precision(air, scale):
    x = (scale * np.random.default_rng(1).standard_normal(20_000)).astype(np.float32)
    error = air.send(x, 10).astype(float) - x
    assert np.mean(air.last.noise_variance) / np.mean(2 * error**2) == pytest.approx(1, abs=0.15)


def test_added_noise_takes_the_channel_block_below_the_waveforms_reach(air, tmp_path):
    x = np.random.default_rng(1).standard_normal(40_000)
    with pytest.warns(AirWarning, match='give snr_by="noise"'):
        air.send(x, -25)
    with Air(snr_by="noise", iq_image=0.2, record=tmp_path / "run.sigmf-meta") as noisy:
        results = [noisy.exchange(x, wanted_db) for wanted_db in (-25, 10)]
    assert [snr_db(x, each.payload) for each in results] == pytest.approx([-25, 10], abs=0.15)
    assert all(each.reached and each.snr_by == "noise" for each in results)
    with Air(replay=tmp_path / "run.sigmf-meta") as replay:
        assert all(np.array_equal(replay.send(x), each.payload) for each in results)
