"""The TARGET and SOURCE of a command as blocks: a radio, a TCP address or a recording."""

from dataclasses import dataclass
from typing import Any

from semcom.blocks.link.synchroniser import Listening
from semcom.blocks.radio.drivers import is_radio
from semcom.blocks.radio.hardware import Radio, RadioSink, RadioSource
from semcom.blocks.radio.sigmf_sink import SigmfSink
from semcom.blocks.radio.sigmf_source import SigmfSource
from semcom.blocks.radio.tcp import TcpSink, TcpSource
from semcom.errors import require
from semcom.io import sockets
from semcom.link.codecs.codec import Model
from semcom.link.measurements import find_symbol_rate
from semcom.modem.baseband import DEFAULT_SAMPLE_RATE_HZ, SAMPLES_PER_SYMBOL
from semcom.recording import open_recording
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

    @property
    def is_radio(self) -> bool:
        return is_radio(self.name)

    @property
    def is_file(self) -> bool:
        return not (self.is_radio or sockets.is_address(self.name))

    @property
    def sample_rate_hz(self) -> float:
        """Of a radio, a socket or a new recording, which all have 2 samples per symbol."""
        if self.symbol_rate is None:
            return self.rate or DEFAULT_SAMPLE_RATE_HZ
        rate_hz = SAMPLES_PER_SYMBOL * self.symbol_rate
        require(
            self.rate in (None, rate_hz), "only a recording is resampled: make --rate twice --symbol-rate"
        )
        return rate_hz

    def open_target(self, continuous: bool, overwrite: bool) -> Any:
        if self.is_radio:
            return RadioSink(*self._tuning(), continuous)
        if not self.is_file:
            return TcpSink(self.name)
        require(
            self.name.lower().endswith((".sigmf-meta", ".sigmf-data")),
            f"cannot transmit to {self.name}: give NAME.sigmf-meta, usrp:ARGS, soapy:ARGS or tcp://HOST:PORT",
        )
        description = "A transmitter's samples, which have not been on the air"
        datatype = self.datatype or "cf32_le"
        return SigmfSink(self.name, self.sample_rate_hz, self.freq or 0.0, datatype, description, overwrite)

    def open_source(self, stay: bool, model: Model = None) -> Any:
        """With a `model`, the symbol rate of a file that is not SigMF is found from its bursts."""
        require(
            self.is_file or not self.invert, "--invert is for recordings: --record this source, and replay it"
        )
        if self.is_radio:
            return RadioSource(*self._tuning())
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
        symbol_rate_hz = self.symbol_rate
        if model and not (symbol_rate_hz or recording.symbol_rate_hz or "core:version" in recording.info):
            symbol_rate_hz = find_symbol_rate(recording, self.freq, model)
        return SigmfSource(recording, SAMPLES_PER_SYMBOL * (symbol_rate_hz or 0.0), self.freq or 0.0)

    def _tuning(self) -> tuple[str, float, float, float, str, float, str]:
        settings = self.gain, self.antenna, self.lo_offset, self.clock_source
        return self.name, self.freq or 0.0, self.sample_rate_hz, *settings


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
