"""`link sweep --report-delay`, and the rivals that it meets."""

import numpy as np
import pytest

from semcom.link.codecs.conventional.adaptive import Adaptive
from small_rival import small_pictures, small_rival

FADING = "--rician-k", -100, "--doppler", 5, "--continuous-fading"


@pytest.fixture
def sweep(cli):
    small_rival(cli.folder / "m")
    np.save(cli.folder / "items.npy", small_pictures(4))
    return "link", "sweep", "--model", "m", "--items", "items.npy", "--interval", 0.01, "--force"


@pytest.fixture
def told(monkeypatch):
    """By codec: the SNR of each burst that it decoded, and the one that it was told for each."""
    found, encode, decode = {}, Adaptive.encode, Adaptive.decode

    def encoding(self, items, *state):
        found.setdefault(self.name, ([], []))[1].extend(each.snr_db for each in state)
        return encode(self, items, *state)

    def decoding(self, bursts):
        found[self.name][0].extend(burst.snr_db for burst in bursts)
        return decode(self, bursts)

    monkeypatch.setattr(Adaptive, "encode", encoding)
    monkeypatch.setattr(Adaptive, "decode", decoding)
    return found


@pytest.mark.slow
@pytest.mark.parametrize(("delay_s", "lag"), [(0, 1), (0.025, 3)])
def test_each_model_is_told_what_was_measured_a_delay_earlier_in_the_same_fades(
    cli, sweep, told, delay_s, lag
):
    small_rival(cli.folder / "twin")
    options = "--model", "twin", "--rival", "none", "--snr", 25, "--bursts", 8, "--ppm", 20
    record = cli.json(*sweep, *FADING, *options, "--report-delay", delay_s)
    measured, states = told["m"]
    assert states == [None] * lag + measured[:-lag] and np.ptp(measured) > 2
    assert told["twin"] == told["m"] and record["plan"]["report_delay_s"] == delay_s


@pytest.mark.slow
def test_the_rival_adapts_from_the_same_reports_and_the_envelope_takes_the_best(cli, sweep, told):
    pytest.importorskip("ldpc")
    rivals = "--rival-rate", "qpsk:1/4", "--rival-margin", 2, "--rival-margin", -6, "--rival-analog"
    record = cli.json(*sweep, *rivals, "--snr", 12, "--bursts", 4, "--report-delay", 0)
    points = {point["model"]: point for point in record["points"] if point["scheme"] != "envelope"}
    measured, states = told["adaptive:2dB"]
    assert states == [None, *measured[:-1]] and measured == pytest.approx([12] * 4, abs=2)
    assert [points[name]["failed"] for name in ("adaptive:2dB", "adaptive:-6dB")] == [0, 3]
    rivals = [point for point in points.values() if point["scheme"] in ("fixed", "adaptive", "analog")]
    (envelope,) = (point for point in record["points"] if point["scheme"] == "envelope")
    assert len(rivals) == 4 and envelope["with_lost_psnr_db"] == max(p["with_lost_psnr_db"] for p in rivals)


def test_a_return_path_that_cannot_be_is_refused(cli, sweep):
    assert "--report-to" in cli.error(*sweep, "--report-delay", 0, "--to", "x.sigmf-meta")
    assert "between 0 and 60" in cli.error(*sweep, "--report-delay", "nan")
    assert "stream waveform" in cli.error("link", "sweep", "--model", "stream", "--report-delay", 0)
    assert "need a rival" in cli.error(*sweep, "--rival", "none", "--rival-analog")
    assert not (cli.folder / "sweep-out").exists()
