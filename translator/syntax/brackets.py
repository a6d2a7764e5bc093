"""Where an expression that was moved needs brackets to keep its meaning."""

import libcst as cst

from ndport.translator.syntax.read_expressions import spelling

_ARITHMETIC = ("|", "^", "&", "<< >>", "+ -", "* / // % @", "", "**")
_ANY, _LOGICAL, _LOOSEST, _UNARY, _ATOM = -2, -1, 0, _ARITHMETIC.index(""), len(_ARITHMETIC)
_ENCLOSED = cst.Arg | cst.Index | cst.Slice  # by brackets, inside which a line may break
_OPEN = _ENCLOSED | cst.Element | cst.Assign | cst.AugAssign | cst.Return | cst.Expr | cst.Param


def _binding(node: cst.BaseExpression) -> int:
    """How tightly it holds together."""
    match node:
        case _ if node.lpar:
            return _ATOM
        case cst.BinaryOperation():
            return _level(node)
        case cst.UnaryOperation() if not isinstance(node.operator, cst.Not):
            return _UNARY
        case cst.UnaryOperation() | cst.Comparison() | cst.BooleanOperation() | cst.IfExp():
            return _LOGICAL
        case cst.Tuple() | cst.NamedExpr() | cst.GeneratorExp() | cst.Lambda() | cst.Yield():
            return _ANY
        case cst.Integer() | cst.Await():
            return _ATOM - 1  # `1.real` is no attribute
    return _ATOM


def _level(node: cst.BinaryOperation) -> int:
    sign = spelling(node.operator)
    return next(at for at, signs in enumerate(_ARITHMETIC) if sign in signs.split())


def _needed(parent: cst.CSTNode, field: str) -> int:
    match parent:
        case cst.BinaryOperation():
            groups_here = field == ("right" if isinstance(parent.operator, cst.Power) else "left")
            return _level(parent) + (not groups_here)
        case cst.UnaryOperation() if not isinstance(parent.operator, cst.Not):
            return _UNARY
        case cst.Attribute() | cst.Subscript() | cst.Call() | cst.Await():
            return _ATOM
        case cst.Assign() | cst.Return():
            return _ANY
    return _LOGICAL if isinstance(parent, _OPEN) and not getattr(parent, "star", "") else _LOOSEST


def bracketed_in(parent: cst.CSTNode, field: str) -> cst.BaseExpression:
    """The parent's child in that field, in brackets if it needs them."""
    child: cst.BaseExpression = getattr(parent, field)
    binding = _binding(child)
    is_broken = binding < _ATOM and "\n" in cst.Module(()).code_for_node(child)
    if binding >= _needed(parent, field) and (isinstance(parent, _ENCLOSED) or not is_broken):
        return child
    return child.with_changes(lpar=[cst.LeftParen()], rpar=[cst.RightParen()])
