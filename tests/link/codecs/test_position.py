"""The position codec through the waveform, and its card."""

import json
import shutil

import numpy as np
import pytest

from semcom.errors import InputError
from semcom.flowgraphs.link.receiving import Receiving
from semcom.flowgraphs.link.simulation import simulated_link
from semcom.io import cards
from semcom.link.codecs.codec import open_codec
from semcom.link.codecs.position.measure import PositionMeasure
from semcom.link.sending import Sender

RADIO = {"cfo_hz": 25e3, "clock_ppm": 50, "snr_ceiling_db": 25, "dc_offset": 0.01}
PLACES = np.random.default_rng(5).uniform(-128, 128, (1500, 2))


@pytest.mark.slow
def test_the_targets_hold_at_100_hz_and_each_reading_is_dated_by_its_period():
    codec, heard = open_codec("position"), []
    flowgraph = Receiving(simulated_link(codec, [PLACES], codec.budget, 3, 1, 0.01, **RADIO), codec)
    flowgraph.listen(heard.append)
    flowgraph.receive()
    counts = np.array([each["burst"] for each in heard])
    miss_m = np.full(len(PLACES), np.inf)
    miss_m[counts] = np.hypot(*(np.concatenate([each["items"] for each in heard]) - PLACES[counts]).T)
    assert np.median(miss_m) <= 0.15 and np.mean(miss_m <= 2) >= 0.99
    summary = flowgraph.summary()
    assert summary["median_error_m"] == pytest.approx(np.median(miss_m), rel=0.02)
    assert summary["within_2_m"] == pytest.approx(np.mean(miss_m <= 2))
    taken_s, time_s = (np.array([each[key] for each in heard]) for key in ("taken_s", "time_s"))
    assert taken_s == pytest.approx(counts * 0.01, rel=60e-6, abs=2e-5) and np.ptp(time_s - taken_s) > 0.008


@pytest.mark.parametrize("model", ["position", "position-qam"])
def test_a_reading_costs_at_most_ten_symbols_of_energy_with_its_beacons(model):
    codec = open_codec(model)
    framer = codec.waveform.framer(-20.0, 1, 0.01, 1e6)
    samples = np.concatenate([Sender(codec).frame(framer, place[None])[0] for place in PLACES])
    assert 8 < np.sum(np.abs(samples) ** 2) / (2 * 10**-2) / len(PLACES) <= 10


def test_losses_count_as_misses():
    measure = PositionMeasure()
    sums = measure.sums({"items": np.zeros((4, 2))}, {"x": np.array([0.1, 0.2, 1, 3]), "y": np.zeros(4)})
    assert measure.with_losses(sums, 1) == {"median_error_m": pytest.approx(1, 0.02), "within_2_m": 0.6}
    assert measure.with_losses(sums, 6) == {"median_error_m": None, "within_2_m": 0.3}


@pytest.mark.parametrize(
    "damage",
    [
        {"area_m": [0, 0, -5, 5]},
        {"area_m": None},
        {"budget": {"loss": 1}},
        {"map": {}},
        {"map": 5},
        {"map": {"frequencies": []}},
        {"map": {"frequencies": [[1, 2], [3]]}},
        {"map": {"frequencies": [[1, 2], [3, float("nan")], [5, 6]]}},
        {"map": {"frequencies": [[1e12, 2], [3, 4], [5, 6]]}},
    ],
)
def test_a_damaged_card_is_refused(tmp_path, damage):
    path = shutil.copytree(cards.locate("position"), tmp_path / "model") / "card.json"
    card = json.loads(path.read_text())
    card["configuration"] |= damage
    path.write_text(json.dumps(card))
    with pytest.raises(InputError, match="damaged"):
        open_codec(path.parent)
