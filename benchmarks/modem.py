"""The figures in docs/reference/burst-format.md, on the simulated radio path of tests/support/air.py.

python benchmarks/modem.py [lost] [bler] [echoes] [floor] [levels] [moving] [false] [speed] [--effort 0.1]
"""

import argparse
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from tabulate import tabulate

from semcom.array_types import ComplexArray
from semcom.link.budget import LinkBudget
from semcom.link.channel.distance import Impairments, WaveformChannel
from semcom.link.channel.fading import PROFILES, Fading
from semcom.link.model import LinkModel
from semcom.modem import Framer, Synchroniser

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/support"))
import air

Table = tuple[list[str], list[list[object]]]
WALK = 0.01  # radians per symbol


class Bench:
    def __init__(self, model: str, effort: float, seed: int) -> None:
        self.model, self.effort, self.rng = model, effort, np.random.default_rng(seed)

    def many(self, count: float) -> int:
        return max(1, round(count * self.effort))

    @property
    def points(self) -> ComplexArray:
        return LinkModel.load(self.model).constellation

    def loss_against(self, snr_db: float, count: float) -> Callable[[float, int], str]:
        """Turns a BLER into dB lost against perfect synchronisation, with a 95% interval."""
        points, losses_db = self.points, np.array([0.0, 0.5, 1.0, 2.0])
        curve = [air.perfect_bler(points, snr_db - loss, self.many(count), self.rng) for loss in losses_db]
        law = np.polyfit(np.log(curve), losses_db, 2)

        def loss(bler: float, messages: int) -> str:
            margin = 1.96 * np.sqrt(bler * (1 - bler) / messages)
            value, low, high = np.polyval(law, np.log([bler, bler - margin, bler + margin]))
            return f"{value:.2f} ± {(high - low) / 2:.2f}"

        return loss

    def lost(self) -> Table:
        rows: list[list[object]] = []
        for symbols, count in ((2, self.many(20_000)), (8192, self.many(1000))):
            for snr_db in (-2, 0, 2, 4):
                payloads = (air.qpsk(self.rng, symbols) for _ in range(count))
                found = air.through_the_air(payloads, self.rng, snr_db=snr_db, walk=WALK * (symbols > 2))
                rows.append([symbols, snr_db, count, 100 * (1 - len(found) / count)])
        return ["payload symbols", "Es/N0 dB", "bursts", "lost %"], rows

    def bler(self) -> Table:
        rows: list[list[object]] = []
        for snr_db, messages in ((6, 6e4), (12, 6e4), (18, 4e5)):
            loss = self.loss_against(snr_db, 20 * messages)
            for per_burst, walk, more in ((1, 0.0, 1), (64, WALK, 4), (4096, WALK, 8)):
                bursts = self.many(more * messages / per_burst)
                bler = air.modem_bler(self.points, per_burst, bursts, self.rng, snr_db=snr_db, walk=walk)
                rows.append([snr_db, per_burst, walk, bursts, bler, loss(bler, bursts * per_burst)])
        return ["Es/N0 dB", "messages a burst", "walk", "bursts", "BLER", "loss dB"], rows

    def echoes(self) -> Table:
        rows: list[list[object]] = []
        loss = self.loss_against(15, 1e6)
        for per_burst, bursts in ((1, self.many(15_000)), (64, self.many(1000)), (4096, self.many(30))):
            for late in (0.25, 0.5, 1.0):
                rows.append([per_burst, late])
                for phase in (1, 1j, -1, -1j):
                    path = {"snr_db": 15, "echo": (phase * 10**-0.5, late), "walk": WALK * (per_burst > 1)}
                    bler = air.modem_bler(self.points, per_burst, bursts, self.rng, **path)
                    rows[-1].append(loss(bler, bursts * per_burst))
        return ["messages a burst", "symbols late", "loss dB at 0°", "90°", "180°", "270°"], rows

    def floor(self) -> Table:
        rows: list[list[object]] = []
        for symbols, count in ((2, 2000), (128, 500), (8192, 50), (32768, 20)):
            payloads = air.complex_noise(self.rng, (self.many(count), symbols))
            found = air.through_the_air(payloads, self.rng)
            errors = [air.error_db(burst.payload, payloads[burst.number]) for burst in found]
            mean_db = 10 * np.log10(np.mean(10 ** (np.array(errors) / 10)))
            rows.append([symbols, len(payloads) - len(found), mean_db, max(errors)])
        return ["payload symbols", "lost", "error dB", "worst burst dB"], rows

    def levels(self) -> Table:
        """Every other burst is 60 dB stronger, with only the guards between them."""
        rows: list[list[object]] = []
        for snr_db in (2, 10, 20):
            framer, count = Framer(run=1), self.many(5000)
            payloads = air.qpsk(self.rng, (2 * count, 2))
            sent = [framer.frame(each, gain_db=-60 * (n % 2)) for n, each in enumerate(payloads)]
            found = []
            for start in range(0, len(sent), 20):
                samples = air.impair(np.concatenate(sent[start : start + 20]), self.rng, snr_db + 60)
                found += air.receive(samples + air.LEVEL / 10)
            weak = [burst for burst in found if burst.number % 2]
            error = air.error_db([each.payload for each in weak], payloads[[each.number for each in weak]])
            rows.append([snr_db, count, count - len(found) + len(weak), count - len(weak), error])
        return ["weak Es/N0 dB", "pairs", "strong lost", "weak lost", "weak error dB"], rows

    def moving(self) -> Table:
        """Through the product's own channel, for docs/measuring.md."""
        fadings = [Fading(hz, -40) for hz in (0, 300, 1000, 2000, 4000)]
        rows: list[list[object]] = []
        for fading in fadings + [Fading(profile=name) for name in PROFILES]:
            cases = (48, 1, 2000), (20, 1, 2000), (48, 256, 300)
            rows.append([fading.describe(), *(self.faded(fading, *case) for case in cases)])
        return ["lost %, wrong %", "48 dB", "20 dB", "48 dB, 256 messages a burst"], rows

    def faded(self, fading: Fading, snr_db: float, per_burst: int, bursts: int) -> str:
        points, framer, synchroniser, found = self.points, Framer(run=1), Synchroniser(), []
        channel = WaveformChannel(LinkBudget(snr_db, 0, 0), Impairments(fading), self.rng.integers(1 << 32))
        messages = self.rng.integers(len(points), size=(self.many(bursts), per_burst))
        for each in messages:
            channel.begin(1)
            found += synchroniser.push(channel.push(framer.frame(points[each].ravel())))
        sent = messages[[burst.number for burst in found]].ravel()
        wrong = air.count_errors(points, sent, [burst.payload for burst in found])
        return f"{100 * (1 - len(found) / len(messages)):.1f}, {100 * wrong / sent.size:.1f}"

    def false(self) -> Table:
        synchroniser, found = Synchroniser(), 0
        for _ in range(self.many(100)):
            found += len(synchroniser.push(air.complex_noise(self.rng, 1_000_000)))
        row: list[object] = [synchroniser.position, found, synchroniser.damaged, synchroniser.other_version]
        return ["samples of noise", "bursts", "damaged", "other version"], [row]

    def speed(self) -> Table:
        rows: list[list[object]] = [["noise", None, self.receiving(air.complex_noise(self.rng, 1 << 21))]]
        for symbols, echo in ((2, None), (128, None), (8192, None), (2, (0.3, 1)), (8192, (0.3, 1))):
            framer, payloads = Framer(), air.qpsk(self.rng, (2_000_000 // (700 + 3 * symbols), symbols))
            framer.frame(payloads[0])
            began = time.process_time()
            sent = [framer.frame(payload) for payload in payloads]
            sending = sum(map(len, sent)) / (time.process_time() - began) / 1e6
            samples = np.concatenate([air.impair(each, self.rng, 15, echo=echo) for each in sent])
            name = f"{symbols} symbols a burst{', with an echo' if echo else ''}"
            rows.append([name, sending, self.receiving(samples)])
        return ["input", "framer MS per CPU second", "synchroniser"], rows

    def receiving(self, samples: ComplexArray) -> float:
        samples, times = samples.astype(np.complex64), []
        for _ in range(5):
            began = time.process_time()
            air.receive(samples, range(0, len(samples), 1 << 16))
            times.append(time.process_time() - began)
        return len(samples) / float(np.median(times)) / 1e6


def main() -> None:
    parts = ["lost", "bler", "echoes", "floor", "levels", "moving", "false", "speed"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=parts)
    parser.add_argument("--model", default="baseline-s1")
    parser.add_argument("--effort", type=float, default=1.0, help="scales every sample size")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"no part {unknown.pop()!r}: choose from {', '.join(parts)}")
    for part in options.parts:
        headers, rows = getattr(Bench(options.model, options.effort, options.seed), part)()
        print(tabulate(rows, headers, "github", floatfmt=".3g", missingval="-"), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
