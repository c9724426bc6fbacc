"""WAV files through the commands and the blocks."""

import numpy as np
import pytest
from gnuradio import blocks, semcom
from scipy.io import wavfile

from graphs import Graph
from semcom.errors import InputError
from semcom.recording import open_recording
from toy_codecs import analog

pytestmark = pytest.mark.slow

SPAN = 64
STEREO = np.rint(9000 * np.sin(np.outer(np.arange(3 * SPAN + 10), [0.3, 0.7]))).astype(np.int16)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sound") / "voice"
    analog(folder, np.random.default_rng(0).normal(0, 0.2, (8, SPAN)))
    return folder


@pytest.fixture
def spoilt(cli, model):
    """A recording that lacks the second stretch of the right channel, and the very last item."""
    wavfile.write(cli.folder / "in.wav", 22050, STEREO)
    assert cli.json("link", "transmit", "in.wav", "--model", model, "--to", "air.sigmf-meta")["sent"] == 8
    annotations = open_recording(cli.folder / "air.sigmf-meta").annotations
    samples = np.memmap(cli.folder / "air.sigmf-data", np.complex64)
    for each in (annotations[3], annotations[7]):
        samples[each.sample : each.sample + each.length] = 0
    samples.flush()
    heard = STEREO.copy()
    heard[SPAN : 2 * SPAN, 1] = heard[3 * SPAN :, 1] = 0
    return heard


def assert_holds(path, rate_hz, wanted):
    rate, samples = wavfile.read(path)
    assert (rate, samples.shape, samples.dtype) == (rate_hz, wanted.shape, wanted.dtype)
    assert np.abs(samples - wanted).max() < 0.03 * np.abs(wanted).max()


def test_a_simulation_keeps_the_rate_the_channels_and_the_last_samples(cli, model):
    wavfile.write(cli.folder / "in.wav", 22050, STEREO)
    command = "link", "simulate", "in.wav", "--model", model, "--snr", 60, "--per-burst", 3
    cli(*command, "-o", "out.wav")
    assert_holds(cli.folder / "out.wav", 22050, STEREO)
    assert "exists" in cli.error(*command, "-o", "out.wav")
    assert "an input too" in cli.error(*command, "-o", "in.wav", "--force")


def test_items_that_name_no_rate_need_one(cli, model):
    np.save(cli.folder / "in.npy", items := np.float32(STEREO[: 2 * SPAN, 0] / 2**15).reshape(2, SPAN))
    command = "link", "simulate", "in.npy", "--model", model, "--snr", 60, "-o", "out.wav"
    assert "--sound RATE" in cli.error(*command)
    cli(*command, "--sound", "16k")
    assert_holds(cli.folder / "out.wav", 16000, items.ravel())


def test_a_replay_leaves_silence_for_each_lost_item(cli, model, spoilt):
    cli("link", "receive", "air.sigmf-meta", "--model", model, "-o", "out.wav")
    assert_holds(cli.folder / "out.wav", 22050, spoilt)


def test_and_so_does_the_sink_block(cli, model, spoilt):
    sink = semcom.wav_sink(cli.folder / "out.wav", model, like=cli.folder / "in.wav")
    Graph(semcom.sigmf_source(cli.folder / "air.sigmf-meta"), semcom.receiver(model), sink).finish()
    assert_holds(cli.folder / "out.wav", 22050, spoilt)
    with pytest.raises(InputError, match="exists"):
        semcom.wav_sink(cli.folder / "out.wav", model, rate_hz=8000)


def test_the_source_block_fills_its_last_item(tmp_path, model):
    wavfile.write(tmp_path / "in.wav", 8000, STEREO[:, 0])
    Graph(semcom.wav_source(tmp_path / "in.wav", model), sink := blocks.vector_sink_f(SPAN)).finish()
    assert sink.data() == [*STEREO[:, 0] / 2**15, *[0] * (SPAN - 10)]
