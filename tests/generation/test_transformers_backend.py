"""The back end's cache, padding and dropping of rows, against plain passes over whole rows."""

import json
import os
import pickle
import random

import numpy as np
import pytest
import torch
import transformers

import tokenseam as ts
from tokenseam.generation import transformers_backend
from tokenseam.generation.transformers_backend import TransformersBackend

SMALL = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
LLAMA = SMALL | {"intermediate_size": 16, "num_key_value_heads": 2, "head_dim": 8}
BART = {"d_model": 16, "encoder_layers": 1, "decoder_layers": 1, "forced_eos_token_id": None}
ARCHITECTURES = {
    "gpt2": SMALL,  # learned positions
    "mistral": LLAMA | {"sliding_window": 4},
    "bloom": SMALL,  # no position ids
    "mamba": SMALL | {"initializer_range": 0.5},  # a recurrent state
    "openai-gpt": SMALL,  # no cache
    "t5": SMALL | {"d_kv": 8, "d_ff": 16, "decoder_start_token_id": 0},
    "bart": BART,
}
COMMON = set(ARCHITECTURES)
ARCHITECTURES |= dict.fromkeys(["llama", "qwen3", "gemma2", "phi3", "olmo2", "cohere"], LLAMA)
ARCHITECTURES |= dict.fromkeys(["gpt_neox", "falcon", "opt", "mpt", "rwkv", "phi"], SMALL)
ARCHITECTURES |= {"lfm2": LLAMA | {"layer_types": ["conv", "full_attention"]}}
ARCHITECTURES |= {"jamba": LLAMA | {"attn_layer_offset": 1, "initializer_range": 0.3}}
ARCHITECTURES |= {"gemma3_text": LLAMA | {"sliding_window": 4}, "pegasus": BART}
CASES = [
    pytest.param(name, marks=() if name in COMMON else pytest.mark.exhaustive)
    for name in ARCHITECTURES
]


def tiny(name, **settings):
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(
        name, vocab_size=50, pad_token_id=0, **ARCHITECTURES[name] | settings
    )
    if config.is_encoder_decoder:
        return transformers.AutoModelForSeq2SeqLM.from_config(config)
    return transformers.AutoModelForCausalLM.from_config(config)


def plain_logits(backend, prompt, output):
    if backend.decoder_start is None:
        inputs = {"input_ids": [prompt + output]}
    else:
        inputs = {"input_ids": [prompt], "decoder_input_ids": [backend.decoder_start + output]}
    with torch.no_grad():
        logits = backend.model(**{name: torch.tensor(ids) for name, ids in inputs.items()}).logits
    return logits[0, -1].numpy()


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("is_padded", [True, False])
def test_steps_give_the_logits_of_whole_rows(name, is_padded):
    rng = random.Random(0)
    backend = TransformersBackend(tiny(name))
    lengths = (7, 2, 5) if backend.pads and is_padded else (5, 5, 5)
    rows = [(rng.choices(range(3, 50), k=length), []) for length in lengths]
    session = backend.start([prompt for prompt, _ in rows], 8)
    for count, kept in (0, None), (1, None), (3, [1, 2]), (1, None), (2, [1]), (1, None):
        ids = [rng.choices(range(3, 50), k=count) for _ in rows]
        logits = session.step(ids)
        assert logits.shape == (len(rows), backend.logits_size)
        for (prompt, output), new, row_logits in zip(rows, ids, logits, strict=True):
            output += new
            np.testing.assert_allclose(row_logits, plain_logits(backend, prompt, output), atol=2e-5)
        if kept:
            session.keep(kept)
            rows = [rows[at] for at in kept]


def load(folder, **options):
    options = {"device": None, "dtype": None, "revision": None} | options
    return transformers_backend.load(str(folder), **options)


def edit_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.fixture
def folder(tmp_path):
    tiny("gpt2").save_pretrained(tmp_path)
    return tmp_path


def test_loading_is_silent(folder, capfd):
    capfd.readouterr()
    assert load(folder, dtype="bfloat16", device="cpu").dtype == torch.bfloat16
    assert capfd.readouterr() == ("", "")


def test_code_beside_a_model_is_not_run(folder):
    (folder / "own.py").write_text(f"open({str(folder / 'ran')!r}, 'w')")
    classes = {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"}
    edit_config(folder, auto_map=classes)
    assert isinstance(load(folder), transformers.GPT2LMHeadModel)
    edit_config(folder, model_type="own")
    with pytest.raises(ts.LoadError, match="code of its own"):
        load(folder)
    assert not (folder / "ran").exists()


def test_a_pickle_may_hold_only_weights(folder):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(folder / "ran"),)

    (folder / "model.safetensors").unlink()
    (folder / "pytorch_model.bin").write_bytes(pickle.dumps(MakesFolder(), protocol=2))
    with pytest.raises(ts.LoadError, match="more than weights"):
        load(folder)
    assert not (folder / "ran").exists()


def test_missing_weights_are_not_made_up(folder):
    edit_config(folder, n_layer=3)
    with pytest.raises(ts.LoadError, match=r"no weights for transformer\.h\.2"):
        load(folder)


def test_cut_off_weights(folder):
    path = folder / "model.safetensors"
    path.write_bytes(path.read_bytes()[:1000])
    with pytest.raises(ts.LoadError, match="cannot load"):
        load(folder)


def test_a_masked_language_model_is_refused(tmp_path):
    transformers.BertConfig().save_pretrained(tmp_path)
    with pytest.raises(ts.LoadError, match="bert model does not generate"):
        load(tmp_path)


def test_bad_device_and_dtype(folder):
    with pytest.raises(ts.LoadError, match="abacus"):
        load(folder, device="abacus")
    with pytest.raises(ts.ArgumentError, match="not a dtype"):
        load(folder, dtype="double-double")
