"""`ndport replay`."""

import os
import shlex
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import click
from threadpoolctl import threadpool_limits

from ndport.cli.flags import is_typed
from ndport.cli.report import Report
from ndport.cli.verifying import run_verify
from ndport.runtime.base.results import SetupError
from ndport.runtime.measure.process_state import THREAD_VARIABLES
from ndport.runtime.native.builds import Request, translate_builds
from ndport.runtime.native.toolchains import find_toolchains
from ndport.runtime.tasks.export import MAIN_FILES, export
from ndport.runtime.tasks.verify import Plan
from ndport.runtime.verify.captures.archive import read_call
from ndport.runtime.verify.captures.folder import kernel_files
from ndport.runtime.verify.captures.outcome import recorded_arrays
from ndport.runtime.verify.captures.presets import load_with_capture


def _manifest_of(capture: Path) -> Path:
    with read_call(capture) as call:
        if call.kernel is None:
            raise SetupError(
                f"no kernel could be written for this call of {call.function}; write one, and run "
                f"`ndport verify KERNEL --data {shlex.quote(str(capture))}`"
            )
        manifest = (capture if capture.is_dir() else capture.parent) / kernel_files(call.kernel)[1]
    if not manifest.is_file():
        raise SetupError(f"{manifest} is missing; it is the manifest of this capture's kernel")
    return manifest


def run_replay(
    capture: Path,
    request: Request,
    threads: int | None,
    standalone: Path | None,
    force: bool,
    timeout: float | None,
    as_json: bool,
) -> int:
    if is_typed("presets"):
        raise click.UsageError("a capture has its own sizes, so leave out -p")
    manifest, options = _manifest_of(capture), replace(request.options, presets=())
    if threads and not is_typed("openmp"):
        options = replace(options, openmp=True)
    request = replace(request, options=options, all_presets=False)
    if standalone is not None:
        return _export(manifest, capture, request, standalone, threads, force, as_json)
    if threads:  # the libraries are loaded later, in children of this process
        os.environ.update(dict.fromkeys(THREAD_VARIABLES, str(threads)))
        threadpool_limits(threads)
    plan = Plan(
        request,
        find_toolchains(options.targets, all_needed=is_typed("targets")),
        seeds=(0,),
        timeout=timeout,
        load=partial(load_with_capture, capture=capture),
        record=partial(recorded_arrays, capture),
    )
    return run_verify([str(manifest)], plan, 1, as_json)


def _export(
    manifest: Path,
    capture: Path,
    request: Request,
    folder: Path,
    threads: int | None,
    force: bool,
    as_json: bool,
) -> int:
    targets = request.options.targets if is_typed("targets") else tuple(MAIN_FILES)
    if not set(targets) <= MAIN_FILES.keys() or len(request.precisions) > 1:
        raise click.UsageError("--standalone takes the targets c and fortran, and one precision")
    request = replace(request, options=replace(request.options, targets=targets))
    build = next(translate_builds(manifest, request, partial(load_with_capture, capture=capture)))
    results = export(build, targets, folder, threads, force)
    report = Report(as_json)
    report.add(results)
    if results[0].files:
        hint = f"`make -C {shlex.quote(str(folder))} check` builds and compares"
        print(f"ndport: wrote {len(results[0].files)} files; {hint}", file=sys.stderr)
    return report.finish()
