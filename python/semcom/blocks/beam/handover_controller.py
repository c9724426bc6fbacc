"""One controller for two stations, which hands users over between them."""

from collections.abc import Sequence
from functools import partial

from semcom.beam.control.blockage import BlockageWatch
from semcom.beam.control.handover import HANDOVER_S, HandoverSettings
from semcom.beam.control.settings import ControlSettings
from semcom.beam.control.station import Record, Station
from semcom.beam.control.stations import SharedInbox, Stations
from semcom.beam.drivers.steering import SteeredArray
from semcom.beam.simulation.propagation import DEFAULT_OUTAGE_DBFS
from semcom.blocks.beam.controller import BeamController
from semcom.blocks.beam.messages import Steer
from semcom.errors import require

SECOND_BEAM = "second_beam"


class HandoverController(BeamController):
    """A Beam Controller for two like arrays, whose predictions name their `stations`.

    It steers the first through `beam` and the second through `second_beam`. Both meters answer on `power`.
    """

    def __init__(
        self,
        stations: Sequence[str] = ("near", "far"),
        outage_db: float = DEFAULT_OUTAGE_DBFS,
        handover_s: float = HANDOVER_S,
        beams: int = 64,
        address: str = "",
        user: str = "",
        model: str = "",
        probes_per_slot: float = ControlSettings.probes_per_slot,
        hysteresis_db: float = ControlSettings.hysteresis_db,
        slot_s: float = ControlSettings.slot_s,
        timeout_s: float = ControlSettings.timeout_s,
        latency_s: float = ControlSettings.latency_s,
        warning_probability: float = 0.5,
        warning_horizon_s: float = 0.5,
        speed: float = 1.0,
    ) -> None:
        super().__init__(
            beams,
            address,
            user,
            model,
            probes_per_slot=probes_per_slot,
            hysteresis_db=hysteresis_db,
            slot_s=slot_s,
            timeout_s=timeout_s,
            latency_s=latency_s,
        )
        require(not isinstance(stations, str) and len(stations) == 2, 'name two stations, as ["near", "far"]')
        self._handover, self._speed = HandoverSettings(outage_db, handover_s), speed
        first, alone = self._array, self.inbox
        second = SteeredArray(
            beams,
            lambda beam: self.publish(SECOND_BEAM, [Steer(beam)]),
            lambda: self._measure_power(SECOND_BEAM, second),
        )
        first.codebook_id = second.codebook_id = alone.codebook_id
        second.patterns = first.patterns
        self.inbox = self._shared = SharedInbox(
            alone.user, partial(BlockageWatch, warning_probability, warning_horizon_s)
        )
        self.inbox.warn, self.inbox.announce = alone.warn, alone.announce
        self.inbox.accuracy = alone.accuracy
        self.add_output(SECOND_BEAM)
        self.add_output("handover")
        self._arrays = dict(zip(stations, (first, second), strict=True))
        self._shared.open(self._arrays)
        second.stopping = lambda: first.stopping()
        self.station = self._new_station(first)

    def _new_station(self, array: SteeredArray) -> Station:
        stations = Stations(self._shared, self._arrays, self._settings, self._handover, self._speed)
        stations.announce = lambda order: self.publish("handover", [order])
        return stations

    def _note(self, record: Record) -> None:
        if record["serving"] == record["station"]:
            super()._note(record)
