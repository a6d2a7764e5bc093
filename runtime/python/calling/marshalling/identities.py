"""Makes one object of the copies that stand for one. See `frontend/core/identities.py`."""

from collections.abc import Hashable, Sequence
from typing import Any

from ndport.runtime.python.calling.marshalling.lent_objects import originals
from ndport.runtime.python.live.objects import attributes_of, is_object
from ndport.translator.result_forms import UNKNOWN_IDENTITY


class Objects(dict[Hashable, Any]):
    """Those of one call, by their identity or by their arena and row."""

    def own(self, arena: int | None, numbers: Sequence[int], label: str) -> None:
        keys = numbers if arena is None else ((arena, row) for row in numbers)
        self.update(zip(keys, originals(label), strict=True))

    def boxed(self, arena: int, row: int, copy: Any) -> Any:
        return self.setdefault((arena, row), copy)

    def identified(self, identity: int, copy: Any) -> Any:
        if identity != UNKNOWN_IDENTITY:
            return self.setdefault(identity, copy)
        contents = repr(attributes_of(copy) if is_object(copy) else copy)
        if self.setdefault(contents, copy) is not copy:
            raise NotImplementedError(
                f"the result has two equal {type(copy).__name__}s from a cache, which may be one "
                "object in Python; return copies of them"
            )
        return copy
