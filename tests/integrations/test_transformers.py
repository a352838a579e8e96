"""The plug-ins inside the real `generate`, on random models with real vocabularies."""

import gc
import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import jsonschema
import pytest
import torch
import transformers

import tokenseam as ts
from tests import tokenizers
from tokenseam.integrations.transformers import LogitsProcessor, StoppingCriteria, Streamer

END, PAD = 50256, 0
PETS = "cat|dog|cow"
WORDS = r"( [a-z]{2,5}){3}\."
SCHEMA = {
    "type": "object",
    "properties": {"name": {"type": "string", "maxLength": 6}, "age": {"enum": [1, 22]}},
    "required": ["name", "age"],
    "additionalProperties": False,
}


@cache
def network(kind="gpt2", seed=0):
    small = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    settings = {
        "gpt2": small | {"vocab_size": 50304, "initializer_range": 0.5},
        "llama": small | {"vocab_size": 49152, "intermediate_size": 8, "eos_token_id": 2},
        "t5": small | {"d_kv": 8, "d_ff": 8, "num_decoder_layers": 1, "decoder_start_token_id": 0},
        "bart": {"d_model": 16, "encoder_layers": 1, "decoder_layers": 1},
    }[kind]
    torch.manual_seed(seed)
    config = transformers.AutoConfig.for_model(kind, **settings)
    seq2seq = config.is_encoder_decoder
    maker = transformers.AutoModelForSeq2SeqLM if seq2seq else transformers.AutoModelForCausalLM
    return maker.from_config(config).eval()


@pytest.fixture(scope="module")
def tok():
    return tokenizers.load("gpt2")


def run(prompts, *processors, **options):
    """The new ids of each row, after prompts padded on the left."""
    rows = [tokenizers.load("gpt2").encode(prompt) for prompt in prompts]
    width = max(map(len, rows))
    ids = torch.tensor([[PAD] * (width - len(row)) + row for row in rows])
    torch.manual_seed(0)
    options = {"max_new_tokens": 40, "pad_token_id": PAD, "attention_mask": ids != PAD} | options
    output = network().generate(ids, logits_processor=list(processors), **options)
    return output if options.get("return_dict_in_generate") else output[:, width:].tolist()


def texts(*arguments, **options):
    rows = run(*arguments, **options)
    assert all(END in row for row in rows)
    return [tokenizers.load("gpt2").decode(row[: row.index(END)]) for row in rows]


def all_match(pattern, found):
    return found and all(re.fullmatch(pattern, text) for text in found)


