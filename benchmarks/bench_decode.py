"""Decoding and streaming on the Llama 3 vocabulary, against tiktoken and tokenizers."""

import time

import numpy as np
import tokenizers
from llama_models.llama3 import tokenizer as llama3
from tokenizers.decoders import DecodeStream

from benchmarks.report import corpus, seconds, table
from tests import tokenizers as known

STOPS = ["\n\nUser:", "</answer>", "Observation:", "###"]
# These start all the time, so text is held and released again.
RESTLESS_STOPS = [" the <end>", "e.g.,,", ".\n\n<", "，<"]
SPLIT_SCRIPTS = ["amh", "kat", "mya", "sin", "tam", "tel"]
TOKENS = 50_000

ours = known.load("llama3")
tiktoken = llama3.Tokenizer(known.path("llama3")).model
peer = tokenizers.Tokenizer.from_file(str(known.path("llama3-json")))


def samples():
    texts = {path.stem: path.read_text("utf-8") for path in sorted(corpus().glob("text/prose/*"))}
    udhr = sorted(corpus().glob("text/udhr/*"))
    split = [path for path in udhr if path.stem in SPLIT_SCRIPTS]
    texts["split characters"] = "".join(path.read_text("utf-8") for path in split)
    return {name: tiktoken.encode_ordinary(text)[:TOKENS] for name, text in texts.items()}


def race(count, *actions):
    """Nanoseconds for each of `count` items. The actions take turns, so noise hits all alike."""
    rounds = [[seconds(action) for action in actions] for _ in range(9)]
    return [min(times) / count * 1e9 for times in zip(*rounds, strict=True)]


def push_all(ids, stops):
    stream = ours.stream(stop=stops)
    for token in ids:
        stream.push(token)
    assert stream.stopped is None


def step_all(ids):
    stream = DecodeStream()
    for token in ids:
        stream.step(peer, token)


def push_row(name, ids):
    mine, restless, theirs = race(
        len(ids),
        lambda: push_all(ids, STOPS),
        lambda: push_all(ids, RESTLESS_STOPS),
        lambda: step_all(ids),
    )
    return name, mine, restless, theirs, theirs / mine


def decode_row(name, ids, size, form=list):
    calls = [form(ids[at : at + size]) for at in range(0, min(len(ids), 2000 * size), size)]
    assert ours.decode(calls[0]) == tiktoken.decode(calls[0]) == peer.decode(calls[0])

    def run(decoder):
        for call in calls:
            decoder.decode(call)

    mine, *theirs = race(len(calls), lambda: run(ours), lambda: run(tiktoken), lambda: run(peer))
    return name, f"{len(calls[0]):,}", mine, *theirs, min(theirs) / mine


def flatness(ids):
    stream = ours.stream(stop=STOPS)
    times = []
    while stream.tokens < 1_000_000:
        start = time.perf_counter()
        for token in ids:
            stream.push(token)
        times.append((time.perf_counter() - start) / len(ids) * 1e9)
    return min(times[:4]), min(times[-4:])


def short_streams(ids, size):
    calls = [ids[at : at + size] for at in range(0, 500 * size, size)]
    mine, theirs = race(
        len(calls),
        lambda: [push_all(call, STOPS) for call in calls],
        lambda: [step_all(call) for call in calls],
    )
    return size, mine, theirs, theirs / mine


def main():
    texts = samples()
    english = texts["en-middlemarch"]
    print("`push` with four stops, and `DecodeStream.step` with none, in ns a token:\n")
    table(
        ["text", "tokenseam", "with stops that often start", "tokenizers", "ratio"],
        [push_row(name, ids) for name, ids in texts.items()],
    )
    print("`push` over one stream of a million tokens, in ns a token:\n")
    table(["at the start", "at the end"], [flatness(english)])
    print("Making a stream and pushing a few tokens, in ns:\n")
    table(
        ["tokens", "tokenseam", "tokenizers", "ratio"],
        [short_streams(english, size) for size in (1, 10, 50)],
    )
    print("`decode`, in ns a call:\n")
    rows = [decode_row(name, ids, size) for name, ids in texts.items() for size in (20, TOKENS)]
    rows.append(decode_row("English", english, 1))
    rows += [decode_row("English, NumPy ids", english, size, np.array) for size in (20, TOKENS)]
    table(["text", "ids", "tokenseam", "tiktoken", "tokenizers", "ratio"], rows)


if __name__ == "__main__":
    main()
