"""Running the user's pair on their data, to learn its shapes, or why it cannot work."""

import warnings
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn

from semcom.errors import InputError, require
from semcom.link.budget import LinkBudget
from semcom.link.codecs.tensor.config import Shape, TensorConfig
from semcom_train.link.tensor.arguments import MASK, RATE, SNR_DB
from semcom_train.link.tensor.data import RINGING, Data
from semcom_train.link.tensor.link import Link
from semcom_train.link.tensor.pair import Criterion, in_pairs

ROWS = 5
MAX_VOCABULARY = 1 << 24  # float32 holds every whole number up to here


def sample(data: Data) -> tuple[Tensor, Tensor | None]:
    return data.take([row * (len(data) - 1) // (ROWS - 1) for row in range(ROWS)])


@torch.no_grad()
def describe(
    link: Link, data: Data, labelled: bool, own_measure: bool, budget: LinkBudget, loss: Criterion | None
) -> TensorConfig:
    """With `labelled`, the labels are the target even where the output has the items' shape."""
    sender, (items, _), black = link.sender, sample(data), data.black()
    sender.bind(items, link.offers(ROWS), whole=data.integers)
    told = RATE in sender.inputs
    require(told or not link.rates, "`rates` are for an encoder that takes an argument `rate`: add that")
    if told:
        _require_one_shape(link, items)
    output, target = _bind_decoder(link, data, labelled, loss)
    on_logits = (
        isinstance(loss, nn.BCEWithLogitsLoss) or loss is nn.functional.binary_cross_entropy_with_logits
    )
    require(
        not (black is not None and target["target"] == "item" and on_logits),
        "the loss takes logits, and decoded pictures are limited to 0 to 1: end the decoder with a sigmoid "
        "and use `nn.BCELoss`, or pass picture=False",
    )
    form = sender.form
    config = TensorConfig(
        data.shape,
        tuple(output.shape[1:]),
        symbols=(torch.Size(form.shape).numel() + 1) // 2,
        scale=1.0,
        picture=black is not None,
        own_measure=own_measure,
        budget=budget,
        black=black or 0.0,
        vocabulary=_vocabulary(link, data) if data.integers else None,
        latent_shape=form.latent_shape,
        rates=link.rates,
        choice={"": "", MASK: "mask"}.get(form.choice, "length"),
        mask_axes=form.mask_axes if form.choice == MASK else (),
        decoder_extras=link.receiver.inputs[2:],
        shuffled=True,
        **target,
    )
    return replace(config, default_snr_db=0.0) if SNR_DB in sender.inputs else config


def _require_one_shape(link: Link, items: Tensor) -> None:
    shapes = set()
    for rate in link.rates:
        _, *told = (link.sent(items) | {RATE: torch.full((len(items), 1), rate)}).values()
        shapes.add(link.sender.parts(items.clone(), *told)[0].shape)
    require(
        len(shapes) == 1,
        "the encoder's symbols change their shape with the rate: keep one shape, and return "
        "`(symbols, lengths)` or set those at the end to 0",
    )


def _bind_decoder(
    link: Link, data: Data, labelled: bool, loss: Criterion | None
) -> tuple[Tensor, dict[str, Any]]:
    """Gives the decoder its symbols in the encoder's form, unless it takes only flat ones."""
    (items, labels), form, refusals = sample(data), link.sender.form, []
    sent = link.sent(items)
    symbols = in_pairs(link.sender.parts(*(rows.clone() for rows in sent.values()))[0], form)
    require(symbols.isfinite().all(), "the encoder's symbols are not finite: look for a division by zero")
    is_row = len(form.shape) - form.complex == 1
    for flat in ((True, False) if form.complex else (True,)) if is_row else (False, True):
        try:
            link.receiver.bind(symbols, form, flat, sent.get(RATE))
            output = link.decoded(link.received(items, noisy=False))
            require(output.dtype == torch.float32, f"the decoder gives {output.dtype}: give real floats")
            require(
                output.shape[:1] == (ROWS,),
                f"the decoder gives shape {tuple(output.shape)} for {ROWS} items: give one row for each",
            )
            return output, _target(link, output, data, labelled or _scores_classes(loss, output, labels))
        except InputError as error:
            refusals.append(error)
    # One that ran, and gave the wrong thing, says more than one that failed.
    raise next((each for each in refusals if each.__cause__ is None), refusals[0])


def _scores_classes(loss: Criterion | None, output: Tensor, labels: Tensor | None) -> bool:
    """A Dataset's labels are meant where the loss takes them as classes, as for one-hot items."""
    if loss is None or labels is None or labels.ndim != 1 or labels.is_floating_point() or output.ndim != 2:
        return False
    rows = 3 if output.shape[1] == 2 else 2  # so that a loss on values cannot broadcast the labels
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            loss(output[:rows], labels[:rows].long())
    except Exception:  # the user's code
        return False
    return output.shape[1] > 1


def _class_axis(shape: Shape, label_shape: Shape) -> int | None:
    """Where an output of this shape has logits for each label: last, or first as torch's losses want them."""
    if len(shape) != len(label_shape) + 1:
        return None
    return -1 if shape[:-1] == label_shape else 0 if shape[1:] == label_shape else None


def _target(link: Link, output: Tensor, data: Data, labelled: bool) -> dict[str, Any]:
    """The fields of a `TensorConfig` that say what the output is held to."""
    shape, (items, labels) = tuple(output.shape[1:]), sample(data)
    if shape == data.shape and not labelled:
        return {"target": "item"}
    own = labels is None and data.integers and _class_axis(shape, data.shape) is not None
    require(
        labels is not None or own,
        f"the decoder gives shape {shape} for items of shape {data.shape}: give that shape, or give `labels`",
    )
    labels = items.long() if labels is None else labels
    if labels.shape[1:] == shape:
        return {"target": "values"}
    axis = None if labels.is_floating_point() else _class_axis(shape, tuple(labels.shape[1:]))
    if axis is None:
        raise InputError(
            f"the decoder gives shape {shape} for items of shape {data.shape} and {labels.dtype} labels of "
            f"shape {tuple(labels.shape[1:])}: give one of those shapes, or logits for integer labels"
        )
    batches = [(batch, (batch if classes is None else classes).long()) for batch, classes in data.survey()]
    least, most = min(int(each.min()) for _, each in batches), max(int(each.max()) for _, each in batches)
    require(
        (least >= 0 or labels.ndim > 1) and most < shape[axis],  # a negative token is padding
        f"the decoder gives shape {shape}, and the labels run from {least} to {most}: give a logit for each",
    )
    totals = output.sum(1 if axis == 0 else -1)
    require(
        not (output.min() >= 0 and torch.allclose(totals, torch.ones_like(totals))),
        "the decoder gives probabilities: remove its softmax, so that it gives logits",
    )
    if labels.ndim > 1 or link.sender.integers:
        own = all(torch.equal(batch, classes.float()) for batch, classes in batches)
    return {"target": "class", "class_axis": axis, "own_labels": own}


def _vocabulary(link: Link, data: Data) -> int | None:
    """The first whole number above the data's that the encoder refuses, as an embedding does."""
    items, _ = sample(data)

    def takes(token: int) -> bool:
        try:
            link.sender(*link.sent(torch.full_like(items[:2], token)).values())
        except InputError:
            return False
        return True

    extremes = torch.stack([torch.stack(batch.aminmax()) for batch, _ in data.survey()])
    taken = refused = int(extremes.max())
    if extremes.min() < 0 or not takes(taken):
        return None
    while takes(refused := min(2 * refused + 1, MAX_VOCABULARY)):
        if refused == MAX_VOCABULARY:
            return None
    while refused - taken > 1:
        middle = (taken + refused) // 2
        taken, refused = (middle, refused) if takes(middle) else (taken, middle)
    return refused


def require_one_target(data: Data, config: TensorConfig) -> None:
    items, labels = sample(data)
    if config.target == "item" and labels is not None and labels.shape == items.shape:
        require(
            any(torch.allclose(labels.float() / full, items) for full in (1, 255)),
            "the Dataset's items and its labels both have the output's shape: to train for the labels, give "
            "them as `labels`, and otherwise give a Dataset of the items alone",
        )


def require_picture_range(link: Link, data: Data, config: TensorConfig) -> None:
    """Refuses a decoder that does give the pictures, but on a scale that limiting them would spoil."""
    items, _ = sample(data)
    output = link.decoded(link.received(items, noisy=False))
    likeness = torch.corrcoef(torch.stack([output.flatten(), items.flatten()]))[0, 1]
    margin = RINGING * (1 - config.black)
    outside = ((output < config.black - margin) | (output > 1 + margin)).float().mean()
    require(
        not (likeness > 0.8 and outside > 0.1),
        f"the decoder's pictures run from {output.min():.3g} to {output.max():.3g}, and would be limited to "
        f"the range {config.black:g} to 1: rescale them inside the decoder, or pass picture=False",
    )


def targets(config: TensorConfig, items: Tensor, labels: Tensor | None) -> Tensor:
    if config.target == "class":
        return (items if config.own_labels or labels is None else labels).long()
    return items if config.target == "item" or labels is None else labels.float()
