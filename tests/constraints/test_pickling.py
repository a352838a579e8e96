import copy
import pickle
from dataclasses import dataclass

import pydantic
import pytest

import tokenseam as ts
from tests.matcher.helpers import allowed, byte_tokenizer


@dataclass
class Point:
    x: int


class Label(pydantic.BaseModel):
    name: str


WIDE = {"type": "object", "properties": {f"k{n}": {"type": "null"} for n in range(3000)}}
CASES = {
    "regex": (lambda: ts.regex(r"(?=.*\d)\w{2,4}\b"), "é1"),
    "nested regex": (lambda: ts.regex("(a" * 99 + ")*" * 99), "aa"),
    "choice": (lambda: ts.choice(["yes", "no"]), "no"),
    "text": (ts.text, "終"),
    "recursive schema": (lambda: ts.json_schema({"items": {"$ref": "#"}}), "[[1], []]"),
    "wide schema": (lambda: ts.json_schema(WIDE), '{"k2999": null}'),
    "dataclass": (lambda: ts.json_schema(Point), '{"x": 1}'),
    "model": (lambda: ts.json_schema(Label), '{"name": "a"}'),
    "grammar": (lambda: ts.grammar('start: "(" start* ")"'), "(()())"),
    "composition": (
        lambda: ts.sequence(ts.optional(ts.think(ts.choice(["a"]))), ts.until("!")),
        "<think>b</think>a c!",
    ),
    "tools": (
        lambda: ts.tool_calls({"move": Point}),
        '<tool_call>{"name": "move", "arguments": {"x": 1}}</tool_call>',
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_a_pickled_constraint_gives_the_same_masks_and_value(name):
    make, text = CASES[name]
    tok, original = byte_tokenizer(), make()
    restored = pickle.loads(pickle.dumps(original))
    first, second = ts.Matcher(tok, original), ts.Matcher(tok, restored)
    for byte in text.encode():
        assert allowed(first) == allowed(second)
        assert first.advance(byte) and second.advance(byte)
    assert second.is_complete
    assert restored.parse(text) == original.parse(text)
    assert copy.deepcopy(original) is original
