"""Calls through a running flowgraph: the channel block, or radios and sockets."""

import gc
import inspect
import math
from collections.abc import Iterator
from dataclasses import replace
from difflib import get_close_matches
from typing import Any

import numpy as np

from semcom.air import snr
from semcom.air.call import COUNTS, Call, Format
from semcom.air.payload import Payload
from semcom.air.reception import Conditions, Error, Reception
from semcom.air.recordings import Recorder
from semcom.array_types import ComplexArray
from semcom.blocks.link.distance_channel import DistanceChannel
from semcom.errors import InputError, require
from semcom.flowgraphs.link.calling import Calling, ChannelCalling, RadioCalling
from semcom.flowgraphs.link.endpoints import Endpoint
from semcom.link.budget import LinkBudget
from semcom.link.channel.distance import DEFAULT_NOISE_DBFS
from semcom.link.channel.margin import lowest_snr_db
from semcom.link.channel.spectrum import at_peak

QUIET_SNR_DB = 80.0  # of a channel that was given no SNR: its noise lies far below the modem's own error
PROBE_SYMBOLS = 16384  # with 2,048, chance puts a rung of the ladder up to 0.3 dB off
_SNR_AT_1_M_DB, _EXPONENT = 200.0, 2.0
_CHANNEL_SETTINGS = inspect.signature(DistanceChannel).parameters
_OWN_SETTINGS = (
    "equal_peak_db",
    "spectrum",
)  # that only the channel block has, and that are not its arguments


class Bench:
    """Sends calls through one flowgraph, and records them if it has a `recorder`.

    Attributes:
        adapts: Whether a call whose SNR needs it gets a lower `min_snr_db` than that of `form`.
    """

    def __init__(self, form: Format, level_dbfs: float, seed: int) -> None:
        self.form, self._level_dbfs = form, level_dbfs
        self._rng = np.random.default_rng(seed)
        self._own_error = snr.OwnError()
        self.recorder: Recorder | None = None
        self.adapts = True
        self._flowgraph: Calling | None = None
        self._counts: dict[str, Any] = {}
        self._count = 0

    def open(self) -> None:
        self.form.waveform.warm_up()
        self._flowgraph = self._build()
        try:
            if self.recorder:
                self.recorder.writer.update({"semcom:setup": self._flowgraph.setup()})
            self._flowgraph.open()
        except BaseException:
            self._stop()
            raise

    def hang_up(self) -> None:
        """From any thread: ends the call that is under way with an error."""
        if flowgraph := self._flowgraph:
            flowgraph.hang_up()

    def close(self) -> None:
        try:
            self._stop()
        finally:
            if self.recorder:
                self.recorder.writer.close()

    def exchange(self, given: Payload, snr_db: float | None) -> Reception:
        first_sample = self.recorder.writer.samples_written if self.recorder else 0
        call, conditions = self._exchange(given, snr_db)
        if self.recorder:
            self.recorder.note(first_sample, given, call, conditions)
        return Reception.of(given, call, conditions)

    def counts(self) -> dict[str, Any]:
        flowgraph = self._flowgraph
        return flowgraph.counts() if flowgraph else dict(self._counts)

    def _stop(self) -> None:
        if self._flowgraph:
            try:
                self._flowgraph.close()
            finally:
                self._counts, self._flowgraph = self._flowgraph.counts(), None

    def _build(self) -> Calling:
        raise NotImplementedError

    def _exchange(self, given: Payload, snr_db: float | None) -> tuple[Call, Conditions]:
        raise NotImplementedError

    def _frames(self, call: Call, gain_db: float) -> Iterator[ComplexArray]:
        return call.frames(self._level_dbfs, gain_db, clips=True)

    def _carry(
        self,
        symbols: ComplexArray,
        gain_db: float,
        lowest_db: float = math.inf,
        recorded: bool = True,
        **tags: float,
    ) -> Call:
        """`lowest_db` is the least Es/N0 that its bursts are expected to meet."""
        form = (
            replace(self.form, waveform=self.form.waveform.down_to(lowest_db)) if self.adapts else self.form
        )
        call = Call(form, symbols, self._count)
        self._count = (self._count + len(call.parts)) % COUNTS
        if call.parts and self._flowgraph:
            listener = self.recorder.tap(call) if self.recorder and recorded else call
            self._flowgraph.carry(self._frames(call, gain_db), listener, **tags)
            call.flush()
        return call

    def _by_noise(self, given: Payload, call: Call, snr_db: float, unit_dbfs: float) -> Conditions:
        """With the noise that the link's own error leaves to be added."""
        if not call.bursts:
            return Conditions(snr_db, "noise", unit_dbfs=unit_dbfs)
        error = Error.of(given, call)
        stated = sum(float(burst.noise_variance.sum()) for burst in call.bursts.values())
        own = self._own_error.update(error.energy, stated, error.symbols)
        return Conditions(
            snr_db,
            "noise",
            attainable=own <= snr.variance_of(snr_db - snr.TOLERANCE_DB),
            added_variance=max(snr.variance_of(snr_db) - own, 0.0),
            noise_seed=int(self._rng.integers(1 << 53)),  # a recording keeps it as a float
            unit_dbfs=unit_dbfs,
        )


