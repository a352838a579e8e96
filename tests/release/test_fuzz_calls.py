"""The calls that reach compiled code, with wrong ids, sizes and types."""

import random
from array import array

import numpy as np
import pytest

import tokenseam as ts
from tests import tokenizers
from tests.formats.samples import PARTS, rounds
from tests.release.fuzzing import ODD_VALUES, outcomes, tokenizer

TYPES = ["i1", "u1", "i2", "i4", "u4", ">i4", "i8", "u8", "f2", "f4", ">f4", "f8", "?", "O", "U1"]
OBJECTS = [object(), b"", b"\xff\0", bytearray(8), range(3), (1, 2), {1}, np.int64(3)]


def odd(rng):
    return rng.choice([*ODD_VALUES, *OBJECTS, odd_array(rng, rng.randrange(4))])


def mostly(value, rng):
    return value if rng.random() < 0.85 else odd(rng)


def flag(usual, rng):
    """Anything that has a truth value."""
    return usual if rng.random() < 0.85 else rng.choice(ODD_VALUES)


def odd_array(rng, size, rows=None, usual="i4"):
    """Near to the array that is wanted, but maybe of another size, type, shape or layout."""
    size = max(size + rng.choice([0, 0, 0, 0, -1, 1, -size, 40]), 0)
    shape = (size,) if rows is None else (max(rows + rng.choice([0, 0, 0, -1, 1]), 0), size)
    values = np.zeros(shape, rng.choice([usual, usual, rng.choice(TYPES)]))
    match rng.randrange(14):
        case 0:
            return np.repeat(values, 2, axis=-1)[..., ::2]
        case 1:
            return values[..., ::-1]
        case 2:
            values.flags.writeable = False
        case 3:
            return values[None]
        case 4:
            return np.asfortranarray(values)
        case 5:
            return array(rng.choice("iIfqb"), [0] * size)
        case 6 if values.dtype != "O":
            return np.frombuffer(bytearray(values.nbytes + 1), values.dtype, offset=1)
    return values


def an_id(tok, rng):
    return mostly(rng.choice([rng.randrange(len(tok)), 97, 98, len(tok) - 2, len(tok)]), rng)


def some_ids(tok, rng):
    ids = [rng.randrange(len(tok)) for _ in range(rng.randrange(5))]
    strided = np.array(ids[::-1], int)[::-1]
    scaled = (strided * rng.choice([1, -1, 2**32 + 1])).astype(rng.choice(TYPES[:8]))
    return rng.choice([ids, iter(ids), [*ids, an_id(tok, rng)], strided, scaled, odd(rng)])


def a_text(rng):
    text = "".join(rng.choices([*PARTS, "\ud800", "\0", "<end>", "</s>"], k=rng.randrange(6)))
    text *= rng.choice([1, 1, 1, 40])
    data = text.encode(errors="surrogatepass")
    return mostly(rng.choice([text, text, data, data[1:-1], rng.randbytes(5)]), rng)


def encode(rng):
    tok = rng.choice([tokenizer(), *map(tokenizers.load, ("t5", "bert", "mistral"))])
    errors = flag(rng.choice(["strict", "replace", "ignore"]), rng)
    options = flag(True, rng), flag(rng.random() < 0.5, rng), errors
    texts = mostly([a_text(rng) for _ in range(rng.randrange(3))], rng)
    match rng.randrange(6):
        case 0:
            tok.encode(a_text(rng), *options)
        case 1:
            tok.encode_with_offsets(a_text(rng), *options)
        case 2:
            tok.encode_batch(texts, *options, threads=mostly(2, rng))
        case 3:
            tok.encode_batch_numpy(texts, *options, threads=mostly(1, rng))
        case 4:
            list(tok.encode_chunks(texts, *options))
        case 5:
            tok.encode_continuation(a_text(rng))


def decode(rng):
    tok = tokenizer()
    rng.choice([tok.decode, tok.decode_bytes])(some_ids(tok, rng), flag(True, rng))
    tok.token_bytes(an_id(tok, rng))


def stream(rng):
    tok = tokenizer()
    prompt = some_ids(tok, rng) if rng.random() < 0.3 else ()
    stop = mostly([mostly(rng.choice(PARTS), rng) for _ in range(rng.randrange(3))], rng)
    state = tok.stream(prompt, stop, flag(False, rng), mostly(1, rng), flag(None, rng))
    calls = [
        lambda: state.push(an_id(tok, rng)),
        lambda: state.extend(some_ids(tok, rng)),
        lambda: state.fork().finish(),
        lambda: state.finish() if rng.random() < 0.2 else state.events,
    ]
    outcomes(lambda rng: rng.choice(calls)(), rng, 10)


def matcher(rng):
    tok = tokenizer()
    width = mostly(len(tok) + rng.choice([0, 0, -1, 1, 100]), rng)
    constraint = mostly(rng.choice([ts.regex("(ab)*"), ts.text(), ts.json_schema({})]), rng)
    prompt = some_ids(tok, rng) if rng.random() < 0.3 else ()
    budget = mostly(rng.choice([None, 3]), rng)
    state = ts.Matcher(tok, constraint, width, prompt, flag(None, rng), max_tokens=budget)
    size = min(state.logits_size, 1000)
    words = -(-size // 32)
    rows = [mostly(rng.choice([state, None]), rng) for _ in range(2)]
    calls = [
        lambda: state.advance(an_id(tok, rng)),
        lambda: state.allows(an_id(tok, rng)),
        lambda: state.check_draft(some_ids(tok, rng)),
        lambda: state.rollback(mostly(1, rng)),
        lambda: state.fork().forced_tokens(),
        lambda: state.accepts_text(a_text(rng)),
        lambda: state.fill_mask(mostly(odd_array(rng, words), rng)),
        lambda: state.apply(mostly(odd_array(rng, size, usual="f4"), rng)),
        lambda: ts.fill_masks(mostly(rows, rng), mostly(odd_array(rng, words, 2), rng)),
        lambda: ts.apply_masks(odd_array(rng, size, 2, "f4"), odd_array(rng, words, 2)),
    ]
    outcomes(lambda rng: rng.choice(calls)(), rng, 15)


CASES = [encode, decode, stream, matcher]


@pytest.mark.law
@pytest.mark.parametrize("count", rounds(150, 20_000))
@pytest.mark.parametrize("case", CASES)
def test_a_call_works_or_is_refused(case, count):
    assert outcomes(case, random.Random(0), count) == {"works", "refused"}
