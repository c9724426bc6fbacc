"""Printing what a receiving end found, and the progress towards it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from semcom.cli import output
from semcom.link.scoring.figures import describe, own_figures

if TYPE_CHECKING:
    from semcom.link.codecs.codec import Measure

SENDER_COLUMNS = {
    "sender": "Sender",
    "sent": "Sent",
    "lost": "Lost",
    "bler": "BLER",
    "nmse": "NMSE",
    "psnr_db": "PSNR [dB]",
    "accuracy": "Accuracy",
    "distortion": "Distortion",
    "median_error_m": "Median [m]",
    "within_2_m": "Within 2 m",
    "rmse": "RMSE",
    "track_rmse": "Tracked",
    "rmse_m": "RMSE [m]",
    "track_rmse_m": "Tracked [m]",
    "payload_snr_db": "Es/N0 [dB]",
    "snr_db": "Estimated [dB]",
}
COUNTS = {
    "partial": "Items that lacked a part",
    "lost_parts": "Parts lost of those",
    "restarts": "Transmitter restarts",
    "other_model": "Bursts of other models",
    "failed": "Bursts that failed their check",
    "strays": "Bursts not in the truth",
    "damaged": "Bursts cut short",
    "shared_id": "Bursts under a shared id",
    "overflows": "Overflows or gaps",
    "clipped": "Clipped samples",
    "unheard": "Published to no subscriber",
    "oversize": "Frames over 16 MiB",
}


@contextmanager
def progress(total: int | None, unit: str = " bursts") -> Iterator[Callable[..., None]]:
    """Yields a function that takes the count so far, and any figures to show beside it."""
    with output.bar(total=total, unit=unit, miniters=0) as bar:

        def show(count: int, **figures: Any) -> None:
            bar.set_postfix(figures, refresh=False)
            bar.update(count - bar.n)

        yield show


def print_reception(summary: dict[str, Any], measure: "Measure", err: bool = False) -> None:
    from semcom.link.channel import spectrum

    rows = [
        ("Model", "{model}, {decoder} decoder".format_map(summary)),
        ("Bursts", "{sent:,} sent, {received:,} received, {lost:,} lost".format_map(summary)),
        ("Readings", f"{summary['readings']:,}"),
    ]
    if "symbols_per_item" in summary:
        rows.append(("Symbols an item", f"{summary['symbols_per_item']:,.1f}"))
    if not summary.get("whole", True):
        missing = summary["missing"]
        rows.append(("Not whole", f"{missing:,} bursts are missing" if missing else "its end is missing"))
    if summary.get("bler_interval"):
        rows.append(
            ("BLER", "{:.4g} (95%: {:.4g} to {:.4g})".format(summary["bler"], *summary["bler_interval"]))
        )
    failure_rate = summary.get("with_lost", {}).get("failure_rate")
    if failure_rate is not None:
        rows.append(("Failure rate", f"{failure_rate:.4g}, wrong and lost together"))
    own = own_figures(measure)
    rows += describe(summary, own)
    if summary["received"]:
        rows.append(("Mean Es/N0", _snr(summary)))
        level = "{power_dbfs:.1f} dBFS".format_map(summary)
        if summary["noise_dbfs"] > -199:
            level += f", {summary['power_dbfs'] - summary['noise_dbfs']:.1f} dB over the idle floor"
        rows += [("Mean level", level), ("Carrier offset", f"{round(summary['cfo_hz']):+,} Hz")]
    rows += describe_reports(summary)
    rows += spectrum.describe(summary)
    rows += [(label, f"{summary[key]:,}") for key, label in COUNTS.items() if summary.get(key)]
    output.print_table(rows, err=err)
    if len(summary["senders"]) > 1:
        _print_senders(summary["senders"], own, err)
    if "emulation" in summary:
        _print_emulation(summary["emulation"], err)


def describe_reports(summary: dict[str, Any]) -> list[tuple[str, str]]:
    """A row on what an encoder that adapts was told."""
    if "reports" not in summary:
        return []
    reports = summary["reports"]
    if not reports["taken"]:
        return [("SNR reports", "none, so the encoder used its default")]
    text = "{taken:,}, delayed by {delay_s:g} s. {told:,} bursts had one, and {untold:,} the default"
    return [("SNR reports", text.format_map(reports))]


def _snr(summary: dict[str, Any]) -> str:
    """The payload's where it is known, beside the pilots'."""
    pilots_db, payload_db = summary["snr_db"], summary["payload_snr_db"]
    snr_db = pilots_db if payload_db is None else payload_db
    evm_percent = 100 * 10 ** (-snr_db / 20)
    text = f"{snr_db:.1f} dB (EVM {evm_percent:{'.2g' if evm_percent < 10 else '.0f'}}%)"
    return text if payload_db is None else f"{text} on the payload, {pilots_db:.1f} dB on the pilots"


def _print_senders(senders: list[dict[str, Any]], own: list[str], err: bool) -> None:
    columns = SENDER_COLUMNS | {key: key for key in own}
    keys = [key for key in columns if any(each.get(key) is not None for each in senders)]
    click.echo(err=err)
    output.print_table(
        [[each.get(key) for key in keys] for each in senders], [columns[key] for key in keys], err
    )


def _print_emulation(emulation: dict[str, Any], err: bool) -> None:
    click.echo(err=err)
    rows = [
        (
            f"{band['requested_snr_db']:.1f}",
            f"{band['achieved_snr_db']:.1f}",
            band["bursts"],
            "capped" if band["capped"] else "",
        )
        for band in emulation["bands"]
    ]
    output.print_table(rows, ("Requested SNR [dB]", "Achieved [dB]", "Bursts", ""), err=err)
    if emulation["offset_db"] is not None:
        click.echo(
            f"Achieved minus requested: {emulation['offset_db']:+.1f} dB. Add that to --full-snr.", err=err
        )
