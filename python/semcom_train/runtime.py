"""Where a training runs, and how it is made to repeat."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from semcom.errors import require


def choose_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    require(name == "cpu" or torch.cuda.is_available(), "torch finds no CUDA device: train with --device cpu")
    return torch.device(name)


@contextmanager
def repeatable(seed: int) -> Iterator[None]:
    """Seeds torch and holds it to one thread, so that the count of cores does not change the model."""
    threads = torch.get_num_threads()
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        torch.set_num_threads(1)
        np.finfo(np.float32), np.finfo(np.float64)  # NumPy warns if it first measures these while flushing
        torch.set_flush_denormal(True)  # a sharp softmax is full of them, and each is a hundred times slower
        try:
            yield
        finally:
            torch.set_flush_denormal(False)
            torch.set_num_threads(threads)
