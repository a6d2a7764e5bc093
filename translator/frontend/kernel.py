"""From a kernel's signature and source to a program at the array stage."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import product
from typing import TypeVar

from ndport.translator.analyses.idleness import is_idle
from ndport.translator.diagnostics import Diagnostic, Place, Refusal
from ndport.translator.frontend.call_graph import finished, first_writes, plain_names, reachable
from ndport.translator.frontend.core import constant_names
from ndport.translator.frontend.core.comments import file_comments
from ndport.translator.frontend.core.problems import StartOver
from ndport.translator.frontend.entry import entry_procedure, guard_warnings
from ndport.translator.frontend.flow.aliases import visible_copies
from ndport.translator.frontend.flow.exactness import Exactness
from ndport.translator.frontend.flow.session import (
    STEP_LIMIT,
    Budget,
    LongNest,
    Session,
    Summary,
    TooLarge,
)
from ndport.translator.frontend.half_bits import with_half_bits
from ndport.translator.frontend.memoisation import memoise
from ndport.translator.frontend.origins import can_trace, given_arrays, untraceable, with_origins
from ndport.translator.frontend.recursion import limit_recursion
from ndport.translator.frontend.short_axes import short_lengths
from ndport.translator.frontend.version import Version, evaluate_version
from ndport.translator.ir import ops, sizes
from ndport.translator.ir import statements as ir
from ndport.translator.ir.expressions import INT, Buffer
from ndport.translator.ir.facts import compare
from ndport.translator.ir.inequalities import relation
from ndport.translator.ir.traverse import (
    read_expressions,
    subexpressions,
    substitute,
    variables,
    walk,
)
from ndport.translator.options import Options
from ndport.translator.signature import Signature
from ndport.translator.syntax.files import SourceFile
from ndport.translator.syntax.tunables import tuned_source

# Above this many statements a second version of the kernel costs more than it is worth, and a
# call that would need it fails instead.
GENERAL_VERSION_LIMIT = 1500
_GENERAL_CALL_LIMIT = 7
# Nodes that readable code would spend on negative paddings and the like. Beyond, those calls fail.
_WORTH_A_GUARD = 100
_Result = TypeVar("_Result")


def evaluate_kernel(
    signature: Signature, options: Options
) -> tuple[ir.Program, tuple[Diagnostic, ...]]:
    """The program and its warnings. Raises `Refusal` with every problem found."""
    with constant_names.remembering():
        if options.is_readable:
            with suppress(Refusal):  # some kernels need to see through their helpers
                return _evaluate_kernel(signature, options)
        return _evaluate_kernel(signature, replace(options, style="fast"))


def _evaluate_kernel(
    signature: Signature, options: Options
) -> tuple[ir.Program, tuple[Diagnostic, ...]]:
    source = tuned_source(signature.source, signature.tuned)
    node = source.tree.functions.get(signature.function)
    place = source.place(node) if node else Place(source.path, 1)
    try:
        session, usual = _usual_version(source, signature, options, place)
        stand_ins = _stand_ins(usual, session.stand_ins) if signature.returns else {}
        if stand_ins != session.stand_ins:
            session.stand_ins, session.procedures.summaries = stand_ins, {}
            usual = _evaluate(session, source, signature, place, is_general=False)
        needs_general = usual.guards and not signature.returns
        general = _general_version(session, source, usual, place) if needs_general else None
    except TooLarge as error:
        text = f"unrolling and inlining make this kernel longer than {STEP_LIMIT} statements"
        rewrite = "keep items in arrays instead of lists, so that loops over them stay loops"
        raise Refusal(Diagnostic(error.place, "too-large", text, rewrite)) from None
    except RecursionError:
        text = "the kernel's expressions or calls are nested too deeply"
        rewrite = "split long expressions into several statements"
        raise Refusal(Diagnostic(place, "too-large", text, rewrite)) from None
    total = _total_versions(session, usual, general)
    versions = total or [usual]
    procedures = reachable(session, versions)
    written = first_writes(procedures)
    stores = {
        buffer.name: written[buffer]
        for version in versions
        for buffer in version.procedure.buffers
        if buffer in written
    }
    arguments = (replace(each, written=each.name in stores) for each in usual.signature.arguments)
    signature = replace(usual.signature, arguments=tuple(arguments))
    doc = node.docstring or "" if node else ""
    entry = replace(entry_procedure(signature, versions, bool(total), options, place), doc=doc)
    undeclared = _undeclared_writes(signature, stores) if _declares_outputs(session) else ()
    guarded = [] if total or signature.returns else guard_warnings(entry, place)
    remarks = (*usual.diagnostics, *session.procedures.warnings)
    warnings = tuple(dict.fromkeys((*remarks, *undeclared, *guarded)))
    names = plain_names([entry, *(version.procedure for version in versions), *procedures])
    entry, *procedures = (
        replace(each, name=names[each.name], body=finished(each.body, names))
        for each in (entry, *procedures)
    )
    heading = tuple(each for file in session.sources.values() for each in file_comments(file))
    comments = tuple(session.comments)
    program = ir.Program(
        signature,
        place,
        entry,
        tuple(procedures),
        (),
        comments,
        heading,
        source.tree.docstring or "",
    )
    program = replace(program, integers=tuple(x for x in session.integers.values() if x.lines))
    program = with_half_bits(program, options)
    program = memoise(program, {at for cache in session.caches.kept.values() for at in cache.calls})
    return limit_recursion(program, options.hosted), warnings


def _usual_version(
    source: SourceFile, signature: Signature, options: Options, place: Place
) -> tuple[Session, Version]:
    """With as few distinctions waived as will translate."""
    sources = {source.path: source}

    def attempt(exactness: Exactness, outputs: Signature = signature) -> tuple[Session, Version]:
        session = Session(signature, options, sources, exactness=exactness)
        session.stand_ins |= short_lengths(signature, options)
        return session, _evaluate(session, source, outputs, place, is_general=False)

    session, usual = _most_exact(Exactness(), attempt)
    waived = session.exactness.waived
    if session.result_dtypes and "no items" in session.exactness.kept:
        # What an empty list gives is stored in the outputs that any other list needs.
        plain = attempt(Exactness(waived | {"no items"}))[1].signature
        if plain != usual.signature:
            return _most_exact(Exactness(waived), partial(attempt, outputs=plain))
    return session, usual


def _most_exact(first: Exactness, attempt: Callable[[Exactness], _Result]) -> _Result:
    try:
        return attempt(first)
    except (Refusal, TooLarge):
        if not (waivers := first.waivers()):
            raise
    for waived in waivers[:-1]:
        with suppress(Refusal, TooLarge):
            return attempt(Exactness(waived))
    return _most_exact(Exactness(waivers[-1]), attempt)


def _declares_outputs(session: Session) -> bool:
    return any(argument.output for argument in session.signature.arguments)


def _evaluate(
    session: Session, source: SourceFile, signature: Signature, place: Place, is_general: bool
) -> Version:
    """Evaluate until no helper asks to be outlined and every copy passes for its alias."""
    summaries, result_dtypes = dict(session.procedures.summaries), dict(session.result_dtypes)
    again = partial(_evaluate, session, source, signature, place, is_general)
    session.has_fixed_outputs = is_general
    while True:
        session.procedures.summaries, session.budget = dict(summaries), Budget()
        session.caches.keys.clear()
        try:
            version = evaluate_version(session, source, signature, place, is_general)
        except StartOver:
            if is_general and session.result_dtypes != result_dtypes:
                session.result_dtypes = result_dtypes
                raise Refusal from None  # the usual version has fixed the outputs
            continue
        except LongNest:
            session.keeps_loops, session.procedures.summaries = not is_general, dict(summaries)
            with suppress(Refusal, TooLarge):
                return again()
            session.keeps_loops = False
            continue
        except TooLarge:
            if session.keeps_loops is not None or is_general:
                raise
            session.keeps_loops = True
            continue
        if any(diagnostic.severity == "error" for diagnostic in version.diagnostics):
            raise _refusal(version.diagnostics)
        procedures = reachable(session, [version])
        if changed := session.module_arrays & first_writes(procedures, after_modules=True).keys():
            raise _refusal(_global_write(buffer, procedures) for buffer in changed)
        conflicts, returned = visible_copies(procedures)
        if not conflicts:
            lost = returned & untraceable(procedures) if can_trace(session.options) else returned
            is_new = not (lost if session.traces_origins else returned) <= session.exact_sites
            if is_new and (exact := _with_exact_results(session, returned, summaries, again)):
                return exact
            if lost:
                raise _refusal(map(_lost_sharing, lost))
            if session.traces_origins:
                return _traced(version, place)
            if not returned:
                return version
            session.traces_origins = True
            continue
        if conflicts.keys() <= session.exact_sites:
            raise _refusal(conflicts.values())
        session.exact_sites |= frozenset(conflicts)


def _lost_sharing(site: Place) -> Diagnostic:
    text = "the caller would get a copy of this array, where Python's may share its memory"
    return Diagnostic(site, "alias", text, "take a .copy() here")


def _traced(version: Version, place: Place) -> Version:
    buffers = {each.name: each for each in version.procedure.buffers}
    arguments = [buffers[name] for name in given_arrays(version.signature)]
    return replace(version, procedure=with_origins(version.procedure, arguments, place))


def _with_exact_results(
    session: Session,
    sites: frozenset[Place],
    summaries: dict[tuple[Hashable, ...], Summary | None],
    evaluate: Callable[[], Version],
) -> Version | None:
    """The version whose results share memory as Python's do, unless it has too many cases."""
    before = session.exact_sites, session.procedures.summaries
    session.exact_sites, session.procedures.summaries = session.exact_sites | sites, summaries
    try:
        return evaluate()
    except (Refusal, TooLarge):
        session.exact_sites, session.procedures.summaries = before
        return None


