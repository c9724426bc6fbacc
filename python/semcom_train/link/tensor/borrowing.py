"""Working on the user's modules, and giving them back as they were."""

import copy
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Any

import torch
from torch import Tensor, nn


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


@contextmanager
def in_float32(*parts: nn.Module) -> Iterator[None]:
    """Weights in double or half precision are float32 meanwhile, which every graph and device can run.

    Afterwards each has its own type again. One that was not trained has its very values.
    """
    modules = dict.fromkeys(module for part in parts for module in part.modules())
    owners = {module: list(filter(_has_other_precision, _own_tensors(module))) for module in modules}
    kept = {id(each): (each, each.data) for tensors in owners.values() for each in tensors}
    hooks = [
        module.register_forward_pre_hook(_as_float32)
        for module, tensors in owners.items()
        if tensors and not isinstance(module, torch.jit.ScriptModule)
    ]
    for tensor, memory in kept.values():
        tensor.data = memory.float()
    try:
        yield
    finally:
        for hook in hooks:
            hook.remove()
        for tensor, memory in kept.values():
            if not torch.equal(tensor.data.cpu(), memory.float().cpu()):
                memory.copy_(tensor.data)
            tensor.data = memory


@contextmanager
def plain_attention() -> Iterator[None]:
    """Transformers compute as in training. Their fast path for `eval` gives other values at padding."""
    before = torch.backends.mha.get_fastpath_enabled()
    torch.backends.mha.set_fastpath_enabled(False)
    try:
        yield
    finally:
        torch.backends.mha.set_fastpath_enabled(before)


def _has_other_precision(tensor: Tensor) -> bool:
    return not nn.parameter.is_lazy(tensor) and tensor.is_floating_point() and tensor.dtype != torch.float32


def _as_float32(_: nn.Module, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
    """For code that casts its values to its layers' precision."""
    return tuple(x.float() if isinstance(x, Tensor) and x.is_floating_point() else x for x in inputs)


def _own_tensors(module: nn.Module) -> list[Tensor]:
    plain = [value for value in vars(module).values() if isinstance(value, Tensor)]
    return [*module.parameters(recurse=False), *module.buffers(recurse=False), *plain]
