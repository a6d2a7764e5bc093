"""Does one command's work on many manifests."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, TypeVar

from ndport.runtime.base.distribution import Spread
from ndport.runtime.base.pool import run_jobs
from ndport.runtime.base.processes import Died
from ndport.runtime.base.results import Failure
from ndport.runtime.native.builds import Build, Request

Answer = TypeVar("Answer")


class Executor(Protocol):
    def run(
        self, work: Callable[[Path], Answer], paths: Sequence[Path]
    ) -> Iterator[tuple[Path, Answer | Failure]]:
        """Each manifest with its answer, or with why it has none, as they finish."""


@dataclass(frozen=True)
class LocalExecutor:
    workers: int

    def run(
        self, work: Callable[[Path], Answer], paths: Sequence[Path]
    ) -> Iterator[tuple[Path, Answer | Failure]]:
        for path, answer in run_jobs(work, paths, self.workers):
            yield path, answer.as_failure("the translator") if isinstance(answer, Died) else answer


def _executor(spread: Spread, workers: int) -> Executor:
    if spread.scheduler is None:
        return LocalExecutor(workers)
    from ndport.runtime.base.cluster.dask_executor import DaskExecutor

    return DaskExecutor(spread.scheduler)


def sweep(
    work: Callable[[Path], Answer],
    lost: Callable[[Build], Answer],
    paths: Sequence[Path],
    request: Request,
    workers: int,
    on_progress: Callable[[], None],
) -> Iterator[Answer]:
    """The answers in the order of `paths`. `lost` answers for a manifest whose job failed.

    For a cluster, `work` must pickle and write nothing. The files that it holds as `Path`s go
    with it.
    """
    finished: dict[Path, Answer | Failure] = {}
    done = 0
    for path, answer in _executor(request.spread, workers).run(work, paths) if paths else ():
        on_progress()
        finished[path] = answer
        while done < len(paths) and paths[done] in finished:
            answer = finished.pop(paths[done])
            if isinstance(answer, Failure):
                for precision in request.precisions:
                    status, message = answer.status, answer.message
                    yield lost(Build(paths[done], precision, status=status, message=message))
            else:
                yield answer
            done += 1
