"""Runs independent jobs on worker processes, and goes on when a worker dies."""

from collections.abc import Callable, Iterator, Sequence
from multiprocessing.connection import wait
from typing import TypeVar

from ndport.runtime.base.processes import Child, Died

Job = TypeVar("Job")
Answer = TypeVar("Answer")


def run_jobs(
    work: Callable[[Job], Answer], jobs: Sequence[Job], workers: int
) -> Iterator[tuple[Job, Answer | Died]]:
    """Each job with its answer, as they finish.

    Workers are forked and take many jobs each, so nothing is imported or warmed up twice.
    """
    waiting = list(reversed(range(len(jobs))))
    alive: list[Child[Answer]] = []
    running: dict[Child[Answer], int] = {}
    try:
        while waiting or running:
            while waiting and len(running) < workers:
                if len(running) == len(alive):
                    alive.append(Child(lambda index: work(jobs[index]), keep_output=False))
                worker = next(one for one in alive if one not in running)
                running[worker] = waiting.pop()
                worker.send(running[worker])
            ready = wait([worker.connection for worker in running])
            for worker in [one for one in running if one.connection in ready]:
                job = jobs[running.pop(worker)]
                try:
                    answer: Answer | Died = worker.receive()
                except Died as death:
                    worker.stop()  # it still runs if what died was a child of its own
                    alive.remove(worker)
                    answer = death
                yield job, answer
    finally:
        for worker in alive:
            worker.stop()
