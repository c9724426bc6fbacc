"""Replaying a recording through the synchroniser, and pairing what is received with the recording's truth."""

import bisect
import math
import warnings
from collections import defaultdict
from collections.abc import Generator, Iterator
from typing import NamedTuple

import numpy as np

from semcom.array_types import FloatArray
from semcom.link.codecs.codec import Codec, Model, open_codec
from semcom.link.pictures import with_sides
from semcom.link.recorded_model import model_for
from semcom.modem import Burst, baseband
from semcom.modem.waveform import Waveform
from semcom.recording import Annotation, Recording, replay, symbol_rate_of
from semcom.recording.playback import replay_rate_hz, waveform_in

_WRAP = 1 << baseband.COUNT_BITS  # a recording that begins late cannot show how often the count has wrapped


class Measurement(NamedTuple):
    truth: Annotation  # its `distances_m` is None where the recorder did not know them
    burst: Burst | None  # None if it was lost


def annotated_items(codec: Codec, annotation: Annotation) -> FloatArray | None:
    """What an annotation holds. None if it has no numbers, or they are no whole items of `codec`."""
    numbers, shape = annotation.numbers, codec.item_shape
    if annotation.sides_px and len(shape) in (2, 3):
        shape = with_sides(shape, annotation.sides_px)
    return None if not numbers or len(numbers) % math.prod(shape) else np.reshape(numbers, (-1, *shape))


def waveform_of(recording: Recording, model: Model) -> Waveform:
    """The model's. With none it is the recording's, for which its model is looked up only if need be."""
    if not model and "semcom:parts" not in recording.info:
        waveform = waveform_in(recording)
        if not waveform.scheduled:
            return waveform
    return open_codec(model or model_for(None, recording)).waveform


def receive(
    recording: Recording,
    symbol_rate_hz: float | None = None,
    frequency_hz: float | None = None,
    model: Model = None,
) -> Iterator[Burst]:
    """Every burst in the samples, annotated or not. `frequency_hz` is the signal's, as in `replay`.

    The stream, and items that take several bursts, are read with their `model`. A recording that we made
    names it, and it is looked for beside the recording. Where several senders use one id, their bursts are
    left out, and a warning at the end says so.

    >>> from semcom.link.measurements import receive
    >>> from semcom.recording import open_recording
    >>> len(list(receive(open_recording("captures/simulated-clean.sigmf-meta"))))
    96
    """
    waveform = waveform_of(recording, model)
    symbol_rate_hz = symbol_rate_of(recording, symbol_rate_hz, waveform)
    warning = yield from _bursts(recording, waveform, symbol_rate_hz, frequency_hz)
    if warning:
        warnings.warn(warning, stacklevel=2)


def _bursts(
    recording: Recording, waveform: Waveform, symbol_rate_hz: float, frequency_hz: float | None
) -> Generator[Burst, None, str | None]:
    """Returns the synchroniser's warning."""
    chunks = replay(recording, symbol_rate_hz, frequency_hz, waveform=waveform)
    synchroniser = waveform.synchroniser(replay_rate_hz(recording, symbol_rate_hz, waveform))
    ratio = recording.sample_rate_hz / synchroniser.sample_rate_hz
    for chunk in chunks:
        if chunk.gap:
            yield from synchroniser.interrupt()
        if chunk.gap or synchroniser.position == 0:
            synchroniser.set_clock(chunk.time_s, chunk.source_sample, ratio)
        yield from synchroniser.push(chunk.samples)
    yield from synchroniser.flush()
    return synchroniser.warning()


def has_burst(
    recording: Recording, waveform: Waveform, symbol_rate_hz: float, frequency_hz: float | None
) -> bool:
    """Whether the recording gives any with these settings."""
    return any(_bursts(recording, waveform, symbol_rate_hz, frequency_hz))


def find_symbol_rate(recording: Recording, frequency_hz: float | None, waveform: Waveform) -> float:
    """For a file that does not say: the usual one, unless a burst is found only without resampling."""
    usual_hz = symbol_rate_of(recording, None, waveform)
    own_hz = waveform.symbol_rate_hz(recording.sample_rate_hz)
    if usual_hz == own_hz or frequency_hz not in (None, recording.frequency_hz):
        return usual_hz
    heard = (rate for rate in (usual_hz, own_hz) if has_burst(recording, waveform, rate, frequency_hz))
    return next(heard, usual_hz)


def measure(
    recording: Recording,
    symbol_rate_hz: float | None = None,
    frequency_hz: float | None = None,
    model: Model = None,
) -> Iterator[Measurement]:
    """One measurement for each annotation that has a burst number: first those received, then those lost.

    Each is an `Annotation` and its `Burst`, or None for a lost one. The arguments are those of `receive`.

    >>> from semcom.link.measurements import measure
    >>> from semcom.recording import open_recording
    >>> truth, burst = next(measure(open_recording("captures/simulated-clean.sigmf-meta")))
    >>> len(truth.distances_m), burst.payload.shape
    (16, (32,))
    """
    pairing = Pairing(recording.annotations)
    for burst in receive(recording, symbol_rate_hz, frequency_hz, model):
        if truth := pairing.take(burst.run, burst.number, burst.sample):
            yield Measurement(truth, burst)
    for truth in pairing.left():
        yield Measurement(truth, None)


class Pairing:
    """Hands out each annotation that has a burst number once.

    An annotation that names no run stands for any. Where a number recurs, as when a file is sent in a
    loop, a burst takes the annotation nearest to it.
    """

    def __init__(self, annotations: list[Annotation]) -> None:
        self._waiting: defaultdict[int, list[Annotation]] = defaultdict(list)
        for truth in annotations:
            if truth.burst is not None:
                self._waiting[_key(truth.run, truth.burst)].append(truth)

    def take(self, run: int, number: int, sample: int) -> Annotation | None:
        candidates = self._waiting.get(_key(run, number)) or self._waiting.get(_key(None, number))
        if not candidates:
            return None
        after = bisect.bisect(candidates, sample, key=lambda truth: truth.sample)
        neighbours = range(max(0, after - 1), min(after + 1, len(candidates)))
        return candidates.pop(min(neighbours, key=lambda index: abs(candidates[index].sample - sample)))

    def left(self) -> list[Annotation]:
        lost = (truth for candidates in self._waiting.values() for truth in candidates)
        return sorted(lost, key=lambda truth: (truth.sample, truth.burst))


def _key(run: int | None, number: int) -> int:
    return (-1 if run is None else run) * _WRAP + number % _WRAP
