"""Every way into the modem refuses what it could only misread."""

import numpy as np
import pytest

from semcom.errors import InputError
from semcom.modem import waveform

CODES = {"burst": None, "long": waveform.PointCode(0, np.ones((1, 40_000))), "stream": None}


@pytest.fixture(params=CODES)
def modem(request):
    return waveform.named(request.param.replace("long", "burst"), CODES[request.param])


@pytest.mark.parametrize("shape", [(2, 2), (2, 500), (500, 2), (1, 2, 2)])
def test_two_antennas(modem, shape):
    framer, synchroniser = modem.framer(-14, 1, 0.1, 1e6), modem.synchroniser(1e6)
    for take in (framer.frame, synchroniser.push):
        with pytest.raises(InputError, match="one antenna"):
            take(np.ones(shape, np.complex64))
    assert (framer.count, synchroniser.position) == (0, 0)


@pytest.mark.parametrize("shape", [(1, -1), (-1, 1)])
def test_a_single_row_or_column_is_taken(modem, shape):
    payload = np.array([1j, 1j])
    frame, same = (modem.framer(-14, 1, 0.1, 1e6).frame(each) for each in (payload, payload.reshape(shape)))
    np.testing.assert_array_equal(frame, same)
    assert len(modem.synchroniser(1e6).push(np.pad(frame, 1000).reshape(shape))) == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([1, np.nan],), "NaN"),
        (([1, np.inf],), "NaN"),
        (([1, 1], 1 << 20), "20 bits"),
        (([1, 1], 0, np.nan), "gain"),
    ],
)
def test_what_no_frame_can_hold(modem, arguments, cause):
    framer = modem.framer(-14, 1, 0.1, 1e6)
    with pytest.raises(InputError, match=cause):
        framer.frame(*arguments)
    assert framer.count == 0
