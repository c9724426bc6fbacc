"""A tensor codec's payload: the encoder's values, and a note of whatever the decoder cannot know.

The payload's length is safe from noise, so the usual cases go bare and are told by it.
docs/reference/codec-format.md specifies this.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from semcom.array_types import ComplexArray, FloatArray
from semcom.errors import InputError, require
from semcom.link.codecs.tensor import note
from semcom.link.codecs.tensor.config import MAX_VALUES, TensorConfig
from semcom.modem.synchronising import ERASED_VARIANCE

Kept = NDArray[np.bool_]

_SHARED = 1 << 15  # added to a note's count if one choice stands for all of its items


class Contents(NamedTuple):
    """Of a payload of N items.

    Args:
        config: For their size.
        values: (N, 2 symbols), at power 1 a symbol. One that is not sent is 0.
        kept: In the same shape, which are sent. None for all.
        rate: The place of the encoder's rate among the model's.
        variance: (N, 2 symbols): the noise of the complex symbol that carried each value, once received.
    """

    config: TensorConfig
    values: FloatArray
    kept: Kept | None = None
    rate: int = 0
    variance: FloatArray | None = None


class Layout:
    """The payloads of the model that `card` describes, at the size at which it was exported."""

    def __init__(self, card: TensorConfig) -> None:
        self._card, self._byte_symbols = card, card.note_symbols
        #: The fields of a note's head, with their bytes.
        self._head = {"height": 2, "width": 2} if card.resizing else {}
        self._head |= {"count": 2} if card.choice else {}
        self._head |= {"rate": 1} if "rate" in card.decoder_extras else {}
        self._head_bytes = sum(self._head.values())

    @property
    def has_notes(self) -> bool:
        return bool(self._head)

    def most_symbols(self, config: TensorConfig) -> int:
        """That a payload of one item of this size takes."""
        lengths_only = config.choice == "length" and "rate" not in self._head and not config.resizing
        if config == self._card and (lengths_only or not config.choice):
            return config.symbols
        return self._noted_length(config, 1, config.symbols)

    def pack(self, contents: Contents) -> ComplexArray:
        config, values, kept, rate, _ = contents
        sent = values.ravel() if kept is None else values[kept]
        body = np.append(sent, np.float32(0)) if len(sent) % 2 else sent
        symbols = np.ascontiguousarray(body).view(np.complex64)
        single = len(values) == 1 or not config.choice
        bare = config == self._card and single and self._is_bare(len(symbols))
        if bare and ("rate" not in self._head or self._rate_of(len(symbols)) == rate):
            return symbols
        most = min(_SHARED - 1, MAX_VALUES // config.symbols)
        require(len(values) <= most or not config.choice, f"encode at most {most:,} such items at a time")
        shared = kept is not None and len(kept) > 1 and bool((kept == kept[0]).all())
        rows = 1 if shared else len(values)
        fields = {"count": len(values) + _SHARED if shared else len(values), "rate": rate}
        if config.resizing:
            fields["height"], fields["width"] = config.sides
        head = b"".join(fields[name].to_bytes(size, "big") for name, size in self._head.items())
        choices = b"" if kept is None else _choices(config, kept[:rows])
        padding = self._noted_length(config, rows, len(symbols)) - len(symbols)
        padding -= (len(head) + len(choices)) * self._byte_symbols
        inner = note.add(choices, np.pad(symbols, (0, padding)), self._byte_symbols)
        return note.add(head, inner, self._byte_symbols)

    def count(self, payload: ComplexArray, variance: FloatArray) -> int:
        """How many items a payload holds, or 0 if it cannot be this model's or its note was not read."""
        if self._is_bare(len(payload)):
            return 1 if self._card.choice else len(payload) // self._card.symbols
        contents = self.unpack(payload, variance)
        return len(contents.values) if contents else 0

    def unpack(self, payload: ComplexArray, variance: FloatArray) -> Contents | None:
        """With the `variance` of each symbol. None where `count` is 0."""
        card, length = self._card, len(payload)
        if self._is_bare(length):
            kept = (np.arange(2 * card.symbols) < 2 * length)[None] if card.choice else None
            return _spread_out(card, payload, variance, kept, self._rate_of(length))
        if not self._head or length < self._head_bytes * self._byte_symbols:
            return None
        head, payload, variance = note.take(self._head_bytes, payload, variance, self._byte_symbols)
        fields, at = {"rate": 0}, 0
        for name, size in self._head.items():
            fields[name], at = int.from_bytes(head[at : at + size], "big"), at + size
        try:
            config = card.at((fields["height"], fields["width"])) if card.resizing else card
        except InputError:
            return None
        count, kept = fields.get("count", len(payload) // config.symbols), None
        count, rows = (count - _SHARED, 1) if config.choice and count >= _SHARED else (count, count)
        choice_bytes, body = _choice_bytes(config, rows), count * config.symbols
        if (
            not count
            or choice_bytes * self._byte_symbols > len(payload)
            or (config.choice and body > MAX_VALUES)
        ):
            return None
        if config.choice:
            choices, payload, variance = note.take(choice_bytes, payload, variance, self._byte_symbols)
            kept = np.broadcast_to(_kept(config, rows, choices), (count, 2 * config.symbols))
            body = (np.count_nonzero(kept) + 1) // 2
        if self._noted_length(config, rows, body) != length or fields["rate"] >= max(len(card.rates), 1):
            return None
        return _spread_out(config, payload[:body], variance[:body], kept, fields["rate"])

    def _is_bare(self, length: int) -> bool:
        """Whether a payload of this length has no note. Its items then have the card's size."""
        card = self._card
        if not card.choice:
            return length > 0 and length % card.symbols == 0
        if card.choice != "length" or not 0 < length <= card.symbols:
            return False
        return length in card.rate_symbols if "rate" in self._head else not (card.resizing and length % 2)

    def _rate_of(self, bare_length: int) -> int:
        return self._card.rate_symbols.index(bare_length) if "rate" in self._head else 0

    def _noted_length(self, config: TensorConfig, choices: int, body: int) -> int:
        """With so many items' `choices`. Zeros are added for as long as it would pass for a bare payload."""
        length = body + (self._head_bytes + _choice_bytes(config, choices)) * self._byte_symbols
        while self._is_bare(length):
            length += 1
        return length


def sent_values(config: TensorConfig, mask: FloatArray | Kept) -> Kept:
    """Which of (N, 2 symbols) values are sent, where the encoder's `mask` in that shape is not 0.

    A length runs to the last of those, in whole symbols, and is one symbol at the least.
    """
    kept = mask != 0
    if config.choice == "mask":
        return kept
    last = np.where(kept.any(1), kept.shape[1] - 1 - kept[:, ::-1].argmax(1), 0)
    return np.arange(kept.shape[1]) // 2 <= last[:, None] // 2


def _grid(config: TensorConfig) -> list[int]:
    """The shape of a mask's own bits."""
    return [length if axis in config.mask_axes else 1 for axis, length in enumerate(config.latent_shape)]


def _length_bytes(config: TensorConfig) -> int:
    return max(((config.symbols - 1).bit_length() + 7) // 8, 1)


def _choice_bytes(config: TensorConfig, count: int) -> int:
    if config.choice == "mask":
        return (count * math.prod(_grid(config)) + 7) // 8
    return count * _length_bytes(config) if config.choice else 0


def _choices(config: TensorConfig, kept: Kept) -> bytes:
    if config.choice == "length":
        return b"".join(int(each - 1).to_bytes(_length_bytes(config), "big") for each in kept.sum(1) // 2)
    shaped = kept[:, : config.values].reshape(-1, *config.latent_shape)
    return np.packbits(shaped[(slice(None), *map(slice, _grid(config)))]).tobytes()


def _kept(config: TensorConfig, count: int, choices: bytes) -> Kept:
    digits = np.frombuffer(choices, np.uint8)
    if config.choice == "length":
        last = digits.reshape(count, -1) @ 256 ** np.arange(_length_bytes(config))[::-1]
        return np.arange(2 * config.symbols) // 2 <= last[:, None]
    grid = _grid(config)
    bits = np.unpackbits(digits, count=count * math.prod(grid)).astype(bool).reshape(count, *grid)
    kept = np.broadcast_to(bits, (count, *config.latent_shape)).reshape(count, -1)
    return np.pad(kept, ((0, 0), (0, config.values % 2)))


def _spread_out(
    config: TensorConfig, body: ComplexArray, variance: FloatArray, kept: Kept | None, rate: int
) -> Contents:
    """Puts each value in its place. One that was not sent is 0, and is taken as erased."""
    values = np.ascontiguousarray(body, np.complex64).view(np.float32)
    noise = np.empty((len(body), 2), np.float32)
    noise[:, 0] = noise[:, 1] = variance
    if kept is None:
        shape = (-1, 2 * config.symbols)
        return Contents(config, values.reshape(shape), None, rate, noise.reshape(shape))
    count = np.count_nonzero(kept)
    placed, placed_noise = np.zeros(kept.shape, np.float32), np.full(kept.shape, ERASED_VARIANCE, np.float32)
    placed[kept], placed_noise[kept] = values[:count], noise.ravel()[:count]
    return Contents(config, placed, kept, rate, placed_noise)
