"""What a dataset says about itself: cameras, array, classes and the street from above."""

import math
from dataclasses import asdict
from pathlib import Path

import numpy as np

from semcom.beam.array import LinearArray
from semcom.beam.codebook import dft, read_codebook
from semcom.beam.rates import Downlink
from semcom.datasets import Camera, Description, Outline
from semcom.datasets.stations import SHARES_PICTURES
from semcom_street.scenery import HALF_LENGTH_M
from semcom_street.settings import DFT, SLOT_S, Mount, Settings
from semcom_street.surfaces import ABSENT_CLASSES, CLASSES

#: Raised whenever a seed comes to give other data, so that no dataset is resumed with a different street.
STREET_VERSION = 1
REFERENCE_M = 30.0


def describe(settings: Settings, seed: int, command: str = "", side: str = "near") -> Description:
    """The dataset of the array on one side."""
    station = settings.stations[side]
    radio, cameras, antenna = settings.radio, settings.cameras, settings.array
    array = LinearArray(
        antenna.elements,
        radio.carrier_hz,
        antenna.spacing_wavelengths,
        station.position_m,
        90 * station.way + antenna.pan_deg,
    )
    if antenna.codebook == DFT:
        codebook = dft(array.elements, antenna.oversampling)
    else:
        codebook = read_codebook(antenna.codebook, array)
    stored = asdict(settings)
    stored["array"]["codebook"] = Path(antenna.codebook).name
    # Left out at their defaults, so that a dataset begun before they existed can be resumed.
    stored = {table: values for table, values in stored.items() if values != asdict(Mount())}
    for table, name in (("array", "pan_deg"), ("array", "both_sides"), ("episodes", "one_site")):
        if not stored[table][name]:
            del stored[table][name]
    if side != "near":
        stored[SHARES_PICTURES] = True
    return Description(
        sequences=tuple(f"episode-{index}" for index in range(settings.episodes.count)),
        simulated=True,
        held_out=_held_out(settings.episodes.count, settings.episodes.held_out_share),
        cameras=tuple(
            Camera.looking(name, (cameras.columns, cameras.rows), *mount, settings.field_of_view_deg(name))
            for name, mount in settings.camera_mounts.items()
        ),
        classes=CLASSES,
        absent_classes=ABSENT_CLASSES,
        array=array,
        codebook=codebook,
        link=Downlink(
            radio.bandwidth_hz, radio.subcarriers, radio.snr_at_30_m_db, REFERENCE_M, radio.outage_snr_db
        ),
        slot_s=SLOT_S,
        gps_error_m=settings.users.gps_error_m,
        street=_outlines(settings),
        command=command,
        seed=seed,
        settings={"street_version": STREET_VERSION, **stored},
    )


def _held_out(count: int, share: float) -> tuple[int, ...]:
    """Evenly spread, so that an episode keeps its side of the split in a dataset of any length."""
    due = [math.floor(episodes * share + 1e-9) for episodes in range(count + 1)]
    return tuple(index for index in range(count) if due[index + 1] > due[index])


def _outlines(settings: Settings) -> tuple[Outline, ...]:
    near, far = settings.kerbs_y
    sidewalk_m = settings.street.sidewalk_m
    end = HALF_LENGTH_M
    strips = {"sidewalk": (near - sidewalk_m, far + sidewalk_m), "road": (near, far)}
    lines = np.linspace(near, far, 2 * settings.street.lanes_each_way + 1)[1:-1]
    return (
        *(Outline(kind, ((-end, a), (end, a), (end, b), (-end, b))) for kind, (a, b) in strips.items()),
        *(Outline("roadline", ((-end, y), (end, y))) for y in lines),
    )
