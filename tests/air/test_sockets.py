"""A link that has an SNR of its own, loses bursts, or is dead."""

import numpy as np
import pytest

from graphs import free_address
from relay import Relay
from semcom.air import Air, AirWarning
from semcom.errors import InputError
from semcom.modem.waveform import named

pytestmark = pytest.mark.filterwarnings("error::semcom.air.AirWarning")
X = np.random.default_rng(0).standard_normal(20_000).view(complex)
PATIENT = {"timeout_s": 60}


def snr_db(x, y):
    return 10 * np.log10(np.mean(np.abs(x) ** 2) / np.mean(np.abs(y - x) ** 2))


def compressed(samples):
    return samples / (1 + np.abs(samples / 0.35) ** 4) ** 0.25


def test_one_address_is_a_loop():
    with Air(free_address(), **PATIENT) as air:
        assert snr_db(X, air.send(X)) > 45 and air.last.snr_by is None
        assert snr_db(X, air.send(X, -10)) == pytest.approx(-10, abs=0.2)
        assert np.mean(air.last.noise_variance) == pytest.approx(20, rel=0.05)


def test_added_noise_makes_up_what_the_link_and_its_amplifier_leave():
    with Relay(25, distort=compressed) as relay, Air(*relay.ends, **PATIENT) as air:
        own_db = np.mean([air.exchange(X).snr_db for _ in range(8)])  # each burst has other peaks
        assert 15 < own_db < 21
        assert snr_db(X, air.send(X, own_db - 2)) == pytest.approx(own_db - 2, abs=0.15)
        assert (air.last.snr_by, air.last.reached) == ("noise", True)
        parts = np.split(X[:6400], 100)
        ratios = [10 ** (-snr_db(part, air.send(part, own_db - 3)) / 10) for part in parts]
        assert -10 * np.log10(np.mean(ratios)) == pytest.approx(own_db - 3, abs=0.3)
        with pytest.warns(AirWarning, match="24 dB was not reached"):
            beyond = [air.exchange(X, 24) for _ in range(8)]
        assert not any(each.reached for each in beyond)
        assert np.mean([each.snr_db for each in beyond]) == pytest.approx(own_db, abs=0.3)
        assert beyond[0].snr_db == pytest.approx(snr_db(X, beyond[0].payload), abs=0.01)


def test_the_level_reaches_the_snr_and_follows_a_drift():
    with Relay(30) as relay, Air(*relay.ends, snr_by="level", **PATIENT) as air:
        for wanted_db in (20, 4, 12):
            assert snr_db(X, air.send(X, wanted_db)) == pytest.approx(wanted_db, abs=0.3)
            assert (air.last.snr_by, air.last.reached) == ("level", True)
            assert np.mean(np.abs(air.last.gain)) == pytest.approx(1, abs=0.05)
        relay.snr_db = 28
        with pytest.warns(AirWarning, match="not reached"):
            air.send(X, 12)
        air.send(X, 12)
        assert air.exchange(X, 12).snr_db == pytest.approx(12, abs=0.3)
        assert not air.exchange(X[:1], 35).reached
    assert air.summary()["calls"] == 7 and 0 < air.summary()["probes"] < 12


def test_where_no_level_is_low_enough_noise_is_added():
    with Air(free_address(), snr_db=10, snr_by="level", **PATIENT) as air:
        assert snr_db(X, air.send(X)) == pytest.approx(10, abs=0.2) and air.last.snr_by == "noise"


def test_a_peak_that_lowers_its_burst_is_made_up_for_or_reported():
    x = np.eye(1, 8000, 77)[0]
    with Relay(40) as relay, Air(*relay.ends, waveform="burst", **PATIENT) as air:
        assert snr_db(x, air.send(x, 10)) == pytest.approx(10, abs=0.4)
        with pytest.warns(AirWarning, match="30 dB was not reached"):
            air.send(x, 30)


@pytest.mark.parametrize("burst", [0, 2, 4])
def test_a_lost_burst_erases_its_own_part_and_is_not_sent_again(burst, tmp_path):
    length = len(named("ofdm").framer(-14, 0, 0, 1e6).frame(np.ones(2000)))
    lost = slice(2000 * burst, 2000 * (burst + 1))
    settings = {"snr_db": 15, "burst_symbols": 2000, "record": tmp_path / "run", "timeout_s": 2}
    with Relay(30, range(burst * length, burst * length + 600)) as relay, Air(*relay.ends, **settings) as air:
        with pytest.warns(AirWarning, match="1 of 5 bursts were lost"):
            got = air.exchange(X)
        after = air.send(X)
        assert air.last.reached and relay.position < 10 * length + 9000
    assert got.erased[lost].all() and got.erased.sum() == 2000 and not got.reached
    assert (
        not got.payload[lost].any() and not got.gain[lost].any() and np.isinf(got.noise_variance[lost]).all()
    )
    assert snr_db(X[~got.erased], got.payload[~got.erased]) == pytest.approx(15, abs=0.3)
    summary = air.summary()
    assert (summary["bursts"], summary["lost"], summary["erased"]) == (10, 1, 2000)
    assert summary["snr_with_losses_db"] == pytest.approx(
        snr_db(np.r_[X, X], np.r_[got.payload, after]), abs=0.01
    )

    with Air(*relay.ends, replay=tmp_path / "run.sigmf-meta") as air:
        with pytest.warns(AirWarning, match="1 of 5"):
            assert np.array_equal(air.send(X, 15), got.payload)
        assert np.array_equal(air.send(X, 15), after)


def test_a_link_that_carries_only_noise_gives_erasures():
    with (
        Relay(30, range(1 << 60)) as relay,
        Air(*relay.ends, snr_db=9, snr_by="level", timeout_s=2) as air,
        pytest.warns(AirWarning, match="1 of 1"),
    ):
        assert not air.send(X).any()


@pytest.mark.parametrize(("symbols", "cause"), [(10, "no samples come from"), (10**6, "takes no samples")])
def test_with_nobody_at_the_other_end_a_call_fails(symbols, cause):
    with Air(free_address(), free_address(), timeout_s=0.3) as air, pytest.raises(InputError, match=cause):
        air.send(np.ones(symbols, complex))


def test_closing_frees_the_port():
    address = free_address()
    with Air(address, **PATIENT), pytest.raises(InputError, match="cannot use"):
        Air(address).open()
    with Air(address, **PATIENT) as air:
        assert air.send([1.0]) == pytest.approx(1, abs=0.02)
