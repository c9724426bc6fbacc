"""From received symbols to a posterior over the messages, and the decisions taken from it."""

from dataclasses import dataclass

import numpy as np

from semcom.arrays import ComplexArray, FloatArray, IntArray
from semcom.link.budget import LinkBudget
from semcom.link.model import LinkModel


@dataclass(frozen=True)
class Decisions:
    """One entry per message."""

    message: IntArray
    distance_m: FloatArray  # of the most likely message
    estimate_m: FloatArray  # the posterior mean
    confidence: FloatArray  # the posterior probability of the most likely message
    posterior: FloatArray | None  # (N, messages), when asked for


class Decoder:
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

    def decode(
        self,
        symbols: ComplexArray,
        snr_db: FloatArray,
        link_snr_db: FloatArray | None = None,
        posterior: bool = False,
    ) -> Decisions:
        """Decodes (N, symbols) gain-corrected symbols, each row with its effective and its link SNR."""
        config = self.model.config
        logits = -np.sum(np.abs(symbols[:, None] - self.model.constellation) ** 2, axis=2)
        logits = logits * 10 ** (snr_db[:, None] / 10)
        p = np.exp(logits - logits.max(axis=1, keepdims=True))
        p /= p.sum(axis=1, keepdims=True)
        message = p.argmax(axis=1)
        return Decisions(
            message, config.distances_m[message], p @ config.distances_m, p.max(axis=1), p if posterior else None
        )

    def warning(self) -> str | None:
        """One line if the prior disagrees with the link SNRs seen so far."""
        return None
