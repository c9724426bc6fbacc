"""`beam run`, `beam camera` and `beam demo`, as a user runs them."""

import json
import signal
import subprocess
import time
from contextlib import contextmanager

import numpy as np
import pytest
import zmq
from PIL import Image

from graphs import free_address
from semcom.beam.sensing.replay import open_dataset

GEOMETRIC = ("--model", "geometric", "--elements", 8)


@contextmanager
def running(cli, *arguments):
    command = [*cli.program, *map(str, arguments), "--json"]
    with subprocess.Popen(command, cwd=cli.folder, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def interrupted(process):
    process.send_signal(signal.SIGINT)
    summary = json.loads(process.communicate(timeout=60)[0])
    assert process.returncode == 0
    return summary


def test_the_geometric_model_points_at_a_tables_positions(cli):
    sines = np.arange(-3, 4) / 4  # where DFT beams 1 to 7 of 8 point
    rows = [f"{5 + 20 * np.sqrt(1 - sine**2)},{-20 * sine}" for sine in sines]
    (cli.folder / "p.csv").write_text("\n".join(["x,y", *rows]))
    place = "--array-at", "5,0,0", "--boresight", 0
    lines = cli("beam", "run", "--positions", "p.csv", *GEOMETRIC, *place, "--top", 2, "-o", "-").stdout
    beams = [json.loads(line)["beams"] for line in lines.splitlines()]
    assert [each[0] for each in beams] == [1, 2, 3, 4, 5, 6, 7] and len(beams[0]) == 2


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("--positions", "p.csv", "--model", "geometric"), "--elements"),
        (("--camera", "."), "--positions"),
        (("--positions", "p.csv", "--camera", "side=."), "near, far"),
        (("--positions", "absent.csv", *GEOMETRIC), "no file absent.csv"),
        (("--positions", "p.csv", *GEOMETRIC), "--origin"),
    ],
)
def test_bad_input_names_its_cause_and_writes_nothing(cli, arguments, cause):
    (cli.folder / "p.csv").write_text("lat,lon\n48,11\n")
    assert cause in cli.error("beam", "run", *arguments, "-o", "p.jsonl")
    assert not (cli.folder / "p.jsonl").exists()


@pytest.mark.slow
def test_a_remote_camera_and_plain_clients_make_predictions(cli):
    Image.fromarray(open_dataset("street").observed(0).image(0, 0)).save(cli.folder / "0.png")
    masks, positions, predictions = free_address(), free_address(), free_address()
    with (
        running(
            cli, "beam", "camera", ".", "--name", "near", "--repeat", "--fps", 10, "--to", masks
        ) as camera,
        running(cli, "beam", "run", "--camera", masks, "--positions", positions, "-o", predictions) as run,
        zmq.Context() as context,
        context.socket(zmq.PUB) as gps,
        context.socket(zmq.SUB) as client,
    ):
        gps.bind(positions)
        client.connect(predictions)
        client.subscribe(b"")
        heard, until_s = {}, time.time() + 200
        while not heard.get("cameras") and time.time() < until_s:
            gps.send(b"junk")
            gps.send_json({"user": "van", "x": -10, "y": 7, "time_s": time.time()})
            heard = client.recv_json() if client.poll(50) else {}
        assert heard["user"] == "van" and heard["cameras"] and len(heard["blockage"]) == 37
        assert interrupted(run)["refused"] > 0 and interrupted(camera)["bytes_per_frame"] < 2000


@pytest.mark.slow
def test_the_demo_closes_the_loop_and_animates_it(cli):
    result = cli.json("beam", "demo", "--out", "shown")
    oracle, sweep, tracker, position, ours = (
        result[name] for name in ("oracle", "sweep", "tracker", "position", "semantic")
    )
    assert (oracle["rate_ratio"], oracle["probes_per_slot"]) == (pytest.approx(1), 0)
    assert result["latency_s"] == 0.2 and sweep["probes_per_slot"] == 64
    assert ours["rate_ratio"] > 0.8 and ours["rate_ratio"] > position["rate_ratio"] + 0.07
    assert position["rate_ratio"] > tracker["rate_ratio"] > sweep["rate_ratio"] > 0.4
    assert ours["probes_per_slot"] < 2.05 and position["probes_per_slot"] < 2.05
    assert (
        oracle["sent"] == ours["sent"] == ours["slots"] and ours["delivered"] > 0.8 * oracle["delivered"] > 0
    )
    linked = result["over_link"]
    assert linked["rate_ratio"] > ours["rate_ratio"] - 0.03 and linked["probes_per_slot"] < 2.05
    assert linked["sent"] > linked["delivered"] > 0.95 * linked["sent"]
    with Image.open(cli.folder / "shown" / "beams.gif") as animation:
        assert animation.n_frames == 101
    (cli.folder / "shown" / "beams.png").write_text(
        "mine"
    )  # the animation, checked first, is still the demo's
    assert "beams.png exists" in cli.error("beam", "demo", "--out", "shown")


def test_the_simulated_segmenter_warns_of_other_pictures(cli):
    Image.new("RGB", (320, 160)).save(cli.folder / "0.png")
    (cli.folder / "p.csv").write_text("x,y\n0,10\n")
    own = cli("beam", "run", "--positions", "p.csv", "--camera", ".", "-o", "-")
    assert "street-segmenter knows only the simulated street" in own.stderr
