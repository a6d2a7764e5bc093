"""Edits keep the meaning of what they move, and the layout of all else."""

import ast
import itertools

import pytest

from ndport.translator.syntax import nodes as py
from ndport.translator.syntax.edits import (
    appended,
    id_of,
    inserted_after,
    inserted_before,
    replaced,
)
from ndport.translator.syntax.parsing import parse
from ndport.translator.syntax.rewriting import edited_function, edited_module, filled

PLACES = ["{0} + b", "b - {0}", "{0} * b", "{0} ** b", "b ** {0}", "-{0}", "not {0}", "{0}.b"]
PLACES += ["{0}[b]", "f({0})", "f(*{0})", "b[{0}]", "({0}, b)", "{0} < b", "b if {0} else c"]
MOVED = ["a", "1", "a + c", "a * c", "a ** c", "-a", "not a", "a < c", "a or c", "a, c"]
MOVED += ["a if b else c", "lambda: a"]


def test_a_moved_expression_keeps_its_meaning():
    for place, moved in itertools.product(PLACES, MOVED):
        wanted = ast.dump(ast.parse(place.format(f"({moved})")))
        assert ast.dump(ast.parse(filled(place, moved))) == wanted, (place, moved)
    assert filled("{0} * {1} + {0}", "a * b", "c + d") == "a * b * (c + d) + a * b"


def edited(text, edits):
    nodes = {each.text: each for each in py.walk(parse(text, ""))}
    return edited_module(text, tuple(edits(nodes)))


@pytest.mark.parametrize(
    ("text", "edits", "wanted"),
    [
        (
            "y  =  2*add(a[ i ],\n  b)  # kept\n",
            lambda n: [
                replaced(n["add(a[ i ], b)"], "{0} + {1}", n["a[ i ]"], n["b"]),
                appended(n["a[ i ]"], ":, :"),
            ],
            "y  =  2*(a[ i, :, : ] + b)  # kept\n",
        ),
        (
            "y = neg(a +\n  b)\n",
            lambda n: [replaced(n["neg(a + b)"], "{0}", n["a + b"])],
            "y = (a +\n  b)\n",
        ),
        (
            "y = zeros(\n\tn,  # kept\n)\n",
            lambda n: [appended(n["zeros(n,)"], "dtype=float")],
            "y = zeros(\n\tn, dtype=float,  # kept\n)\n",
        ),
        (
            "if c:\n\t# above\n\tp; x = y = 1  # beside\n",
            lambda n: [replaced(n["x = y = 1"], "x = {0}\ny = x", n["1"])],
            "if c:\n\t# above\n\tp\n\tx = 1\n\ty = x  # beside\n",
        ),
        (
            "if c: p  # beside\n",
            lambda n: [
                inserted_before(p := n["if c: p"].body[0], "first"),
                inserted_after(p, "last"),
            ],
            "if c:\n    first\n    p  # beside\n    last\n",
        ),
    ],
)
def test_an_edit_leaves_the_rest_alone(text, edits, wanted):
    assert edited(text, edits) == wanted


def test_a_method_moves_to_the_margin_with_its_comments_and_strings():
    text = 'class A:\n  @x\n  def f(self):  # one\n    """A\n    b."""\n    return """\n    c"""\n'
    (method,) = (each for each in py.walk(parse(text, "")) if isinstance(each, py.FunctionDef))
    wanted = 'def g(u):  # one\n  """A\n  b."""\n  return """\n    c"""\n'
    assert edited_function(text, id_of(method), "g", (), "u") == wanted
