"""Pictures and label maps from Mitsuba."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from semcom.arrays import FloatArray, IntArray
from semcom_street.engines import CAMERA_VARIANT, dr, mi
from semcom_street.settings import Settings
from semcom_street.surfaces import Surfaces, tint

SAMPLES_PER_PIXEL = 4


@dataclass(frozen=True)
class Light:
    sun_direction: FloatArray
    sun: FloatArray  # irradiance, linear RGB
    ambient: FloatArray
    zenith: FloatArray
    horizon: FloatArray

    @classmethod
    def draw(cls, rng: np.random.Generator) -> "Light":
        """Anything from noon to an overcast dusk."""
        around, up = rng.uniform(0, 2 * np.pi), rng.uniform(0.25, 1.3)
        exposure = rng.uniform(0.45, 1.3)
        return cls(
            -np.array([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)]),
            exposure * rng.uniform(0.6, 4) * tint(rng, (0.05, 0.15), (0, 0.3), (1, 1)),
            exposure * tint(rng, (0.5, 1.1), (0, 0.15), (0.6, 0.85)),
            exposure * tint(rng, (0.52, 0.7), (0, 0.6), (0.55, 1)),
            exposure * tint(rng, (0.5, 1.15), (0, 0.35), (0.7, 1)),
        )


def mounts(settings: Settings) -> list[tuple[FloatArray, FloatArray]]:
    """Each camera's position and the way it looks: one behind the array, and one opposite."""
    cameras, (near, far) = settings.cameras, settings.kerbs_y
    tilt = np.radians(cameras.tilt_deg)
    return [
        (
            np.array([0, kerb - way * cameras.behind_kerb_m, cameras.height_m]),
            np.array([0, way * np.cos(tilt), -np.sin(tilt)]),
        )
        for kerb, way in ((near, 1), (far, -1))
    ]


class Renderer:
    """One scene for all episodes, and one mesh in it. Nothing is sampled at random, so pictures are clean."""

    def __init__(self, settings: Settings) -> None:
        self._size = settings.cameras.rows, settings.cameras.columns
        with mi.util.scoped_set_variant(CAMERA_VARIANT):
            properties = mi.Properties()
            colour = {"type": "mesh_attribute", "name": "face_colour"}
            properties["bsdf"] = mi.load_dict({"type": "diffuse", "reflectance": colour})
            mesh = mi.Mesh("street", 3, 1, props=properties)
            mesh.add_attribute("face_colour", 3, [0.0] * 3)
            sun = {"type": "directional", "irradiance": {"type": "rgb", "value": [1, 1, 1]}}
            self._scene = mi.load_dict({"type": "scene", "street": mesh, "sun": sun})
            self._parameters = mi.traverse(self._scene)
            sunlit = {"type": "direct", "emitter_samples": 1, "bsdf_samples": 0}
            self._shader = mi.load_dict({"type": "aov", "aovs": "albedo:albedo,n:geo_normal", "sunlit": sunlit})
            self._labeller = mi.load_dict({"type": "aov", "aovs": "face:prim_index,depth:depth"})
            self._sensors = [mi.load_dict(_sensor(settings, samples)) for samples in (SAMPLES_PER_PIXEL, 1)]

    def render(self, surfaces: Surfaces, light: Light) -> tuple[NDArray[np.uint8], IntArray]:
        """Pictures (cameras, rows, columns, 3), and the triangle at each pixel's centre, or -1 for the sky."""
        with mi.util.scoped_set_variant(CAMERA_VARIANT):
            parameters = self._parameters
            parameters["street.vertex_positions"] = surfaces.triangles.ravel()
            parameters["street.faces"] = np.arange(3 * len(surfaces.triangles), dtype=np.uint32)
            parameters["street.face_colour"] = surfaces.colours.ravel()
            parameters["sun.to_world"] = mi.ScalarTransform4f().look_at([0, 0, 0], light.sun_direction, [0, 0, 1])
            parameters.update()
            shaded = self._layers(self._shader, self._sensors[0])
            found = self._layers(self._labeller, self._sensors[1])
        return shaded, found

    def _layers(self, integrator: "mi.Integrator", sensor: "mi.Sensor") -> FloatArray:
        rows, columns = self._size
        side_by_side = integrator.render(self._scene, sensor).numpy()
        return side_by_side.reshape(rows, 2, columns, -1).swapaxes(0, 1)


def _sensor(settings: Settings, samples: int) -> dict[str, object]:
    """Both cameras, side by side on one film."""
    cameras = settings.cameras

    def film(columns: int) -> dict[str, object]:
        return {"type": "hdrfilm", "width": columns, "height": cameras.rows, "rfilter": {"type": "box"}}

    lenses = {
        f"camera_{number}": {
            "type": "perspective",
            "fov": cameras.field_of_view_deg,
            "to_world": mi.ScalarTransform4f().look_at(position, position + forward, [0, 0, 1]),
            "film": film(cameras.columns),
        }
        for number, (position, forward) in enumerate(mounts(settings))
    }
    sampler = {"type": "stratified", "sample_count": samples, "jitter": False}
    return {"type": "batch", "film": film(2 * cameras.columns), "sampler": sampler, **lenses}
