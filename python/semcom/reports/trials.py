"""The Monte Carlo behind the telemetry report: independent trials, and the function that runs one."""

import os
import threading
from collections.abc import Callable, Generator, Iterable, Mapping
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from semcom.errors import require
from semcom.io import cards
from semcom.link.budget import SCENARIOS, LinkBudget
from semcom.link.codecs.per_value import Evaluation
from semcom.link.decoder import Decoder
from semcom.link.experiments import paper
from semcom.link.experiments.monte_carlo import evaluate
from semcom.link.model import LinkModel
from semcom.link.table import qam

QAM, CONTROLLED_QAM = "qam", "qam-power-control"
CEILINGS_DB = (45, 35, 30, 25, 20)
UNDER_A_CEILING = ("spl", *paper.BEYOND)
BUDGET_ERRORS_DB = (-10, -5, 5, 10)
SHADOWINGS_DB = (6, 9)
IN_DEEPER_SHADOWING = ("baseline", "spl", CONTROLLED_QAM)
MAX_THREADS = 8


class Case(NamedTuple):
    scheme: str
    scenario: int = 1
    ceiling_db: float | None = None
    link_offset_db: float = 0  # how much stronger the link is than the scenario's budget
    told: bool = False  # whether the decoder's budget has that offset too
    shadowing_db: float | None = None  # in the place of the scenario's


@dataclass(frozen=True)
class Trial:
    model: LinkModel
    believed: LinkBudget
    link: LinkBudget
    per_distance: int
    seed: int


Results = Mapping[Case, Evaluation]


def load_models(folder: Path) -> dict[Case, LinkModel]:
    models = {}
    for name, (scheme, scenario) in paper.MODELS.items():
        require(
            (folder / name / cards.CARD).is_file(),
            f"{folder} holds no model {name}: make all 13 with `link reproduce --retrain`",
        )
        model = models[Case(scheme, scenario)] = LinkModel.load(folder / name)
        config = model.config
        require(
            (config.messages, config.symbols, config.min_distance_m, config.max_distance_m)
            == (256, SCENARIOS[scenario][1], 1, 256),
            f"{folder / name} does not fit scenario {scenario}: train it with --scenario {scenario}",
        )
    return models


def plan(models: Mapping[Case, LinkModel], per_distance: int, seed: int) -> dict[Case, Trial]:
    cases = [Case(scheme, scenario) for scheme, scenario in paper.PUBLISHED]
    cases += [Case(scheme, scenario) for scheme in (QAM, CONTROLLED_QAM) for scenario in SCENARIOS]
    cases += [Case(name) for name in paper.BEYOND]
    cases += [Case(name, ceiling_db=db) for name in UNDER_A_CEILING for db in CEILINGS_DB]
    for name in paper.BEYOND:
        cases += [Case(name, link_offset_db=db) for db in BUDGET_ERRORS_DB]
        cases += [Case(name, link_offset_db=db, told=True) for db in BUDGET_ERRORS_DB if abs(db) == 10]
    cases += [Case(name, shadowing_db=db) for name in IN_DEEPER_SHADOWING for db in SHADOWINGS_DB]
    return {case: Trial(*_setting(case, models), per_distance, seed) for case in cases}


def _setting(case: Case, models: Mapping[Case, LinkModel]) -> tuple[LinkModel, LinkBudget, LinkBudget]:
    budget = replace(LinkBudget.scenario(case.scenario), snr_ceiling_db=case.ceiling_db)
    if case.shadowing_db is not None:
        budget = replace(budget, shadowing_db=case.shadowing_db)
    if case.scheme in (QAM, CONTROLLED_QAM):
        model, symbols = models[Case(QAM)], SCENARIOS[case.scenario][1]
        points = qam.gray_qam(model.config.messages, symbols)
        model = replace(model, config=replace(model.config, symbols=symbols), constellation=points)
    else:
        model = models[Case(case.scheme, case.scenario)]
    if case.scheme == CONTROLLED_QAM:
        budget = qam.power_controlled(budget, model.config)
    link = replace(budget, reference_snr_db=budget.reference_snr_db + case.link_offset_db)
    return model, link if case.told else budget, link


def run(trial: Trial, progress: Callable[[int], object] = lambda sent: None) -> Evaluation:
    decoder = Decoder(trial.model, budget=trial.believed)
    return evaluate(decoder, trial.link, trial.per_distance, trial.seed, progress=progress)


def run_all(trials: Iterable[Trial]) -> Generator[Evaluation, None, None]:
    """In order, on a thread for each core: nearly all of the work releases the GIL."""
    over = threading.Event()

    def go_on(sent: int) -> None:
        if over.is_set():
            raise CancelledError

    with ThreadPoolExecutor(min(os.cpu_count() or 1, MAX_THREADS)) as threads:
        try:
            yield from threads.map(partial(run, progress=go_on), trials)
        finally:
            over.set()
