"""The distance channel: the link budget applied to symbols or to a waveform, burst by burst."""

import cmath
import math
from dataclasses import dataclass

import numpy as np

from semcom.array_types import ComplexArray
from semcom.errors import require
from semcom.link.budget import LinkBudget
from semcom.link.channel.clock import ClockOffset
from semcom.link.channel.echoes import Echoes
from semcom.link.channel.fading import STEADY, Course, Fading, Paths, noise
from semcom.link.channel.front_end import FrontEnd
from semcom.link.channel.hardware import IDEAL, Hardware
from semcom.link.channel.responses import ResponseLine, Responses
from semcom.link.channel.silence import silence, sounding
from semcom.link.channel.spectrum import SpectrumMeter
from semcom.link.channel.white import WhiteNoise
from semcom.modem import baseband
from semcom.modem.waveform import DEFAULT_WAVEFORM, Waveform, named

DEFAULT_NOISE_DBFS = -90.0  # low enough that a burst from 1 m stays below full scale in the paper's budget
PIECE = 4096  # samples that fade at a time, which bounds the table of tones
ROW = 64  # samples in a row of that table


@dataclass(frozen=True)
class Impairments:
    """All that a channel does besides its link budget."""

    fading: Fading = STEADY
    cfo_hz: float = 0.0
    clock_ppm: float = 0.0
    dc_offset: complex = 0j
    noise: bool = True  # whether the receiver's own noise and DC are added
    hardware: Hardware = IDEAL  # the transmitter's
    responses: Responses | None = None

    def __post_init__(self) -> None:
        require(
            not (self.responses and self.fading.profile),
            "measured impulse responses take the place of a delay profile: give one of the two",
        )
        require(math.isfinite(self.cfo_hz), "the carrier offset must be finite")
        require(cmath.isfinite(self.dc_offset), "the DC offset must be finite")
        require(abs(self.clock_ppm) <= 1000, "the clock offset must lie within ±1,000 ppm")


class SymbolChannel:
    """The paper's channel: symbols of unit power plus noise, with the gain already removed."""

    def __init__(
        self,
        budget: LinkBudget,
        impairments: Impairments,
        seed: int,
        sample_rate_hz: float = baseband.DEFAULT_SAMPLE_RATE_HZ,
        waveform: str | Waveform = DEFAULT_WAVEFORM,
    ) -> None:
        fading = impairments.fading
        require(
            impairments.hardware.ideal,
            "an amplifier, IQ imbalance and phase noise act on samples: use them on a waveform",
        )
        require(not impairments.responses, "impulse responses act on samples: use them on a waveform")
        require(
            impairments == Impairments(fading, hardware=impairments.hardware)
            and (fading.continuous_fading or not fading.doppler_hz),
            "a symbol-level channel always adds noise, and has no offsets, DC or Doppler within a burst: "
            "use it on a waveform for those",
        )
        require(0 < sample_rate_hz < math.inf, "the sample rate must be above 0")
        waveform = named(waveform)
        self._budget = budget
        self._rate_hz = waveform.symbol_rate_hz(sample_rate_hz)
        self._roll_off = min(max(waveform.bandwidth_hz(sample_rate_hz) / self._rate_hz - 1, 0.0), 1.0)
        draws, self._thermal = map(np.random.default_rng, np.random.SeedSequence(seed).spawn(2))
        self._course = Course(fading, draws)
        self._variance, self._elapsed = 1.0, 0

    def begin(self, distance_m: float, gain_db: float = 0.0) -> dict[str, float]:
        """Draws the next burst's shadowing and fading. Returns what an ideal synchroniser would measure."""
        budget, rate_hz = self._budget, self._rate_hz
        elapsed_s = self._elapsed / rate_hz
        (offset_db,) = self._course.offsets_db(budget.shadowing_db, 1, elapsed_s, rate_hz, self._roll_off)
        link_db = float(budget.mean_snr_db(distance_m) + offset_db)
        self._variance = float(budget.noise_variance(np.array(link_db)))
        self._elapsed = 0
        return {"snr_db": -10 * math.log10(self._variance), "power_dbfs": 0.0, "noise_dbfs": -link_db}

    def push(self, symbols: ComplexArray) -> ComplexArray:
        self._elapsed += len(symbols)
        return symbols + noise(self._thermal, len(symbols), self._variance)

    def parts(self, symbols: ComplexArray) -> list[ComplexArray]:
        return [self.push(symbols)]


