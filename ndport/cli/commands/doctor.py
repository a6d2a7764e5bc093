"""`ndport doctor`."""

import sys

import click

from ndport.cli import flags


@click.command()
@flags.json_option
def doctor(as_json: bool) -> None:
    """Show which tools work, and how to install the others."""
    from ndport.cli.doctor import run_doctor

    sys.exit(run_doctor(as_json))
