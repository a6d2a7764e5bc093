"""The option `--data`, which runs kernels on a capture's arguments."""

import functools
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from ndport.cli.flags import is_typed

# These choose input data too.
_RIVALS = {"presets": "-p", "seeds": "--seeds", "fill_range": "--fill-range", "size": "--size"}


def data_option(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command `load`, the function that reads a manifest."""

    @click.option("--data", metavar="DIR", help="Take the inputs and sizes from this capture.")
    @functools.wraps(command)
    def with_load(data: str | None, **given: Any) -> None:
        from ndport.runtime.verify.captures.archive import read_call
        from ndport.runtime.verify.captures.presets import load_with_capture
        from ndport.translator.manifest.reader import load_manifest

        if data is None:
            return command(load=load_manifest, **given)
        for name, flag in _RIVALS.items():
            if is_typed(name):
                raise click.UsageError(f"--data gives the inputs and sizes, so leave out {flag}")
        with read_call(Path(data)):  # an unusable capture ends the command, and not each kernel
            load = functools.partial(load_with_capture, capture=Path(data).absolute())
        # Sizes from [tool.ndport] give way.
        request = given["request"]
        given["request"] = replace(request, options=replace(request.options, presets=()))
        given |= {"size": ()} if "size" in given else {}
        return command(load=load, **given)

    return with_load
