"""Running the user's pair on their data, to learn its shapes and its scale, or why it cannot work."""

import math
import warnings

import torch
from torch import Tensor, nn

from semcom.errors import require
from semcom.link.budget import LinkBudget
from semcom.link.codecs.tensor.config import TensorConfig
from semcom_train.link.tensor.data import RINGING, Data
from semcom_train.link.tensor.pair import Criterion, Receiver, Sender

ROWS = 5


def sample(data: Data) -> tuple[Tensor, Tensor | None]:
    return data.take([row * (len(data) - 1) // (ROWS - 1) for row in range(ROWS)])


@torch.no_grad()
def describe(
    sender: Sender,
    receiver: Receiver,
    data: Data,
    labelled: bool,
    picture: bool,
    own: bool,
    budget: LinkBudget,
    loss: Criterion | None,
) -> TensorConfig:
    """With `labelled`, the labels are the target even where the output has the items' shape."""
    items, labels = sample(data)
    sender.bind(items)
    symbols = sender(items.clone())
    shape = tuple(symbols.shape)
    require(
        len(shape) <= 2 or shape[0] != ROWS,
        f"the encoder gives shape {shape} for {ROWS} items, and symbols are flat: end it with "
        "`nn.Flatten()`, and start the decoder with `nn.Unflatten`",
    )
    require(
        len(shape) != 2 or shape[0] != ROWS or shape[1] % 2 == 0,
        f"the encoder gives shape {shape}, an odd number of real values for each item, and a complex symbol "
        "takes two: give an even number",
    )
    require(
        len(shape) == 2 and shape[0] == ROWS and shape[1] > 0,
        f"the encoder gives shape {shape} for {ROWS} items: give real ({ROWS}, 2n) or complex ({ROWS}, n)",
    )
    require(symbols.dtype == torch.float32, f"the encoder gives {symbols.dtype}: give float32 or complex64")
    require(symbols.isfinite().all(), "the encoder's symbols are not finite: look for a division by zero")
    variance = torch.full((ROWS, 1), 0.1)
    receiver.bind(symbols)
    output = receiver(symbols, variance)
    require(output.dtype == torch.float32, f"the decoder gives {output.dtype}: give float32")
    require(
        output.shape[:1] == (ROWS,),
        f"the decoder gives shape {tuple(output.shape)} for {ROWS} items: give one row for each",
    )
    target = _target(output, data, labels, labelled or _scores_classes(loss, output, labels))
    on_logits = (
        isinstance(loss, nn.BCEWithLogitsLoss) or loss is nn.functional.binary_cross_entropy_with_logits
    )
    require(
        not (picture and target == "item" and on_logits),
        "the loss takes logits, and decoded pictures are limited to 0 to 1: end the decoder with a sigmoid "
        "and use `nn.BCELoss`, or pass picture=False",
    )
    return TensorConfig(data.shape, tuple(output.shape[1:]), shape[1] // 2, 1.0, target, picture, own, budget)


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


def _target(output: Tensor, data: Data, labels: Tensor | None, labelled: bool) -> str:
    shape = tuple(output.shape[1:])
    if shape == data.shape and not labelled:
        return "item"
    require(
        labels is not None,
        f"the decoder gives shape {shape} for items of shape {data.shape}: give that shape, or give `labels`",
    )
    assert labels is not None
    if labels.shape[1:] == shape:
        return "values"
    require(
        labels.ndim == 1 or labels.is_floating_point() or len(shape) != labels.ndim,
        f"the labels are sequences of shape {tuple(labels.shape[1:])}, with logits of shape {shape}, and a "
        "codec scores one class for each item: make each token an item, or give one-hot labels in that shape",
    )
    require(
        labels.ndim == 1 and len(shape) == 1 and not labels.is_floating_point(),
        f"the decoder gives shape {shape} for items of shape {data.shape} and {labels.dtype} labels of shape "
        f"{tuple(labels.shape[1:])}: give one of those shapes, or logits for integer labels",
    )
    classes = torch.cat([part.long() for _, part in data.survey() if part is not None])
    least, most = int(classes.min()), int(classes.max())
    require(
        least >= 0 and most < shape[0],
        f"the decoder gives shape {shape}, and the labels run from {least} to {most}: give a logit for each",
    )
    require(
        not (output.min() >= 0 and torch.allclose(output.sum(1), torch.ones(ROWS))),
        "the decoder gives probabilities: remove its softmax, so that it gives logits",
    )
    return "class"


def require_one_target(data: Data, config: TensorConfig) -> None:
    items, labels = sample(data)
    if config.target == "item" and labels is not None and labels.shape == items.shape:
        require(
            any(torch.allclose(labels.float() / full, items) for full in (1, 255)),
            "the Dataset's items and its labels both have the output's shape: to train for the labels, give "
            "them as `labels`, and otherwise give a Dataset of the items alone",
        )


@torch.no_grad()
def require_picture_range(sender: Sender, receiver: Receiver, data: Data, config: TensorConfig) -> None:
    """Refuses a decoder that does give the pictures, but on a scale that limiting them would spoil."""
    items, _ = sample(data)
    output = receiver(sender(items.clone()), torch.full((ROWS, 1), 0.01 * config.scale**2))
    likeness = torch.corrcoef(torch.stack([output.flatten(), items.flatten()]))[0, 1]
    outside = ((output < -RINGING) | (output > 1 + RINGING)).float().mean()
    require(
        not (likeness > 0.8 and outside > 0.1),
        f"the decoder's pictures run from {output.min():.3g} to {output.max():.3g}, and would be limited to "
        "the range 0 to 1: rescale them inside the decoder, or pass picture=False",
    )


def targets(config: TensorConfig, items: Tensor, labels: Tensor | None) -> Tensor:
    if config.target == "item" or labels is None:
        return items
    return labels.long() if config.target == "class" else labels.float()


@torch.no_grad()
def scale(sender: Sender, data: Data) -> float:
    """The RMS of a complex symbol."""
    powers = torch.cat([sender(items).double().square().mean(1) for items, _ in data.survey()])
    rms = math.sqrt(2 * float(powers.mean()))
    require(math.isfinite(rms), "the encoder's symbols are not finite: look for a division by zero")
    require(rms > 0, "the encoder gives only zeros: it needs some power to send")
    return rms
