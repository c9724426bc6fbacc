"""The link budget as a block."""

import math
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from semcom.blocks.base import Block, stretches
from semcom.blocks.messages import numbers_of
from semcom.blocks.packets import SKIPPED_TAG, WAVEFORM_TAG, tagged_waveform, waveform_tags
from semcom.errors import InputError, require
from semcom.link.budget import LinkBudget
from semcom.link.channel.distance import DEFAULT_NOISE_DBFS, Impairments, SymbolChannel, WaveformChannel
from semcom.link.channel.fading import Fading
from semcom.link.channel.hardware import Hardware
from semcom.link.channel.responses import Responses
from semcom.link.channel.spectrum import SpectrumMeter
from semcom.modem import baseband
from semcom.modem.waveform import DEFAULT_WAVEFORM, Waveform, named

TRUTH_TAGS = ("distance_m", "gain_db")
PACKET_TAGS = ("packet_len", "fingerprint", SKIPPED_TAG)


class DistanceChannel(Block):
    """Path loss, shadowing, fading and noise: a new draw for each burst, or a course through time.

    With `follow_tags`, a burst's `distance_m` tag gives its distance. Else the parameter does, or the latest
    message. No tag passes to a receiver but the waveform's name, and those that mark the packets of a
    symbol-level stream.

    To put several senders on one channel, add their channels' outputs, and give all but one `noise=False`.

    `waveform` is the one that it carries, or its name: an Es/N0 is stated at that waveform's symbol rate.
    Left empty, it is the one that a Transmitter or a Framer names in a tag, or else the burst waveform.
    `impulse_responses` is a `.npy` file or an array of measured ones, with a row for each burst in turn.
    Their taps come at `response_rate_hz`, which by default is the sample rate.
    `hardware` and the arguments after it are the transmitter's amplifier, IQ imbalance and phase noise, as
    `semcom.link.channel.hardware.Hardware.of` takes them.
    """

    def __init__(
        self,
        budget: str | LinkBudget = "scenario-1",
        distance_m: float = 50.0,
        follow_tags: bool = True,
        seed: int = 0,
        symbol_level: bool = False,
        sample_rate_hz: float = baseband.DEFAULT_SAMPLE_RATE_HZ,
        snr_ceiling_db: float | None = None,
        doppler_hz: float = 0.0,
        rician_k_db: float | None = None,
        cfo_hz: float = 0.0,
        clock_ppm: float = 0.0,
        dc_offset: complex = 0j,
        level_dbfs: float = baseband.DEFAULT_LEVEL_DBFS,
        noise_dbfs: float = DEFAULT_NOISE_DBFS,
        profile: str = "",
        continuous_fading: bool = False,
        shadowing_time_s: float = 0.0,
        interval_s: float = 0.0,
        noise: bool = True,
        waveform: str | Waveform = "",
        *,
        impulse_responses: Responses | str | Path | ArrayLike | None = None,
        response_rate_hz: float | None = None,
        hardware: Hardware | str | Path | None = None,
        backoff_db: float | None = None,
        smoothness: float | None = None,
        am_pm_deg: float | None = None,
        iq_gain_db: float | None = None,
        iq_phase_deg: float | None = None,
        iq_image: complex | None = None,
        linewidth_hz: float | None = None,
        phase_noise_deg: float | None = None,
        phase_noise_bandwidth_hz: float | None = None,
    ) -> None:
        super().__init__("Distance Channel", [np.complex64], [np.complex64])
        require(seed >= 0, "the seed must be 0 or more")
        budget = LinkBudget.named(budget)
        if snr_ceiling_db is not None:
            budget = replace(budget, snr_ceiling_db=snr_ceiling_db)
        fading = Fading(doppler_hz, rician_k_db, profile, continuous_fading, shadowing_time_s, interval_s)
        hardware = Hardware.of(
            hardware,
            backoff_db=backoff_db,
            smoothness=smoothness,
            am_pm_deg=am_pm_deg,
            iq_gain_db=iq_gain_db,
            iq_phase_deg=iq_phase_deg,
            iq_image=iq_image,
            linewidth_hz=linewidth_hz,
            phase_noise_deg=phase_noise_deg,
            phase_noise_bandwidth_hz=phase_noise_bandwidth_hz,
        )
        responses = Responses.of(impulse_responses, response_rate_hz)
        impairments = Impairments(fading, cfo_hz, clock_ppm, dc_offset, noise, hardware, responses)
        self._follows_waveform = not waveform
        self._waveform = waveform = named(waveform or DEFAULT_WAVEFORM)
        self._channel_for = partial(
            WaveformChannel, budget, impairments, seed, sample_rate_hz, level_dbfs, noise_dbfs
        )
        self._channel = (
            SymbolChannel(budget, impairments, seed, sample_rate_hz, waveform)
            if symbol_level
            else self._channel_for(waveform)
        )
        self._symbol_level, self._follow_tags = symbol_level, follow_tags
        self._in_bursts = False
        self._drawn_for_m = math.nan
        self._conditions: tuple[LinkBudget, Fading] | None = None
        self.distance_m = distance_m
        self.add_input("distance", self._on_distance)

    @property
    def distance_m(self) -> float:
        return self._distance_m

    @distance_m.setter
    def distance_m(self, value: float) -> None:
        require(0 <= value < math.inf, f"a distance of {value} m cannot be: give 0 m or more")
        self._distance_m = float(value)

    @property
    def memory(self) -> int:
        """For how many samples its echoes ring on."""
        return self._channel.memory if isinstance(self._channel, WaveformChannel) else 0

    def set_distance_m(self, distance_m: float) -> None:
        """Takes effect at the next burst, or at once on a stream that has no bursts."""
        self.distance_m = distance_m

    def set_conditions(self, budget: LinkBudget, fading: Fading) -> None:
        """From any thread, and on a waveform alone. It takes effect as a distance does."""
        require(not self._symbol_level, "a symbol-level channel keeps its budget and its fading")
        self._conditions, self._drawn_for_m = (budget, fading), math.nan

    def measure_output(self) -> SpectrumMeter:
        """Before the run: a meter of the transmitter's samples, behind its hardware and before the path."""
        if not isinstance(self._channel, WaveformChannel):
            raise InputError("PAPR and out-of-band power are those of samples: measure them on a waveform")
        self._channel.meter = SpectrumMeter(self._waveform.occupancy)
        return self._channel.meter

    def step(self, items: np.ndarray, room: int) -> int:
        for samples, tags in stretches(self, items, [*PACKET_TAGS, *TRUTH_TAGS, "tx_sample", WAVEFORM_TAG]):
            carried = tagged_waveform(tags)
            if carried:
                self._take_waveform(carried)
            if "tx_sample" in tags and isinstance(self._channel, WaveformChannel):
                self._channel.expect_silence()
            begins = "packet_len" in tags or "distance_m" in tags
            self._in_bursts |= begins
            measured = {}
            if begins or not (self._in_bursts or self._drawn_for_m == self.distance_m):
                tagged = self._follow_tags and "distance_m" in tags
                self._drawn_for_m = tags["distance_m"] if tagged else self.distance_m
                if self._conditions and isinstance(self._channel, WaveformChannel):
                    self._channel.set_conditions(*self._conditions)
                measured = self._channel.begin(self._drawn_for_m, tags.get("gain_db", 0.0))
            kept = {key: tags[key] for key in PACKET_TAGS if self._symbol_level and key in tags}
            kept |= waveform_tags(carried) if carried else {}
            for index, part in enumerate(self._channel.parts(samples)):
                self.emit(part, **({} if index else kept | measured))
        return len(items)

    def _take_waveform(self, carried: Waveform) -> None:
        own = self._waveform
        same = (carried.samples_per_symbol, carried.occupancy) == (own.samples_per_symbol, own.occupancy)
        if same or not isinstance(self._channel, WaveformChannel):
            return
        if not self._follows_waveform:
            text = f"it is set for the {own.name} waveform and carries {carried.name}, so its SNR is wrong"
            self.warn("waveform", lambda: f"{text}: leave its waveform empty")
            return
        meter = self._channel.meter
        self._waveform, self._channel = carried, self._channel_for(carried)
        self._channel.meter = meter

    def _on_distance(self, message: Any) -> None:
        distances_m = numbers_of(message)
        require(distances_m is not None, f"the message {message} holds no distance: send a number, in metres")
        self.distance_m = float(np.mean(distances_m))  # type: ignore[arg-type]
