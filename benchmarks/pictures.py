"""The picture codec beside its rivals, through the OFDM waveform: the table in docs/pictures.md.

python benchmarks/pictures.py [picture] [separate] [picture-rival] [analog] [--effort 0.1] [--model FOLDER]

It scores on the folder `kodak/centres` in the one that SEMCOM_TEST_DATA names, and fits and tunes the rivals
on its `photos/train/images`. Every contender has 16,384 symbols of mean power 1 for a picture, in the same
frame, and meets the same fades and noise. A picture that is lost, or fails its check, is scored as grey.
"""

import argparse
import itertools
import json
import math
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image
from tabulate import tabulate

from semcom.array_types import ComplexArray, FloatArray
from semcom.flowgraphs.link.sweeping import Bench, SweptLink
from semcom.link.codecs.codec import UNKNOWN, Codec, LinkState, open_codec
from semcom.link.codecs.conventional.adaptive import AdaptiveStandIn, Policy
from semcom.link.codecs.conventional.analog import Analog
from semcom.link.codecs.conventional.ladder import Ladder
from semcom.link.codecs.conventional.pictures import PictureCoder
from semcom.link.experiments.runner import Scheme, Tally, run
from semcom.link.experiments.sweep_plan import Load, Steps
from semcom.link.reports import Report, ReturnPath
from semcom.modem.ofdm.waveform import LOWEST_SNR_DB
from semcom.modem.synchronising import Burst

CONTENDERS = ["picture", "separate", "picture-rival", "analog"]
SIDE, SYMBOLS = 256, 16384
RATE_HZ, INTERVAL_S, DELAY_S = 1e6, 1 / 30, 0.05
STEADY_FRAMES, FADING_FRAMES = 24, 240
FIT_PICTURES, TUNING_PICTURES = 64, 6
RAYLEIGH_K_DB, FULL_SNR_DB = -100.0, 30.0
GREY = np.full((1, 3, SIDE, SIDE), 0.5, np.float32)
MARGINS_DB, TRUSTS = np.arange(-1, 12.1, 0.25), np.linspace(0, 1, 11)
REFERENCE = open_codec("picture-rival")  # whose measure and sizes the other rivals take


class Condition(NamedTuple):
    """With no Doppler it is steady, and the encoder is told the SNR. Else it has only late reports."""

    snr_db: float
    doppler_hz: float = 0.0

    def __str__(self) -> str:
        return f"{self.snr_db:g} dB" + (f", {self.doppler_hz:g} Hz" if self.doppler_hz else "")


CONDITIONS = [Condition(snr_db) for snr_db in (-5, 0, 5, 10, 20)]
CONDITIONS += [Condition(0, 10), Condition(10, 10), Condition(20, 10), Condition(10, 2)]


