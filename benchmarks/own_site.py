"""A simulated site with no labels anywhere, clean and with each flaw, beside GPS alone. See docs/own-site.md.

python benchmarks/own_site.py WORK [CASE ...] [--street NAME] [--trained N] [--tested N]

Every stage is kept in WORK, and is not made again. Delete one to have it made anew.
"""

import argparse
import csv
import json
import os
import subprocess
import sys
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tabulate import tabulate

import flaws
from semcom.beam.evaluate import evaluate
from semcom.beam.methods.track import location_only
from semcom.beam.predictor import Predictor
from semcom.beam.recorder import Recorder, SweptFrame
from semcom.beam.sensing.replay import Replay
from semcom.beam.simulation.clip import Scene
from semcom.beam.simulation.closed_loop import PROBE_SAMPLES
from semcom.datasets import Dataset
from semcom.datasets.episode import picture
from semcom_street.settings_file import read_settings
from semcom_train.site.footage import turned

SETTINGS = Path(__file__).parent / "sites"
#: Each street's seed, its direction, and the cameras that are recorded.
STREETS = {
    "paper": (2001, 37, ("near", "far")),
    "lane": (2002, 160, ("far",)),
    "avenue": (2003, -68, ("near", "far")),
    "market": (2704, 231, ("near", "far")),
}
FRAMES = 50  # of an episode, which make 15 s
TEACHING = "--teacher", "facebook/detr-resnet-50", "--steps", 1000
#: 36 of the simulator's slots, or 1.8 s.
SWEEPS_AHEAD = 6
PROBES = 2  # a slot, in the closed loop
FEET_PER_M = 3.281


@dataclass(frozen=True)
class Case:
    title: str
    barrel: bool = False
    late_in_training: bool = False
    late_in_test: bool = False
    wrong_hint: str = ""


CASES = {
    "clean": Case("Clean"),
    "barrel": Case("Barrel distortion", barrel=True),
    "late": Case("Cameras 0.3 s late", late_in_training=True, late_in_test=True),
    "both": Case("Both", barrel=True, late_in_training=True, late_in_test=True),
    "changing": Case("Cameras 0.3 s late only while running", late_in_test=True),
    "bearing": Case("A compass bearing for heading_deg", wrong_hint="bearing"),
    "feet": Case("A height in feet", wrong_hint="feet"),
}


def run(*words: object) -> dict:
    """A command's JSON and CPU time, or else its message as `refused`."""
    began_s = sum(os.times()[:4])
    done = subprocess.run(["gr-semcom", *map(str, words), "--json"], capture_output=True, text=True)
    print(done.stderr, end="", file=sys.stderr)
    if done.returncode == 2 and "contradicts --site" in done.stderr:
        return {"refused": done.stderr.strip().splitlines()[-1]}
    done.check_returncode()
    return {**json.loads(done.stdout), "cpu_s": sum(os.times()[:4]) - began_s}


def trained(out: Path, *words: object) -> dict:
    """Runs a command that writes the model `out`, unless what it reported is already there."""
    report = out.with_name(f"{out.name}.json")
    if not report.exists():
        report.write_text(json.dumps(run(*words, "--out", out, "--force")))
    return dict(json.loads(report.read_text()))


