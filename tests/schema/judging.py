"""Runs texts through a matcher byte by byte, and values through the `jsonschema` package."""

import gzip
import json
from fractions import Fraction
from functools import cache
from itertools import islice
from math import inf

import jsonschema
import numpy as np

import tokenseam as ts
from tests.matcher import helpers

END = 256
_CLOSERS = b'"]},'

byte_tokenizer = cache(helpers.byte_tokenizer)


def acceptor(schema, **options):
    return ts.Matcher(byte_tokenizer(), ts.json_schema(schema, **options)).accepts_text


def dumps(value):
    return json.dumps(value, ensure_ascii=False).encode("utf-8", "backslashreplace").decode()


def rows(corpus, name, count=None):
    with gzip.open(corpus / "schemas" / f"{name}.jsonl.gz", "rt", encoding="utf-8") as lines:
        yield from map(json.loads, islice(lines, count))


def random_text(matcher, rng, steps=3000):
    """A complete text, or None if the walk took too long. Fails at a dead end."""
    matcher = matcher.fork()
    mask = np.zeros(9, np.int32)
    text = bytearray()
    for _ in range(steps):
        matcher.fill_mask(mask)
        allowed = np.unpackbits(mask.view(np.uint8), bitorder="little").nonzero()[0].tolist()
        assert allowed, f"a dead end after {bytes(text)}"
        if allowed[-1] == END and (len(allowed) == 1 or rng.random() < 0.3):
            return text.decode()
        haste = 0.25 + len(text) / 600
        choices = [byte for byte in _CLOSERS if byte in allowed] if rng.random() < haste else []
        if not choices and rng.random() < 0.9:
            choices = [byte for byte in allowed if 32 < byte < 127]
        byte = rng.choice(choices or [byte for byte in allowed if byte != END])
        assert matcher.advance(byte)
        text.append(byte)
    return None


def _multiple_of(validator, step, instance, schema):
    # The package divides floats, and so finds that 0.07 is no multiple of 0.01.
    is_finite = validator.is_type(instance, "number") and abs(instance) != inf
    if is_finite and Fraction(repr(instance)) % Fraction(repr(step)):
        yield jsonschema.ValidationError(f"{instance} is not a multiple of {step}")


@cache
def _with_decimal_steps(base):
    return jsonschema.validators.extend(base, {"multipleOf": _multiple_of})


def validator(schema):
    base = jsonschema.validators.validator_for(schema, jsonschema.Draft202012Validator)
    if isinstance(schema, dict):
        schema = {key: value for key, value in schema.items() if key != "$schema"}
    return _with_decimal_steps(base)(schema)
