"""GGUF models and the logits processor, in the real llama.cpp."""

import re
import subprocess
import sys

import numpy as np
import pytest
import torch
import transformers

import tokenseam as ts

llama_cpp = pytest.importorskip("llama_cpp")

from llama_cpp.llama_speculative import LlamaPromptLookupDecoding  # noqa: E402

from tests.engines.gguf_models import write_gpt2, write_t5  # noqa: E402
from tokenseam.integrations.llama_cpp import LogitsProcessor  # noqa: E402

WORDS = r"( [a-z]{2,5}){3}\."
REVIEW = "Is this review positive or negative? Review: I loved it."


@pytest.fixture(scope="module")
def network():
    torch.manual_seed(0)
    config = transformers.GPT2Config(
        n_embd=32, n_layer=2, n_head=1, n_positions=4096, initializer_range=0.2
    )
    return transformers.GPT2LMHeadModel(config).eval()


@pytest.fixture(scope="module")
def path(network, tmp_path_factory):
    return write_gpt2(network, tmp_path_factory.mktemp("gguf") / "tiny.gguf")


@pytest.fixture(scope="module")
def model(path):
    return ts.load_model(path)


@pytest.fixture(scope="module")
def llama(path):
    return llama_cpp.Llama(str(path), verbose=False)


def test_steps_give_the_logits_of_transformers(model, network):
    ids = np.random.default_rng(0).integers(50000, size=2700).tolist()
    session, read = model.backend.start([ids[:5]], 2695), 5
    for length in 5, 6, 9, 2700:  # The last is more than llama.cpp reads at once.
        logits = session.step([ids[read:length]])[0]
        with torch.no_grad():
            expected = network(torch.tensor([ids[:length]]), logits_to_keep=1).logits[0, -1]
        np.testing.assert_allclose(logits, expected, atol=0.05)  # Its cache is in float16.
        read = length


def test_streams_in_turn_batches_and_silence(model, capfd):
    constraint, prompts = ts.regex(WORDS), ["One", "Two words"]
    expected = [result.text for result in model.generate(prompts, constraint)]
    streams = [model.stream(prompt, constraint) for prompt in prompts]
    firsts = [next(stream) for stream in streams]
    assert [a + "".join(b) for a, b in zip(firsts, streams, strict=True)] == expected
    assert all(re.fullmatch(WORDS, text) for text in expected)
    assert capfd.readouterr() == ("", "")


def test_a_folder_and_a_file_of_any_name(model, path, tmp_path):
    (tmp_path / "blob").symlink_to(path)
    expected = model.generate("Hi", max_tokens=3).ids
    for source in path.parent, tmp_path / "blob":
        assert ts.load_model(source).generate("Hi", max_tokens=3).ids == expected


def test_quantized_weights(path, tmp_path):
    settings = llama_cpp.llama_model_quantize_default_params()
    settings.ftype = llama_cpp.LLAMA_FTYPE_MOSTLY_Q4_0
    assert llama_cpp.llama_model_quantize(bytes(path), bytes(tmp_path / "q.gguf"), settings) == 0
    assert re.fullmatch(WORDS, ts.load_model(tmp_path).generate("Hi", ts.regex(WORDS)).text)


def test_bad_files_and_options(path, tmp_path, capfd):
    (tmp_path / "cut.gguf").write_bytes(path.read_bytes()[:-1000])
    with pytest.raises(ts.LoadError, match=r"cannot load .*cut\.gguf: .*(corrupted|incomplete)"):
        ts.load_model(tmp_path / "cut.gguf")
    with pytest.raises(ts.ArgumentError, match="dtype"):
        ts.load_model(path, dtype="float16")
    with pytest.raises(ts.ArgumentError, match="abacus"):
        ts.load_model(path, device="abacus")
    assert capfd.readouterr() == ("", "")


def test_a_vocabulary_alone_is_no_model(corpus):
    with pytest.raises(ts.LoadError, match="tensor"):
        ts.load_model(corpus / "tokenizers/gguf/gpt-2.gguf")


@pytest.mark.exhaustive
def test_the_main_job_on_a_real_encoder_decoder_with_no_torch(tmp_path):
    network = transformers.AutoModelForSeq2SeqLM.from_pretrained("google/flan-t5-small")
    path = write_t5(network, tmp_path / "flan.gguf")
    program = "import sys; sys.modules['torch'] = None; from tokenseam.cli.main import main; main()"
    arguments = ["generate", str(path), REVIEW, "--regex", "positive|negative"]
    done = subprocess.run([sys.executable, "-c", program, *arguments], capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"positive", b"")
    prompt = "Translate to German: The house is wonderful."
    ours = ts.load_model(network).generate(prompt).ids
    assert ts.load_model(path).generate(prompt).ids == ours


@pytest.mark.exhaustive
def test_a_real_causal_model_says_what_it_does_in_transformers(tmp_path):
    theirs = ts.load_model("openai-community/gpt2")
    ours = ts.load_model(write_gpt2(theirs.backend.model, tmp_path / "gpt2.gguf"))
    for prompt, constraint in ("The address is http:", None), ("My pet is", ts.regex(WORDS)):
        results = [each.generate(prompt, constraint, max_tokens=12) for each in (ours, theirs)]
        assert results[0].ids == results[1].ids


def complete(llama, prompt, **options):
    return llama(prompt, **{"max_tokens": 30, "temperature": 0} | options)["choices"][0]["text"]


def test_the_processor_agrees_with_our_loop_over_many_calls(llama, model):
    processor = LogitsProcessor(llama, ts.regex(WORDS))
    start = complete(llama, "Once", max_tokens=1, **processor.arguments)
    for prompt in "Once" + start, "Once", "Once upon":
        ours = model.generate(prompt, ts.regex(WORDS), skip_forced=False).text
        assert complete(llama, prompt, **processor.arguments) == ours
        assert re.fullmatch(WORDS, complete(llama, prompt, temperature=1, **processor.arguments))


def test_the_processor_in_a_streamed_chat(path):
    llama = llama_cpp.Llama(str(path), verbose=False, chat_format="chatml")
    processor = LogitsProcessor(llama, ts.regex("終[^終]*終"), max_tokens=12)
    chunks = llama.create_chat_completion(
        [{"role": "user", "content": "Hi"}], logits_processor=[processor], seed=0, stream=True
    )
    text = "".join(chunk["choices"][0]["delta"].get("content", "") for chunk in chunks)
    assert re.fullmatch("終[^終]*終", text)


def test_the_processor_with_a_draft_model(llama, path):
    drafter = LlamaPromptLookupDecoding(max_ngram_size=1, num_pred_tokens=3)
    drafting = llama_cpp.Llama(str(path), verbose=False, draft_model=drafter)
    processor = LogitsProcessor(path, ts.regex("( one| two| three){9}"))
    prompt = "Count: one two three one two one, three two"
    expected = complete(llama, prompt, max_tokens=60, **processor.arguments)
    assert complete(drafting, prompt, max_tokens=60, **processor.arguments) == expected


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_no_token_left(llama):
    def no_b(ids, logits):
        logits[65] = -np.inf
        return logits

    processor = LogitsProcessor(llama, ts.regex("\nb"))
    options = processor.arguments
    options["logits_processor"].insert(0, no_b)
    with pytest.raises(ts.GenerationError, match="no token is allowed in the output after 1"):
        complete(llama, "Say", **options)
    assert complete(llama, "Say", logits_processor=options["logits_processor"]) == "\n"
    assert isinstance(processor.error, ts.GenerationError)
    assert complete(llama, "Say", **processor.arguments) == "\nb" and processor.error is None
