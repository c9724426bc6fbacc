"""Peak memory and CPU time of large replays, for docs/reference/recording-format.md. Needs 5 GB of disk.

python benchmarks/replay.py [--gigabytes 2]
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from tabulate import tabulate

from semcom.link.measurements import measure
from semcom.modem import Framer
from semcom.modem.burst import layout
from semcom.recording import Annotation, Writer, open_recording


def write(path: Path, per_burst: int, bursts: int, idle: int) -> float:
    """Bursts with their truth, and `idle` silent samples after each. Returns the CPU time that it took."""
    rng, framer, began = np.random.default_rng(0), Framer(run=1), time.process_time()
    payload, length = np.ones(2 * per_burst), layout.span_samples(2 * per_burst)
    with Writer(path, 1e6, symbol_rate_hz=5e5, frequency_hz=5.9e9, overwrite=True) as writer:
        for number in range(bursts):
            truth = rng.integers(1, 257, per_burst).tolist()
            writer.annotate(
                Annotation(writer.samples_written + layout.LEAD_GUARD, length, 1, number, 0, truth)
            )
            writer.write(np.pad(framer.frame(payload), (0, idle)))
    return time.process_time() - began


def replay(path: Path) -> None:
    """Runs in a process of its own, so that the peak is its alone."""
    list(measure(open_recording(path.with_name("warm-up"))))
    began = time.process_time()
    recording = open_recording(path)
    opened = time.process_time()
    received = sum(burst is not None for _, burst in measure(recording))
    # Not getrusage, whose peak a child inherits from its parent.
    peak_mb = int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e6
    print(json.dumps([received, opened - began, time.process_time() - opened, peak_mb]))


def run(folder: Path, per_burst: int, bursts: int, idle: int = 0) -> list[object]:
    writing_s = write(folder / "large", per_burst, bursts, idle)
    command = [sys.executable, __file__, "--replay", str(folder / "large")]
    received, opening_s, replaying_s, peak_mb = json.loads(subprocess.check_output(command))
    assert received == bursts
    data_mb, meta_mb = ((folder / f"large.sigmf-{part}").stat().st_size / 1e6 for part in ("data", "meta"))
    per_burst_us = (1e6 * seconds / bursts for seconds in (writing_s, opening_s, replaying_s))
    return [bursts, per_burst, data_mb, meta_mb, *per_burst_us, peak_mb]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gigabytes", type=float, default=2.0)
    parser.add_argument("--replay", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.replay:
        replay(options.replay)
        return
    samples = round(options.gigabytes * 1e9 / 8)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write(folder / "warm-up", 1, 1, 0)
        subprocess.run(
            [sys.executable, __file__, "--replay", folder / "warm-up"], check=True, capture_output=True
        )
        rows = [run(folder, 1, bursts) for bursts in (1000, 10_000, 100_000)]
        rows.append(run(folder, 1, samples // 100_000, 100_000 - layout.padded_samples(2)))
        rows += [run(folder, n, samples // layout.padded_samples(2 * n)) for n in (1, 64, 4096)]
    headers = [
        "bursts",
        "messages each",
        "data MB",
        "metadata MB",
        "write µs a burst",
        "open",
        "replay",
        "peak MB",
    ]
    print(tabulate(rows, headers, "github", floatfmt=".0f"))


if __name__ == "__main__":
    main()
