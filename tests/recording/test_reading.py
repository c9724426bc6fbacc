"""Every form of one recording gives the bursts of the clean file. The forms are made without our writer."""

import json
import re
import tarfile
import zipfile
from fractions import Fraction

import numpy as np
import pytest
import sigmf
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

import air
from semcom.errors import InputError
from semcom.link.measurements import receive
from semcom.modem import Framer
from semcom.recording import Annotation, open_recording, replay

_rng, _framer = np.random.default_rng(0), Framer(run=1)
_BURSTS = [air.impair(_framer.frame(air.qpsk(_rng, n)), _rng, 30, cfo=0.01) for n in (2, 128, 2, 16)]
SAMPLES = np.concatenate(_BURSTS).astype(np.complex64)
EDGES = np.cumsum([0, *map(len, _BURSTS)]).tolist()
CLEAN = air.receive(SAMPLES)
DATATYPES = ["ci8", "cu8"] + [
    f"c{kind}_{order}" for kind in ("f64", "f32", "i32", "i16", "u32", "u16") for order in ("le", "be")
]


def encode(samples, datatype="cf32_le"):
    kind, bits = datatype[1], int(re.search(r"\d+", datatype)[0])
    parts = np.stack([samples.real, samples.imag], -1).astype(float)
    if kind != "f":
        parts = np.rint((parts + (kind == "u")) * 2.0 ** (bits - 1))
    return parts.astype(f"{'>' if datatype.endswith('be') else '<'}{kind}{bits // 8}").tobytes()


def core(keys):
    return {key if ":" in key else f"core:{key}": value for key, value in keys.items()}


@pytest.fixture
def save(tmp_path):
    def save(data=None, captures=({"sample_start": 0},), annotations=(), name="a", **info):
        info = {"datatype": "cf32_le", "sample_rate": 1e6, "version": "1.2.0"} | info
        document = {
            "global": core(info),
            "captures": [core(each) for each in captures],
            "annotations": [core(each) for each in annotations],
        }
        (tmp_path / f"{name}.sigmf-data").write_bytes(encode(SAMPLES) if data is None else data)
        (tmp_path / f"{name}.sigmf-meta").write_text(json.dumps(document))
        return tmp_path / f"{name}.sigmf-meta"

    return save


def assert_as_clean(recording, within_db=-80, **options):
    bursts = list(receive(recording, **options))
    assert [burst.number for burst in bursts] == [0, 1, 2, 3]
    step = recording.sample_rate_hz / (2 * options.get("symbol_rate_hz", 5e5))
    for burst, clean in zip(bursts, CLEAN, strict=True):
        assert np.mean(np.abs(burst.payload - clean.payload) ** 2) < 10 ** (within_db / 10)
        assert burst.sample / step == pytest.approx(clean.sample, abs=1.5)
    return bursts


def samples_of(recording, **options):
    return np.concatenate([chunk.samples for chunk in replay(recording, 5e5, **options)])


def at_rate(rate_hz, offset_hz=0.0):
    ratio = Fraction(round(rate_hz), 1_000_000)
    samples = signal.resample_poly(SAMPLES, ratio.numerator, ratio.denominator, window=("kaiser", 8))
    return samples * np.exp(2j * np.pi * offset_hz / rate_hz * np.arange(len(samples)))


@pytest.mark.parametrize("datatype", DATATYPES)
def test_every_complex_datatype(save, datatype):
    path = save(encode(SAMPLES, datatype), datatype=datatype)
    bursts = assert_as_clean(open_recording(path), -30 if "8" in datatype else -65)
    assert bursts[0].power_dbfs == pytest.approx(-14, abs=0.1)
    np.testing.assert_allclose(
        samples_of(open_recording(path)), sigmf.fromfile(path).read_samples(), atol=1e-6
    )


@pytest.mark.parametrize("suffix", [".sigmf", ".sigmf.gz", ".sigmf.xz", ".sigmf.zip"])
def test_archives_as_the_library_packs_them(save, tmp_path, suffix):
    sigmf.fromfile(save()).tofile(tmp_path / f"packed{suffix}")
    assert_as_clean(open_recording(tmp_path / f"packed{suffix}"))
    assert_as_clean(open_recording(tmp_path / "packed"))


