"""The `gr-semcom` command: argument parsing and printing. Commands import what they need when they run."""

import os
import pkgutil
import sys
import warnings
from contextlib import suppress

import click

from semcom.cli.signals import stoppable
from semcom.errors import InputError, redacted
from semcom.io.files import FULL

#: Command name -> "module:function" under semcom.cli.
COMMANDS = {
    "demo": "demo:demo",
    "doctor": "installation:doctor",
    "install-blocks": "installation:install_blocks",
    "models": "models:models",
}
LINK_COMMANDS = {
    "bridge": "link.bridge:bridge",
    "calibrate": "link.calibrate:calibrate",
    "compare": "link.compare:compare",
    "constellation": "link.evaluate:constellation",
    "evaluate": "link.evaluate:evaluate",
    "finetune": "link.finetune:finetune",
    "pairs": "link.pairs:pairs",
    "receive": "link.receive:receive",
    "reproduce": "link.reproduce:reproduce",
    "selftest": "link.selftest:selftest",
    "simulate": "link.simulate:simulate",
    "sweep": "link.sweep:sweep",
    "train": "link.train:train",
    "train-picture": "link.train_picture:train_picture",
    "transmit": "link.transmit:transmit",
}
BEAM_COMMANDS: dict[str, str] = {
    "camera": "beam.run:camera",
    "demo": "beam.demo:demo",
    "control": "beam.control:control",
    "evaluate": "beam.evaluate:evaluate",
    "handover": "beam.handover:handover",
    "predict": "beam.predict:predict",
    "record": "beam.record:record",
    "reproduce": "beam.reproduce:reproduce",
    "run": "beam.run:run",
    "select": "beam.select:select",
    "train": "beam.train:train",
}
SEGMENT_COMMANDS = {"evaluate": "segment:evaluate", "run": "segment:run", "train": "segment:train"}
DATASET_COMMANDS = {
    "generate": "dataset:generate",
    "import": "dataset:import_",
    "info": "dataset:info",
    "show": "dataset:show",
}


class LazyGroup(click.Group):
    """Imports a command's module only when that command is asked for."""

    def __init__(self, name: str, table: dict[str, str], help: str) -> None:
        settings = {"help_option_names": ["-h", "--help"], "show_default": True, "max_content_width": 110}
        super().__init__(name, help=help, context_settings=settings)
        self._table = table

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted([*self.commands, *self._table])

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name not in self._table:
            return self.commands.get(name)
        return pkgutil.resolve_name(f"semcom.cli.{self._table[name]}")


cli = LazyGroup("gr-semcom", COMMANDS, "Semantic communication for GNU Radio, from simulation to the air.")
cli.add_command(LazyGroup("link", LINK_COMMANDS, "Send a vehicle's gap with a learned constellation."))
cli.add_command(LazyGroup("beam", BEAM_COMMANDS, "Predict beams and blockage from masks and positions."))
cli.add_command(LazyGroup("dataset", DATASET_COMMANDS, "Simulate, import and inspect street data."))
cli.add_command(LazyGroup("segment", SEGMENT_COMMANDS, "Turn camera frames into class masks."))
click.version_option(package_name="gr-semcom")(cli)


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin, and starve a flowgraph's
    warnings.formatwarning = lambda message, *_, **__: redacted(f"warning: {message}\n")
    with stoppable() as signals:
        try:
            _run()
        except (click.Abort, KeyboardInterrupt):
            sys.exit(128 + signals[0] if signals else 130)


def _run() -> None:
    try:
        sys.exit(cli(prog_name="gr-semcom", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
    except click.ClickException as error:
        _fail(error.format_message())
    except InputError as error:
        _fail(str(error))
    except OSError as error:
        remedy = ": free some space, or write to another folder" if error.errno in FULL else ""
        _fail((f"{error.filename}: {error.strerror}" if error.filename else str(error)) + remedy)
    except ImportError as error:
        _fail(f"this command needs a package that is missing or broken ({error}): run gr-semcom doctor")


def _fail(message: str) -> None:
    message = redacted(message)
    with suppress(OSError):  # the terminal may have gone
        click.echo(f"gr-semcom: {' '.join(filter(None, map(str.strip, message.splitlines())))}", err=True)
    sys.exit(2)
