"""The best receivers for a constellation, in closed form. Training places the points against these."""

from collections.abc import Callable

import torch
from torch import Tensor

from semcom.link.table.prior import SnrPrior
from semcom_train.link.channel import Batch, TrainingChannel

#: From received symbols (N, 2n), the constellation (messages, 2n) and the channel's draws, to logits.
Receiver = Callable[[Tensor, Tensor, Batch], Tensor]


def squared_distances(received: Tensor, points: Tensor) -> Tensor:
    """(N, messages), by one matrix product."""
    left = torch.cat([received, received.square().sum(1, keepdim=True), torch.ones_like(received[:, :1])], 1)
    right = torch.cat([-2 * points, torch.ones_like(points[:, :1]), points.square().sum(1, keepdim=True)], 1)
    return left @ right.T


def blind(channel: TrainingChannel) -> Receiver:
    """Knows each message's mean SNR but not this draw's, like the paper's network.

    Gaussian noise under log-normal shadowing is close to Student's t, whose shape follows from the spread.
    """
    variance = channel.variance(channel.mean_snr_db)
    shape = 1.8 + (4.343 / max(channel.spread_db, 0.5)) ** 2
    offset, scale = -channel.symbols * variance.log(), 1 / (shape * variance)

    def logits(received: Tensor, points: Tensor, batch: Batch) -> Tensor:
        spread = (squared_distances(received, points) * scale).log1p()
        return torch.add(offset, spread, alpha=-(shape + channel.symbols))

    return logits


def informed(prior: SnrPrior | None, device: torch.device, unmeasured: int = 0) -> Receiver:
    """The `map` decoder: knows this draw's noise variance and, given a prior, its link SNR.

    The first `unmeasured` rows of a batch go without, to part the points that only the prior tells apart.
    """
    costs = torch.from_numpy(prior.costs).to(device) if prior else None

    def logits(received: Tensor, points: Tensor, batch: Batch) -> Tensor:
        likelihood = squared_distances(received, points) * (-1 / batch.variance)
        if prior is None or costs is None:
            return likelihood
        rows = prior.rows(batch.link_snr_db.cpu().numpy())
        rows[:unmeasured] = 0
        return likelihood - costs[rows]

    return logits
