import itertools
import json
import random

import pytest

import tokenseam as ts
from tests import tokenizers
from tests.audit import small
from tests.audit.small import END, SIZE
from tests.formats.samples import tokenizer_json
from tokenseam.formats.patterns import GPT2


def codes(comparison):
    return {finding.code for finding in comparison.differences}


def ids(tok, witness, text):
    return tuple(tok.encode(text, witness.add_special, witness.parse_special, "ignore"))


def shortest(a, b):
    """The input that diff gives, once it is shown to be true and to have no character to spare."""
    comparison = ts.diff(a, b)
    witness = comparison.shortest
    assert not comparison.same
    text = witness.text
    assert ids(a, witness, text) == witness.a_ids != witness.b_ids == ids(b, witness, text)
    for shorter in (text[:at] + text[at + 1 :] for at in range(len(text))):
        assert ids(a, witness, shorter) == ids(b, witness, shorter)
    return text


def test_gpt2_agrees_with_its_gguf_file_but_for_unicode_versions():
    comparison = ts.diff("openai-community/gpt2", tokenizers.path("gpt-2.gguf"))
    assert comparison.same and comparison.shortest is None
    assert [finding.code for finding in comparison.notes] == ["unicode-version"]


@pytest.mark.parametrize("name", ["default", "llama-bpe", "qwen2", "falcon", "starcoder"])
def test_gpt2_differs_under_another_pre_tokenizer(name):
    other = ts.load(tokenizers.path("gpt-2.gguf"), pre_tokenizer=name)
    assert len(shortest(tokenizers.load("gpt2"), other)) == 2


def test_another_spelling_of_the_same_behaviour_is_no_difference(tmp_path):
    respelled = small.document(pre_tokenizer=small.split_by(GPT2.replace("'s|'t", "'[ts]")))
    assert ts.diff(small.saved(tmp_path / "a"), small.saved(tmp_path / "b", respelled)).same


def replacing(old, new):
    return {"type": "Replace", "pattern": old, "content": new}


@pytest.mark.parametrize(
    ("parts", "size"),
    [
        ({"pre_tokenizer": small.split_by(GPT2.replace("|'ll", ""))}, 3),
        ({"pre_tokenizer": small.split_by(GPT2.replace("'s|", "(?i:'s)|"))}, 3),
        ({"pre_tokenizer": small.split_by(GPT2.replace(r"\p{N}+", r"\p{N}{1,3}"))}, 4),
        ({"pre_tokenizer": small.split_by(GPT2.replace(r"\p{L}+", r"\p{L}{1,30}"))}, 31),
        ({"pre_tokenizer": small.split_by(GPT2.replace(r"|\s+(?!\S)", ""))}, 3),
        ({"pre_tokenizer": small.BYTE_LEVEL | {"add_prefix_space": True}}, 1),
        ({"normalizer": {"type": "NFC"}}, 1),
        ({"normalizer": {"type": "Strip", "strip_left": False, "strip_right": True}}, 1),
        ({"normalizer": replacing({"String": "\U0010abcd"}, "")}, 1),
        ({"normalizer": replacing({"String": "colour"}, "color")}, 6),
        ({"normalizer": replacing({"Regex": r"\n{5,}"}, "\n")}, 5),
        ({"normalizer": replacing({"Regex": r"x\d\dy"}, "")}, 4),
        ({"post_processor": small.starting_with((END, SIZE))}, 0),
    ],
)
def test_one_changed_step(tmp_path, parts, size):
    a, b = small.saved(tmp_path / "a"), small.saved(tmp_path / "b", small.document(**parts))
    assert len(shortest(a, b)) == size


@pytest.mark.parametrize("flag", ["lstrip", "rstrip", "single_word", "special", "normalized"])
def test_one_changed_flag_of_an_added_token(tmp_path, flag):
    others = [{"content": f"<{number}>"} for number in range(300)]
    a, b = (
        small.saved(
            tmp_path / str(value),
            small.document(
                *others,
                {"content": "zq", flag: value},
                *map("[{}]".format, range(99)),
                normalizer={"type": "Lowercase"},
            ),
        )
        for value in (False, True)
    )
    assert shortest(a, b).lower().strip(" abcdefghijklmnoprstuvwxy") == "zq"


