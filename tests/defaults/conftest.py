from tests.rules.conftest import quick_builds

__all__ = ["quick_builds"]
