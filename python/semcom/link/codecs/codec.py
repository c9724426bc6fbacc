"""What a codec offers to the rest of the package. docs/plugins.md shows how to write one."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from semcom.array_types import ComplexArray, FloatArray
from semcom.errors import InputError, require
from semcom.io import cards
from semcom.link import DEFAULT_MODEL
from semcom.link.budget import LinkBudget
from semcom.link.messages import Readings, Values
from semcom.link.sinks.sink import Sink
from semcom.link.sources.source import Source, are_finite
from semcom.modem.baseband import DEFAULT_SAMPLE_RATE_HZ, SILENCE_DBFS
from semcom.modem.parts import Division
from semcom.modem.synchronising import Burst
from semcom.modem.waveform import Waveform
from semcom.plugins import CODECS

#: A shipped name, a folder, a loaded model or a codec.
Model = Any
#: The key by which a decoder marks the items that it gives up on, as when their check fails.
FAILED = "failed"


@dataclass(frozen=True)
class LinkState:
    """What a transmitter knows of its link when it encodes.

    Args:
        snr_db: The Es/N0 at which it expects the payload to arrive, or None if it has not been told.
        rate: For an encoder that is told a rate, one of its model's. None leaves it to the codec.
    """

    snr_db: float | None = None
    rate: float | None = None


UNKNOWN = LinkState()


class Decoding(ABC):
    """One receiver's decoder, which may keep counts of its own.

    Attributes:
        method: Which of its codec's `methods` it is.
    """

    method: str

    @abstractmethod
    def decode(self, bursts: Sequence[Burst]) -> list[Values]:
        """For each of the bursts: its `items`, `(N, *output_shape)`, and the codec's `columns`, (N,).

        One that checks its items adds `failed`, (N,). A receiver counts a burst that has any, and drops it.
        On a waveform that is not `numbered` it must, since a burst's truth is then found by its items.
        """

    def items(self, bursts: Sequence[Burst]) -> FloatArray | None:
        """The bursts' items alone, end to end, where those are much quicker to have than all of `decode`."""
        return None

    def decode_singles(
        self, payloads: Sequence[ComplexArray] | ComplexArray, snr_db: FloatArray, link_snr_db: FloatArray
    ) -> Values:
        """The readings, end to end, of N payloads of one item each that met no waveform.

        Args:
            payloads: With gain and phase corrected.
            snr_db: (N,), the Es/N0 of each.
            link_snr_db: (N,), its power over the idle floor, or NaN if that is not known.
        """
        floors_dbfs = np.nan_to_num(-link_snr_db, nan=SILENCE_DBFS).tolist()
        rows = enumerate(zip(payloads, snr_db.tolist(), floors_dbfs, strict=True))
        decoded = self.decode(
            [
                Burst(0, number, 0, payload, 0, 0, 0.0, snr, 0.0, floor, 0.0)
                for number, (payload, snr, floor) in rows
            ]
        )
        return {key: np.concatenate([each[key] for each in decoded]) for key in decoded[0]}

    def warning(self) -> str | None:
        """One line, if what has been decoded so far suggests a wrong setting."""
        return None


