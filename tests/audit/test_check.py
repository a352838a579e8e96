import json

import pytest

import tokenseam as ts
from tests import tokenizers
from tests.audit import small
from tests.audit.small import END, SIZE
from tests.formats.samples import alphabet, rank_file, write
from tokenseam.audit import round_trips
from tokenseam.formats.writers.gguf import write_gguf

CHAT_ML = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
# What is really wrong with the published files.
FAULTS = dict.fromkeys(["smollm2", "falcon.gguf", "starcoder.gguf"], ("lost", "missing-bytes"))
FAULTS["gpt-neox.gguf"] = ("missing-pre-tokenizer",)


def by_code(report):
    return {finding.code: finding for finding in report.findings}


def faults(report):
    return {finding.code for finding in report.faults}


@pytest.fixture
def quick(monkeypatch):
    """Leaves out the characters past the emoji, where a test is about something else."""
    every = round_trips.scalar_values()
    monkeypatch.setattr(
        round_trips, "scalar_values", lambda: every[:0x3100] + every[0x1EE00:0x1EF00]
    )


def test_gpt2_has_traits_and_no_faults():
    shares = []
    report = ts.check("openai-community/gpt2", progress=shares.append)
    assert report.ok
    assert {f.code: f.count for f in report.notes} == {"not-utf8": 344, "replacement-character": 8}
    assert shares == sorted(shares) and len(shares) > 10 and shares[-1] == 1


def test_t5_loses_text_as_it_was_trained_to():
    tok = tokenizers.load("t5")
    report = ts.check(tok)
    found = by_code(report)
    assert report.ok and found["more-logits"].count == 28
    assert 2 in tok.encode(found["unknown"].text) and found["unknown"].count > 1_100_000
    assert tok.decode(tok.encode(found["normalized"].text)) != found["normalized"].text
    assert tok.encode(found["removed"].text, add_special=False) == []


def test_input_that_vanishes_is_a_fault():
    found = by_code(ts.check(tokenizers.load("smollm2")))
    assert (found["missing-bytes"].count, found["missing-bytes"].level) == (21, "fault")
    assert (found["lost"].text, found["lost"].count) == ("\x04", 6 + 2 * 0x40000)


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    "name", [*tokenizers.HUB, *tokenizers.HUB_FILES, *tokenizers.PACKAGED, *tokenizers.CORPUS]
)
def test_published_tokenizers(name):
    report = ts.check(tokenizers.load(name))
    assert faults(report) == set(FAULTS.get(name, ()))
    assert all(finding.advice for finding in report.findings)


@pytest.mark.exhaustive
def test_llama_4_with_the_default_pre_tokenizer_is_flagged_and_an_override_mends_it(tmp_path):
    source, text = tokenizers.load("llama4"), "In 12345 camelCase (x).\n\n  It's"
    (tmp_path / "a.gguf").write_bytes(write_gguf(source.spec, "default"))
    (fault,) = ts.check(tmp_path / "a.gguf").faults
    broken, mended = (ts.load(tmp_path / "a.gguf", pre_tokenizer=name) for name in (None, "llama4"))
    assert fault.code == "missing-pre-tokenizer" and "gpt-4o" in fault.advice
    for sample in (text, fault.text):
        assert broken.encode(sample) != source.encode(sample) == mended.encode(sample)


def test_the_undamaged_samples_are_healthy(tmp_path, quick):
    assert ts.check(small.saved(tmp_path / "a")).ok
    assert ts.check(small.saved_gguf(tmp_path / "b", small.gguf_keys())).ok
    report = ts.check(small.saved_sentencepiece(tmp_path / "c", **small.LLAMA_STYLE))
    assert report.ok and by_code(report)["duplicates"].level == "note"


def without_byte(document):
    vocab = document["model"]["vocab"]
    vocab["<unused>"] = vocab.pop(alphabet()[0xCF])  # it leads the last Greek letters


def without_merge(document):
    document["model"]["merges"].remove("Ġt he")


def renumbered(document):
    document["added_tokens"][0]["id"] += 5


TRUNCATION = {"max_length": 128, "strategy": "LongestFirst", "stride": 0, "direction": "Right"}
METASPACE = {"type": "Metaspace", "replacement": "▁"}


