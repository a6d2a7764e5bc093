"""The only reader and writer of Python text. Everything else works on the classes in `nodes`.

`parsing` and `rewriting` are the ways in. They import libcst only when they need it.
"""
