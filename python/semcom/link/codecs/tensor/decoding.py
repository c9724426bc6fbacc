"""A tensor codec's receiver: bursts to readings."""

from collections.abc import Sequence

import numpy as np

from semcom.array_types import ComplexArray, FloatArray
from semcom.link.codecs.codec import Decoding
from semcom.link.codecs.tensor.config import TensorConfig
from semcom.link.codecs.tensor.graphs import Graphs, mean_snr_db
from semcom.link.codecs.tensor.payload import Layout
from semcom.link.messages import Values
from semcom.modem.synchronising import Burst


def columns(config: TensorConfig) -> tuple[str, ...]:
    """The keys of its readings that go into tables."""
    own: tuple[str, ...] = ()
    if config.target == "class":
        own = ("tokens" if config.label_shape else "class", "confidence")
    if config.resizing:
        own += ("height_px", "width_px")
    return (*own, "sent_symbols") if config.resizing or config.choice else own


def sizes(config: TensorConfig, count: int) -> Values:
    """What says the size of so many pictures, where a message has made them flat."""
    height, width = config.sides
    return {"height_px": np.full(count, height), "width_px": np.full(count, width)}


class TensorDecoding(Decoding):
    method = "neural"

    def __init__(self, graphs: Graphs, layout: Layout) -> None:
        self._graphs, self._layout = graphs, layout

    def decode(self, bursts: Sequence[Burst]) -> list[Values]:
        if self._layout.has_notes:
            return [self._decode([burst], [1]) for burst in bursts]
        counts = [self._layout.count(burst.payload, burst.noise_variance) for burst in bursts]
        values, stops = self._decode(bursts, counts), np.cumsum(counts).tolist()
        return [
            {key: array[stop - count : stop] for key, array in values.items()}
            for count, stop in zip(counts, stops, strict=True)
        ]

    def decode_singles(
        self, payloads: Sequence[ComplexArray] | ComplexArray, snr_db: FloatArray, link_snr_db: FloatArray
    ) -> Values:
        if self._layout.has_notes:
            return super().decode_singles(payloads, snr_db, link_snr_db)
        rows = np.asarray(payloads)
        variance = np.repeat(10 ** (-snr_db / 10), rows.shape[1])
        return self._readings(rows.ravel(), variance, snr_db, np.ones(1, bool))

    def _decode(self, bursts: Sequence[Burst], counts: Sequence[int]) -> Values:
        """Bursts whose payloads, end to end, make one. A count of 1 stands for all items of a lone burst."""
        return self._readings(
            np.concatenate([burst.payload for burst in bursts]),
            np.concatenate([burst.noise_variance for burst in bursts]),
            np.repeat([burst.snr_db for burst in bursts], counts),
            np.repeat([burst.steady for burst in bursts], counts),
        )

    def _readings(
        self, payload: ComplexArray, variance: FloatArray, snr_db: FloatArray, steady: np.ndarray
    ) -> Values:
        """An item whose burst was not `steady` has the mean variance of its own symbols."""
        contents = self._layout.unpack(payload, variance)
        assert contents, "only payloads that hold items are decoded"
        assert contents.variance is not None
        if not steady.all():
            snr_db = np.where(steady, snr_db, mean_snr_db(contents.variance))
        config, outputs = contents.config, self._graphs.decode(contents, snr_db)
        readings = {"items": outputs}
        if config.target == "class":
            readings |= _classes(config, outputs)
        if config.resizing:
            readings |= sizes(config, len(outputs))
        if self._layout.has_notes:
            readings["sent_symbols"] = np.full(len(outputs), len(payload) / len(outputs))
        return readings


def _classes(config: TensorConfig, probabilities: FloatArray) -> dict[str, np.ndarray]:
    """The confidence of a sequence is that of its least certain token."""
    likeliest, confidence = probabilities.argmax(config.classes_at), probabilities.max(config.classes_at)
    if not config.label_shape:
        return {"class": likeliest, "confidence": confidence}
    rows = likeliest.reshape(len(likeliest), -1).tolist()
    texts = np.array([" ".join(map(str, row)) for row in rows])
    return {"tokens": texts, "confidence": confidence.reshape(len(rows), -1).min(1)}
