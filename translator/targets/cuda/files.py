"""The `.cu` file and its binding."""

import json
import re

from ndport.translator.ir import sizes
from ndport.translator.ir.expressions import Buffer
from ndport.translator.ir.statements import Failure, Program
from ndport.translator.options import Options
from ndport.translator.recursion_limit import deep_recursion
from ndport.translator.targets.c.cpp import CppFiles
from ndport.translator.targets.c.expressions import SUPPORT
from ndport.translator.targets.c.files import routine_lines, string_literals, wrapped
from ndport.translator.targets.common import interface, layout
from ndport.translator.targets.common.breaks import assigned, called
from ndport.translator.targets.common.names import Rules
from ndport.translator.targets.common.statements import Lines
from ndport.translator.targets.common.support import fill_template, routine_names, word_list
from ndport.translator.targets.common.survey import Error, Survey
from ndport.translator.targets.cuda.expressions import LIBRARIES, RUNTIME, CudaExpressions
from ndport.translator.targets.cuda.printer import MARK, CudaPrinter

# The passes differ from those of the other targets, and so may the checks that remain. Codes of
# their own let all targets share one binding.
NO_DEVICE, DEVICE_FAILURE = 1000, 1001
_LIBRARIES = {"cublas_v2.h": "-lcublas", "cusolverDn.h": "-lcusolver", "cufft.h": "-lcufft"}
_MACRO_FAMILY = re.compile(
    r"cu(da|blas|solver|fft)\w|CU(DA|BLAS|SOLVER|FFT|SPARSE|B?_)|CCCL|THRUST|NV_|NVTX|nvtx|(PRI|SCN)[diouxX][0-9FLMP]"
)


@deep_recursion()
def render(program: Program, options: Options) -> dict[str, str]:
    """File name -> text, for an outlined program."""
    survey = _Survey(program)
    file = _CudaFile(survey, options)
    source = file.source()
    binding = json.loads(interface.binding(survey, options))
    binding |= {"link": file.link_flags, "residency": options.residency}
    text = interface.merged_binding([json.dumps(binding)])
    assert text is not None
    return {f"{file.base}.cu": source, f"{file.base}_binding.json": text}


class _Survey(Survey):
    def __init__(self, program: Program) -> None:
        super().__init__(program)
        for code, text in (
            (NO_DEVICE, "there is no CUDA device, or its driver is too old"),
            (DEVICE_FAILURE, "a CUDA call failed"),
        ):
            self.codes[Error.of(Failure(program.place, "RuntimeError", text))] = code
        self.codes = dict(sorted(self.codes.items(), key=lambda item: item[1]))

    def code(self, failure: Failure) -> int:
        return self.codes.setdefault(Error.of(failure), DEVICE_FAILURE + len(self.codes))


class _Reserved(frozenset[str]):
    """CUDA's headers define thousands of macros, in a few families."""

    def __contains__(self, name: object) -> bool:
        assert isinstance(name, str)
        in_family = bool(_MACRO_FAMILY.match(name)) or name.endswith("_op")  # our functors
        is_escaped = name.rstrip("0123456789").endswith("_")
        return super().__contains__(name) or (in_family and not is_escaped)


