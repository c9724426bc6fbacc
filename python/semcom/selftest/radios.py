"""The two radios of a self-test, open from its first probe to its last signal."""

from dataclasses import replace
from typing import Any

import numpy as np

from semcom.air.call import Call, Format
from semcom.array_types import ComplexArray
from semcom.blocks.radio.drivers import format_ranges
from semcom.blocks.radio.hardware import Radio
from semcom.blocks.radio.soapy import driver_of
from semcom.errors import require
from semcom.flowgraphs.link.calling import RadioCalling
from semcom.flowgraphs.link.endpoints import Endpoint
from semcom.link.payload_snr import payload_snr_db
from semcom.modem.baseband import DEFAULT_LEVEL_DBFS
from semcom.modem.dsp.clipping import count_clipped
from semcom.modem.waveform import named
from semcom.selftest.gains import Probe, Span, levels_dbfs, usual_ceiling_db
from semcom.selftest.signals import Capture

PROBE_WAVEFORM = "ofdm"  # it has the widest band and the highest peaks, and is found at the lowest SNR
PROBE_SYMBOLS = 4096
PROBE_SENDER = 2
IDLE_SAMPLES = 4096  # before and after each signal
_PROBE = (1j ** np.random.default_rng(0).integers(4, size=PROBE_SYMBOLS)).astype(np.complex64)

#: All that is passed on of a radio's settings, so that no serial number, name or address can be.
PUBLIC_SETTINGS = (
    *("frequency_hz", "sample_rate_hz", "radio_rate_hz", "lo_offset_hz", "gain_db"),
    *("antenna", "clock_source", "ref_locked", "uhd"),
)
PUBLIC_HARDWARE = ("mboard_id", "tx_subdev_name", "rx_subdev_name")


class Hearing:
    """Keeps the samples that arrive, until the probe that ends a signal has."""

    def __init__(self, probe: Call) -> None:
        self._probe = probe
        self._pieces: list[ComplexArray] = [np.empty(0, np.complex64)]
        self.breaks: list[int] = []

    @property
    def arrived(self) -> int:
        return self._probe.arrived

    @property
    def complete(self) -> bool:
        return self._probe.complete

    def hear(self, samples: ComplexArray) -> None:
        self._pieces.append(samples.copy())
        self._probe.hear(samples)

    def flush(self) -> None:
        self.breaks.append(sum(map(len, self._pieces)))
        self._probe.flush()

    def samples(self) -> ComplexArray:
        return np.concatenate(self._pieces)


class Radios(RadioCalling):
    """Both start at their lowest gains.

    Attributes:
        tx_span_db: From the transmitter's lowest gain to the ceiling.
        rx_span_db: The receiver's gains.
        probes: All that were sent to find the gains.
        last_probe: The samples of the latest.
    """

    def __init__(
        self, target: Endpoint, source: Endpoint, ceiling_db: float | None, timeout_s: float
    ) -> None:
        waveform = named(PROBE_WAVEFORM)
        waveform.warm_up()
        super().__init__(replace(target, waveform=waveform), replace(source, waveform=waveform), timeout_s)
        span_db, self.rx_span_db = _gain_span_db(self._target), _gain_span_db(self._samples)
        ceiling_db = usual_ceiling_db(span_db) if ceiling_db is None else ceiling_db
        require(
            span_db[0] <= ceiling_db <= span_db[1],
            f"{target.name} has no gain of {ceiling_db:g} dB: "
            f"choose a --max-tx-gain from {format_ranges([span_db], 1)} dB",
        )
        self.tx_span_db = span_db[0], ceiling_db
        self._target.set_gain_db(span_db[0])
        self._samples.set_gain_db(self.rx_span_db[0])
        self._rx_gain_db = self.rx_span_db[0]
        self._form = Format(waveform, target.sample_rate_hz, PROBE_SENDER, PROBE_SYMBOLS, scramble=True)
        self._count = 0
        self.probes: list[Probe] = []
        self.last_probe: Capture | None = None

    def set_gains(self, tx_gain_db: float, rx_gain_db: float) -> None:
        self._target.set_gain_db(tx_gain_db)
        if rx_gain_db != self._rx_gain_db:
            self._samples.set_gain_db(rx_gain_db)
            self._rx_gain_db = rx_gain_db
            self.let_settle()

    def probe(self, tx_gain_db: float, rx_gain_db: float) -> Probe:
        self.set_gains(tx_gain_db, rx_gain_db)
        call, hearing, clipped = self._send(np.empty(0, np.complex64))
        samples = hearing.samples()
        floor_dbfs, level_dbfs, peak_dbfs = levels_dbfs(samples)
        found = (payload_snr_db(call.symbols, call.received), call.bursts[0].cfo_hz) if call.complete else ()
        probe = Probe(tx_gain_db, rx_gain_db, floor_dbfs, level_dbfs, 0.0 if clipped else peak_dbfs, *found)
        self.probes.append(probe)
        self.last_probe = Capture([samples[_strongest(samples, call.samples + 2 * IDLE_SAMPLES)]], clipped)
        return probe

    def capture(self, signal: ComplexArray) -> Capture:
        """What arrives of (N,) samples, without the time that the radios' buffers hold them."""
        call, hearing, clipped = self._send(signal)
        samples, length = hearing.samples(), len(signal) + 2 * IDLE_SAMPLES
        if call.complete:
            kept = slice(max(call.bursts[0].position - length, 0), call.bursts[0].position)
        else:
            kept = _strongest(samples, length + call.samples)
        breaks = [place - kept.start for place in hearing.breaks if kept.start < place < kept.stop]
        return Capture(np.split(samples[kept], breaks), clipped)

    def setup(self) -> dict[str, Any]:
        return {role: public_settings(settings) for role, settings in super().setup().items()}

    def _send(self, signal: ComplexArray) -> tuple[Call, Hearing, bool]:
        """Sends the signal and then a probe, in one piece. Also says whether the receiver clipped."""
        call = Call(self._form, _PROBE, self._count)
        self._count += 1
        (probe,) = call.frames(DEFAULT_LEVEL_DBFS, 0.0, clips=True)
        hearing, clipped = Hearing(call), self._samples.clipped
        self.carry(iter([np.concatenate([np.pad(signal, IDLE_SAMPLES), np.pad(probe, (0, 64))])]), hearing)
        return call, hearing, self._samples.clipped > clipped or count_clipped(hearing.samples()) > 0


def public_settings(settings: dict[str, Any]) -> dict[str, Any]:
    """A radio's kind and tuning, and nothing by which it or its owner could be told."""
    library, hardware = settings["device"].partition(":")[0].lower(), settings.get("hardware", {})
    return {
        "kind": f"{library} {driver_of(settings['device'])}".strip(),
        **{key: hardware[key] for key in PUBLIC_HARDWARE if key in hardware},
        **{key: settings[key] for key in PUBLIC_SETTINGS if key in settings},
    }


def _gain_span_db(radio: Radio) -> Span:
    span_db = radio.gain_span_db
    require(
        span_db,
        f"the driver of {radio.settings['device']} reports no range of gains, so the lowest is not known: "
        "set the gains by hand, with `link receive` and `link transmit`",
    )
    assert span_db
    return span_db


def _strongest(samples: ComplexArray, length: int) -> slice:
    """The stretch of this length that holds the most energy."""
    if len(samples) <= length:
        return slice(0, len(samples))
    energy = np.cumsum(np.abs(np.nan_to_num(samples)) ** 2, dtype=np.float64)
    start = int(np.argmax(energy[length:] - energy[:-length]))
    return slice(start, start + length)
