"""The link's blocks beside their peers, each inside a flowgraph, per CPU second. See docs/performance.md.

python benchmarks/flowgraphs.py [receiver] [command] [transmitter] [decoder] [latency] [start] [compiling]
The decoder's peer needs torch.
"""

import argparse
import gc
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from gnuradio import blocks, digital, filter, gr, semcom
from tabulate import tabulate

from semcom.collector import short_pauses
from semcom.flowgraphs.base import Flowgraph
from semcom.link.model import LinkModel
from semcom.modem import Framer, baseband
from semcom.modem.burst import layout
from semcom.recording import Writer

PER_BURST, SNR_DB, REPEATS = 64, 15, 3
MODEL = LinkModel.load()
BURST_SAMPLES = layout.padded_samples(PER_BURST * MODEL.config.symbols)
RNG = np.random.default_rng(0)

Row = tuple[str, str, str, str]
Chain = Callable[[], list[Any]]


def noise(count: int, variance: float) -> np.ndarray:
    return (RNG.standard_normal(2 * count) * np.sqrt(variance / 2)).view(complex)


def bursts(count: int) -> np.ndarray:
    framer, messages = Framer(run=1), RNG.integers(MODEL.config.messages, size=(count, PER_BURST))
    payloads = MODEL.constellation[messages].reshape(count, -1)
    samples = np.concatenate([framer.frame(payload, MODEL.fingerprint) for payload in payloads])
    samples = samples * np.exp(0.02j * np.arange(len(samples)))
    return samples + noise(len(samples), 2 * 10 ** ((baseband.DEFAULT_LEVEL_DBFS - SNR_DB) / 10))


def idle(full_scale: bool) -> np.ndarray:
    """Noise. At `full_scale` it is so strong that half of the samples are clipped."""
    return noise(1 << 18, 1.8).view(float).clip(-1, 1).view(complex) if full_scale else noise(1 << 18, 1e-3)


def cpu_seconds(chain: Chain) -> float:
    """Of a whole flowgraph, its source included."""
    top, kept = gr.top_block(), chain()
    top.connect(*kept)
    began = time.process_time()
    top.run()
    assert not any(isinstance(getattr(block, "error", None), Exception) for block in kept)
    return time.process_time() - began


def program_seconds(*arguments: object, **environment: str) -> float:
    """CPU time of a run of Python, and of the processes that it starts."""
    command, before = [sys.executable, *map(str, arguments)], os.times()
    subprocess.run(command, check=True, capture_output=True, env=os.environ | environment)
    return sum(os.times()[2:4]) - sum(before[2:4])


def best_of(*runs: Callable[[], float]) -> np.ndarray:
    """The least time of each. They take turns, so that a busy spell of the machine slows all alike."""
    return np.min([[run() for run in runs] for _ in range(REPEATS)], axis=0)


def row(work: str, unit: str, ours: float, peer: float) -> Row:
    return work, f"{ours / 1e6:.3g} M{unit}", f"{peer / 1e6:.3g} M{unit}", f"{ours / peer:.1f}×"


def looped(samples: np.ndarray, count: int) -> list[Any]:
    front = [blocks.vector_source_c(samples.tolist(), True), blocks.head(8, count)]
    for block in front:
        block.set_min_output_buffer(0, 1 << 17)
    return front


def compare(work: str, unit: str, ours: tuple[int, Chain], peer: tuple[int, Chain]) -> Row:
    ours_s, peer_s = best_of(lambda: cpu_seconds(ours[1]), lambda: cpu_seconds(peer[1]))
    return row(work, unit, ours[0] / ours_s, peer[0] / peer_s)


def stock_receiver() -> list[Any]:
    pulse = filter.firdes.root_raised_cosine(32, 64, 1.0, baseband.ROLL_OFF, 11 * 64)
    return [
        digital.corr_est_cc(noise(128, 1).tolist(), 2, 0, 0.9),
        digital.pfb_clock_sync_ccf(2, 0.0628, pulse, 32, 16, 1.5, 1),
        digital.costas_loop_cc(0.0628, 4),
        digital.constellation_decoder_cb(digital.constellation_qpsk().base()),
        blocks.null_sink(1),
    ]


