"""The user's encoder, decoder and measure, each behind the one signature that its graph has."""

import math
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from semcom.errors import InputError, require
from semcom.link.codecs.tensor.config import DECODER_EXTRAS, Shape
from semcom_train.link.tensor.arguments import (
    LENGTHS,
    MASK,
    NOISE_VARIANCE,
    RATE,
    SNR_DB,
    SYMBOL_VARIANCE,
    Arguments,
    Offers,
    arguments_of,
    unwrapped,
)

Criterion = Callable[[Tensor, Tensor], Tensor]
Inputs = dict[str, Tensor]

_WANTS_INTEGERS = re.compile("indices|index tensor|longtensor", re.IGNORECASE)


def call(role: str, function: Any, *inputs: Tensor, **named: Tensor) -> Tensor:
    """The user's code, whose failure is told with what it was given."""
    result = _attempt(role, function, *inputs, **named)
    require(isinstance(result, Tensor), f"the {role} gives a {type(result).__name__}: return one tensor")
    return result


def _attempt(role: str, function: Any, *inputs: Tensor, **named: Tensor) -> Any:
    try:
        return function(*inputs, **named)
    except Exception as error:
        given = " and ".join(
            f"{each.dtype} of shape {tuple(each.shape)}" for each in (*inputs, *named.values())
        )
        first_line = str(error).strip().partition("\n")[0]
        cause = f"{type(error).__name__}: {first_line}"
        raise InputError(f"the {role} fails on {given} ({cause}){_remedy(role, cause)}") from error


def _remedy(role: str, cause: str) -> str:
    """For the failures that come of what a codec's networks are given."""
    cause = cause.lower()
    if role == "encoder" and _WANTS_INTEGERS.search(cause):
        return ": give `data` as integers, or take them by `x.long()`"
    if re.search("boolean value of tensor|converted to (python )?scalar", cause):
        return (
            ": the SNR and the rate have a row for each item, so use `torch.where` for an `if` or `.item()`"
        )
    if role == "decoder" and "complex" in cause:
        return ": symbols come as real i0, q0, i1, q1, ..., so join them with `torch.complex`"
    return ""


def require_module(role: str, network: Any) -> None:
    require(isinstance(network, nn.Module), f"the {role} is a {type(network).__name__}: give an nn.Module")


@dataclass(frozen=True)
class Form:
    """In which an encoder gives one item's symbols, and says which of them to send."""

    shape: Shape = (2,)  # a complex tensor's has a last axis of 2 here
    complex: bool = False
    choice: str = ""  # `mask` or `lengths`, as it returns them. With a `rate` alone it leaves `zeros`
    mask_shape: Shape = ()  # as it gives that, or else that of its symbols
    boolean: bool = False  # whether the mask is

    @property
    def latent_shape(self) -> Shape:
        return self.shape or (1,)

    @property
    def mask_axes(self) -> Shape:
        return tuple(axis for axis, length in enumerate(self.mask_shape) if length > 1)


