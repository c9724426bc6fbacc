"""From received symbols to a posterior over the messages, and the decisions taken from it."""

import math
from dataclasses import dataclass

import numpy as np

from semcom.array_types import ComplexArray, FloatArray, IntArray
from semcom.errors import InputError, require
from semcom.io.onnx_graph import Graph
from semcom.link.budget import LinkBudget
from semcom.link.model import DECODER_GRAPH, DECODERS, LinkModel
from semcom.link.table.nearest import nearest
from semcom.link.table.posterior import decide, decide_from_logits
from semcom.link.table.prior import SnrPrior

SNR_RANGE_DB = (-60.0, 120.0)  # float32 symbols hold no more than this
NEURAL_BATCH_LOGITS = 1 << 17

SYMBOLS_INPUT = "symbols"  # float32 (N, 2n): i0, q0, i1, q1, ...
NOISE_INPUT = "noise_variance"  # float32 (N, 1), per complex symbol; a graph may do without it
OUTPUT = "logits"  # float32 (N, messages)


@dataclass(frozen=True)
class Decisions:
    """One entry per message."""

    message: IntArray
    distance_m: FloatArray  # of the most likely message
    estimate_m: FloatArray  # the posterior mean
    confidence: FloatArray  # the posterior probability of the most likely message
    posterior: FloatArray | None  # float32 (N, messages), when asked for


class NeuralReceiver:
    """A model's `decoder.onnx`, on one thread. Loads the graph at the first call."""

    def __init__(self, model: LinkModel) -> None:
        self._messages, self._graph = model.config.messages, Graph(model.folder, DECODER_GRAPH)

    def logits(self, received: FloatArray, noise_variance: FloatArray) -> FloatArray:
        (logits,) = self._graph.run({SYMBOLS_INPUT: received, NOISE_INPUT: noise_variance[:, None]}, OUTPUT)
        if logits.shape != (len(received), self._messages):
            cause = f"{self._graph.path} does not give one logit for each message of the card"
            raise InputError(f"{cause}: export the model again")
        return np.asarray(logits, np.float32)

    def decide(
        self, received: FloatArray, snr: FloatArray, costs: FloatArray, rows: IntArray, table: FloatArray
    ) -> tuple[IntArray, FloatArray, FloatArray]:
        """As the function `decide`, with the network's logits in place of the likelihood."""
        count, batch = len(received), NEURAL_BATCH_LOGITS // self._messages
        message, mean, confidence = np.empty(count, np.int64), np.empty(count), np.empty(count)
        for start in range(0, count, batch):
            part = slice(start, start + batch)
            logits = self.logits(received[part], 1 / snr[part])
            message[part], mean[part], confidence[part] = decide_from_logits(
                received[part], logits, costs, rows[part], table[part]
            )
        return message, mean, confidence


class BlindReceiver(NeuralReceiver):
    """The likelihood with phase and gain unknown: the energy along each point, over the noise."""

    def __init__(self, model: LinkModel) -> None:
        points, self._messages = model.constellation, model.config.messages
        self._units = (points / (np.linalg.norm(points, axis=1, keepdims=True) + 1e-30)).conj().T

    def logits(self, received: FloatArray, noise_variance: FloatArray) -> FloatArray:
        with np.errstate(all="ignore"):
            return np.abs(received.view(np.complex64) @ self._units) ** 2 / noise_variance[:, None]


class Decoder:
    """Decodes with a model's network (`neural`), or by the exact posterior of its constellation (`map`).

    A row's decisions do not depend on the rows that come with it.

    Args:
        model: From `LinkModel.load`.
        method: `neural` or `map`.
        budget: The law that the SNR prior believes.
        snr_prior: Whether the link SNR counts as evidence of the distance.

    >>> from semcom.link.decoder import Decoder
    >>> from semcom.link.model import LinkModel
    >>> model = LinkModel.load("robust")
    >>> symbols = model.constellation[model.config.quantise([12.3, 80.0])]
    >>> Decoder(model).decode(symbols, snr_db=25).distance_m.tolist()
    [12.0, 80.0]
    """

    def __init__(
        self,
        model: LinkModel,
        method: str | None = None,
        budget: LinkBudget | None = None,
        snr_prior: bool | None = None,
    ) -> None:
        """`None` takes the model's own choice."""
        self.model = model
        self.method = method or model.config.decoder
        self.budget = budget or model.config.budget
        self.snr_prior = model.config.snr_prior if snr_prior is None else snr_prior
        require(self.method in DECODERS, f"no decoder {self.method!r}: choose {' or '.join(DECODERS)}")
        self._network = NeuralReceiver(model) if self.method == "neural" else None
        if not (model.waveform.coherent or self._network):
            self._network = BlindReceiver(model)
        self._prior = SnrPrior(self.budget, model.config.link_distances_m) if self.snr_prior else None
        self._costs = self._prior.costs if self._prior else np.zeros((1, model.config.messages), np.float32)
        self._points = np.ascontiguousarray(model.constellation.view(np.float32).T)

    def decode(
        self,
        symbols: ComplexArray,
        snr_db: FloatArray,
        link_snr_db: FloatArray | None = None,
        posterior: bool = False,
    ) -> Decisions:
        """Decodes (N, symbols) gain-corrected symbols, each row with its effective and its link SNR.

        Only the link SNR feeds the prior; `None` or NaN means that it is not known.
        Symbols that are not finite get the prior as their posterior.

        Returns:
            `message`, `distance_m` (the most likely), `estimate_m` (the posterior mean) and `confidence`,
            each (N,), and if asked for `posterior`, float32 (N, messages).
        """
        config = self.model.config
        require(
            np.shape(symbols)[1:] == (config.symbols,),
            f"{self.model.name} decodes symbols of shape (N, {config.symbols}), not {np.shape(symbols)}",
        )
        received = np.ascontiguousarray(symbols, np.complex64).view(np.float32)
        count = len(received)
        snr_db = np.fmin(np.fmax(np.full(count, snr_db, np.float64), SNR_RANGE_DB[0]), SNR_RANGE_DB[1])
        snr = np.exp(snr_db * (math.log(10) / 10)).astype(np.float32)
        prior = None if link_snr_db is None else self._prior
        link_db = np.full(count, math.nan if link_snr_db is None else link_snr_db, np.float64)
        rows = prior.rows(link_db) if prior else np.zeros(count, np.int64)

        table = np.empty((count if posterior else 0, config.messages), np.float32)
        if self._network:
            message, mean, confidence = self._network.decide(received, snr, self._costs, rows, table)
        else:
            message, mean, confidence = decide(received, snr, self._points, self._costs, rows, table)
        if prior:
            prior.watch(link_db, message)
        estimate_m = config.min_distance_m + config.step_m * mean
        distance_m = config.distances_m[message]
        return Decisions(message, distance_m, estimate_m, confidence, table if posterior else None)

    @property
    def takes_nearest(self) -> bool:
        """Whether `nearest_m` can stand in for `decode`: the SNR then has no bearing on the decision."""
        return not (self._network or self._prior) and self.model.config.symbols == 2

    def nearest_m(self, symbols: ComplexArray) -> FloatArray:
        """The distance of the point nearest to each row, several times faster than `decode`."""
        received = np.ascontiguousarray(symbols, np.complex64).view(np.float32)
        return self.model.config.distances_m[nearest(received, self._points)]

    def warning(self) -> str | None:
        """One line if the prior disagrees with the link SNRs seen so far."""
        return self._prior.warning() if self._prior else None
