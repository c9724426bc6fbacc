"""A codec that reads its count of items from a noisy header, and has a figure under a key of its own."""

import numpy as np

from semcom.io import cards
from semcom.link.budget import LinkBudget
from semcom.link.codecs.codec import Codec, Decoding, LinkState, Measure
from semcom.link.sinks.sink import ArraySink
from semcom.link.sources.arrays import ArraySource
from semcom.modem import waveform

UNKNOWN = LinkState()
FACES = np.exp(2j * np.pi * np.arange(6) / 6).astype(np.complex64)


def faces(symbols):
    return np.abs(symbols[:, None] - FACES).argmin(axis=1)


class Dice(Codec):
    """An item is a throw of two dice. The first symbol says how many throws follow, from 0 to 5."""

    item_shape = output_shape = (2,)
    methods, columns = ("nearest",), ("eyes",)
    fingerprint, symbols, adapts = 0xD1CE, 3, False

    def __init__(self, model):
        self.name, self.budget = "dice", LinkBudget(20, exponent=0)
        self.waveform = waveform.named(cards.read(cards.locate(model))["waveform"], self)
        self.source, self.sink = ArraySource(self.name, (2,), False), ArraySink((2,))
        self.measure = WrongDice()

    def encode(self, items, state=UNKNOWN):
        return FACES[[len(items), *items.ravel().astype(int)]], self.truth(items)

    def count_in(self, payload):
        return int(faces(payload[:1])[0])

    def decoding(self, method, budget, posterior):
        return DiceDecoding()


class DiceDecoding(Decoding):
    method = "nearest"

    def decode(self, bursts):
        read = (faces(burst.payload) for burst in bursts)
        throws = [np.resize(each[1:], (each[0], 2)).astype(np.float32) for each in read]
        return [{"items": each, "eyes": each.sum(axis=1) + 2} for each in throws]


class WrongDice(Measure):
    def sums(self, sent, readings):
        wrong = np.ravel(sent["items"]) != np.ravel(readings["items"])
        return len(wrong) // 2, wrong.sum()

    def summary(self, sums):
        if sums is None:
            return {"scored": 0, "wrong_dice": None}
        return {"scored": int(sums[0]), "wrong_dice": sums[1] / sums[0] / 2}
