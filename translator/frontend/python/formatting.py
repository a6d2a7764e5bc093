"""`str`, `format` and the fields of f-strings."""

import re
from collections.abc import Mapping, Sequence
from itertools import count
from string import Formatter

from ndport.translator.frontend.core import limits
from ndport.translator.frontend.core.builder import Builder
from ndport.translator.frontend.core.problems import (
    NeedCases,
    NeedStatic,
    Problem,
    invalid,
    unsupported,
)
from ndport.translator.frontend.core.registry import rule
from ndport.translator.frontend.core.values import Scalar, Value, dtype_of, is_number, types_of
from ndport.translator.frontend.python.containers import static
from ndport.translator.frontend.python.string_values import is_run_time_string
from ndport.translator.ir.expressions import FLOAT

_FORMAT = re.compile(
    r"(?:(?P<fill>.)?(?P<side>[<>^]))?(?P<plus>[+ ]?)(?P<zero>0?)(?P<width>\d*)(?P<group>[,_]?)"
    r"(?:\.(?P<places>\d+))?(?P<kind>[bdoxXeEfFgG%s]?)"
)
_PERCENT = re.compile(r"%(%|[-+ 0]*\d*(?:[sdiuoxX]|(?:\.\d+)?[eEfFgG]))")
_Fields = list[tuple[Value, str]] | None  # each value with its format
_BASES = {"": 10, "d": 10, "b": 2, "o": 8, "x": 16, "X": 16}


@rule("builtins.str")
def to_string(b: Builder, value: Value = "", /) -> Value:
    return _run_time_text(b, value, "") if _is_for_the_run(b, value) else str(_known(b, value))


@rule("builtins.format")
def formatted(b: Builder, value: Value, how: Value = "", /) -> Value:
    if not isinstance(how := static(b, how, "a format"), str):
        raise invalid("TypeError", "a format must be a string", 'pass one, such as ".3f"')
    limits.check_format(how)
    if _is_for_the_run(b, value):
        return _run_time_text(b, value, how)
    try:
        return format(_known(b, value), how)
    except (TypeError, ValueError) as error:
        raise invalid(type(error).__name__, str(error), "correct the format") from None


def filled_in(
    b: Builder, method: str, template: str, args: Sequence[Value], keywords: Mapping[str, Value]
) -> Value:
    """`template.format(...)` or `template % ...`. None unless each field is a plain one."""
    if not b.plans.makes_strings:
        return None
    text = ""
    try:
        if method == "__mod__":
            fields = _percent_fields(b, template, args)
        else:
            fields = _brace_fields(template, args, keywords)
        if fields is None:
            return None
        for value, how in fields:
            text = b.call("run-time string.__add__", text, formatted(b, value, how))
    except Problem as problem:
        if isinstance(problem, NeedCases) or (
            isinstance(problem, NeedStatic) and b.is_of_counters(problem)
        ):
            raise
        return None
    return text


def _brace_fields(template: str, args: Sequence[Value], keywords: Mapping[str, Value]) -> _Fields:
    fields: list[tuple[Value, str]] = []
    given = {**keywords, **{str(at): value for at, value in enumerate(args)}}
    try:
        parts = list(Formatter().parse(template))
    except ValueError:
        return None
    names = [name for _, name, _, _ in parts if name is not None]
    if "" in names and any(name.isdigit() for name in names):
        return None
    numbers = map(str, count())
    for literal, name, how, conversion in parts:
        fields.append((literal, ""))
        if name is not None:
            if (key := name or next(numbers)) not in given or conversion or "{" in (how or ""):
                return None
            fields.append((given[key], how or ""))
    return fields


