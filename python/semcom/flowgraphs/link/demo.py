"""The link half of `demo`: one drive through the waveform with each model."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from semcom.flowgraphs.link.receiving import Receiving
from semcom.flowgraphs.link.simulation import simulated_link
from semcom.link.budget import LinkBudget
from semcom.link.codecs.codec import DEFAULT_MODEL, open_codec
from semcom.link.sinks.history import History
from semcom.link.sources import drives

READINGS = 4096
CEILING_DB = 25.0
PAPER, RADIO = "the paper's", f"{CEILING_DB:g} dB ceiling"
RUNS = (
    *((PAPER, name) for name in ("baseline-s1", "spl-s1", DEFAULT_MODEL, "min-bler", "min-rmse")),
    *((RADIO, name) for name in ("baseline-s1", "spl-s1", DEFAULT_MODEL)),
)


@dataclass(frozen=True)
class Result:
    channel: str
    summary: dict[str, Any]
    history: History


def results(seed: int) -> Iterator[Result]:
    """Every model meets the same shadowing. The default one is tracked too."""
    gaps_m = drives.drive("sweep", READINGS)
    for channel, name in RUNS:
        codec = open_codec(name)
        history = History(gaps_m, codec.sink.axes)
        budget = replace(LinkBudget.scenario(1), snr_ceiling_db=CEILING_DB if channel == RADIO else None)
        interval_s = drives.INTERVAL_S if name == DEFAULT_MODEL else None
        flowgraph = Receiving(simulated_link(codec, [gaps_m], budget, seed), codec, interval_s)
        flowgraph.listen(history.add)
        flowgraph.receive()
        if flowgraph.interrupted:
            raise KeyboardInterrupt
        yield Result(channel, flowgraph.summary(), history)
