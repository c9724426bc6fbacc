"""Probes through a USRP or a Soapy radio."""

import math
import statistics
import time
from collections.abc import Callable

from semcom.beam.drivers.arrivals import LARGEST_BUFFER, LOST_S, TRUSTED_MATCHES
from semcom.beam.drivers.meter import ANSWER_S, Answers
from semcom.blocks.beam.messages import Steer
from semcom.blocks.beam.power_meter import PowerMeter
from semcom.blocks.radio.hardware import RadioSource

PROBE_S = 0.0005
FILTER_SAMPLES = 64  # a USRP dates a sample after its filters, which still hold the last beam
SLOW_S, TIMED_PROBES = 0.01, 16  # of which the last five count: the first ones wait longer


class RadioProbe:
    """Measures whichever beam is in place at the call. `slow` hears once how long slow probes take."""

    def __init__(self, source: RadioSource, settle_s: float, slow: Callable[[float], object]) -> None:
        self._source, self._slow, self._answers = source, slow, Answers()
        self._dated, rate_hz = hasattr(source.radio, "get_time_now"), source.sample_rate_hz
        self._timeout_s = ANSWER_S + settle_s
        if self._dated:
            settle_s += FILTER_SAMPLES / rate_hz
        else:  # a probe after an overflow waits until the stream is steady again
            self._timeout_s += LOST_S + (TRUSTED_MATCHES + 1) * LARGEST_BUFFER / rate_hz
        self.meter = PowerMeter(rate_hz, max(round(PROBE_S * rate_hz), 1), settle_s)
        self.meter.arrivals.from_radio = True
        self.meter.listen("power", lambda answer: self._answers.put(answer["probe"], answer["power"]))
        self._took_s: list[float] = []

    def measure(self) -> float:
        began_s = time.monotonic()
        time_s = self._source.radio.get_time_now().get_real_secs() if self._dated else None
        power = self._answers.ask(
            lambda probe: self.meter.ask(Steer(0, probe, time_s=time_s)), self._timeout_s
        )
        if len(self._took_s) < TIMED_PROBES and math.isfinite(power):
            self._took_s.append(time.monotonic() - began_s)
            usual_s = statistics.median(self._took_s[-5:])
            if len(self._took_s) == TIMED_PROBES and usual_s > SLOW_S:
                self._slow(usual_s)
        return power
