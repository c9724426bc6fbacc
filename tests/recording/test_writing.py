import json
import signal
import subprocess
import sys
import tracemalloc
import warnings

import numpy as np
import pytest
import sigmf
from hypothesis import given
from hypothesis import strategies as st

from air import complex_noise
from semcom.errors import InputError
from semcom.link.measurements import measure
from semcom.recording import Annotation, Writer, open_recording, replay

SAMPLES = (complex_noise(np.random.default_rng(0), 1000) / 5).astype(np.complex64)


def validated(path):
    """The library's reading of a file, once its validator has passed it without a warning."""
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        sigmf.validate.validate(json.loads(path.read_text()))
        file = sigmf.fromfile(path)
        file.validate()
    return file


def samples_of(path):
    return np.concatenate([chunk.samples for chunk in replay(open_recording(path), 5e5)])


@pytest.mark.parametrize(
    "datatype",
    ["ci8", "cu8", *(f"c{t}_{o}" for t in ("f64", "f32", "i32", "i16", "u32", "u16") for o in ("le", "be"))],
)
def test_the_library_validates_and_reads_what_we_write(tmp_path, datatype):
    truth = Annotation(np.int64(10), 500, 1, np.uint32(2), 3, np.array([1.5, 200], np.float32))
    keys = {"symbol_rate_hz": np.float32(5e5), "frequency_hz": 5.9e9, "description": 'a "Δ"\n'}
    with Writer(tmp_path / "a", 1e6, datatype=datatype, extra={"core:hw": "none"}, **keys) as writer:
        writer.write(SAMPLES)
        writer.annotate(truth)
        writer.update({"semcom:gain_db": np.float64(3)})
    file = validated(writer.path)
    np.testing.assert_allclose(file.read_samples(), SAMPLES, atol=0.006 if "8" in datatype else 3e-5)
    assert file.get_global_field("core:extensions")[0]["name"] == "semcom"
    recording = open_recording(writer.path)
    assert (recording.symbol_rate_hz, recording.carrier_hz, recording.frequency_hz) == (5e5, 5.9e9, 5.9e9)
    assert (recording.info["core:description"], recording.info["semcom:gain_db"]) == ('a "Δ"\n', 3)
    assert recording.annotations == [Annotation(10, 500, 1, 2, 3, (1.5, 200.0))]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.sigmf-data", "a.sigmf-meta"]


def test_integers_saturate_and_count_it(tmp_path):
    with Writer(tmp_path / "a", 1e6, datatype="sc16") as writer:
        writer.write(np.array([0.5, 2 - 2j, np.inf, np.nan, -1]))
    assert writer.clipped == 2
    np.testing.assert_allclose(samples_of(writer.path), [0.5, 1 - 1j, 1, 0, -1], atol=1e-4)


@pytest.mark.slow
@given(st.lists(st.tuples(st.none() | st.integers(1, 10**9), st.integers(1, 100)), max_size=6), st.booleans())
def test_each_gap_starts_a_capture_whether_or_not_the_writer_finishes(tmp_path, gaps, finish):
    writer = Writer(tmp_path / "a", 1e6, overwrite=True)
    writer.write(SAMPLES[:5])
    starts, truths = [0], []
    for lost, length in gaps:
        starts.append(writer.samples_written)
        truths.append(Annotation(starts[-1], length, 1, len(truths)))
        writer.new_segment(lost_samples=lost)
        writer.write(SAMPLES[starts[-1] :][:length])
    for truth in reversed(truths):
        writer.annotate(truth)
    if finish:
        writer.close()
        assert [each["core:sample_start"] for each in validated(writer.path).get_captures()] == starts
    recording = open_recording(writer.path)
    chunks = list(replay(recording, 5e5))
    writer.close()
    assert [(chunk.source_sample, chunk.gap) for chunk in chunks] == [(at, at > 0) for at in starts]
    assert [segment.lost_samples for segment in recording.segments[1:]] == [lost for lost, _ in gaps]
    assert chunks[-1].time_s == pytest.approx((starts[-1] + sum(lost or 0 for lost, _ in gaps)) / 1e6)
    assert recording.annotations == truths


