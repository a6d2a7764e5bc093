"""libcst's patterns of `match` as our nodes."""

from typing import Any

import libcst as cst

from ndport.translator.syntax import nodes as py
from ndport.translator.syntax.read_expressions import ExpressionReader


def read_pattern(reader: ExpressionReader, node: cst.CSTNode) -> py.Pattern:
    """Its span starts where the text before it ends, and leaves out closing brackets."""
    start = reader.end

    def made(
        kind: Any, value: py.Expr | None = None, *parts: cst.CSTNode, **rest: Any
    ) -> py.Pattern:
        read = tuple(read_pattern(reader, each) for each in parts)
        target = reader.optional(rest.pop("name", None), is_target=True)
        assert target is None or isinstance(target, py.Name)
        return py.Pattern(kind, value, read, target, **rest, span=reader.span(start))

    match node:
        case cst.MatchValue():
            return made("==", reader.expression(node.value))
        case cst.MatchSingleton():
            return made("is", reader.expression(node.value))
        case cst.MatchAs():
            return made("as", None, *filter(None, [node.pattern]), name=node.name)
        case cst.MatchStar():
            return made("as", name=node.name, is_starred=True)
        case cst.MatchOr():
            return made("or", None, *(each.pattern for each in node.patterns))
        case cst.MatchList() | cst.MatchTuple():
            return made("sequence", None, *node.patterns)
        case cst.MatchSequenceElement():
            return read_pattern(reader, node.value)
        case cst.MatchKeywordElement():
            reader.take(node.key.value)
            return read_pattern(reader, node.pattern)
        case cst.MatchMappingElement():
            return made("mapping", reader.expression(node.key), node.pattern)
        case cst.MatchMapping():
            return made("mapping", None, *node.elements, name=node.rest)
    assert isinstance(node, cst.MatchClass)
    keywords = tuple(each.key.value for each in node.kwds)
    return made("class", reader.expression(node.cls), *node.patterns, *node.kwds, keywords=keywords)
