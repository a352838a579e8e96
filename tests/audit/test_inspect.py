import json
import re
from html.parser import HTMLParser

import pytest

import tokenseam as ts
from tests import tokenizers
from tests.audit import small
from tests.formats.samples import random_texts

HOSTILE = "<script>alert(1)</script>\"'><img src=x onerror=y>\x1b]0;t\x07\x9b2J\u202e\u2028\r\0&lt;"


def test_a_split_character_is_marked_in_each_of_its_tokens():
    view = ts.inspect("openai-community/gpt2", "Hi 😊")
    assert view.ids == [17250, 30325, 232]
    assert [token.is_split for token in view.tokens] == [False, True, True]
    assert view.tokens[1].data == b" \xf0\x9f\x98"
    assert view.tokens[1].parts == ((" ", 1, 1), ("😊", 1, 2))
    assert [(token.start, token.end) for token in view.tokens] == [(0, 2), (2, 4), (3, 4)]
    assert "Hi│␣😊[1/2]│😊[2/2]\n" in view.render()
    assert "20 F0 9F 98" in view.render() and view.round_trips


@pytest.mark.parametrize("name", ["gpt2", "mistral", "t5"])
def test_parts_spell_the_tokens_bytes(name):
    tok = tokenizers.load(name)
    for text in random_texts(150):
        view = ts.inspect(tok, text)
        assert view.ids == tok.encode(text)
        parts = [part for token in view.tokens for part in token.parts]
        joined = "".join(part.text for part in parts if part.number == 1)
        assert joined.encode() == b"".join(map(tok.token_bytes, view.ids))
        assert sum(part.number == 1 for part in parts) == sum(p.number == p.of for p in parts)


def test_bytes_that_are_no_character():
    view = ts.inspect(tokenizers.load("gpt2"), b"a\xff\xf0\x9f")
    assert view.round_trips and not any(token.is_split for token in view.tokens)
    assert r"a│\xff│\xf0\x9f" in view.render()
    assert json.loads(json.dumps(view.as_dict()))["tokens"][1]["bytes"] == "ff"
    view.html().encode()


def test_it_says_when_the_text_does_not_come_back():
    view = ts.inspect(tokenizers.load("t5"), "（a）")
    assert view.ids == [41, 9, 61, 1] and view.tokens[-1].kind == "control"
    assert view.decoded == "(a)" and not view.round_trips
    assert '"（a）" becomes "(a)"' in view.render()


def test_a_huge_text_is_refused():
    with pytest.raises(ts.LimitError, match="give it a part"):
        ts.inspect(tokenizers.load("gpt2"), "a" * (2**23 + 1))


def test_the_empty_text():
    assert ts.inspect(tokenizers.load("gpt2"), "").render() == "0 tokens for 0 characters."


@pytest.fixture
def hostile(tmp_path):
    """The text is also one added token, and the tokenizer's name holds markup too."""
    tok = small.saved(tmp_path / '<b x="', small.document({"content": HOSTILE + "!"}))
    return ts.inspect(tok, f"{HOSTILE} {HOSTILE}!")


def test_only_colours_reach_a_terminal(hostile):
    colored = re.sub(r"\x1b\[[0-9;]*m", "", hostile.render(color=True))
    assert colored != hostile.render(color=True)
    for text in (colored, hostile.render()):
        assert text.replace("\n", "").isprintable() and r"\u202e" in text


def test_text_stays_text_in_the_page(hostile):
    tags, texts = [], []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = texts.append
    parser.feed(hostile.html())
    assert not {tag for tag, _ in tags} & {"script", "img", "link", "a"}
    assert not {key for _, attributes in tags for key in attributes} & {"src", "onerror", "x"}
    assert any(text.startswith("<script>alert(1)</script>") and "&lt;" in text for text in texts)
    assert hostile._repr_html_() in hostile.html()
