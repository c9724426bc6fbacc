"""Wrote the folder 306d651. It runs on that commit, with tests/support on the path, and never on a later one.

It makes the formats that 529dfba did not have. All that is stored comes from that commit's own writers, and
the folder `read` keeps what that commit read back.
"""

import json
import os
import shutil
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
import zmq
from torch import nn

from commands import Cli
from graphs import free_address
from semcom.beam.instant import Instant
from semcom.beam.model import BeamModel
from semcom.beam.patterns import learn
from semcom.beam.predictor import Predictor
from semcom.link.codecs.tensor.codec import TensorCodec
from semcom.recording import Annotation, Writer
from semcom.site.pose import pose_of, posed
from semcom_train.link.custom import make_codec
from semcom_train.site.adjustment import in_street

EARLIER = Path(__file__).resolve().with_name("529dfba")
STREET_HEADING_DEG = 30.0
USERS_M = [[-8, 1, 1.6], [9, 14, 3.4]]


def keep(name, values):
    Path(f"read/{name}.json").write_text(json.dumps(values) + "\n")


def send_and_read(cli, name, items, transmit="", receive="", datatype="ci16"):
    """Records the items with the model `name`-model, and keeps the summary and the rows of a replay."""
    np.save(f"given/{name}.npy", np.asarray(items, np.float32))
    model, recording = f"--model {name}-model", f"{name}.sigmf-meta"
    cli(*f"link transmit given/{name}.npy {model} --to {recording} --format {datatype} {transmit}".split())
    summary = cli.json(*f"link receive {recording} {model} -o read/{name}.jsonl {receive}".split())
    keep(name, {key: value for key, value in summary.items() if not isinstance(value, str)})


def keep_first_message(cli, name):
    address, socket = free_address(), zmq.Context.instance().socket(zmq.SUB)
    socket.subscribe(b"")
    socket.connect(address)
    cli("link", "receive", f"{name}.sigmf-meta", "--model", f"{name}-model", "-o", address)
    Path(f"messages/{name}.json").write_bytes(socket.recv())
    socket.close()


def tables_and_positions(cli):
    def train(name, options):
        cli(*f"link train --out {name}-model {options}".split())

    on_stream = "--interval 0.001 --sender 7"
    train("gap", "--scheme stream --messages 16 --max-distance 16 --steps 60")
    send_and_read(cli, "gap", [3, 16, 1, 9, 12, 7], on_stream, "--track")
    train("speed", "--scheme robust --messages 16 --min -30 --max 30 --unit m/s --snr 25 --steps 100")
    send_and_read(cli, "speed", [-30, -2, 6, 30], "--per-burst 2", "--track")
    places_m = [[10 + 0.02 * step, -5 + 0.01 * step] for step in range(6)]
    for scheme in ("position", "position-qam"):
        train(scheme, f"--scheme {scheme} --area 0 -20 100 20 --steps 20")
        send_and_read(cli, scheme, places_m, on_stream, "--track")
    keep_first_message(cli, "position")


class Shrinking(nn.Module):
    """A decoder that needs the noise variance."""

    def __init__(self, size):
        super().__init__()
        self.linear = nn.Linear(size, size)

    def forward(self, symbols, noise_variance):
        return self.linear(symbols) / (1 + noise_variance)


class Spreading(nn.Module):
    """Four numbers in 32,800 symbols, which take two bursts, or back. The code is a product of short ones."""

    def __init__(self, undo):
        super().__init__()
        signs = torch.tensor(np.random.default_rng(0).choice([-1, 1], 264), dtype=torch.float32)
        self.register_buffer("outer", signs[:100, None, None])
        self.register_buffer("inner", signs[100:, None])
        self.undo = undo

    def forward(self, values):
        if self.undo:
            return (values.reshape(-1, 100, 164, 4) * self.outer * self.inner).mean((1, 2))
        return (values[:, None, None] * self.outer * self.inner).flatten(1)


def absolute_error(output, target):
    return (output - target).abs().mean(1)