@pytest.mark.parametrize("name", ["a", "a.sigmf-meta", "a.sigmf-data"])
def test_any_name_of_a_pair(save, name):
    assert_as_clean(open_recording(save().with_name(name)))


@pytest.mark.slow
@given(st.sets(st.integers(1, len(SAMPLES) - 1), max_size=6), st.integers(1, 5000), st.data())
def test_captures_with_headers_channels_and_an_offset(save, cuts, chunk, data):
    """The library misreads `header_bytes` and `offset`."""
    channels, offset = data.draw(st.integers(1, 3)), data.draw(st.sampled_from([0, 5, 10**12]))
    channel, trailing = data.draw(st.integers(0, channels - 1)), data.draw(st.integers(0, 50))
    frames = np.ones((len(SAMPLES), channels), complex)
    frames[:, channel] = SAMPLES
    captures, stored = [], b""
    for start, part in zip([0, *sorted(cuts)], np.split(frames, sorted(cuts)), strict=True):
        header = data.draw(st.integers(0, 13))
        captures.append({"sample_start": offset + start, "header_bytes": header})
        stored += b"H" * header + encode(part)
    annotations = [{"sample_start": offset + 48, "sample_count": 9, "semcom:burst": 0}]
    keys = {"num_channels": channels, "offset": offset, "trailing_bytes": trailing}
    recording = open_recording(save(stored + b"T" * trailing, captures, annotations, **keys), channel=channel)
    np.testing.assert_array_equal(samples_of(recording, chunk=chunk), SAMPLES)
    assert not any(each.gap for each in replay(recording, 5e5))
    assert recording.annotations == [Annotation(48, 9, burst=0)]


@pytest.mark.parametrize(
    ("first", "second", "late_s"),
    [
        ({"global_index": 700}, {"global_index": 700 + EDGES[2] + 5000}, 0.005),
        ({"datetime": "2025-01-01T00:00:00.0Z"}, {"datetime": "2025-01-01T00:00:03.0Z"}, 3 - EDGES[2] / 1e6),
        ({"frequency": 1e9}, {"frequency": 2e9}, 0),
    ],
)
def test_a_gap_between_captures_is_not_joined(save, first, second, late_s):
    recording = open_recording(
        save(captures=[{"sample_start": 0} | first, {"sample_start": EDGES[2]} | second])
    )
    assert [chunk.gap for chunk in replay(recording, 5e5)] == [False, True]
    late = [burst.time_s - burst.sample / 1e6 for burst in assert_as_clean(recording)]
    assert late == pytest.approx([0, 0, late_s, late_s], abs=2e-6)


@pytest.mark.parametrize(
    ("rate_hz", "offset_hz"),
    [(750e3, 0), (1e6, 100e3), (1.024e6, -50e3), (2.4e6, 600e3), (7.68e6, 0), (61.44e6, -20e6)],
)
def test_another_rate_and_centre(save, rate_hz, offset_hz):
    captures = [{"sample_start": 0, "frequency": 915e6 - offset_hz}]
    path = save(encode(at_rate(rate_hz, offset_hz)), captures, sample_rate=rate_hz)
    bursts = assert_as_clean(open_recording(path), -35 if rate_hz < 1e6 else -50, frequency_hz=915e6)
    assert bursts[1].cfo_hz == pytest.approx(5e3, abs=20)
    assert bursts[1].power_dbfs == pytest.approx(CLEAN[1].power_dbfs, abs=0.05)


@pytest.mark.parametrize("rate_hz", [750e3, 1e6, 2.4e6])
def test_resampling_keeps_the_idle_floor(save, rate_hz):
    """The link SNR rests on it."""
    rng, framer = np.random.default_rng(0), Framer(run=1)
    samples = np.concatenate([framer.frame([1]) for _ in range(300)])
    samples = signal.resample(samples, round(len(samples) * rate_hz / 1e6))
    samples = samples + air.complex_noise(rng, len(samples)) * air.LEVEL * np.sqrt(rate_hz / 5e5) / 10
    bursts = list(receive(open_recording(save(encode(samples), sample_rate=rate_hz))))
    assert np.mean([burst.power_dbfs - burst.noise_dbfs for burst in bursts]) == pytest.approx(20.1, abs=0.3)


