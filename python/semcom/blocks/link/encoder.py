"""Items to symbols."""

from semcom.blocks.link.intake import Intake
from semcom.blocks.packets import SKIPPED_TAG
from semcom.link.codecs.codec import DEFAULT_MODEL, Model
from semcom.modem.parts import part_count, split


class Encoder(Intake):
    """Maps items to the model's symbols, as a tagged stream with one packet for each burst."""

    def __init__(self, model: Model = DEFAULT_MODEL, per_burst: int = 1, input_type: str = "stream") -> None:
        super().__init__("Encoder", model, per_burst, input_type)
        self._count = 0  # of the next burst
        self._unsent = 0  # bursts since the last that went out

    def work_off(self, room: int, last: bool) -> None:
        stop = self.emitted + room
        while self.sender.waiting and self.emitted < stop:
            turn = self.sender.take()
            self._count += turn.dropped_before + 1
            self._unsent += turn.dropped_before
            if not turn.sendable:
                self._unsent += 1
                continue
            payload, sent = self.sender.encode(turn.items, self._count - 1)
            for part in split(payload):
                tags = sent.distance()
                if self._unsent:
                    tags[SKIPPED_TAG], self._unsent = self._unsent * part_count(self.codec.symbols), 0
                self.emit(part, packet_len=len(part), fingerprint=self.codec.fingerprint, **tags)
            self.publish("sent", [sent])