class _CudaFile(CppFiles):
    expressions: CudaExpressions
    printer: CudaPrinter

    def __init__(self, survey: Survey, options: Options) -> None:
        self.survey, self.program, self.options = survey, survey.program, options
        self.base = base = survey.program.signature.base
        ours = {base, f"{base}_try", f"{base}_workspace_size"} | word_list("cuda") | word_list("c")
        routines = map(routine_names, (SUPPORT, RUNTIME, LIBRARIES))
        reserved = _Reserved(ours.union([f"{base}_set_stream"], *routines))
        self.expressions = CudaExpressions(survey)
        rules = Rules(reserved, word_list("c_library"))
        self.printer = CudaPrinter(survey, options, rules, self.expressions)

    @property
    def link_flags(self) -> list[str]:
        needed = (
            flag for header, flag in _LIBRARIES.items() if header in self.expressions.libraries
        )
        return [*needed, "-lcudart"]

    def source(self) -> str:
        printer, expressions = self.printer, self.expressions
        printer.runtime("check")
        texts = {name: printer.kernel(kernel) for name, kernel in printer.kernels.items()}
        forward = []
        for procedure in self.program.procedures:
            if procedure.name not in texts:
                head, texts[procedure.name] = printer.procedure(procedure)
                forward += (
                    printer.line(head + ";") if procedure.name in self.survey.recursive else []
                )
        exported = self._entry()
        parts = [
            *map(self._tables, self.survey.tables),
            forward if len(self.survey.recursive) > 1 else [],
            *(texts[procedure.name] for procedure in self.program.procedures),
        ]
        notes = [*interface.preamble(self.program), "", *self._usage()]
        headers = {"cuda_runtime.h", *expressions.libraries}
        if "complex" in expressions.headers:
            headers.add("cuda/std/complex")
        return fill_template(
            "cuda/source.cu.j2",
            marker=interface.marker(self.program),
            notes=layout.comment(notes, "//"),
            headers=sorted(headers),
            reuses_memory=expressions.reuses_memory and "DeviceArray" in expressions.runtime.texts,
            is_profiled=MARK in self.survey.routines,
            parts=[
                *self._support(),
                *expressions.functors.values(),
                *("\n".join(routine_lines(text)) for text in expressions.runtime.texts.values()),
                *("\n".join(lines) for lines in parts if lines),
            ],
            **exported,
        )

    def _usage(self) -> list[str]:
        build = f"nvcc -O3 -std=c++17 -fmad=false -arch=native -c {self.base}.cu"
        if self.options.residency == "host":
            where = "The arrays are copied to the card and back, and the workspace is not used."
        else:
            where = "The work is queued on a stream, and may outlast the call."
        return [f"Residency: {self.options.residency}. {where}", f"Build: {build}"]

    def _tables(self, table: Buffer) -> Lines:
        first, *rest = self._table(table)
        name, lines = self.printer.tables[table], []
        if table in self.printer.read:
            lines += [first.replace("static", "__device__", 1), *rest]
        if table in self.expressions.read_on_host:
            lines += [first.replace(f" {name}[", f" {self.expressions.host_tables[table]}["), *rest]
        return lines

    def _count(self, buffer: Buffer, unit: int = 1) -> str:
        return self.expressions.sum(self.expressions.arranger.count(buffer.shape, unit)).text

    def _entry(self) -> dict[str, object]:
        """What the template needs for the exported functions."""
        printer, entry, workspace = self.printer, self.program.entry, self.program.workspace
        printer.enter(entry)
        names, kind = printer.names, self.expressions.type_name
        lengths = [
            called(printer.runtime("padded"), self._count(b, b.dtype.itemsize)) for b in workspace
        ]
        unsized = [names[var] for var in entry.scalars if var not in printer.read]
        body = printer.procedure_body(entry)
        carving = []
        for at, (buffer, length) in enumerate(zip(workspace, lengths, strict=True), 1):
            if buffer in printer.read:
                pointer = f"{kind(buffer.dtype)} *"
                carving.append(
                    assigned(f"{pointer}const {names[buffer]}", f"({pointer})workspace;")
                )
            carving += [assigned("workspace", f"{length};", "+=")] if at < len(workspace) else []
        unused = printer.unused(entry) + ([] if carving else ["workspace"])

        is_on_host = self.options.residency == "host"
        constant = {b: interface.is_const(self.survey, b) for b in entry.buffers}
        copies, passed = [], []
        for buffer in entry.buffers:
            if not is_on_host or buffer not in printer.read:
                passed.append(printer.null if is_on_host else names[buffer])
                continue
            passed.append(printer.namespace.fresh(f"device_{names[buffer]}"))
            # The entry tests the sizes, but only once the arrays are copied.
            shape = tuple(sizes.maximum(extent, 0) for extent in buffer.shape)
            count = self._count(Buffer("", buffer.dtype, shape))
            written = buffer in self.survey.written
            copies.append((kind(buffer.dtype), passed[-1], names[buffer], count, written))
        if copies or workspace:
            printer.runtime("DeviceArray")

        scalars = printer.scalars(entry.scalars)
        scalar_names = [names[var] for var in entry.scalars]
        pointers = [printer.pointer(b, constant[b]) for b in entry.buffers]
        return {
            "base": self.base,
            "wrap": wrapped,
            "scalars": scalars,
            "scalar_names": scalar_names,
            "pointers": pointers,
            "arguments": [*(names[buffer] for buffer in entry.buffers), *scalar_names],
            "passed": [*passed, *scalar_names],
            "lengths": lengths,
            "unsized": printer.discard(unsized),
            "unused": printer.discard(unused),
            "carving": carving,
            "body": body,
            "copies": copies,
            "is_on_host": is_on_host,
            "uses_workspace": not (is_on_host or self.options.ignore_workspace),
            "usage": layout.comment(self._arrays(), "//"),
            "messages": {
                code: string_literals(error.message) for error, code in self.survey.codes.items()
            },
        }

    def _arrays(self) -> list[str]:
        lines = interface.usage(self.survey, self.printer.names, self.options.ignore_workspace)
        return lines[-len(self.program.entry.buffers) - 1 :]
