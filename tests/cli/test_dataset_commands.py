import numpy as np
import pytest
from PIL import Image

import toy_street as toy
from semcom.datasets import (
    Dataset,
    DatasetWriter,
    Episode,
    Measurements,
    Observed,
    write_dataset,
    write_measurements,
)
from semcom.plots import street, style

TABLE = "sequence,x,y,blocked,power_0,power_1\n$a^$,1,2,0,1,2\n$a^$,2,2,1,3,2\nb,3,2,0,1,2\nb,4,2,0,1,2\n"


def test_import_info_and_show(cli, tmp_path):
    (tmp_path / "table.csv").write_text(TABLE)
    imported = cli.json("dataset", "import", "table.csv", "drive")
    assert imported == cli.json("dataset", "info", "drive")
    expected = {"samples": 4, "sequences": 2, "beams": 2, "blocked_fraction": 0.25, "beam_counts": [1, 3]}
    assert {key: imported[key] for key in expected} == expected
    assert "1, best for 75.0%" in cli("dataset", "info", "drive").stdout
    cli("dataset", "show", "drive")
    assert Image.open(tmp_path / "drive.png").width == 1300
    assert "--force" in cli.error("dataset", "import", "table.csv", "drive")
    cli("dataset", "import", "table.csv", "drive", "--force")
    assert "2 frames" in cli.error("dataset", "show", "drive", "--frame", 2, "--force")
    assert "0 to 1" in cli.error("dataset", "show", "drive", "--sequence", 2, "--force")
    assert "not a dataset" in cli.error("dataset", "info", "table.csv")
    assert "no DeepSense index" in cli.error("dataset", "import", "drive", "other")


def test_info_reads_an_unfinished_dataset_and_finds_a_bad_picture(cli, tmp_path):
    writer = DatasetWriter(tmp_path / "street", toy.description())
    writer.put(1, Episode(Observed([0], images=[[b"no picture"]])))
    assert "lacks 3" in cli("dataset", "info", "street").stderr
    assert "00001.zip" in cli("dataset", "info", "street", "--check", status=2).stderr


def test_the_picture_shows_the_frames_rays_and_rates(tmp_path):
    write_dataset(tmp_path, toy.description(1), [episode := toy.episode(0)])
    panels = {axes.get_title(): axes for axes in street.draw(Dataset(tmp_path), frame=3).axes}
    assert {"near", "near: labels", "far", "far: labels"} <= set(panels)
    drawn = [line.get_ydata() for line in panels["Every beam in this frame"].lines]
    np.testing.assert_allclose(drawn, episode.truth.rate[6:8], rtol=1e-6)
    bounced = [line.get_xydata() for line in panels["From above"].lines if len(line.get_xydata()) == 3]
    np.testing.assert_allclose([ray[:, 1] for ray in bounced], [[-9, 12, -2], [-9, 12, 5]])
    np.testing.assert_allclose([ray[2, 0] for ray in bounced], episode.truth.position_m[6:8, 0])


@pytest.mark.parametrize(
    ("fields", "title"),
    [
        ({}, "From above"),
        ({"position_m": [[1, 2], [np.nan, 2]]}, "From above"),
        ({"box": [[0, 0, 1, 1]] * 2}, "camera: box, with no image"),
        ({"labels": {"$c^$": np.ones((2, 4, 4), bool)}, "beam": [1, -1]}, r"\$c^\$: labels"),
        ({"power": [[0, 0], [0, 0]], "time_s": [1, 1]}, "Every beam in this frame"),
    ],
)
@pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")
def test_sparse_measurements_can_be_drawn(tmp_path, fields, title):
    write_measurements(tmp_path / "data", Measurements([1, 1], **fields))
    figure = street.draw(Dataset(tmp_path / "data"))
    style.save(figure, tmp_path / "picture.png")
    assert title in [axes.get_title() for axes in figure.axes]
