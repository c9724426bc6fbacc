"""Propagation paths from Sionna RT."""

from dataclasses import dataclass

import numpy as np

from semcom.array_types import FloatArray
from semcom.beam.rates import Paths
from semcom_street import aiming, solids
from semcom_street.engines import dr, mi, rt
from semcom_street.scenery import LOTS
from semcom_street.settings import Radio, Settings, Station

#: Enough for a jam of cars, which have two solids each, within `traffic.NEARBY_M` either way.
SOLIDS_PER_LANE = 50
#: Kernels are compiled for a number of receivers, so that number moves in steps.
RECEIVER_STEP = 4
UNDERGROUND = (0.0, 0.0, -20.0)
#: Room for candidate paths. About one hit in thirty gives a new one.
RAYS_PER_CANDIDATE = 3
MECHANISMS = {
    "los": True,
    "specular_reflection": True,
    "diffraction": True,
    "diffuse_reflection": False,
    "refraction": False,
    "edge_diffraction": False,  # of free edges, which closed solids do not have
}
THICKNESS_M = 0.3


@dataclass(frozen=True)
class Traced:
    """Each user's paths from the array's centre, strongest first, padded with zero gains."""

    paths: Paths
    vertices_m: FloatArray  # (users, paths, bounces, 3), NaN after the last

    @classmethod
    def empty(cls, users: int, radio: Radio) -> "Traced":
        shape = users, radio.paths
        paths = Paths(np.zeros(shape, np.complex64), *np.zeros((3, *shape), np.float32))
        return cls(paths, np.full((*shape, radio.bounces, 3), np.nan))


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
        self._radio, self._stations = settings.radio, settings.stations
        self._pan = np.radians(settings.array.pan_deg)
        self._solver = rt.PathSolver(deterministic=True)
        self._spares = {
            "masonry": _spares(2 * LOTS),
            "vehicles": _spares(2 * settings.street.lanes_each_way * SOLIDS_PER_LANE),
        }
        ground = solids.box((-300, 300), (-300, 300), (-1, 0))[None]
        parts = {  # by their ITU material
            "asphalt_concrete": ("ground", ground),
            "concrete": ("masonry", self._spares["masonry"]),
            "metal": ("vehicles", self._spares["vehicles"]),
        }
        self.scene = rt.load_scene()
        self.scene.frequency = settings.radio.carrier_hz
        self.scene.edit(
            add=[
                rt.SceneObject(
                    mesh(name, corners), name, radio_material=rt.ITURadioMaterial(itu, itu, THICKNESS_M)
                )
                for itu, (name, corners) in parts.items()
            ]
        )
        element = rt.PlanarArray(num_rows=1, num_cols=1, pattern="iso", polarization="V")
        self._patterns = element.antenna_pattern.patterns

    def place(self, name: str, corners: FloatArray) -> None:
        """Replaces the solids (n, 8, 3) of "masonry" or "vehicles"."""
        everything = self._spares[name].copy()
        everything[: len(corners)] = corners
        parameters = self.scene.mi_scene_params
        parameters[f"{name}.vertex_positions"] = everything.astype(np.float32).ravel()
        parameters.update()

    def trace(self, antennas: FloatArray, side: str = "near") -> Traced:
        """The strongest paths to each antenna (users, 3) that leave the front of the array on one side."""
        station = self._stations[side]
        traced = Traced.empty(len(antennas), self._radio)
        found = self._solve(antennas, station) if len(antennas) else None
        if found is None or not found.buffer_size:
            return traced
        users = found.target_indices.numpy()
        delays = found.tau.numpy().astype(np.float64)
        x, y, z = found.k_tx.numpy()
        real, imaginary = dr.real(found.a[0][0]).numpy(), dr.imag(found.a[0][0]).numpy()
        gains = (real + 1j * imaginary) * np.exp(-2j * np.pi * self._radio.carrier_hz * delays)
        points = np.stack([found.vertices_x.numpy(), found.vertices_y.numpy(), found.vertices_z.numpy()], -1)
        points[found.interaction_types.numpy() == rt.InteractionType.NONE] = np.nan
        ahead, right = station.way * y, station.way * x
        in_front = (ahead > 0) & (ahead * np.cos(self._pan) > right * np.sin(self._pan))
        order = np.flatnonzero(found.valid.numpy() & in_front & (np.abs(gains) > 0))
        order = order[np.argsort(-np.abs(gains[order]), kind="stable")]
        for user in range(len(antennas)):
            kept = order[users[order] == user][: self._radio.paths]
            row = user, slice(len(kept))
            traced.paths.gain[row] = gains[kept]
            traced.paths.delay_s[row] = delays[kept]
            traced.paths.azimuth_rad[row] = np.arctan2(y[kept], x[kept])
            traced.paths.zenith_rad[row] = np.arctan2(np.hypot(x[kept], y[kept]), z[kept])
            traced.vertices_m[row] = points[kept]
        return traced

    def _solve(self, antennas: FloatArray, station: Station) -> "rt.path_solvers.paths_buffer.PathsBuffer":
        """The three stages of Sionna's `PathSolver`, without its packing of the result into padded tensors.

        That packing compiles kernels anew for each number of paths, which would double the cost of a frame.
        """
        radio, scene, solver = self._radio, self.scene, self._solver
        padding = [UNDERGROUND] * (-len(antennas) % RECEIVER_STEP)
        targets = np.vstack([antennas, *padding])
        ends = {"src_positions": mi.Point3f(station.position_m), "tgt_positions": mi.Point3f(targets.T)}
        upright = {
            "src_orientations": dr.zeros(mi.Point3f, 1),
            "tgt_orientations": dr.zeros(mi.Point3f, len(targets)),
        }
        dr.make_opaque(ends, upright)
        with aiming.aimed(radio.rays, station.way):
            found = solver._candidate_generator(
                scene.mi_scene,
                **ends,
                samples_per_src=radio.rays,
                max_num_paths_per_src=radio.rays * radio.bounces * len(targets) // RAYS_PER_CANDIDATE,
                max_depth=radio.bounces,
                seed=0,
                **MECHANISMS,
            )
        found.schedule()
        dr.eval()
        found.shrink()
        found = solver._image_method(
            scene=scene.mi_scene, paths=found, **ends, diffraction=True, diffraction_lit_region=True
        )
        found = solver._field_calculator(
            wavelength=scene.wavelength,
            paths=found,
            samples_per_src=radio.rays,
            diffraction=True,
            **ends,
            **upright,
            src_antenna_patterns=self._patterns,
            tgt_antenna_patterns=self._patterns,
        )
        found.schedule()
        dr.eval()
        return found


def _spares(count: int) -> FloatArray:
    """Unused solids wait under the ground."""
    in_a_row = np.arange(count)[:, None, None] * np.array([1, 0, 0])
    return solids.box((0, 0.5), (0, 0.5), (-50.5, -50)) + in_a_row
