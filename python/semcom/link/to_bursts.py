"""From items to the samples of a burst, through any codec and waveform."""

import numpy as np
from numpy.typing import NDArray

from semcom.array_types import ComplexArray
from semcom.link.channel.emulation import Emulation
from semcom.link.codecs.codec import Codec
from semcom.link.messages import Sent
from semcom.modem.waveform import Framing


def are_finite(items: np.ndarray) -> NDArray[np.bool_]:
    """Which of `(N, *item_shape)` have all their numbers."""
    return np.asarray(np.isfinite(items).all(axis=tuple(range(1, items.ndim))))


def are_sendable(codec: Codec, items: np.ndarray) -> NDArray[np.bool_]:
    """Which items are finite, and not beyond a codec that could send them only as some other item."""
    beyond = getattr(codec, "beyond", None)
    return are_finite(items) & ~beyond(items) if beyond else are_finite(items)


def encode(codec: Codec, items: np.ndarray, burst: int) -> tuple[ComplexArray, Sent]:
    payload, truth = codec.encode(items)
    return payload, Sent(truth, burst=burst, fingerprint=codec.fingerprint)


def transmit(
    framer: Framing,
    codec: Codec,
    items: np.ndarray,
    emulation: Emulation | None = None,
    requested_snr_db: float | None = None,
) -> tuple[ComplexArray, Sent]:
    """The framer's next burst, whose `sample` and `length` say where it lies in these samples.

    With `emulation` it is scaled to the SNR requested, or else to its gap's.
    """
    payload, sent = encode(codec, items, framer.count)
    place = framer.place(len(payload))
    sent.update(sample=place.offset, length=place.length, run=framer.run, sender=framer.run, gain_db=0.0)
    if emulation:
        if requested_snr_db is None:
            requested_snr_db = emulation.requested_snr_db(sent["burst"], sent["distance_m"])
        sent.update(gain_db=emulation.gain_db(requested_snr_db), requested_snr_db=requested_snr_db)
    return framer.frame(payload, codec.fingerprint, sent["gain_db"]), sent
