"""A USRP or a Soapy radio, set up as the link needs it. Neither block opens a radio that is not named."""

import math
import sys
import time
from collections.abc import Callable
from typing import Any

import pmt
from gnuradio import blocks, gr

from semcom.blocks.base import BUFFER_ITEMS, Block
from semcom.blocks.messages import symbol
from semcom.blocks.radio.clip_counter import ClipCounter
from semcom.blocks.radio.drivers import Tuning
from semcom.blocks.radio.feeders import Feeder, StreamFeeder, TimedFeeder
from semcom.blocks.radio.soapy import Soapy
from semcom.blocks.radio.soapy_tags import SoapyTags
from semcom.blocks.radio.usrp import Usrp
from semcom.errors import InputError
from semcom.modem.baseband import DEFAULT_SAMPLE_RATE_HZ
from semcom.modem.waveform import DEFAULT_WAVEFORM, Waveform, named

UNDERFLOWS = ("underflow", "underflow_in_packet")
DRAIN_S = 5.0  # beyond its delay, for a radio that has stopped taking samples
STALL_S = 5.0  # the same in mid-run

_STREAM, _NO_STREAM = gr.io_signature(1, 1, gr.sizeof_gr_complex), gr.io_signature(0, 0, 0)


class EventCounter(Block):
    """Counts what a USRP reports."""

    def __init__(self, on_late: Callable[[float], None]) -> None:
        super().__init__("Radio Sink")
        self._on_late = on_late
        self.underflows = self.late = 0
        self.add_input("events", self._on_event)

    def senders_done(self) -> None:
        self.end()

    def _on_event(self, message: Any) -> None:
        codes = pmt.dict_ref(pmt.cdr(message), symbol("event_code"), pmt.PMT_NIL)
        if any(pmt.list_has(codes, symbol(name)) for name in UNDERFLOWS):
            self.underflows += 1
        if pmt.list_has(codes, symbol("time_error")):
            self.late += 1
            when = pmt.to_python(pmt.dict_ref(pmt.cdr(message), symbol("time_spec"), pmt.PMT_NIL))
            self._on_late(sum(when) if when else math.inf)


class Radio(gr.hier_block2):
    def __init__(self, name: str, tuning: Tuning, transmit: bool, bursts: bool = False) -> None:
        inputs, outputs = (_STREAM, _NO_STREAM) if transmit else (_NO_STREAM, _STREAM)
        super().__init__(name, inputs, outputs)
        self.reports_losses = tuning.driver == "usrp"  # of bursts, on a clock that can be read
        self._driver = Usrp(tuning, transmit, bursts) if self.reports_losses else Soapy(tuning, transmit)
        self.radio, self.settings = self._driver.block, self._driver.settings
        self.sample_rate_hz, self.gain_span_db = tuning.sample_rate_hz, self._driver.gain_span_db
        self.members: list[Block] = []  # the blocks inside it that are this package's

    def set_gain_db(self, gain_db: float) -> None:
        """A gain out of range is refused on standard error, as an exception would end a slider's window."""
        try:
            self._driver.set_gain_db(gain_db)
        except InputError as error:
            print(f"{self.name()}: {error}", file=sys.stderr, flush=True)


