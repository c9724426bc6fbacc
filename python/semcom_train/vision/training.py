"""Training a segmenter."""

import hashlib
import time
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, linear
from torch.optim import AdamW, Optimizer
from tqdm import tqdm

from semcom.datasets import UNLABELLED
from semcom.errors import require
from semcom.io.cards import check_destination
from semcom.vision.config import SegmenterConfig
from semcom.vision.examples import LabelledImages
from semcom.vision.resizing import resize_image, size_of
from semcom.vision.segmenter import Segmenter
from semcom_train.checkpoint import Checkpoint, Progress, path_beside
from semcom_train.runtime import choose_device, repeatable
from semcom_train.vision import weights
from semcom_train.vision.batches import Batches, ImageBatch, TaughtBatches
from semcom_train.vision.optimiser import Muon
from semcom_train.vision.pspnet import CELL, PspNet
from semcom_train.vision.recipe import SegmenterRecipe, default_size
from semcom_train.vision.weights import export

CHECKPOINT_EVERY_S = 30.0
WARM_UP = 0.02  # shares of the training
FREEZE_NORMS_AT = 0.8
NORM_BATCHES = 50
ADAM_RATE = 5e-3
MUON_RATE = 2e-2
RESNET_RATE = 5e-4


def train(
    recipe: SegmenterRecipe,
    examples: LabelledImages,
    out: Path,
    device: str = "auto",
    threads: int | None = None,
    overwrite: bool = False,
    **card: Any,
) -> Segmenter:
    """Writes the model folder `out`. An interrupted training goes on from `<out>.checkpoint`."""
    check_destination(out, overwrite)
    where = choose_device(device)
    threads = threads or torch.get_num_threads()
    start = Segmenter(recipe.start) if recipe.start else None
    if start is not None:
        card["simulated"] = card.get("simulated", False) and start.simulated
        recipe = replace(recipe, network=start.card.get("network", ""), size=recipe.size or start.size)
    image = examples[0][0]
    size = recipe.size or default_size(size_of(image))
    recipe = replace(recipe, size=size)
    identity = _identity(recipe, examples)
    with repeatable(recipe.seed):
        torch.set_num_threads(threads)
        network = PspNet(recipe.network, len(examples.classes), size)
        if "teacher" in card:
            _start_at_shares(network, examples)
        if start is not None:
            weights.load_segmenter(network, start, examples.classes)
        elif recipe.pretrained:
            weights.load_pretrained(network, recipe.pretrained)
        network.to(where, memory_format=torch.channels_last)  # type: ignore[call-overload]
        path = path_beside(out)
        checkpoint = Checkpoint(path, identity, network, _optimisers(network, recipe))
        progress = checkpoint.restore(overwrite)
        batches_class = TaughtBatches if "teacher" in card else Batches
        batches = batches_class(examples, size, recipe.batch, recipe.seed)
        _fit(network, batches, recipe, checkpoint, progress)
        model = export(
            out,
            SegmenterConfig(examples.classes, size, cell=CELL),
            network,
            resize_image(image, size),
            network=recipe.network,
            parameters=sum(parameter.numel() for parameter in network.parameters()),
            training={"images": len(examples), "steps": progress.step, "batch": recipe.batch},
            seed=recipe.seed,
            **card,
        )
    path.unlink(missing_ok=True)
    return model


def _identity(recipe: SegmenterRecipe, examples: LabelledImages) -> str:
    """Reads every example, so that a bad one is refused before the work and not in the middle of it."""
    digest = hashlib.sha256(repr((asdict(recipe), examples.classes)).encode())
    labelled = False
    for image, labels in tqdm(examples, "Checking", unit=" images", disable=None, leave=False):
        digest.update(image.tobytes() + labels.tobytes())
        labelled = labelled or bool((labels != UNLABELLED).any())
    require(labelled, "no pixel is labelled: check the label maps, and what is ignored")
    return digest.hexdigest()


