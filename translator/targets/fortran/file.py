"""The Fortran module."""

from copy import copy
from dataclasses import replace

import numpy as np

from ndport.translator.analyses.sections import LARGEST_CONSTRUCTOR
from ndport.translator.ir import ops
from ndport.translator.ir.expressions import INT, Buffer, Const
from ndport.translator.options import Options
from ndport.translator.targets.common import interface, layout
from ndport.translator.targets.common.breaks import (
    Joint,
    assigned,
    before,
    called,
    enclosed,
    indexed,
    listed,
    unbroken,
)
from ndport.translator.targets.common.names import Rules, identifier
from ndport.translator.targets.common.statements import Lines, Tail
from ndport.translator.targets.common.support import fill_template, routine_names, word_list
from ndport.translator.targets.common.survey import Survey
from ndport.translator.targets.fortran.expressions import KINDS, SUPPORT, FortranExpressions
from ndport.translator.targets.fortran.legalise import legalise_for_fortran
from ndport.translator.targets.fortran.procedures import STATUS, FortranPrinter, wrap

_BYTE = np.dtype(np.int8)
_LONGEST_NAME = 63


def _string(text: str, length: int = 64) -> str:
    parts = (unbroken(piece.replace('"', '""')) for piece in layout.pieces(text, length))
    return before(" // ", Joint.SUM).join(f'"{part}"' for part in parts)


