"""A model folder like the shipped `picture`, from a folder of photographs."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from PIL import Image
from tqdm import tqdm

from semcom.errors import require
from semcom.io import cards
from semcom.io.files import atomic
from semcom.io.pictures import pages, picture_files
from semcom_train.checkpoint import path_beside
from semcom_train.link.custom import make_codec
from semcom_train.link.picture.crops import LONG_SIDES, Crops
from semcom_train.link.picture.network import Decoder, Encoder
from semcom_train.link.picture.training import fit
from semcom_train.runtime import choose_device

MAX_PHOTOGRAPHS = 1000  # each takes up to 13 MB of memory
SIDE = 256  # of the pictures that the card names, and the least that a photograph must have
SNR_DB = (-5.0, 20.0)
DEFAULT_SNR_DB = 5.0  # what the encoder is told where no report comes


def read_photographs(folder: Path, warn: Callable[[str], None]) -> list[Image.Image]:
    """Those in the folder that are large enough, scaled down to the largest size that training uses."""
    found = pages(picture_files(folder, warn))
    require(
        len(found) <= MAX_PHOTOGRAPHS,
        f"{folder} holds {len(found):,} pictures, over the limit of {MAX_PHOTOGRAPHS:,}: choose among them",
    )
    photographs = []
    for page in tqdm(found, "Reading", unit=" pictures", disable=None, leave=False):
        photograph = page.read().convert("RGB")
        photograph.thumbnail((LONG_SIDES[0], LONG_SIDES[0]), Image.Resampling.LANCZOS)
        if min(photograph.size) >= SIDE:
            photographs.append(photograph)
    small = f"smaller than {SIDE} × {SIDE}"
    require(photographs, f"every picture in {folder} is {small}: give larger photographs")
    if len(photographs) < len(found):
        warn(f"left out {len(found) - len(photographs):,} of the {len(found):,} pictures, as {small}")
    return photographs


def train(
    photographs: Sequence[Image.Image],
    out: Path,
    steps: int,
    seed: int = 0,
    device: str = "auto",
    bfloat16: bool = False,
    overwrite: bool = False,
) -> None:
    """Writes the model folder `out`. An interrupted training goes on from `<out>.checkpoint`."""
    cards.check_destination(out, overwrite)
    checkpoint = path_beside(out)
    encoder, decoder = fit(photographs, checkpoint, steps, seed, choose_device(device), bfloat16, overwrite)
    export(encoder, decoder, photographs, out, steps, seed)
    checkpoint.unlink()


def export(
    encoder: Encoder, decoder: Decoder, photographs: Sequence[Image.Image], out: Path, steps: int, seed: int
) -> None:
    """Through `make_codec`, as anyone's trained pair goes. The card then tells of the training before it."""
    samples = Crops(photographs).batch(8, SIDE, np.random.default_rng(seed)).contiguous()
    with atomic(out) as staged:
        make_codec(
            encoder,
            decoder,
            staged,
            samples,
            steps=0,
            snr_db=SNR_DB,
            default_snr_db=DEFAULT_SNR_DB,
            picture=True,
            any_size=True,
            seed=seed,
            device="cpu",
            description="Pictures of any size at 1/12 symbol a value, from -5 to 20 dB",
        )
        training = {"steps": steps, "photographs": len(photographs), "snr_db": SNR_DB}
        cards.write(
            staged, **{**cards.read(staged), "command": "gr-semcom link train-picture", "training": training}
        )
