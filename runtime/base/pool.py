"""Spreads independent jobs over worker processes, and survives the death of one."""

import os
import signal
import traceback
from collections.abc import Callable, Iterator, Sequence
from multiprocessing.connection import Connection, Pipe, wait
from typing import TypeVar

from ndport.runtime.base.processes import Died, fork

Job = TypeVar("Job")
Answer = TypeVar("Answer")


def run_jobs(
    work: Callable[[Job], Answer], jobs: Sequence[Job], workers: int
) -> Iterator[tuple[Job, Answer | Died]]:
    """Each job with its answer, as they finish.

    Workers are forked and take many jobs each, so nothing is imported or warmed up twice.
    """
    waiting = list(reversed(range(len(jobs))))
    processes: dict[Connection, int] = {}
    running: dict[Connection, int] = {}

    def serve(theirs: Connection, ours: Connection) -> None:
        for inherited in (ours, *processes):
            inherited.close()
        while True:
            try:
                theirs.send((work(jobs[theirs.recv()]), None))
            except EOFError:
                return
            except Exception as error:
                error.add_note(traceback.format_exc())
                theirs.send((None, error))

    def start_worker() -> Connection:
        ours, theirs = Pipe()
        processes[ours] = fork(lambda: serve(theirs, ours))
        theirs.close()
        return ours

    try:
        while waiting or running:
            while waiting and len(running) < workers:
                idle = next((one for one in processes if one not in running), None)
                connection = idle or start_worker()
                running[connection] = waiting.pop()
                connection.send(running[connection])
            ready = wait(list(running))
            for connection in [one for one in running if one in ready]:
                job = jobs[running.pop(connection)]
                try:
                    answer, error = connection.recv()
                except (EOFError, ConnectionError):
                    connection.close()
                    answer, error = Died(os.waitpid(processes.pop(connection), 0)[1]), None
                if error:
                    raise error
                yield job, answer
    finally:
        for connection, process in processes.items():
            connection.close()
            os.kill(process, signal.SIGKILL)
            os.waitpid(process, 0)
