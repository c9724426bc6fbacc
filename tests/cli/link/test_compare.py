import json

import numpy as np
import pytest
from click.testing import CliRunner

from semcom.cli.link.compare import compare
from semcom.cli.link.finetune import finetune
from semcom.link.budget import LinkBudget
from semcom.link.channel.fading import STEADY
from semcom.link.codecs.conventional.plain import parity_points
from semcom.link.experiments.comparison import power_control_db


@pytest.mark.slow
def test_the_stream_wins_at_its_own_energy_and_the_packet_is_clean_at_its(tmp_path):
    arguments = ["--readings", "1", "--energy", "11", "--energy", "306", "--json", "-o", str(tmp_path)]
    record = json.loads(CliRunner().invoke(compare, arguments, catch_exceptions=False).stdout)
    errors = {(point["scheme"], point["energy"]): point["error_rate"] for point in record["points"]}
    assert 10.75 < record["own_energy"]["stream"] < 12
    assert record["own_energy"]["packet"] == pytest.approx(306, rel=0.01)
    assert max(errors[name, 11] for name in ("stream", "stream-qpsk", "qpsk-parity")) < 0.01
    assert min(errors["packet", 11], errors["robust", 11]) > 0.1
    assert errors["packet", 306] == 0 < errors["robust", 306]
    # 12 OFDM symbols of 80 samples, where 1.25 samples are a symbol and the pilots count too.
    assert record["own_energy"]["802.11p"] == pytest.approx(12 * 64, rel=0.02)
    assert errors["802.11p", 306] < 0.01 and errors["802.11p", 11] > errors["packet", 11]
    assert json.loads((tmp_path / "compare.json").read_text()) == record
    assert (tmp_path / "compare.png").stat().st_size
    assert "--force" in str(CliRunner().invoke(compare, arguments).exception)


def test_parity_keeps_any_two_messages_two_symbols_apart_at_any_phase():
    points = parity_points(np.ones(256))
    assert np.abs(points @ points.conj().T - 6 * np.eye(256)).max() == pytest.approx(abs(4 + 2j))


def test_the_packets_power_control_favours_far_senders_and_adds_no_energy():
    gains_db = power_control_db(LinkBudget.scenario(1), STEADY, np.arange(1, 257.0), 0.2)
    assert np.mean(10 ** (gains_db / 10)) == pytest.approx(1)
    assert np.all(np.diff(gains_db) > 0)


def test_a_stream_model_has_nothing_to_fine_tune(tmp_path):
    pytest.importorskip("torch")
    result = CliRunner().invoke(finetune, ["none", "--model", "stream", "-o", str(tmp_path / "out")])
    assert "link train --scheme stream" in str(result.exception)
