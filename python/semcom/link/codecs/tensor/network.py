"""One graph of a tensor codec, run on any number of rows."""

from pathlib import Path

import numpy as np

from semcom.array_types import FloatArray
from semcom.errors import require
from semcom.io.onnx_graph import CPU, Graph

OUTPUT = "result"


class Network:
    def __init__(self, folder: Path, name: str, output: str = OUTPUT, provider: str = CPU) -> None:
        self._graph, self._output = Graph(folder, name, provider=provider), output
        self.path = self._graph.path

    def load(self) -> None:
        """Refuses a damaged file now."""
        self._graph.loaded()

    def run(
        self, inputs: dict[str, np.ndarray], rows: int, shape: tuple[int, ...] | None = None
    ) -> FloatArray:
        """It takes `rows` at once unless the graph is for one, and must give any `shape` for each."""
        count, results = len(next(iter(inputs.values()))), []
        step = 1 if any(port.shape[:1] == [1] for port in self._graph.inputs) else rows
        for start in range(0, count, step):
            part = {name: values[start : start + step] for name, values in inputs.items()}
            (given,) = self._graph.run(part, self._output)
            wanted = (min(step, count - start), *(np.shape(given)[1:] if shape is None else shape))
            require(
                np.shape(given) == wanted,
                f"{self.path} gives shape {np.shape(given)}, not {wanted}: export it again",
            )
            results.append(given.astype(np.float32, copy=False))
        if not results:
            return np.empty((0, *(shape or ())), np.float32)
        return results[0] if len(results) == 1 else np.concatenate(results)
