"""Version 1 on the air. `reference` is written from docs/reference/stream-format.md alone."""

import numpy as np
import pytest

from semcom.errors import InputError
from stream_air import FINGERPRINT, points, receive, stream


def splitmix(index):
    z = (index + 1) * 0x9E3779B97F4A7C15 % 2**64
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        z = (z ^ z >> shift) * factor % 2**64
    return z


def reference_beacon(sender, count, code, version):
    text = f"{version:02b}{sender:016b}{count % 2**24:024b}{code:012b}{FINGERPRINT:020b}"
    crc = 0xFFFF
    for bit in text:
        crc = (crc << 1 & 0xFFFF) ^ 0x1021 * (crc >> 15 ^ int(bit))
    bits = [int(bit) for bit in f"{text}{crc:016b}000000"]
    coded = np.transpose([np.convolve(bits, [int(tap) for tap in f"{g:07b}"])[:96] for g in (0o133, 0o171)])
    b = [int(bit) for bit in "100101010000000"]
    while len(b) < 15 + 192:
        b.append(b[-14] ^ b[-15])
    signs = 1 - 2 * ((coded.ravel() + b[15:]) % 2)
    qpsk = (signs[::2] + 1j * signs[1::2]) / 2**0.5
    sync = np.cumprod([1] + [1j if sign == "+" else -1j for sign in "+--+--+++-+-++++++---++-+++++-+-"])
    return np.r_[qpsk[:48], sync, qpsk[48:]] * (0.7 if count else 2.1) ** 0.5


def reference(sender, code, payloads, beacons, first=0, version=1):
    period, n = (100 + (code + 400) % 900) * 10 ** ((code + 400) // 900), len(payloads[0])
    impulses = np.zeros(2 * period * len(payloads) + 200, complex)
    for k, payload in enumerate(payloads, first):
        at = (k - first) * period + 288 + splitmix(sender * 2**24 + k % 2**24) % (period - n - 328)
        impulses[::2][at : at + n] = payload
        if k in beacons:
            impulses[::2][at - 136 : at - 7] = reference_beacon(sender, k, code, version)
    t = np.arange(-16, 17) / 2 + 1e-9
    taps = (np.sin(0.65 * np.pi * t) + 1.4 * t * np.cos(1.35 * np.pi * t)) / (np.pi * t * (1 - 1.96 * t**2))
    return np.convolve(impulses, taps, "same") * 10 ** (-20 / 20)


@pytest.mark.parametrize(
    ("sender", "code", "interval_s", "every"), [(0, 0, 1, 1), (65535, 523, 0.00246, 100)]
)
def test_both_transmitters_give_the_same_samples(sender, code, interval_s, every):
    payloads = points()[::2]
    expected = reference(sender, code, payloads, {0, 1, 2, 4, *range(-sender % every, 128, every)})
    framer, ours = stream().framer(-20, sender, interval_s, 1e6 if code else 1e3), np.zeros_like(expected)
    for payload in payloads:
        start, frame = framer.place(len(payload)).start, framer.frame(payload, FINGERPRINT)
        ours[start : start + len(frame)] += frame
    np.testing.assert_allclose(ours, expected, atol=2e-5)


@pytest.mark.parametrize("first", [0, 2**24 - 100])
def test_a_noiseless_file_is_received_and_counted_through_the_wrap(first):
    found = receive(reference(7, 500, points(), range(first, first + 256, 37), first))
    assert [(burst.run, burst.number) for burst in found] == [(7, first + k) for k in range(256)]
    errors = np.linalg.norm([burst.payload for burst in found] - points(), axis=1)
    assert (errors < 0.06 * np.linalg.norm(points(), axis=1)).all()


def test_another_version_is_counted_and_skipped():
    synchroniser = stream().synchroniser(1e6)
    assert not receive(reference(7, 500, points()[:4], {0, 2}, version=2), synchroniser=synchroniser)
    assert synchroniser.other_version == 2


def test_version_1_is_pinned():
    framer = stream().framer(-20, 0x1234, 0.1, 1e6)
    starts = []
    for _ in range(3):
        starts.append(framer.place(6).start)
        framer.frame(np.ones(6, np.complex64))
    frame = stream().framer(-20, 0x1234, 0.1, 1e6).frame(np.ones(6, np.complex64), 0xABCDE)
    symbols = frame[16 : 16 + 258 : 2]
    signs = np.packbits(np.delete(symbols, np.s_[48:81]).astype(np.complex64).view(np.float32) < 0)
    assert (starts, signs.tobytes().hex()) == (
        [94048, 178212, 242322],
        "88ff96ce978628b4f3ba2a08afb5df44264cef5f61efbe89",
    )
    assert splitmix(0) == 0xE220A8397B1DCDAF


@pytest.mark.parametrize("interval_s", [1e-4, 1e4])
def test_an_interval_that_no_beacon_can_state_is_refused(interval_s):
    with pytest.raises(InputError, match="give such an interval"):
        stream().framer(-20, 1, interval_s, 1e6)
