"""Propagation paths from Sionna RT, and Mitsuba's ray tests for the direct path."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from semcom.arrays import ComplexArray, FloatArray
from semcom_street import solids
from semcom_street.engines import mi, rt
from semcom_street.scenery import LOTS
from semcom_street.settings import Settings

#: Vehicles further along the street than this are left out of the radio's scene.
WITHIN_M = 70.0
#: Solids for each lane: a jam of cars, which have two each.
SOLIDS_PER_LANE = 50
#: Kernels are compiled for a number of receivers, so that number moves in steps.
RECEIVER_STEP = 4
UNDERGROUND = (0.0, 0.0, -20.0)
MAX_CANDIDATES = 100_000
THICKNESS_M = 0.3


@dataclass(frozen=True)
class Traced:
    """Each user's strongest paths at the array's centre, strongest first, padded with zero gains."""

    gains: ComplexArray  # (users, paths), without the phase that the delay gives at the carrier
    delays_s: FloatArray
    zenith_rad: FloatArray  # as the path leaves the array
    azimuth_rad: FloatArray
    bounces: FloatArray  # (users, paths, bounces, 3), NaN after the last


def mesh(name: str, corners: FloatArray) -> "mi.Mesh":
    shape = mi.Mesh(name, 8 * len(corners), 12 * len(corners))
    parameters = mi.traverse(shape)
    parameters["vertex_positions"] = corners.astype(np.float32).ravel()
    parameters["faces"] = solids.faces(len(corners)).astype(np.uint32).ravel()
    parameters.update()
    return shape


class Tracer:
    """One scene for all episodes. Only corners move, so that no kernel is compiled twice."""

    def __init__(self, settings: Settings) -> None:
        self._radio = settings.radio
        self._solver = rt.PathSolver(deterministic=True)
        self._spares = {
            "masonry": _spares(2 * LOTS),
            "vehicles": _spares(2 * settings.street.lanes_each_way * SOLIDS_PER_LANE),
        }
        ground = solids.box((-300, 300), (-300, 300), (-1, 0))[None]
        parts = {"asphalt_concrete": ("ground", ground)}
        parts |= {"concrete": ("masonry", self._spares["masonry"]), "metal": ("vehicles", self._spares["vehicles"])}
        self.scene = rt.load_scene()
        self.scene.frequency = settings.radio.carrier_hz
        self.scene.edit(
            add=[
                rt.SceneObject(mesh(name, corners), name, radio_material=rt.ITURadioMaterial(itu, itu, THICKNESS_M))
                for itu, (name, corners) in parts.items()
            ]
        )
        self.scene.tx_array = self.scene.rx_array = rt.PlanarArray(
            num_rows=1, num_cols=1, pattern="iso", polarization="V"
        )
        self.scene.add(rt.Transmitter("array", position=settings.array_position))

    def place(self, name: str, corners: FloatArray) -> None:
        """Replaces the solids (n, 8, 3) of "masonry" or "vehicles"."""
        everything = self._spares[name].copy()
        everything[: len(corners)] = corners
        parameters = self.scene.mi_scene_params
        parameters[f"{name}.vertex_positions"] = everything.astype(np.float32).ravel()
        parameters.update()

    def solve(self, antennas: FloatArray) -> "rt.Paths":
        for name in list(self.scene.receivers):
            self.scene.remove(name)
        padding = [UNDERGROUND] * (-len(antennas) % RECEIVER_STEP)
        for number, position in enumerate([*antennas.tolist(), *padding]):
            self.scene.add(rt.Receiver(f"user-{number}", position=position))
        return self._solver(
            self.scene,
            max_depth=self._radio.bounces,
            samples_per_src=self._radio.rays,
            max_num_paths_per_src=MAX_CANDIDATES,
            refraction=False,
            diffraction=True,
        )

    def trace(self, antennas: FloatArray) -> Traced:
        paths, users, keep = self.solve(antennas), len(antennas), self._radio.paths

        def table(tensor: "mi.TensorXf") -> FloatArray:
            return np.pad(tensor.numpy().reshape(tensor.shape[0], -1)[:users], ((0, 0), (0, keep)))

        delays, zenith, azimuth = table(paths.tau), table(paths.theta_t), table(paths.phi_t)
        gains = table(paths.a[0]) + 1j * table(paths.a[1])
        gains[(azimuth <= 0) | ~np.isfinite(gains)] = 0  # no back lobe
        points = np.where(paths.interactions.numpy()[..., None] > 0, paths.vertices.numpy(), np.nan)
        points = np.pad(np.moveaxis(points[:, :users, 0], 0, 2), ((0, 0), (0, keep), (0, 0), (0, 0)))
        strongest = np.arange(users)[:, None], np.lexsort((azimuth, delays, -np.abs(gains)))[:, :keep]
        real = gains[strongest] != 0
        return Traced(
            gains[strongest],
            delays[strongest] * real,
            zenith[strongest] * real,
            azimuth[strongest] * real,
            np.where(real[..., None, None], points[strongest], np.nan),
        )


def obstructed(corners: FloatArray, starts: FloatArray, ends: FloatArray) -> NDArray[np.bool_]:
    """Whether any of the solids (n, 8, 3) cuts each segment."""
    scene = mi.load_dict({"type": "scene", "solids": mesh("solids", corners)})
    lengths = np.linalg.norm(ends - starts, axis=1)
    rays = mi.Ray3f(mi.Point3f(starts.T), mi.Vector3f((ends - starts).T / lengths))
    rays.maxt = mi.Float(lengths)
    return np.array(scene.ray_test(rays))


def _spares(count: int) -> FloatArray:
    """Unused solids wait under the ground."""
    return solids.box((0, 0.5), (0, 0.5), (-50.5, -50)) + np.arange(count)[:, None, None] * np.array([1, 0, 0])
