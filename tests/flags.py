"""The warnings that generated code must not draw."""

STRICT_FLAGS = {
    "c": ("-fopenmp", "-Wall", "-Wextra", "-Werror"),
    "cpp": ("-fopenmp", "-Wall", "-Wextra", "-Werror"),
    "fortran": ("-fopenmp", "-Wall", "-Wno-unused-dummy-argument", "-Werror"),
}