def _start_at_shares(network: PspNet, examples: LabelledImages) -> None:
    """Starts the logits at the classes' shares of the pixels.

    From even odds, all the last features learn to vote for a large background. None is then left to vote for
    the vehicles, whose logit stays below it.
    """
    classes = len(examples.classes)
    counts = 1 + np.sum([np.bincount(labels.ravel(), minlength=256)[:classes] for _, labels in examples], 0)
    network.head.state_dict()["bias"].copy_(torch.tensor(np.log(counts / counts.sum()).repeat(CELL**2)))


def _optimisers(network: PspNet, recipe: SegmenterRecipe) -> list[Optimizer]:
    """A ResNet's matrices are too large to orthogonalise on a CPU, and may need only fine-tuning."""
    slow = [] if recipe.network == "narrow" else list(network.trunk.parameters())
    taken = {*slow, network.head.weight}
    matrices = [p for p in network.parameters() if p not in taken and p.ndim == 4 and p.shape[1] > 1]
    rest = [p for p in network.parameters() if p not in {*slow, *matrices}]
    groups: list[dict[str, Any]] = [{"params": rest}, {"params": slow, "lr": RESNET_RATE}]
    return [
        AdamW(groups, ADAM_RATE, (0.9, 0.99), weight_decay=0, fused=True),
        Muon(matrices, MUON_RATE, weight_decay=0.02),
    ]


def _fit(
    network: PspNet, batches: Batches, recipe: SegmenterRecipe, checkpoint: Checkpoint, progress: Progress
) -> None:
    groups = [group for optimiser in checkpoint.optimisers for group in optimiser.param_groups]
    peaks = [group["lr"] for group in groups]
    began = time.monotonic() - progress.seconds
    saved = progress.seconds
    network.train(not progress.settled)
    layout = "Training {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
    done = recipe.progress(progress.step, progress.seconds)
    with tqdm(total=1.0, initial=done, bar_format=layout, disable=None, leave=False, miniters=0) as bar:
        while done < 1:
            if done >= FREEZE_NORMS_AT and not progress.settled:
                _freeze_batch_norms(network, batches, progress)
            for group, peak in zip(groups, peaks, strict=True):
                group["lr"] = peak * min(0.1 + done / WARM_UP, 1 - done)
            loss = _loss(network, batches[progress.step])
            require(
                loss.isfinite(), "the training diverged: try another --seed or a larger --batch, with --force"
            )
            network.zero_grad()
            loss.backward()
            for optimiser in checkpoint.optimisers:
                optimiser.step()
            progress.step += 1
            progress.seconds = time.monotonic() - began
            if progress.seconds - saved >= CHECKPOINT_EVERY_S:
                checkpoint.save(progress)
                saved = progress.seconds
            done = recipe.progress(progress.step, progress.seconds)
            bar.set_postfix_str(f"step {progress.step}, loss {loss.item():.3f}", refresh=False)
            bar.update(done - bar.n)


def _loss(network: PspNet, batch: ImageBatch) -> Tensor:
    """The paper's cross entropy, over the batch's scored cells."""
    images, cells, labels = (tensor.to(network.head.weight.device) for tensor in batch)
    features = network.features(images).permute(0, 2, 3, 1).flatten(0, 2).index_select(0, cells)
    logits = linear(features, network.head.weight.flatten(1), network.head.bias)
    by_class = logits.T.reshape(logits.shape[1] // CELL**2, labels.numel())  # softmax is fastest down columns
    total = cross_entropy(by_class[None], labels.T.reshape(1, -1), ignore_index=UNLABELLED, reduction="sum")
    return total / max(1, labels.numel())


def _freeze_batch_norms(network: PspNet, batches: Batches, progress: Progress) -> None:
    """Fixes the batch norms at their mean statistics, so the last steps train the network as it runs."""
    count = min(NORM_BATCHES, 1 + progress.step // 8)
    for norm in network.modules():
        if isinstance(norm, nn.BatchNorm2d):
            norm.reset_running_stats()
            norm.momentum = None
    with torch.no_grad():
        for step in range(progress.step - count, progress.step):
            network.features(batches[step].images.to(network.head.weight.device))
    network.eval()
    progress.settled = True
