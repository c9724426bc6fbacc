"""Every command sees a picture as a viewer shows it, and hears of what is left out."""

import io
import struct
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from semcom.datasets import Dataset, decode_image
from semcom.errors import InputError
from semcom.io import pictures
from semcom.io.cameras import open_camera
from semcom.link.sources.arrays import ArraySource
from semcom.link.sources.source import Request
from semcom.vision.examples import open_examples
from semcom.vision.sources import open_images

RAMP = np.linspace(8, 232, 64).round().astype(np.uint8).reshape(8, 8)


def sent(path):
    return ArraySource("m", (3, 8, 8), picture=True).open(str(path), Request())


def by_every_reader(path):
    """The link's item, the segmenter's image and a camera's frame."""
    item = np.rint(255 * sent(path).items[0]).transpose(1, 2, 0)
    return item, next(iter(open_images(path)))[1](), open_camera(path.parent, 1).at(0)[1]


def tagged(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return exif


@pytest.mark.parametrize(
    ("name", "image"),
    [
        ("float.tif", Image.fromarray(RAMP / np.float32(255))),
        ("deep.png", Image.fromarray(RAMP.astype(np.uint16) * 257)),
        ("deep.tif", Image.fromarray(RAMP.astype(np.uint16) * 257)),
        (
            "big-endian.tif",
            Image.frombytes("I;16B", (8, 8), (RAMP.astype(int) * 257).astype(">u2").tobytes()),
        ),
        ("deep.pgm", Image.fromarray(RAMP.astype(np.int32) * 257)),
        ("palette.png", Image.fromarray(RAMP).convert("RGB").quantize(64)),
        ("palette.gif", Image.fromarray(RAMP)),
        ("ink.tif", Image.fromarray(RAMP).convert("CMYK")),
        ("opaque.png", Image.fromarray(RAMP).convert("RGBA")),
    ],
)
def test_every_depth_gives_the_same_picture(tmp_path, name, image):
    image.save(tmp_path / name)
    for pixels in by_every_reader(tmp_path / name):
        assert np.array_equal(pixels, np.dstack([RAMP] * 3))


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.webp"])
@pytest.mark.parametrize(
    ("orientation", "stored"), [(2, RAMP[:, ::-1]), (3, RAMP[::-1, ::-1]), (6, np.rot90(RAMP))]
)
def test_pictures_are_turned_upright(tmp_path, name, orientation, stored):
    Image.fromarray(stored).save(tmp_path / name, exif=tagged(orientation), lossless=True)
    for pixels in by_every_reader(tmp_path / name):
        assert np.array_equal(pixels[..., 0], RAMP)


@pytest.mark.parametrize("ink", [0, 255])
@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_a_drawing_on_a_clear_ground_stays_visible(tmp_path, ink, mode):
    drawn = RAMP > 100
    image = Image.fromarray(np.dstack([np.full((8, 8), ink), 255 * drawn]).astype(np.uint8)).convert("RGBA")
    (image.quantize() if mode == "P" else image.convert(mode)).save(tmp_path / "a.png")
    for pixels in by_every_reader(tmp_path / "a.png"):
        assert np.array_equal(pixels[..., 1], np.where(drawn, ink, 128))


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (RAMP.astype(np.float32), "range from 8 to 232"),
        (RAMP / np.float32(116) - 1, "range from -0.931 to 1"),
        (np.full((8, 8), np.nan, np.float32), "not finite"),
        (RAMP.astype(np.int32), "32-bit whole numbers from 8 to 232"),
        (RAMP.astype(np.uint16), "would all be black"),
    ],
)
def test_a_picture_with_no_known_white_is_refused(tmp_path, values, cause):
    Image.fromarray(values).save(tmp_path / "a.tif")
    with pytest.raises(InputError, match=cause):
        sent(tmp_path / "a.tif")


@pytest.mark.parametrize(("low", "high"), [(-1, 1), (0, 255), (-2.1, 2.6)])
def test_an_array_of_pictures_in_another_range_is_refused(tmp_path, low, high):
    np.save(tmp_path / "a.npy", np.linspace(low, high, 384).reshape(2, 3, 8, 8))
    with pytest.raises(InputError, match=f"range from {low} to {high}"):
        sent(tmp_path / "a.npy")


@pytest.mark.parametrize(("name", "cause"), [("a.npz", "NumPy .npz"), ("a.MKV", "MKV"), ("a.HEIC", "HEIC")])
def test_other_formats_are_refused_by_name(tmp_path, name, cause):
    with (tmp_path / name).open("wb") as file:
        np.savez(file, RAMP)
    with pytest.raises(InputError, match=f"{cause} (archive|video|files)"):
        sent(tmp_path / name)


