"""The description of the street that all three simulators read. Each class is a table of its file."""

import math
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

from semcom.errors import require

SLOT_S = 0.05
HORIZON_SLOTS = 36
DFT = "dft"
MAX_SLOTS = 6000
MAX_PIXELS = 1_000_000_000

Point = tuple[float, float, float]


def between(default: float, low: float, high: float) -> Any:
    return field(default=default, metadata={"range": (low, high)})


class Section:
    """Checks each number against the range that its field states."""

    def __post_init__(self) -> None:
        for setting in fields(self):  # type: ignore[arg-type]
            if "range" in setting.metadata:
                low, high = setting.metadata["range"]
                value = getattr(self, setting.name)
                name = f"{type(self).__name__.lower()}.{setting.name}"
                require(low <= value <= high, f"{name} is {value}: give a value from {low:g} to {high:g}")


@dataclass(frozen=True)
class Episodes(Section):
    count: int = between(300, 1, 100_000)
    frames: int = between(16, 1, 2400)
    slots_per_frame: int = between(6, 1, 20)
    held_out_share: float = between(1 / 6, 0, 1)
    one_site: bool = False  # all then share one scenery, with light that drifts and sensor noise


@dataclass(frozen=True)
class Street(Section):
    lanes_each_way: int = between(2, 1, 4)
    lane_width_m: float = between(3.5, 3.3, 5)
    sidewalk_m: float = between(4.0, 3, 10)


@dataclass(frozen=True)
class Traffic(Section):
    cars: float = between(60.0, 0, 1000)
    vans: float = between(25.0, 0, 1000)
    buses: float = between(15.0, 0, 1000)
    gap_m: float = between(15.0, 3, 200)
    speed_limit_m_s: float = between(11.0, 2, 20)
    stop_share: float = between(0.12, 0, 1)
    pedestrians: int = between(24, 0, 200)

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.cars + self.vans + self.buses > 0, "traffic is empty: raise cars, vans or buses above 0")


@dataclass(frozen=True)
class Cameras(Section):
    height_m: float = between(5.0, 3.5, 20)
    behind_kerb_m: float = between(3.0, 0, 9)
    field_of_view_deg: float = between(130.0, 30, 150)
    tilt_deg: float = between(20.0, 0, 80)
    columns: int = between(320, 32, 1920)
    rows: int = between(160, 16, 1080)
    jpeg_quality: int = between(90, 10, 100)


@dataclass(frozen=True)
class Mount(Section):
    """How one camera differs from `Cameras`."""

    along_m: float = between(0.0, -50, 50)
    raised_m: float = between(0.0, 0, 20)
    pan_deg: float = between(0.0, -90, 90)  # to its left
    dip_deg: float = between(0.0, -30, 30)
    zoom: float = between(1.0, 0.5, 8)


@dataclass(frozen=True)
class Array(Section):
    height_m: float = between(3.0, 1, 20)
    behind_kerb_m: float = between(2.0, 0, 9)
    elements: int = between(64, 1, 1024)
    spacing_wavelengths: float = between(0.5, 0.1, 4)
    codebook: str = DFT  # or a file
    oversampling: int = between(1, 1, 16)
    pan_deg: float = between(0.0, -20, 20)  # to its left
    both_sides: bool = False  # a second, like array then faces it from across the street


@dataclass(frozen=True)
class Radio(Section):
    carrier_hz: float = between(28e9, 1e9, 40e9)
    bandwidth_hz: float = between(100e6, 1e5, 2e9)
    subcarriers: int = between(128, 1, 4096)
    snr_at_30_m_db: float = between(20.0, -20, 80)
    outage_snr_db: float = between(-5.0, -100, 40)
    paths: int = between(20, 1, 200)
    bounces: int = between(3, 1, 5)
    rays: int = between(10_000, 1000, 500_000)


@dataclass(frozen=True)
class Users(Section):
    range_m: float = between(25.0, 5, 40)
    above_roof_m: float = between(0.1, 0.02, 2)
    gps_error_m: float = between(1.0, 0, 30)
    gps_correlation_s: float = between(10.0, 0.01, 3600)
    gps_rate_hz: float = between(10.0, 0.1, 20)
    report_height: bool = False  # exactly, which no GPS can


class Station(NamedTuple):
    """Where an array stands."""

    position_m: Point
    way: int  # 1 if it faces +y, else -1


