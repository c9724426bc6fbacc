import numpy as np
import pytest
from scipy import signal

from air import LEVEL, complex_noise
from semcom.errors import InputError
from semcom.link.measurements import measure, receive
from semcom.modem import Framer
from semcom.modem.burst import layout
from semcom.recording import Annotation, Writer, open_recording

PAYLOAD = np.array([1, -0.5j])
SPAN = layout.span_samples(len(PAYLOAD))


def record(path, runs=(7,), lost=(), rate_hz=1e6, up=1, named=True, first=0, **keys):
    """Five bursts of each run at 20 dB, with their place in the whole as their distance."""
    rng, place = np.random.default_rng(0), 0
    with Writer(path, rate_hz * up, **keys) as writer:
        for run in runs:
            framer = Framer(run=run)
            for number in range(5):
                samples = framer.frame(PAYLOAD) * (place not in lost)
                samples = samples + complex_noise(rng, len(samples)) * LEVEL * np.sqrt(2) / 10
                start = writer.samples_written + layout.LEAD_GUARD * up
                length = 0 if place in lost else SPAN * up
                writer.annotate(
                    Annotation(start, length, run if named else None, first + number, 0, (place,))
                )
                writer.write(signal.resample_poly(samples, up, 1))
                place += 1
    return open_recording(path)


def outcome(recording, **options):
    found = list(measure(recording, **options))
    for truth, burst in found:
        assert burst is None or abs(burst.sample - truth.sample) <= 1
    assert sorted(truth.distances_m[0] for truth, _ in found) == list(range(len(recording.annotations)))
    return [truth.distances_m[0] for truth, burst in found if burst is None]


def test_each_annotation_gets_its_burst_or_none(tmp_path):
    recording = record(tmp_path / "a", runs=(7, 8), lost=(0, 6, 9))
    assert outcome(recording) == [0, 6, 9]
    bursts = [burst for _, burst in measure(recording) if burst]
    assert np.mean([burst.power_dbfs - burst.noise_dbfs for burst in bursts]) == pytest.approx(20, abs=0.7)
    np.testing.assert_allclose(np.mean([burst.payload for burst in bursts], axis=0), PAYLOAD, atol=0.1)


def test_a_run_sent_in_a_loop_is_matched_by_place(tmp_path):
    assert outcome(record(tmp_path / "a", runs=(7, 7, 7), lost=(1, 7, 13))) == [1, 7, 13]


def test_annotations_without_a_run_or_past_the_wrap_of_the_count(tmp_path):
    assert outcome(record(tmp_path / "a", named=False, lost=(2,))) == [2]
    assert outcome(record(tmp_path / "b", first=3 << 24, lost=(2,))) == [2]


def test_the_symbol_rate_is_the_callers_the_recordings_or_the_default(tmp_path):
    assert outcome(record(tmp_path / "stated", rate_hz=2e6, up=3, symbol_rate_hz=1e6)) == []
    assert outcome(record(tmp_path / "default", up=4)) == []
    assert outcome(record(tmp_path / "slow", rate_hz=250e3)) == []
    unstated = record(tmp_path / "unstated", rate_hz=2e6)
    assert len(outcome(unstated)) == 5
    assert outcome(unstated, symbol_rate_hz=1e6) == []
    with pytest.raises(InputError, match="too low to hold"):
        outcome(unstated, symbol_rate_hz=5e6)


def test_a_gap_costs_the_burst_that_it_cuts_and_keeps_the_clock(tmp_path):
    framer = Framer(run=1)
    with Writer(tmp_path / "a", 1e6) as writer:
        first, second, third = (framer.frame(PAYLOAD) for _ in range(3))
        writer.write(np.r_[first, second[:400]])
        writer.new_segment(lost_samples=10_000)
        writer.write(third)
    recording = open_recording(tmp_path / "a")
    bursts = list(receive(recording))
    assert [burst.number for burst in bursts] == [0, 2]
    assert bursts[1].sample == len(first) + 400 + layout.LEAD_GUARD
    assert bursts[1].time_s == pytest.approx((bursts[1].sample + 10_000) / 1e6)
    assert list(measure(recording)) == []


def test_receive_warns_of_two_senders_with_one_id(tmp_path):
    first, second = Framer(run=7), Framer(run=7)
    first.count = 100
    with Writer(tmp_path / "x.sigmf-meta", 1e6) as writer:
        for framer in [first, second] * 6:
            writer.write(framer.frame(PAYLOAD))
    with pytest.warns(UserWarning, match=r"several senders use one id \(7\)"):
        assert len(list(receive(open_recording(tmp_path / "x.sigmf-meta")))) < 12
