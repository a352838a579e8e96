"""The back end under SGLang's own plug-in loader, factory, cache, wrappers and mask builders."""

import argparse
import json
import re
import sys
from importlib.util import find_spec
from unittest.mock import MagicMock

import jsonschema
import pytest
import torch
import transformers

from tests import tokenizers

if not find_spec("sglang"):
    pytest.skip("sglang is not installed", allow_module_level=True)
# SGLang imports torchvision for its image models, and none fits the CPU build of torch.
if not transformers.utils.is_torchvision_available():
    for name in "", ".io", ".transforms", ".transforms.functional":
        sys.modules["torchvision" + name] = MagicMock()

from sglang.srt.constrained import base_grammar_backend as base
from sglang.srt.entrypoints.openai.protocol import Tool
from sglang.srt.function_call.function_call_parser import FunctionCallParser
from sglang.srt.hf_transformers.tokenizer import get_tokenizer
from sglang.srt.plugins import load_plugins
from sglang.srt.runtime_context import get_context
from sglang.srt.sampling.grammar_mask import build_grammar_mask, traverse_tree
from sglang.srt.server_args import ServerArgs

WIDTH, END = 49216, 2
SCHEMA = {
    "type": "object",
    "properties": {"city": {"type": "string", "maxLength": 5}, "days": {"enum": [1, 7]}},
    "required": ["city", "days"],
    "additionalProperties": False,
}


@pytest.fixture(scope="module")
def tokenizer():
    tokenizer = get_tokenizer(tokenizers.HUB["smollm2"])
    tokenizer.add_tokens(["<think>", "</think>", "<tool_call>", "</tool_call>"])
    tokenizer.chat_template += "{% if false %}<think></think><tool_call></tool_call>{% endif %}"
    return tokenizer


def start(tokenizer, **settings):
    load_plugins()
    with get_context().override_server_args(grammar_backend="tokenseam", **settings) as arguments:
        return base.create_grammar_backend(arguments, tokenizer, WIDTH, {END})


@pytest.fixture(scope="module")
def backend(tokenizer):
    return start(tokenizer)


def request(backend, kind, source, reasoning=False):
    """As SGLang's grammar manager gets a grammar."""
    grammar, is_cached = backend.get_cached_or_future_value((kind, source), reasoning)
    if not is_cached:
        grammar = grammar.result()
        backend.set_cache((kind, source), grammar.copy())
    return grammar


def allowed(grammar):
    logits = torch.zeros(1, WIDTH)
    build_grammar_mask([grammar], vocab_size=WIDTH, device="cpu").apply(logits)
    return set(logits[0].isfinite().nonzero().flatten().tolist())


def follow(grammar, ids):
    for token in ids:
        assert token in allowed(grammar)
        grammar.accept_token(token)


def test_the_command_line_offers_it():
    load_plugins()
    parser = argparse.ArgumentParser()
    ServerArgs.add_cli_args(parser)
    arguments = parser.parse_args(["--model-path", "any", "--grammar-backend", "tokenseam"])
    assert arguments.grammar_backend == "tokenseam"


def test_a_mixed_batch(backend, tokenizer):
    sources = [
        ("json", json.dumps(SCHEMA)),
        ("json", json.dumps(SCHEMA)),  # from the cache
        ("regex", "[а-я]{3}終"),
        ("ebnf", 'root ::= "yes" | "no"'),
        ("ebnf", 'start: "up" | "down"'),
    ]
    grammars = [request(backend, *source) for source in sources] + [None]
    outputs = [[] for _ in sources]
    torch.manual_seed(0)
    while not all(grammar.is_terminated() for grammar in grammars[:-1]):
        logits = torch.randn(len(grammars), WIDTH, dtype=torch.bfloat16)
        build_grammar_mask(grammars, vocab_size=WIDTH, device="cpu").apply(logits)
        assert logits[-1].isfinite().all()
        for grammar, output, token in zip(grammars, outputs, logits.argmax(1), strict=False):
            output += [] if grammar.is_terminated() else [int(token)]
            grammar.accept_token(int(token))
    texts = [tokenizer.decode(output[:-1]) for output in outputs]
    for text in texts[:2]:
        jsonschema.validate(json.loads(text), SCHEMA)
    assert texts[0] != texts[1] and re.fullmatch("[а-я]{3}終", texts[2])
    assert texts[3] in ("yes", "no") and texts[4] in ("up", "down")


