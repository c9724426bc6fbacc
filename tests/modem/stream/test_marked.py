"""Marked slots, which carry the payloads that a receiver cannot search for."""

import numpy as np
import pytest

import air
import stream_clutter
from semcom.errors import InputError
from semcom.modem.dsp import pulse
from semcom.modem.waveform import Payloads, named
from stream_air import FLOOR, LEVEL, Air


class AnyLength(Payloads):
    def count_in(self, payload):
        return 1


def sent(waveform, payloads, rng):
    """At 500 Hz. Each frame has a phase of its own, and an empty payload leaves its slot empty."""
    framer = waveform.framer(-14, 1, 0.002, 1e6)
    samples = np.zeros(2000 * len(payloads) + 3000, complex)
    for payload in payloads:
        start, frame = framer.place(len(payload)).start, framer.frame(payload, 5)
        samples[start : start + len(frame)] = frame * np.exp(2j * np.pi * rng.random())
    return samples


@pytest.mark.parametrize(("most", "length"), [(1, 1), (8, 8), (8, 3), (57, 57), (57, 2)])
def test_a_slot_is_as_the_format_says(most, length):
    waveform, payload = named("stream", AnyLength(5, most)), 0.1 * np.arange(1, length + 1)
    size, unused = most + 7, most - length
    known = [i * (size - 1) // 6 for i in range(7)]
    slot = np.zeros(size, np.complex64)
    for i, place in enumerate(known):
        turns = (1 + unused // 49) * i**3 + unused // 7 % 7 * i**2 + unused % 7 * i
        slot[place] = np.exp(2j * np.pi * turns / 7)
    slot[[place for place in range(size) if place not in known][:length]] = payload
    impulses = np.zeros(2 * size - 1, complex)
    impulses[::2] = slot * 0.01
    framer = waveform.framer(-40, 1, 0.002, 1e6)
    framer.count = 3  # which has no beacon
    assert framer.place(length).length == waveform.span_samples(length) == 2 * size + 31
    np.testing.assert_allclose(framer.frame(payload)[:-16], np.convolve(impulses, pulse.TAPS), atol=1e-6)


@pytest.mark.parametrize(("symbols", "snr_db"), [(1, 10), (8, 8), (8, 20), (57, 8), (57, 20)])
def test_a_payload_arrives_within_a_db_or_so_of_the_channel_and_its_variance_says_so(symbols, snr_db):
    rng, waveform = np.random.default_rng(0), named("stream", Payloads(5, symbols))
    payloads = air.complex_noise(rng, (200, symbols))
    bursts = waveform.synchroniser(1e6).push(air.impair(sent(waveform, payloads, rng), rng, snr_db=snr_db))
    errors = np.array([np.abs(burst.payload - payloads[burst.number]) ** 2 for burst in bursts])
    assert len(bursts) >= 198 and -10 * np.log10(errors.mean()) > snr_db - 1.3
    assert abs(10 * np.log10(np.mean(errors / [burst.noise_variance for burst in bursts]))) < 1


def test_the_known_symbols_tell_a_payloads_length():
    rng, waveform = np.random.default_rng(1), named("stream", AnyLength(5, 57))
    payloads = [air.complex_noise(rng, length) for length in rng.permutation(58)]
    samples = air.impair(sent(waveform, payloads, rng), rng, snr_db=15)
    bursts = waveform.synchroniser(1e6).push(samples)
    filled = {count: len(payload) for count, payload in enumerate(payloads) if len(payload)}
    assert {burst.number: len(burst.payload) for burst in bursts} == filled
    again = waveform.synchroniser(1e6)
    pieces = [burst for piece in np.array_split(samples, 333) for burst in again.push(piece)]
    assert [burst.payload.tobytes() for burst in pieces] == [burst.payload.tobytes() for burst in bursts]


def assert_nothing_invented(symbols, other):
    empty = invented = 0
    for seed, above_db in enumerate([-3, 0, 5, 15]):
        scene, waveform = Air(seed, 3.3), named("stream", Payloads(5, symbols))
        lengths = [symbols * int(filled) for filled in scene.rng.random(1600) < 0.5]
        samples = sent(waveform, [air.complex_noise(scene.rng, length) for length in lengths], scene.rng)
        scene.samples[: len(samples)] += samples * np.sqrt(1000 * FLOOR / LEVEL)
        stream_clutter.add(scene, other, above_db)
        bursts = waveform.synchroniser(1e6).push(scene.samples)
        read = [lengths[burst.number] for burst in bursts if burst.run == 1 and burst.number < 1600]
        assert len(read) > 400
        empty, invented = empty + lengths.count(0), invented + read.count(0)
    assert invented <= empty / 3000


@pytest.mark.slow
@pytest.mark.parametrize("symbols", [4, 57])
def test_bursts_in_empty_slots_are_no_readings(symbols):
    assert_nothing_invented(symbols, stream_clutter.bursts(np.random.default_rng(0)))


@pytest.mark.slow
@pytest.mark.parametrize("name", stream_clutter.RECORDINGS)
def test_real_signals_in_empty_slots_are_no_readings(shared_data, name):
    assert_nothing_invented(32, stream_clutter.recording(shared_data / "iq" / name))


def test_an_item_that_does_not_fit_is_refused():
    with pytest.raises(InputError, match=r"58 symbols does not fit a slot .* use the burst waveform"):
        named("stream", Payloads(5, 58))
