"""A researcher's own encoder and decoder, as ONNX graphs."""

import copy
import hashlib
import math
import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from semcom.array_types import ComplexArray, FloatArray
from semcom.errors import InputError, require
from semcom.io import cards
from semcom.io.onnx_graph import CPU
from semcom.link import pictures
from semcom.link.budget import LinkBudget
from semcom.link.codecs.codec import UNKNOWN, Codec, LinkState
from semcom.link.codecs.tensor import decoding, graphs
from semcom.link.codecs.tensor.config import MEASURE, TensorConfig, are_indices
from semcom.link.codecs.tensor.measure import TensorMeasure
from semcom.link.codecs.tensor.network import Network
from semcom.link.codecs.tensor.payload import Contents, Layout
from semcom.link.messages import Values
from semcom.link.sinks.sink import ArraySink, PictureSink, TokenSink
from semcom.link.sources.arrays import NO_LABEL, ArraySource, LabelledSource
from semcom.modem import baseband, waveform
from semcom.modem.parts import Division
from semcom.modem.synchronising import Burst

#: A larger symbol is beyond full scale at the default level, unless its waveform spreads it.
PEAK_AMPLITUDE = baseband.MAX_PEAK / 10 ** (baseband.DEFAULT_LEVEL_DBFS / 20)


