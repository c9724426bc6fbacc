import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from semcom.beam.codebook import dft
from semcom.beam.drivers.analog_devices import Pluto
from semcom.beam.drivers.gpio import PinMap
from semcom.beam.drivers.meter import Answers, Meter
from semcom.beam.drivers.steering import SteeredArray
from semcom.beam.simulation.clip import Scene
from semcom.beam.simulation.propagation import DELAY, Propagation
from semcom.beam.weights import element_weights
from semcom.errors import InputError

CUTS = st.lists(st.integers(0, 200), max_size=5).map(sorted)


@pytest.fixture(scope="module")
def scene():
    return Scene(elements=8)


def noise(*shape):
    return np.random.default_rng(0).normal(size=(*shape, 2)).astype(np.float32).view(np.complex64)[..., 0]


def test_a_calibration_undoes_the_elements_errors_and_phases_are_rounded_after_it(tmp_path):
    (tmp_path / "c.csv").write_text("Element;Phase_deg;gain_db\n2;-70;0\n1;15,5;-3\n3;120;1\n4;0;0\n")
    errors = 10 ** (np.array([-3, 0, 1, 0]) / 20) * np.exp(1j * np.radians([15.5, -70, 120, 0]))
    ratio = element_weights(dft(4), tmp_path / "c.csv") * errors / dft(4).weights
    assert np.allclose(ratio, ratio[0, 0].real)
    rounded = element_weights(dft(4), tmp_path / "c.csv", 3)
    assert np.allclose((rounded / np.abs(rounded)) ** 8, 1)
    assert np.abs(np.angle(rounded * errors / dft(4).weights)).max() <= np.pi / 8
    with pytest.raises(InputError, match="8 elements"):
        element_weights(dft(8), tmp_path / "c.csv")


def test_pins_carry_the_index_under_a_strobe_that_rests_high():
    pins = PinMap((3, 0, 1), strobe=5, active_low=True)
    assert [write.value for write in pins.select(0b101)] == [0b101010, 0b001010, 0b101010]
    assert [write[1:] for write in pins.set_up()] == [("CTRL", 0, 43), ("OUT", 32, 43), ("DDR", 43, 43)]
    for bad in (lambda: pins.select(8), lambda: PinMap((1, 2), 2), lambda: PinMap((32,)), lambda: PinMap(())):
        with pytest.raises(InputError):
            bad()


def test_an_array_passes_on_no_bad_index_and_takes_no_decibels():
    set_to, answers = [], iter([np.inf, 2.0, -61.0])
    array = SteeredArray(4, set_to.append, answers.__next__)
    assert np.isnan(array.measure([1, 1])[0]) and array.failures == 1
    for bad, cause in ((lambda: array.hold(4), "no beam 4"), (lambda: array.measure([1]), "linear")):
        with pytest.raises(InputError, match=cause):
            bad()
    assert set_to == [1]


@pytest.mark.parametrize("uri", ["", "ip:", "usb:", "ip::50901", "phaser.local"])
def test_an_address_that_would_start_a_search_is_refused(uri, monkeypatch):
    monkeypatch.setitem(sys.modules, "adi", None)
    with pytest.raises(InputError, match="names no device"):
        Pluto(uri, 1e9, 0, 1)


@given(CUTS)
def test_a_meter_takes_exactly_its_samples_however_they_are_cut(cuts):
    samples, meter = noise(200), Meter(50)
    meter.ask(7, 30)
    (result,) = filter(None, map(meter.push, np.split(samples, cuts)))
    assert result == (7, pytest.approx(np.mean(np.abs(samples[30:80]) ** 2), rel=1e-5))


def test_a_late_answer_is_not_taken_for_the_next():
    answers = Answers()
    answers.put(1, 5.0)
    assert np.isnan(answers.wait(2, 0.01))


def test_a_power_with_no_number_is_not_taken_for_a_later_probes():
    answers = Answers()
    answers.put(None, 1.0)
    assert np.isnan(answers.ask(lambda probe: None, 0.01))
    assert np.isnan(answers.ask(lambda probe: answers.put(None, 2.0), 0.01))  # perhaps the last one's
    assert answers.ask(lambda probe: answers.put(None, 3.0), 0.01) == 3.0


@pytest.mark.parametrize("rate_hz", [1e6, 100e6])
def test_a_tone_gets_the_sum_of_the_rays(scene, rate_hz):
    paths, turns = scene.paths[40], 0.27
    paths = paths[np.flatnonzero(paths.gain)]
    tone, weights = (
        np.exp(2j * np.pi * turns * np.arange(400)),
        scene.codebook.weights[scene.snr[40].argmax()],
    )
    places = (np.arange(8) - 3.5) / 2 * (1 + turns * rate_hz / scene.array.carrier_hz)
    sines = np.sin(paths.zenith_rad) * np.cos(paths.azimuth_rad)
    lags = DELAY + (paths.delay_s - paths.delay_s.min()) * rate_hz
    gain = (paths.gain * np.exp(-2j * np.pi * turns * lags)) @ np.exp(2j * np.pi * np.outer(sines, places))
    expected = scene.link.power_over_noise(scene.array) ** 0.5 * (gain @ weights) * tone
    for receive in (False, True):
        channel = Propagation(scene, rate_hz, receive, -100, -100, 0)
        channel.move_to(40)
        out = channel.push(tone) @ weights if receive else channel.push(np.outer(tone, weights))
        assert np.allclose(out[200:], expected[200:], rtol=0.02)


@given(CUTS, st.booleans())
def test_the_channel_does_not_depend_on_how_samples_are_cut(scene, cuts, receive):
    def run(parts):
        channel = Propagation(scene, 20e6, receive, 0, 0, 1)
        channel.move_to(3)
        return np.concatenate([channel.push(part) for part in parts])

    samples = noise(200) if receive else noise(200, 8)
    assert np.allclose(run(np.split(samples, cuts)), run([samples]), atol=1e-3)
