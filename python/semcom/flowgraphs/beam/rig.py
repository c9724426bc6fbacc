"""The ARRAY of a command, opened: a simulated one, GPIO pins, an ADAR1000, or a user's own driver."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from typing import Any

from gnuradio import blocks

from semcom.array_types import ComplexArray
from semcom.beam.array import SPEED_OF_LIGHT, LinearArray
from semcom.beam.codebook import Codebook
from semcom.beam.control.station import Station
from semcom.beam.drivers import analog_devices as adi
from semcom.beam.drivers.driver_file import DriverFile, is_driver, split_name
from semcom.beam.drivers.gpio import PinMap
from semcom.beam.drivers.phaser_source import NOMINAL_HZ, tune_to_source
from semcom.beam.drivers.steering import SteeredArray
from semcom.beam.messages.prediction import codebook_id
from semcom.beam.model import BeamModel
from semcom.beam.model_choice import check_beams, fitting_codebook
from semcom.beam.patterns import of_codebook
from semcom.beam.simulation.clip import DEFAULT_CLIP, Scene
from semcom.beam.weights import element_weights
from semcom.blocks.beam.controller import BeamController
from semcom.blocks.beam.gpio_steering import GpioSteering
from semcom.blocks.beam.messages import Steer
from semcom.blocks.radio.drivers import is_radio
from semcom.blocks.radio.hardware import RadioSource
from semcom.errors import InputError, require
from semcom.flowgraphs.base import Flowgraph
from semcom.flowgraphs.beam.probing import RadioProbe
from semcom.flowgraphs.beam.simulated_array import SimulatedArray, SimulatedStation
from semcom.modem.baseband import DEFAULT_SAMPLE_RATE_HZ

DEFAULT_BEAMS = 64
KINDS = "none, sim:DATA, usrp:ARGS, phaser:URI, adar1000:URI or a driver's .py file"


@dataclass(frozen=True)
class ArraySpec:
    """The options of `beam control` and `beam record`, by their names."""

    array: str = "none"
    beams: int | None = None
    elements: int | None = None
    spacing: float | None = None
    codebook: str | None = None
    oversampling: int | None = None
    calibration: str | None = None
    phase_bits: int = 0
    mirror: bool = False
    chips: tuple[str, ...] = ()
    wiring: tuple[int, ...] = ()
    pins: tuple[int, ...] = PinMap.pins
    strobe: int | None = None
    active_low: bool = False
    bank: str = PinMap.bank
    timed: bool = False
    power: str | None = None
    settle: float | None = None
    freq: float | None = None
    rate: float | None = None
    gain: float = 0.0
    antenna: str = ""
    lo_offset: float = 0.0
    clock_source: str = ""

    @property
    def kind(self) -> str:
        return "driver" if is_driver(self.array) else self.array.partition(":")[0].lower()

    @property
    def place(self) -> str:
        return self.array.partition(":")[2]

    @property
    def driver_file(self) -> str | None:
        return split_name(self.array)[0] if self.kind == "driver" else None

    @property
    def imperfections(self) -> dict[str, Any]:
        """As arguments of a Beamformer."""
        return {"calibration": self.calibration or "", "phase_bits": self.phase_bits}


class Rig:
    """An array, the flowgraph that carries its samples, and the codebook that it was given if any."""

    def __init__(self, spec: ArraySpec, model: BeamModel | None, sequence: int = 0, seed: int = 0) -> None:
        self.flowgraph = Flowgraph()
        self.codebook: Codebook | None = None
        self.array: SteeredArray
        self._spec, self._model, self._exits = spec, model, ExitStack()
        self.warn: Callable[[str], object] = lambda text: None
        self._early_warnings: list[str] = []  # kept for `running`, by when `warn` has been set
        if spec.kind == "sim":
            self.array = simulated = self._simulate(sequence, seed)
            self.flowgraph, self.codebook = simulated.flowgraph, simulated.scene.codebook
        elif spec.kind == "phaser":
            self._open_phaser()
        elif spec.kind == "adar1000":
            self._open_adar1000()
        elif spec.kind == "usrp":
            self._open_gpio()
        elif spec.kind == "driver":
            kit = self._exits.enter_context(closing(DriverFile(spec.array)))
            beams = spec.beams or kit.beams or (model and model.config.beams)
            require(beams, f"how many beams has {spec.array}? Give --beams, or set `beams` in it")
            require(kit.beams in (None, beams), f"{spec.array} has {kit.beams} beams: leave --beams out")
            self._open_indexed(beams, kit.set_beam, kit.meter)
        elif spec.kind == "none":
            self._open_indexed(
                spec.beams or (model.config.beams if model else DEFAULT_BEAMS), lambda beam: None
            )
        else:
            raise InputError(f"there is no array {spec.array!r}: give {KINDS}")
        if self.array.patterns is None and model:
            self.array.patterns = model.patterns()
        if self.array.patterns is None and self.codebook:
            self.array.patterns = of_codebook(self.codebook)
        self.array.stopping = lambda: self.flowgraph.interrupted or self.flowgraph.ended

    def control(self, controller: BeamController, duration_s: float | None = None) -> None:
        """Runs the array under the controller, to Ctrl-C or the end of a lockstep run."""
        controller.attach(self.array, SimulatedStation if self._spec.kind == "sim" else Station)
        self.flowgraph.chain(controller)
        # GNU Radio runs no block that has no connection. Nothing is sent on this one.
        self.flowgraph.msg_connect(controller, "beam", blocks.message_debug(), "store")
        with self.running(duration_s) as stopping:
            controller.finish(stopping)

    @contextmanager
    def running(self, duration_s: float | None = None) -> Iterator[Callable[[], object]]:
        """Yields what says when to stop."""
        while self._early_warnings:
            self.warn(self._early_warnings.pop(0))
        with self._exits, self.flowgraph.running(duration_s) as stopping:
            yield stopping

    def _simulate(self, sequence: int, seed: int) -> SimulatedArray:
        spec, model = self._spec, self._model
        scene = Scene(spec.place or DEFAULT_CLIP, sequence, spec.elements)
        if spec.codebook or spec.oversampling or model:
            own = None if spec.oversampling or (model and model.codebook) else scene.codebook
            codebook = fitting_codebook(model, scene.array, spec.codebook or own, spec.oversampling or 1)
            scene = Scene(scene.dataset, sequence, spec.elements, codebook)
        return SimulatedArray(scene, seed, **spec.imperfections)

    def _open_indexed(self, beams: Any, set_beam: Callable[[int], object], own: Any = None) -> None:
        identity = check_beams(self._model, beams)
        power = self._power() or (own and self._after_settling(own))
        self.array = SteeredArray(beams, set_beam, power, identity)

    def _open_adar1000(self) -> None:
        spec = self._spec
        require(spec.chips, "name the ADAR1000s by their labels, such as --chips BEAM0,BEAM1")
        codebook, weights = self._weights(adi.CHIP_CHANNELS * len(spec.chips), spacing=0.5)
        chips = adi.Adar1000.open(spec.place, weights, spec.chips, spec.wiring)
        self.codebook = codebook
        self.array = SteeredArray(codebook.beams, chips.set_beam, self._power(), codebook_id(codebook))

    def _open_phaser(self) -> None:
        spec, (low_hz, high_hz) = self._spec, adi.PHASER_BAND_HZ
        pluto_uri, frequency_hz = _pluto_uri(spec.power), spec.freq or NOMINAL_HZ
        require(
            pluto_uri is not None or not spec.power,
            "a Phaser is measured by its own Pluto, such as --power pluto:ip:phaser.local:50901",
        )
        require(
            spec.power or spec.freq,
            "a Phaser's Pluto finds its source: add --power pluto:ip:phaser.local:50901, or give --freq",
        )
        require(low_hz <= frequency_hz <= high_hz, "a Phaser's source lies from 9.5 to 11 GHz: change --freq")
        self._phaser_weights(frequency_hz)  # what does not fit is refused before a device is opened
        phaser, power = adi.Phaser(spec.place), None
        if pluto_uri is None:
            phaser.tune(frequency_hz)
        else:
            pluto = adi.Pluto(pluto_uri, adi.PHASER_IF_HZ, spec.gain, channels=2)
            frequency_hz = tune_to_source(phaser, pluto, spec.freq, self._early_warnings.append)
            power = self._after_settling(pluto.measure_power)
        codebook, weights = self._phaser_weights(frequency_hz)
        phaser.load(weights)
        self.codebook = codebook
        self.array = SteeredArray(codebook.beams, phaser.set_beam, power, codebook_id(codebook))

    def _phaser_weights(self, frequency_hz: float) -> tuple[Codebook, ComplexArray]:
        return self._weights(adi.PHASER_ELEMENTS, adi.PHASER_SPACING_M * frequency_hz / SPEED_OF_LIGHT)

    def _weights(self, elements: int, spacing: float) -> tuple[Codebook, ComplexArray]:
        """The codebook, and what the ADAR1000s are given for it. `spacing` is in wavelengths."""
        spec = self._spec
        layout = LinearArray(elements, spacing=spec.spacing or spacing)
        codebook = fitting_codebook(self._model, layout, spec.codebook, spec.oversampling or 1)
        wired = replace(codebook, weights=codebook.weights[:, ::-1]) if spec.mirror else codebook
        return codebook, element_weights(wired, spec.calibration, adi.PHASE_BITS)

    def _open_gpio(self) -> None:
        spec, model = self._spec, self._model
        require(not spec.power, "the USRP that drives the pins measures the power too: leave --power out")
        most = 1 << len(spec.pins)
        beams = spec.beams or min(model.config.beams if model else most, most)
        identity = check_beams(model, beams)
        strobe = -1 if spec.strobe is None else spec.strobe
        wiring = spec.pins, strobe, spec.active_low, spec.bank, beams, spec.timed
        pins = GpioSteering(*wiring, radio=lambda: radio)  # checked before the radio is opened
        radio, measure = self._listen(spec.array, spec.freq)
        pins.pins.require_bank(radio.get_gpio_banks(0))
        self.array = SteeredArray(beams, lambda beam: pins.steer(Steer(beam)), measure, identity)

    def _power(self) -> Callable[[], float] | None:
        """What measures with the radio that `--power` names."""
        spec = self._spec
        if not spec.power:
            return None
        if (uri := _pluto_uri(spec.power)) is not None:
            return self._after_settling(adi.Pluto(uri, spec.freq or 0.0, spec.gain, channels=1).measure_power)
        require(
            is_radio(spec.power), f"cannot measure with {spec.power}: give usrp:ARGS, soapy:ARGS or pluto:URI"
        )
        return self._listen(spec.power, spec.freq)[1]

    def _after_settling(self, measure: Callable[[], float]) -> Callable[[], float]:
        """For a meter that takes its samples when it is called."""

        def measure_later() -> float:
            time.sleep(self._spec.settle or 0.0)
            return measure()

        return measure_later if self._spec.settle else measure

    def _listen(self, device: str, frequency_hz: float | None) -> tuple[Any, Callable[[], float]]:
        """The vendor's block, and what measures a power through it."""
        spec = self._spec
        rate_hz = spec.rate or DEFAULT_SAMPLE_RATE_HZ
        source = RadioSource(
            device, frequency_hz or 0.0, rate_hz, spec.gain, spec.antenna, spec.lo_offset, spec.clock_source
        )
        probe = RadioProbe(source, spec.settle or 0.0, self._say_how_slow)
        self.flowgraph.chain(source, probe.meter)
        return source.radio, probe.measure

    def _say_how_slow(self, probe_s: float) -> None:
        beams = self.array.beams
        self.warn(
            f"a probe takes {1e3 * probe_s:.0f} ms, and a sweep of {beams} beams {beams * probe_s:.2g} s, "
            "because each waits for the radio's samples: keep the user still for that long, "
            f"or {'lower --settle or ' if self._spec.settle else ''}raise --rate"
        )


def _pluto_uri(power: str | None) -> str | None:
    kind, _, uri = (power or "").partition(":")
    return uri if kind.lower() == "pluto" else None
