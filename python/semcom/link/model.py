"""A link model: a constellation over a range of distances, its budget, and its neural receiver."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from operator import index
from pathlib import Path
from typing import Any

import numpy as np

from semcom.array_types import ComplexArray, FloatArray, IntArray
from semcom.errors import InputError, require
from semcom.io import cards
from semcom.link import DEFAULT_MODEL
from semcom.link.budget import LinkBudget
from semcom.modem.waveform import DEFAULT_WAVEFORM, Payloads, PointCode, Waveform, named, settings_in

CONSTELLATION = "constellation.npy"
DECODER_GRAPH = "decoder.onnx"
WEIGHTS = "weights.safetensors"
MAX_MESSAGES = 4096
MAX_SYMBOLS = 8
DECODERS = ("neural", "map")
ESTIMATORS = ("most-likely", "mean")
LINK_DISTANCE_M = 50.0  # of a sender whose values are no gaps, as in the Distance Channel
#: The keys of a table of gaps -> those of any other table.
QUANTITY_KEYS = {"distance_m": "value", "per_distance": "per_value"} | {
    key: key.removesuffix("_m")
    for key in (
        "estimate_m",
        "track_m",
        "rmse_m",
        "track_rmse_m",
        "average_rmse_m",
        "average_rmse_interval_m",
    )
}


@dataclass(frozen=True)
class LinkConfig:
    """The `configuration` of a link model's card.

    The range is in `unit`. One in metres that is not negative is a gap's, which the link's SNR follows.

    Args:
        budget: The link that the model is made for.
        messages: Evenly spaced values from `min_distance_m` to `max_distance_m`, 2 to 4,096.
        symbols: Complex symbols for each message, 1 to 8.
        decoder: The default, `neural` or `map`.

    >>> from semcom.link.budget import LinkBudget
    >>> from semcom.link.model import LinkConfig
    >>> LinkConfig(LinkBudget.log_distance(), messages=64, max_distance_m=127).step_m
    2.0
    """

    budget: LinkBudget
    messages: int = 256
    symbols: int = 2
    min_distance_m: float = 1.0
    max_distance_m: float = 256.0
    decoder: str = "neural"
    snr_prior: bool = False  #: whether decoding takes the measured link SNR as evidence of the distance
    estimator: str = "most-likely"  #: which of `distance_m` and `estimate_m` the RMSE is taken on
    unit: str = "m"

    def __post_init__(self) -> None:
        require(2 <= index(self.messages) <= MAX_MESSAGES, f"a model has 2 to {MAX_MESSAGES} messages")
        require(1 <= index(self.symbols) <= MAX_SYMBOLS, f"a message has 1 to {MAX_SYMBOLS} symbols")
        require(
            -1e12 <= self.min_distance_m < self.max_distance_m <= (1e6 if self.is_gap else 1e12),
            "the range must rise: a gap's to 1,000 km or less, and any other within ±1e12",
        )
        require(str(self.unit).isprintable() and len(self.unit) <= 32, "a unit is at most 32 characters")
        require(self.decoder in DECODERS, f"the decoder is one of {', '.join(DECODERS)}")
        require(self.estimator in ESTIMATORS, f"the estimator is one of {', '.join(ESTIMATORS)}")

    @property
    def is_gap(self) -> bool:
        return self.unit == "m" and self.min_distance_m >= 0

    @property
    def label(self) -> str:
        """For an axis or a column."""
        return "Distance [m]" if self.is_gap else f"Value [{self.unit}]".removesuffix(" []")

    def keyed(self, values: dict[str, Any]) -> dict[str, Any]:
        """A gap's readings or figures, under the keys that this table has for them."""
        return values if self.is_gap else {QUANTITY_KEYS.get(key, key): each for key, each in values.items()}

    @property
    def link_distances_m(self) -> FloatArray:
        """How far away the sender of each message is."""
        return self.distances_m if self.is_gap else np.full(self.messages, LINK_DISTANCE_M)

    @cached_property
    def distances_m(self) -> FloatArray:
        """The distance, or other value, that each message stands for."""
        return np.linspace(self.min_distance_m, self.max_distance_m, self.messages)

    @property
    def step_m(self) -> float:
        return (self.max_distance_m - self.min_distance_m) / (self.messages - 1)

    def quantise(self, gaps_m: FloatArray) -> IntArray:
        """The nearest message for each gap. Gaps outside the range take the first or the last."""
        steps = np.rint((np.asarray(gaps_m, np.float64) - self.min_distance_m) / self.step_m)
        return np.minimum(np.maximum(steps, 0.0), self.messages - 1.0).astype(np.int64)

    def count_outside(self, gaps_m: FloatArray) -> int:
        return int(np.count_nonzero((gaps_m < self.min_distance_m) | (gaps_m > self.max_distance_m)))

    def outside_warning(self, count: int) -> str:
        span = f"{self.min_distance_m:g} to {self.max_distance_m:g} {self.unit}".rstrip()
        return f"clamped {count:,} {'gaps' if self.is_gap else 'values'} to the model's range of {span}"