def _stand_ins(version: Version, short: Mapping[str, str | int]) -> dict[str, str | int]:
    """One name for integer arguments that the guards equate. Loops fuse only if spelled alike."""
    groups = {var: {var.name} for var in version.procedure.scalars}
    for guard in version.guards:
        kind, difference = relation(guard) or ("", sizes.ZERO)
        pair = [var for var in variables(difference) if var in groups and var.dtype == INT]
        if (
            kind == "eq"
            and len(pair) == 2
            and difference in (sizes.sub(*pair), sizes.sub(*pair[::-1]))
        ):
            merged = groups[pair[0]] | groups[pair[1]]
            groups |= {var: merged for var in groups if var.name in merged}
    found: dict[str, str | int] = {x.name: min(y) for x, y in groups.items() if x.name != min(y)}
    # A size that equals a short axis is one too.
    for var, length in product(groups, set(short.values())):
        if var.dtype == INT and compare("eq", var, int(length)) in version.guards:
            found |= dict.fromkeys(groups[var], length)
    return found


def _general_version(
    session: Session, source: SourceFile, usual: Version, place: Place
) -> Version | None:
    length = sum(1 for each in reachable(session, [usual]) for _ in walk(each.body))
    # Without hopes a helper's shapes are no longer known, so it would be inlined at every call.
    calls = sum(isinstance(each, ir.Call) for each in walk(usual.procedure.body))
    is_called_often = session.procedures.considered and calls > _GENERAL_CALL_LIMIT
    if (length > GENERAL_VERSION_LIMIT or is_called_often) and not session.options.is_readable:
        return None
    exactness = session.exactness

    def attempt(own: Exactness) -> Version:
        session.exactness = own
        return _evaluate(session, source, usual.signature, place, is_general=True)

    try:
        return _most_exact(Exactness(exactness.waived), attempt)
    except (Refusal, TooLarge):
        return None
    finally:
        session.exactness = exactness


