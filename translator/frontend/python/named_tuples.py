"""`collections.namedtuple`."""

from dataclasses import replace

from ndport.translator.frontend.core.builder import Builder
from ndport.translator.frontend.core.problems import invalid
from ndport.translator.frontend.core.registry import rule
from ndport.translator.frontend.core.values import External, Partial, Record, Value, View
from ndport.translator.ir.facts import compare


@rule("collections.namedtuple")
def named_tuple(b: Builder, typename: Value, field_names: Value, *, defaults: Value = ()) -> Value:
    is_text = isinstance(field_names, str)
    names = tuple(field_names.replace(",", " ").split() if is_text else b.items(field_names))
    given = tuple(zip(reversed(names), reversed(b.items(defaults or ())), strict=False))
    return Partial(External("namedtuple.new"), (names, given))


@rule("namedtuple.new")
def new(b: Builder, names: Value, defaults: Value, /, *args: Value, **keywords: Value) -> Value:
    fields = {**dict(defaults), **dict(zip(names, args, strict=False)), **keywords}
    if len(args) > len(names) or set(fields) != set(names) or keywords.keys() & names[: len(args)]:
        raise invalid("TypeError", "these are not the tuple's fields", f"give {', '.join(names)}")
    return Record("named tuple", names, tuple(fields[name] for name in names), is_tuple=True)


@rule("namedtuple.make")
def make(b: Builder, kind: Partial, iterable: Value, /) -> Value:
    names = kind.args[0]
    if isinstance(iterable, View) and iterable.ndim:
        is_full = compare("eq", iterable.shape[0], len(names))
        b.require(is_full, "TypeError", "these are not the tuple's fields", "give one for each")
        items = [b.call("operator.getitem", iterable, at) for at in range(len(names))]
    else:
        items = b.items(iterable)
    return new(b, names, (), *items)


@rule("namedtuple._replace")
def with_fields(b: Builder, owner: Record, /, **fields: Value) -> Value:
    if unknown := fields.keys() - owner.names:
        raise invalid("ValueError", f"the tuple has no field `{min(unknown)}`", "correct the name")
    return replace(owner, values=tuple(map(fields.get, owner.names, owner.values)))


@rule("namedtuple._asdict")
def as_dict(b: Builder, owner: Record, /) -> Value:
    return b.new_dict(zip(owner.names, owner.values, strict=True))


@rule("namedtuple._fields", attribute=True)
def field_names(b: Builder, owner: Record, /) -> Value:
    return owner.names
