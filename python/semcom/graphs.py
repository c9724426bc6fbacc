"""Opening ONNX graphs."""

from pathlib import Path
from typing import Any


def open_session(graph: bytes | Path, threads: int = 1) -> Any:
    """A quiet session on the CPU. Given a path, the graph may keep its weights in files beside it."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.inter_op_num_threads = threads, 1
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.log_severity_level = 4
    source = graph if isinstance(graph, bytes) else str(graph)
    return onnxruntime.InferenceSession(source, options, ["CPUExecutionProvider"])
