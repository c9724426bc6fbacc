"""The OFDM waveform's figures in docs/reference/ofdm-format.md.

python benchmarks/ofdm.py [lost] [white] [energy] [offsets] [false] [indoor] [vehicular] [peaks] [speed]
    [--effort 0.1]

`indoor` and the recorded part of `false` read the folder that SEMCOM_TEST_DATA names.
"""

import argparse
import os
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from tabulate import tabulate

from semcom.array_types import ComplexArray
from semcom.link.budget import LinkBudget
from semcom.link.channel.distance import Impairments, WaveformChannel
from semcom.link.channel.fading import PROFILES, Fading
from semcom.modem.burst.waveform import BurstWaveform
from semcom.modem.ofdm import layout, numerology
from semcom.modem.ofdm.waveform import Dot11Waveform, OfdmWaveform
from semcom.modem.waveform import Waveform

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/support"))
import air
import ofdm_air

Table = tuple[list[str], list[list[object]]]
SETTINGS_DB = [setting.min_snr_db for setting in layout.SETTINGS]
PARTS = ["lost", "white", "energy", "offsets", "false", "indoor", "vehicular", "peaks", "speed"]


def decibels(ratio: float) -> float:
    return float(10 * np.log10(ratio))


def data_folder() -> Path:
    if "SEMCOM_TEST_DATA" not in os.environ:
        sys.exit("this part needs measured data: set SEMCOM_TEST_DATA")
    return Path(os.environ["SEMCOM_TEST_DATA"])


def energy_db(waveform: Waveform, symbols: int, rng: np.random.Generator) -> float:
    """A frame's whole energy, over that of its payload alone on an ideal link."""
    samples = ofdm_air.framer(waveform).frame(air.qpsk(rng, symbols))
    return decibels(np.sum(np.abs(samples) ** 2) / air.LEVEL**2 / waveform.samples_per_symbol / symbols)


def calibration(outcome: ofdm_air.Outcome) -> str:
    """The mean, and the range that holds 90% of the bursts."""
    low, high = np.percentile(outcome.calibration_db, [5, 95])
    return f"{decibels(np.mean(10 ** (outcome.calibration_db / 10))):+.2f} ({low:+.1f} to {high:+.1f})"


def cpu_rate(work: Callable[[], object], samples: int) -> float:
    """MS a CPU second, the median of five runs."""
    times = []
    for _ in range(5):
        began = time.process_time()
        work()
        times.append(time.process_time() - began)
    return samples / float(np.median(times)) / 1e6


