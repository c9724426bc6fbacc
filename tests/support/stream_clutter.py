"""Empty slots under other people's signals, and what a receiver makes of them."""

import numpy as np

from semcom.link.codecs.codec import open_codec
from semcom.modem import Framer
from stream_air import FLOOR, Air, points, receive, stream

INTERVAL_S = 0.002
RECORDINGS = ["adsb_2M.cu8", "strong_dc.cf32", "wifi_20M.ci16", "wmbus_1.6M.cu8"]
OUR_OWN = ["stream senders", "burst sender"]
CONFIDENT = 0.9


def recording(path):
    kind = {".cu8": "u1", ".ci16": "<i2", ".cf32": "<f4"}[path.suffix]
    return np.fromfile(path, kind).astype(np.float32).view(np.complex64)


def add(air, samples, above_db):
    """Repeats `samples` through the run, with their mean power so far above the floor."""
    samples = samples - samples.mean()
    scale = (2 * FLOOR * 10 ** (above_db / 10) / np.mean(np.abs(samples) ** 2)) ** 0.5
    samples = np.roll(samples * np.float32(scale), air.rng.integers(len(samples)))
    air.samples += np.resize(samples, len(air.samples))


def bursts(rng):
    framer = Framer(run=9)
    frames = [framer.frame(np.exp(2j * np.pi * rng.random(2))) for _ in range(100)]
    return np.concatenate([np.pad(frame, (0, rng.integers(2000))) for frame in frames])


def scene(seed, slots, stops, other, above_db=0, model="stream"):
    """Sender 1 stops after 100 readings, or else leaves half of its slots empty.

    `other` is an array of samples or one of `OUR_OWN`.
    """
    air = Air(seed, (slots + 1) * INTERVAL_S, model=model)
    metres = air.anywhere(100) if stops else air.anywhere(slots) * (air.rng.random(slots) < 0.5)
    air.send(1, INTERVAL_S, metres, worst=False)
    if isinstance(other, np.ndarray):
        add(air, other, above_db)
    elif other == "burst sender":
        add(air, bursts(air.rng), above_db)
    else:
        for sender in (2, 3, 4):
            air.send(sender, INTERVAL_S, air.anywhere(slots), int(air.rng.integers(2000)), worst=False)
    return air


def invented(air, slots):
    """Sender 1's empty slots, the readings made of them, and how many of those are confident."""
    bursts = receive(air.samples, synchroniser=stream(air.model).synchroniser(air.rate_hz))
    false = [each for each in bursts if each.run == 1 and (1, each.number) not in air.truth]
    confident = sum(confidence(air.model, each) > CONFIDENT for each in false)
    return slots - sum(sender == 1 for sender, _ in air.truth), len(false), int(confident)


def confidence(model, burst):
    if model.startswith("position"):
        return open_codec(model).decoding(None, None, False).decode([burst])[0]["confidence"][0]
    units = np.conj(points(model) / np.linalg.norm(points(model), axis=1)[:, None])
    nats = np.abs(units @ burst.payload) ** 2 * 10 ** (burst.snr_db / 10)
    return 1 / np.exp(nats - nats.max()).sum()


def missed(seed, slots, other, above_db):
    """The share of a sender's readings that are wrong or lost, when it fills every slot."""
    air = Air(seed, (slots + 1) * INTERVAL_S)
    add(air.send(1, INTERVAL_S, air.anywhere(slots), worst=False), other, above_db)
    return len(air.score().missed) / slots