@pytest.mark.parametrize(
    ("damage", "code", "text"),
    [
        (without_byte, "lost", "π"),
        (without_byte, "missing-bytes", "ϡ"),
        (without_merge, "missing-merges", " the"),
        (renumbered, "renumbered", None),
        ({"truncation": TRUNCATION}, "truncation", None),
        ({"pre_tokenizer": None}, "missing-pre-tokenizer", "a a"),
        (
            {"pre_tokenizer": small.BYTE_LEVEL | {"use_regex": False}},
            "missing-pre-tokenizer",
            "a a",
        ),
        ({"decoder": METASPACE}, "garbled", "¡"),
        ({"post_processor": small.starting_with((END, SIZE), (END, SIZE))}, "bos-twice", ""),
    ],
)
def test_a_damaged_tokenizer_json(tmp_path, quick, damage, code, text):
    document = small.document()
    document.update(damage) if isinstance(damage, dict) else damage(document)
    finding = by_code(ts.check(small.saved(tmp_path, document)))[code]
    assert (finding.level, finding.text) == ("fault", text) and finding.advice


def config_report(folder, template=None, post_processor=None, **configs):
    document = small.document("<|im_start|>", "<|im_end|>", "<s>", post_processor=post_processor)
    files = {f"{name}_json": content for name, content in configs.items()}
    return ts.check(small.saved(folder, document, **files, **template or {}))


START, STOP, BOS = SIZE + 1, SIZE + 2, SIZE + 3
NAMES_END = {"tokenizer_config": {"eos_token": END}}
NAMES_STOP = {"tokenizer_config": {"eos_token": "<|im_end|>"}}


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        (NAMES_END | {"config": {"eos_token_id": SIZE, "vocab_size": SIZE + 64}}, set()),
        (NAMES_END | {"config": {"eos_token_id": STOP}}, {"eos-disagreement"}),
        (
            NAMES_END
            | {
                "config": {"eos_token_id": STOP},
                "generation_config": {"eos_token_id": [SIZE, STOP]},
            },
            set(),
        ),
        ({"generation_config": {"eos_token_id": 99999}}, {"eos-missing"}),
        ({"tokenizer_config": {"eos_token": "</s>"}}, {"eos-missing"}),
        ({"generation_config": {"eos_token_id": 262}}, {"eos-is-text"}),
        (
            {"tokenizer_config": {"bos_token": "<s>"}, "config": {"bos_token_id": 1}},
            {"bos-disagreement"},
        ),
        (
            {"config": {"bos_token_id": BOS}, "post_processor": small.starting_with((END, SIZE))},
            {"bos-disagreement"},
        ),
        ({"config": {"vocab_size": SIZE - 1}}, {"fewer-logits"}),
        ({"config": {"vocab_size": BOS}}, set()),
    ],
)
def test_files_that_disagree(tmp_path, quick, settings, expected):
    assert faults(config_report(tmp_path, **settings)) == expected


@pytest.mark.parametrize(
    ("template", "settings", "expected"),
    [
        (CHAT_ML, NAMES_STOP, set()),
        (CHAT_ML, NAMES_END, {"template-eos"}),
        (CHAT_ML.replace("<|im_end|>", "{{ eos_token }}"), NAMES_END, set()),
        (CHAT_ML.replace("<|im_end|>", "<|eot_id|>"), NAMES_END, {"template-tags", "template-eos"}),
        ("<s>" + CHAT_ML, NAMES_STOP | {"config": {"bos_token_id": BOS}}, set()),
        ("<s>" + CHAT_ML, NAMES_STOP | {"config": {"bos_token_id": SIZE}}, {"template-bos"}),
        ("<|begin_of_text|>" + CHAT_ML, NAMES_STOP, {"template-tags"}),
        ("{% for m in messages %}", NAMES_STOP, {"template"}),
    ],
)
def test_a_chat_template_that_disagrees(tmp_path, quick, template, settings, expected):
    report = config_report(tmp_path, {"chat_template_jinja": template}, **settings)
    assert faults(report) == expected


