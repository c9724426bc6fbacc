"""An ONNX graph of a model folder, run on one thread."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from semcom.errors import InputError, require
from semcom.io import cards

MAX_GRAPH_BYTES = 512 << 20
CPU = "CPUExecutionProvider"
ROWS = 32  # at once, so that what lies between two layers stays in the cache


class Graph:
    """Loads the file at the first run."""

    def __init__(self, folder: Path, name: str, external_data: bool = False, provider: str = CPU) -> None:
        """With `external_data` the weights may lie in files beside the graph, as a user's own often do."""
        self._provider = provider if provider == CPU else provider_named(provider)
        self._external_data = external_data
        self.path = cards.member(folder, name, MAX_GRAPH_BYTES)

    @cached_property
    def _session(self) -> Any:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        source = str(self.path) if self._external_data else self.path.read_bytes()
        try:
            session = onnxruntime.InferenceSession(source, options, [self._provider], enable_fallback=False)
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise self._failure(error) from error
        session.disable_fallback()
        # A provider whose libraries are missing is left out with no error, and the CPU takes its place.
        require(
            self._provider in session.get_providers(),
            f"ONNX Runtime has {self._provider} and cannot start it: check its driver and its libraries",
        )
        return session

    @cached_property
    def inputs(self) -> list[Any]:
        """Each has a `name`, a `type` and a `shape`."""
        return list(self._session.get_inputs())

    def loaded(self) -> "Graph":
        """Refuses a damaged file now."""
        _ = self.inputs
        return self

    def run(self, offered: Mapping[str, NDArray[Any]], *outputs: str) -> list[NDArray[Any]]:
        """The graph takes those of the `offered` inputs that it has."""
        ports = self.inputs
        try:
            return list(self._session.run(list(outputs), {port.name: offered[port.name] for port in ports}))
        except Exception as error:
            raise self._failure(error) from error

    def run_rows(self, offered: Mapping[str, NDArray[Any]], *outputs: str) -> list[NDArray[Any]]:
        """For a graph that treats each row of its inputs alone."""
        count = max(map(len, offered.values()))
        if count <= ROWS:
            return self.run(offered, *outputs)
        parts = [
            self.run({name: each[start : start + ROWS] for name, each in offered.items()}, *outputs)
            for start in range(0, count, ROWS)
        ]
        return [np.concatenate(each) for each in zip(*parts, strict=True)]

    def _failure(self, error: Exception) -> InputError:
        remedy = "export the model again" if self._provider == CPU else f"try it without {self._provider}"
        return InputError(f"cannot run {self.path} ({' '.join(str(error).split())}): {remedy}")


def provider_named(name: str) -> str:
    """One of ONNX Runtime's execution providers, in any letter case, and with or without that ending."""
    import onnxruntime

    available = {
        each.removesuffix("ExecutionProvider"): each for each in onnxruntime.get_available_providers()
    }
    for short, full in available.items():
        if name.lower() in (short.lower(), full.lower()):
            return full
    raise InputError(
        f"this ONNX Runtime has no provider {name!r}: choose from {', '.join(available)}, or install a build "
        "that has it, such as onnxruntime-gpu"
    )
