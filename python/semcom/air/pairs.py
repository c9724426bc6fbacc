"""The symbols that were sent and those that arrived, side by side, from any recording that knows both."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from semcom.air.payload import MAX_SYMBOLS
from semcom.air.recordings import KEY, Replay
from semcom.array_types import ComplexArray, FloatArray, IntArray
from semcom.errors import InputError, require
from semcom.link.codecs.codec import LinkState, Model, open_codec
from semcom.link.measurements import annotated_items, measure
from semcom.link.recorded_model import model_for
from semcom.recording import Recording, open_recording


class Pairs(NamedTuple):
    """One entry for each symbol that went on the air, in the order of sending. All are (N,)."""

    sent: ComplexArray
    received: ComplexArray  #: after the equaliser, and 0 where `erased`
    gain: ComplexArray  #: the receiver's estimate, so that `gain * received` is the unequalised symbol
    noise_variance: FloatArray  #: the receiver's estimate for `received`, and infinite where `erased`
    erased: NDArray[np.bool_]  #: its burst was lost
    group: IntArray  #: the call of `Air` or the codec's burst that it belongs to, counted from 0


def read_pairs(recording: str | Path | Recording, model: Model = None, snr_db: float | None = None) -> Pairs:
    """Receives a recording again, and pairs each symbol with what was sent.

    The calls of `Air` are on the scale of their arrays, with any noise that it added. A codec's symbols come
    from encoding the recorded truth again, and each burst's gain is relative to its own level.

    Args:
        recording: One made by `Air`, or a codec's with annotations that say what each burst carried.
        model: The codec, if the recording does not name it or it lies elsewhere.
        snr_db: What the transmitter told its encoder, if that adapts to the SNR.

    >>> from semcom.air.pairs import read_pairs
    >>> pairs = read_pairs("captures/simulated-clean.sigmf-meta")
    >>> pairs.sent.shape, pairs.received.shape, int(pairs.group[-1])
    ((3072,), (3072,), 95)
    """
    if not isinstance(recording, Recording):
        recording = open_recording(recording)
    is_air = KEY in recording.info
    groups = list(_limited(_of_calls(recording) if is_air else _of_bursts(recording, model, snr_db)))
    require(
        groups,
        f"{recording.path} does not say what its model sent: record with the truth, or name the right model",
    )
    groups.sort(key=lambda group: group[0])
    columns = [np.concatenate(column) for column in zip(*(arrays for _, arrays in groups), strict=True)]
    numbers = np.repeat(np.arange(len(groups), dtype=np.int32), [len(arrays[0]) for _, arrays in groups])
    return Pairs._make([*columns, numbers])


#: Its place in the order of sending, and its part of each field of `Pairs` but the last.
Group = tuple[int, tuple[np.ndarray, ...]]


def _limited(groups: Iterable[Group]) -> Iterator[Group]:
    total = 0
    for group in groups:
        total += len(group[1][0])
        require(total <= MAX_SYMBOLS, f"at most {MAX_SYMBOLS:,} symbols are paired: make shorter recordings")
        yield group


def _of_calls(recording: Recording) -> Iterator[Group]:
    replay = Replay(recording, tolerance=0.0)
    for number, each in enumerate(replay.receptions()):
        aired = each.sent != 0 if replay.skip_zeros or not each.bursts else slice(None)
        arrays = each.sent, each.received, each.gain, each.noise_variance, each.erased
        yield number, tuple(array[aired] for array in arrays)


def _of_bursts(recording: Recording, model: Model, snr_db: float | None) -> Iterator[Group]:
    codec = open_codec(model or model_for(None, recording))
    for truth, burst in measure(recording, model=codec):
        numbers = truth.numbers
        fingerprint = truth.fingerprint if burst is None else burst.fingerprint
        if not numbers or fingerprint not in (None, codec.fingerprint):
            continue
        items = annotated_items(codec, truth)
        if items is None:
            raise InputError(
                f"the truth in {recording.path} is not items of {codec.name}: name the right model"
            )
        sent, _ = codec.encode(items, LinkState(snr_db))
        if burst is None:
            zeros = np.zeros_like(sent)
            arrays = zeros, zeros, np.full(len(sent), np.inf, np.float32), np.ones(len(sent), bool)
        else:
            require(
                len(burst.payload) == len(sent),
                f"burst {truth.burst} has {len(burst.payload):,} symbols, and its truth gives {len(sent):,}: "
                "check the truth, and give the SNR that its encoder was told",
            )
            arrays = burst.payload, burst.gain, burst.noise_variance, np.zeros(len(sent), bool)
        yield truth.sample, (sent, *arrays)
