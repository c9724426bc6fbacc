"""The telemetry link's own waveform through a steered array: one burst for each sample of a scene."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from semcom.array_types import FloatArray
from semcom.beam.simulation.clip import Scene
from semcom.blocks.base import Block, stretches
from semcom.blocks.beam.array_channel import SAMPLE_TAG, ArrayChannel
from semcom.blocks.beam.beamformer import Beamformer
from semcom.blocks.link.item_source import ItemSource
from semcom.blocks.link.receiver import Receiver
from semcom.blocks.link.transmitter import Transmitter
from semcom.blocks.packets import LENGTH_TAG
from semcom.flowgraphs.base import Flowgraph
from semcom.link.messages import Readings
from semcom.link.model import DEFAULT_MODEL, LinkModel
from semcom.link.sources import drives
from semcom.modem import baseband

DELIVERED_WITHIN_M = 2.0


class Delivery(NamedTuple):
    """By the scene's sample. NaN where the burst was lost, or no beam was known."""

    sent: int
    error_m: FloatArray
    snr_db: FloatArray

    def summary(self) -> dict[str, int]:
        delivered = int((np.abs(self.error_m) <= DELIVERED_WITHIN_M).sum())
        return {"sent": self.sent, "received": int(np.isfinite(self.error_m).sum()), "delivered": delivered}


class Itinerary(Block):
    """Tags each burst with the next sample and beam."""

    def __init__(self, stops: Iterator[tuple[int, int]]) -> None:
        super().__init__("Itinerary", [np.complex64], [np.complex64])
        self._stops = stops

    def step(self, items: np.ndarray, room: int) -> int:
        items = items[:room].copy()  # the input is given back, and may be written over, before it goes out
        for samples, tags in stretches(self, items, [LENGTH_TAG]):
            stop = next(self._stops, ()) if tags else ()
            self.emit(samples, **dict(zip((SAMPLE_TAG, "beam"), stop, strict=False)))
        return len(items)


def deliver(
    scene: Scene,
    policies: Sequence[Mapping[int, int | None]],
    model: str = DEFAULT_MODEL,
    seed: int = 0,
    **beamformer: Any,
) -> list[Delivery]:
    """Sends a reading on each policy's beam for each of its samples, at an Es/N0 of that beam's SNR.

    Policies that agree on a sample's beam share the burst.
    """
    chosen = [
        [(int(sample), int(beam)) for sample, beam in beams.items() if beam is not None and beam >= 0]
        for beams in policies
    ]
    stops = sorted(set().union(*chosen))
    heard: dict[tuple[int, int], tuple[float, float]] = {}
    transmitter, receiver = Transmitter(model, run=0), Receiver(model)
    config = LinkModel.load(model).config
    # The last real burst needs samples after it.
    gaps_m = drives.drive("sweep", len(scene.user))[[sample for sample, _ in stops] + [-1, -1]]
    sent_m = config.distances_m[config.quantise(gaps_m)]

    def hear(readings: Readings) -> None:
        if (burst := readings["burst"]) < len(stops):
            heard[stops[burst]] = readings["distance_m"][0] - sent_m[burst], readings["snr_db"]

    receiver.listen("readings", hear)
    symbol_dbfs = baseband.DEFAULT_LEVEL_DBFS + 10 * math.log10(baseband.SAMPLES_PER_SYMBOL)
    flowgraph = Flowgraph()
    flowgraph.chain(
        ItemSource(gaps_m),
        transmitter,
        Itinerary(iter(stops)),
        Beamformer(scene.array.elements, codebook=scene.codebook, **beamformer),
        ArrayChannel(scene, level_dbfs=symbol_dbfs, seed=seed),
        receiver,
    )
    flowgraph.execute()
    if flowgraph.interrupted:
        raise KeyboardInterrupt
    deliveries = []
    for beams, own in zip(policies, chosen, strict=True):
        figures = np.full((2, len(scene.user)), np.nan)
        for stop in heard.keys() & own:
            figures[:, stop[0]] = heard[stop]
        deliveries.append(Delivery(len(beams), *figures))
    return deliveries
