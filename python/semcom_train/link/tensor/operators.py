"""ONNX's operators, of opsets 17 and 18, in torch. Each takes a node's inputs, and its attributes by name."""

import math
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

_TYPES = {1: torch.float32, 6: torch.int32, 7: torch.int64, 9: torch.bool, 11: torch.float64}


def _pad(x: Tensor, pads: Any, value: Tensor | None = None, mode: str = "constant") -> Tensor:
    """`pads` has every axis's beginning, and then every axis's end."""
    axes = len(pads) // 2
    sides = [int(pads[axis + end]) for axis in reversed(range(axes)) for end in (0, axes)]
    if mode == "constant":
        return functional.pad(x, sides, value=0 if value is None else float(value))
    return functional.pad(x, sides[: 2 * (x.ndim - 2)], {"edge": "replicate"}.get(mode, mode))


def _conv(x: Tensor, weight: Tensor, bias: Tensor | None = None, **a: Any) -> Tensor:
    convolve = getattr(functional, f"conv{x.ndim - 2}d")
    x = _pad(x, a.get("pads", []))
    return convolve(x, weight, bias, a.get("strides", 1), 0, a.get("dilations", 1), a.get("group", 1))


def _conv_transpose(x: Tensor, weight: Tensor, bias: Tensor | None = None, **a: Any) -> Tensor:
    padding = a["pads"][: x.ndim - 2] if "pads" in a else 0
    more = a.get("output_padding", 0), a.get("group", 1), a.get("dilations", 1)
    return getattr(functional, f"conv_transpose{x.ndim - 2}d")(
        x, weight, bias, a.get("strides", 1), padding, *more
    )


def _pool(kind: str, x: Tensor, **a: Any) -> Tensor:
    options = {"ceil_mode": bool(a.get("ceil_mode"))}
    if kind == "avg":
        options["count_include_pad"] = bool(a.get("count_include_pad"))
    padding = a["pads"][: x.ndim - 2] if "pads" in a else 0
    return getattr(functional, f"{kind}_pool{x.ndim - 2}d")(
        x, a["kernel_shape"], a.get("strides", 1), padding, **options
    )


def _gemm(x: Tensor, y: Tensor, bias: Tensor | None = None, **a: Any) -> Tensor:
    product = a.get("alpha", 1) * (x.T if a.get("transA") else x) @ (y.T if a.get("transB") else y)
    return product if bias is None else product + a.get("beta", 1) * bias


def _reduce(function: Any, x: Tensor, axes: Any = None, keepdims: int = 1, **_: Any) -> Tensor:
    return function(
        x, dim=[int(axis) for axis in (range(x.ndim) if axes is None else axes)], keepdim=bool(keepdims)
    )


def _reshape(x: Tensor, shape: Tensor, allowzero: int = 0) -> Tensor:
    sides = shape.tolist()
    if not allowzero:  # a 0 then keeps the input's side
        sides = [x.shape[axis] if side == 0 else side for axis, side in enumerate(sides)]
    return x.reshape(sides)


def _unsqueeze(x: Tensor, axes: Tensor) -> Tensor:
    return reduce(torch.unsqueeze, sorted((axes.flatten() % (x.ndim + axes.numel())).tolist()), x)


def _gather(x: Tensor, indices: Tensor, axis: int = 0) -> Tensor:
    return x[(slice(None),) * (axis % x.ndim) + (indices,)]


def _slice(x: Tensor, starts: Tensor, ends: Tensor, axes: Any = None, steps: Any = None) -> Tensor:
    for n, axis in enumerate(range(len(starts)) if axes is None else axes.tolist()):
        kept = range(x.shape[axis])[int(starts[n]) : int(ends[n]) : 1 if steps is None else int(steps[n])]
        x = x.index_select(axis, torch.tensor(kept, dtype=torch.int64))
    return x


def _split(x: Tensor, split: Tensor | None = None, axis: int = 0, num_outputs: int = 1) -> tuple[Tensor, ...]:
    return x.chunk(num_outputs, axis) if split is None else x.split(split.tolist(), axis)


def _resize(x: Tensor, roi: Any = None, scales: Any = None, sizes: Any = None, **a: Any) -> Tensor:
    sides = (torch.tensor(x.shape) * scales).long() if sizes is None else sizes
    linear = ("linear", "bilinear", "trilinear")[x.ndim - 3]
    mode = {"nearest": "nearest", "linear": linear, "cubic": "bicubic"}[a.get("mode", "nearest")]
    corners = True if a.get("coordinate_transformation_mode") == "align_corners" else None
    return functional.interpolate(x, sides.tolist()[2 - x.ndim :], mode=mode, align_corners=corners)


