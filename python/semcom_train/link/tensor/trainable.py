"""A decoder's graph as a torch module, so that it can be trained without its Python class."""

from typing import Any

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn

from semcom.errors import require
from semcom.link.codecs.tensor.network import OUTPUT
from semcom_train.link.tensor.operators import OPERATORS

WARP = "semcom.warp"  # the name of the warp's weights, and the prefix of its values
WARP_TERMS = 7


class TrainableGraph(nn.Module):
    """Its weights are the graph's stored tensors of floats. The graph itself is never rebuilt."""

    def __init__(self, model: onnx.ModelProto) -> None:
        super().__init__()
        self._model, graph = model, model.graph
        unknown = sorted({node.op_type for node in graph.node} - OPERATORS.keys())
        require(not unknown, f"it uses {', '.join(unknown)}")
        require(not any(each.external_data for each in graph.initializer), "its weights lie in other files")
        self._nodes = [(node, {a.name: _attribute(a) for a in node.attribute}) for node in graph.node]
        self._stored = {each.name: torch.tensor(numpy_helper.to_array(each)) for each in graph.initializer}
        settings = {name for node in graph.node if node.op_type == "Resize" for name in node.input[1:]}
        self.weights = {
            name: nn.Parameter(value)
            for name, value in self._stored.items()
            if value.is_floating_point() and value.ndim and name not in settings
        }
        self._registered = nn.ParameterList(self.weights.values())
        self._one_row = any(port.type.tensor_type.shape.dim[0].dim_value == 1 for port in graph.input)

    def forward(self, **inputs: Tensor) -> Tensor:
        if self._one_row:
            return torch.vmap(self._run)({name: rows[:, None] for name, rows in inputs.items()})[:, 0]
        return self._run(inputs)

    def _run(self, inputs: dict[str, Tensor]) -> Tensor:
        values: dict[str, Any] = {**self._stored, **self.weights, **inputs, "": None}
        for node, attributes in self._nodes:
            result = OPERATORS[node.op_type](*(values[name] for name in node.input), **attributes)
            values.update(zip(node.output, result if isinstance(result, tuple) else [result], strict=False))
        return values[OUTPUT]

    def serialised(self) -> bytes:
        for each in self._model.graph.initializer:
            if each.name in self.weights:
                each.CopyFrom(numpy_helper.from_array(self.weights[each.name].detach().numpy(), each.name))
        return self._model.SerializeToString()


def _attribute(attribute: onnx.AttributeProto) -> Any:
    value = helper.get_attribute_value(attribute)
    if isinstance(value, onnx.TensorProto):
        return torch.tensor(numpy_helper.to_array(value))
    return value.decode() if isinstance(value, bytes) else value


def add_warp(model: onnx.ModelProto, scale: float) -> None:
    """Puts the same small map in front of every symbol, at first the identity, unless the graph has it.

    With s the symbol's power, bounded as p / (p + 4), it adds a weighted sum of (i, q), s (i, q), s² (i, q)
    and 1. That holds IQ imbalance, compression and an offset, in weights that a few items can teach.
    """
    graph = model.graph
    if any(each.name == WARP for each in graph.initializer):
        return
    warp = onnx.parser.parse_graph(f"""warp (float[N, W] symbols) => (float[N, W] warped) {{
        in_pairs = Constant <value_ints = [0, -1, 2]> ()
        in_rows = Shape(symbols)
        last = Constant <value_ints = [2]> ()
        knee = Constant <value_float = {4 * scale**2:.8e}> ()
        rms = Constant <value_float = {scale:.8e}> ()
        zero = Constant <value_float = 0.0> ()
        pairs = Reshape(symbols, in_pairs)
        squares = Mul(pairs, pairs)
        power = ReduceSum(squares, last)
        raised = Add(power, knee)
        bounded = Div(power, raised)
        third = Mul(pairs, bounded)
        fifth = Mul(third, bounded)
        zeros = Mul(bounded, zero)
        level = Add(zeros, rms)
        terms = Concat <axis = 2> (pairs, third, fifth, level)
        change = MatMul(terms, weights)
        moved = Add(pairs, change)
        warped = Reshape(moved, in_rows)
    }}""")
    names = {"symbols": "symbols", "weights": WARP}
    for node in warp.node:
        for ports in (node.input, node.output):
            ports[:] = [names.get(name, f"{WARP}.{name}") for name in ports]
    for node in graph.node:
        node.input[:] = [f"{WARP}.warped" if name == "symbols" else name for name in node.input]
    for index, node in enumerate(warp.node):
        graph.node.insert(index, node)
    graph.initializer.append(numpy_helper.from_array(np.zeros((WARP_TERMS, 2), np.float32), WARP))
