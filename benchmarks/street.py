"""The street simulator's speed, how well its rays converge, and a dataset's traffic. See docs/datasets.md.

python benchmarks/street.py speed | rays | statistics DATA
"""

import argparse
import os
from dataclasses import replace

import numpy as np
from tabulate import tabulate

from semcom.beam.rates import beam_rates
from semcom.datasets import Dataset, pack
from semcom_street import blockage, scenery, traffic
from semcom_street.description import describe
from semcom_street.engines import dr
from semcom_street.episode import Simulator
from semcom_street.movers import SIZES
from semcom_street.settings import Settings
from semcom_street.tracer import Tracer

SETTINGS = Settings()
ABOUT = describe(SETTINGS, seed=2000)


def cpu_s() -> float:
    """SUMO's processes included."""
    return sum(os.times()[:4])


def speed() -> None:
    simulator, episodes = Simulator(SETTINGS), 4
    simulator.episodes({"near": ABOUT}, episodes)
    dr.set_flag(dr.JitFlag.KernelHistory, True)
    start = cpu_s()
    for index in range(episodes):
        pack(simulator.episodes({"near": ABOUT}, index)["near"])
    per_frame = (cpu_s() - start) / (episodes * SETTINGS.episodes.frames)
    kernels = [kernel["cache_hit"] for kernel in dr.kernel_history() if "cache_hit" in kernel]
    print(f"{per_frame:.3f} CPU seconds a frame: {3600 / per_frame:,.0f} frames an hour on each core")
    print(f"{len(kernels) - sum(kernels)} of {len(kernels)} kernel launches needed a new kernel")


def rays() -> None:
    rngs = [np.random.default_rng([ABOUT.seed, index]) for index in range(16)]
    streets = [(traffic.simulate(SETTINGS, rng), scenery.draw(SETTINGS, rng).masonry) for rng in rngs]
    frames = [(movement, masonry, slot) for movement, masonry in streets for slot in (0, 100)]
    blocked = np.concatenate(
        [
            blockage.blocked(SETTINGS, movement)[slot, movement.vehicles(slot, 25)]
            for movement, _, slot in frames
        ]
    )
    rates = {}
    for count in (10_000, 30_000, 100_000):
        tracer, parts = Tracer(replace(SETTINGS, radio=replace(SETTINGS.radio, rays=count))), []
        for movement, masonry, slot in frames:
            tracer.place("masonry", masonry)
            tracer.place("vehicles", movement.hulls(slot))
            paths = tracer.trace(movement.antennas(0.1)[slot, movement.vehicles(slot, 25)]).paths
            parts.append(beam_rates(paths, ABOUT.array, ABOUT.codebook, ABOUT.link).rate)
        rates[count] = np.concatenate(parts)
    reference, rows = rates.pop(100_000), []
    for count, rate in rates.items():
        same = rate.argmax(1) == reference.argmax(1)
        kept = np.take_along_axis(reference, rate.argmax(1)[:, None], 1).sum() / reference.max(1).sum()
        error = np.abs(rate.max(1) - reference.max(1)).mean()
        rows.append((count, same[~blocked].mean(), same[blocked].mean(), kept, error))
    print(f"Against 100,000 rays, on {len(blocked)} samples, {blocked.sum()} of them blocked")
    headers = "rays", "same beam, clear", "same beam, blocked", "rate kept", "error, bit/s/Hz"
    print(tabulate(rows, headers, floatfmt=".3f"))


def statistics(folder: str) -> None:
    dataset = Dataset(folder, partial=True)
    gaps, speeds, turning = [], [], []
    for index in dataset.sequences:
        truth, times = dataset.truth(index), dataset.observed(index).frame_time_s
        (x, y, heading), length = truth.vehicle_pose.T, truth.vehicle_size_m[:, 0]
        near = np.abs(x) < 50
        turning.append(np.abs(np.sin(heading[near])) > 0.01)
        lane = (y - SETTINGS.kerbs_y[0]) // SETTINGS.street.lane_width_m
        a, b = _neighbours(near, x, lane, truth.vehicle_frame)
        gaps.append(x[b] - x[a] - (length[a] + length[b]) / 2)
        a, b = _neighbours(near, truth.vehicle_frame, truth.vehicle_id)
        speeds.append(np.abs(x[b] - x[a]) / (times[truth.vehicle_frame[b]] - times[truth.vehicle_frame[a]]))
    blocked, beam = dataset.column("truth.blocked") == 1, dataset.column("truth.beam")
    position, speed = dataset.column("truth.position_m"), np.concatenate(speeds)
    kinds = {kind: np.isclose(position[:, 2], size[2] + 0.1) for kind, size in SIZES.items()}
    pointed = ABOUT.codebook.beam_towards(ABOUT.array, position) == beam
    rows = {
        **{f"users on a {kind}": users.mean() for kind, users in kinds.items()},
        "mean gap, m": np.concatenate(gaps).mean(),
        "mean speed, m/s": speed.mean(),
        "standing": np.mean(speed < 0.5),
        "changing lanes": np.concatenate(turning).mean(),
        "blocked": blocked.mean(),
        "blocked, and not on a bus": np.mean(blocked & ~kinds["bus"]),
        "same state 36 slots later": np.mean(dataset.column("truth.blocked_ahead")[:, -1] == blocked),
        "best beam points at the user, clear": pointed[~blocked].mean(),
        "best beam points at the user, blocked": pointed[blocked & (beam >= 0)].mean(),
        "no pixel in either camera": np.isnan(dataset.column("truth.box")).all((1, 2)).mean(),
    }
    print(tabulate(rows.items(), floatfmt=".3f"))


def _neighbours(chosen: np.ndarray, along: np.ndarray, *groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of chosen rows that follow one another in `along`, within a group."""
    order = np.lexsort((along, *groups))
    order = order[chosen[order]]
    together = np.all([np.diff(group[order]) == 0 for group in groups], 0)
    return order[:-1][together], order[1:][together]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["speed", "rays", "statistics"])
    parser.add_argument("data", nargs="?", default="street", help="a dataset of the default street")
    arguments = parser.parse_args()
    {"speed": speed, "rays": rays, "statistics": lambda: statistics(arguments.data)}[arguments.what]()
