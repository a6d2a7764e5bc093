"""One module that holds a live function with the helpers and constants that it reaches.

Functions keep their text and comments. Constants are written from the values that they have now.
Names from different modules and closures are kept apart by numbering.
"""

import builtins
import dataclasses
import itertools
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from functools import cached_property, partial
from inspect import getattr_static
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from ndport.runtime.base.generators import as_method, global_generator, is_generator
from ndport.runtime.python.live.assumptions import ABSENT, Watches
from ndport.runtime.python.live.caches import cache_test
from ndport.runtime.python.live.class_source import class_lines, reached_members
from ndport.runtime.python.live.definitions import find_definition
from ndport.runtime.python.live.literals import Literals, NoSource, is_named_tuple
from ndport.runtime.python.live.objects import (
    CALLED,
    EVERY,
    Mentions,
    attributes_of,
    declared_fields,
    is_mentioned,
    is_namespace,
    is_object,
    is_plain_class,
    is_plain_enum,
    mentions_in,
)
from ndport.runtime.python.live.origins import is_library, is_users_function
from ndport.runtime.python.live.parts import INTRINSICS, matrix_label
from ndport.runtime.python.live.rewriting import Definition, Line, function_lines
from ndport.runtime.python.live.scopes import (
    compares_objects,
    first_name,
    local_names,
    outside_names,
)
from ndport.runtime.python.live.wrappers import (
    event_settings,
    is_cached,
    is_numbas,
    numba_options,
    plain_function,
)
from ndport.translator.diagnostics import Diagnostic, Place, Refusal
from ndport.translator.result_forms import LIVE, PARTIAL
from ndport.translator.syntax import nodes as py

_USUAL_NAMES = {"numpy": "np"}

_NAMESPACE_METHODS = [
    "    def __init__(self, /, **fields):",
    "        for name, value in fields.items():",
    "            setattr(self, name, value)",
    "    def __eq__(self, other):",
    "        return self.__dict__ == other.__dict__",
]


@dataclass
class Block:
    """The statement that defines one name."""

    name: str
    lines: list[Line] = field(default_factory=list)
    uses: set[str] = field(default_factory=set)
    is_function: bool = False
    defaults: set[str] = field(default_factory=set)  # those of `uses` that a `def` itself needs


@dataclass(frozen=True)
class Reference:
    """A variable of the program: an item of a module's dict, or else an attribute."""

    owner: Any
    key: str
    label: str  # as the user's code spells it
    is_item: bool = False

    @property
    def read(self) -> Callable[[], Any]:
        if self.is_item:
            return partial(self.owner.get, self.key, ABSENT)
        return partial(getattr, self.owner, self.key, ABSENT)


