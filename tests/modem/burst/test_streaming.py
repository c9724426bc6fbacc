"""However the samples arrive, and whatever else they hold."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import air
from semcom.modem import Framer, Synchroniser
from semcom.modem.burst import layout

LENGTHS = (2, 300, 1, 2500, 2, 40)


class Stream:
    """Bursts of several lengths in noise. `spans` are theirs, without the guards."""

    def __init__(self, snr_db, seed=0):
        rng, framer = np.random.default_rng(seed), Framer(run=1)
        self.payloads = [air.qpsk(rng, length) for length in LENGTHS]
        pieces = [air.impair(framer.frame(payload), rng, snr_db) for payload in self.payloads]
        self.samples = np.concatenate(pieces).astype(np.complex64)
        starts = np.cumsum([0, *map(len, pieces[:-1])]) + layout.LEAD_GUARD
        self.spans = [(at, at + layout.span_samples(n)) for at, n in zip(starts, LENGTHS, strict=True)]

    def untouched_by(self, start, stop, guard=layout.LEAD_GUARD):
        return {n for n, (first, last) in enumerate(self.spans) if stop <= first - guard or start >= last + 2}

    def intact(self, bursts):
        """The numbers of the bursts that came out right. None may hold what is not a number."""
        for burst in bursts:
            assert np.isfinite(burst.payload).all() and np.isfinite(burst[4:]).all()
            assert burst.run == 1 and len(burst.payload) == LENGTHS[burst.number]
        return {b.number for b in bursts if air.error_db(b.payload, self.payloads[b.number]) < -20}


CLEAN, WEAK = Stream(30), Stream(0.5)
PLACES = st.integers(0, len(CLEAN.samples) - 1)


def exactly(bursts):
    return [
        (
            *burst[:3],
            *burst[4:],
            burst.payload.tobytes(),
            burst.gain.tobytes(),
            burst.noise_variance.tobytes(),
        )
        for burst in bursts
    ]


@given(st.sampled_from([CLEAN, WEAK]), st.lists(PLACES, max_size=60), st.none() | PLACES)
@example(CLEAN, range(len(CLEAN.samples)), None)
def test_the_output_does_not_depend_on_the_chunks(stream, cuts, spoiled):
    samples = stream.samples.copy()
    if spoiled is not None:
        samples[spoiled] = np.nan
    whole = air.receive(samples)
    assert len(whole) >= 3
    assert exactly(air.receive(samples, cuts)) == exactly(whole)


def test_the_caller_may_reuse_its_buffer():
    synchroniser, buffer, bursts = Synchroniser(), np.empty(97, np.complex64), []
    for start in range(0, len(CLEAN.samples), len(buffer)):
        piece = CLEAN.samples[start : start + len(buffer)]
        buffer[: len(piece)] = piece
        bursts += synchroniser.push(buffer[: len(piece)])
    assert exactly(bursts) == exactly(air.receive(CLEAN.samples))


@pytest.mark.parametrize("length", [1, 2, 5000])
def test_a_burst_with_nothing_around_it_decodes_before_any_flush(length):
    payload = air.qpsk(np.random.default_rng(0), length)
    (burst,) = Synchroniser().push(Framer().frame(payload)[layout.LEAD_GUARD : -layout.TRAIL_GUARD])
    assert burst.position == 0
    assert air.error_db(burst.payload, payload) < -40


def test_a_burst_that_the_end_cuts_off_is_counted():
    synchroniser = Synchroniser()
    bursts = synchroniser.push(CLEAN.samples[: CLEAN.spans[3][1] - 100]) + synchroniser.flush()
    assert (CLEAN.intact(bursts), synchroniser.damaged) == ({0, 1, 2}, 1)


FAULTS = {
    "NaN": lambda part: np.nan,
    "infinity": lambda part: complex(np.inf, -np.inf),
    "huge": lambda part: 3e38,
    "zeros": lambda part: 0,
    "clipping": lambda part: (100 * part.view(np.float32)).clip(-1, 1).view(np.complex64),
    "tone": lambda part: part + 100 * np.exp(0.3j * np.arange(len(part))),
}


@pytest.mark.parametrize("fault", FAULTS)
@given(start=PLACES, length=st.integers(1, 3000))
@example(start=CLEAN.spans[2][0] - layout.LEAD_GUARD - 1, length=1)
@example(start=CLEAN.spans[2][0] - layout.LEAD_GUARD - 500, length=500)
@example(start=CLEAN.spans[2][1] + 2, length=500)
def test_a_fault_costs_only_the_bursts_that_it_touches(fault, start, length):
    samples = CLEAN.samples.copy()
    samples[start : start + length] = FAULTS[fault](samples[start : start + length])
    assert CLEAN.intact(air.receive(samples)) >= CLEAN.untouched_by(start, start + length)


@given(PLACES, st.integers(1, 3000), st.booleans())
def test_after_lost_samples_the_next_burst_decodes(start, length, told):
    before, after = CLEAN.samples[:start], CLEAN.samples[start + length :]
    bursts = air.receive(before) + air.receive(after) if told else air.receive(np.r_[before, after])
    assert CLEAN.intact(bursts) >= CLEAN.untouched_by(start, start + length, guard=0)


@given(st.integers(700, 6000), st.integers(1, 8) | st.integers(1, 5000))
def test_a_burst_with_a_hole_is_dropped_or_shows_a_poor_snr(offset, length):
    """A slip of a symbol or so can pass for a clock offset."""
    start = CLEAN.spans[3][0] + offset
    bursts = air.receive(np.r_[CLEAN.samples[:start], CLEAN.samples[start + length :]])
    for burst in (burst for burst in bursts if burst.number == 3):
        assert length <= 4
        assert burst.snr_db < 3 - air.error_db(burst.payload, CLEAN.payloads[3])


def assert_silent(samples):
    synchroniser = Synchroniser()
    assert synchroniser.push(samples) + synchroniser.flush() == []
    assert synchroniser.damaged == synchroniser.other_version == 0


def test_no_false_burst_in_noise_tones_or_other_traffic():
    rng, n = np.random.default_rng(0), np.arange(100_000)
    assert_silent(air.complex_noise(rng, 5_000_000))
    assert_silent(np.r_[np.zeros(5000), np.ones(5000), np.exp(0.1j * n), np.exp(1e-5j * n**2)])
    assert_silent(np.repeat(air.qpsk(rng, 500_000), 2))
    assert_silent(np.repeat(np.tile(layout.PREAMBLE, 500), 2))


@pytest.mark.parametrize("name", ["adsb_2M.cu8", "strong_dc.cf32", "wifi_20M.ci16", "wmbus_1.6M.cu8"])
def test_no_false_burst_in_real_recordings(shared_data, name):
    kind = {"cu8": "u1", "ci16": "<i2", "cf32": "<f4"}[name.rpartition(".")[2]]
    assert_silent(np.fromfile(shared_data / "iq" / name, kind).astype(np.float32).view(np.complex64))


def test_memory_does_not_grow_with_the_stream():
    synchroniser = Synchroniser()
    synchroniser.push(CLEAN.samples)
    tracemalloc.start()
    found = sum(len(synchroniser.push(CLEAN.samples)) for _ in range(100))
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert found == 600
    assert held < 5 * CLEAN.samples.nbytes
