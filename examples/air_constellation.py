"""An autoencoder learns 64 points, first in white noise and then through an amplifier.

python air_constellation.py

It asks for the burst waveform, on which each point meets the amplifier at its own amplitude. On OFDM the
distortion would be noise, which no choice of points avoids.
"""

import torch
from torch import nn

from semcom.torch import AirChannel

MESSAGES, SNR_DB = 64, 26.0
AMPLIFIER = {"backoff_db": 3.0, "am_pm_deg": 30.0}  # for your own, give `to`, `source` and `freq` instead


class Channel(nn.Module):
    def forward(self, x, snr_db):
        return x + torch.randn_like(x) * 10 ** (-snr_db / 20)


class Autoencoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.points = nn.Parameter(torch.rand(MESSAGES, 2) - 0.5)
        self.channel = Channel()
        self.receiver = nn.Sequential(
            nn.Linear(2, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, MESSAGES)
        )

    def forward(self, messages, snr_db):
        points = torch.view_as_complex(self.points)
        x = (points / points.abs().square().mean().sqrt())[messages]
        return self.receiver(torch.view_as_real(self.channel(x, snr_db)))


def train(model, steps, snr_db):
    optimiser = torch.optim.Adam(model.parameters(), 0.01)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    for _ in range(steps):
        messages = torch.randint(MESSAGES, (1024,))
        loss = nn.functional.cross_entropy(model(messages, snr_db), messages)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()


@torch.no_grad()
def evaluate(model, title):
    messages = torch.randint(MESSAGES, (20, 1024))
    decided = torch.stack([model(batch, SNR_DB).argmax(1) for batch in messages])
    print(f"{title}: {(decided != messages).float().mean():.2%} of symbols wrong")


torch.manual_seed(0)
model = Autoencoder()
train(model, 600, snr_db=20.0)
evaluate(model, "In white noise")

with AirChannel(waveform="burst", **AMPLIFIER) as model.channel:  # the one line
    evaluate(model, "Through the amplifier")
    train(model, 300, SNR_DB)
    evaluate(model, "Trained through it")
