"""The tensor codec's measures of error."""

from typing import Any

import numpy as np

from semcom.array_types import FloatArray
from semcom.link.codecs.codec import Measure
from semcom.link.codecs.tensor.config import TensorConfig
from semcom.link.codecs.tensor.network import Network
from semcom.link.messages import Values
from semcom.link.pictures import sides

BEST_PSNR_DB = 100.0  # of a picture that came whole


class TensorMeasure(Measure):
    """NMSE is pooled, and so is the accuracy of tokens. PSNR and a user's measure are means over items."""

    def __init__(self, config: TensorConfig, own: Network | None) -> None:
        self._config, self._own = config, own

    def sums(self, sent: Values, readings: Values) -> tuple[float, ...]:
        config = self._config
        if config.resizing:
            config = config.at(sides(config.shaped(sent).shape[1:]))
        outputs = np.asarray(readings["items"], np.float32).reshape(-1, *config.output_shape)
        targets = config.targets(sent["items"])
        given, wanted, right, labels = outputs, targets, 0, 0
        if config.target == "class":
            known = config.known(targets)
            scored = known.reshape(len(known), -1).any(1)
            given = np.moveaxis(outputs, config.classes_at, -1)[known]
            wanted = targets[known][:, None] == np.arange(given.shape[1])
            right, labels = int(np.count_nonzero(given.argmax(1) == targets[known])), len(given)
            outputs, targets = outputs[scored], targets[scored].astype(np.int64)
        if not len(outputs):
            return (0,) * 7
        squares = np.square(given - wanted, dtype=np.float64).reshape(len(given), -1)
        shares = squares.mean(1) / (1 - config.black) ** 2
        psnr_db = -10 * np.log10(np.maximum(shares, 10 ** (-BEST_PSNR_DB / 10)))
        own = 0.0
        if self._own:
            own = self._own.run({"output": outputs, "target": targets}, config.rows, ()).sum(dtype=np.float64)
        energy = np.square(wanted, dtype=np.float64).sum()
        return len(outputs), squares.sum(), energy, psnr_db.sum(), right, labels, own

    def summary(self, sums: FloatArray | None) -> dict[str, Any]:
        totals = (0,) * 7 if sums is None else np.asarray(sums).tolist()
        scored, square, energy, psnr_db, right, labels, own = totals
        config = self._config
        means = {
            "psnr_db": (config.picture and config.target == "item", psnr_db, scored),
            "accuracy": (config.target == "class", right, labels),
            "distortion": (config.own_measure, own, scored),
        }
        return {
            "scored": int(scored),
            "nmse": square / energy if energy else None,
            **{key: total / count if count else None for key, (has, total, count) in means.items() if has},
        }
