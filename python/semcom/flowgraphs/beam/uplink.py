"""A clip's vehicles sending their GPS fixes to a predictor, over one simulated channel."""

import numpy as np

from semcom.beam.sensing.joiner import AHEAD_S
from semcom.beam.simulation.clip import Scene
from semcom.blocks.beam.predictor import BeamPredictor
from semcom.blocks.link.receiver import Receiver
from semcom.blocks.link.transmitter import Transmitter
from semcom.errors import InputError
from semcom.flowgraphs.base import Flowgraph
from semcom.flowgraphs.link.simulation import simulated_link
from semcom.link.codecs.codec import open_codec
from semcom.link.scoring.score import Score
from semcom.link.scoring.truth import SentTruth

MODEL, SAMPLE_RATE_HZ = "position", 1e6
INTERVAL_S = AHEAD_S  # so that a frame's fixes are heard while the predictor waits for them
RADIOS = {"cfo_hz": 12e3, "clock_ppm": 2.0, "snr_ceiling_db": 25.0}


def _fixes(scene: Scene) -> np.ndarray:
    if scene.observed.position_m is None:
        raise InputError(f"{scene.dataset.folder} has no positions: give one made by `dataset generate`")
    return scene.observed.position_m


def add_uplink(flowgraph: Flowgraph, scene: Scene, predictor: BeamPredictor, seed: int) -> Score:
    """One reading for each user and frame. Only the receiver's readings reach the predictor."""
    codec, (users, column) = open_codec(MODEL), np.unique(scene.user, return_inverse=True)
    slots = np.ceil(scene.time_s / INTERVAL_S - 1e-3).astype(int)
    traces = np.full((len(users), slots[-1] + 1, 2), np.nan)
    traces[column, slots[scene.observed.frame]] = _fixes(scene)[:, :2]
    timing = INTERVAL_S, SAMPLE_RATE_HZ
    air = simulated_link(codec, list(traces), codec.budget, seed, 1, *timing, users.tolist(), **RADIOS)
    receiver, truth = Receiver(codec, SAMPLE_RATE_HZ), SentTruth()
    for chain in [*air.chains[:-1], [*air.chains[-1], receiver]]:
        flowgraph.chain(*chain)
        for transmitter in (block for block in chain if isinstance(block, Transmitter)):
            transmitter.listen("sent", truth.add)
    flowgraph.msg_connect(receiver, "readings", predictor, "positions")
    return receiver.pipeline.add_score(truth)
