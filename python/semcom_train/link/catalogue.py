"""Making the shipped models: a list of independent jobs, and the one function that does each."""

from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from semcom.io.cards import check_destination
from semcom.io.files import atomic
from semcom.link.budget import SCENARIOS, LinkBudget
from semcom.link.experiments.paper import MODELS
from semcom.link.model import LinkConfig
from semcom_train.link.recipe import Recipe


@dataclass(frozen=True)
class Job:
    recipe: Recipe
    out: Path
    device: str
    overwrite: bool


def jobs(
    folder: Path, seed: int = 0, steps: int | None = None, device: str = "auto", overwrite: bool = False
) -> list[Job]:
    """Refuses now, before any training, if a model is in the way."""
    listed = []
    for name, (scheme, scenario) in MODELS.items():
        check_destination(folder / name, overwrite)
        config = LinkConfig(LinkBudget.scenario(scenario), symbols=SCENARIOS[scenario][1])
        listed.append(Job(Recipe(scheme, config, seed, steps), folder / name, device, overwrite))
    return listed


def make(job: Job) -> Path:
    from semcom_train.link.training import train

    return train(job.recipe, job.out, job.device, job.overwrite).folder


def make_files(job: Job) -> dict[str, bytes]:
    """The model's files by name, for a worker that shares no disk with the caller."""
    with TemporaryDirectory() as scratch:
        folder = make(replace(job, out=Path(scratch) / job.out.name))
        return {path.name: path.read_bytes() for path in folder.iterdir()}


def store(job: Job, files: dict[str, bytes]) -> None:
    check_destination(job.out, job.overwrite)
    with atomic(job.out) as staged:
        staged.mkdir()
        for name, data in files.items():
            (staged / name).write_bytes(data)