class RowDecoding(Decoding):
    """For items that all take the same number of `symbols`, so that many bursts are decoded in one call."""

    def __init__(self, symbols: int) -> None:
        self._symbols = symbols

    @abstractmethod
    def decode_rows(self, symbols: ComplexArray, snr_db: FloatArray, link_snr_db: FloatArray) -> Values:
        """Gives arrays with one entry for each row.

        Args:
            symbols: (N, symbols), with gain and phase corrected.
            snr_db: (N,), the Es/N0 of each row's burst.
            link_snr_db: (N,), that burst's power over the idle floor, or NaN where there is no floor.
        """

    def decode(self, bursts: Sequence[Burst]) -> list[Values]:
        counts = [len(burst.payload) // self._symbols for burst in bursts]
        links_db = np.repeat([link_snr_db(burst) for burst in bursts], counts)
        values = self.decode_rows(self._rows(bursts), self._row_snrs_db(bursts, counts), links_db)
        decoded: list[Values] = []
        start = 0
        for count in counts:
            decoded.append({key: array[start : start + count] for key, array in values.items()})
            start += count
        return decoded

    def decode_singles(
        self, payloads: Sequence[ComplexArray] | ComplexArray, snr_db: FloatArray, link_snr_db: FloatArray
    ) -> Values:
        return self.decode_rows(np.asarray(payloads), snr_db, link_snr_db)

    def _row_snrs_db(self, bursts: Sequence[Burst], counts: Sequence[int]) -> FloatArray:
        return np.repeat([burst.snr_db for burst in bursts], counts)

    def _rows(self, bursts: Sequence[Burst]) -> ComplexArray:
        return np.concatenate([burst.payload for burst in bursts]).reshape(-1, self._symbols)


def link_snr_db(burst: Burst) -> float:
    """Power over the idle floor. A file without noise has none."""
    return burst.power_dbfs - burst.noise_dbfs if burst.noise_dbfs > SILENCE_DBFS else np.nan


class Measure(ABC):
    """A codec's measure of error, as sums that can be added over bursts and senders."""

    @abstractmethod
    def sums(self, sent: Values, readings: Values) -> tuple[float, ...] | FloatArray:
        """What one burst adds to the totals.

        Args:
            sent: The burst's truth, as `Codec.truth` gives it.
            readings: What was decoded. Arrays that came as messages are flat, in both.
        """

    @abstractmethod
    def summary(self, sums: FloatArray | None) -> dict[str, Any]:
        """The count `scored`, and figures, which are numbers under any keys.

        `sums` is None before anything has been scored, and so then is each figure. Limits and a sweep's rival
        must know which way is better, so they take `distortion` and the other keys of `scoring.figures`.
        """

    def with_losses(self, sums: FloatArray | None, lost: int) -> dict[str, Any]:
        """Those figures of `summary` that always count the `lost` bursts too."""
        return {}


class Breakdown(ABC):
    """A codec's finer figures of a run in which each item of its `alphabet` goes out equally often."""

    @abstractmethod
    def add(self, sent: Values, readings: Values) -> None:
        """Takes the truth and the readings of the next items, in the order in which they were sent."""

    @abstractmethod
    def summary(self) -> dict[str, Any]:
        """The figures, for JSON."""

    @abstractmethod
    def describe(self) -> tuple[dict[str, str], list[Sequence[Any]]]:
        """The main figures as texts by their labels, and a table whose first row is its headings."""


class Tracking(ABC):
    """Follows each sender from burst to burst."""

    @abstractmethod
    def push(self, readings: Readings) -> Values:
        """The codec's `track_columns`, each (N,), from one burst's readings and their `posterior`."""

    def warm_up(self) -> None:  # noqa: B027
        """Loads what is slow to load, so that no reading waits for it."""


class Codec(ABC):
    """Turns items into payloads and back, and says where its items come from, go to, and how they are scored.

    The entry point that a card's `codec` names is called with the model's name or folder, and gives one.

    Attributes:
        name: Of the model.
        fingerprint: 20 bits that go in each burst. Models that could misread each other differ in it.
        item_shape: Of an item that is sent, which is an array of real numbers.
        output_shape: Of a decoded item: the same, unless the decoder gives classes or labels.
        symbols: The most complex symbols that one item takes.
        waveform: What carries its payloads, which its card names.
        budget: The link that it was made for, which a simulation takes by default.
        source: Reads its items from files and live feeds.
        sink: Says how its decoded items are written and drawn.
        measure: Scores them.
        methods: Its ways of decoding, which `--decoder` chooses from.
        columns: The keys of its readings that go into tables, with one number or text for each item.
        track_columns: Likewise for its tracker. Empty if it has none.
        has_distance: Whether its truth has `distance_m`, how far away the sender is, which a channel follows.
        adapts: Whether its payloads may depend on the `LinkState`'s SNR. If not, one encoding serves all.
        alphabet: `(M, *item_shape)`: all the items that it tells apart, if they are few enough to list.
        sample_rates_hz: Those that a standard fixes for it, the usual one first. Empty if any will do.
        division: How a payload that is too long for one frame is divided, and whether it may lack a part.
    """

    name: str
    fingerprint: int
    item_shape: tuple[int, ...]
    output_shape: tuple[int, ...]
    symbols: int
    waveform: Waveform
    budget: LinkBudget
    source: Source
    sink: Sink
    measure: Measure
    methods: tuple[str, ...]
    columns: tuple[str, ...] = ()
    track_columns: tuple[str, ...] = ()
    has_distance = False
    adapts = True
    alphabet: FloatArray | None = None
    sample_rates_hz: tuple[float, ...] = ()
    division = Division.WHOLE

    @property
    def fixed_length(self) -> bool:
        """Whether each item takes exactly `symbols`, so that no noise can change how many a payload holds."""
        return type(self).count_in is Codec.count_in

    @property
    def usual_sample_rate_hz(self) -> float:
        """At which a command sends and receives it unless told otherwise."""
        return self.sample_rates_hz[0] if self.sample_rates_hz else DEFAULT_SAMPLE_RATE_HZ

    @abstractmethod
    def encode(self, items: FloatArray, state: LinkState = UNKNOWN) -> tuple[ComplexArray, Values]:
        """One burst's payload, and `truth(items)`.

        The payload is complex64 of mean power about 1, and has any length up to N times `symbols`.

        Args:
            items: `(N, *item_shape)`, all of them `sendable`.
            state: What is known of the link.
        """

    @abstractmethod
    def decoding(self, method: str | None, budget: LinkBudget | None, posterior: bool) -> Decoding:
        """A new decoder.

        Args:
            method: One of `methods`, or None for the model's own.
            budget: The link that a prior should believe, or None for the model's own.
            posterior: Whether its readings must have the `posterior` that a tracker takes.
        """

    def encode_singles(self, items: FloatArray, state: LinkState = UNKNOWN) -> list[ComplexArray]:
        """For each of `(N, *item_shape)`, the payload of a burst that carries it alone."""
        return [self.encode(items[index : index + 1], state)[0] for index in range(len(items))]

    def truth(self, items: FloatArray) -> Values:
        """What `measure` needs to know of these items. This encodes nothing."""
        return {"items": items}

    def items_in(self, values: Values) -> FloatArray:
        """The items in a burst's truth or readings."""
        return values["items"]

    def count_in(self, payload: ComplexArray) -> int:
        """How many items a received payload holds, or 0 if it cannot be this codec's.

        A codec whose items differ in length overrides this. If noise makes it wrong, the burst is lost.
        """
        count, rest = divmod(len(payload), self.symbols)
        return 0 if rest else count

    def count_of(self, burst: Burst) -> int:
        """As `count_in`, for a codec that reads the count better with each symbol's noise variance."""
        return self.count_in(burst.payload)

    def as_items(self, values: FloatArray) -> FloatArray:
        """`(N, *item_shape)`, from items that may be flat. A codec of any size keeps the size they have."""
        return np.reshape(values, (-1, *self.item_shape))

    def sized_for(self, items: FloatArray) -> "Codec":
        """The same model with the `item_shape` of these items from its source, if it takes any size."""
        return self

    def fallback_for_lost(self, sent: Values) -> Values:
        """The readings that a lost burst with this truth is scored as."""
        return {"items": np.zeros((len(self.items_in(sent)), *self.output_shape), np.float32)}

    def readings_of(self, outputs: FloatArray) -> Values | None:
        """The readings of a decoder that gave these `(N, *output_shape)`, by which a rival is scored.

        None if its measure needs what only its own decoder gives. It then meets no rival.
        """
        return None if self.columns else {"items": outputs}

    def variant(self, snr_prior: bool | None = None, estimator: str | None = None) -> "Codec":
        """The same code with other choices at the receiver, or itself if it has none. None keeps a choice.

        Args:
            snr_prior: Whether the link's SNR is taken as evidence of the item.
            estimator: Whether the `most-likely` item is scored, or the posterior `mean`.
        """
        return self

    def breakdown(self) -> Breakdown | None:
        """A new one, if it has figures for each item of its `alphabet`."""
        return None

    def tracking(self, interval_s: float) -> Tracking:
        """A new tracker, for readings that are `interval_s` apart unless they say otherwise."""
        raise InputError(f"{self.name} has no tracker, since one of its items says nothing of the next")

    def sendable(self, items: FloatArray) -> NDArray[np.bool_]:
        """(N,): which items go out. Each other one leaves a hole, so that none after it moves up."""
        return are_finite(items)

    def count_outside(self, items: FloatArray) -> int:
        """How many of these finite items lie outside its range. This encodes nothing."""
        return 0

    def count_peaky(self, payload: ComplexArray) -> int:
        """How many items of its payload have a peak that lowers their burst. They count as outside."""
        return 0

    def outside_warning(self, count: int) -> str:
        """One line on so many items that were outside its range."""
        return f"{count:,} items are outside the range of {self.name}"


def has_fixed_length(codec: Codec) -> bool:
    """Its `fixed_length`."""
    return codec.fixed_length


def open_codec(model: Model = DEFAULT_MODEL) -> Codec:
    """The codec of a shipped name, a model folder or a loaded model.

    Settings may follow a name or a folder, as in `picture:size=768x512,provider=CUDA`. The entry point gets
    each as a keyword argument, with its text as the value.
    """
    if isinstance(model, Codec):
        return model
    if not isinstance(model, str | Path):
        return CODECS.load(str(model.card.get("codec", "table")))(model)
    name, settings = cards.split_settings(model)
    make = CODECS.load(str(cards.read(cards.locate(name)).get("codec", "table")))
    for key in settings:
        known = list(inspect.signature(make).parameters)[1:]
        remedy = f"choose from {', '.join(known)}" if known else "leave it out"
        require(key in known, f"the model {name} has no setting {key}: {remedy}")
    return make(name, **settings)
