"""The replayed loop on linear, planar and paired codebooks, beside the likeliest beams.

    python benchmarks/codebooks.py [--latency 0.2] [--keep FOLDER]

The streets are simulated: a direct path and one off a wall, which fade, and a GPS that wanders by 1 m. A
`turning` user is on the curved road with twice that error, and its own array swings about its heading. Each
site's model learns from 40 passes, and the loop has two probes a slot on 20 others. It needs torch.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from tabulate import tabulate

from semcom.beam.evaluate import evaluate
from semcom.datasets import Dataset, Measurements, write_measurements

SITES = [
    (codebook, road)
    for codebook in ("linear 32", "planar 8x8", "paired 16x8")
    for road in ("straight", "curved")
] + [("paired 16x8", "turning")]
HEIGHT_M, WALL_M, STEP_S, GPS_ERROR_M = 7.0, 34.0, 0.1, 1.0
SWING_RAD = 0.15


def gains(elements: int, sines: np.ndarray) -> np.ndarray:
    """The amplitude of each beam of a DFT, shape (rows, elements)."""
    apart = sines[:, None] - (2 * np.arange(elements) + 1 - elements) / elements
    return np.exp(1j * np.pi * apart[..., None] * np.arange(elements)).mean(-1)


def response(codebook: str, place: np.ndarray, heading: np.ndarray) -> np.ndarray:
    """Of one path, shape (rows, beams). Places and headings are complex, and the array faces along y."""
    range_m = np.hypot(np.abs(place), HEIGHT_M)
    across = place.real / range_m
    if codebook == "linear 32":
        return gains(32, across) / range_m[:, None]
    if codebook == "planar 8x8":
        first, second = gains(8, HEIGHT_M / range_m), gains(8, across)
    else:  # the vehicle's array lies along its length
        first, second = gains(16, across), gains(8, (place * heading.conj()).real / range_m)
    return (first[:, :, None] * second[:, None]).reshape(len(place), -1) / range_m[:, None]


def wander(rng: np.random.Generator, rows: int, memory: float) -> np.ndarray:
    """Complex, with a deviation of 1 on each axis."""
    values = rng.normal(size=rows) + 1j * rng.normal(size=rows)
    for row in range(1, rows):
        values[row] = memory * values[row - 1] + np.sqrt(1 - memory**2) * values[row]
    return values


def passes(codebook: str, road: str, count: int, seed: int) -> Measurements:
    rng, places, powers = np.random.default_rng(seed), [], []
    for number in range(count):
        way = 1 - 2 * (number % 2)
        x = way * np.arange(-30, 30, rng.uniform(7, 13) * STEP_S)
        place = x + 1j * (
            14 + 2 * way + rng.normal(0, 0.5) + (8 * np.sin(x / 9) if road != "straight" else 0)
        )
        heading = np.gradient(place) / np.abs(np.gradient(place))
        if road == "turning":
            heading *= np.exp(1j * SWING_RAD * wander(rng, len(x), 0.95).real)
        direct = response(codebook, place, heading) * 10 ** (wander(rng, len(x), 0.8).real[:, None] / 20)
        mirrored = response(codebook, place.conj() + 2j * WALL_M, heading.conj())
        field = direct + 0.3 * wander(rng, len(x), 0.5)[:, None] * mirrored
        powers.append((np.abs(field) ** 2 + 3e-6) * 10 ** (0.03 * rng.normal(size=field.shape)))
        places.append(place + GPS_ERROR_M * (2 if road == "turning" else 1) * wander(rng, len(x), 0.97))
    place = np.concatenate(places)
    sequence = np.repeat(np.arange(count), [len(each) for each in places])
    return Measurements(
        sequence, position_m=np.column_stack([place.real, place.imag]), power=np.vstack(powers)
    )


def measure(folder: Path, codebook: str, road: str, latency_s: float, seed: int) -> dict:
    """What an earlier run left in the folder is used again."""
    model, learnt, tested = folder / "model", folder / "learnt", folder / f"tested-{seed}"
    folder.mkdir(parents=True, exist_ok=True)
    if not model.exists():
        from semcom_train.beam.training import train

        write_measurements(learnt, passes(codebook, road, 40, 0))
        train(Dataset(learnt), model, steps=400)
    if not tested.exists():
        write_measurements(tested, passes(codebook, road, 20, 1 + seed))
    dataset = Dataset(tested)
    scores = evaluate(
        dataset, model, dataset.sequences, warn=lambda text: None, probes=2, latency_s=latency_s
    )
    return scores["closed_loop"]


def cell(scores: dict) -> str:
    low, high = scores["intervals"]["best_beam"]
    return (
        f"{scores['best_beam']:.1%} ({100 * low:.0f} to {100 * high:.0f}), {scores['power_loss_db']:.2f} dB"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--latency", type=float, default=0.0, help="in seconds")
    parser.add_argument("--seed", type=int, default=0, help="of the passes that are tested")
    parser.add_argument("--keep", type=Path, help="a folder for the data and the models")
    given = parser.parse_args()
    policies = ["controller", "prediction" if given.latency else "likeliest", "tracker"]
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for codebook, road in SITES:
            folder = Path(given.keep or scratch, f"{codebook.split()[0]}-{road}")
            loop = measure(folder, codebook, road, given.latency, given.seed)
            rows.append([codebook, road, *(cell(loop[name]) for name in policies)])
    print(tabulate(rows, ["codebook", "road", *policies], "github"))


if __name__ == "__main__":
    main()
