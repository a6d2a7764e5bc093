"""Ctrl-C and deep recursion. A failure of either would end or hang the process, so each has one."""

import numpy as np
import pytest

import ndport
from tests.api.support import output_of, start_python
from tests.support import assert_fails

PROGRAM = """
import os, signal, sys, threading, time
import numpy as np
import ndport

def endless(x, kind, n):
    total = 0.0
    if kind == 0:  # an innermost loop that no array bounds
        for i in range(n):
            x[0] = 1.0
            total += np.sin(total + i)
    elif kind == 1:  # a loop inside a threaded one
        x[0] = 1.0
        for i in range(1, len(x)):
            y = 0.5
            while y < 2.0 * (n > 3):
                y = np.sin(y + x[i])
            x[i] = y
    elif kind == 2:
        x[0] = 1.0
        total = float(branching(min(n, 200)))
    else:
        for _ in range(n):
            x[:] = 1.0 + 0.5 * x[::-1]
    return total

def branching(n):
    return n if n < 2 else (branching(n - 1) + branching(n - 2)) % 1000

def fill(grid, i):
    if i >= len(grid):
        return 0
    grid[i] = 1
    return fill(grid, i + 1) + int(grid[i - 1])

def press(x):
    while not x[0]:
        time.sleep(0.001)
    os.kill(os.getpid(), signal.SIGINT)

def outcome(function, *args):
    try:
        return function(*args)
    except (KeyboardInterrupt, RecursionError) as error:
        return type(error).__name__

signal.alarm(120)
fast = ndport.jit(endless, target=os.environ["TARGET"])
for kind in range(4):
    assert fast(np.zeros(50_000), kind, 3) == endless(np.zeros(5), kind, 3)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # as a notebook does for each cell
    x = np.zeros(50_000)
    threading.Thread(target=press, args=(x,)).start()
    print(outcome(fast, x, kind, sys.maxsize))

# A handler that does not raise lets the call end.
signal.signal(signal.SIGINT, lambda *_: print("handled"))
x = np.zeros(1000)
(finger := threading.Thread(target=press, args=(x,))).start()
assert fast(x, 3, 100_000) == 0 and x[0] == 2
finger.join()

deep = ndport.jit(fill, target=os.environ["TARGET"])
def depths():
    print(*(outcome(deep, np.zeros(n, np.int8), 0) for n in (500, 5000, 400_000)))
depths()
sys.setrecursionlimit(500_000)
threading.stack_size(1 << 20)
thread = threading.Thread(target=depths)
thread.start()
thread.join()
"""


@pytest.mark.parametrize(("target", "shim"), [("c", "1"), ("fortran", "1"), ("cpp", "0")])
def test_ctrl_c_stops_a_call_and_a_recursion_has_pythons_limit(target, shim, tmp_path):
    (script := tmp_path / "long.py").write_text(PROGRAM)
    lines = output_of(start_python(script, {"TARGET": target, "NDPORT_SHIM": shim})).splitlines()
    assert lines[:6] == ["KeyboardInterrupt"] * 4 + ["handled", "500 RecursionError RecursionError"]
    assert lines[6] == "500 5000 400000" if shim == "1" else lines[6].endswith("RecursionError")


def test_the_source_that_users_see_has_no_polls():
    @ndport.jit
    def count(n):
        while n > 1:
            n //= 2
        return n

    assert count(9) == 1
    assert "interrupt" not in count.source()


def test_standalone_code_fails_before_its_stack_overflows():
    source = """
        def down(a, n):
            return a[0] if n == 0 else down(a, n - 1) * a[n % 2] + 1
        def kernel(a, n):
            a[0] = down(a, n)
        """
    assert_fails(source, "recursion depth", a=np.ones(2), n=10**8)
