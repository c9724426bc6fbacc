"""A radio through gr-soapy. Checked against its source and four drivers'; untested on hardware.

None of the four moves its LO when asked to, so an LO offset is made here, at a multiple of the sample rate.
"""

import ctypes
import math
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from semcom.blocks.radio.drivers import Driver, Span, Tuning, format_ranges, within
from semcom.blocks.radio.feeders import QUEUE_S
from semcom.errors import require

USABLE = 0.4  # of a radio's rate, on either side of its LO
MAX_FACTOR = 64
WIDEST_TRANSITION, NARROWEST_TRANSITION = 0.2, 0.04  # of the host's filter, in sample rates
HACKRF_BUFFER, HACKRF_TRANSFERS = 131_072, 4
HACKRF_TRANSMIT_RATE_HZ = 8e6  # its buffers have a fixed size, so they pass sooner at a higher rate
HACKRF_AMP_DB, HACKRF_AMP_ABOVE_DB = 14, 51
HACKRF_LNA_DB, HACKRF_LNA_STEP_DB, HACKRF_VGA_STEP_DB = 40, 8, 2
PLUTO_BUFFER, PLUTO_BUFFERS = 4096, 4  # in SoapyPlutoSDR 0.2.1 and 0.2.2
PLUTO_LONGEST_BUFFER_S = 1 / 30  # in later source: a sixtieth of a second, rounded up to a power of two
LIME_TRANSFERS = 16 * 1020
SHOW_OVERFLOWS = ("hackrf", "lime", "rtlsdr")
GAIN_TOLERANCE_DB = 3.0

_plutos: set[str] = set()  # the address of the one that this process has opened


def driver_of(device: str) -> str:
    return _argument(device, "driver")


def _argument(device: str, key: str) -> str:
    found = re.search(rf"[:,]\s*{key}\s*=([^,]*)", device)
    return found[1].strip() if found else ""


def _require_only_pluto(device: str) -> None:
    """SoapyPlutoSDR ignores `serial`, and gives a process its first Pluto again, whichever is named."""
    require(
        not _argument(device, "serial"),
        f"{device} would open any Pluto, since its driver ignores serial=: "
        "name it by the uri= that `iio_info -s` lists, such as uri=usb:1.4.5 or uri=ip:192.168.2.1",
    )
    address = _argument(device, "uri") or _argument(device, "hostname")
    require(
        _plutos <= {address},
        f"{device} would be the Pluto that is open already, since its driver serves one in a process: "
        "give each Pluto a process, such as one `link sweep --from` and then one `link sweep --to`, "
        "or, for one Pluto, name it alike both times",
    )
    _plutos.add(address)


def transmit_queue(driver: str, rate_hz: float) -> tuple[str, int | None]:
    """The stream arguments that keep a driver's queue short, and the samples that it then holds, if known."""
    wanted = math.ceil(QUEUE_S * rate_hz)
    if driver == "hackrf":
        count = max(math.ceil(wanted / HACKRF_BUFFER), 2)
        return f"buffers={count}", (count + HACKRF_TRANSFERS) * HACKRF_BUFFER
    if driver == "lime":
        return f"bufferLength={wanted}", wanted + LIME_TRANSFERS
    if driver == "plutosdr":
        return "", PLUTO_BUFFERS * PLUTO_BUFFER
    return "", None


