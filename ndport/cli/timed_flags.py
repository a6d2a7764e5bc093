"""The options that say which inputs a timed command uses, and how they are checked."""

from collections.abc import Callable
from typing import Any

import click

from ndport.cli import flags, recorded

_size_option = click.option(
    "--size", metavar="NAME=VALUE", multiple=True, help="Override the preset's value."
)
_numpy_limit_option = flags.option(
    "--numpy-limit",
    read=flags.seconds,
    metavar="SECONDS",
    default="30",
    show_default=True,
    help="Where NumPy takes longer, check against the -O0 build; 0 for no limit.",
)


def input_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Gives a command `size`, `numpy_limit`, `fill_range`, `timeout` and `load`."""
    limits = _numpy_limit_option, flags.fill_range_option, flags.timeout_option
    for add in reversed((_size_option, *limits, recorded.data_option)):
        command = add(command)
    return command
