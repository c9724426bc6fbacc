"""The TARGET and SOURCE of a command as blocks: a radio, a TCP address or a recording."""

import math
from dataclasses import dataclass, replace
from typing import Any

from semcom.blocks.link.synchroniser import Listening
from semcom.blocks.radio.drivers import is_radio
from semcom.blocks.radio.hardware import Radio, RadioSink, RadioSource
from semcom.blocks.radio.sigmf_sink import SigmfSink
from semcom.blocks.radio.sigmf_source import SigmfSource
from semcom.blocks.radio.soapy import driver_of
from semcom.blocks.radio.tcp import TcpSink, TcpSource
from semcom.errors import require
from semcom.io import sockets
from semcom.link.codecs.codec import Codec, Model, open_codec
from semcom.link.measurements import find_symbol_rate, receive
from semcom.link.pipeline import Pipeline
from semcom.modem.baseband import DEFAULT_SAMPLE_RATE_HZ
from semcom.modem.waveform import DEFAULT_WAVEFORM, Waveform, named
from semcom.recording import Recording, open_recording
from semcom.recording.playback import waveform_in
from semcom.recording.reader import bare_datatype

STOPPED = "stopped early: the bursts that were not yet due count as neither sent nor lost"


@dataclass(frozen=True)
class Endpoint:
    """What is None comes from a recording's metadata, or has a default."""

    name: str
    freq: float | None = None
    rate: float | None = None
    gain: float = 0.0
    antenna: str = ""
    lo_offset: float = 0.0
    clock_source: str = ""
    datatype: str | None = None
    symbol_rate: float | None = None
    centre: float | None = None
    channel: int = 0
    invert: bool = False
    waveform: Waveform | None = None  # of the signal, which gives its rates and its bandwidth
    usual_rate_hz: float = DEFAULT_SAMPLE_RATE_HZ  # stands in for a `rate` that was not given

    def carrying(self, codec: Codec) -> "Endpoint":
        """The same, for this model's signal."""
        return replace(self, waveform=codec.waveform, usual_rate_hz=codec.usual_sample_rate_hz)

    @property
    def is_radio(self) -> bool:
        return is_radio(self.name)

    @property
    def is_file(self) -> bool:
        return not (self.is_radio or sockets.is_address(self.name))

    @property
    def sample_rate_hz(self) -> float:
        """Of a radio, a socket or a new recording, which all run at the waveform's own rate."""
        if self.symbol_rate is None:
            return self.rate or self.usual_rate_hz
        ratio, rate_hz = self._waveform.samples_per_symbol, self._waveform.sample_rate_hz(self.symbol_rate)
        times = "twice" if ratio == 2 else f"{ratio:g} times"
        require(
            self.rate is None or math.isclose(self.rate, rate_hz),
            f"only a recording is resampled: make --rate {times} --symbol-rate",
        )
        return rate_hz

    @property
    def _waveform(self) -> Waveform:
        return named(self.waveform or DEFAULT_WAVEFORM)

    def open_target(self, continuous: bool, overwrite: bool) -> Any:
        if self.is_radio:
            return RadioSink(*self._tuning(), continuous, self._waveform)
        if not self.is_file:
            return TcpSink(self.name)
        require(
            self.name.lower().endswith((".sigmf-meta", ".sigmf-data")),
            f"cannot transmit to {self.name}: give NAME.sigmf-meta, usrp:ARGS, soapy:ARGS or tcp://HOST:PORT",
        )
        description = "A transmitter's samples, which have not been on the air"
        datatype = self.datatype or "cf32_le"
        return SigmfSink(
            self.name, self.sample_rate_hz, self.freq or 0.0, datatype, description, overwrite, self._waveform
        )

    def open_source(self, stay: bool, model: Model = None) -> Any:
        """A `model` names the waveform. With one, a file that is not SigMF has its symbol rate found."""
        if model and not self.waveform:
            return self.carrying(open_codec(model)).open_source(stay, model)
        require(
            self.is_file or not self.invert, "--invert is for recordings: --record this source, and replay it"
        )
        if self.is_radio:
            return RadioSource(*self._tuning(), self._waveform)
        if not self.is_file:
            return TcpSource(self.name, self.sample_rate_hz, stay)
        recording = open_recording(
            self.name,
            datatype=self.datatype or bare_datatype(self.name),
            sample_rate_hz=self.rate,
            frequency_hz=self.centre,
            channel=self.channel,
            invert=self.invert,
        )
        require(
            not self.freq or recording.frequency_hz is not None,
            f"{self.name} does not give its centre frequency: add --centre, or leave --freq out",
        )
        # A recording's own symbol rate goes with its own waveform, so that another model is told so.
        described = "semcom:waveform" in recording.info and not self.symbol_rate
        waveform, symbol_rate_hz = (
            waveform_in(recording, None if described else self.waveform),
            self.symbol_rate,
        )
        unknown = not (symbol_rate_hz or recording.symbol_rate_hz)
        if unknown and model and open_codec(model).sample_rates_hz:
            symbol_rate_hz = _standard_symbol_rate(recording, self.freq, open_codec(model))
        elif unknown and model and "core:version" not in recording.info:
            symbol_rate_hz = find_symbol_rate(recording, self.freq, waveform)
        rate_hz = waveform.sample_rate_hz(symbol_rate_hz or 0.0)
        return SigmfSource(recording, rate_hz, self.freq or 0.0, waveform=waveform)

    def _tuning(self) -> tuple[str, float, float, float, str, float, str]:
        settings = self.gain, self.antenna, self.lo_offset, self.clock_source
        return self.name, self.freq or 0.0, self.sample_rate_hz, *settings


