"""The functions that a program came from, line by line, and where each line went."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ndport.translator.inspection.nests import Nest
from ndport.translator.ir import traverse
from ndport.translator.ir.statements import Program
from ndport.translator.syntax import nodes as py
from ndport.translator.syntax.files import SourceFile


@dataclass(frozen=True)
class SourceLine:
    """A line of the user's, with the nests that it went into."""

    path: Path
    line: int
    text: str
    nest: str | None  # the one that is named after it
    fused_into: tuple[str, ...]


def source_lines(program: Program, nests: Sequence[Nest]) -> Iterator[SourceLine]:
    """The kernel's own file comes first."""
    used = {program.place.path: {program.place.line}}
    for procedure in program.procedures:
        for statement in traverse.walk(procedure.body):
            for place in statement.origins:
                used.setdefault(place.path, set()).add(place.line)
    named = {(nest.place.path, nest.place.line): nest.name for nest in nests}
    fused: dict[tuple[Path, int], list[str]] = {}
    for nest in nests:
        for place in nest.fused:
            fused.setdefault((place.path, place.line), []).append(nest.name)

    for path, numbers in used.items():
        source = SourceFile(path)
        texts = source.text.split("\n")
        for span in (range(node.line, node.end_line + 1) for node in _outermost(source.tree)):
            for number in span if any(number in span for number in numbers) else ():
                at = path, number
                yield SourceLine(*at, texts[number - 1], named.get(at), tuple(fused.get(at, ())))


def _outermost(tree: py.Module) -> Iterator[py.Stmt]:
    """Statements that share a line, as in `a = 1; b = 2`, count as the first."""
    last = 0
    for node in tree.body:
        if node.line > last:
            yield node
        last = node.end_line
