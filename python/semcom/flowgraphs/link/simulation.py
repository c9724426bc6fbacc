"""Senders on one simulated channel: the blocks before the receiver in `platoon.grc`."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from gnuradio import blocks, gr

from semcom.blocks.base import BUFFER_ITEMS
from semcom.blocks.link.distance_channel import DistanceChannel
from semcom.blocks.link.item_source import ItemSource
from semcom.blocks.link.transmitter import Transmitter
from semcom.errors import require
from semcom.link.budget import LinkBudget
from semcom.link.channel.spectrum import SpectrumMeter
from semcom.link.codecs.codec import Codec
from semcom.modem.baseband import DEFAULT_LEVEL_DBFS, DEFAULT_SAMPLE_RATE_HZ, SENDER_BITS

MAX_SENDERS = 256
# A step costs less for each reading if it takes several. So a buffer holds so many intervals, within a share
# of so many samples for each sender.
BUFFERED_INTERVALS, BUFFERED_SAMPLES = 8, 1 << 22


class SampleChains(NamedTuple):
    """Chains of blocks, which all end in the one that gives the samples."""

    chains: list[list[Any]]
    sample_rate_hz: float
    meter: SpectrumMeter | None = None  # of what a simulated transmitter puts on the air
    returning: bool = False  # whether the receiver's reports reach the transmitters


def simulated_link(
    codec: Codec,
    traces: Sequence[np.ndarray],
    budget: LinkBudget,
    seed: int,
    per_burst: int = 1,
    interval_s: float = 0.1,
    sample_rate_hz: float = DEFAULT_SAMPLE_RATE_HZ,
    senders: Sequence[int] = (),
    peak_db: float | None = None,
    report_delay_s: float | None = None,
    **channel: Any,
) -> SampleChains:
    """One sender for each trace, with the ids `senders`, or else from the seed up.

    `channel` has arguments of the Distance Channel. The first sender has its carrier and clock offsets, and
    each other one a draw of its own within them. With `peak_db`, each burst's peak lies that far above the
    power at which the budget holds. With `report_delay_s`, each sender gets the receiver's reports so late.
    """
    count, longest = len(traces), max(map(len, traces))
    require(count <= MAX_SENDERS, f"a simulation has at most {MAX_SENDERS} senders")
    scheduled = codec.waveform.scheduled
    require(
        scheduled or all(len(trace) == longest for trace in traces),
        "these senders have different numbers of items: give --total, or --model stream",
    )
    returning = report_delay_s is not None and codec.adapts
    require(
        not returning or (codec.waveform.numbered and not scheduled),
        f"a simulation has no return path on the {codec.waveform.name} waveform: leave --report-delay out",
    )
    timed = scheduled or count > 1 or report_delay_s is not None  # else no sample is spent between bursts
    if not timed and (channel.get("continuous_fading") or channel.get("shadowing_time_s")):
        channel["interval_s"] = interval_s * per_burst
    pause_s = interval_s if timed else 0.0
    wanted = min(BUFFERED_INTERVALS * pause_s * sample_rate_hz, BUFFERED_SAMPLES / max(count, 4))
    buffer = max(int(wanted), BUFFER_ITEMS)
    chains, rng = [], np.random.default_rng(seed)
    for index, trace in enumerate(traces):
        run = senders[index] if senders else (seed + index) % (1 << SENDER_BITS)
        sender = Transmitter(
            codec,
            per_burst,
            "stream",
            sample_rate_hz,
            pause_s,
            timed,
            run=run,
            report_delay_s=report_delay_s or 0.0,
        )
        sender.fills_last_interval = timed
        if peak_db is not None:
            sender.sender.hold_peaks(DEFAULT_LEVEL_DBFS + peak_db)
        offsets = {key: channel.get(key, 0) * rng.uniform(-1, 1) for key in ("cfo_hz", "clock_ppm") if index}
        own: dict[str, Any] = channel | offsets | {"noise": not index, "seed": seed + (index << 32)}
        empty = np.full((longest - len(trace), *np.shape(trace)[1:]), np.nan)
        chain = [ItemSource(np.concatenate([trace, empty]), model=codec), sender]
        link = DistanceChannel(budget, sample_rate_hz=sample_rate_hz, waveform=codec.waveform, **own)
        chains.append([*chain, link])
        for block in chains[-1][1:]:
            block.set_min_output_buffer(0, buffer)
        if index and not scheduled:  # bursts do not hop, so the senders take turns
            turn = round(index / count * interval_s * per_burst * sample_rate_hz)
            chains[-1].append(blocks.delay(gr.sizeof_gr_complex, turn))
    meter = chains[0][2].measure_output()  # the first sender's channel: all have the same hardware
    if count > 1:
        adder = blocks.add_cc()
        adder.set_min_output_buffer(0, buffer)
        if returning:  # else it keeps a few samples back for their alignment, and every sender waits for them
            adder.set_output_multiple(1)
        chains = [[*chain, (adder, index)] for index, chain in enumerate(chains)] + [[adder]]
    return SampleChains(chains, sample_rate_hz, meter, returning)
