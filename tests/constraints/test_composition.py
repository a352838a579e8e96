"""Sequences, free text up to a marker, think blocks and tool calls."""

import json
import random
import re
from dataclasses import dataclass
from itertools import product

import pytest

import tokenseam as ts
from tests import tokenizers
from tests.constraints.byte_model import IDS, accepts, byte_tokenizer, ids_of, takes
from tests.matcher.helpers import allowed

TEXTS = ["".join(chars) for size in range(6) for chars in product("ab", repeat=size)]


def random_composition(rng, depth=3):
    """A constraint or str, and a regex of the same language."""
    if depth == 0 or rng.random() < 0.15:
        marker = rng.choice(["a", "ab", "aa", "aba"])
        return rng.choice(
            [
                (marker, marker),
                ("", ""),
                (ts.regex("a|b+"), "(?:a|b+)"),
                (ts.until(marker), f"(?>.*?{marker})"),
            ]
        )
    (one, first), (other, second) = (random_composition(rng, depth - 1) for _ in range(2))
    low, high = rng.choice([(0, 2), (1, 1), (2, 3), (1, 5)])
    joined = f"(?:{first}(?:{second}{first}){{{max(low - 1, 0)},{high - 1}}}){'' if low else '?'}"
    return rng.choice(
        [
            (ts.sequence(one, other), f"(?:{first}{second})"),
            (ts.either(one, other), f"(?:{first}|{second})"),
            (ts.optional(one), f"(?:{first})?"),
            (ts.repeat(one), f"(?:{first})*"),
            (ts.repeat(one, low, high, separator=other), joined),
        ]
    )


@pytest.mark.law
def test_compositions_match_as_regexes_do():
    rng = random.Random(1)
    for _ in range(40):
        part, pattern = random_composition(rng)
        constraint = ts.sequence(part)
        for text in rng.sample(TEXTS, 20):
            assert accepts(constraint, text) == bool(re.fullmatch(pattern, text)), (pattern, text)


def test_free_text_may_end_inside_a_token():
    constraint = ts.sequence(ts.until("END"), ts.regex("[0-9]+"))
    assert accepts(constraint, "é{<think>}EN{D12}")
    assert accepts(constraint, "{xEND}1")
    assert not takes(constraint, ids_of("{xENDx}"))
    assert not takes(constraint, ids_of("END1END"))


@pytest.mark.parametrize("marker", ["</think>", "<|call|>"])
def test_a_marker_ends_free_text_as_a_token_or_in_pieces(marker):
    constraint = ts.sequence(ts.until(marker), "!")
    assert accepts(constraint, f"a{{{marker}}}!")
    assert accepts(constraint, f"a{marker}!")
    assert not takes(constraint, ids_of(f"a{{{marker}}}a"))
    strict = ts.sequence(ts.until(ts.token(marker)), "!")
    assert accepts(strict, f"a{marker}b{{{marker}}}!")
    assert not accepts(strict, f"a{marker}!")
    assert not takes(strict, ids_of(f"{{{marker}}}a"))


def test_free_text_allows_no_padding_end_or_control_token():
    size = len(byte_tokenizer())
    matcher = ts.Matcher(byte_tokenizer(), ts.until("<|call|>"), logits_size=size + 40)
    special = {token for token in allowed(matcher) if token >= 256}
    assert special == set(IDS.values()) - {IDS["<|end|>"], IDS["<|turn|>"]}


def test_a_token_is_never_ordinary_text():
    for name in "<|call|>", IDS["<|call|>"]:
        assert accepts(ts.token(name), "{<|call|>}")
        assert not takes(ts.token(name), ids_of("<"))
    assert not takes(ts.sequence("<|call|>"), ids_of("{<|call|>}"))
    with pytest.raises(ts.ConstraintError, match="<absent>"):
        ts.Matcher(byte_tokenizer(), ts.token("<absent>"))


OBJECT = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}


@pytest.mark.parametrize(
    ("prompt", "good", "bad"),
    [
        ("hi", '{<think>}hm{</think>}\n\n{"n": 1}', 'hm{</think>}{"n": 1}'),
        ("hi{<|turn|>}{<think>}\n", 'hm {"n"{</think>}{"n": 1}', '{"n": 1}'),
        ("hi{<|turn|>}<think>\nSo, 1 < 2", 'hm</think>{"n": 1}', '{"n": 1}'),
        ("{<think>}\n\n{</think>}\n\n", '{"n": 1}', 'hm{</think>}{"n": 1}'),
        ("use <think> tags{<|turn|>}", '{<think>}{</think>}{"n": 1}', 'hm{</think>}{"n": 1}'),
        ("<think>a</think>b{<|turn|>}", '<think></think>{"n": 1}', '{"n": 1}'),
    ],
)
def test_the_prompt_may_open_or_close_the_think_block(prompt, good, bad):
    thinking = ts.think(ts.json_schema(OBJECT))
    for constraint in thinking, ts.either(ts.sequence("", ts.repeat(thinking, 1), ""), "?"):
        assert accepts(constraint, good, prompt)
        assert not accepts(constraint, bad, prompt)
    assert thinking.parse(byte_tokenizer().decode(ids_of(good))) == {"n": 1}


def test_opened_overrides_the_prompt():
    assert accepts(ts.think("a", opened=True), "hm</think>a", "hi")
    assert not accepts(ts.think("a", opened=False), "hm</think>a", "<think>")


