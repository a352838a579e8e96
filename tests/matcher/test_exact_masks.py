"""Law 5: whole masks against oracles that try one token at a time."""

import json
import random
from functools import cache
from itertools import product

import pytest
import regex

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
from tokenseam.constraints.engine.registry import cache_bytes
from tokenseam.vocabulary import Kind


def walk(matcher, rng, steps, expected):
    """Checks each mask of a random output against `expected(bytes so far)`."""
    tok, data = matcher.tokenizer, b""
    for _ in range(steps):
        mask = allowed(matcher)
        assert mask == expected(data), data
        assert mask == allowed_one_by_one(matcher), data
        assert matcher.is_complete == bool(mask & tok.eos_ids)
        options = sorted(mask - tok.eos_ids)
        if not options:
            assert matcher.is_complete
            return
        token = rng.choice(options)
        assert matcher.advance(token)
        data += tok.token_bytes(token)


def oracle_of_words(tokens, words, dummy_space):
    """For a finite language: a token is allowed if more tokens can make a word of it."""
    spellings = {word.encode() for word in words}
    if dummy_space:
        spellings = {b" " + word for word in spellings} | {w for w in spellings if w[:1] != b" "}

    @cache
    def finishable(data):
        if data in spellings:
            return True
        started = any(word.startswith(data) for word in spellings)
        return started and any(finishable(data + token) for token in tokens if token)

    def expected(data):
        found = {at for at, token in enumerate(tokens) if token and finishable(data + token)}
        return found | ({len(tokens)} if data in spellings else set())

    return expected


@pytest.mark.law
@pytest.mark.parametrize("seed", range(3))
def test_vocabularies_with_gaps_leave_no_dead_end(seed):
    rng = random.Random(seed)
    patterns = [
        "[ab]{1,3}",
        "(a|終b){0,2} ?",
        "a?[^a]b?",
        " a|b a",
        "(?!ab)[aé b]{2,3}",
        "é終|a{4}",
    ]
    texts = ["".join(chars) for size in range(6) for chars in product("ab é終", repeat=size)]
    languages = {p: [text for text in texts if regex.fullmatch(p, text)] for p in patterns}
    refused = 0
    for _ in range(60):
        whole = rng.random() < 0.5
        tokens = [rng.choice(texts[:40]).encode() for _ in range(rng.randint(3, 14))]
        if not whole:
            tokens += [token[rng.randrange(3) :][: rng.randint(1, 3)] for token in tokens]
        dummy_space = rng.random() < 0.5
        tok = tokenizer_of(tokens, dummy_space=dummy_space)
        for pattern, words in languages.items():
            # The class keeps the language finite and known.
            known = x.both(parse(pattern), parse("[ab é終]*")) if "^" in pattern else parse(pattern)
            constraint = rng.choice(
                [
                    constraint_of(form.lexeme(known)),
                    ts.choice(words),
                    constraint_of(form.either(*map(form.literal, words))),
                ]
            )
            expected = oracle_of_words(tokens, words, dummy_space)
            if expected(b""):
                walk(ts.Matcher(tok, constraint), rng, 8, expected)
            else:
                refused += 1
                with pytest.raises(ts.ConstraintError, match="cannot spell"):
                    ts.Matcher(tok, constraint)
    assert 0 < refused < 300


@pytest.mark.law
def test_a_budget_is_met_where_the_shortest_text_cannot_be_spelled():
    matcher = ts.Matcher(tokenizer_of([b"ab", b"bc", b"c"]), ts.regex("a|abbc"), max_tokens=3)
    for token in (0, 1, 3):
        assert allowed(matcher) == {token}
        assert matcher.advance(token)


def random_grammar(rng):
    rules = [form.rule() for _ in range(3)]

    def node(depth):
        kind = rng.randrange(7 if depth else 3)
        if kind == 0:
            return form.literal(rng.choice(["a", "b", "ab", "ba", ""]))
        if kind == 1:
            return form.lexeme(x.words(rng.sample(["", "a", "b", "aa", "abb"], 2)))
        if kind == 2:
            return rng.choice(rules)
        if kind == 3:
            low = rng.randrange(3)
            return form.repeat(node(depth - 1), low, rng.choice([-1, low + 1, low + 2]))
        join = form.either if kind == 4 else form.sequence
        return join(*(node(depth - 1) for _ in range(rng.randint(2, 3))))

    for rule in rules:
        rule.define(form.either(node(2), node(2)))
    return rules


