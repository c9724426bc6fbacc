"""The checks of `doctor`. None looks for a radio.

Each runs in a process of its own, because a mismatched binary can crash the interpreter that imports it.
"""

import json
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module, metadata
from importlib.util import find_spec
from pathlib import Path

from semcom.blocks.radio import packages as radios
from semcom.errors import require

TIMEOUT_S = 600  # the first flowgraph compiles the modem
HUNG_S = 60  # once it is compiled


@dataclass(frozen=True)
class Check:
    name: str
    probe: Callable[[], str] | str  # says what it found, or raises; or a module that must import
    mend: str
    required: bool = True


@dataclass(frozen=True)
class Finding:
    name: str
    status: str  # "ok", "failed", or "absent" for what only some uses need
    detail: str
    mend: str | None = None


def packages() -> str:
    from packaging.requirements import Requirement

    wanted = [Requirement(line) for line in metadata.requires("gr-semcom") or [] if ";" not in line]
    for package in wanted:
        version = metadata.version(package.name)
        require(package.specifier.contains(version, True), f"{package} is needed, and {version} is here")
    for name in ("matplotlib", "numba", "onnxruntime", "orjson", "scipy.linalg", "sigmf", "soxr", "zmq"):
        import_module(name)
    return ", ".join(f"{name} {metadata.version(name)}" for name in ("numpy", "numba", "onnxruntime"))


def gnuradio() -> str:
    gr = import_module("gnuradio.gr")
    require(gr.version().startswith("3.10"), f"this is {gr.version()}")
    return f"{gr.version()} in {gr.prefix()}"


def models() -> str:
    from semcom.io import cards, shipped
    from semcom.link.codecs.codec import DEFAULT_MODEL, open_codec

    names = cards.shipped_names()
    require(DEFAULT_MODEL in names, f"{shipped.MODELS} lacks the default model")
    for name in names:
        if cards.read(cards.locate(name)).get("kind") == "link":
            open_codec(name)
    return f"{len(names)} in {shipped.MODELS}"


def flowgraph() -> str:
    """The blocks under a plain top block, as GNU Radio Companion runs them."""
    from gnuradio import blocks, gr, semcom

    from semcom.link.codecs.codec import DEFAULT_MODEL, open_codec

    open_codec(DEFAULT_MODEL).waveform.warm_up()
    gaps_m = [float(gap) for gap in range(10, 26)]
    ours = [semcom.gap_source(gaps_m), semcom.transmitter(), semcom.receiver()]
    top, readings = gr.top_block(), blocks.vector_sink_f()
    top.connect(*ours, readings)
    watchdog = threading.Timer(HUNG_S, _give_up)
    watchdog.start()
    try:
        top.run()
    finally:
        watchdog.cancel()
    for block in ours:
        require(block.error is None, f"{block.name()} failed with {block.error!r}")
    require(list(readings.data()) == gaps_m, f"{len(gaps_m)} gaps went in, and {readings.data()} came out")
    return "Gap Source, Transmitter and Receiver run in a top block"


def _give_up() -> None:
    """An exception in one of GNU Radio's threads leaves its flowgraph hanging, beyond any `stop`."""
    print(f"the flowgraph has not ended in {HUNG_S} s", file=sys.stderr, flush=True)
    os._exit(1)


def loopback() -> str:
    with tempfile.TemporaryDirectory() as folder:
        gaps = Path(folder, "gaps.csv")
        gaps.write_text("\n".join(map(str, range(10, 30))))
        done = _python("-m", "semcom", "link", "simulate", str(gaps), "--json")
    require(done.returncode == 0, _complaint(done))
    result = json.loads(done.stdout)
    require(result["lost"] == result["bler"] == 0, f"{result['lost']} bursts lost, BLER {result['bler']}")
    return f"{result['sent']} gaps sent through the waveform and read back"


def companion() -> str:
    from semcom.flowgraphs.companion import definitions, unseen_definitions

    unseen, count = unseen_definitions(), len(definitions())
    require(count and not unseen, f"{len(unseen)} of {count} block definitions are missing or out of date")
    return f"finds {count} block definitions"


def training() -> str:
    return ", ".join(f"{name} {import_module(name).__version__}" for name in ("torch", "onnx", "safetensors"))


def import_order() -> str:
    """Under conda, PyPI's torch loads the system's libstdc++, which can be too old for GNU Radio."""
    if not (Path(sys.base_prefix, "conda-meta").is_dir() and find_spec("torch")):
        return "any will do"
    done = _python("-c", "import torch, gnuradio.gr, scipy.signal")
    require(done.returncode == 0, f"GNU Radio does not load after torch ({_complaint(done)})")
    return "GNU Radio loads after torch"


