"""`link selftest` on the stand-in USRPs, and on the real gr-soapy blocks."""

import json
import shutil

import pytest

from stand_in_radios import stand_in_radios  # noqa: F401

USRPS = "--to", "usrp:serial=AB12CD", "--from", "usrp:addr=192.0.2.7"
SOAPY = "--to", "soapy:driver=lime,serial=AB12CD", "--max-tx-gain", -6
PRIVATE = "AB12CD", "192.0.2.7", "31A5F2B", "MyB210"


def selftest(radios, kind, arguments, status, **settings):
    """The report, the folder, and what the radios saw. Nothing in the folder may be private."""
    options = "--freq", "915M", "--timeout", 60, "--json"  # the radios' clocks wait for a busy test machine
    process = radios.start(["-m", "semcom", "link", "selftest", *arguments, *options], kind, **settings)
    try:
        out, err = process.communicate(timeout=280)
    finally:
        process.kill()
    assert process.returncode == status, out + err
    log, folder = json.loads((radios.folder / "radio.json").read_text()), radios.folder / "selftest"
    assert log["breaches"] == [] and json.loads(out) == json.loads((folder / "report.json").read_text())
    files = [path for path in folder.rglob("*") if path.is_file()]
    assert sum(path.stat().st_size for path in files) < 3e6
    for path in files:
        if path.suffix in (".json", ".sigmf-meta"):
            assert not [word for word in (*PRIVATE, '"/', radios.folder.name) if word in path.read_text()]
    return json.loads(out), folder, log


def assert_replays_as_reported(cli, report, folder):
    sent = shutil.move(folder, cli.folder / "as-we-get-it")
    assert [each["waveform"] for each in report["waveforms"]] == ["burst", "ofdm", "stream"]
    for each in report["waveforms"]:
        replay = "link", "receive", sent / each["recording"], "--max-failure-rate", 0.05
        result = cli.json(*replay, status=0 if each["passed"] else 1)
        assert [result[key] for key in ("sent", "lost", "bler")] == [
            each[key] for key in ("sent", "lost", "bler")
        ]


@pytest.mark.slow
def test_usrps_get_their_gains_and_pass(stand_in_radios, cli):  # noqa: F811
    report, folder, log = selftest(stand_in_radios, "usrp", USRPS, 0, unity_gains=[22, 30])
    assert report["passed"] and report["cause"] is None and report["max_tx_gain_db"] == 59
    assert (report["chosen"]["tx_gain_db"], report["chosen"]["rx_gain_db"]) == (30, 12)
    assert report["receiver"]["mboard_id"] == "X310" and log["received_peak"] < 0.5
    assert all(each["snr_db"] > 35 and each["lost"] == 0 for each in report["waveforms"])
    assert_replays_as_reported(cli, report, folder)


@pytest.mark.slow
@pytest.mark.parametrize(("snr_db", "status"), [(45, 0), (8, 1)])
def test_a_soapy_radio_keeps_its_ceiling_and_a_failure_is_kept_too(stand_in_radios, cli, snr_db, status):  # noqa: F811
    report, folder, log = selftest(stand_in_radios, "soapy", SOAPY, status, snr_db=snr_db)
    gains_db = [probe["tx_gain_db"] for probe in report["probes"]]
    assert gains_db[0] == -12 and max(gains_db) <= -6 and ["gain", -12] in log["calls"]
    assert report["transmitter"]["kind"] == "soapy lime"
    assert report["passed"] if status == 0 else "too weak" in report["cause"]
    assert_replays_as_reported(cli, report, folder)


@pytest.mark.slow
def test_nothing_follows_a_first_probe_that_is_too_strong(stand_in_radios):  # noqa: F811
    report, folder, log = selftest(stand_in_radios, "usrp", USRPS, 1, unity_gains=[-12, 0])
    assert "attenuation" in report["cause"] and log["bursts"] == 1 and report["waveforms"] == []
    assert (folder / "probe.sigmf-data").stat().st_size > 0


def test_it_takes_only_radios_and_replaces_nothing_unasked(cli):
    assert "is no radio" in cli.error("link", "selftest", "--to", "x.sigmf-meta", "--out", "a")
    assert not (cli.folder / "a" / "report.json").exists()
    (cli.folder / "selftest").mkdir()
    (cli.folder / "selftest/report.json").write_text("mine")
    assert "--force" in cli.error("link", "selftest", "--to", "x.sigmf-meta")
