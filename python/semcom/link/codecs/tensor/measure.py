"""The tensor codec's measures of error."""

from typing import Any

import numpy as np

from semcom.array_types import FloatArray
from semcom.link.codecs.codec import Measure
from semcom.link.codecs.tensor.config import TensorConfig
from semcom.link.codecs.tensor.network import Network
from semcom.link.messages import Values

BEST_PSNR_DB = 100.0  # of a picture that came whole


class TensorMeasure(Measure):
    """NMSE is pooled. PSNR and the user's own measure are means over the items."""

    def __init__(self, config: TensorConfig, own: Network | None) -> None:
        self._config, self._own = config, own

    def sums(self, sent: Values, readings: Values) -> tuple[float, ...]:
        config = self._config
        outputs = np.asarray(readings["items"], np.float32).reshape(-1, *config.output_shape)
        wanted = targets = config.targets(sent["items"])
        right = 0
        if config.target == "class":
            known = config.known(targets)
            outputs, targets = outputs[known], targets[known].astype(np.int64)
            wanted = targets[:, None] == np.arange(outputs.shape[1])
            right = int(np.count_nonzero(outputs.argmax(1) == targets))
        if not len(outputs):
            return (0,) * 6
        squares = np.square(outputs - wanted, dtype=np.float64).reshape(len(outputs), -1)
        psnr_db = -10 * np.log10(np.maximum(squares.mean(1), 10 ** (-BEST_PSNR_DB / 10)))
        own = self._own(output=outputs, target=targets).sum(dtype=np.float64) if self._own else 0.0
        energy = np.square(wanted, dtype=np.float64).sum()
        return len(outputs), squares.sum(), energy, psnr_db.sum(), right, own

    def summary(self, sums: FloatArray | None) -> dict[str, Any]:
        scored, square, energy, psnr_db, right, own = (0,) * 6 if sums is None else np.asarray(sums).tolist()
        config = self._config
        means = {
            "psnr_db": (config.picture and config.target == "item", psnr_db),
            "accuracy": (config.target == "class", right),
            "distortion": (config.own_measure, own),
        }
        return {
            "scored": int(scored),
            "nmse": square / energy if energy else None,
            **{key: total / scored if scored else None for key, (has, total) in means.items() if has},
        }
