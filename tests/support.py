'''Translate a kernel's text, run it, and compare it with NumPy.

    assert_matches("""
        def kernel(a, out, alpha):
            out[:] = alpha * np.sqrt(a)
        """, a=np.arange(5.0), out=np.zeros(5), alpha=0.5)

The entry is `function`, else the one named `kernel`, else the last. `np` is imported if the text
does not import NumPy itself. Inputs are arrays, SciPy matrices, Python numbers (weak) and NumPy
scalars (typed). Each distinct extent other than 1 becomes a size symbol, unless `shapes` says
otherwise: `shapes={"a": "(N, N + 1)"}`. A size takes its value from an axis that it alone spans,
or from an input of its name. `outputs` names the arrays of `output_args`, and `files` maps names
to the texts of modules beside the kernel.
'''

import ast
import json
import os
import tempfile
import textwrap
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from ndport.runtime.base.processes import isolated, time_limit
from ndport.runtime.base.results import Failure
from ndport.runtime.native.library_cache import build_library
from ndport.runtime.native.loader import Interface
from ndport.runtime.native.toolchains import LANGUAGES, find_toolchain
from ndport.runtime.verify.compare import EXACT, Tolerance
from ndport.runtime.verify.inputs import as_scalar
from ndport.runtime.verify.native_trial import Trial
from ndport.runtime.verify.reference import expected_arrays, run_reference
from ndport.runtime.verify.sparse import buffers_of
from ndport.runtime.verify.user_code import prepare_imports
from ndport.translator.diagnostics import Refusal
from ndport.translator.manifest.model import narrowed
from ndport.translator.manifest.shapes import names_in, parse_shape
from ndport.translator.options import TARGETS, Options
from ndport.translator.signature import Argument, Signature, SparseOperand, abi_order
from tests import command
from tests.flags import STRICT_FLAGS

ROOT = Path(__file__).parents[1]
ALL_TARGETS = TARGETS
PLAIN, UNOPTIMISED, TUNED = Options(), Options(optimise=False), Options(openmp=True, blas=True)
TOLERANCE = Tolerance(double=1e-9, single=1e-4)
TIME_LIMIT = 120
_ROLES = {
    "csr": ("indptr", "indices", "data"),
    "csc": ("indptr", "indices", "data"),
    "coo": ("row", "col", "data"),
}


def assert_matches(
    source, /, function=None, *, targets=("c",), options=PLAIN, exact=False, also=(), **inputs
):
    """Every array and returned value is NumPy's, with no, a short and a dirty workspace.

    `exact` allows no rounding and tells the zeros apart. Each mapping in `also` replaces some
    inputs for one more run of the same build. Returns the `Translation`.
    """
    with _kernel(source, function, inputs) as kernel:
        translation, interface, libraries = kernel.build(targets, options)
        signature = translation.signature

        def run(values):
            prepare_imports(signature.source.parent, signature.precision)
            with time_limit(TIME_LIMIT):
                expected = expected_arrays(signature, values)
            for target, library in libraries.items():
                with _reported(translation, target):
                    trial = Trial(interface, values, TIME_LIMIT)
                    trial.check(library, expected, EXACT if exact else TOLERANCE)

        for changes in ({}, *also):
            values = kernel.values(signature, changes)
            isolated(lambda values=values: run(values))
    return translation


def assert_fails(source, message, /, function=None, *, targets=("c",), options=PLAIN, **inputs):
    """NumPy raises, and `_try` returns an error whose "file:line: text" holds `message`."""
    with _kernel(source, function, inputs) as kernel:
        # A requirement that is false at a preset would be refused instead.
        kernel.signature = replace(kernel.signature, presets={})
        translation, interface, libraries = kernel.build(targets, options)
        signature = translation.signature
        values = kernel.values(signature, {})

        def numpy_raises():
            prepare_imports(signature.source.parent, signature.precision)
            try:
                run_reference(signature, values)
            except Failure as failure:
                return failure.message.startswith("NumPy raises")
            return False

        assert isolated(numpy_raises)[0], "NumPy does not raise on these inputs"
        for target, library in libraries.items():
            with _reported(translation, target):
                error = Trial(interface, values, TIME_LIMIT).error(library)
            assert error is not None, f"{target}: _try succeeds"
            assert message in error, f"{target}: _try fails with {error!r}"


def refusal(source, /, function=None, *, options=PLAIN, **inputs):
    """The diagnostics with which the kernel is refused."""
    try:
        translated(source, function, options=options, **inputs)
    except Refusal as refused:
        return refused.diagnostics
    raise AssertionError("the kernel was not refused")


def translated(source, /, function=None, *, targets=("c",), options=PLAIN, **inputs):
    """The `Translation`. Nothing is built."""
    with _kernel(source, function, inputs) as kernel:
        return kernel.translate(targets, options)


def generated(source, /, target="c", options=PLAIN, **inputs):
    """The text of the generated source."""
    return _source_of(translated(source, targets=(target,), options=options, **inputs), target)[1]


@contextmanager
def kernel_signature(source, /, function=None, **inputs):
    """The `Signature` of a kernel, whose file exists for the length of the block."""
    with _kernel(source, function, inputs) as kernel:
        yield kernel.signature


