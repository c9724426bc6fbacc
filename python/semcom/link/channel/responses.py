"""Measured impulse responses, which a channel plays in their order, one for each burst."""

import math
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from semcom.array_types import ComplexArray, FloatArray
from semcom.errors import InputError, require
from semcom.link.channel.clock import reach_for, windowed_sinc
from semcom.link.channel.echoes import KAISER_BETA, REACH

MAX_TAPS, MAX_VALUES = 4096, 1 << 24
_ROWS_AT_ONCE = 256


class Responses:
    """Impulse responses, and the rate of their taps.

    Args:
        source: A `.npy` file or an array, real or complex: (responses, taps), or (taps,) for one response.
        rate_hz: Taps a second, or None if they are one of the channel's samples apart.

    Attributes:
        rows: (responses, taps), at any common scale.
    """

    def __init__(self, source: str | Path | ArrayLike, rate_hz: float | None = None) -> None:
        require(rate_hz is None or 0 < rate_hz < math.inf, "the impulse responses' rate must be above 0")
        self.rate_hz = rate_hz
        self.name = str(source) if isinstance(source, str | Path) else "the array"
        rows = _load(Path(source)) if isinstance(source, str | Path) else np.asarray(source)
        require(
            rows.dtype.kind in "iufc" and rows.ndim in (1, 2) and rows.size,
            f"{self.name} holds {rows.dtype} of shape {rows.shape}: give impulse responses as real or "
            "complex numbers, with a row for each response and a column for each tap",
        )
        require(
            rows.shape[-1] <= MAX_TAPS and rows.size <= MAX_VALUES,
            f"{self.name} has shape {rows.shape}: give at most {MAX_TAPS:,} taps in a row, and "
            f"{MAX_VALUES:,} in all",
        )
        require(
            rows.shape[-1] > 1 or rows.size == 1 or rate_hz is None,
            f"{self.name} is one column, whose rows would each be a response of one tap: transpose it, or "
            "give no rate if they are flat gains",
        )
        rows = np.array(rows, complex, ndmin=2)
        require(np.isfinite(rows).all(), f"{self.name} holds NaN or infinity: leave those responses out")
        require(rows.any(), f"{self.name} holds only zeros: give measured impulse responses")
        self.rows = rows / np.abs(rows).max()

    @classmethod
    def of(
        cls, source: "Responses | str | Path | ArrayLike | None", rate_hz: float | None
    ) -> "Responses | None":
        """From a block's arguments, where None or an empty name stands for no responses."""
        if source is None or (isinstance(source, str) and not source):
            require(not rate_hz, "a rate of impulse responses is given, and no responses: name their file")
            return None
        return source if isinstance(source, Responses) else cls(source, rate_hz or None)

    def delays(self, sample_rate_hz: float) -> FloatArray:
        """(taps,), in samples at this rate."""
        return np.arange(self.rows.shape[1]) * (sample_rate_hz / (self.rate_hz or sample_rate_hz))

    def powers(self, sample_rate_hz: float) -> FloatArray:
        """(responses,): each one's mean power gain over a band as wide as this sample rate."""
        from scipy import fft  # a receiver starts sooner without it

        taps = self.rows.shape[1]
        lags = np.sinc(self.delays(sample_rate_hz))
        weights = fft.fft(np.concatenate([lags, [0], lags[:0:-1]])).real / (2 * taps)
        groups = np.array_split(self.rows, -(-len(self.rows) // _ROWS_AT_ONCE))
        powers = np.concatenate([np.abs(fft.fft(group, 2 * taps)) ** 2 @ weights for group in groups])
        return np.maximum(powers, 1e-20)

    def describe(self) -> str:
        return "1 measured channel" if len(self.rows) == 1 else f"{len(self.rows):,} measured channels"


def _load(path: Path) -> np.ndarray:
    file = path.expanduser()
    require(file.is_file(), f"no file {str(path)!r}: give impulse responses as a .npy file")
    try:
        return np.lib.format.open_memmap(file, mode="r")
    except (OSError, ValueError, EOFError) as error:
        raise InputError(
            f"{path} is no .npy file of numbers: save the impulse responses with numpy.save"
        ) from error


class ResponseLine:
    """Filters a stream with one response after another. What was put in rings on with the one that it met.

    The responses are scaled together to a mean power gain of 1, so each keeps its own fade.

    Args:
        responses: After the last comes the first again.
        sample_rate_hz: Of the stream.
        occupancy: The share of that rate that the signal takes up.

    Attributes:
        reach: The samples by which it delays the first tap. It is 0 unless taps fall between samples.
        memory: For how many samples an input rings on.
    """

    def __init__(self, responses: Responses, sample_rate_hz: float, occupancy: float) -> None:
        delays = responses.delays(sample_rate_hz)
        require(
            delays[-1] < MAX_TAPS,
            f"the responses in {responses.name} last {delays[-1]:,.0f} of the channel's samples, and the "
            f"most is {MAX_TAPS:,}: check their rate, which is in taps a second",
        )
        if np.allclose(delays, np.rint(delays), rtol=0, atol=1e-6):
            self.reach = 0
            self._lags, self._weights = np.rint(delays).astype(int)[:, None], np.ones((len(delays), 1))
        else:
            self.reach = reach = reach_for(occupancy, REACH)
            self._lags = delays.astype(int)[:, None] + np.arange(1, 2 * reach + 1)
            self._weights = windowed_sinc(self._lags - reach - delays[:, None], reach, KAISER_BETA)
        self.memory = int(self._lags.max())
        self._rows = responses.rows
        self._scale = 1 / math.sqrt(responses.powers(sample_rate_hz).mean())
        self._played = 0
        self._filter = np.zeros(self.memory + 1, np.complex64)
        self._tail = np.zeros(self.memory, np.complex64)

    @property
    def ringing(self) -> bool:
        """While this is false, silence may be left out of the input."""
        return bool(self._tail.any())

    def advance(self) -> None:
        """Takes the next response."""
        row = self._scale * self._rows[self._played % len(self._rows)]
        self._played += 1
        self._filter[:] = 0
        np.add.at(self._filter, self._lags, (row[:, None] * self._weights).astype(np.complex64))

    def push(self, taps: list[ComplexArray]) -> ComplexArray:
        """As `Echoes.push`, for the one tap that comes before it."""
        (samples,) = taps
        out = np.concatenate([self._tail, np.zeros(len(samples), np.complex64)])
        for lag in np.flatnonzero(self._filter)[::-1]:  # oldest first, so that no cut changes a sum's order
            out[lag : lag + len(samples)] += self._filter[lag] * samples
        self._tail = out[len(samples) :].copy()
        return out[: len(samples)]
