"""`ndport capture`."""

import sys
from pathlib import Path

import click

from ndport.cli import flags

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
    "The exit status is the program's, or 1 if that is 0 and nothing was captured.",
)
@click.argument("words", metavar="[FUNCTION] -- PROGRAM...", nargs=-1)
@click.option("-o", "--output", metavar="DIR", help="Where to write.  [default: FUNCTION's name]")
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
    """Record one call in a running program, and write it as a kernel."""
    from ndport.cli.capturing import run_capture, run_find

    program = context.meta["program"]
    if not program or len(words) > 1:
        raise click.UsageError(f"put the program after `--`, as in: {_EXAMPLE}")
    foreign = ("output", "invocation") if find else ("top", "as_json")
    for name in foreign:
        if flags.is_typed(name):
            need = "cannot go with" if find else "needs"
            raise click.UsageError(f"--{name.removeprefix('as_')} {need} --find")
    if find == bool(words):
        raise click.UsageError(f"give either --find or a function, as in: {_EXAMPLE}")
    if find:
        sys.exit(run_find(program, top, as_json))
    sys.exit(run_capture(words[0], invocation, None if output is None else Path(output), program))
