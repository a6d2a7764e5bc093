"""The entry point of the command line."""

import gc
import importlib
import io
import os
import sys
from typing import NoReturn

import click

from ndport.cli.shared.defaults import defaults_for
from ndport.release import __version__

COMMANDS = (
    *("bench", "capture", "check", "doctor", "explain", "library", "new", "numpyto"),
    *("profile", "regen", "replay", "schema", "translate", "tune", "verify"),
)
# NumPy starts BLAS's threads on import, which takes time and does nothing for these.
_RUN_NO_KERNEL = ("translate", "check", "regen", "explain", "new", "schema")


class _Commands(click.Group):
    """Imports only the command that is used. It has the name of its file."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        module = importlib.import_module(f"ndport.cli.{cmd_name}")
        command: click.Command = getattr(module, cmd_name)
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        known = self.list_commands(ctx)
        if args[0] not in known and not ctx.resilient_parsing:
            from ndport.translator.manifest.fields import closest

            ctx.fail(f"there is no command {args[0]}; {closest(args[0], known) or 'see --help'}")
        return super().resolve_command(ctx, args)


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, message="ndport %(version)s")
@click.pass_context
def ndport(context: click.Context) -> None:
    """Translate NumPy kernels to C, C++, Fortran, CUDA and Numba, and prove them against NumPy."""
    if (name := context.invoked_subcommand) and isinstance(context.command, click.Group):
        context.default_map = {name: defaults_for(context, context.command, name)}
    if name in _RUN_NO_KERNEL:
        os.environ["OPENBLAS_NUM_THREADS"] = "1"


def _stop(message: str, status: int) -> NoReturn:
    print(f"ndport: {message}", file=sys.stderr)
    sys.exit(status)


def main() -> None:
    # Imports and the IR make many objects and few cycles, so frequent collections only cost time.
    gc.set_threshold(100_000)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # users' names reach terminals of any encoding
            stream.reconfigure(errors="backslashreplace")
    try:
        ndport(prog_name="ndport")
    except Exception as error:
        from ndport.runtime.base.results import SetupError, debugging
        from ndport.translator.manifest.discovery import KernelNotFound

        if isinstance(error, SetupError | KernelNotFound):
            _stop(f"error: {error}", 2)
        if debugging():
            raise
        _stop(f"internal error: {error!r}; NDPORT_DEBUG=1 prints details to report", 1)
    finally:
        gc.freeze()  # spares the collection at exit
