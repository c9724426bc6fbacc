"""`Air` on a waveform that it knows only by its contract."""

import numpy as np
import pytest

import toy_plugins
from graphs import free_address
from semcom.air import Air

X = np.random.default_rng(0).standard_normal(40_001)


@pytest.mark.filterwarnings("ignore::semcom.air.AirWarning")
@pytest.mark.parametrize("to", [None, "socket"])
@pytest.mark.parametrize(("waveform", "bursts"), [("multitone", 3), ("narrow", 201)])
def test_a_call_has_its_snr_and_replays(request, monkeypatch, tmp_path, waveform, bursts, to):
    if waveform == "narrow":
        toy_plugins.install(monkeypatch)
    else:
        request.getfixturevalue("installed")
    path = tmp_path / "run.sigmf-meta"
    with Air(to and free_address(), snr_db=20, waveform=waveform, record=path, timeout_s=60) as air:
        y = air.send(X)
    assert (air.last.bursts, air.last.lost) == (bursts, 0)
    measured_db = 10 * np.log10(np.mean(X**2) / np.mean((y - X) ** 2))
    assert air.last.snr_db == pytest.approx(measured_db, abs=0.01)
    if to:
        assert measured_db == pytest.approx(20, abs=0.2) and air.last.reached
    else:  # these plain receivers lose 2 or 3 dB to noise that comes before them, and the result says so
        assert 16.5 < measured_db < 19 and not air.last.reached
    with Air(replay=path) as air:
        assert np.array_equal(air.send(X), y)
