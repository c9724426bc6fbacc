"""What a transmitter's samples ask of an amplifier, and what they leak into the channels beside theirs."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from semcom.array_types import ComplexArray, FloatArray
from semcom.errors import require
from semcom.link.channel.silence import sounding
from semcom.modem.waveform import Waveform

PEAK_SHARE = 1e-3  # of the samples exceed the peak. The very largest one would grow with the length of a run
SEGMENT = 256  # samples, for each spectrum
HOP = SEGMENT // 4  # at which the squares of a Hann window sum to a constant, so every sample counts alike
_WINDOW = (np.sin(np.pi * np.arange(SEGMENT) / SEGMENT) ** 2).astype(np.float32)
_BIN_SHIFT = 14  # a float's exponent and first 9 bits name its bin of the histogram, under 0.01 dB wide
MAX_SAMPLES = 1 << 20  # that are measured. More would slow a long run, and hardly change a figure
_CHUNK = 1 << 15  # samples that are gathered before any work is done


class SpectrumMeter:
    """Measures a stream, however it is cut up. Exact zeros are the silence between bursts, and do not count.

    Args:
        occupancy: The share of the sample rate that is in band, about the centre: the waveform's.
    """

    def __init__(self, occupancy: float) -> None:
        self._outside = np.abs(np.fft.fftfreq(SEGMENT)) > occupancy / 2
        self._histogram = np.zeros(1 << (31 - _BIN_SHIFT), np.int64)  # of the samples' powers
        self._energy = 0.0
        self._spectrum = np.zeros(SEGMENT)
        self._overlap = np.zeros(SEGMENT - HOP, np.complex64)  # what the next segment begins with
        self._waiting: list[ComplexArray] = []
        self._waiting_samples = 0
        self._silent = 0  # zeros since the last sample that was none
        self._left = MAX_SAMPLES
        sounding(self._overlap)  # these two load the kernel and the FFT, so that no burst waits for them
        _spectra(self._overlap)

    def push(self, samples: ComplexArray, gain_db: float = 0.0) -> None:
        """Takes samples (N,). `gain_db` is a gain that they were given on purpose, which is taken off."""
        if self._left <= 0:
            return
        places = np.concatenate([[-1], *(np.flatnonzero(samples[a:b]) + a for a, b in sounding(samples))])
        # A long silence shrinks to one segment's length, so that the edges of bursts stay as they are.
        steps = np.diff(places)
        steps[:1] += self._silent
        self._silent += len(samples)
        if not len(steps):
            return
        self._silent = len(samples) - 1 - int(places[-1])
        moved = np.cumsum(np.where(steps > SEGMENT, SEGMENT, steps)) - 1
        shrunk = np.zeros(moved[-1] + 1, np.complex64)
        shrunk[moved] = samples[places[1:]] * 10 ** (-gain_db / 20)
        self._waiting.append(shrunk[: self._left])
        self._left -= len(shrunk)
        self._waiting_samples += len(shrunk)
        if self._waiting_samples >= _CHUNK:
            self._digest()

    def figures(self) -> dict[str, float | None]:
        """Of the samples so far, up to `MAX_SAMPLES`. Each is None if there was no signal.

        Returns:
            `papr_db`: The power that 0.1% of the samples exceed, over their mean power.
            `out_of_band_db`: The power outside the band over the power inside, by Welch's method. What lies
            beyond half the sample rate has folded back, and counts where it lands.
        """
        self._digest()
        count = int(self._histogram.sum())
        if not self._energy:
            return {"papr_db": None, "out_of_band_db": None}
        peak_bin = np.searchsorted(np.cumsum(self._histogram), (1 - PEAK_SHARE) * count)
        peak = float(np.int32((2 * peak_bin + 1) << (_BIN_SHIFT - 1)).view(np.float32))
        spectrum = self._spectrum + _spectra(np.pad(self._overlap, (0, SEGMENT)))[0]
        leak = spectrum[self._outside].sum() / spectrum[~self._outside].sum()
        return {
            "papr_db": 10 * math.log10(peak * count / self._energy),
            "out_of_band_db": 10 * math.log10(leak) if leak else None,
        }

    def _digest(self) -> None:
        line = np.concatenate([self._overlap, *self._waiting])
        powers = np.abs(line[len(self._overlap) :]) ** 2
        self._waiting, self._waiting_samples = [], 0
        powers = powers[powers > 0]
        self._histogram += np.bincount(powers.view(np.int32) >> _BIN_SHIFT, minlength=len(self._histogram))
        self._energy += float(powers.sum(dtype=float))
        spectrum, used = _spectra(line)
        self._spectrum += spectrum
        self._overlap = line[used:].copy()


def _spectra(line: ComplexArray) -> tuple[FloatArray, int]:
    """The summed power spectra of all whole segments, and where the next one begins."""
    from scipy import fft  # a receiver starts sooner without it

    if len(line) < SEGMENT:
        return np.zeros(SEGMENT), 0
    segments = np.lib.stride_tricks.sliding_window_view(line, SEGMENT)[::HOP]
    powers = np.abs(fft.fft(segments * _WINDOW, overwrite_x=True)) ** 2
    return powers.sum(0, dtype=float), len(segments) * HOP


def measure(samples: ComplexArray, occupancy: float) -> dict[str, float | None]:
    """`SpectrumMeter.figures` of these samples (N,)."""
    meter = SpectrumMeter(occupancy)
    meter.push(np.asarray(samples))
    return meter.figures()


def at_peak(samples: ComplexArray, peak_dbfs: float) -> ComplexArray:
    """One burst, scaled so that its largest sample has this power."""
    largest = float(np.abs(samples).max(initial=0))
    return samples * np.float32(10 ** (peak_dbfs / 20) / largest) if largest else samples


def check_equal_peak(peak_dbfs: float, waveform: Waveform) -> None:
    """Refuses to hold this waveform's bursts to this peak, if that cannot be done."""
    require(-60 <= peak_dbfs <= 0, "a burst's peak must lie between -60 dBFS and full scale: give another")
    require(
        not waveform.scheduled,
        f"a slot of the {waveform.name} has no pilots to follow a level that changes with its peak: "
        "compare it at equal mean power",
    )


def describe(figures: Mapping[str, Any]) -> list[tuple[str, str]]:
    """A label and a text for each of a meter's figures that is known."""
    labels = {"papr_db": "PAPR", "out_of_band_db": "Out-of-band power"}
    return [
        (label, f"{figures[key]:.1f} dB") for key, label in labels.items() if figures.get(key) is not None
    ]
