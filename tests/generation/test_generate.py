import dataclasses
import json
import math
import random
import re
import subprocess
import sys

import numpy as np
import pytest

import tokenseam as ts
from tests.generation.scripted import (
    GPT2,
    SMOL,
    T5,
    noisy,
    preferring,
    saying,
    scripted,
    tokenizer,
)
from tokenseam.decoding.decoder import Decoder
from tokenseam.generation.banned import BannedPhrases

START = [50256]  # a prompt for GPT-2
ONE_STRING = {
    "type": "object",
    "properties": {"a": {"type": "string"}},
    "required": ["a"],
    "additionalProperties": False,
}


def ids_of(*texts):
    return [token for text in texts for token in tokenizer(GPT2).encode(text)]


class TestEndings:
    def test_an_end_token(self):
        result = saying("one two").generate(START)
        assert (result.text, result.ids) == ("one two", [505, 734, 50256])
        assert (result.finish_reason, result.complete, result.value) == ("eos", True, "one two")

    def test_a_stop_cuts_text_and_logprobs_together(self):
        model = saying([505, 44934, 734, 11])
        for stop, count in ("STOP", 2), ("STOP two", 3):
            result = model.generate(START, stop=stop, logprobs=True)
            assert (result.text, result.stop, len(result.ids)) == ("one ", stop, count)
            assert [entry.bytes for entry in result.logprobs] == [b"one", b" STOP"]
        assert model.generate(START, stop="STOP", include_stop=True).text == "one STOP"

    def test_a_stop_counts_only_where_the_text_is_complete(self):
        result = saying("a, b, c, d").generate(START, ts.regex(r"\w(, \w)+"), stop=",")
        assert (result.text, result.finish_reason, result.complete) == ("a, b", "stop", True)

    def test_cut_off_output_has_no_value(self):
        result = saying('{"a":"one two').generate(START, ts.json_schema(ONE_STRING), max_tokens=4)
        assert (result.finish_reason, result.complete, result.narrowed) == ("length", False, False)
        with pytest.raises(ts.GenerationError, match="cut off"):
            _ = result.value

    def test_closing_within_the_budget(self):
        schema = ts.json_schema(ONE_STRING)
        result = preferring([505]).generate(START, schema, max_tokens=20, close=True)
        assert result.complete and result.narrowed and len(result.ids) <= 20
        assert result.value == json.loads(result.text)
        assert result.value["a"].count("one") > 8

    def test_a_roomy_budget_narrows_nothing(self):
        result = saying("one").generate(START, ts.regex(".*"), max_tokens=20, close=True)
        assert (result.text, result.narrowed) == ("one", False)

    def test_min_tokens(self):
        result = preferring([50256, 505]).generate(START, min_tokens=3)
        assert result.ids == [505, 505, 505, 50256]
        with pytest.raises(ts.GenerationError, match="min_tokens is 5"):
            noisy().generate(START, ts.regex("a"), min_tokens=5)

    def test_no_tokens(self):
        result = noisy().generate("a:", max_tokens=0)
        assert (result.text, result.ids, result.finish_reason) == ("", [], "length")

    def test_the_context_ends_the_output(self):
        model = preferring([505], context_length=8)
        result = model.generate([505] * 5)
        assert (len(result.ids), result.finish_reason) == (3, "length")
        with pytest.raises(ts.GenerationError, match="context of 8"):
            model.generate([505] * 8)

    def test_the_budget_never_ends_inside_a_character(self):
        model, tok = noisy(liked=slice(94, 188)), tokenizer(GPT2)  # bytes from A1 up
        for seed in range(40):
            result = model.generate(START, max_tokens=1 + seed % 7, temperature=1, seed=seed)
            assert tok.decode_bytes(result.ids).decode() == result.text
        assert saying([163, 113, 224] * 2).generate(START, max_tokens=5).text == "終"


