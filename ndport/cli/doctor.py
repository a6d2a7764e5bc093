"""`ndport doctor`."""

import sys

import click

from ndport.cli.shared import flags
from ndport.cli.shared.report import print_json


@click.command()
@flags.json_option
def doctor(as_json: bool) -> None:
    """Show which tools work, and how to install the others."""
    from ndport.runtime.tasks.doctor import examine

    findings = list(examine())
    if as_json:
        print_json([vars(one) for one in findings])
    else:
        for one in findings:
            print(f"{one.status:<8} {one.name:<15} {one.message}")
    sys.exit(2 if any(one.required and one.status != "ok" for one in findings) else 0)
