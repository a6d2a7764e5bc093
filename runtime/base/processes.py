"""Child processes, so that a crash or a hang is one result and not the end of the command.

There is one protocol. The parent sends a pickled request, and the child sends back a pickled
`Reply`, which holds an answer or an exception. If no reply comes, the parent raises `Died`.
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
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Connection, Pipe
from typing import Any, Generic, NoReturn, TypeVar, cast
from weakref import WeakSet

from ndport.runtime.base.results import Failure

T = TypeVar("T")
_TELLING_WORDS = ("runtime error", "ERROR", "error", "Error")
_MOST_OUTPUT = 2**20  # bytes that are kept of what a child printed
_connections: WeakSet[Connection] = WeakSet()  # this process's, to its parent and its children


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


@dataclass(frozen=True)
class Reply(Generic[T]):
    """What a function returned or raised, on its way to another process."""

    answer: T | None = None
    error: Exception | None = None

    @staticmethod
    def of(function: Callable[[], T]) -> "Reply[T]":
        try:
            return Reply(function())
        except Exception as error:
            error.add_note(traceback.format_exc())  # a traceback cannot be pickled
            return Reply(error=error)

    def result(self) -> T:
        """Returns the answer, or raises the exception."""
        if self.error is not None:
            raise self.error
        return cast(T, self.answer)


class Child(Generic[T]):
    """A forked process that answers requests, one at a time, until it is stopped."""

    def __init__(
        self, handle: Callable[[Any], T], *, keep_output: bool = True, own_group: bool = False
    ) -> None:
        """`handle` runs in the child, once for each request.

        With `keep_output`, what the child prints is in `output` once it has stopped. With
        `own_group`, the processes that it starts, such as a compiler, stop along with it.
        """
        self.output = ""
        self._own_group = own_group
        self._log = tempfile.TemporaryFile() if keep_output else None  # noqa: SIM115
        self._wait_status: int | None = None
        self.connection, theirs = Pipe()
        _connections.add(self.connection)
        sys.stdout.flush()
        sys.stderr.flush()
        # Python warns about BLAS's idle threads, which BLAS itself stops before a fork.
        with warnings.catch_warnings(action="ignore"):
            self._pid = os.fork()
        if not self._pid:
            self._serve(handle, theirs)
        theirs.close()

    def send(self, request: object) -> None:
        with suppress(ConnectionError):  # `receive` finds out why the child is gone
            _write(self.connection, request)

    def receive(self) -> T:
        """The answer to the last request. Raises what `handle` raised, or `Died`."""
        try:
            reply: Reply[T] = _read(self.connection)
        except EOFError:
            wait_status = self.stop()
            raise Died(wait_status, self.output) from None
        return reply.result()

    def stop(self) -> int:
        """Ends the process if it still runs. Returns its wait status."""
        if self._wait_status is None:
            if self._own_group:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(self._pid, signal.SIGKILL)
            os.kill(self._pid, signal.SIGKILL)
            self._wait_status = os.waitpid(self._pid, 0)[1]
            self.connection.close()
            if self._log:
                with self._log as log:
                    log.seek(0)
                    self.output = log.read(_MOST_OUTPUT).decode(errors="replace")
        return self._wait_status

    def _serve(self, handle: Callable[[Any], T], connection: Connection) -> NoReturn:
        """The child's whole life. It never returns to the code that forked it."""
        status = 1
        try:
            _connections.add(connection)
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            if self._own_group:
                os.setpgid(0, 0)
            if self._log:
                _print_into(self._log.fileno())
            while True:
                _write(connection, Reply.of(partial(handle, _read(connection))))
        except (EOFError, ConnectionError):  # the parent has gone
            status = 0
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(status)


def isolated(function: Callable[[], T]) -> tuple[T, str]:
    """Call `function` in a child. Returns its result and all that the child printed.

    Its exception is raised here, and `Died` if it gave no answer.
    """
    child = Child(lambda _: function())
    try:
        child.send(None)
        answer = child.receive()
    finally:
        child.stop()
    return answer, child.output


def _write(connection: Connection, message: object) -> None:
    """As a stream, since `Connection.send` would hold one more copy of a large array."""
    with open(connection.fileno(), "wb", closefd=False) as stream:
        pickle.dump(message, stream)


def _read(connection: Connection) -> Any:
    """Raises `EOFError` if the other process ended before it had written a whole message."""
    try:
        with open(connection.fileno(), "rb", closefd=False) as stream:
            return pickle.load(stream)
    except (ConnectionError, pickle.UnpicklingError):
        raise EOFError from None


def _print_into(descriptor: int) -> None:
    os.dup2(descriptor, 1)
    os.dup2(descriptor, 2)
    sys.stdout = sys.stderr = os.fdopen(1, "w", buffering=1, errors="replace", closefd=False)


def _close_inherited_connections() -> None:
    """A death shows as a closed connection, which a copy in another process would keep open."""
    for connection in list(_connections):
        connection.close()


os.register_at_fork(after_in_child=_close_inherited_connections)
