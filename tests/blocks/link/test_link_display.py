"""What the Link Display draws of each kind of item, without a window."""

from pathlib import Path

import numpy as np
import pytest
from gnuradio import semcom
from PIL import ImageColor

from graphs import Graph
from semcom.blocks.messages import to_pdu
from semcom.link.model import LinkModel
from semcom.plots.live_items import BOTTOM, GAP, RIGHT, SIDE, TOP
from semcom.plots.live_link import PLANES
from semcom.plots.pillow import BLUE, INK, RED

RELEASED = Path(__file__).parents[2] / "project/released/306d651"


def after(model, items, per_burst=1, track=False):
    """A display that has been sent these items, over a link without noise."""
    display, encoder = semcom.link_display(model, 10), semcom.encoder(model, per_burst)
    decoder = last = semcom.decoder(model, snr_db=40, posterior=track)
    graph = Graph(semcom.gap_source(np.float32(items), model=model), encoder, decoder)
    if track:
        graph.join(decoder, "readings", last := semcom.tracker(model))
    graph.join(encoder, "sent", display)
    graph.join(last, "track" if track else "readings", display, "readings")
    graph.join(decoder, "constellation", display)
    graph.finish()
    return display


def where(picture, colour, left, right):
    """The rows and the columns of the pixels of this colour, in the frames between these edges."""
    pixels = np.array(picture)[TOP : BOTTOM + 1, left : right + 1]
    return np.nonzero((pixels == ImageColor.getrgb(colour)).all(axis=2))


@pytest.mark.parametrize("model", ["robust", "spl-s3", "stream", "position", RELEASED / "vector-model"])
def test_received_symbols_are_drawn_in_their_plane(model):
    display = semcom.link_display(model)
    before = display.picture()
    display._on_constellation(to_pdu(np.array([np.nan, 1e9, *[0] * 23], np.complex64)))
    centre = PLANES[0] + SIDE // 2, TOP + SIDE // 2
    assert before.getpixel(centre) != display.picture().getpixel(centre) == ImageColor.getrgb(INK)


@pytest.mark.parametrize("model", ["robust", "qam", RELEASED / "speed-model"])
def test_the_points_that_are_found_along_an_axis_are_the_tables_own(model):
    points, table = semcom.link_display(model)._picture._points, LinkModel.load(model)
    assert np.array_equal(points.symbols, table.constellation)
    assert np.array_equal(points.values, table.config.distances_m)


def test_a_point_that_gaps_share_takes_the_colour_of_their_mean():
    display = semcom.link_display("qam")
    picture, points = display.picture(), display._picture._points
    reds = [picture.getpixel((round(x), round(y)))[0] for x, y in points.places(points.symbols, 1)]
    assert max(reds) < 120  # the teal of the middle gaps, and not the yellow of the last


@pytest.mark.parametrize("model", ["robust", RELEASED / "speed-model"])
def test_a_single_number_is_drawn_at_its_height_in_the_models_range(model):
    values = LinkModel.load(model).config.distances_m
    value = values[len(values) // 4]
    picture = after(model, [value] * 4, per_burst=2, track=True).picture()
    height = SIDE * (values[-1] - value) / (values[-1] - values[0])
    for colour in (BLUE, RED):
        assert where(picture, colour, 520, RIGHT)[0].mean() == pytest.approx(height, abs=3)


def test_a_position_is_drawn_at_its_place_in_the_models_area():
    rows, columns = where(after("position", [[64, 96]] * 3).picture(), BLUE, PLANES[1], PLANES[1] + SIDE)
    assert (columns.mean(), rows.mean()) == pytest.approx((SIDE * 3 / 4, SIDE / 8), abs=1)


def test_a_picture_is_drawn_beside_the_one_that_was_sent():
    display = semcom.link_display(RELEASED / "picture-model")
    size = np.prod(display.codec.item_shape)
    display.sent.add({"burst": 0, "items": np.full(size, 0.2, np.float32)})
    display.pipeline.score({"burst": 0, "items": np.full(size, 0.3, np.float32)})
    picture, x, y = display.picture(), PLANES[1] + SIDE // 2, TOP + SIDE // 2
    assert [picture.getpixel((at, y))[0] for at in (x, x + SIDE + GAP)] == pytest.approx([51, 76.5], abs=0.5)
    assert list(display._picture._panel._errors._errors) == pytest.approx([20])  # the PSNR, in dB


def test_any_other_item_has_its_own_error_drawn_though_it_shares_a_burst():
    display = semcom.link_display(RELEASED / "vector-model")
    sent = np.ones((2, np.prod(display.codec.item_shape)), np.float32)
    display.sent.add({"burst": 0, "items": sent.ravel()})
    display.pipeline.score({"burst": 0, "items": np.float32(sent + np.array([[0.5], [1]])).ravel()})
    assert list(display._picture._panel._errors) == pytest.approx([0.5, 1])  # its own, the absolute error
    rows, _ = where(display.picture(), BLUE, PLANES[1], RIGHT)
    assert rows.min() == 0 and rows.max() == pytest.approx(SIDE / 2 + 2, abs=1)


@pytest.mark.parametrize("name", ["class-model", "picture-model", "vector-model"])
def test_it_scores_a_users_own_codec_in_a_flowgraph(name):
    shape = semcom.encoder(RELEASED / name).codec.item_shape
    display = after(RELEASED / name, np.ones((4, *shape)), per_burst=2)
    assert display.summary()["scored"] == 4
    assert len(where(display.picture(), BLUE, 1000, RIGHT)[0])
