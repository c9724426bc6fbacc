"""Radio Sink keeps short, close bursts at their places. Run as a program, this file sends them."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import soapy_radios

pytestmark = pytest.mark.slow

LENGTH = 59
PLACES = 1234 + np.cumsum(np.random.default_rng(0).choice([600, 600, 601, 977, 5000], 300))
STAND_IN = Path(__file__).parents[2] / "support/stand_in.py"


@pytest.mark.parametrize(
    ("device", "mode"),
    [
        ("usrp:type=b200", "bursts"),
        ("usrp:type=x300", "continuous"),
        ("soapy:driver=plutosdr", "bursts"),
        ("soapy:driver=lime", "continuous"),
    ],
)
def test_bursts_are_as_far_apart_on_the_air_as_their_tags_say(tmp_path, device, mode):
    settings = {"STAND_IN": json.dumps({"air": "air.cf32", "unpadded": True})}
    settings |= soapy_radios.environment() if "soapy" in device else {}
    settings["PYTHONPATH"] = os.pathsep.join(sys.path)
    command = [sys.executable, STAND_IN, __file__, device, mode]
    subprocess.run(command, cwd=tmp_path, env=os.environ | settings, check=True, timeout=120)
    seen, air = json.loads((tmp_path / "radio.json").read_text()), np.fromfile(tmp_path / "air.cf32", "c8")
    sounding = np.flatnonzero(air)
    assert (sounding - sounding[0] == np.add.outer(PLACES - PLACES[0], np.arange(LENGTH)).ravel()).all()
    assert seen["breaches"] == [] and seen["ahead_s"] <= 0.041
    if "usrp" in device:
        expected = (300, 300 * (32 + LENGTH)) if mode == "bursts" else (1, PLACES[-1] + LENGTH)
        assert (seen["timed"], seen["samples"]) == expected


if __name__ == "__main__":
    import pmt
    from gnuradio import blocks, gr, semcom

    samples = np.zeros(PLACES[-1] + LENGTH, np.complex64)
    samples[np.add.outer(PLACES, np.arange(LENGTH))] = 0.5
    tags = [
        gr.tag_utils.python_to_tag((place, pmt.intern(key), pmt.from_long(value), pmt.PMT_F))
        for place in PLACES.tolist()
        for key, value in (("packet_len", LENGTH), ("tx_sample", place))
    ]
    top = gr.top_block()
    sink = semcom.radio_sink(sys.argv[1], 915e6, continuous=sys.argv[2] == "continuous")
    top.connect(blocks.vector_source_c(samples, tags=tags), sink)
    top.run()
    assert not sink.late()
