"""The options that describe an array, its wiring and the radio that measures its probes."""

import click

from semcom.cli.link.options import Decorator, Listed, front_end_options, group, tuning_options

ARRAYS = "sim:DATA, usrp:ARGS for GPIO, phaser:URI, adar1000:URI, or your own driver.py"


def _count(name: str, most: int, help: str) -> Decorator:
    return click.option(name, type=click.IntRange(1, most), metavar="N", help=help)


def _codebook(help: str) -> Decorator:
    return click.option("--codebook", metavar="FILE", help=help)


#: The array that the untrained model points, where no array is driven.
geometric_options = group(
    click.option("--elements", type=int, help="For `geometric`: the array's.  [default: DATA's]"),
    click.option("--spacing", type=float, help="For `geometric`: in wavelengths.  [default: 0.5]"),
    click.option(
        "--array-at",
        "position_m",
        type=Listed(click.FLOAT, "X,Y,Z", 3),
        help="For `geometric`: its centre.  [default: 0,0,0]",
    ),
    click.option(
        "--boresight",
        "boresight_deg",
        type=float,
        metavar="DEG",
        help="For `geometric`: 0 faces east, 90 north.  [default: 90]",
    ),
    _codebook("For `geometric`.  [default: the DFT's]"),
    click.option(
        "--oversampling", type=click.IntRange(1), help="For `geometric`: DFT beams per element.  [default: 1]"
    ),
)

_beam_options = group(
    _count("--beams", 4096, "Of an array that takes an index.  [default: the driver's, model's or pins']"),
    _count("--elements", 1024, "Of a simulated array.  [default: the dataset's]"),
    _codebook("Of an array that takes weights.  [default: the DFT's]"),
    _count("--oversampling", 16, "DFT beams for each element.  [default: 1]"),
    click.option(
        "--spacing", type=float, metavar="WAVELENGTHS", help="Of ADAR1000 elements, for a file of angles."
    ),
    click.option("--calibration", metavar="FILE", help="Each element's measured phase_deg and gain_db."),
    click.option(
        "--phase-bits", type=click.IntRange(0, 16), default=0, help="Of a simulated array; 0 for exact."
    ),
)
_adar1000_options = group(
    click.option("--mirror", is_flag=True, help="ADAR1000 element 1 is on the right, seen from behind."),
    click.option("--chips", type=Listed(click.STRING, "A,B"), default=(), help="The ADAR1000s' labels."),
    click.option(
        "--wiring", type=Listed(click.INT, "N,N"), default=(), help="The element on each of their channels."
    ),
)
_gpio_options = group(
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
)
_probe_options = group(
    click.option(
        "--power", metavar="RADIO", help="What measures probes: usrp:ARGS, soapy:ARGS or pluto:URI."
    ),
    click.option(
        "--settle",
        type=click.FloatRange(0, 10),
        metavar="S",
        help="From a change of beam to its probe.",
    ),
    tuning_options,
    front_end_options(),
)

#: Of an array that is driven. With `--array`, they are the fields of an `ArraySpec`.
array_options = group(_beam_options, _adar1000_options, _gpio_options, _probe_options)
