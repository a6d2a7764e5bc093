"""`ndport capture`. While the program runs, standard output is the program's alone."""

import shlex
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from ndport.cli.report import print_json
from ndport.runtime.base.results import SetupError
from ndport.runtime.python.capture.call_hook import shortfall
from ndport.runtime.python.capture.functions import Target
from ndport.runtime.python.capture.launch import run_program, why_unhooked
from ndport.runtime.tasks.ranking import Hotspot, checked, rank
from ndport.runtime.verify.captures.folder import Staging, kernel_files, require_h5py


def _say(text: str) -> None:
    print(f"ndport: {text}", file=sys.stderr)


def run_capture(function: str, invocation: int, output: Path | None, program: Sequence[str]) -> int:
    try:
        target = Target.parse(function)
    except ValueError as error:
        raise click.UsageError(str(error)) from None
    output = output or Path(target.kernel)
    try:
        require_h5py()
        staging = Staging.create(output, target.kernel)
    except (ImportError, OSError) as error:
        cause = getattr(error, "strerror", None)
        raise SetupError(f"cannot write into {output}: {cause}" if cause else str(error)) from None
    try:
        order = {"target": [target.module, target.name], "invocation": invocation}
        status = run_program(program, staging, order)
        report = staging.reports()
    finally:
        staging.remove()
    if "files" not in report:
        _say(f"error: {function} was not captured: {_why_not(report, invocation)}")
        return status or 1
    _say(f"captured call {invocation} of {function} in {output}: {', '.join(report['files'])}")
    for warning in report["warnings"]:
        _say(f"warning: {warning}")
    manifest = kernel_files(target.kernel)[1]
    if manifest in report["files"] and (build := checked(output / manifest)).status != "ok":
        print(*build.diagnostics or [build.message], sep="\n", file=sys.stderr)
        again = shlex.join(["ndport", "check", str(output)])
        _say(f"warning: the kernel does not translate yet; edit it, and run `{again}`")
    return status


def _why_not(report: dict[str, Any], invocation: int) -> str:
    if cause := report.get("problem") or why_unhooked(report):
        return cause
    if report.get("claimed"):
        return "the program ended during the call"
    if "calls" not in report:
        return "the program ended abruptly before the call"
    hint = f"; did you mean {report['close']}?" if "close" in report else ""
    return shortfall(report["calls"], invocation) + hint * (not report["calls"])


def run_find(program: Sequence[str], top: int, as_json: bool) -> int:
    with tempfile.TemporaryDirectory(prefix="ndport-find-", ignore_cleanup_errors=True) as folder:
        staging = Staging(Path(folder))
        status = run_program(program, staging, {"top": top}, quiet_stdout=as_json)
        profiles = [fact["profile"] for fact in staging.facts() if "profile" in fact]
        if not profiles:
            cause = why_unhooked(staging.reports()) or "the program ended abruptly"
            _say(f"error: there is no profile: {cause}")
            return status or 1
        seconds, hotspots = rank(profiles, top)
    if as_json:
        print_json([vars(one) for one in hotspots], seconds=seconds)
    else:
        print(*_table(seconds, hotspots, program), sep="\n")
    return status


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
