"""`ndport numpyto`, and the command line that HPCAgent-Bench's harness calls through it."""

import gc
import os
import sys
from pathlib import Path

import click

_TARGETS = (
    *("c", "polly", "fortran", "c_omp", "cpp_omp", "fortran_omp", "numba"),
    *("pluto", "cpp_isopar", "pythran", "cupy"),
)
_DONE = {"missing": "wrote", "stale": "wrote", "obsolete": "removed", "fresh": "fresh"}
_DONE |= dict.fromkeys(("edited", "override", "misfit"), "override")
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command(short_help="Stand in for HPCAgent-Bench's translator.")
@click.argument("folder", required=False, type=click.Path(file_okay=False, path_type=Path))
def numpyto(folder: Path | None) -> None:
    """Write packages that stand in for HPCAgent-Bench's translator, and print their folder.

    With it first on PYTHONPATH, the unmodified harness generates its code through ndport. FOLDER
    defaults to one in ndport's cache.

    \b
        export PYTHONPATH=$(ndport numpyto):$PYTHONPATH
    """
    from ndport.runtime.native.library_cache import cache_folder
    from ndport.runtime.tasks.numpyto.packages import write_packages

    folder = (folder or cache_folder() / "numpyto").absolute()
    write_packages(folder)
    print(folder)


@click.command()
@click.option("--target", required=True, type=click.Choice(_TARGETS))
@click.option("--kernel", required=True, type=_FILE, help="The file <k>_numpy.py.")
@click.option(
    "--bench-info",
    type=_FILE,
    help="The harness's description of the kernel, or else its manifest.",
)
@click.option("--out", required=True, type=click.Path(file_okay=False, path_type=Path))
@click.option("--config", help="The sparse configuration.")
@click.option("--precision", default="float64", type=click.Choice(["float64", "float32"]))
@click.option("--suffix", type=click.Choice(["n", "np"]), help="Numba: serial or threaded.")
@click.option("--flavor", help="Numba: threaded if it says `parallel`. --suffix comes first.")
@click.option("--fastmath", is_flag=True, help="Has no effect: results stay NumPy's.")
@click.option("--sanitize", is_flag=True, help="Python: leave out the comments.")
def _emit(
    target: str,
    kernel: Path,
    bench_info: Path | None,
    out: Path,
    config: str | None,
    precision: str,
    suffix: str | None,
    flavor: str | None,
    fastmath: bool,
    sanitize: bool,
) -> None:
    """Write the sources of one target, as HPCAgent-Bench's `numpyto` does."""
    from ndport.runtime.tasks.numpyto.emitting import Order, emit

    result, siblings = emit(
        Order(
            *(target, kernel, bench_info, out, config),
            precision="fp32" if precision == "float32" else "fp64",
            threaded_numba=suffix == "np" if suffix else "parallel" in (flavor or ""),
            sanitize=sanitize and target in ("numba", "cupy", "pythran"),
        )
    )
    for diagnostic in result.diagnostics if result else ():
        print(diagnostic, file=sys.stderr)
    for sibling in siblings:  # the harness looks for the word `override` in the last line
        print(_DONE[sibling.state], sibling.path.name)
    problems = [f"{one.path}: {one.why}" for one in siblings if one.state == "misfit"]
    problems += [result.message.partition("\n")[0]] if result and result.status != "ok" else []
    if problems:
        sys.exit(f"ndport: error: {problems[0]}")


def run_protocol(target: str | None) -> None:
    """`numpyto --target T ...`, or with a target given, `numpyto_<target> emit ...`."""
    from ndport.runtime.base.results import SetupError
    from ndport.translator.diagnostics import Refusal

    gc.disable()  # one translation leaves millions of objects, and hardly a cycle
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    arguments = sys.argv[1:]
    if arguments[:1] == ["emit"]:
        del arguments[0]
    try:
        _emit(["--target", target, *arguments] if target else arguments, prog_name="numpyto")
    except Refusal as refusal:  # the harness reports the last line
        sys.exit(f"{refusal}\nndport: error: {refusal.diagnostics[0].headline}")
    except SetupError as error:
        sys.exit(f"ndport: error: {error}")
    finally:
        gc.freeze()  # spares the collection at exit