def _standard_symbol_rate(recording: Recording, frequency_hz: float | None, codec: Codec) -> float:
    """Of the first that gives a reading: the standard's rates that the recording can hold, then its own."""

    def gives_reading(symbol_rate_hz: float) -> bool:
        pipeline = Pipeline(codec)
        return any(
            pipeline.decode([each]) for each in receive(recording, symbol_rate_hz, frequency_hz, codec)
        )

    rates_hz = [each for each in codec.sample_rates_hz if each <= recording.sample_rate_hz]
    tried = [
        codec.waveform.symbol_rate_hz(each) for each in dict.fromkeys([*rates_hz, recording.sample_rate_hz])
    ]
    return tried[0] if len(tried) == 1 else next(filter(gives_reading, tried), tried[0])


def close_target(target: Any, hurry: bool) -> None:
    if isinstance(target, TcpSink):
        target.close(hurry)


def stalled(target: Any) -> bool:
    return isinstance(target, RadioSink) and target.stalled()


def describe(endpoint: Endpoint, block: Any) -> dict[str, Any]:
    """For the record of a measurement."""
    return dict(block.settings) if isinstance(block, Radio) else {"device": endpoint.name}


def losses(target: Any) -> dict[str, int | None]:
    reports = isinstance(target, RadioSink) and target.reports_losses
    return {"underflows": target.underflows(), "late": target.late()} if reports else {}


def delay(target: Any) -> dict[str, float]:
    return {"delay_s": target.delay_s()} if isinstance(target, RadioSink) else {}


def ends_early(source: Any) -> bool:
    """Whether it is a recording that is known to hold less than was sent."""
    return isinstance(source, SigmfSource) and bool(source.recording.warnings)


def overflows(source: Any, receiver: Listening) -> int | None:
    """None where a radio may have overflowed unseen."""
    unseen = isinstance(source, RadioSource) and not source.marks_overflows and not receiver.overflows
    return None if unseen else receiver.overflows


def require_duplex(target: Endpoint, source: Endpoint) -> None:
    require(
        not (target.name == source.name and driver_of(target.name) == "hackrf"),
        "a HackRF cannot transmit and receive at once: name two by serial=, or use another radio",
    )
