"""Check many expressions against NumPy in one compiled kernel."""

import cmath
import importlib.util
import math
import statistics
import warnings

import numpy as np
import scipy.special

import ndport
from tests.support import assert_matches

HEADER = "import cmath\nimport math\nimport statistics\nimport numpy as np\nimport scipy.special\n"
MODULES = {"np": np, "math": math, "cmath": cmath, "scipy": scipy, "statistics": statistics}


def evaluate(expression, inputs):
    copies = {name: x.copy() if isinstance(x, np.ndarray) else x for name, x in inputs.items()}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return eval(expression, MODULES | copies)


def kernel_of(body, names):
    lines = "".join(f"    {line}\n" for line in body)
    return f"{HEADER}def kernel({', '.join(names)}):\n{lines}"


def assert_expressions(expressions, /, *, targets=("c",), exact=False, **inputs):
    """Each has NumPy's values, dtype and rank, and is a Python number where NumPy's is."""
    if isinstance(expressions, str):
        expressions = [each.strip() for each in expressions.replace(";", "\n").splitlines()]
    expressions = [each for each in expressions if each]
    extents = {n for x in inputs.values() if isinstance(x, np.ndarray) for n in x.shape}
    body, outputs, shapes = [], {"types": np.zeros(len(expressions), bool)}, {}
    shapes["types"] = f"({len(expressions)},)"
    for number, expression in enumerate(expressions):
        result, name = evaluate(expression, inputs), f"out{number}"
        dtype = np.result_type(result)
        outputs[name] = np.zeros(np.shape(result) or 1, dtype)
        if not extents.issuperset(outputs[name].shape):
            shapes[name] = repr(outputs[name].shape)
        body += [
            f"r = {expression}",
            f"{name}[...] = r",
            f"types[{number}] = np.result_type(r) == np.{dtype} and np.ndim(r) == {np.ndim(result)}"
            f" and isinstance(r, np.generic) == {isinstance(result, np.generic)}",
        ]
    arguments = inputs | outputs
    source = kernel_of(body, arguments)
    try:
        assert_matches(source, targets=targets, exact=exact, shapes=shapes, **arguments)
    except AssertionError as error:
        listing = "\n".join(f"out{number}: {each}" for number, each in enumerate(expressions))
        raise AssertionError(f"{listing}\n{error}") from None


def jitted(expressions, folder, /, **inputs):
    """The value of each under `jit`, for results whose form the data decides."""
    path = folder / "expressions.py"
    path.write_text(kernel_of([f"return {', '.join(expressions)},"], inputs))
    spec = importlib.util.spec_from_file_location(path.stem, path)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return ndport.jit(module.kernel, openmp=False)(**inputs)
