"""Items to symbols."""

from semcom.blocks.link.intake import Intake
from semcom.blocks.packets import SKIPPED_TAG
from semcom.errors import require
from semcom.link.codecs.codec import DEFAULT_MODEL, Model
from semcom.link.reports import DEFAULT_TIMEOUT_S, ReturnPath
from semcom.modem.parts import parts_of


class Encoder(Intake):
    """Maps items to the model's symbols, as a tagged stream with one packet for each burst.

    It takes reports as a Transmitter does: those on the sender `run`, which is its Framer's, or with -1 all.
    """

    def __init__(
        self,
        model: Model = DEFAULT_MODEL,
        per_burst: int = 1,
        input_type: str = "stream",
        report_delay_s: float = 0.0,
        report_timeout_s: float = DEFAULT_TIMEOUT_S,
        run: int = -1,
    ) -> None:
        reports = ReturnPath(None if run < 0 else run, report_delay_s, report_timeout_s)
        super().__init__("Encoder", model, per_burst, input_type, reports)
        self._count = 0  # of the next burst
        self._parts = parts_of(self.codec, self.codec.waveform.max_symbols)
        self._next_packet = 0  # the count that a Framer gives the next packet, unless it is told to skip

    def work_off(self, room: int, last: bool) -> None:
        stop = self.emitted + room
        while self.sender.waiting and self.emitted < stop:
            turn = self.sender.take()
            self._count += turn.dropped_before + 1
            if not turn.sendable:
                continue
            self.tell_encoder()
            payload, sent = self.sender.encode(turn.items, self._count - 1)
            require(
                len(payload), f"{self.codec.name} gave an empty payload: a burst carries 1 symbol or more"
            )
            parts = self._parts.split(payload, self.codec.fingerprint)
            for count, (part, fingerprint) in enumerate(
                parts, self._parts.first_count(sent["burst"], len(payload))
            ):
                tags = sent.distance()
                if count > self._next_packet:
                    tags[SKIPPED_TAG] = count - self._next_packet
                self.emit(part, packet_len=len(part), fingerprint=fingerprint, **tags)
                self._next_packet = count + 1
            self.publish("sent", [sent])
