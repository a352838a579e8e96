import json

import pytest

import tokenseam as ts
from tests import tokenizers
from tokenseam.integrations.structural_tags import TagReader

NUMBER = {"type": "json_schema", "json_schema": {"type": "integer"}}


def reader():
    return TagReader(tokenizers.load("smollm2").vocabulary)


def matcher(tag):
    return ts.Matcher(tokenizers.load("smollm2"), reader().read(json.dumps(tag)))


@pytest.mark.parametrize(
    ("text", "is_accepted"),
    [
        ("", True),
        ("Well. <f>1</f> And <f>22</f><g>true</g> so.", True),
        ("<f>true</f>", False),
        ("Hm <f", False),
        ("Hm <", True),
    ],
)
def test_the_older_form(text, is_accepted):
    structures = [
        {"begin": "<f>", "schema": {"type": "integer"}, "end": "</f>"},
        {"begin": "<g>", "schema": {}, "end": "</g>"},
    ]
    tag = {"structures": structures, "triggers": ["<f", "<g"]}
    assert matcher(tag).accepts_text(text) == is_accepted


def test_a_control_token_is_allowed_where_a_string_spells_it():
    tok = tokenizers.load("smollm2")
    tags = [{"type": "tag", "begin": "<|im_start|>n=", "content": NUMBER, "end": ";"}]
    form = {"type": "triggered_tags", "triggers": ["<|im_start|>"], "tags": tags}
    ids = tok.encode("So <|im_start|>n=4; <|im_start|>m", parse_special=True)
    assert 1 in ids and matcher({"format": form}).check_draft(ids) == len(ids) - 1


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("{", "ill-formed"),
        ("[]", "ill-formed"),
        ("7", "ill-formed"),
        ("{}", "lacks the field 'structures'"),
        ('{"format": {"type": "dispatch"}}', "the format 'dispatch' of structural tags is not"),
        ('{"format": {"type": "any_text", "max_tokens": 0}}', "'max_tokens' of the format"),
        ('{"format": {"type": "any_text", "excludes": [""]}}', "is empty"),
        ('{"format": {"type": "const_string", "value": 1}}', "ill-formed"),
        (json.dumps({"format": NUMBER | {"style": "qwen_xml"}}), "the style 'qwen_xml'"),
    ],
)
def test_what_is_not_honoured_is_refused(source, message):
    with pytest.raises(ts.ConstraintError, match=message):
        reader().read(source)