class Sender(nn.Module):
    """Gives real (N, 2n), or (N, 2, 2n) with its mask if it chooses.

    Attributes:
        inputs: The names of its arguments.
        shaped: Whether its values keep their own shape in place of 2n, as for pictures of any size.
        integers: Whether the network is given its items as int64.
    """

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = unwrapped(network)
        self.inputs: tuple[str, ...] = ("items",)
        self.form, self.shaped, self.integers = Form(), False, False
        self._arguments = Arguments()

    def bind(self, items: Tensor, offers: Offers | None = None, whole: bool = False) -> None:
        """Finds what it takes of the `offers`, and what it gives. `whole` items are tried as integers too."""
        try:
            self._bind(items, offers or {})
        except InputError as error:
            if not whole:
                raise
            self.integers = True
            try:
                self._bind(items, offers or {})
            except InputError:
                if _WANTS_INTEGERS.search(str(error)):
                    raise
                raise error from error.__cause__

    def forward(self, items: Tensor, *told: Tensor) -> Tensor:
        values, mask = self.parts(items, *told)
        return (
            self._for_graph(values)
            if mask is None
            else torch.stack([*map(self._for_graph, (values, mask))], 1)
        )

    def parts(self, items: Tensor, *told: Tensor) -> tuple[Tensor, Tensor | None]:
        """Its real values, with those that it does not send at 0, and in the same shape any mask."""
        symbols, choice = self._results(items, dict(zip(self.inputs[1:], told, strict=True)))
        values = (torch.view_as_real(symbols.resolve_conj()) if symbols.is_complex() else symbols).float()
        values = values[:, None] if values.ndim == 1 else values
        if choice is None:
            return values, (values != 0).float() if self.form.choice else None
        if self.form.choice == LENGTHS:
            choice = torch.arange(values.shape[1], device=values.device) < choice.reshape(-1, 1)
        mask = choice.float() if self.training else (choice.float() > 0.5).float()
        mask = mask[(..., *(None,) * (values.ndim - mask.ndim))] * torch.ones_like(values)
        return values * mask, mask

    def _for_graph(self, values: Tensor) -> Tensor:
        return values if self.shaped else in_pairs(values, self.form)

    def _results(self, items: Tensor, told: Offers) -> tuple[Tensor, Tensor | None]:
        placed, named = self._arguments.values(told)
        result = _attempt("encoder", self.network, items.long() if self.integers else items, *placed, **named)
        if isinstance(result, Tensor):
            return result, None
        pair = (
            isinstance(result, tuple | list) and [isinstance(each, Tensor) for each in result] == [True] * 2
        )
        require(pair, _no_choice(result))
        return result[0], result[1]

    @torch.no_grad()
    def _bind(self, items: Tensor, offers: Offers) -> None:
        example = items.long() if self.integers else items
        self._arguments = arguments_of("encoder", self.network, example, offers)
        self.inputs = ("items", *(name for name in offers if name in self._arguments))
        symbols, choice = self._results(items.clone(), offers)
        count, shape = len(items), tuple(symbols.shape[1:])
        require(
            symbols.shape[:1] == (count,) and symbols.numel(),
            f"the encoder gives shape {tuple(symbols.shape)} for {count} items: give symbols for each",
        )
        require(
            symbols.is_floating_point() or symbols.is_complex(),
            f"the encoder gives {symbols.dtype}: give real or complex floats",
        )
        form = Form((*shape, 2) if symbols.is_complex() else shape, symbols.is_complex())
        kind, mask_shape = "zeros" if RATE in self.inputs else "", shape
        if choice is not None:
            kind = _kind_of(choice, symbols)
            mask_shape = tuple(choice.shape[1:]) if kind == MASK else shape
        boolean = kind == MASK and choice is not None and choice.dtype == torch.bool
        self.form = Form(form.shape, form.complex, kind, mask_shape, boolean)


def in_pairs(values: Tensor, form: Form) -> Tensor:
    """(N, 2n): flat, with a zero beside an odd one out."""
    flat = values.flatten(1)
    return torch.cat([flat, torch.zeros_like(flat[:, :1])], 1) if math.prod(form.shape) % 2 else flat


def _kind_of(choice: Tensor, symbols: Tensor) -> str:
    refusal = _no_choice((symbols, choice))
    require(choice.shape[:1] == symbols.shape[:1] and not choice.is_complex(), refusal)
    values = choice.float()
    whole = bool(((values - values.round()).abs() < 1e-3).all() and values.min() > -0.5)
    if choice.numel() == len(choice) and choice.dtype != torch.bool:
        require(whole, refusal)
        return LENGTHS
    spreads = all(own in (1, full) for own, full in zip(choice.shape, symbols.shape, strict=False))
    require(whole and values.max() < 1.5 and spreads and choice.ndim <= symbols.ndim, refusal)
    return MASK


def _no_choice(result: Any) -> str:
    return (
        f"the encoder gives a {type(result).__name__}: return the symbols, or `(symbols, lengths)` with a "
        "whole number for each item, or `(symbols, mask)` with a mask that fits their shape and is 0 or 1 in "
        "`eval` mode"
    )


