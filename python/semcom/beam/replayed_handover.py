"""Handover replayed on a dataset of several stations, beside its rivals.

Each station's closed loop runs first, since every station follows every user whoever serves it. All rules
then meet the same beams and the same probes, and differ only in the station that they choose.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple
from warnings import warn as warn_in_python

import numpy as np

from semcom.array_types import FloatArray, IntArray
from semcom.beam.control.handover import (
    ATTACH_S,
    HANDOVER_S,
    ROUNDING_S,
    Foreseeing,
    Handover,
    HandoverSettings,
    Outlook,
    Reacting,
    Rule,
)
from semcom.beam.control.policy import SLOT_S
from semcom.beam.control.turns import LEFT_S
from semcom.beam.data_checks import has_learnt
from semcom.beam.evaluate import AnyModel, model_for, predict
from semcom.beam.latency import times_and_users
from semcom.beam.model import DEFAULT_MODEL, BeamModel, check_latency
from semcom.beam.replayed_loop import ReplayedLoop
from semcom.beam.scoring.scores import Outcomes
from semcom.beam.sensing.replay import open_stations
from semcom.beam.simulation.clip import Scene
from semcom.beam.simulation.station_loop import StationLog, follow
from semcom.datasets import Dataset
from semcom.datasets.measurements import Warn
from semcom.errors import require

TITLES = {
    "oracle": "An oracle of every outage",
    "foreseeing": "Forecasts and power",
    "reacting": "Power alone",
    "strongest": "No handover, from the strongest at first",
    "one_station": "No handover, from the first station",
}
#: The rules that can run live. One that would wait for ever never hands over.
RULES: dict[str, Rule] = {
    "foreseeing": Foreseeing(),
    "reacting": Reacting(),
    "strongest": Reacting(trigger_s=math.inf),
}


class Passage(NamedTuple):
    """One user's stay. Powers are in dB of the probes' unit, and NaN where a station has none."""

    time_s: FloatArray  # (slots,)
    outlooks: list[list[Outlook]]  # by slot and station: all that a rule is told
    held_db: FloatArray  # (slots, stations), the true power on the beam in force
    slot_s: float


def replay_handover(
    folders: Sequence[str | Path],
    models: AnyModel | Mapping[str, AnyModel] = DEFAULT_MODEL,
    probes: int = 2,
    latency_s: float = 0.2,
    handover_s: float = HANDOVER_S,
    outage_db: float | None = None,
    seed: int = 0,
    warn: Warn = warn_in_python,
) -> dict[str, Any]:
    """The scores of `beam handover --json`: for each rule, `outage_s` and `handovers`.

    Args:
        folders: Each holds several stations. Their held-out sequences are played, or else all.
        models: One for all stations, or one for each by the station's name.
        probes: Each station's budget a slot.
        latency_s: From an order, of a beam or of a handover, until it takes effect.
        handover_s: How long a handover interrupts the link. That counts as outage.
        outage_db: The power under which the link is out, in dB of a table's powers. For a simulated street
            it is an SNR, by default the dataset's.
        seed: Of the simulated probes' noise.
        warn: Is told where the data differs from what a model was made for.

    >>> replay_handover(["captures/street"])["foreseeing"]  # doctest: +SKIP
    """
    check_latency(latency_s)
    streets = [open_stations(folder) for folder in folders]
    links = {dataset.description.link for stations in streets for dataset in stations.values()}
    require(len(links) == 1, "these datasets have different links, so their powers do not compare: give one")
    link = links.pop()
    if outage_db is None:
        require(link, "the table does not say what an outage is: give --outage-level, in dB of its powers")
        assert link is not None
        outage_db = link.outage_snr_db
    settings = HandoverSettings(outage_db, handover_s)
    if link:
        settings = HandoverSettings(with_noise_db(outage_db), handover_s)
    once = cache(lambda text: warn(text))
    stays = [stay for each in streets for stay in passages(each, models, probes, latency_s, seed, once)]
    scores = compare(stays, settings, latency_s)
    require(scores["served_s"], f"no user stays for {ATTACH_S + latency_s:g} s: give longer passes")
    simulated = any(dataset.description.simulated for each in streets for dataset in each.values())
    given = {"probes": probes, "latency_s": latency_s, "handover_s": handover_s, "outage_db": outage_db}
    return {"simulated": simulated, "stations": list(streets[0]), **given, **scores}


def with_noise_db(snr_db: float) -> float:
    """What a probe reads at this SNR, in dB over the noise."""
    return float(10 * np.log10(1 + 10 ** (snr_db / 10)))


def passages(
    stations: Mapping[str, Dataset],
    models: AnyModel | Mapping[str, AnyModel],
    probes: int,
    latency_s: float,
    seed: int = 0,
    warn: Warn = warn_in_python,
) -> list[Passage]:
    """Closes each station's loop. Sequences and users are matched by name, and slots by time."""
    named = models if isinstance(models, Mapping) else dict.fromkeys(stations, models)
    require(set(named) == set(stations), f"give one model, or NAME=MODEL for each of {', '.join(stations)}")
    tracks: defaultdict[tuple[str, str], dict[int, StationLog]] = defaultdict(dict)
    opened = {name: model_for(dataset, named[name]) for name, dataset in stations.items()}
    _check_training(opened, stations, warn)
    for number, (name, dataset) in enumerate(stations.items()):
        require("observed.frame_time_s" in dataset.contents, f"{dataset.folder} has no times: add `time`")
        model, about = opened[name], dataset.description
        for sequence in dataset.held_out or dataset.sequences:
            if about.link:
                log = follow(Scene(dataset, sequence), model, probes, latency_s, seed + number, warn)
            else:
                log = _replay(dataset, sequence, model, probes, latency_s, warn)
            users = times_and_users(dataset.observed(sequence))[1]
            for user in np.unique(users).tolist():
                key = about.sequences[sequence], about.users[user] if about.users else str(user)
                tracks[key[0].casefold(), key[1].casefold()][number] = log.of(np.flatnonzero(users == user))
    require(
        any(len(logs) > 1 for logs in tracks.values()),
        "no two stations have the same user in the same sequence: name both alike for every station",
    )
    return [stay for logs in tracks.values() for stay in _joined(logs, len(stations))]


