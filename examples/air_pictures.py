"""A convolutional picture model in the manner of DeepJSCC, trained in simulation and then put on the air.

python air_pictures.py
python air_pictures.py --to usrp:serial=A --from usrp:serial=B --freq 2.45e9 --record run.sigmf-meta
python air_pictures.py --replay run.sigmf-meta
"""

import argparse

import torch
from torch import nn

from semcom.torch import AirChannel, measure_snr

SNR_DB = 10.0


class Channel(nn.Module):
    def __init__(self, snr_db):
        super().__init__()
        self.snr_db = snr_db

    def forward(self, z):
        noise_power = z.square().mean() / 10 ** (self.snr_db / 10)
        return z + torch.randn_like(z) * noise_power.sqrt()


class DeepJSCC(nn.Module):
    """A picture of any size goes in one complex symbol for every 12 values."""

    def __init__(self):
        super().__init__()
        self.encoder = nn.Sequential(nn.Conv2d(3, 24, 4, 2, 1), nn.PReLU(), nn.Conv2d(24, 8, 4, 2, 1))
        self.channel = Channel(SNR_DB)
        self.decoder = nn.Sequential(
            nn.ConvTranspose2d(8, 24, 4, 2, 1), nn.PReLU(), nn.ConvTranspose2d(24, 3, 4, 2, 1), nn.Sigmoid()
        )

    def encode(self, pictures):
        z = self.encoder(pictures - 0.5)
        return z / z.square().mean((1, 2, 3), keepdim=True).sqrt()

    def forward(self, pictures):
        return self.decoder(self.channel(self.encode(pictures)))


def draw_pictures(count, height, width):
    """Smooth random colours, which stand in for a data set."""
    coarse = torch.rand(count, 3, height // 8, width // 8)
    return nn.functional.interpolate(coarse, (height, width), mode="bicubic").clamp(0, 1)


def train(model, steps):
    optimiser = torch.optim.Adam(model.parameters(), 0.005)
    for _ in range(steps):
        pictures = draw_pictures(16, 32, 32)
        loss = nn.functional.mse_loss(model(pictures), pictures)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()


@torch.no_grad()
def evaluate(model, test_sets, title):
    for pictures in test_sets:
        errors = (model(pictures) - pictures).square().mean((1, 2, 3))
        height, width = pictures.shape[2:]
        print(f"{title}, {width} x {height}: PSNR {-10 * errors.log10().mean():.2f} dB")


parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("--steps", type=int, default=400)
parser.add_argument("--to")
parser.add_argument("--from", dest="source")
parser.add_argument("--freq", type=float)
parser.add_argument("--record")
parser.add_argument("--replay")
link = vars(parser.parse_args())

torch.manual_seed(0)
model = DeepJSCC()
train(model, link.pop("steps"))
test_sets = [draw_pictures(32, 32, 32), draw_pictures(4, 64, 96)]
print("Own channel:", measure_snr(model.channel, model.encode(test_sets[0])))
evaluate(model.eval(), test_sets, "Simulated")

with AirChannel(snr_db=SNR_DB, **link) as model.channel:  # the one line
    evaluate(model, test_sets, "On the air")
