"""A sweep through the channel block, between two radios, or at one end of a link."""

import math
import platform
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import version
from typing import Any

import numpy as np
from gnuradio import gr

from semcom.blocks.base import BUFFER_ITEMS
from semcom.blocks.link.distance_channel import DistanceChannel
from semcom.blocks.link.sweep import SweepSink, SweepSource
from semcom.blocks.radio.hardware import RadioSink
from semcom.blocks.radio.sigmf_sink import SigmfSink
from semcom.blocks.radio.sigmf_source import SigmfSource
from semcom.errors import require
from semcom.flowgraphs.base import POLL_S, STUCK_S, Flowgraph
from semcom.flowgraphs.link import endpoints
from semcom.flowgraphs.link.endpoints import Endpoint
from semcom.flowgraphs.link.returning import has_passed
from semcom.link.channel.front_end import FrontEnd
from semcom.link.channel.hardware import Hardware
from semcom.link.channel.margin import lowest_snr_db
from semcom.link.codecs.codec import Codec
from semcom.link.experiments import periods
from semcom.link.experiments.late_reports import Pace, ReportedPlan
from semcom.link.experiments.runner import Tally
from semcom.link.experiments.sweep_plan import Load, Plan, Reception, Steps
from semcom.modem.baseband import DEFAULT_LEVEL_DBFS
from semcom.modem.waveform import Waveform

LEAD_IN_S = 0.5  # for a receiving radio beside the transmitter to settle
PATIENCE_S = 2.0  # after the last burst was sent or heard, beyond the time that buffers can hold it
NOT_WHOLE = (
    "the sweep is not whole: the recording is too short for its plan, and the bursts outside it count as "
    "neither sent nor lost"
)

Progress = Callable[[int, str], AbstractContextManager[Callable[..., None]]]


@dataclass(frozen=True)
class Bench:
    """What a sweep runs on. With no `target` and no `source`, that is a Distance Channel.

    Args:
        target: Where its samples go.
        source: Where they come from.
        rate_hz: Of the samples.
        channel: The Distance Channel's arguments.
        interval_s: From one item to the next, on a waveform with a schedule, or with a return path.
        seed: Of the channel.
        overwrite: Whether a recording may be replaced.
        duration_s: After which it stops, if it has not ended.
        report_delay_s: If given, encoders are not told the step, and get the receiver's reports so late.
    """

    target: Endpoint | None
    source: Endpoint | None
    rate_hz: float
    channel: dict[str, Any]
    interval_s: float = 0.1
    seed: int = 0
    overwrite: bool = False
    duration_s: float | None = None
    report_delay_s: float | None = None

    def __post_init__(self) -> None:
        target, source = self.target, self.source
        require(
            not (target and source and (target.is_file or source.is_file)),
            "a recording is written first and read afterwards: give --to or --from, not both",
        )
        if target and source:
            endpoints.require_duplex(target, source)
        require(
            self.simulated or not self.pace,
            "a sweep has a return path only on the simulated channel: leave out --report-delay, or use "
            "`link transmit --reports-from` and `link receive --report-to`",
        )

    def require_one_plan(self, codecs: Sequence[Codec]) -> None:
        """Unless it is simulated: a radio, a socket or a recording carries one plan."""
        for codec in codecs:
            require(
                codec.waveform.numbered,
                f"the frames of {codec.name} have no count, which a sweep follows: use `link simulate --snr`",
            )
            require(
                not (self.pace and codec.waveform.scheduled),
                f"a sweep has no return path on the {codec.waveform.name} waveform: leave --report-delay out",
            )
        if self.simulated:
            return
        for codec in codecs:
            require(
                not codec.waveform.scheduled,
                f"{codec.name} is on the {codec.waveform.name} waveform, whose receiver follows one level: "
                "leave out --to and --from, or run `link transmit` and `link receive` at each --level",
            )
        names = list(dict.fromkeys(_kind(codec.waveform) for codec in codecs))
        require(
            len(names) == 1,
            f"a receiver follows one waveform, and these models have {' and '.join(names)}: sweep each",
        )

    @property
    def simulated(self) -> bool:
        return not (self.target or self.source)

    @property
    def pace(self) -> Pace | None:
        """Of its return path, if it has one."""
        if self.report_delay_s is None:
            return None
        return Pace(self.report_delay_s, self.interval_s, self.rate_hz)

    @property
    def hardware(self) -> Hardware:
        """The simulated transmitter's."""
        return Hardware.of(self.channel.get("hardware"))

    @property
    def sends(self) -> bool:
        return bool(self.target or not self.source)

    @property
    def receives(self) -> bool:
        return bool(self.source or not self.target)