@dataclass(frozen=True)
class Site:
    """The first episodes are trained on, and those after them tested."""

    work: Path
    street: str
    trained: int
    tested: int

    def path(self, *words: str) -> Path:
        return self.work / "-".join(filter(None, (self.street, *words)))

    def simulated(self) -> Dataset:
        if not self.path("swept").exists():
            length = "--episodes", self.trained + self.tested, "--frames", FRAMES
            street = "--config", SETTINGS / f"{self.street}.toml", "--seed", STREETS[self.street][0]
            run("dataset", "generate", self.path(), "--one-site", *length, *street)
        return Dataset(self.path())

    def swept(self) -> Path:
        """What `beam record --array sim:` writes, less the codebook. The probes' noise is only drawn."""
        dataset, out = self.simulated(), self.path("swept")
        if out.exists():
            return out
        rng = np.random.default_rng(STREETS[self.street][0])
        recorder = Recorder(out, 64, ["near", "far"], append=False, force=False, simulated=True)
        with closing(recorder):
            for sequence in dataset.sequences:
                scene, degrees = Scene(dataset, sequence), 2 * PROBE_SAMPLES
                power = rng.noncentral_chisquare(degrees, degrees * scene.snr) / degrees
                for frame, time_s in enumerate(scene.time_s):
                    samples = scene.samples(frame).items()
                    users = [(int(user), scene.observed.position_m[n], power[n]) for user, n in samples]
                    images = [picture(scene.observed.images, camera, frame) for camera in range(2)]
                    recorder.add(SweptFrame(sequence, time_s, images, users))
        return out

    def recorded(self, part: str, barrel: bool, late: bool) -> Path:
        """The dataset "train" or "test", in a turned frame. Only the test's has the true `blocked`."""
        out = self.path(_flaws_name(barrel, late), part)
        if out.exists():
            return out
        (_, heading_deg, cameras), swept = STREETS[self.street], self.swept()
        with (swept / "beams.csv").open(newline="") as file:
            rows = list(csv.DictReader(file))
        for row, blocked in zip(rows, np.asarray(self.simulated().column("truth.blocked")), strict=True):
            row["x"], row["y"] = turned(np.array([row["x"], row["y"]], float), heading_deg).round(3)
            for unread in ("z", *(f"image_{camera}" for camera in {"near", "far"} - set(cameras))):
                del row[unread]
            if part == "test":
                row["blocked"] = blocked
        rows = [row for row in rows if (int(row["sequence"]) < self.trained) == (part == "train")]
        rows = flaws.with_barrel(rows, swept) if barrel else rows
        rows = flaws.with_late_cameras(rows) if late else rows
        with (table := swept / f"{out.name}.csv").open("w", newline="") as file:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)
        run("dataset", "import", table, out)
        return out

    def hinted(self, mistake: str) -> Path:
        """A site file with one camera's true heading as a compass bearing, or its true height in feet."""
        _, street_deg, (camera, *_) = STREETS[self.street]
        position, target = np.array(read_settings(SETTINGS / f"{self.street}.toml").camera_mounts[camera])
        east, north = turned((target - position)[:2], street_deg)
        hint = {
            "bearing": {"heading_deg": np.degrees(np.arctan2(east, north)) % 360},
            "feet": {"position_m": [None, None, position[2] * FEET_PER_M]},
        }[mistake]
        path = self.path(f"{mistake}.json")
        path.write_text(json.dumps({"cameras": [{"name": camera, **hint}]}))
        return path


def _flaws_name(barrel: bool, late: bool) -> str:
    return [["clean", "late"], ["barrel", "both"]][barrel][late]


def measure(site: Site, case: Case) -> dict[str, object]:
    # Late cameras take the same pictures, so they share a segmenter with those that are on time.
    segmenter = site.path(_flaws_name(case.barrel, False), "segmenter")
    pictures = site.recorded("train", case.barrel, late=False)
    taught = trained(segmenter, "segment", "train", pictures, *TEACHING)
    model = site.path(_flaws_name(case.barrel, case.late_in_training), case.wrong_hint, "model")
    data = site.recorded("train", case.barrel, case.late_in_training)
    hints = ("--site", site.hinted(case.wrong_hint)) if case.wrong_hint else ()
    report = trained(model, "beam", "train", data, "--segmenter", segmenter, *hints)
    print(*report.get("reasons", ()), sep="\n", file=sys.stderr)
    if "refused" in report:
        return {"site": case.title, "method": "refused"}
    test = Dataset(site.recorded("test", case.barrel, case.late_in_test))
    scores = evaluate(test, model, segmenter=segmenter, probes=PROBES)
    loop = scores["closed_loop"]
    ahead = next(each for each in scores["blockage"] if each["slots"] == SWEEPS_AHEAD)
    return {
        "site": case.title,
        "method": report["method"],
        "top-1": scores["top1"],
        "GPS alone": gps_alone(test, model),
        "loop": loop["controller"]["best_beam"],
        "loop, GPS alone": loop.get("position_alone", loop["controller"])["best_beam"],
        "blockage": ahead["accuracy"],
        "as it is now": ahead["as_now_accuracy"],
        "samples": scores["samples"],
        "CPU minutes": round((taught["cpu_s"] + report["cpu_s"]) / 60, 1),
    }


def gps_alone(test: Dataset, folder: Path) -> float:
    """The model's location network, which is what `--inputs position` trains."""
    predictor, top = Predictor(folder), []
    replay = Replay(test, location_only(predictor.config))
    for sequence in test.sequences:
        predictor.reset()
        top += [predictor.step(instant).top(1)[:, 0] for instant in replay.instants(sequence)]
    return float(np.mean(np.concatenate(top) == test.column("truth.beam")))


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("work", type=Path)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--street", choices=STREETS, default="market")
    parser.add_argument("--trained", type=int, default=12, help="episodes of 15 s")
    parser.add_argument("--tested", type=int, default=5)
    given = parser.parse_args()
    chosen = Site(given.work, given.street, given.trained, given.tested)
    table = []
    for name in given.cases:
        kept = chosen.path(name, "row.json")
        if not kept.exists():
            kept.write_text(json.dumps(measure(chosen, CASES[name])))
        table.append(json.loads(kept.read_text()))
    print(tabulate(table, "keys", floatfmt=".3f"))
