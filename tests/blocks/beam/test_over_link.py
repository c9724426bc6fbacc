"""Decoded positions as the predictor's input: by message, and between two commands."""

import json
import socket
import subprocess
import sys

import numpy as np
import pytest
from gnuradio import blocks, semcom

from semcom.flowgraphs.base import Flowgraph

ROWS = "".join(
    f"{n / 20},{user},{way * (n / 2 - 10)},9\n" for n in range(40) for user, way in ((3, 1), (8, -1))
)


@pytest.fixture
def table(tmp_path):
    (path := tmp_path / "fleet.csv").write_text("time,user,x,y\n" + ROWS)
    return path


@pytest.mark.parametrize("tracked", [False, True])
def test_a_receiver_or_a_tracker_feeds_the_predictor(table, tracked):
    scene, fleet = (
        semcom.scene_source(positions=table, speed=0),
        semcom.fleet(sample_rate_hz=200e3, live=False),
    )
    receiver = semcom.receiver("position", 200e3, posterior=tracked)
    predictor = semcom.beam_predictor("geometric", live=False, array={"elements": 8}, heights_m={3: 1.5})
    flowgraph, ticks, said = Flowgraph(), [], []
    flowgraph.chain(scene, blocks.null_sink(1))
    flowgraph.chain(fleet, semcom.distance_channel(sample_rate_hz=200e3, snr_ceiling_db=25), receiver)
    flowgraph.msg_connect(scene, "positions", fleet, "positions")
    if tracked:
        flowgraph.msg_connect(receiver, "readings", tracker := semcom.tracker("position"), "readings")
    flowgraph.msg_connect(
        *((tracker, "track") if tracked else (receiver, "readings")), predictor, "positions"
    )
    predictor.listen("users", ticks.append)
    predictor.listen("predictions", said.append)
    flowgraph.execute(duration_s=60)
    assert not flowgraph.stopping and len(ticks) > 35 and {each.user for each in said} == {3, 8}
    for tick in ticks[10:]:
        x = 10 * tick.time_s - 10
        assert tick.position_m[np.argsort(tick.users)] == pytest.approx(
            np.array([[x, 9, 1.5], [-x, 9, np.nan]]), abs=0.2, nan_ok=True
        )


@pytest.mark.slow
def test_beam_run_plays_a_replayed_link_in_real_time(cli, table):
    cli("link", "simulate", table, "--model", "position", "--interval", 0.05, "--record", "air.sigmf-meta")
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{free.getsockname()[1]}"
    command = sys.executable, "-m", "semcom", "link", "receive", "air.sigmf-meta", "-o", address
    with subprocess.Popen(command, cwd=cli.folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as link:
        try:
            assert b"wait for a subscriber" in link.stderr.readline()
            model = "--model", "geometric", "--elements", 16, "--height", "3,1.5"
            summary = cli.json(
                "beam", "run", "--positions", address, *model, "-o", "x.jsonl", "--duration", 5
            )
        finally:
            link.kill()
    said = [json.loads(line) for line in (cli.folder / "x.jsonl").read_text().splitlines()]
    east, west = ([each["beams"][0] for each in said if each["user"] == user] for user in (3, 8))
    assert not summary["refused"] and len(set(east)) > 4 and (east[-1] - east[0]) * (west[-1] - west[0]) < 0