class ChannelBench(Bench):
    """The channel block. A call's SNR sets its path loss, so an amplifier is driven alike at every SNR.

    With `by_noise`, the path loss stays, and noise is added as on a radio. There is no converter here that
    could clip, and so no burst is lowered for its peaks.
    """

    def __init__(
        self, form: Format, level_dbfs: float, seed: int, by_noise: bool, settings: dict[str, Any]
    ) -> None:
        super().__init__(form, level_dbfs, seed)
        self._adds_noise = by_noise
        check_channel_settings(settings)
        require(
            not settings.get("symbol_level"),
            "symbol_level leaves out the modem, which Air always uses: leave that setting out",
        )
        settings = {key: value for key, value in settings.items() if key != "follow_tags"}
        self._equal_peak_db = settings.pop("equal_peak_db", None)
        require(0 <= (self._equal_peak_db or 0) <= 100, "equal_peak_db must lie between 0 and 100 dB")
        budget = LinkBudget(QUIET_SNR_DB, exponent=0.0, shadowing_db=0.0)
        if settings.keys() & {"budget", "distance_m"}:
            budget = LinkBudget.named(settings.pop("budget", _CHANNEL_SETTINGS["budget"].default))
        distance_m = settings.pop("distance_m", _CHANNEL_SETTINGS["distance_m"].default)
        require(0 <= distance_m < math.inf, f"a distance of {distance_m} m cannot be: give 0 m or more")
        self._own_snr_db = float(budget.mean_snr_db(distance_m))
        self._shadowing_db = budget.shadowing_db
        self._noise_dbfs = settings.get("noise_dbfs", DEFAULT_NOISE_DBFS)
        budget = replace(budget, reference_snr_db=_SNR_AT_1_M_DB, exponent=_EXPONENT)
        self._settings: dict[str, Any] = settings | {"budget": budget, "seed": seed, "level_dbfs": level_dbfs}

    def _build(self) -> Calling:
        return ChannelCalling(self.form.sample_rate_hz, waveform=self.form.waveform, **self._settings)

    def _frames(self, call: Call, gain_db: float) -> Iterator[ComplexArray]:
        frames = call.frames(self._level_dbfs, gain_db, clips=False)
        if self._equal_peak_db is None:
            return frames
        return (at_peak(samples, self._level_dbfs + self._equal_peak_db) for samples in frames)

    def _exchange(self, given: Payload, snr_db: float | None) -> tuple[Call, Conditions]:
        mean_db = self._own_snr_db if snr_db is None or self._adds_noise else snr_db
        distance_m = 10 ** ((_SNR_AT_1_M_DB - mean_db) / (10 * _EXPONENT))
        lowest_db = lowest_snr_db(mean_db, self._settings, self._shadowing_db, self._equal_peak_db)
        call = self._carry(given.aired, 0.0, lowest_db, distance_m=distance_m)
        unit_dbfs = self._noise_dbfs + mean_db
        if snr_db is not None and self._adds_noise:
            return call, self._by_noise(given, call, snr_db, unit_dbfs)
        return call, Conditions(snr_db, None if snr_db is None else "channel", unit_dbfs=unit_dbfs)