class RadioSink(Radio):
    """Transmits each `packet_len` packet as a burst, or, if `continuous`, every sample.

    Bursts with a `tx_sample` tag go on the air exactly as many samples apart as those tags say.
    The `waveform` gives the signal's bandwidth, which an LO offset and the host's filter must leave whole.
    """

    def __init__(
        self,
        device: str = "",
        frequency_hz: float = 0.0,
        sample_rate_hz: float = DEFAULT_SAMPLE_RATE_HZ,
        gain_db: float = 0.0,
        antenna: str = "",
        lo_offset_hz: float = 0.0,
        clock_source: str = "",
        continuous: bool = False,
        waveform: str | Waveform = DEFAULT_WAVEFORM,
    ) -> None:
        settings = gain_db, antenna, lo_offset_hz, clock_source, named(waveform).occupancy
        tuning = Tuning(device, frequency_hz, sample_rate_hz, *settings)
        super().__init__("Radio Sink", tuning, transmit=True, bursts=not continuous)
        driver = self._driver
        self.feeder: Feeder
        if isinstance(driver, Usrp):
            self.feeder = TimedFeeder(self.settings["sample_rate_hz"], driver.now_s, continuous)
            self._events = EventCounter(self.feeder.refused)
            self.msg_connect(self.radio, "async_msgs", self._events, "events")
            self.members.append(self._events)
        else:  # gr-soapy's length tag loses a first buffer, and not every driver can end a burst
            self.feeder = StreamFeeder(sample_rate_hz, driver.queue_s, driver.longest_queue_s)
        self.gave_up = False
        self._taken, self._asked_s, self._waited_s = -1, 0.0, 0.0
        readers, probe = [*driver.filters, self.radio], blocks.null_sink(gr.sizeof_gr_complex)
        self.feeder.watch(probe, readers[0])
        self.members.append(self.feeder)
        self.connect(self, self.feeder, *readers)
        self.connect(self, probe)

    def status(self, key: str) -> float:
        """`underflows`, `late` or `delay_s`, and NaN if the driver does not tell. For a Readout."""
        value = {"underflows": self.underflows, "late": self.late, "delay_s": self.delay_s}[key]()
        return math.nan if value is None else value

    def underflows(self) -> int | None:
        return self._events.underflows if self.reports_losses else None

    def late(self) -> int | None:
        """Bursts that missed their time, and so were not sent."""
        return self.feeder.late + self._events.late if self.reports_losses else None

    def delay_s(self) -> float:
        """The longest that a burst waits between this block's input and the air."""
        return self.feeder.delay_s

    def stalled(self) -> bool:
        """To be asked now and then while it runs: whether samples have long waited, and none was taken."""
        taken, now_s = self.feeder.taken(), time.monotonic()
        waiting = taken == self._taken and taken < self.feeder.emitted
        # A long pause between two calls is the host's own, as after Ctrl-Z.
        self._waited_s = self._waited_s + min(now_s - self._asked_s, STALL_S / 10) if waiting else 0.0
        self._taken, self._asked_s = taken, now_s
        self.gave_up |= self._waited_s > 2 * self.delay_s() + STALL_S
        return self.gave_up

    def drain(self) -> None:
        """Ends this running block once the bursts that it has taken are on the air. `stop` cuts them off.

        It gives up on a radio that has stalled, and says so on standard error.
        """
        self.feeder.finish()
        until_s = time.monotonic() + (0 if self.gave_up else 2 * self.delay_s() + DRAIN_S)
        while not self.radio.detail().done() and time.monotonic() < until_s:
            time.sleep(0.01)
        self.gave_up = not self.radio.detail().done()
        if self.gave_up:
            lost = f"at least {self.feeder.abandon():,} bursts were not sent"
            text = f"warning: the radio stopped taking samples, and {lost}: check its connection"
            print(f"{self.name()}: {text}", file=sys.stderr, flush=True)


class RadioSource(Radio):
    """Receives with no AGC. The `waveform` gives the signal's bandwidth, as for a Radio Sink."""

    def __init__(
        self,
        device: str = "",
        frequency_hz: float = 0.0,
        sample_rate_hz: float = DEFAULT_SAMPLE_RATE_HZ,
        gain_db: float = 0.0,
        antenna: str = "",
        lo_offset_hz: float = 0.0,
        clock_source: str = "",
        waveform: str | Waveform = DEFAULT_WAVEFORM,
    ) -> None:
        settings = gain_db, antenna, lo_offset_hz, clock_source, named(waveform).occupancy
        tuning = Tuning(device, frequency_hz, sample_rate_hz, *settings)
        super().__init__("Radio Source", tuning, transmit=False)
        driver, self._tags = self._driver, None
        chain = [self.radio]
        if driver.filters:
            self.radio.set_min_output_buffer(0, BUFFER_ITEMS)
            self.members.append(ClipCounter())
            chain += [*self.members, *driver.filters]
        if isinstance(driver, Soapy):
            self._tags = SoapyTags(sample_rate_hz, lo_offset_hz, driver.ask_for_tags)
            chain[-1].set_min_output_buffer(0, BUFFER_ITEMS)
            chain.append(self._tags)
            self.members.append(self._tags)
        self.connect(*chain, self)

    @property
    def clipped(self) -> int:
        """The radio's own samples at full scale so far, if a filter on the host hides them. Otherwise 0."""
        return sum(block.clipped for block in self.members if isinstance(block, ClipCounter))

    @property
    def marks_overflows(self) -> bool:
        """Once it has given samples: whether each overflow is known to get an `rx_time` tag."""
        if isinstance(self._driver, Soapy):
            return self._driver.shows_overflows and bool(self._tags and self._tags.tagged)
        return True
