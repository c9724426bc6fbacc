"""Return paths that a command lays: inside a simulation, and over ZeroMQ."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

from semcom.blocks.base import Block
from semcom.blocks.link.distance_channel import DistanceChannel
from semcom.blocks.link.receiver import Receiver
from semcom.blocks.link.transmitter import Transmitter
from semcom.blocks.messages import serialised
from semcom.errors import InputError
from semcom.io import messages
from semcom.io.publisher import Publisher
from semcom.io.subscriber import Subscriber
from semcom.link.messages import Sent
from semcom.link.reports import Report, ReturnPath


def in_lockstep(transmitter: Transmitter, channel: DistanceChannel, receiver: Receiver) -> None:
    """Before a simulation: reports reach the transmitter on its sample clock, from the end of their burst.

    It encodes no burst until the receiver has had all the samples before it. So what it is told does not
    depend on the scheduler or on what buffers hold, and a seeded run repeats exactly.
    """
    ends_s: dict[int | None, float] = {}

    def note(sent: Sent) -> None:
        ends_s[sent["burst"]] = (sent["sample"] + sent["length"]) / receiver.synchroniser.sample_rate_hz

    def hand_back(report: Report) -> None:
        if report.sender == transmitter.framer.run and report.burst in ends_s:
            transmitter.reports.add(report, ends_s.pop(report.burst))

    transmitter.listen("sent", note)
    receiver.listen("reports", hand_back)
    transmitter.caught_up = lambda: has_passed(transmitter, channel, receiver)


def has_passed(source: Block, channel: DistanceChannel, sink: Block) -> bool:
    """Whether the sink has had all that the source has sent, or has ended with another sender's samples."""
    passed = channel.nitems_read(0) >= source.emitted and sink.nitems_read(0) >= channel.emitted
    return passed or sink.detail().done()


@contextmanager
def publishing_reports(receiver: Receiver, address: str) -> Iterator[None]:
    """As a ZMQ PUB Message Sink on its port would. A report that finds no subscriber is dropped."""
    with closing(Publisher(address, encode=serialised)) as publisher:
        receiver.listen("reports", lambda report: publisher.send(report.fields()))
        yield


class ReportFeed:
    """Gives a return path the reports that are published at an address, as PMT dictionaries or as JSON."""

    def __init__(self, path: ReturnPath, address: str) -> None:
        self._path, self._address = path, address
        self._heard = self._malformed = 0
        self._subscriber = Subscriber(self._take, address)

    def close(self) -> None:
        self._subscriber.close()

    def warning(self) -> str | None:
        """One line, if frames were no reports or none was of use."""
        if self._malformed:
            return f"{self._malformed:,} frames from {self._address} were no reports: each needs snr_db"
        if self._path.taken:
            return None
        if self._heard:
            return f"all reports from {self._address} were on other senders than {self._path.sender}"
        return (
            f"no report came from {self._address}, so the encoder used its default: check --report-to on the "
            "receiver, and give an --interval, so that the run lasts"
        )

    def _take(self, frame: bytes) -> None:
        try:
            report = Report.read(messages.decode(frame))
        except InputError:
            report = None
        if report:
            self._heard += 1
            self._path.add(report, time.monotonic())
        else:
            self._malformed += 1
