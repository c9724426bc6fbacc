"""What came of one call, and of all calls."""

import math
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from semcom.air import snr
from semcom.air.call import Call
from semcom.air.payload import Payload
from semcom.array_types import ComplexArray, FloatArray
from semcom.link.channel.white import WhiteNoise
from semcom.link.payload_snr import payload_snr_db

WAYS = (None, "channel", "level", "noise")
_PIECE = 8192  # symbols. On more, BLAS would start threads that spin beside the flowgraph's
_SINGLE_SCALES = 1e-10, 1e10  # between which single precision holds the variance at any SNR


@dataclass(frozen=True)
class Conditions:
    """All that a call's result depends on besides its samples and its payload.

    Args:
        requested_snr_db: What was asked for, if anything.
        snr_by: One of `WAYS`.
        attainable: Whether the link is good enough for the request.
        added_variance: Of the noise that is added to the received symbols, for a payload of power 1.
        noise_seed: Of that noise.
        unit_dbfs: The received level at which a symbol's gain is 1.
    """

    requested_snr_db: float | None
    snr_by: str | None
    attainable: bool = True
    added_variance: float = 0.0
    noise_seed: int = 0
    unit_dbfs: float = 0.0


@dataclass(frozen=True, eq=False)
class Reception:
    """One call's result. Its arrays of symbols are flat, (S,), and on the scale of the array that was sent.

    Attributes:
        payload: What `send` returned.
        snr_db: The Es/N0, measured on the symbols that arrived against the mean power of those sent. NaN if
            none arrived.
        requested_snr_db: What was asked for, or None.
        snr_by: How that was set: "channel", "level" or "noise", or None if nothing was asked for.
        reached: Whether no burst was lost, and `snr_db` is the request to within 0.5 dB and what chance does
            to so many symbols. True if nothing was asked for.
        bursts: How many were sent.
        lost: How many of those did not arrive.
    """

    payload: np.ndarray = field(repr=False)
    snr_db: float
    requested_snr_db: float | None
    snr_by: str | None
    reached: bool
    bursts: int
    lost: int
    _given: Payload = field(repr=False)
    _call: Call = field(repr=False)
    _conditions: Conditions = field(repr=False)
    _error: "Error" = field(repr=False)

    @classmethod
    def of(cls, given: Payload, call: Call, conditions: Conditions) -> "Reception":
        """Adds the conditions' noise to what the call has received."""
        if conditions.added_variance:
            noise = WhiteNoise(np.random.default_rng(conditions.noise_seed))
            for index in sorted(call.bursts):
                noise.add_to(call.received[call.parts[index]], conditions.added_variance)
        error, lost = Error.of(given, call), len(call.parts) - call.arrived
        requested_db = conditions.requested_snr_db
        reached = (
            requested_db is None
            or not call.parts
            or (conditions.attainable and not lost and snr.agrees(error.snr_db, requested_db, error.symbols))
        )
        figures = error.snr_db, requested_db, conditions.snr_by, reached, len(call.parts), lost
        return cls(given.restored(call.received), *figures, given, call, conditions, error)

    @property
    def sent(self) -> ComplexArray:
        """The array's complex symbols, with those that stayed off the air."""
        return self._given.sent

    @cached_property
    def received(self) -> ComplexArray:
        """`payload` as complex symbols, before any rounding to the array's type."""
        return self._scaled(self._call.received, self._given.scale)

    @cached_property
    def erased(self) -> NDArray[np.bool_]:
        """Which symbols were in a lost burst, and so are zero."""
        return self._given.spread(self._call.gathered(lambda _: False, np.True_), False)

    @cached_property
    def gain(self) -> ComplexArray:
        """The receiver's estimate of each symbol's complex gain: 0 where erased, and 1 if it was not sent."""
        unit_dbfs = self._conditions.unit_dbfs
        gains = self._call.gathered(
            lambda burst: burst.gain * 10 ** ((burst.power_dbfs - unit_dbfs) / 20), np.complex64(0)
        )
        return self._given.spread(gains, 1)

    @cached_property
    def noise_variance(self) -> FloatArray:
        """The receiver's estimate for each complex symbol of `payload`, with any added noise.

        It is infinite where a symbol was erased, and 0 where one was not sent. It has double precision
        wherever the array's power is too great or too small for single.
        """
        variances = self._call.gathered(lambda burst: burst.noise_variance, np.float32(np.inf))
        variances += np.float32(self._conditions.added_variance)
        scale = self._given.scale
        if scale and not _SINGLE_SCALES[0] < scale < _SINGLE_SCALES[1]:
            variances = variances.astype(np.float64)
        with np.errstate(over="ignore", invalid="ignore"):
            scaled = self._scaled(variances, scale * scale)
        return np.where(self.erased, np.inf, scaled).astype(scaled.dtype)

    @cached_property
    def unequalised(self) -> ComplexArray:
        """The symbols before the equaliser: `gain` times `sent`, plus noise."""
        return self.gain * self.received

    @property
    def min_snr_db(self) -> float | None:
        """The setting that its bursts were sent with, or None if the waveform has none."""
        return self._call.form.waveform.min_snr_db

    @cached_property
    def papr_db(self) -> float:
        """The power that 0.1% of the samples sent exceed, over their mean, before any amplifier."""
        return self._call.papr_db()

    def _scaled(self, aired: np.ndarray, factor: float) -> np.ndarray:
        """(S,), in the precision of `sent` or better."""
        return np.multiply(self._given.spread(aired), factor, dtype=np.result_type(aired, self.sent.real))