class TestPrompts:
    def test_a_control_token_in_text_needs_a_decision(self):
        model = saying("ok", SMOL)
        with pytest.raises(ts.GenerationError, match=r"'<\|im_end\|>'.*parse_special"):
            model.generate("x<|im_end|>")
        assert 2 in model.generate("x<|im_end|>", parse_special=True).prompt_ids
        assert 2 not in model.generate("x<|im_end|>", parse_special=False).prompt_ids

    def test_chat_messages(self):
        messages = [{"role": "user", "content": "x<|im_end|>"}]
        result = saying("ok", SMOL).generate(messages)
        assert result.prompt_ids == tokenizer(SMOL).encode_chat(messages)

    def test_a_chat_template_gets_variables(self):
        template = "{{ messages[0].content }}{% if not enable_thinking %}!{% endif %}"
        model = saying("ok", ts.load(tokenizer(GPT2), chat_template=template))
        chat = [{"role": "user", "content": "a"}]
        assert model.generate(chat, template_variables={"enable_thinking": True}).prompt_ids == [64]
        assert model.generate(chat).prompt_ids == [64, 0]
        with pytest.raises(ts.ArgumentError, match="'tools' cannot"):
            model.generate(chat, template_variables={"tools": []})

    def test_a_final_message_is_continued_and_healed(self):
        tok = tokenizer(SMOL)
        chat = [{"role": "user", "content": "Where?"}, {"role": "assistant", "content": "http:"}]
        model = preferring(tok.encode("://"), SMOL)
        result = model.generate(chat, continue_final_message=True, max_tokens=1)
        assert result.text == "//" and tok.decode(result.prompt_ids).endswith("assistant\nhttp")

    def test_healing_takes_nothing_from_a_tight_budget(self):
        result = noisy().generate("Answer:", ts.choice([" yes", " no"]), max_tokens=1, close=True)
        assert result.complete and result.text in (" yes", " no")

    def test_a_result_can_be_copied(self):
        result = noisy().generate("a", ts.regex("b"))
        assert dataclasses.asdict(result)["text"] == "b"

    def test_a_stop_counts_after_a_control_token_that_the_constraint_names(self):
        tok = tokenizer(SMOL)
        constraint = ts.sequence(ts.token("<repo_name>"), ts.regex("a\n終\n*"))
        script = tok.encode("<repo_name>a\n終\n\n", parse_special=True)
        result = saying(script, SMOL).generate([100], constraint, stop="\n")
        assert (result.text, result.finish_reason) == ("<repo_name>a\n終", "stop")
        assert ts.Matcher(tok, constraint).accepts_text(result.text)

    def test_an_empty_prompt_starts_at_bos(self):
        assert saying("one").generate("").prompt_ids == START

    def test_the_dummy_space_goes_only_from_a_new_text(self):
        assert saying([207, 239], T5, decoder_start=[0]).generate([207]).text == "good day"
        assert saying([207, 239], T5).generate([207]).text == " good day"

    def test_a_prompt_that_ends_inside_a_character(self):
        model = saying([232], prompt_length=2)
        assert model.generate([17250, 30325]).text == "😊"
        assert model.generate([17250, 30325], ts.choice(["😎", "a"])).text == "😎"
        assert "😊" not in model.generate([17250, 30325], banned="😊", max_tokens=3).text
        with pytest.raises(ts.ConstraintError, match="inside a character"):
            model.generate([17250, 30325], ts.regex("a"))

    @pytest.mark.parametrize("prompt", [None, 5, b"a", {"role": "user"}, [1.5], [-1], [60000]])
    def test_bad_prompts(self, prompt):
        with pytest.raises(ts.Error):
            noisy().generate(prompt)

    @pytest.mark.parametrize(
        "options",
        [
            {"constraint": "a|b"},
            {"constraint": [None, None]},
            {"max_tokens": -1},
            {"max_tokens": 1.5},
            {"min_tokens": 300},
            {"temperature": -1},
            {"temperature": math.nan},
            {"top_p": 0},
            {"top_k": -1},
            {"seed": -1},
            {"stop": ""},
            {"banned": [3]},
            {"logprobs": 5},
            {"tools": []},
            {"continue_final_message": True},
            {"template_variables": ["a"]},
            {"max_new_tokens": 5},
        ],
    )
    def test_bad_options_fail_at_the_call(self, options):
        with pytest.raises(ts.ArgumentError):
            noisy().stream(START, **options)


