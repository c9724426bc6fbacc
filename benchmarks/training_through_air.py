"""The table in docs/torch.md: 64 points trained through a simulated bench, beside their rivals.

python benchmarks/training_through_air.py [SEEDS]
"""

import sys
from pathlib import Path

import numpy as np
from tabulate import tabulate

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/support"))
import constellation_bench as bench

STEPS, TEST_CALLS = 400, 50
ROWS = {
    "In white noise only": {"steps": 0},
    "64-QAM, with the decoder trained on the bench": {"qam": True, "both_ends": False},
    "The decoder, on the bench": {"both_ends": False},
    "Both ends, with the identity as the gradient": {},
    "Both ends, with the fitted gradient": {"gradient": "fitted"},
}


def error_rates(seed: int) -> list[float]:
    learned, qam = bench.pretrained(seed), bench.pretrained(seed, qam=True)
    rates = []
    for row in ROWS.values():
        settings = {"steps": STEPS, **row}
        start = qam if settings.pop("qam", False) else learned
        rates.append(bench.error_rate(bench.on_the_bench(start, seed, **settings), seed, TEST_CALLS))
    return rates


if __name__ == "__main__":
    seeds = int(sys.argv[1]) if len(sys.argv) > 1 else 3
    rates = np.array([error_rates(seed) for seed in range(seeds)])
    shares = rates / rates[:, [list(ROWS).index("The decoder, on the bench")]]
    table = zip(ROWS, rates.mean(0), rates.min(0), rates.max(0), shares.max(0), strict=True)
    headers = ("Training", "Symbol errors", "Least", "Most", "Over the decoder's, at worst")
    print(tabulate(table, headers, "github", floatfmt=".2g"))
