"""What the controller and its rivals have in common."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, Protocol

from semcom.beam.messages.prediction import PredictionMessage

SLOT_S = 0.05
PROBE_SHARE = 0.001  # of a slot
NOTHING_DB = -300.0  # in place of a reading

#: The linear power received on each of these beams, and NaN where the probe failed.
Measure = Callable[[Sequence[int]], Sequence[float]]


class Command(NamedTuple):
    """Measure `probes` and step again at the same time. When there are none, hold `beam` for the slot."""

    beam: int | None  # None until one is known
    probes: tuple[int, ...] = ()
    state: str = ""  # what the policy is doing, for the log


class Policy(Protocol):
    """Has no clock, no I/O and nothing random: the same calls give the same commands."""

    def step(
        self, time_s: float, prediction: PredictionMessage | None, powers: Mapping[int, float]
    ) -> Command:
        """A call without powers begins a slot.

        Args:
            time_s: The slot's time.
            prediction: The one that has come since the last slot, if any. It is read when a slot begins.
            powers: The answers to the last command's probes, by beam: linear, in any one unit, and NaN where
                a probe failed.
        """


class Slot(NamedTuple):
    beam: int | None
    powers: dict[int, float]  # of each probe, in the order made
    state: str


def run_slot(policy: Policy, time_s: float, prediction: PredictionMessage | None, measure: Measure) -> Slot:
    """Steps a policy through one slot, and has `measure` answer its probes."""
    powers: dict[int, float] = {}
    command = policy.step(time_s, prediction, {})
    while command.probes:
        measured = dict(zip(command.probes, measure(command.probes), strict=True))
        powers |= measured
        command = policy.step(time_s, None, measured)
    return Slot(command.beam, powers, command.state)


def decibels(power: float) -> float:
    """NOTHING_DB for a probe that failed. A power of 0 lies above that."""
    return 10 * math.log10(max(power, 1e-29)) if 0 <= power < math.inf else NOTHING_DB
