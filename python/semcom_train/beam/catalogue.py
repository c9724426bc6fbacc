"""Making the beam report's three models, on workers that need share no disk with the caller."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tqdm import tqdm

from semcom.beam.methods.feature_selection import SELECTION
from semcom.datasets import Dataset
from semcom.datasets.archive import file_name
from semcom.datasets.description import CODEBOOK, DESCRIPTION
from semcom.errors import require
from semcom.io.cards import CARD, check_destination
from semcom.io.files import atomic
from semcom.parallel import Pool
from semcom.reports.beam_trials import LOCATION, MODELS, PAPER
from semcom.vision import Segmenter
from semcom_train.beam import paper, training
from semcom_train.beam.selection import select

MAX_SENT_BYTES = 2 << 30

Files = dict[str, bytes]  # by their paths within a folder


def retrain(
    dataset: Dataset,
    folder: Path,
    segmenter: Segmenter,
    steps: int | None = None,
    selection_steps: int | None = None,
    seed: int = 0,
    scheduler: str | None = None,
    workers: int | None = None,
    overwrite: bool = False,
) -> None:
    """Selects features, going on with the selection that `folder` holds, and then trains the models there."""
    for name in MODELS:
        check_destination(folder / name, overwrite)
    paths = {f"data/{name}": dataset.folder / name for name in map(file_name, dataset.sequences)}
    paths |= {f"data/{name}": dataset.folder / name for name in (DESCRIPTION, CODEBOOK)}
    paths |= {f"segmenter/{name}": segmenter.path.with_name(name) for name in (CARD, segmenter.path.name)}
    require(
        sum(path.stat().st_size for path in paths.values()) <= MAX_SENT_BYTES,
        f"{dataset.folder} is over the {MAX_SENT_BYTES >> 30} GiB that can be sent to workers: "
        "train each model with `beam train`, and give their folder as --models",
    )
    paths[SELECTION] = folder / SELECTION
    pooling: dict[str, Any] = {"scheduler": scheduler, "workers": workers}
    options: dict[str, Any] = {"steps": selection_steps, "seed": seed, "overwrite": overwrite}
    select(dataset, paths[SELECTION], segmenter=segmenter, **options, **pooling)
    sent = {name: path.read_bytes() for name, path in paths.items()}
    with Pool(shared=(sent, steps, seed), **pooling) as pool:
        made = pool.map(make_files, MODELS)
        for index, files in tqdm(made, "training", len(MODELS), unit="model", leave=False, disable=None):
            with atomic(folder / MODELS[index]) as staged:
                _unpack(files, staged)


def make_files(name: str, sent: Files, steps: int | None, seed: int) -> Files:
    with TemporaryDirectory() as scratch:
        root = Path(scratch)
        _unpack(sent, root)
        dataset, out = Dataset(root / "data"), root / name
        options: dict[str, Any] = {"steps": steps, "seed": seed, "segmenter": root / "segmenter"}
        options["command"] = f"gr-semcom beam reproduce DATA --retrain --seed {seed}"
        if steps:
            options["command"] += f" --steps {steps}"
        if name == PAPER:
            paper.train(dataset, out, selection=root / SELECTION, **options)
        else:
            training.train(
                dataset, out, ["position"] if name == LOCATION else ["position", "masks"], **options
            )
        return {path.name: path.read_bytes() for path in out.iterdir()}


def _unpack(files: Files, folder: Path) -> None:
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
