"""Prints results as they arrive, then a summary or one JSON document."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from ndport.cli.shared.figures import counted

if TYPE_CHECKING:
    from ndport.runtime.base.results import Result

_JSON_VERSION = 1


def print_json(results: Sequence[Mapping[str, Any]], **more: object) -> None:
    import json

    print(json.dumps({"version": _JSON_VERSION, "results": results, **more}, indent=2), flush=True)


def case_label(result: Result) -> str:
    from ndport.translator.manifest.discovery import SHIPPED

    kernel = Path(result.kernel)
    name = kernel.name if kernel.is_relative_to(SHIPPED) else result.kernel
    return "  ".join(filter(None, (name, result.configuration, result.precision, result.preset)))


def case_title(result: Result, targets: str, sizes: Mapping[str, object], threads: str = "") -> str:
    values = " ".join(f"{name}={value}" for name, value in sizes.items())
    threads = "" if result.target == "cuda" else threads
    return "  ".join(filter(None, (case_label(result), values, targets, threads)))


def _label(results: Sequence[Result]) -> str:
    return f"{case_label(results[0])}  {','.join(result.target for result in results)}"


class Report:
    """Collects a command's results, prints them, and gives the exit status."""

    def __init__(self, as_json: bool, *, diagnostics_are_results: bool = False) -> None:
        self.as_json = as_json
        self.diagnostics_are_results = diagnostics_are_results
        self.results: list[Result] = []

    def add(self, results: Sequence[Result], *, show_ok: bool = False) -> None:
        """The results of one manifest. Targets that fared alike share a line."""
        self.results += results
        if self.as_json:
            return
        stream: TextIO = sys.stdout if self.diagnostics_are_results else sys.stderr
        for text in dict.fromkeys(str(one) for result in results for one in result.diagnostics):
            print(text, file=stream, flush=True)
        alike: dict[object, list[Result]] = {}
        for one in results:
            key = (
                one.configuration,
                one.precision,
                one.preset,
                one.status,
                one.message,
                one.warnings,
            )
            alike.setdefault(key, []).append(one)
        for group in alike.values():
            first = group[0]
            is_explained = any(one.severity == "error" for one in first.diagnostics)
            details = [] if is_explained else first.message.splitlines()
            details += [f"warning: {warning}" for warning in first.warnings]
            if show_ok or details or first.failed:
                print(f"{first.status:<9} {_label(group)}", *details, sep="\n    ", flush=True)

    def finish(self) -> int:
        """Print the end of the report, and return the exit status."""
        if self.as_json:
            print_json([result.as_json() for result in self.results])
        else:
            print(self._summary(), flush=True)
        if any(result.failed for result in self.results):
            return 1
        if self.results and all(result.status == "skipped" for result in self.results):
            print(f"ndport: error: nothing was done: {self.results[0].message}", file=sys.stderr)
            return 2
        return 0

    def _summary(self) -> str:
        """Counts kernels, each under its first failure, or else as ok if any part of it ran."""
        statuses: dict[str, str] = {}
        for result in sorted(self.results, key=lambda one: (not one.failed, one.status != "ok")):
            statuses.setdefault(result.kernel, result.status)
        counts = Counter({"ok": 0}) | Counter(statuses.values())
        parts = [f"{counts.pop('ok', 0)} ok", *(f"{n} {status}" for status, n in counts.items())]
        summary = f"{counted(len(statuses), 'kernel')}: {', '.join(parts)}"
        fine = [result for result in self.results if statuses[result.kernel] == "ok"]
        if warned := {one.kernel for one in fine if one.warnings or one.diagnostics}:
            summary += f"; {len(warned)} ok with warnings"
        if partly := {one.kernel for one in fine if one.status == "skipped"}:
            summary += f"; {len(partly)} ok with parts skipped"
        return summary


@contextmanager
def progress(title: str, total: int) -> Iterator[Callable[[], None]]:
    """A function that counts one kernel as done. It draws a bar for a tree, on a terminal."""
    if total < 2 or not sys.stderr.isatty():
        yield lambda: None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    # No refreshing thread: workers are forked while the bar is up, and could inherit its lock.
    with Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=Console(stderr=True, soft_wrap=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
    ) as bar:
        task = bar.add_task(title, total=total)
        yield lambda: bar.update(task, advance=1, refresh=True)
