"""Runs the command line in a fork of a process that has imported it, which saves a second."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from ndport.cli.main import COMMANDS, main

# Settings that act while Python or a library starts.
_AT_START = ("PYTHON", "LC_", "LANG", "LD_", "OMP_", "OPENBLAS_", "TMPDIR")
_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(
    [
        __name__,
        *(f"ndport.cli.{name}" for name in COMMANDS),
        *("ndport.translator.translation", "ndport.translator.targets.native.backend"),
        *("ndport.translator.syntax.read_statements", "jinja2", "pathspec", "cffi"),
    ]
)
_FIRST_ENVIRONMENT = dict(os.environ)


def run(arguments, cwd, environment):
    """As `subprocess.run` of `python -m ndport`."""
    words = [sys.executable, "-m", "ndport", *arguments]
    changed = environment.items() ^ _FIRST_ENVIRONMENT.items()
    if any(name.startswith(_AT_START) for name, _ in changed):
        return subprocess.run(words, cwd=cwd, env=environment, capture_output=True, text=True)
    with tempfile.TemporaryDirectory() as folder:
        logs = [Path(folder, name) for name in ("stdout", "stderr")]
        cwd = os.path.abspath(cwd or ".")
        child = _CONTEXT.Process(target=_child, args=(arguments, cwd, environment, logs))
        child.start()
        child.join()
        return subprocess.CompletedProcess(words, child.exitcode, *map(Path.read_text, logs))


def _child(arguments, cwd, environment, logs):
    for descriptor, log in enumerate(logs, 1):
        os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND), descriptor)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv[1:] = arguments
    main()
