"""`link bridge`."""

import re
from functools import partial

import click

from semcom.cli import output
from semcom.cli.link import options
from semcom.collector import short_pauses

_LOOPBACK = re.compile(r"tcp://(127\.[\d.]+|localhost|\[::1\]):\d+/?", re.IGNORECASE)


@click.command()
@click.option("--to", metavar="RADIO", help="The radio that transmits: usrp:ARGS or soapy:ARGS.")
@click.option("--from", "--source", "source", metavar="RADIO", help="The radio that receives.")
@click.option("--pull", default="tcp://127.0.0.1:5555", metavar="ADDRESS", help="Connect here: Air's `to`.")
@click.option("--push", default="tcp://127.0.0.1:5556", metavar="ADDRESS", help="Bind here: Air's `source`.")
@options.tuning_options
@options.radio_pair_options
@click.option("--waveform", default="ofdm", help="The program's, which gives the signal's bandwidth.")
@options.duration_option
@output.json_option
@short_pauses()
def bridge(
    to: str | None,
    source: str | None,
    pull: str,
    push: str,
    freq: float | None,
    rate: float | None,
    lo_offset: float,
    clock_source: str,
    tx_gain: float | None,
    rx_gain: float | None,
    tx_antenna: str | None,
    rx_antenna: str | None,
    waveform: str,
    duration: float | None,
    as_json: bool,
) -> None:
    """Lend this host's radios to a program on another, until Ctrl-C.

    It transmits the bursts that it pulls from one socket, and pushes what it receives to another. There is
    no authentication or encryption: keep to loopback and tunnel both ports with SSH, or trust the network.

    --json gives bursts and received_samples, and for a USRP underflows and late.
    """
    from semcom.flowgraphs.link.bridging import Bridging
    from semcom.flowgraphs.link.endpoints import Endpoint
    from semcom.modem.waveform import named

    end = partial(
        Endpoint,
        freq=freq,
        rate=rate,
        lo_offset=lo_offset,
        clock_source=clock_source,
        waveform=named(waveform),
    )
    target = end(to, gain=tx_gain or 0.0, antenna=tx_antenna or "") if to else None
    samples = end(source, gain=rx_gain or 0.0, antenna=rx_antenna or "") if source else None
    flowgraph = Bridging(target, samples, pull, push)
    if target and not _LOOPBACK.fullmatch(pull):
        output.warn(f"there is no authentication: whatever answers at {pull} can transmit with this radio")
    if samples and not _LOOPBACK.fullmatch(push):
        output.warn(f"there is no authentication: whoever reaches {push} can take this radio's samples")

    def started() -> None:
        if target:
            click.echo(f"Transmitting what comes from {pull}", err=True)
        if samples:
            click.echo(f"Offering what is received at {push}", err=True)

    flowgraph.serve(started, duration)
    summary = flowgraph.summary()
    if as_json:
        output.print_json(summary)
    else:
        output.print_table((key.replace("_", " ").capitalize(), value) for key, value in summary.items())