@pytest.mark.parametrize("looks_up", [False, True])
def test_a_missing_merge(tmp_path, looks_up):
    documents = small.document(), small.document()
    for document in documents:
        document["model"]["ignore_merges"] = looks_up
    documents[1]["model"]["merges"].remove("Ġpe ople")
    a, b = (small.saved(tmp_path / name, d) for name, d in zip("ab", documents, strict=True))
    text = shortest(a, b)
    assert text.startswith(" people") and len(text) == 7 + looks_up


def letters_tokenizer(folder, merges):
    names = [*"abc", *sorted({merge.replace(" ", "") for merge in merges})]
    return small.saved(folder, tokenizer_json({name: n for n, name in enumerate(names)}, merges))


def random_merges(rng):
    tokens, merges = [*"abc"], []
    while len(merges) < 12:
        pair = rng.choices(tokens, k=2)
        if "".join(pair) not in tokens and len("".join(pair)) < 5:
            tokens.append("".join(pair))
            merges.append(" ".join(pair))
    return merges


@pytest.mark.parametrize(
    "seed", [*range(6), *(pytest.param(n, marks=pytest.mark.exhaustive) for n in range(6, 150))]
)
def test_swapped_merges_against_trying_every_text(tmp_path, seed):
    rng = random.Random(seed)
    merges = random_merges(rng)
    swapped = list(merges)
    first = rng.randrange(4, 11)
    second = rng.choice([first + 1, 11])
    swapped[first], swapped[second] = merges[second], merges[first]
    a, b = letters_tokenizer(tmp_path / "a", merges), letters_tokenizer(tmp_path / "b", swapped)
    texts = ("".join(text) for size in range(9) for text in itertools.product("abc", repeat=size))
    expected = next((text for text in texts if a.encode(text) != b.encode(text)), None)
    if expected is None:
        assert [finding.code for finding in ts.diff(a, b).findings] == ["order"]
    else:
        assert len(shortest(a, b)) == len(expected)


def test_two_swapped_neighbours_among_all_of_gpt2s_merges(tmp_path):
    document = json.loads(tokenizers.path("gpt2").read_bytes())
    merges = document["model"]["merges"]
    at = next(
        at
        for at in range(9000, len(merges))
        if merges[at].split()[1] == merges[at + 1].split()[0] and merges[at + 1][0].isalpha()
    )
    merges[at : at + 2] = merges[at + 1], merges[at]
    joined = merges[at + 1].replace(" ", "") + merges[at].split()[1]
    assert shortest(tokenizers.load("gpt2"), small.saved(tmp_path, document)) == joined.replace(
        "Ġ", " "
    )


def test_a_changed_score(tmp_path):
    def unigram(name, score):
        vocab = [["?", 0], *([c, -5] for c in "abcde"), ["abc", -6], ["cde", score]]
        model = {"type": "Unigram", "unk_id": 0, "vocab": vocab}
        return small.saved(tmp_path / name, tokenizer_json(model=model))

    assert shortest(unigram("a", -6.01), unigram("b", -5.99)) == "abcde"


def test_tables_and_roles(tmp_path):
    keys = small.gguf_keys()
    plain = small.saved_gguf(tmp_path / "a", keys)
    padded = keys | {"tokens": keys["tokens"] + ["[PAD]1"], "token_type": keys["token_type"] + [5]}
    assert ts.diff(plain, small.saved_gguf(tmp_path / "b", padded)).same
    for changes, expected in (
        ({"bos_token_id": 5}, {"bos"}),
        ({"eos_token_id": 5}, {"eos"}),
        ({"add_bos_token": True}, {"framing"}),
        ({"tokens": ['"', "!", *keys["tokens"][2:]]}, {"bytes", "ids"}),
        (padded | {"token_type": keys["token_type"] + [1]}, {"size"}),
        (small.gguf_keys(pre="unheard-of"), {"cannot-encode"}),
    ):
        assert codes(ts.diff(plain, small.saved_gguf(tmp_path / "c", keys | changes))) == expected


def test_chat_templates_are_compared_by_what_they_write(tmp_path):
    tok = small.saved(tmp_path)
    templates = (
        "{{ messages[0].content }}",
        "{{messages[0].content}}",
        "{{ messages[0].content|trim }}",
    )
    first, same, other = (ts.load(tok, chat_template=template) for template in templates)
    assert ts.diff(first, same).same
    assert codes(ts.diff(first, other)) == {"chat-template"}


def test_unrelated_tokenizers():
    assert len(shortest(tokenizers.load("t5"), tokenizers.load("bert"))) == 1
