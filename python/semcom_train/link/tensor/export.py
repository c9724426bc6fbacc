"""Writing one of the user's networks as a graph that is seen to give what torch gives."""

import logging
import os
import warnings
from collections.abc import Iterable
from pathlib import Path

import torch
from torch import nn

from semcom.errors import InputError
from semcom.link.codecs.tensor.network import OUTPUT, Network
from semcom_train.graphs import write_graph
from semcom_train.link.tensor.reference import Inputs, Reference

TRACED_ROWS = 3


def export(
    role: str,
    network: nn.Module,
    inputs: Inputs,
    path: Path,
    data: Iterable[Inputs] = (),
    rows: int = 64,
    output: str = OUTPUT,
    one_row: bool = True,
) -> None:
    """Traced on some rows of `inputs`, and held to their `Reference`, which explains `data` and `rows`.

    `one_row` allows a graph that takes only one row at a time.
    """
    reference = Reference(role, network.eval(), inputs, data, rows)
    traced = {name: values[:TRACED_ROWS].clone() for name, values in inputs.items()}
    differs = False
    writers = (_trace, _compile, _trace_one_row) if one_row else (_trace, _compile)
    for write in writers:
        try:
            write(network, traced, path, output)
            if reference.is_met_by(
                Network(path.parent, path.name, reference.expected.shape[1:], rows, output)
            ):
                return
            differs = True
        except Exception as error:  # the exporters' errors share no narrower base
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
    elif differs:
        remedy = "keep to torch's operations, with no `.data`, and no Python branch or loop on the batch size"
    elif any(weight.is_complex() for weight in (*network.parameters(), *network.buffers())):
        remedy = "it has complex weights. Keep their real and imaginary parts in real layers"
    else:
        remedy = "keep to operations that `torch.onnx.export` knows, and write `x.shape[0]` for `len(x)`"
    raise InputError(f"the {role} cannot be exported to ONNX ({cause}): {remedy}")


def _trace(network: nn.Module, inputs: Inputs, path: Path, output: str, any_rows: bool = True) -> None:
    """When it fails, torch's C++ prints the whole graph on standard output, whatever it is told."""
    axes = {name: {0: "rows"} for name in [*inputs, output]} if any_rows else {}
    kept = os.dup(1)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), 1)
        write_graph(network, inputs, [output], path, axes)
    finally:
        os.dup2(kept, 1)
        os.close(kept)


def _trace_one_row(network: nn.Module, inputs: Inputs, path: Path, output: str) -> None:
    """For code in which the count of rows is a Python number, as with `len(x)`. It runs more slowly."""
    _trace(network, {name: rows[:1] for name, rows in inputs.items()}, path, output, any_rows=False)


def _compile(network: nn.Module, inputs: Inputs, path: Path, output: str) -> None:
    """Takes seconds longer than tracing, and knows more operations: those on complex numbers, for one."""
    logging.disable(logging.CRITICAL)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            program = torch.onnx.export(
                network,
                tuple(inputs.values()),
                input_names=list(inputs),
                output_names=[output],
                dynamic_shapes=[{0: torch.export.Dim.AUTO}] * len(inputs),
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
