"""Our tree against Python's own: the same nodes, values and spans, and every comment once."""

import pickle
import sys
from pathlib import Path

import pytest

from ndport.translator.diagnostics import Refusal
from ndport.translator.syntax import nodes as py
from ndport.translator.syntax.files import SourceFile
from ndport.translator.syntax.parsing import parse, parse_expression
from tests.syntax import oracle

ODD = '''\
#!/usr/bin/env python
"""Doc # no comment."""
from . import (a as b,  # one
    c)
from ..d.e import *
import f.g as h, i
\fµ = ﬁ = 1if i else 0x_f  # two


@decorated(  # three
    1)
# four
def first():  # five
    (a, b), *c = [d] = e[1:, ::2, ..., :, (f), *g], -(-1) ** 2
    del (a), b[0]; global µ  # six
    x: "int # none" = lambda *p, q=(1,), **r: (yield)
    for i in i, :  # seven
        if not i is not (not i) in i: pass  # eight
        elif (i and (i and i) and i or i):
            continue
            # nine
        else:  # ten
            break
        # eleven
    else: return
    while (n := 1e3j) < .5 <= 5. \\
            != b"\\x00" b'#':
        assert (f"{x!r:#>{w}} {{#}} \\N{EM DASH}" "é"  # twelve
                rf'\\{y = }'), {**a, 1: {2}}
    try:
        raise E(*a, k=1, **b) from None
    except (A, B) as error :  # thirteen
        with (a as b, (c)): x @= [i for i in j if (k) for l in m]
    finally:
        {k: v for k, v in ((p for p in q))}


class Outer(Base, key=()):
    def method(self, a, /, b: int = 2, *, c=[]) -> "x":
        match a:
            case [1, "#"] | {"k": _}:  # fourteen
                (a), [b] = 1, 2
    async def other(self):
        await x
# fifteen'''
OURS = sorted(Path(__file__).parents[2].glob("translator/syntax/*.py"))


@pytest.mark.filterwarnings("ignore::SyntaxWarning")
@pytest.mark.parametrize("text", [ODD, "", "# only\n", *(each.read_text() for each in OURS[::3])])
def test_the_tree_is_pythons(text):
    tree = parse(text, "")
    assert oracle.theirs(text) <= oracle.ours(tree)
    assert oracle.our_comments(tree) == oracle.their_comments(text)


def test_each_comment_is_at_its_statement():
    tree = parse(ODD, "")
    held = {
        comment.text.strip(): (type(node).__name__, node.line, field)
        for node in py.walk(tree)
        for field in ("comments", "comments_below")
        for comment in getattr(node, field, ())
    }
    assert [held[word] for word in ("three", "four", "five")] == [
        ("FunctionDef", 13, "comments")
    ] * 3
    assert held["six"] == ("Global", 15, "comments")
    assert held["nine"] == ("Continue", 20, "comments_below")
    assert held["ten"] == ("Break", 23, "comments")
    assert held["eleven"] == ("If", 18, "comments_below")
    assert held["twelve"] == ("Assert", 28, "comments")
    assert held["fifteen"] == ("Module", 1, "comments")


def test_a_node_is_quoted_on_one_line_without_comments():
    assert parse_expression("f(  # why\n  a,  # so\n  '#' +\\\n b\n)").text == "f(a, '#' + b)"


def test_a_tree_can_be_stored():
    assert oracle.ours(pickle.loads(pickle.dumps(parse(ODD, "")))) == oracle.ours(parse(ODD, ""))


def test_a_long_sum_parses_and_leaves_the_recursion_limit_alone():
    limit = sys.getrecursionlimit()
    names = [each for each in py.walk(parse_expression("+".join("a" * 2000))) if each.text == "a"]
    assert (len(names), sys.getrecursionlimit()) == (2000, limit)


@pytest.mark.parametrize(
    ("text", "code", "words"),
    [
        ("x = 1\nbreak\n", "syntax", "2:1: error[syntax]: this is not valid Python: 'break'"),
        ("(x): int = 1\n", "syntax", "libcst cannot parse"),
        ("x = " + "+".join("a" * 200_000), "limit", "nests too deeply"),
    ],
    ids=["invalid", "beyond libcst", "deep"],
)
def test_what_cannot_be_read_is_refused(tmp_path, text, code, words):
    (path := tmp_path / "k.py").write_text(text)
    with pytest.raises(Refusal) as caught:
        SourceFile(path)
    assert caught.value.diagnostics[0].code == code
    assert words in str(caught.value)
