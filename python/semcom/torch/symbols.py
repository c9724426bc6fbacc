"""A tensor of any shape and type as an array or a row of complex symbols, and back."""

import numpy as np
import torch
from torch import Tensor

from semcom.errors import InputError, require


def require_signal(x: object) -> None:
    if not isinstance(x, Tensor):
        raise InputError(f"the channel is given a {type(x).__name__}: give it one tensor")
    require(
        x.is_floating_point() or x.is_complex(),
        f"the channel is given {x.dtype}, and carries analog values: map tokens or bits to symbols first",
    )


def to_array(x: Tensor) -> np.ndarray:
    """In its own type where NumPy has it, and otherwise in single precision."""
    if x.dtype not in (torch.float16, torch.float64, torch.complex128):
        x = x.detach().to(torch.complex64 if x.is_complex() else torch.float32)
    return x.numpy(force=True)


def to_symbols(x: Tensor) -> Tensor:
    """(n,), in complex64, or in complex128 for doubles.

    Real values pair as i, q in the order of the flattened tensor. An odd one out pairs with a zero.
    """
    double = x.dtype in (torch.float64, torch.complex128)
    if x.is_complex():
        return x.reshape(-1).to(torch.complex128 if double else torch.complex64).resolve_conj()
    values = x.reshape(-1).to(torch.float64 if double else torch.float32)
    values = torch.nn.functional.pad(values, (0, len(values) % 2))
    return torch.complex(values[0::2], values[1::2])


def from_symbols(symbols: Tensor, like: Tensor) -> Tensor:
    """The inverse of `to_symbols`, in the shape and type of `like`."""
    if not like.is_complex():
        symbols = torch.view_as_real(symbols).reshape(-1)[: like.numel()]
    return symbols.to(like.dtype).reshape(like.shape)


def power(x: Tensor) -> Tensor:
    """|x|², with a gradient that is finite at zero."""
    return x.real.square() + x.imag.square() if x.is_complex() else x.square()
