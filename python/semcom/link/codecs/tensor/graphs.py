"""A tensor codec's encoder and decoder: from items to a payload's contents, and back."""

from pathlib import Path

import numpy as np

from semcom.array_types import FloatArray
from semcom.errors import require
from semcom.link.codecs.tensor.config import DECODER, ENCODER, SNR_LIMITS_DB, TensorConfig
from semcom.link.codecs.tensor.network import Network
from semcom.link.codecs.tensor.payload import Contents, Kept, sent_values
from semcom.link.pictures import corner
from semcom.modem.synchronising import ERASED_VARIANCE

_LARGEST = 1e12  # of a symbol's parts, so that a burst's energy stays finite in float32
_UNKNOWN_SNR_DB = 20.0  # what a decoder is told where the receiver has no estimate


class Graphs:
    def __init__(self, folder: Path, provider: str) -> None:
        self.encoder = Network(folder, ENCODER, provider=provider)
        self.decoder = Network(folder, DECODER, provider=provider)

    def encode(self, config: TensorConfig, items: FloatArray, snr_db: float | None, rate: int) -> Contents:
        """`config` is for the size of the `items`, and `rate` is a place among its rates."""
        values = config.inputs(items)
        if config.padded_shape != config.input_shape:
            widths = [(0, 0), *((0, more) for more in np.subtract(config.padded_shape, config.input_shape))]
            values = np.pad(values, widths, "edge")
        inputs = {"items": values}
        if config.default_snr_db is not None:
            told_db = config.default_snr_db if snr_db is None or np.isnan(snr_db) else snr_db
            low_db, high_db = config.encoder_snr_db
            inputs["snr_db"] = np.full((len(values), 1), min(max(told_db, low_db), high_db), np.float32)
        if config.rates:
            inputs["rate"] = np.full((len(values), 1), config.rates[rate], np.float32)
        shape = (2, *config.graph_shape) if config.choice else config.graph_shape
        result = self.encoder.run(inputs, config.rows, shape)
        kept = _kept(config, flat_values(config, result[:, 1])) if config.choice else None
        with np.errstate(over="ignore"):
            symbols = flat_values(config, result[:, 0] if config.choice else result) / np.float32(
                config.scale
            )
        return Contents(config, _bounded(symbols), kept, rate)

    def decode(self, contents: Contents, snr_db: FloatArray | float) -> FloatArray:
        """Classes get probabilities, and pictures are limited to their range."""
        config = contents.config
        shape = config.padded_shape if config.resizing else config.output_shape
        outputs = self.decoder.run(decoder_inputs(contents, snr_db), config.rows, shape)
        outputs = outputs[(slice(None), *corner(config.output_shape))]
        if config.picture and config.target == "item":
            return _bounded(outputs, config.black, 1)
        outputs = _bounded(outputs)
        if config.target != "class":
            return outputs
        odds = np.exp(outputs - outputs.max(config.classes_at, keepdims=True))
        return odds / odds.sum(config.classes_at, keepdims=True)


def decoder_inputs(contents: Contents, snr_db: FloatArray | float) -> dict[str, FloatArray]:
    """At the encoder's scale. `snr_db` is one Es/N0, or one for each item."""
    config, values, kept, rate, variance = contents
    power = np.float32(config.scale**2)
    told_db = np.clip(np.nan_to_num(snr_db, nan=_UNKNOWN_SNR_DB), SNR_LIMITS_DB[0], config.best_snr_db)
    told_db = np.broadcast_to(told_db, len(values))[:, None]
    noise = (10 ** (-told_db / 10)).astype(np.float32)
    inputs = {
        "symbols": _shaped(config, _bounded(values) * np.float32(config.scale)),
        "noise_variance": noise * power,
    }
    for name in config.decoder_extras:
        if name == "snr_db":
            inputs[name] = told_db.astype(np.float32)
        elif name == "rate":
            inputs[name] = np.full_like(noise, config.rates[rate])
        elif name == "mask":
            inputs[name] = _shaped(config, np.ones_like(values) if kept is None else kept.astype(np.float32))
        else:
            own = np.broadcast_to(noise, values.shape) if variance is None else variance
            if np.isnan(own.max(initial=0)):
                own = np.where(np.isnan(own), noise, own)
            limited = own.clip(np.float32(10 ** (-config.best_snr_db / 10)), np.float32(ERASED_VARIANCE))
            inputs[name] = _shaped(config, limited * power)
    return inputs


def mean_snr_db(variance: FloatArray) -> FloatArray:
    """(N,): the Es/N0 of each row's symbols that arrived. An equaliser raises the noise in a fade."""
    arrived = variance < ERASED_VARIANCE
    count = np.count_nonzero(arrived, axis=1)
    mean = np.where(arrived, variance, 0).sum(1, dtype=float) / np.maximum(count, 1)
    return -10 * np.log10(np.maximum(np.where(count, mean, ERASED_VARIANCE), 1e-20))


def flat_values(config: TensorConfig, values: FloatArray) -> FloatArray:
    """(N, 2 symbols), from a graph's shape."""
    rows = values.reshape(len(values), np.prod(config.graph_shape))
    return rows if rows.shape[1] % 2 == 0 else np.pad(rows, ((0, 0), (0, 1)))


def _kept(config: TensorConfig, mask: FloatArray) -> Kept:
    mask_as_length = config.choice == "length" and config.mask_axes
    require(
        not (mask_as_length and (np.diff(mask) > 0).any()),
        "the encoder's mask for this item has a gap, and its model sends only a length, since no mask of its "
        "`data` had one: export it again with such items among them",
    )
    return sent_values(config, mask)


def _shaped(config: TensorConfig, rows: FloatArray) -> FloatArray:
    return rows[:, : config.values].reshape(-1, *config.latent_shape) if config.resizing else rows


def _bounded(values: FloatArray, least: float = -_LARGEST, most: float = _LARGEST) -> FloatArray:
    limited = values.clip(np.float32(least), np.float32(most))
    return np.nan_to_num(limited) if np.isnan(limited.max(initial=0)) else limited
