"""The parts that `schema.py` describes the manifest with. Each is a reader and a JSON Schema."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, Self, TypeAlias, TypeVar

from ndport.translator.manifest.document import Node
from ndport.translator.manifest.fields import Fields

Schema: TypeAlias = dict[str, Any]
T = TypeVar("T", covariant=True)


@dataclass(frozen=True)
class Kind(Generic[T]):
    """A kind of value. `read` notes what is wrong with one, and gets None for a missing key."""

    schema: Schema
    read: Callable[[Fields, Node | None], T]


class Key(Generic[T]):
    """One key of a `Record`. Reading the attribute reads the key's value."""

    def __init__(self, kind: Kind[T], description: str = "", required: bool = False) -> None:
        self.kind, self.required = kind, required
        self.schema = {"description": description, **kind.schema} if description else kind.schema

    def __set_name__(self, owner: type["Record"], name: str) -> None:
        self.name = name
        owner.keys = {**owner.keys, name: self}

    def __get__(self, record: "Record", owner: object = None) -> T:
        value = self.kind.read(record.fields, record.nodes.get(self.name))
        vars(record)[self.name] = value  # so that its problems are noted once
        return value


class Record:
    """A mapping with fixed keys, which a subclass lists as `Key`s."""

    keys: ClassVar[dict[str, Key[Any]]] = {}
    example: ClassVar[str] = ""  # shown for a value that is no mapping; {} stands for its key

    def __init__(self, fields: Fields, node: Node | None) -> None:
        self.fields, self.node = fields, node
        self.nodes = fields.record(node, self.keys, _example_for(node, self.example))

    def is_complete(self) -> bool:
        """Notes each required key that is missing."""
        missing = [name for name in self.required() if name not in self.nodes]
        for name in missing:
            assert self.node is not None
            self.fields.error(self.node.key_place, "missing-key", f"this entry needs a `{name}`")
        return not missing

    @classmethod
    def required(cls) -> list[str]:
        return [name for name, key in cls.keys.items() if key.required]

    @classmethod
    def schema(cls) -> Schema:
        schema = {
            "type": "object",
            "properties": {name: key.schema for name, key in cls.keys.items()},
            "patternProperties": {"^_": {}},
            "additionalProperties": False,
        }
        return schema | ({"required": cls.required()} if cls.required() else {})

    @classmethod
    def as_kind(cls) -> Kind[Self]:
        return Kind(cls.schema(), cls)


@dataclass(frozen=True)
class Table(Generic[T]):
    """A mapping whose keys are the user's own names."""

    nodes: dict[str, Node]
    entries: dict[str, T]  # the nodes, read


def table(kind: Kind[T], example: str) -> Kind[Table[T]]:
    def read(fields: Fields, node: Node | None) -> Table[T]:
        nodes = fields.mapping(node, example)
        return Table(nodes, {name: kind.read(fields, entry) for name, entry in nodes.items()})

    return Kind({"type": "object", "additionalProperties": kind.schema}, read)


def mapping(example: str) -> Kind[dict[str, Node]]:
    """A mapping whose values mean something only beside the rest of the manifest."""

    def read(fields: Fields, node: Node | None) -> dict[str, Node]:
        return fields.mapping(node, _example_for(node, example))

    return Kind({"type": "object"}, read)


def list_of(kind: Kind[T]) -> Kind[list[T]]:
    def read(fields: Fields, node: Node | None) -> list[T]:
        return [kind.read(fields, item) for item in fields.items(node)]

    return Kind({"type": "array", "items": kind.schema}, read)


def choice(what: str, choices: Collection[str]) -> Kind[str | None]:
    return Kind({"enum": list(choices)}, lambda fields, node: fields.choice(node, what, choices))


def unread(schema: Schema) -> Kind[Node | None]:
    """A value that is handed over as it stands."""
    return Kind(schema, lambda fields, node: node)


def _example_for(node: Node | None, example: str) -> str:
    return example.replace("{}", node.key if node else "")