class TestHealing:
    def test_a_longer_token_replaces_the_last(self):
        result = saying([1378, 505]).generate("http:", stop=":")
        assert (result.prompt_ids, result.ids[0], result.text) == ([4023], 1378, "//one")
        assert result.healed

    def test_the_same_token_again_is_still_the_prompt(self):
        result = saying([25, 505, 505]).generate("http:", max_tokens=2)
        assert (result.prompt_ids, result.ids, result.healed) == ([4023, 25], [505, 505], False)

    def test_rules_apply_to_the_new_text_alone(self):
        model = saying([1378, 505, 11])
        result = model.generate("http:", ts.regex("//[a-z]+,?"), stop=",", banned=":/")
        assert (result.ids[0], result.text, result.complete) == (1378, "//one", True)
        assert not model.generate("http:", ts.regex("one")).healed
        assert not model.generate("http:", banned="//", max_tokens=2).text.startswith("//")

    def test_when_it_is_on(self):
        france = preferring(ids_of(" France", "://"))
        assert not france.generate("of Fra", max_tokens=1).healed
        assert france.generate("of Fra", max_tokens=1, heal=True).text == "nce"
        assert france.generate("of ", max_tokens=1).text == "France"
        assert not france.generate("http:", max_tokens=1, heal=False).healed
        assert not france.generate([4023, 25], max_tokens=1).healed
        assert france.generate([4023, 25], max_tokens=1, heal=True).text == "//"


class TestForcedText:
    PATTERN = r"The quick brown fox has [0-9] legs and jumps over the lazy dog\."

    def test_it_takes_no_steps_and_is_tokenized_naturally(self):
        model = preferring(ids_of(" 4"))
        result = model.generate(START, ts.regex(self.PATTERN))
        assert result.ids[:-1] == ids_of(result.text)
        assert model.backend.steps <= 2

    def test_logprobs_change_no_token(self):
        results = [noisy().generate(START, ts.regex(self.PATTERN), logprobs=on) for on in (0, 1)]
        assert results[0].ids == results[1].ids
        assert b"".join(entry.bytes for entry in results[1].logprobs).decode() == results[0].text

    def test_the_model_may_be_left_to_write_it(self):
        model = noisy()
        result = model.generate(START, ts.regex(self.PATTERN), skip_forced=False)
        assert re.fullmatch(self.PATTERN, result.text)
        assert model.backend.steps == len(result.ids) > 50

    def test_it_keeps_to_the_budget(self):
        assert noisy().generate(START, ts.regex(self.PATTERN), max_tokens=2).text == "The quick"


class TestBannedPhrases:
    def test_under_any_tokenization(self):
        rng = random.Random(0)
        liked = [*ids_of("a", "b", "ab", "ba", "aba", "abb", " ", " a", " ab", "é"), 127, 102]
        for seed in range(15):
            banned = ["".join(rng.choices("ab é", k=rng.randint(2, 3))) for _ in range(3)]
            model, options = noisy(liked=liked), {"temperature": 1, "seed": seed, "max_tokens": 30}
            text = model.generate(START, banned=banned, **options).text
            assert len(text) > 20 and not any(phrase in text for phrase in banned)

    def test_no_other_token_is_lost(self):

        tok, phrases = tokenizer(GPT2), ("the", "hen c", "終", "e ")
        bans, state, data = BannedPhrases(Decoder(tok.vocabulary), phrases), 0, b""
        pattern = re.compile(b"|".join(phrase.encode() for phrase in phrases))
        for token in *ids_of(" wh", "en"), 163, 113:
            state, data = bans.after(state, b"", token), data + tok.token_bytes(token)
            expected = [t for t in range(50256) if pattern.search(data + tok.token_bytes(t))]
            assert bans.forbidden(state, b"").tolist() == expected

    def test_the_dummy_space_is_no_part_of_the_text(self):
        result = saying([207, 207], T5, decoder_start=[0]).generate([5], banned=" good")
        assert result.ids[0] == 207 and " good" not in result.text

    def test_a_corner_is_seen_ahead(self):
        model = preferring(ids_of("c", "a", "the"))
        assert model.generate(START, ts.choice(["cat", "dog"]), banned="cat").text == "dog"
        schema = ts.json_schema({"enum": ["the black cat", "a dog"]})
        assert preferring(ids_of("the")).generate(START, schema, banned="cat").value == "a dog"

    def test_a_dead_end_is_an_error(self):
        with pytest.raises(ts.GenerationError, match="banned phrase"):
            noisy().generate(START, ts.regex("[a-z]{3} cat"), banned="cat")


