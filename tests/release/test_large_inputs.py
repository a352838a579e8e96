"""Input that is deep, wide or made to multiply works or is refused, within 2 GB of memory.

Compiled code has no limit on recursion, so each runs in a process that may crash alone.
"""

import multiprocessing
import random
import sys

import pytest

import tokenseam as ts
from tests.release.fuzzing import walk

MANY = 100_000


def nested(wrap, depth):
    value = {"type": "integer"}
    for _ in range(depth):
        value = wrap(value)
    return value


def holding_itself():
    value = []
    value.append(value)
    return value


def rules(form, count):
    return "".join(form.format(n, n + 1) + "\n" for n in range(count))


def gbnf(source):
    return ts.grammar(source, syntax="gbnf")


WORKING = {
    "long regex": lambda: ts.regex("a?" * MANY),
    "counts of counts": lambda: ts.regex("((((a{1000}){1000}){1000}){1000}){1000}"),
    "exponential automaton": lambda: ts.regex("[ab]*a[ab]{5000}"),
    "deep items": lambda: ts.json_schema(nested(lambda part: {"items": part}, 10_000)),
    "shared subschemas": lambda: ts.json_schema(nested(lambda part: {"allOf": [part] * 2}, 100)),
    "shared constants": lambda: ts.json_schema({"const": nested(lambda part: [part] * 2, 60)}),
    "deep negated constant": lambda: ts.json_schema(
        {"not": {"const": nested(lambda part: {"a": part}, 900)}}
    ),
    "long array": lambda: ts.json_schema({"type": "array", "minItems": 10**9}),
    "chain of rules": lambda: gbnf(
        "root ::= r0\n" + rules('r{} ::= "a" r{}', 10_000) + 'r10000 ::= "b"'
    ),
    "counted recursion": lambda: gbnf('root ::= ("(" root ")" | "a"?){1000000000}'),
    "many comments": lambda: ts.grammar('start: "a"+\n' + rules("%ignore /{}x+/", 3000)),
}
REFUSED = {
    "deep regex": lambda: ts.regex("(" * MANY + ")" * MANY),
    "large classes": lambda: ts.regex(r"[^\p{L}a]" * MANY),
    "folded classes": lambda: ts.regex(
        "(?i)" + "".join(f"[a-{chr(0x10000 + n)}]" for n in range(MANY))
    ),
    "octal escapes": lambda: ts.json_schema({"pattern": r"\77" * MANY}),
    "deep schema text": lambda: ts.json_schema('{"items":' * MANY + "{}" + "}" * MANY),
    "deep negation": lambda: ts.json_schema(nested(lambda part: {"not": part}, 10_000)),
    "endless constant": lambda: ts.json_schema({"const": holding_itself()}),
    "many excluded numbers": lambda: ts.json_schema({"not": {"enum": list(range(MANY))}}),
    "huge bound": lambda: ts.json_schema({"maximum": 7**MANY}),
    "deep GBNF": lambda: gbnf("root ::= " + "(" * MANY + '"a"' + ")" * MANY),
    "many ids": lambda: gbnf("root ::= <[0-999999999]>"),
    "endless template": lambda: ts.grammar('start: t{"a"}\nt{x}: t{u{x}} | x\nu{x}: x'),
    "doubling terminals": lambda: ts.grammar(
        "start: T0\n" + rules("T{0}: T{1} T{1}", 100) + 'T100: "a"'
    ),
    "unclosed strings": lambda: ts.grammar("start: " + '"\\' * MANY),
}
IS_REFUSED = 3


def run_capped(name):
    import resource

    with open("/proc/self/statm") as sizes:
        cap = int(sizes.read().split()[0]) * resource.getpagesize() + (2 << 30)
    resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
    try:
        walk((WORKING | REFUSED)[name](), random.Random(0), 4)
    except ts.Error:
        sys.exit(IS_REFUSED)


@pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_AS")
@pytest.mark.parametrize("name", WORKING | REFUSED)
def test_large_input_works_or_is_refused(name):
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__, "tokenseam.constraints.matcher", "tokenseam.loading"])
    process = context.Process(target=run_capped, args=[name])
    process.start()
    process.join()
    assert process.exitcode == (IS_REFUSED if name in REFUSED else 0)
