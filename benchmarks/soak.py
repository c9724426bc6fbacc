"""The link's soak in docs/performance.md: 10^10 samples through the Transmitter and Receiver blocks.

python benchmarks/soak.py [SAMPLES]

The burst count starts just short of its wrap, and the samples pass 2^31, 2^32 and 2^33.
"""

import mmap
import sys
from pathlib import Path
from typing import Any

import numpy as np
from gnuradio import blocks, semcom

from semcom.flowgraphs.base import Flowgraph
from semcom.link.model import LinkModel
from semcom.modem import baseband
from semcom.modem.burst import header, layout

PERIOD, PER_BURST, SNR_DB, REPORTS = 20_000, 16, 40, 10
RNG = np.random.default_rng(0)


def main(samples: int) -> None:
    bursts, config = samples // PERIOD, LinkModel.load().config
    first = (1 << header.COUNT_BITS) - bursts // 2
    gaps_m = RNG.choice(config.distances_m, (bursts, PER_BURST)).astype(np.float32)
    interval_s = PERIOD / PER_BURST / baseband.DEFAULT_SAMPLE_RATE_HZ
    transmitter = semcom.transmitter(per_burst=PER_BURST, interval_s=interval_s, continuous=True)
    transmitter.framer.count = first
    floor = RNG.standard_normal(2 * 100_003).view(complex) * 10 ** (
        (baseband.DEFAULT_LEVEL_DBFS - SNR_DB) / 20
    )
    noise, add, receiver = blocks.vector_source_c(floor.tolist(), True), blocks.add_cc(), semcom.receiver()
    heard = 0

    def check(readings: Any) -> None:
        nonlocal heard
        assert readings.burst.number == first + heard, "a burst was lost or repeated"
        assert abs(readings.burst.sample - heard * PERIOD - layout.LEAD_GUARD) <= 1, "a burst is misplaced"
        assert np.array_equal(readings["distance_m"], gaps_m[heard]), "a reading is wrong"
        heard += 1
        if heard % (bursts // REPORTS) == 0:
            resident_mib = int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE / 2**20
            print(f"{heard * PERIOD:,} samples, {heard:,} bursts, {resident_mib:.1f} MiB", flush=True)

    receiver.listen("readings", check)
    for block in (noise, add):
        block.set_min_output_buffer(0, 1 << 17)
    flowgraph = Flowgraph()
    flowgraph.chain(semcom.gap_source(gaps_m), transmitter, add, receiver)
    flowgraph.connect(noise, (add, 1))
    flowgraph.execute()
    assert heard == bursts


if __name__ == "__main__":
    main(int(float(sys.argv[1])) if sys.argv[1:] else 10**10)