def usrp() -> str:
    version, images = import_module("gnuradio.uhd").get_version_string(), radios.uhd_images()
    require(images, f"UHD {version} has no images, which a USRP on USB needs")
    models = sorted({path.name.removeprefix("usrp_").split("_")[0] for path in images})
    return f"UHD {version}, with images for {', '.join(models)} in {images[0].parent}"


def soapy() -> str:
    drivers = radios.soapy_drivers()
    require(drivers, "SoapySDR has no modules, so it can open no radio")
    return f"modules for {', '.join(drivers)}"


def udev() -> str:
    rules, drivers = radios.udev_rules(), set()
    with suppress(ImportError):
        drivers |= {name for name in radios.soapy_drivers() if name in radios.MODULES}
    with suppress(ImportError):
        drivers |= {"uhd"} if radios.uhd_images() else set()
    lacking = sorted(name for name in drivers - rules.keys() if radios.MODULES[name].usb_id)
    found = ", ".join(f"{name} in {file}" for name, file in rules.items())
    require(not lacking, f"none for {', '.join(lacking)}" + (found and f"; {found}"))
    require(drivers & rules.keys(), "none for a radio whose driver is here" + (found and f"; {found}"))
    return found


GNURADIO = Check(
    "GNU Radio",
    gnuradio,
    "use 3.10, with its own Python or a venv made with --system-site-packages, "
    "and the NumPy that it came with ('numpy<2' on Debian 12)",
)
FLOWGRAPH = Check(
    "Flowgraph",
    flowgraph,
    "fix the failures above; if there are none, use a newer GNU Radio 3.10, such as conda-forge's, "
    "and report this as a bug in gr-semcom",
)
LOOPBACK = Check(
    "Loopback", loopback, "fix the failures above; if there are none, this is a bug in gr-semcom"
)
CHECKS = (
    Check("Python packages", packages, "install gr-semcom again with pip, which brings them"),
    Check("Models", models, "install gr-semcom again"),
    Check("Training", training, "install the train extra; a checkout does so when needed", required=False),
)
CHECKS_OVER_GNURADIO = (
    Check("GRC", companion, "run gr-semcom install-blocks", required=False),
    Check(
        "Import order",
        import_order,
        "write `import semcom` before `import torch`, or take conda-forge's pytorch in place of PyPI's",
        required=False,
    ),
    Check("Qt examples", "gnuradio.qtgui", "install GNU Radio's gr-qtgui and PyQt5", required=False),
    Check("USRP support", usrp, f"with GNU Radio's gr-uhd installed, {radios.get_images()}", required=False),
    Check(
        "Soapy support",
        soapy,
        f"install gr-soapy and your radio's module: for an RTL-SDR, {radios.get_module('rtlsdr')}",
        required=False,
    ),
    Check(
        "udev rules",
        udev,
        "for a radio on USB, install your distribution's package for it, "
        "such as uhd-host, hackrf or rtl-sdr, and plug it in again",
        required=False,
    ),
)


def examine() -> Iterator[Finding]:
    yield from map(_run, CHECKS)
    yield (radio := _run(GNURADIO))
    if radio.status == "ok":
        yield (running := _run(FLOWGRAPH))
        if running.status == "ok":
            yield _run(LOOPBACK)
        yield from map(_run, CHECKS_OVER_GNURADIO)


def _run(check: Check) -> Finding:
    probe = check.probe
    call = f"{probe.__name__}()" if callable(probe) else f"import_module({probe!r}).__name__"
    done = _python("-c", f"from semcom.cli import health; print(health.{call})")
    if done.returncode == 0:
        return Finding(check.name, "ok", done.stdout.splitlines()[-1])
    return Finding(check.name, "failed" if check.required else "absent", _complaint(done), check.mend)


def _python(*arguments: str) -> subprocess.CompletedProcess[str]:
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, *arguments]
    try:
        return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=TIMEOUT_S)
    except subprocess.TimeoutExpired:
        return subprocess.CompletedProcess(command, 1, "", f"no answer in {TIMEOUT_S} s")


def _complaint(done: subprocess.CompletedProcess[str]) -> str:
    if done.returncode < 0 or not done.stderr.strip():
        return f"Python crashed with status {done.returncode}"
    return done.stderr.strip().splitlines()[-1].split(": ", 1)[-1]
