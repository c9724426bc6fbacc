"""The columns of other sensors, and of a sparse set of beams."""

import numpy as np
import pytest

from semcom.datasets import Dataset, import_dataset
from semcom.errors import InputError


def imported(folder, text, **options):
    said = []
    (folder / "t.csv").write_text(text)
    import_dataset(folder / "t.csv", folder / "data", warn=said.append, **options)
    return Dataset(folder / "data"), said


@pytest.mark.parametrize(
    "text",
    [
        "sequence,feature_0,feature_1,beam\n1,0.5,-2e-9,3\n1,,7,2\n",
        "Sequence;Beam;Feature 1 (dBm);FEATURE-0 [cm]\n1;3;-2e-9;0,5\n1;2;7;\n",
    ],
)
def test_features_and_a_beam_are_enough_and_stay_as_written(tmp_path, text):
    dataset, said = imported(tmp_path, text, beams=4)
    np.testing.assert_allclose(dataset.observed(0).features, [[0.5, -2e-9], [np.nan, 7]], rtol=1e-6)
    assert dataset.column("truth.beam").tolist() == [3, 2] and not said


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("sequence,feature_1,beam\n1,2,0\n", "lacks feature_0"),
        ("sequence,feature_0,Feature 0,beam\n1,2,3,0\n", "two columns named feature_0"),
        ("sequence,feature_0,beam\n1,2,0\n1,1e39,0\n", "line 3: an infinite feature"),
        ("sequence,power_1,power_5,beam\n1,2,3,0\n", "give the codebook's size as --beams"),
    ],
)
def test_what_is_wrong_with_them_is_named(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        imported(tmp_path, text)


def test_a_sparse_set_needs_no_columns_for_the_other_beams(tmp_path):
    dataset, said = imported(tmp_path, "sequence,power_1,power_3,beam\n1,2,1,2\n1,1,2,4\n", beams=6)
    np.testing.assert_equal(dataset.column("truth.power")[0], [np.nan, 2, np.nan, 1, np.nan, np.nan])
    assert dataset.column("truth.beam").tolist() == [2, 4] and not said