class Collector(Literals):
    """Collects definitions, each after those that it needs."""

    _place: Place  # of the function that was reached last

    def __init__(
        self,
        reserved: Iterable[str],
        lift: Callable[[str, Any], bool],
        is_live: bool = False,
        keeps_identity: bool = False,
        reached: Mentions = frozenset(),
    ) -> None:
        """`lift(label, value)` says which variables become arguments instead of constants.

        Code that `is_live` runs beside the program, so it may not change its lists or outlive
        its caches. With `keeps_identity`, each tuple, list and dict is written only once.
        Of classes and objects, only the members that are `reached` are written.
        """
        super().__init__()
        self.is_live, self.keeps_identity = is_live, keeps_identity
        self.containers: dict[int, tuple[Any, str]] = {}  # by id: each that has a name, with it
        self.tests_identity = False  # some function has an `is` that could tell two of them apart
        self.imports: dict[str, str] = {}  # name -> module
        self.blocks: list[Block] = []
        self.lifted: dict[str, Reference] = {}
        self._matrices: dict[int, int] = {}  # the number of each sparse one, by its id
        self.exceptions: dict[str, type[BaseException]] = {}
        self.unavailable: dict[Place, tuple[Diagnostic, ...]] = {}
        self.reached, self.mentions = reached, set[str]()
        self.has_classes = False
        self._lift = lift
        self._taken = {*reserved, *dir(builtins)}
        self._locals = set(reserved)
        self._names: dict[Any, str] = {}
        self._open = [Block("")]

    def fresh(self, hint: str, spelled: str = "") -> str:
        """A new name. A local cannot hide one that the user's code has `spelled` that way."""
        numbered = (f"{hint}_{number}" for number in itertools.count(2))
        name = next(
            each
            for each in itertools.chain([hint], numbered)
            if each not in self._taken and (each == spelled or each not in self._locals)
        )
        self._taken.add(name)
        return name

    def module(self, name: str, spelled: str = "") -> str:
        known = (each for each, module in self.imports.items() if module == name)
        usable = (each for each in known if each == spelled or each not in self._locals)
        alias = next((each for each in usable if spelled in ("", each)), None)
        if alias is None:
            hint = spelled or _USUAL_NAMES.get(name, name.rpartition(".")[2])
            self.imports[alias := self.fresh(hint, spelled)] = name
        return alias

    def builtin(self, name: str) -> str:
        return super().builtin(name) if name in self._locals else name

    def function(self, function: FunctionType, spelled: str = "", hint: str = "") -> str:
        if function not in self._names:
            definition = find_definition(function)
            self._place = definition.place(definition.node)
            self._locals |= local_names(definition.node)
            hint = spelled or hint or function.__code__.co_name.replace("<lambda>", "anonymous")
            self._define(
                function,
                self.fresh(hint, spelled),
                lambda name: self._function_lines(function, definition, name),
            )
        return self._use(self._names[function])

    def array(self, array: np.ndarray[Any, Any]) -> str:
        """With a name, a write to it is passed on or refused, and never lost."""
        if id(array) not in self._names:
            label = "random" if is_generator(array) else "table"
            reference = Reference(SimpleNamespace(array=array), "array", label)
            self._names[id(array)] = self._variable(reference, self._place)
        return self._use(self._names[id(array)])

    def container(self, value: Any, display: Callable[[], str]) -> str:
        if not self.keeps_identity:
            return self.of_program(type(value), display(), lambda: value)
        if id(value) not in self.containers:
            text = partial(self.of_program, type(value), read=lambda: value)
            name = self.fresh("shared")
            self._define(name, name, lambda _: [Line(f"{name} = {text(display())}", self._place)])
            self.containers[id(value)] = value, name
        return self._use(self.containers[id(value)][1])

    def frozen(self, kind: type, display: str, how: str = "unchanging") -> str:
        """The program would not see a change to our copy of a list or dict."""
        is_frozen = self.is_live and kind in (list, dict)
        return f"{self.module(INTRINSICS)}.{how}({display})" if is_frozen else display

    def of_program(self, kind: type, display: str, read: Callable[[], Any]) -> str:
        """A frozen list or dict for which a result gets what `read` gives."""
        if not (self.is_live and kind in (list, dict)):
            return display
        self.tuple_types[label := f"global {len(self.tuple_types)}"] = read
        return f"{self.module(INTRINSICS)}.of_program({label!r}, {display})"

    def matrix(self, matrix: Any, made: str) -> str:
        if not self.is_live:
            return made
        number = self._matrices.setdefault(id(matrix), -1 - len(self._matrices))
        self.tuple_types[matrix_label(number)] = matrix
        return f"{self.module(INTRINSICS)}.original({number}, {made})"

    def cached(self, wrapper: Any) -> str:
        if wrapper not in self._names:

            def lines(name: str) -> list[Line]:
                typed = "typed=True" * wrapper.cache_parameters()["typed"]
                inner = self.expression(wrapper.__wrapped__)
                if self.is_live:
                    self.watches.tests.append(cache_test(wrapper, _variables_read))
                maker = f"{self.module('functools')}.lru_cache({typed})"
                made = Line(f"{name} = {maker}({inner})", self._place)
                return [made, *self._setting_lines(wrapper, name)]

            self._define(wrapper, self.fresh(f"cached_{wrapper.__name__.strip('<>')}"), lines)
        return self._use(self._names[wrapper])

    def under_numba(self, dispatcher: Any) -> str:
        if dispatcher not in self._names:

            def lines(name: str) -> list[Line]:
                self.watches.attributes.append((dispatcher, "py_func", dispatcher.py_func))
                inner = self.expression(dispatcher.py_func)
                maker = f"{self.module('numba')}.njit({', '.join(numba_options(dispatcher))})"
                made = Line(f"{name} = {maker}({inner})", self._place)
                return [made, *self._setting_lines(dispatcher, name)]

            self._define(dispatcher, self.fresh(f"jitted_{dispatcher.__name__.strip('<>')}"), lines)
        return self._use(self._names[dispatcher])

    def cls(self, kind: type, is_called: bool = False) -> str:
        self.has_classes = True
        self.mentions.update(CALLED.format(x.__qualname__) for x in kind.__mro__ if is_called)
        if kind not in self._names:
            self._define(kind, self.fresh(kind.__name__), partial(self._class_lines, kind))
            self.tuple_types[self._names[kind]] = kind
        return self._use(self._names[kind])

    def _class_lines(self, kind: type, name: str) -> list[Line]:
        place, members = self._place, reached_members(kind, self.reached)
        self._locals |= members.keys()
        for key in (
            key for each in kind.__mro__[:-1] for key in reached_members(each, self.reached)
        ):
            if isinstance(member := getattr_static(kind, key), classmethod):
                self.mentions.add(CALLED.format(EVERY))
            elif hasattr(type(member), "__get__") and hasattr(kind, key):
                self.watches.attributes.append((kind, key, getattr(kind, key)))

        def spell(key: str, function: Any) -> str:
            label = f"{name}.{key}"
            if function is None:
                text = self._shared_variable(Reference(kind, key, label), place)
            else:
                text = self._or_unavailable(partial(self._method, function, label), label, place)
            return self._alias(text) if text in members else text

        lines = class_lines(self, kind, name, members, spell)
        lines += [f"    {LIVE} = True"] * self.is_live
        lines += _NAMESPACE_METHODS * (is_namespace(kind) and self.is_live)
        return [Line(text, place) for text in lines]

    def _method(self, function: Any, label: str) -> str:
        function = plain_function(function, self.watches, keep_numba=True)
        if is_users_function(function):
            return self.function(function, hint=label.replace("__", "").replace(".", "_"))
        return self.expression(function)

    def instance(self, owner: Any, hint: str = "") -> str:
        if id(owner) not in self._names:
            name = self.fresh(hint or type(owner).__name__.lower())
            self._define(id(owner), name, partial(self._instance_lines, owner))
        return self._use(self._names[id(owner)])

    def _instance_lines(self, owner: Any, name: str) -> list[Line]:
        place, kind, attributes = self._place, type(owner), attributes_of(owner)
        keys = [
            x for x in attributes if is_mentioned(x, self.reached) or x in declared_fields(kind)
        ]
        for key in self.reached - {*keys} if hasattr(owner, "__dict__") else ():
            if hasattr(kind, key):  # an attribute of the object's own would hide the class's
                self.watches.items.append((vars(owner), key, ABSENT))
        values = (self._shared_variable(Reference(owner, x, f"{name}.{x}"), place) for x in keys)
        pairs = [*map("{!r}: {}".format, keys, values), f"{PARTIAL!r}: True"]
        fields = self.frozen(dict, f"{{{', '.join(pairs)}}}")
        return [Line(f"{name} = {self.made(kind, fields)}", place)]

    def made(self, kind: type, fields: str) -> str:
        return f"{self.module(INTRINSICS)}.instance({self.cls(kind)}, {fields})"

    def _define(self, key: Any, name: str, lines: Callable[[str], list[Line]]) -> None:
        block = Block(name, is_function=isinstance(key, FunctionType))
        self._names[key] = name
        self._open.append(block)
        try:
            block.lines = lines(name)
        except (NoSource, Refusal):
            del self._names[key]
            raise
        finally:
            self._open.pop()
        self.blocks.append(block)

    def ordered(self) -> list[Block]:
        """Each after those that its statement needs. A function's body needs nothing yet."""
        waiting, done = {each.name: each for each in self.blocks}, []

        def visit(name: str) -> None:
            if block := waiting.pop(name, None):
                for needed in sorted(block.defaults if block.is_function else block.uses):
                    visit(needed)
                done.append(block)

        for each in self.blocks:
            visit(each.name)
        return done

    def _use(self, name: str) -> str:
        self._open[-1].uses.add(name)
        return name

    def _function_lines(self, function: FunctionType, found: Definition, name: str) -> list[Line]:
        self.watches.add_definition(function)
        self.mentions.update(mentions_in(found.node))
        for node in py.walk(found.node):
            self.tests_identity |= compares_objects(node)
            if isinstance(node, py.Nonlocal) and {*node.names} & {*function.__code__.co_freevars}:
                text = "this would carry state from call to call"
                rewrite = "pass the value as an argument, and return it"
                raise Refusal(Diagnostic(found.place(node), "global-state", text, rewrite))
        edits: dict[py.Expr, str] = {}
        hidden = local_names(found.node)
        patterns = (each for each in py.walk(found.node) if isinstance(each, py.Pattern))
        compared = {each.value for each in patterns if each.kind == "=="}
        for chain in outside_names(found.node):
            node, text = self._resolve(function, chain, found.place(chain[0]))
            if node in compared and "." not in text:  # a bare name would capture instead
                edits[node] = f"{self._holder(text)}.value"
            elif text != node.text:
                edits[node] = self._alias(text) if text in hidden else text
        for node in py.walk(found.node) if "__class__" in function.__code__.co_freevars else ():
            if isinstance(node, py.Call) and node.text == "super()" and found.node.parameters:
                cell = (function.__closure__ or ())[
                    function.__code__.co_freevars.index("__class__")
                ]
                owner = found.node.parameters[0].name
                edits[node] = f"super({self.cls(cell.cell_contents)}, {owner})"
        block = self._open[-1]
        in_body, block.uses = block.uses, block.defaults
        parameters, keywords = found.node.parameters, function.__kwdefaults__ or {}
        written = [each.default for each in parameters if each.default and each.is_positional]
        if len(self._open) > 2 and len(function.__defaults__ or ()) < len(written):
            raise NoSource("a function that has lost some of the defaults in its source")
        defaults = [*zip(written[::-1], (function.__defaults__ or ())[::-1], strict=False)]
        defaults += [
            (x.default, keywords.get(x.name))
            for x in parameters
            if x.default and not x.is_positional
        ]
        for node, value in defaults:
            if not (isinstance(node, py.Constant) and repr(node.value) == repr(value)):
                edits[node] = self.expression(value)
        block.uses = in_body | block.defaults
        return [*function_lines(found, name, edits), *self._setting_lines(function, name)]

    def _setting_lines(self, function: Any, name: str) -> list[Line]:
        settings = event_settings(function, self.watches).items()
        return [Line(f"{name}.{key} = {self.expression(x)}", self._place) for key, x in settings]

    def _alias(self, name: str) -> str:
        """Another name for something, where a local has its own."""
        if ("alias", name) not in self._names:
            self._define(
                ("alias", name), self.fresh(name), lambda new: [Line(f"{new} = {self._use(name)}")]
            )
        return self._use(self._names["alias", name])

    def _holder(self, name: str) -> str:
        """A class whose attribute `value` is that variable."""

        def lines(new: str) -> list[Line]:
            return [Line(f"class {new}:"), Line(f"    value = {self._use(name)}")]

        if ("holder", name) not in self._names:
            self._define(("holder", name), self.fresh(f"{name}_case"), lines)
        return self._use(self._names["holder", name])

    def _resolve(
        self, function: FunctionType, chain: list[py.Expr], place: Place
    ) -> tuple[py.Expr, str]:
        """How much of a dotted name is one variable, and what we call that variable."""
        name, cells = first_name(chain), function.__code__.co_freevars
        reference = Reference(function.__globals__, name, name, is_item=True)
        if name in cells and function.__closure__:
            reference = Reference(function.__closure__[cells.index(name)], "cell_contents", name)
        node = chain[0]
        for following in chain[1:]:
            assert isinstance(following, py.Attribute)
            if not _is_namespace(owner := _read(reference), following.attr):
                break
            self._watch(reference, owner)
            node, reference = (
                following,
                Reference(owner, following.attr, f"{reference.label}.{following.attr}"),
            )
        if drawing := _global_draw(_read(reference), chain[chain.index(node) :]):
            self._watch(reference, _read(reference))
            return drawing[0], self.expression(drawing[1])
        return node, self._shared_variable(reference, place)

    def _shared_variable(self, reference: Reference, place: Place) -> str:
        key = id(reference.owner), reference.key
        if key not in self._names:
            self._names[key] = self._variable(reference, place)
        return self._use(self._names[key])

    def _watch(self, reference: Reference, value: Any) -> None:
        watches = self.watches.items if reference.is_item else self.watches.attributes
        if not any(each[0] is reference.owner and each[1] == reference.key for each in watches):
            watches.append((reference.owner, reference.key, value))

    def _variable(self, reference: Reference, place: Place) -> str:
        value, label = _read(reference), reference.label
        hint = label.replace(".", "_")
        if is_generator(value) or (value is not ABSENT and self._lift(label, value)):
            self.lifted[name := self.fresh(hint, label)] = reference
            return name
        self._watch(reference, value)
        if value is ABSENT:
            return label if hasattr(builtins, label) else self.fresh(hint, label)
        value = plain_function(value, self.watches, keep_numba=True)
        if is_numbas(value):
            return self._or_unavailable(partial(self.under_numba, value), label, place)
        if is_cached(value):
            return self._or_unavailable(partial(self.cached, value), label, place)
        if isinstance(value, ModuleType) and is_library(value.__name__):
            return self.module(value.__name__, label if label == hint else "")
        if is_users_function(value):
            spelled = label if label == hint else ""
            return self._or_unavailable(partial(self.function, value, spelled), label, place)
        if is_object(value):
            return self._or_unavailable(partial(self.instance, value, hint), label, place)
        if isinstance(value, type) and is_plain_class(value):
            return self._or_unavailable(partial(self.cls, value, is_called=True), label, place)
        if value is dataclasses.replace:
            self.mentions.add(CALLED.format(EVERY))
        name = self.fresh(hint, label)
        define = partial(self._define, name, name, partial(self._constant, value, place))
        return self._or_unavailable(define, label, place, name)

    def _or_unavailable(
        self, define: Callable[[], str | None], label: str, place: Place, name: str = ""
    ) -> str:
        try:
            return define() or name
        except NoSource as error:
            text = f"`{label}` is or holds {error}, which cannot be translated"
            rewrite = "use numbers, arrays, tuples and plain functions"
            self.unavailable[place] = (Diagnostic(place, "unsupported", text, rewrite),)
        except Refusal as refusal:
            self.unavailable[place] = refusal.diagnostics
        # The translator refuses this statement only if a path that it evaluates needs the name.
        name = name or self.fresh(label.replace(".", "_"), label)
        self._define(name, name, lambda _: [Line(f"{name} = object()", place)])
        return name

    def _constant(self, value: Any, place: Place, name: str) -> list[Line]:
        if isinstance(value, type) and issubclass(value, Exception):
            self.exceptions[name] = value
            if not is_library(value.__module__):
                return [Line(f"class {name}(Exception): ...", place)]
        text = self.array_literal(value) if type(value) is np.ndarray else self.expression(value)
        return [Line(f"{name} = {text}", place)]

    def dependent(self, names: Collection[str]) -> list[Block]:
        """The blocks that need any of these names, directly or not."""
        reached = set(names)
        while more := {each.name for each in self.blocks if each.uses & reached} - reached:
            reached |= more
        return [each for each in self.ordered() if each.name in reached]


