"""Writing one of the user's networks as a graph that is seen to give what torch gives."""

import logging
import os
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import torch
from torch import nn

from semcom.errors import InputError
from semcom.link.codecs.tensor.network import OUTPUT, Network
from semcom_train.graphs import write_graph
from semcom_train.link.tensor.branches import Alone, BranchError, EveryPath
from semcom_train.link.tensor.reference import USE_AIR, Inputs, Reference

TRACED_ROWS = 3

#: For each input, its axes of any length beside the rows.
Axes = Mapping[str, Sequence[int]]
Writer = Callable[[nn.Module, Inputs, Path, str, Axes], None]


def export(
    role: str,
    network: nn.Module,
    inputs: Inputs,
    path: Path,
    data: Iterable[Inputs] = (),
    rows: int = 64,
    output: str = OUTPUT,
    one_row: bool = True,
    axes: Sequence[int] = (),
) -> None:
    """Traced on some rows of `inputs`, and held to their `Reference`, which explains `data` and `rows`.

    `one_row` allows a graph that takes only one row at a time. The `axes` take any length, in each input that
    has the shape of the first.
    """
    first, data = next(iter(inputs.values())), list(data)
    grown = {name: axes if values.shape == first.shape else () for name, values in inputs.items()}
    traced = {name: values[:TRACED_ROWS].clone() for name, values in inputs.items()}

    def meets(reference: Reference, write: Writer, module: nn.Module) -> bool:
        write(module, traced, path, output, grown)
        graph = Network(path.parent, path.name, output)
        return reference.is_met_by(lambda **given: graph.run(given, rows))

    try:
        reference = Reference(role, network.eval(), inputs, data, rows)
    except BranchError:
        with suppress(Exception):  # the exporter's errors share no narrower base
            alone = Alone(network).eval()
            if one_row and meets(
                Reference(role, alone, inputs, data, 1), _trace_one_row, EveryPath(network).eval()
            ):
                return
        raise
    attempts: list[tuple[Writer, nn.Module]] = [(_trace, network), (_compile, network)]
    if axes and role == "encoder":
        attempts.insert(1, (_trace, _RootOfSize(network, reference.expected[0].numel())))
    if one_row:
        attempts.append((_trace_one_row, network))
    differs = False
    for write, module in attempts:
        try:
            if meets(reference, write, module):
                return
            differs = True
        except Exception as error:
            while error.__cause__ and isinstance(error.__cause__, Exception):
                error = error.__cause__
            cause = str(error).strip().partition("\n")[0][:200]
    if differs:
        cause = "its graph does not give what torch gives"
    if differs and reference.read_at:
        remedy = (
            f"at {reference.read_at}, Python reads the data for an `if`, `.item()` or NumPy, and a graph "
            "would freeze that value. Keep to torch's operations"
        )
    elif differs and axes:
        remedy = "keep its sizes away from `math`, NumPy and `int`, which freeze them: write `k ** 0.5`"
    elif differs:
        remedy = "keep to torch's operations, with no `.data`, and no Python branch or loop on the batch size"
    elif any(weight.is_complex() for weight in (*network.parameters(), *network.buffers())):
        remedy = f"it has complex weights. Keep their two parts in real layers, or {USE_AIR}"
    else:
        remedy = "keep to operations that `torch.onnx.export` knows, and write `x.shape[0]` for `len(x)`"
    raise InputError(f"the {role} cannot be exported to ONNX ({cause}): {remedy}")


def _trace(
    network: nn.Module, inputs: Inputs, path: Path, output: str, grown: Axes, any_rows: bool = True
) -> None:
    """When it fails, torch's C++ prints the whole graph on standard output, whatever it is told."""
    rows = {0: "rows"} if any_rows else {}
    axes = {name: rows | {axis: f"side_{axis}" for axis in grown.get(name, ())} for name in [*inputs, output]}
    kept = os.dup(1)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), 1)
        if any(isinstance(each, torch.jit.ScriptModule) for each in network.modules()):
            with warnings.catch_warnings():  # the exporter takes TorchScript only as a whole
                warnings.simplefilter("ignore")
                network = torch.jit.trace(network, tuple(inputs.values()), check_trace=False)
        write_graph(network, inputs, [output], path, axes)
    finally:
        os.dup2(kept, 1)
        os.close(kept)


def _trace_one_row(network: nn.Module, inputs: Inputs, path: Path, output: str, grown: Axes) -> None:
    """For code in which the count of rows is a Python number, as with `len(x)`. It runs more slowly."""
    _trace(network, {name: rows[:1] for name, rows in inputs.items()}, path, output, grown, any_rows=False)


class _RootOfSize(nn.Module):
    """For tracing a norm with `math.sqrt(k)` or NumPy's, which would freeze the count of values `k`."""

    def __init__(self, network: nn.Module, traced_values: int) -> None:
        super().__init__()
        self.network, self._traced_values = network, traced_values
        self.eval()

    def forward(self, *inputs: torch.Tensor) -> torch.Tensor:
        symbols = self.network(*inputs)
        return symbols * (symbols[0].numel() / self._traced_values) ** 0.5


class _Listed(nn.Module):
    """Has one argument, whatever `*args` the network has, so that its dynamic shapes are a plain list."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, inputs: list[torch.Tensor]) -> torch.Tensor:
        return self.network(*inputs)


def _compile(network: nn.Module, inputs: Inputs, path: Path, output: str, grown: Axes) -> None:
    """Takes seconds longer than tracing, and knows more operations: those on complex numbers, for one."""
    logging.disable(logging.CRITICAL)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            program = torch.onnx.export(
                _Listed(network).eval(),
                (list(inputs.values()),),
                input_names=list(inputs),
                output_names=[output],
                dynamic_shapes=[
                    [dict.fromkeys([0, *each], torch.export.Dim.AUTO) for each in grown.values()]
                ],
                opset_version=18,
                dynamo=True,
                verbose=False,
            )
    finally:
        logging.disable(logging.NOTSET)
    assert program is not None
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, with the paths of the user's files
    path.write_bytes(program.model_proto.SerializeToString())
