"""The ways of sending one reading that `link compare` holds against each other."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from semcom.array_types import ComplexArray, FloatArray
from semcom.errors import require
from semcom.link.budget import LinkBudget
from semcom.link.channel.fading import Fading
from semcom.link.codecs.codec import open_codec
from semcom.link.model import LinkModel
from semcom.link.pipeline import Pipeline
from semcom.modem.synchronising import Burst
from semcom.modem.waveform import Framing, PointCode, Waveform, named

HEADER_SNR_DB, HEADER_SPREAD_DB = 0.0, 0.8  # about where half of the coded headers fail, and how sharply


@dataclass(frozen=True)
class Contender:
    name: str
    waveform: Waveform
    frame: Callable[[Framing, int, float], ComplexArray]  # of a message, at a gain in dB
    read: Callable[[list[Burst]], Sequence[int]]  # a message for each burst
    controls_power: bool = False  # of the whole frame. A constellation does so by its points alone


def contenders(models: Sequence[LinkModel]) -> list[Contender]:
    """The models, QPSK with parity beside those of the stream, and the conventional packet."""
    require(
        all(np.array_equal(model.config.distances_m, models[0].config.distances_m) for model in models),
        "the models cover different distances: train them with the same range and count of messages",
    )
    require(len({model.name for model in models}) == len(models), "two models have one name: give each once")
    slotted = [model for model in models if model.waveform.scheduled]
    piloted = [model for model in slotted if model.card.get("training", {}).get("scheme") == "stream-qpsk"]
    parity = [_parity(model) for model in (piloted or slotted)[:1]]
    bursts = [model for model in models if not model.waveform.scheduled]
    return [*map(_model, slotted), *parity, *map(_model, bursts), _packet()]


def _model(model: LinkModel) -> Contender:
    pipeline = Pipeline(open_codec(model))

    def read(bursts: list[Burst]) -> list[int]:
        return model.config.quantise(pipeline.decode_items(bursts)[1]).tolist()

    return Contender(model.name, model.waveform, _sending(model.constellation, model.fingerprint), read)


def _sending(points: ComplexArray, fingerprint: int) -> Callable[[Framing, int, float], ComplexArray]:
    return lambda framer, message, gain_db: framer.frame(points[message], fingerprint, gain_db)


def parity_points(powers: FloatArray) -> ComplexArray:
    """A pilot, two bits in each QPSK symbol, and one more symbol that makes their turns add up to none."""
    digits = np.arange(len(powers))[:, None] >> 2 * np.arange(math.ceil(math.log2(len(powers)) / 2)) & 3
    quarters = np.column_stack([np.zeros(len(powers), int), digits, -digits.sum(1) % 4])
    return (1j**quarters * np.sqrt(powers)[:, None]).astype(np.complex64)


def _parity(model: LinkModel) -> Contender:
    """With the power control of `model`."""
    points = parity_points(np.mean(np.abs(model.constellation) ** 2, axis=1))
    units = (points / np.linalg.norm(points, axis=1, keepdims=True)).conj()

    def read(bursts: list[Burst]) -> list[int]:
        return [int(np.abs(units @ burst.payload).argmax()) for burst in bursts]

    return Contender("qpsk-parity", named("stream", PointCode(0, points)), _sending(points, 0), read)


def _packet() -> Contender:
    """The message rides in format 1's coded header, as its fingerprint, before one silent symbol."""
    silent = np.zeros(1, np.complex64)
    return Contender(
        "packet",
        named("burst"),
        lambda framer, message, gain_db: framer.frame(silent, message, gain_db),
        lambda bursts: [burst.fingerprint for burst in bursts],
        controls_power=True,
    )


def power_control_db(budget: LinkBudget, fading: Fading, distances_m: FloatArray, power: float) -> FloatArray:
    """Each distance's gain, at mean 1: it makes up the share of the path loss that loses fewest headers."""
    snr_db = budget.mean_snr_db(distances_m)
    gains = 10 ** (np.linspace(0, 1, 11)[:, None] * (snr_db.min() - snr_db) / 10)
    gains_db = 10 * np.log10(gains / gains.mean(1, keepdims=True))
    fades_db = fading.power_db(fading.gains(np.random.default_rng(0), 2000 if fading.fades else 1))
    margins_db = (snr_db + gains_db)[:, :: -(-len(snr_db) // 64), None] + fades_db + 10 * math.log10(power)
    lost = ndtr((HEADER_SNR_DB - margins_db) / math.hypot(budget.shadowing_db, HEADER_SPREAD_DB))
    return gains_db[lost.mean((1, 2)).argmin()]
