"""Options that the commands which run the link share."""

import functools
import math
import re
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

import click

from semcom.cli import output

if TYPE_CHECKING:
    from semcom.link.sources.source import Request

Decorator = Callable[[Any], Any]

PREFIXES = {"": 1.0, "k": 1e3, "m": 1e6, "g": 1e9}


class Hertz(click.ParamType):
    """5.9e9, 5.9G or 5.9 GHz."""

    name = "HZ"

    def __init__(self, signed: bool = False) -> None:
        self._signed = signed

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        found = re.fullmatch(
            r"([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?) *([kmg]?)(hz|s/s|sps)?", str(value).lower()
        )
        hertz = float(found[1]) * PREFIXES[found[2]] if found else math.nan
        if not math.isfinite(hertz) or (hertz <= 0 and not self._signed):
            self.fail(f"{value!r} is not a frequency: write it as 915e6 or 915M", param, ctx)
        return round(hertz, 6)


class Listed(click.ParamType):
    """Items between commas."""

    def __init__(self, item: click.ParamType, name: str, count: int | None = None) -> None:
        """With a `count`, it takes that many finite numbers."""
        self._item, self.name, self._count = item, name, count

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> tuple[Any, ...]:
        items = value if isinstance(value, tuple) else value.replace(",", " ").split()
        converted = tuple(self._item.convert(each, param, ctx) for each in items)
        if self._count and not (len(converted) == self._count and all(map(math.isfinite, converted))):
            self.fail(f"write {value!r} as the numbers {self.name}", param, ctx)
        return converted


def group(*options: Decorator) -> Decorator:
    """Several options as one, in this order."""

    def apply(command: Any) -> Any:
        for option in reversed(options):
            command = option(command)
        return command

    return apply


def gathered(name: str, settings: type, *options: Decorator) -> Decorator:
    """A group of options that reach the command as one argument `name`, of the dataclass `settings`."""

    def gather(command: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(command)
        def gathering(**values: Any) -> Any:
            own = {each.name: values.pop(each.name) for each in fields(settings) if each.name in values}
            return command(**values, **{name: settings(**own)})

        return gathering

    return group(*options, gather)


@dataclass(frozen=True)
class Amount:
    """Which of a source's items are sent, and how many in a burst. Each field is the option of its name."""

    origin: tuple[float, float] | None
    unit: str
    per_burst: int
    total: int | None
    column: str | None = None

    def request(self, seed: int, interval_s: float = 0.0, sender: int | None = None) -> "Request":
        from semcom.link.sources.source import Request

        return Request(
            self.column,
            self.unit,
            self.total,
            self.per_burst,
            seed,
            self.origin,
            interval_s,
            sender,
            own_size=True,
        )


_amount_options = group(
    click.option(
        "--origin",
        type=Listed(click.FLOAT, "LAT,LON", 2),
        help="The receiver's place, for positions in degrees.  [default: the first fix]",
    ),
    click.option(
        "--unit", type=click.Choice(["m", "ft"], case_sensitive=False), default="m", help="Of the gaps."
    ),
    click.option("--per-burst", type=click.IntRange(1, 4096), default=1, help="Messages in each burst."),
    click.option(
        "--total",
        type=click.IntRange(1, 10_000_000),
        metavar="N",
        help="Bursts in the run.  [default: a file's all, or 1000 of a drive]",
    ),
)

amount_options = gathered("amount", Amount, _amount_options)

source_options = gathered(
    "amount",
    Amount,
    click.option(
        "--column",
        help="A table's column, by name or number from 1. For a vector, a,b,c. For positions, the user.",
    ),
    _amount_options,
)

track_options = group(
    click.option(
        "--track", is_flag=True, help="Filter the readings: adds gap, closing speed and uncertainty."
    ),
    click.option("--interval", type=float, default=0.1, metavar="S", help="Seconds between readings."),
)

tuning_options = group(
    click.option(
        "--freq", "--frequency", "freq", type=Hertz(), help="The signal's frequency. A radio needs it."
    ),
    click.option(
        "--rate",
        "--sample-rate",
        "rate",
        type=Hertz(),
        help="Samples a second.  [default: 1M; 20M for dot11]",
    ),
    click.option(
        "--lo-offset", type=Hertz(signed=True), default=0, help="Moves a radio's DC spike off the signal."
    ),
    click.option("--clock-source", default="", help="A radio's reference: internal, external or gpsdo."),
)

radio_pair_options = group(
    click.option("--tx-gain", type=float, metavar="DB", help="The transmitting radio's gain.  [default: 0]"),
    click.option("--rx-gain", type=float, metavar="DB", help="The receiving radio's gain.  [default: 0]"),
    click.option("--tx-antenna", help="The transmitting radio's port."),
    click.option("--rx-antenna", help="The receiving radio's port."),
)

invert_option = click.option(
    "--invert", "--swap-iq", "invert", is_flag=True, help="The recording's spectrum is inverted."
)

recording_options = group(
    click.option(
        "--format", "--datatype", "datatype", help="A raw file's samples: cf32, sc16, cu8 or a SigMF name."
    ),
    click.option("--symbol-rate", type=Hertz(), help="Where a recording does not give it.  [default: 500k]"),
    click.option("--centre", "--center", "centre", type=Hertz(), help="A raw file's centre frequency."),
    click.option("--channel", type=click.IntRange(0), default=0, help="Of a recording with several."),
    invert_option,
)


def front_end_options(prefix: str = "", radio: str = "radio") -> Decorator:
    """A radio's gain and port. A command that has two radios gives each a `prefix`, such as `tx-`."""
    return group(
        click.option(f"--{prefix}gain", type=float, default=0.0, metavar="DB", help=f"The {radio}'s gain."),
        click.option(f"--{prefix}antenna", default="", help=f"The {radio}'s port, such as TX/RX or RX2."),
    )


def _sound(context: click.Context, option: click.Parameter, text: str | None) -> dict[str, int]:
    """The fields of a `Sound` that were given."""
    if text is None:
        return {}
    rate, comma, channels = text.partition(",")
    given = {"rate_hz": round(Hertz().convert(rate.strip(), option, context))}
    return given | ({"channels": click.INT(channels, option, context)} if comma else {})


sound_option = click.option(
    "--sound",
    callback=_sound,
    metavar="RATE[,CHANNELS]",
    help="Of -o x.wav, such as 48k,2.  [default: those of the WAV file that was sent]",
)

items_option = click.option(
    "--items",
    type=output.PATH,
    help="An .npy file, a table or pictures.  [default: a table's own values, or the test sequence]",
)

snr_option = click.option(
    "--snr", "snr_db", type=float, metavar="DB", help="This Es/N0 for all, in place of a budget."
)

full_snr_option = click.option(
    "--full-snr", type=float, default=40.0, metavar="DB", help="The link's SNR at full level, as measured."
)

emulation_options = group(
    click.option(
        "--emulate-distance", is_flag=True, help="Each burst is scaled to the budget's SNR for its gap."
    ),
    full_snr_option,
)


def report_delay_option(help_text: str) -> Decorator:
    return click.option("--report-delay", "report_delay_s", type=float, metavar="S", help=help_text)


duration_option = click.option(
    "--duration", type=click.FloatRange(0, min_open=True), metavar="S", help="Stop after this many seconds."
)
