"""The options that spread a sweep over many machines."""

import functools
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import click

from ndport.cli import flags


def _shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"\s*([0-9]{1,9})\s*/\s*([0-9]{1,9})\s*", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise click.BadParameter(f"{text!r}: give I/N with I from 1 to N, as in 2/8")
    return int(match[1]), int(match[2])


def _address(text: str) -> str:
    if not text.strip():  # as from an unset variable; Dask would start a cluster of its own
        raise click.BadParameter("give the scheduler's address, as in tcp://HOST:8786")
    return text.strip()


def spread_options(command: Callable[..., None]) -> Callable[..., None]:
    """Fills in `request.spread`. It goes below `flags.on_kernels`, which makes the request."""

    @flags.option(
        "--scheduler", read=_address, metavar="ADDRESS", help="Run on this Dask scheduler."
    )
    @flags.option("--shard", read=_shard, metavar="I/N", help="Take share I of N, from 1.")
    @functools.wraps(command)
    def with_spread(scheduler: str | None, shard: tuple[int, int] | None, **given: Any) -> None:
        from ndport.runtime.base.distribution import Spread

        spread = Spread(scheduler, shard or (1, 1))
        command(request=replace(given.pop("request"), spread=spread), **given)

    decorated: Callable[..., None] = with_spread
    return decorated