class Receiver(nn.Module):
    """Takes symbols as a `Sender` gives them, and in that shape any `symbol_variance` and `mask`.

    Attributes:
        inputs: The names of its arguments.
        shaped: As a `Sender`'s.
        flat: Whether the network is given its symbols as flat real values, and not in the encoder's form.
    """

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = unwrapped(network)
        self.inputs: tuple[str, ...] = ("symbols", NOISE_VARIANCE)
        self.shaped, self.flat = False, True
        self._form, self._arguments = Form(), Arguments()

    def bind(
        self, symbols: Tensor, form: Form | None = None, flat: bool = True, rate: Tensor | None = None
    ) -> None:
        """Finds what the decoder takes. Comes before the first call."""
        self._form, self.flat = form or Form(), flat
        column = torch.full((len(symbols), 1), 0.1)
        given = {NOISE_VARIANCE: column, SNR_DB: 100 * column, SYMBOL_VARIANCE: torch.full_like(symbols, 0.1)}
        given |= {MASK: torch.ones_like(symbols)} if self._form.choice else {}
        given |= {} if rate is None else {RATE: rate}
        offers = self._offers(given)
        taken = self._arguments = arguments_of("decoder", self.network, self._symbols(symbols), offers)
        extras = (name for name in DECODER_EXTRAS if name in taken or (name == MASK and LENGTHS in taken))
        self.inputs = ("symbols", NOISE_VARIANCE, *extras)

    def forward(self, symbols: Tensor, *told: Tensor) -> Tensor:
        placed, named = self._arguments.values(self._offers(dict(zip(self.inputs[1:], told, strict=True))))
        output = call("decoder", self.network, self._symbols(symbols), *placed, **named)
        return output.float() if output.is_floating_point() else output

    def _offers(self, given: Inputs) -> Inputs:
        """From the graph's inputs to the network's."""
        offers, form = dict(given), self._form
        if SYMBOL_VARIANCE in given:
            variance = self._arranged(given[SYMBOL_VARIANCE], self.flat)
            offers[SYMBOL_VARIANCE] = variance[..., 0] if form.complex and not self.flat else variance
        if MASK in given:
            sent = self._arranged(given[MASK], False) > 0.5
            sent = sent[:, None] if sent.ndim == 1 else sent
            # A length is rounded up to whole symbols, so it may reach the first value of one more channel.
            at = -1 if form.choice in (MASK, LENGTHS) else 0
            channels = sent.flatten(2)[:, :, at] if sent.ndim > 2 else sent
            offers[LENGTHS] = channels.long().sum(1)
            if form.choice == LENGTHS:
                sent = sent & channels[(..., *(None,) * (sent.ndim - 2))]
            own = [slice(None if length > 1 else -1, None) for length in form.mask_shape]
            mask = sent[(slice(None), *own, *(at,) * (sent.ndim - 1 - len(own)))]
            if self.flat and form.choice != MASK:
                mask = sent.flatten(1)
            offers[MASK] = mask if form.boolean else mask.float()
        return offers

    def _symbols(self, values: Tensor) -> Tensor:
        values = self._arranged(values, self.flat)
        return (
            torch.complex(values[..., 0], values[..., 1]) if self._form.complex and not self.flat else values
        )

    def _arranged(self, values: Tensor, flat: bool) -> Tensor:
        shape = self._form.shape
        if self.shaped:
            return values
        values = values[:, :-1] if math.prod(shape) % 2 else values
        return values if flat or len(shape) == 1 else values.reshape(-1, *shape)


@contextmanager
def shaped(sender: Sender, receiver: Receiver, on: bool = True) -> Iterator[None]:
    """Meanwhile the symbols pass between the two in their own shape, whatever size that has."""
    sender.shaped = receiver.shaped = on
    try:
        yield
    finally:
        sender.shaped = receiver.shaped = False


class Judge(nn.Module):
    def __init__(self, measure: Criterion) -> None:
        super().__init__()
        self.measure = measure

    def forward(self, output: Tensor, target: Tensor) -> Tensor:
        values = call("measure", self.measure, output, target).float()
        return values.flatten(1).mean(1) if values.ndim > 1 else values
