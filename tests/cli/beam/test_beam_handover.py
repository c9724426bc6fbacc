"""`beam handover`, as a user runs it."""

import numpy as np
import pytest

from semcom.beam.array import LinearArray
from semcom.beam.codebook import dft
from semcom.beam.data_checks import fingerprint
from semcom.beam.model import BeamModel
from semcom.beam.replayed_handover import replay_handover
from semcom.datasets import Dataset, import_dataset

RULES = "oracle", "foreseeing", "reacting", "strongest", "one_station"


def write_drive(path):
    """A pass of 6 s at 10 Hz. North has 0 dB until it is blocked after 3 s, and South -3 dB, 20 ms later."""
    lines = ["sequence,time,station,x,y,power_0,power_1"]
    for row in range(60):
        lines.append(f"1,{row / 10},North,{row},5,{1 if row < 30 else 1e-3},1e-4")
        lines.append(f"1,{row / 10 + 0.02},South,{row},5,0.5,1e-4")
    path.write_text("\n".join(lines) + "\n")


def test_a_table_of_two_stations_is_replayed_on_its_own_powers(tmp_path):
    write_drive(tmp_path / "t.csv")
    import_dataset(tmp_path / "t.csv", tmp_path / "d")

    def first_beam(instant):
        return np.tile([0.9, 0.1], (len(instant.users), 1))

    scores = replay_handover([tmp_path / "d"], first_beam, 1, 0.2, 0.2, outage_db=-20, warn=print)
    assert not scores["simulated"] and scores["served_s"] == pytest.approx(5.6)
    assert scores["oracle"] == {"outage_s": 0, "handovers": 0}
    assert scores["one_station"] == scores["strongest"] == {"outage_s": 3, "handovers": 0}
    for rule in ("foreseeing", "reacting"):  # with no forecast, each pays the latency and the handover
        assert scores[rule]["handovers"] == 1 and 0.4 <= scores[rule]["outage_s"] <= 1


def test_what_cannot_be_replayed_is_refused(cli):
    write_drive(cli.folder / "t.csv")
    cli("dataset", "import", "t.csv", "d")
    assert "--outage-level" in cli.error("beam", "handover", "d")
    assert "has one station" in cli.error("beam", "handover", "d/North")
    assert "North, South" in cli.error("beam", "handover", "d", "--outage-level", "0", "--model", "A=street")
    assert "STATION=MODEL" in cli.error("beam", "handover", "--model", "a", "--model", "b")
    assert "0 to 60 s" in cli.error("beam", "handover", "--handover", "-1")
    assert "latency" in cli.error("beam", "handover", "--latency", "nan")


def test_a_model_serves_only_the_station_that_it_learnt_from(cli):
    """And what is doubtful is said once, not for each pass."""
    lines = ["sequence,time,station,x,y,power_0,power_1"]
    for row in range(40):
        lines += [
            f"{row // 10},{row / 10},{each},{row},5,{power}"
            for each, power in (("A", "1,0.1"), ("B", "0.1,1"))
        ]
    (cli.folder / "t.csv").write_text("\n".join(lines) + "\n")
    cli("dataset", "import", "t.csv", "d")
    for name in "AB":
        (cli.folder / name).mkdir()
        training = {"data": fingerprint(Dataset(cli.folder / "d" / name))}
        BeamModel.geometric(LinearArray(2), dft(2), 1.0).write_card(cli.folder / name, training=training)
    words = "beam", "handover", "d", "--outage-level", "-5", "--model"
    assert "trained on the station A" in cli.error(*words, "A")
    warnings = cli(*words, "A=A", "--model", "B=B").stderr.splitlines()
    assert len(set(warnings)) == len(warnings) and sum("flatter" in each for each in warnings) == 2


@pytest.mark.slow
def test_on_the_shipped_clip_no_rule_beats_the_oracle(cli):
    scores = cli.json("beam", "handover")
    assert scores["simulated"] and scores["stations"] == ["near", "far"]
    assert (scores["probes"], scores["latency_s"], scores["handover_s"]) == (2, 0.2, 0.2)
    assert all(scores["oracle"]["outage_s"] <= scores[rule]["outage_s"] < 8 for rule in RULES)
    assert scores["foreseeing"]["handovers"] >= 1
