"""A model folder from any encoder and decoder on tensors."""

import warnings
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from semcom.errors import InputError, require
from semcom.io import cards
from semcom.io.files import atomic
from semcom.link.budget import LinkBudget
from semcom.link.channel.fading import Fading
from semcom.link.codecs.tensor.codec import PEAK_AMPLITUDE, TensorCodec
from semcom.link.codecs.tensor.config import DECODER, ENCODER, MEASURE, TensorConfig
from semcom.modem.waveform import OWN_MODEL_WAVEFORM, Payloads, named, require_numbered
from semcom_train.link.air import Air, waveform_of
from semcom_train.link.descent import Additions
from semcom_train.link.penalties import Penalty
from semcom_train.link.recipe import MAX_STEPS
from semcom_train.link.tensor import probe
from semcom_train.link.tensor.data import Data
from semcom_train.link.tensor.export import export
from semcom_train.link.tensor.fit import ItemChannel, fit, plain_loss
from semcom_train.link.tensor.pair import Criterion, Judge, Receiver, Sender, borrowed, require_module
from semcom_train.link.tensor.reference import Inputs
from semcom_train.runtime import choose_device, repeatable

DEFAULT_SNR_DB = (0.0, 20.0)


def make_codec(
    encoder: nn.Module,
    decoder: nn.Module,
    folder: str | Path,
    data: Any,
    *,
    labels: Any = None,
    loss: Criterion | None = None,
    measure: Criterion | None = None,
    channel: Air | None = None,
    penalty: Penalty | None = None,
    snr_db: float | tuple[float, float] | None = None,
    rician_k_db: float | None = None,
    profile: str = "",
    budget: LinkBudget | str | None = None,
    steps: int = 2000,
    batch_size: int = 64,
    learning_rate: float = 0.003,
    picture: bool | None = None,
    seed: int = 0,
    device: str = "auto",
    overwrite: bool = False,
    description: str = "A codec of the user's own",
    waveform: str | None = None,
    min_snr_db: float | None = None,
    dft_spread: bool = False,
) -> TensorCodec:
    """Trains the pair in place on `data`, through the channel, and writes the model `folder`.

    The modules keep their device and mode, and after a failure their weights and attributes too.
    A pair is refused if its graphs would not give what torch gives.

    Args:
        encoder: Takes float32 items (N, ...). Gives real (N, 2n) as i0, q0, i1, q1, ..., or complex (N, n),
            at any power.
        decoder: Takes real symbols (N, 2n) and, if `forward` needs a second argument or names one
            `noise_variance`, the variance (N, 1) per complex symbol, both at the encoder's scale. An argument
            that is named for something else, such as `snr`, is refused. Gives the items, or logits
            (N, classes), or values in the labels' shape.
        data: An array or a tensor (N, ...), or a Dataset of items or of (item, label).
        labels: Integers (N,) for classes, or values (N, ...). By default a Dataset's, if the output's shape
            is not the item's, or if `loss` takes them as classes.
        loss: `loss(output, target)`, whose mean is minimised. By default the mean square error, or the
            cross-entropy.
        measure: `measure(output, target)` gives each item's distortion, (N,) or (N, ...), for scores. It is
            exported too, so write it in torch.
        channel: A `semcom.torch.AirChannel` to train through, at its own SNR. Any layer that gives real
            symbols (N, 2n) back with a gradient will do.
        penalty: `penalty(symbols)`, such as a `PeakLimit`, whose mean is added to the loss. It gets complex
            symbols (N, n) at a mean power of 1.
        snr_db: Es/N0, or a range from which each item draws one. The default is 0 to 20 dB. With `channel`
            there is no default, and noise is added to each item that arrives better than its draw.
        rician_k_db: Fading, as a change of each item's SNR. So is `profile`.
        budget: The law that a Distance Channel follows, `log-distance` by default. If you give one,
            training meets its shadowing and ceiling.
        steps: Of Adam, with `learning_rate` falling to zero. 0 exports the pair as it is.
        picture: Whether items are pictures: (C, H, W), (H, W, C) or (H, W), from 0 to 1. By default it goes
            by their shape and range. Such `uint8` data is divided by 255.
        waveform: What carries its symbols: `ofdm`, `burst`, a plug-in's name, or `stream` for up to 57 an
            item. The default is `ofdm`, or the one that `channel` sends, with its settings.
        min_snr_db: For `ofdm`, the lowest Es/N0 at which its bursts are received, from -10 dB up. By
            default that is the waveform's own, or the least of `snr_db` if that is lower.
        dft_spread: For `ofdm`, spreads the symbols by a DFT, which lowers the peaks of the samples.

    >>> make_codec(nn.Linear(16, 8), nn.Linear(8, 16), "my-codec", vectors, snr_db=10)  # doctest: +SKIP
    """
    require_module("encoder", encoder)
    require_module("decoder", decoder)
    require(0 <= steps <= MAX_STEPS, f"train for 0 to {MAX_STEPS:,} steps")
    require(batch_size > 0 and learning_rate > 0, "the batch size and the learning rate must be above 0")
    folder, where = Path(folder), choose_device(device)
    cards.check_destination(folder, overwrite)
    law = None if budget is None else LinkBudget.named(budget)
    noise = _item_channel(snr_db, Fading(rician_k_db=rician_k_db, profile=profile), law, channel is not None)
    additions = Additions(channel, penalty)
    if waveform is None and (own := waveform_of(channel)):
        waveform, dft_spread = own.name, dft_spread or own.dft_spread
        if min_snr_db is None and own.min_snr_db != named(own.name).min_snr_db:
            min_snr_db = own.min_snr_db
    waveform = waveform or OWN_MODEL_WAVEFORM
    sender, receiver = Sender(encoder), Receiver(decoder)
    pair = nn.ModuleList([sender, receiver])
    criteria = [each for each in (loss, measure) if isinstance(each, nn.Module)]
    with repeatable(seed), borrowed(encoder, decoder, *criteria):
        pair.cpu().eval()
        items = Data(data, labels, picture)
        config = probe.describe(
            sender,
            receiver,
            items,
            labelled=labels is not None,
            picture=items.are_pictures(),
            own=measure is not None,
            budget=law or LinkBudget.log_distance(),
            loss=loss,
        )
        carrier = named(waveform, Payloads(0, config.symbols), min_snr_db=min_snr_db, dft_spread=dft_spread)
        require_numbered(carrier)
        if min_snr_db is None and noise.snr_db:
            carrier = carrier.down_to(noise.snr_db[0])
        if steps:
            probe.require_one_target(items, config)
        with atomic(folder) as staged:
            staged.mkdir()
            _write_graphs(staged, pair, measure, items, config)  # before training too, to fail early
            if steps:
                loss = loss or plain_loss(config)
                best_snr_db = fit(
                    pair, items, config, noise, additions, loss, steps, batch_size, learning_rate, where
                )
                _write_graphs(staged, pair, None, items, config)
                config = replace(config, best_snr_db=best_snr_db)
            config = replace(config, scale=probe.scale(sender, items))
            if config.picture and config.target == "item":
                probe.require_picture_range(sender, receiver, items, config)
            clipping = _clipping(sender, items, config, PEAK_AMPLITUDE / carrier.peak_share)
            training: dict[str, Any] = {
                "steps": steps,
                "batch_size": batch_size,
                "learning_rate": learning_rate,
                "snr_db": noise.snr_db,
                "fading": noise.fading.describe(),
                **additions.describe(),
            }
            cards.write(
                staged,
                "link",
                codec="tensor",
                waveform=waveform,
                **carrier.settings,
                configuration=asdict(config),
                description=description,
                command="semcom_train.link.custom.make_codec",
                seed=seed,
                training={**training, "device": where.type, "torch": torch.__version__},
            )
    codec = TensorCodec(folder)
    if clipping:
        warnings.warn(f"in `data`, {codec.outside_warning(clipping)}", stacklevel=2)
    return codec


