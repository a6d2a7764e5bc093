"""Making a class from its bases and members, and an object from its class."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ndport.translator.frontend.core.frames import Function
from ndport.translator.frontend.core.problems import invalid, unsupported
from ndport.translator.frontend.core.registry import rule
from ndport.translator.frontend.core.values import (
    MIXED_IN,
    Class,
    External,
    Instance,
    Partial,
    Record,
    Value,
    describe,
)
from ndport.translator.frontend.flow.state import State
from ndport.translator.frontend.objects.members import MISSING, Descriptor, find, special
from ndport.translator.frontend.python.containers import is_static
from ndport.translator.frontend.python.storage import arenas
from ndport.translator.result_forms import CLASS_HOOKS

_NEW_TUPLE = External("namedtuple.new")
_MAKER = "<new>"  # the member that makes a named tuple
_ABSTRACT = "__abstractmethods__"
_FIXED_BY_THE_BASE = ("__init__", "__iter__", "__array__", "_generate_next_value_")


def complete(ev: State, cls: Class, bases: Sequence[Value]) -> None:
    """For a class whose body has been run."""
    own = [base for base in bases if isinstance(base, Class)]
    cls.ancestors = _linearised(own)
    cls.kind = next((base.kind for base in own if base.kind != "plain"), "plain")
    for base in bases:
        match base:
            case External("typing.NamedTuple"):
                names = tuple(cls.annotations)
                defaults = tuple((x, cls.members.pop(x)) for x in names if x in cls.members)
                cls.kind, cls.members[_MAKER] = (
                    "named tuple",
                    Partial(_NEW_TUPLE, (names, defaults)),
                )
            case Partial(External("namedtuple.new")):
                cls.kind, cls.members[_MAKER] = "named tuple", base
            case External("enum.Enum"):
                cls.kind = "enum"
            case External("enum.IntEnum" | "enum.StrEnum" as path):
                cls.kind, cls.members[MIXED_IN] = "enum", int if "Int" in path else str
            case type() if base in (int, str) and External("enum.Enum") in bases:
                cls.members[MIXED_IN] = base
            case External("abc.ABC"):
                cls.members.setdefault(_ABSTRACT, None)
            case _ if base is not object and not isinstance(base, Class):
                what = base.__name__ if isinstance(base, type) else describe(base)
                raise unsupported(f"a class that inherits from {what}", "keep one in an attribute")
    for hook in CLASS_HOOKS if cls.kind == "plain" else (*CLASS_HOOKS, *_FIXED_BY_THE_BASE):
        if find(cls.mro, hook) is not MISSING:
            raise unsupported(f"a class with `{hook}`", "use plain methods and properties")
    if cls.kind == "enum":
        _make_members(cls)
    if find(cls.mro, _ABSTRACT) is not MISSING and cls.members.get(_ABSTRACT) is None:
        every = {name: x for each in reversed(cls.mro) for name, x in each.members.items()}
        functions = {name: getattr(x, "function", x) for name, x in every.items()}
        abstract = (name for name, x in functions.items() if getattr(x, "is_abstract", False))
        cls.members[_ABSTRACT] = tuple(abstract)


def _linearised(bases: Sequence[Class]) -> tuple[Class, ...]:
    """Python's C3 order."""
    chains, order = [*(list(base.mro) for base in bases), list(bases)], []
    while chains := [chain for chain in chains if chain]:
        heads = (each[0] for each in chains if not any(each[0] in x[1:] for x in chains))
        if (head := next(heads, None)) is None:
            raise invalid("TypeError", "these bases have no consistent order", "reorder them")
        order.append(head)
        chains = [chain[chain[0] is head :] for chain in chains]
    return tuple(order)


@rule("enum.auto")
def automatic(ev: State) -> Value:
    return External("enum.auto")


def _make_members(cls: Class) -> None:
    made: dict[Value, Record] = {}
    for name, value in cls.members.items():
        if name.startswith(("_", "<")) or isinstance(value, Descriptor | Function):
            continue
        if value == External("enum.auto") and cls.members.get(MIXED_IN) is str:
            raise unsupported("`auto()` in an enum of strings", "write the string")
        if value == External("enum.auto"):
            value = 1 + max((each for each in made if isinstance(each, int)), default=0)
        if not (isinstance(value, str | int | float | tuple) and is_static(value)):
            raise unsupported(f"{describe(value)} in an enum", "use numbers or strings")
        member = Record("enum member", ("name", "value"), (name, value), cls=cls)
        cls.members[name] = made.setdefault(value, member)


def construct(ev: State, cls: Class, args: Sequence[Value], keywords: Mapping[str, Value]) -> Value:
    if cls.kind == "named tuple":
        return replace(ev.call(find(cls.mro, _MAKER), *args, **keywords), cls=cls)
    if cls.kind == "enum":
        return ev.call("iterables.member_with", tuple(ev.items(cls)), *args)
    made = new(ev, cls)
    if (initialiser := special(ev, made, "__init__")) is not None:
        if ev.call(initialiser, *args, **keywords) is not None:
            raise invalid("TypeError", "`__init__` returns a value", "remove it")
    elif args or keywords:
        raise invalid("TypeError", f"`{cls.name}` takes no arguments", "give it an `__init__`")
    return made


@rule("object.__new__")
def new(ev: State, cls: Value, /) -> Instance:
    if not isinstance(cls, Class) or cls.kind != "plain":
        raise unsupported(f"`object.__new__` of {describe(cls)}", "call the class")
    if abstract := cls.members.get(_ABSTRACT):
        text = f"`{cls.name}` is abstract, since it lacks `{abstract[0]}`"
        raise invalid("TypeError", text, "use a subclass that defines it")
    if ev.is_importing:
        return Instance(cls, ev.new_dict(()))
    if arena := ev.plans.arena_at([cls]):
        return Instance(cls, arenas.new_box(ev, arena))
    fields = ev.new_dict(())
    fields.sites = frozenset([cls])
    return Instance(cls, fields)
