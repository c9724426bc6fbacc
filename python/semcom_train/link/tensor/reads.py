"""Seeing where a network takes values out of torch and into Python, which a graph cannot follow."""

import inspect
import traceback
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

_VALUES = {"__bool__", "__float__", "__int__", "__index__", "__complex__", "__contains__", "__array__"}
_VALUES |= {"item", "tolist", "numpy", "equal", "allclose", "is_nonzero"}
_COUNTS = {"nonzero", "argwhere", "unique", "masked_select"}  # whose shapes tell of the values
_GUARDS = {"isnan", "isinf", "isfinite"}  # the code behind them may stop in a debugger, so it is never run
_SIZES = {"size", "numel"}  # which are tensors too, while torch traces
_CASTS = {"to", "type_as", "view_as", "expand_as", "reshape_as"}  # which take values from one tensor only


class Reads(TorchFunctionMode):
    """Follows what is computed from `inputs`. The first test at the place `reverse` gets the wrong answer.

    The first tests of a tensor's truth get the given `answers`, whatever it holds.

    Attributes:
        conditions: Each such tensor, in turn.
        answers: What each of those was taken to be.
        places: Each file and line that read such a value.
        tests: Those that read it as true or false.
    """

    def __init__(
        self, inputs: list[Tensor], reverse: str | None = None, answers: Sequence[bool] = ()
    ) -> None:
        super().__init__()
        self.conditions: list[Tensor] = []
        self.answers = list(answers)
        self.places: list[str] = []
        self.tests: list[str] = []
        self._reverse = reverse
        self._derived = {_memory(each): each for each in inputs}  # kept, so that no address is used again

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result, name = func(*args, **(kwargs or {})), getattr(func, "__name__", "")
        sources = args[:1] if name in _CASTS else [args, list((kwargs or {}).values())]
        derived = [each for each in _tensors(sources) if _memory(each) in self._derived]
        if not derived or name in _GUARDS or name in _SIZES or isinstance(result, torch.Size):
            return result
        if name == "__bool__":
            if len(self.answers) == len(self.conditions):
                self.answers.append(result)
            result = self.answers[len(self.conditions)]
            self.conditions.append(args[0])
        masked = name == "__getitem__" and any(each.dtype == torch.bool for each in derived)
        if name in _VALUES or name in _COUNTS or masked:
            place = _place()
            self.places.append(place)
            if isinstance(result, bool) and place not in self.tests:
                self.tests.append(place)
                return not result if place == self._reverse else result
        for each in _tensors(args[0] if name == "__setitem__" else result):
            self._derived[_memory(each)] = each
        return result


def _tensors(values: Any) -> Iterator[Tensor]:
    if isinstance(values, Tensor):
        yield values
    elif isinstance(values, list | tuple):
        for each in values:
            yield from _tensors(each)


def _memory(tensor: Tensor) -> int:
    """A tensor shares it with its views."""
    try:
        return tensor.untyped_storage().data_ptr() or id(tensor)
    except RuntimeError:  # a sparse tensor, say
        return id(tensor)


def _place() -> str:
    ours = (str(Path(torch.__file__).parent) + "/", __file__)
    frames = (
        (frame.f_code.co_filename, line) for frame, line in traceback.walk_stack(inspect.currentframe())
    )
    file, line = next(each for each in frames if not each[0].startswith(ours))
    return f"line {line} of {Path(file).name}"