def test_a_tree_of_drafts_with_an_end_token_leaves_no_trace(backend, tokenizer):
    a, b, c, ab = tokenizer.convert_tokens_to_ids(["a", "b", "c", "ab"])
    grammar = request(backend, "regex", "ab")
    # The root has the children c and a; after a come b and the end token.
    children, siblings = torch.tensor([1, -1, 3, 4, -1]), torch.tensor([-1, 2, -1, -1, -1])
    mask = grammar.allocate_vocab_mask(WIDTH, 5, "cpu")
    traverse_tree(children, siblings, torch.tensor([0, c, a, b, END]), grammar, mask, WIDTH)
    logits = torch.zeros(5, WIDTH)
    grammar.apply_vocab_mask(logits, mask)
    found = [set(logits[row].isfinite().nonzero().flatten().tolist()) for row in (0, 2, 3)]
    assert found == [{a, ab}, {b}, {END}] and allowed(grammar) == {a, ab}
    assert not grammar.try_accept_tokens([a, c]) and grammar.try_accept_tokens([a, b])
    with pytest.raises(ValueError, match="does not allow"):
        grammar.accept_token(c)


def test_a_bad_source_fails_only_its_request(backend):
    for kind, source in ("json", "{"), ("regex", "("), ("ebnf", "?"), ("structural_tag", "{}"):
        grammar = request(backend, kind, source)
        assert isinstance(grammar, base.InvalidGrammarObject) and grammar.error_message


def test_any_json_and_compact_json(backend, tokenizer):
    follow(request(backend, "json", "$$ANY$$"), [*tokenizer.encode('[1, {"a": null}]'), END])
    compact = start(tokenizer, constrained_json_disable_any_whitespace=True)
    grammar = request(compact, "json", "$$ANY$$")
    assert not grammar.try_accept_tokens(tokenizer.encode("[1, 2]"))
    assert grammar.try_accept_tokens(tokenizer.encode("[1,2]"))


@pytest.mark.parametrize("is_strict", [False, True])
def test_thinking_is_free(tokenizer, is_strict):
    backend = start(tokenizer, reasoning_parser="qwen3", enable_strict_thinking=is_strict)
    for _ in range(2):
        grammar = request(backend, "regex", "7", reasoning=True)
        follow(grammar, tokenizer.encode("<think>Three and four.</think>"))
        assert allowed(grammar) == set(tokenizer.encode("7"))
    assert allowed(request(backend, "regex", "7")) == set(tokenizer.encode("7"))


@pytest.mark.parametrize("choice", ["required", "auto"])
def test_tool_calls_in_the_format_of_its_own_parser(backend, tokenizer, choice):
    tool = Tool(type="function", function={"name": "weather", "parameters": SCHEMA, "strict": True})
    parser = FunctionCallParser([tool], "qwen")
    kind, tag = parser.get_structure_constraint(choice)
    source = json.dumps(tag.model_dump(by_alias=True))
    text = '<tool_call>\n{"name":"weather", "arguments":{"city": "Oslo", "days": 7}}\n</tool_call>'
    follow(request(backend, kind, source), [*tokenizer.encode(text), END])
    assert parser.parse_non_stream(text)[1][0].name == "weather"
    grammar = request(backend, kind, source)
    assert not grammar.try_accept_tokens(tokenizer.encode(text.replace("7", "8")))
    assert grammar.try_accept_tokens(tokenizer.encode("Wait. " + text)) == (choice == "auto")
