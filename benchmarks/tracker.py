"""The symbol-level figures in docs/telemetry.md, on the simulated drives of tests/support/traffic.py.

python benchmarks/tracker.py
"""

import sys
import time
from pathlib import Path

import numpy as np
from tabulate import tabulate

from semcom.link.model import LinkModel
from semcom.link.sources.drives import drive
from semcom.link.tracker import Tracker

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/support"))
import traffic
from traffic import rms

READINGS, CUT_INS = 100_000, 10_000


def drives(rng: np.random.Generator) -> None:
    smooth_m, closing_m_s = traffic.waves(READINGS, rng)
    cases = [
        ("Smooth, 160 to 240 m", smooth_m, closing_m_s, 0.01),
        ("The same, half of the bursts lost", smooth_m, closing_m_s, 0.5),
        ("`follow`, 150 to 256 m", drive("follow", READINGS, 150, 256), None, 0.01),
    ]
    rows = []
    for name, gaps_m, true_m_s, lost in cases:
        track_m, speed_m_s, uncertainty_m, untracked_m = traffic.follow(gaps_m, rng, lost)
        covered = np.sum(np.abs(track_m - gaps_m) < 2 * uncertainty_m) / np.sum(np.isfinite(track_m))
        speed_error = None if true_m_s is None else rms(speed_m_s - true_m_s)
        rows.append((name, rms(untracked_m - gaps_m), rms(track_m - gaps_m), covered, speed_error))
    headers = ("Drive", "RMSE untracked (m)", "Tracked (m)", "Within 2 uncertainties", "Speed RMSE (m/s)")
    print(tabulate(rows, headers, "github", floatfmt=".3g", missingval="-"), end="\n\n")


def cut_ins(rng: np.random.Generator) -> None:
    rows = []
    for nearest_m in (2, 150, 215):
        gaps_m = traffic.cut_ins(CUT_INS, rng, nearest_m)
        errors_m = traffic.errors_after_cut_ins(gaps_m, traffic.follow(gaps_m, rng)[0])
        rows.append((f"{nearest_m} to 255 m", *np.mean(errors_m <= 2, axis=0)))
    headers = ("Cut-ins", "Within 2 m at the first burst", "At the second")
    print(tabulate(rows, headers, "github", floatfmt=".4f"), end="\n\n")


def speed(rng: np.random.Generator) -> None:
    posterior = traffic.posteriors(traffic.waves(READINGS, rng)[0], rng)
    tracker, steps = Tracker(LinkModel.load().config.distances_m), np.ones(READINGS, int)
    for batch in (1, 1000):
        start_s = time.process_time()
        for first in range(0, READINGS, batch):
            tracker.push(posterior[first : first + batch], steps[first : first + batch])
        print(f"{(time.process_time() - start_s) / READINGS * 1e6:.1f} µs of CPU a reading, {batch} a call")


if __name__ == "__main__":
    for measure in (drives, cut_ins, speed):
        measure(np.random.default_rng(0))
