"""The options that choose a run's inputs, such as `--data` and `--size`."""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ndport.cli.shared import flags
from ndport.cli.shared.kernels import chosen_manifests

if TYPE_CHECKING:
    from ndport.runtime.measure.plan import BenchPlan
    from ndport.runtime.native.builds import Request

_EXCLUDED_BY_DATA = {
    "presets": "-p",
    "seeds": "--seeds",
    "fill_range": "--fill-range",
    "size": "--size",
}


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


def data_option(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command `load`, the function that reads a manifest."""

    @click.option("--data", metavar="DIR", help="Take the inputs and sizes from this capture.")
    @functools.wraps(command)
    def with_load(data: str | None, **given: Any) -> None:
        from ndport.runtime.verify.capture_file.archive import read_call
        from ndport.runtime.verify.capture_file.presets import load_with_capture
        from ndport.translator.manifest.reader import load_manifest

        if data is None:
            return command(load=load_manifest, **given)
        for name, flag in _EXCLUDED_BY_DATA.items():
            if flags.is_typed(name):
                raise click.UsageError(f"--data gives the inputs and sizes, so leave out {flag}")
        with read_call(Path(data)):  # an unusable capture ends the command, and not each kernel
            load = functools.partial(load_with_capture, capture=Path(data).absolute())
        # Sizes from [tool.ndport] give way.
        request = given["request"]
        given["request"] = replace(request, options=replace(request.options, presets=()))
        given |= {"size": ()} if "size" in given else {}
        return command(load=load, **given)

    return with_load


def timing_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Gives a command `size`, `numpy_limit`, `fill_range`, `timeout` and `load`."""
    limits = _numpy_limit_option, flags.fill_range_option, flags.timeout_option
    for add in reversed((_size_option, *limits, data_option)):
        command = add(command)
    return command


def timing_plan(
    request: Request, threads: tuple[int, ...], repeats: int, **given: Any
) -> BenchPlan:
    """`given` holds the values of `timing_options`."""
    from ndport.runtime.measure.plan import BenchPlan
    from ndport.runtime.native.toolchains import find_toolchains
    from ndport.runtime.verify.fills import DEFAULT_RANGE

    targets = request.options.targets
    found = find_toolchains(targets, all_needed=flags.is_given("targets"))
    return BenchPlan(
        request=request,
        toolchains={t: found.get(t, f"{t} has no build to time") for t in targets},
        peers=(),
        sizes=_read_sizes(given["size"]),
        threads=threads,
        repeats=repeats,
        float_range=given["fill_range"] or DEFAULT_RANGE,
        numpy_limit=given["numpy_limit"],
        timeout=given["timeout"],
        builds_at_once=1,
        load=given["load"],
    )


def timed_manifests(kernels: Sequence[str], plan: BenchPlan) -> list[Path]:
    """The manifests that the command line means, once `--size` is known to fit them."""
    paths = chosen_manifests(kernels, plan.request.options.presets)
    _check_sizes(paths, plan.sizes)
    return paths


def _read_sizes(texts: Sequence[str]) -> dict[str, int | float]:
    sizes: dict[str, int | float] = {}
    for text in texts:
        for item in re.sub(r"\s*=\s*", "=", text).replace(",", " ").split():
            name, _, digits = item.partition("=")
            value: int | float = math.nan
            with suppress(ValueError):
                value = float(digits)
                value = int(digits)
            if not (name and abs(value) < 2**63):
                raise _bad_size(f"{text!r}: give a name and a number, as in N=2000")
            sizes[name] = value
    return sizes


def _bad_size(message: str) -> click.BadParameter:
    return click.BadParameter(message, param_hint="'--size'")


def _check_sizes(paths: Sequence[Path], sizes: Mapping[str, int | float]) -> None:
    """A name that no kernel has is wrong usage. In a tree, some may lack it."""
    from ndport.translator.diagnostics import Refusal
    from ndport.translator.manifest.reader import load_manifest

    known: set[str] = set()
    for path in paths if sizes else ():
        try:
            manifest = load_manifest(path)
        except Refusal:
            continue  # the command itself reports why
        settings = [one.settings for one in manifest.configurations.values()]
        presets = list(manifest.presets.values())
        for values in (*presets, manifest.scalars, *settings):
            known.update(values)
            for name in sizes.keys() & values.keys():
                old, new = values[name], sizes[name]
                if not isinstance(old, int | float):
                    raise _bad_size(f"{name} is not a number in {path}")
                if isinstance(old, int) and new != int(new):
                    raise _bad_size(f"{name} is a whole number in {path}, and {new} is not")
                if isinstance(old, int) and values in presets and new < 0 <= old:
                    raise _bad_size(f"{name} is a size in {path}, and {new} is negative")
    if known and (unknown := [name for name in sizes if name not in known]):
        choices = ", ".join(sorted(known))
        raise _bad_size(f"there is no size or scalar {unknown[0]}; choose from {choices}")