def compare(stays: Sequence[Passage], settings: HandoverSettings, latency_s: float) -> dict[str, Any]:
    """Totals for each of `TITLES`. A user's slots count from the first in which it can have a station."""
    totals = {name: score(stays, settings, latency_s, rule) for name, rule in RULES.items()}
    served_s = alone_s = oracle_s = handovers = 0.0
    for stay in stays:
        out = ~(stay.held_db >= settings.outage_db)[_first_served(stay.time_s, latency_s) :]
        served_s += len(out) * stay.slot_s
        alone_s += out[:, 0].sum() * stay.slot_s
        slots, count = least_outage(out, math.ceil(settings.handover_s / stay.slot_s - 1e-4))
        oracle_s, handovers = oracle_s + slots * stay.slot_s, handovers + count
    totals |= {"oracle": _total(oracle_s, handovers), "one_station": _total(alone_s, 0)}
    return {"passages": len(stays), "served_s": round(served_s, 6), **{name: totals[name] for name in TITLES}}


def score(
    stays: Sequence[Passage], settings: HandoverSettings, latency_s: float, rule: Rule
) -> dict[str, float]:
    """One rule's `outage_s`, with the time of its handovers, and how many `handovers` it ordered."""
    outage_s = handovers = 0.0
    for stay in stays:
        handover = Handover(settings, latency_s, rule)
        for time_s, outlooks, held_db in zip(stay.time_s.tolist(), stay.outlooks, stay.held_db, strict=True):
            station, interrupted, ordered = handover.step(time_s, outlooks)
            handovers += ordered is not None
            if station is not None and (interrupted or not held_db[station] >= settings.outage_db):
                outage_s += stay.slot_s
    return _total(outage_s, handovers)


def least_outage(out: np.ndarray, handover_slots: int) -> tuple[int, int]:
    """The fewest slots of outage, and then the fewest handovers, by dynamic programming.

    Args:
        out: (slots, stations), whether the link would be out on each station.
        handover_slots: How many a handover takes.
    """
    costs = [[(0, 0)] * out.shape[1]]  # before each slot, by the station that serves
    for slot, lost in enumerate(out.tolist()):
        stayed = [(slots + each, count) for (slots, count), each in zip(costs[-1], lost, strict=True)]
        if (began := slot + 1 - handover_slots) >= 0:
            slots, count = min(costs[began] if handover_slots else stayed)
            stayed = [min(each, (slots + handover_slots, count + 1)) for each in stayed]
        costs.append(stayed)
    return min(costs[-1])


