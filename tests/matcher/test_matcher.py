import json
import pickle
import random
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import tokenseam as ts
from tests import tokenizers
from tests.matcher.helpers import (
    allowed,
    allowed_one_by_one,
    byte_tokenizer,
    constraint_of,
    tokenizer_of,
)
from tokenseam.automata import expression as x
from tokenseam.automata.syntax import parse
from tokenseam.constraints import form
from tokenseam.constraints.engine import registry


def test_the_dummy_space_is_not_matched_as_text():
    tok = tokenizers.load("t5")
    matcher = ts.Matcher(tok, ts.regex("good day"))
    assert matcher.check_draft([207, 239, 1]) == 3
    assert not ts.Matcher(tok, ts.regex("good day"), prompt=[207]).allows(207)
    assert ts.Matcher(tok, ts.regex("good day"), prompt=[207], new_text=True).allows(207)
    assert 1465 in allowed(ts.Matcher(tok, ts.choice(["positive", "negative"])))


def test_what_cannot_be_spelled_fails_early_and_is_named():
    with pytest.raises(ts.ConstraintError, match=r"cannot spell.*U\+007B"):
        ts.Matcher(tokenizers.load("t5"), ts.regex(r"\{a\}"))
    with pytest.raises(ts.ConstraintError, match="no end token"):
        ts.Matcher(byte_tokenizer(ends=0), ts.text())
    assert not ts.Matcher(tokenizers.load("smollm2"), ts.regex("a\x04|b")).allows(81)


@pytest.mark.parametrize("name", ["t5", "smollm2", "falcon.gguf", "starcoder.gguf", "xlm-roberta"])
def test_random_walks_on_vocabularies_with_gaps_end_in_a_match(name):
    tok, rng = tokenizers.load(name), random.Random(0)
    pattern = "[\x00-\x20a{終\U00040000]{3}[^a-z]{2}"
    for _ in range(10):
        matcher, ids = ts.Matcher(tok, ts.regex(pattern)), []
        while not matcher.is_finished:
            ids.append(rng.choice(sorted(allowed(matcher))))
            assert matcher.advance(ids[-1])
        assert re.fullmatch(pattern, tok.decode_bytes(ids).decode())


@pytest.mark.law
def test_end_tokens_rollback_and_fork():
    tok = byte_tokenizer(ends=2)
    matcher = ts.Matcher(tok, ts.regex("ab?"))
    assert not matcher.advance(256)
    assert matcher.advance(97)
    assert allowed(matcher) == {98, 256, 257}
    twin = matcher.fork()
    assert matcher.advance(257)
    assert matcher.is_finished
    assert allowed(matcher) == {256, 257}
    assert allowed(twin) == {98, 256, 257}
    matcher.rollback(2)
    assert allowed(matcher) == {97}
    with pytest.raises(ts.Error, match="roll back"):
        matcher.rollback(1)


@pytest.mark.law
def test_markers_and_control_tokens_only_where_named():
    tok = byte_tokenizer(markers=[b"</think>"], controls=[b"<c>"], dummy_space=True)
    assert allowed(ts.Matcher(tok, ts.text())) >= {256, 258}
    assert not allowed(ts.Matcher(tok, ts.text())) & {257, 0x80, 0xC0, 0xFF}
    assert not allowed(ts.Matcher(tok, ts.regex("(?s).*"))) & {256, 257}
    named = constraint_of(form.sequence(form.token("<c>"), form.literal("a"), form.token(256)))
    matcher = ts.Matcher(tok, named)
    assert matcher.forced_tokens() == [257]
    assert matcher.check_draft([257, 32, 97, 256, 258]) == 5
    assert matcher.accepts_text("a</think>")
    assert not matcher.accepts_text("a")
    with pytest.raises(ts.ConstraintError, match="<d>"):
        ts.Matcher(tok, constraint_of(form.token("<d>")))


