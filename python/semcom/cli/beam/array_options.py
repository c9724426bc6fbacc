"""Options that name an array and its wiring."""

import click

from semcom.cli.link import options as link_options
from semcom.cli.link.options import Listed


def _count(name: str, most: int, help: str) -> link_options.Decorator:
    return click.option(name, type=click.IntRange(1, most), metavar="N", help=help)


array_options = link_options.group(
    _count("--beams", 4096, "Of an array that takes an index.  [default: the driver's, model's or pins']"),
    _count("--elements", 1024, "Of a simulated array.  [default: the dataset's]"),
    click.option("--codebook", metavar="FILE", help="Of an array that takes weights.  [default: the DFT's]"),
    _count("--oversampling", 16, "DFT beams for each element.  [default: 1]"),
    click.option(
        "--spacing", type=float, metavar="WAVELENGTHS", help="Of ADAR1000 elements, for a file of angles."
    ),
    click.option("--calibration", metavar="FILE", help="Each element's measured phase_deg and gain_db."),
    click.option(
        "--phase-bits", type=click.IntRange(0, 16), default=0, help="Of a simulated array; 0 for exact."
    ),
    click.option("--mirror", is_flag=True, help="ADAR1000 element 1 is on the right, seen from behind."),
    click.option("--chips", type=Listed(click.STRING, "A,B"), default=(), help="The ADAR1000s' labels."),
    click.option(
        "--wiring", type=Listed(click.INT, "N,N"), default=(), help="The element on each of their channels."
    ),
    click.option(
        "--pins",
        type=Listed(click.INT, "N,N"),
        default="0,1,2,3,4,5",
        help="GPIO pins of the index, lowest bit first.",
    ),
    click.option(
        "--strobe", type=click.IntRange(0), metavar="PIN", help="The GPIO pin that latches the index."
    ),
    click.option("--active-low", is_flag=True, help="The strobe rests high."),
    click.option("--bank", default="FP0", help="The GPIO bank."),
    click.option("--timed", is_flag=True, help="Time GPIO commands on the radio's clock."),
    click.option(
        "--power", metavar="RADIO", help="What measures probes: usrp:ARGS, soapy:ARGS or pluto:URI."
    ),
    click.option(
        "--settle",
        type=click.FloatRange(0, 10),
        metavar="S",
        help="From a change of beam to its probe.",
    ),
    link_options.tuning_options,
    link_options.front_end_options,
)

ARRAYS = "sim:DATA, usrp:ARGS for GPIO, phaser:URI, adar1000:URI, or your own driver.py"
