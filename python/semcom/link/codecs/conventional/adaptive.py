"""Separate coding at a rate that follows the receiver's reports."""

import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from semcom.array_types import ComplexArray, FloatArray
from semcom.errors import require
from semcom.link.budget import LinkBudget
from semcom.link.codecs.codec import FAILED, UNKNOWN, Codec, Decoding, LinkState
from semcom.link.codecs.conventional.answers import SourceCoder, StandIn, answers
from semcom.link.codecs.conventional.ladder import Ladder
from semcom.link.messages import Values
from semcom.modem.baseband import FINGERPRINT_BITS
from semcom.modem.synchronising import Burst


@dataclass(frozen=True)
class Policy:
    """How a report becomes the Es/N0 that the rate is chosen for.

    Args:
        default_snr_db: Takes the place of a report where there is none.
        margin_db: By how much it stays below what it expects.
        trust: It expects this share of the report, and the rest of `default_snr_db`. 0 fixes its rate.
    """

    default_snr_db: float
    margin_db: float
    trust: float = 1.0

    def __post_init__(self) -> None:
        require(
            math.isfinite(self.default_snr_db + self.margin_db) and 0 <= self.trust <= 1,
            "a rival's default SNR and margin are finite, and its trust lies between 0 and 1",
        )

    def aim_db(self, state: LinkState) -> float:
        surprise_db = 0.0 if state.snr_db is None else state.snr_db - self.default_snr_db
        return self.default_snr_db + self.trust * surprise_db - self.margin_db


class Adaptive(Codec, Decoding):
    """A source coder on a `Ladder`. A subclass sets `symbols` first, and says what its items are.

    Args:
        coder: The source coder.
        blank: What each item of a group that fails its check is read as.
        policy: Chooses the rate. A receiver need not know it, and it may be replaced at any time.
        group: So many items are coded as one.
        power: The mean of its symbols.
    """

    method = "turbo"
    methods = (method,)
    columns = ("rate_bits",)

    def __init__(
        self, coder: SourceCoder, blank: FloatArray, policy: Policy, group: int = 1, power: float = 1.0
    ) -> None:
        self.coder, self.policy, self.ladder = coder, policy, Ladder(self.symbols * group)
        self._blank, self._group, self._power = (
            np.repeat(blank[None].astype(np.float32), group, 0),
            group,
            power,
        )
        settings = "adaptive", coder.family, self.item_shape, self.symbols, group
        self.fingerprint = zlib.crc32(repr(settings).encode()) >> 32 - FINGERPRINT_BITS

    def to_code(self, items: FloatArray) -> FloatArray:
        """What the source coder is given for these items."""
        return items

    def readings_of(self, outputs: FloatArray) -> Values:
        return {"items": outputs}

    def encode(self, items: FloatArray, state: LinkState = UNKNOWN) -> tuple[ComplexArray, Values]:
        require(len(items) % self._group == 0, f"{self.name} codes {self._group} items at a time")
        rung = self.ladder.rung_for(self.policy.aim_db(state) + 10 * math.log10(self._power))
        bits = self.ladder.bits(rung)
        data = self.coder.compress(self.to_code(items), bits // self._group)
        data = data.reshape(len(items) // self._group, -1)
        payloads = [self.ladder.send(row, rung) for row in np.pad(data, ((0, 0), (0, bits - data.shape[1])))]
        return np.concatenate(payloads) * np.float32(math.sqrt(self._power)), self.truth(items)

    def decoding(self, method: str | None, budget: LinkBudget | None, posterior: bool) -> "Adaptive":
        self.ladder.warm_up()
        return self

    def decode(self, bursts: Sequence[Burst]) -> list[Values]:
        """`rate_bits` is what each item was sent in."""
        return [self._decode(burst) for burst in bursts]

    def _decode(self, burst: Burst) -> Values:
        group, size = self._group, self._group * self.symbols
        require(len(burst.payload) % size == 0, f"{self.name} codes {group} items at a time")
        payloads = burst.payload.reshape(-1, size) / math.sqrt(self._power)
        outputs, failed, rates = [], [], []
        for payload, variance in zip(payloads, burst.noise_variance.reshape(-1, size), strict=True):
            rung, bits = self.ladder.receive(payload, variance / self._power)
            each = self.ladder.bits(rung) // group
            rows = None if bits is None else bits[: group * each].reshape(group, each)
            outputs.append(self._blank if rows is None else self.coder.expand(rows))
            failed += [rows is None] * group
            rates += [each] * group
        readings = self.readings_of(np.concatenate(outputs).astype(np.float32))
        return {**readings, FAILED: np.array(failed), "rate_bits": np.array(rates)}


class AdaptiveStandIn(StandIn, Adaptive):
    """In the place of `learned`, with so many `symbols` for each item. The rest is as for `Adaptive`."""

    def __init__(
        self,
        learned: Codec,
        coder: SourceCoder,
        mean: FloatArray,
        policy: Policy,
        group: int,
        symbols: int,
        power: float,
    ) -> None:
        StandIn.__init__(self, learned, "adaptive", symbols)
        Adaptive.__init__(self, coder, mean, policy, group, power)

    def to_code(self, items: FloatArray) -> FloatArray:
        return answers(self._learned, items)
