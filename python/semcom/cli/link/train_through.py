"""The options by which `link train` learns through radios or simulated hardware."""

import shlex
from typing import TYPE_CHECKING, Any

import click

from semcom.cli.link.channel_options import hardware_options
from semcom.cli.link.options import Hertz, group, radio_pair_options
from semcom.errors import require

if TYPE_CHECKING:
    from semcom.modem.waveform import Waveform
    from semcom.torch import AirChannel

# Not `tuning_options`, whose --frequency is the budget's in this command.
radio_options = group(
    click.option(
        "--to",
        metavar="TARGET",
        help="Train through this transmitter: usrp:ARGS, soapy:ARGS or tcp://HOST:PORT.",
    ),
    click.option("--from", "source", metavar="SOURCE", help="And this receiver.  [default: the same radio]"),
    click.option("--freq", type=Hertz(), help="The radios' frequency."),
    click.option("--rate", "--sample-rate", "rate", type=Hertz(), help="Samples a second.  [default: 1M]"),
    click.option("--lo-offset", type=Hertz(signed=True), help="Moves the radios' DC spike off the signal."),
    click.option("--clock-source", help="The radios' reference: internal, external or gpsdo."),
    radio_pair_options,
    click.option(
        "--level", "level_dbfs", type=float, metavar="DBFS", help="Mean power sent.  [default: -14]"
    ),
)

gradient_option = click.option(
    "--gradient",
    type=click.Choice(["identity", "fitted"], case_sensitive=False),
    help="Of the radios or the simulated hardware.  [default: identity]",
)

link_options = group(radio_options, hardware_options, gradient_option)


class TrainingLink:
    """What the `link_options` say. It is false if none was given.

    Args:
        values: A command's arguments. Those of the `link_options` are taken out.
    """

    def __init__(self, values: dict[str, Any]) -> None:
        self._flags = _flags(link_options)
        taken = {name: values.pop(name) for name in self._flags}
        self.settings = {name: value for name, value in taken.items() if value is not None}
        hardware = [self._flags[name] for name in _flags(hardware_options) if name in self.settings]
        if "to" in self.settings:
            require(not hardware, f"{', '.join(hardware)} is for simulated hardware: leave it out with --to")
            return
        for name in self.settings:
            simulated = name == "rate" or name not in _flags(radio_options)
            require(hardware and simulated, f"{self._flags[name]} needs a link to train through: add --to")

    def __bool__(self) -> bool:
        return bool(self.settings)

    def options(self) -> str:
        """As they would be typed."""
        return " ".join(
            f"{self._flags[name]} {shlex.quote(str(value))}" for name, value in self.settings.items()
        )

    def channel(self, seed: int, waveform: "Waveform") -> "AirChannel":
        """On the model's waveform. Slots, which `Air` cannot send, go in bursts, which have their pulse."""
        from semcom.torch import AirChannel

        name = "burst" if waveform.scheduled else waveform.name
        return AirChannel(seed=seed, waveform=name, **waveform.settings, **self.settings)


def _flags(options: Any) -> dict[str, str]:
    """Each option's first flag, by its argument's name."""
    command = options(click.Command(None))
    return {each.name: each.opts[0] for each in reversed(command.params)}