def _item_channel(snr_db: Any, fading: Fading, law: LinkBudget | None, own_link: bool) -> ItemChannel:
    if snr_db is None and own_link:
        require(not fading.fades, "fading changes `snr_db`: give that too, or give the fading to `channel`")
        return ItemChannel(None, fading, law)
    return ItemChannel(_snr_range(DEFAULT_SNR_DB if snr_db is None else snr_db), fading, law)


def _snr_range(snr_db: Any) -> tuple[float, float]:
    try:
        low, high = np.broadcast_to(np.asarray(snr_db, float), 2).tolist()
    except (TypeError, ValueError) as error:
        raise InputError(f"`snr_db` is {snr_db!r}: give one Es/N0, or the least and the greatest") from error
    require(-60 <= low <= high <= 200, "`snr_db` must lie between -60 and 200 dB, with the least first")
    return low, high


def _write_graphs(
    folder: Path, pair: nn.ModuleList, measure: Criterion | None, data: Data, config: TensorConfig
) -> None:
    (sender, receiver), (items, labels) = pair, probe.sample(data)
    surveyed = ({"items": batch} for batch, _ in data.survey())
    export("encoder", sender, {"items": items}, folder / ENCODER, surveyed, config.rows)

    @torch.no_grad()
    def received(items: torch.Tensor) -> Inputs:
        symbols = sender(items.clone())
        require(symbols.isfinite().all(), "the encoder's symbols are not finite: look for a division by zero")
        variance = torch.logspace(-2, 0, len(items))[:, None] * (2 * symbols.square().mean() + 1e-12)
        return {
            "symbols": symbols + torch.randn_like(symbols) * (variance / 2).sqrt(),
            "noise_variance": variance,
        }

    @torch.no_grad()
    def judged(inputs: Inputs, items: torch.Tensor, labels: torch.Tensor | None) -> Inputs:
        output = receiver(*(rows.clone() for rows in inputs.values()))
        if config.picture and config.target == "item":
            output = output.clamp(0, 1)
        output = output.softmax(1) if config.target == "class" else output
        return {"output": output, "target": probe.targets(config, items, labels)}

    inputs = received(items)
    surveyed = (received(batch) for batch, _ in data.survey())
    export("decoder", receiver, inputs, folder / DECODER, surveyed, config.rows)
    if measure:
        surveyed = (judged(received(batch), batch, truth) for batch, truth in data.survey())
        export(
            "measure", Judge(measure), judged(inputs, items, labels), folder / MEASURE, surveyed, config.rows
        )


@torch.no_grad()
def _clipping(sender: Sender, data: Data, config: TensorConfig, peak: float) -> int:
    peaks = [sender(items).unflatten(1, (-1, 2)).norm(dim=2).amax(1) for items, _ in data.survey()]
    return int((torch.cat(peaks) > peak * config.scale).sum())
