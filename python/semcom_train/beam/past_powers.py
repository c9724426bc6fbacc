"""Training the `powers` method."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from semcom.array_types import FloatArray, IntArray
from semcom.beam.methods.past_powers import POWERS_GRAPH, SWEEPS, Histories, Recent, without_powers
from semcom.beam.model import BeamConfig
from semcom.beam.predictor import completed
from semcom.beam.probabilities import ProbabilityFit
from semcom.beam.scoring.scores import Outcomes
from semcom.beam.sensing.replay import Replay
from semcom.errors import require
from semcom_train.beam import track
from semcom_train.beam.fitting import blockage_loss, export, optimise
from semcom_train.beam.past_powers_network import PowersNetwork, Ripples

MEMBERS, WIDTH = track.SHARES, 24
BATCH, STEPS, RATE, DECAY = 96, 400, 0.01, 1.0
NOISE = 1.0  # on the ripples, whose own spread is 1
CUT_SHARE = 0.1  # of the histories
MIN_HISTORIES = 10
MAX_POWERS = 1 << 25  # samples times beams, each of which takes about 100 bytes


def configured(replay: Replay, sequences: list[int]) -> BeamConfig | None:
    if "powers" not in replay.config.inputs or replay.config.set_b:
        return None
    folder, size = replay.dataset.folder, replay.dataset.samples(sequences) * replay.config.beams
    require(size <= MAX_POWERS, f"{folder} has over {MAX_POWERS:,} powers to learn from: import a part of it")
    others = _others(replay)
    tracked = track.configured(others, sequences) if others else None
    return replace(replay.config, settings=tracked.settings if tracked else {})


def train(replay: Replay, sequences: list[int], path: Path, steps: int | None) -> list[ProbabilityFit]:
    """The other inputs' graph goes to `path`, and that of the sweeps beside it.

    Only whole histories are learnt from, some of them cut short at random. So the length of one, which tells
    how far its pass has come, says nothing of the label.
    """
    outcomes = Outcomes.read(replay.dataset, sequences)
    recent = _read(replay, sequences)
    others = _others(replay)
    blocked = np.full((len(outcomes.beam), 1), -1) if outcomes.blocked is None else outcomes.blocked
    whole = recent.sweeps == SWEEPS
    rows = np.flatnonzero(whole if outcomes.blocked is None else whole & (blocked >= 0).any(1))
    require(
        len(rows) >= MIN_HISTORIES,
        f"{replay.dataset.folder} has {len(rows)} runs of {SWEEPS} sweeps to learn from: "
        f"give {MIN_HISTORIES} or more, or other --inputs",
    )
    given = {"sweeps_db": recent.sweeps_db, "before_db": recent.before_db}
    scaler = scaled = None
    if others:
        given["features"], scaler = track.read(others, sequences, track.TrackRecipe(detail=0))
        scaled = scaler(torch.from_numpy(given["features"][rows]))
    sweeps_db, states = recent.sweeps_db[rows], blocked[rows]
    quiet = (states[:, :11] != 1).all(1)
    quiet_db = sweeps_db[quiet] if quiet.sum() >= MIN_HISTORIES else sweeps_db
    counts = np.bincount(outcomes.beam[outcomes.beam >= 0], minlength=replay.config.beams)
    prior = torch.from_numpy(0.3 * np.log(counts + 0.5)).float()
    ripples = Ripples(quiet_db[:: 1 + len(quiet_db) // 8192])
    network = PowersNetwork(ripples, scaler, MEMBERS, WIDTH, prior, replay.config.slots or 0)
    kept_from = track.shares(outcomes.sequence[rows])
    logits = _fit(network, sweeps_db, scaled, torch.from_numpy(states), kept_from, steps or STEPS)
    examples = {name: torch.from_numpy(each[:: 1 + len(each) // 256]) for name, each in given.items()}
    export(network, examples, path.with_name(POWERS_GRAPH))
    beams = network.beams(torch.from_numpy(recent.before_db[rows])).numpy()
    own = ProbabilityFit.fit(beams, outcomes.beam[rows], logits, None if outcomes.blocked is None else states)
    if not others:
        return [own]
    (fit,) = track.train(others, sequences, path, steps)
    return [replace(own, temperature=fit.temperature, best_probability=fit.best_probability)]


def _fit(
    network: PowersNetwork,
    sweeps_db: FloatArray,
    scaled: Tensor | None,
    blocked: Tensor,
    kept_from: IntArray,
    steps: int,
) -> FloatArray:
    """Returns each sample's logits, from the member that was kept from it."""
    parts = torch.from_numpy(sweeps_db).split(2048)
    ripples = torch.cat([network.ripples(part) for part in parts])
    pools = [torch.from_numpy(np.flatnonzero(kept_from != member)) for member in range(MEMBERS)]
    noise = NOISE * torch.randn(32 * BATCH, *ripples.shape[1:])
    cut = round(CUT_SHARE * BATCH)

    def loss() -> Tensor:
        rows = torch.stack([pool[torch.randint(len(pool), (BATCH,))] for pool in pools])
        batch, last = ripples[rows], torch.randint(SWEEPS - 1, (MEMBERS * cut, 1))
        short = torch.from_numpy(sweeps_db)[rows[:, :cut].reshape(-1, 1), torch.arange(SWEEPS).minimum(last)]
        batch[:, :cut] = network.ripples(short).unflatten(0, (MEMBERS, cut))
        batch += noise[torch.randint(len(noise), (BATCH,))]
        return blockage_loss(network.each(batch, None if scaled is None else scaled[rows]), blocked[rows])

    optimise(network, loss, steps, RATE, DECAY)
    logits = []
    with torch.no_grad():
        for rows in torch.arange(len(ripples)).split(1024):
            every = rows.expand(MEMBERS, -1)
            each = network.each(ripples[every], None if scaled is None else scaled[every])
            logits.append(each[torch.from_numpy(kept_from)[rows], torch.arange(len(rows))])
    return torch.cat(logits).numpy()


def _others(replay: Replay) -> Replay | None:
    config = without_powers(replay.config)
    return Replay(replay.dataset, config, replay.segmenter) if config else None


def _read(replay: Replay, sequences: list[int]) -> Recent:
    config, rows = replace(replay.config, inputs=("powers",)), []
    for sequence in tqdm(sequences, "reading", unit="sequence", leave=False, disable=None):
        histories, instants = Histories(config), Replay(replay.dataset, config).instants(sequence)
        rows += [histories.step(completed(instant, config)) for instant in instants]
    return Recent(*map(np.concatenate, zip(*rows, strict=True)))
