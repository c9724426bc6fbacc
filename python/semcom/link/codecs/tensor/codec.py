"""A researcher's own encoder and decoder, as ONNX graphs."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from semcom.array_types import ComplexArray, FloatArray
from semcom.errors import InputError, require
from semcom.io import cards
from semcom.link.budget import LinkBudget
from semcom.link.codecs.codec import UNKNOWN, Codec, LinkState, RowDecoding
from semcom.link.codecs.tensor.config import DECODER, ENCODER, MEASURE, TensorConfig
from semcom.link.codecs.tensor.measure import TensorMeasure
from semcom.link.codecs.tensor.network import Network
from semcom.link.messages import Values
from semcom.link.sinks.sink import ArraySink, PictureSink
from semcom.link.sources.arrays import NO_LABEL, ArraySource, LabelledSource
from semcom.modem import baseband, waveform
from semcom.modem.synchronising import Burst

#: A larger symbol is beyond full scale at the default level, unless its waveform spreads it.
PEAK_AMPLITUDE = baseband.MAX_PEAK / 10 ** (baseband.DEFAULT_LEVEL_DBFS / 20)
_LARGEST = 1e12  # of a symbol's parts, so that a burst's energy stays finite in float32


class TensorCodec(Codec):
    """Runs the model folder that `make_codec` wrote, without torch.

    Args:
        model: That folder.

    >>> codec = TensorCodec("my-codec")  # doctest: +SKIP
    >>> symbols, _ = codec.encode(vectors)  # doctest: +SKIP
    >>> received = codec.decode(symbols, snr_db=20)  # doctest: +SKIP
    """

    methods = ("neural",)
    adapts = False

    def __init__(self, model: str | Path) -> None:
        self.folder = folder = cards.locate(model)
        self.name, self.card = folder.resolve().name, cards.read(folder)
        require(self.card.get("codec") == "tensor", f"{model} is not a model that `make_codec` made")
        try:
            self.config = config = TensorConfig.from_card(self.card["configuration"])
        except (ValueError, KeyError, TypeError, OverflowError) as error:
            raise InputError(f"the model in {folder} is damaged ({error}): export it again") from error
        self.symbols, self.budget = config.symbols, config.budget
        self.item_shape, self.output_shape = config.item_shape, config.output_shape
        self.picture = config.picture and config.target == "item"
        self.columns = ("class", "confidence") if config.target == "class" else ()
        self._encoder = Network(folder, ENCODER, (2 * config.symbols,), config.rows)
        self._decoder = Network(folder, DECODER, config.output_shape, config.rows)
        own = Network(folder, MEASURE, (), config.rows) if config.own_measure else None
        self.measure = TensorMeasure(config, own)
        digest = hashlib.sha256(self._encoder.path.read_bytes() + repr(config.scale).encode())
        self.fingerprint = int.from_bytes(digest.digest()[:3], "big") >> 4
        name = str(self.card.get("waveform", waveform.DEFAULT_WAVEFORM))
        self.waveform = waveform.named(name, self, **waveform.settings_in(self.card))
        self._peak = PEAK_AMPLITUDE / self.waveform.peak_share
        if config.target == "class":
            self.source = LabelledSource(self.name, config.input_shape, config.picture)
        else:
            self.source = ArraySource(self.name, self.item_shape, self.picture)
        self.sink = PictureSink() if self.picture else ArraySink(self.output_shape)

    def encode(self, items: FloatArray, state: LinkState = UNKNOWN) -> tuple[ComplexArray, Values]:
        """The symbols of `(N, *item_shape)`, end to end and at mean power 1, and the truth for a score.

        A classifier's items may come without their labels. These graphs take no notice of the `state`.
        """
        truth = self.truth(items)
        return _bounded(self._parts(truth["items"])).view(np.complex64).ravel(), truth

    def encode_singles(self, items: FloatArray, state: LinkState = UNKNOWN) -> list[ComplexArray]:
        return list(self.encode(items, state)[0].reshape(len(items), -1))

    def truth(self, items: FloatArray) -> Values:
        items = np.asarray(items, np.float32)
        if self.config.target == "class" and items.shape[1:] == self.config.input_shape:
            items = np.column_stack(
                [items.reshape(len(items), -1), np.full(len(items), NO_LABEL, np.float32)]
            )
        return {"items": items}

    def decode(self, symbols: ComplexArray, snr_db: FloatArray | float) -> FloatArray:
        """`(N, *output_shape)` from N items' symbols, at one Es/N0 or one each. Classes get probabilities."""
        whole = np.size(symbols) % self.symbols == 0
        require(whole, f"shape {np.shape(symbols)} is not a whole number of items of {self.symbols} symbols")
        outputs = _bounded(self._decoder(**self.decoder_inputs(symbols, snr_db)))
        if self.config.target == "class":
            odds = np.exp(outputs - outputs.max(1, keepdims=True))
            return odds / odds.sum(1, keepdims=True)
        return outputs.clip(0, 1) if self.picture else outputs

    def decoder_inputs(self, symbols: ComplexArray, snr_db: FloatArray | float) -> dict[str, FloatArray]:
        """At the encoder's scale."""
        parts = np.ascontiguousarray(symbols, np.complex64).reshape(-1, self.symbols).view(np.float32)
        told_db = np.clip(np.nan_to_num(snr_db, nan=20.0), -60, self.config.best_snr_db)
        variance = 10 ** (-told_db / 10) * self.config.scale**2
        return {
            "symbols": _bounded(parts) * np.float32(self.config.scale),
            "noise_variance": np.broadcast_to(variance, len(parts)).astype(np.float32)[:, None],
        }

    def _parts(self, items: FloatArray) -> FloatArray:
        require(
            np.shape(items)[1:] == self.item_shape,
            f"{self.name} takes items of shape {self.item_shape}, not {np.shape(items)[1:]}",
        )
        with np.errstate(over="ignore"):
            return self._encoder(items=self.config.inputs(items)) / np.float32(self.config.scale)

    def fallback_for_lost(self, sent: Values) -> Values:
        """A grey picture, a wrong class, or zeros."""
        outputs = np.full((len(sent["items"]), *self.output_shape), 0.5 if self.picture else 0.0, np.float32)
        if self.config.target == "class":
            outputs -= 1e-9 * (self.config.targets(sent["items"])[:, None] == np.arange(outputs.shape[1]))
        return {"items": outputs}

    def readings_of(self, outputs: FloatArray) -> Values:
        return {"items": outputs}

    def count_peaky(self, payload: ComplexArray) -> int:
        return int(np.count_nonzero(np.abs(payload).reshape(-1, self.symbols).max(1) > self._peak))

    def outside_warning(self, count: int) -> str:
        return (
            f"{count:,} items have a symbol that would clip at {baseband.DEFAULT_LEVEL_DBFS:g} dBFS, being "
            f"over {self._peak:.2f} times the RMS. Their bursts go out lower, and so at a "
            "lower SNR: limit the encoder's peaks, or train it on such items"
        )

    def decoding(self, method: str | None, budget: LinkBudget | None, posterior: bool) -> "TensorDecoding":
        require(method in (None, "", *self.methods), f"{self.name} has only the decoder `neural`")
        return TensorDecoding(self)


