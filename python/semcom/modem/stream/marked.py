"""Marked slots, for payloads that cannot be searched for: seven known symbols lie among the payload's.

They show that the slot is filled, give its phase and gain, and say how long its payload is. They are spread
from its first symbol to its last, so that a signal which overlaps either end spoils one of them.

Any change to `word` or to the places changes what goes over the air, and needs a new `beacon.VERSION`.
"""

import math
from typing import NamedTuple

import numpy as np

from semcom.array_types import ComplexArray
from semcom.errors import require
from semcom.modem.stream import layout, slots
from semcom.modem.waveform import Sized

KNOWN = 7  # a prime, so that any two of the first 49 words share at most a seventh of their energy
MAX_PAYLOAD_SYMBOLS = layout.MAX_SLOT_SYMBOLS - KNOWN


def word(unused: int) -> ComplexArray:
    """The known symbols of a slot whose payload is so many symbols shorter than it could be.

    They are the cubic sequences of Alltop, "Complex sequences with low periodic correlations".
    """
    turns = np.polyval([1 + unused // KNOWN**2, unused // KNOWN % KNOWN, unused % KNOWN, 0], np.arange(KNOWN))
    return np.exp(2j * np.pi * turns / KNOWN).astype(np.complex64)


class Fit(NamedTuple):
    """The time and the word that explain a slot best. Energies are those of the known symbols' places."""

    row: int
    payload: ComplexArray  # as it was seen, at the slot's gain
    gain: complex
    along: float  # the energy along the word
    across: float
    noise: float  # that a symbol should have
    shift: float  # the posterior mean of the time, in samples from the middle row
    spread: float  # and its standard deviation
    choices: int  # how many words are as likely as this one beforehand


class MarkedSlots:
    """The slots of one model.

    Attributes:
        symbols: Of a whole slot.
        size: The kinds of word, which are taken as equally likely: that of a full payload, and all others.
        known_places: Where those lie in it.
    """

    def __init__(self, code: Sized) -> None:
        require(
            code.symbols <= MAX_PAYLOAD_SYMBOLS,
            f"an item of {code.symbols:,} symbols does not fit a slot of the stream, which holds "
            f"{MAX_PAYLOAD_SYMBOLS} beside its {KNOWN} known ones: use the burst waveform, or fewer symbols",
        )
        self.fingerprint, self.symbols = code.fingerprint, code.symbols + KNOWN
        self.known_places = np.arange(KNOWN) * (self.symbols - 1) // (KNOWN - 1)
        self._payload_places = np.delete(np.arange(self.symbols), self.known_places)
        self.size, self._code = 2, code
        self._words = np.array([word(unused) for unused in range(code.symbols)])
        self._choices = np.r_[1, np.full(code.symbols - 1, code.symbols - 1)]

    def is_item(self, payload: ComplexArray) -> bool:
        """Whether the model could have sent this. Only a codec that says so sends a shorter payload."""
        count_in = getattr(self._code, "count_in", None)
        return len(payload) == self._code.symbols or bool(count_in and count_in(payload))

    def marked(self, payload: ComplexArray) -> ComplexArray:
        """The symbols of the slot that carries this payload."""
        unused = self._code.symbols - len(payload)
        require(unused >= 0, "a slot of the stream carries one reading")
        symbols = np.zeros(self.symbols, np.complex64)
        symbols[self.known_places] = self._words[unused]
        symbols[self._payload_places[: len(payload)]] = payload
        return symbols

    def fit(self, seen: ComplexArray, spread: float, floor: float, distortion: float) -> Fit:
        """By a generalised likelihood ratio, in which a payload explains whatever lies in its places.

        Args:
            seen: (times, symbols), as `slots.candidates` gives them. All must be finite.
            spread: Of the Gaussian prior on the time, about the middle row, in samples.
            floor: The noise in a symbol.
            distortion: The noise that the signal brings, as a share of its power.
        """
        powers, known = np.square(np.abs(seen), dtype=float), seen[:, self.known_places]
        gains = known @ self._words.conj().T / KNOWN
        words = np.argmax(KNOWN * np.square(np.abs(gains)) - floor * np.log(self._choices), axis=1)
        gains = gains[np.arange(len(seen)), words]
        along = KNOWN * np.square(np.abs(gains), dtype=float)
        explained = along + powers[:, self._payload_places].sum(1)
        mean_power = max(along.max() / KNOWN, explained.max() / self.symbols)
        noise = floor + (distortion + slots.MISFIT) * mean_power
        offsets = (np.arange(len(seen)) - (len(seen) - 1) / 2) * slots.STEP
        # Only where the word fits may the payload speak, or a strong one would draw the time to itself.
        across = np.maximum(powers[:, self.known_places].sum(1) - along, 0)
        prior = -0.5 * (offsets / spread) ** 2
        coarse = int(np.argmax((along - across) / noise + prior))
        near = np.abs(offsets - offsets[coarse]) <= slots.PHASES * slots.STEP / 2
        nats = np.where(near, explained / noise + prior, -np.inf)
        row = int(nats.argmax())
        weights = np.exp(nats - nats[row])
        shift = float(np.average(offsets, weights=weights))
        variance = np.average((offsets - shift) ** 2, weights=weights) + slots.STEP**2 / 12
        payload = seen[row, self._payload_places[: self._code.symbols - words[row]]]
        figures = float(along[row]), float(across[row]), noise, shift, math.sqrt(variance)
        return Fit(row, payload, complex(gains[row]), *figures, int(self._choices[words[row]]))
