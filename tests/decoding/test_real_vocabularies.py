import random

import pytest
from tokenizers import Tokenizer

import tokenseam as ts
from tests import tokenizers


@pytest.fixture(scope="module")
def gpt2():
    return tokenizers.load("gpt2")


def test_characters_are_released_as_they_complete(gpt2):
    assert list(map(gpt2.stream().push, [163, 113, 224])) == ["", "", "終"]
    assert list(map(gpt2.stream().push, [100] * 4)) == ["\ufffd"] * 4
    stream, data, text = gpt2.stream(), b"", ""
    for token in gpt2.encode("สวัสดี" * 50):
        data += gpt2.token_bytes(token)
        text += stream.push(token)
        assert text == data.decode(errors="ignore")


def test_stops_do_not_depend_on_token_cuts(gpt2):
    assert list(map(gpt2.stream(stop="STOP two").push, [505, 44934, 734])) == ["one", " ", ""]
    stream = gpt2.stream(stop="STOP")
    assert stream.extend([505, 44934, 734]) == "one "
    assert stream.stopped.tokens == 2


def test_spaces_are_neither_lost_nor_invented(gpt2):
    t5 = tokenizers.load("t5")
    assert list(map(t5.stream().push, [207, 239])) == ["good", " day"]
    assert gpt2.decode(gpt2.encode(" a != b , c ' d")) == " a != b , c ' d"
    with pytest.raises(ts.TokenError, match=r"32127.*32100"):
        t5.decode([32127])


@pytest.mark.parametrize("name", ["openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"])
def test_random_ids_decode_as_in_tokenizers(name):
    ours, theirs = ts.load(name), Tokenizer.from_pretrained(name)
    rng = random.Random(0)
    ids = [rng.randrange(rng.choice([300, len(ours)])) for _ in range(20_000)]
    for skip in True, False:
        stream = ours.stream(skip_special=skip, ignore_eos=True)
        expected = theirs.decode(ids, skip_special_tokens=skip)
        assert ours.decode(ids, skip) == stream.extend(ids) + stream.finish() == expected
