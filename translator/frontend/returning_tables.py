"""Describes a list that is kept in columns, so that a caller in Python can rebuild its items."""

from collections.abc import Callable, Iterator, Sequence

from ndport.translator import result_forms as forms
from ndport.translator.frontend.core.problems import unsupported
from ndport.translator.frontend.core.values import (
    SUBTREE,
    Arena,
    Dict,
    Instance,
    List,
    ListStorage,
    Record,
    Value,
    describe,
)
from ndport.translator.frontend.flow.state import State
from ndport.translator.frontend.objects.lending import require_live
from ndport.translator.frontend.python.storage import item_layouts as layouts
from ndport.translator.frontend.python.storage import stored_lists

_Former = Callable[[Value], forms.Form]
OBJECTS = forms.Made("objects", ())


def template_of(value: Value) -> forms.Container | forms.Made | None:
    """The form of a compound value, without its items."""
    if isinstance(value, Dict):
        return forms.Container("dict", tuple(value), ())
    if isinstance(value, tuple | List):
        return forms.Container("tuple" if isinstance(value, tuple) else "list", (), ())
    if isinstance(value, Instance) and isinstance(value.fields, Dict):
        require_live(value.cls, value.fields)
        return forms.Made("object", (value.cls.name, *value.fields))
    if isinstance(value, Record) and value.is_tuple:
        if value.cls and forms.LIVE in value.cls.members:
            return forms.Made("named tuple", (value.cls.name,))
        return forms.Container("named tuple", value.names, ())
    if isinstance(value, Record) and ("_class" in value.names or value.kind == "structured"):
        return forms.Made("collection", value.names)
    return None


class Tabulation:
    """`form_of` stores a number's list, an array or a constant, and `pool_form` many arrays."""

    def __init__(self, ev: State, form_of: _Former, pool_form: _Former) -> None:
        self.ev, self.form_of, self.pool_form = ev, form_of, pool_form
        self.items: list[forms.Form] = []
        self.arenas: dict[Arena, forms.Arena | None] = {}

    def table(self, columns: Sequence[Record], layout: layouts.Layout) -> forms.Table:
        item = self._item(layout, iter(list(map(self._position, columns))))
        return forms.Table(item, (*self.items, OBJECTS), tuple(filter(None, self.arenas.values())))

    def _position(self, value: Value) -> int:
        self.items.append(self.form_of(value))
        return len(self.items) - 1

    def _columns(self, storage: ListStorage) -> list[int]:
        whole = stored_lists.contents(self.ev, storage)
        return list(map(self._position, stored_lists.columns_of(whole)))

    def _item(self, layout: layouts.Layout | None, columns: Iterator[int]) -> forms.Item:
        match layout:
            case layouts.Constant(value):
                return forms.Item("constant", (self._position(value),))
            case layouts.Pooled(pool):
                elements = stored_lists.first_array(stored_lists.contents(self.ev, pool))
                own = [next(columns) for _ in layout.columns]
                self.items.append(self.pool_form(elements))
                return forms.Item("array", (len(self.items) - 1, *own))
            case layouts.Boxed(arena):
                return forms.Item("box", (next(columns), self._arena(arena)))
            case layouts.Either(parts):
                tags = next(columns)
                return forms.Item("either", (tags,), tuple(self._item(x, columns) for x in parts))
            case layouts.Group(example, parts):
                if not (template := template_of(example)):
                    raise unsupported(f"returning {describe(example)}", "return numbers or arrays")
                items = tuple(self._item(part, columns) for part in parts)
                at = (next(columns),) if layout.has_identity else ()
                return forms.Item("group", at, items, template)
        return forms.Item("column", (next(columns),))

    def _arena(self, arena: Arena) -> int:
        if arena not in self.arenas:
            self.arenas[arena] = None  # its items may be its own
            if arena.cls and arena.cls is not SUBTREE:
                require_live(arena.cls, arena.stores)
            if arena in self.ev.plans.frozen and arena not in self.ev.mutations.arenas:
                what = "returning a container of the caller's that is also kept in a run-time one"
                raise unsupported(what, "return a copy of it")
            columns = tuple(self._columns(arena.rows))
            stores = tuple(
                (name, self._item(store.layout, iter(self._columns(store))))
                for name, store in arena.stores.items()
            )
            name = arena.cls.name if arena.cls else None
            self.arenas[arena] = forms.Arena(self.ev.plans.number_of(arena), name, columns, stores)
        return list(self.arenas).index(arena)
