"""What a tensor codec's card says of its graphs, and the names of its files."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from semcom.array_types import FloatArray
from semcom.errors import require
from semcom.link.budget import LinkBudget
from semcom.link.messages import Values
from semcom.link.pictures import sides, with_sides

ENCODER, DECODER, MEASURE = "encoder.onnx", "decoder.onnx", "measure.onnx"
TARGETS = ("item", "class", "values")
CHOICES = ("", "length", "mask")
#: The inputs that a decoder's graph may have beside `symbols` and `noise_variance`.
DECODER_EXTRAS = ("snr_db", "symbol_variance", "mask", "rate")
MAX_VALUES = 1 << 26  # of an item, and of its symbols
MAX_SIDE = (1 << 16) - 1  # of a picture of any size
MAX_RATES = 256
SNR_LIMITS_DB = (-60.0, 120.0)
_BATCH_VALUES = 1 << 17

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Resizing:
    """How a fully convolutional pair's symbols grow with its picture. Each pair is for height and width."""

    stride: int  # by which a side may grow
    least: Shape  # the smallest sides that the pair takes
    axes: Shape  # of the encoder's output
    least_lengths: Shape  # of those axes, at the smallest sides
    steps: Shape  # by which they grow with each stride

    def __post_init__(self) -> None:
        pairs = (self.least, self.least_lengths, self.steps)
        sound = all(len(each) == 2 and _is_shape(each) for each in pairs) and _is_shape((self.stride,))
        require(sound and len(set(self.axes)) == 2, "the growth of the symbols is not two of each size")

    def strides(self, size: Shape) -> list[int]:
        """How many a picture of these sides needs, beyond the smallest."""
        beyond = (max(side - least, 0) for side, least in zip(size, self.least, strict=True))
        return [-(-each // self.stride) for each in beyond]

    def padded(self, size: Shape) -> Shape:
        """The nearest sides from `size` up that the pair takes."""
        return tuple(np.add(self.least, np.multiply(self.strides(size), self.stride)).tolist())

    def latent_shape(self, usual: Shape, size: Shape) -> Shape:
        """Of the encoder's output for a picture of these sides, if it is `usual` for any other."""
        lengths = np.add(self.least_lengths, np.multiply(self.strides(size), self.steps)).tolist()
        grown = dict(zip(self.axes, lengths, strict=True))
        return tuple(grown.get(axis, length) for axis, length in enumerate(usual))


@dataclass(frozen=True)
class TensorConfig:
    input_shape: Shape
    output_shape: Shape
    symbols: int  # of an item that is sent in full, without any note
    scale: float  # the encoder's RMS per complex symbol, which goes out as power 1
    target: str  # what the output is held to: the item itself, class numbers, or values of its own shape
    picture: bool  # whether the input is one
    own_measure: bool
    budget: LinkBudget
    best_snr_db: float = SNR_LIMITS_DB[1]  # that training met. The decoder is told of none better
    black: float = 0.0  # pictures run from here to 1
    class_axis: int = -1  # of the output, along which a token's logits lie
    own_labels: bool = False  # whether the items are their own classes, as a text's tokens are
    vocabulary: int | None = None  # the encoder takes whole numbers below this, from 0
    latent_shape: Shape = ()  # of the encoder's real values. Empty if they are flat
    resizing: Resizing | None = None
    default_snr_db: float | None = None  # what the encoder is told with no report. None if it takes no SNR
    encoder_snr_db: tuple[float, ...] = SNR_LIMITS_DB  # it is told of none outside this range
    rates: tuple[float, ...] = ()  # that the encoder can be told, the default first
    rate_symbols: Shape = ()  # for each, the length by which a bare payload tells it. 0 if it has none
    choice: str = ""  # how the encoder says which values it sends: by a length, by a mask, or not at all
    mask_axes: Shape = ()  # of the latent shape, along which a mask varies
    decoder_extras: tuple[str, ...] = ()
    note_symbols: int = 32  # for each byte of a payload's note
    shuffled: bool = False  # whether a long item is shuffled over its parts

    def __post_init__(self) -> None:
        for shape in (self.input_shape, self.output_shape, (self.symbols,), self.latent_shape):
            require(_is_shape(shape), f"{shape} is not 1 to {MAX_VALUES:,} values")
        require(1e-18 < self.scale < 1e18, f"the symbols' scale cannot be {self.scale:g}")
        low, high = self.encoder_snr_db
        for snr_db in (
            self.best_snr_db,
            low,
            high,
            0 if self.default_snr_db is None else self.default_snr_db,
        ):
            require(SNR_LIMITS_DB[0] <= snr_db <= SNR_LIMITS_DB[1], "an SNR must lie between -60 and 120 dB")
        require(self.target in TARGETS, f"the target is one of {', '.join(TARGETS)}")
        classes = len(self.output_shape) > 0 and self.class_axis in (0, -1)
        fits = {"item": self.output_shape == self.input_shape, "class": classes}
        require(fits.get(self.target, True), f"shape {self.output_shape} does not fit the {self.target}")
        require(not self.picture or is_picture(self.input_shape), f"no picture has shape {self.input_shape}")
        require(self.black in (0, -1), "pictures run from 0 or from -1")
        labels_fit = self.target == "class" and self.label_shape == self.input_shape
        require(not self.own_labels or labels_fit, "the items cannot be their own labels")
        require(self.vocabulary is None or _is_shape((self.vocabulary,)), "the vocabulary is no count")
        self._check_symbols()

    def _check_symbols(self) -> None:
        require(self.symbols == (self.values + 1) // 2, f"{self.symbols} symbols are not {self.latent_shape}")
        axes = range(len(self.latent_shape))
        require(
            self.choice in CHOICES and set(self.mask_axes) <= set(axes), "the choice of symbols is unknown"
        )
        require(set(self.decoder_extras) <= set(DECODER_EXTRAS), "the decoder takes unknown inputs")
        finite = all(map(math.isfinite, self.rates)) and len(self.rates) <= MAX_RATES
        require(finite and (self.choice or not self.rates), "the rates are unsound")
        told = [length for length in self.rate_symbols if length != 0]
        distinct = len(set(told)) == len(told) and all(_is_shape((length,)) for length in told)
        require(distinct and len(self.rate_symbols) in (0, len(self.rates)), "the rates' lengths are unsound")
        require(
            self.rates or "rate" not in self.decoder_extras, "the decoder takes a rate, and there is none"
        )
        require(
            _is_shape((self.note_symbols,)) and 8 <= self.note_symbols <= 4096, "a note's byte is unsound"
        )
        if self.resizing:
            grows = self.target == "item" and is_picture(self.input_shape) and self.symbols > 1
            require(grows and set(self.resizing.axes) <= set(axes), "these items cannot take any size")

    @classmethod
    def from_card(cls, stored: dict[str, Any]) -> "TensorConfig":
        fields = _with_tuples(stored)
        fields["budget"] = LinkBudget(**stored["budget"])
        if fields.get("resizing") is not None:
            fields["resizing"] = Resizing(**_with_tuples(fields["resizing"]))
        return cls(**fields)

    @property
    def label_shape(self) -> Shape:
        """Of an item's target. A class is one number, and so is each token."""
        if self.target != "class":
            return self.output_shape
        return self.output_shape[1:] if self.class_axis == 0 else self.output_shape[:-1]

    @property
    def item_shape(self) -> Shape:
        """An item that has a label is one row: its values, and then the label's."""
        if self.target == "item" or self.own_labels:
            return self.input_shape
        return (math.prod(self.input_shape) + math.prod(self.label_shape),)

    @property
    def classes_at(self) -> int:
        """The axis of the classes, in a batch of outputs."""
        return 1 if self.class_axis == 0 else -1

    @property
    def values(self) -> int:
        """The real values that the encoder gives for an item. An odd one out is sent beside a zero."""
        return math.prod(self.latent_shape) if self.latent_shape else 2 * self.symbols

    @property
    def graph_shape(self) -> Shape:
        """In which an item's symbols leave one graph and enter the other."""
        return self.latent_shape if self.resizing else (2 * self.symbols,)

    @property
    def padded_shape(self) -> Shape:
        """In which an item enters the encoder's graph."""
        if not self.resizing:
            return self.input_shape
        return self.with_sides(self.resizing.padded(self.sides))

    @property
    def sides(self) -> Shape:
        """A picture's height and width."""
        return sides(self.input_shape)

    @property
    def rows(self) -> int:
        """How many items a network takes at once, which bounds its memory."""
        widths = math.prod(self.input_shape), math.prod(self.output_shape), 2 * self.symbols
        return min(4096, max(1, _BATCH_VALUES // max(widths)))

    def with_sides(self, size: Shape) -> Shape:
        """The shape of its pictures of this height and width."""
        return with_sides(self.input_shape, size)

    def at(self, size: Shape) -> "TensorConfig":
        """Of the same pair, for pictures of this height and width."""
        return _at(self, size)

    def shaped(self, values: Values) -> FloatArray:
        """The pictures of any size in a truth or in readings, which are flat if they came as a message."""
        items = np.asarray(values["items"])
        if items.ndim > len(self.input_shape):
            return items
        size = (
            (int(values["height_px"][0]), int(values["width_px"][0])) if "height_px" in values else self.sides
        )
        return items.reshape(-1, *self.with_sides(size))

    def inputs(self, items: Any) -> FloatArray:
        return self._flat(items)[:, : math.prod(self.input_shape)].reshape(-1, *self.input_shape)

    def targets(self, items: Any) -> FloatArray:
        if self.target == "item" or self.own_labels:
            return self.inputs(items)
        return self._flat(items)[:, math.prod(self.input_shape) :].reshape(-1, *self.label_shape)

    def one_hot(self, items: Any) -> np.ndarray:
        """(N, *output_shape): true at the class of each label."""
        right = self.targets(items)[..., None] == np.arange(self.output_shape[self.class_axis])
        return np.moveaxis(right, -1, self.classes_at)

    def known(self, classes: FloatArray) -> FloatArray:
        """Which class numbers are the model's. Any other, such as -1, stands for no label."""
        return are_indices(classes, self.output_shape[self.class_axis])

    def _flat(self, items: Any) -> FloatArray:
        return np.asarray(items, np.float32).reshape(-1, math.prod(self.item_shape))


@lru_cache(64)
def _at(config: TensorConfig, size: Shape) -> TensorConfig:
    assert config.resizing
    shape = config.with_sides(size)
    require(
        min(size) > 0 and max(size) <= MAX_SIDE and math.prod(shape) <= MAX_VALUES,
        f"a picture has 1 to {MAX_VALUES:,} values and sides of up to {MAX_SIDE:,}, not shape {shape}",
    )
    require(sides(shape) == size, f"in shape {shape} the channels cannot be told from the sides")
    latent = config.resizing.latent_shape(config.latent_shape, size)
    symbols = (math.prod(latent) + 1) // 2
    return replace(config, input_shape=shape, output_shape=shape, latent_shape=latent, symbols=symbols)


def are_indices(numbers: FloatArray, count: int) -> FloatArray:
    """Which are whole, from 0, and below `count`."""
    return (numbers >= 0) & (numbers < count) & (numbers == np.rint(numbers))


def is_picture(shape: Shape) -> bool:
    return len(shape) == 2 or (len(shape) == 3 and bool({shape[0], shape[2]} & {1, 3}))


def _is_shape(shape: Shape) -> bool:
    whole = len(shape) <= 8 and all(type(side) is int and side > 0 for side in shape)
    return type(shape) is tuple and whole and math.prod(shape) <= MAX_VALUES


def _with_tuples(stored: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(value) if isinstance(value, list) else value for key, value in dict(stored).items()}
