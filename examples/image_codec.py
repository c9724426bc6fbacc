"""Trains a codec that sends a 64 × 48 picture in 768 symbols: image_codec.py PICTURES MODEL [STEPS]"""

import sys
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from scipy.fft import dct
from torch import nn

from semcom.io.pictures import pages, picture_files
from semcom_train.link.custom import make_codec

SHAPE, KEPT = (3, 48, 64), 2 * 768
folder, model = Path(sys.argv[1]), sys.argv[2]
steps = int(sys.argv[3]) if len(sys.argv) > 3 else 3000
rng = np.random.default_rng(0)
torch.manual_seed(0)
photos = [page.read().convert("RGB").resize((160, 120)) for page in pages(picture_files(folder, print))]


def crop(photo):
    side = rng.uniform(0.7, 1)
    x, y = rng.uniform(0, 1 - side, 2)
    part = photo.resize((64, 48), Image.LANCZOS, (160 * x, 120 * y, 160 * (x + side), 120 * (y + side)))
    return np.array(part)[:, :: rng.choice([1, -1])].transpose(2, 0, 1)


def transform(x, colours, rows, columns):
    return (colours @ (rows @ x @ columns.T).flatten(2)).flatten(1)


def refiner(inputs):
    middle = [layer for _ in range(3) for layer in (nn.Conv2d(64, 64, 3, padding=1), nn.GELU())]
    first, last = nn.Conv2d(16 * inputs, 64, 3, padding=1), nn.Conv2d(64, 48, 3, padding=1, bias=False)
    nn.init.zeros_(last.weight)
    return nn.Sequential(nn.PixelUnshuffle(4), first, nn.GELU(), *middle, last, nn.PixelShuffle(4))


# Training starts from a linear code: the strongest DCT coefficients, at the powers that minimise the error,
# mixed by two rotations so that no symbol stands out. A small network at each end learns the rest.
data = np.stack([crop(photos[index]) for index in rng.integers(len(photos), size=min(8000, 16 * steps + 16))])
bases = [torch.tensor(dct(np.eye(side), axis=0, norm="ortho"), dtype=torch.float32) for side in SHAPE]
powers = transform(torch.tensor(data[:2000] / 64 - 2).float(), *bases).square().mean(0)
powers, order = (powers + 1e-4).sort(descending=True)
places, log_powers = order.argsort(), powers[:KEPT].log()
left, right = (torch.linalg.qr(torch.randn(side, side))[0] for side in (48, KEPT // 48))


class Encoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.refine, self.log_gains = refiner(3), nn.Parameter(-log_powers / 4)

    def forward(self, pictures):
        x = 4 * pictures - 2
        kept = transform(x + self.refine(x), *bases)[:, order[:KEPT]] * self.log_gains.exp()
        return (left @ kept.reshape(-1, 48, KEPT // 48) @ right).flatten(1)


class Decoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.refine, self.logs = refiner(4), nn.Parameter(torch.stack([log_powers / 4, log_powers / 2]))

    def forward(self, symbols, noise_variance):
        gains, signal = self.logs[0].exp(), self.logs[1].exp()
        kept = (left.T @ symbols.reshape(-1, 48, KEPT // 48) @ right.T).flatten(1)
        kept = kept * gains * signal / (signal + noise_variance / 2)  # Wiener's filter
        every = nn.functional.pad(kept, (0, len(places) - KEPT))[:, places].reshape(-1, *SHAPE)
        x = transform(every, *(basis.T for basis in bases)).reshape(-1, *SHAPE)
        noise = noise_variance.sqrt()[:, :, None, None] * torch.ones_like(x[:, :1])
        return (x + self.refine(torch.cat([x, noise], 1)) + 2) / 4


def loss(output, pictures):
    return (output - pictures).square().mean((1, 2, 3)).log()  # minus the PSNR, but for a factor


make_codec(Encoder(), Decoder(), model, data, loss=loss, snr_db=(-2, 12), steps=steps, batch_size=16)
