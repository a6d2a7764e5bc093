"""`ndport capture`. While the program runs, standard output is the program's alone."""

from __future__ import annotations

import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ndport.cli.shared import flags
from ndport.cli.shared.report import print_json

if TYPE_CHECKING:
    from ndport.runtime.tasks.capture import Hotspot

_EXAMPLE = "ndport capture pkg.module:function -o DIR -- python app.py"


class _TakesProgram(click.Command):
    """Keeps what follows `--` apart, which click would join to the function's name."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        ctx.meta["program"] = args[end + 1 :]
        return super().parse_args(ctx, args[:end])


@click.command(
    cls=_TakesProgram,
    epilog="FUNCTION is pkg.module:function, module:Class.method or file.py:function. "
    "The exit status is the program's, or 1 if that is 0 and a function was not captured.",
)
@click.argument("words", metavar="[FUNCTION...] -- PROGRAM...", nargs=-1)
@click.option(
    "-o",
    "--output",
    metavar="DIR",
    help="Where to write; several functions each get a folder in it.  [default: FUNCTION's name]",
)
@click.option(
    "--invocation",
    type=click.IntRange(1),
    metavar="N",
    default=1,
    help="Which call to record, from 1.  [default: 1]",
)
@click.option("--find", is_flag=True, help="List the program's hottest functions instead.")
@click.option(
    "--top", type=click.IntRange(1), metavar="N", default=10, help="For --find.  [default: 10]"
)
@flags.json_option
@click.pass_context
def capture(
    context: click.Context,
    words: tuple[str, ...],
    output: str | None,
    invocation: int,
    find: bool,
    top: int,
    as_json: bool,
) -> None:
    """Record calls in a running program, and write each as a kernel."""
    program = context.meta["program"]
    if not program:
        raise click.UsageError(f"put the program after `--`, as in: {_EXAMPLE}")
    foreign = ("output", "invocation") if find else ("top", "as_json")
    for name in foreign:
        if flags.is_typed(name):
            need = "cannot go with" if find else "needs"
            raise click.UsageError(f"--{name.removeprefix('as_')} {need} --find")
    if find == bool(words):
        raise click.UsageError(f"give either --find or a function, as in: {_EXAMPLE}")
    if find:
        sys.exit(_find(program, top, as_json))
    sys.exit(_record(words, invocation, None if output is None else Path(output), program))


def _say(text: str) -> None:
    print(f"ndport: {text}", file=sys.stderr)


def _record(
    functions: Sequence[str], invocation: int, output: Path | None, program: Sequence[str]
) -> int:
    from ndport.runtime.python.capture.functions import Target
    from ndport.runtime.tasks.capture import NothingRecorded, capture_calls, kernel_names

    try:
        named = {Target.parse(function): function for function in functions}
    except ValueError as error:
        raise click.UsageError(str(error)) from None
    folders = dict(zip(named, map(Path, kernel_names(list(named))), strict=True))
    if output is not None:
        folders = {x: output / own if len(named) > 1 else output for x, own in folders.items()}
    outcomes = capture_calls(folders, invocation, program)
    for target, captured in zip(named, outcomes, strict=True):
        function, folder = named[target], folders[target]
        if isinstance(captured, NothingRecorded):
            _say(f"error: {function} was not captured: {captured}")
            continue
        _say(f"captured call {invocation} of {function} in {folder}: {', '.join(captured.files)}")
        for warning in captured.warnings:
            _say(f"warning: {warning}")
        if (build := captured.build) and build.status != "ok":
            print(*build.diagnostics or [build.message], sep="\n", file=sys.stderr)
            again = shlex.join(["ndport", "check", str(folder)])
            _say(f"warning: the kernel does not translate yet; edit it, and run `{again}`")
    return outcomes[0].status or int(any(isinstance(x, NothingRecorded) for x in outcomes))


def _find(program: Sequence[str], top: int, as_json: bool) -> int:
    from ndport.runtime.tasks.capture import NothingRecorded, find_hotspots

    try:
        ranking = find_hotspots(program, top, quiet_stdout=as_json)
    except NothingRecorded as error:
        _say(f"error: there is no profile: {error}")
        return error.status or 1
    if as_json:
        print_json([vars(one) for one in ranking.hotspots], seconds=ranking.seconds)
    else:
        print(*_table(ranking.seconds, ranking.hotspots, program), sep="\n")
    return ranking.status


def _table(seconds: float, hotspots: Sequence[Hotspot], program: Sequence[str]) -> list[str]:
    if not hotspots:
        return ["The program called no function of its own. Move its hot loop into one."]
    width = max(len(one.function) for one in hotspots)
    lines = [f"{'own':>6} {'total':>6} {'calls':>8}  {'function':<{width}}  translates"]
    for one in hotspots:
        verdict = "yes" if one.translates else f"no: {one.message}"
        shares = f"{one.own_share:6.1%} {one.total_share:6.1%}"
        lines.append(f"{shares} {one.calls:8}  {one.function:<{width}}  {verdict}")
    lines.append(f"Shares of {seconds:.3g} s under the profiler, without imports.")
    if best := next((one for one in hotspots if one.translates), None):
        lines.append(f"Next: {shlex.join(['ndport', 'capture', best.function, '--', *program])}")
    return lines
