"""One controller on two stand-in arrays."""

import json

import numpy as np
import pytest

from semcom.beam.control.blockage import BlockageWatch
from semcom.beam.control.handover import HandoverSettings
from semcom.beam.control.settings import ControlSettings
from semcom.beam.control.stations import SharedInbox, Stations
from semcom.beam.drivers.steering import SteeredArray
from semcom.errors import InputError

BLOCKED_FROM = 60  # the slot in which the first station loses the user


class Street:
    """Beam 3 of either array reaches the user, at 20 dB from the west and 16 dB from the east."""

    def __init__(self, latency_s=0.2):
        self.slot, self.orders, self.warnings = 0, [], []
        self.arrays = {name: self.array(name) for name in ("west", "east")}
        self.inbox = SharedInbox(None, BlockageWatch)
        self.inbox.open(self.arrays)
        self.inbox.announce = self.warnings.append
        settings = ControlSettings(2, latency_s=latency_s)
        self.stations = Stations(self.inbox, self.arrays, settings, HandoverSettings(outage_db=3))
        self.stations.announce = self.orders.append

    def array(self, name):
        def power():
            gain = {"west": 100 * (self.slot < BLOCKED_FROM), "east": 40}[name]
            return 1 + gain * (self.arrays[name].beam == 3)

        return SteeredArray(8, lambda beam: None, power)

    def run(self, slots):
        for self.slot in slots:
            for name in self.arrays:
                blocked = (np.arange(37) + self.slot >= BLOCKED_FROM) * float(name == "west")
                told = {"beams": [3, 4], "user": "van", "station": name, "blockage": blocked.tolist()}
                self.inbox.put(json.dumps(told).encode())
            yield self.stations.serve(0.05 * self.slot)


def test_the_user_is_with_the_other_station_before_the_blockage():
    street = Street()
    slots = list(street.run(range(80)))
    assert [(each.station, each.left, each.in_s) for each in street.orders] == [
        ("west", None, 0.2),
        ("east", "west", 0.2),
    ]
    assert {tuple((line["station"], line["beam"]) for line in slot) for slot in slots[9:BLOCKED_FROM]} == {
        (("west", 3), ("east", 3))
    }
    interrupted = [number for number, slot in enumerate(slots) if slot[0]["interrupted"]]
    assert len(interrupted) == 4 and interrupted[-1] < BLOCKED_FROM
    assert {slot[0]["serving"] for slot in slots[interrupted[0] :]} == {"east"}
    summary = street.stations.summary()
    assert (summary["handovers"], summary["serving"], summary["predictions"]) == (1, {"van": "east"}, 160)
    assert summary["probes_per_slot"] <= 2
    assert not street.warnings  # the user had left the west by then


def test_a_user_who_comes_back_is_attached_anew_at_no_cost():
    street = Street()
    slots = list(street.run([*range(12), *range(200, 220)]))
    assert [(each.station, each.left) for each in street.orders] == [("west", None), ("east", None)]
    assert not any(slot[0]["interrupted"] for slot in slots)


def test_a_user_whom_no_station_hears_is_given_none():
    street = Street()
    street.inbox.user = "bus"
    for array in street.arrays.values():
        array.measure = lambda beams: [1.0] * len(beams)
    assert {slot[0]["serving"] for slot in street.run(range(30))} == {None} and not street.orders


@pytest.mark.parametrize("station", [{}, {"station": "north"}, {"station": ["west"]}])
def test_a_prediction_for_no_known_station_is_counted_and_explained(station):
    street, said = Street(), []
    street.inbox.warn = said.append
    street.inbox.put(json.dumps({"beams": [3]} | station).encode())
    summary = street.stations.summary()
    assert (summary["other_station"], summary["predictions"]) == (1, 0) and "west or east" in said[0]


def test_stations_that_measure_nothing_are_refused():
    arrays, inbox = {name: SteeredArray(8, print, None) for name in "ab"}, SharedInbox(None, BlockageWatch)
    inbox.open(arrays)
    with pytest.raises(InputError, match="measured power"):
        Stations(inbox, arrays, ControlSettings(), HandoverSettings(0))
