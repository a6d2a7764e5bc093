"""The parameters of BLAS and LAPACK routines, as far as a program's calls show them."""

from dataclasses import dataclass

from ndport.translator.ir.expressions import DType
from ndport.translator.ir.statements import Address, LibraryCall

# Only for the reader: the parameters of any other routine are numbered.
_NAMES = {
    "gemm": "transa transb m n k alpha a lda b ldb beta c ldc",
    "gemv": "trans m n alpha a lda x incx beta y incy",
    "syrk": "uplo trans n k alpha a lda beta c ldc",
    "trsm": "side uplo transa diag m n alpha a lda b ldb",
    "trsv": "uplo trans diag n a lda x incx",
    "getrf": "m n a lda ipiv info",
    "potrf": "uplo n a lda info",
    "geqrf": "m n a lda tau work lwork info",
    "ormqr": "side trans m n k a lda tau c ldc work lwork info",
    "unmqr": "side trans m n k a lda tau c ldc work lwork info",
    "sytrd": "uplo n a lda d e tau work lwork info",
    "hetrd": "uplo n a lda d e tau work lwork info",
    "sterf": "n d e info",
    "stedc": "compz n d e z ldz work lwork iwork liwork info",
    "gesdd": "jobz m n a lda s u ldu vt ldvt work lwork iwork info",
}


@dataclass
class Parameter:
    """One parameter of a library routine."""

    name: str
    dtype: DType | None  # None for a character flag
    array: bool = False
    written: bool = False


def note_call(routines: dict[str, list[Parameter]], call: LibraryCall) -> None:
    """Add what one call shows to what is known of its routine."""
    if call.routine not in routines:
        names = _NAMES.get(call.routine[1:], "").split()
        if len(names) != len(call.args):
            names = [f"a{number}" for number in range(1, len(call.args) + 1)]
        values = [arg.start if isinstance(arg, Address) else arg for arg in call.args]
        dtypes = [None if isinstance(value, str) else value.dtype for value in values]
        routines[call.routine] = list(map(Parameter, names, dtypes))
    for parameter, arg in zip(routines[call.routine], call.args, strict=True):
        if isinstance(arg, Address):
            parameter.array = True
            parameter.written |= arg.access == "write"
