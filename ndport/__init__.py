"""ndport: NumPy kernels as readable C, C++ and Fortran."""

# Importing `typing` would take longer than all the rest of this file.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from ndport.api.functions import Compiled, jit, load
    from ndport.api.kernels import Report, check, library, translate, verify
    from ndport.release import __version__ as __version__
    from ndport.runtime.base.generators import generator_on, state_of
    from ndport.runtime.base.results import Result, SetupError
    from ndport.runtime.python.capture.session import capture
    from ndport.translator.diagnostics import Refusal
    from ndport.translator.manifest.discovery import KernelNotFound

__all__ = [
    "Compiled",
    "KernelNotFound",
    "Refusal",
    "Report",
    "Result",
    "SetupError",
    "capture",
    "check",
    "generator_on",
    "jit",
    "library",
    "load",
    "state_of",
    "translate",
    "verify",
]
_HOMES = {
    "api.functions": ("Compiled", "jit", "load"),
    "api.kernels": ("Report", "check", "library", "translate", "verify"),
    "release": ("__version__",),
    "runtime.python.capture.session": ("capture",),
    "runtime.base.generators": ("generator_on", "state_of"),
    "runtime.base.results": ("Result", "SetupError"),
    "translator.diagnostics": ("Refusal",),
    "translator.manifest.discovery": ("KernelNotFound",),
}

if not TYPE_CHECKING:  # so that a type checker still reports a wrong name

    def __getattr__(name: str) -> object:
        """Each part is imported when it is first used, so that `import ndport` is instant."""
        from importlib import import_module

        from ndport.release import UNSUPPORTED_SYSTEM

        for module, names in _HOMES.items():
            if name in names:
                if UNSUPPORTED_SYSTEM and module != "release":
                    raise ImportError(UNSUPPORTED_SYSTEM)
                return globals().setdefault(name, getattr(import_module(f"ndport.{module}"), name))
        raise AttributeError(f"module 'ndport' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
