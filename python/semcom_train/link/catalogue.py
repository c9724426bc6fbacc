"""Making the shipped models: a list of independent jobs, and the one function that does each."""

from dataclasses import dataclass
from pathlib import Path

from semcom.link.budget import SCENARIOS, LinkBudget
from semcom.link.model import LinkConfig, check_destination
from semcom.link.paper import MODELS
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