class SweptLink:
    """The runner's link for conditions that are SNRs in dB.

    Schemes that share a waveform go in one plan. A scheduled receiver follows a sender of one code and one
    level, so there each tally has a plan of its own, with an item in each slot. So it has with a return path,
    where every plan meets the same fades and the same noise.

    Args:
        bench: Only a simulated one can run several plans.
        steps: Gives the level of each SNR.
        load: What is sent.
        keep: Whether the bursts are kept.
        progress: Opens a bar for a total and a unit, and gives what takes the count so far.

    Attributes:
        flowgraphs: One for each plan that has been run.
    """

    def __init__(self, bench: Bench, steps: Steps, load: Load, keep: bool, progress: Progress) -> None:
        self._bench, self._steps, self._load = bench, steps, load
        self._keep, self._progress = keep, progress
        self.flowgraphs: list[Sweeping] = []

    def carry(self, tallies: list[list[Tally]]) -> None:
        bench, plans = self._bench, self._plans(tallies)
        live = bool(bench.source and not bench.source.is_file)
        receptions = [Reception(plan, live, self._keep) for plan in plans]
        for plan in plans if bench.sends else ():
            with self._progress(plan.total, " bursts coded") as show:
                plan.encode(show)
        left_s = bench.duration_s
        for index, reception in enumerate(receptions):
            seed = bench.seed if bench.pace else bench.seed + (index << 32)
            flowgraph, began_s = Sweeping(reception, replace(bench, seed=seed)), time.monotonic()
            self.flowgraphs.append(flowgraph)
            with self._progress(reception.plan.total, " bursts") as show:
                flowgraph.sweep(show, left_s)
            if flowgraph.stopped_early:
                break
            if left_s is not None:
                left_s = max(left_s - (time.monotonic() - began_s), POLL_S)

    def _plans(self, tallies: list[list[Tally]]) -> list[Plan]:
        shared: dict[str, list[list[Tally]]] = {}
        plans, load = [], self._load
        slots = Load(load.items, load.rounds * load.group, 1)
        for row in tallies:
            waveform = row[0].scheme.codec.waveform
            if waveform.scheduled:
                plans += [Plan([[tally]], self._steps, slots) for tally in row]
            else:
                shared.setdefault(_kind(waveform), []).append(row)
        steps = self._steps
        lowest_db = lowest_snr_db(min(steps.snrs_db), self._bench.channel, steps.shadowing_db, steps.peak_db)
        together, pace = [Plan(rows, steps, load, lowest_db) for rows in shared.values()], self._bench.pace
        if not pace:
            return [*together, *plans]
        for plan, rows in zip(together, shared.values(), strict=True):
            setting_db = math.inf if plan.waveform.min_snr_db is None else plan.waveform.min_snr_db
            plans += [ReportedPlan(tally, steps, load, setting_db, pace) for row in rows for tally in row]
        return plans


def _kind(waveform: Waveform) -> str:
    """The same for those that one framer can send."""
    return f"{waveform.name} with DFT spreading" if waveform.dft_spread else waveform.name


