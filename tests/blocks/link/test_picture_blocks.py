"""The Picture Source, the Picture Display and the Radio Link, with a rival for tiny pictures as the model."""

import sys
import threading
from types import SimpleNamespace

import numpy as np
import pytest
from gnuradio import blocks, gr, semcom
from PIL import Image

from graphs import Graph
from semcom.blocks.base import Block, vector
from semcom.errors import InputError
from semcom.link.codecs.codec import open_codec
from semcom.link.sinks.sink import PictureSink
from small_rival import small_rival
from toy_photos import write_video
from waiting import wait_until

SHAPE = 3, 32, 32


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return small_rival(tmp_path_factory.mktemp("models") / "small")


def framed(level):
    """A grey square between two red bars, which a crop about the centre leaves out."""
    pixels = np.full((64, 128, 3), (255, 0, 0), np.uint8)
    pixels[:, 16:112] = level
    return pixels


@pytest.fixture
def folder(tmp_path):
    for number in range(20):
        Image.fromarray(framed(10 * number)).save(tmp_path / f"{number}.png")
    return tmp_path


class Levels(Block):
    """Notes the grey level of each picture, while it is `open`."""

    def __init__(self):
        super().__init__("Levels", [vector(SHAPE)])
        self.seen, self.open = [], threading.Event()
        self.open.set()

    def step(self, items, room):
        self.open.wait()
        assert np.ptp(items, axis=1).max() < 0.05
        self.seen += np.rint(25.5 * items.mean(1)).astype(int).tolist()
        return len(items)


@pytest.fixture
def clock(monkeypatch):
    """Time goes on only while the source sleeps, or when a test says so."""
    clock = SimpleNamespace(now_s=0.0, monotonic=lambda: clock.now_s)
    clock.sleep = lambda seconds: setattr(clock, "now_s", clock.now_s + seconds)
    monkeypatch.setattr(sys.modules[semcom.picture_source.__module__], "time", clock)
    return clock


def play(source):
    Graph(source, levels := Levels()).finish()
    assert not (source.error or levels.error)
    return levels.seen


def test_a_folder_is_fitted_and_paced_and_plays_again(model, folder, clock):
    source = semcom.picture_source(folder, model, rate_hz=10)
    assert play(source) == list(range(20)) and clock.now_s == pytest.approx(1.9, abs=0.01)
    assert play(source) == list(range(20)) and (source.pictures, source.dropped) == (40, 0)


@pytest.mark.parametrize("real_time", [True, False])
def test_a_busy_link_gets_the_newest_picture_unless_the_file_may_wait(model, folder, clock, real_time, capfd):
    # At this rate no call of the source ends empty, after which GNU Radio would wait for the held reader.
    source, levels = semcom.picture_source(folder, model, 25, real_time), Levels()
    levels.open.clear()
    (graph := Graph(source, levels)).start()
    wait_until(lambda: source.pictures == 2)
    clock.now_s = 0.5
    levels.open.set()
    graph.finish(started=True)
    assert levels.seen == [0, 1, *range(12 if real_time else 2, 20)]
    assert source.dropped == 10 * real_time and ("dropped 10 of 20" in capfd.readouterr().err) == real_time


@pytest.mark.parametrize(("rate_hz", "step"), [(30, 1), (10, 1), (5, 2)])
def test_a_video_keeps_its_own_pace_up_to_the_rate(model, tmp_path, clock, rate_hz, step):
    write_video(tmp_path / "a.mp4", [framed(10 * number) for number in range(9)])
    source = semcom.picture_source(tmp_path / "a.mp4", model, rate_hz)
    assert play(source) == list(range(0, 9, step)) and source.dropped == 0
    assert clock.now_s == pytest.approx(0.8, abs=0.01)


def test_a_file_can_repeat(model, folder, clock):
    source = semcom.picture_source(folder, model, repeat=True)
    Graph(source, blocks.head(4 * np.prod(SHAPE), 45), levels := Levels()).finish()
    assert levels.seen == [number % 20 for number in range(45)]


def test_a_model_whose_black_is_minus_one_is_given_that_and_shown_so(model, folder):
    codec = open_codec(model)
    codec.sink = PictureSink(-1.0)
    source, display = (
        semcom.picture_source(folder, codec, real_time=False),
        semcom.picture_display(codec, ["A"]),
    )
    graph = Graph(source, levels := Levels())
    graph.chain(source, display)
    graph.finish()
    assert levels.seen == pytest.approx([2 * number - 25.5 for number in range(20)], abs=0.6)
    assert display.screens.views()[0].getpixel((5, 5)) == (190, 190, 190)


def test_what_holds_no_pictures_is_refused(model, tmp_path):
    for block in (semcom.picture_source, semcom.picture_display):
        with pytest.raises(InputError, match="no pictures"):
            block(model="robust")
    Graph(source := semcom.picture_source(tmp_path / "none.mp4", model), Levels()).finish()
    assert "there is no" in str(source.error)


def test_one_radio_alone_is_refused_before_any_is_opened():
    with pytest.raises(InputError, match="both radios"):
        semcom.radio_link(to="usrp:serial=stand-in")


@pytest.mark.slow
def test_two_links_share_one_channel_whose_conditions_change(model):
    """One sends so low that its pictures stop first."""
    source = semcom.picture_source(model=model, real_time=False)
    both = blocks.tagged_stream_mux(gr.sizeof_gr_complex, "packet_len")
    both.set_min_output_buffer(1 << 16)
    link = semcom.radio_link(snr_db=35)
    display = semcom.picture_display(model, ["Sent", "Loud", "Quiet"], side=64)
    graph, snrs_db = Graph(both, link), ([], [])
    graph.chain(source, (display, 0))
    for index, level_dbfs in enumerate((-14, -34)):
        transmitter = semcom.transmitter(model, level_dbfs=level_dbfs, run=index)
        receiver = semcom.receiver(model, sender=index)
        graph.chain(source, transmitter, (both, index))
        graph.chain(link, receiver, (display, index + 1))
        graph.join(receiver, "reports", transmitter)
        receiver.listen("reports", lambda report, own=snrs_db[index]: own.append(report.snr_db))
    graph.start()
    try:
        wait_until(lambda: min(display.status("psnr_db_1"), display.status("psnr_db_2")) > 25)
        wait_until(lambda: min(map(len, snrs_db)) >= 20)
        assert [np.median(each) for each in snrs_db] == pytest.approx([35, 15], abs=1.5)
        wait_until(lambda: display.status("lost_1") == 0)  # a late picture counts as lost until it comes
        assert "simulated: Es/N0 35 dB, steady" in link.status("channel")
        link.set_snr_db(8)
        wait_until(lambda: display.status("lost_2") > 60)
        wait_until(lambda: display.status("psnr_db_2") < display.status("psnr_db_1") - 3)
        assert display.status("frozen_2")
        assert np.median(snrs_db[0][-20:]) == pytest.approx(8, abs=1)  # each scatters by about 0.5 dB
        link.set_doppler_hz(200)
        wait_until(lambda: np.ptp(snrs_db[0][-30:]) > 8)
    finally:
        graph.stop()
        graph.wait()
    assert display.picture().width == 3 * 64 + 4 * 12
