"""Finding whether a pair is fully convolutional, by trying it on pictures of other sizes."""

import warnings
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from semcom.errors import InputError
from semcom.link.codecs.tensor.config import Resizing, Shape, TensorConfig, is_picture
from semcom.link.pictures import channels_first, sides
from semcom_train.link.tensor.link import Link
from semcom_train.link.tensor.pair import shaped

STRIDES = (1, 2, 3, 4, 5, 6, 8, 12, 16, 32, 64)
POWER_RATIO = 2.5  # by which a symbol's power may change when a picture is repeated to four times its area


def side_axes(shape: Shape) -> Shape:
    """Of height and width, in a batch of such pictures."""
    return (2, 3) if channels_first(shape) else (1, 2)


def tiled(items: Tensor, size: Shape) -> Tensor:
    """The pictures at this height and width: cut off, or repeated."""
    for axis, length in zip(side_axes(tuple(items.shape[1:])), size, strict=True):
        items = items.index_select(axis, torch.arange(length) % items.shape[axis])
    return items


def checked_sizes(config: TensorConfig) -> list[Shape]:
    """At which its graphs are compared with torch, beside the size of its data."""
    if not config.resizing:
        return []
    (height, width), stride = config.sides, config.resizing.stride
    return [
        config.resizing.least,
        (height + stride, width + 3 * stride),
        (height + 2 * stride, config.resizing.least[1]),
    ]


@torch.no_grad()
def find_resizing(link: Link, items: Tensor, config: TensorConfig) -> Resizing | None:
    """None unless the symbols grow along one axis with each side, and the picture comes back at its size."""
    if (
        config.target != "item"
        or not is_picture(config.input_shape)
        or link.receiver.flat
        or config.symbols < 2
    ):
        return None

    def latent_shape(size: Shape) -> Shape | None:
        pictures = tiled(items[:2], size)
        try:
            inputs = link.received(pictures, noisy=False)
            output = link.decoded(inputs)
        except (InputError, RuntimeError):
            return None
        sound = (
            output.shape == pictures.shape and output.isfinite().all() and inputs["symbols"][0].numel() >= 4
        )
        return (
            tuple(inputs["symbols"].shape[1:]) if sound and sides(tuple(pictures.shape[1:])) == size else None
        )

    def holds(found: Resizing, size: Shape) -> bool:
        return latent_shape(size) == found.latent_shape(usual, size)

    (height, width), usual = config.sides, config.latent_shape
    with shaped(link.sender, link.receiver), torch.random.fork_rng():
        for stride in STRIDES:
            taller = _growth(usual, latent_shape((height + stride, width)))
            wider = taller and _growth(usual, latent_shape((height, width + stride)))
            if not (taller and wider) or taller[0] == wider[0]:
                continue
            axes, steps = zip(taller, wider, strict=True)
            candidates = _from_the_smallest(config, stride, axes, steps)
            found = next((each for each in candidates if holds(each, each.least)), None)
            if found and holds(found, (height + 2 * stride, width + 3 * stride)):
                return found if _keeps_power(link, items[:2], found, config) else None
    return None


def _from_the_smallest(config: TensorConfig, stride: int, axes: Shape, steps: Shape) -> Iterator[Resizing]:
    """With ever larger least sides, up to those of the data."""
    usual = np.array(config.sides)
    most_strides = (usual - 1) // stride
    for spared in range(most_strides.max() + 1):
        strides = np.maximum(most_strides - spared, 0)
        lengths = np.take(config.latent_shape, axes) - strides * steps
        if lengths.min() > 0:
            yield Resizing(
                stride, tuple((usual - strides * stride).tolist()), axes, tuple(lengths.tolist()), steps
            )


def _growth(usual: Shape, grown: Shape | None) -> tuple[int, int] | None:
    """The one axis that is longer, and by how much."""
    if grown is None or len(grown) != len(usual):
        return None
    changes = [
        (axis, after - before)
        for axis, (before, after) in enumerate(zip(usual, grown, strict=True))
        if after != before
    ]
    return changes[0] if len(changes) == 1 and changes[0][1] > 0 else None


def _keeps_power(link: Link, items: Tensor, found: Resizing, config: TensorConfig) -> bool:
    """A norm that is fixed for one size would send a larger picture too weakly."""
    _, *told = link.sent(items).values()
    larger = tiled(items, found.padded(tuple(2 * side for side in config.sides)))
    usual, other = (link.sender.parts(each.clone(), *told)[0].square().mean() for each in (items, larger))
    if other * POWER_RATIO < usual or usual * POWER_RATIO < other:
        warnings.warn(
            "the encoder's power changes with the size of its picture, so the model takes one size only: "
            "normalise by the number of symbols that it gives, or pass any_size=False",
            stacklevel=4,
        )
        return False
    return True