def _batch_norm(x: Tensor, scale: Tensor, bias: Tensor, mean: Tensor, variance: Tensor, **a: Any) -> Tensor:
    return functional.batch_norm(x, mean.detach(), variance.detach(), scale, bias, eps=a.get("epsilon", 1e-5))


def _plain(function: Any) -> Any:
    return lambda *inputs, **_: function(*inputs)


_SAME = (  # in torch, but for the case of their names
    "Abs",
    "Add",
    "Atan",
    "Ceil",
    "Cos",
    "Erf",
    "Exp",
    "Floor",
    "Greater",
    "Less",
    "Log",
    "MatMul",
    "Mul",
    "Neg",
    "Pow",
    "Reciprocal",
    "Relu",
    "Round",
    "Sigmoid",
    "Sign",
    "Sin",
    "Sqrt",
    "Sub",
    "Tanh",
    "Where",
)
_RENAMED = {
    "And": "logical_and",
    "Clip": "clamp",
    "Equal": "eq",
    "GreaterOrEqual": "ge",
    "Identity": "clone",
    "IsNaN": "isnan",
    "LessOrEqual": "le",
    "Not": "logical_not",
    "Or": "logical_or",
    "Range": "arange",
}
_REDUCTIONS = {"Mean": torch.mean, "Sum": torch.sum, "Max": torch.amax, "Min": torch.amin, "L2": torch.norm}

OPERATORS: dict[str, Callable[..., Any]] = {
    **{name: _plain(getattr(torch, name.lower())) for name in _SAME},
    **{name: _plain(getattr(torch, ours)) for name, ours in _RENAMED.items()},
    **{f"Reduce{name}": partial(_reduce, function) for name, function in _REDUCTIONS.items()},
    "AveragePool": partial(_pool, "avg"),
    "BatchNormalization": _batch_norm,
    "Cast": lambda x, to, **_: x.to(_TYPES[to]),
    "Concat": lambda *parts, axis: torch.cat(parts, axis),
    "Constant": lambda **value: torch.as_tensor(*value.values()),
    "ConstantOfShape": lambda shape, value=0.0: torch.as_tensor(value).reshape(()).expand(shape.tolist()),
    "Conv": _conv,
    "ConvTranspose": _conv_transpose,
    "DepthToSpace": lambda x, blocksize, **_: functional.pixel_shuffle(x, blocksize),
    "Div": lambda x, y: torch.div(x, y, rounding_mode=None if x.is_floating_point() else "trunc"),
    "Einsum": lambda *parts, equation: torch.einsum(equation, *parts),
    "Elu": lambda x, alpha=1.0: functional.elu(x, alpha),
    "Expand": lambda x, shape: x.expand(torch.broadcast_shapes(x.shape, shape.tolist())),
    "Flatten": lambda x, axis=1: x.reshape(math.prod(x.shape[:axis]), -1),
    "Gather": _gather,
    "Gemm": _gemm,
    "GlobalAveragePool": lambda x: _reduce(torch.mean, x, range(2, x.ndim)),
    "HardSigmoid": lambda x, alpha=0.2, beta=0.5: (alpha * x + beta).clamp(0, 1),
    "HardSwish": functional.hardswish,
    "InstanceNormalization": lambda x, w, b, epsilon=1e-5: functional.instance_norm(
        x, None, None, w, b, eps=epsilon
    ),
    "LayerNormalization": lambda x, w, b=None, epsilon=1e-5, **_: functional.layer_norm(
        x, w.shape, w, b, epsilon
    ),
    "LeakyRelu": lambda x, alpha=0.01: functional.leaky_relu(x, alpha),
    "LogSoftmax": lambda x, axis=-1: x.log_softmax(axis),
    "Max": lambda *parts: reduce(torch.maximum, parts),
    "MaxPool": partial(_pool, "max"),
    "Min": lambda *parts: reduce(torch.minimum, parts),
    "Mod": lambda x, y, fmod=0: torch.fmod(x, y) if fmod else x % y,
    "Pad": _pad,
    "PRelu": lambda x, slope: torch.where(x < 0, slope * x, x),
    "ReduceProd": partial(_reduce, lambda x, dim, keepdim: x.prod(*dim, keepdim=keepdim)),
    "Reshape": _reshape,
    "Resize": _resize,
    "Selu": _plain(functional.selu),
    "Shape": lambda x, start=0, end=None: torch.tensor(x.shape[start:end], dtype=torch.int64),
    "Slice": _slice,
    "Softmax": lambda x, axis=-1: x.softmax(axis),
    "Softplus": functional.softplus,
    "Split": _split,
    "Squeeze": lambda x, axes=None: x.squeeze() if axes is None else x.squeeze(axes.flatten().tolist()),
    "Tile": lambda x, repeats: x.repeat(repeats.tolist()),
    "Transpose": lambda x, perm: x.permute(perm),
    "Unsqueeze": _unsqueeze,
}
