"""Structural tags against XGrammar, whose format they are."""

import json
import random
from itertools import product

import pytest

import tokenseam as ts
from tests import tokenizers
from tokenseam.integrations.structural_tags import TagReader

xgrammar = pytest.importorskip("xgrammar")

TEXTS = ["".join(each) for size in range(6) for each in product("ab<>", repeat=size)]


def random_format(rng, depth):
    def tag(begin):
        content = rng.choice([{"type": "any_text"}, {"type": "regex", "pattern": "a*"}])
        return {"type": "tag", "begin": begin, "content": content, "end": rng.choice([">", "b>"])}

    flags = {"at_least_one": rng.random() < 0.5, "stop_after_first": rng.random() < 0.5}
    tags = [tag("<"), tag("<a")][: rng.randint(1, 2)]
    leaves = [
        {"type": "const_string", "value": rng.choice(["a", "ab"])},
        {"type": "grammar", "grammar": 'root ::= "a" | "<" root ">"'},
        {"type": "any_text", "excludes": [rng.choice(["b", "ab"])]},
        tag("<"),
        {"type": "triggered_tags", "triggers": ["<"], "tags": tags} | flags,
        {"type": "tags_with_separator", "separator": "b", "tags": tags} | flags,
    ]
    if depth == 0 or rng.random() < 0.4:
        return rng.choice(leaves)
    kind = rng.choice(["sequence", "or", "optional", "plus", "star", "repeat"])
    parts = [random_format(rng, depth - 1) for _ in range(2)]
    if kind in ("sequence", "or"):
        return {"type": kind, "elements": parts}
    counts = {"min": 1, "max": 2} if kind == "repeat" else {}
    return {"type": kind, "content": parts[0]} | counts


@pytest.mark.parametrize("seed", range(60))
def test_the_same_texts_are_accepted(seed):
    source = json.dumps({"type": "structural_tag", "format": random_format(random.Random(seed), 2)})
    tok = tokenizers.load("smollm2")
    ours = ts.Matcher(tok, TagReader(tok.vocabulary).read(source))
    compiler = xgrammar.GrammarCompiler(xgrammar.TokenizerInfo([]), max_threads=1)
    theirs = xgrammar.GrammarMatcher(compiler.compile_structural_tag(source))
    for text in TEXTS:
        theirs.reset()
        is_accepted = theirs.accept_string(text) and theirs.is_completed()
        assert ours.accepts_text(text) == is_accepted, (source, text)
