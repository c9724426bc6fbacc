"""The table of docs/dot11.md: real captures of 802.11a, as they are and in added noise.

python benchmarks/dot11.py DATA [--runs 50]

DATA holds wifi/conducted-N.ci16, wifi/radiated-19.5.ci16 and iq/wifi_20M.ci16, which are the OpenOFDM
project's recordings at 20 MS/s. The SNR is the mean power within the frames over the noise in all 20 MHz.
"""

import argparse
from pathlib import Path

import numpy as np
from tabulate import tabulate

from semcom.link.codecs.codec import open_codec
from semcom.link.messages import Readings
from semcom.link.pipeline import Pipeline

RATE_HZ = 20e6
CODEC = open_codec("dot11")
#: What a plain receiver found: its frames, and by SNR in dB the share of them that survived. It estimates the
#: channel from the two long training symbols over 16 taps, and each symbol's phase from its four pilots.
PROTOTYPE = {
    "wifi/conducted-6": (20, {2: 0.76, 3: 0.89}),
    "wifi/conducted-12": (19, {5: 0.86}),
    "wifi/conducted-24": (19, {10: 0.95}),
    "wifi/conducted-48": (16, {17: 0.92}),
    "wifi/radiated-19.5": (5, {}),
    "iq/wifi_20M": (46, {}),
}


def frames_in(samples: np.ndarray) -> list[Readings]:
    synchroniser = CODEC.waveform.synchroniser(RATE_HZ)
    return Pipeline(CODEC).push(synchroniser.push(samples.astype(np.complex64)) + synchroniser.flush())


def power_within(samples: np.ndarray, frames: list[Readings]) -> float:
    bursts = [each.burst for each in frames if each.burst]
    inside = [samples[each.position :][: CODEC.waveform.span_samples(len(each.payload))] for each in bursts]
    return float(np.mean(np.abs(np.concatenate(inside)) ** 2))


def surviving(samples: np.ndarray, noise_power: float, runs: int) -> float:
    """The mean count of frames with a right FCS."""
    rng = np.random.default_rng(1)
    noises = (rng.normal(0, np.sqrt(noise_power / 2), 2 * len(samples)).view(complex) for _ in range(runs))
    return float(np.mean([len(frames_in(samples + noise)) for noise in noises]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--runs", type=int, default=50)
    arguments, rows = parser.parse_args(), []
    for name, (count, shares) in PROTOTYPE.items():
        numbers = np.fromfile(arguments.data / f"{name}.ci16", "<i2")
        samples = (numbers / 32768).view(complex)
        frames = frames_in(samples)
        rows.append([name, "none", len(frames), count])
        for snr_db, share in shares.items():
            heard = surviving(samples, power_within(samples, frames) / 10 ** (snr_db / 10), arguments.runs)
            rows.append(["", f"{snr_db} dB", f"{heard / len(frames):.1%}", f"{share:.0%}"])
    print(tabulate(rows, ["Capture", "Added noise", "dot11", "Prototype"], "github"))


if __name__ == "__main__":
    main()