@dataclass(frozen=True)
class Settings:
    """A simulated street, with a field for each table of its TOML file.

    `gr-semcom dataset generate --print-config` lists every setting with its default.

    Args:
        episodes: How many there are, their frames, the share that is held out, and whether they are of
            one site. A slot lasts 50 ms.
        street: Its lanes and sidewalks.
        traffic: The mix of vehicles, their gaps, speed and stops, and the pedestrians.
        cameras: What both cameras share: their height, tilt, field of view and pixels.
        array: The base station's place, elements and codebook, and whether there is a second.
        radio: The carrier, the bandwidth, the SNR, and how many paths and rays are traced.
        users: Which vehicles are users, where their antennas are, and their GPS error.
        near: How the camera on the array's side differs from `cameras`.
        far: The same for the camera across the street.
    """

    episodes: Episodes = field(default_factory=Episodes)
    street: Street = field(default_factory=Street)
    traffic: Traffic = field(default_factory=Traffic)
    cameras: Cameras = field(default_factory=Cameras)
    array: Array = field(default_factory=Array)
    radio: Radio = field(default_factory=Radio)
    users: Users = field(default_factory=Users)
    near: Mount = field(default_factory=Mount)
    far: Mount = field(default_factory=Mount)

    def __post_init__(self) -> None:
        require(
            self.episodes.frames * self.episodes.slots_per_frame <= MAX_SLOTS,
            f"an episode lasts at most {MAX_SLOTS * SLOT_S:g} s: ask for fewer frames and more episodes",
        )
        require(
            self.episodes.frames * self.cameras.columns * self.cameras.rows <= MAX_PIXELS,
            f"a camera takes at most {MAX_PIXELS:,} pixels an episode: ask for fewer frames, or smaller ones",
        )
        require(
            self.cameras.tilt_deg + max(self.near.dip_deg, self.far.dip_deg) <= 80,
            "a camera looks down by more than 80 degrees: lower cameras.tilt_deg or its dip_deg",
        )
        for name, mount in (("array", self.array), ("cameras", self.cameras)):
            require(
                mount.behind_kerb_m <= self.street.sidewalk_m - 0.5,
                f"{name}.behind_kerb_m is off the sidewalk: lower it, or raise street.sidewalk_m",
            )

    @property
    def kerbs_y(self) -> tuple[float, float]:
        """The y in metres of the array's kerb, then of the far one."""
        near = self.array.behind_kerb_m
        return near, near + 2 * self.street.lanes_each_way * self.street.lane_width_m

    @property
    def array_position(self) -> Point:
        """In metres. x runs along the street, y across it from the array, and z up."""
        return 0.0, 0.0, self.array.height_m

    @property
    def stations(self) -> dict[str, Station]:
        """The array on the near side, and the far one if there is one."""
        near = {"near": Station(self.array_position, 1)}
        far = {"far": Station((0.0, sum(self.kerbs_y), self.array.height_m), -1)}
        return near | far if self.array.both_sides else near

    @property
    def camera_mounts(self) -> dict[str, tuple[Point, Point]]:
        """Each camera's position and a point that it looks at: one behind the array, and one opposite."""
        cameras = self.cameras
        mounts = {}
        for name, kerb, way in zip(("near", "far"), self.kerbs_y, (1, -1), strict=True):
            own: Mount = getattr(self, name)
            tilt, pan = math.radians(cameras.tilt_deg + own.dip_deg), math.radians(own.pan_deg)
            x = own.along_m
            y = kerb - way * cameras.behind_kerb_m
            z = cameras.height_m + own.raised_m
            level = way * math.cos(tilt)
            target = x - level * math.sin(pan), y + level * math.cos(pan), z - math.sin(tilt)
            mounts[name] = (x, y, z), target
        return mounts

    def field_of_view_deg(self, camera: str) -> float:
        """Across the width of the `camera` named "near" or "far", after its zoom."""
        unzoomed_deg = self.cameras.field_of_view_deg
        zoom = getattr(self, camera).zoom
        if zoom == 1:
            return unzoomed_deg
        return 2 * math.degrees(math.atan(math.tan(math.radians(unzoomed_deg) / 2) / zoom))

    @property
    def slots(self) -> int:
        """The slots that an episode simulates: those of its frames, and the horizon after the last."""
        return (self.episodes.frames - 1) * self.episodes.slots_per_frame + HORIZON_SLOTS + 1
