"""A jitted function inside its program: globals, closures, notebooks, threads and processes."""

import linecache
import logging
import runpy
import sys
import threading
import types
from concurrent.futures import ThreadPoolExecutor
from functools import wraps

import numpy as np
import pytest

import ndport
from tests.api.support import assert_like_numpy, count_kernels, output_of, start_python

SETTINGS = types.SimpleNamespace(gain=2.0, mode="add")
WEIGHTS = np.ones(3)
OFFSETS = [1, 2]
LOG = logging.getLogger(__name__)


def scaler(k):
    def scale(x, shift=np.pi):
        return k * x + shift

    return scale


twice, thrice = scaler(2), scaler(3)


def test_globals_that_change_are_followed(monkeypatch):
    @ndport.jit
    def model(x):
        y = thrice(twice(x)) * SETTINGS.gain * WEIGHTS
        return y + sum(OFFSETS) if SETTINGS.mode == "add" else y

    module, x = sys.modules[__name__], np.arange(3.0)
    monkeypatch.setattr(module, "WEIGHTS", np.ones(3))
    monkeypatch.setattr(module, "OFFSETS", [1, 2])
    loaded = count_kernels(monkeypatch)
    for step in range(5):
        monkeypatch.setattr(SETTINGS, "gain", step + 0.5)
        WEIGHTS[1] = step
        assert_like_numpy(model, x)
    assert len(loaded) == 2  # the number became an argument when it first changed
    OFFSETS.append(5)
    assert_like_numpy(model, x)
    monkeypatch.setattr(module, "twice", np.sin)
    assert_like_numpy(model, x)
    monkeypatch.setattr(SETTINGS, "mode", "plain")
    assert_like_numpy(model, x)


def test_closures_decorators_and_other_jitted_functions():
    def negated(function):
        @wraps(function)
        def wrapper(*args):
            return -function(*args)

        return wrapper

    shift, counts = 1, np.zeros(1)
    inner = negated(ndport.jit(lambda x: x + shift))

    @ndport.jit
    def outer(x):
        counts[0] += 1
        return inner(x)

    assert outer(2.0) == -3.0
    shift = 10
    assert [outer(2.0), counts[0]] == [-12.0, 2]


def test_a_helpers_default_array_keeps_its_state_and_its_text_its_spaces():
    def tally(step, total=np.zeros(1)):  # noqa: B008
        total += step
        text = """two
            lines"""
        return total[0], text

    count = ndport.jit(lambda step: tally(step))
    assert [count(1.0), count(2.0)] == [(1.0, tally(0)[1]), (3.0, tally(0)[1])]


def test_a_print_is_refused():
    with pytest.raises(ndport.Refusal, match="cannot print"):
        ndport.jit(lambda x: print(x))(1.0)


def test_an_object_is_refused_only_where_it_is_needed():
    @ndport.jit
    def talk(x, verbose):
        if verbose:
            LOG.info("called")
        return x + 1

    assert talk(1, False) == 2
    with pytest.raises(ndport.Refusal) as caught:
        talk(1, True)
    (problem,) = caught.value.diagnostics
    assert "`LOG` is or holds an object of type Logger" in problem.text
    assert problem.place.source_line[problem.place.column - 1 :] == 'LOG.info("called")'


def test_a_refusal_points_into_the_users_file():
    def noise(n):
        return np.fromfile(n)

    with pytest.raises(ndport.Refusal) as caught:
        ndport.jit(lambda a: a + noise(len(a)))(np.ones(2))
    (problem,) = caught.value.diagnostics
    assert (str(problem.place.path), problem.place.line) == (
        __file__,
        noise.__code__.co_firstlineno + 1,
    )
    assert problem.place.source_line[problem.place.column - 1 :] == "np.fromfile(n)"


def test_notebook_cells_have_no_file(monkeypatch):
    scope = {"__name__": "__main__", "ndport": ndport}

    def run_cell(name, text):  # as IPython does
        monkeypatch.setitem(linecache.cache, name, (len(text), None, text.splitlines(True), name))
        exec(compile(text, name, "exec"), scope)

    run_cell("<cell-1>", "def helper(x):\n    return x + 1\n")
    run_cell("<cell-2>", "@ndport.jit\ndef f(x):\n    return helper(x) * 2\n")
    assert scope["f"](1) == 4
    run_cell("<cell-3>", "def helper(x):\n    return x + 2\n")
    assert scope["f"](1) == 6
    exec("g = ndport.jit(lambda x: x)", scope)
    with pytest.raises(ndport.Refusal, match="has not kept the source"):
        scope["g"](1)


