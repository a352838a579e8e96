"""The main job on real models, and five faults that are common at the seam."""

import io
import re
from functools import cache
from importlib.resources import files

import pytest
import sentencepiece
import torch
import transformers

import tokenseam as ts
from tests.cli.running import run, start
from tests.generation.scripted import GPT2, SMOL, T5, noisy, saying, scripted, tokenizer

REVIEW = "Is this review positive or negative? Review: I loved it."
LLAMA_STYLE = str(files("mistral_common") / "data" / "tokenizer.model.v1")

model = cache(ts.load_model)


class TestTheMainJob:
    def test_the_command(self):
        with start("generate", T5, REVIEW, "--regex", "positive|negative") as process:
            assert (*process.communicate(), process.returncode) == (b"positive", b"", 0)

    @pytest.mark.parametrize("name", [GPT2, SMOL])
    def test_the_command_on_causal_models(self, name, capfd):
        status, output, errors = run(
            capfd, "generate", name, REVIEW, "--regex", "positive|negative"
        )
        assert (status, errors) == (0, "")
        assert output in ("positive", "negative")

    def test_by_the_natural_token(self):
        result = model(T5).generate(REVIEW, constraint=ts.regex("positive|negative"))
        assert (result.text, result.ids, result.finish_reason) == ("positive", [1465, 1], "eos")

    @pytest.mark.parametrize("name", [T5, GPT2, SMOL])
    def test_free_text_is_that_of_transformers(self, name):
        prompt = "Translate to German: The house is"
        inputs = transformers.AutoTokenizer.from_pretrained(name)(prompt, return_tensors="pt")
        theirs = model(name).backend.model.generate(**inputs, max_new_tokens=8, do_sample=False)
        stream = model(name).stream(prompt, max_tokens=8)
        assert "".join(stream) == stream.result.text
        assert (
            stream.result.ids
            == theirs[0, 1 if name == T5 else inputs.input_ids.shape[1] :].tolist()
        )

    def test_a_padded_batch(self):
        prompts = ["One, two,", "The capital of France is", "The link is http:"]
        alone = [model(GPT2).generate(prompt, max_tokens=4) for prompt in prompts]
        assert model(GPT2).generate(prompts, max_tokens=4) == alone
        assert alone[2].text.startswith("//")


def test_pieces_that_hold_a_replacement_character(tmp_path):
    pieces = ["\ufffd„", "—\ufffd", "▁\ufffd"]
    lines = [
        "hello goodbye",
        "good hello bye",
        *(f"a{piece}b".replace("▁", " ") for piece in pieces),
    ]
    lines += [f"{piece.strip('▁')} " * 3 for piece in pieces]
    trained = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines * 20),
        model_writer=trained,
        vocab_size=40,
        hard_vocab_limit=False,
        normalization_rule_name="identity",
        user_defined_symbols=pieces,
        pad_id=0,
        eos_id=1,
        unk_id=2,
        bos_id=-1,
        minloglevel=2,
    )
    (tmp_path / "spiece.model").write_bytes(trained.getvalue())
    tok = ts.load(tmp_path / "spiece.model")
    reference = sentencepiece.SentencePieceProcessor(model_proto=trained.getvalue())
    spellings = [tok.token_bytes(reference.piece_to_id(piece)).hex() for piece in pieces]
    assert spellings == ["efbfbde2809e", "e28094efbfbd", "20efbfbd"]

    t5 = noisy(tok, liked=slice(None), decoder_start=[0])
    results = t5.generate(["hello"] * 12, ts.regex("hello|goodbye"), temperature=2, seed=0)
    assert {result.text for result in results} == {"hello", "goodbye"}


@pytest.mark.parametrize("name", [LLAMA_STYLE, GPT2])
def test_characters_that_are_split_over_tokens(name):
    tok, text = tokenizer(name), "龘と鬱、🫠。終わり"
    ids = tok.encode(text, add_special=False)
    assert len(ids) > len(text)
    pieces = list(saying(ids, tok).stream([tok.bos_id]))
    assert "".join(pieces) == text and max(map(len, pieces)) == 1
    for stop in "鬱", "🫠。", "終":
        result = saying(ids, tok).generate([tok.bos_id], stop=stop)
        assert (result.text, result.stop) == (text[: text.index(stop)], stop)


def test_a_stop_of_three_tokens():
    stream = tokenizer(GPT2).stream(stop="終")
    assert list(map(stream.push, [163, 113, 224])) == ["", "", ""]
    assert stream.stopped == ("stop", "終", 3)


@pytest.mark.parametrize("pattern", ["[^e]*", None])
@pytest.mark.parametrize(("name", "width"), [(T5, 32_128), (GPT2, 51_200)])
def test_padding_logits_are_never_sampled(name, width, pattern):
    tok = tokenizer(name)
    settings = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    torch.manual_seed(0)
    if name == T5:
        config = transformers.T5Config(vocab_size=width, decoder_start_token_id=0, **settings)
        network = transformers.T5ForConditionalGeneration(config)
    else:
        network = transformers.GPT2LMHeadModel(
            transformers.GPT2Config(vocab_size=width, **settings)
        )

    @network.lm_head.register_forward_hook
    def favour_padding(module, inputs, logits):
        logits[..., len(tok) :] = 1e9

    result = ts.load_model(network, tokenizer=tok).generate(
        "Hello",
        pattern and ts.regex(pattern),
        max_tokens=250,
        min_tokens=250,
        temperature=0.9,
        seed=0,
    )
    assert len(result.ids) > 247 and max(result.ids) < len(tok)
    assert tok.decode_bytes(result.ids).decode().endswith(result.text)
    assert ("e" in result.text) == (pattern is None)


def test_a_replacement_character_is_not_taken_for_an_unfinished_one():
    tok = tokenizer(GPT2)
    assert list(map(tok.stream().push, [64, 4210])) == ["a", "\ufffd"]
    assert tok.stream(prompt=[17250, 30325]).push(232) == "😊"
    assert list(saying([64, 4210]).stream([50256])) == ["a", "\ufffd"]


class TestLlamaStyleVocabulary:
    reference = sentencepiece.SentencePieceProcessor(model_file=LLAMA_STYLE)

    def check(self, texts):
        tok = tokenizer(LLAMA_STYLE)
        for text, expected in zip(texts, self.reference.encode(texts), strict=True):
            assert tok.encode(text, add_special=False) == expected
            assert tok.decode(expected) == text.replace("▁", " ")

    def test_every_tokens_text(self):
        tok = tokenizer(LLAMA_STYLE)
        self.check([tok.token_bytes(token).decode() for token in range(259, len(tok))])

    def test_every_scalar_value(self):
        scalars = "".join(map(chr, [*range(0xD800), *range(0xE000, 0x110000)]))
        self.check(re.findall(".{1,64}", scalars, re.DOTALL))

    def test_only_a_normalizer_changes_text(self):
        tok, t5 = tokenizer(LLAMA_STYLE), tokenizer(T5)
        assert tok.decode(tok.encode("（a）")) == "（a）"
        assert t5.decode(t5.encode("（a）")) == "(a)"

    def test_an_end_token_between_turns_and_in_the_output(self):
        tok, read = tokenizer(LLAMA_STYLE), []

        def score(row, logits):
            read.append(list(row))
            logits[2] = 1

        for parse_special in True, False:
            result = scripted(score, tok).generate("a</s>b", parse_special=parse_special)
            assert (2 in read[-1]) == parse_special
            assert (result.text, result.ids, result.finish_reason) == ("", [2], "eos")
        assert tok.decode(read[-1]) == "a</s>b"
