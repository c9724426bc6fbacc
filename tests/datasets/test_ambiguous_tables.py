"""Placeholders and units that a beam table does not spell out."""

import numpy as np
import pytest

from semcom.datasets import Dataset, Measurements
from semcom.datasets.drops import with_blockage


@pytest.mark.parametrize("none", ["0,0,0,0", "-1,-1,-1,-1"])
def test_a_detectors_placeholder_is_no_box(cli, none):
    rows = f"1,0,{none},1\n1,0.1,{none},1\n1,0.2,0.5,0.4,0.6,0.5,2\n1,0.3,0,0,0.55,0.5,3\n"
    (cli.folder / "t.csv").write_text("sequence,time,box_x0,box_y0,box_x1,box_y1,beam\n" + rows)
    cli("dataset", "import", "t.csv", "d", "--beams", 8)
    boxes = Dataset(cli.folder / "d").column("observed.box")
    assert np.isfinite(boxes).all((1, 2)).tolist() == [False, False, True, True]


def test_powers_that_may_be_decibels_are_asked_about(cli):
    rows = "".join(f"1,{n / 10},{'9,20' if 20 <= n < 25 else '24,35'}\n" for n in range(40))
    (cli.folder / "t.csv").write_text("sequence,time,power_0,power_1\n" + rows)
    assert "Are these dB?" in cli.error("dataset", "import", "t.csv", "d")
    assert cli.json("dataset", "import", "t.csv", "d", "--power-unit", "db")["blocked_fraction"] == 5 / 40
    cli("dataset", "import", "t.csv", "e", "--power-unit", "linear")
    (cli.folder / "t.csv").write_text("sequence,time,power_0 (linear),power_1 (linear)\n" + rows)
    cli("dataset", "import", "t.csv", "f")
    assert all(Dataset(cli.folder / name).column("truth.power").max() == 35 for name in "ef")


def test_boxes_in_a_deepsense_index_are_refused_by_name(cli):
    (cli.folder / "t.csv").write_text('index,unit1_bbox,unit1_beam_index\n1,"[[96, 270, 192, 324]]",9\n')
    assert "boxes in unit1_bbox" in cli.error("dataset", "import", "t.csv", "d")


def test_a_sweep_that_lacks_its_strong_beam_is_no_blockage():
    power = np.tile([1, 0.01, 0.01, 0.01], (40, 1))
    power[5, 0], power[20:25, 0] = np.nan, 0.01
    blocked = with_blockage(Measurements(np.zeros(40), power=power), 8)[0].blocked
    assert np.isnan(blocked[5]) and np.nansum(blocked) == 5
