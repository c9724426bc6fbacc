import json
import struct

import dpkt
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from semcom.errors import InputError
from semcom.link.codecs.dot11 import pcap
from semcom.link.codecs.dot11.frames import Frame, are_frames, broadcast, to_items, with_fcs
from semcom.link.codecs.dot11.source import FrameSource
from semcom.link.scoring.recogniser import Recogniser
from semcom.link.sources.source import Request

SOURCE = FrameSource("dot11", 6)
DATA = broadcast(b"hello", 7, 1)
FRAMES = st.builds(Frame, st.binary(min_size=1, max_size=50), st.sampled_from([6, 9, 12, 18, 24, 36, 48, 54]))


def opened(path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return [Frame.of(item) for item in SOURCE.open(str(path), Request()).items]


def capture(path, packets, link_type, writer=dpkt.pcap.Writer):
    with path.open("wb") as file:
        writer(file, linktype=link_type).writepkts((0, packet) for packet in packets)
    return path.read_bytes()


def test_the_fcs_is_crc_32_with_its_lowest_byte_first():
    assert with_fcs(b"123456789")[-4:].hex() == "2639f4cb"


@given(st.lists(FRAMES, min_size=1, max_size=4))
def test_frames_come_back_from_both_types_of_file(tmp_path, frames):
    lines = (json.dumps({"bytes": each.data.hex(), "rate_mbps": each.rate_mbps}) for each in frames)
    assert opened(tmp_path / "x.jsonl", "\n".join(lines)) == frames
    records = b"".join(pcap.record(each, 0.9999999999) for each in frames)
    assert opened(tmp_path / "x.pcap", pcap.header() + records) == frames


@pytest.mark.parametrize(
    "line",
    [
        '\ufeff{"bytes": "0AFF", "rate_mbps": 24.0}\r\n\r\n',
        '{"Bytes": "0a:ff", "rate": "24"}',
        '{"bytes": "0x0a 0xff", "rate_mbps": 24, "snr_db": 3}',
        '{"bytes": ["0aff"], "rate_mbps": [24]}',
        '{"bytes": "0aff", "rate_mbps": 24}\r'.encode("utf-16"),
    ],
)
def test_a_line_may_be_written_as_people_and_programs_do(tmp_path, line):
    assert opened(tmp_path / "x.JSONL", line) == [Frame(b"\x0a\xff", 24)]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("x.jsonl", '{"bytes": "00"}\n\n{"bytes": "0"}', "line 3 .* two hex digits"),
        ("x.jsonl", '{"bytes": 12}', "no frame"),
        ("x.jsonl", "[]", "no frame"),
        ("x.jsonl", '{"bytes": ""}', "0 bytes"),
        ("x.jsonl", json.dumps({"bytes": "00" * 4096}), "4,096 bytes"),
        ("x.jsonl", '{"bytes": "00", "rate_mbps": 11}', "one of 6, 9"),
        ("x.jsonl", "\n", "holds no frame"),
        ("x.pcap", "text", "no whole capture"),
        ("x.csv", "00", ".jsonl, .pcap"),
    ],
    ids=range(9),
)
def test_bad_input_is_named(tmp_path, name, content, cause):
    with pytest.raises(InputError, match=cause):
        opened(tmp_path / name, content)


@given(st.integers(0, 150), st.binary(max_size=4), st.sampled_from([dpkt.pcap.Writer, dpkt.pcapng.Writer]))
def test_a_damaged_capture_is_read_or_refused(tmp_path, at, damage, writer):
    whole = capture(tmp_path / "x.pcap", [pcap.record(Frame(DATA, 6), 0)[16:]] * 2, 127, writer)
    for content in (whole[:at], whole[:at] + damage + whole[at + len(damage) :]):
        try:
            assert are_frames(to_items(opened(tmp_path / "x.pcap", content))).all()
        except InputError as error:
            assert "x.pcap" in str(error)


@pytest.mark.parametrize("writer", [dpkt.pcap.Writer, dpkt.pcapng.Writer])
def test_a_cards_capture_gets_back_the_fcs_that_it_left_out(tmp_path, writer):
    # As Linux writes it: a second word of fields, padding, the timer, flags, the rate and one more field.
    def radiotap(flags, rate):
        return struct.pack("<BxHII4xQBBb", 0, 27, 0xA0000007, 0x20, 12345, flags, rate, -40)

    path = tmp_path / "x.pcapng"
    packets = [radiotap(0, 72) + DATA[:-4], radiotap(0x10, 108) + DATA, radiotap(0x10, 2) + DATA]
    assert opened(path, capture(path, packets, 127, writer)) == [(DATA, 36), (DATA, 54), (DATA, 6)]
    assert "frames at 1 Mb/s" in SOURCE.open(str(path), Request()).notes[0]
    assert opened(path, capture(path, [DATA, DATA[:-4]], 105, writer)) == [(DATA, 6)] * 2
    with pytest.raises(InputError, match="monitor mode"):
        opened(path, capture(path, [DATA], 1, writer))
    with pytest.raises(InputError, match="padding"):
        opened(path, capture(path, [radiotap(0x20, 12) + b"\x88" + DATA[1:]], 127, writer))


@pytest.mark.parametrize(("at", "value"), [(0, 7), (1, -1), (1, 256), (2, 0.5), (2, np.nan), (100, 0)])
def test_other_numbers_are_no_frame(at, value):
    items = to_items([Frame(DATA, 6)] * 2)
    items[1, at] = value
    assert are_frames(items).tolist() == [True, False]


@given(st.lists(st.tuples(st.integers(0, 2), st.booleans())))
def test_what_arrives_is_recognised_in_order_whatever_is_lost_or_alike(bursts):
    recogniser = Recogniser(((0, number), [value]) for number, (value, _) in enumerate(bursts))
    arrived = [value for value, arrives in bursts if arrives]
    numbers = [recogniser.find([value])[1] for value in arrived]
    assert numbers == sorted(set(numbers)) and [bursts[number][0] for number in numbers] == arrived
    assert recogniser.find([3]) is None
