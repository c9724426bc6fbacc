"""`Air` on the stand-in USRPs, on the real gr-soapy blocks, and through the bridge."""

import json
import signal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphs import free_address
from semcom.air import Air, AirWarning
from semcom.blocks.radio.bridge import Cutter
from semcom.modem import Framer
from semcom.recording import open_recording
from stand_in_radios import RADIOS, stand_in_radios  # noqa: F401

pytestmark = pytest.mark.filterwarnings("error::semcom.air.AirWarning")
X = np.random.default_rng(0).standard_normal(300_000)
CALLS = [(1, None), (20_000, None), (100_001, 10), (20_000, 20)]
PROGRAM = """
    import json, weakref, numpy as np
    from gnuradio import uhd
    from semcom.air import Air
    x, results = np.random.default_rng(0).standard_normal(300_000), []
    opened, start = [], uhd.usrp_sink.start
    uhd.usrp_sink.start = lambda radio: opened.append(weakref.ref(radio)) or start(radio)
    with Air(**{arguments}, record="run.sigmf-meta") as air:
        for number, (size, snr_db) in enumerate({calls}):
            np.save(f"y{{number}}", air.send(x[:size], snr_db))
            results.append([air.last.snr_db, air.last.snr_by, air.last.reached])
    print(json.dumps([results, air.summary(), sum(radio() is not None for radio in opened)]))
"""


def assert_replays(folder, calls):
    with Air(replay=folder / "run.sigmf-meta") as air:
        for number, (size, snr_db) in enumerate(calls):
            assert np.array_equal(air.send(X[:size], snr_db), np.load(folder / f"y{number}.npy"))


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "snr_by"), [("usrp", "level"), ("soapy", "noise")])
def test_radios_reach_the_snr_and_replay(stand_in_radios, kind, snr_by):  # noqa: F811
    program = PROGRAM.format(arguments=RADIOS[kind] | {"snr_by": snr_by, "tx_gain": 20}, calls=CALLS)
    (results, summary, still_open), log = stand_in_radios.run(program, kind)
    assert results[1][0] > 30 and [each[1:] for each in results[2:]] == [[snr_by, True]] * 2
    assert [each[0] for each in results[2:]] == pytest.approx([10, 20], abs=0.3)
    assert (summary["bursts"], summary["lost"], still_open) == (5, 0, 0) and ["gain", 20] in log["calls"]
    assert_replays(stand_in_radios.folder, CALLS)


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "snr_by", "setting_db"), [("usrp", "level", -10), ("soapy", "noise", 0)])
def test_ofdm_is_set_lower_on_radios_only_for_a_lower_level(stand_in_radios, kind, snr_by, setting_db):  # noqa: F811
    """At -8 dB the error of one burst's gain scatters its SNR by 0.25 dB, so that call takes five."""
    arguments, calls = RADIOS[kind] | {"waveform": "ofdm", "snr_by": snr_by}, [(20_000, 20), (300_000, -8)]
    (results, summary, _), _ = stand_in_radios.run(PROGRAM.format(arguments=arguments, calls=calls), kind)
    assert [each[0] for each in results] == pytest.approx([20, -8], abs=0.5) and summary["lost"] == 0
    assert open_recording(stand_in_radios.folder / "run.sigmf-meta").info["semcom:min_snr_db"] == setting_db
    assert_replays(stand_in_radios.folder, calls)


@pytest.mark.slow
def test_one_usrp_whose_overflows_erase_bursts(stand_in_radios):  # noqa: F811
    arguments, calls = (
        {"to": "usrp:serial=A", "freq": 915e6, "burst_symbols": 4000, "timeout_s": 20},
        [(100_001, 15)],
    )
    program = PROGRAM.format(arguments=arguments, calls=calls)
    (_, summary, _), log = stand_in_radios.run(program, "usrp", overflow_every=40_000)
    assert summary["lost"] == summary["overflows"] == log["overflows"] == 2
    assert summary["bursts"] == log["bursts"] == 13
    with pytest.warns(AirWarning, match="2 of 13"):
        assert_replays(stand_in_radios.folder, calls)


@pytest.mark.slow
@pytest.mark.parametrize("kind", RADIOS)
def test_the_bridge_lends_its_radios_to_one_program_after_another(stand_in_radios, kind):  # noqa: F811
    pull, push, radios = free_address(), free_address(), RADIOS[kind]
    options = [
        "--to",
        radios["to"],
        "--from",
        radios["source"],
        "--freq",
        "915M",
        "--pull",
        pull,
        "--push",
        push,
    ]
    bridge = stand_in_radios.start(["-m", "semcom", "link", "bridge", *options, "--json"], kind)
    try:
        for size in (100_001, 8000):
            with Air(pull, push, snr_db=12, timeout_s=90) as air:
                assert air.exchange(X[:size]).reached
                assert air.exchange(X[:size], 25).reached
    finally:
        bridge.send_signal(signal.SIGINT)
        out, _ = stand_in_radios.finish(bridge)
    assert json.loads(out)["bursts"] == 6


def test_the_bridge_takes_only_radios(cli):
    assert "name a radio" in cli.error("link", "bridge")
    assert "is no radio" in cli.error("link", "bridge", "--to", "run.sigmf-meta")


@given(
    lengths=st.lists(st.integers(1, 300), min_size=1, max_size=5),
    gap=st.sampled_from([0, 100, 10_000]),
    cuts=st.lists(st.integers(0, 6000), max_size=8).map(sorted),
)
def test_the_bridge_finds_the_same_bursts_however_samples_come(lengths, gap, cuts):
    frames = [Framer().frame(np.ones(length)) for length in lengths]
    cutter, stream = Cutter(), np.concatenate([np.pad(frame, (gap, 0)) for frame in frames])
    bursts = [burst for piece in np.split(stream, cuts) for burst in cutter.push(piece)]
    assert [np.trim_zeros(each).tolist() for each in bursts] == [
        np.trim_zeros(each).tolist() for each in frames
    ]
    assert all(not burst[:32].any() and not burst[-16:].any() and len(burst) < 6000 for burst in bursts)