def starts_of(rules, size):
    """The first `size` characters of every text of the first rule, by a fixed point."""
    found = {rule: set() for rule in rules}

    def joined(left, right):
        return {(a + b)[:size] for a in left for b in right}

    def texts(node):
        if node.kind in (form.LITERAL, form.LEXEME):
            return {node.value} if node.kind == form.LITERAL else set(node.value.words)
        if node.kind == form.RULE:
            return found[node]
        if node.kind == form.EITHER:
            return set().union(*map(texts, node.parts))
        result = {""}
        for part in node.parts * (node.low if node.kind == form.REPEAT else 1):
            result = joined(result, texts(part))
        if node.kind == form.REPEAT:
            body = texts(node.parts[0])
            for _ in range(size if node.high < 0 else node.high - node.low):
                result |= joined(result, body)
        return result

    while (better := {rule: texts(rule.parts[0]) for rule in rules}) != found:
        found = better
    return found[rules[0]]


@pytest.mark.law
@pytest.mark.parametrize("seed", range(3))
def test_any_context_free_grammar(seed):
    rng = random.Random(seed)
    tokens = [bytes(letters) for size in (1, 2, 3) for letters in product(b"ab", repeat=size)]
    tok = tokenizer_of(tokens)
    for _ in range(25):
        rules = random_grammar(rng)
        starts = {text.encode() for text in starts_of(rules, 6)}
        if not starts:
            with pytest.raises(ts.ConstraintError, match="no text matches"):
                ts.Matcher(tok, constraint_of(rules[0]))
            continue
        prefixes = {text[:size] for text in starts for size in range(7)}
        for data in (text for text in sorted(prefixes) if len(text) <= 3):
            matcher = ts.Matcher(tok, constraint_of(rules[0]))
            assert all(matcher.advance(tokens.index(bytes([byte]))) for byte in data)
            expected = {at for at, token in enumerate(tokens) if data + token in prefixes}
            assert allowed(matcher) == expected | ({len(tokens)} if data in starts else set())
            assert allowed(matcher) == allowed_one_by_one(matcher)


def test_a_grammar_that_cuts_tokens_in_countless_ways():
    tok = tokenizers.load("gpt2")
    pair = form.rule()
    letters = [form.lexeme(parse(pattern)) for pattern in ("[a-z]", "[a-m ]", "[e-t][a-z]?")]
    pair.define(form.either(form.sequence(pair, pair), *letters))
    matcher = ts.Matcher(tok, constraint_of(pair))
    expected = {t for t in range(len(tok)) if regex.fullmatch(b"[a-z ]+", tok.token_bytes(t))}
    assert allowed(matcher) == expected


def test_a_loop_of_calls_comes_back_to_its_states():
    tok = byte_tokenizer()
    groups = ts.grammar('start: group*\ngroup: "(" group* ")" "!"?')
    matcher = ts.Matcher(tok, groups)
    sizes = []
    for _ in range(2):
        assert all(map(matcher.advance, b"(()())" * 2000))
        sizes.append(cache_bytes(tok))
    assert sizes[0] == sizes[1]


@pytest.mark.parametrize("name", ["gpt2", "mistral"])
def test_words_that_may_abut_give_long_recipes(name):
    tok, rng = tokenizers.load(name), random.Random(3)
    words = ts.grammar(
        'start: item+\nitem: /[a-z]+/ | /[A-Z]+/ "?"? | "(" item+ ")"\n%ignore " "\n%ignore /#.*/'
    )
    matcher = ts.Matcher(tok, words)
    for _ in range(3):
        mask = allowed(matcher)
        assert mask == allowed_one_by_one(matcher) == allowed(matcher)
        assert matcher.advance(rng.choice(sorted(mask - tok.eos_ids)))


def test_many_lexemes_that_end_at_once():
    accepts = ts.Matcher(byte_tokenizer(), ts.json_schema({"enum": [[n] for n in range(100)]}))
    assert [n for n in range(120) if accepts.accepts_text(f"[ {n} ]")] == list(range(100))


SPELLINGS = ['"', "\\", "\\\\", '\\"', "\\n", "\\u", "00e9", "\\u00", "E9", "\\ud83d", "\\ude0a"]
SPELLINGS += ["é", "😊", "a", 'a"', '",', "\n", "\\/", "\\x", "\\udc00", "\\u0061", 'é"', "aé"]