class WaveformChannel:
    """As on a radio, the noise floor stays where it is and the signal's level follows the distance.

    A burst that comes in at `level_dbfs` leaves with the budget's Es/N0, less what an amplifier compresses.

    Args:
        budget: From a distance to Es/N0.
        impairments: All else.
        seed: Of every draw.
        sample_rate_hz: Of the samples.
        level_dbfs: At which symbols of power 1 come in.
        noise_dbfs: The receiver's noise, in the bandwidth of the symbol rate.
        waveform: Gives the symbol rate and the bandwidth.

    Attributes:
        meter: If one is set, it is given what leaves the transmitter's hardware.
    """

    def __init__(
        self,
        budget: LinkBudget,
        impairments: Impairments,
        seed: int,
        sample_rate_hz: float = baseband.DEFAULT_SAMPLE_RATE_HZ,
        level_dbfs: float = baseband.DEFAULT_LEVEL_DBFS,
        noise_dbfs: float = DEFAULT_NOISE_DBFS,
        waveform: str | Waveform = DEFAULT_WAVEFORM,
    ) -> None:
        require(0 < sample_rate_hz < math.inf, "the sample rate must be above 0")
        require(-180 <= noise_dbfs <= 0, "the noise floor must lie between -180 and 0 dBFS")
        self._budget, self._impairments = budget, impairments
        self._sample_rate_hz, self._level_dbfs, self._noise_dbfs = sample_rate_hz, level_dbfs, noise_dbfs
        waveform = named(waveform)
        self._samples_per_symbol = waveform.samples_per_symbol
        generators = map(np.random.default_rng, np.random.SeedSequence(seed).spawn(4))
        draws, self._thermal, self._distorting, oscillating = generators
        fading, hardware, ppm = impairments.fading, impairments.hardware, impairments.clock_ppm
        self._front_end = None if hardware.ideal else FrontEnd(hardware, sample_rate_hz, oscillating)
        self._burst_dbfs = level_dbfs
        self.meter: SpectrumMeter | None = None
        self._fading, self._draws = fading, draws
        self._course = Course(fading, draws)
        self._clock = ClockOffset(ppm, waveform.occupancy) if ppm else None
        self._echoes: Echoes | ResponseLine | None = None
        if impairments.responses:
            self._echoes = ResponseLine(impairments.responses, sample_rate_hz, waveform.occupancy)
        elif fading.profile:
            self._echoes = Echoes(fading.delays_s * sample_rate_hz, waveform.occupancy)
        # Output to drop, so that the first tap has no delay.
        self._early = self._echoes.reach if self._echoes else 0
        self._taps = [Paths(np.zeros(1, complex), np.zeros(1))] * len(fading.delays_s)
        self._distortion, self._elapsed = 0.0, 0
        self._room = np.empty(0, np.complex64)
        self._white: WhiteNoise | None = None

    @property
    def memory(self) -> int:
        """For how many samples its echoes ring on."""
        return self._echoes.memory if self._echoes else 0

    def set_conditions(self, budget: LinkBudget, fading: Fading) -> None:
        """For the bursts that begin from now on. Another fading draws new paths, with the same delays."""
        require(fading.profile == self._fading.profile, "the delay profile cannot change during a run")
        self._budget = budget
        if fading != self._fading:
            self._fading, self._course = fading, Course(fading, self._draws)

    def expect_silence(self) -> None:
        """From here on, noise comes from a faster generator, and silence draws no distortion."""
        self._white = self._white or WhiteNoise(self._thermal)

    def begin(self, distance_m: float, gain_db: float = 0.0) -> dict[str, float]:
        """Draws the next burst's shadowing, fading and phase, and takes the next impulse response.

        `gain_db` is how far off the level it comes. That stands for a loss on the way, so the amplifier's
        back-off and the SNR ceiling count from the burst's own level.
        """
        times_s, shadowing = self._course.advance(self._elapsed / self._sample_rate_hz)
        link_db = float(self._budget.mean_snr_db(distance_m) + self._budget.shadowing_db * shadowing[0])
        gain = 10 ** ((self._noise_dbfs + link_db - self._level_dbfs) / 20)
        taps = self._course.paths(times_s[0], self._impairments.cfo_hz)
        self._taps = [Paths(gain * gains, shifts_hz) for gains, shifts_hz in taps]
        if isinstance(self._echoes, ResponseLine):
            self._echoes.advance()
        self._burst_dbfs = self._level_dbfs + gain_db
        self._distortion = self._budget.distortion * 10 ** (self._burst_dbfs / 10)
        self._elapsed = 0
        return {}

    def parts(self, samples: ComplexArray) -> list[ComplexArray]:
        """What `push` gives, in parts. Where the channel adds nothing to silence, that takes no memory."""
        samples = self._transmit(samples)
        if self._impairments.noise or self._clock or self._echoes:
            return [self._receive(samples)]
        runs = sounding(samples)
        first, last = (runs[0][0], runs[-1][1]) if runs else (0, 0)
        self._elapsed += first
        heard = [self._receive(samples[first:last])] if runs else []
        self._elapsed += len(samples) - last
        return [part for part in (silence(first), *heard, silence(len(samples) - last)) if len(part)]

    def push(self, samples: ComplexArray) -> ComplexArray:
        """The receiver's samples for the transmitter's (N,). A clock offset or echoes hold a few back."""
        return self._receive(self._transmit(samples))

    def _transmit(self, samples: ComplexArray) -> ComplexArray:
        if self._front_end:
            samples = self._front_end.push(samples, self._burst_dbfs)
        if self.meter:
            self.meter.push(samples, self._burst_dbfs - self._level_dbfs)
        return samples

    def _receive(self, samples: ComplexArray) -> ComplexArray:
        if not self._clock or len(samples) > len(self._room):  # behind a clock it never leaves, and is reused
            self._room = np.empty(len(samples), np.complex64)
        out = self._room[: len(samples)]
        self._propagate(samples, out)
        dropped = min(self._early, len(out))
        out = out[dropped:]
        self._early -= dropped
        if self._clock:
            out = self._clock.push(out)
        if self._impairments.noise:
            variance = self._samples_per_symbol * 10 ** (self._noise_dbfs / 10)
            if self._white:
                self._white.add_to(out, variance)
            else:
                out += noise(self._thermal, len(out), variance)
            if self._impairments.dc_offset:
                out += np.complex64(self._impairments.dc_offset)
        return out

    def _propagate(self, samples: ComplexArray, out: ComplexArray) -> None:
        line = self._echoes
        out.view(np.uint8).fill(0)
        variance = self._samples_per_symbol * self._distortion  # the idle floor has none
        # A seed's distortion is drawn for silence too, unless much is expected or the channel adds no noise.
        throughout = variance and self._impairments.noise and not self._white
        drawn = noise(self._distorting, len(samples), variance) if throughout else None
        runs = sounding(samples, line.memory, line.ringing) if line else sounding(samples)
        for first, last in runs:
            for start in range(first, last, PIECE):
                where = slice(start, min(start + PIECE, last))
                piece = np.array(samples[where], np.complex64)
                if drawn is not None:
                    piece += np.where(piece != 0, drawn[where], 0)
                elif variance:
                    places = piece.nonzero()[0]
                    piece[places] += noise(self._distorting, len(places), variance)
                taps = [self._fade(piece, paths, self._elapsed + start) for paths in self._taps]
                out[where] = line.push(taps) if line else taps[0]
        self._elapsed += len(samples)

    def _fade(self, piece: ComplexArray, paths: Paths, start: int) -> ComplexArray:
        if not np.count_nonzero(paths.shifts_hz):
            return piece * complex(paths.gains[0] if len(paths.gains) == 1 else paths.gains.sum())
        # A tone is its value where a row begins, times its turn within the row: few exponentials are needed.
        turns = 1j * math.tau * paths.shifts_hz / self._sample_rate_hz
        lead = start % ROW
        at_rows = paths.gains * np.exp(np.outer(np.arange(start - lead, start + len(piece), ROW), turns))
        gains = (at_rows @ np.exp(np.outer(turns, np.arange(ROW)))).ravel()
        return (piece * gains[lead : lead + len(piece)]).astype(np.complex64)
