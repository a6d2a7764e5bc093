"""Expressions in CUDA C++, on the card and on the host."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ndport.translator.analyses.effects import CallGraph, calls
from ndport.translator.ir import ops
from ndport.translator.ir.device import POINTS, HostBuffer, Kernel, is_on_card
from ndport.translator.ir.expressions import Buffer, DType, Expr, Load, Op, Var
from ndport.translator.ir.statements import Alloc, For, LibraryCall, Program, Resize, While
from ndport.translator.ir.traverse import walk
from ndport.translator.targets.c.cpp import CppExpressions
from ndport.translator.targets.c.expressions import SUPPORT, CExpressions
from ndport.translator.targets.common.breaks import called, indexed
from ndport.translator.targets.common.expressions import Code
from ndport.translator.targets.common.layout import wrap
from ndport.translator.targets.common.support import Support, routine_names, suffix
from ndport.translator.targets.common.survey import Survey

RUNTIME = "cuda/support.cu.j2"
LIBRARIES = "cuda/libraries.cu.j2"
_OWN = ("cmul", "finite_hypot", "cabs")
_MAY_NEGATE = ("narrow", "add", "sub", "mul", "neg", "abs", "floordiv")
_BLAS_LETTERS = {"float32": "S", "float64": "D", "complex64": "C", "complex128": "Z"}
_BLAS_TYPES = {"complex64": "cuComplex", "complex128": "cuDoubleComplex"}


def functor_name(combiner: str, dtype: DType) -> str:
    return f"{combiner}_{suffix(dtype)}_op"


def _is_short(dtype: DType) -> bool:
    """Whether the card must compute it in 32 bits; see the routine `narrow`."""
    return dtype.kind in "iu" and dtype.itemsize == 2


def _allocates_repeatedly(program: Program) -> bool:
    """Whether a loop or a recursion on the host may ask for the card's memory."""
    graph = CallGraph(program.procedures)
    bodies = {each.name: each.body for each in program.procedures if not isinstance(each, Kernel)}
    loops = tuple(s for body in bodies.values() for s in walk(body) if isinstance(s, For | While))
    inside = graph.reachable((*calls(loops), *graph.recursive))
    for each in walk((*loops, *(s for name in inside for s in bodies.get(name, ())))):
        match each:
            case Alloc(buffer, None) | Resize(buffer) if is_on_card(buffer):
                return True
            case LibraryCall(routine) if not routine[1:].startswith(("gem", "trs")):
                return True
    return False


class _Arithmetic(Support):
    """The routines of C, but for 16-bit arithmetic, `hypot` and the complex product.

    C's product asks about the processor.
    """

    def __init__(self, vocabulary: Callable[[DType], Mapping[str, Any]]) -> None:
        super().__init__(SUPPORT, vocabulary)
        self._own = Support(RUNTIME, vocabulary)
        self._own.texts = self.texts

    def use(self, section: str, dtype: DType | str | None = None, rank: int = 0) -> str:
        is_own = section in _OWN or (section in _MAY_NEGATE and _is_short(np.dtype(dtype)))
        return (self._own.use if is_own else super().use)(section, dtype, rank)


class _Runtime(Support):
    """The routines of CUDA, from both its files."""

    def __init__(self, vocabulary: Callable[[DType], Mapping[str, Any]]) -> None:
        super().__init__(RUNTIME, vocabulary)
        self._libraries, self._theirs = Support(LIBRARIES, vocabulary), routine_names(LIBRARIES)
        self._libraries.texts = self.texts

    def use(self, section: str, dtype: DType | str | None = None, rank: int = 0) -> str:
        is_theirs = section in self._theirs
        return (self._libraries.use if is_theirs else super().use)(section, dtype, rank)


