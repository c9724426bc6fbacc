"""The user's pair with the inputs that it will meet, for probing it and for checking its graphs."""

import math

import torch
from torch import Tensor

from semcom.errors import require
from semcom.modem.synchronising import ERASED_VARIANCE
from semcom_train.link.tensor.arguments import MASK, NOISE_VARIANCE, RATE, SNR_DB, SYMBOL_VARIANCE
from semcom_train.link.tensor.pair import Inputs, Receiver, Sender

_GOLDEN = (math.sqrt(5) - 1) / 2  # steps of it cover a range evenly, however few they are


class Link:
    """`snr_db` is the range that the encoder may be told, and `rates` are those that it may be told."""

    def __init__(
        self, sender: Sender, receiver: Receiver, snr_db: tuple[float, float], rates: tuple[float, ...]
    ) -> None:
        self.sender, self.receiver, self.snr_db, self.rates = sender, receiver, snr_db, rates
        self._told = 0

    def offers(self, count: int) -> Inputs:
        """All that an encoder may take, for the next so many items."""
        turns, (low, high) = torch.arange(self._told, self._told + count), self.snr_db
        self._told += count
        offers = {SNR_DB: (low + (high - low) * (turns.double() * _GOLDEN % 1)).float()[:, None]}
        if self.rates:
            offers[RATE] = torch.tensor(self.rates)[turns % len(self.rates), None]
        return offers

    def sent(self, items: Tensor) -> Inputs:
        """The encoder's inputs."""
        given = {"items": items, **self.offers(len(items))}
        return {name: given[name] for name in self.sender.inputs}

    @torch.no_grad()
    def received(self, items: Tensor, noisy: bool = True) -> Inputs:
        """The decoder's inputs: from 20 dB down to 0, or else with no noise, and told of 20 dB."""
        sent = self.sent(items)
        result = self.sender(*(rows.clone() for rows in sent.values()))
        require(result.isfinite().all(), "the encoder's symbols are not finite: look for a division by zero")
        symbols, mask = result.unbind(1) if self.sender.form.choice else (result, torch.ones_like(result))
        shares = torch.logspace(-2, 0 if noisy else -2, len(items))[:, None]
        variance = shares * (2 * symbols.square().mean() + 1e-12)
        each = variance.reshape(-1, *(1,) * (symbols.ndim - 1)).expand_as(symbols)
        if noisy and SYMBOL_VARIANCE in self.receiver.inputs:
            each = each * (0.5 + torch.rand_like(symbols))
        given = {
            "symbols": (symbols + torch.randn_like(symbols) * (each / 2).sqrt()) * mask if noisy else symbols,
            NOISE_VARIANCE: variance,
            SNR_DB: -10 * shares.log10(),
            SYMBOL_VARIANCE: torch.where(mask > 0, each, ERASED_VARIANCE * variance[-1] / shares[-1]),
            MASK: mask,
            RATE: sent.get(RATE, shares),
        }
        return {name: given[name].contiguous() for name in self.receiver.inputs}

    @torch.no_grad()
    def decoded(self, inputs: Inputs) -> Tensor:
        return self.receiver(*(rows.clone() for rows in inputs.values()))
