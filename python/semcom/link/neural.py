"""A model's neural receiver: `decoder.onnx` on one thread."""

from functools import cached_property
from typing import Any

import numpy as np

from semcom import cards
from semcom.arrays import FloatArray
from semcom.errors import InputError, require
from semcom.link.model import DECODER_GRAPH, LinkModel

SYMBOLS_INPUT = "symbols"  # float32 (N, 2n): i0, q0, i1, q1, ...
NOISE_INPUT = "noise_variance"  # float32 (N, 1), per complex symbol; a graph may do without it
OUTPUT = "logits"  # float32 (N, messages)
MAX_GRAPH_BYTES = 256 << 20


class NeuralReceiver:
    """Loads the graph at the first call."""

    def __init__(self, model: LinkModel) -> None:
        self._config = model.config
        self._path = cards.member(model.folder, DECODER_GRAPH, MAX_GRAPH_BYTES)

    @cached_property
    def _session(self) -> Any:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        return onnxruntime.InferenceSession(self._path.read_bytes(), options, ["CPUExecutionProvider"])

    def logits(self, received: FloatArray, noise_variance: FloatArray) -> FloatArray:
        offered = {SYMBOLS_INPUT: received, NOISE_INPUT: noise_variance[:, None]}
        try:
            feeds = {port.name: offered[port.name] for port in self._session.get_inputs()}
            (logits,) = self._session.run([OUTPUT], feeds)
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            cause = " ".join(str(error).split())
            raise InputError(f"cannot run {self._path} ({cause}): export the model again") from error
        require(
            logits.shape == (len(received), self._config.messages),
            f"{self._path} does not give one logit for each message of the card: export the model again",
        )
        return np.asarray(logits, np.float32)