class CudaExpressions(CppExpressions):
    qualifiers = "__host__ __device__ inline"

    def __init__(self, survey: Survey) -> None:
        super().__init__(survey)
        self.support = _Arithmetic(self._vocabulary)
        self.limits = ""  # the name of the present kernel's
        self.runtime = _Runtime(self._runtime_vocabulary)
        self.libraries: set[str] = set()  # the headers of CUDA's own
        self.functors: dict[str, str] = {}
        self.on_host = False
        self.reuses_memory = _allocates_repeatedly(survey.program)
        self.host_tables: dict[Buffer, str] = {}  # the names of the host's copies
        self.read_on_host: set[Buffer] = set()

    def _runtime_vocabulary(self, dtype: DType) -> dict[str, Any]:
        def include(header: str) -> str:
            self.libraries.add(header)
            return ""

        kind = self.type_name(dtype)
        return {
            "T": kind,
            "letter": _BLAS_LETTERS.get(dtype.name),
            "B": _BLAS_TYPES.get(dtype.name, kind),
            "include": include,
            "reuses_memory": self.reuses_memory,
            "needs": lambda *sections: "".join(self.runtime.use(each)[:0] for each in sections),
        }

    def complex_type(self, part: str) -> str:
        return f"cuda::std::complex<{part}>"

    def function(self, name: str, dtype: DType) -> str:
        if dtype.kind == "c":
            return f"cuda::std::{name}"
        return CExpressions.function(self, name, dtype)

    def converted(self, code: Code, dtype: DType) -> Code:
        name = self.support.use("narrow", dtype) if _is_short(dtype) else self.type_name(dtype)
        return Code(called(name, code.text))

    @staticmethod
    def wraps(name: str, dtype: DType) -> bool:
        return not _is_short(dtype) and CppExpressions.wraps(name, dtype)

    def code(self, value: Expr) -> Code:
        if not (self.on_host and isinstance(value, Load)) or isinstance(value.buffer, HostBuffer):
            return super().code(value)
        if value.buffer in self.survey.foreign_bools:
            byte = called(self.runtime.use("fetch"), f"(const uint8_t *){self.address(value)}")
            return Code(called("bool", byte))
        if value.buffer.data is None:
            return Code(called(self.runtime.use("fetch"), self.address(value)))
        self.read_on_host.add(value.buffer)
        return Code(indexed(self.host_tables[value.buffer], self._offset(value)))

    def address(self, element: Load) -> str:
        self.read.add(element.buffer)
        name, offset = self.pointer(element.buffer), self._offset(element)
        return name if offset == "0" else "&" + indexed(name, offset)

    def pointer(self, buffer: Buffer) -> str:
        """As the host passes it on."""
        self.read.add(buffer)
        name = self.names[buffer]
        return (
            name
            if buffer.data is None or not self.on_host
            else f"{self.runtime.use('on_card')}({name})"
        )

    def _offset(self, element: Load) -> str:
        return self.sum(self.arranger.offset(element)).text

    def operation(self, value: Op) -> Code:
        if value.name == "hypot":
            return self.call(self.support.use("finite_hypot", value.dtype), *value.args)
        if value.name == "abs" and value.args[0].dtype.kind == "c":
            return self.call(self.support.use("cabs", value.args[0].dtype), *value.args)
        if value.args:
            return super().operation(value)
        if value.name == POINTS:
            return Code(f"{self.limits}.points")
        # The CPU's `thread_id` is a routine of the other file.
        name = "grid_thread" if value.name == "thread_id" else value.name
        return self.call(self.runtime.use(name))

    def functor(self, combiner: str, dtype: DType) -> str:
        """An object that combines two values, on the card or the host."""
        name = functor_name(combiner, dtype)
        if name not in self.functors:
            left, right = Var("a", dtype), Var("b", dtype)
            outer, self.names = self.names, {left: "a", right: "b"}
            result, kind = self.text(ops.op(combiner, left, right)), self.type_name(dtype)
            self.names = outer
            head = called(f"__host__ __device__ {kind} operator()", f"{kind} a", f"{kind} b")
            lines = *wrap(f"{head} const {{", 4), *wrap(f"return {result};", 8)
            self.functors[name] = "\n".join((f"struct {name} {{", *lines, "    }", "};"))
        return name + "()"
