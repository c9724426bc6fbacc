"""One graph of a tensor codec, run on any number of rows."""

from pathlib import Path

import numpy as np

from semcom.array_types import FloatArray
from semcom.errors import require
from semcom.io.onnx_graph import Graph

OUTPUT = "result"


class Network:
    def __init__(
        self, folder: Path, name: str, shape: tuple[int, ...], rows: int, output: str = OUTPUT
    ) -> None:
        """It gives `shape` for each row, and takes `rows` of them at once unless the graph is for one."""
        self._graph, self._shape, self._rows = Graph(folder, name), shape, rows
        self.path, self._output = self._graph.path, output

    def __call__(self, **inputs: np.ndarray) -> FloatArray:
        count = len(next(iter(inputs.values())))
        result = np.empty((count, *self._shape), np.float32)
        step = 1 if any(port.shape[:1] == [1] for port in self._graph.inputs) else self._rows
        for start in range(0, count, step):
            part = slice(start, start + step)
            (given,) = self._graph.run({name: rows[part] for name, rows in inputs.items()}, self._output)
            require(
                np.shape(given) == result[part].shape,
                f"{self.path} gives shape {np.shape(given)}, not {result[part].shape}: export it again",
            )
            result[part] = given
        return result