class TensorCodec(Codec):
    """Runs the model folder that `make_codec` wrote, without torch.

    Wherever a model is named, the last three may follow its name, as in `picture:size=768x512,provider=CUDA`.

    Args:
        model: That folder.
        size: For a model that takes any, `WIDTHxHEIGHT` of the pictures on its blocks' streams. Picture
            files are then cropped and scaled to it.
        rate: For an encoder that is told one: which of the model's, unless the `LinkState` names another.
        provider: The ONNX Runtime execution provider of its encoder and decoder, such as `CUDA`.

    >>> codec = TensorCodec("my-codec")  # doctest: +SKIP
    >>> symbols, _ = codec.encode(vectors)  # doctest: +SKIP
    >>> received = codec.decode(symbols, snr_db=20)  # doctest: +SKIP
    """

    methods = ("neural",)

    def __init__(
        self, model: str | Path, size: str | None = None, rate: float | str | None = None, provider: str = CPU
    ) -> None:
        require(
            not cards.split_settings(model)[1], f"open {model} with `open_codec`, or give its settings here"
        )
        self.folder = folder = cards.locate(model)
        self.name, self.card = folder.resolve().name, cards.read(folder)
        require(self.card.get("codec") == "tensor", f"{model} is not a model that `make_codec` made")
        try:
            self.config = config = TensorConfig.from_card(self.card["configuration"])
        except (ValueError, KeyError, TypeError, OverflowError) as error:
            raise InputError(f"the model in {folder} is damaged ({error}): export it again") from error
        self.budget, self.columns = config.budget, decoding.columns(config)
        self.picture = config.picture and config.target == "item"
        self.adapts = config.default_snr_db is not None
        self._graphs, self._layout = graphs.Graphs(folder, provider), Layout(config)
        self.measure = TensorMeasure(config, Network(folder, MEASURE) if config.own_measure else None)
        self.fingerprint = self._fingerprint()
        self._rate = 0 if rate is None else self._place_of(rate)
        if rate is not None:  # so that a sweep of several rates tells them apart
            self.name += f":rate={config.rates[self._rate]:.4g}"
        self._one_size = size is not None
        self._take_size(config.at(self._sides_in(size)) if self._one_size else config)
        fixed = Division.SHUFFLED if config.shuffled else Division.IN_ORDER
        self.division = Division.ANY_LENGTH if self._layout.has_notes else fixed
        name = str(self.card.get("waveform", waveform.DEFAULT_WAVEFORM))
        self.waveform = waveform.named(name, self, **waveform.settings_in(self.card))
        self._peak = PEAK_AMPLITUDE / self.waveform.peak_share

    @property
    def fixed_length(self) -> bool:
        return not self._layout.has_notes

    def encode(self, items: FloatArray, state: LinkState = UNKNOWN) -> tuple[ComplexArray, Values]:
        """The payload of `(N, *item_shape)`, at mean power 1, and the truth for a score.

        A classifier's items may come without their labels, and a fully convolutional model's pictures at any
        one size. The payload is the items' symbols end to end, unless the decoder needs a note among them.
        """
        truth = self.truth(items)
        return self._layout.pack(self._encode(truth["items"], state)), truth

    def encode_singles(self, items: FloatArray, state: LinkState = UNKNOWN) -> list[ComplexArray]:
        config, values, kept, rate, _ = self._encode(self.truth(items)["items"], state)
        if self.fixed_length:
            return list(values.view(np.complex64))
        rows = (slice(row, row + 1) for row in range(len(values)))
        singles = (Contents(config, values[row], None if kept is None else kept[row], rate) for row in rows)
        return list(map(self._layout.pack, singles))

    def decode(
        self,
        symbols: ComplexArray,
        snr_db: FloatArray | float | None = None,
        symbol_variance: FloatArray | None = None,
    ) -> FloatArray:
        """`(N, *output_shape)` from what `encode` gave for N items. Classes and tokens get probabilities.

        Args:
            symbols: As they were received.
            snr_db: One Es/N0, or one for each item. By default that of `symbol_variance`.
            symbol_variance: The noise variance of each symbol, for a power of 1. An erased one has 10⁶.
        """
        return self._graphs.decode(*self._received(symbols, snr_db, symbol_variance))

    def decoder_inputs(self, symbols: ComplexArray, snr_db: FloatArray | float) -> dict[str, FloatArray]:
        """At the encoder's scale."""
        return graphs.decoder_inputs(*self._received(symbols, snr_db, None))

    def decoding(
        self, method: str | None, budget: LinkBudget | None, posterior: bool
    ) -> decoding.TensorDecoding:
        require(method in (None, "", *self.methods), f"{self.name} has only the decoder `neural`")
        silence = np.zeros((1, 2 * self._sized.symbols), np.float32)
        self._graphs.decode(Contents(self._sized, silence), 0.0)  # loads the graph, and shows any damage
        return decoding.TensorDecoding(self._graphs, self._layout)

    def truth(self, items: FloatArray) -> Values:
        config, items = self.config, np.asarray(items, np.float32)
        if config.resizing and self._takes(items.shape[1:]):
            items = pictures.cut_out(items)
            return {"items": items, **decoding.sizes(self._config_for(items), len(items))}
        if config.own_labels and items.shape[1:] == (2 * math.prod(config.input_shape),):  # with its labels
            items = items[:, : items.shape[1] // 2].reshape(-1, *config.input_shape)
        elif config.target == "class" and not config.own_labels and items.shape[1:] == config.input_shape:
            no_labels = np.full((len(items), math.prod(config.label_shape)), NO_LABEL, np.float32)
            items = np.column_stack([items.reshape(len(items), -1), no_labels])
        return {"items": items}

    def items_in(self, values: Values) -> FloatArray:
        return self._sized.shaped(values) if self.config.resizing else values["items"]

    def as_items(self, values: FloatArray) -> FloatArray:
        any_size = self.config.resizing and self._takes(np.shape(values)[1:])
        return values if any_size else super().as_items(values)

    def sized_for(self, items: FloatArray) -> "TensorCodec":
        if not self.config.resizing:
            return self
        other = copy.copy(self)
        other._take_size(self._config_for(items))
        return other

    def count_in(self, payload: ComplexArray) -> int:
        return self._layout.count(payload, np.broadcast_to(np.float32("nan"), len(payload)))

    def count_of(self, burst: Burst) -> int:
        if self.fixed_length:
            return super().count_in(burst.payload)
        return self._layout.count(burst.payload, burst.noise_variance)

    def fallback_for_lost(self, sent: Values) -> Values:
        """A grey picture, wrong classes, or zeros."""
        config, items = self.config, self.items_in(sent)
        shape = items.shape if config.resizing else (len(items), *self.output_shape)
        outputs = np.full(shape, (1 + config.black) / 2 if self.picture else 0.0, np.float32)
        if config.target == "class":
            outputs -= 1e-9 * config.one_hot(items)
        return {"items": outputs}

    def readings_of(self, outputs: FloatArray) -> Values:
        return {"items": outputs}

    def sendable(self, items: FloatArray) -> NDArray[np.bool_]:
        if self.config.vocabulary is None:
            return super().sendable(items)
        tokens = self.config.inputs(self.truth(items)["items"])
        return are_indices(tokens, self.config.vocabulary).all(tuple(range(1, tokens.ndim)))

    def count_outside(self, items: FloatArray) -> int:
        return 0 if self.config.vocabulary is None else int(np.count_nonzero(~self.sendable(items)))

    def count_peaky(self, payload: ComplexArray) -> int:
        rows = np.abs(payload).reshape(-1, self.symbols if self.fixed_length else len(payload))
        return int(np.count_nonzero(rows.max(1) > self._peak))

    def outside_warning(self, count: int) -> str:
        peaks = (
            f"a symbol that would clip at {baseband.DEFAULT_LEVEL_DBFS:g} dBFS, being over {self._peak:.2f} "
            "times the RMS"
        )
        if self.config.vocabulary is not None:
            return (
                f"{count:,} items have a token that is no whole number below {self.config.vocabulary}, "
                f"and were not sent. Or they have {peaks}, and went out lower"
            )
        return (
            f"{count:,} items have {peaks}. Their bursts go out lower, and so at a lower SNR: limit the "
            "encoder's peaks, or train it on such items"
        )

    def _fingerprint(self) -> int:
        config = self.config
        meaning: Any = config.scale
        if self._layout.has_notes:
            takes_rate = "rate" in config.decoder_extras
            choices = config.choice, config.mask_axes, config.rates, takes_rate, *config.rate_symbols
            meaning = config.scale, config.input_shape, config.note_symbols, choices
        elif config.shuffled and config.symbols > baseband.MAX_PAYLOAD_SYMBOLS:
            meaning = config.scale, "shuffled"
        digest = hashlib.sha256(self._graphs.encoder.path.read_bytes() + repr(meaning).encode())
        return int.from_bytes(digest.digest()[:3], "big") >> 4

    def _take_size(self, config: TensorConfig) -> None:
        self._sized, self.symbols = config, self._layout.most_symbols(config)
        self.item_shape, self.output_shape = config.item_shape, config.output_shape
        if config.target == "class" and not config.own_labels:
            labels = math.prod(config.label_shape)
            self.source = LabelledSource(self.name, config.input_shape, config.picture, labels, config.black)
        else:
            any_size = config.resizing is not None and not self._one_size
            name = self.folder.resolve().name
            self.source = ArraySource(name, self.item_shape, self.picture, "", config.black, any_size)
        if self.picture:
            self.sink = PictureSink(config.black)
        elif config.target == "class" and config.label_shape:
            self.sink = TokenSink()
        else:
            self.sink = ArraySink(self.output_shape, config.resizing is not None)

    def _sides_in(self, size: Any) -> tuple[int, int]:
        require(self.config.resizing, f"{self.name} takes one size only: leave `size` out")
        found = re.fullmatch(r" *(\d{1,9}) *[x×X] *(\d{1,9}) *", str(size))
        if not found:
            raise InputError(f"{size!r} is no size: write the width and the height, as in size=768x512")
        return int(found[2]), int(found[1])

    def _place_of(self, rate: Any) -> int:
        rates = self.config.rates
        require(rates, f"the encoder of {self.name} is told no rate: leave `rate` out")
        try:
            return next(
                place for place, each in enumerate(rates) if math.isclose(each, float(rate), rel_tol=1e-3)
            )
        except (StopIteration, ValueError, TypeError):
            listed = ", ".join(f"{each:.4g}" for each in rates)
            raise InputError(f"{self.name} has no rate {rate}: choose from {listed}") from None

    def _takes(self, shape: tuple[int, ...]) -> bool:
        """Whether this is the shape of one of its pictures, at some size."""
        usual = self.config.input_shape
        return len(shape) == len(usual) and pictures.with_sides(usual, pictures.sides(shape, usual)) == shape

    def _config_for(self, items: FloatArray) -> TensorConfig:
        shape, config = np.shape(items)[1:], self.config
        if config.resizing and self._takes(shape):
            return config.at(pictures.sides(shape, config.input_shape))
        more = ", at any height and width" if config.resizing else ""
        require(
            shape == self.item_shape, f"{self.name} takes items of shape {self.item_shape}{more}, not {shape}"
        )
        return config

    def _encode(self, items: FloatArray, state: LinkState) -> Contents:
        config = self._config_for(items)
        if config.vocabulary is not None:
            tokens = f"whole numbers from 0 to {config.vocabulary - 1}"
            require(self.sendable(items).all(), f"{self.name} takes {tokens}, and an item has another")
        rate = self._rate if state.rate is None else self._place_of(state.rate)
        return self._graphs.encode(config, items, state.snr_db, rate)

    def _received(
        self, symbols: ComplexArray, snr_db: FloatArray | float | None, variance: FloatArray | None
    ) -> tuple[Contents, FloatArray | float]:
        require(snr_db is not None or variance is not None, "give `snr_db`, or `symbol_variance`")
        payload = np.ravel(symbols)
        noise = np.full(len(payload), np.nan, np.float32) if variance is None else np.ravel(variance)
        require(
            len(noise) == len(payload), f"there are {len(noise):,} variances for {len(payload):,} symbols"
        )
        contents = self._layout.unpack(payload, noise)
        if contents is None:
            cause = f"a whole number of items of {self.symbols} symbols"
            if not self.fixed_length:
                cause = "one whole payload, or its note is lost in the noise"
            raise InputError(f"shape {np.shape(symbols)} is not {cause}")
        assert contents.variance is not None
        return contents, graphs.mean_snr_db(contents.variance) if snr_db is None else snr_db