class FortranFile:
    """Prints the module of one program."""

    expressions_class = FortranExpressions
    printer_class = FortranPrinter
    word_lists: tuple[str, ...] = ("fortran",)

    def __init__(self, survey: Survey, options: Options) -> None:
        self.survey = survey = copy(survey)
        self.program = survey.program = replace(
            survey.program,
            entry=legalise_for_fortran(survey.program.entry),
            procedures=tuple(map(legalise_for_fortran, survey.program.procedures)),
        )
        self.options, self.ignores_workspace = options, options.ignore_workspace
        self.base = base = self.program.signature.base
        stem = base if base[0].isalpha() else identifier(base)
        self.exported = {
            ending: stem[: _LONGEST_NAME - len(ending) - 1] + ending
            if len(stem + ending) > _LONGEST_NAME
            else stem + ending
            for ending in ("", "_try", "_workspace_size", "_module")
        }
        ours = {*self.exported.values(), *survey.routines, "workspace", "workspace_size"}
        reserved = routine_names(SUPPORT).union(
            map(str.lower, ours), *map(word_list, self.word_lists)
        )
        rules = Rules(reserved, word_list("fortran_intrinsics"), str.lower, block_scopes=False)
        self.expressions = self.expressions_class(survey)
        self.expressions.flat.update(
            t for t in survey.tables if t.data is not None and t.data.size > LARGEST_CONSTRUCTOR
        )
        self.printer = self.printer_class(survey, options, rules, self.expressions)
        kinds = {kind: self.printer.globals.fresh(*names) for kind, names in KINDS.items()}
        self.expressions.kind_names = kinds
        self.printer.global_names += kinds.values()

    def render(self) -> dict[str, str]:
        printer, expressions = self.printer, self.expressions
        printer.name_constants(may_hide_library=True)
        procedures = [printer.procedure(procedure) for procedure in self.program.procedures]
        exported = self._exported()
        printer.indent = printer.indent_width
        named = printer.constant_definitions(self._constant)
        tables = [self._table(table) for table in self.survey.tables if table in printer.read]
        interfaces = list(map(self._interface, self.survey.routines))
        constants: Lines = []
        routines: list[Lines] = []
        for text in expressions.support.texts.values():
            lines = self._indented(text)
            if "end function" not in text and "end subroutine" not in text:
                constants += lines
            else:
                (interfaces if "bind(C" in lines[0] else routines).append(lines)
        interfaces = [
            ["  interface", *("  " + line for line in lines), "  end interface"]
            for lines in interfaces
        ]
        aliases = expressions.kind_names
        imports = sorted(expressions.imports - aliases.keys())
        imports += [
            f"{name} => {kind}" for kind, name in aliases.items() if kind in expressions.imports
        ]
        notes = self.layout_notes()
        if any(symbol.dtype.kind == "u" for symbol in self.program.entry.buffers):
            notes.append("An unsigned integer keeps its bits in the signed kind of its width.")
        text = fill_template(
            "fortran/module.f90.j2",
            marker=interface.marker(self.program),
            notes=layout.comment(notes, "!"),
            preamble=layout.comment(interface.preamble(self.program, self.options), "!"),
            module=self.exported["_module"],
            imports=self.uses(imports),
            public=printer.line(f"public :: {listed(*self.public_names())}"),
            declarations=[lines for lines in (named, constants, *tables, *interfaces) if lines],
            procedures=routines + procedures,
            exported=exported,
        )
        return {f"{self.base}.f90": text}

    def layout_notes(self) -> list[str]:
        return ["Axes are reversed and start at 0: NumPy's a[i, j] is a(j, i)."]

    def workspace_type(self) -> str:
        return f"{self.expressions.type_name(_BYTE)}, intent(inout), target, optional"

    def public_names(self) -> list[str]:
        return [name for ending, name in self.exported.items() if ending != "_module"]

    def uses(self, from_c: list[str]) -> Lines:
        return self.printer.line(f"use, intrinsic :: iso_c_binding, only: {listed(*from_c)}")

    def _constant(self, name: str, value: Const) -> Lines:
        declaration = f"{self.expressions.type_name(value.dtype)}, parameter :: {name}"
        return self.printer.line(assigned(declaration, self.expressions.argument(value)))

    @staticmethod
    def _indented(text: str, indent: int = 2) -> Lines:
        """Text from a template as part of the module, with its long statements broken."""
        lines = []
        for line in text.splitlines():
            statement = line.lstrip()
            if statement.startswith("!") or statement.endswith("&") or not statement:
                lines.append((" " * indent + line).rstrip())
            else:
                lines += wrap(statement, indent + len(line) - len(statement))
        return lines

    def _table(self, table: Buffer) -> Lines:
        assert table.data is not None
        printer, expressions = self.printer, self.expressions
        texts = [expressions.argument(ops.const(value, table.dtype)) for value in table.data.flat]
        kind, name = expressions.type_name(table.dtype), printer.tables[table]
        entity = called(name, printer.bounds(table))
        if len(texts) <= LARGEST_CONSTRUCTOR:
            values = enclosed(listed(*texts) or f"{kind} ::", "[]")
            if len(table.shape) > 1 and table not in expressions.flat:
                values = called("reshape", values, indexed("", *map(str, table.data.shape[::-1])))
            return printer.line(assigned(f"{kind}, parameter :: {entity}", values))
        lines = printer.line(f"{kind} :: {entity}")
        for start in range(0, len(texts), LARGEST_CONSTRUCTOR):
            run = texts[start : start + LARGEST_CONSTRUCTOR]
            first = start + expressions.first
            lines += printer.line(f"data {name}({first}:{first + len(run) - 1}) /{listed(*run)}/")
        return lines

    def _interface(self, routine: str) -> Lines:
        parameters = self.survey.routines[routine]
        dummies = [parameter.name for parameter in parameters]
        entities = [
            (
                ("character" if p.dtype is None else self.expressions.type_name(p.dtype))
                + f", intent({'inout' if p.written else 'in'})",
                dummy + "(*)" * p.array,
            )
            for dummy, p in zip(dummies, parameters, strict=True)
        ]
        self.printer.indent = 6
        declarations = [line[2:] for line in self.printer.declarations(entities)]
        head = [line[2:] for line in wrap(called(f"subroutine {routine}", *dummies), 4)]
        self.printer.indent = 2
        return [*head, "    import", *declarations, f"  end subroutine {routine}"]

    def _binding(self, ending: str) -> str:
        label = self.base + ending
        is_default = label == self.exported[ending].lower()
        return "bind(C)" if is_default else called("bind", "C", f"name={_string(label)}")

    def _exported(self) -> Lines:
        printer, expressions, entry = self.printer, self.expressions, self.program.entry
        workspace = self.program.workspace
        printer.enter(entry)
        names, fresh = printer.names, printer.namespace.fresh
        expressions.flat.update(workspace)
        printer.indent = printer.indent_width
        body = printer.body(entry.body, Tail(jump="return"))

        printer.indent += printer.indent_width
        scalars = printer.scalar_dummies(entry)
        arrays = [printer.array_dummy(b, interface.is_const(self.survey, b)) for b in entry.buffers]
        size = f"{expressions.type_name(INT)}, value", "workspace_size"
        bytes_ = self.workspace_type(), "workspace(*)"
        pointers = [
            (f"{expressions.type_name(b.dtype)}, pointer, contiguous", f"{names[b]}(:)")
            for b in workspace
        ]
        if workspace:
            expressions.imports |= {"c_f_pointer", "c_intptr_t", "c_loc"}
        count = expressions.arranger.count
        views = [
            (
                names[buffer],
                expressions.argument(buffer.shape[0])
                if len(buffer.shape) == 1
                else expressions.sum(count(buffer.shape)).text,
                self._padded_bytes(buffer),
            )
            for buffer in workspace
        ]
        scalar_names = [names[var] for var in entry.scalars]
        arguments = [
            *(names[b] for b in entry.buffers),
            *scalar_names,
            "workspace",
            "workspace_size",
        ]
        text = fill_template(
            "fortran/exported.f90.j2",
            names=self.exported,
            binding=self._binding,
            i8=expressions.kind(_BYTE) if workspace else "",
            i32=expressions.kind(STATUS),
            i64=expressions.kind(INT),
            scalar_names=listed(*scalar_names),
            arguments=listed(*arguments),
            scalars=printer.declarations(scalars),
            dummies=printer.declarations([*scalars, size, *arrays, bytes_]),
            locals=printer.declarations(pointers) + printer.local_declarations(),
            views=views,
            ignores_workspace=self.ignores_workspace,
            body=body,
            messages=[_string(error.message) for error in self.survey.codes],
            status=printer.status,
            **{name: fresh(name) for name in ("bytes", "needed", "owned", "memory", "cursor")},
        )
        return self._indented(text, 0)

    def _padded_bytes(self, buffer: Buffer) -> str:
        expressions = self.expressions
        total = expressions.arranger.count(buffer.shape, buffer.dtype.itemsize)
        if not any(product.factors for product in total):
            number = sum(product.coefficient for product in total)
            return expressions.text(ops.const(-(-number // 64) * 64, INT))
        return called(expressions.support.use("pad_to_64"), expressions.sum(total).text)