@pytest.mark.law
def test_a_deadline_waits_for_the_end_of_a_character():
    free = form.lexeme(x.ANY_TEXT)
    root = form.sequence(free, form.optional(form.deadline(2)), form.token("</think>"))
    matcher = ts.Matcher(byte_tokenizer(markers=[b"</think>"]), constraint_of(root))
    assert all(map(matcher.advance, "aé".encode()))
    assert allowed(matcher) == {256}


def test_a_prompt_that_ends_inside_a_character():
    tok = tokenizers.load("gpt2")
    assert allowed(ts.Matcher(tok, ts.regex("😊"), prompt=[17250, 30325])) == {232}
    with pytest.raises(ts.ConstraintError, match="inside a character"):
        ts.Matcher(tok, ts.regex("a"), prompt=[17250, 30325])


@pytest.mark.parametrize(
    "make",
    [
        lambda width: np.ones(width, np.float32),
        lambda width: np.ones((1, width), np.float16),
        lambda width: np.ones(2 * width, np.float32)[::2],
        lambda width: torch.ones(width),
        lambda width: torch.ones(1, width, dtype=torch.bfloat16),
    ],
)
def test_apply_masks_padding_logits(make):
    matcher = ts.Matcher(tokenizers.load("t5"), ts.regex("[^e]*"))
    logits = make(32128)
    matcher.apply(logits)
    values = np.array(logits.tolist()).ravel()
    assert set(np.flatnonzero(values == 1).tolist()) == allowed(matcher)
    assert set(values.tolist()) == {1, -np.inf}


def test_a_batch_in_one_call():
    tok = byte_tokenizer()
    matchers = [ts.Matcher(tok, ts.regex("a"), 300), None, ts.Matcher(tok, ts.regex("b?"), 300)]
    for masks in np.empty((3, 10), np.int32), torch.empty(3, 10, dtype=torch.int32):
        for logits in np.zeros((3, 300), np.float32), torch.zeros(3, 300, dtype=torch.float16):
            ts.fill_masks(matchers, masks)
            ts.apply_masks(logits, masks)
            kept = [np.flatnonzero(np.array(row.tolist()) == 0).tolist() for row in logits]
            assert kept == [[97], list(range(300)), [98, 256]]


def test_fewer_logits_than_tokens():
    tok = tokenizer_of([b"a"] * 30, ends=4)
    matcher = ts.Matcher(tok, ts.regex("a*"), 31)
    assert allowed(matcher) == allowed_one_by_one(matcher) == set(range(31))
    with pytest.raises(ts.Error, match="30 logits"):
        ts.Matcher(tok, ts.regex("a*"), 30)


@pytest.mark.law
def test_wrong_arguments_are_errors():
    tok = byte_tokenizer()
    matcher = ts.Matcher(tok, ts.text())
    locked = np.zeros(9, np.int32)
    locked.flags.writeable = False
    masks = [None, [0] * 9, np.zeros(8, np.int32), np.zeros(9, np.int64), np.zeros(9, np.float32)]
    masks += [np.zeros(18, np.int32)[::2], locked, np.zeros((2, 9), np.int32), np.int32(0)]
    logits = [None, np.zeros(5), np.zeros(257, int), np.zeros((2, 257)), np.zeros((1, 1, 257))]
    calls = [(matcher.fill_mask, mask) for mask in masks] + [(matcher.apply, a) for a in logits]
    calls += [(matcher.advance, "a"), (matcher.advance, 1.0), (matcher.rollback, -1)]
    calls += [(matcher.check_draft, 5), (ts.regex, b"a"), (ts.choice, "ab"), (ts.choice, [])]
    calls += [(ts.choice, ["\ud800"]), (ts.Matcher, tok, "a+"), (ts.Matcher, None, ts.text())]
    calls += [(ts.Matcher, tok, ts.text(), None, "hi"), (ts.fill_masks, [1], np.zeros(9, "i"))]
    for call, *arguments in calls:
        with pytest.raises(ts.Error):
            call(*arguments)
    assert not any(map(matcher.advance, [-1, 257, 2**31, 2**70, -(2**70)]))