class RadioBench(Bench):
    """Radios or sockets. With `by_level`, noise is added only where no level is low enough."""

    def __init__(
        self,
        form: Format,
        level_dbfs: float,
        seed: int,
        ends: tuple[Endpoint, Endpoint],
        by_level: bool,
        timeout_s: float,
    ) -> None:
        super().__init__(form, level_dbfs, seed)
        for end in ends:
            require(
                not end.is_file,
                f"{end.name} is no radio or socket: give usrp:ARGS, soapy:ARGS or tcp://HOST:PORT, and a "
                "recording as `record` or `replay`",
            )
        self._ends = [replace(end, waveform=form.waveform) for end in ends]
        self._by_level, self._timeout_s = by_level, timeout_s
        self._ladder: snr.Ladder | None = None
        self._full_dbfs: float | None = None  # at which the first call arrived, as if at full level
        self._probes = 0

    def counts(self) -> dict[str, Any]:
        return super().counts() | {"probes": self._probes}

    def close(self) -> None:
        super().close()
        if any(end.is_radio for end in self._ends):
            gc.collect()  # a driver frees its radio only with its block, and blocks refer to each other

    def _build(self) -> Calling:
        target, source = self._ends
        return RadioCalling(target, source, self._timeout_s)

    def _exchange(self, given: Payload, snr_db: float | None) -> tuple[Call, Conditions]:
        ladder = self._measured_ladder() if self._by_level and snr_db is not None and given.scale else None
        gain_db = ladder.gain_db(snr_db) if ladder and snr_db is not None else None
        lowest_db = math.inf if snr_db is None or gain_db is None else lowest_snr_db(snr_db, {})
        call = self._carry(given.aired, gain_db or 0.0, lowest_db)
        unit_dbfs = self._unit_dbfs(call, gain_db or 0.0)
        if snr_db is None:
            return call, Conditions(None, None, unit_dbfs=unit_dbfs)
        if ladder is None or gain_db is None:
            return call, self._by_noise(given, call, snr_db, unit_dbfs)
        attainable = ladder.reaches(snr_db)
        if call.bursts:
            error = Error.of(given, call)
            ladder.correct(snr_db, error.snr_db, error.symbols)
        return call, Conditions(snr_db, "level", attainable, unit_dbfs=unit_dbfs)

    def _unit_dbfs(self, call: Call, gain_db: float) -> float:
        if self._full_dbfs is None and call.bursts:
            power = np.mean([10 ** (burst.power_dbfs / 10) for burst in call.bursts.values()])
            self._full_dbfs = 10 * math.log10(power) - gain_db
        return (self._full_dbfs or 0.0) + gain_db

    def _measured_ladder(self) -> snr.Ladder | None:
        self._ladder = self._ladder or snr.Ladder(self._probe)
        if not self._ladder.measured:
            self._ladder = None
        return self._ladder

    def _probe(self, gain_db: float) -> float:
        given = Payload.of(self._rng.standard_normal(2 * PROBE_SYMBOLS), skip_zeros=False)
        self._probes += 1
        return Error.of(given, self._carry(given.aired, gain_db, recorded=False)).snr_db


def check_channel_settings(settings: dict[str, Any]) -> None:
    known = [*_CHANNEL_SETTINGS, *_OWN_SETTINGS]
    for key in settings:
        if key not in known:
            near = get_close_matches(key, ["snr_db", *known], 1)
            remedy = f"did you mean {near[0]}?" if near else f"the block's are {', '.join(known)}"
            raise InputError(f"{key} is no argument of Air and no setting of the channel block: {remedy}")
