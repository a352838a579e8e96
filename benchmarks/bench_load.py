"""From the call that loads a tokenizer to the end of its first encode, each in a fresh process.

The clock starts after `import library`. What a library imports later, as tokenseam does with
nearly all of itself, is counted; "preloaded" imports its loader and encoder first, and "with
imports" starts the clock before any import. Memory is the peak of the whole process. A peer that
fails on a file, or gives other ids than the format's own library, listed first, is left out.
"""

import compileall
import json
import subprocess
import sys
from importlib.util import find_spec
from statistics import geometric_mean

from benchmarks.report import corpus, table
from tests import tokenizers

ROUNDS = 3
TEXT = "The first request: 1,024 tokens of naïve text, a little 中文, and an emoji 😊."

PROGRAM = """
import json, sys, time
path, text = sys.argv[1:]
start = time.perf_counter()
import {module} as library
imported = time.perf_counter()
ids = {call}
end = time.perf_counter()
with open("/proc/self/status") as status:
    peak = next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))
print(json.dumps([end - imported, imported - start, peak / 1024, [*map(int, ids)]]))
"""

OURS = "tokenseam", "library.load(path).encode(text, False)"
PRELOADED = "tokenseam.encoding.encoder, tokenseam.loading", OURS[1]
PLAIN_IDS = ".encode(text, add_special_tokens=False).ids"
JSON = {
    "tokenizers": ("tokenizers", "library.Tokenizer.from_file(path)" + PLAIN_IDS),
    "fastokens": ("fastokens", "library.Tokenizer.from_file(path)" + PLAIN_IDS),
    "gigatoken": ("gigatoken", "library.Tokenizer(path).encode(text).tolist()"),
    "tokie": ("tokie", "library.Tokenizer.from_json(path)" + PLAIN_IDS),
}
HUB = {
    "tokenizers": ("tokenizers", "library.Tokenizer.from_pretrained(path)" + PLAIN_IDS),
    "gigatoken": JSON["gigatoken"],
    "fastokens": ("fastokens", "library.Tokenizer.from_model(path)" + PLAIN_IDS),
}
SENTENCEPIECE = {
    "sentencepiece": ("sentencepiece", "library.SentencePieceProcessor(path).encode(text)"),
    "gigatoken": ("gigatoken", "library.Tokenizer.from_sentencepiece(path).encode(text).tolist()"),
}
TEKKEN = {
    "mistral-common": (
        "mistral_common.tokens.tokenizers.tekken",
        "library.Tekkenizer.from_file(path).encode(text, False, False)",
    )
}
GGUF = {
    "llama.cpp": (
        "llama_cpp",
        "library.Llama(path, vocab_only=True, verbose=False).tokenize(text.encode(), False)",
    )
}
MERGES = {
    "tokenizers": (
        "tokenizers",
        "library.ByteLevelBPETokenizer(path, path.replace('vocab.json', 'merges.txt'))" + PLAIN_IDS,
    )
}
LINES = {"tokenizers": ("tokenizers", "library.BertWordPieceTokenizer(path)" + PLAIN_IDS)}


def rank_peers(name, scheme):
    pattern = repr(tokenizers.load(name).spec.pre_tokenizers[0].pattern.source)
    ranks = "__import__('tiktoken.load').load.load_tiktoken_bpe(path)"
    encoding = (
        f"library.Encoding('', pat_str={pattern}, mergeable_ranks={ranks}, special_tokens={{}})"
    )
    return {
        "tiktoken": ("tiktoken", encoding + ".encode(text)"),
        "fastokens": ("fastokens", f"library.Tokenizer.from_tiktoken(path, {pattern})" + PLAIN_IDS),
        "gigatoken": (
            "gigatoken",
            f"library.Tokenizer.from_tiktoken(path, {scheme!r}).encode(text).tolist()",
        ),
    }


def cases():
    path, hub_file = tokenizers.path, tokenizers.hub_file
    for name in ("llama3-json", "gpt2", "smollm2", "xlm-roberta", "t5", "bert"):
        yield "tokenizer.json", name.removesuffix("-json"), path(name), JSON
    yield "cached hub id", "gpt2", tokenizers.HUB["gpt2"], HUB
    yield "ranks", "o200k", path("o200k"), rank_peers("o200k", "o200k")
    yield "ranks", "llama3", path("llama3"), rank_peers("llama3", "cl100k")
    for name in ("mistral", "t5-sentencepiece", "xlm-roberta-sentencepiece"):
        yield "SentencePiece", name.removesuffix("-sentencepiece"), path(name), SENTENCEPIECE
    yield "tekken", "tekken", path("tekken"), TEKKEN
    for name in ("falcon", "llama-spm"):
        yield "GGUF", name, path(name + ".gguf"), GGUF
    hub_file("gpt2", "merges.txt")
    yield "vocab.json", "gpt2", hub_file("gpt2", "vocab.json"), MERGES
    yield "vocab.txt", "bert", hub_file("bert", "vocab.txt"), LINES


def run(module, call, path):
    """The seconds to load, the seconds to import, the peak in MiB and the ids; None on failure."""
    if find_spec(module.partition(".")[0]) is None:
        return None
    command = [sys.executable, "-c", PROGRAM.format(module=module, call=call), str(path), TEXT]
    done = subprocess.run(command, capture_output=True, text=True)
    return json.loads(done.stdout) if done.returncode == 0 else None


def measure(path, peers):
    """The best figures of each library that is exact, with the rounds interleaved."""
    libraries = peers | {"tokenseam": OURS, "preloaded": PRELOADED}
    runs = {name: [run(*libraries[name], path)] for name in libraries}
    first = next((found[0] for found in runs.values() if found[0]), None)
    runs = {name: found for name, found in runs.items() if found[0] and found[0][3] == first[3]}
    assert "tokenseam" in runs, f"tokenseam fails or differs on {path}"
    for _ in range(ROUNDS - 1):
        for name, found in runs.items():
            found.append(run(*libraries[name], path))
    return {name: [min(one[n] for one in found) for n in range(3)] for name, found in runs.items()}


def main():
    corpus()
    # As pip does for the peers: PYTHONDONTWRITEBYTECODE would leave a checkout without bytecode.
    compileall.compile_dir(find_spec("tokenseam").submodule_search_locations[0], quiet=1)
    rows, ratios = [], []
    for format_name, name, path, peers in cases():
        if not all(word in f"{format_name} {name}" for word in sys.argv[1:]):
            continue
        figures = measure(path, peers)
        load, imports, peak = figures.pop("tokenseam")
        preloaded = figures.pop("preloaded")[0]
        if not figures:
            rows.append([format_name, name, 1e3 * load, "none installed", *"----", peak, "-"])
            continue
        peer = min(figures, key=figures.get)
        peer_load, _, peer_peak = figures[peer]
        ratios.append(peer_load / load)
        whole = min(one[0] + one[1] for one in figures.values()) / (load + imports)
        times = [1e3 * load, peer, 1e3 * peer_load, ratios[-1], peer_load / preloaded, whole]
        rows.append([format_name, name, *times, peak, peer_peak])
    header = ["format", "vocabulary", "ms", "fastest peer", "its ms", "ratio"]
    table([*header, "ratio, preloaded", "ratio, with imports", "MiB", "its MiB"], rows)
    print(f"Geometric mean of the ratios: {geometric_mean(ratios):.2f}\n")


if __name__ == "__main__":
    main()
