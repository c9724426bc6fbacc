"""Trains the picture codec on photographs, resumably."""

import hashlib
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn
from tqdm import tqdm

from semcom_train.checkpoint import Checkpoint
from semcom_train.link.picture.channel import draw_snrs_db, received
from semcom_train.link.picture.crops import Crops
from semcom_train.link.picture.network import Decoder, Encoder, start_as_linear_code
from semcom_train.link.picture.soap import Soap
from semcom_train.runtime import repeatable

LEARNING_RATE, WARM_UP_STEPS = 1e-3, 50
#: Until each share of the steps: crops in a batch, and their side. Small ones teach sooner, and large ones
#: are needed at the end, since most of a small one is near its edge.
BATCHES = ((0.25, 24, 80), (0.85, 12, 128), (1.0, 5, 240))
ERROR_FLOOR = 1e-4  # an error of -40 dB, below which a flat crop gains little
CHECKPOINT_STEPS = 250


def fit(
    photographs: Sequence[Image.Image],
    checkpoint_path: Path,
    steps: int,
    seed: int,
    device: torch.device,
    bfloat16: bool = False,
    overwrite: bool = False,
) -> tuple[Encoder, Decoder]:
    """The trained pair, on the CPU. It goes on from the checkpoint, if this same training left one.

    With `bfloat16` the convolutions run in that type, which is faster where the processor has it.
    """
    crops = Crops(photographs)
    digest = hashlib.sha256(b"".join(each.resize((8, 8)).tobytes() for each in photographs)).hexdigest()
    with repeatable(seed):
        encoder, decoder = Encoder(), Decoder()
        start_as_linear_code(encoder, decoder, crops.batch(128, 64, np.random.default_rng(seed)))
        pair = nn.ModuleList([encoder, decoder])
        pair.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        optimiser = Soap(pair.parameters(), LEARNING_RATE)
        checkpoint = Checkpoint(checkpoint_path, f"{digest} {steps} {seed}", pair, [optimiser])
        progress = checkpoint.restore(overwrite)
        for step in tqdm(range(progress.step, steps), "Training", steps, initial=progress.step, disable=None):
            started_s = time.process_time()
            random = np.random.default_rng([seed, step])
            torch.manual_seed(int(random.integers(2**62)))
            count, side = next(batch for until, *batch in BATCHES if step < until * steps)
            optimiser.param_groups[0]["lr"] = _learning_rate(step, steps)
            optimiser.zero_grad()
            with torch.autocast(device.type, torch.bfloat16, enabled=bfloat16):
                loss = _loss(encoder, decoder, crops.batch(count, side, random).to(device))
            loss.backward()
            nn.utils.clip_grad_norm_(pair.parameters(), 3.0, error_if_nonfinite=True)
            optimiser.step()
            progress.step, progress.seconds = step + 1, progress.seconds + time.process_time() - started_s
            if progress.step % CHECKPOINT_STEPS == 0 or progress.step == steps:
                checkpoint.save(progress)
    pair.eval().to("cpu", memory_format=torch.contiguous_format)  # type: ignore[call-overload]
    return encoder, decoder


def _learning_rate(step: int, steps: int) -> float:
    return LEARNING_RATE * min((step + 1) / WARM_UP_STEPS, 1.01 - step / steps)


def _loss(encoder: Encoder, decoder: Decoder, pictures: Tensor) -> Tensor:
    """The mean logarithm of each picture's error, so that a decibel counts alike at every SNR."""
    true_db, told_db = draw_snrs_db(len(pictures))
    symbols, variance = received(encoder(pictures, told_db.to(pictures.device)), true_db)
    layout = torch.channels_last
    decoded = decoder(symbols.contiguous(memory_format=layout), variance.contiguous(memory_format=layout))
    return ((decoded - pictures).square().mean((1, 2, 3)) + ERROR_FLOOR).log().mean()