def test_the_recordings_own_carrier_is_followed_through_a_retune(save):
    data = encode(np.r_[at_rate(2e6, 300e3)[: 2 * EDGES[2]], at_rate(2e6, -200e3)[2 * EDGES[2] :]])
    captures = [
        {"sample_start": 0, "frequency": 914.7e6},
        {"sample_start": 2 * EDGES[2], "frequency": 915.2e6},
    ]
    assert_as_clean(open_recording(save(data, captures, sample_rate=2e6, **{"semcom:frequency": 915e6})), -50)


@given(st.integers(1, 3000))
def test_tuning_does_not_depend_on_the_chunk(save, chunk):
    recording = open_recording(save(encode(at_rate(2.4e6, 123e3)), sample_rate=2.4e6))
    whole = samples_of(recording, frequency_hz=123e3)
    np.testing.assert_allclose(samples_of(recording, frequency_hz=123e3, chunk=chunk), whole, atol=1e-6)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_the_resampler_does_not_spread_a_bad_sample(save, bad):
    samples = at_rate(2e6)
    samples[2 * EDGES[1] - 10] = bad
    assert_as_clean(open_recording(save(encode(samples), sample_rate=2e6)), -50)


@pytest.mark.parametrize(
    ("name", "stored", "given_as", "rate_hz"),
    [
        ("uhd.dat", "cf32_le", "fc32", 1e6),
        ("uhd.dat", "ci16_le", "SC16", 2e6),
        ("rtl.bin", "cu8", "cu8", 2.4e6),
        ("rtl.CU8", "cu8", None, 2.048e6),
        ("gnuradio.cfile", "cf32_le", None, 1e6),
        ("alone.sigmf-data", "ci16_be", "ci16_be", 1e6),
    ],
)
def test_raw_files_even_when_cut_inside_a_sample(tmp_path, name, stored, given_as, rate_hz):
    (tmp_path / name).write_bytes(encode(at_rate(rate_hz), stored) + b"\1")
    assert_as_clean(open_recording(tmp_path / name, datatype=given_as, sample_rate_hz=rate_hz), -30)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_metadata_as_people_save_it(save, encoding):
    path = save(datatype="CF32_LE", sample_rate="1e6", description="für Δ")
    path.write_text(json.dumps(json.loads(path.read_text()), ensure_ascii=False), encoding)
    assert_as_clean(open_recording(path))


def test_a_dataset_of_another_name(save, tmp_path):
    (tmp_path / "a.wav").write_bytes(bytes(44) + encode(SAMPLES))
    assert_as_clean(open_recording(save(b"", [{"sample_start": 0, "header_bytes": 44}], dataset="a.wav")))


def test_arguments_override_the_metadata(save):
    path = save(encode(at_rate(2e6, 1e5), "ci16_le"), [{"sample_start": 0, "frequency": 5}])
    recording = open_recording(path, datatype="sc16", sample_rate_hz=2e6, frequency_hz=433e6)
    assert_as_clean(recording, -50, frequency_hz=433.1e6)


def test_empty_data_is_an_empty_recording(save):
    assert list(receive(open_recording(save(b"")))) == []


@pytest.mark.parametrize(
    "program", ["gnuradio", "gr-iridium", "iqengine", "libsigmf", "maia-sdr", "ni-x410", "sdrangel"]
)
def test_metadata_of_real_programs(shared_data, tmp_path, program):
    text = (shared_data / "sigmf" / f"{program}.sigmf-meta").read_bytes()
    info = json.loads(text)["global"]
    rate_hz = info.get("core:sample_rate", 1e6)
    symbol_rate_hz = min(5e5, rate_hz / 2)
    samples = at_rate(rate_hz * 5e5 / symbol_rate_hz) / (256 if program == "sdrangel" else 1)
    (tmp_path / "a.sigmf-meta").write_bytes(text)
    (tmp_path / "a.sigmf-data").write_bytes(encode(samples, info["core:datatype"]))
    recording = open_recording(tmp_path / "a", sample_rate_hz=None if "core:sample_rate" in info else 1e6)
    assert recording.annotations == []
    assert_as_clean(recording, -50, symbol_rate_hz=symbol_rate_hz)


def test_real_metadata_of_audio_is_refused(shared_data, save):
    path = save()
    path.write_bytes((shared_data / "sigmf" / "real-valued-audio.sigmf-meta").read_bytes())
    with pytest.raises(InputError, match="real-valued"):
        open_recording(path)


