"""A recording's received items with their truth: what a tensor codec is adapted to and scored on."""

import math
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from semcom.array_types import ComplexArray, FloatArray
from semcom.errors import require
from semcom.link.codecs.tensor.codec import TensorCodec
from semcom.link.experiments.received_examples import SET_ASIDE
from semcom.link.measurements import Measurement

MAX_VALUES = 1 << 26  # of items and symbols; reading stops here
MAX_ITEMS = 1 << 20
MIN_ITEMS = 10


@dataclass(frozen=True)
class ReceivedItems:
    """One row per item."""

    items: FloatArray
    symbols: ComplexArray
    snr_db: FloatArray

    def __len__(self) -> int:
        return len(self.items)

    def split(self, seed: int) -> list["ReceivedItems"]:
        """For learning, for stopping and held out. An item that was sent again stays in one part."""
        distinct, kind = np.unique([zlib.crc32(item.tobytes()) for item in self.items], return_inverse=True)
        require(
            len(distinct) >= MIN_ITEMS,
            f"the recording holds {len(distinct)} different items: record at least {MIN_ITEMS}",
        )
        rank = np.random.default_rng(seed).permutation(len(distinct))[kind] // int(SET_ASIDE * len(distinct))
        parts = (rank >= 2, rank == 1, rank == 0)
        return [ReceivedItems(self.items[part], self.symbols[part], self.snr_db[part]) for part in parts]

    def score(self, codec: TensorCodec) -> dict[str, Any]:
        sums = codec.measure.sums({"items": self.items}, {"items": codec.decode(self.symbols, self.snr_db)})
        return {key: value for key, value in codec.measure.summary(np.array(sums)).items() if key != "scored"}


def collect(measurements: Iterable[Measurement], codec: TensorCodec) -> tuple[ReceivedItems, int]:
    """The items in the bursts of `codec`, and how many of its bursts were lost."""
    width, config = math.prod(codec.item_shape), codec.config
    require(
        not config.choice,
        f"{codec.name} chooses its symbols, and cannot be adapted: train it through `channel`",
    )
    rows, total, lost, others, other_sizes = [], 0, 0, 0, 0
    for truth, burst in measurements:
        values = truth.numbers
        if burst is None:
            lost += values is not None and truth.fingerprint in (None, codec.fingerprint)
        elif burst.fingerprint != codec.fingerprint:
            others += 1
        elif burst.lost_parts:
            lost += 1
        elif truth.sides_px not in (None, config.sides):
            other_sizes += 1
        elif values is not None and len(burst.payload) * width == config.symbols * len(values):
            items = np.array(values, np.float32).reshape(-1, *codec.item_shape)
            symbols = burst.payload.reshape(len(items), -1)
            usable = np.isfinite(items).reshape(len(items), -1).all(1) & np.isfinite(symbols).all(1)
            if config.target == "class":
                usable &= config.known(config.targets(items)).reshape(len(items), -1).all(1)
            rows.append((items[usable], symbols[usable], np.full(usable.sum(), burst.snr_db)))
            total += usable.sum()
            if total >= min(MAX_ITEMS, MAX_VALUES // (width + 2 * codec.symbols)):
                break
    require(
        total or not other_sizes,
        f"{codec.name} is adapted on pictures of shape {config.item_shape}: record those",
    )
    require(
        total or not others, f"the bursts come from another model than {codec.name}: name it with --model"
    )
    require(
        total,
        f"no item was received with its truth, and {lost:,} bursts were lost: give a recording whose "
        "annotations hold the items sent, with their labels if the model has any",
    )
    return ReceivedItems(*map(np.concatenate, zip(*rows, strict=True))), lost
