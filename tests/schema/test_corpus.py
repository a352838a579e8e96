"""MaskBench and the official test suite.

baseline.json names the schemas that are refused or that reject a valid instance. It may only
shrink. A short run takes the start of MaskBench, which is shuffled.
"""

import json
import os
import random
from pathlib import Path

import pytest

import tokenseam as ts
from tests.schema.judging import byte_tokenizer, dumps, random_text, rows, validator

BASELINE = json.loads(Path(__file__).with_name("baseline.json").read_text())
IS_EXHAUSTIVE = bool(os.environ.get("TOKENSEAM_EXHAUSTIVE"))


def matcher_of(schema):
    try:
        return ts.Matcher(byte_tokenizer(), ts.json_schema(schema))
    except ts.Error:
        return None


def is_right(row):
    matcher = matcher_of(row["schema"])
    if matcher is None:
        return False
    wrong = [t for t in row["tests"] if matcher.accepts_text(dumps(t["data"])) != t["valid"]]
    assert all(test["valid"] for test in wrong), f"{row['name']} accepts an invalid instance"
    return not wrong


@pytest.mark.parametrize("name", BASELINE)
def test_coverage_only_improves(corpus, name):
    verdicts = {
        row["name"]: is_right(row) for row in rows(corpus, name, None if IS_EXHAUSTIVE else 1500)
    }
    failing = {schema for schema, verdict in verdicts.items() if not verdict}
    known = verdicts.keys() & BASELINE[name]
    assert not failing - known, "these got worse"
    assert not known - failing, "these are right now: take them out of baseline.json"


@pytest.mark.parametrize("name", BASELINE)
def test_random_walks_end_in_valid_json(corpus, name):
    rng = random.Random(0)
    walks = finished = 0
    for row in rows(corpus, name, None if IS_EXHAUSTIVE else 400):
        if "\\p{" in json.dumps(row["schema"]):
            continue  # the validator's regexes have no Unicode properties
        if '"oneOf": [{"format"' in json.dumps(row["schema"]):
            continue  # it takes formats as annotations, so every branch would match
        matcher = matcher_of(row["schema"])
        for _ in range(2 if matcher else 0):
            text = random_text(matcher, rng)
            walks += 1
            # ECMA-262 counts U+FEFF as white space, and the validator's regexes do not.
            if text is not None and "\ufeff" not in text:
                finished += 1
                assert validator(row["schema"]).is_valid(json.loads(text)), (row["name"], text)
    assert finished > 0.9 * walks
