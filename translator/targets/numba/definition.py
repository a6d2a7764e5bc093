"""What the sibling repeats of the kernel's `def`."""

import ast
import copy
import sys
from contextlib import suppress

from ndport.translator.signature import Signature
from ndport.translator.user_files import read_python

UNKNOWN = "..."  # stands for a default that only the kernel's module can compute
# With these a kernel may see how an array lies in memory, or get a view of one layout only.
_LAYOUT_WORDS = {"ravel", "reshape", "order", "strides", "flags", "view", "base", "require"}
_LAYOUT_WORDS |= {"as_strided", "ascontiguousarray", "asfortranarray", "nditer", "K", "A"}


class Definition:
    def __init__(self, signature: Signature) -> None:
        _, self._module = read_python(signature.source)
        functions = (node for node in self._module.body if isinstance(node, ast.FunctionDef))
        node = {each.name: each for each in functions}[signature.function]
        self.name = node.name
        self.returns = _returns_value(node)
        self.sees_layout = any(map(_may_see_layout, ast.walk(self._module)))

        args = copy.deepcopy(node.args)
        args.vararg = args.kwarg = None  # no call that was translated passes any
        positional = [*args.posonlyargs, *args.args]
        for each in (*positional, *args.kwonlyargs):
            each.annotation = None
        args.defaults = list(map(self._standalone, args.defaults))
        args.kw_defaults = [each and self._standalone(each) for each in args.kw_defaults]
        pairs = [*zip(reversed(positional), reversed(args.defaults), strict=False)]
        pairs += [(a, d) for a, d in zip(args.kwonlyargs, args.kw_defaults, strict=True) if d]
        self.parameters = [each.arg for each in (*positional, *args.kwonlyargs)]
        self.defaults = {each.arg: ast.unparse(default) for each, default in pairs}
        self.text = ast.unparse(args)

    def _standalone(self, default: ast.expr) -> ast.expr:
        """The default, if it means the same in another module."""
        match default:
            case ast.Attribute(ast.Name("np" | "numpy"), name):
                return ast.Attribute(ast.Name("np"), name)
            case ast.Name(name):
                stores = [n for n in ast.walk(self._module) if _binds(n, name)]
                for statement in self._module.body:
                    if isinstance(statement, ast.Assign) and statement.targets == stores:
                        default = statement.value
        with suppress(ValueError, TypeError):
            ast.literal_eval(default)
            return default
        return ast.Constant(...)


def _binds(node: ast.AST, name: str) -> bool:
    return isinstance(node, ast.Name) and node.id == name and isinstance(node.ctx, ast.Store)


def _returns_value(node: ast.AST) -> bool:
    return any(
        child.value is not None
        if isinstance(child, ast.Return)
        else not isinstance(child, ast.FunctionDef) and _returns_value(child)
        for child in ast.iter_child_nodes(node)
    )


def _may_see_layout(node: ast.AST) -> bool:
    """A helper in another file may do anything."""
    match node:
        case ast.Attribute(attr=word) | ast.keyword(arg=word) | ast.Constant(str(word)):
            return word in _LAYOUT_WORDS
        case ast.Call(ast.Name(word)):
            return word in _LAYOUT_WORDS
        case ast.Import(names):
            return not all(_is_library(each.name) for each in names)
        case ast.ImportFrom(module, names, level):
            is_suspect = any(each.name in _LAYOUT_WORDS for each in names)
            return bool(level) or is_suspect or not _is_library(module or "")
    return False


def _is_library(module: str) -> bool:
    is_harness = module == "hpcagent_bench.frameworks.framework"
    return is_harness or module.partition(".")[0] in ("numpy", "scipy", *sys.stdlib_module_names)
