"""What a radio took and did not send is not counted. Run as a program, this file transmits."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

pytestmark = pytest.mark.slow

STAND_IN = Path(__file__).parents[2] / "support/stand_in.py"
GAPS_M = [10, np.nan, np.nan, 20, np.nan, 30]  # counts 1, 2 and 4 have a beacon alone


def transmit(folder, **settings):
    environment = {"STAND_IN": json.dumps(settings), "PYTHONPATH": os.pathsep.join(sys.path)}
    options = {"cwd": folder, "env": os.environ | environment, "capture_output": True, "text": True}
    result = subprocess.run([sys.executable, STAND_IN, __file__], check=True, timeout=120, **options)
    return json.loads(result.stdout), result.stderr


@pytest.mark.parametrize(("frame", "sent"), [(2, 3), (3, 2)])
def test_a_late_frame_lowers_the_count_only_if_it_had_a_reading(tmp_path, frame, sent):
    counts, warnings = transmit(tmp_path, stall=[frame, 0.05])
    assert counts == {"sent": sent, "readings": sent, "late": 1} and "stopped" not in warnings


def test_a_stalled_radio_is_reported_and_what_waits_is_not_counted(tmp_path):
    counts, warnings = transmit(tmp_path, hang=4)
    assert counts == {"sent": 2, "readings": 2, "late": 0}
    assert "the radio stopped taking samples, and at least 2 bursts were not sent" in warnings


def test_a_radio_that_stalls_in_mid_run_ends_it_unasked(tmp_path):
    counts, warnings = transmit(tmp_path, hang=1, unattended=True)
    assert counts["sent"] == 1 and "the radio stopped taking samples" in warnings


if __name__ == "__main__":
    from semcom.blocks.radio import hardware
    from semcom.flowgraphs.link.transmitting import Transmitter, Transmitting
    from semcom.link.sources.source import Trace

    sink = hardware.RadioSink("usrp:type=b200", 915e6, 1e5)
    transmitter = Transmitter("stream", sample_rate_hz=1e5, interval_s=0.2, continuous=True, run=1)
    top = Transmitting(Trace(np.array(GAPS_M)), transmitter, sink, 1, None)
    handed = []
    sink.feeder.listen("handed", handed.append)

    def interrupt(_):
        top.interrupted = len(handed) == len(GAPS_M) and "unattended" not in os.environ["STAND_IN"]

    if json.loads(os.environ["STAND_IN"]).get("hang"):
        hardware.DRAIN_S = 0.2
    if "unattended" in os.environ["STAND_IN"]:
        hardware.STALL_S = 0.5
    top.transmit(interrupt, None)
    print(json.dumps({"sent": top.sent, "readings": top.readings, "late": sink.late()}))
