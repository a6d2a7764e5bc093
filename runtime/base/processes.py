"""Child processes, so that a crash or a hang is a result and not the end of the command.

Children are forked, which costs milliseconds and shares the inputs without copying them.
"""

import os
import pickle
import signal
import sys
import tempfile
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar, cast

from ndport.runtime.base.results import Failure

T = TypeVar("T")
_TELLING_WORDS = ("runtime error", "ERROR", "error", "Error")


class Died(Exception):
    """A child process ended without an answer."""

    def __init__(self, wait_status: int, output: str = "") -> None:
        super().__init__(wait_status, output)
        self.code = os.waitstatus_to_exitcode(wait_status)
        self.output = output

    @property
    def timed_out(self) -> bool:
        return self.code == -signal.SIGALRM

    def __str__(self) -> str:
        if self.timed_out:
            return "ran past the time limit, which --timeout sets"
        how = f"stopped with exit status {self.code}"
        if self.code < 0:
            how = f"was ended by signal {-self.code} ({signal.strsignal(-self.code)})"
        if self.code == -signal.SIGKILL:
            how += ", perhaps for lack of memory"
        return f"{how}: {line}" if (line := telling_line(self.output)) else how

    def as_failure(self, what: str) -> Failure:
        return Failure("timeout" if self.timed_out else "crashed", f"{what} {self}")


def telling_line(output: str) -> str:
    """The line of a tool's output that most likely says what went wrong."""
    lines = [line.strip() for line in output.splitlines() if line.strip()]
    telling = (line for word in _TELLING_WORDS for line in lines if word in line)
    return next(telling, lines[0] if lines else "")[:300]


@contextmanager
def time_limit(seconds: float | None) -> Iterator[None]:
    """Ends this process when the block takes too long, even inside native code. For children."""
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.setitimer(signal.ITIMER_REAL, seconds or 0)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def fork(body: Callable[[], None]) -> int:
    """Run `body` in a child that never returns to the caller's code. Returns its process id."""
    sys.stdout.flush()
    sys.stderr.flush()
    # Python warns about BLAS's idle threads, which BLAS itself stops before a fork.
    with warnings.catch_warnings(action="ignore"):
        child = os.fork()
    if child:
        return child
    status = 1
    try:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        body()
        status = 0
    except BrokenPipeError:
        pass  # nobody waits for the answer any more
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(status)


def isolated(function: Callable[[], T]) -> tuple[T, str]:
    """Call `function` in a child. Returns its result and all that the child printed.

    Its exception is raised here, and `Died` if it gave no answer.
    """
    with tempfile.TemporaryFile() as printed, tempfile.TemporaryFile() as answer:

        def body() -> None:
            for descriptor in (1, 2):
                os.dup2(printed.fileno(), descriptor)
            sys.stdout = sys.stderr = os.fdopen(1, "w", buffering=1, errors="replace")
            try:
                outcome: tuple[T | None, Exception | None] = function(), None
            except Exception as error:
                error.add_note(traceback.format_exc())
                outcome = None, error
            pickle.dump(outcome, answer)
            answer.flush()

        child = fork(body)
        try:
            _, wait_status = os.waitpid(child, 0)
        except BaseException:
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)
            raise
        printed.seek(0)
        output = printed.read(2**16).decode(errors="replace")
        if wait_status or not answer.tell():
            raise Died(wait_status, output)
        answer.seek(0)
        result, error = pickle.load(answer)
    if error:
        raise error
    return cast(T, result), output
