"""The figures in docs/torch.md: what `Air` costs in time and in SNR, on the channel block.

python benchmarks/air.py [speed] [loss] [low] [--effort 0.1] [--waveform burst]
"""

import argparse
import time
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
from tabulate import tabulate

from semcom.air import Air, AirWarning
from semcom.array_types import ComplexArray
from semcom.link.budget import LinkBudget
from semcom.link.channel.distance import Impairments, WaveformChannel
from semcom.modem.baseband import DEFAULT_LEVEL_DBFS, DEFAULT_SAMPLE_RATE_HZ
from semcom.modem.waveform import OWN_MODEL_WAVEFORM, named

Table = tuple[list[str], list[list[object]]]
SNR_DB = 10.0
LARGE, SMALL = 1 << 20, 2048


class Bench:
    def __init__(self, waveform: str, effort: float, seed: int) -> None:
        self.waveform, self.effort, self.seed = waveform, effort, seed
        self.rng = np.random.default_rng(seed)

    def many(self, count: float) -> int:
        return max(2, round(count * self.effort))

    def gaussian(self, symbols: int) -> ComplexArray:
        return (self.rng.standard_normal(2 * symbols, np.float32) / np.float32(np.sqrt(2))).view(np.complex64)

    def sparse(self, symbols: int) -> ComplexArray:
        return self.gaussian(symbols) * (self.rng.permutation(symbols) < symbols // 100)

    def bare_modem(self) -> Callable[[ComplexArray], object]:
        """Framer, channel and synchroniser in a plain loop, on bursts as long as those of `Air`."""
        waveform = named(self.waveform)
        framer = waveform.framer(DEFAULT_LEVEL_DBFS, 0, 0.0, DEFAULT_SAMPLE_RATE_HZ)
        channel = WaveformChannel(LinkBudget(SNR_DB, 0.0, 0.0), Impairments(), self.seed, waveform=waveform)
        synchroniser = waveform.synchroniser(DEFAULT_SAMPLE_RATE_HZ)

        def send(x: ComplexArray) -> None:
            bursts = []
            for start in range(0, len(x), waveform.max_symbols):
                channel.begin(1.0)
                bursts += synchroniser.push(
                    channel.push(framer.frame(x[start : start + waveform.max_symbols]))
                )
            bursts += synchroniser.flush()
            assert sum(len(burst.payload) for burst in bursts) == len(x)

        return send

    def speed(self) -> Table:
        """The two take turns, so that both meet the same load."""
        rows: list[list[object]] = []
        with Air(snr_db=SNR_DB, waveform=self.waveform, seed=self.seed) as air:
            ways = self.bare_modem(), air.send
            for symbols, calls in ((LARGE, self.many(20)), (SMALL, self.many(1000))):
                x = self.gaussian(symbols)
                times = np.array([[timed(partial(way, x)) for way in ways] for _ in range(calls + 1)])[1:]
                (bare, bare_cpu), (ours, our_cpu) = 1e3 * np.median(times, axis=0)
                slow = 1e3 * np.percentile(times[:, 1, 0], 99)
                rows.append([symbols, bare, ours, slow, 100 * bare / ours, 100 * bare_cpu / our_cpu])
        return ["symbols", "bare ms", "Air ms", "99% under, ms", "rate, % of bare", "by CPU time, %"], rows

    def measured(self, make: Callable[[], ComplexArray], calls: int, snr_db: float) -> tuple[str, float]:
        """The loss in dB with its 95% interval, erasures counted as errors, and the share of bursts lost."""
        with Air(snr_db=snr_db, waveform=self.waveform, seed=int(self.rng.integers(1 << 32))) as air:
            payloads = (make() for _ in range(calls))
            ratios = [np.mean(np.abs(air.send(x) - x) ** 2) / np.mean(np.abs(x) ** 2) for x in payloads]
        mean, summary = np.mean(ratios), air.summary()
        margin_db = 4.34 * 1.96 * np.std(ratios, ddof=1) / mean / np.sqrt(calls)
        return f"{snr_db + 10 * np.log10(mean):.2f} ± {margin_db:.2f}", summary["lost"] / summary["bursts"]

    def loss(self) -> Table:
        snrs_db = (
            (-10, -8, -5, -2, 2, 10, 25)
            if named(self.waveform).min_snr_db is not None
            else (2, 5, 10, 18, 25)
        )
        payloads = {
            "1 symbol": (partial(self.gaussian, 1), 20_000),
            "64": (partial(self.gaussian, 64), 2000),
            "2,048": (partial(self.gaussian, SMALL), 400),
            "262,144": (partial(self.gaussian, 1 << 18), 10),
            "2,048, constant": (partial(np.ones, SMALL, np.complex64), 400),
            "2,048, 99% zeros": (partial(self.sparse, SMALL), 400),
        }
        rows: list[list[object]] = [
            [name, *(self.measured(make, self.many(calls), snr_db)[0] for snr_db in snrs_db)]
            for name, (make, calls) in payloads.items()
        ]
        return ["payload", *(f"loss at {snr_db} dB" for snr_db in snrs_db)], rows

    def low(self) -> Table:
        make, calls = partial(self.gaussian, SMALL), self.many(1000)
        rows: list[list[object]] = [
            [snr_db, 100 * self.measured(make, calls, snr_db)[1]] for snr_db in (-10, -4, -3, -2, -1, 0, 1, 2)
        ]
        return ["Es/N0 dB", "bursts lost %"], rows


def timed(action: Callable[[], object]) -> tuple[float, float]:
    """Seconds on the wall, and of all the process's threads."""
    wall_s, cpu_s = time.perf_counter(), time.process_time()
    action()
    return time.perf_counter() - wall_s, time.process_time() - cpu_s


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["speed", "loss", "low"])
    parser.add_argument("--waveform", default=OWN_MODEL_WAVEFORM)
    parser.add_argument("--effort", type=float, default=1.0, help="scales the number of calls")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    warnings.simplefilter("ignore", AirWarning)
    bench = Bench(options.waveform, options.effort, options.seed)
    for part in options.parts:
        headers, rows = getattr(bench, part)()
        print(f"\n{part}\n{tabulate(rows, headers, floatfmt='.4g')}", flush=True)


if __name__ == "__main__":
    main()
