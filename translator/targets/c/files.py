"""The source file and the header of C and of the languages that derive from it."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ndport.translator.ir import ops
from ndport.translator.ir.expressions import Buffer, Const
from ndport.translator.options import Options
from ndport.translator.targets.c.expressions import SUPPORT, CExpressions
from ndport.translator.targets.c.procedures import CPrinter
from ndport.translator.targets.common import interface, layout
from ndport.translator.targets.common.breaks import at_commas, called, listed, plain
from ndport.translator.targets.common.expressions import Binding
from ndport.translator.targets.common.names import Rules, parameters
from ndport.translator.targets.common.statements import Lines
from ndport.translator.targets.common.support import fill_template, routine_names, word_list
from ndport.translator.targets.common.survey import Survey

# The functions of glibc's vector maths library, by the minor version of glibc that brought them.
_VECTOR_FUNCTIONS = {
    22: "cos exp log pow sin",
    35: "acos acosh asin asinh atan atan2 atanh cbrt cosh erf erfc exp2 expm1 hypot log10 log1p "
    "log2 sinh tan tanh",
}


def string_literals(text: str) -> list[str]:
    """Literals that join to the text and a newline."""
    escapes = {ord("\\"): "\\\\", ord('"'): '\\"', ord("?"): "\\?"}
    parts = [piece.translate(escapes) for piece in layout.pieces(text)]
    parts[-1] += "\\n"
    return [f'"{part}"' for part in parts]


def wrapped(text: str, indent: int = 0) -> str:
    """A statement of a template, in as many lines as it needs."""
    return "\n".join(layout.wrap(text, indent))


def routine_lines(text: str) -> Lines:
    """A support routine, whose lines may have outgrown the width with the name of their type."""
    lines = ((line.lstrip(), len(line) - len(line.lstrip())) for line in text.splitlines())
    return [part for line, indent in lines for part in layout.wrap(at_commas(line), indent)]


def _paragraphs(parts: Iterable[Lines]) -> list[str]:
    return ["\n".join(lines) for lines in parts if lines]


class CFiles:
    """Prints the source and the header of one program."""

    extensions = (".c", ".h")
    printer_class = CPrinter
    expressions_class = CExpressions
    is_cpp = False

    def __init__(self, survey: Survey, options: Options) -> None:
        self.survey, self.program = survey, survey.program
        self.base = base = survey.program.signature.base
        ours = {base, f"{base}_try", f"{base}_workspace_size", "workspace", "workspace_size"}
        ours |= {*survey.routines, *(f"{name}_" for name in survey.routines), self._guard()}
        rules = Rules(word_list("c") | routine_names(SUPPORT) | ours, word_list("c_library"))
        rules = replace(rules, block_scopes=self.printer_class.has_block_scopes)
        self.expressions = self.expressions_class(survey)
        self.printer = self.printer_class(survey, options, rules, self.expressions)
        self.options, self.ignores_workspace = options, options.ignore_workspace

    def render(self) -> dict[str, str]:
        source, header = self.extensions
        return {self.base + source: self._source(), self.base + header: self._header()}

    def includes(self) -> list[str]:
        return sorted(f"{name}.h" for name in self.expressions.headers)

    def _guard(self) -> str:
        return f"{self.base}_{self.extensions[1][1:]}".upper()

    def _source(self) -> str:
        printer, survey = self.printer, self.survey
        printer.name_constants()
        procedures = {p.name: printer.procedure(p) for p in self.program.procedures}
        # Callees come first, so only a cycle of several procedures needs declarations.
        forward = [head for name, (head, _) in procedures.items() if name in survey.recursive]
        forward = forward if len(forward) > 1 else []
        exported = self._exported()
        declarations = [
            printer.constant_definitions(self._constant),
            *map(self._wrapper, survey.routines),
            *(self._table(table) for table in survey.tables if table in printer.read),
            list(printer.reduction_declarations()),
            [line for head in forward for line in printer.line(head + ";")],
        ]
        return fill_template(
            "c/source.c.j2",
            preamble="\n".join(
                layout.comment(interface.preamble(self.program, self.options), "//")
            ),
            marker=interface.marker(self.program),
            includes=self.includes(),
            is_cpp=self.is_cpp,
            has_vector_loops=printer.has_vector_loops,
            has_reductions=bool(printer.reductions),
            vector_functions=self._vector_functions(),
            support=self._support(),
            parts=_paragraphs([*declarations, *(lines for _, lines in procedures.values())]),
            exported=exported,
        )

    def _constant(self, name: str, value: Const) -> Lines:
        kind, code = self.expressions.type_name(value.dtype), self.expressions.code(value)
        if value.spelling and not self.is_cpp:  # in C, no constant may be made of others
            return layout.wrap(f"#define {name} {code.at(Binding.ATOM)}", 0, tail=" \\")
        qualifier = "constexpr" if self.is_cpp else "const"
        return self.printer.assignment(f"static {qualifier} {kind} {name}", code.text)

    def _support(self) -> list[str]:
        """The support routines, led by those that fit a line and need no other."""
        texts = self.expressions.support.texts
        short: Lines = []
        parts = [short]
        for text in texts.values():
            match text.splitlines():
                case [head, only, "}"] if not any(f"{other}(" in only for other in texts):
                    if len(joined := f"{head} {only.strip()} }}") <= layout.WIDTH:
                        short.append(joined)
                        continue
            parts.append(routine_lines(text))
        return _paragraphs(parts)

    def _vector_functions(self) -> dict[int, list[str]]:
        found: dict[int, list[str]] = {}
        for name, dtype in sorted(self.expressions.vector_calls, key=str):
            for version, names in _VECTOR_FUNCTIONS.items():
                if name in names.split():
                    kind = self.expressions.type_name(dtype)
                    parameters = ", ".join([kind] * ops.PRIMITIVES[name].arity)
                    symbol = name + ("f" if dtype.itemsize == 4 else "")
                    found.setdefault(version, []).append(f"{kind} {symbol}({parameters})")
        return dict(sorted(found.items()))

    def _wrapper(self, routine: str) -> Lines:
        """Declares a Fortran routine, and a function that hides its calling convention."""
        kinds, parameters, args, lengths = [], [], [], []
        for parameter in self.survey.routines[routine]:
            dtype, name = parameter.dtype, parameter.name
            kind = "char" if dtype is None else self.expressions.type_name(dtype)
            kinds.append(f"{'' if parameter.written else 'const '}{kind} *")
            parameters.append(kinds[-1] + name if parameter.array else f"{kind} {name}")
            args.append(name if parameter.array else f"&{name}")
            lengths += ["1"] if dtype is None else []
        kinds += ["size_t"] * len(lengths)
        linkage = 'extern "C" ' if self.is_cpp else ""
        return [
            *layout.wrap(called(f"{linkage}void {routine}_", *kinds) + ";", 0),
            "",
            *layout.wrap(called(f"static void {routine}", *parameters) + " {", 0),
            *layout.wrap(called(f"{routine}_", *args, *lengths) + ";", 4),
            "}",
        ]

    def _table(self, table: Buffer) -> Lines:
        assert table.data is not None
        values = table.data.ravel() if table.data.size else np.zeros(1, table.dtype)
        texts = [self.expressions.text(ops.const(value, table.dtype)) for value in values]
        kind, name = self.expressions.type_name(table.dtype), self.printer.tables[table]
        head = f"static const {kind} {name}[{len(texts)}] = {{"
        if len(short := plain(head + listed(*texts) + "};")) <= layout.WIDTH:
            return [short]
        runs = layout.fill(texts, layout.WIDTH - 5)
        return [head, *(f"    {plain(run)}," for run in runs), "};"]

    def _exported(self) -> str:
        printer, expressions, entry = self.printer, self.expressions, self.program.entry
        printer.enter(entry)
        names, fresh = printer.names, printer.namespace.fresh
        needed, cursor = fresh("needed"), fresh("cursor")
        owned = Buffer("", np.dtype(np.uint8), ())
        names[owned] = fresh("owned")
        workspace = self.program.workspace

        sizes = [
            expressions.sum(expressions.arranger.count(b.shape, b.dtype.itemsize)).text
            for b in workspace
        ]
        sizes = [called(printer.use("pad_to_64"), size) for size in sizes]
        unsized = [names[var] for var in entry.scalars if var not in printer.read]
        printer.read.difference_update(entry.scalars)
        body = printer.procedure_body(entry, owned if workspace else None)
        carving: Lines = []
        printer.indent += printer.indent_width
        for at, (buffer, size) in enumerate(zip(workspace, sizes, strict=True)):
            if buffer in printer.read:
                kind = expressions.type_name(buffer.dtype)
                carving += printer.assignment(
                    f"{kind} *const {names[buffer]}", f"({kind} *){cursor}"
                )
            if at + 1 < len(workspace):
                carving += printer.assignment(cursor, size, "+=")
        if not any(buffer in printer.read for buffer in workspace):
            carving += printer.line(f"(void){cursor};") if workspace else []
        printer.indent -= printer.indent_width
        if workspace:
            printer.read.update(entry.scalars)
        unused = printer.unused(entry)
        if not workspace or self.ignores_workspace:
            unused += ["workspace", "workspace_size"]

        scalars = printer.scalars(entry.scalars)
        pointers = [printer.pointer(b, interface.is_const(self.survey, b)) for b in entry.buffers]
        pair = [f"uint8_t *{printer.restrict} workspace", "const int64_t workspace_size"]
        return fill_template(
            "c/exported.c.j2",
            base=self.base,
            wrap=wrapped,
            linkage='extern "C" ' if self.is_cpp else "",
            null=printer.null,
            scalars=listed(*scalars) or "void",
            parameters=listed(*pointers, *scalars, *pair),
            scalar_names=listed(*(names[var] for var in entry.scalars)),
            arguments=listed(
                *(names[s] for s in entry.buffers + entry.scalars), "workspace", "workspace_size"
            ),
            sizes=sizes,
            unsized=printer.discard(unsized),
            opening=printer.discard(unused),
            ignores_workspace=self.ignores_workspace,
            body=carving + body,
            messages=[string_literals(error.message) for error in self.survey.codes],
            needed=needed,
            cursor=cursor,
            owned=names[owned],
            status=printer.status,
            reasons=fresh("reasons"),
        )

    def _header(self) -> str:
        """Follows `_source`, which has named the entry's parameters."""
        entry, names = self.program.entry, self.printer.names
        dtypes = {symbol.dtype for symbol in parameters(entry)}

        def kind(symbol_dtype: np.dtype[np.generic]) -> str:
            if symbol_dtype.kind == "c" and not self.is_cpp:
                return f"ndport_{symbol_dtype.name}"
            return self.expressions.type_name(symbol_dtype)

        scalars = [f"{kind(var.dtype)} {names[var]}" for var in entry.scalars]
        pointers = [
            f"{'const ' * interface.is_const(self.survey, b)}{kind(b.dtype)} *{names[b]}"
            for b in entry.buffers
        ]
        return fill_template(
            "c/header.h.j2",
            base=self.base,
            guard=self._guard(),
            marker=interface.marker(self.program),
            is_cpp=self.is_cpp,
            has_bool=any(dtype.kind == "b" for dtype in dtypes),
            has_complex=any(dtype.kind == "c" for dtype in dtypes),
            wrap=wrapped,
            usage=layout.comment(interface.usage(self.survey, names, self.ignores_workspace), "//"),
            codes=layout.comment(interface.error_codes(self.survey), "//"),
            threaded=self.survey.threaded,
            scalars=listed(*scalars) or "void",
            parameters=listed(*pointers, *scalars, "uint8_t *workspace", "int64_t workspace_size"),
        )
