"""The speed and endurance figures of the beam blocks in docs/performance.md.

python benchmarks/beam.py          two frames to eight users' beams, through the blocks
python benchmarks/beam.py soak     10^6 predictions through the blocks, ZeroMQ and a controller's inbox
"""

import mmap
import sys
import threading
import time
from collections.abc import Iterator
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from tabulate import tabulate

from semcom.beam.control.inbox import Inbox
from semcom.beam.sensing.moments import Clip, Moment
from semcom.beam.sensing.observations import Frame, Tick
from semcom.blocks.beam.predictor import BeamPredictor
from semcom.blocks.beam.scene_source import SceneSource
from semcom.blocks.beam.segmenter import Segmenter
from semcom.collector import short_pauses
from semcom.flowgraphs.beam.sensing import Sensing
from semcom.io.publisher import Publisher
from semcom.io.subscriber import Subscriber

USERS, ROUNDS, MESSAGES, SOAK_USERS = 8, 3, 1_000_000, 50
ADDRESS = "tcp://127.0.0.1:5599"

Scene = tuple[Tick, list[Frame]]


class Playing(SceneSource):
    """Plays prepared instants, as fast as they are taken."""

    def __init__(self, scenes: Iterator[Scene]) -> None:
        super().__init__(speed=0)
        self._scenes = scenes

    def open_scene(self) -> Any:
        return self

    def moments(self) -> Iterator[Moment]:
        return ((0.0, partial(tuple, scene)) for scene in self._scenes)  # type: ignore[misc]

    def release(self) -> None:
        """It holds nothing open."""


@short_pauses()  # as `beam run` has
def latency() -> None:
    """One instant at a time, from when its positions leave the source until its last prediction is out."""
    scenes = []
    for _, get in Clip("street").moments():
        tick, frames = get()
        rows = np.arange(USERS) % len(tick.users)  # where there are too few, some report under two names
        users = [f"{tick.users[row]}.{n // len(tick.users)}" for n, row in enumerate(rows)]
        scenes.append((tick._replace(users=users, position_m=tick.position_m[rows]), frames))
    source, predictor = Playing(iter(scenes * ROUNDS)), BeamPredictor()
    flowgraph, answered = Sensing(source, Segmenter(), predictor), threading.Event()
    began: list[tuple[float, float]] = []
    ended: list[tuple[float, float]] = []

    def begin(tick: Tick) -> None:
        answered.clear()
        began.append((time.perf_counter(), time.process_time()))

    def end(report: Any) -> None:
        ended.append((time.perf_counter(), time.process_time()))
        answered.set()

    answered.set()
    source.held = lambda: not answered.wait(0.1)
    source.listen("positions", begin)
    predictor.listen("status", end)
    flowgraph.execute()
    assert predictor.status("predictions") == USERS * len(began) and not predictor.status("silent_instants")
    spent_ms = 1e3 * np.subtract(ended, began).T
    rows_ms = [
        (name, *np.percentile(each, [50, 99, 100]))
        for name, each in zip(("Clock", "CPU"), spent_ms, strict=True)
    ]
    print(tabulate(rows_ms, (f"{len(began)} instants, ms", "Median", "99%", "Longest"), floatfmt=".1f"))


def soak() -> None:
    """Users come and go, so that whatever remembers them would grow."""

    def scenes() -> Iterator[Scene]:
        position_m = np.column_stack([np.linspace(-25, 25, SOAK_USERS), np.full((SOAK_USERS, 2), (9, 1.6))])
        for n in range(MESSAGES // SOAK_USERS):
            yield Tick(n / 20, list(range(n, n + SOAK_USERS)), position_m, {}), []

    source = Playing(scenes())
    predictor = BeamPredictor("geometric", top=3, live=False, array={"elements": 64})
    flowgraph, outlet, inbox = Sensing(source, None, predictor), Publisher(ADDRESS), Inbox(64)
    subscriber, numbers = Subscriber(inbox.put, ADDRESS), count(1)
    time.sleep(1)  # for the subscription to arrive

    def pace(report: Any) -> None:
        sent = SOAK_USERS * next(numbers)
        while inbox.counts["predictions"] < sent and inbox.wait(None, 10):
            inbox.take()
        if sent % (MESSAGES // 10) == 0:
            resident_mib = int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE / 2**20
            print(
                f"{sent:,} sent, {inbox.counts['predictions']:,} received, {resident_mib:.1f} MiB", flush=True
            )

    predictor.listen("predictions", lambda each: outlet.send(each.plain()))
    predictor.listen("status", pace)
    flowgraph.execute()
    subscriber.close()
    outlet.close()


if __name__ == "__main__":
    soak() if sys.argv[1:] == ["soak"] else latency()