@dataclass(frozen=True)
class Error:
    """Energies, for a payload of power 1.

    Args:
        energy: Of the error in the symbols that arrived.
        symbols: How many those are. A real value by itself is half of one.
        erased_energy: Of the symbols that were lost.
        erased: How many those are.
    """

    energy: float
    symbols: float
    erased_energy: float
    erased: float

    @classmethod
    def of(cls, given: Payload, call: Call) -> "Error":
        """What has arrived in the q of an odd last value does not count."""
        energy, symbols = [0.0, 0.0], [0.0, 0.0]
        for index, part in enumerate(call.parts):
            lost, sent, received = int(index not in call.bursts), call.symbols[part], call.received[part]
            symbols[lost] += len(sent)
            if given.padded and index == len(call.parts) - 1:
                received = np.append(received[:-1], received[-1].real)
                symbols[lost] -= 0.5
            for start in range(0, len(sent), _PIECE):
                piece = sent[start : start + _PIECE]
                snr_db = payload_snr_db(piece, received[start : start + _PIECE], power=1.0)
                energy[lost] += len(piece) * snr.variance_of(snr_db)
        return cls(energy[0], symbols[0], energy[1], symbols[1])

    @property
    def snr_db(self) -> float:
        return _ratio_db(self.symbols, self.energy)


class Totals:
    """Sums over calls. Each call counts by its symbols, whatever its power."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._sums: Counter[str] = Counter()
        self._ways: Counter[str] = Counter()

    def add(self, reception: Reception) -> None:
        call, error = reception._call, reception._error
        self._counts.update(
            calls=1,
            symbols=len(call.symbols),
            skipped=len(reception.sent) - len(call.symbols),
            erased=math.ceil(error.erased),
            bursts=reception.bursts,
            lost=reception.lost,
            not_reached=int(not reception.reached),
            samples=call.samples,
        )
        self._sums.update(vars(error))
        if reception.snr_by:
            self._ways[reception.snr_by] += 1

    def summary(self) -> dict[str, Any]:
        """Plain values that JSON takes. A figure that nothing has given yet is None."""
        sums = self._sums
        figures = {
            "snr_db": _ratio_db(sums["symbols"], sums["energy"]),
            "snr_with_losses_db": _ratio_db(
                sums["symbols"] + sums["erased"], sums["energy"] + sums["erased_energy"]
            ),
        }
        counts = ("calls", "symbols", "skipped", "erased", "bursts", "lost", "not_reached", "samples")
        return {
            **{key: self._counts[key] for key in counts},
            **{key: None if math.isnan(value) else value for key, value in figures.items()},
            "snr_by": dict(self._ways),
        }


def _ratio_db(symbols: float, energy: float) -> float:
    return -10 * math.log10(max(energy / symbols, 1e-20)) if symbols else math.nan
