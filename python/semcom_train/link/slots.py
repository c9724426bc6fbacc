"""Codes for the stream's slots, which are read with phase and gain unknown: a learned one and its rival."""

import math

import torch
from torch import Tensor, nn

from semcom.errors import require
from semcom.modem.baseband import ROLL_OFF
from semcom_train.link.channel import Batch
from semcom_train.link.receivers import energies_along

TIMING_SYMBOLS = 0.06  # what a receiver's clock leaves, as standard deviations
CARRIER_CYCLES = 0.003  # per symbol
ECHO_SHARE = 0.25  # of slots have an echo
ECHO_GAIN = 0.4  # its RMS amplitude
ECHO_SYMBOLS = 0.35  # its greatest delay
FADED_SHARE = 0.1  # of slots meet Rician fading, on top of the budget's channel
FADED_K = 10.0
EMPTY_NATS = 14.0  # a slot with less energy over the noise than this is taken to be empty
KNOTS = 9


def impaired(symbols: Tensor) -> Tensor:
    """(N, 2n) symbols after errors of timing and carrier, an echo and a fade."""
    sent = torch.view_as_complex(symbols.reshape(len(symbols), -1, 2))
    rows, places = len(sent), torch.arange(sent.shape[1], device=sent.device)

    def normal(kind: torch.dtype = torch.float32) -> Tensor:
        return torch.randn(rows, 1, 1, dtype=kind, device=sent.device)

    def uniform() -> Tensor:
        return torch.rand(rows, 1, 1, device=sent.device)

    echo = ECHO_GAIN * normal(sent.dtype)
    echo = torch.where(uniform() < ECHO_SHARE, echo, 0)
    delay = ECHO_SYMBOLS * uniform()
    share = echo.abs().square() / (1 + echo.abs().square())
    lags = places[:, None] - places + TIMING_SYMBOLS * normal() + share * delay
    response = (_raised_cosine(lags) + echo * _raised_cosine(lags - delay)) / (1 + echo).abs().clamp_min(0.7)
    fade = (math.sqrt(FADED_K) + normal(sent.dtype)) / math.sqrt(FADED_K + 1)
    turns = torch.exp(2j * math.pi * CARRIER_CYCLES * normal() * places[:, None])
    response = response * turns * torch.where(uniform() < FADED_SHARE, fade, 1)
    return torch.view_as_real((response * sent[:, None, :]).sum(2)).flatten(1)


def _raised_cosine(lags: Tensor) -> Tensor:
    half = ROLL_OFF * lags
    return torch.sinc(lags) * math.pi / 4 * (torch.sinc(half + 0.5) + torch.sinc(half - 0.5))


def read(received: Tensor, points: Tensor, batch: Batch) -> Tensor:
    """Logits of each message, and lastly of an empty slot."""
    logits = energies_along(received, points) / batch.variance
    return torch.cat([logits, EMPTY_NATS * 10 ** (-batch.link_snr_db[:, None] / 10) / batch.variance], 1)


class PilotedQpsk(nn.Module):
    """Two bits in each QPSK symbol, between pilots. Only the pilots' share and the power law learn."""

    def __init__(self, messages: int, symbols: int, radius: Tensor) -> None:
        super().__init__()
        data = math.ceil(math.log2(messages) / 2)
        require(
            symbols > data, f"{messages} messages as QPSK take a pilot and {data} symbols: give {data + 1}"
        )
        digits = (torch.arange(messages)[:, None] >> (2 * torch.arange(data))) & 3
        lead = (symbols - data + 1) // 2
        quarters = nn.functional.pad(digits ^ (digits >> 1), (lead, symbols - data - lead))
        self.register_buffer("angles", math.pi / 2 * quarters + math.pi / 4, persistent=False)
        is_pilot = nn.functional.pad(torch.zeros(data), (lead, symbols - data - lead), value=1.0)
        self.register_buffer("is_pilot", is_pilot, persistent=False)
        self.log_pilot = nn.Parameter(torch.zeros(()))
        self.log_radius = nn.Parameter(radius[torch.linspace(0, messages - 1, KNOTS).round().long()].log())

    def forward(self, message: Tensor) -> Tensor:
        angles, is_pilot = self.get_buffer("angles"), self.get_buffer("is_pilot")
        knots = self.log_radius[None, None]
        log_radius = nn.functional.interpolate(knots, len(angles), mode="linear", align_corners=True)[0, 0]
        amplitudes = (log_radius[:, None] + self.log_pilot * is_pilot).exp()
        return torch.view_as_real(torch.polar(amplitudes, angles)).flatten(1)[message]