def receiver() -> list[Row]:
    heard = [0]

    def ours() -> Any:
        block = semcom.receiver()
        block.listen("readings", lambda readings: heard.append(len(readings["confidence"])))
        return block

    rows = []
    for work, samples, count in (
        ("idle", idle(False), 40_000_000),
        ("idle, half at full scale", idle(True), 40_000_000),
        ("busy", bursts(256), 6_000_000),
    ):
        ours_run = count, lambda s=samples, n=count: [*looped(s, n), ours()]
        peer_run = 6_000_000, lambda s=samples: looped(s, 6_000_000) + stock_receiver()
        rows.append(compare(f"Receiver, {work}", "S/s", ours_run, peer_run))
    assert sum(heard) == REPEATS * PER_BURST * (6_000_000 // BURST_SAMPLES)
    readings = float(rows[-1][1].split()[0]) * PER_BURST / BURST_SAMPLES
    return [*rows, ("The same, in readings", f"{readings:.2g} M/s", "", "")]


def command() -> list[Row]:
    """`link receive` of an idle recording with one burst at its start, and the peer on the same file.

    The command's start and stop, timed on that burst alone, are shown apart.
    """
    rows, count, peer_count, burst = [], 1 << 27, 6_000_000, bursts(1)
    with tempfile.TemporaryDirectory() as folder:
        short, long = Path(folder, "short.sigmf-meta"), Path(folder, "long.sigmf-meta")

        def receive(path: Path) -> Callable[[], float]:
            return lambda: program_seconds("-m", "semcom", "link", "receive", path, "--max-lost", 0)

        def peer() -> list[Any]:
            front = [blocks.file_source(8, str(long.with_suffix(".sigmf-data"))), blocks.head(8, peer_count)]
            for block in front:
                block.set_min_output_buffer(0, 1 << 17)
            return front + stock_receiver()

        for work, samples in (("idle", idle(False)), ("idle, half at full scale", idle(True))):
            for path, pieces in ((short, 0), (long, count // len(samples))):
                with Writer(path, 1e6, symbol_rate_hz=5e5, overwrite=True) as writer:
                    for piece in [burst, *[samples.astype(np.complex64)] * pieces]:
                        writer.write(piece)
            short_s, long_s, peer_s = best_of(receive(short), receive(long), lambda: cpu_seconds(peer))
            rows.append(row(f"link receive, {work}", "S/s", count / (long_s - short_s), peer_count / peer_s))
            rows.append(row(f"With its start, {short_s:.1f} s", "S/s", count / long_s, peer_count / peer_s))
    return rows


def transmitter() -> list[Row]:
    count = 10_000
    gaps, samples = RNG.uniform(1, 256, count * PER_BURST), count * BURST_SAMPLES

    def peer() -> list[Any]:
        source = blocks.vector_source_b(RNG.integers(256, size=1 << 16).tolist(), True)
        modulator = digital.generic_mod(
            digital.constellation_qpsk().base(), False, 2, True, baseband.ROLL_OFF
        )
        return [source, blocks.head(1, samples // 8), modulator, blocks.null_sink(8)]

    def ours() -> list[Any]:
        return [semcom.gap_source(gaps), semcom.transmitter(per_burst=PER_BURST), blocks.null_sink(8)]

    return [compare("Transmitter", "S/s", (samples, ours), (samples, peer))]


def decoder() -> list[Row]:
    import torch

    torch.set_num_threads(1)

    class TorchDecoder(gr.decim_block):
        def __init__(self) -> None:
            super().__init__("torch decoder", [np.complex64], [np.float32], 2)
            self.network = torch.nn.Sequential(
                torch.nn.Linear(4, 256), torch.nn.ReLU(), torch.nn.Linear(256, 256)
            )

        def work(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> int:
            with torch.inference_mode():
                logits = self.network(torch.from_numpy(inputs[0].view(np.float32).reshape(-1, 4)))
            outputs[0][:] = logits.argmax(1).numpy() + 1
            return len(outputs[0])

    sent = MODEL.constellation[RNG.integers(256, size=1 << 16)].ravel()
    symbols = sent + noise(len(sent), 10 ** (-SNR_DB / 10))

    def ours(soft: bool) -> list[Any]:
        source = blocks.vector_source_c(symbols.tolist(), True)
        packets = blocks.stream_to_tagged_stream(8, 1, 8192, "packet_len")
        front, block = [source, blocks.head(8, 2 * 4096 * 2000), packets], semcom.decoder(snr_db=SNR_DB)
        for each in front:
            each.set_min_output_buffer(0, 1 << 17)
        if soft:
            block.listen("readings", lambda readings: None)
        return [*front, block, blocks.null_sink(4)]

    peer = 400_000, lambda: [*looped(symbols, 800_000), TorchDecoder(), blocks.null_sink(4)]
    return [
        compare(f"Decoder, {work}", "/s", (4096 * 2000, lambda soft=soft: ours(soft)), peer)
        for work, soft in (("hard decisions", False), ("with mean and confidence", True))
    ]


class Radio(gr.sync_block):
    """Hands over samples in packets, each when its last sample would have been taken."""

    PACKET, RATE_HZ = 1000, 2e6

    def __init__(self, samples: np.ndarray) -> None:
        super().__init__("radio", None, [np.complex64])
        self.samples, self.began = samples, 0.0

    def work(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> int:
        self.began = self.began or time.perf_counter()
        start = self.nitems_written(0)
        packet = self.samples[start:][: min(self.PACKET, len(outputs[0]))]
        time.sleep(max(0, self.began + (start + len(packet)) / self.RATE_HZ - time.perf_counter()))
        outputs[0][: len(packet)] = packet
        return len(packet) or -1


def latency() -> list[Row]:
    """Each run has a full garbage collection in its middle, which Python would start only now and then."""
    spaced = np.pad(bursts(2000).reshape(-1, BURST_SAMPLES), ((0, 0), (0, 3111))).ravel()

    def run(work: str) -> Row:
        flowgraph, radio, block = Flowgraph(), Radio(spaced), semcom.receiver(sample_rate_hz=2e6)
        delays_ms, pauses_ms = [], []

        def note(readings: Any) -> None:
            last = readings.burst.sample + layout.span_samples(len(readings.burst.payload))
            delays_ms.append(1e3 * (time.perf_counter() - radio.began - last / Radio.RATE_HZ))
            if len(delays_ms) == 1000:
                began = time.thread_time()
                gc.collect()
                pauses_ms.append(1e3 * (time.thread_time() - began))

        block.listen("readings", note)
        flowgraph.chain(radio, block)
        cpu_s = time.process_time()
        flowgraph.execute()
        cores = (time.process_time() - cpu_s) / (len(spaced) / Radio.RATE_HZ)
        assert len(delays_ms) == 2000
        figures = (
            f"{np.percentile(delays_ms, 99):.2f} ms; collection {pauses_ms[0]:.1f} ms, {cores:.2f} cores"
        )
        return f"Last sample to reading, 99th percentile, {work}", figures, "", ""

    rows = [short_pauses()(run)("as a command runs") for _ in range(REPEATS)]
    return [*rows, run("with Python's own collector")]


def start() -> list[Row]:
    def seconds(*arguments: str) -> str:
        times = []
        for _ in range(REPEATS):
            began = time.perf_counter()
            cpu_s = program_seconds("-m", "semcom", *arguments)
            times.append((time.perf_counter() - began, cpu_s))
        return "{:.2f} s, {:.2f} s of CPU".format(*np.min(times, axis=0))

    listen = "link", "receive", "tcp://127.0.0.1:5599", "--duration", "0.001"
    return [("--help", seconds("--help"), "", ""), ("A receiver's start and stop", seconds(*listen), "", "")]


def compiling() -> list[Row]:
    with tempfile.TemporaryDirectory() as cache:
        began = time.perf_counter()
        cpu_s = program_seconds("-m", "semcom.cli.warm_up", NUMBA_CACHE_DIR=cache)
        return [("The first compile", f"{time.perf_counter() - began:.0f} s, {cpu_s:.0f} s of CPU", "", "")]


if __name__ == "__main__":
    parts = {
        each.__name__: each for each in (receiver, command, transmitter, decoder, latency, start, compiling)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    rows = [row for name in parser.parse_args().parts or parts for row in parts[name]()]
    print(tabulate(rows, ("Work", "Ours", "Peer", "Ratio"), "github"))