class Bench:
    def __init__(self, effort: float, seed: int) -> None:
        self.effort, self.seed, self.rng = effort, seed, np.random.default_rng(seed)

    def many(self, count: float) -> int:
        return max(1, round(count * self.effort))

    def in_white_noise(
        self, waveform: Waveform, snr_db: float, count: int, symbols: int, cycles: float = 0.004
    ) -> ofdm_air.Outcome:
        path = partial(ofdm_air.impair, rng=self.rng, snr_db=snr_db, cycles=cycles)
        return ofdm_air.send(waveform, path, count, symbols, self.rng)

    def lost(self) -> Table:
        rows: list[list[object]] = []
        for setting_db in SETTINGS_DB:
            row: list[object] = [setting_db]
            for spread, below_db in ((False, 0), (True, 0), (False, 1), (False, 2)):
                waveform = OfdmWaveform(None, setting_db, spread)
                row.append(
                    100 * self.in_white_noise(waveform, setting_db - below_db, self.many(1000), 200).lost
                )
            rows.append(row)
        return ["setting dB", "lost % there", "spread", "1 dB lower", "2 dB lower"], rows

    def white(self) -> Table:
        rows: list[list[object]] = []
        for snr_db in (-10, -7, -4, 0, 10, 25):
            waveform = OfdmWaveform(None, snr_db)
            row: list[object] = [snr_db]
            for symbols, count in ((48, 500), (4800, 100), (32768, 30)):
                outcome = self.in_white_noise(waveform, snr_db, self.many(count), symbols)
                row += [f"{outcome.error_db + snr_db:.2f}", calibration(outcome)]
            rows.append(row)
        return [
            "Es/N0 dB",
            *(f"{what}, {n}" for n in (48, 4800, 32768) for what in ("loss", "variance")),
        ], rows

    def energy(self) -> Table:
        waveform = OfdmWaveform(None, -10)
        outcome = self.in_white_noise(waveform, -9, self.many(200), 32768)
        overhead_db, loss_db = energy_db(waveform, 32768, self.rng), outcome.error_db - 9
        row: list[object] = [100 * outcome.lost, overhead_db, loss_db, overhead_db + loss_db]
        return ["lost %", "overhead dB", "loss dB", "from an ideal link dB"], [row]

    def offsets(self) -> Table:
        """The burst waveform has the same noise in each sample, which is 2 dB more Es/N0."""
        cases = (
            (BurstWaveform(), 10),
            (OfdmWaveform(), 10),
            (OfdmWaveform(), 0),
            (OfdmWaveform(None, -10), -10),
        )
        rows: list[list[object]] = []
        for percent in (3, 6.25, 11, 20, 24, 27, 30):
            outcomes = [self.in_white_noise(*case, self.many(200), 200, percent / 100) for case in cases]
            rows.append([str(percent), *(100 * outcome.lost for outcome in outcomes)])
        return ["% of the sample rate", "burst, lost %", "OFDM at 10 dB", "at 0 dB", "at -10 dB"], rows

    def false(self) -> Table:
        lowest = OfdmWaveform(None, SETTINGS_DB[-1])
        synchronisers = [lowest.synchroniser(1e6), Dot11Waveform().synchroniser(1e6)]
        pieces, found = self.many(1000), [0, 0]
        for _ in range(pieces):
            samples = self.rng.standard_normal(2_000_000, np.float32).view(np.complex64)
            found = [
                count + len(each.push(samples)) for count, each in zip(found, synchronisers, strict=True)
            ]
        rows: list[list[object]] = [["noise", f"{pieces * 10**6:,}", *found]]
        for path in sorted(data_folder().glob("iq/*")):
            samples = ofdm_air.read_iq(path)
            counts = [len(ofdm_air.receive(each, samples)) for each in (lowest, Dot11Waveform())]
            rows.append([path.name, f"{len(samples):,}", *counts])
        return ["input", "samples", "bursts", "802.11 frames"], rows

    def indoor(self) -> Table:
        """Zero forcing with perfect knowledge has the error N0 mean(1 / |h|^2) over the data subcarriers."""
        responses = np.load(data_folder() / "channels/indoor_20M.npy")
        responses = responses[self.rng.permutation(len(responses))[: self.many(len(responses))]]
        gains = np.fft.fft(responses, 64)[:, numerology.BINS[numerology.DATA_COLUMNS]]
        ideal = 10**-2.2 * np.mean(1 / np.abs(gains) ** 2, axis=1)
        rows: list[list[object]] = []
        for spread in (False, True):
            waveform, taps = OfdmWaveform(dft_spread=spread), iter(responses)

            def path(samples: ComplexArray, taps: object = taps) -> ComplexArray:
                return ofdm_air.impair(np.convolve(samples, next(taps)), self.rng, 22)

            outcome = ofdm_air.send(waveform, path, len(responses), 4800, self.rng)
            loss_db = decibels(np.median(outcome.errors / ideal[outcome.numbers]))
            overhead_db = energy_db(waveform, 4800, self.rng)
            rows.append([spread, 100 * outcome.lost, loss_db, loss_db + overhead_db, calibration(outcome)])
        return ["spread", "lost %", "median loss dB", "with overhead", "variance dB"], rows

    def vehicular(self) -> Table:
        """11,040 symbols make a burst of 2.0 ms at 10 MS/s."""
        waveform, rows = OfdmWaveform(), []
        for profile in PROFILES:
            impairments = Impairments(Fading(1000.0, profile=profile), cfo_hz=40e3, clock_ppm=40.0)
            channel = WaveformChannel(LinkBudget(20, 0, 0), impairments, self.seed, 10e6, waveform=waveform)
            sender, synchroniser = ofdm_air.framer(waveform), waveform.synchroniser(10e6)
            count, losses, ratios = self.many(200), [], []
            for _ in range(count):
                payload = air.complex_noise(self.rng, 11040)
                channel.begin(1.0)
                for burst in synchroniser.push(channel.push(sender.frame(payload))):
                    squares = np.abs(burst.payload - payload) ** 2
                    scale = 10 ** ((burst.power_dbfs + 90) / 10)  # of the gain, over the channel's noise
                    losses.append(np.mean(squares * np.abs(burst.gain) ** 2) * scale)
                    ratios.append(np.mean(squares / burst.noise_variance))
            outcome = ofdm_air.Outcome(1 - len(losses) / count, np.array(losses), 10 * np.log10(ratios), None)
            rows.append([profile, 100 * outcome.lost, outcome.error_db, calibration(outcome)])
        return ["profile", "lost %", "error over the noise dB", "variance dB"], rows

    def peaks(self) -> Table:
        payloads = {
            "QPSK": lambda: air.qpsk(self.rng, 4800),
            "Gaussian": lambda: air.complex_noise(self.rng, 4800),
            "constant": lambda: np.ones(4800),
        }
        rows: list[list[object]] = []
        for name, payload in payloads.items():
            row: list[object] = [name]
            for spread in (False, True):
                sender = ofdm_air.framer(OfdmWaveform(dft_spread=spread))
                frames = [sender.frame(payload()) for _ in range(self.many(50))]
                samples = np.concatenate([each[layout.LEAD_GUARD : -layout.TRAIL_GUARD] for each in frames])
                powers = np.abs([air.resample(samples, delay / 4) for delay in range(4)]) ** 2
                row.append(decibels(np.quantile(powers, 0.9999) / powers.mean()))
            rows.append(row)
        return ["payload", "dB over the mean, once in 10,000", "spread"], rows

    def speed(self) -> Table:
        stock = self.stock_rate()
        rows: list[list[object]] = [["digital.ofdm_rx, 1,920 symbols a packet", None, stock, 1.0]]
        for setting_db, symbols in (
            (0, 0),
            (0, 48),
            (0, 1920),
            (0, 4800),
            (0, 32768),
            (-10, 0),
            (-10, 480),
            (-10, 32768),
        ):
            waveform, sending = OfdmWaveform(None, setting_db), None
            if symbols:
                sender = ofdm_air.framer(waveform)
                payloads = air.qpsk(self.rng, (1_000_000 // waveform.span_samples(symbols), symbols))
                sent = [sender.frame(payload) for payload in payloads.astype(np.complex64)]
                sending = cpu_rate(lambda f=sender.frame, p=payloads: list(map(f, p)), sum(map(len, sent)))
                snr_db = 20 if setting_db == 0 else setting_db
                samples = np.concatenate([ofdm_air.impair(each, self.rng, snr_db) for each in sent])
            else:
                samples = ofdm_air.noise(self.rng, 1 << 20, 0).astype(np.complex64)
            receive = partial(ofdm_air.receive, waveform, samples, range(0, len(samples), 1 << 16))
            rate = cpu_rate(receive, len(samples))
            what = f"{symbols:,} symbols a burst" if symbols else "noise"
            rows.append([f"{setting_db} dB setting, {what}", sending, rate, rate / stock])
        return ["input", "framer MS a CPU second", "receiver", "times the stock receiver"], rows

    def stock_rate(self) -> float:
        """GNU Radio's own receiver on a full channel at 20 dB, with the CPU time of all its threads."""
        from gnuradio import blocks, digital, gr

        def run(*chain: object) -> None:
            graph = gr.top_block()
            graph.connect(*chain)
            graph.run()

        data, sink = self.rng.integers(256, size=480 * 250).tolist(), blocks.vector_sink_c()
        tagger = blocks.stream_to_tagged_stream(1, 1, 480, "length")
        run(blocks.vector_source_b(data), tagger, digital.ofdm_tx(64, 16, "length", bps_payload=2), sink)
        sent = np.array(sink.data())
        samples = np.r_[np.zeros(500), sent / np.std(sent), np.zeros(2000)]
        samples = (samples + 0.1 * air.complex_noise(self.rng, len(samples))).tolist()
        times = []
        for _ in range(5):
            received = blocks.vector_sink_b()
            chain = blocks.vector_source_c(samples), digital.ofdm_rx(64, 16, bps_payload=2), received
            began = time.process_time()
            run(*chain)
            times.append(time.process_time() - began)
            if len(received.data()) < 0.9 * len(data):
                sys.exit("the stock receiver lost its packets, so its speed would mean nothing")
        return len(samples) / float(np.median(times)) / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=PARTS)
    parser.add_argument("--effort", type=float, default=1.0, help="scales every sample size")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no part {unknown.pop()!r}: choose from {', '.join(PARTS)}")
    for part in options.parts:
        headers, rows = getattr(Bench(options.effort, options.seed), part)()
        print(tabulate(rows, headers, "github", floatfmt=".3g", missingval="-"), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
