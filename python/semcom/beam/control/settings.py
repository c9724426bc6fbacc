"""What a user chooses about a controller."""

import math
from dataclasses import dataclass, field

from semcom.beam.control.policy import SLOT_S
from semcom.beam.control.tuning import Tuning
from semcom.beam.model import check_latency
from semcom.errors import require


@dataclass(frozen=True)
class ControlSettings:
    """The budget and the pace of a `Controller`.

    Args:
        probes_per_slot: The budget, on average.
        hysteresis_db: By which another beam must beat the held one to replace it.
        timeout_s: With no prediction for so long, predictions count as stopped.
        slot_s: The length of a live slot.
        tuning: The constants of the method.
        saves: Whether unused probes are kept for later slots. If not, every slot has exactly its budget.
        latency_s: The time from a slot's probes until the beam that it chooses is in force. Live, the time
            that the station itself is seen to take is added.
    """

    probes_per_slot: float = 3.0
    hysteresis_db: float = 0.0
    timeout_s: float = 0.25
    slot_s: float = SLOT_S
    tuning: Tuning = field(default_factory=Tuning)
    saves: bool = True
    latency_s: float = 0.0

    def __post_init__(self) -> None:
        require(1 <= self.probes_per_slot <= 1000, "the budget must lie between 1 and 1000 probes a slot")
        require(0 <= self.hysteresis_db < math.inf, "the hysteresis must be 0 dB or more")
        require(0 < self.timeout_s < math.inf, "the timeout must be above 0 s")
        require(1e-3 <= self.slot_s <= 60, "a slot must last between 0.001 and 60 s")
        check_latency(self.latency_s)
