"""`dataset generate` with the real simulators, on tiny datasets."""

import subprocess
import sys

import numpy as np
import pytest

from semcom.beam.rates import beam_rates
from semcom.datasets import OUTAGE, Dataset, summarise
from semcom.io import shipped
from semcom_street.description import describe
from semcom_street.settings_file import read_settings
from waiting import wait_until

pytestmark = pytest.mark.slow

pytest.importorskip("sumo")

GENERATE = (sys.executable, "-m", "semcom", "dataset", "generate")
TINY = ("--episodes", "6", "--frames", "2", "--seed", "3")


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    folder = tmp_path_factory.mktemp("street") / "tiny"
    done = subprocess.run([*GENERATE, folder, *TINY, "--workers", "1"], capture_output=True, text=True)
    assert done.returncode == 0 and "6/6" in done.stderr, done.stderr
    return Dataset(folder)


@pytest.fixture(scope="module")
def clip():
    return Dataset(shipped.CAPTURES / "street")


def files(folder):
    return {path.name: path.read_bytes() for path in sorted(folder.glob("sequences/*.zip"))}


def test_a_tiny_dataset_has_everything(tiny):
    summary = summarise(tiny, True)
    assert (summary["sequences"], summary["held_out"], summary["frames"], summary["beams"]) == (6, 1, 12, 64)
    assert summary["samples"] > 60 and 0 < summary["blocked_fraction"] < 0.6
    about, truth = tiny.description, tiny.truth(0)
    assert tiny.observed(0).image(1, 1).shape == (160, 320, 3)
    assert truth.blocked_ahead.shape[1] == 36 and truth.path_gain.shape[1] == 20
    assert np.allclose(
        beam_rates(truth.paths, about.array, about.codebook, about.link).rate, truth.rate, atol=1e-4
    )
    assert np.abs(tiny.column("truth.position_m")[:, 0]).max() <= 25
    error = tiny.column("observed.position_m") - tiny.column("truth.position_m")
    assert error[:, :2].std() == pytest.approx(1, abs=0.25)
    assert np.isnan(error[:, 2]).all() and np.isnan(truth.gps_position_m(3)[:, 2]).all()


def test_classes_occur_and_change_colour(tiny):
    classes, seen, road = tiny.description.classes, set(), []
    for index in range(6):
        for camera in (0, 1):
            labels = tiny.truth(index).label_map(camera, 0)
            seen |= {classes[value] for value in np.unique(labels)}
        road.append(tiny.observed(index).image(1, 0)[labels == classes.index("road")].mean(0))
    assert seen <= set(classes) - set(tiny.description.absent_classes) and len(seen) >= 15
    assert np.ptp(road, axis=0).min() > 30


def test_one_site_keeps_its_scenery_and_changes_its_traffic(tmp_path):
    words = ("--one-site", "--episodes", "2", "--frames", "1", "--workers", "1")
    subprocess.run([*GENERATE, tmp_path / "site", *words], check=True, capture_output=True)
    site = Dataset(tmp_path / "site")
    first, second = (site.truth(index).label_map(0, 0) for index in (0, 1))
    movers = [site.description.classes.index(name) for name in ("vehicle", "pedestrian", "dynamic")]
    still = ~np.isin(first, movers) & ~np.isin(second, movers)
    assert (first == second)[still].all() and (first != second).mean() > 0.01
    change = site.observed(0).image(0, 0)[still].astype(int) - site.observed(1).image(0, 0)[still]
    assert 1 <= np.median(np.abs(change)) < 30


def test_the_ray_test_agrees_with_sionnas_direct_path(tiny, clip):
    for dataset in (tiny, clip):
        direct = (dataset.column("truth.path_gain") != 0) & np.isnan(
            dataset.column("truth.path_vertices_m")[..., 0, 0]
        )
        assert np.mean(direct.any(1) != dataset.column("truth.blocked")) > 0.998


