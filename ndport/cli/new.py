"""`ndport new`."""

import keyword
import shlex
import sys
from pathlib import Path

import click

from ndport.cli.shared import flags
from ndport.cli.shared.kernels import lone_file


@click.command(short_help="Start a kernel folder.")
@click.argument("folder", type=click.Path(path_type=Path), required=False)
@click.option(
    "--from",
    "source",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    metavar="FILE",
    help="The Python file that holds the function.",
)
@flags.lone_file_options
def new(
    folder: Path | None, source: Path | None, declarations: tuple[str, ...], function: str | None
) -> None:
    """Start a kernel in FOLDER, which gives it its name. It verifies as it is.

    \b
    ndport new smooth
    ndport new smooth --from mine.py --arg 'u: float64[NX, NY]' --arg 'alpha = 0.1'
    ndport new smooth.py --arg 'u: float64[NX, NY]' --arg 'alpha = 0.1'
    """
    from ndport.runtime.tasks.new import example_files, files_around, kernel_name, write_folder
    from ndport.translator.diagnostics import Refusal

    if folder and folder.suffix == ".py" and not source:
        folder, source = None, folder
    if folder is None and source is None:
        raise click.UsageError("name the kernel's folder, as in `ndport new smooth`")
    if declarations and source is None:
        raise click.UsageError("--arg describes an existing function; name its file with --from")
    try:
        lone = lone_file(source, function, declarations) if source else None
        folder = folder or Path(lone.kernel if lone else "")
        name = _usable(kernel_name(folder))
        if lone:
            files = files_around(folder, lone)
        else:
            files = example_files(folder, _usable(function or name))
    except Refusal as refusal:
        sys.exit(f"{refusal}\nndport: nothing was written")
    write_folder(files)
    print(*files, sep="\n")
    print(f"next: ndport verify {shlex.quote(str(folder))}", file=sys.stderr)


def _usable(name: str) -> str:
    if not (name.isascii() and name.isidentifier()) or keyword.iskeyword(name):
        rule = "use letters, digits and _, starting with a letter, and no Python keyword"
        raise click.UsageError(f"`{name}` cannot name a kernel: {rule}")
    return name
