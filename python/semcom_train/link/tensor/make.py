"""A model folder from any encoder and decoder on tensors."""

import warnings
from collections.abc import Sequence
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
from semcom.link.codecs.tensor import note
from semcom.link.codecs.tensor.codec import PEAK_AMPLITUDE, TensorCodec
from semcom.link.codecs.tensor.config import MAX_RATES, SNR_LIMITS_DB, TensorConfig
from semcom.modem.waveform import OWN_MODEL_WAVEFORM, Payloads, named, require_numbered
from semcom_train.link.air import Air, waveform_of
from semcom_train.link.descent import Additions
from semcom_train.link.penalties import Penalty
from semcom_train.link.recipe import MAX_STEPS
from semcom_train.link.tensor import probe
from semcom_train.link.tensor.borrowing import borrowed, in_float32, plain_attention
from semcom_train.link.tensor.data import Data
from semcom_train.link.tensor.fit import ItemChannel, Training, fit
from semcom_train.link.tensor.graphs import measured, with_cheapest_choice, write_graphs
from semcom_train.link.tensor.link import Link
from semcom_train.link.tensor.pair import Criterion, Receiver, Sender, require_module
from semcom_train.link.tensor.sizes import find_resizing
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
    default_snr_db: float | None = None,
    rates: Sequence[float] | None = None,
    rate_penalty: float = 0.0,
    any_size: bool | None = None,
) -> TensorCodec:
    """Trains the pair in place on `data`, through the channel, and writes the model `folder`.

    The modules keep their device and mode, and after a failure their weights and attributes too.
    A pair is refused if its graphs would not give what torch gives.

    Args:
        encoder: Takes items (N, ...) as float32, or as int64 if they are integers and it needs that. Gives
            real or complex symbols (N, ...) of any shape and power, whose real values pair up as i, q. To
            send only some, it returns `(symbols, mask)` or `(symbols, lengths)`. It may take `snr` or
            `snr_db`, the Es/N0 in dB, and `rate`, each (N, 1).
        decoder: Takes the symbols in that shape, or else flat and real. Gives the items, or logits for a
            class or for each token, or values in the labels' shape. It may take `snr` or `snr_db`, `rate`
            and `noise_variance`, each (N, 1); `symbol_variance`, in the shape of its symbols; and the
            encoder's `mask` or `lengths`. A variance is per complex symbol, at the encoder's scale.
        data: An array or a tensor (N, ...), or a Dataset of items or of (item, label).
        labels: Integers (N, ...) for classes or tokens, or values (N, ...). By default a Dataset's, if the
            output's shape is not the item's or if `loss` takes them as classes, and else integer items.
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
        picture: Whether items are pictures: (C, H, W), (H, W, C) or (H, W), from 0 or -1 to 1. By default it
            goes by their shape and range. Such `uint8` data is divided by 255.
        waveform: What carries its symbols: `ofdm`, `burst`, a plug-in's name, or `stream` for up to 57 an
            item. The default is `ofdm`, or the one that `channel` sends, with its settings.
        min_snr_db: For `ofdm`, the lowest Es/N0 at which its bursts are received, from -10 dB up. By
            default that is the waveform's own, or the least of `snr_db` if that is lower.
        dft_spread: For `ofdm`, spreads the symbols by a DFT, which lowers the peaks of the samples.
        default_snr_db: What an encoder that takes the SNR is told where no report comes. By default the
            middle of the range of `snr_db`.
        rates: Those that an encoder with an argument `rate` is told. Training draws one for each item, and
            the first is the default. Zeros at the end of its symbols are not sent.
        rate_penalty: The mean of the encoder's mask, times this, is added to the loss.
        any_size: Whether the model takes pictures of any size. By default it does if the pair can.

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
    told_db = tuple(np.clip(noise.snr_db or DEFAULT_SNR_DB, *SNR_LIMITS_DB).tolist())
    link = Link(Sender(encoder), Receiver(decoder), (told_db[0], told_db[1]), _rates(rates))
    modules = [each for each in (encoder, decoder, loss, measure) if isinstance(each, nn.Module)]
    with repeatable(seed), borrowed(*modules), in_float32(*modules), plain_attention():
        nn.ModuleList([link.sender, link.receiver]).cpu().eval()
        items, own_law = Data(data, labels, picture), law or LinkBudget.log_distance()
        config = probe.describe(link, items, labels is not None, measure is not None, own_law, loss)
        require(config.choice or not rate_penalty, "`rate_penalty` is for an encoder that returns a mask")
        if default_snr_db is not None:
            require(
                config.default_snr_db is not None, "`default_snr_db` is for an encoder that takes `snr_db`"
            )
            config = replace(config, default_snr_db=float(default_snr_db))
        carrier = named(waveform, Payloads(0, config.symbols), min_snr_db=min_snr_db, dft_spread=dft_spread)
        require_numbered(carrier)
        require(
            not (carrier.scheduled and (config.choice or any_size)),
            f"each slot of the {waveform} waveform has the same length, and these items differ: use ofdm",
        )
        if min_snr_db is None and noise.snr_db:
            carrier = carrier.down_to(noise.snr_db[0])
        config = replace(config, note_symbols=note.byte_symbols(carrier.min_snr_db or 0.0))
        if steps:
            probe.require_one_target(items, config)
        with atomic(folder) as staged:
            staged.mkdir()
            if any_size is False or carrier.scheduled:  # before training too, to fail early
                write_graphs(staged, link, measure, items, config)
            else:
                config = _write_at_any_size(staged, link, measure, items, config, bool(any_size))
            if steps:
                settings = rate_penalty, steps, batch_size, learning_rate, where
                config = fit(link, items, config, Training(noise, additions, loss, *settings))
                link.snr_db = (config.encoder_snr_db[0], config.encoder_snr_db[1])
                write_graphs(staged, link, None, items, config)
            if config.default_snr_db is not None and default_snr_db is None:
                config = replace(config, default_snr_db=sum(link.snr_db) / 2)
            if config.choice:
                config = with_cheapest_choice(staged, link, items, config, trained=steps > 0)
            config, peaks = measured(staged, link, items, config)
            if config.picture and config.target == "item":
                probe.require_picture_range(link, items, config)
            clipping = int(np.count_nonzero(peaks > PEAK_AMPLITUDE / carrier.peak_share))
            training: dict[str, Any] = {
                "steps": steps,
                "batch_size": batch_size,
                "learning_rate": learning_rate,
                "snr_db": noise.snr_db,
                "fading": noise.fading.describe(),
                **additions.describe(),
                **({"rate_penalty": rate_penalty} if rate_penalty else {}),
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


def _rates(rates: Any) -> tuple[float, ...]:
    try:
        listed = tuple(np.ravel(np.asarray(() if rates is None else rates, float)).tolist())
    except (TypeError, ValueError) as error:
        raise InputError(f"`rates` is {rates!r}: give a list of numbers") from error
    sound = len(set(listed)) == len(listed) <= MAX_RATES and np.isfinite(listed).all()
    require(sound, f"`rates` must be up to {MAX_RATES} different numbers")
    return listed


def _write_at_any_size(
    folder: Path, link: Link, measure: Criterion | None, data: Data, config: TensorConfig, needed: bool
) -> TensorConfig:
    """Or for the size of the data alone, if the pair takes no other and none is `needed`."""
    resizing, refusal = find_resizing(link, probe.sample(data)[0], config), None
    require(
        resizing or not needed,
        "the pair does not give back pictures of other sizes: keep the symbols as a feature map from end to "
        "end, or leave `any_size` out",
    )
    if resizing:
        try:
            write_graphs(folder, link, measure, data, replace(config, resizing=resizing))
            return replace(config, resizing=resizing)
        except InputError as error:
            if needed:
                raise
            refusal = error
    write_graphs(folder, link, measure, data, config)
    if refusal:
        warnings.warn(f"the model takes one size only, since at others {refusal}", stacklevel=3)
    return config