def _percent_fields(b: Builder, template: str, args: Sequence[Value]) -> _Fields:
    values = list(args[0]) if type(args[0]) is tuple else [args[0]]
    first, *parts = _PERCENT.split(template)
    if any("%" in literal for literal in (first, *parts[1::2])):
        return None
    fields: list[tuple[Value, str]] = [(first, "")]
    for how, literal in zip(parts[::2], parts[1::2], strict=True):
        if how != "%" and not values:
            return None
        value = "%" if how == "%" else values.pop(0)
        if not (is_number(value) or isinstance(value, str) or is_run_time_string(value)):
            return None
        fields += [(value, "") if how == "%" else _percent_field(b, value, how), (literal, "")]
    return None if values else fields


def _percent_field(b: Builder, value: Value, how: str) -> tuple[Value, str]:
    """With the format that means the same."""
    rest = how.lstrip("-+ 0")
    flags, sizes, kind = how.removesuffix(rest), rest[:-1], rest[-1]
    side = "<" if "-" in flags else ">"
    if kind == "s":
        return to_string(b, value), (side + sizes) * bool(sizes)
    if kind in "diu" and is_number(value) and dtype_of(value).kind in "bf":
        value = b.call("builtins.int", value)
    sign = "+" if "+" in flags else " " * (" " in flags)
    start = side + sign if "-" in flags else sign + "0" * ("0" in flags)
    return value, start + sizes + ("d" if kind in "iu" else kind)


def _known(b: Builder, value: Value) -> Value:
    return static(b, value, "the text of a value")


def _is_for_the_run(b: Builder, value: Value) -> bool:
    """A loop's counter is better unrolled, as its text often names something."""
    if not (isinstance(value, Scalar) and b.plans.makes_strings):
        return is_run_time_string(value)
    try:
        _known(b, value)
    except NeedStatic as need:
        return not b.is_of_counters(need)
    return False


def _run_time_text(b: Builder, value: Value, how: str) -> Value:
    parts = _FORMAT.fullmatch(how)
    text = parts and _is_plain(value, parts) and _unpadded(b, value, parts)
    if not (parts and text):
        what = f"the text of this run-time value{f' in the format `{how}`' * bool(how)}"
        raise unsupported(what, "write a float with a format such as `.6g`, or return the number")
    if parts["group"]:
        text = b.call("numerals.grouped", text, parts["group"])
    if not parts["width"]:
        return text
    usual = "<" if is_run_time_string(value) else "=" if parts["zero"] else ">"
    fill = parts["fill"] or parts["zero"] or " "
    return b.call("numerals.padded", text, int(parts["width"]), fill, parts["side"] or usual)


def _is_plain(value: Value, parts: re.Match[str]) -> bool:
    """Leading zeros would be grouped too, and go after a space that stands for the sign."""
    if is_run_time_string(value):
        return parts["kind"] in ("", "s") and not any(parts.group("places", "plus", "group"))
    if parts["zero"] and (parts["group"] or parts["plus"] == " "):
        return False
    return not parts["group"] or _BASES.get(parts["kind"], 10) == 10


def _unpadded(b: Builder, value: Value, parts: re.Match[str]) -> Value:
    if is_run_time_string(value):
        return value
    kind, plus, places = parts["kind"], parts["plus"], parts["places"] and int(parts["places"])
    dtypes = {each.dtype for each in types_of(value)}
    kinds = {each.kind for each in dtypes}
    if kinds <= {"i", "u"} and kind in _BASES and places is None:
        return b.call("numerals.integer", value, _BASES[kind], "A" if kind == "X" else "a", plus)
    if kinds <= {"i", "u", "f"} and kind == "%":
        hundredths = b.call("operator.mul", b.call("builtins.float", value), 100)
        text = b.call("numerals.real", hundredths, "f", places, plus)
        return b.call("run-time string.__add__", text, "%")
    if (kinds <= {"i", "u", "f"} and kind.lower() in ("e", "f", "g")) or (
        dtypes == {FLOAT} and not kind
    ):
        return b.call("numerals.real", b.call("builtins.float", value), kind, places, plus)
    return None
