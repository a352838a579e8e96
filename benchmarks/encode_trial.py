"""One library on one tokenizer, in a process of its own: `LIBRARY FILE JOB`. Prints JSON."""

import json
import sys
import sysconfig
import time
import zlib
from pathlib import Path

from benchmarks.report import corpus

DOCUMENT = 4000  # characters
PROMPT = 100  # bytes
RUNS = {"one letter": "a", "spaces": " ", "one CJK character": "的"}
RUN_BYTES = 2_000_000


def encoder(library, file):
    """A function from `str` to `list[int]` that adds no special tokens."""
    if library == "tokenseam":
        import tokenseam

        encode = tokenseam.load(file).encode
        return lambda text: encode(text, False)
    if library == "gigatoken":
        import gigatoken

        encode = gigatoken.Tokenizer(file).encode
        return lambda text: encode(text).tolist()
    if library == "tiktoken":
        from llama_models.llama3.tokenizer import Tokenizer

        return Tokenizer(Path(file)).model.encode_ordinary
    kind = __import__(library).Tokenizer
    encode = (kind.from_json if library == "tokie" else kind.from_file)(file).encode
    return lambda text: encode(text, add_special_tokens=False).ids


def texts():
    def read(folder, pattern):
        return [file.read_text(encoding="utf-8") for file in sorted(folder.glob(pattern))]

    return {
        "English": read(corpus() / "text/prose", "en-*"),
        "Chinese": read(corpus() / "text/prose", "zh-*"),
        "32 languages": read(corpus() / "text/udhr", "*"),
        "source code": read(Path(sysconfig.get_path("stdlib")), "[a-p]*.py"),
    }


def cells():
    """Each text is used once: most of a file as documents, and its last fifth as prompts."""
    for name, files in texts().items():
        documents, prompts = [], []
        for text in files:
            end = len(text) * 4 // 5
            step = PROMPT * len(text) // len(text.encode())
            documents += [text[at : min(at + DOCUMENT, end)] for at in range(0, end, DOCUMENT)]
            prompts += [text[at : at + step] for at in range(end, len(text), step)]
        yield f"{name}, documents", documents
        yield f"{name}, prompts", prompts


def runs():
    for name, char in RUNS.items():
        yield name, [char * (RUN_BYTES // len(char.encode()))]


def measure(encode, items):
    size = sum(len(item.encode()) for item in items)
    start = time.thread_time()
    for item in items:
        encode(item)
    seconds = time.thread_time() - start
    # Enough to show a fault, and little enough for the slow reference to keep up.
    return {"bytes": size, "seconds": seconds, "checks": checks(encode, items)}


def checks(encode, items):
    return [zlib.crc32(str(encode(item)).encode()) for item in items[::4]]


def peak_megabytes():
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1000


def main(library, file, job):
    start = time.perf_counter()
    encode = encoder(library, file)
    encode("Hello, world.")
    result = {"load": time.perf_counter() - start, "memory": peak_megabytes(), "cells": {}}
    for name, items in runs() if job == "runs" else cells():
        if library == "tokenizers":
            result["cells"][name] = {"checks": checks(encode, items)}
        else:
            result["cells"][name] = measure(encode, items)
    print(json.dumps(result))


if __name__ == "__main__":
    main(*sys.argv[1:])
