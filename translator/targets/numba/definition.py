"""What the sibling repeats of the kernel's `def`."""

import sys

from ndport.translator.signature import Signature
from ndport.translator.syntax import nodes as py
from ndport.translator.syntax.files import SourceFile

UNKNOWN = "..."  # stands for a default that only the kernel's module can compute
# With these a kernel may see how an array lies in memory, or get a view of one layout only.
_LAYOUT_WORDS = {"ravel", "reshape", "order", "strides", "flags", "view", "base", "require"}
_LAYOUT_WORDS |= {"as_strided", "ascontiguousarray", "asfortranarray", "nditer", "K", "A"}


class Definition:
    def __init__(self, signature: Signature) -> None:
        self._module = SourceFile(signature.source).tree
        node = self._module.functions[signature.function]
        self.name = node.name
        self.returns = any(each.value for each in py.returns(node))
        self.sees_layout = any(map(_may_see_layout, py.walk(self._module)))

        # No call that was translated passes any further arguments.
        parameters = [each for each in node.parameters if not each.is_variadic]
        self.parameters = [each.name for each in parameters]
        self.defaults = {x.name: self._standalone(x.default) for x in parameters if x.default}
        self.text = py.spelled_parameters(parameters, self.defaults)

    def _standalone(self, default: py.Expr) -> str:
        """The default, if it means the same in another module."""
        match default:
            case py.Attribute(py.Name("np" | "numpy"), name):
                return f"np.{name}"
            case py.Name(name):
                stores = tuple(each for each in py.walk(self._module) if _binds(each, name))
                for statement in self._module.body:
                    if isinstance(statement, py.Assign) and statement.targets == stores:
                        default = statement.value
        try:
            value = py.literal(default)
        except ValueError:
            return UNKNOWN
        # Python has no literal for the infinity that `1e999` gives.
        return f"({default.text})" if "inf" in repr(value) else repr(value)


def _binds(node: py.Node, name: str) -> bool:
    return isinstance(node, py.Name) and node.id == name and node.is_target


def _may_see_layout(node: py.Node) -> bool:
    """A helper in another file may do anything."""
    match node:
        case py.Attribute(attr=word) | py.Keyword(arg=word) | py.Constant(str(word)):
            return word in _LAYOUT_WORDS
        case py.Call(py.Name(word)):
            return word in _LAYOUT_WORDS
        case py.Import(names):
            return not all(_is_library(each.name) for each in names)
        case py.ImportFrom(module, names, level):
            is_suspect = any(each.name in _LAYOUT_WORDS for each in names)
            return bool(level) or is_suspect or not _is_library(module or "")
    return False


def _is_library(module: str) -> bool:
    is_harness = module == "hpcagent_bench.frameworks.framework"
    return is_harness or module.partition(".")[0] in ("numpy", "scipy", *sys.stdlib_module_names)
