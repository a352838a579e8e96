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


def encoders(library, file):
    """Functions that add no special tokens: a text to a list, texts to lists, texts to arrays."""
    if library == "tokenseam":
        import tokenseam

        tok = tokenseam.load(file)
        return (
            lambda text: tok.encode(text, False),
            lambda texts: tok.encode_batch(texts, False),
            lambda texts: tok.encode_batch_numpy(texts, False),
        )
    if library == "gigatoken":
        import gigatoken

        tok = gigatoken.Tokenizer(file)
        return lambda text: tok.encode(text).tolist(), tok.encode_batch_list, tok.encode_batch
    if library == "tiktoken":
        from llama_models.llama3.tokenizer import Tokenizer

        tok = Tokenizer(Path(file)).model
        return tok.encode_ordinary, tok.encode_ordinary_batch, None
    kind = __import__(library).Tokenizer
    tok = (kind.from_json if library == "tokie" else kind.from_file)(file)
    return (
        lambda text: tok.encode(text, add_special_tokens=False).ids,
        lambda texts: [one.ids for one in tok.encode_batch(texts, add_special_tokens=False)],
        lambda texts: tok.encode_batch_flat(texts, add_special_tokens=False),
    )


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


def job_cells(job):
    if job == "texts":
        return cells()
    if job == "files":
        return [(f"{name}, a file a call", files) for name, files in texts().items()]
    if job == "runs":
        return [(name, [char * (RUN_BYTES // len(char.encode()))]) for name, char in RUNS.items()]
    documents = [item for name, items in cells() if "documents" in name for item in items]
    return [(f"all documents, to {job}", documents)]


def measure(encode, batch, items):
    size = sum(len(item.encode()) for item in items)
    items = [(item + " ")[:-1] for item in items]  # New objects hold no UTF-8 copy.
    # A batch runs on other threads. For the rest, CPU time shuts out other processes.
    clock = time.perf_counter if batch else time.process_time
    start = clock()
    if batch:
        batch(items)
    else:
        for item in items:
            encode(item)
    return {"bytes": size, "seconds": clock() - start}


def main(library, file, job):
    encode, to_lists, to_arrays = encoders(library, file)
    batch = {"lists": to_lists, "arrays": to_arrays}.get(job)
    batch(["Hello, world."]) if batch else encode("Hello, world.")
    results, todo = {}, list(job_cells(job))
    for name, items in todo:
        try:
            if library == "tokenizers":  # It is too slow for all of the text.
                results[name] = measure(encode, batch, items[::8])
            else:
                results[name] = measure(encode, batch, items)
        except BaseException as error:
            if type(error).__name__ != "PanicException":
                raise
    for name, items in todo:
        if name in results:
            results[name]["checks"] = [zlib.crc32(b"%r" % encode(item)) for item in items[::8]]
    print(json.dumps(results))


if __name__ == "__main__":
    main(*sys.argv[1:])