def test_the_answer_may_start_in_the_step_or_token_that_closes_the_block():
    matcher = ts.Matcher(byte_tokenizer(), ts.think(ts.json_schema(OBJECT), opened=True))
    step = ids_of("{</think>}{")
    assert matcher.check_draft(step) == 2
    assert all(map(matcher.advance, step))
    assert matcher.allows(ord('"'))
    assert not matcher.allows(ord("x"))
    assert accepts(ts.think("[1]", opened=True), "hm</think{>[}1]")


@pytest.mark.parametrize("close", ["</think>", "<|call|>", "---"])
def test_a_model_that_never_stops_thinking_is_stopped(close):
    tokenizer = byte_tokenizer()
    matcher = ts.Matcher(tokenizer, ts.think("!", budget=10, close=close, opened=True))
    ids = []
    while not matcher.is_complete:
        choices = allowed(matcher)
        ids.append(next((x for x in b"x!" if x in choices), max(choices)))
        assert matcher.advance(ids[-1])
        assert len(ids) < 20
    assert tokenizer.decode(ids, skip_special=False) == "x" * 10 + close + "!"


def test_parsing_a_thought():
    thinking = ts.think(ts.json_schema({"type": "string"}))
    assert thinking.parse('<think>"a"</think> "</think>"') == "</think>"
    assert thinking.parse('"</think> is a tag"') == "</think> is a tag"
    with pytest.raises(ts.ConstraintError, match="no </think>"):
        thinking.parse("<think>hm")


CITY = {"properties": {"city": {"type": "string"}}, "required": ["city"]}
TOOLS = [
    {"type": "function", "function": {"name": "weather", "parameters": CITY}},
    {"name": "count", "description": "Counts.", "input_schema": OBJECT},
    {"name": "époque"},
]


def call(name, arguments):
    body = json.dumps({"name": name, "arguments": arguments}, ensure_ascii=False)
    return f"{{<tool_call>}}\n{body}\n{{</tool_call>}}"


def test_each_tool_has_its_own_schema():
    constraint = ts.tool_calls(TOOLS)
    calls = [("weather", {"city": "<tool_call>}</tool_call>"}), ("count", {"n": 2}), ("époque", {})]
    text = "Let me see. " + "\n".join(call(*one) for one in calls) + " Done."
    assert accepts(constraint, text)
    assert constraint.parse(byte_tokenizer().decode(ids_of(text))) == calls
    assert accepts(constraint, "No call.")
    assert constraint.parse("No call.") == []
    for bad in [call("count", {"city": "a"}), call("weather", 1), call("other", {}), "<tool_call>"]:
        assert not accepts(constraint, bad)
    assert not accepts(constraint, call("époque", {"a": 1}))
    with pytest.raises(ts.ConstraintError, match="index 2 is no complete call"):
        constraint.parse('a <tool_call>{"name": "count", "arguments": {"n"')


def test_required_calls():
    one = call("count", {"n": 2})
    constraint = ts.tool_calls(TOOLS, required=True, max_calls=2)
    assert accepts(constraint, one + "\n" + one)
    for bad in ["", "Hi" + one, one + "Hi", one * 3, " " * 50 + one]:
        assert not accepts(constraint, bad)


@dataclass
class Point:
    x: int


def test_bare_calls_with_typed_arguments_after_a_thought():
    calls = ts.tool_calls(
        {"move": Point}, required=True, open="", close="", arguments_key="parameters"
    )
    text = '<think>hm</think>{"name": "move", "parameters": {"x": 3}}'
    text += ' {"name":"move","parameters":{"x":4}}'
    assert accepts(ts.think(calls), text)
    assert ts.think(calls).parse(text) == [("move", Point(3)), ("move", Point(4))]


def test_on_a_real_vocabulary():
    tokenizer = tokenizers.load("gpt2")
    constraint = ts.think(ts.tool_calls(TOOLS), budget=50)
    text = "<think>東京?</think>Sure."
    text += '<tool_call>{"name":"weather","arguments":{"city":"東京"}}</tool_call>'
    matcher = ts.Matcher(tokenizer, constraint)
    for token in tokenizer.encode(text):
        assert token in allowed(matcher)
        assert matcher.advance(token)
    assert matcher.is_complete


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ts.sequence(["a", "b"]), "separate arguments"),
        (lambda: ts.sequence("a\ud800"), "surrogate at index 1"),
        (lambda: ts.either(), "at least one"),
        (lambda: ts.repeat("a", 3, 2), "max must be an int from 3"),
        (lambda: ts.until(""), "not empty"),
        (lambda: ts.until(ts.regex("a")), "a str or a token"),
        (lambda: ts.token(-1), "id must be an int"),
        (lambda: ts.think(OBJECT), "json_schema"),
        (lambda: ts.think("a", budget=-1), "budget"),
        (lambda: ts.tool_calls([]), "empty"),
        (lambda: ts.tool_calls(TOOLS[0]), "put it in a list"),
        (lambda: ts.tool_calls(TOOLS * 2), "two tools are named 'weather'"),
        (lambda: ts.tool_calls([{"name": "a", "params": CITY}]), "'params' but no"),
        (lambda: ts.tool_calls(TOOLS, open=""), "tells a call from free text"),
        (lambda: ts.tool_calls({"a": {"$ref": "#/none"}}), "tool 'a': "),
    ],
)
def test_bad_arguments(make, message):
    with pytest.raises(ts.Error, match=message):
        make()


def test_a_think_block_under_too_many_compositions():
    nested = ts.think("a")
    for _ in range(200):
        nested = ts.sequence(nested, "b")
    assert accepts(nested, "<think></think>a" + "b" * 200)
    with pytest.raises(ts.LimitError, match="one call"):
        ts.sequence(nested, "b")