@pytest.mark.parametrize(
    ("pre", "code"),
    [
        (None, "missing-pre-tokenizer"),
        ("default", "missing-pre-tokenizer"),
        ("from-the-future", "missing-pre-tokenizer"),
        ("falcon", "wrong-pre-tokenizer"),
        ("qwen2", "wrong-pre-tokenizer"),
    ],
)
def test_a_gguf_file_with_the_wrong_split_shows_an_input(tmp_path, quick, pre, code):
    report = ts.check(small.saved_gguf(tmp_path, small.gguf_keys(pre=pre)))
    assert faults(report) == {code} and "gpt-2" in report.faults[0].advice
    wrong = pre if code == "wrong-pre-tokenizer" else "default"
    toks = [ts.load(tmp_path / "model.gguf", pre_tokenizer=name) for name in (wrong, "gpt-2")]
    assert toks[0].encode(report.faults[0].text) != toks[1].encode(report.faults[0].text)
    assert ts.check(toks[1]).ok


@pytest.mark.parametrize(
    ("keys", "code"),
    [
        ({"eos_token_id": 262}, "eos-is-text"),
        ({"eos_token_id": 77777}, "eos-missing"),
        ({"eos_token_id": None}, "eos-missing"),
        ({"merges": ["Ġ t", "x qq"]}, "merges-of-no-token"),
    ],
)
def test_a_damaged_gguf_file(tmp_path, quick, keys, code):
    assert code in faults(ts.check(small.saved_gguf(tmp_path, small.gguf_keys(**keys))))


def test_a_token_that_is_listed_twice(tmp_path, quick):
    keys = small.gguf_keys()
    keys["tokens"][SIZE - 1] = "Ġthe"
    assert by_code(ts.check(small.saved_gguf(tmp_path, keys)))["listed-twice"].ids == (262,)


@pytest.mark.parametrize("byte_type", [1, 6])
@pytest.mark.parametrize("damaged", [range(128, 256), [0xF0]])
def test_byte_tokens_turned_into_replacement_characters(tmp_path, quick, byte_type, damaged):
    byte_tokens = ["\ufffd" if byte in damaged else f"<0x{byte:02X}>" for byte in range(256)]
    tokens = ["<unk>", "<s>", "</s>", *byte_tokens, "▁", "a", "▁a"]
    types = [2, 3, 3, *(byte_type if byte in damaged else 6 for byte in range(256)), 1, 1, 1]
    keys = {"model": "llama", "tokens": tokens, "token_type": types, "scores": [0.0] * len(tokens)}
    assert {"damaged", "missing-bytes"} <= faults(ts.check(small.saved_gguf(tmp_path, keys)))


def test_byte_level_tokens_that_were_decoded_one_by_one(tmp_path, quick):
    tok, letters = small.saved(tmp_path), alphabet()
    texts = [tok.token_bytes(n).decode(errors="replace").encode() for n in range(SIZE)]
    tokens = ["".join(letters[byte] for byte in text) for text in texts]
    report = ts.check(small.saved_gguf(tmp_path, small.gguf_keys(tokens=[*tokens, END])))
    assert {"damaged", "lost", "missing-bytes"} <= faults(report)


def test_ranks_without_a_byte(tmp_path, quick):
    ranks = rank_file([bytes([byte]) for byte in range(256) if byte != 0xA9] + [b"abc"])
    report = ts.check(ts.load(write(tmp_path, a_tiktoken=ranks), pattern=r"\S+|\s+"))
    assert faults(report) == {"lost", "missing-bytes"} and by_code(report)["lost"].text == "©"
    assert by_code(report)["unreachable"].text == "abc"


def test_a_decoder_that_forgets_byte_fallback(tmp_path, quick):
    ts.convert(small.saved_sentencepiece(tmp_path, **small.LLAMA_STYLE), tmp_path / "a.json")
    assert ts.check(tmp_path / "a.json").ok
    document = json.loads((tmp_path / "a.json").read_bytes())
    document["decoder"]["decoders"].remove({"type": "ByteFallback"})
    assert faults(ts.check(small.saved(tmp_path / "b", document))) == {"garbled"}


def test_byte_fallback_that_a_converter_left_off(tmp_path, quick):
    tok = small.saved_sentencepiece(tmp_path, **small.LLAMA_STYLE)
    file = tmp_path / "tokenizer.json"
    ts.convert(tok, file)
    assert ts.check(file).ok
    document = json.loads(file.read_bytes())
    document["model"]["byte_fallback"] = False
    file.write_text(json.dumps(document))
    (fault,) = ts.check(file).faults
    assert fault.code == "unused-bytes"
    assert ts.load(file).encode(fault.text) != tok.encode(fault.text)