def _bounded(values: FloatArray) -> FloatArray:
    return np.nan_to_num(values).clip(-_LARGEST, _LARGEST)


class TensorDecoding(RowDecoding):
    method = "neural"

    def __init__(self, codec: TensorCodec) -> None:
        super().__init__(codec.symbols)
        self._codec = codec
        codec.decode(np.zeros(codec.symbols, np.complex64), 0.0)  # loads the graph, and shows any damage

    def _row_snrs_db(self, bursts: Sequence[Burst], counts: Sequence[int]) -> FloatArray:
        """An equaliser raises the noise in a fade, so each item has the mean variance of its own symbols."""
        variances = np.concatenate([burst.noise_variance for burst in bursts]).reshape(sum(counts), -1)
        own_db = -10 * np.log10(np.maximum(variances.mean(1, dtype=float), 1e-20))
        steady = np.repeat([burst.steady for burst in bursts], counts)
        return np.where(steady, super()._row_snrs_db(bursts, counts), own_db)

    def decode_rows(self, symbols: ComplexArray, snr_db: FloatArray, link_snr_db: FloatArray) -> Values:
        outputs = self._codec.decode(symbols, snr_db)
        if self._codec.columns:
            return {"items": outputs, "class": outputs.argmax(1), "confidence": outputs.max(1)}
        return {"items": outputs}