def test_forced_tokens_are_natural_and_hold_back_an_open_tail():
    tok = tokenizers.load("gpt2")
    matcher = ts.Matcher(tok, ts.regex("The final answer is htt(p|ps)://[a-z]+"))
    assert matcher.forced_tokens() == tok.encode("The final answer is")
    assert ts.Matcher(tok, ts.regex("終わり")).forced_tokens() == tok.encode("終わり")
    assert ts.Matcher(tok, ts.regex("a|b")).forced_tokens() == []
    t5 = tokenizers.load("t5")
    assert ts.Matcher(t5, ts.regex("good day")).forced_tokens() == [207, 239]


def nested_lists():
    value = form.rule()
    string = form.sequence(form.literal('"'), form.string_rest(x.with_length(x.ANY_TEXT, 2, 40)))
    more = form.repeat(form.sequence(form.literal(", "), value), 1)
    items = form.sequence(form.literal("["), value, more, form.literal("]"))
    value.define(form.either(string, items, form.lexeme(parse("[1-9][0-9]{2,9}"))))
    return constraint_of(items)


@pytest.mark.law
@pytest.mark.parametrize("dummy_space", [False, True])
def test_a_budget_always_ends_complete(dummy_space):
    rng = random.Random(3)
    extra = [b"[[", b"]]", b'", "', b"123", b"aa", b', "', b"\\u", b" ["]
    tok, constraint = byte_tokenizer(extra, dummy_space=dummy_space), nested_lists()
    for budget in range(11, 28, 2):
        matcher, ids = ts.Matcher(tok, constraint, max_tokens=budget), []
        while len(ids) < budget and not matcher.is_finished:
            mask = allowed(matcher)
            assert mask == allowed_one_by_one(matcher)
            opening = mask & {91, 256, 34, 92, 0xF0}
            ids.append(rng.choice(sorted(opening if opening and rng.random() < 0.7 else mask)))
            assert matcher.advance(ids[-1])
        assert matcher.is_complete
        assert matcher.was_narrowed
        assert isinstance(json.loads(tok.decode(ids)), list)
    assert allowed(roomy := ts.Matcher(tok, constraint, max_tokens=500)) >= {91, 256}
    assert not roomy.was_narrowed
    with pytest.raises(ts.ConstraintError, match="max_tokens=3"):
        ts.Matcher(tok, constraint, max_tokens=3)


def run(tok, seed):
    rng, masks = random.Random(seed), []
    matcher = ts.Matcher(tok, ts.regex(rf"[a-{rng.choice('ktz')} ]{{{seed % 7},40}}\d+"))
    for _ in range(6):
        masks.append(sorted(allowed(matcher)))
        matcher.advance(rng.choice(masks[-1]))
    return masks


def test_threads_share_a_tokenizer_and_get_the_sequential_results():
    tok = tokenizers.load("gpt2")
    shared = pickle.loads(pickle.dumps(tok))
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(run, [shared] * 24, range(24)))
    assert results == [run(tok, seed) for seed in range(24)]


def test_caches_stay_within_their_budget(monkeypatch):
    monkeypatch.setattr(registry, "ARENA_BYTES", 1 << 20)
    tok = byte_tokenizer()
    old = ts.Matcher(tok, ts.regex("ab"))
    for number in range(4000):
        assert allowed(ts.Matcher(tok, ts.regex(f"x{number}[a-z]+"))) == {120}
    assert registry.cache_bytes(tok) < 6 << 20
    assert old.check_draft([97, 98, 256]) == 3


def test_counts_are_never_unrolled():
    tok = byte_tokenizer()
    blank = form.lexeme(parse(" ?"))
    root = form.sequence(
        form.repeat(blank, 10**9, 10**9), form.repeat(form.literal("a"), 2, 10**12)
    )
    assert ts.Matcher(tok, constraint_of(root)).check_draft([32, 32, 97, 256]) == 3
    assert ts.Matcher(tok, ts.regex("(a|b)*a(a|b){24}")).accepts_text("b" * 9 + "a" + "b" * 24)
    assert not ts.Matcher(tok, ts.regex(r"\w{1,5000}")).accepts_text("é" * 5001)
