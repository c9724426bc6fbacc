"""`link selftest`."""

import sys
from functools import partial
from pathlib import Path
from typing import Any

import click

from semcom.cli import output
from semcom.cli.link import options
from semcom.errors import quoted
from semcom.io.claims import claiming


@click.command()
@click.option("--to", required=True, metavar="RADIO", help="Transmits: usrp:ARGS or soapy:ARGS.")
@click.option("--from", "--source", "source", metavar="RADIO", help="Receives.  [default: the same radio]")
@options.tuning_options
@click.option(
    "--max-tx-gain",
    type=float,
    metavar="DB",
    help="The ceiling of the transmit gain.  [default: two thirds of the way up the radio's range]",
)
@click.option("--tx-antenna", default="", help="The transmitting radio's port.")
@click.option("--rx-antenna", default="", help="The receiving radio's port.")
@click.option(
    "--timeout",
    type=click.FloatRange(0, 60, min_open=True),
    default=1.0,
    metavar="S",
    help="How long to wait for a probe after it was due.",
)
@click.option(
    "-o", "--out", type=output.FOLDER, default="selftest", help="For the recordings and the report."
)
@output.force_option
@output.json_option
def selftest(
    to: str,
    source: str | None,
    max_tx_gain: float | None,
    tx_antenna: str,
    rx_antenna: str,
    timeout: float,
    out: Path,
    force: bool,
    as_json: bool,
    **tuning: Any,
) -> None:
    """Test two radios on this host: find their gains, send each waveform, and keep what arrived.

    Put at least 30 dB of attenuation between them first. A bare cable can destroy the receiver.

    The folder gets a recording of each waveform and report.json, which --json prints too. They hold no serial
    number, address or path. A failed test writes them as well, names the likely cause, and exits with 1.
    """
    from semcom.flowgraphs.link.endpoints import Endpoint
    from semcom.selftest.run import files_in, run

    ends = Endpoint(to, antenna=tx_antenna, **tuning), Endpoint(source or to, antenna=rx_antenna, **tuning)
    with claiming(files_in(out), force):
        report = run(*ends, out, max_tx_gain, timeout, partial(click.echo, err=True))
    if as_json:
        output.print_json(report)
    else:
        _print(report, out)
    if not report["passed"]:
        sys.exit(1)


def _print(report: dict[str, Any], folder: Path) -> None:
    keys = "waveform", "sent", "lost", "failure_rate", "snr_db", "cfo_hz"
    headers = "Waveform", "Bursts", "Lost", "Failure rate", "Es/N0, dB", "Offset, Hz", "Result"
    rows = [
        [*(each[key] for key in keys), "passed" if each["passed"] else "failed"]
        for each in report["waveforms"]
    ]
    if rows:
        output.print_table(rows, headers)
    if report["passed"]:
        gains = "--tx-gain {tx_gain_db:g} --rx-gain {rx_gain_db:g}".format_map(report["chosen"])
        full_snr_db = report["waveforms"][0]["power_dbfs"] - report["waveforms"][0]["noise_dbfs"]
        click.echo(f"The bench works. For `link sweep`, give {gains} --full-snr {full_snr_db:.0f}")
    else:
        click.echo(f"The test failed. {report['cause']}")
    click.echo(
        f"{quoted(folder)} holds the report and the recordings. CONTRIBUTING.md says how to send them."
    )
