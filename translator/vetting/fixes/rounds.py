"""Fixes a kernel's file, round after round, until nothing is left that can be fixed."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ndport.translator.diagnostics import Diagnostic, Refusal
from ndport.translator.frontend.evaluator.observer import observed_by
from ndport.translator.options import Options
from ndport.translator.signature import Signature
from ndport.translator.syntax import nodes as py
from ndport.translator.syntax.files import SourceFile
from ndport.translator.syntax.rewriting import edited_file
from ndport.translator.translation import evaluate
from ndport.translator.user_files import read_bytes, reading_as
from ndport.translator.vetting.canonical import CanonicalForm
from ndport.translator.vetting.fixes import statements
from ndport.translator.vetting.fixes.callers import partly_known
from ndport.translator.vetting.fixes.context import File, Fix
from ndport.translator.vetting.fixes.proposals import Proposals

_MOST_ROUNDS = 30  # a fix can uncover another, as for each further link of `a[i][j][k]`


@dataclass(frozen=True)
class Fixed:
    path: Path
    before: bytes
    after: bytes
    count: int


def fix_file(signatures: Sequence[Signature], options: Options, canonical: bool) -> Fixed:
    """`signatures` are all the builds of one file. Nothing is written. Raises `Refusal`."""
    path = signatures[0].source
    fixed = following = Fixed(path, data := read_bytes(path), data, 0)
    interface = None
    for _ in range(_MOST_ROUNDS):
        with reading_as(path, following.after):
            found, fixes = _examine(SourceFile(path), signatures, options, canonical)
        if interface is not None and found != interface:
            break  # the kernel must still translate, with the same arguments
        fixed, interface = following, found
        if not fixes:
            break
        after = edited_file(fixed.after, tuple(edit for fix in fixes for edit in fix))
        following = replace(fixed, after=after, count=fixed.count + len(fixes))
    return fixed


def _examine(
    source: SourceFile, signatures: Sequence[Signature], options: Options, canonical: bool
) -> tuple[list[Signature] | None, list[Fix]]:
    """What each build exports, unless one is refused, and the fixes for one round."""
    file = File(source.tree)
    form, proposals = CanonicalForm(), Proposals(file)
    try:
        with observed_by(form, proposals):
            interface = [evaluate(each, options)[0].signature for each in signatures]
    except Refusal as refusal:
        return None, list(dict.fromkeys(_imports(source, file, refusal.diagnostics)))
    if not canonical:
        return interface, []
    codes = {(each.place, each.place.end): each.code for each in form.findings}
    reported = {
        node: code
        for node in file.parents
        if (code := codes.get(((place := source.place(node)), place.end)))
    }
    # Other fixes may repeat a name, so renaming takes a round of its own.
    reshaped = (node for node in reported if source.place(node) in form.reshaped)
    if renamings := list(_renamings(file, reshaped)):
        return interface, renamings
    entries = {each.function for each in signatures}
    doubtful = partly_known(source.path, file, entries, proposals.evaluated)
    fixes = {x: fix for x, fix in proposals.agreed().items() if file.function_of(x) not in doubtful}
    fixes |= {x: statements.split_chain(x) for x in reported if isinstance(x, py.Assign)}
    chosen = (fix for node, fix in fixes.items() if fix and _is_reported(file, node, reported))
    return interface, [fix for fix in chosen if _keeps_comments(source, fix)]


def _renamings(file: File, reshaped: Iterable[py.Node]) -> Iterator[Fix]:
    made: Counter[str] = Counter()
    for node in reshaped:
        if isinstance(node, py.Name) and node.is_target:
            fix = statements.renamed(file, node, file.fresh(node.id, skip=made[node.id]))
            made[node.id] += bool(fix)
            yield from [fix] if fix else []


def _is_reported(file: File, node: py.Node, reported: Mapping[py.Node, str]) -> bool:
    """A loop is reported at its iterable, and a chain of subscripts only as a whole."""
    if isinstance(node, py.For):
        return node.iter in reported
    while isinstance(parent := file.parents[node], py.Subscript) and parent.value is node:
        if node in reported:
            break
        node = parent
    return node in reported


def _imports(source: SourceFile, file: File, errors: Sequence[Diagnostic]) -> Iterator[Fix]:
    undefined = {each.place for each in errors if each.code == "name"}
    for node in file.parents:
        is_module = isinstance(node, py.Name) and node.id in statements.IMPORTS
        if is_module and file.is_builtin(node.text) and source.place(node) in undefined:
            yield statements.missing_import(file, node.text)


def _keeps_comments(source: SourceFile, fix: Fix) -> bool:
    rebuilt = (edit.node for edit in fix if edit.action == "replace")
    return not any(py.Span(source.tree.span.source, *each[1:]).comments for each in rebuilt)
