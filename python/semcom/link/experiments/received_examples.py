"""A recording's received messages with their truth: what fine-tuning learns from and is scored on."""

from collections.abc import Iterable
from dataclasses import dataclass, fields

import numpy as np

from semcom.array_types import ComplexArray, FloatArray, IntArray
from semcom.errors import InputError, require
from semcom.link.codecs.codec import link_snr_db
from semcom.link.decoder import Decoder
from semcom.link.measurements import Measurement
from semcom.link.model import LinkModel
from semcom.link.pipeline import model_name

MAX_MESSAGES = 1 << 20  # reading stops here; more would teach nothing more
MIN_MESSAGES = 500
MIN_BURSTS = 5
SET_ASIDE = 0.2  # of the bursts choose when to stop, and as many are held out


@dataclass(frozen=True)
class Examples:
    """One row per message."""

    burst: IntArray  # counted from 0 among those received
    message: IntArray
    symbols: ComplexArray
    snr_db: FloatArray
    link_snr_db: FloatArray

    def __len__(self) -> int:
        return len(self.message)

    def split(self, seed: int) -> list["Examples"]:
        """For learning, for stopping and held out. Bursts stay whole, since each has one gain estimate."""
        bursts = int(self.burst.max()) + 1
        rank = np.random.default_rng(seed).permutation(bursts)[self.burst] // int(SET_ASIDE * bursts)
        parts = (rank >= 2, rank == 1, rank == 0)
        return [Examples(*(getattr(self, field.name)[part] for field in fields(self))) for part in parts]

    def score(self, decoder: Decoder) -> dict[str, float]:
        config = decoder.model.config
        decided = decoder.decode(self.symbols, self.snr_db, self.link_snr_db)
        estimate_m = decided.estimate_m if config.estimator == "mean" else decided.distance_m
        return {
            "bler": float(np.mean(decided.message != self.message)),
            "rmse_m": float(np.sqrt(np.mean((estimate_m - config.distances_m[self.message]) ** 2))),
        }


def collect(measurements: Iterable[Measurement], model: LinkModel) -> tuple[Examples, int]:
    """The examples in the bursts of `model`, and how many of its bursts were lost."""
    config = model.config
    rows, total, lost, other = [], 0, 0, None
    for truth, burst in measurements:
        sent = truth.truth("distances_m" if config.is_gap else "items")
        if not sent:
            continue
        if burst is None:
            lost += truth.fingerprint in (None, model.fingerprint)
        elif burst.fingerprint != model.fingerprint:
            other = burst.fingerprint
        elif len(burst.payload) == config.symbols * len(sent) and np.isfinite(burst.payload).all():
            rows.append((sent, burst.payload, burst.snr_db, link_snr_db(burst)))
            total += len(sent)
            if total >= MAX_MESSAGES:
                break
    if not rows and other is not None:
        sender = model_name(other)
        raise InputError(
            f"the bursts come from another model ({sender}), not {model.name}: name it with --model"
        )
    require(
        rows or lost,
        "the recording has no annotations with the distances sent: record the test sequence, "
        "or add `semcom:burst` and `semcom:distances_m` to each burst's annotation",
    )
    require(
        len(rows) >= MIN_BURSTS and total >= MIN_MESSAGES,
        f"{total:,} messages in {len(rows):,} bursts were received with their truth, and {lost:,} bursts "
        f"were lost: record at least {MIN_MESSAGES} messages in at least {MIN_BURSTS} bursts",
    )
    distances_m, payloads, snr_db, link_db = zip(*rows, strict=True)
    index = np.repeat(np.arange(len(rows)), [len(sent) for sent in distances_m])
    message = config.quantise(np.concatenate(distances_m))
    symbols = np.concatenate(payloads).astype(np.complex64).reshape(-1, config.symbols)
    return Examples(index, message, symbols, np.array(snr_db)[index], np.array(link_db)[index]), lost
