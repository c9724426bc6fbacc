"""Runs SUMO for one episode and reads back where everyone is in each slot."""

import csv
import subprocess
import tempfile
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import sumo

from semcom.array_types import FloatArray, IntArray
from semcom_street import demand
from semcom_street.movers import HULLS, PEDESTRIAN, SIZES
from semcom_street.settings import SLOT_S, Settings
from semcom_street.solids import placed

WARM_UP_SLOTS = 400
LANE_CHANGE_S = 3
#: Vehicles further along the street than this are left out of the radio's scene.
NEARBY_M = 70.0


@dataclass(frozen=True)
class Movement:
    kinds: tuple[str, ...]
    poses: FloatArray  # (slots, movers, 3): the centre's x and y, and the heading; NaN while off the road

    @cached_property
    def sizes_m(self) -> FloatArray:
        """(movers, 3), NaN for pedestrians."""
        return np.reshape([SIZES.get(kind, (np.nan,) * 3) for kind in self.kinds], (-1, 3))

    def vehicles(self, slot: int, within_m: float = NEARBY_M) -> IntArray:
        """Those whose centres are this near the array, along the street."""
        return np.flatnonzero((np.abs(self.poses[slot, :, 0]) <= within_m) & (self.sizes_m[:, 0] > 0))

    def hulls(self, slot: int) -> FloatArray:
        """The solids (n, 8, 3) of all nearby vehicles."""
        vehicles = self.vehicles(slot)
        hulls = [HULLS[self.kinds[vehicle]] for vehicle in vehicles]
        owners = np.repeat(vehicles, [len(hull) for hull in hulls])
        return placed(np.concatenate([np.empty((0, 8, 3)), *hulls]), self.poses[slot, owners, None])

    def antennas(self, above_roof_m: float) -> FloatArray:
        """(slots, movers, 3)"""
        antennas = self.poses.copy()
        antennas[..., 2] = self.sizes_m[:, 2] + above_roof_m
        return antennas


def simulate(settings: Settings, rng: np.random.Generator) -> Movement:
    begin_s, end_s = WARM_UP_SLOTS * SLOT_S, (WARM_UP_SLOTS + settings.slots) * SLOT_S
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "net.xml").write_bytes(_network(settings))
        (folder / "routes.xml").write_bytes(demand.routes(settings, rng, end_s))
        _run(
            folder,
            f"sumo -n net.xml -r routes.xml --seed {rng.integers(2**31)} --step-length {SLOT_S}"
            f" --end {end_s:.2f} --device.fcd.begin {begin_s}"
            f" --lanechange.duration {LANE_CHANGE_S} --time-to-teleport -1 --collision.action none"
            " --eager-insert --max-depart-delay 1 --no-step-log --precision 4 --fcd-output trace.csv"
            " --fcd-output.attributes x,y,angle,type --output.column-header plain",
        )
        return _read(folder / "trace.csv", settings)


def _run(folder: Path, command: str) -> None:
    program, *arguments = command.split()
    executable = Path(sumo.SUMO_HOME, "bin", program)
    done = subprocess.run(
        [executable, *arguments, "--xml-validation", "never", "--no-warnings"],
        cwd=folder,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise RuntimeError(f"{program} failed: {done.stderr.strip()}")


@cache
def _network(settings: Settings) -> bytes:
    """One edge each way. Lane 0 of each is the sidewalk."""
    street = settings.street
    centre_y = sum(settings.kerbs_y) / 2
    nodes = [
        f'<node id="{name}" x="{sign * demand.HALF_LENGTH_M}" y="{centre_y}"/>'
        for name, sign in (("w", -1), ("e", 1))
    ]
    edges = [
        f'<edge id="{edge}" from="{edge[0]}" to="{edge[1]}" numLanes="{street.lanes_each_way}"'
        f' width="{street.lane_width_m}" speed="{settings.traffic.speed_limit_m_s}" sidewalkWidth="2"/>'
        for edge in demand.EDGES
    ]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "nodes.xml").write_text(f"<nodes>{''.join(nodes)}</nodes>")
        (folder / "edges.xml").write_text(f"<edges>{''.join(edges)}</edges>")
        _run(
            folder,
            "netconvert -n nodes.xml -e edges.xml -o net.xml --no-turnarounds --offset.disable-normalization",
        )
        return (folder / "net.xml").read_bytes()


def _read(trace: Path, settings: Settings) -> Movement:
    movers: dict[tuple[str, str], int] = {}
    cells, values = [], []
    with trace.open(newline="") as file:
        for row in csv.DictReader(file, delimiter=";"):
            slot = round(float(row["time"]) / SLOT_S) - WARM_UP_SLOTS
            if row.get("id") and 0 <= slot < settings.slots:
                cells.append((slot, movers.setdefault((row["id"], row["type"]), len(movers))))
                values.append((float(row["x"]), float(row["y"]), float(row["angle"])))
    kinds = tuple(kind for _, kind in movers)
    poses = np.full((settings.slots, len(kinds), 3), np.nan)
    if cells:
        poses[tuple(np.transpose(cells))] = values
    # SUMO gives the middle of the front bumper, and degrees clockwise from +y.
    heading = np.radians(90 - poses[..., 2])
    poses[..., 2] = heading
    half_length = np.array([0 if kind == PEDESTRIAN else SIZES[kind][0] / 2 for kind in kinds])
    poses[..., 0] -= half_length * np.cos(heading)
    poses[..., 1] -= half_length * np.sin(heading)
    return Movement(kinds, poses)
