"""Runs a Python version of a kernel on guarded copies of the inputs, and compares with NumPy."""

import inspect
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from ndport.runtime.base.processes import Died, isolated, time_limit
from ndport.runtime.base.results import Failure, Status
from ndport.runtime.verify.compare import Tolerance, as_functional, compare_arrays
from ndport.runtime.verify.frameworks import Framework
from ndport.runtime.verify.guarded_arrays import guarded_arrays
from ndport.runtime.verify.reference import received
from ndport.runtime.verify.sparse import buffers_of
from ndport.runtime.verify.user_code import running
from ndport.translator.signature import Signature
from ndport.translator.targets.numba.python_signature import returned_arrays

_MESSAGE_LINES = 12


@dataclass(frozen=True)
class PythonTrial:
    """A Python file that is to be compared with NumPy. Each check imports it in a child."""

    framework: Framework
    outputs: Sequence[str]  # the manifest's `output_args`, in its order
    timeout: float | None

    @property
    def signature(self) -> Signature:
        return self.framework.signature

    @property
    def file(self) -> Path:
        return self.framework.file

    def build(self) -> None:
        """Raises `Failure` if a framework that compiles ahead of time cannot."""

        def compile_file() -> None:
            what = f"{self.framework.name}, given {self.file.name},"
            with time_limit(self.timeout), self._failing_as("build-failed", what):
                self.framework.build()

        if self.framework.is_compiled:
            self._in_child(compile_file)

    def _in_child(self, work: Callable[[], None]) -> None:
        try:
            isolated(work)
        except Died as death:
            raise death.as_failure(self.file.name) from None

    def check(
        self, values: Mapping[str, Any], expected: Mapping[str, NDArray[Any]], tolerance: Tolerance
    ) -> None:
        """Raise `Failure` unless the file's function leaves, or returns, `expected`."""

        def call() -> None:
            arrays, is_ignored = self._run(values)
            is_functional = self.framework.is_functional
            compared = as_functional(self.signature) if is_functional else self.signature
            try:
                compare_arrays(compared, arrays, expected, tolerance)
            except Failure as failure:
                hint = "; what it returns is not compared, as it takes every output as a parameter"
                raise failure.amended(hint * is_ignored) from None

        self._in_child(call)

    def arrays_after(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """The arrays after one call in this process."""
        return self._run(values)[0]

    def _run(self, values: Mapping[str, Any]) -> tuple[dict[str, Any], bool]:
        os.environ.setdefault("OMP_WAIT_POLICY", "passive")
        with time_limit(self.timeout):
            with self._failing_as("build-failed", f"importing {self.file.name}"):
                function = self.framework.load(values)
            return self._call(function, values)

    def _call(
        self, function: Callable[..., Any], values: Mapping[str, Any]
    ) -> tuple[dict[str, Any], bool]:
        """The arrays afterwards, and whether it returned something that stands for none."""
        signature = self.signature
        guarded = guarded_arrays(signature, values)
        arrays = {name: one.array for name, one in guarded.items()}
        matrices = {operand.name: values[operand.name].copy() for operand in signature.sparse}
        passed = {**values, **arrays, **matrices}
        names = _parameters_to_pass(function, signature, values)
        with self._failing_as("mismatch", f"NumPy succeeds, but {self.file.name}"):
            arguments = {one: passed[name] for one, name in names.items()}
            results = self.framework.call(function, arguments)
        for name, one in guarded.items():
            one.check(name)
        for operand in signature.sparse:
            arrays |= buffers_of(matrices[operand.name], operand.buffers)
        if self.framework.is_functional:
            return arrays | received(returned_arrays(signature), results, arrays), False
        if any(signature.results):
            return arrays | received(signature.results, results, arrays), False
        # An upstream source often returns what its port writes into an argument.
        absent = [name for name in self.outputs if name not in names.values()]
        if not absent:
            return arrays, bool(results)
        receivers = absent if len(absent) == len(results) else self.outputs
        return arrays | received(receivers, results, arrays), False

    @contextmanager
    def _failing_as(self, status: Status, what: str) -> Iterator[None]:
        try:
            with running(what, self.file):
                yield
        except Failure as failure:
            if failure.status != "reference-failed":
                raise
            lines = [line for line in failure.message.splitlines() if line.strip()]
            # Numba compiles in the first call.
            is_numbas = "mode pipeline" in lines[0] or "Numba" in lines[0]
            message = "\n".join(lines[:_MESSAGE_LINES])
            raise Failure("build-failed" if is_numbas else status, message) from None


def _parameters_to_pass(
    function: Callable[..., Any], signature: Signature, values: Mapping[str, Any]
) -> dict[str, str]:
    """The function's parameter -> the kernel's value: by name, or failing that by position."""
    parameters = inspect.signature(function).parameters.values()
    named = [one for one in parameters if one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD)]
    needed = [one.name for one in named if one.default is one.empty]
    unknown = [name for name in needed if name not in values and name not in signature.inputs]
    if not unknown:
        takes_any = any(one.kind is one.VAR_KEYWORD for one in parameters)
        known = {one.name for one in named}
        inputs = [name for name in signature.inputs if takes_any or name in known]
        return {name: name for name in (*needed, *inputs)}
    if len(needed) <= len(signature.inputs) <= len(named):
        return {one.name: name for one, name in zip(named, signature.inputs, strict=False)}
    ours = f"{signature.function}({', '.join(signature.inputs)})"
    raise Failure("refused", f"the function needs `{unknown[0]}`, and the kernel is {ours}")
