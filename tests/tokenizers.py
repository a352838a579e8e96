"""The well-known tokenizers by short name, for tests and benchmarks: `load("gpt2")`.

Those of the corpus skip the calling test when TOKENSEAM_CORPUS is not set.
"""

import os
import tempfile
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import pytest

import tokenseam as ts

HUB = {
    "gpt2": "openai-community/gpt2",
    "t5": "google-t5/t5-small",
    "flan-t5": "google/flan-t5-small",
    "xlm-roberta": "FacebookAI/xlm-roberta-base",
    "roberta": "FacebookAI/roberta-base",
    "bert": "google-bert/bert-base-uncased",
    "bert-multilingual": "google-bert/bert-base-multilingual-cased",
    "whisper": "openai/whisper-tiny",
    "smollm2": "HuggingFaceTB/SmolLM2-135M-Instruct",
}
HUB_FILES = {
    "t5-sentencepiece": ("t5", "spiece.model"),
    "xlm-roberta-sentencepiece": ("xlm-roberta", "sentencepiece.bpe.model"),
}
PACKAGED = {
    "llama3": ("llama_models", "llama3/tokenizer.model"),
    "llama4": ("llama_models", "llama4/tokenizer.model"),
    "mistral": ("mistral_common", "data/tokenizer.model.v1"),
    "mistral-v3": ("mistral_common", "data/mistral_instruct_tokenizer_240323.model.v3"),
    "tekken": ("mistral_common", "data/tekken_240718.json"),
}
GGUF = (
    *("baichuan", "bert-bge", "deepseek-coder", "falcon", "gpt-2", "gpt-neox", "llama-spm"),
    *("phi-3", "starcoder"),
)
CORPUS = {
    "cl100k": "tiktoken/cl100k_base.tiktoken",
    "o200k": "tiktoken/o200k_base.tiktoken",
    "qwen": "tiktoken/qwen.tiktoken",
    "gpt-neox": "gpt-neox/tokenizer.json",
    "english-unigram": "sentencepiece/english-unigram.model",
} | {f"{name}.gguf": f"gguf/{name}.gguf" for name in GGUF}


@cache
def hub_file(name, file):
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    found = try_to_load_from_cache(HUB[name], file)
    return Path(found if isinstance(found, str) else hf_hub_download(HUB[name], file))


@cache
def path(name):
    """The tokenizer's own file. "llama3-json" is Llama 3 as a tokenizer.json."""
    if name in HUB or name in HUB_FILES:
        model, file = HUB_FILES.get(name, (name, "tokenizer.json"))
        ts.load(HUB[model])  # fetches the config files
        return hub_file(model, file)
    if name in PACKAGED:
        package, file = PACKAGED[name]
        return Path(find_spec(package).origin).parent / file
    if name == "llama3-json":
        return _llama3_json()
    if "TOKENSEAM_CORPUS" not in os.environ:
        pytest.skip("TOKENSEAM_CORPUS is not set")
    return Path(os.environ["TOKENSEAM_CORPUS"], "tokenizers", CORPUS[name])


@cache
def load(name):
    return ts.load(HUB.get(name) or path(name))


def _llama3_json():
    """Converts the ranks as transformers does, once for each machine."""
    from huggingface_hub import cached_assets_path

    folder = cached_assets_path("tokenseam", "tests", "llama3")
    if not (folder / "tokenizer.json").exists():
        from llama_models.llama3.tokenizer import Tokenizer
        from tokenizers import processors
        from transformers.convert_slow_tokenizer import TikTokenConverter

        maker = Tokenizer(path("llama3"))
        converted = TikTokenConverter(str(path("llama3")), maker.pat_str).converted()
        converted.add_special_tokens(list(maker.special_tokens))
        bos = ("<|begin_of_text|>", maker.bos_id)
        template = processors.TemplateProcessing(f"{bos[0]} $A", special_tokens=[bos])
        converted.post_processor = processors.Sequence([converted.post_processor, template])
        (folder / "generation_config.json").write_text(f'{{"eos_token_id": {maker.stop_tokens}}}')
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            converted.save(f"{scratch}/tokenizer.json")
            os.replace(f"{scratch}/tokenizer.json", folder / "tokenizer.json")
    return folder / "tokenizer.json"