def _total_versions(session: Session, usual: Version, general: Version | None) -> list[Version]:
    """Those that serve every call, if any do.

    The usual one is enough if other calls have nothing to do. Readable code has only one.
    """
    if general is None:
        return []
    ours = dict(zip(usual.procedure.scalars, general.procedure.scalars, strict=True))
    callees = {each.name: each for each in reachable(session, [general])}
    rare = (ops.negate(substitute(guard, ours)) for guard in usual.guards)
    if all(is_idle(general.procedure, condition, callees) for condition in rare):
        return [usual]
    if not session.options.is_readable:
        return [usual, general]
    short, long = (_length(reachable(session, [each])) for each in (usual, general))
    return [replace(general, guards=())] if long - short <= _WORTH_A_GUARD else []


def _length(procedures: Iterable[ir.Procedure]) -> int:
    values = (x for each in procedures for one in walk(each.body) for x in read_expressions(one))
    return sum(1 for value in values for _ in subexpressions(value))


def _refusal(diagnostics: Iterable[Diagnostic]) -> Refusal:
    """Each problem once, however many calls or trials led to it, in the order of the source."""
    unique = {(each.place, each.code): each for each in reversed(list(diagnostics))}.values()
    return Refusal(*sorted(unique, key=lambda d: (str(d.place.path), d.place.line, d.place.column)))


def _global_write(buffer: Buffer, procedures: list[ir.Procedure]) -> Diagnostic:
    place = first_writes(procedures, after_modules=True)[buffer]
    text = f"`{buffer.name}` belongs to the module, so this would carry state from call to call"
    return Diagnostic(place, "global-state", text, "pass it as an argument, or change a .copy()")


def _undeclared_writes(signature: Signature, stores: Mapping[str, Place]) -> Iterator[Diagnostic]:
    for argument in signature.arguments:
        if argument.written and not argument.output:
            text = f"`{argument.name}` is written, but the manifest does not list it as an output"
            rewrite = f"add {argument.name} to output_args"
            yield Diagnostic(stores[argument.name], "undeclared-output", text, rewrite, "warning")