def refusal(path, **options):
    with pytest.raises(InputError) as caught:
        list(receive(open_recording(path, **options)))
    (line,) = str(caught.value).splitlines()
    assert line.startswith(f"{path}: ")
    return line.removeprefix(str(path))


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"datatype": "rf32_le"}, "real-valued"),
        ({"datatype": "cf16_le"}, "unknown datatype"),
        ({"datatype": None}, "no core:datatype"),
        ({"sample_rate": None}, "no core:sample_rate"),
        ({"sample_rate": "1 MHz"}, "core:sample_rate is '1 MHz'"),
        ({"sample_rate": 0}, "core:sample_rate is 0"),
        ({"num_channels": 0}, "core:num_channels"),
        ({"dataset": "../b"}, "bare name"),
        ({"dataset": "b", "metadata_only": True}, "metadata only"),
        ({"extensions": [{"name": "semcom", "version": "2.0.0"}]}, "upgrade"),
        ({"extensions": [{"name": "zstd", "optional": False}]}, "'zstd'"),
        ({"semcom:symbol_rate": 1e6}, "too low"),
        ({"semcom:symbol_rate": 0.5}, "samples per symbol"),
        ({"semcom:frequency": 1e9, "captures": [{"frequency": 1.0004e9}]}, "outside the recorded band"),
        ({"captures": [{"sdrangel:sample_rate": 1}, {"sdrangel:sample_rate": 2}]}, "differ in"),
        ({"annotations": [{"sample_start": 0, "semcom:distances_m": "12"}]}, "list of finite numbers"),
    ],
)
def test_what_cannot_be_read_is_refused_by_name(save, keys, cause):
    assert cause in refusal(save(**keys))


def test_files_that_are_not_one_recording(save, tmp_path):
    assert "no channel 2" in refusal(save(num_channels=2), channel=2)
    assert "no such recording" in refusal(tmp_path / "missing")
    assert "not a regular file" in refusal(tmp_path)
    assert "collection" in refusal(tmp_path / "a.sigmf-collection")
    save(name="b")
    with tarfile.open(tmp_path / "two.sigmf", "w") as tar:
        for path in sorted(tmp_path.glob("*.sigmf-*")):
            tar.add(path, path.name)
    assert "2 recordings ('a', 'b')" in refusal(tmp_path / "two.sigmf")
    (tmp_path / "cut.sigmf").write_bytes((tmp_path / "two.sigmf").read_bytes()[:9000])
    assert "not a whole, readable archive" in refusal(tmp_path / "cut.sigmf")
    zipfile.ZipFile(tmp_path / "empty.sigmf.zip", "w").close()
    assert "holds no .sigmf-meta" in refusal(tmp_path / "empty.sigmf.zip")
    (tmp_path / "a.sigmf-meta").write_text('{"global": ')
    assert "not JSON" in refusal(tmp_path / "a")
    (tmp_path / "a.sigmf-meta").unlink()
    assert "give its datatype" in refusal(tmp_path / "a.sigmf-data")
    assert "give its sample rate" in refusal(tmp_path / "a.sigmf-data", datatype="cf32")
    (tmp_path / "b.sigmf-data").unlink()
    assert "no data" in refusal(tmp_path / "b")


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5) | st.just(10**400),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("name"), inner),
    max_leaves=3,
)
KEYS = {
    "global": "datatype sample_rate num_channels offset trailing_bytes dataset extensions semcom:symbol_rate "
    "semcom:frequency semcom:unfinished",
    "captures": "sample_start frequency global_index header_bytes datetime length semcom:gap",
    "annotations": "sample_start sample_count semcom:run semcom:burst semcom:distances_m",
}


@pytest.mark.parametrize(("section", "key"), [(name, key) for name in KEYS for key in KEYS[name].split()])
@given(value=VALUES)
def test_any_value_of_any_key_is_read_or_refused(save, section, key, value):
    parts = {
        "global": {},
        "captures": {"sample_start": 9},
        "annotations": {"sample_start": 0, "semcom:run": 0},
    }
    parts[section][key] = value
    path = save(
        bytes(800), [{"sample_start": 0}, parts["captures"]], [parts["annotations"]], **parts["global"]
    )
    try:
        assert sum(len(chunk.samples) for chunk in replay(open_recording(path), 5e5)) <= 134
    except InputError as error:
        assert len(str(error).splitlines()) == 1
