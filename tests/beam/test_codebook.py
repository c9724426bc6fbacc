import numpy as np
import pytest

from semcom.beam.array import LinearArray
from semcom.beam.codebook import dft, read_codebook, steered
from semcom.errors import InputError

PAIR = LinearArray(2)


@pytest.mark.parametrize(("elements", "oversampling"), [(64, 1), (16, 4), (5, 1)])
def test_dft_beams_are_the_fourier_transform(elements, oversampling):
    h = np.random.default_rng(0).normal(size=(elements, 2)) @ [1, 1j]
    expected = np.fft.fftshift(np.fft.fft(h, elements * oversampling)) / np.sqrt(elements)
    np.testing.assert_allclose(dft(elements, oversampling).weights @ h, expected, atol=1e-10)


def test_beams_run_from_left_to_right():
    array, angles = LinearArray(16, position_m=(0, 0, 3)), np.array([-40, -5, 0, 30])
    users = np.column_stack([10 * np.tan(np.radians(angles)), [10] * 4, [3] * 4])
    assert steered(array, angles).beam_towards(array, users).tolist() == [0, 1, 2, 3]
    assert dft(16).beam_towards(array, users).tolist() == [3, 7, 8, 12]
    assert dft(16).gains(array, 0.5)[12] == pytest.approx(16)


@pytest.mark.parametrize(
    "text",
    [
        "i0,q0,i1,q1\n1,0,1,0\n2,0,0,-2\n",
        "Our array\n\nBeam;Phase_deg_0;Phase_deg_1\r\n0;0;0\r\n1;0;-90,0\r\n",
        "phase_deg_0,phase_deg_1,amplitude_0,amplitude_1\n0,0,3,3\n0,-90,1,1\n",
        "angle_deg\n0\n30\n",
    ],
)
def test_every_kind_of_table_gives_the_same_beams(tmp_path, text):
    (tmp_path / "beams.csv").write_text(text)
    weights = read_codebook(tmp_path / "beams.csv", PAIR).weights
    np.testing.assert_allclose(weights / weights[:, :1], [[1, 1], [1, -1j]], atol=1e-12)
    np.testing.assert_allclose(abs(weights), np.sqrt(0.5))


def test_a_numpy_file(tmp_path):
    np.save(tmp_path / "w.npy", np.asfortranarray(3 * dft(2, 2).weights))
    np.testing.assert_allclose(read_codebook(tmp_path / "w.npy", PAIR).weights, dft(2, 2).weights)
    np.save(tmp_path / "w.npy", np.array([{}]))
    with pytest.raises(InputError, match="not an array of numbers"):
        read_codebook(tmp_path / "w.npy", PAIR)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("i0,q0\n1,0\n", "for 1 elements and the array has 2"),
        ("i0,q0,i1\n1,0,1\n", "a q column"),
        ("i0,q0,i1,q1\n1,0,1,0\n0,0,0,0\n", "beam 1"),
        ("i0,q0,i1,q1\n1,0,1,0\n1,,1,0\n", "beam 1"),
        ("angle_deg\n120\n", "-90 to 90"),
        ("a,b\n1,2\n", "not a codebook"),
    ],
)
def test_bad_tables_are_refused(tmp_path, text, cause):
    (tmp_path / "beams.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_codebook(tmp_path / "beams.csv", PAIR)