def _check_training(models: Mapping[str, BeamModel], stations: Mapping[str, Dataset], warn: Warn) -> None:
    """A model of one of a table's stations does not fit another. A simulated street's is turned round."""
    learnt = {
        name: [each for each, dataset in stations.items() if has_learnt(model, dataset)]
        for name, model in models.items()
    }
    for name, sources in learnt.items():
        require(
            name in sources or not sources or stations[name].description.link,
            f"{models[name].name} was trained on the station {' and '.join(sources)}, not on {name}: "
            "train one on each, and give each as --model STATION=MODEL",
        )
    for name, sources in learnt.items():
        if sources and not stations[name].held_out:
            warn(f"{models[name].name} has learnt from these sequences, so the scores flatter it")


def _total(outage_s: float, handovers: float) -> dict[str, float]:
    return {"outage_s": round(float(outage_s), 6), "handovers": int(handovers)}


def _first_served(time_s: FloatArray, latency_s: float) -> int:
    chosen = int(np.searchsorted(time_s, time_s[0] + ATTACH_S - ROUNDING_S))
    if chosen == len(time_s):
        return chosen
    return int(np.searchsorted(time_s, time_s[chosen] + latency_s - ROUNDING_S))


def _replay(
    dataset: Dataset, sequence: int, model: BeamModel, probes: int, latency_s: float, warn: Warn
) -> StationLog:
    """One station's loop on measured powers. Its predictor is told of no sweep, as the loop makes none."""
    loop = ReplayedLoop(dataset, probes, latency_s=latency_s)
    predictions = predict(dataset, model, [sequence], warn=warn, swept=False, latency_s=latency_s)
    loop.add(model, [sequence], predictions, rivals=False)
    power = Outcomes.read(dataset, [sequence]).power
    assert power is not None
    power_db = 10 * np.log10(np.maximum(power.astype(np.float64), 1e-29))
    outlooks = [
        Outlook(
            float(np.fmax.reduce(power_db[row, probed])),
            () if predictions.blockage is None else predictions.blockage[row],
            model.config.slot_s or SLOT_S,
        )
        for row, probed in enumerate(loop.slots.probes)
    ]
    held_db = [math.nan if beam is None else power_db[row, beam] for row, beam in enumerate(loop.slots.held)]
    return StationLog(times_and_users(dataset.observed(sequence))[0], outlooks, np.array(held_db))


def _joined(logs: Mapping[int, StationLog], stations: int) -> Iterator[Passage]:
    """The slots are the first station's rows, and another's where that has none. No row counts early."""
    steps_s = np.concatenate([np.diff(log.time_s) for log in logs.values()])
    slot_s = float(np.median(steps_s[steps_s > 0])) if (steps_s > 0).any() else SLOT_S
    time_s = np.zeros(0)
    for log in logs.values():
        time_s = np.union1d(time_s, log.time_s[_latest(time_s, log.time_s, slot_s) < 0])
    outlooks = [[Outlook(math.nan)] * stations for _ in time_s]
    held_db = np.full((len(time_s), stations), np.nan)
    for station, log in logs.items():
        for slot, row in enumerate(_latest(log.time_s, time_s, slot_s).tolist()):
            if row >= 0:
                outlooks[slot][station], held_db[slot, station] = log.outlooks[row], log.held_db[row]
    for slots in np.split(
        np.arange(len(time_s)), np.flatnonzero(np.diff(time_s) > max(LEFT_S, 3 * slot_s)) + 1
    ):
        yield Passage(time_s[slots], [outlooks[slot] for slot in slots], held_db[slots], slot_s)


def _latest(rows_s: FloatArray, moments_s: FloatArray, slot_s: float) -> IntArray:
    """At each moment the newest row, or -1 if that is more than a slot and a half old."""
    row = np.searchsorted(rows_s, moments_s + ROUNDING_S) - 1
    age_s = moments_s - np.append(rows_s, -np.inf)[row]
    return np.where(age_s <= 1.5 * slot_s, row, -1)
