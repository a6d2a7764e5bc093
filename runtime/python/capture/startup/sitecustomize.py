"""Python imports this at start-up, because `ndport capture` put its folder on PYTHONPATH.

The program's Python may be another than ndport's own, and may even be too old for it.
"""

import importlib
import importlib.util
import json
import os
import sys


def _run_the_hidden_sitecustomize() -> None:
    sys.path[:] = [entry for entry in sys.path if entry != os.path.dirname(__file__)]
    ours = sys.modules.pop(__name__)
    if importlib.util.find_spec(__name__):
        importlib.import_module(__name__)
    else:
        sys.modules[__name__] = ours


def _start() -> None:
    settings = json.loads(os.environ["NDPORT_CAPTURE"])
    try:
        spec = importlib.util.spec_from_file_location("ndport", settings.pop("package"))
        assert spec and spec.loader
        sys.modules["ndport"] = package = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(package)
        importlib.import_module("ndport.runtime.python.capture.bootstrap").start(**settings)
    except Exception as error:
        with open(os.path.join(settings["folder"], f"{os.getpid()}.report"), "a") as report:
            problem = f"ndport does not run in {sys.executable}: {error}"
            report.write(json.dumps({"unable": problem}) + "\n")


if __name__ == "sitecustomize":
    try:
        _run_the_hidden_sitecustomize()
    finally:
        if "NDPORT_CAPTURE" in os.environ:
            _start()
