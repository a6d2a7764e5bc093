"""libcst's expressions as our nodes. Parts are converted in the order of the text."""

import unicodedata
from collections.abc import Iterator, Sequence
from inspect import Parameter
from itertools import groupby
from typing import Any, Literal, TypeVar

import libcst as cst

from ndport.translator.syntax import nodes as py
from ndport.translator.syntax.cursor import Cursor

_Node = TypeVar("_Node", bound=py.Node)
_KEYWORD_CONSTANTS = {"True": True, "False": False, "None": None}
_COMPREHENSIONS: dict[type, tuple[Literal["list", "set", "dict", "generator"], str]] = {
    cst.ListComp: ("list", "[]"),
    cst.SetComp: ("set", "{}"),
    cst.DictComp: ("dict", "{}"),
    cst.GeneratorExp: ("generator", ""),
}
_PRINTER = cst.Module(())
_SPELLINGS: dict[type, str] = {cst.NotIn: "not in", cst.IsNot: "is not"}


def identifier(node: cst.Name) -> str:
    """Python reads the micro sign and the Greek mu as one letter."""
    return node.value if node.value.isascii() else unicodedata.normalize("NFKC", node.value)


def spelling(operator: cst.CSTNode) -> str:
    kind: Any = type(operator)
    if kind not in _SPELLINGS:
        _SPELLINGS[kind] = _PRINTER.code_for_node(kind()).strip()
    return _SPELLINGS[kind]


