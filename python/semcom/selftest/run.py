"""The self-test from its first probe to its report."""

import json
import platform
import sys
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from gnuradio import gr

from semcom.errors import InputError, require
from semcom.flowgraphs.link.endpoints import Endpoint
from semcom.io.files import atomic
from semcom.recording import Writer
from semcom.recording.metadata import DATA, META
from semcom.selftest import causes
from semcom.selftest.gains import Probe, find_gains
from semcom.selftest.radios import Radios
from semcom.selftest.signals import MAX_FAILURE_RATE, OFDM_MODEL, PLANS, Capture, Signal

VERSION = 1  # of the report
REPORT = "report.json"
PROBE = "probe"  # the recording of a test that ended before any waveform was sent


def files_in(folder: Path) -> list[Path]:
    """All that a self-test may write there."""
    recordings = [folder / (name + suffix) for name in (*PLANS, PROBE) for suffix in (META, DATA)]
    model = [folder / OFDM_MODEL.name / path.name for path in OFDM_MODEL.iterdir()]
    return [folder / REPORT, *recordings, *model]


@dataclass
class Measured:
    """`failure` is the error of a radio that stopped, which may name it and so stays out of the report."""

    chosen: Probe | None = None
    captures: dict[str, Capture] = field(default_factory=dict)
    failure: InputError | None = None


def run(
    target: Endpoint,
    source: Endpoint,
    folder: Path,
    ceiling_db: float | None,
    timeout_s: float,
    tell: Callable[[str], None],
) -> dict[str, Any]:
    """Tests the bench, writes the files of `files_in`, and gives the report.

    Args:
        target: The radio that transmits.
        source: The radio that receives.
        folder: For the recordings and the report.
        ceiling_db: The highest transmit gain to try. None is two thirds of the way up the radio's range.
        timeout_s: How long to wait for a probe after it was due.
        tell: Is given a line for each step.
    """
    for end in (target, source):
        require(end.is_radio, f"{end.name} is no radio: give usrp:ARGS or soapy:ARGS")
    radios = Radios(target, source, ceiling_db, timeout_s)
    signals = {name: Signal.of(name, target.sample_rate_hz) for name in PLANS}
    tell("The transmit gain starts at {:g} dB, and will not pass {:g} dB.".format(*radios.tx_span_db))
    measured = _measure(radios, signals, tell)
    if measured.failure:
        tell(str(measured.failure))

    for path in files_in(folder):
        path.unlink(missing_ok=True)
    setup, frequency_hz = radios.setup(), source.freq or 0.0
    results = [
        signals[name].keep(capture, folder / (name + META), frequency_hz, setup)
        for name, capture in measured.captures.items()
    ]
    if not results and radios.last_probe:
        with Writer(
            folder / (PROBE + META),
            source.sample_rate_hz,
            frequency_hz=frequency_hz,
            description="The last probe of a self-test that ended early",
            extra={"semcom:setup": setup},
        ) as writer:
            writer.write(np.concatenate(radios.last_probe.pieces))

    losses = radios.counts()
    passed = len(results) == len(PLANS) and all(each["passed"] for each in results)
    cause = None
    if measured.failure or not measured.chosen:
        passed, cause = False, causes.STALLED
    elif not passed:
        cause = causes.likely_cause(
            measured.chosen, results, losses, radios.tx_span_db[1], source.sample_rate_hz
        )
        if cause == causes.NOT_UNDERSTOOD and (advice := signals["burst"].diagnosis(folder / f"burst{META}")):
            cause += f" `link receive` finds bursts in burst{META}, since {advice}."
    report = {
        "version": VERSION,
        "passed": passed,
        "cause": cause,
        "waveforms": results,
        "max_failure_rate": MAX_FAILURE_RATE,
        "chosen": measured.chosen and _figures(measured.chosen),
        "max_tx_gain_db": radios.tx_span_db[1],
        **setup,
        **losses,
        "software": _software(),
        "probes": [_figures(probe) for probe in radios.probes],
    }
    with atomic(folder / REPORT) as path:
        path.write_text(json.dumps(report, indent=2, allow_nan=False) + "\n")
    return report


def _measure(radios: Radios, signals: dict[str, Signal], tell: Callable[[str], None]) -> Measured:
    def probe(tx_gain_db: float, rx_gain_db: float) -> Probe:
        seen = radios.probe(tx_gain_db, rx_gain_db)
        found = "no burst" if seen.snr_db is None else f"Es/N0 {seen.snr_db:.1f} dB"
        levels = f"floor {seen.floor_dbfs:.0f} dBFS, peak {seen.peak_dbfs:.0f} dBFS"
        tell(f"Transmit gain {tx_gain_db:g} dB, receive gain {rx_gain_db:g} dB: {levels}, {found}")
        return seen

    measured = Measured()
    try:
        try:
            radios.open()
            measured.chosen = chosen = find_gains(probe, radios.tx_span_db, radios.rx_span_db)
            if not chosen.too_strong:
                radios.set_gains(chosen.tx_gain_db, chosen.rx_gain_db)
                for name, signal in signals.items():
                    tell(f"Sending the {name} waveform")
                    measured.captures[name] = radios.capture(signal.samples)
        finally:
            radios.close()
    except InputError as error:
        measured.failure = error
    return measured


def _figures(probe: Probe) -> dict[str, float | None]:
    figures = asdict(probe) | {"over_floor_db": probe.over_floor_db}
    return {key: None if value is None else round(value, 2) for key, value in figures.items()}


def _software() -> dict[str, str]:
    return {
        "gr-semcom": version("gr-semcom"),
        "gnuradio": gr.version(),
        "python": platform.python_version(),
        "system": f"{sys.platform} {platform.machine()}",
    }
