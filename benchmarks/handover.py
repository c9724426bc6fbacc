"""Tunes both rules of handover on simulated clips with two arrays: python benchmarks/handover.py CLIP...

Each rule gets the settings with the least outage, summed over two outage levels, since outages are rare.
Report on other clips than these.
"""

import math
import sys
from itertools import product, starmap

from semcom.beam.control.handover import Foreseeing, HandoverSettings, Reacting
from semcom.beam.replayed_handover import passages, score, with_noise_db
from semcom.beam.sensing.replay import open_stations

PROBES, LATENCY_S, OUTAGE_SNRS_DB = 2, 0.2, (-5.0, 0.0)
REACTING = product((4, 10, math.inf), (6, 10, 15, 20), (0, 0.1, 0.2), (0.05, 0.1, 0.2, 0.4))
FORESEEING = product((15, 20, 25), (2, 4, 6), (0.2, 0.4, 0.6, 0.9), (0, 0.15), (0.1, 0.2), (10, 5, 20))


def tuned(rules, stays):
    """The least outage, its handovers, and the rule that has them."""
    found = []
    for rule in rules:
        scores = [score(stays, HandoverSettings(with_noise_db(db)), LATENCY_S, rule) for db in OUTAGE_SNRS_DB]
        outage_s, handovers = (sum(each[key] for each in scores) for key in ("outage_s", "handovers"))
        found.append((round(outage_s, 2), handovers, rule))
    return min(found, key=lambda each: each[:2])


if __name__ == "__main__":
    stays = [
        stay for clip in sys.argv[1:] for stay in passages(open_stations(clip), "street", PROBES, LATENCY_S)
    ]
    for rules in (starmap(Reacting, REACTING), starmap(Foreseeing, FORESEEING)):
        outage_s, handovers, rule = tuned(rules, stays)
        print(f"{rule}: {outage_s:.2f} s of outage, {handovers} handovers")
