"""802.11p as a rival: the number of one item of a small alphabet, in the shortest ordinary broadcast."""

import math

from semcom.array_types import ComplexArray, FloatArray
from semcom.link.codecs.codec import UNKNOWN, Codec, LinkState
from semcom.link.codecs.conventional.plain import Numbering
from semcom.link.codecs.dot11.codec import decode_frame, encode_frame
from semcom.link.codecs.dot11.frames import Frame, broadcast, read_broadcast
from semcom.link.messages import Values
from semcom.modem.synchronising import Burst
from semcom.modem.waveform import named

RATE_MBPS = 12  # QPSK at rate 1/2, which in 10 MHz is the 6 Mb/s that vehicles use by default


class VehicleCodec(Numbering):
    """Its frame has a MAC header of 24 bytes, LLC and SNAP of 8, the number in whole bytes, and the FCS."""

    sample_rates_hz = (10e6,)

    def __init__(self, learned: Codec) -> None:
        super().__init__(learned, "802.11p")
        self._body_bytes = max(math.ceil(math.log2(len(self.alphabet)) / 8), 1)
        self.symbols, self.waveform = len(self.payload(0, 0, 0)), named("dot11")

    def payload(self, number: int, sender: int, count: int) -> ComplexArray:
        """The sender's id goes in its address, and the count in the sequence number."""
        body = number.to_bytes(self._body_bytes, "big")
        return encode_frame(Frame(broadcast(body, sender, count), RATE_MBPS))

    def encode(self, items: FloatArray, state: LinkState = UNKNOWN) -> tuple[ComplexArray, Values]:
        (item,) = items
        return self.payload(self.number(item), 0, 0), self.truth(items)

    def identified(self, burst: Burst) -> Burst | None:
        """With its frame's sender and sequence number, and the item's number as its fingerprint.

        None unless its FCS is right.
        """
        frame = decode_frame(burst) if len(burst.payload) == self.symbols else None
        if frame is None:
            return None
        body, sender, sequence = read_broadcast(frame.data)
        return burst._replace(run=sender, number=sequence, fingerprint=int.from_bytes(body, "big"))

    def read(self, burst: Burst) -> int:
        """Of a burst that has been `identified`."""
        return burst.fingerprint