class ExpressionReader(Cursor):
    def __init__(self, source: py.Text) -> None:
        super().__init__(source)
        self.originals: dict[py.Node, cst.CSTNode] = {}
        self._start = 0  # of the last expression, with its brackets

    def made(self, node: _Node, original: cst.CSTNode) -> _Node:
        self.originals[node] = original
        return node

    def expression(self, node: cst.BaseExpression, is_target: bool = False) -> py.Expr:
        opened = [self.take("(") for _ in node.lpar]
        # The innermost brackets belong to a tuple or a generator.
        own = opened[-1] if opened and isinstance(node, cst.Tuple | cst.GeneratorExp) else None
        made = self.made(self._bare(node, is_target, own), node)
        for _ in range(len(opened) - (own is not None)):
            self.take(")")
        self._start = opened[0] if opened else made.span.start
        return made

    def optional(self, node: object, is_target: bool = False) -> py.Expr | None:
        return self.expression(node, is_target) if isinstance(node, cst.BaseExpression) else None

    def first(self, node: cst.BaseExpression, is_target: bool = False) -> tuple[py.Expr, int]:
        """An expression that starts another node, and where it does."""
        return self.expression(node, is_target), self._start

    def _bare(self, node: cst.BaseExpression, is_target: bool, opened: int | None) -> py.Expr:
        span = self.span
        match node:
            case cst.Name():
                start = self.take(node.value)
                if node.value in _KEYWORD_CONSTANTS:
                    return py.Constant(_KEYWORD_CONSTANTS[node.value], span=span(start))
                return py.Name(identifier(node), is_target, span=span(start))
            case cst.Integer() | cst.Float() | cst.Imaginary() | cst.SimpleString():
                return py.Constant(node.evaluated_value, span=span(self.take(node.value)))
            case cst.Attribute():
                value, start = self.first(node.value)
                self.take(node.attr.value)
                return py.Attribute(value, identifier(node.attr), is_target, span=span(start))
            case cst.Subscript():
                value, start = self.first(node.value)
                return py.Subscript(value, self._subscript(node), is_target, span=span(start))
            case cst.Call():
                function, start = self.first(node.func)
                return py.Call(function, *self._arguments(node.args), span=span(start))
            case cst.BinaryOperation():
                left, start = self.first(node.left)
                self.take(sign := spelling(node.operator))
                return py.BinOp(left, sign, self.expression(node.right), span=span(start))
            case cst.UnaryOperation():
                start = self.take(sign := spelling(node.operator))
                return py.UnaryOp(sign, self.expression(node.expression), span=span(start))
            case cst.Comparison():
                left, start = self.first(node.left)
                signs, rights = [], []
                for each in node.comparisons:
                    signs.append(spelling(each.operator))
                    self.take(signs[-1].split()[-1])  # or its `not` could pass for the operand's
                    rights.append(self.expression(each.comparator))
                return py.Compare(left, tuple(signs), tuple(rights), span=span(start))
            case cst.BooleanOperation():
                left, start = self.first(node.left)
                word, right = spelling(node.operator), self.expression(node.right)
                if isinstance(left, py.BoolOp) and left.op == word and not node.left.lpar:
                    return py.BoolOp(word, (*left.values, right), span=span(start))
                return py.BoolOp(word, (left, right), span=span(start))
            case cst.Tuple():
                items, start = self._elements(node.elements, is_target)
                if opened is not None:
                    self.take(")")
                elif isinstance(node.elements[-1].comma, cst.Comma):
                    self.take(",")
                return py.Tuple(items, span=span(start if opened is None else opened))
            case cst.List():
                start, (items, _) = self.take("["), self._elements(node.elements, is_target)
                self.take("]")
                return py.List(items, is_target, span=span(start))
            case cst.Set():
                start, (items, _) = self.take("{"), self._elements(node.elements, is_target)
                self.take("}")
                return py.Set(items, span=span(start))
            case cst.Dict():
                start = self.take("{")
                pairs = [
                    (self.optional(getattr(each, "key", None)), self.expression(each.value))
                    for each in node.elements
                ]
                self.take("}")
                keys, values = tuple(key for key, _ in pairs), tuple(value for _, value in pairs)
                return py.Dict(keys, values, span=span(start))
            case cst.StarredElement():
                return self._starred(node.value, is_target)
            case cst.IfExp():
                body, start = self.first(node.body)
                test, orelse = self.expression(node.test), self.expression(node.orelse)
                return py.IfExp(test, body, orelse, span=span(start))
            case cst.NamedExpr():
                target, start = self.first(node.target, is_target=True)
                assert isinstance(target, py.Name)
                return py.NamedExpr(target, self.expression(node.value), span=span(start))
            case cst.Lambda():
                start, parameters = self.take("lambda"), self.parameters(node.params)
                return py.Lambda(parameters, self.expression(node.body), span=span(start))
            case cst.ListComp() | cst.SetComp() | cst.DictComp() | cst.GeneratorExp():
                return self._comprehension(node, opened)
            case cst.Ellipsis():
                return py.Constant(..., span=span(self.take("...")))
            case cst.FormattedString() | cst.ConcatenatedString():
                return self._string(node)
            case cst.Yield(given):
                start, is_from = self.take("yield"), isinstance(given, cst.From)
                item = self.optional(given.item if isinstance(given, cst.From) else given)
                return py.Yield(item, is_from, span=span(start))
            case cst.Await():
                start = self.take("await")
                return py.OtherExpr("await", self.parts(node), span=span(start))
        # Syntax that is newer than this reader, such as a template string.
        start = self.take(_PRINTER.code_for_node(node.with_changes(lpar=(), rpar=())))
        return py.OtherExpr("", (), span=span(start))

    def parts(self, node: cst.CSTNode) -> tuple[py.Node, ...]:
        """All that is inside a node for which we have no class."""
        found: list[py.Node] = []
        for child in node.children:
            if isinstance(child, cst.BaseExpression):
                found.append(self.expression(child))
            else:
                found += self.parts(child)
        return tuple(found)

    def _starred(self, value: cst.BaseExpression, is_target: bool = False) -> py.Starred:
        start = self.take("*")
        return py.Starred(self.expression(value, is_target), span=self.span(start))

    def _elements(
        self, elements: Sequence[cst.BaseElement], is_target: bool
    ) -> tuple[tuple[py.Expr, ...], int]:
        nodes = (each if isinstance(each, cst.StarredElement) else each.value for each in elements)
        read = [self.first(each, is_target) for each in nodes]
        return tuple(item for item, _ in read), read[0][1] if read else self.end

    def _subscript(self, node: cst.Subscript) -> py.Expr:
        self.take("[")
        items = tuple(self._index(each.slice) for each in node.slice)
        key = items[0]
        if isinstance(node.slice[0].comma, cst.Comma) or isinstance(key, py.Starred):
            key = py.Tuple(items, span=self.span(key.span.start))
        self.take("]")
        return key

    def _index(self, node: cst.BaseSlice) -> py.Expr:
        if isinstance(node, cst.Index):
            return self._starred(node.value) if node.star else self.expression(node.value)
        assert isinstance(node, cst.Slice)
        lower = self.optional(node.lower)
        first, colon = self._start, self.take(":")
        upper = self.optional(node.upper)
        if isinstance(node.second_colon, cst.Colon):
            self.take(":")
        step = self.optional(node.step)
        return self.made(
            py.Slice(lower, upper, step, span=self.span(first if lower else colon)), node
        )

    def _arguments(
        self, arguments: Sequence[cst.Arg]
    ) -> tuple[tuple[py.Expr, ...], tuple[py.Keyword, ...]]:
        self.take("(")
        positional, keywords = [], []
        for each in arguments:
            if each.keyword or each.star == "**":
                start = self.take(each.keyword.value if each.keyword else "**")
                name = identifier(each.keyword) if each.keyword else None
                value = self.expression(each.value)
                keywords.append(py.Keyword(name, value, span=self.span(start)))
            else:
                positional.append((self._starred if each.star else self.expression)(each.value))
        self.take(")")
        return tuple(positional), tuple(keywords)

    def parameters(self, node: cst.Parameters) -> tuple[py.Parameter, ...]:
        groups = {
            Parameter.POSITIONAL_ONLY: node.posonly_params,
            Parameter.POSITIONAL_OR_KEYWORD: node.params,
            Parameter.VAR_POSITIONAL: [node.star_arg],
            Parameter.KEYWORD_ONLY: node.kwonly_params,
            Parameter.VAR_KEYWORD: [node.star_kwarg],
        }
        found = []
        for kind, group in groups.items():
            for each in (one for one in group if isinstance(one, cst.Param)):
                span = self.span(self.take(each.name.value))
                self.skip(each.annotation)
                default = self.optional(each.default)
                found.append(py.Parameter(identifier(each.name), kind, default, span=span))
        return tuple(found)

    def skip(self, node: cst.CSTNode | None) -> None:
        if node:
            self.parts(node)

    def _comprehension(
        self, node: cst.ListComp | cst.SetComp | cst.DictComp | cst.GeneratorExp, opened: int | None
    ) -> py.Comprehension:
        kind, brackets = _COMPREHENSIONS[type(node)]
        if brackets:
            opened = self.take(brackets[0])
        element, start = self.first(node.key if isinstance(node, cst.DictComp) else node.elt)
        if isinstance(node, cst.DictComp):
            element = py.Tuple((element, self.expression(node.value)), span=self.span(start))
        clauses = []
        clause: cst.CompFor | None = node.for_in
        while clause:
            at, target = self.take("for"), self.expression(clause.target, is_target=True)
            iterable = self.expression(clause.iter)
            tests = tuple(self.expression(each.test) for each in clause.ifs)
            clauses.append(py.Clause(target, iterable, tests, span=self.span(at)))
            clause = clause.inner_for_in
        if opened is not None:
            start = opened
            self.take(brackets[1:] or ")")
        return py.Comprehension(kind, element, tuple(clauses), span=self.span(start))

    def _string(self, node: cst.FormattedString | cst.ConcatenatedString) -> py.Expr:
        pieces: list[cst.BaseExpression] = [node]
        while isinstance(last := pieces[-1], cst.ConcatenatedString):
            pieces[-1:] = last.left, last.right
        starts: list[int] = []
        values: list[py.Constant | py.FormattedValue] = []
        for piece in pieces:
            if isinstance(piece, cst.SimpleString):
                starts.append(self.take(piece.value))
                values.append(py.Constant(piece.evaluated_value, span=self.span(starts[-1])))
            else:
                assert isinstance(piece, cst.FormattedString)
                starts.append(self.take(piece.start))
                values += self._fields(piece, piece.parts)
                self.take_verbatim(piece.end)
        merged, span = list(self._merged(values)), self.span(starts[0])
        if all(isinstance(piece, cst.SimpleString) for piece in pieces):
            return py.Constant(merged[0].value, span=span)
        return py.JoinedStr(tuple(each for each in merged if each.value != ""), span=span)

    def _merged(
        self, values: list[py.Constant | py.FormattedValue]
    ) -> Iterator[py.Constant | py.FormattedValue]:
        for is_text, group in groupby(values, lambda each: isinstance(each, py.Constant)):
            if is_text:
                run: list[Any] = list(group)
                span = run[0].span._replace(end=run[-1].span.end)
                yield py.Constant(run[0].value[:0].join(each.value for each in run), span=span)
            else:
                yield from group

    def _fields(
        self, string: cst.FormattedString, parts: Sequence[cst.BaseFormattedStringContent]
    ) -> Iterator[py.Constant | py.FormattedValue]:
        for part in parts:
            start = self.end
            if isinstance(part, cst.FormattedStringText):
                self.take_verbatim(part.value)
                yield py.Constant(_unescaped(string, part.value), span=self.span(start))
                continue
            assert isinstance(part, cst.FormattedStringExpression)
            self.take("{")
            value, conversion, spec = self.expression(part.expression), part.conversion, None
            if part.equal:  # `{x = }` also gives its own text
                self.take_verbatim(_PRINTER.code_for_node(part.equal))
                yield py.Constant(self.source.text[start + 1 : self.end], span=self.span(start))
                conversion = conversion or ("r" if part.format_spec is None else None)
            if part.format_spec is not None:
                colon = self.take(":")
                fields = tuple(self._fields(string, part.format_spec))
                spec = py.JoinedStr(fields, span=self.span(colon + 1))
            self.take("}")
            yield py.FormattedValue(value, conversion, spec, span=self.span(start))


def _unescaped(string: cst.FormattedString, text: str) -> str:
    # The space keeps a last backslash or quote from joining the closing quote.
    plain = text.replace("{{", "{").replace("}}", "}") + " "
    prefix = string.prefix.replace("f", "")
    return str(cst.SimpleString(prefix + string.quote + plain + string.quote).evaluated_value)[:-1]