def test_a_folder_gives_its_pages_and_links_and_counts_the_rest(tmp_path):
    folder, greys = tmp_path / "in", [Image.new("L", (8, 8), 40 * n) for n in range(6)]
    folder.mkdir()
    (tmp_path / "elsewhere").mkdir()
    greys[0].save(folder / "2.jfif")
    greys[1].save(folder / "10.tif", save_all=True, append_images=greys[2:4])
    greys[4].save(tmp_path / "elsewhere/a.gif", save_all=True, append_images=greys[5:])
    (folder / "linked").symlink_to(tmp_path / "elsewhere")
    (folder / "loop").symlink_to(tmp_path)
    (folder / "gone.png").symlink_to("nothing")
    for name in ("a.HEIC", "b.heic", ".c.png", ".DS_Store"):
        (folder / name).touch()
    said = list(sent(folder).notes)
    assert np.rint(255 * sent(folder).items[:, 0, 0, 0]).tolist() == [0, 40, 80, 120, 160, 200]
    assert [name for name, _ in open_images(folder, warn=said.append)][:3] == ["2", "10/000000", "10/000001"]
    camera = open_camera(folder, 1, said.append)
    assert [camera.at(n)[1][0, 0, 0] for n in range(6)] == [0, 40, 80, 120, 160, 200]
    assert said == said[:1] * 3
    assert all(each in said[0] for each in ("5 of the 8", "2 .heic", "1 hidden", "1 broken", "1 second link"))


@pytest.mark.parametrize("mode", ["1", "L", "P", "I;16", "I", "F"])
def test_label_maps_keep_their_values(tmp_path, mode):
    labels = RAMP % (2 if mode == "1" else 5)
    image = Image.fromarray(labels.astype({"1": bool, "I;16": "u2", "I": "i4", "F": "f4"}.get(mode, "u1")))
    if mode == "P":
        image.putpalette(range(200, 215))
    for kind in ("images", "labels"):
        (tmp_path / kind).mkdir()
    image.save(tmp_path / "labels/a.tif")
    for name in ("a.png", "b.png"):
        Image.fromarray(RAMP).save(tmp_path / "images" / name)
    said = []
    assert np.array_equal(open_examples(tmp_path, "all", warn=said.append)[0][1], labels)
    assert "1 of 2 images that have no label map" in said[0]


def test_an_import_stores_pictures_upright_in_8_bits_and_labels_as_they_are(cli, tmp_path):
    Image.fromarray(RAMP[::-1, ::-1]).save(tmp_path / "turned.jpg", exif=tagged(3), quality=100)
    Image.fromarray(RAMP.astype(np.uint16) * 257).save(tmp_path / "deep.png")
    Image.fromarray(RAMP).save(tmp_path / "plain.jpg", quality=100)
    Image.fromarray(RAMP.astype(np.uint16) % 3).save(tmp_path / "map.png")
    rows = [f"1,{n},2,{name},map.png" for n, name in enumerate(["turned.jpg", "deep.png", "plain.jpg"])]
    (tmp_path / "t.csv").write_text("\n".join(["sequence,time,beam,image_cam,labels_cam", *rows]))
    cli("dataset", "import", "t.csv", "data", "--beams", 8)
    observed = Dataset(tmp_path / "data").observed(0)
    for frame in range(3):
        assert np.abs(observed.image(0, frame)[..., 0].astype(int) - RAMP).max() < 8
        assert np.array_equal(observed.label_map(0, frame), RAMP % 3)
    assert observed.images[0][2] == (tmp_path / "plain.jpg").read_bytes()


def test_a_picture_stored_with_a_tag_stays_as_its_boxes_knew_it():
    Image.fromarray(RAMP).save(file := io.BytesIO(), "JPEG", exif=tagged(3), quality=100)
    assert np.abs(decode_image(file.getvalue())[..., 0].astype(int) - RAMP).max() < 3


@pytest.mark.filterwarnings("ignore")
@given(st.sampled_from(pictures.FORMATS), st.integers(0, 400), st.binary(max_size=4), st.booleans())
def test_a_damaged_file_raises_nothing_but_an_input_error(kind, place, junk, cut):
    Image.fromarray(RAMP).save(file := io.BytesIO(), kind, exif=tagged(6))
    data = file.getvalue()
    data = data[:place] + junk + (b"" if cut else data[place + len(junk) :])
    try:
        assert pictures.decode(data, "a").rgb().shape[2] == 3
    except InputError as error:
        assert str(error).startswith("a ")


def deep_colour_png(values):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = struct.pack(">IIBBBBB", 8, 8, 16, 2 if values.shape[2] == 3 else 6, 0, 0, 0)
    rows = zlib.compress(b"".join(b"\0" + row.astype(">u2").tobytes() for row in values))
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", rows) + chunk(b"IEND", b"")


def test_deep_colours_are_scaled_and_refused_if_all_would_be_black():
    colours = np.dstack([RAMP.astype(int)] * 3)
    assert np.array_equal(pictures.decode(deep_colour_png(colours * 257), "a.png").rgb(), colours)
    with pytest.raises(InputError, match="would all be black"):
        pictures.decode(deep_colour_png(colours), "a.png")
    black_on_clear = np.dstack([0 * colours, 65535 * (RAMP > 100)])
    assert set(pictures.decode(deep_colour_png(black_on_clear), "a.png").rgb().ravel()) == {0, 128}
