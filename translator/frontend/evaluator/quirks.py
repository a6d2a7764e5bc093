"""What NumPy knows of an array beyond its elements: a foreign byte order, or being an `np.matrix`.

Neither changes a number in memory, so rules never see them. They are taken off a call's arguments,
and put on its result as NumPy would. Where that is not known, a use that could tell is refused.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from ndport.translator.frontend.core.problems import unsupported
from ndport.translator.frontend.core.values import List, Record, Value, View, is_number
from ndport.translator.frontend.evaluator.modules import is_ufunc
from ndport.translator.frontend.flow.state import State
from ndport.translator.ir.facts import compare
from ndport.translator.result_forms import Quirk

Apply = Callable[[Sequence[Value], Mapping[str, Value]], Value]

_NUMPYS = ("numpy.", "scipy.", "ndarray.", "ufunc.", "operator.", "flatiter.", "sparse.")
# Functions by their last names. The new arrays of all others have the machine's byte order.
_DTYPE_POSITIONS = {
    **dict.fromkeys(("array", "asarray", "asanyarray", "ascontiguousarray", "asfortranarray"), 1),
    **dict.fromkeys(("astype", "empty_like", "ones_like", "zeros_like"), 1),
    **dict.fromkeys(("full", "full_like"), 2),
}
_LIKE_FIRST = {
    *_DTYPE_POSITIONS,
    *("copy", "flat", "flatten", "ravel", "reshape", "getitem", "__getitem__", "imag", "unique"),
    *("take", "take_along_axis", "compress", "repeat", "tile", "roll", "fftshift", "ifftshift"),
    *("sort", "partition", "delete", "insert", "pad", "diag", "diagflat", "setdiff1d", "gradient"),
    *("nan_to_num", "piecewise", "trim_zeros"),
}
_LIKE_SECOND = ("numpy.compress", "numpy.extract", "numpy.full")
_ORDER_VARIES = ("apply_along_axis", "choose", "ediff1d", "linspace", "matrix_power")

# What means the same for a matrix as for an array, beside ufuncs.
_KEEPS_MATRIX = {
    *("add", "sub", "truediv", "iadd", "isub", "itruediv", "neg", "pos", "abs", "inv", "clip"),
    *("lt", "le", "gt", "ge", "eq", "ne", "T", "transpose", "copy", "astype", "conj", "conjugate"),
    *("real", "imag", "__add__", "__radd__", "__sub__", "__rsub__", "cholesky", "zeros_like"),
}
_DROPS_MATRIX = {
    *("array", "asarray", "ascontiguousarray", "shape", "ndim", "size", "dtype", "where", "diag"),
    *("allclose", "det", "slogdet", "norm", "eigvalsh", "copyto", "fill_diagonal"),
    *("ravel", "multiply", "__truediv__", "csr_matrix", "csc_matrix", "coo_matrix", "csr_array"),
}
_TOTALS = ("sum", "prod", "mean", "std", "var", "min", "max", "any", "all", "count_nonzero")
_SPARSE_SUMS = ("sparse.__add__", "sparse.__radd__", "sparse.__sub__", "sparse.__rsub__")
_SPARSE_PRODUCTS = ("sparse.__matmul__", "sparse.__rmatmul__", "sparse.dot")
_SPARSE_STORAGE = ("format", "data", "indices", "indptr", "nnz", "size")


def call(
    ev: State, path: str, apply: Apply, args: Sequence[Value], keywords: Mapping[str, Value]
) -> Value:
    if "sparse" in path and not ev.in_library:
        apply = _noting_sparse(ev, path, apply)
    if not (ev.session.quirks.are_present and path.startswith(_NUMPYS)):
        return apply(args, keywords)
    found = [x for x in _leaves((*args, *keywords.values())) if _plain_leaf(x) is not x]
    if not found:
        return apply(args, keywords)
    plain = {id(each): _plain_leaf(each) for each in found}

    def stripped(value: Value) -> Value:
        return _mapped(ev, value, lambda leaf: plain.get(id(leaf), leaf))

    arrays = [each for each in found if isinstance(each, View)]
    matrix = next((each.quirk for each in arrays if "matrix" in str(each.quirk)), None)
    quirk = _of_matrix(path, args, keywords, matrix) if matrix else None
    result = apply(list(map(stripped, args)), {key: stripped(x) for key, x in keywords.items()})
    if path in ("ndarray.dtype", "numpy.dtype") and not matrix:
        require_known_order(found[0])
        return result.newbyteorder()
    if path == "numpy.meshgrid":
        return tuple(replace(x, quirk=_quirk(y)) for x, y in zip(result, args, strict=True))

    def marked(leaf: Value) -> Value:
        if not isinstance(leaf, View):
            return leaf
        own = next((each for each in arrays if each.buffer is leaf.buffer), None)
        wanted = quirk if matrix else _of_order(path, args, keywords, leaf, own)
        if own and not matrix and wanted != own.quirk:
            leaf = ev.copy(leaf)  # as it is converted
        same = (x for x in arrays if plain[id(x)] is leaf and x.quirk == wanted)
        given = any(leaf is each for each in (*args, *keywords.values()))
        if given and wanted and path.rpartition(".")[2] in _DTYPE_POSITIONS:
            return replace(ev.copy(leaf), quirk=wanted)
        return leaf if given else next(same, replace(leaf, quirk=wanted))

    return _mapped(ev, result, marked)


def require_known_order(array: Value) -> None:
    if _quirk(array) == "maybe swapped":
        what = "the dtype of this array, which depends on the byte order of an argument,"
        raise unsupported(what, "convert it with .astype(...), or pass an array in native order")


def _quirk(value: Value) -> Quirk:
    if isinstance(value, Record) and value.kind == "flatiter":
        return _quirk(value.values[0])
    if isinstance(value, np.dtype):
        return None if value.isnative else "swapped"
    if type(value) in (tuple, List) and len(value) == 1:
        return _quirk(value[0])
    return value.quirk if isinstance(value, View) else None


def _plain_leaf(value: Value) -> Value:
    if isinstance(value, np.dtype) and not value.isnative:
        return value.newbyteorder("=")
    return replace(value, quirk=None) if isinstance(value, View) and value.quirk else value


def _parts(value: Value) -> Sequence[Value] | None:
    if isinstance(value, Record) and value.kind == "flatiter":
        return value.values
    return value if type(value) in (tuple, List) else None


def _leaves(value: Value) -> Iterator[Value]:
    if (parts := _parts(value)) is None:
        yield value
    for part in parts or ():
        yield from _leaves(part)


def _mapped(ev: State, value: Value, change: Callable[[Value], Value]) -> Value:
    """A container in which nothing changes stays the same object."""
    if (parts := _parts(value)) is None:
        return change(value)
    new = [_mapped(ev, part, change) for part in parts]
    if all(x is y for x, y in zip(new, parts, strict=True)):
        return value
    if isinstance(value, Record):
        return replace(value, values=tuple(new))
    return tuple(new) if isinstance(value, tuple) else ev.new_list(new)


def _of_order(
    path: str, args: Sequence[Value], keywords: Mapping[str, Value], result: View, own: View | None
) -> Quirk:
    """`own` is the argument of which the result is a view."""
    name = path.rpartition(".")[2]
    if result.dtype.itemsize == 1:
        return None
    at = _DTYPE_POSITIONS.get(name, len(args))
    dtypes = (x for x in (*args, *keywords.values()) if isinstance(x, np.dtype))
    dtype = keywords.get("dtype", args[at] if at < len(args) else next(dtypes, None))
    if dtype is not None and keywords.get("out") is None:
        return _quirk(dtype)
    if own:
        return own.quirk
    operands = [*args, *keywords.values()]
    source = operands[path in _LIKE_SECOND]
    like = next((x for x in _leaves(source) if isinstance(x, View)), None)
    if name in _ORDER_VARIES:
        return "maybe swapped"
    if name in ("round", "around"):
        decimals = keywords.get("decimals", args[1] if len(args) > 1 else 0)
        if result.dtype.kind == "f" and isinstance(decimals, int):
            return _quirk(source) if decimals else None
        return "maybe swapped"
    follows = name in _LIKE_FIRST or path in _LIKE_SECOND
    return _quirk(source) if follows and like and like.dtype == result.dtype else None


def _of_matrix(
    path: str, args: Sequence[Value], keywords: Mapping[str, Value], matrix: Quirk
) -> Quirk:
    """That of the result of a call on a matrix. Raises if an array would give another result."""
    name, ranks = path.rpartition(".")[2], [x.ndim for x in args if isinstance(x, View)]
    key = args[1] if name in ("getitem", "setitem") and isinstance(args[1], tuple) else ()
    is_block = len(key) == 2 and (all(map(is_number, key)) or {*map(type, key)} == {slice})
    is_product = name in ("matmul", "dot", "__matmul__", "__rmatmul__")
    is_total = name in _TOTALS and len(args) == 1 and not keywords
    is_store = name == "setitem" and (is_block or not _quirk(args[0]))
    if path.startswith("sparse.") and _field(args[0], "_family") == "array" and name != "__mul__":
        return None
    if all(x.ndim == 2 for x in args if isinstance(x, View) and x.quirk):
        if is_product or name in ("mul", "imul"):
            if {*ranks} == {2} and (is_product or len(ranks) == 1):
                return matrix
        elif name in _KEEPS_MATRIX or is_ufunc(path) or (is_block and name == "getitem"):
            return None if path.startswith("scipy.linalg") else matrix
        elif path == "numpy.linalg.solve":
            return _quirk(args[1])
        elif is_total or is_store or name in _DROPS_MATRIX or path.startswith("scipy.linalg"):
            return None
    what = "this use of a sparse matrix plus a dense array, which SciPy may make an np.matrix,"
    raise unsupported(what, "write np.asarray(A + B), or A.toarray() + B")


def _noting_sparse(ev: State, path: str, apply: Apply) -> Apply:
    session = ev.session
    session.quirks.are_present = True
    if path.endswith(("_matrix", "_array")):
        session.quirks.sparse_classes.add(path.rpartition("_")[2])

    def noting(args: Sequence[Value], keywords: Mapping[str, Value]) -> Value:
        if path.startswith("sparse."):
            require_known_storage(ev, args[0], path.rpartition(".")[2])
        result = apply(args, keywords)
        if path in _SPARSE_PRODUCTS and _field(args[0], "format") == "coo":
            return _of_coo_product(ev, result)
        if path not in _SPARSE_SUMS or not isinstance(result, View):
            return result
        given = session.signature.quirks
        classes = session.quirks.sparse_classes | {
            given.get(x.name) for x in session.signature.sparse
        }
        if classes == {"array"}:
            return result
        session.quirks.are_present = True
        return replace(result, quirk="matrix" if classes == {"matrix"} else "maybe matrix")

    return noting


def _of_coo_product(ev: State, result: Value) -> Value:
    """A `coo_array` gives a number for a vector of one element, and a `coo_matrix` does not."""
    signature = ev.session.signature
    # A manifest does not say which class its matrix has, but a caller in Python does.
    unsaid = "array" if ev.options.hosted else "matrix"
    given = {signature.quirks.get(each.name, unsaid) for each in signature.sparse}
    classes = ev.session.quirks.sparse_classes | given
    if "array" not in classes or not isinstance(result, View) or result.ndim != 1:
        return result
    is_vector = compare("ne", result.shape[0], 1)
    if ev.hope(is_vector):
        return result
    if len(classes) > 1:
        text = "a COO matrix of one row gives a number or an array, depending on its class"
        ev.require(is_vector, "ValueError", text, "convert it with .tocsr() first")
        return result
    return ev.choose(is_vector, lambda: result, lambda: ev.call("operator.getitem", result, 0))


def _field(matrix: Record, name: str) -> Value:
    return matrix.values[matrix.names.index(name)]


def require_known_storage(ev: State, matrix: Record, attribute: str) -> None:
    """SciPy keeps sums and products of block and diagonal matrices in those formats. We do not."""
    is_asked = matrix.kind == "sparse" and attribute in _SPARSE_STORAGE and not ev.in_library
    if not is_asked or not (hidden := _field(matrix, "_hidden")):
        return
    is_counted = hidden == "order" and _field(matrix, "format") != "coo"
    if not (is_counted and attribute in ("format", "nnz", "size", "indptr")):
        what = f"`.{attribute}` after a sum or product of BSR or DIA matrices"
        raise unsupported(what, "convert the operands with .tocsr() first")
