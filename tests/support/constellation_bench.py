"""64 points in one symbol, trained through a simulated bench with IQ imbalance and an amplifier."""

import copy
import warnings

import torch
from torch import nn

from semcom.air import AirWarning
from semcom.link.table.qam import gray_qam
from semcom.torch import AirChannel

MESSAGES, SYMBOLS, SNR_DB = 64, 2048, 26.0
#: The amplifier saturates at 1.4 times the RMS, and turns the phase by up to 0.5 rad.
BENCH = {"iq_image": 0.10 + 0.08j, "backoff_db": 2.92, "smoothness": 2, "am_pm_deg": 28.65, "snr_db": SNR_DB}
BENCH["waveform"] = (
    "burst"  # on OFDM, the distortion depends on other symbols, and no constellation undoes it
)
TEST_SEEDS = 1000  # above those of any training


class Pair(nn.Module):
    def __init__(self, points):
        super().__init__()
        self.points = nn.Parameter(points)
        self.decoder = nn.Sequential(
            nn.Linear(2, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, MESSAGES)
        )

    def forward(self, messages, channel):
        points = self.points / (2 * self.points.square().mean()).sqrt()
        return self.decoder(channel(points[messages]))


def white_noise(x):
    """At 6 dB under the bench's SNR, since points hardly move where no symbol is ever wrong."""
    return x + torch.randn_like(x) * (10 ** (-(SNR_DB - 6) / 10) / 2) ** 0.5


def descend(pair, channel, steps, both_ends, symbols=SYMBOLS):
    pair.points.requires_grad_(both_ends)
    optimiser = torch.optim.Adam(pair.parameters(), 0.01, betas=(0.9, 0.99))
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    for _ in range(steps):
        messages = torch.randint(MESSAGES, (symbols,))
        optimiser.zero_grad()
        nn.functional.cross_entropy(pair(messages, channel), messages).backward()
        optimiser.step()
        schedule.step()
    return pair


def pretrained(seed, qam=False):
    torch.manual_seed(seed)
    points = torch.from_numpy(gray_qam(MESSAGES, 1).view("float32")) if qam else torch.randn(MESSAGES, 2) / 2
    return descend(Pair(points), white_noise, 1000, both_ends=not qam, symbols=512)


def on_the_bench(pair, seed, steps, both_ends=True, gradient="identity"):
    """A copy of `pair`, trained further."""
    torch.manual_seed(seed)
    with warnings.catch_warnings(), AirChannel(seed=seed, gradient=gradient, **BENCH) as channel:
        warnings.simplefilter("ignore", AirWarning)  # distortion keeps the payload under the noise's SNR
        return descend(copy.deepcopy(pair), channel, steps, both_ends)


@torch.no_grad()
def error_rate(pair, seed, calls):
    """On messages and noise that no training has met. Erased symbols count as they are decided."""
    messages = torch.randint(MESSAGES, (calls, SYMBOLS), generator=torch.manual_seed(TEST_SEEDS + seed))
    with warnings.catch_warnings(), AirChannel(seed=TEST_SEEDS + seed, **BENCH) as channel:
        warnings.simplefilter("ignore", AirWarning)
        decided = torch.stack([pair(each, channel).argmax(1) for each in messages])
    return float((decided != messages).float().mean())
