"""Items to symbols."""

from semcom.blocks.link.intake import GapIntake
from semcom.blocks.packets import SKIPPED_TAG
from semcom.link.codecs.codec import DEFAULT_MODEL, Model
from semcom.link.to_bursts import encode
from semcom.modem.parts import part_count, split


class Encoder(GapIntake):
    """Maps items to the model's symbols, as a tagged stream with one packet for each burst."""

    def __init__(self, model: Model = DEFAULT_MODEL, per_burst: int = 1, input_type: str = "stream") -> None:
        super().__init__("Encoder", model, per_burst, input_type)
        self._count = 0
        self._unsent = 0  # packets since the last that went out

    def send(self, room: int) -> None:
        sents = []
        while self.waiting:
            (items, sendable), dropped = self.take()
            self._count += dropped + 1
            self._unsent += dropped * part_count(self.codec.symbols)
            if not sendable:
                self._unsent += part_count(self.codec.symbols)
                continue
            payload, sent = encode(self.codec, items, self._count - 1)
            for part in split(payload):
                tags = sent.distance() | ({SKIPPED_TAG: self._unsent} if self._unsent else {})
                self.emit(part, packet_len=len(part), fingerprint=self.codec.fingerprint, **tags)
                self._unsent = 0
            sents.append(sent)
        self.publish("sent", sents)
