"""`ndport verify`."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import click

from ndport.cli.flags import is_given
from ndport.cli.kernels import chosen_manifests
from ndport.cli.progress import progress
from ndport.cli.report import Report
from ndport.runtime.base.machine import available_cores
from ndport.runtime.native.builds import ALL_CONFIGURATIONS, Request
from ndport.runtime.native.toolchains import find_toolchains as find_toolchains
from ndport.runtime.tasks.operations import verified
from ndport.runtime.tasks.siblings.names import NUMBA
from ndport.runtime.tasks.verify import Plan
from ndport.runtime.tasks.verify_files import KERNEL_NAME, Against, Siblings, verify_files
from ndport.runtime.verify.hand_written import LANGUAGE_OF_SUFFIX

_MOST_KERNELS_LISTED = 20  # beyond this, only those with something to say get a line


def _share_cores(workers: int) -> None:
    """Keep the workers' BLAS threads from spinning on each other's cores."""
    from threadpoolctl import threadpool_limits

    if "OPENBLAS_NUM_THREADS" not in os.environ:
        threads = max(available_cores() // workers, 1)
        os.environ["OPENBLAS_NUM_THREADS"] = str(threads)
        threadpool_limits(threads, "blas")


def what_to_verify(
    request: Request, siblings: bool, against: str | None
) -> tuple[Request, Siblings | Against | None]:
    """The files on disk that stand in for a new translation, and the request that fits them."""
    if siblings and against is not None:
        raise click.UsageError("give --siblings or --against, not both")
    has_precision = is_given("precision")
    targets, precisions = request.options.targets, request.precisions
    on_disk: Siblings | Against | None = None
    if siblings:
        on_disk = Siblings(are_required=is_given("targets"))
        targets = targets if on_disk.are_required else (*targets, NUMBA)
        precisions = precisions if has_precision else ()
        request = replace(request, configuration=request.configuration or ALL_CONFIGURATIONS)
    elif against is not None:
        on_disk = Against(_file_to_verify(against))
        targets = (on_disk.language,)
        if not has_precision and on_disk.file.stem.endswith("_fp32"):
            precisions = ("fp32",)
    options = replace(request.options, targets=targets)
    return replace(request, options=options, precisions=precisions), on_disk


def _file_to_verify(text: str) -> Path:
    file = Path(text).expanduser()
    if file.suffix not in LANGUAGE_OF_SUFFIX:
        message = f"{text!r}: give a file that ends in {', '.join(LANGUAGE_OF_SUFFIX)}"
        raise click.BadParameter(message, param_hint="'--against'")
    try:
        if KERNEL_NAME not in text:
            file.open("rb").close()
    except OSError as error:
        message = f"cannot read {text}: {error.strerror}"
        if isinstance(error, FileNotFoundError) and file.stem.endswith("_reference"):
            message += f"; '{KERNEL_NAME}_reference{file.suffix}' means that in the kernel's folder"
        raise click.BadParameter(message, param_hint="'--against'") from None
    return file


def run_verify(
    kernels: Sequence[str],
    plan: Plan,
    jobs: int | None,
    as_json: bool,
    on_disk: Siblings | Against | None = None,
) -> int:
    paths = plan.request.spread.share_of(chosen_manifests(kernels, plan.request.options.presets))
    workers = min(jobs or available_cores(), len(paths) or 1)
    if workers > 1:
        _share_cores(workers)
    work = partial(verify_files, plan=plan, chosen=on_disk) if on_disk else None
    report = Report(as_json)
    for results in verified(paths, plan, workers, progress, work):
        report.add(results, show_ok=len(paths) <= _MOST_KERNELS_LISTED)
    return report.finish()
