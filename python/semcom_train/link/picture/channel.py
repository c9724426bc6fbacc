"""The channel that the picture codec is trained on: any SNR, late reports, fades and lost parts."""

import torch
from torch import Tensor

SNR_DB = (-6.0, 20.0)
WRONG_REPORTS, REPORT_ERROR_DB = 0.4, 6.0
FADED, STRETCHES = 0.25, 6  # a fading payload meets so many gains, which the interleaver scatters
CUT = 0.04  # of payloads, which lose a quarter or a half of their symbols
ERASED = 1e6


def draw_snrs_db(count: int) -> tuple[Tensor, Tensor]:
    """The true mean Es/N0, spread evenly over the range, and what the encoder is told. Each is (count, 1)."""
    share = (torch.randperm(count)[:, None] + torch.rand(count, 1)) / count
    true_db = SNR_DB[0] + (SNR_DB[1] - SNR_DB[0]) * share
    wrong = torch.rand(count, 1) < WRONG_REPORTS
    return true_db, true_db + wrong * REPORT_ERROR_DB * torch.randn(count, 1)


def received(symbols: Tensor, snr_db: Tensor, steady: bool = False) -> tuple[Tensor, Tensor]:
    """The equalised symbols and each one's noise variance, in the shape of `symbols`."""
    count, length = len(symbols), symbols[0].numel() // 2
    variance = (10 ** (-snr_db / 10)).expand(count, length)
    if not steady:
        scattered = torch.rand(count, 1) * (torch.rand(count, 1) < FADED)
        gains = (1 - scattered).sqrt() + scattered.sqrt() * torch.randn(count, STRETCHES, dtype=torch.cfloat)
        variance = variance / gains.abs().square().gather(1, torch.randint(STRETCHES, (count, length)))
        lost_share = (torch.rand(count, 1) < CUT) * torch.randint(1, 3, (count, 1)) / 4
        variance = torch.where(torch.rand(count, length) < lost_share, ERASED, variance.clamp(max=ERASED))
    variance = variance.repeat_interleave(2, 1).view(symbols.shape).to(symbols.device)
    noisy = symbols + torch.randn_like(symbols) * (variance / 2).sqrt()
    return noisy * (variance < ERASED), variance