def test_a_file_that_was_edited_after_its_import_is_not_trusted(tmp_path):
    path = tmp_path / "edited.py"
    path.write_text("def f(x):\n    return x + 1\n")
    function = runpy.run_path(str(path))["f"]
    path.write_text("def f(x):\n    return x - 1\n")
    with pytest.raises(ndport.Refusal, match="reload the module"):
        ndport.jit(function)(1)


def test_threads_each_get_a_workspace():
    @ndport.jit
    def median_gap(a):
        return np.diff(np.sort(a)).max()

    arrays = [np.random.default_rng(n).random(3000 + 500 * n) for n in range(4)] * 10
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(median_gap, arrays)) == list(map(median_gap.py_func, arrays))


def test_the_gil_is_released():
    @ndport.jit(openmp=False)
    def spin(state, trips):
        for _ in range(trips):
            state[0] = np.sin(state[0] + 1)

    state = np.zeros(1)
    spin(state, 1)
    interval, worker = sys.getswitchinterval(), threading.Thread(target=spin, args=(state, 10**7))
    sys.setswitchinterval(1000)  # so that only a release lets this thread go on
    try:
        worker.start()
        assert worker.is_alive()
    finally:
        sys.setswitchinterval(interval)
        worker.join()


PROGRAM = """
import os, signal, sys
import numpy as np
import ndport
from helpers import damp

@ndport.jit
def total(a):
    return damp(a).sum()

a = np.ones(10**6)
first = total(a)
assert "omp parallel" in total.source()
if not os.fork():
    signal.alarm(200)
    os._exit(int(total(a) != first))
print(first, os.wait()[1], bool({"libcst", "ndport.translator.translation"} & {*sys.modules}))
"""


def test_processes_share_the_cache_and_may_fork_after_openmp(tmp_path):
    script, env = tmp_path / "program.py", {"NDPORT_CACHE_DIR": str(tmp_path / "cache")}
    script.write_text(PROGRAM)
    helpers = "RATE = {}\n\ndef damp(a):\n    return a * RATE\n"
    (tmp_path / "helpers.py").write_text(helpers.format(0.5))
    for racing in [start_python(script, env) for _ in range(2)]:
        assert output_of(racing).startswith("500000.0 0 ")
    assert output_of(start_python(script, env)) == "500000.0 0 False\n"
    for entry in tmp_path.glob("cache/**/*.translated"):
        entry.write_bytes(entry.read_bytes()[:50])
    assert output_of(start_python(script, env)) == "500000.0 0 True\n"
    (tmp_path / "helpers.py").write_text(helpers.format(0.25))
    assert output_of(start_python(script, env)) == "250000.0 0 True\n"


SENDER = """
import multiprocessing, os, pickle, subprocess, sys
from concurrent.futures import ProcessPoolExecutor
import cloudpickle
import numpy as np
import ndport
import helpers

@ndport.jit
def decorated(a):
    return helpers.damp(a)

def plain(a):
    return helpers.damp(a)

renamed = ndport.jit(plain)

if __name__ == "__main__":
    every = decorated, renamed, ndport.jit(helpers.damp)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        print([float(pool.submit(each, np.ones(1)).result()[0]) for each in every])
    assert pickle.loads(pickle.dumps(every)) == every and decorated(np.ones(1))
    sent = cloudpickle.dumps(every)
    os.remove(__file__)  # a worker elsewhere does not have it
    load = "import pickle, sys, numpy; every = pickle.load(sys.stdin.buffer)"
    call = "print([float(each(numpy.ones(1))[0]) for each in every])"
    sys.stdout.flush()
    subprocess.run([sys.executable, "-c", f"{load}; {call}"], input=sent, check=True)
"""


def test_every_form_of_jit_reaches_other_processes(tmp_path):
    (tmp_path / "helpers.py").write_text("def damp(a):\n    return a * 0.5\n")
    (script := tmp_path / "sender.py").write_text(SENDER)
    assert output_of(start_python(script, {})) == "[0.5, 0.5, 0.5]\n" * 2


def test_importing_ndport_imports_nothing_else(tmp_path):
    script = tmp_path / "importing.py"
    script.write_text(
        "import sys\nold = {*sys.modules}\nimport ndport\nprint({*sys.modules} - old)"
    )
    assert output_of(start_python(script, {})) == "{'ndport'}\n"


def test_help_does_not_import_the_parser(tmp_path):
    script = tmp_path / "helping.py"
    script.write_text(
        "import atexit, runpy, sys\natexit.register(lambda: print('libcst' in sys.modules))\n"
        "sys.argv[1:] = ['--help']\nrunpy.run_module('ndport', run_name='__main__')"
    )
    shown = output_of(start_python(script, {}))
    assert "translate" in shown
    assert shown.endswith("\nFalse\n")


def test_every_public_name_exists():
    assert all(callable(getattr(ndport, name)) for name in ndport.__all__)
