"""The four rules of canonical form, and what is said when one is broken."""

from dataclasses import dataclass

from ndport.translator.syntax import nodes as py

_LONGEST_QUOTE = 60


@dataclass(frozen=True)
class Rule:
    code: str
    title: str


ONE_SHAPE = Rule("one-shape", "one shape for each name")
EVERY_AXIS = Rule("index-every-axis", "index every axis")
DECLARE = Rule("declare-then-fill", "declare, then fill")
VOCABULARY = Rule("vocabulary", "keep to the vocabulary")


@dataclass(frozen=True)
class Finding:
    node: py.Node
    rule: Rule
    text: str
    rewrite: str


def brief(node: py.Node) -> str:
    text = node.text
    return text if len(text) <= _LONGEST_QUOTE else text[: _LONGEST_QUOTE - 3] + "..."
