"""Does one command's work on many manifests."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from ndport.runtime.builds import Build, Request
from ndport.runtime.isolation import Died
from ndport.runtime.pool import run_jobs

Answer = TypeVar("Answer")


def available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def sweep(
    work: Callable[[Path], Answer],
    lost: Callable[[Build], Answer],
    paths: Sequence[Path],
    request: Request,
    workers: int,
    on_progress: Callable[[], None],
) -> Iterator[Answer]:
    """The answers in the order of `paths`. `lost` answers for a manifest whose worker died."""
    finished: dict[Path, Answer | Died] = {}
    done = 0
    for path, answer in run_jobs(work, paths, workers):
        on_progress()
        finished[path] = answer
        while done < len(paths) and paths[done] in finished:
            answer = finished.pop(paths[done])
            if isinstance(answer, Died):
                failure = answer.as_failure("the translator")
                for precision in request.precisions:
                    yield lost(
                        Build(
                            paths[done], precision, status=failure.status, message=failure.message
                        )
                    )
            else:
                yield answer
            done += 1
