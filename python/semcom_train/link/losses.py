"""Losses: from logits (N, messages) and the batch that gave them, to one figure for each row."""

from collections.abc import Callable

import torch
from torch import Tensor

from semcom_train.link.channel import Batch

Loss = Callable[[Tensor, Batch], Tensor]

SOFTNESS = 0.5
RMSE_MEMORY = 0.998  # per step
EXACTNESS_WEIGHT = 0.02


def _numbers(logits: Tensor) -> Tensor:
    return torch.arange(logits.shape[1], dtype=logits.dtype, device=logits.device)


def cross_entropy(logits: Tensor, batch: Batch) -> Tensor:
    return torch.nn.functional.cross_entropy(logits, batch.message, reduction="none")


def weighted(logits: Tensor, batch: Batch) -> Tensor:
    """The paper's -log b_s + sqrt(sum of b_i (s - i)²) / s, for messages s from 1. It misprints the plus."""
    log_posterior = logits.log_softmax(1)
    sent = batch.message[:, None]
    spread = (log_posterior.exp() * (_numbers(logits) - sent).square()).sum(1)
    return -log_posterior.gather(1, sent)[:, 0] + (spread + 1e-6).sqrt() / (batch.message + 1)


def soft_errors(logits: Tensor, batch: Batch) -> Tensor:
    """Nearly a count of errors. Unlike cross-entropy, it spends no power on draws that are lost anyway."""
    return (1 - (-SOFTNESS * cross_entropy(logits, batch)).exp()) / SOFTNESS


class AverageRmse:
    """The mean over messages of the posterior mean's RMSE, in message steps, and a little of `soft_errors`.

    The root is linearised around each message's running mean squared error.
    """

    def __init__(self, messages: int, device: torch.device) -> None:
        self._squares = torch.ones(messages, device=device)

    def __call__(self, logits: Tensor, batch: Batch) -> Tensor:
        posterior = logits.softmax(1)
        squares = (posterior @ _numbers(logits) - batch.message).square()
        loss = squares / (2 * (self._squares[batch.message] + 0.01).sqrt())
        share = (1 - RMSE_MEMORY) * len(self._squares) / len(squares)
        self._squares.mul_(RMSE_MEMORY).index_add_(0, batch.message, share * batch.weight * squares.detach())
        return loss + EXACTNESS_WEIGHT * (1 - posterior.gather(1, batch.message[:, None])[:, 0])