def hackrf_stages_db(gain_db: float) -> dict[str, float]:
    """A receive gain in the steps that a HackRF has. Its driver's own split loses up to 7 dB unseen."""
    amp_db = HACKRF_AMP_DB if gain_db > HACKRF_AMP_ABOVE_DB else 0
    rest_db = gain_db - amp_db
    lna_db = min(2 * rest_db / 3 // HACKRF_LNA_STEP_DB * HACKRF_LNA_STEP_DB, HACKRF_LNA_DB)
    vga_db = (rest_db - lna_db) // HACKRF_VGA_STEP_DB * HACKRF_VGA_STEP_DB
    return {"LNA": float(lna_db), "VGA": float(vga_db), "AMP": float(amp_db)}


class Soapy(Driver):
    def __init__(self, tuning: Tuning, transmit: bool) -> None:
        self.queue_s: float | None = None  # from the sink block to the air
        self.longest_queue_s = 0.0  # where that depends on the driver's version
        self.ask_for_tags: Callable[[], None] | None = None
        self._driver = driver_of(tuning.device)
        require(
            not (transmit and self._driver == "rtlsdr"),
            "an RTL-SDR only receives: transmit with another radio",
        )
        super().__init__(tuning, transmit)
        self.shows_overflows = self._driver in SHOW_OVERFLOWS

    def _open(self) -> None:
        tuning = self.tuning
        radio = self._make("")
        self._driver = self._driver or radio.get_driver_key().lower()
        if self._driver == "plutosdr":
            _require_only_pluto(tuning.device)
            self.longest_queue_s = PLUTO_BUFFERS * PLUTO_LONGEST_BUFFER_S
        if self._driver == "lime" and not self.transmit:
            # LimeSuite reports no overflow, so only its clock shows one. gr-soapy lets an element that the
            # radio lacks be set to 0 Hz, which tunes nothing, and then tags the time.
            self.ask_for_tags = partial(radio.set_frequency, 0, "none", 0.0)
        rates = _spans(radio.get_sample_rate_range(0))
        factor = self._factor(rates)
        rate_hz = factor * tuning.sample_rate_hz
        if self.transmit:
            arguments, held = transmit_queue(self._driver, rate_hz)
            self.queue_s = None if held is None else held / rate_hz
            if arguments:  # only a new block takes them. It shares the open device, and no stream has begun
                radio = self._make(arguments)
        self.block = radio
        self._choose_clock()
        if rates:
            radio.set_sample_rate(0, rate_hz)
        else:
            self._set_without_range("SoapySDRDevice_setSampleRate", rate_hz)
        self._require_frequency(_spans(radio.get_frequency_range(0)))
        radio.set_frequency(0, tuning.frequency_hz + tuning.lo_offset_hz)
        reached_hz = radio.get_sample_rate(0)
        self._require_reached(reached_hz / factor, radio.get_frequency(0) - tuning.lo_offset_hz, rates)
        if tuning.lo_offset_hz:
            self._widen(2 * abs(tuning.lo_offset_hz) + tuning.sample_rate_hz)
        if factor > 1 or tuning.lo_offset_hz:
            self.filters = self._filters(factor)
        if tuning.antenna:
            self._require_choice("antenna", tuning.antenna, radio.list_antennas(0))
            radio.set_antenna(0, tuning.antenna)
        if radio.has_gain_mode(0):
            radio.set_gain_mode(0, False)  # an AGC would change the gain inside a burst
        self.settings |= {
            "radio_rate_hz": reached_hz,
            "antenna": radio.get_antenna(0),
            "clock_source": radio.get_clock_source(),
        }

    def set_gain_db(self, gain_db: float) -> None:
        radio = self.block
        if spans := _spans([radio.get_gain_range(0)]):
            self._require_gain(gain_db, *spans)
            if self._driver == "hackrf" and "LNA" in radio.list_gains(0):
                for name, stage_db in hackrf_stages_db(gain_db).items():
                    radio.set_gain(0, name, stage_db)
            else:
                radio.set_gain(0, gain_db)
        else:
            self._set_without_range("SoapySDRDevice_setGain", gain_db)
        self.settings["gain_db"] = reached_db = radio.get_gain(0)
        require(
            spans or abs(reached_db - gain_db) <= GAIN_TOLERANCE_DB,
            f"{self.tuning.device} sets {reached_db:g} dB when asked for {gain_db:g}: choose another gain",
        )

    def _make(self, stream_arguments: str) -> Any:
        from gnuradio import soapy

        kind = soapy.sink if self.transmit else soapy.source
        return kind(self.tuning.arguments, "fc32", 1, "", stream_arguments, [""], [""])

    def _factor(self, rates: list[Span]) -> int:
        """The least multiple of the sample rate that the radio makes, and that holds the signal."""
        device, rate_hz, offset_hz = self.tuning.device, self.tuning.sample_rate_hz, self.tuning.lo_offset_hz
        factors = [each for each in range(1, MAX_FACTOR + 1) if not rates or within(each * rate_hz, rates)]
        require(
            factors, f"{device} cannot run at {rate_hz:.10g} S/s: its rates are {format_ranges(rates)} MS/s"
        )
        half_width_hz = self.tuning.occupancy * rate_hz / 2
        reach_hz = {each: max(USABLE * each * rate_hz - half_width_hz, 0) for each in factors}
        wide = [factor for factor in factors if reach_hz[factor] >= abs(offset_hz)]
        require(
            wide,
            f"{device} is too slow for an LO offset of {offset_hz / 1e3:g} kHz at this sample rate: "
            f"give at most {reach_hz[factors[-1]] // 1e3:.0f}k",
        )
        least_hz = HACKRF_TRANSMIT_RATE_HZ if self.transmit and self._driver == "hackrf" else 0
        return next((factor for factor in wide if factor * rate_hz >= least_hz), wide[-1])

    def _choose_clock(self) -> None:
        radio, source = self.block, self.tuning.clock_source
        if self.tuning.external_clock or (source and radio.list_clock_sources()):
            self._require_choice("clock source", source, radio.list_clock_sources())
            radio.set_clock_source(source)
        if self.tuning.external_clock:
            self._require_lock(self._locked if "ref_locked" in radio.list_sensors() else None)

    def _locked(self) -> bool:
        """gr-soapy's `read_sensor` says False of a locked radio."""
        with self._in_soapysdr() as (library, device):
            library.SoapySDRDevice_readSensor.restype = ctypes.c_char_p
            return library.SoapySDRDevice_readSensor(device, b"ref_locked") in (b"true", b"1")

    def _set_without_range(self, function: str, value: float) -> None:
        """gr-soapy passes on no rate or gain to a driver that reports no range for it."""
        direction = 0 if self.transmit else 1
        with self._in_soapysdr() as (library, device):
            getattr(library, function)(device, direction, ctypes.c_size_t(0), ctypes.c_double(value))

    @contextmanager
    def _in_soapysdr(self) -> Iterator[tuple[ctypes.CDLL, ctypes.c_void_p]]:
        """SoapySDR's C interface, and the device there, which is the one that gr-soapy has open."""
        from gnuradio import soapy

        library = ctypes.CDLL(soapy.soapy_python.__file__)
        library.SoapySDRDevice_makeStrArgs.restype = ctypes.c_void_p
        device = ctypes.c_void_p(library.SoapySDRDevice_makeStrArgs(self.tuning.arguments.encode()))
        require(device, f"{self.tuning.device} no longer answers: check its connection")
        try:
            yield library, device
        finally:
            library.SoapySDRDevice_unmake(device)

    def _widen(self, needed_hz: float) -> None:
        """A driver fits its analogue filter to a signal on the LO."""
        spans = _spans(self.block.get_bandwidth_range(0))
        widths_hz = [max(low, needed_hz) for low, high in spans if high >= needed_hz]
        if widths_hz:
            self.block.set_bandwidth(0, min(widths_hz))

    def _filters(self, factor: int) -> list[Any]:
        from gnuradio import blocks, filter

        cycles = self.tuning.lo_offset_hz / (factor * self.tuning.sample_rate_hz)
        transition = min(max(1 - self.tuning.occupancy, NARROWEST_TRANSITION), WIDEST_TRANSITION)
        gain = factor if self.transmit else 1
        taps = filter.firdes.low_pass(gain, factor, 0.5, transition) if factor > 1 else [1]
        if not self.transmit:
            return [filter.freq_xlating_fir_filter_ccf(factor, taps, -cycles, 1)]
        shift = [blocks.rotator_cc(-2 * math.pi * cycles)] if cycles else []
        return [filter.interp_fir_filter_ccf(factor, taps), *shift]


def _spans(ranges: list[Any]) -> list[Span]:
    """SoapySDR gives no range, or one from 0 to 0, for a driver that reports none."""
    return [(each.minimum(), each.maximum()) for each in ranges if each.minimum() or each.maximum()]