def _variables_read(function: Any) -> tuple[Watches, bool]:
    """Watches on all that a function reads, and whether any of it is data."""
    arrays: list[Any] = []
    has_data = False

    def note(_: str, value: Any) -> bool:
        nonlocal has_data
        has_data |= not (callable(value) or isinstance(value, ModuleType))
        if isinstance(value, np.ndarray):
            arrays.append(value)
        return False

    collector = Collector((), note)
    collector.expression(function)
    for array in arrays:
        collector.watches.add_contents(array)
    return collector.watches, has_data


def _read(reference: Reference) -> Any:
    try:
        return reference.read()
    except ValueError:  # a cell that is still empty
        return ABSENT


def _global_draw(value: Any, chain: list[py.Expr]) -> tuple[py.Expr, Any] | None:
    """Where a dotted name that starts at this value reaches a global generator, and what."""
    node, *rest = chain
    names = [each.attr for each in rest if isinstance(each, py.Attribute)]
    if value is np and names[:1] == ["random"]:
        return _global_draw(np.random, rest)
    if not (isinstance(value, ModuleType) and value.__name__ in ("numpy.random", "random")):
        return None
    if not rest:
        return node, global_generator(value)
    function = getattr(value, names[0], None)
    return (rest[0], function) if as_method(function) else None


def _is_namespace(owner: Any, attribute: str) -> bool:
    """Whether the attribute is a variable: of the user's module, class or settings object."""
    if isinstance(owner, ModuleType):
        return not is_library(owner.__name__)
    kind = owner if isinstance(owner, type) else type(owner)
    computed: Any = property | classmethod | cached_property
    computed = computed if owner is kind else computed | FunctionType
    if (
        is_named_tuple(kind)
        or is_plain_enum(owner)
        or isinstance(getattr_static(kind, attribute, None), computed)
    ):
        return False
    is_settings = kind.__name__ in ("SimpleNamespace", "Namespace")
    return is_settings or not is_library(kind.__module__)
