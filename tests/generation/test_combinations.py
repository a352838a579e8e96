"""Every option against every other, at random: what a result says of itself must hold."""

import random
import re

import numpy as np
import pytest

import tokenseam as ts
from tests import tokenizers
from tests.generation.scripted import scripted

PIECES = ["a", "b", " ", ":", "//", "é", "終", "😊", "\n", "the", " and"]
PATTERNS = [
    None,
    r"[^e]*",
    r"( ?(the|and|終😊)){1,4}",
    r"name: [ab]{1,3}, place: 終+\n?",
    r'"[^"]*"',
    r"//[a-zé ]{2,9}",
]


def random_model(tok):
    liked = sorted({*tok.encode(" ".join(PIECES) + "".join(PIECES), False), *tok.eos_ids})

    def score(row, logits):
        rng = np.random.default_rng(row)
        logits[:] = -12
        logits[rng.integers(len(logits), size=20)] = rng.normal(size=20)
        logits[liked] = rng.normal(size=len(liked))

    return scripted(score, tok, logits_size=len(tok) + 7)


def random_options(rng):
    budget = rng.randint(1, 16)
    return {
        "max_tokens": budget,
        "min_tokens": rng.choice([0, 0, min(3, budget)]),
        "stop": rng.sample(PIECES, rng.choice([0, 1, 2])),
        "banned": rng.sample(PIECES, rng.choice([0, 0, 1])),
        "temperature": rng.choice([0, 1]),
        "seed": 1,
        "heal": rng.choice([None, True, False]),
    } | {name: rng.random() < 0.5 for name in ("close", "include_stop", "skip_forced", "logprobs")}


@pytest.mark.parametrize("name", ["gpt2", "mistral"])
@pytest.mark.parametrize("count", [100, pytest.param(3000, marks=pytest.mark.exhaustive)])
def test_results_are_what_they_claim(name, count):
    tok, rng = tokenizers.load(name), random.Random(count)
    model, finished = random_model(tok), 0
    for _ in range(count):
        prompt = "".join(rng.choices(PIECES, k=rng.randint(0, 3)))
        pattern, options = rng.choice(PATTERNS), random_options(rng)
        case = prompt, pattern, options
        constraint = pattern and ts.regex(pattern)
        try:
            result = model.generate(prompt, constraint, **options)
        except (ts.GenerationError, ts.ConstraintError):
            assert options["banned"] or options["min_tokens"] or options["close"], case
            continue
        finished += 1
        text = result.text
        assert "".join(model.stream(prompt, constraint, **options)) == text, case
        assert len(result.ids) <= options["max_tokens"], case
        assert result.complete == (not pattern or bool(re.fullmatch(pattern, text))), case
        assert result.complete or not options["close"], case
        assert not any(phrase in text for phrase in options["banned"]), case
        whole = tok.decode(result.prompt_ids + result.ids)
        if result.finish_reason == "stop":
            cut = "" if options["include_stop"] else result.stop
            assert whole.startswith(prompt + text + cut), case
        else:
            assert whole == prompt + text, case
        if result.finish_reason != "length":
            assert len(result.ids) > options["min_tokens"], case
        if options["logprobs"]:
            assert [each.id for each in result.logprobs] == result.ids[: len(result.logprobs)], case
            assert text.encode() in b"".join(each.bytes for each in result.logprobs), case
    assert finished > count // 2
