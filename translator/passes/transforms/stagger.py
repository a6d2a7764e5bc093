"""Runs several rows of a recurrence together, each a few columns behind the one above.

Given `h[n, m]` with `stagger2 = 2`, `stagger_rows` turns

    for i in range(1, n):
      for j in range(1, m):
        h[i, j] = h[i - 1, j] + h[i, j - 1]

into

    let whole: int64 = 2 * (max(n - 1, 0) // 2) + 1
    for i0 in range(1, whole, 2):
      for i in range(i0, i0 + 1):
        for j in range(1, min(i0 - i + 2, m)):
          h[i, j] = h[i - 1, j] + h[i, j - 1]
      for j in range(2, m):
        h[i0, j] = h[i0 - 1, j] + h[i0, j - 1]
        h[i0 + 1, j - 1] = h[i0, j - 1] + h[i0 + 1, j - 2]
      for i in range(i0 + 1, i0 + 2):
        for j in range(max(m, 2) + i0 - i, m):
          h[i, j] = h[i - 1, j] + h[i, j - 1]
    for i in range(whole, n):
      for j in range(1, m):
        h[i, j] = h[i - 1, j] + h[i, j - 1]

A point waits for its left neighbour, and meanwhile the processor works on the other rows. Legal
where a wavefront is.
"""

from dataclasses import replace

from ndport.translator.analyses import costs
from ndport.translator.ir import sizes
from ndport.translator.ir.expressions import INT, Expr, Var
from ndport.translator.ir.sizes import ONE
from ndport.translator.ir.statements import Body, Comment, For, Let, Statement
from ndport.translator.passes.common.loop_tools import fresh_copy, named, without_comments
from ndport.translator.passes.transforms.site import IN_ORDER, Site, told


def stagger(site: Site, lean: int, rows: int) -> Body:
    outer, lag = site.loop, lean + 1
    *row_lets, inner = outer.body
    assert isinstance(inner, For)
    lets: list[Let] = []
    count = site.facts.simplify(sizes.maximum(costs.distance(outer), 0))
    whole = sizes.add(outer.start, sizes.mul(sizes.floordiv(count, rows), rows))
    whole = named(whole, "whole", lets)
    top = Var(f"{outer.var.name or 'row'}0", INT)
    behind = sizes.mul(sizes.sub(outer.var, top), lag)
    joined = sizes.add(inner.start, (rows - 1) * lag)  # the column at which the last row starts

    def ends(first: int, start: Expr, stop: Expr) -> Body:
        """Of all rows but one."""
        body = (*row_lets, replace(inner, start=start, stop=stop, schedule=IN_ORDER))
        low = sizes.add(top, first)
        part = For(outer.var, low, sizes.add(low, rows - 1), ONE, body, schedule=IN_ORDER)
        return without_comments(fresh_copy((replace(part, origins=outer.origins),)))

    column, before, points = Var(inner.var.name, INT), list[Let](), list[Statement]()
    for row in range(rows):
        place = {outer.var: sizes.add(top, row), inner.var: sizes.sub(column, row * lag)}
        copy = fresh_copy((*row_lets, *inner.body), place)
        copy = without_comments(copy) if row else copy
        before += (each for each in copy[: len(row_lets)] if isinstance(each, Let))
        points += copy[len(row_lets) :]
    body = (
        *ends(0, inner.start, sizes.minimum(sizes.sub(joined, behind), inner.stop)),
        *before,
        replace(inner, var=column, start=joined, body=tuple(points), schedule=IN_ORDER),
        *ends(1, sizes.sub(sizes.maximum(joined, inner.stop), behind), inner.stop),
    )
    note = Comment(f"{rows} rows run together, each behind the one above.")
    main = replace(outer, var=top, stop=whole, step=sizes.size(rows), body=body, schedule=IN_ORDER)
    main = told(
        replace(main, comments=(*outer.comments, note)), f"staggered, {rows} rows at a time"
    )
    return *lets, main, *without_comments(fresh_copy((replace(outer, start=whole),)))