def test_each_users_antenna_projects_onto_its_own_pixels(tiny):
    hits = []
    for index in range(6):
        observed, truth = tiny.observed(index), tiny.truth(index)
        for frame, user, roof in zip(
            observed.frame, observed.user, truth.position_m - (0, 0, 0.5), strict=True
        ):
            found = False
            for number, camera in enumerate(tiny.description.cameras):
                column, row = np.floor(camera.project(roof) * camera.size).astype(int)
                if 0 <= column < 320 and 0 <= row < 160:
                    found |= truth.instance_map(number, frame)[row, column] == user + 1
            hits.append(found)
    assert np.mean(hits) > 0.85  # the rest are hidden behind other vehicles


def test_a_killed_run_resumes_on_two_workers_to_the_same_dataset(tiny, cli, tmp_path):
    out = tmp_path / "out"
    with subprocess.Popen([*GENERATE, out, *TINY, "--workers", "1"]) as first:
        wait_until(lambda: files(out))
        first.kill()
    kept = {path: path.stat().st_mtime_ns for path in out.glob("sequences/*.zip")}
    assert len(kept) < 6
    assert "seed" in cli.error("dataset", "generate", out, *TINY, "--seed", 4)
    assert cli.json("dataset", "generate", out, *TINY, "--workers", 2)["missing_sequences"] == 0
    assert files(out) == files(tiny.folder)
    assert kept == {path: path.stat().st_mtime_ns for path in kept}


def test_a_cluster_that_loses_a_worker_makes_the_same_dataset(tiny, cluster, tmp_path):
    address, (_, victim, _) = cluster
    out = tmp_path / "out"
    with subprocess.Popen([*GENERATE, out, *TINY, "--scheduler", address]) as run:
        wait_until(lambda: len(files(out)) >= 2)
        victim.kill()
        assert len(files(out)) < 6
    assert run.returncode == 0
    assert files(out) == files(tiny.folder)


def test_a_street_of_ones_own_with_frames_that_have_no_user(cli, tmp_path):
    (tmp_path / "quiet.toml").write_text(
        "street.lanes_each_way = 1\ntraffic.gap_m = 200\ntraffic.pedestrians = 0\n"
        "array.elements = 8\narray.oversampling = 2\ncameras.columns = 64\ncameras.rows = 48\n"
    )
    flags = "--config", "quiet.toml", "--episodes", 4, "--frames", 2, "--workers", 1
    summary = cli.json("dataset", "generate", "out", *flags)
    assert summary["beams"] == 16 and 0 < summary["samples"] < summary["frames"]
    assert Dataset(tmp_path / "out").observed(0).image(0, 0).shape == (48, 64, 3)


def test_the_shipped_clip(clip):
    summary = summarise(clip, True)
    assert summary["duration_s"] >= 10 and summary["bytes"] < 10e6 and summary["blocked_fraction"] > 0.1
    current = describe(read_settings(shipped.CAPTURES / "street.toml"), clip.description.seed)
    assert current.to_json()["settings"] == clip.description.settings
    assert clip.description.held_out == (0,) and clip.description.seed != 0
    truth = clip.truth(0)
    best_snr = beam_rates(truth.paths, current.array, current.codebook, current.link).snr.max(1)
    assert ((truth.beam == OUTAGE) == (best_snr < 10**-0.5)).mean() > 0.999


def test_blockage_ahead_is_what_later_frames_show(clip):
    observed, truth = clip.observed(0), clip.truth(0)
    blocked = dict(zip(zip(observed.frame, observed.user, strict=True), truth.blocked, strict=True))
    pairs = [
        (now, ahead[slots - 1], blocked[frame + slots, user])
        for frame, user, now, ahead in zip(
            observed.frame, observed.user, truth.blocked, truth.blocked_ahead, strict=True
        )
        for slots in (1, 17, 36)
        if (frame + slots, user) in blocked
    ]
    now, foretold, later = np.transpose(pairs)
    assert (foretold == later).all() and (now != later).sum() > 100
