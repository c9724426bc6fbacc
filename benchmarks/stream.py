"""The figures in docs/reference/stream-format.md, on the simulated path of tests/support/stream_air.py.

python benchmarks/stream.py [crowd] [speed] [false] [empty] [busy] [--runs 5] [--interference FILE ...]

The files are other people's signals for `empty` and `busy`, as headerless .cu8, .ci16 or .cf32.
"""

import argparse
import io
import json
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from gnuradio import blocks, gr
from tabulate import tabulate

from semcom.blocks.base import BUFFER_ITEMS
from semcom.blocks.link.receiver import Receiver
from semcom.cli import cli
from semcom.link.model import LinkModel

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/support"))
import stream_air
import stream_clutter

Table = tuple[list[str], list[list[object]]]


def crowd(runs: int) -> Table:
    rows: list[list[object]] = []
    for senders, seconds in ((8, 10), (32, 10), (32, 60), (64, 10), (128, 10)):
        scores = [
            stream_air.Air(100 + run, seconds).crowd(senders, 10 * seconds).score() for run in range(runs)
        ]
        worst = [max(Counter(key[0] for key in each.missed).values(), default=0) for each in scores]
        missed, wrong = (
            np.mean([(len(each.missed), each.wrong) for each in scores], axis=0) / senders * 10 / seconds
        )
        rows.append(
            [
                senders,
                seconds,
                missed,
                wrong,
                " ".join(f"{10 * each / seconds:.2g}" for each in sorted(worst)),
            ]
        )
    return ["senders", "seconds", "wrong or lost %", "wrong %", "each run's worst sender %"], rows


def _synchroniser(samples: np.ndarray) -> int:
    return len(LinkModel.load("stream").waveform.synchroniser(1e6).push(samples))


def _receiver(path: Path, buffer: int = 0) -> int:
    graph, receiver, sink = gr.top_block(), Receiver("stream"), blocks.vector_sink_f()
    source = blocks.file_source(gr.sizeof_gr_complex, str(path))
    if buffer:
        source.set_min_output_buffer(0, buffer)
    graph.connect(source, receiver, sink)
    graph.run()
    return len(sink.data())


def _command(path: Path) -> int:
    with redirect_stdout(io.StringIO()) as printed:
        options = ["--model", "stream", "--format", "cf32", "--rate", "1M", "--json"]
        cli(["link", "receive", str(path), *options], standalone_mode=False)
    return int(json.loads(printed.getvalue())["received"])


def speed(runs: int) -> Table:
    """By the CPU time of all threads. A first run, which imports and loads the kernels, is not counted."""
    samples = stream_air.Air(0, 10, fingerprint=LinkModel.load("stream").fingerprint).crowd(32, 100).samples
    rows: list[list[object]] = []
    with tempfile.TemporaryDirectory() as folder:
        samples.tofile(path := Path(folder, "crowd.cf32"))
        for name, receive in {
            "the synchroniser alone": partial(_synchroniser, samples),
            "File Source and Receiver": partial(_receiver, path),
            "the same, with a buffer as large as SigMF Source's": partial(_receiver, path, BUFFER_ITEMS),
            "link receive": partial(_command, path),
        }.items():
            readings, speeds = receive(), []
            for _ in range(runs):
                began = time.process_time()
                receive()
                speeds.append(len(samples) / 1e6 / (time.process_time() - began))
            rows.append([name, readings, np.median(speeds), min(speeds)])
    return ["32 senders through", "readings of 3,200", "times real time, median", "slowest run"], rows


def false(runs: int) -> Table:
    synchroniser, rng, found = stream_air.stream().synchroniser(1e6), np.random.default_rng(0), 0
    for _ in range(1000):
        found += len(synchroniser.push(rng.standard_normal(2_000_000, np.float32).view(np.complex64)))
        found += len(synchroniser.senders)
    return ["samples of noise", "senders"], [[synchroniser.position, found + synchroniser.other_version]]


def empty(runs: int, files: list[Path], model: str) -> Table:
    """Each run has a sender that stops and one that leaves half of its slots empty, at each level."""
    others = {path.name: stream_clutter.recording(path) for path in files}
    rows: list[list[object]] = []
    for name in (*others, *stream_clutter.OUR_OWN):
        counts = np.zeros(3, int)
        for seed, (_, stops, above_db) in enumerate(product(range(runs), (True, False), (-5, 0, 5, 15, 30))):
            air = stream_clutter.scene(1000 + seed, 1600, stops, others.get(name, name), above_db, model)
            counts += stream_clutter.invented(air, 1600)
        rows.append([name, *counts])
    return ["other signal", "empty slots", "readings invented", "with a confidence over 0.9"], rows


def busy(runs: int, files: list[Path]) -> Table:
    """A sender fills its slots, from 1 to 256 m, under another signal that is 10 dB over the floor."""
    rows: list[list[object]] = []
    for path in files:
        other = stream_clutter.recording(path)
        shares = [stream_clutter.missed(2000 + run, 1600, other, 10) for run in range(runs)]
        rows.append([path.name, 100 * np.mean(shares)])
    return ["other signal", "wrong or lost %"], rows


def main() -> None:
    parts: dict[str, Callable[[int], Table]] = {
        "crowd": crowd,
        "speed": speed,
        "false": false,
        "empty": lambda runs: empty(runs, options.interference, options.model),
        "busy": lambda runs: busy(runs, options.interference),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--interference", type=Path, nargs="+", default=[])
    parser.add_argument("--model", default="stream", help="for `empty`: stream, position or position-qam")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"no part {unknown.pop()!r}: choose from {', '.join(parts)}")
    for part in options.parts:
        headers, rows = parts[part](options.runs)
        print(tabulate(rows, headers, "github", floatfmt=".3g"), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
