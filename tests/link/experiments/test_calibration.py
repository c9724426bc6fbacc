import json
import re

import numpy as np
import pytest

import air
from semcom.errors import InputError
from semcom.link.budget import LinkBudget
from semcom.link.experiments import calibration
from semcom.link.experiments.calibration import Observations, calibrate, observe
from semcom.modem import Framer
from semcom.modem.burst import layout
from semcom.recording import Annotation, Writer, open_recording


def record(path, snrs_db, gaps_m=None, ceiling_db=None, mishaps=0.0, noise=1.0, datatype="cf32"):
    """Bursts through the waveform, over a constant noise floor. `gaps_m` is their truth."""
    rng, framer = np.random.default_rng(1), Framer(run=1)
    with Writer(path, 1e6, symbol_rate_hz=5e5, datatype=datatype) as writer:
        for number, snr_db in enumerate(snrs_db):
            samples = air.impair(framer.frame(air.qpsk(rng, 2)), rng) / air.LEVEL
            if ceiling_db is not None:  # distortion comes with the signal, and leaves the guard alone
                on = samples[layout.LEAD_GUARD :]
                on += air.complex_noise(rng, len(on)) * np.sqrt(2) * 10 ** (-ceiling_db / 20)
            samples *= 10 ** (snr_db / 20) * (rng.random() >= mishaps)
            if gaps_m is not None:
                writer.annotate(Annotation(writer.samples_written + 48, 645, 1, number, 0, (gaps_m[number],)))
            writer.write(1e-4 * (samples + noise * np.sqrt(2) * air.complex_noise(rng, len(samples))))
    return writer.path


def drive(reference_db, exponent, shadowing_db, count, near_m=2, far_m=250, seed=0):
    rng = np.random.default_rng(seed)
    gaps_m = rng.uniform(near_m, far_m, count)
    return reference_db - 10 * exponent * np.log10(gaps_m) + rng.normal(0, shadowing_db, count), gaps_m


def readings(snrs_db, gaps_m, one_spot=False, seed=0):
    """What a receiver would report, without the waveform."""
    rng = np.random.default_rng([seed, 1])
    link_db = snrs_db + rng.normal(0.08, 0.87, len(snrs_db))
    return Observations(np.asarray(gaps_m), link_db, snrs_db + rng.normal(0, 0.25, len(snrs_db)), one_spot)


def spot(snr_db, distance_m, count=50):
    return readings(np.full(count, float(snr_db)), np.full(count, float(distance_m)), one_spot=True)


@pytest.mark.slow
def test_the_command_recovers_a_known_budget(cli, tmp_path):
    record(tmp_path / "near", *drive(72, 2.6, 3, 700, far_m=40), ceiling_db=27)
    record(tmp_path / "far", *drive(72, 2.6, 3, 700, near_m=40, seed=1), ceiling_db=27)
    result = cli.json("link", "calibrate", "near.sigmf-meta", "far.sigmf-meta", "-o", "budget.json")
    budget = LinkBudget.named(tmp_path / "budget.json")
    assert budget.reference_snr_db == result["reference_snr_db"] == pytest.approx(72, abs=0.7)
    assert budget.exponent == pytest.approx(2.6, abs=0.05)
    assert budget.shadowing_db == pytest.approx(3, abs=0.15)
    assert budget.snr_ceiling_db == pytest.approx(27, abs=0.3)
    assert (result["bursts"], result["warnings"]) == (1400, [])
    assert "--force" in cli.error("link", "calibrate", "near", "-o", "budget.json")
    assert "end it in .json" in cli.error("link", "calibrate", "far", "-o", "near.sigmf-meta", "--force")


@pytest.mark.slow
@pytest.mark.parametrize("mishaps", [0, 0.2])
def test_lost_bursts_do_not_bias_the_fit(tmp_path, mishaps):
    seen = observe(open_recording(record(tmp_path / "a", *drive(62, 3.2, 6, 3000), mishaps=mishaps)))
    fit = calibrate([seen])
    assert fit.lost > 0.5 * fit.bursts
    assert fit.exponent_error < 0.05
    assert fit.budget.reference_snr_db == pytest.approx(62, abs=3 * fit.reference_error_db)
    assert fit.budget.exponent == pytest.approx(3.2, abs=3 * fit.exponent_error)
    assert fit.budget.shadowing_db == pytest.approx(6, abs=0.35)
    heard = np.isfinite(seen.link_snr_db)
    assert -np.polyfit(10 * np.log10(seen.distance_m[heard]), seen.link_snr_db[heard], 1)[0] < 2.7


