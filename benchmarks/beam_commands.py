"""The CPU time of `beam predict` for a row, and of `beam run` for an instant of 1,024 users.

python benchmarks/beam_commands.py [--peer CHECKOUT] [--measured DATASET MODEL]

Each figure is the whole command's, reading and writing included, less that of the same command on next to no
input. It is the best of three runs, and a peer's alternate with ours. See docs/performance.md.
"""

import argparse
import contextlib
import io
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tabulate import tabulate

ROWS, PASS_ROWS, USERS, INSTANTS, RUNS = 4000, 500, 1024, 10, 3
ROOT = Path(__file__).resolve().parents[1]


class Case(NamedTuple):
    name: str
    command: list[object]
    count: int
    least: list[object] | None = None  # the same for one row or instant


def serve() -> None:
    """Runs the command on each line in this process, and answers with its CPU time."""
    from semcom.cli import cli

    for line in sys.stdin:
        began = time.process_time()
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            cli(json.loads(line), standalone_mode=False)
        print(time.process_time() - began, flush=True)


class Checkout:
    def __init__(self, root: Path) -> None:
        settings = {"PYTHONPATH": str(root.resolve() / "python"), "OPENBLAS_NUM_THREADS": "1"}
        self.process = subprocess.Popen(
            [sys.executable, __file__, "--serve"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | settings,
        )

    def seconds(self, command: list[object] | None) -> float:
        if command is None:
            return 0.0
        assert self.process.stdin and self.process.stdout
        print(json.dumps([*map(str, command)]), file=self.process.stdin, flush=True)
        return float(self.process.stdout.readline())


def drive(path: Path, users: int, instants: int) -> Path:
    """Users in the four lanes of the shipped street, with a metre of GPS error."""
    rng, (step, user) = np.random.default_rng(0), np.divmod(np.arange(users * instants), users)
    x = (rng.uniform(0, 60, users)[user] + 0.4 * step) % 60 - 30
    place = np.column_stack([x, rng.choice([3.5, 7, 10.5, 14], users)[user]]) + rng.normal(size=(len(x), 2))
    table = np.column_stack([step // PASS_ROWS, step / 20, user, place])
    np.savetxt(path, table, "%d,%.2f,%d,%.2f,%.2f", header="sequence,time,user,x,y", comments="")
    return path


def pictures(folder: Path, instants: int) -> list[object]:
    """The shipped clip's first frames, as a folder for each camera."""
    from PIL import Image

    from semcom.beam.sensing.moments import Clip

    for number, (_, get) in zip(range(instants), Clip("street").moments(), strict=False):
        for frame in get()[1]:
            (folder / frame.camera).mkdir(parents=True, exist_ok=True)
            Image.fromarray(frame.image).save(folder / frame.camera / f"{number:03}.png")
    return [f"--camera={each.name}={each}" for each in folder.iterdir()]


def cases(folder: Path, ours: Checkout, measured: list[Path] | None) -> list[Case]:
    from semcom.datasets import Dataset

    def predict(data: object, model: object) -> list[object]:
        return ["beam", "predict", data, "--model", model, "-o", folder / "predicted.csv", "--force"]

    def run(model: object, cameras: bool = False) -> tuple[list[object], int, list[object]]:
        most, least = (
            ["beam", "run", "--model", model, "--positions", drive(folder / f"{n}.csv", USERS, n)]
            + ["--force", "-o", folder / "beams.jsonl"]
            + (pictures(folder / f"frames{n}", n) if cameras else [])
            for n in (INSTANTS + 1, 1)
        )
        return most, INSTANTS, least

    for name, rows in (("most", ROWS + 1), ("least", 1)):
        table = drive(folder / f"{name}.csv", 1, rows)
        ours.seconds(["dataset", "import", table, folder / name, "--beams", 64])
    most, least = (predict(folder / name, "street-location") for name in ("most", "least"))
    clip = ROOT / "captures" / "street"
    found = [
        Case("A row: street-location", most, ROWS, least),
        Case("A row: street, on its clip", predict(clip, "street"), Dataset(clip).samples()),
        Case("An instant: street-location", *run("street-location")),
        Case("An instant: street, two cameras", *run("street", True)),
    ]
    if measured:
        data, model = measured
        found.insert(1, Case("A row: measured", predict(data, model), Dataset(data).samples()))
        found.insert(4, Case("An instant: measured", *run(model)))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", type=Path, help="another checkout, such as an earlier release")
    parser.add_argument("--measured", type=Path, nargs=2, help="an imported table and a model trained on it")
    options = parser.parse_args()
    checkouts, rows = [Checkout(root) for root in (ROOT, options.peer) if root], []
    with tempfile.TemporaryDirectory() as folder:
        for case in cases(Path(folder), checkouts[0], options.measured):
            for each in checkouts:  # compiles, and fills the cache of label maps
                each.seconds(case.least or case.command)
            runs = [
                [(each.seconds(case.command), each.seconds(case.least)) for each in checkouts]
                for _ in range(RUNS)
            ]
            spent_ms = 1e3 * np.subtract(*np.min(runs, 0).T) / case.count
            rows.append([case.name, *spent_ms, *(spent_ms[1:] / spent_ms[0])])
    for each in checkouts:
        each.process.communicate()
    print(tabulate(rows, ("CPU ms", "Ours", "Peer", "Ratio"), floatfmt=".3g"))


if __name__ == "__main__":
    serve() if sys.argv[1:] == ["--serve"] else main()
