"""An ONNX graph of a model folder, run on one thread."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from semcom import cards
from semcom.errors import InputError

MAX_GRAPH_BYTES = 256 << 20


class Graph:
    """Loads the file at the first run."""

    def __init__(self, folder: Path, name: str) -> None:
        self.path = cards.member(folder, name, MAX_GRAPH_BYTES)

    @cached_property
    def _session(self) -> Any:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        return onnxruntime.InferenceSession(self.path.read_bytes(), options, ["CPUExecutionProvider"])

    def run(self, offered: Mapping[str, NDArray[Any]], *outputs: str) -> list[NDArray[Any]]:
        """The graph takes those of the `offered` inputs that it has."""
        try:
            feeds = {port.name: offered[port.name] for port in self._session.get_inputs()}
            return list(self._session.run(list(outputs), feeds))
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            cause = " ".join(str(error).split())
            raise InputError(f"cannot run {self.path} ({cause}): export the model again") from error
