"""The figures in docs/pictures.md: live pictures through encoder, modem, channel and decoder, on two cores.

python benchmarks/video.py [--model picture] [--fps 30] [--seconds 10] [--snr 10] [--doppler 20]

A picture's delay runs from the instant at which a camera would have given it, until its decoded copy is ready
for the screen, in 8 bits. The burst's time on the air is added, since a simulated channel takes none.
"""

import argparse
import os
import time
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
from tabulate import tabulate

from semcom.blocks.link.picture_display import PictureInput
from semcom.blocks.link.picture_source import PictureSource
from semcom.blocks.link.radio_link import RadioLink
from semcom.blocks.link.receiver import Receiver
from semcom.blocks.link.transmitter import Transmitter
from semcom.collector import short_pauses
from semcom.flowgraphs.base import Flowgraph
from semcom.io.cameras import Shot

CORES = 2
WARM_UP = 30  # pictures, which are left out
SAMPLE_RATE_HZ = 2e6
TARGET_MS = 70


class TimedSource(PictureSource):
    """Notes when each picture was due, so that its making and any wait count as delay."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.due_s: list[float] = []

    def _give(self, shot: Shot, **tags: bool) -> None:
        self.due_s.append(self._zero_s + shot[0])
        super()._give(shot, **tags)


class Bench(Flowgraph):
    def __init__(self, model: str, fps: float, snr_db: float, doppler_hz: float) -> None:
        super().__init__()
        self.source = TimedSource(model=model, rate_hz=fps)
        transmitter, receiver = Transmitter(model, report_delay_s=0.05), Receiver(model, SAMPLE_RATE_HZ)
        self.codec = codec = transmitter.codec
        conditions = {"snr_db": snr_db, "doppler_hz": doppler_hz, "interval_s": 1 / fps}
        link = RadioLink(sample_rate_hz=SAMPLE_RATE_HZ, **conditions)
        self.shown_s: dict[int, float] = {}
        screen = PictureInput(codec, lambda number, _: self.shown_s.setdefault(number, time.monotonic()))
        self.chain(self.source, transmitter, link, receiver, screen)
        self.msg_connect(receiver, "reports", transmitter, "reports")

        self.cpu_s: Counter[str] = Counter()
        self.meter("Source", self.source, "step")
        self.meter("Encoder", codec, "encode", within="Framer")
        self.meter("Framer", transmitter, "step")
        self.meter("Channel", link.members[0], "step")
        self.meter("Synchroniser", receiver, "step")
        self.meter("Decoder", receiver.pipeline.decoding, "decode", within="Synchroniser")
        self.meter("To 8 bits", screen, "step")

    def meter(self, stage: str, owner: Any, method: str, within: str = "") -> None:
        """Counts the method's CPU time as that of `stage`, and not of the stage `within` that calls it."""
        plain: Callable[..., Any] = getattr(owner, method)
        self.cpu_s[stage] = 0

        def metered(*arguments: Any) -> Any:
            began_s = time.thread_time()
            result = plain(*arguments)
            spent_s = time.thread_time() - began_s
            self.cpu_s[stage] += spent_s
            if within:
                self.cpu_s[within] -= spent_s
            return result

        setattr(owner, method, metered)

    def wait_for(self, condition: Callable[[], bool], over: Callable[[], bool]) -> None:
        while not (condition() or over()):
            time.sleep(0.05)

    def counters(self) -> Counter[str]:
        source = self.source
        counts = {"pictures": source.pictures, "dropped": source.dropped}
        return Counter({**self.cpu_s, **counts, "all": time.process_time(), "wall": time.monotonic()})


@short_pauses()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="picture")
    parser.add_argument("--fps", type=float, default=30.0)
    parser.add_argument("--seconds", type=float, default=10.0)
    parser.add_argument("--snr", type=float, default=10.0)
    parser.add_argument("--doppler", type=float, default=20.0)
    given = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:CORES])

    bench = Bench(given.model, given.fps, given.snr, given.doppler)
    with bench.running() as over:
        bench.wait_for(lambda: bench.source.pictures >= WARM_UP, over)
        before = bench.counters()
        bench.wait_for(lambda: time.monotonic() > before["wall"] + given.seconds, over)
        spent = bench.counters()
        first, stop = before["pictures"], spent["pictures"]
        bench.wait_for(lambda: bench.source.pictures >= stop + WARM_UP // 2, over)  # the last ones arrive
    spent.subtract(before)

    count = spent["pictures"]
    stages = [(stage, spent[stage]) for stage in bench.cpu_s]
    stages += [
        ("Scheduler and all else", spent["all"] - sum(each for _, each in stages)),
        ("All", spent["all"]),
    ]
    rows = [(stage, 1e3 * cpu_s / count) for stage, cpu_s in stages]
    print(tabulate(rows, ["Stage", "CPU a picture [ms]"], floatfmt=".1f"))

    air_s = bench.codec.waveform.span_samples(bench.codec.symbols) / SAMPLE_RATE_HZ
    shown = [number for number in range(first, stop) if number in bench.shown_s]
    delays_ms = [1e3 * (bench.shown_s[number] - bench.source.due_s[number] + air_s) for number in shown]
    print(
        f"\n{bench.codec.name}, {bench.codec.item_shape}: {count / spent['wall']:.1f} pictures a second, "
        f"{spent['dropped']} dropped, {count - len(shown)} lost, {spent['all'] / spent['wall']:.2f} cores"
    )
    median, slow, worst = np.percentile(delays_ms or [np.nan], [50, 99, 100])
    print(
        f"Delay, with {1e3 * air_s:.1f} ms on the air at {SAMPLE_RATE_HZ / 1e6:g} MS/s: "
        f"median {median:.1f} ms, 99th percentile {slow:.1f} ms, worst {worst:.1f} ms (target {TARGET_MS} ms)"
    )


if __name__ == "__main__":
    main()