@pytest.mark.parametrize(("began_s", "date"), [(12.5, None), (1.7e9, "2023-11-14T22:13:20.000000Z")])
def test_the_radios_clock_gives_the_length_of_a_gap(tmp_path, began_s, date):
    with Writer(tmp_path / "a", 1e6, frequency_hz=1e9) as writer:
        writer.new_segment(time_s=began_s)
        writer.write(SAMPLES)
        writer.new_segment(time_s=began_s + 0.25)
        writer.write(SAMPLES)
        writer.new_segment(2e9, time_s=began_s + 0.251)
        writer.write(SAMPLES)
        writer.new_segment()
    assert validated(writer.path).get_captures()[0].get("core:datetime") == date
    segments = [
        (each.gap, each.lost_samples, each.frequency_hz) for each in open_recording(writer.path).segments
    ]
    assert segments == [(False, 0, 1e9), (True, 249_000, 1e9), (True, 0, 2e9)]


RECORDER = """
import resource, sys
from semcom.errors import InputError
from semcom.modem import Framer
from semcom.modem.burst import layout
from semcom.recording import Annotation, Writer

framer = Framer(run=1)
samples, length = framer.frame([1, 1j]), layout.span_samples(2)
resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[2]),) * 2)
try:
    with Writer(sys.argv[1], 1e6, symbol_rate_hz=5e5) as writer:
        while True:
            truth = [framer.count - 1] * int(sys.argv[3])
            writer.annotate(Annotation(writer.samples_written + 48, length, 1, framer.count - 1, 0, truth))
            writer.write(samples)
            print(framer.count, flush=True)
            if framer.count % 7 == 0:
                writer.new_segment(lost_samples=100)
            samples = framer.frame([1, 1j])
except InputError as error:
    sys.exit(str(error))
"""