def tensors(cli):
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    training = {"steps": 200, "learning_rate": 0.03, "snr_db": 20}

    vectors = rng.normal(size=(256, 20)).astype(np.float32)  # over 16 numbers go to the side file
    make_codec(nn.Linear(20, 20), Shrinking(20), "vector-model", vectors, measure=absolute_error, **training)
    send_and_read(cli, "vector", vectors[:4], "--per-burst 2")
    keep_first_message(cli, "vector")
    codec = TensorCodec("vector-model")
    symbols, _ = codec.encode(vectors[:4])
    np.savez("read/vector-codec.npz", symbols=symbols, decoded_at_3_db=codec.decode(symbols, 3.0))

    points = np.ascontiguousarray(vectors[:, :3])
    labels = points.argmax(1)
    make_codec(nn.Linear(3, 4), nn.Linear(4, 3), "class-model", points, labels=labels, **training)
    send_and_read(cli, "class", np.column_stack([points, labels])[:4], "--per-burst 2")

    pictures = rng.uniform(size=(64, 1, 8, 8)).astype(np.float32)
    encoder = nn.Sequential(nn.Conv2d(1, 4, 2, 2), nn.Flatten())
    decoder = nn.Sequential(nn.Unflatten(1, (4, 4, 4)), nn.ConvTranspose2d(4, 1, 2, 2), nn.Sigmoid())
    make_codec(encoder, decoder, "picture-model", pictures, picture=True, **training)
    send_and_read(cli, "picture", pictures[:2], "--per-burst 1")

    numbers = np.ascontiguousarray(vectors[:32, :4])
    make_codec(Spreading(undo=False), Spreading(undo=True), "long-model", numbers, steps=0)
    send_and_read(cli, "long", [[1, -0.5, 0.75, -1.25]], "--per-burst 1", datatype="ci8")


def unfinished():
    """The files as a writer that is killed leaves them."""
    with tempfile.TemporaryDirectory() as scratch, Writer(f"{scratch}/unfinished.sigmf-meta", 1e6) as writer:
        writer.write(np.full(100, 0.25 - 0.5j, np.complex64))
        writer.annotate(Annotation(sample=10, length=50, run=7, burst=3, distances_m=(12.0,)))
        for path in Path(scratch).iterdir():
            shutil.copy(path, path.name)


def site():
    """529dfba's scene model on a street that is turned. Its graphs and codebook are not stored again."""
    model = BeamModel.load(EARLIER / "scene-model")
    straight = model.config.site
    poses = in_street(np.array([pose_of(each) for each in straight.cameras]), -STREET_HEADING_DEG)
    array_pose = [[*straight.array.position_m, straight.array.boresight_deg]]
    x, y, z, boresight_deg = in_street(np.array(array_pose), -STREET_HEADING_DEG)[0].tolist()
    turned = replace(
        straight,
        cameras=tuple(posed(camera, pose) for camera, pose in zip(straight.cameras, poses, strict=True)),
        array=replace(straight.array, position_m=(x, y, z), boresight_deg=boresight_deg),
        street_heading_deg=STREET_HEADING_DEG,
        beam_deg=(None, *np.linspace(-62, 62, 63).tolist()),
    )
    with tempfile.TemporaryDirectory() as scratch:
        folder = shutil.copytree(model.folder, Path(scratch, "site-model"))
        replace(model, config=replace(model.config, site=turned)).write_card(folder)
        Path("site-model").mkdir()
        for name in ("card.json", "site.json"):
            shutil.copy(folder / name, "site-model")
        step = Predictor(folder).step(Instant(0.0, ["a", "b"], USERS_M))
        cameras = BeamModel.load(folder).config.cameras
    values = {
        "users_m": USERS_M,
        "probability": step.probability.tolist(),
        "projections": [camera.projection for camera in cameras],
    }
    keep("site", values)


def patterns():
    """529dfba's track model with the patterns of lobes that fall by 6 dB at one beam's distance."""
    centres = np.linspace(0, 15, 200)[:, None]
    sweeps = 10 ** (-0.6 * (np.arange(16) - centres) ** 2) + 0.01
    Path("patterns-model").mkdir()
    BeamModel.load(EARLIER / "track-model").write_card(Path("patterns-model"), patterns=learn(sweeps))
    Path("patterns-model/codebook.npy").unlink()


if __name__ == "__main__":
    os.chdir(sys.argv[1])
    for name in ("given", "read", "messages"):
        Path(name).mkdir()
    commands = Cli(Path.cwd())
    unfinished()
    site()
    patterns()
    tensors(commands)
    tables_and_positions(commands)