@pytest.mark.law
@pytest.mark.parametrize(
    ("value", "valid"),
    [
        (x.ANY_TEXT, lambda text: True),
        (x.complement(x.words(["a", "é", "aé", ""])), lambda t: t not in ("a", "é", "aé", "")),
        (x.with_length(x.ANY_TEXT, 2, 3), lambda text: 2 <= len(text) <= 3),
        (parse("[é😊\n]+"), regex.compile("[é😊\n]+").fullmatch),
    ],
)
def test_strings_are_judged_by_value_in_any_spelling(value, valid):
    rng = random.Random(0)
    tok = byte_tokenizer([text.encode() for text in SPELLINGS])
    constraint = constraint_of(form.string_rest(value))
    accepted = 0
    for _ in range(400):
        pieces = [*rng.choices(range(len(SPELLINGS)), k=rng.randrange(4)), 0]
        try:
            text = json.loads('"' + "".join(SPELLINGS[piece] for piece in pieces))
            expected = bool(valid(text.encode().decode()))
        except ValueError:
            expected = False
        matcher = ts.Matcher(tok, constraint)
        assert (all(matcher.advance(256 + p) for p in pieces) and matcher.is_complete) == expected
        accepted += expected
    assert accepted
    for _ in range(12):
        matcher, data = ts.Matcher(tok, constraint), b'"'
        while not matcher.is_complete:
            mask = allowed(matcher)
            assert mask == allowed_one_by_one(matcher)
            rare = [token for token in mask if token >= 256]
            token = rng.choice(sorted(rare if rare and rng.random() < 0.6 else mask))
            assert matcher.advance(token)
            data += tok.token_bytes(token)
        assert valid(json.loads(data).encode().decode())


PATTERNS = [
    "[^e]*",
    "[a-z ]{3,9}",
    r"[A-Z][a-z]*( \d{1,3})+",
    r"[^ \n\xa0]{0,4}[ \n].{0,200}x",
    r"[\p{Han}a-c]{1,3}é",
    r"([a-z]{1,4} ?){2,30}\.",
    ".*the.*",
]


@pytest.mark.parametrize("pattern", PATTERNS)
@pytest.mark.parametrize("name", ["gpt2", "mistral"])
def test_real_vocabularies_against_partial_matching(name, pattern):
    """Tokens that end inside a character are left to the comparison with `allows`."""
    tok, rng, compiled = tokenizers.load(name), random.Random(1), regex.compile(pattern)
    texts = {}
    for token, kind in enumerate(tok.vocabulary.kinds):
        data = tok.token_bytes(token)
        if kind <= Kind.ADDED and data.decode(errors="ignore").encode() == data:
            texts[token] = data.decode()
    matcher, text = ts.Matcher(tok, ts.regex(pattern)), ""

    def shown(text):
        return text.removeprefix(" ") if tok.vocabulary.dummy_space else text

    for _ in range(3):
        mask = allowed(matcher)
        assert mask == allowed_one_by_one(matcher)
        expected = {t for t in texts if compiled.fullmatch(shown(text + texts[t]), partial=True)}
        assert mask & texts.keys() == expected
        if not expected:
            break
        token = rng.choice(sorted(expected))
        assert matcher.advance(token)
        text += texts[token]


@pytest.mark.parametrize("name", ["llama3", "smollm2", "t5"])
def test_shared_passages_agree_with_stepping(name):
    tok, rng = tokenizers.load(name), random.Random(2)
    blank = form.lexeme(parse(r"[ \n\t]{0,4}"))
    values = [x.complement(x.words(["a", "_", ".", "name"])), x.with_length(x.ANY_TEXT, 1, 7)]
    values += [x.with_length(parse(r"\w+@\w+"), 0, 9), parse(r"[^\s\u2028]*")]
    strings = [form.sequence(form.literal('"'), form.string_rest(value)) for value in values]
    for item in [*strings, form.lexeme(parse(r"[a-z]\w*"))]:
        root = form.repeat(form.sequence(blank, item, blank, form.literal(",")), 1)
        matcher = ts.Matcher(tok, constraint_of(root))
        for _ in range(5):
            mask = allowed(matcher)
            assert mask == allowed_one_by_one(matcher)
            assert matcher.advance(rng.choice(sorted(mask - tok.eos_ids)))