def recorder(path, limit_bytes, distances=1):
    command = [sys.executable, "-c", RECORDER, path, str(limit_bytes), str(distances)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def assert_replays(path, written):
    validated(path)
    recording = open_recording(path)
    found = [(truth.distances_m[0], burst and burst.number) for truth, burst in measure(recording)]
    assert found == [(number, number) for number in range(len(found))]
    assert 10 < written <= len(found) <= written + 1
    assert len(recording.segments) >= written // 7


def test_a_recording_survives_kill_9(tmp_path):
    with recorder(tmp_path / "a", 1 << 28) as process:
        lines = [process.stdout.readline() for _ in range(200)]
        process.kill()
        lines += process.stdout.readlines()
    assert process.returncode == -signal.SIGKILL
    assert_replays(tmp_path / "a.sigmf-meta", len(lines))


@pytest.mark.slow
@pytest.mark.parametrize("distances", [1, 2000], ids=["in the data", "in the metadata"])
def test_a_recording_survives_a_full_disk(tmp_path, distances):
    """A limit on the size of files stands in for it: both cut a write short and fail the next."""
    output, error = recorder(tmp_path / "a", 300_003, distances).communicate()
    (line,) = error.splitlines()
    assert "samples still replay" in line
    assert_replays(tmp_path / "a.sigmf-meta", len(output.splitlines()))


def test_a_recording_is_replaced_only_when_asked_and_only_by_samples(tmp_path):
    with Writer(tmp_path / "a", 1e6) as writer:
        writer.write(SAMPLES)
    with pytest.raises(InputError, match="--force"):
        Writer(tmp_path / "a.sigmf-data", 1e6)
    Writer(tmp_path / "a", 2e6, overwrite=True).close()
    np.testing.assert_array_equal(samples_of(writer.path), SAMPLES)
    with Writer(tmp_path / "a", 1e6, overwrite=True) as writer:
        writer.write(SAMPLES[:3])
    np.testing.assert_array_equal(samples_of(writer.path), SAMPLES[:3])
    with pytest.raises(InputError, match="closed"):
        writer.write(SAMPLES)


@pytest.mark.parametrize("suffix", ["meta", "data", "journal", "items"])
def test_no_file_of_a_recording_is_replaced_unasked(tmp_path, suffix):
    late = Writer(tmp_path / "a", 1e6)
    (path := tmp_path / f"a.sigmf-{suffix}").write_text("measured")
    with pytest.raises(InputError, match="--force"):
        Writer(tmp_path / "a", 1e6)
    with pytest.raises(InputError, match="--force"):
        late.write(SAMPLES)
    late.close()
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "measured"


@pytest.mark.parametrize("overwrite", [False, True])
def test_a_second_writer_cannot_spoil_a_recording_that_is_under_way(tmp_path, overwrite):
    first, second = (Writer(tmp_path / "a", rate_hz, overwrite=overwrite) for rate_hz in (1e6, 2e6))
    first.write(SAMPLES[:500])
    with pytest.raises(InputError, match="being written by another"):
        Writer(tmp_path / "a", 1e6, overwrite=overwrite)
    with pytest.raises(InputError, match="being written by another"):
        second.write(-SAMPLES)
    second.close()
    first.write(SAMPLES[500:])
    first.close()
    np.testing.assert_array_equal(samples_of(first.path), SAMPLES)


def test_a_cut_recording_is_known_with_no_annotation(tmp_path):
    with Writer(tmp_path / "a", 1e6) as writer:
        writer.write(SAMPLES)
    assert not open_recording(writer.path).warnings
    SAMPLES[:100].tofile(tmp_path / "a.sigmf-data")
    assert "ends early, by at least 900 samples" in open_recording(writer.path).warnings[0]


def test_a_failure_before_the_first_sample_leaves_nothing(tmp_path):
    with pytest.raises(KeyError), Writer(tmp_path / "a", 1e6):
        raise KeyError
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("a.sigmf", {}, "archive"),
        ("", {}, "folder"),
        ("file/a", {}, "cannot write"),
        ("a", {"datatype": "rf32"}, "real-valued"),
        ("a", {"symbol_rate_hz": -1}, "symbol_rate"),
        ("a", {"extra": {"core:offset": 1}}, "leave it out"),
        ("a", {"extra": {"gain": 1}}, "core: or semcom:"),
        ("a", {"extra": {"core:author": 1}}, "not valid SigMF"),
        ("a", {"extra": {"semcom:gain_db": np.nan}}, "cannot be stored"),
    ],
)
def test_what_cannot_be_written_is_refused_at_once(tmp_path, name, options, cause):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match=cause):
        Writer(tmp_path / name, 1e6, **options)


@pytest.mark.slow
@given(
    st.lists(st.lists(st.floats(-1e9, 1e9), max_size=40), max_size=5),
    st.sampled_from([("", ""), ("\n", "\r\n"), (',"semcom:burst":2', ',\n"semcom:burst":2'), (",\n  ", ",")]),
)
def test_truth_comes_back_exactly_however_its_lines_are_edited(tmp_path, truths, edit):
    with Writer(tmp_path / "a", 1e6, overwrite=True) as writer:
        writer.write(SAMPLES)
        for number, distances_m in enumerate(truths):
            writer.annotate(Annotation(number, 1, 1, number, 0, distances_m))
    writer.path.write_bytes(writer.path.read_text().replace(*edit).encode())
    assert [list(each.distances_m) for each in open_recording(writer.path).annotations] == truths


def test_reading_long_truth_takes_less_memory_than_its_text(tmp_path):
    with Writer(tmp_path / "a", 1e6) as writer:
        writer.write(SAMPLES)
        for distances_m in np.random.default_rng(0).integers(1, 257, (100, 4096)):
            writer.annotate(Annotation(0, 1, distances_m=distances_m))
    tracemalloc.start()
    open_recording(writer.path)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < writer.path.stat().st_size
