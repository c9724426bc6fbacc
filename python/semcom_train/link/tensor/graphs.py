"""Writing a pair's graphs, and measuring what its encoder's graph sends."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from torch import Tensor

from semcom.errors import require
from semcom.link.codecs.tensor.config import DECODER, ENCODER, MEASURE, TensorConfig
from semcom.link.codecs.tensor.graphs import flat_values
from semcom.link.codecs.tensor.network import Network
from semcom.link.codecs.tensor.payload import sent_values
from semcom_train.link.tensor import probe, sizes
from semcom_train.link.tensor.arguments import LENGTHS, MASK, RATE
from semcom_train.link.tensor.data import Batch, Data
from semcom_train.link.tensor.export import export
from semcom_train.link.tensor.link import Link
from semcom_train.link.tensor.pair import Criterion, Inputs, Judge, shaped


def write_graphs(
    folder: Path, link: Link, measure: Criterion | None, data: Data, config: TensorConfig
) -> None:
    """Each is compared with torch on the `data`, and at other sizes too if it takes any."""
    items, labels = probe.sample(data)
    picture_axes = sizes.side_axes(config.input_shape) if config.resizing else ()
    symbol_axes = tuple(axis + 1 for axis in config.resizing.axes) if config.resizing else ()

    def batches() -> Iterator[Batch]:
        yield from ((sizes.tiled(items[:2], size), None) for size in sizes.checked_sizes(config))
        yield from data.survey()

    def judged(items: Tensor, labels: Tensor | None) -> Inputs:
        output = link.decoded(link.received(items))
        if config.picture and config.target == "item":
            output = output.clamp(config.black, 1)
        output = output.softmax(config.classes_at) if config.target == "class" else output
        return {"output": output, "target": probe.targets(config, items, labels)}

    with shaped(link.sender, link.receiver, config.resizing is not None):
        sent = (link.sent(batch) for batch, _ in batches())
        export(
            "encoder", link.sender, link.sent(items), folder / ENCODER, sent, config.rows, axes=picture_axes
        )
        inputs, received = link.received(items), (link.received(batch) for batch, _ in batches())
        export("decoder", link.receiver, inputs, folder / DECODER, received, config.rows, axes=symbol_axes)
        if measure:
            inputs, others = judged(items, labels), (judged(*batch) for batch in batches())
            export(
                "measure", Judge(measure), inputs, folder / MEASURE, others, config.rows, axes=picture_axes
            )


def with_cheapest_choice(
    folder: Path, link: Link, data: Data, config: TensorConfig, trained: bool
) -> TensorConfig:
    """The config in which the encoder's choice travels as a length if that says it all, or else as a mask.

    A mask must be seen to keep only the first symbols: one that keeps everything shows nothing. A length is
    rounded up to whole symbols, which a decoder that is told it knows only if it was `trained` here.
    """
    by_length, returned = replace(config, choice="length"), link.sender.form.choice
    prefixes = whole_symbols = all_kept = True
    lengths = Counter[tuple[int, int]]()  # by the place of the rate, and the symbols
    for inputs, result in _results(folder, link, data, config):
        mask = flat_values(config, result[:, 1]) != 0
        to_the_last = sent_values(by_length, mask)
        same = (mask == to_the_last)[:, : config.values]
        prefixes &= bool(same.all())
        whole_symbols &= bool(same.reshape(len(same), config.latent_shape[0], -1)[..., -1].all())
        all_kept &= bool(mask[:, : config.values].all())
        if RATE in config.decoder_extras:
            places = np.abs(inputs[RATE] - config.rates).argmin(1)
            lengths.update(zip(places.tolist(), (to_the_last.sum(1) // 2).tolist(), strict=True))
    if returned == MASK and (all_kept or not prefixes):
        return config
    if returned == LENGTHS and MASK in config.decoder_extras and not (whole_symbols or trained):
        return replace(config, choice="mask", mask_axes=(0,))
    return replace(by_length, rate_symbols=_usual_lengths(lengths, len(config.rates)) if lengths else ())


def measured(folder: Path, link: Link, data: Data, config: TensorConfig) -> tuple[TensorConfig, np.ndarray]:
    """The config with the RMS of a symbol that is sent, and each item's largest symbol over that."""
    energy, count, peaks = 0.0, 0.0, []
    for _, result in _results(folder, link, data, config):
        values = flat_values(config, result[:, 0] if config.choice else result).astype(float)
        kept = np.ones(values.shape, bool)
        if config.choice:
            kept = sent_values(config, flat_values(config, result[:, 1]))
        powers = np.square(values).reshape(len(values), -1, 2).sum(2)
        energy, count = energy + powers.sum(), count + np.count_nonzero(kept) / 2
        peaks.append(np.sqrt(powers.max(1)))
    require(math.isfinite(energy), "the encoder's symbols are not finite: look for a division by zero")
    require(energy > 0, "the encoder gives only zeros: it needs some power to send")
    scale = math.sqrt(energy / count)
    return replace(config, scale=scale), np.concatenate(peaks) / scale


def _results(
    folder: Path, link: Link, data: Data, config: TensorConfig
) -> Iterator[tuple[dict[str, np.ndarray], np.ndarray]]:
    """The inputs and the result of the encoder's graph, for each batch."""
    encoder = Network(folder, ENCODER)
    for items, _ in data.survey():
        inputs = {name: rows.numpy() for name, rows in link.sent(items).items()}
        yield inputs, encoder.run(inputs, config.rows)


def _usual_lengths(lengths: Counter[tuple[int, int]], rates: int) -> tuple[int, ...]:
    """Each rate's commonest length that no other has taken, or 0."""
    usual = [0] * rates
    for (place, length), _ in lengths.most_common():
        if not usual[place] and length not in usual:
            usual[place] = length
    return tuple(usual)
