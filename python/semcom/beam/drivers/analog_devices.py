"""ADAR1000 arrays and the CN0566 Phaser, receiving, through pyadi-iio."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from semcom.array_types import ComplexArray, FloatArray
from semcom.errors import InputError, require

PHASE_BITS, FULL_GAIN, CHIP_CHANNELS = 7, 127, 4
PHASER_ELEMENTS, PHASER_SPACING_M, PHASER_IF_HZ = 8, 0.015, 2.2e9
PHASER_BAND_HZ = (9.5e9, 11e9)
SAMPLE_RATE_HZ, OFFSET_HZ, PROBE_SAMPLES = 30_000_000, 1e6, 1024  # the offset keeps a tone off DC
PASSBAND_HZ = 5e6  # on either side of the Pluto's LO
LOCK_S = 0.005  # for the Phaser's PLL, after a change of frequency


@contextmanager
def _talking_to(uri: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # pyadi-iio raises the bare class
        raise InputError(f"cannot use {uri} ({error}): check its connection and settings") from error


def _library(uri: str) -> Any:
    # Given no host, libiio searches USB and the network and takes whichever device answers.
    scheme, _, place = uri.partition(":")
    require(
        uri == "local:" or (scheme in ("ip", "usb", "serial") and place.strip()[:1] not in ("", ":")),
        f"{uri!r} names no device: give its IIO address, such as ip:phaser.local",
    )
    try:
        import adi
    except (ImportError, OSError, AttributeError, TypeError) as error:  # the last three: libiio is missing
        raise InputError(
            f"this needs libiio and pyadi-iio ({error}): pip install 'gr-semcom[adi]'"
        ) from error
    return adi


class Adar1000:
    """Row b of `weights` is beam b. Element 1 takes its first column."""

    def __init__(self, uri: str, chips: Any, weights: ComplexArray) -> None:
        self._uri, self._chips, self._elements = uri, chips, chips.elements
        self._written: list[int] | None = None
        self.load(weights)

    @classmethod
    def open(
        cls, uri: str, weights: ComplexArray, labels: Sequence[str], wiring: Sequence[int]
    ) -> "Adar1000":
        """`wiring` is the element on each channel of each chip in turn. The board's biases are left alone."""
        numbers = list(range(1, CHIP_CHANNELS * len(labels) + 1))
        wiring = list(wiring) or numbers
        require(sorted(wiring) == numbers, f"the wiring must name each element from 1 to {len(numbers)} once")
        adi, order = _library(uri), range(1, len(labels) + 1)
        by_chip = {n: wiring[CHIP_CHANNELS * (n - 1) : CHIP_CHANNELS * n] for n in order}
        with _talking_to(uri):
            chips = adi.adar1000_array(uri, list(labels), [list(order)], [numbers], by_chip)
            for chip in chips.devices.values():
                chip.sequencer_enable = chip.beam_mem_enable = False
                chip.rx_vga_enable = chip.rx_vm_enable = chip.rx_lna_enable = True
                chip.tr_source, chip.mode = "spi", "rx"
                for channel in chip.channels:
                    channel.rx_enable = True
        return cls(uri, chips, weights)

    def load(self, weights: ComplexArray) -> None:
        """Takes other beams, of shape (beams, elements). Nothing is written before `set_beam`."""
        magnitude = np.abs(weights)
        self._gains = np.rint(FULL_GAIN * magnitude / magnitude.max(1, keepdims=True)).astype(int).tolist()
        self._phases = (np.degrees(np.angle(weights)).round(4) % 360).tolist()

    def set_beam(self, index: int) -> None:
        """Each write is a round trip, so gains are written only when they change."""
        gains = self._gains[index]
        with _talking_to(self._uri):
            for number, (phase_deg, gain) in enumerate(zip(self._phases[index], gains, strict=True), 1):
                element = self._elements[number]
                element.rx_phase = phase_deg
                if gains != self._written:
                    element.rx_gain, element.rx_attenuator = gain, not gain
            self._chips.latch_rx_settings()
        self._written = gains


class Phaser(Adar1000):
    """A CN0566. It begins on one element alone, which hears a source in any direction."""

    def __init__(self, uri: str) -> None:
        adi = _library(uri)
        with _talking_to(uri):
            chips = adi.CN0566(uri=uri)
            chips.configure(device_mode="rx")
        super().__init__(uri, chips, np.eye(1, PHASER_ELEMENTS, dtype=complex))
        self.set_beam(0)

    def tune(self, frequency_hz: float) -> None:
        """Brings this frequency down to `PHASER_IF_HZ`. The LO lies above it, so the spectrum is mirrored."""
        with _talking_to(self._uri):
            self._chips.lo = frequency_hz + PHASER_IF_HZ
        time.sleep(LOCK_S)


class Pluto:
    """Measures power. A Phaser gives it one half of the array on each of two `channels`."""

    def __init__(self, uri: str, frequency_hz: float, gain_db: float, channels: int) -> None:
        require(frequency_hz, "a Pluto needs a frequency: give one with --freq")
        self._uri, adi = uri, _library(uri)
        with _talking_to(uri):
            self._radio = radio = (adi.ad9361 if channels > 1 else adi.Pluto)(uri=uri)
            radio.rx_enabled_channels = list(range(channels))
            radio.sample_rate, radio.rx_rf_bandwidth = SAMPLE_RATE_HZ, int(2 * PASSBAND_HZ)
            radio.rx_lo, radio.rx_buffer_size = int(frequency_hz - OFFSET_HZ), PROBE_SAMPLES
            radio._rxadc.set_kernel_buffers_count(1)
            for channel in range(channels):
                setattr(radio, f"gain_control_mode_chan{channel}", "manual")
                setattr(radio, f"rx_hardwaregain_chan{channel}", int(gain_db))
                setattr(radio, f"tx_hardwaregain_chan{channel}", -80)

    def measure_power(self) -> float:
        return float(self._fresh_samples().var())

    def spectrum(self) -> tuple[FloatArray, FloatArray]:
        """Each bin of the passband but those at DC: its offset from the tuned frequency, and its power."""
        samples = self._fresh_samples()
        power = np.abs(np.fft.fft((samples - samples.mean()) * np.hanning(len(samples)))) ** 2
        from_lo_hz = np.fft.fftfreq(len(samples), 1 / SAMPLE_RATE_HZ)
        kept = (np.abs(from_lo_hz) <= PASSBAND_HZ) & (np.abs(from_lo_hz) > 2.5 * from_lo_hz[1])
        return from_lo_hz[kept] - OFFSET_HZ, power[kept]

    def _fresh_samples(self) -> ComplexArray:
        with _talking_to(self._uri):
            self._radio.rx()  # may have been filled before the beam changed
            return np.asarray(np.atleast_2d(self._radio.rx()).sum(0))
