"""A site's drifting light and its sensors' noise."""

import numpy as np
import pytest

pytest.importorskip("sumo")

from semcom_street.daylight import Daylight, noisy


def test_the_light_drifts_and_never_jumps():
    daylight = Daylight(np.random.default_rng(0))
    lights = [daylight.at(time_s) for time_s in np.arange(0, 600, 0.5)]
    sun = np.log([light.sun for light in lights])
    assert np.ptp(sun, axis=0).min() > np.log(2) and np.abs(np.diff(sun, axis=0)).max() < 0.1
    (x0, y0, z0), (x1, y1, z1) = daylight.at(0).sun_direction, daylight.at(3600).sun_direction
    assert np.angle((x0 + 1j * y0) / (x1 + 1j * y1), deg=True) == pytest.approx(15)
    assert z1 == pytest.approx(z0)


@pytest.mark.parametrize(("level", "deviation"), [(32, 3.75), (224, 2.25)])
def test_the_noise_is_strongest_in_the_dark(level, deviation):
    image = noisy(np.full((100, 100, 3), level, np.uint8), np.random.default_rng(0))
    assert image.mean() == pytest.approx(level, abs=0.1) and image.std() == pytest.approx(deviation, abs=0.1)
