"""What a radio needs besides GNU Radio, whether it is here, and how to get it. Nothing searches for devices.

Run as a program with a radio's name, it prints the launcher's steps: a package manager and its packages,
or `images`.
"""

import ctypes
import os
import re
import shutil
import sys
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

RULE_FOLDERS = ("/etc/udev/rules.d", "/run/udev/rules.d", "/usr/lib/udev/rules.d", "/lib/udev/rules.d")
INSTALL = {"conda": "conda install -c conda-forge", "apt": "sudo apt install", "dnf": "sudo dnf install"}
DOWNLOAD_IMAGES = "uhd_images_downloader -t b2xx"
FIRMWARE = "usrp_b200_fw.hex"  # without it UHD does not even see a B200


@dataclass(frozen=True)
class Module:
    project: str
    usb_id: str  # as a udev rule for the radio has it
    conda: str
    apt: str = ""
    dnf: str = ""


MODULES = {
    "airspy": Module("SoapyAirspy", "60a1", "soapysdr-module-airspy", "soapysdr-module-airspy"),
    "bladerf": Module("SoapyBladeRF", "2cf0", "soapysdr-module-bladerf", "soapysdr-module-bladerf"),
    "hackrf": Module("SoapyHackRF", "6089", "soapysdr-module-hackrf", "soapysdr-module-hackrf"),
    "lime": Module("LimeSuite", "6108", "soapysdr-module-lms7", "soapysdr-module-lms7 limesuite-udev"),
    "plutosdr": Module("SoapyPlutoSDR", "b673", "soapysdr-module-plutosdr"),
    "remote": Module("SoapyRemote", "", "soapysdr-module-remote", "soapysdr-module-remote"),
    "rtlsdr": Module(
        "SoapyRTLSDR", "2838", "soapysdr-module-rtlsdr", "soapysdr-module-rtlsdr", "soapy-rtlsdr"
    ),
    "uhd": Module("SoapyUHD", "2500", "soapysdr-module-uhd", "soapysdr-module-uhd", "soapy-uhd"),
}


class _Pairs(ctypes.Structure):
    _fields_ = (
        ("size", ctypes.c_size_t),
        ("keys", ctypes.POINTER(ctypes.c_char_p)),
        ("values", ctypes.POINTER(ctypes.c_char_p)),
    )


def manager() -> str:
    """The package manager that this Python's GNU Radio is likely to come from, if any."""
    if Path(sys.base_prefix, "conda-meta").is_dir():
        return "conda"
    return "apt" if shutil.which("apt-get") else "dnf" if shutil.which("dnf") else ""


def soapy_drivers() -> list[str]:
    """Those that load. SoapySDR's Python module is a separate package, so this asks gr-soapy's library."""
    library = ctypes.CDLL(import_module("gnuradio.soapy.soapy_python").__file__)
    library.SoapySDR_listModules.restype = ctypes.POINTER(ctypes.c_char_p)
    library.SoapySDR_getLoaderResult.restype = _Pairs
    library.SoapySDR_loadModules()
    count = ctypes.c_size_t()
    paths = library.SoapySDR_listModules(ctypes.byref(count))
    results = [library.SoapySDR_getLoaderResult(path) for path in paths[: count.value]]
    return sorted({each.keys[n].decode() for each in results for n in range(each.size) if not each.values[n]})


def uhd_images() -> list[Path]:
    """The files in the first folder that UHD would look in."""
    folders = [Path(each) for each in os.environ.get("UHD_IMAGES_DIR", "").split(os.pathsep) if each]
    shared = Path(os.environ.get("UHD_PKG_PATH") or _uhd_prefix(), "share/uhd")
    folders += [shared / "images", *shared.glob("*/images")]
    folder = next(filter(Path.is_dir, folders), folders[0])
    return sorted(folder.glob("usrp*"))


def _uhd_prefix() -> Path:
    import_module("gnuradio.uhd")
    maps = Path("/proc/self/maps")
    loaded = re.search(r"/.*/libuhd\.so", maps.read_text() if maps.exists() else "")
    above = Path(loaded[0]).parents if loaded else ()
    return next((each for each in above if (each / "share/uhd").is_dir()), Path(sys.base_prefix))


def udev_rules() -> dict[str, str]:
    """For each driver whose radio has a rule, the name of the rule's file."""
    found: dict[str, str] = {}
    for path in (path for folder in RULE_FOLDERS for path in sorted(Path(folder).glob("*.rules"))):
        text = path.read_text(errors="replace") if os.access(path, os.R_OK) else ""
        for name, module in MODULES.items():
            if module.usb_id and re.search(rf'(?im)^[^#\n]*id(Vendor|Product)}}=="{module.usb_id}"', text):
                found.setdefault(name, path.name)
        if "iio_info" in text and shutil.which("iio_info"):  # libiio's rule asks it, and lists no ids
            found.setdefault("plutosdr", path.name)
    return found


def get_module(driver: str) -> str:
    if driver not in MODULES:
        return f"install its SoapySDR module, or name one of {', '.join(MODULES)}"
    module = MODULES[driver]
    if packages := getattr(module, manager(), ""):
        return f"run `{INSTALL[manager()]} {packages}`"
    return f"build {module.project}, or use conda-forge's GNU Radio with its {module.conda}"


def get_images() -> str:
    commands = {
        "apt": f"{INSTALL['apt']} uhd-host && sudo {DOWNLOAD_IMAGES}",
        "dnf": f"{INSTALL['dnf']} uhd-firmware",
    }
    return f"run `{commands.get(manager(), DOWNLOAD_IMAGES)}`"


def _lacks(device: str) -> tuple[str, bool]:
    """The SoapySDR driver that `device` names and that is not here, and whether it may need images."""
    library, _, arguments = device.partition(":")
    pairs = {key.strip(): value.strip() for key, _, value in (p.partition("=") for p in arguments.split(","))}
    driver = pairs.get("driver", "") if library.lower() == "soapy" else ""
    on_usb = pairs.get("type", "b200") == "b200" and not pairs.keys() & {"addr", "addr0", "resource"}
    usrp = on_usb and "=" in arguments and (library.lower() == "usrp" or driver == "uhd")
    return (
        driver if driver and driver not in soapy_drivers() else "",
        usrp and FIRMWARE not in (path.name for path in uhd_images()),
    )


def remedy(device: str) -> str:
    """What to do about a radio that would not open."""
    driver, images = _lacks(device)
    if driver:
        return f"SoapySDR has no driver {driver} here, so {get_module(driver)}"
    if images:
        return f"check its connection and settings; a USRP on USB also needs UHD's images, so {get_images()}"
    return "check its connection and settings, and on USB its udev rule with gr-semcom doctor"


def steps(device: str) -> list[str]:
    (driver, images), by = _lacks(device), manager()
    packages = getattr(MODULES.get(driver), by, "").split()
    if images:
        packages += {"apt": ["uhd-host"], "dnf": ["uhd-firmware"]}.get(by, [])
    lines = [" ".join([by, *packages])] if packages else []
    if images and by != "dnf":  # whose package has the images in it
        lines.append("images")
    return lines


if __name__ == "__main__":
    print(*steps(sys.argv[1]), sep="\n")