class Sweeping(Flowgraph):
    """Runs one plan on a bench.

    Attributes:
        reception: Of its bursts.
        stopped_early: By a signal, or because its time was up.
        whole: Whether the samples had room for all of its bursts.
    """

    def __init__(self, reception: Reception, bench: Bench) -> None:
        super().__init__()
        self.reception, self._plan = reception, reception.plan
        plan, target, source, rate_hz = reception.plan, bench.target, bench.source, bench.rate_hz
        target = replace(target, waveform=plan.waveform) if target else None
        source = replace(source, waveform=plan.waveform) if source else None
        self._target, self._source = target, source
        told_hz = periods.told_rate_hz(bench.interval_s) if plan.waveform.scheduled else rate_hz
        interval_s = bench.interval_s if plan.waveform.scheduled else 0.0
        framer = plan.waveform.framer(DEFAULT_LEVEL_DBFS, None if target else 0, interval_s, told_hz)
        self._transmitter = SweepSource(plan, framer, LEAD_IN_S if source else 0.0)
        self._samples = source.open_source(stay=False) if source else None
        self._receiver = SweepSink(reception, self._samples.sample_rate_hz if self._samples else told_hz)
        self._sink = sink = target.open_target(False, bench.overwrite) if target else None
        self._hardware = bench.hardware
        self._channel = bench.channel if bench.simulated else None
        if isinstance(sink, SigmfSink):
            self._transmitter.listen("sent", sink.annotate)
        self._handed: list[bool] = []
        if isinstance(sink, RadioSink):
            sink.feeder.listen("handed", self._handed.append)
        if target:
            self.chain(self._transmitter, self._sink)
        if source:
            self.chain(self._samples, self._receiver)
        if self._channel is not None:
            link = DistanceChannel(
                plan.steps.bench(),
                seed=bench.seed,
                sample_rate_hz=rate_hz,
                waveform=plan.waveform,
                **self._channel,
            )
            self.chain(self._transmitter, link, self._receiver)
            if bench.pace:
                self._transmitter.caught_up = partial(has_passed, self._transmitter, link, self._receiver)
            if not bench.hardware.ideal:  # the channel's own cannot tell one scheme's samples from another's
                plan.front_end = FrontEnd(bench.hardware, rate_hz, np.random.default_rng(bench.seed))
        self.stopped_early, self.whole, self._receives = False, True, bench.receives
        held = 2 * BUFFER_ITEMS + plan.waveform.span_samples(plan.waveform.max_symbols)
        self._patience_s, self._last_change = PATIENCE_S + held / rate_hz, ((0, 0), 0.0)

    def sweep(self, progress: Callable[[int], object], duration_s: float | None) -> None:
        """Runs it, and fills the tallies. `progress` is given the count of bursts so far."""

        def done() -> bool:
            progress(max(self._transmitter.framer.count, self.reception.counts.received))
            return bool(self._source and not self._source.is_file) and (
                self.reception.complete or self._gone_quiet()
            )

        self._plan.waveform.warm_up()
        try:
            with self.running(duration_s) as over:
                while not (over() or done() or endpoints.stalled(self._sink)):
                    self._ended.wait(POLL_S)
                self.stopped_early = self.interrupted or (over() and not self.ended)
                if isinstance(self._sink, RadioSink):
                    self._sink.drain()
                    self.stop_patience_s = STUCK_S if self._sink.gave_up else None
        finally:
            endpoints.close_target(self._sink, hurry=self.stopping)
        self._plan.finish()
        synchroniser = self._receiver.synchroniser
        if self.stopped_early or endpoints.ends_early(self._samples):
            self.reception.counts.stopped_s = synchroniser.time_s
            self.whole = self.reception.complete
        elif self._source and self._source.is_file:
            self.whole = self.reception.check_length(synchroniser)
        if self._receives:
            self.reception.finish()

    def _gone_quiet(self) -> bool:
        counts = self._transmitter.framer.count, self.reception.counts.received
        if counts != self._last_change[0]:
            self._last_change = counts, time.monotonic()
        patience_s = self._patience_s + endpoints.delay(self._sink).get("delay_s", 0.0)
        return counts[0] == self._plan.total and time.monotonic() - self._last_change[1] > patience_s

    def warnings(self) -> list[str]:
        found = list(self._samples.recording.warnings) if isinstance(self._samples, SigmfSource) else []
        if self._receives and not self.whole:
            found.append(endpoints.STOPPED if self.stopped_early else NOT_WHOLE)
        return found

    def setup(self) -> dict[str, Any]:
        """What a measurement is worth nothing without."""
        versions = {name: version(name) for name in ("gr-semcom", "numpy", "onnxruntime")}
        record: dict[str, Any] = {
            "versions": {**versions, "gnuradio": gr.version(), "python": platform.python_version()}
        }
        if self._plan.waveform.min_snr_db is not None:
            record["min_snr_db"] = self._plan.waveform.min_snr_db
        if self._target:
            sent = self._transmitter.framer.count
            if isinstance(self._sink, RadioSink):
                sent = sum(self._handed) - len(self._sink.feeder.unsent)
            counts = {"sent": sent, **endpoints.losses(self._sink), **endpoints.delay(self._sink)}
            record["transmitter"] = endpoints.describe(self._target, self._sink) | counts
        if self._source:
            overflows = endpoints.overflows(self._samples, self._receiver)
            counts = {"overflows": overflows, "clipped": self._receiver.clipped}
            record["receiver"] = endpoints.describe(self._source, self._samples) | counts
        if self._channel is not None:
            record["simulated_channel"] = self._channel | {"hardware": self._hardware.stored()}
        return record
