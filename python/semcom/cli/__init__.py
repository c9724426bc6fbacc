"""The `gr-semcom` command: argument parsing and printing. Commands import what they need when they run."""

import sys

import click

from semcom.errors import InputError


@click.group(context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="gr-semcom")
def cli() -> None:
    """Semantic communication for GNU Radio, from simulation to the air."""


@cli.group()
def link() -> None:
    """The telemetry link: a vehicle's gap, sent by a learned constellation."""


def main() -> None:
    try:
        sys.exit(cli(prog_name="gr-semcom", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
    except click.ClickException as error:
        _fail(error.format_message())
    except InputError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except click.Abort:
        sys.exit(130)


def _fail(message: str) -> None:
    click.echo(f"gr-semcom: {' '.join(message.split())}", err=True)
    sys.exit(2)