@pytest.mark.slow
def test_the_modem_reads_the_link_snr_as_the_fit_assumes(tmp_path):
    seen = observe(open_recording(record(tmp_path / "a", np.full(1500, 15.0))), distance_m=1)
    assert np.mean(seen.link_snr_db) == pytest.approx(15 + calibration.BURST_METER.bias_db, abs=0.07)
    assert np.std(seen.link_snr_db) == pytest.approx(calibration.BURST_METER.spread_db, abs=0.06)
    fit = calibrate([seen], exponent=2, shadowing_db=0)
    assert fit.budget.reference_snr_db == pytest.approx(15, abs=0.1)
    assert fit.budget.snr_ceiling_db is None
    assert "no SNR ceiling shows" in fit.warnings[0]


def test_fixed_spots_with_and_without_annotations(cli, tmp_path):
    """The gaps in the payload have nothing to do with where the radios stand."""
    spots_m, arguments = [3, 10, 30, 100, 200], []
    for distance_m in spots_m:
        gaps_m = np.linspace(1, 256, 100) if distance_m < 50 else None
        arguments += [
            record(tmp_path / str(distance_m), np.full(100, 45 - 20 * np.log10(distance_m)), gaps_m)
        ]
        arguments += ["--distance", distance_m]
    done = cli("link", "calibrate", *arguments, "--json")
    result = json.loads(done.stdout)
    assert result["reference_snr_db"] == pytest.approx(45, abs=0.4)
    assert result["exponent"] == pytest.approx(2, abs=0.03)
    assert result["shadowing_db"] < 0.5
    assert 20 < result["lost"] < 55  # at -1 dB, from the holes in the count
    assert "rests on 5 spots" in done.stderr
    assert "true --distance" in cli.error("link", "calibrate", "10")
    assert "one for each" in cli.error("link", "calibrate", "3", "10", "--distance", 3)
    raw = (tmp_path / "10.sigmf-data").rename(tmp_path / "raw.cf32")
    given = ["--rate", "1M", "--distance", 10, "--exponent", 3, "--shadowing", 4]
    assert re.search(
        r"Es/N0 at 1 m +(54\.9|55\.[01]) ± 4\.1 dB", cli("link", "calibrate", raw, *given).stdout
    )


def test_a_long_stay_at_one_spot_counts_as_one_spot():
    fit = calibrate([spot(50, 1), spot(36, 10, count=5000), spot(10, 100)])
    assert fit.budget.reference_snr_db == pytest.approx(52, abs=0.3)
    assert fit.budget.shadowing_db == pytest.approx(np.std([-2, 4, -2]), abs=0.2)


@pytest.mark.slow
def test_the_standard_errors_are_the_scatter_of_repeated_fits():
    fits = [calibrate([readings(*drive(90, 2.8, 3, 200, seed=n), seed=n)]) for n in range(60)]
    assert np.std([fit.budget.exponent for fit in fits]) == pytest.approx(fits[0].exponent_error, rel=0.3)
    assert np.std([f.budget.reference_snr_db for f in fits]) == pytest.approx(
        fits[0].reference_error_db, rel=0.3
    )


@pytest.mark.parametrize(
    ("observations", "given", "cause"),
    [
        ([readings(*drive(70, 2.8, 3, 20))], {}, "only 20 of 20 bursts"),
        ([readings(*drive(70, 2.8, 3, 500, 30, 30))], {}, "state --exponent"),
        ([readings(*drive(70, 2.8, 3, 500, 30, 32))], {}, "state --exponent"),
        ([spot(30, 10), spot(28, 12)], {"shadowing_db": 3}, "state --exponent"),
        ([spot(30, 10), spot(10, 100)], {}, "state --shadowing"),
        ([spot(30, 10)], {"exponent": 2}, "state --shadowing"),
        ([readings(*drive(30, 0, 1, 500))], {}, "does not fall"),
        ([spot(30, 10)], {"exponent": np.nan}, "between 0 and 10"),
    ],
)
def test_what_the_data_cannot_give_is_refused(observations, given, cause):
    with pytest.raises(InputError, match=cause):
        calibrate(observations, **given)


def test_recordings_that_cannot_serve_are_refused(tmp_path):
    with pytest.raises(InputError, match="which distances"):
        observe(open_recording(record(tmp_path / "unknown", [20])))
    with pytest.raises(InputError, match="holds no burst"):
        observe(open_recording(record(tmp_path / "noise", [-50])), distance_m=5)
    with pytest.raises(InputError, match="no noise"):
        observe(open_recording(record(tmp_path / "sent", [60] * 3, [1, 2, 3], noise=0, datatype="ci16")))
    with pytest.raises(InputError, match="a distance lies"):
        observe(open_recording(tmp_path / "unknown"), distance_m=0)
