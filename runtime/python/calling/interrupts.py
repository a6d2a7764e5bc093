"""Ctrl-C and the depth of recursion, for the calls that the shim does not make itself."""

import ctypes
import resource
import signal
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

from ndport.runtime.python.calling.shim import shim_module
from ndport.translator.result_forms import Returns

_NEVER_SET = ctypes.c_int32()
_WAKE_SECONDS = 0.1  # a signal that another thread takes does not end a wait
_LEAST_STACK = 2 << 20  # what glibc gives a thread where the limit is infinite


def host_values(returns: Returns) -> dict[str, int]:
    """The arguments that `returns` asks for."""
    values = {}
    if returns.interrupt:
        values[returns.interrupt] = ctypes.addressof(_NEVER_SET)
    if returns.depth:
        fitting = _stack_bytes() * 3 // 4 // returns.level_bytes
        values[returns.depth] = min(sys.getrecursionlimit(), fitting)
    return values


def _stack_bytes() -> int:
    """Of this thread or a new one, as far as Python knows."""
    limit = resource.getrlimit(resource.RLIMIT_STACK)[0]
    usual = _LEAST_STACK if limit == resource.RLIM_INFINITY else limit
    chosen = threading.stack_size()
    threading.stack_size(chosen)  # asking has reset it
    return min(usual, chosen or usual)


def interruptibly(call: Callable[[], int], values: dict[str, Any], returns: Returns) -> int:
    """Makes a call that reads `values`, and gives it a flag that Ctrl-C sets."""
    if not returns.interrupt or threading.current_thread() is not threading.main_thread():
        return call()
    if module := shim_module():
        values[returns.interrupt] = module.interrupt_flag()
        return call()
    is_exiting = not threading.main_thread().is_alive()  # no thread can start then
    if is_exiting or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        return call()
    # Without a handler in C, this thread must stay in Python to see the signal.
    flag = ctypes.c_int32()
    values[returns.interrupt] = ctypes.addressof(flag)
    worker = ThreadPoolExecutor(1)
    try:
        # The argument keeps the flag alive, should a second Ctrl-C end the wait below.
        running = worker.submit(lambda _: call(), flag)
        while not wait([running], _WAKE_SECONDS).done:
            pass
        return running.result()
    finally:
        flag.value = 1
        worker.shutdown()
