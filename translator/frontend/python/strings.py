"""Strings. One that the run decides is a record of its code points; see `library/python`."""

import numpy as np

from ndport.translator.frontend.core import limits, registry
from ndport.translator.frontend.core.builder import Builder
from ndport.translator.frontend.core.problems import RUN_TIME_STRING, invalid, unsupported
from ndport.translator.frontend.core.registry import rule
from ndport.translator.frontend.core.values import Dict, Record, Scalar, Value, describe, size_of
from ndport.translator.frontend.python.containers import is_static, opened, static
from ndport.translator.frontend.python.formatting import filled_in
from ndport.translator.frontend.python.string_values import CODE, is_run_time_string


def hash_of_string(text: str) -> np.uint64:
    total = 0
    for character in text:
        total = (total * 1_000_003 + ord(character)) % 2**63  # never the mark of a removed entry
    return np.uint64(total)


@rule("str.method")
def string_method(b: Builder, text: str, name: str, /, *args: Value, **keywords: Value) -> Value:
    if name in ("format", "__mod__") and not is_static((*args, *keywords.values())):
        if filled := filled_in(b, name, text, args, keywords):
            return filled
        # It serves as the text of an exception, and for nothing else.
        return Record("message", ("_text", "_values"), (text, (*args, *keywords.values())))
    if name == "join" and len(args) == 1:
        source = opened(b, args[0])
        return b.or_else(
            lambda: _known_method(b, text, name, tuple(b.items(source))),
            lambda: b.call(f"{RUN_TIME_STRING}.join", text, source),
        )
    if any(map(is_run_time_string, args)) and registry.find(path := f"{RUN_TIME_STRING}.{name}"):
        return b.call(path, text, *args, **keywords)
    return _known_method(b, text, name, *args, **keywords)


def _known_method(b: Builder, text: str, name: str, /, *args: Value, **keywords: Value) -> Value:
    args = static(b, args, "a string")
    if name in ("format", "__mod__"):
        limits.check_format(text)
    elif any(type(arg) is int and arg > limits.MOST_ITEMS for arg in args):
        raise limits.too_many_items()
    try:
        result = getattr(text, name)(*args, **keywords)
    except (TypeError, ValueError, LookupError, OverflowError) as error:
        raise invalid(type(error).__name__, str(error), "correct the call") from None
    return b.new_list(result) if isinstance(result, list) else result


@rule("message.__add__", "message.__radd__")
def longer_message(b: Builder, message: Record, other: Value, /) -> Value:
    return message


@rule("builtins.str.maketrans")
def translation_table(b: Builder, /, *args: Value) -> Value:
    given = [
        dict(x) if isinstance(x, Dict) else x for x in static(b, args, "a table of characters")
    ]
    try:
        return b.new_dict(str.maketrans(*given).items())
    except (TypeError, ValueError) as error:
        raise invalid(type(error).__name__, str(error), "correct the call") from None


@rule(f"{RUN_TIME_STRING}.translate")
def translate(b: Builder, text: Value, table: Value, /) -> Value:
    known = static(b, table, "a table of characters")
    targets = {
        code: -1 if x in (None, "") else ord(x) if isinstance(x, str) and len(x) == 1 else x
        for code, x in (known.items() if isinstance(known, Dict) else [(0, known)])
        if type(code) is int
    }
    if not all(type(x) is int for x in targets.values()):
        what = f"this table for a {RUN_TIME_STRING}"
        raise unsupported(what, "map each character to one character, with `str.maketrans`")
    columns = zip(*sorted(targets.items()), strict=True)
    tables = [b.table(np.array(column, CODE)) for column in columns]
    return b.call("strings.translate", text, *tables) if tables else text


@rule("builtins.repr")
def representation(b: Builder, value: Value, /) -> Value:
    return repr(static(b, value, "the text of a value"))


@rule("builtins.bin")
def binary_digits(b: Builder, number: Value, /) -> Value:
    size_of(number, "the argument of `bin`")
    return Record("bin", ("_number",), (number,)) if isinstance(number, Scalar) else bin(number)


@rule("bin.count")
def count_ones(b: Builder, digits: Record, wanted: Value, /) -> Value:
    if wanted != "1":
        raise unsupported("this use of the digits of a run-time number", "use shifts and masks")
    return b.call("builtins.int", b.call("numpy.bitwise_count", *digits.values))


@rule("builtins.ord")
def code_point(b: Builder, character: Value, /) -> Value:
    if is_run_time_string(character):
        return b.call("strings.ord", character)
    if not isinstance(character, str) or len(character) != 1:
        raise invalid("TypeError", "`ord` takes one character", "pass a string such as 'A'")
    return ord(character)


@rule("builtins.chr")
def character_of(b: Builder, code: Value, /) -> Value:
    size_of(code, "the argument of `chr`")
    is_known = not isinstance(code, Scalar) and 0 <= code < 0x110000
    return chr(code) if is_known else b.call("strings.chr", code)


@rule("numpy.frombuffer")
def from_buffer(b: Builder, buffer: Value, dtype: Value = float) -> Value:
    dtype = np.dtype(static(b, dtype, "dtype"))
    if not (isinstance(buffer, bytes) and dtype.kind in "iu" and dtype.isnative):
        what = f"`np.frombuffer` of {describe(buffer)}, or to this dtype,"
        raise unsupported(what, "pass an array, and use .view")
    try:
        return b.table(np.frombuffer(buffer, dtype))
    except ValueError as error:
        raise invalid("ValueError", str(error), "correct the dtype") from None