class TestBatches:
    def test_rows_come_out_as_they_would_alone(self):
        prompts = ["a", "one two three", "http:", [505], "x y", "b", "Well then, "]
        constraints = [None, ts.regex(r"[a-c]{3} is the fixed text [a-c]{3}"), None]
        constraints += [ts.choice(["yes", "no"]), ts.regex("only this"), ts.regex("[0-9]+"), None]
        model = noisy()
        alone = [
            model.generate(*each, max_tokens=12) for each in zip(prompts, constraints, strict=True)
        ]
        steps, model.backend.steps = model.backend.steps, 0
        assert model.generate(prompts, constraints, max_tokens=12) == alone
        assert model.backend.steps < steps

    def test_seeds(self):
        def run(seed):
            results = noisy().generate(["a"] * 3, temperature=1, seed=seed, max_tokens=8)
            return [result.text for result in results]

        assert run(1) == run(1) != run(2)
        assert len(set(run(1))) == 3
        assert run(None) != run(None)

    def test_padding_keeps_to_the_context_and_the_back_end(self):
        prompts = [[505] * length for length in (2, 6, 6, 5)]
        for traits in {"context_length": 8}, {"pads": False}:
            model = noisy(**traits)
            model.generate(prompts, max_tokens=4)
            assert model.backend.batches == [[6, 6], [5], [2]]

    def test_forms_of_a_batch(self):
        model = saying("ok", SMOL)
        assert model.generate([]) == []
        assert len(model.generate(np.array([[5, 6], [7, 8]]))) == 2
        assert len(model.generate([[{"role": "user", "content": "a"}]] * 2)) == 2
        with pytest.raises(ts.ArgumentError, match="one prompt"):
            model.stream(["a", "b"])


def test_a_stream_runs_only_as_far_as_it_is_read():
    model = saying([505, 163, 113, 224, 44934, 734])
    stream = model.stream(START, stop="STOP two")
    assert (next(stream), model.backend.steps, stream.result) == ("one", 1, None)
    assert list(stream) == ["終", " "]
    assert stream.result == model.generate(START, stop="STOP two")


def test_logprobs_are_the_models_own_without_its_padding():
    def score(row, logits):
        logits[:] = -np.inf
        logits[[505, 734, 163, -1]] = np.log([0.5, 0.3, 0.2, 100])

    model = scripted(score, logits_size=50304)
    (entry,) = model.generate(START, ts.regex(" .+"), max_tokens=1, top_logprobs=5).logprobs
    assert (entry.id, entry.bytes) == (734, b" two")
    assert entry.logprob == pytest.approx(math.log(0.3))
    assert [other.bytes for other in entry.top] == [b"one", b" two", b"\xe7"]


def test_the_loop_needs_no_engine():
    program = f"""
import sys
sys.modules["torch"] = sys.modules["transformers"] = None
import tokenseam as ts
from tests.generation.scripted import saying
print(saying("one two").generate([50256], temperature=0.1).text)
try:
    ts.load_model({GPT2!r})
except ts.LoadError as error:
    print(error)
"""
    output = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert output.startswith("one two\n") and "`transformers` extra" in output