class Saying(transformers.LogitsProcessor):
    """Makes the model want these ids after a prompt of one token."""

    def __init__(self, *rows):
        self.rows = rows

    def __call__(self, input_ids, scores):
        scores, at = scores.clone(), input_ids.shape[1] - 1
        for row, row_scores in enumerate(scores):
            ids = self.rows[row * len(self.rows) // len(scores)]
            row_scores[ids[at] if at < len(ids) else END] += 100
        return scores


METHODS = {
    "greedy": {},
    "sampling": {"do_sample": True, "top_p": 0.9, "num_return_sequences": 2},
    "beams": {"num_beams": 3, "num_return_sequences": 3},
    "sampled beams": {"num_beams": 3, "do_sample": True},
    "normalized beams": {"num_beams": 2, "renormalize_logits": True},
}


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("pattern", [PETS, WORDS])
def test_padded_batches_twice_over(tok, pattern, method):
    processor = LogitsProcessor(tok, ts.regex(pattern))
    prompts = ["My pet", "The farmer owns one"]
    first = texts(prompts, processor, **METHODS[method])
    assert all_match(pattern, first)
    assert texts(prompts, processor, **METHODS[method]) == first


def test_greedy_equals_our_own_loop(tok):
    constraint = ts.json_schema(SCHEMA)
    ours = ts.load_model(network(), tokenizer=tok).generate("JSON", constraint, skip_forced=False)
    assert run(["JSON"], LogitsProcessor(tok, constraint), max_new_tokens=256) == [ours.ids]


@pytest.mark.parametrize("method", METHODS)
def test_a_constraint_for_each_prompt(tok, method):
    processor = LogitsProcessor(tok, [ts.regex("a"), ts.regex(WORDS)])
    found = texts(["Same", "Same"], processor, **METHODS[method])
    half = len(found) // 2
    assert found[0] == "a" and all_match(WORDS, found[half:])


def test_a_row_may_be_free_and_the_count_must_fit(tok):
    processor = LogitsProcessor(tok, [None, ts.regex(PETS)])
    assert run(["One", "Two"], processor, max_new_tokens=5)[0] == run(["One"], max_new_tokens=5)[0]
    with pytest.raises(ts.ArgumentError, match="2 constraints do not fit a batch of 3"):
        run(["a", "b", "c"], processor)


def test_a_prompt_that_continues_an_earlier_call_is_still_a_prompt(tok):
    shared = LogitsProcessor(tok, ts.regex(WORDS))
    start = tok.decode(run(["Once"], shared, max_new_tokens=1)[0])
    for prompt in "Once" + start, "Once", "Once upon":
        assert texts([prompt], shared) == texts([prompt], LogitsProcessor(tok, ts.regex(WORDS)))
    gc.collect()
    assert not shared._runs._runs


def test_threads_share_a_processor(tok):
    processor = LogitsProcessor(tok, ts.regex(WORDS))
    prompts = [["One"], ["Two words"], ["And three more"]]
    with ThreadPoolExecutor(3) as pool:
        found = list(pool.map(lambda prompt: texts(prompt, processor), prompts))
    assert found == [texts(prompt, processor) for prompt in prompts]


@pytest.mark.parametrize("helper", ["same model", "other model", "prompt lookup"])
def test_assisted_decoding_changes_nothing(tok, helper):
    options = {
        "same model": {"assistant_model": network()},
        "other model": {"assistant_model": network(seed=1)},
        "prompt lookup": {"prompt_lookup_num_tokens": 4},
    }[helper]
    prompt = ['{"name": "Bo", "age": 22} {"name": "Al", "age": 1} {"name": 7} ']
    processor = LogitsProcessor(tok, ts.json_schema(SCHEMA, whitespace="spaced"))
    assert texts(prompt, processor, **options) == texts(prompt, processor)
    (sampled,) = texts(prompt, processor, do_sample=True, **options)
    jsonschema.validate(json.loads(sampled), SCHEMA)


def test_an_assistant_with_another_tokenizer(tok):
    own, other = (
        transformers.AutoTokenizer.from_pretrained(tokenizers.path(name).parent)
        for name in ("gpt2", "smollm2")
    )
    processor = LogitsProcessor(own, ts.regex(WORDS))
    options = {"assistant_model": network("llama"), "tokenizer": own, "assistant_tokenizer": other}
    assert texts(["We saw a"], processor, **options) == texts(["We saw a"], processor)


@pytest.mark.parametrize("method", METHODS)
def test_encoder_decoder(method):
    tok = tokenizers.load("t5")
    processor = LogitsProcessor(tok, ts.regex("good day|positive"))
    ids = torch.tensor([[207, 239, 1], [207, 1, 0]])
    output = network("t5").generate(
        ids, logits_processor=[processor], max_new_tokens=20, **METHODS[method]
    )
    assert all_match("good day|positive", [tok.decode(row) for row in output])


def test_a_forced_first_token_is_part_of_the_prompt():
    tok = tokenizers.load("roberta")
    streamer = Streamer(tok, constraint=ts.regex(PETS))
    output = network("bart").generate(
        torch.tensor([[0, 100, 2]]),
        logits_processor=[LogitsProcessor(tok, ts.regex(PETS))],
        stopping_criteria=[StoppingCriteria(tok, "never")],
        streamer=streamer,
        forced_bos_token_id=0,
        max_new_tokens=9,
    )
    assert output[0, :2].tolist() == [2, 0]
    assert all_match(PETS, streamer.texts) and streamer.texts == [tok.decode(output[0])]


def test_raw_logits_stay_raw(tok):
    options = {"return_dict_in_generate": True, "output_logits": True, "output_scores": True}
    output = run(["A"], LogitsProcessor(tok, ts.regex(WORDS)), **options)
    assert all(logits.isfinite().all() for logits in output.logits)
    assert all(scores[0, len(tok) :].isinf().all() for scores in output.scores)


@pytest.mark.parametrize("method", METHODS)
def test_closing(tok, method):
    processor = LogitsProcessor(tok, ts.regex(r"\[[^\]]*\]"), max_tokens=6)
    found = texts(["List"], processor, max_new_tokens=6, **METHODS[method])
    assert all_match(r"\[[^\]]*\]", found)


@pytest.mark.parametrize("method", METHODS)
def test_no_token_left_is_a_named_error(tok, method):
    processor = LogitsProcessor(tok, ts.regex("a"))
    with pytest.raises(ts.GenerationError, match=r"no token is allowed in row .*minimum length"):
        run(["Say"], processor, min_new_tokens=5, **METHODS[method])
    assert texts(["Say"], processor) == ["a"]


def test_one_dead_beam_is_no_error(tok):
    processor = LogitsProcessor(tok, ts.regex("a|bcdefgh"))
    assert texts(["Say"], processor, num_beams=4, min_new_tokens=2) == ["bcdefgh"]


def test_a_later_processor_cannot_slip_a_token_in(tok):
    with pytest.raises(ts.GenerationError, match="took id 64, which its constraint forbids"):
        run(
            ["Say"],
            LogitsProcessor(tok, ts.regex(PETS)),
            lambda ids, scores: torch.zeros_like(scores).index_fill(1, torch.tensor([64]), 1),
        )


def test_what_cannot_be_met_fails_at_once(tok):
    with pytest.raises(ts.ConstraintError, match="cannot spell"):
        LogitsProcessor(tokenizers.load("t5"), ts.regex(r"\{a\}"))
    for bad in "a", [], None, [ts.text(), {}]:
        with pytest.raises(ts.ArgumentError):
            LogitsProcessor(tok, bad)
    with pytest.raises(ts.ArgumentError, match="tokenizer needs"):
        LogitsProcessor(tok, ts.text())(torch.tensor([[1]]), torch.zeros(1, 100))


def test_a_loop_of_the_users_own(tok):
    def allowed(ids):
        return processor(torch.tensor([ids]), torch.zeros(1, len(tok)))[0].isfinite().nonzero()

    processor = LogitsProcessor(tok, ts.regex("ab"))
    a, b, ab = (tok.encode(text)[0] for text in ("a", "b", "ab"))
    steps = [[5], [5, a], [5, a, b], [5, ab], [5], [7, 8, 9]]
    found = [allowed(ids).flatten().tolist() for ids in steps]
    assert found == [[a, ab], [b], [END], [END], [a, ab], [a, ab]]
    processor.reset()
    assert allowed([7, 8, 9, a]).flatten().tolist() == [a, ab]


STORY = [505, 163, 113, 224, 44934, 734, 64, 64]  # one終 STOP twoaa
OTHER = [64, 4210, 64]  # a U+FFFD a


@pytest.mark.parametrize("options", [{}, {"num_beams": 2}], ids=["greedy", "beams"])
def test_stops_in_a_batch(tok, options):
    criteria = StoppingCriteria(tok, ["終", "STOP"])
    for _ in range(2):  # The prompts are stops, but no stop counts there.
        rows = run([" STOP"] * 2, Saying(STORY, OTHER), stopping_criteria=[criteria], **options)
        assert rows == [STORY[:4], [*OTHER, END]]
    assert criteria.texts(torch.tensor(rows), 0) == ["one", "a\ufffda"]


def test_a_stop_inside_an_accepted_draft(tok):
    criteria, streamer = StoppingCriteria(tok, "終"), Streamer(tok, stop="終")
    assistant = network(seed=2)
    assistant.generation_config.assistant_confidence_threshold = 0.0
    options = {"assistant_model": assistant, "stopping_criteria": [criteria], "streamer": streamer}
    (ids,) = run(["A"], Saying(STORY * 9), **options)
    assert 4 < len(ids) < 40 and streamer.texts == ["one"]


def test_under_a_constraint_a_stop_needs_a_complete_text(tok):
    constraint = ts.regex("a,b(,c)*")
    criteria = StoppingCriteria(tok, ",", constraint=constraint)
    streamer = Streamer(tok, stop=",", constraint=constraint)
    processors = Saying(tok.encode("a,b,c")), LogitsProcessor(tok, constraint)
    rows = run(["A"], *processors, stopping_criteria=[criteria], streamer=streamer)
    assert tok.decode(rows[0]) == "a,b," and streamer.texts == ["a,b"]


def test_streaming_a_batch_even_after_a_failed_call(tok):
    pieces = []
    streamer = Streamer(tok, lambda text, row: pieces.append((row, text)), stop="STOP two")
    with pytest.raises(ZeroDivisionError):
        run(["A"], lambda ids, scores: 1 / 0, streamer=streamer)
    run(["A", "B"], Saying(STORY, OTHER), streamer=streamer)
    assert pieces == [(0, "one"), (1, "a"), (1, "\ufffd"), (1, "a"), (0, "終"), (0, " ")]
    assert [stream.stopped.reason for stream in streamer.streams] == ["stop", "eos"]


def test_iterating_while_another_thread_generates(tok):
    streamer = Streamer(tok, timeout=60)
    for _ in range(2):
        options = {"streamer": streamer, "max_new_tokens": 4}
        thread = threading.Thread(target=run, args=(["A"], Saying(STORY)), kwargs=options)
        thread.start()
        assert list(streamer) == ["one", "終"]
        thread.join()
    with pytest.raises(ts.GenerationError, match="no text came"):
        list(Streamer(tok, timeout=0.01))


def test_in_a_loop_of_the_users_own_a_prompt_may_be_one_token_longer_than_the_last(tok):
    def allowed(ids):
        return processor(ids, torch.zeros(1, len(tok))).isfinite().tolist()

    processor = LogitsProcessor(tok, ts.regex("cat|dog"))
    prompt = tok.encode("My pet")
    at_start = allowed(torch.tensor([prompt]))
    assert allowed(torch.tensor([prompt + tok.encode(":")]).numpy()) == at_start
    assert allowed(torch.tensor([prompt + tok.encode(":") + tok.encode("c")])) != at_start
    with pytest.raises(ts.ArgumentError, match="rows, length"):
        allowed(torch.tensor(prompt))
