"""What is said about missing drivers."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import soapy_radios
from semcom.blocks.radio import packages
from semcom.cli import health
from semcom.errors import InputError


@pytest.fixture
def bare(monkeypatch, tmp_path):
    """A host with no images and no rules, and a module for an RTL-SDR only."""
    monkeypatch.setenv("UHD_IMAGES_DIR", str(tmp_path))
    monkeypatch.setattr(packages, "RULE_FOLDERS", [tmp_path])
    monkeypatch.setattr(packages, "soapy_drivers", lambda: ["rtlsdr"])
    return tmp_path


@pytest.mark.parametrize(
    ("manager", "device", "steps", "advice"),
    [
        ("apt", "soapy:driver=hackrf", ["apt soapysdr-module-hackrf"], "apt install soapysdr-module-hackrf"),
        (
            "conda",
            "soapy:serial=1, driver=lime",
            ["conda soapysdr-module-lms7"],
            "forge soapysdr-module-lms7",
        ),
        ("apt", "soapy:driver=plutosdr", [], "build SoapyPlutoSDR"),
        ("", "soapy:driver=hackrf", [], "build SoapyHackRF"),
        ("apt", "soapy:driver=hakrf", [], "name one of"),
        ("apt", "soapy:driver=rtlsdr", [], "udev"),
        ("apt", "usrp:serial=1", ["apt uhd-host", "images"], "sudo uhd_images_downloader"),
        ("conda", "USRP:type=b200", ["images"], "`uhd_images_downloader"),
        ("dnf", "soapy:driver=uhd", ["dnf soapy-uhd uhd-firmware"], "dnf install soapy-uhd"),
        ("apt", "usrp:addr=127.0.0.1", [], "connection"),
        ("apt", "usrp:", [], "connection"),
    ],
)
def test_what_is_missing_is_named_for_this_host(bare, monkeypatch, manager, device, steps, advice):
    monkeypatch.setattr(packages, "manager", lambda: manager)
    assert packages.steps(device) == steps
    assert advice in packages.remedy(device)


def test_doctor_lists_images_and_rules_and_is_not_content_with_none(bare):
    with pytest.raises(InputError, match="no images"):
        health.usrp()
    (bare / "60-rtl.rules").write_text('# ATTRS{idProduct}=="2838"\n')
    with pytest.raises(InputError, match="none for rtlsdr"):
        health.udev()
    (bare / "60-rtl.rules").write_text('ATTRS{idVendor}=="0bda", ATTRS{idProduct}=="2838", MODE="0666"\n')
    assert health.udev() == "rtlsdr in 60-rtl.rules"
    for name in ("usrp_b200_fw.hex", "usrp_b210_fpga.bin", "inventory.json"):
        (bare / name).touch()
    assert health.usrp().endswith(f"b200, b210 in {bare}") and not packages.steps("usrp:serial=1")
    with pytest.raises(InputError, match="none for uhd; rtlsdr in"):
        health.udev()


def test_doctor_lists_the_modules_that_load_and_opens_none(tmp_path):
    def soapy(**variables):
        command = [sys.executable, "-c", "from semcom.cli import health; print(health.soapy())"]
        return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)

    (tmp_path / "broken.so").write_text("no library")
    assert "no modules" in soapy(SOAPY_SDR_ROOT=str(tmp_path), SOAPY_SDR_PLUGIN_PATH=str(tmp_path)).stderr
    listed = soapy(**soapy_radios.environment(), STAND_IN_SOAPY=f"log={tmp_path / 'log'}").stdout
    assert "hackrf, lime" in listed and not (tmp_path / "log").exists()


def test_a_command_names_the_missing_driver(cli):
    assert "SoapySDR has no driver unheard" in cli.error(
        "link", "receive", "soapy:driver=unheard", "--freq", "1G"
    )


@pytest.mark.skipif(packages.manager() != "conda", reason="only conda has a second libstdc++")
def test_importing_the_package_loads_condas_libstdcxx_before_any_library_can_ask_for_the_systems():
    script = "import semcom; print(open('/proc/self/maps').read())"
    maps = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert os.path.realpath(Path(sys.base_prefix, "lib/libstdc++.so.6")) in maps
