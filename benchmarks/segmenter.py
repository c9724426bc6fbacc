"""The sizes and speeds in docs/own-site.md: two 320x160 frames to label maps, on one thread, in CPU time.

python benchmarks/segmenter.py [NETWORK...]

The peer is the same network in eager torch. The two take turns, and each figure is a median.
"""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from tabulate import tabulate

from semcom.vision import Segmenter
from semcom.vision.config import SegmenterConfig
from semcom_train.vision.pspnet import CELL, PspNet
from semcom_train.vision.recipe import NETWORKS
from semcom_train.vision.weights import export

SIZE, CLASSES, SECONDS = (320, 160), 21, 3.0
CONFIG = SegmenterConfig(tuple(map(str, range(CLASSES))), SIZE, cell=CELL)
FRAMES = np.random.default_rng(0).integers(0, 256, (2, *SIZE[::-1], 3), np.uint8)


@torch.inference_mode()
def eager(network: PspNet) -> np.ndarray:
    images = (torch.from_numpy(FRAMES) / 255 - torch.tensor(CONFIG.mean)) / torch.tensor(CONFIG.std)
    return torch.pixel_shuffle(network(images.permute(0, 3, 1, 2)), CELL).max(1).indices.byte().numpy()


def milliseconds(work: Callable[[], object]) -> float:
    work()  # fills the caches
    began = time.process_time()
    work()
    return 1e3 * (time.process_time() - began)


def measure(name: str, folder: Path) -> tuple[str, int, float, float, float, float]:
    network = PspNet(name, CLASSES, SIZE)
    segmenter: Segmenter = export(folder / name, CONFIG, network, FRAMES[0])
    assert np.mean(segmenter.labels(FRAMES) == eager(network)) > 0.999
    times: list[tuple[float, float]] = []
    until = time.process_time() + SECONDS
    while len(times) < 3 or time.process_time() < until:
        times.append((milliseconds(lambda: segmenter.labels(FRAMES)), milliseconds(lambda: eager(network))))
    ours, peer = np.median(times, 0)
    parameters = sum(parameter.numel() for parameter in network.parameters())
    return name, parameters, segmenter.path.stat().st_size / 1e6, ours, peer, peer / ours


if __name__ == "__main__":
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as scratch:
        rows = [measure(name, Path(scratch)) for name in sys.argv[1:] or NETWORKS]
    headers = "Network", "Parameters", "Graph, MB", "Segmenter, ms", "Eager torch, ms", "Ratio"
    print(tabulate(rows, headers, floatfmt=".1f", intfmt=","))
