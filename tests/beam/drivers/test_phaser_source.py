import sys
import types

import pytest

import array_stand_in
from semcom.beam.drivers import analog_devices
from semcom.beam.drivers.phaser_source import tune_to_source
from semcom.errors import InputError


@pytest.fixture
def tuned(monkeypatch):
    library = types.SimpleNamespace(CN0566=array_stand_in.Phaser, ad9361=array_stand_in.Ad9361)
    monkeypatch.setitem(sys.modules, "adi", library)
    monkeypatch.setattr(analog_devices, "LOCK_S", 0)

    def tune(source_hz, given_hz):
        """Where the Phaser ends up, and what was said."""
        monkeypatch.setattr(array_stand_in, "SOURCE_HZ", source_hz)
        phaser, said = analog_devices.Phaser("ip:stand-in"), []
        pluto = analog_devices.Pluto("ip:stand-in:1", analog_devices.PHASER_IF_HZ, 0, 2)
        frequency_hz = tune_to_source(phaser, pluto, given_hz, said.append)
        assert array_stand_in.Adar1000Array.latest.lo == frequency_hz + analog_devices.PHASER_IF_HZ
        return frequency_hz, "".join(said)

    return tune


@pytest.mark.parametrize("source_hz", [10.0e9, 10.201e9, 10.4137e9, 10.529e9, 10.7e9])
@pytest.mark.parametrize("given_hz", [None, 10.525e9])
def test_the_kits_source_is_found_anywhere_in_its_band(tuned, source_hz, given_hz):
    frequency_hz, said = tuned(source_hz, given_hz)
    assert frequency_hz == pytest.approx(source_hz, abs=50e3) and f"{source_hz / 1e9:.4f}G" in said


def test_a_frequency_of_the_users_own_is_kept_or_followed_as_it_drifts(tuned):
    assert tuned(10.3005e9, 10.3e9) == (10.3e9, "")
    assert tuned(10.307e9, 10.3e9)[0] == pytest.approx(10.307e9, abs=50e3)
    frequency_hz, said = tuned(0.0, 9.8e9)
    assert frequency_hz == 9.8e9 and "no tone" in said


@pytest.mark.parametrize(
    ("source_hz", "given_hz", "cause"),
    [(0.0, None, "hears no source"), (0.0, 10.525e9, "hears no source"), (10.6e9, 10.3e9, "one at 10.6000G")],
)
def test_it_does_not_steer_on_noise(tuned, source_hz, given_hz, cause):
    with pytest.raises(InputError, match=cause):
        tuned(source_hz, given_hz)