def pictures_in(folder: str, most: int) -> FloatArray:
    """Evenly through the folder. A centre that lacks rows is filled by reflection."""
    if "SEMCOM_TEST_DATA" not in os.environ:
        sys.exit("this benchmark needs photographs: set SEMCOM_TEST_DATA")
    paths, centres = sorted((Path(os.environ["SEMCOM_TEST_DATA"]) / folder).iterdir()), []
    for path in paths[:: math.ceil(len(paths) / most)]:
        pixels = np.asarray(Image.open(path).convert("RGB"))
        pixels = np.pad(pixels, [*((0, max(SIDE - side, 0)) for side in pixels.shape[:2]), (0, 0)], "reflect")
        top, left = ((side - SIDE) // 2 for side in pixels.shape[:2])
        centres.append(pixels[top : top + SIDE, left : left + SIDE].transpose(2, 0, 1))
    return np.array(centres, np.float32) / 255


@contextmanager
def no_bar(total: int, unit: str) -> Iterator[Callable[..., None]]:
    yield lambda count: None


def carry(
    codec: Codec, items: FloatArray, condition: Condition, effort: float, seed: int
) -> tuple[Tally, list[Burst]]:
    """As `link sweep` does, with the waveform's longest preamble for all."""
    codec.waveform = codec.waveform.for_snr(LOWEST_SNR_DB)
    frames = FADING_FRAMES if condition.doppler_hz else STEADY_FRAMES
    load = Load(items, max(round(frames * effort), 1), 1)
    load.mean = codec.readings_of(GREY)
    if condition.doppler_hz:
        fading = {"rician_k_db": RAYLEIGH_K_DB, "doppler_hz": condition.doppler_hz, "continuous_fading": True}
        channel = fading | {"interval_s": INTERVAL_S}
        bench = Bench(None, None, RATE_HZ, channel, INTERVAL_S, seed, report_delay_s=DELAY_S)
    else:
        bench = Bench(None, None, RATE_HZ, {}, seed=seed)
    link = SweptLink(bench, Steps((condition.snr_db,), FULL_SNR_DB), load, True, no_bar)
    ((tally,),) = run([Scheme(codec)], [condition.snr_db], link)
    return tally, link.flowgraphs[0].reception.kept


class Tuning:
    """Chooses the separate coder's policy for a condition, on other pictures and other fades.

    A probe goes through the link, and each rung is tried on the noise that the probe met. Every policy can
    then be played against what each frame would have carried.
    """

    def __init__(self, examples: FloatArray, effort: float, seed: int) -> None:
        self._effort, self._seed, self._ladder = effort, seed, Ladder(SYMBOLS)
        self._probe, self._item = Analog(REFERENCE, examples, 1, SYMBOLS, 1.0), examples[:1]
        self._sent = self._probe.encode(self._item)[0]
        rng, ladder = np.random.default_rng(seed), self._ladder
        self._data = [rng.integers(0, 2, ladder.bits(rung), np.uint8) for rung in ladder.rungs]
        self._payloads: list[ComplexArray] = list(map(ladder.send, self._data, ladder.rungs))
        few, coder = examples[:: len(examples) // TUNING_PICTURES], PictureCoder(GREY, live=True)
        self._grey_db = self._psnr_db(few, np.repeat(GREY, len(few), 0))
        self._rung_db = [
            self._psnr_db(few, coder.expand(coder.compress(few, len(each)))) for each in self._data
        ]

    def policy(self, condition: Condition) -> Policy:
        """It knows the link's mean SNR, and takes that where it has no report."""
        tally, bursts = carry(self._probe, self._item, condition, self._effort, self._seed)
        highest = {burst.number: self._highest(burst) for burst in bursts}
        states = [LinkState(condition.snr_db)] * tally.sent
        if condition.doppler_hz:
            path, by_number = ReturnPath(delay_s=DELAY_S), {burst.number: burst for burst in bursts}
            burst_s = self._probe.waveform.span_samples(SYMBOLS) / RATE_HZ
            for frame in range(tally.sent):
                states[frame] = path.state(frame * INTERVAL_S)
                if frame in by_number:
                    path.add(Report.of(by_number[frame]), frame * INTERVAL_S + burst_s)

        def score(policy: Policy) -> float:
            rungs = (self._place(policy.aim_db(state)) for state in states)
            return sum(
                self._rung_db[rung] if rung <= highest.get(frame, -1) else self._grey_db
                for frame, rung in enumerate(rungs)
            )

        grid = itertools.product(MARGINS_DB.tolist(), TRUSTS.tolist())
        return max((Policy(condition.snr_db, *each) for each in grid), key=score)

    def _place(self, snr_db: float) -> int:
        return self._ladder.rungs.index(self._ladder.rung_for(snr_db))

    def _highest(self, burst: Burst) -> int:
        """The place of the highest rung that this burst would have carried, or -1."""

        def carries(place: int) -> bool:
            heard = self._payloads[place] + burst.payload - self._sent
            return np.array_equal(self._ladder.receive(heard, burst.noise_variance)[1], self._data[place])

        capacity = np.log2(1 + 1 / burst.noise_variance).mean()
        place = self._place(10 * math.log10(2**capacity - 1))
        if not carries(place):
            return next((lower for lower in reversed(range(place)) if carries(lower)), -1)
        while place + 1 < len(self._data) and carries(place + 1):
            place += 1
        return place

    @staticmethod
    def _psnr_db(sent: FloatArray, got: FloatArray) -> float:
        return float(-10 * np.log10(np.square(got - sent).mean((1, 2, 3))).mean())


def measure(name: str, model: str, effort: float, seed: int) -> Iterator[dict[str, object]]:
    """A row for each condition."""
    items, examples = pictures_in("kodak/centres", 24), pictures_in("photos/train/images", FIT_PICTURES)
    codec: Codec
    if name == "separate":
        codec = AdaptiveStandIn(REFERENCE, PictureCoder(GREY), GREY[0], Policy(0, 0), 1, SYMBOLS, 1.0)
        tuning = Tuning(examples, effort, seed + 1)
    elif name == "analog":
        codec = Analog(REFERENCE, examples, 1, SYMBOLS, 1.0)
    else:
        codec = open_codec(model if name == "picture" else name)
    payload = codec.encode(items[:1], UNKNOWN)[0]
    if len(payload) != SYMBOLS or abs(np.mean(np.abs(payload) ** 2) - 1) > 0.05:
        sys.exit(f"{codec.name} does not send a picture in {SYMBOLS:,} symbols of power 1")
    for condition in CONDITIONS:
        row: dict[str, object] = {"contender": name, "condition": str(condition)}
        if isinstance(codec, AdaptiveStandIn):
            codec.policy = tuning.policy(condition)
            row |= {"margin_db": codec.policy.margin_db, "trust": round(codec.policy.trust, 1)}
        tally = carry(codec, items, condition, effort, seed)[0]
        counts = {"sent": tally.sent, "lost": tally.lost, "failed": tally.failed}
        yield row | {"psnr_db": round(tally.with_lost()["with_lost_psnr_db"], 2)} | counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("contenders", nargs="*", help="by default, all")
    parser.add_argument("--effort", type=float, default=1.0, help="scales the number of frames")
    parser.add_argument("--model", default="picture", help="in the place of `picture`")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    if unknown := set(arguments.contenders) - set(CONTENDERS):
        parser.error(f"no contender {', '.join(unknown)}: choose from {', '.join(CONTENDERS)}")
    results: dict[str, list[dict[str, object]]] = {name: [] for name in arguments.contenders or CONTENDERS}
    for name, rows in results.items():
        for row in measure(name, arguments.model, arguments.effort, arguments.seed):
            print(row, file=sys.stderr, flush=True)
            rows.append(row)
    if arguments.json:
        print(json.dumps(results))
        return
    table = [[name, *(row["psnr_db"] for row in rows)] for name, rows in results.items()]
    print(tabulate(table, ["Mean PSNR [dB]", *map(str, CONDITIONS)], "github", floatfmt=".1f"))


if __name__ == "__main__":
    main()
