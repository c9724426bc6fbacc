"""All that lies between a transmitter and a receiver on one host: two radios, or a simulated channel."""

from dataclasses import replace

from gnuradio import gr

from semcom.blocks.base import Block
from semcom.blocks.link.distance_channel import DistanceChannel
from semcom.blocks.radio.hardware import RadioSink, RadioSource
from semcom.errors import redacted, require
from semcom.link.budget import LinkBudget
from semcom.link.channel.fading import Fading
from semcom.modem.baseband import DEFAULT_SAMPLE_RATE_HZ
from semcom.modem.waveform import Waveform

WIDEST_WAVEFORM = "ofdm"


class RadioLink(gr.hier_block2):
    """A Radio Sink and a Radio Source. With neither named it is a simulated channel, and opens no radio.

    Args:
        to: The transmitting radio, as `usrp:ARGS` or `soapy:ARGS`.
        source: The receiving one, which may be the same.
        waveform: Left empty, a simulation takes the transmitter's, and radios make room for any of ours.
        snr_db: In simulation, the mean Es/N0.
        doppler_hz: In simulation, the widest shift of its paths. At 0 the channel is steady.
        rician_k_db: The direct over the scattered power, while it fades.
        interval_s: The least time from one burst to the next, by which the fading moves on.
        seed: Of the fading and the noise.

    The other arguments are those of the two radio blocks.

    Attributes:
        radio_out: The Radio Sink, or None in simulation.
        radio_in: Likewise the Radio Source.
    """

    def __init__(
        self,
        to: str = "",
        source: str = "",
        frequency_hz: float = 0.0,
        sample_rate_hz: float = DEFAULT_SAMPLE_RATE_HZ,
        tx_gain_db: float = 0.0,
        rx_gain_db: float = 0.0,
        tx_antenna: str = "",
        rx_antenna: str = "",
        lo_offset_hz: float = 0.0,
        clock_source: str = "",
        waveform: str | Waveform = "",
        snr_db: float = 20.0,
        doppler_hz: float = 0.0,
        rician_k_db: float = 0.0,
        interval_s: float = 0.0,
        seed: int = 0,
    ) -> None:
        stream = gr.io_signature(1, 1, gr.sizeof_gr_complex)
        super().__init__("Radio Link", stream, stream)
        require(bool(to) == bool(source), "a Radio Link takes both radios, or neither for a simulation")
        self._radios = redacted(f"from {to} to {source}, at {frequency_hz / 1e6:,.6g} MHz")
        self._fading = Fading(0.0, rician_k_db, continuous_fading=True, interval_s=interval_s)
        self._snr_db, self._doppler_hz = snr_db, doppler_hz
        self.radio_out: RadioSink | None = None
        self.radio_in: RadioSource | None = None
        self._channel: DistanceChannel | None = None
        self.members: list[Block]
        if to:
            waveform = waveform or WIDEST_WAVEFORM
            tuning, shared = (frequency_hz, sample_rate_hz), (lo_offset_hz, clock_source)
            self.radio_out = RadioSink(to, *tuning, tx_gain_db, tx_antenna, *shared, waveform=waveform)
            self.radio_in = RadioSource(source, *tuning, rx_gain_db, rx_antenna, *shared, waveform=waveform)
            self.members = [*self.radio_out.members, *self.radio_in.members]
            self.connect(self, self.radio_out)
            self.connect(self.radio_in, self)
        else:
            self._channel = DistanceChannel(seed=seed, sample_rate_hz=sample_rate_hz, waveform=waveform)
            self.members = [self._channel]
            self._set_conditions()
            self.connect(self, self._channel, self)

    def set_snr_db(self, snr_db: float) -> None:
        self._snr_db = snr_db
        self._set_conditions()

    def set_doppler_hz(self, doppler_hz: float) -> None:
        self._doppler_hz = doppler_hz
        self._set_conditions()

    def set_tx_gain_db(self, gain_db: float) -> None:
        if self.radio_out:
            self.radio_out.set_gain_db(gain_db)

    def set_rx_gain_db(self, gain_db: float) -> None:
        if self.radio_in:
            self.radio_in.set_gain_db(gain_db)

    def status(self, key: str) -> str | float:
        """`channel`, which says in words what it is. On radios, the Radio Sink's figures too."""
        if key != "channel" and self.radio_out:
            return self.radio_out.status(key)
        return {"channel": self._describe()}[key]

    def _describe(self) -> str:
        if not self._channel:
            return f"The channel is on the air, {self._radios}. The SNR and Doppler settings do nothing."
        fading = f"fading at {self._doppler_hz:g} Hz" if self._doppler_hz else "steady"
        return f"The channel is simulated: Es/N0 {self._snr_db:g} dB, {fading}."

    def _set_conditions(self) -> None:
        if self._channel:
            fading = replace(self._fading, doppler_hz=self._doppler_hz)
            self._channel.set_conditions(
                LinkBudget(self._snr_db, exponent=0.0, shadowing_db=0.0),
                fading if self._doppler_hz else replace(fading, rician_k_db=None),
            )
