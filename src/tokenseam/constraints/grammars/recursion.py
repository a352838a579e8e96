"""The order of a grammar's rules, and direct recursion rewritten as loops.

A parser meets a new state at each level of a recursion, and the same one at each turn of a loop.
By Arden's rule, these two define the same language, whatever A, B, C and J hold, X included:

    X = A X | X B | X J X | C
    X = U (J U)*  where  U = A* C B*

The second has also lost the ambiguity of operators that have no stated precedence.
"""

from tokenseam.constraints import form
from tokenseam.constraints.form import Node


def callees_first(roots: list[Node]) -> tuple[list[Node], set[Node]]:
    """The rules that the roots reach, and those that are used before their place in that list."""
    order: list[Node] = []
    recursive: set[Node] = set()
    is_done: dict[Node, bool] = {}
    waiting: list[Node | None] = [*reversed(roots)]  # None ends the innermost open rule
    open_rules: list[Node] = []
    while waiting:
        node = waiting.pop()
        if node is None:
            order.append(open_rules.pop())
            is_done[order[-1]] = True
        elif node.kind != form.RULE:
            waiting.extend(node.parts)
        elif node not in is_done:
            is_done[node] = False
            open_rules.append(node)
            waiting += (None, node.parts[0])
        elif not is_done[node]:
            recursive.add(node)
    return order, recursive


def with_loops(rule: Node) -> Node:
    """The body of a rule, which then neither starts nor ends with the rule itself."""
    before, rest = _split(rule.parts[0], rule, -1)
    joints, prefixes = _split(before, rule, 0)
    suffixes, core = _split(rest, rule, 0)
    unit = form.sequence(form.repeat(prefixes), core, form.repeat(suffixes))
    if joints is form.NOTHING:
        return unit
    unit = form.rule().define(unit)
    return form.sequence(unit, form.repeat(form.sequence(joints, unit)))


def _split(node: Node, rule: Node, edge: int) -> tuple[Node, Node]:
    """What stands beside `rule` where that is at an edge (0 or -1) of `node`, and all the rest."""
    if node is rule:
        return form.EMPTY, form.NOTHING
    if node.kind == form.EITHER:
        pairs = [_split(part, rule, edge) for part in node.parts]
        beside = form.either_of(tuple([pair[0] for pair in pairs]))
        if beside is not form.NOTHING:
            return beside, form.either_of(tuple([pair[1] for pair in pairs]))
    elif node.kind == form.REPEAT and node.high == 1:
        beside, rest = _split(node.parts[0], rule, edge)
        if beside is not form.NOTHING:
            return beside, form.repeat(rest, 0, 1)
    elif node.kind == form.SEQUENCE and node.parts:
        beside, rest = _split(node.parts[edge], rule, edge)
        if beside is not form.NOTHING:
            return _with_edge(node, edge, beside), _with_edge(node, edge, rest)
    return form.NOTHING, node


def _with_edge(node: Node, edge: int, part: Node) -> Node:
    return form.sequence_of((*node.parts[:-1], part) if edge else (part, *node.parts[1:]))
