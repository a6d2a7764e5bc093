"""BLAS's `gemm` and `gemv`, said with `np.dot`."""

from dataclasses import dataclass

from ndport.translator.ir import ops, sizes
from ndport.translator.ir.expressions import INT, Cast, Expr
from ndport.translator.ir.statements import Address, LibraryCall
from ndport.translator.targets.common.breaks import called, listed
from ndport.translator.targets.numba.expressions import NumbaExpressions

_ENDINGS = {"N": "", "T": ".T", "C": ".conj().T"}
_ROW_MAJOR = {"N": ".T", "T": "", "C": ".conj()"}


@dataclass(frozen=True)
class _Rows:
    """A row-major matrix in a buffer, which is the transpose of what BLAS would see there."""

    address: Address
    count: Expr
    length: Expr
    distance: Expr


def product_call(call: LibraryCall, printer: NumbaExpressions) -> tuple[str, str]:
    """The routine that stores the product, and its arguments."""
    flags = [arg for arg in call.args if isinstance(arg, str)]
    a, b, c = (arg for arg in call.args if isinstance(arg, Address))
    numbers = [_plain(arg) for arg in call.args if not isinstance(arg, str | Address)]
    if call.routine[1:] == "gemm":
        m, n, k, alpha, lda, ldb, beta, ldc = numbers
        left = _Rows(b, n, k, ldb) if flags[1] == "N" else _Rows(b, k, n, ldb)
        right = _Rows(a, k, m, lda) if flags[0] == "N" else _Rows(a, m, k, lda)
        endings, target = (_ENDINGS[flags[1]], _ENDINGS[flags[0]]), _Rows(c, n, m, ldc)
    else:
        assert call.routine[1:] == "gemv"
        m, n, alpha, lda, incx, beta, incy = numbers
        outer, inner = (m, n) if flags[0] == "N" else (n, m)
        left, right = _Rows(a, n, m, lda), _Rows(b, inner, sizes.ONE, incx)
        endings, target = (_ROW_MAJOR[flags[0]], ""), _Rows(c, outer, sizes.ONE, incy)
    first, second = _operand(left, printer) + endings[0], _operand(right, printer) + endings[1]
    arguments = [*_place(target, printer), printer.text(target.distance)]
    if adds := beta != ops.const(0, beta.dtype):
        arguments.append(printer.text(alpha))
    assert (beta if adds else alpha) == ops.const(1, beta.dtype)
    routine = printer.support.use("_add_rows" if adds else "_store_rows")
    return routine, listed(*arguments, called("np.dot", first, second))


def _plain(value: Expr) -> Expr:
    """A dimension without its conversion to BLAS's integer."""
    if value.dtype.kind != "i":
        return value
    return value.value if isinstance(value, Cast) else ops.cast(value, INT)


def _place(rows: _Rows, printer: NumbaExpressions) -> list[str]:
    start = rows.address.start
    return [printer.names[start.buffer], printer.sum(printer.arranger.offset(start)).text]


def _operand(rows: _Rows, printer: NumbaExpressions) -> str:
    name, offset = _place(rows, printer)
    is_dense = rows.distance in (rows.length, sizes.maximum(rows.length, 1))
    if offset == "0" and is_dense and rows.address.start.buffer.shape == (rows.count, rows.length):
        return name
    extents = map(printer.text, (rows.count, rows.length, rows.distance))
    return called(printer.support.use("_rows"), name, offset, *extents)
