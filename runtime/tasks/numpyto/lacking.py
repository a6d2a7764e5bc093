"""What the harness may ask for and ndport does not write."""

from typing import NoReturn

from ndport.runtime.base.results import SetupError

TARGETS = {
    "pythran": "Pythran",
    "cupy": "CuPy",
    "pluto": "Pluto input",
    "cpp_isopar": "C++ with parallel algorithms",
}


def fail(what: str) -> NoReturn:
    raise SetupError(
        f"ndport's numpyto writes C, C++, Fortran and Numba, and no {what}; "
        "for that, take its folder off PYTHONPATH"
    )


def emit_dace(*arguments: object) -> NoReturn:
    fail("DaCe")


def emit_jax(*arguments: object) -> NoReturn:
    fail("JAX")


def arith_header_source(*arguments: object) -> NoReturn:
    fail("header of arithmetic helpers")


write_arith_header = arith_header_source