@dataclass(frozen=True, eq=False)
class LinkModel:
    """A constellation over a range of values, with its link budget and receiver. `load` opens one.

    >>> from semcom.link.model import LinkModel
    >>> model = LinkModel.load("robust")
    >>> model.constellation[model.config.quantise([12.3, 80.0])].shape
    (2, 2)
    """

    name: str
    folder: Path
    card: dict[str, Any]
    config: LinkConfig
    constellation: ComplexArray  #: (messages, symbols), mean power 1 per complex symbol

    @classmethod
    def load(cls, model: "str | Path | LinkModel" = DEFAULT_MODEL) -> "LinkModel":
        """Opens a shipped name or a model folder."""
        if isinstance(model, LinkModel):
            return model
        folder = cards.locate(model)
        card = cards.read(folder)
        require(card.get("kind") == "link", f"{folder} holds a {card.get('kind')!r} model: give a link model")
        require(
            card.get("codec", "table") == "table",
            f"{folder} uses the codec {card.get('codec')!r}, and this needs a table: give another model",
        )
        path = cards.member(folder, CONSTELLATION, 1 << 20)
        try:
            fields = dict(card["configuration"])
            config = LinkConfig(**{**fields, "budget": LinkBudget(**fields["budget"])})
            points = np.array(np.load(path, mmap_mode="r", allow_pickle=False), np.complex64, order="C")
            require(
                points.shape == (config.messages, config.symbols), f"{CONSTELLATION} does not fit the card"
            )
            require(
                abs(np.mean(np.abs(points) ** 2) - 1) < 1e-3, f"{CONSTELLATION} does not have mean power 1"
            )
        except (ValueError, KeyError, TypeError, EOFError) as error:
            raise InputError(f"the model in {folder} is damaged ({error}): export it again") from error
        return cls(folder.resolve().name, folder, card, config, points)

    @cached_property
    def waveform(self) -> Waveform:
        """Makes this model's `framer(level_dbfs, run, interval_s, sample_rate_hz)` and its
        `synchroniser(sample_rate_hz)`, which work as those of `semcom.modem`.

        On the stream a frame is due every `framer.period_samples`, and the next begins at the sample
        `framer.place(symbols).start`. For bursts both are None.
        """
        name = str(self.card.get("waveform", DEFAULT_WAVEFORM))
        settings, training = settings_in(self.card), self.card.get("training")
        if isinstance(training, dict) and not str(training.get("scheme", "stream")).startswith("stream"):
            # Its points differ by phase and gain too, so a receiver cannot search for them.
            return named(name, Payloads(self.fingerprint, self.config.symbols), **settings)
        return named(name, PointCode(self.fingerprint, self.constellation), **settings)

    @cached_property
    def fingerprint(self) -> int:
        """20 bits for the burst header. They do not hash the decoder, so fine-tuning keeps them."""
        quantised = np.rint(self.constellation.view(np.float32) * 4096).astype("<i4")
        digest = hashlib.sha256(np.array(self.constellation.shape, "<i4").tobytes() + quantised.tobytes())
        if not (config := self.config).is_gap:  # the same points may stand for a gap
            digest.update(np.array([config.min_distance_m, config.max_distance_m], "<f8").tobytes())
            digest.update(config.unit.encode())
        return int.from_bytes(digest.digest()[:3], "big") >> 4
