from pathlib import Path

from ndport.translator.diagnostics import Place
from ndport.translator.frontend.core.builder import Builder
from ndport.translator.ir import sizes
from ndport.translator.ir.expressions import INT, Var
from ndport.translator.ir.facts import compare
from ndport.translator.options import Options


def test_of_an_argument_without_a_value_it_is_guessed_only_that_it_is_large(monkeypatch):
    monkeypatch.setattr(Builder, "__abstractmethods__", frozenset())
    rows, parts = Var("rows", INT), Var("parts", INT)
    builder = Builder(Options(), Place(Path("kernel.py"), 1, 1), {"S": {}}, frozenset())
    builder.unvalued = frozenset({rows, parts})
    assert not builder.hope(compare("ge", rows, sizes.mul(rows, parts)))
    assert builder.hope(compare("ge", rows, 3))
