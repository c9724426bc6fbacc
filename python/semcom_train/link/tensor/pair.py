"""The user's encoder, decoder and measure, each behind the one signature that its graph has."""

import copy
import re
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from inspect import Parameter
from itertools import chain
from typing import Any

import torch
from torch import Tensor, nn

from semcom.errors import InputError, require
from semcom_train.link.tensor.arguments import noise_argument, unwrapped

Criterion = Callable[[Tensor, Tensor], Tensor]


def call(role: str, function: Any, *inputs: Tensor, **named: Tensor) -> Tensor:
    """The user's code, whose failure is told with what it was given."""
    try:
        result = function(*inputs, **named)
    except Exception as error:
        given = " and ".join(
            f"{each.dtype} of shape {tuple(each.shape)}" for each in (*inputs, *named.values())
        )
        first_line = str(error).strip().partition("\n")[0]
        cause = f"{type(error).__name__}: {first_line}"
        raise InputError(f"the {role} fails on {given} ({cause}){_remedy(role, function, cause)}") from error
    require(isinstance(result, Tensor), f"the {role} gives a {type(result).__name__}: return one tensor")
    return result


def _remedy(role: str, function: Any, cause: str) -> str:
    """For the failures that come of what a codec's networks are given."""
    cause = cause.lower()
    weights = function.parameters() if isinstance(function, nn.Module) else []
    other = [each.dtype for each in weights if each.is_floating_point() and each.dtype != torch.float32]
    if other and "type" in cause:
        return f": its weights are {other[0]}, so convert it with `.float()`"
    if role == "encoder" and re.search("indices|index tensor|longtensor", cause):
        return ": items come as float32, so take integers by `x.long()`, or give messages to `make_model`"
    if re.search("boolean value of tensor|converted to (python )?scalar", cause):
        return ": a Python `if` or `.item()` on the data cannot be exported, so use `torch.where`"
    if role == "decoder" and "complex" in cause:
        return ": symbols come as real i0, q0, i1, q1, ..., so join them with `torch.complex`"
    return ""


def require_module(role: str, network: Any) -> None:
    plain = isinstance(network, nn.Module) and not isinstance(unwrapped(network), torch.jit.ScriptModule)
    require(plain, f"the {role} is a {type(network).__name__}: give a plain nn.Module")


class Sender(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = unwrapped(network)

    def bind(self, items: Tensor) -> None:
        """Refuses an encoder that asks for more than its items."""
        noise_argument("encoder", self.network, items)

    def forward(self, items: Tensor) -> Tensor:
        symbols = call("encoder", self.network, items)
        if symbols.is_complex() and symbols.ndim == 2:
            return torch.view_as_real(symbols.resolve_conj()).flatten(1)
        return symbols


class Receiver(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = unwrapped(network)
        self._noise: Parameter | None = None

    def bind(self, symbols: Tensor) -> None:
        """Finds how the decoder takes the variance, if it does. Comes before the first call."""
        self._noise = noise_argument("decoder", self.network, symbols)

    def forward(self, symbols: Tensor, noise_variance: Tensor) -> Tensor:
        if self._noise is None:
            return call("decoder", self.network, symbols)
        if self._noise.kind == Parameter.POSITIONAL_ONLY:
            return call("decoder", self.network, symbols, noise_variance)
        return call("decoder", self.network, symbols, **{self._noise.name: noise_variance})


class Judge(nn.Module):
    def __init__(self, measure: Criterion) -> None:
        super().__init__()
        self.measure = measure

    def forward(self, output: Tensor, target: Tensor) -> Tensor:
        values = call("measure", self.measure, output, target).float()
        return values.flatten(1).mean(1) if values.ndim > 1 else values


@contextmanager
def borrowed(*parts: nn.Module) -> Iterator[None]:
    """The modules go back on their devices and in their modes, and after a failure with all that they held.

    A lazy layer that has found its shape keeps it.
    """
    modules = [module for part in parts for module in part.modules()]
    modes = [(module, module.training) for module in modules]
    homes = [(part, next(chain(part.parameters(), part.buffers()), torch.empty(0)).device) for part in parts]
    ready = [module for module in modules if not any(map(nn.parameter.is_lazy, _own_tensors(module)))]
    attributes = [(module, dict(vars(module))) for module in ready]
    contents = [
        (value, copy.copy(value))
        for module in ready
        for value in vars(module).values()
        if isinstance(value, list | deque | dict)
    ]
    tensors = [(each, each.data, each.detach().clone()) for module in ready for each in _own_tensors(module)]
    gradients = [(weight, weight.grad) for module in ready for weight in module.parameters(recurse=False)]
    try:
        yield
    except BaseException:
        for module, held in attributes:
            vars(module).clear()
            vars(module).update(held)
        for container, content in contents:
            container.clear()
            if isinstance(container, dict):
                container.update(content)
            else:
                container.extend(content)
        for tensor, memory, values in tensors:
            tensor.data = memory
            if memory.layout == torch.strided and not torch.equal(memory, values):
                memory.copy_(values)
        for weight, gradient in gradients:
            weight.grad = None if gradient is None else gradient.to(weight.device)
        raise
    finally:
        for part, device in homes:
            part.to(device)
        for module, training in modes:
            module.training = training


def _own_tensors(module: nn.Module) -> list[Tensor]:
    plain = [value for value in vars(module).values() if isinstance(value, Tensor)]
    return [*module.parameters(recurse=False), *module.buffers(recurse=False), *plain]