def ndport(*arguments, cwd=None, env=None):
    """Run the real command line. No command may ever show a traceback."""
    environment = os.environ | {name: str(value) for name, value in (env or {}).items()}
    done = command.run([*map(str, arguments)], cwd, environment)
    assert "Traceback" not in done.stdout + done.stderr, done.stdout + done.stderr
    return done


def results_of(done):
    """The entries of a command's --json output."""
    assert done.stdout, done.stderr
    return json.loads(done.stdout)["results"]


def _source_of(translation, target):
    name = translation.signature.base + LANGUAGES[target].extension
    return name, translation.files[name]


@contextmanager
def _reported(translation, target):
    try:
        yield
    except Failure as failure:
        listing = _source_of(translation, target)[1]
        raise AssertionError(f"{target}: {failure}\n\n{listing}\n{target}: {failure}") from None


@contextmanager
def _kernel(source, function, inputs):
    with tempfile.TemporaryDirectory() as folder:
        yield _Kernel(Path(folder), source, function, **inputs)


class _Kernel:
    def __init__(
        self,
        folder,
        source,
        function,
        /,
        *,
        shapes=None,
        outputs=(),
        precision="fp64",
        files=None,
        **inputs,
    ):
        text = textwrap.dedent(source)
        if "np." in text and "import numpy" not in text:
            text = "import numpy as np\n" + text.removeprefix("\n")
        path = folder / "kernel_numpy.py"
        path.write_text(text, "utf-8")
        for name, module in (files or {}).items():
            (folder / name).write_text(textwrap.dedent(module), "utf-8")
        entries = {
            one.name: one for one in ast.parse(text).body if isinstance(one, ast.FunctionDef)
        }
        entry = entries[function or ("kernel" if "kernel" in entries else list(entries)[-1])]
        declared = [*entry.args.posonlyargs, *entry.args.args, *entry.args.kwonlyargs]

        self.inputs, self.symbols = inputs, {}
        self.shapes = {name: parse_shape(shape) for name, shape in (shapes or {}).items()}
        self.sparse = {
            name: SparseOperand(
                name,
                matrix.format,
                self.shape(name, matrix.shape),
                {role: f"{name}_{role}" for role in _ROLES[matrix.format]},
            )
            for name, matrix in inputs.items()
            if hasattr(matrix, "nnz")
        }
        for operand in self.sparse.values():
            for role, name in operand.buffers.items():
                along = operand.shape[operand.format == "csc"]
                extent = ("+", along, 1) if role == "indptr" else f"{operand.name}_nnz"
                self.shapes[name] = (extent,)
        for name, value in inputs.items():
            if isinstance(value, np.ndarray):
                self.shape(name, value.shape)

        given = self.with_sizes(inputs)
        sizes = {size for shape in self.shapes.values() for size in names_in(shape)}
        assert sizes <= set(given), f"give a value for {sizes - set(given)}"
        arguments = [
            Argument(
                name,
                narrowed(np.asarray(value).dtype, precision),
                self.shapes.get(name),
                output=name in outputs,
                symbol=name in sizes,
                typed=isinstance(value, np.generic),
                declared=True,
            )
            for name, value in given.items()
            if name not in self.sparse
        ]
        scalars = [one for one in arguments if not one.is_pointer and one.dtype.kind != "c"]
        self.signature = Signature(
            "kernel",
            path,
            entry.name,
            tuple(one.arg for one in declared if one.arg in inputs),
            abi_order(arguments),
            precision,
            sparse=tuple(self.sparse.values()),
            presets={"S": {one.name: np.asarray(given[one.name]).item() for one in scalars}},
        )

    def shape(self, name, lengths):
        if name not in self.shapes:
            self.shapes[name] = tuple(
                1 if length == 1 else self.symbols.setdefault(length, f"N{len(self.symbols)}")
                for length in lengths
            )
        return self.shapes[name]

    def with_sizes(self, inputs):
        values = dict(inputs)
        for name, operand in self.sparse.items():
            values |= buffers_of(inputs[name], operand.buffers)
        for name, shape in self.shapes.items():
            for extent, length in zip(shape, values[name].shape, strict=True):
                if isinstance(extent, str):
                    assert values.setdefault(extent, length) == length, f"{extent} has two values"
        return values

    def values(self, signature, changes):
        values = self.with_sizes(self.inputs | changes)
        for one in signature.arguments:
            if not one.is_pointer:
                values[one.name] = as_scalar(one, values[one.name])
            elif one.name in values:
                values[one.name] = np.array(values[one.name], one.dtype, order="C")
        return values

    def translate(self, targets, options):
        from ndport.translator.translation import translate

        return translate(self.signature, replace(options, targets=tuple(targets), verify_ir=True))

    def build(self, targets, options):
        translation = self.translate(targets, options)
        interface = Interface(translation.signature, translation.files)
        libraries = {}
        for target in targets:
            with _reported(translation, target):
                libraries[target] = build_library(
                    *_source_of(translation, target),
                    find_toolchain(target),
                    interface.link,
                    STRICT_FLAGS[target],
                )
        return translation, interface, libraries
